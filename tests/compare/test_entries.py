import pytest

from memsearch.compare import ADD, MERGE, PROMOTE, RETAIN, compare
from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.conflicts import conflict, doubt
from memsearch.compare.profiles import Weights, shared_words, statements, text_profile, weigh
from memsearch.text.terms import identifiers, terms


def advice(action, cause="Long firings overheat the relay cabinet."):
    return text_profile(f"**Learning:** {cause}\n**Action:** {action}")


def test_terms_bring_forms_together_and_keep_names_whole():
    assert terms("caching the caches") == terms("cached cache")
    assert {"readprobe", *terms("read probe")} == set(terms("readProbe"))
    assert terms("预热窑") == ["预热", "热窑"]
    assert identifiers("Call `flush` on kiln_bus, then wait 3s") == {"flush", "kiln_bus"}


def test_a_profile_parts_cause_from_action_and_drops_bookkeeping():
    found = text_profile("**Date:** 2026-01-05\n**Learning:** It sticks.\n**Fix:** Oil it.")
    assert (found.cause, found.action, found.short) == ("It sticks.", "Oil it.", True)


def test_sentences_do_not_end_in_code_or_abbreviations():
    text = "Use `a. B` here, e.g. Twice. Then\nstop.\n- One more\n```\nx. Y\n```"
    assert statements(text) == ["Use `a. B` here, e.g. Twice.", "Then stop.", "One more", "```\nx. Y\n```"]


def test_evidence_tells_a_shared_story_from_shared_advice():
    first, second = advice("Fit a cooling fan."), advice("Shorten each soak.")
    evidence = weigh(first, second, Weights([first, second]))
    assert (evidence.cause, evidence.action, evidence.title) == (pytest.approx(1), 0, None)


def test_shared_words_never_show_a_credential():
    twice = [text_profile("Connect to postgres://demo:FAKEPASS@db.invalid/x")] * 2
    shown = shared_words(twice, Weights(twice), limit=20)
    assert "postgres" in shown and "FAKEPASS" not in shown


def test_finding_fault_with_the_others_advice_is_a_conflict():
    correction = advice("Switch to a hardware cutoff.", "Relying on `soft_limit` is insufficient.")
    assert "soft_limit" in conflict(advice("Guard the relay with `soft_limit`."), correction)


def test_forbidding_the_others_advice_is_a_conflict():
    assert conflict(advice("Prop the lid open overnight."), advice("Fit a fan, and never prop the lid open."))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Replace `spin_up()` and `spin_down()` with a ramp.", "Ramp slowly instead of `spin_up()` or `spin_down()`."),
        ("Never end a firing without logging the peak.", "Every firing must end with logging the peak."),
    ],
)
def test_entries_that_agree_in_other_words_are_no_conflict(first, second):
    assert conflict(advice(first), advice(second)) is None


def test_other_numbers_in_the_advice_are_a_doubt_but_in_the_story_no_conflict():
    assert doubt(advice("Pause 5 minutes between firings."), advice("Let it rest, for about 30 minutes."))
    assert conflict(advice("Fit a fan.", "It failed 3 times."), advice("Fit a fan.", "It failed 4 times.")) is None


def test_candidates_grow_with_the_entries_and_still_hold_a_distant_twin():
    profiles = [
        text_profile(f"The relay cabinet overheats near shelf{number} and bay{number}") for number in range(800)
    ]
    pairs = candidate_pairs([*profiles, profiles[3]])
    assert (3, 800) in pairs and len(pairs) <= 8 * 801


def test_candidates_can_be_limited_to_different_owners():
    assert candidate_pairs([text_profile("Wedge the clay")] * 3, owners="aab") == [(0, 2), (1, 2)]


@pytest.mark.parametrize("policy", [ADD, MERGE, PROMOTE, RETAIN])
def test_every_policy_finds_the_same_conflict(policy):
    pair = (
        text_profile("Squash commits before merging, because the log stays short"),
        text_profile("Squash commits after merging, since reviewers want each step"),
    )
    assert compare(*pair, policy, Weights(pair)).outcome == "conflict"
