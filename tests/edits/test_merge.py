"""The merge by entry, on three versions of one file."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsearch.edits.merge import merge
from memsearch.edits.merge_parts import DoubtError

FONTS, GLAZE, KEY, SHELF, MILL = (
    "- Vendor the fonts, as the build machine is offline.\n",
    "- Glaze must dry overnight before a firing.\n",
    "- Rotate the signing key every spring.\n",
    "- Shelves warp above cone ten.\n",
    "- Order porcelain from the café by the river.\n",
)
NEW_KEY = KEY.replace("spring", "May")


def seen(bullet, times=2):
    return f"{bullet[:-1]} <!-- memsearch: seen={times} -->\n"


def hidden(text):
    return f"\n<private>\n\n{text}\n</private>\n"


def noted(bullet):
    return f'{bullet[:-1]} [Outdated? "Keys never expire now, so nobody has to rotate any of them." (Signing)]\n'


def record(day, title, action="Measure first."):
    return f"## 2026-01-{day:02} - {title}\n**Learning:** {title} was slow.\n**Action:** {action}\n"


def archived(text, was="../notes.md#0123456789ab"):
    return f"\n<!-- memsearch: archived was={was} kind=note -->\n{text}"


def merged(base, ours, theirs, split="auto"):
    result = merge("/memory/notes.md", split, base.encode(), ours.encode(), theirs.encode())
    assert not result.conflicts, result.data.decode()
    return result.data.decode()


A, B, C = record(1, "Parsing"), record(2, "Font loading", "Subset them."), record(3, "The cache", "Warm it at boot.")
FACT = "---\nname: tags\n---\nTag by hand.\n"
CASES = {
    "both append": (FONTS, FONTS + GLAZE, FONTS + KEY, FONTS + GLAZE + KEY),
    "both create the file": ("", "# Notes\n\n" + GLAZE, "# Notes\n\n" + KEY, "# Notes\n\n" + GLAZE + KEY),
    "no final newline": (FONTS[:-1], FONTS + GLAZE[:-1], FONTS + KEY, FONTS + GLAZE + KEY),
    "one addition in two places": (FONTS + KEY, GLAZE + FONTS + KEY, FONTS + KEY + GLAZE, GLAZE + FONTS + KEY),
    "a removal beside an addition": (FONTS + GLAZE, FONTS, FONTS + GLAZE + KEY, FONTS + KEY),
    "neighbours are edited": ("- a 1\n- b 1\n", "- a 2\n- b 1\n", "- a 1\n- b 2\n", "- a 2\n- b 2\n"),
    "an edit outlives a removal": (FONTS + KEY, FONTS, FONTS + NEW_KEY, FONTS + NEW_KEY),
    "a note does not outlive a removal": (FONTS + KEY, FONTS + noted(KEY), FONTS, FONTS),
    "a note beside an addition": (FONTS + KEY, FONTS + noted(KEY), FONTS + KEY + MILL, FONTS + noted(KEY) + MILL),
    "both replace a repeat at the end": (KEY + KEY, seen(KEY) + GLAZE, seen(KEY) + MILL, seen(KEY) + GLAZE + MILL),
    "one addition in two spellings": (FONTS, FONTS + KEY, FONTS + KEY.replace("the ", ""), FONTS + KEY),
    "two additions a letter apart": ("", "- Use smtp\n", "- Use smtps\n", "- Use smtp\n- Use smtps\n"),
    "a note and a count": (KEY, noted(KEY), seen(KEY), seen(noted(KEY))),
    "one merge on both sides": (
        FONTS + GLAZE + FONTS,
        seen(FONTS) + GLAZE + KEY,
        seen(FONTS) + GLAZE + MILL,
        seen(FONTS) + GLAZE + KEY + MILL,
    ),
    "each side drops another twin": (
        FONTS + KEY + FONTS + MILL,
        KEY + FONTS + MILL,
        FONTS + KEY + MILL,
        KEY + FONTS + MILL,
    ),
    "each side keeps another survivor": (FONTS + KEY, seen(FONTS), seen(KEY), seen(FONTS) + seen(KEY)),
    "counts differ": (FONTS, seen(FONTS, 10), seen(FONTS, 3), seen(FONTS, 10)),
    "a count and an edit": (KEY, seen(KEY), NEW_KEY, seen(NEW_KEY)),
    "a fact's counts differ": (FACT, *(f"{FACT}<!-- memsearch: seen={n} -->\n" for n in (2, 3, 3))),
    "records": (A, f"{A}\n{B}", f"{A}\n{C}", f"{A}\n{B}\n{C}"),
    "newest first": (f"# J\n\n{A}", f"# J\n\n{B}\n{A}", f"# J\n\n{C}\n{A}", f"# J\n\n{B}\n{C}\n{A}"),
    "records between rules": (
        f"{A}\n---\n",
        f"{A}\n---\n\n{B}\n---\n",
        f"{A}\n---\n\n{C}\n---\n",
        f"{A}\n---\n\n{B}\n---\n\n{C}\n---\n",
    ),
    "a bullet stays out of a new section": (
        f"## Kiln\n{FONTS}",
        f"## Kiln\n{FONTS}\n## Shop\n{MILL}",
        f"## Kiln\n{FONTS}{KEY}",
        f"## Kiln\n{FONTS}{KEY}\n## Shop\n{MILL}",
    ),
    "a bullet stays out of a new list": (
        FONTS,
        f"{FONTS}\nNever:\n{MILL}",
        FONTS + KEY,
        f"{FONTS}{KEY}\nNever:\n{MILL}",
    ),
    "an emptied list keeps its label": (
        f"{FONTS}\nNever:\n{KEY}",
        FONTS,
        f"{FONTS}\nNever:\n{KEY}{MILL}",
        f"{FONTS}\nNever:\n{MILL}",
    ),
    "entries between separators": (
        "A\n§\nB\n",
        "A\n§\nB\n§\nC\n",
        "D\n§\nA\n§\nB\n§\nE\n",
        "D\n§\nA\n§\nB\n§\nC\n§\nE\n",
    ),
    "one new heading": (
        FONTS,
        f"{FONTS}\n## Shop\n{MILL}",
        f"{FONTS}\n## Shop\n{KEY}",
        f"{FONTS}\n## Shop\n{MILL}{KEY}",
    ),
    "the same words under two headings": ("", f"## A\n{KEY}", f"## B\n{KEY}", f"## A\n{KEY}\n## B\n{KEY}"),
    "an emptied heading is needed again": (
        f"## A\n{FONTS}\n## B\n{KEY}",
        f"## A\n{FONTS}",
        f"## A\n{FONTS}\n## B\n{KEY}{MILL}",
        f"## A\n{FONTS}\n## B\n{MILL}",
    ),
    "a renamed heading": (
        f"## Old\n{FONTS}{KEY}",
        f"## New\n{FONTS}{KEY}",
        f"## Old\n{KEY}{MILL}",
        f"## New\n{KEY}{MILL}",
    ),
    "a move and an edit": (
        FONTS + KEY + MILL,
        FONTS + NEW_KEY + MILL,
        MILL + KEY + FONTS,
        MILL + NEW_KEY + FONTS,
    ),
    "paragraphs": (
        "## Kiln\nIt is old.\n",
        "## Kiln\nIt is old.\n\nGas is dear.\n",
        "## Kiln\nIt is old.\n\nAsk Jo.\n",
        "## Kiln\nIt is old.\n\nGas is dear.\n\nAsk Jo.\n",
    ),
    "files made on two days": (
        "",
        f"---\ncreated: 2026-01-03\nproject: b\n---\n\n{B}",
        f"---\ncreated: 2026-01-02\nproject: a\n---\n\n{C}",
        f"---\ncreated: 2026-01-02\nproject: a\n---\n\n{B}\n{C}",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_changes_to_different_entries_merge(name):
    base, ours, theirs, expected = CASES[name]
    assert merged(base, ours, theirs) == expected
    assert sorted(merged(base, theirs, ours).split()) == sorted(expected.split())


@pytest.mark.parametrize(
    ("old", "ours", "theirs"),
    [
        ("- Use pnpm\n", "- Use yarn\n", "- Use bun\n"),
        ("- 发布之前要运行数据库迁移\n", "- 发布之前不要运行数据库迁移\n", "- 发布之后要运行数据库迁移\n"),
        (KEY, KEY + "  Ask Jo for it, who keeps it in the safe behind the counter.\n", NEW_KEY),
        (A, A.replace("Measure first.", "Cache it."), A.replace("was slow", "is fast")),
    ],
)
@pytest.mark.parametrize("below", ["", "\n## Shop\n" + SHELF])
def test_two_edits_of_one_entry_conflict_and_the_rest_is_merged(old, ours, theirs, below):
    versions = (FONTS + old + below, GLAZE + FONTS + ours + below, MILL + FONTS + theirs + below)
    result = merge("/memory/notes.md", "auto", *(text.encode() for text in versions))
    assert result.conflicts == 1
    assert result.data.decode() == f"{GLAZE}{MILL}{FONTS}<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n{below}"


@pytest.mark.parametrize("below", [KEY, ""])
@pytest.mark.parametrize("addition", ["", "- Oil the hinge.\n"])
def test_two_whole_rewrites_of_one_entry_conflict(below, addition):
    versions = (FONTS + middle + below for middle in (GLAZE, SHELF + addition, MILL))
    assert merge("/memory/notes.md", "auto", *(text.encode() for text in versions)).conflicts == 1


def test_archives_hold_each_text_once_whatever_its_mark():
    header = "# Archived by memsearch\n"
    ours = header + archived(A) + archived(KEY)
    theirs = f"{header}\n<!-- memsearch: archived id=0123456789ab on=2026-01-05 -->\n{A}{archived(FACT)}"
    assert merged("", ours, theirs, "archive") == ours + archived(FACT)
    assert merged(ours, header + archived(KEY), ours + archived(B), "archive") == header + archived(KEY) + archived(B)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r\n")])
def test_the_encoding_and_line_endings_stay(encoding, newline):
    texts = (MILL, MILL + GLAZE, MILL + KEY, MILL + GLAZE + KEY)
    *versions, expected = (text.replace("\n", newline).encode(encoding) for text in texts)
    assert merge("/memory/notes.md", "auto", *versions).data == expected


@pytest.mark.parametrize(
    "versions",
    [
        (FONTS + KEY + MILL, KEY + FONTS + MILL, FONTS + MILL + KEY),
        (FONTS, FONTS + "\n```\nopen\n", FONTS + "\nRun:\n\n```\nmake\n```\n"),
        (FONTS, f"<<<<<<< a\n{FONTS}=======\n{KEY}>>>>>>> b\n", FONTS + MILL),
        (f"{KEY[2:]}{GLAZE[2:] * 3}", f"# Keys\n{KEY[2:]}", f"{KEY[2:]}Ask Jo.\n"),
        (FACT, FACT + "Sign them.\n", FACT.replace("hand", "script")),
        (FONTS + hidden(KEY + MILL), FONTS, FONTS + hidden(NEW_KEY + MILL)),
        (FONTS + hidden(KEY), FONTS, FONTS + hidden(KEY + MILL)),
        (FONTS + KEY, FONTS + hidden(KEY), FONTS + NEW_KEY),
        (FONTS + KEY, FONTS + NEW_KEY, f"{FONTS}\n{A}{KEY}"),
        (FONTS + KEY, FONTS + NEW_KEY, f"{FONTS}\n{A}{KEY.replace('spring', 'June')}"),
        (KEY + FONTS + MILL, NEW_KEY + FONTS + MILL, FONTS + MILL + KEY.replace("spring", "June")),
        (FONTS + KEY + MILL, f"{FONTS}\n@./memory-keys.md\n", FONTS + NEW_KEY + MILL),
    ],
)
def test_in_doubt_it_gives_up(versions):
    with pytest.raises(DoubtError):
        merged(*versions)


@pytest.mark.parametrize("theirs", [FONTS + MILL, FONTS + NEW_KEY + MILL])
def test_an_entry_that_moved_to_a_topic_file_is_left_to_git(theirs):
    versions = (FONTS + KEY + MILL, f"{FONTS}- [Keys](keys.md) — Rotate\n", theirs)
    with pytest.raises(DoubtError, match="another file"):
        merge("/memory/MEMORY.md", "auto", *(text.encode() for text in versions))


SHAPES = {
    "bullet": ("- {}\n", ""),
    "nested": ("- Note:\n  - {}\n  - Status: done\n", ""),
    "paragraph": ("{}\n", "\n"),
    "record": ("## 2026-01-01 - {0}\n**Learning:** {0}\n**Action:** Measure first.\n", "\n"),
    "archived": ("<!-- memsearch: archived kind=note -->\n- {}\n", "\n"),
}


@st.composite
def histories(draw):
    """A list of notes, and what two sides made of it. Both may add the same note, or remove the same."""
    base = [f"old{n}" for n in range(draw(st.integers(0, 6)))]
    sides = []
    for name in ("ours", "theirs"):
        side = [note for note in base if draw(st.integers(0, 3))]
        for note in draw(st.lists(st.sampled_from([f"{name}1", f"{name}2", "both1", "both2"]), unique=True)):
            side.insert(draw(st.integers(0, len(side))), note)
        sides.append(side)
    return base, *sides


@settings(max_examples=300)
@given(histories(), st.sampled_from(sorted(SHAPES)), st.sampled_from(["", "# Notes\n\n"]), st.booleans())
def test_no_entry_that_either_side_added_is_lost_or_doubled(history, shape, title, look_alike):
    form, gap = SHAPES[shape]
    wording = "The nightly job of {} ran late." if look_alike else "{0} {0}x {0}y {0}z."
    texts = [title + gap.join(form.format(wording.format(note)) for note in notes) for notes in history]
    try:
        result = merge("/memory/notes.md", "archive" if shape == "archived" else "auto", *(t.encode() for t in texts))
    except DoubtError as doubt:
        # Paragraphs may be one passage, and git then shows both.
        is_one_passage = shape == "paragraph" and "passage" in str(doubt)
        # A new note that is like a removed one may be an edit of it.
        may_be_an_edit = "may have moved" in str(doubt) and set(history[0]) - set(history[1]) - set(history[2])
        assert is_one_passage or may_be_an_edit
        return
    text, (base, ours, theirs) = result.data.decode(), map(set, history)
    expected = (ours | theirs) - base | (ours & theirs)
    for note in base | ours | theirs:
        assert text.count(form.format(wording.format(note))) == (note in expected), text
    # Two notes in the place of one that both sides removed may be two edits of it.
    assert not result.conflicts or base - ours - theirs
    assert result.conflicts == len(re.findall("(?m)^<{7}", text))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("\nWe fire so.\n\n1. Load\n2. Heat\n3. Wait\n", "\nWe glaze so.\n\n1. Load\n2. Dip\n3. Wait\n"),
        ("\nReset the small kiln.\n\nThen restart it.\n", "\nDrain the mill.\n\nThen restart it.\n"),
        (KEY, "<!-- pinned -->\n"),
    ],
)
def test_new_lines_are_not_parted_from_what_they_belong_to(ours, theirs):
    with pytest.raises(DoubtError):
        merged(FONTS, FONTS + ours, FONTS + theirs)


def test_letters_are_not_spelt_anew_in_the_other_sides_encoding():
    ours, theirs = (FONTS + KEY).replace("\n", "\r\n"), FONTS + "- Zażółć gęślą jaźń, proszę.\n"
    with pytest.raises(DoubtError, match="encodings"):
        merge("/memory/notes.md", "auto", FONTS.encode(), ours.encode(), theirs.encode("cp1250"))
