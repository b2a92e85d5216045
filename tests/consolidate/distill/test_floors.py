"""Floors on labelled pairs, so that no threshold can be loosened or tightened far without a test failing."""

from itertools import product
from pathlib import Path

import pytest

from tests.compare.pairs import LONG_CORRECTIONS, PLAIN_REPEATS, SHORT_CORRECTIONS
from tests.consolidate.distill.pairs import RELATED, SAME
from tests.consolidate.distill.support import distilled, own_bullets, project_with, record
from tests.judge.scripted import ScriptedJudge


def lay_out(home, pairs, folder=".jules"):
    """One side of each pair in each of two projects, in a file that is named after the pair's number."""
    for side, name in enumerate(("kiln", "loom")):
        files = {f"{folder}/{number}.md": f"{own_bullets(name)}\n{pair[side]}" for number, pair in enumerate(pairs)}
        project_with(home, name, files)


def numbers(groups):
    """For each group, the pairs that its entries come from."""
    return [{int(Path(entry.path).stem) for entry in group.entries} for group in groups]


@pytest.fixture
def lessons_of_two_projects(home):
    lay_out(home, [[record(*told) for told in pair] for pair in SAME + RELATED])


def test_the_rules_list_nearly_every_shared_lesson_alone_and_promote_no_other(lessons_of_two_projects):
    report = distilled()
    listed = numbers(report.promoted + report.review)
    assert all(max(group) < len(SAME) for group in numbers(report.promoted)) and not report.conflicts
    assert sum({number} in listed for number in range(len(SAME))) >= len(SAME) - 1
    assert all(len(group) == 1 for group in listed)


def test_the_two_tellings_of_a_lesson_meet_even_on_small_sheets(home, lessons_of_two_projects):
    judge = ScriptedJudge(home, settings="check = false\nsheet = 5000")
    distilled()
    sheets = [" ".join(entry["text"] for entry in request["entries"]) for request in judge.requests]
    assert len(sheets) > 3 and all(any(one[1] in said and other[1] in said for said in sheets) for one, other in SAME)


@pytest.mark.parametrize("pair", LONG_CORRECTIONS[::6] + SHORT_CORRECTIONS[::6])
def test_no_correction_is_promoted(home, pair):
    lay_out(home, [pair])
    assert not distilled().promoted


def test_plain_repeats_are_promoted(home):
    lay_out(home, PLAIN_REPEATS, folder=".claude/memory")
    # One reads like a project's setting, and one is marked as outdated.
    assert len(set().union(*numbers(distilled().promoted))) == len(PLAIN_REPEATS) - 2


@pytest.mark.parametrize("note", ["Framework: React 18", "This project is written in Rust and ships as one binary"])
def test_a_description_of_a_project_is_not_promoted_unasked(home, note):
    lay_out(home, [(f"- {note}\n",) * 2], folder=".claude/memory")
    assert not distilled().promoted


def test_an_entry_that_tells_two_lessons_does_not_make_them_one_group(home):
    lay_out(home, [[record(*told) for told in pair] for pair in SAME[:2]])
    both = (" ".join(parts) for parts in zip(SAME[0][0], SAME[1][1], strict=True))
    project_with(home, "mill", {".jules/99.md": record(*both)})
    report = distilled()
    assert sorted(sorted(group - {99}) for group in numbers(report.promoted + report.review)) == [[0], [1]]


def test_the_rules_list_at_most_twenty_items_for_a_project(home):
    words = ["".join(letters) for letters in product("bdfgklm", "aeiou", "nprt", "aou", "xz")]
    rules = [f"- Always {' '.join(words[start : start + 8])}" for start in range(0, 240, 8)]
    lay_out(home, [(f"{rule} first\n", f"{rule} at once, and {words[-1 - at]}\n") for at, rule in enumerate(rules)])
    report = distilled()
    assert len(report.review) == 20 and not report.promoted
