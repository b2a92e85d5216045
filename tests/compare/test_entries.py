from memsearch.compare.candidates import candidate_pairs, denial_pairs
from memsearch.compare.profiles import Weights, shared_words, statements, text_profile
from memsearch.text.terms import identifiers, terms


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
    assert statements(text) == ("Use `a. B` here, e.g. Twice.", "Then stop.", "One more", "```\nx. Y\n```")


def test_shared_words_never_show_a_credential():
    twice = [text_profile("Connect to postgres://demo:FAKEPASS@db.invalid/x")] * 2
    shown = shared_words(twice, Weights(twice), limit=20)
    assert "postgres" in shown and "FAKEPASS" not in shown


def test_candidates_grow_with_the_entries_and_still_hold_a_distant_twin():
    profiles = [
        text_profile(f"The relay cabinet overheats near shelf{number} and bay{number}") for number in range(800)
    ]
    pairs = candidate_pairs([*profiles, profiles[3]])
    assert (3, 800) in pairs and len(pairs) <= 8 * 801


def test_candidates_can_be_limited_to_different_owners():
    assert candidate_pairs([text_profile("Wedge the clay")] * 3, owners="aab") == [(0, 2), (1, 2)]


def test_a_ban_meets_the_advice_that_it_denies_whatever_else_they_say():
    texts = "Always prop the lid open, because fumes build up", "Wedge the clay", "Never prop the lid open; fit a fan"
    assert set(denial_pairs(list(map(text_profile, texts)))) == {(0, 2), (2, 0)}
