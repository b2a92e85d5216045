import pytest

from memsearch.compare.statements import contradiction, substitution, wording

CONTRADICTIONS = [
    ("Warm the kiln before loading", "Don't warm the kiln before loading"),
    ("Always glaze the foot", "Never glaze the foot"),
    ("The lid is safe to lift", "The lid is unsafe to lift"),
    ("Sand the rim before firing", "Sand the rim after firing"),
    ("Hold the peak for 20s", "Hold the peak for 20ms"),
    ("The controller needs firmware 2.4", "The controller needs firmware 2.5"),
    ("Require driver >= 3.0", "Require driver <= 3.0"),
    ("Purge with kilnctl -f", "Purge with kilnctl -F"),
    ("Write drivers in C++", "Write drivers in C#"),
    ("Sync curves from laptop to controller", "Sync curves from controller to laptop"),
    ("✅ Stack the plates", "❌ Stack the plates"),
    ("[x] Order shelves", "[ ] Order shelves"),
    ("Il faut fermer le four", "Il ne faut pas fermer le four"),
    ("Sempre abra a tampa", "Nunca abra a tampa"),
    ("Den Ofen öffnen", "Den Ofen nicht öffnen"),
    ("装窑之前要预热", "装窑之前不要预热"),
    ("窯を予熱する", "窯を予熱しない"),
    ("가마를 예열합니다", "가마를 예열하지 않습니다"),
]


@pytest.mark.parametrize(("first", "second"), CONTRADICTIONS)
def test_one_word_digit_or_symbol_makes_a_contradiction(first, second):
    assert contradiction(first, second) and contradiction(second, first)
    assert wording(first) != wording(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Phase 1 is finished", "Phase 2 is finished"),
        ("移行フェーズ1完了", "移行フェーズ2完了"),
        ("Port 80 serves web", "Port 90 serves metrics"),
        ("Wedge and weigh the clay", "Weigh and wedge the clay"),
        ("Never stack wet pots", "Do not stack wet pots"),
    ],
)
def test_another_fact_or_another_phrasing_is_no_contradiction(first, second):
    assert contradiction(first, second) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Wedge the clay.", "wedge clay"),
        ("Run `kilnctl` **first**", "Run kilnctl first"),
        ("Don’t stack wet pots", "Do not stack wet pots"),
        ("Caf\u00e9 mugs", "Cafe\u0301 mugs"),
    ],
)
def test_markup_case_and_contractions_leave_the_wording_alone(first, second):
    assert wording(first) == wording(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [("Follow plan A", "Follow plan"), ("Check `!ready`", "Check `ready`"), ("It fired", "It fired?")],
)
def test_marks_that_carry_meaning_change_the_wording(first, second):
    assert wording(first) != wording(second)


def test_a_word_in_anothers_place_is_a_substitution():
    assert substitution("Keep curves in redis for speed", "Keep curves in sqlite for speed") == ("redis", "sqlite")
    assert substitution("Keep curves in redis", "Keep curves in redis for speed") is None
