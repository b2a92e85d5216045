"""The floor under the rules: loosen one and a correction passes, tighten one and a repeat is missed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsearch.compare import ADD, MERGE, PROMOTE, RETAIN, compare
from memsearch.compare.contradiction import name_different_cases
from memsearch.compare.profiles import Weights, profile, text_profile
from memsearch.compare.wording import wording
from memsearch.parsing.document import parse
from tests.compare import pairs
from tests.compare.pairs import lesson

POLICIES = (ADD, MERGE, PROMOTE, RETAIN)


def verdicts(pair, policies=POLICIES):
    """Under each policy, and in both orders."""
    both = [profile(parse("notes.md", text.encode()).entries[0]) for text in pair]
    return [compare(*order, policy, Weights(both)) for policy in policies for order in (both, both[::-1])]


def outcomes(pair, policies=POLICIES):
    return {verdict.outcome for verdict in verdicts(pair, policies)}


@pytest.mark.parametrize("pair", pairs.PLAIN_REPEATS)
def test_a_plain_repeat_is_the_same_and_needs_no_judge(pair):
    assert {(verdict.outcome, verdict.plain) for verdict in verdicts(pair)} == {("same", True)}


@pytest.mark.parametrize("pair", pairs.NEAR_COPIES)
def test_one_other_letter_or_symbol_is_listed_among_the_first(pair):
    assert wording(pair[0]) != wording(pair[1])
    assert all(verdict.outcome == "unsure" and verdict.likeness >= 0.9 for verdict in verdicts(pair))


@settings(max_examples=150)
@given(
    pair=st.sampled_from([(pairs.REWORDINGS[0][0],) * 2, pairs.REWORDINGS[0]]),
    back=st.integers(2, 85),
    put=st.sampled_from(["", *"sdX,;()[]/-'=²"]),
    cut=st.integers(0, 1),
)
def test_a_long_entry_with_one_character_changed_is_the_same_only_in_the_same_words(pair, back, put, cut):
    one, other = pair
    changed = other[:-back] + put + other[cut - back :]
    assert "same" not in outcomes((one, changed), [MERGE]) or wording(changed) == wording(other)


@pytest.mark.parametrize(
    "pair",
    [
        ("## 2026-01-04 Firing\nThe peak is 1240 degrees.\n", "## 2026-03-09 Glazes\nThe peak is 1260 degrees.\n"),
        [f"### Use {tool}\n- **Decision**: Use {tool}\n- **Rationale**: {why}\n- **Status**: accepted\n"
         for tool, why in (("meson", "It configures quickly."), ("cmake", "Every vendor ships files for it."))],
    ],
)  # fmt: skip
def test_dates_titles_and_reasons_do_not_hide_a_conflict(pair):
    assert outcomes(pair) == {"conflict"}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Hosts > Staging", "Hosts > Production", True),
        ("Gas kiln > Limits", "Electric kiln > Limits", True),
        ("`glaze.py`", "`clay.py`", True),
        ("Firing", "Things to remember", False),
        ("Notes 2026-01-04", "Notes 2026-03-09", False),
        ("Hosts > Staging", "Hosts", False),
    ],
)
def test_which_headings_name_different_cases(first, second, expected):
    assert name_different_cases(first.split(" > "), second.split(" > ")) is expected


@pytest.mark.parametrize("pair", pairs.SHORT_CORRECTIONS + pairs.LONG_CORRECTIONS)
def test_a_correction_is_never_the_same(pair):
    assert "same" not in outcomes(pair)


@pytest.mark.parametrize("pair", pairs.REWORDINGS)
def test_a_rewording_is_the_same_but_not_plainly(pair):
    assert {(verdict.outcome, verdict.plain) for verdict in verdicts(pair, [MERGE, PROMOTE])} == {("same", False)}


@pytest.mark.parametrize("pair", pairs.CONFLICTS)
def test_every_policy_finds_the_same_conflict(pair):
    assert outcomes(pair) == {"conflict"}


@pytest.mark.parametrize("pair", pairs.UNRELATED)
def test_the_items_of_a_series_have_no_bearing_on_each_other(pair):
    assert outcomes(pair) == {"unrelated"}


@pytest.mark.parametrize("pair", pairs.NO_CONFLICTS)
def test_a_weaker_doubt_is_no_conflict(pair):
    assert outcomes(pair).isdisjoint({"conflict", "same"})


def test_two_dated_records_may_give_different_values():
    pair = [f"## 2026-03-0{day} - Kiln inspection\n**Summary:** Bricks sound.\n**Grade:** {day}.5\n" for day in (6, 7)]
    assert outcomes(pair) == {"unrelated"}


def test_lessons_written_apart_are_promoted_on_the_code_that_both_advise_and_are_not_merged():
    pair = (
        lesson(
            "Spreading a large array overflows the stack",
            "Passing every sample of a chart to `Math.max(...samples)` threw a range error once a recording grew past"
            " the engine's argument limit.",
            "Find the bounds of a large array with a plain `for` loop instead of `Math.max(...samples)`.",
        ),
        lesson(
            "Range error in the map view",
            "The viewport code crashed on big cities: spreading an array of markers exceeds the argument limit, and"
            " the stack overflows.",
            "Compute viewport bounds in one `for` loop over the marker array, which also skips a temporary copy.",
        ),
    )
    assert outcomes(pair, [PROMOTE]) == {"same"} and "same" not in outcomes(pair, [MERGE])
    assert "same" not in outcomes([text.replace("`for`", "for") for text in pair])


@pytest.mark.parametrize("secret", ["the password: {}", "ask <private>{}</private> first"])
def test_a_reason_quotes_no_secret(secret):
    pair = [f"- To reach the kiln, {secret.format(value)}\n" for value in ("Zq81madeUp", "Xw27madeUp")]
    assert not any("madeup" in verdict.reason.lower() for verdict in verdicts(pair))


PIECES = [*"`*_[]()<>-.,;:!?'\"\n ", "```", "**Action:** ", "not ", "a ", "kiln ", "3 ", "不", "é", "\n- ", "(e.g. "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=150)
@given(shared=TEXTS, one=TEXTS, other=TEXTS, story=st.sampled_from(["", pairs.LONG_CORRECTIONS[0][0]]))
def test_any_two_texts_get_a_verdict_and_are_the_same_in_both_orders_or_neither(shared, one, other, story):
    both = [text_profile(story + shared + text) for text in (one, other)]
    found = [compare(*order, MERGE, Weights(both)).outcome for order in (both, both[::-1])]
    assert found.count("same") != 1


@pytest.mark.parametrize(
    "ban",
    [
        "Do not set `data-stale` on a single toggle, since only a panel that reloads its rows needs the flag.",
        "`data-stale` must never go on a toggle or a link; a panel that reloads its rows may have the flag.",
        "Remove `data-stale` from toggles and links, and keep the flag for a panel that reloads its rows.",
    ],
)
def test_code_that_one_project_advises_and_another_restricts_is_not_one_lesson(ban):
    story = "A panel that reloads its rows showed old prices to shoppers, who had no flag to warn them{}."
    advice = "Set the `data-stale` flag on each panel that reloads its rows, and clear it once they arrive."
    pair = (
        lesson("Mark a reloading panel", story.format(" during the slow nightly import"), advice),
        lesson("Stale toggles", story.format(", while every greyed toggle looked broken"), ban),
    )
    assert outcomes(pair, [PROMOTE]) == {"unsure"}
