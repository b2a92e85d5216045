import pytest

from memsearch.text.dates import find_date, find_month, locate_date


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-19", "2026-3-19", "2026-03-19 08:15", "2026-03-19T08:15:00Z", "2026/03/19", "2026.03.19", "20260319",
        "LRN-20260319-002", "20260319T0815", "notes_2026-03-19.md", "March 19, 2026", "Mar. 19th 2026", "19 March 2026",
        "19-Mar-2026", "19.03.2026", "19/03/2026", "03/19/2026", "2026年3月19日", "2026년 3월 19일",
        "2026-02-30, no: 2026-03-19", "19 March 2026, until 2026-04-01",
    ],
)  # fmt: skip
def test_spellings_of_one_day(text):
    assert find_date(text) == "2026-03-19"


@pytest.mark.parametrize(
    "text",
    ["03/04/2026", "2026-02-30", "YYYY-MM-DD", "2026-03", "build 120260319", "v1.20260319", "3 decoders 2026"],
)
def test_nothing_is_guessed(text):
    assert find_date(text) is None


def test_a_date_is_located():
    assert locate_date("Glaze (2026-03-19)") == ("2026-03-19", 7, 17)


@pytest.mark.parametrize(
    ("text", "month"),
    [("in 2026-03", "2026-03"), ("Sept 2026", "2026-09"), ("2026-03-19", None), ("marketing 2026", None)],
)
def test_months(text, month):
    assert find_month(text) == month
