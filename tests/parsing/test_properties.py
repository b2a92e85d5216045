"""What holds for any file."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsearch.parsing.blocks import outline
from memsearch.text.credentials import mask
from tests.parsing.support import document, entries

# Each W becomes a word that occurs nowhere else in the file.
LINES = [
    "", "", "", " ", "\xa0", "W", "W.", "W:", "**W**", "# W", "## W", "### W", "#", "## 2026-02-03 - W", "### 09:12 W",
    "## 2026-02-03", "## [LRN-20260114-002] W", "### Summary", "### Details", "- W", "  - W", "\t- W", "* W", "• W",
    "1. W", "-", "    W", "  W", "> W", ">", "> - W", "> # W", "- # W", "**Action:** W", "- **Lesson**: W",
    "```", "```W", "~~~", "  ```", "- ```", "> ```", "---", "===", "***", "...", "| W | W |", "[W]: W",
    "name: W", "description: W", "  type: W", "<<<<<<<", "=======", ">>>>>>>", "@W.md W", "W\x0cW\u2028W", "W\0W",
    "> " * 40 + "W", "- " * 40 + "W", "## W\\n**Action:** W", "W <!-- aside --> W", "<!-- aside -->", "`<!--` W",
    "<!-- memsearch: seen=2 -->", "<!--\naside\n-->", "W <!-- aside\naside --> W",
    "**Why:** W", "<div>", "<b>W</b>",
]  # fmt: skip
SPLITS = st.sampled_from(["auto", "section", "file"])


@st.composite
def files(draw, lines=LINES):
    text = "\n".join(draw(st.lists(st.sampled_from(lines), min_size=1, max_size=25)))
    numbers = iter(range(1000))
    return re.sub(r"W(?!h)", lambda _: f"w{next(numbers)}w", text)


@settings(max_examples=500)
@given(files(), SPLITS)
def test_spans_match_the_file_never_overlap_and_leave_no_word_out(text, split):
    lines, found, end = text.split("\n"), entries(text.encode("utf-8-sig"), split=split), 0
    for entry in found:
        assert end < entry.line <= entry.end_line
        assert entry.text == "\n".join(lines[entry.line - 1 : entry.end_line])
        end = entry.end_line
    assert len({entry.id for entry in found}) == len(found)
    searchable = " ".join(" ".join((e.title, e.body, *e.headings, *map(" ".join, e.fields))) for e in found)
    searchable += " ".join(e.text.partition("\n")[0] for e in found if e.shape in ("section", "topic"))
    assert not [word for word in re.findall(r"w\d+w", text) if word not in searchable]


@given(files(), st.sampled_from(["\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_encoding_and_line_endings_change_nothing(text, newline, encoding):
    text = text.replace("\0", "")
    assert entries(text.replace("\n", newline).encode(encoding)) == entries(text)


@given(files(["", "W", "W.  ", "**Why:** W", "é - W", "W\t# W ```"]))
def test_the_shortcut_for_plain_paragraphs_agrees_with_the_parser(text):
    lines = text.split("\n")
    assert outline(lines).blocks == outline([*lines, "", "# End"]).blocks[:-1]


@settings(max_examples=300)
@given(
    st.lists(st.binary(max_size=8) | st.sampled_from([f"{line}\n".encode() for line in LINES])).map(b"".join),
    st.sampled_from(["MEMORY.md", "facts/a.md", "identity.yaml"]),
    SPLITS | st.just("archive"),
)
def test_no_bytes_raise(data, name, split):
    parsed = document(data, name, split)
    assert all(1 <= entry.line <= entry.end_line <= len(parsed.text.lines) for entry in parsed.entries)


@pytest.mark.parametrize(
    "unit",
    ["[", "*", "`", "> ", " ", "[a](", "<!-- ", "**a ", "\\n", "[archived ", "**a** [a]:(", "password=(", "~~a", "@a "],
)
def test_a_very_long_line_is_read_whole(unit):
    """Long enough that a quadratic pattern would hold the suite up for minutes."""
    line = f"{unit * (200_000 // len(unit))} end"
    found = entries(f"## a {line}\ntext\n\n# b\n- {line}\n", "MEMORY.md")
    assert [mask(entry.text).count(" end") for entry in found] == [1, 1]
