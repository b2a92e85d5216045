"""The top-level blocks of a Markdown file, with exact lines.

markdown-it reads a stand-in for each line, in which the things that make it lose text are defused: unclosed fences,
very deep nesting, comments and merge-conflict markers. Line numbers are those of the real file, counted from 0.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from memsearch.parsing.fields import leading_label
from memsearch.text.markup import CODE_SPAN

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

BlockKind = Literal["heading", "bullet", "paragraph", "code", "rule"]

_KINDS: dict[str, BlockKind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "hr": "rule",
}
_TOO_DEEP = re.compile(r"(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t]){16}")
_CONFLICT_EDGE = re.compile(r"(<{7}|>{7})(?: |$)")
_CONFLICT_DIVIDER = re.compile(r"={7}$|\|{7}(?: |$)")
_LONE_TAG = re.compile(r"</?(?:details|div|p|br|section|rules?|instructions)(?:\s*/)?>\s*$")
_PROSE = re.compile(r"(?:\*\*)?[^\W\d_]|$")
_UNDERLINE = re.compile(r"\S[ \t]*\n[ \t>]*+(?:-++|=++)[ \t]*\n")
_MOST_REPAIRS = 20


class Block(NamedTuple):
    """Lines `start` up to `end`. Only a heading has a `level`."""

    kind: BlockKind
    start: int
    end: int
    level: int = 0


class Outline(NamedTuple):
    """`visible` is every line less its comments. `code` and `conflicts` are sets of line numbers."""

    blocks: list[Block]
    visible: list[str]
    code: set[int]
    conflicts: set[int]


def outline(lines: list[str], first_line: int = 0) -> Outline:
    source = [""] * first_line + lines[first_line:]
    # Most fact files are only paragraphs, and finding those needs no parser.
    if all(_PROSE.match(line) and "<!--" not in line for line in source):
        return Outline(list(_paragraphs(source)), source, set(), set())
    tokens, code = _parse(source, set())
    visible = _without_comments(source, code)
    conflicts, markers = _conflict_lines(visible)
    if markers or visible != source:
        tokens, code = _parse(visible, markers)
    return Outline(list(_blocks(tokens, visible)), visible, code, conflicts)


def _paragraphs(lines: list[str]) -> Iterator[Block]:
    start = 0
    for is_filled, run in groupby(lines, bool):
        end = start + len(list(run))
        if is_filled:
            yield Block("paragraph", start, end)
        start = end


@cache
def _markdown(*, underlines: bool) -> "MarkdownIt":
    """The rule for underlined headings reads each paragraph a second time, and few files need it."""
    from markdown_it import MarkdownIt

    unused = ["inline", "reference", "text_join", "html_block", *([] if underlines else ["lheading"])]
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(unused)


def _parse(lines: list[str], markers: set[int]) -> tuple[list["Token"], set[int]]:
    stand_ins = ["***" if number in markers else _stand_in(line) for number, line in enumerate(lines)]
    for _ in range(_MOST_REPAIRS):
        source = "\n".join(stand_ins) + "\n"
        tokens = _markdown(underlines=bool(_UNDERLINE.search(source))).parse(source)
        if not tokens or not _is_unclosed_fence(tokens[-1]):
            break
        stand_ins[_span(tokens[-1])[0]] = "text"
    code = {number for token in tokens if token.type in ("fence", "code_block") for number in range(*_span(token))}
    return tokens, code


def _stand_in(line: str) -> str:
    if line.isspace():
        return ""
    if line.startswith("• "):
        return "-" + line[1:]
    if line.startswith("<") and _LONE_TAG.match(line):
        return "***"
    if line.startswith("#") and "\xa0" in line[:7]:
        return line.replace("\xa0", " ")
    deep = _TOO_DEEP.match(line)
    return deep[0] + "text" if deep else line


def _span(token: "Token") -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end


def _is_unclosed_fence(token: "Token") -> bool:
    start, end = _span(token)
    return token.type == "fence" and token.content.count("\n") == end - start - 1


def _without_comments(lines: list[str], code: set[int]) -> list[str]:
    """A comment that never closes is left as text, and so is one that opens mid-line and runs past its paragraph."""
    visible = list(lines)
    last_close = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    for number in range(last_close + 1):
        if number in code or "<!--" not in visible[number]:
            continue
        line = visible[number]
        searched = CODE_SPAN.sub(lambda span: " " * len(span[0]), line)
        kept, position = [], 0
        while (start := searched.find("<!--", position)) >= 0:
            if (close := line.find("-->", start + 2)) >= 0:
                kept.append(line[position:start])
                position = close + 3
                continue
            if _blank_to_close(visible, number + 1, last_close, within_paragraph=bool(line[:start].strip())):
                line = line[:start]
            break
        visible[number] = ("".join(kept) + line[position:]).rstrip()
    return visible


def _blank_to_close(lines: list[str], first: int, last: int, *, within_paragraph: bool) -> bool:
    for number in range(first, last + 1):
        before, closed, after = lines[number].partition("-->")
        if "<!--" in before or (within_paragraph and not lines[number].strip()):
            break
        if closed:
            lines[first : number + 1] = [""] * (number - first) + [after]
            return True
    return False


def _conflict_lines(lines: list[str]) -> tuple[set[int], set[int]]:
    """All lines from one conflict marker to its partner, and the marker lines themselves."""
    conflicts, markers, opened = set[int](), set[int](), None
    for number, line in enumerate(lines):
        if edge := _CONFLICT_EDGE.match(line):
            markers.add(number)
            conflicts.update(range(number if opened is None else opened, number + 1))
            opened = number if edge[1].startswith("<") else None
        elif opened is not None and _CONFLICT_DIVIDER.match(line):
            markers.add(number)
    return conflicts | markers, markers


def _blocks(tokens: list["Token"], lines: list[str]) -> Iterator[Block]:
    for token in tokens:
        kind = _KINDS.get(token.type) if token.level == 0 else None
        if token.level == 1 and token.type == "list_item_open":
            kind = "bullet"
        if kind is None:
            continue
        start, end = _span(token)
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        if kind == "heading" and token.markup in ("-", "=") and _is_prose(lines[start : end - 1]):
            yield Block("paragraph", start, end - 1)
            yield Block("rule", end - 1, end)
        else:
            yield Block(kind, start, end, int(token.tag[1]) if kind == "heading" else 0)


def _is_prose(underlined: list[str]) -> bool:
    """Journals put `---` right under an entry's last line, which CommonMark would make a heading."""
    line = underlined[0].strip()
    is_sentence = len(underlined) > 1 or len(line) > 80 or line.endswith((".", "。"))
    return is_sentence or line.startswith(("**", "@")) or leading_label(line) is not None
