import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.health.differences import changes, differences

TEXTS = st.text(alphabet="ab Ç.*\n窯。", max_size=30)


@pytest.mark.parametrize(
    ("texts", "marked"),
    [
        (["Retry 3 times.", "retry **5** times"], [["3"], ["**5**"]]),
        (["Use the old slow parser", "Use the parser"], [["old slow"], []]),
        (["窯を使う", "窯を使わない"], [["う"], ["わない"]]),
        (["On push, lint the code", "The code is linted on each push"], [["lint"], ["is linted", "each"]]),
        (["a b c", "a b d", "a b c"], [["c"], ["d"], ["c"]]),
    ],
)
def test_only_what_another_text_lacks_is_marked(texts, marked):
    assert [[piece for piece, differs in one if differs] for one in differences(texts)] == marked


def test_another_order_of_the_same_words_is_a_difference():
    assert all(any(differs for _, differs in one) for one in differences(["lint before test", "test before lint"]))


@given(TEXTS, TEXTS)
def test_no_character_is_lost(old, new):
    assert ["".join(piece for piece, _ in one) for one in differences([old, new])] == [old, new]
    pieces = list(changes(old, new))
    assert ["".join(text for sign, text in pieces if sign != other) for other in "+-"] == [old, new]
