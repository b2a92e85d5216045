"""The structure of a Markdown file, with exact lines: its top-level blocks, its code and its `@path` imports.

Unclosed fences, very deep nesting, comments and merge-conflict markers make markdown-it lose text, so it reads a copy
of each line without them. Line numbers are those of the real file, counted from 0.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from memsearch.parsing.fields import leading_label
from memsearch.text.markup import BEFORE_IMPORT, CODE_SPAN, LIST_MARKER, WIDE_SPACES
from memsearch.text.outdated import NOTE

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

BlockKind = Literal["heading", "bullet", "paragraph", "code", "rule"]

# Hermes puts this line between entries.
ENTRY_SEPARATOR = "§"
# Stands for a line that was the rest of a wrapped note. An empty line would end the paragraph.
VACATED = "\ufdd0"

_KINDS: dict[str, BlockKind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "fence": "code",
    "code_block": "code",
    "hr": "rule",
}
_TOO_DEEP = re.compile(r"(?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t]){16}")
# Word processors put a no-break space after a marker.
_WIDE_GAP = re.compile(rf"^([ \t]*(?:[-*+•]|\d{{1,9}}[.)]|#{{1,6}}))[{WIDE_SPACES}]")
_CONFLICT_EDGE = re.compile(r"(<{7}|>{7})(?: |$)")
_CONFLICT_DIVIDER = re.compile(r"={7}$|\|{7}(?: |$)")
_LONE_TAG = re.compile(r"</?(?:details|div|p|br|section|rules?|instructions)(?:\s*/)?>\s*$")
_PROSE = re.compile(r"(?:\*\*)?[^\W\d_]|$")
_UNDERLINE = re.compile(r"\S[ \t]*\n[ \t>]*+(?:-++|=++)[ \t]*\n")
# What a shell leaves before a line: colour codes, as they are or as typed, and the option of an `echo -e`.
_COLOUR = r"(?:\x1b|\\e|\\033|\\x1b)\[[\d;]{0,20}m"
_SHELL_RESIDUE = re.compile(rf"(?:{_COLOUR}|[\ufeff\u200b]|(?:-e |\\n)(?=(?:\\n){{0,3}}#+ ))++")
_NEW_BLOCK = r"\n[ \t]*(?:\n|[-*+#]+ |\d+[.)] )"
_MOST_REPAIRS = 20


_REFERENCE = re.compile(rf"{BEFORE_IMPORT}@(?=((?:\\ |[^\s|,，、。；（）「」]){{1,500}}))")
_DOCUMENT = re.compile(r"(.*?\.(?:md|mdc|markdown|txt))(?:#[\w-]*)?(?![/\\-]|[._]*[a-z0-9])", re.IGNORECASE)
_BARE_NAME = re.compile(r"[\w.~/\\:-]*[\w-]")


class Block(NamedTuple):
    """Lines `start` up to `end`. Only a heading has a `level`."""

    kind: BlockKind
    start: int
    end: int
    level: int = 0


class Chunk(NamedTuple):
    """Lines `start` up to `end` as written: a code block with its fences, or the prose between two blocks."""

    text: str
    start: int
    end: int
    is_code: bool = False
    language: str = ""
    code: str = ""
    """What stands between the fences, less the block's own indent."""


class Outline(NamedTuple):
    """`visible` is every line less its comments and "Outdated?" notes. `code` and `conflicts` hold line numbers."""

    blocks: list[Block]
    visible: list[str]
    code: set[int]
    conflicts: set[int]
    code_blocks: dict[int, Chunk]
    """By their first line."""
    unclosed_fences: Sequence[int] = ()
    with_notes: list[str] | None = None
    """`visible` with the notes left in, if there are any."""


class Import(NamedTuple):
    """`target` is the path as written. A `certain` one looks like a document, so its absence deserves a warning."""

    line: int
    target: str
    certain: bool


def outline(lines: list[str], first_line: int = 0) -> Outline:
    source = [""] * first_line + lines[first_line:]
    if "[Outdated?" not in (text := "\n".join(source)):
        return _outline(source)
    page = _outline(_lines_without_notes(text))
    return page._replace(with_notes=_without_comments(source, page.code))


def split_code(text: str) -> list[Chunk]:
    """Text that is in no file, as prose and fenced blocks. Their texts, joined by LF, are the text again.

    A fragment has lost the list that it stood in, so a fence counts at any indent, and an indent alone is not code.
    """
    lines, chunks, position = text.split("\n"), [], 0
    if "```" in text or "~~~" in text:
        # markdown-it would take a stray CR for one more line.
        tokens, _ = _parse([line.replace("\r", " ") for line in lines], indented_code=False)
        for block in _code_blocks(tokens, lines):
            if position < block.start:
                chunks.append(Chunk("\n".join(lines[position : block.start]), position, block.start))
            chunks.append(block)
            position = block.end
    if position < len(lines):
        chunks.append(Chunk("\n".join(lines[position:]), position, len(lines)))
    return chunks


def without_code(text: str) -> str:
    """Text that is in no file, with an empty line in place of each fenced block."""
    return "\n".join("" if chunk.is_code else chunk.text for chunk in split_code(text))


def conflict_lines(lines: list[str]) -> tuple[set[int], set[int]]:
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


def find_imports(page: Outline) -> Iterator[Import]:
    """Whether the file exists, and may be followed, is for `stores` to say."""
    for number, line in enumerate(page.visible):
        if "@" not in line or number in page.code:
            continue
        prose = CODE_SPAN.sub(" ", line)
        opening = len(prose) - len(prose.lstrip(" \t-*"))
        targets = (
            _target(reference[1].replace("\\ ", " "), prose[opening + 1 :] if reference.start() == opening else "")
            for reference in _REFERENCE.finditer(prose)
        )
        yield from (Import(number + 1, *found) for found in dict.fromkeys(targets) if found)


def is_only_an_import(line: str) -> bool:
    words = LIST_MARKER.sub("", line, count=1).split() if "@" in line else []
    return bool(words) and all(word[0] == "@" and _DOCUMENT.fullmatch(word) for word in words)


def _lines_without_notes(text: str) -> list[str]:
    """As many lines as the text has. What follows a wrapped note joins the line on which the note began."""

    def removed(note: re.Match[str]) -> str:
        return note[0] if re.search(_NEW_BLOCK, note[0]) else VACATED * note[0].count("\n")

    lines = []
    for line in NOTE.sub(removed, text.replace(VACATED, "\ufffd")).split("\n"):
        lines += [line.replace(VACATED, ""), *VACATED * line.count(VACATED)]
    return lines


def _outline(source: list[str]) -> Outline:
    # Most fact files are only paragraphs, and finding those needs no parser.
    if all(_PROSE.match(line) and "<!--" not in line for line in source):
        return Outline(list(_paragraphs(source)), source, set(), set(), {})
    tokens, unclosed = _parse(source)
    code = _code_lines(tokens)
    visible = [line if n in code else _without_residue(line) for n, line in enumerate(_without_comments(source, code))]
    conflicts, markers = conflict_lines(visible)
    if markers or visible != source:
        tokens, unclosed = _parse(visible, markers)
        code = _code_lines(tokens)
    code_blocks = {block.start: block for block in _code_blocks(tokens, visible)}
    return Outline(list(_blocks(tokens, visible)), visible, code, conflicts, code_blocks, unclosed)


def _paragraphs(lines: list[str]) -> Iterator[Block]:
    start = 0
    for is_filled, run in groupby(lines, bool):
        end = start + len(list(run))
        if is_filled:
            yield Block("paragraph", start, end)
        start = end


@cache
def _markdown(*, underlines: bool, indented_code: bool) -> "MarkdownIt":
    """The rule for underlined headings reads each paragraph a second time, and few files need it."""
    from markdown_it import MarkdownIt

    unused = ["inline", "reference", "text_join", "html_block"]
    unused += [rule for rule, is_used in (("lheading", underlines), ("code", indented_code)) if not is_used]
    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(unused)


def _parse(
    lines: list[str], markers: Container[int] = (), *, indented_code: bool = True
) -> tuple[list["Token"], list[int]]:
    """The tokens, and the lines of the fences that were read as text because nothing closes them."""
    unclosed: list[int] = []
    stand_ins = ["***" if number in markers else _stand_in(line) for number, line in enumerate(lines)]
    for _ in range(_MOST_REPAIRS):
        source = "\n".join(stand_ins) + "\n"
        tokens = _markdown(underlines=bool(_UNDERLINE.search(source)), indented_code=indented_code).parse(source)
        if (fence := _unclosed_fence(tokens)) is None:
            break
        stand_ins[fence] = "text"
        unclosed.append(fence)
    return tokens, unclosed


def _code_lines(tokens: list["Token"]) -> set[int]:
    return {number for token in tokens if _KINDS.get(token.type) == "code" for number in range(*_span(token))}


def _code_blocks(tokens: list["Token"], lines: list[str]) -> Iterator[Chunk]:
    for token in tokens:
        if _KINDS.get(token.type) == "code":
            start, end = _span(token)
            language = next(iter(token.info.split()), "")
            yield Chunk("\n".join(lines[start:end]), start, end, True, language, token.content.removesuffix("\n"))


def _stand_in(line: str) -> str:
    if line.isspace():
        return ""
    if line.rstrip() == ENTRY_SEPARATOR:
        return "***"
    if not line.isascii():
        line = _WIDE_GAP.sub(r"\1 ", line)
    if line.startswith("• "):
        return "-" + line[1:]
    if line.startswith("<") and _LONE_TAG.match(line):
        return "***"
    deep = _TOO_DEEP.match(line)
    return deep[0] + "text" if deep else line


def _span(token: "Token") -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end


def _unclosed_fence(tokens: list["Token"]) -> int | None:
    """The first line of a fence that runs to the end of the file, or that a later entry's fence closed by accident."""
    if not tokens:
        return None
    last_start, last_end = _span(tokens[-1])
    ends_open = tokens[-1].type == "fence" and tokens[-1].content.count("\n") == last_end - last_start - 1
    level = 0
    for token in tokens:
        if token.type == "heading_open":
            level = int(token.tag[1])
        elif token.type == "fence":
            holds_a_fence = f"\n{token.markup}" in token.content
            if token.info.strip().lower() in ("md", "markdown") or (not token.info and token.content.startswith("#")):
                # A sample of Markdown that holds fences of its own throws the rest out of step, whoever reads it.
                if holds_a_fence:
                    break
            elif (holds_a_fence or ends_open) and level > 1 and f"\n{'#' * level} " in f"\n{token.content}":
                return _span(token)[0]
    return last_start if ends_open else None


def _without_residue(line: str) -> str:
    residue = _SHELL_RESIDUE.match(line)
    if residue or (line.startswith("#") and "\x1b" in line):
        return re.sub(_COLOUR, "", line[residue.end() if residue else 0 :])
    return line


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


def _target(word: str, whole_line: str) -> tuple[str, bool] | None:
    """`whole_line` is all that follows the `@`, if that opens its line."""
    if document := _DOCUMENT.match(word):
        return document[1], not re.search(r"[*{<\[$]", document[1])
    if spaced := _DOCUMENT.fullmatch(whole_line.strip()):
        # Alone on its line, `@team notes/db.md` may be one path, or a handle and then a remark.
        return spaced[1], spaced[1].count(" ") <= 2
    name = _BARE_NAME.match(word)
    if name and "." not in re.split(r"[/\\]", name[0])[-1]:
        return name[0], False
    return None
