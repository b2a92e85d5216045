"""Entries that differ by little, where that little is the point."""

import pytest

from tests.compare import pairs
from tests.consolidate.dream.support import (
    PROBE_ADVICE,
    PROBE_STORY,
    dream,
    dream_and_check,
    dream_changing_nothing,
    journal,
    lesson,
)
from tests.helpers import write

RETOUCHED = [
    ("The store is Postgres", "The store is MySQL"),
    ("Curves live in /etc/kiln", "Curves live in /opt/kiln"),
    ("Only potters may fire", "Potters may fire"),
    ("All probes drift", "Some probes drift"),
    ("The lid must be shut", "The lid may be shut"),
    ("Use the damper", "Skip the damper"),
    ("Vent the kiln if it is hot", "Vent the kiln unless it is hot"),
    ("Keep at least 5 shelves", "Keep at most 5 shelves"),
    ("Retry three times", "Retry five times"),
    ("Il faut vider le four", "Il ne faut plus vider le four"),
    ("Mở nắp lò", "Không mở nắp lò"),
    ("덮개를 사용한다", "덮개를 사용하지 않는다"),
    ("保温时间是三秒", "保温时间是五秒"),
]
PLACES = [
    lambda said: f"- {PROBE_STORY} {PROBE_ADVICE} {said}.\n",
    lambda said: lesson("Polling", f"{PROBE_STORY} {said}.", PROBE_ADVICE),
    lambda said: lesson("Polling", PROBE_STORY, f"{PROBE_ADVICE} {said}."),
]
CLAUSES = "fire the bisque shelves slowly overnight", "damp greenware cracks along thick handles"


@pytest.fixture
def notes(project):
    return project / "tasks" / "lessons.md"


@pytest.mark.parametrize("placed", PLACES)
@pytest.mark.parametrize("pair", RETOUCHED)
def test_a_copy_with_a_word_changed_waits_for_a_person(project, pair, placed):
    write(project / ".jules/bolt.md", journal(*map(placed, pair)))
    report = dream_changing_nothing(project)
    assert len(report.review + report.conflicts) == 1


def test_one_text_under_titles_that_name_different_things_waits_for_a_person(project):
    entries = (lesson(f"Polling in {place}", PROBE_STORY, PROBE_ADVICE) for place in ("staging", "production"))
    write(project / ".jules/bolt.md", journal(*entries))
    assert len(dream_changing_nothing(project).review) == 1


@pytest.mark.parametrize(
    "pair", [("The store is Postgres", "The store is MySQL"), ("Retry three times", "Retry five times")]
)
def test_terse_statements_with_different_values_conflict(project, notes, pair):
    write(notes, "- {}\n- {}\n".format(*pair))
    assert dream_changing_nothing(project).conflicts


@pytest.mark.parametrize(
    "text",
    [
        "- Clear ./build\n- Clear /build\n",
        "- Read ../glazes\n- Read ./glazes\n",
        "- Steps\n  - load\n  - fire\n- Steps\n  - load\n    - fire\n",
        f"- [ ] {PROBE_STORY}\n- [x] So: {PROBE_STORY}\n",
        "- Stoneware fires in the gas kiln and porcelain fires in the electric kiln, on the long winter schedule\n"
        "- Porcelain fires in the gas kiln and stoneware fires in the electric kiln, on the long winter schedule\n",
    ],
)
def test_a_dot_an_indent_a_tick_or_a_swap_keeps_entries_apart(project, notes, text):
    write(notes, text)
    dream_changing_nothing(project)


def test_a_sentence_with_its_clauses_turned_round_waits_for_review(project, notes):
    write(notes, "- Always {0}, because {1}.\n- Since {1}, {0}.\n".format(*CLAUSES))
    assert len(dream_changing_nothing(project).review) == 1


def test_the_last_word_of_a_log_stays_last_and_leaves_no_empty_heading(project, notes):
    days = [f"## 2026-03-0{day}\n- Switched to {clay}\n" for day, clay in enumerate(("buff", "red", "buff"), 1)]
    write(notes, journal("# Log\n", *days))
    dream_and_check(project)
    assert notes.read_text().replace(" <!-- memsearch: seen=2 -->", "") == journal("# Log\n", *days[1:])


@pytest.mark.parametrize("rest", ["", "\n### Later\n- Sweep\n", "- Sweep\n"])
def test_a_heading_stays_only_while_something_is_under_it(project, notes, rest):
    write(notes, f"## Clay\n- Wedge it\n- Weigh it\n\n## Clay\n\n- Weigh it\n- Wedge it\n{rest}")
    dream_and_check(project)
    assert notes.read_text().count("## Clay") == 1 + bool(rest)
    assert not notes.read_text().endswith("\n\n")


def test_the_colon_of_an_address_makes_no_field(project, notes):
    write(notes, "- See http://a.invalid\n" * 2 + "- Or http://b.invalid\n- Or http://c.invalid\n")
    assert dream_and_check(project).merged


@pytest.mark.parametrize("pair", pairs.SHORT_CORRECTIONS[::5] + pairs.LONG_CORRECTIONS[::7])
def test_corrections_leave_the_file_as_it_is(project, notes, pair):
    write(notes, journal(*pair))
    dream_changing_nothing(project)


@pytest.mark.parametrize("pair", pairs.PLAIN_REPEATS + pairs.REWORDINGS)
def test_repeats_are_found_and_merged(project, pair):
    write(project / ".jules/bolt.md" if pair[0].startswith("##") else project / "MEMORY.md", "".join(pair))
    report = dream()
    # A merge would lose the note, or spread it to a sentence that it was not about.
    assert (len(report.merged), len(report.review)) == ((0, 1) if "[Outdated?" in pair[0] else (1, 0))


def test_two_entries_that_differ_never_meet_through_a_third(project):
    variants = [PROBE_ADVICE, *(f"{PROBE_ADVICE} {verb} the buffer on exit." for verb in ("Flush", "Keep"))]
    write(project / ".jules/bolt.md", journal(*(lesson("Polling", PROBE_STORY, advice) for advice in variants)))
    for _ in range(3):
        dream()
    entries = (project / ".jules/bolt.md").read_text().split("## ")
    assert not any("Flush" in entry and "Keep" in entry for entry in entries)


def test_a_log_of_one_sentence_with_many_values_is_a_series(project, notes):
    write(notes, "".join(f"- Overnight firing ended with {number} pots cracked\n" for number in range(30)))
    report = dream_changing_nothing(project)
    assert report.review + report.conflicts == ()


@pytest.mark.parametrize(
    "pair",
    [
        ("Use pnpm", "Use yarn"),
        ("Live page is `front_a.html`", "It runs through `front_b.html`, and `front_a.html` is a preview"),
    ],
)
def test_a_few_words_that_may_replace_each_other_wait_for_review(project, notes, pair):
    write(notes, "- {}\n- {}\n".format(*pair))
    assert len(dream_changing_nothing(project).review) == 1


def test_a_line_of_the_index_and_its_twin_in_a_topic_file_wait_for_review(project):
    line = "- **Cone order**: guide > firing > guard\n"
    write(project / ".claude/memory/MEMORY.md", f"## Firing\n\n{line}")
    write(project / ".claude/memory/cones.md", f"## Packs\n\n{line}")
    [group] = dream_changing_nothing(project).review
    assert group.entries[0].path.endswith("MEMORY.md")
