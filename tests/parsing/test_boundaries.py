"""Where entries begin and end, in the shapes that people and agents write."""

import pytest

from tests.parsing.support import document, entries, only, spans

RECORD = "## 2026-02-03 - Glaze ran\n**Learning:** Three coats are too many.\n**Action:** Stop at two.\n"
LEARNING = """\
## [LRN-20260114-002] correction
**Logged**: 2026-01-15T08:00:00Z
**Status**: pending
### Summary
Wet pots crack in the kiln.
### Suggested Action
Dry them for a week.
### Metadata
- Tags: drying, kiln
---
"""
DECISION = "## Decision\n* [2026-02-03 09:00] - Use gas\n## Rationale\n* Cheap\n## Implementation Details\n* A pipe\n"
TOPICS = "## Wet clay\nIt cracks.\n## Glaze\n- Two coats\n- Stir it\n## Shelves\nFlip them.\n"
SHAPES = {
    "journal with no blank lines": (RECORD * 2, "section 1-3, section 4-6"),
    "rule right under a record": (f"{RECORD}---\n{RECORD}", "section 1-3, section 5-7"),
    "rule right under one field": ("## Glaze\n\nLesson: stop at two\n---\n", "section 1-3"),
    "record with no body": ("## 2026-02-03 - Glaze ran\n\n" + RECORD, "topic 1-1, section 3-5"),
    "fields as subheadings": (LEARNING * 2, "section 1-9, section 11-19"),
    "records as subheadings": (
        "## Firing — 2026-02-03\n" + "### Shelf warped\n- **Impact**: one load.\n- **Lesson**: flip it.\n" * 2,
        "section 2-4, section 5-7",
    ),
    "timestamped learning": (
        "# Agent Memory: potter\n## Learnings\n### 2026-01-12T14:30:00Z\n- **Pattern**: a\n- **Action**: b\n",
        "section 3-5",
    ),
    "a day's separate notes": ("## 2026-02-03\n- Bought clay\n- Fixed the wheel\n", "bullet 2-2, bullet 3-3"),
    "timed log": ("## Session 09:10\n\n## Session 09:11\n### 09:12\n<!-- turn:4 -->\n- a\n- b\n", "section 4-7"),
    "bold topics": ("## Tools\n- **Wheel**: kick\n- **Kiln**: gas\n", "bullet 2-2, bullet 3-3"),
    "children and lazy lines": ("- a\n  - b\n\n  c\n- d\ne\n\n\n1. f\n", "bullet 1-4, bullet 5-6, bullet 9-9"),
    "typed bullets": ("• Wedge first\n• Centre next\n", "bullet 1-1, bullet 2-2"),
    "code and reason": ("Run:\n\n```\n# fire\n```\n\n**Why:** heat\n\nNext\n", "paragraph 1-7, paragraph 9-9"),
    "table": ("## Cones\n| cone | heat |\n|---|---|\n| 6 | 1222 |\n", "topic 1-4"),
    "underlined heading": ("Glazes\n======\n- a\n\nClays\n---\n- b\n", "bullet 3-3, bullet 7-7"),
    "link definitions": ("- [port]: 5432\n\n[db]: postgres\n", "bullet 1-1, paragraph 3-3"),
    "list inside tags": ("<rules>\n- a\n- b\n</rules>\n", "bullet 2-2, bullet 3-3"),
    "unclosed fence": (f"{RECORD}```sh\nfire\n\n{RECORD}", "section 1-5, section 7-9"),
    "unclosed comment": ("<!-- todo\n\n- a\n- b\n", "paragraph 1-1, bullet 3-3, bullet 4-4"),
    "commented out": ("- a\n<!--\n- b\n\n## c\n-->\n- d\n", "bullet 1-1, bullet 7-7"),
    "no-break space in a heading": ("##\xa0Glazes\n- a\n", "bullet 2-2"),
    "no final newline": ("- a\n- b", "bullet 1-1, bullet 2-2"),
    "signs": ("Port 8443\n§\nBuilds:\n- one\n\nTwo\n§\nLast\n", "paragraph 1-1, paragraph 3-6, paragraph 8-8"),
    "a sign between sections": ("## A\nOne\n§\nTwo\n", "paragraph 2-2, paragraph 4-4"),
    "records as runs of headings": (f"# Log\n{DECISION * 2}## Ideas\n- a\n", "section 2-7, section 8-13, bullet 15-15"),
    "one such record": (DECISION, "section 1-6"),
    "titled runs": ("## Problem 1: a\nb\n## Fix\nc\n## Problem 2: d\ne\n## Fix\nf\n", "section 1-4, section 5-8"),
    "titled decisions": ("## Decision: gas\nHot\n## Decision: clay\nRed\n", "topic 1-2, topic 3-4"),
    "a named file of topics": (f"---\nname: pitfalls\n---\n{TOPICS}", "section 4-5, section 6-8, section 9-10"),
    "and its description": (
        f"---\nname: pitfalls\ndescription: What bit us\n---\n# Pitfalls\n{TOPICS}",
        "header 1-4, section 6-7, section 8-10, section 11-12",
    ),
    "a fact in parts": ("---\nname: a\n---\n## Finding\nb\n## Why\nc\n## How to apply\nd\n", "fact 1-9"),
    "a fact with details": (f"---\nname: a\n---\nGo slowly.\n**Why:** b\n{TOPICS}", "fact 1-12"),
    "causes and a fix": ("## Cracks\n- The clay was wet\n- It was cold\n- **Fix**: dry it\n", "section 1-4"),
    "each cause with its fix": ("## Traps\n- a\n- **Fix**: b\n- c\n- **Workaround**: d\n", "bullet 2-3, bullet 4-5"),
    "changes": ("## Recent\n- **Feat**: a\n- **Fix**: b\n- **Fix**: c\n", "bullet 2-2, bullet 3-3, bullet 4-4"),
    "a label over a list": ("**Key Functions**:\n- a\n\nNever:\n\n- b\n", "bullet 2-2, bullet 6-6"),
    "a statement over a list": ("Tests are specifications. So:\n- a\n", "paragraph 1-1, bullet 2-2"),
    "only imports": ("@topics/auth.md\n@b.md\n\n- @c.md\n- Read @d.md first\n", "bullet 5-5"),
    "a fence that a later one closes": (
        f"{RECORD}```sh\nfire\n{RECORD * 2}```sh\ncool\n```\n", "section 1-5, section 6-8, section 9-14",
    ),
    "the same with bare fences": (
        f"{RECORD}```\nfire\n{RECORD * 2}```\ncool\n```\n", "section 1-5, section 6-8, section 9-14",
    ),
    "a sample of a heading": (f"{RECORD}```\n## not a heading\n```\n", "section 1-6"),
    "empty": ("", ""),
    "blank": (" \n\t\n", ""),
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), SHAPES.values(), ids=SHAPES)
def test_shapes(text, expected):
    assert spans(text) == expected


def test_a_run_of_headings_is_read_as_fields():
    entry = entries(DECISION * 2)[1]
    assert (entry.kind, entry.date, entry.field("rationale")) == ("decision", "2026-02-03", "* Cheap")
    assert entry.title.endswith("Use gas")


@pytest.mark.parametrize("residue", ["\x1b[0m", "\x1b[1;32m\x1b[4m", "\\033[0m", "-e ", "\\n", "\ufeff"])
def test_what_a_shell_left_before_a_heading_is_ignored(residue):
    entry = entries(f"{RECORD}{residue}{RECORD}")[1]
    assert (entry.title, entry.date, entry.line) == ("Glaze ran", "2026-02-03", 4)


def test_a_layout_can_say_what_an_entry_is():
    text = "# Notes\n## Glaze\n- a\n- b\n"
    assert [spans(text, split=split) for split in ("auto", "section", "file")] == [
        "bullet 3-3, bullet 4-4",
        "section 2-4",
        "fact 1-4",
    ]


def test_a_record_with_an_id_is_titled_by_its_summary():
    entry = only(LEARNING)
    assert (entry.title, entry.status, entry.tags) == ("Wet pots crack in the kiln.", "pending", ("drying", "kiln"))
    assert entry.field("suggested action") == "Dry them for a week."


@pytest.mark.parametrize("depth", [10, 60, 400])
def test_nothing_is_lost_after_a_deep_list(depth):
    nested = "".join(f"{'  ' * level}- level {level}\n" for level in range(depth))
    assert spans(f"{nested}\n## After\n- kept\n") == f"bullet 1-{depth}, bullet {depth + 3}-{depth + 3}"


def test_nothing_is_lost_in_or_after_a_deep_quote():
    assert [entry.body[-4:] for entry in entries(">" * 2000 + " deep\n\n- kept\n")] == ["deep", "kept"]


def test_a_bullet_carries_its_headings_and_its_lead_in():
    assert entries("# Studio\n## Kiln\nNever:\n- open it hot\n")[-1].headings == ("Studio", "Kiln", "Never:")


def test_an_endless_heading_is_kept_once():
    heading, bullet = entries(f"# {'word ' * 5000}last\n- a\n")
    assert heading.text.endswith("last") and len(bullet.headings[0]) <= 500


def test_an_entry_that_a_shell_left_on_one_line():
    entry = only("## 2026-02-03 - Glaze ran\\n**Learning:** Split on `\\n`.\\n**Action:** Stop at two.\\n\n")
    assert (entry.title, entry.fields) == ("Glaze ran", (("learning", "Split on `\\n`."), ("action", "Stop at two.")))


def test_both_sides_of_a_merge_conflict_are_read_and_flagged():
    parsed = document("- calm\n\n<<<<<<< HEAD\n- ours\n=======\n- theirs\n>>>>>>> main\n")
    assert [(e.body, e.conflicted) for e in parsed.entries] == [("calm", False), ("ours", True), ("theirs", True)]
    assert [(problem.code, problem.line) for problem in parsed.problems] == [("conflict-markers", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "## Rules\n(none yet)\n",
        "## Rules\n_What must hold in this project._\n",
        "## Open Questions\n",
        "## Purpose\n[Say what this agent does]\n",
        "- {{date}}\n",
        "### YYYY-MM-DD — Title\n- **Pattern**: [What you saw]\n- **Action**: [fill in]\n",
        "## Format\n```\n### YYYY-MM-DD — <title>\n- **Lesson**: one line\n```\n",
    ],
)
def test_template_text_is_not_memory(text):
    assert not entries(text)


@pytest.mark.parametrize(
    "text",
    [
        "- **Platforms**: [linux, macos]\n",
        "- [Fire to cone 6]\n",
        "- [Never open the kiln hot.]\n",
        "- [[firing-order]]\n",
        "## 2026-02-03 - Glaze ran\n**Learning:** [Thick coats run]\n**Action:** [Stop at two]\n",
        "## 2026-02-03 - The supplier closed\nTBD\n",
        "## Format\n```\nruff format .\n```\n",
    ],
)
def test_content_that_looks_like_a_template_is_kept(text):
    assert only(text).text == text.rstrip()


def test_records_below_a_format_sample_are_kept():
    sample = "## Format\n```\n### <name>\n```\n"
    assert only(f"{sample}### Slow cooling\n- **Problem**: crazing\n- **Shape**: shut the damper\n").line == 5


def test_each_setting_of_a_yaml_file_is_an_entry():
    text = "# who\nuser_name: 'a # b' # me\nstack: null\nrules:\n  - be brief\n\nai_tools: []\n"
    assert [(e.line, e.body) for e in entries(text, "identity.yaml")] == [
        (2, "user_name: 'a # b'"),
        (4, "rules:\n  - be brief"),
    ]


def test_archived_entries_keep_their_ids():
    text = f"<!-- memsearch: archived id=aa -->\n{RECORD}\n<!-- memsearch: archived id=bb kind=rule -->\n- Wedge\n"
    found = [(e.id, e.line, e.end_line, e.title, e.kind) for e in entries(text, split="archive")]
    assert found == [("aa", 2, 4, "Glaze ran", "lesson"), ("bb", 7, 7, "Wedge", "rule")]


@pytest.mark.parametrize(
    ("opening", "generated"),
    [
        ("<!-- Do not edit -->", True),
        ("> This file is generated by the build.", True),
        ("---\ntitle: a\ngenerated: true\n---", True),
        ("- Do not edit", False),
        ("Do not edit the lock file.", False),
    ],
)
def test_a_notice_that_a_program_writes_the_file(opening, generated):
    assert document(f"{opening}\n\n- a\n").generated is generated


@pytest.mark.parametrize("marker", ["-\xa0", "*\u202f", "•\xa0", "1.\xa0", "-\xa0 "])
def test_a_wide_space_after_a_marker_still_makes_a_bullet(marker):
    found = entries(f"{marker}Wedge\n{marker}Centre\n")
    assert [(entry.shape, entry.body) for entry in found] == [("bullet", "Wedge"), ("bullet", "Centre")]
