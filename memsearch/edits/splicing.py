"""Put new lines into a file's original bytes, and refuse an edit that does more than it meant to."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from operator import eq
from typing import Literal, NamedTuple

from memsearch.edits.plan import Codec, Piece
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.credentials import with_private_closed
from memsearch.text.markup import LIST_MARKER

_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,})\s*")
_UNDERLINE = re.compile(r" {0,3}(?:-+|=+)\s*")


class Splice(NamedTuple):
    """`lines` take the place of lines `start` up to `end`, counted from 0.

    The kind says what they must read back as: one "entry", "appended" entries, nothing after a "removal", or any
    "lines". A "file" is written whole, and a "deletion" takes the file away.
    """

    key: str
    kind: Literal["entry", "appended", "removal", "lines", "file", "deletion"]
    start: int = 0
    end: int = 0
    lines: Sequence[str] = ()


class UnsafeError(Exception):
    """The reason against each step that seems to be at fault, by key."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(next(iter(reasons.values())))
        self.reasons = reasons


def checked_pieces(document: Document, splices: Sequence[Splice]) -> tuple[Piece, ...]:
    """One parse checks all the splices of a file. Damage is blamed on the nearest."""
    arranged = _arranged(document, splices)
    pieces = _spliced_pieces(document, arranged)
    if not arranged or arranged[0].kind in ("file", "deletion"):
        return pieces
    result = parse(document.path, b"".join(piece.new for piece in pieces), document.split)
    if result.text.lines != _spliced_lines(document, arranged):
        reason = "the text would read back differently in this file's encoding and line endings; save it as UTF-8"
        raise UnsafeError({splice.key: reason for splice in arranged})
    if reasons := dict(_damage(document, result, arranged)):
        raise UnsafeError(reasons)
    if document.split != "archive" and _open_blocks(result.text.lines) > _open_blocks(document.text.lines):
        raise UnsafeError({splice.key: "it would leave a <private> tag open" for splice in arranged})
    return pieces


def _arranged(document: Document, splices: Sequence[Splice]) -> list[Splice]:
    """The splices in file order, with the blank lines that go or come with them. In an overlap the first wins."""
    count = len(document.text.lines)
    whole = next((splice for splice in splices if splice.kind in ("file", "deletion")), None)
    if whole and len(splices) > 1:
        late = splices[1:] if whole is splices[0] else [whole]
        raise UnsafeError({splice.key: "another edit of this run changes the same file" for splice in late})
    if whole:
        return [whole._replace(end=count)]
    placed = [splice for splice in splices if splice.kind != "appended"]
    _refuse_overlaps(placed)
    placed.sort(key=lambda splice: (splice.start, splice.end))
    placed = _without_gaps(document, placed)
    return [*placed, *_at_end(document, placed, [splice for splice in splices if splice.kind == "appended"])]


def _refuse_overlaps(splices: Sequence[Splice]) -> None:
    # Odd places are lines and even places are the gaps between them, where an insertion goes.
    taken, insertions, reasons = set[int](), set[int](), {}
    for splice in splices:
        places = range(2 * splice.start + 1, 2 * splice.end)
        if not (taken.isdisjoint(places or [2 * splice.start]) and insertions.isdisjoint(places)):
            reasons[splice.key] = f"another edit of this run changes line {splice.start + 1}"
        elif places:
            taken.update(places)
        else:
            insertions.add(2 * splice.start)
    if reasons:
        raise UnsafeError(reasons)


def _without_gaps(document: Document, splices: list[Splice]) -> list[Splice]:
    """Widen each removal, so that it leaves no doubled blank line or rule, and no blank line at the end."""
    lines, widened = document.text.lines, list[Splice]()
    above, position = list[str](), document.header.length
    for index, splice in enumerate(splices):
        above += [*lines[position : splice.start], *splice.lines]
        limit = splices[index + 1].start if index + 1 < len(splices) else len(lines)
        if splice.kind == "removal" and (tags := _closing_tags(document, splice, above)):
            splice = splice._replace(lines=tags)
            above += tags
        elif splice.kind == "removal":
            splice = splice._replace(end=_end_of_gap(lines, splice.end, limit, above[-2:]))
        # A rule right under a paragraph would make a heading of it.
        is_rule_next = splice.end < limit and _UNDERLINE.fullmatch(lines[splice.end])
        if is_rule_next and not splice.lines and "".join(above[-1:]).strip():
            splice = splice._replace(lines=[""])
        widened.append(splice)
        position = splice.end
    end = len(lines)
    for index in reversed(range(len(widened))):
        splice = widened[index]
        if splice.kind != "removal" or splice.lines or splice.end != end:
            break
        end, floor = splice.start, widened[index - 1].end if index else 0
        while end > floor and not lines[end - 1].strip():
            end -= 1
        widened[index] = splice._replace(start=end)
    return widened


def _closing_tags(document: Document, removal: Splice, above: list[str]) -> list[str]:
    """The lines that stay in the place of a private block's last entry, since its closing tag is a part of it."""
    lines = document.text.lines
    if document.split == "archive" or "</private" not in "".join(lines[removal.start : removal.end]).lower():
        return []
    tags = ["</private>"] * (_open_blocks(above) - _open_blocks(lines[: removal.end]))
    return ["", *tags] if tags and above[-1].strip() else tags


def _open_blocks(lines: list[str]) -> int:
    """How many `<private>` tags are still open after these lines."""
    text = "\n".join(lines)
    return with_private_closed(text).removeprefix(text).count("\n")


def _end_of_gap(lines: list[str], end: int, limit: int, above: list[str]) -> int:
    def next_filled(start: int) -> int:
        return next((number for number in range(start, limit) if lines[number].strip()), limit)

    following = next_filled(end)
    if following < limit and _RULE.fullmatch(lines[following]) and _RULE.fullmatch("".join(above)):
        end = following + 1
    return end if above and above[-1].strip() else next_filled(end)


def _at_end(document: Document, placed: list[Splice], appended: list[Splice]) -> Iterator[Splice]:
    """A blank line comes before each addition, unless it continues a list."""
    if not appended:
        return
    count = len(document.text.lines)
    tail = _spliced_lines(document, placed)
    for splice in appended:
        last_unindented = next((line for line in reversed(tail) if not line.startswith((" ", "\t"))), "")
        continues = LIST_MARKER.match(last_unindented) and splice.lines and LIST_MARKER.match(splice.lines[0])
        tail = ["", *splice.lines] if tail and tail[-1].strip() and not continues else list(splice.lines)
        yield splice._replace(start=count, end=count, lines=tail)


def _spliced_lines(document: Document, arranged: Sequence[Splice]) -> list[str]:
    lines, position = list[str](), 0
    for splice in arranged:
        lines += [*document.text.lines[position : splice.start], *splice.lines]
        position = splice.end
    return lines + document.text.lines[position:]


def _spliced_pieces(document: Document, arranged: Sequence[Splice]) -> tuple[Piece, ...]:
    codec = Codec.of(document.text)
    if reasons := {splice.key: reason for splice in arranged if (reason := _unencodable(document, splice))}:
        raise UnsafeError(reasons)
    raw = codec.lines(document.data)
    pieces, position = [Piece.kept(codec.bom)], 0
    for splice in arranged:
        pieces.append(Piece.kept(b"".join(raw[position : splice.start])))
        old = raw[splice.start : splice.end]
        new = _encoded(splice, dict(zip(document.text.lines[splice.start : splice.end], old, strict=True)), codec)
        if old and new and splice is arranged[-1] and splice.kind != "file" and not codec.ending(old[-1]):
            new[-1] = codec.bare(new[-1]) or new[-1]
        if new and not old and raw and splice.start == len(raw) > position and not codec.ending(raw[-1]):
            pieces[-1] = Piece.kept(pieces[-1].old.removesuffix(raw[-1]))
            old, new = [raw[-1]], [codec.ended(raw[-1]), *new]
        pieces += _narrowed(old, new, splice.key)
        position = splice.end
    pieces.append(Piece.kept(b"".join(raw[position:])))
    return tuple(piece for piece in pieces if piece.old or piece.new)


def _encoded(splice: Splice, original: dict[str, bytes], codec: Codec) -> list[bytes]:
    """A line that stays keeps its bytes, and a new one ends as the lines that it replaces did."""
    ending = codec.ending(next(iter(original.values()), b"")) or codec.newline
    return [codec.ended(original.get(line) or line.encode(codec.encoding) + ending) for line in splice.lines]


def _unencodable(document: Document, splice: Splice) -> str | None:
    encoding, staying = document.text.encoding, set(document.text.lines[splice.start : splice.end])
    try:
        "\n".join(line for line in splice.lines if line not in staying).encode(encoding)
    except UnicodeEncodeError as error:
        remedy = "" if encoding.startswith("utf") else "; save the file as UTF-8"
        return f"its encoding, {encoding}, cannot hold {error.object[error.start]!a}{remedy}"
    return None


def _narrowed(old: list[bytes], new: list[bytes], key: str) -> list[Piece]:
    """The lines that open or close both versions are no part of the edit."""
    head = sum(takewhile(bool, map(eq, old, new)))
    tail = sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))
    return [
        Piece.kept(b"".join(old[:head])),
        Piece(b"".join(old[head : len(old) - tail]), b"".join(new[head : len(new) - tail]), key),
        Piece.kept(b"".join(old[len(old) - tail :])),
    ]


def _damage(document: Document, result: Document, splices: list[Splice]) -> Iterator[tuple[str, str]]:
    starts, ends = [splice.start for splice in splices], [splice.end for splice in splices]
    shifts = [0, *accumulate(len(splice.lines) - (splice.end - splice.start) for splice in splices)]
    unexplained = {entry.end_line: entry for entry in _less_final_tags(result)}
    unclosed = _unclosed(document, result) if splices[0].kind == "appended" else ""
    for entry in _less_final_tags(document):
        above = bisect_right(ends, entry.line - 1)
        if above < len(splices) and starts[above] < entry.end_line:
            continue
        found = unexplained.pop(entry.end_line + shifts[above], None)
        if found and entry.private != found.private:
            outcome = "no longer be" if entry.private else "become"
            yield _nearest(splices, above, entry).key, f"the entry at line {entry.line} would {outcome} private"
        elif not (_is_same(entry, found) if found else entry.is_bare_heading):
            culprit = _nearest(splices, above, entry)
            hint = unclosed if culprit.kind == "appended" else ""
            yield culprit.key, f"it would change another entry, at line {entry.line}{hint}"

    fresh = [entry for entry in unexplained.values() if not entry.is_bare_heading]
    firsts, lasts = [entry.line for entry in fresh], [entry.end_line for entry in fresh]
    strays = set(range(len(fresh)))
    for splice, shift in zip(splices, shifts, strict=False):
        start = splice.start + shift
        within = range(bisect_right(lasts, start), bisect_right(firsts, start + len(splice.lines)))
        strays.difference_update(within)
        if splice.kind == "entry" and len(within) != 1:
            yield splice.key, f"the new text for line {splice.start + 1} would not read back as one entry"
        elif splice.kind == "appended" and not within:
            yield splice.key, "the text would not read back as an entry of its own at the end of this file"
    if all(splice.kind != "lines" for splice in splices):
        new_starts = [start + shift for start, shift in zip(starts, shifts, strict=False)]
        for stray in strays:
            culprit = splices[max(0, bisect_left(new_starts, firsts[stray]) - 1)]
            yield culprit.key, "it would turn other text into a new entry"


def _less_final_tags(document: Document) -> Iterator[ParsedEntry]:
    """A closing tag is read as a part of the entry above it, which is no different for that."""

    def trimmed(text: str) -> str:
        while text.endswith(("</private>", "<private>")):
            text = text.rpartition("<")[0].rstrip()
        return text

    for entry in document.entries:
        if (text := trimmed(entry.text)) == entry.text:
            yield entry
        elif text:
            yield replace(entry, text=text, body=trimmed(entry.body), end_line=entry.line + text.count("\n"))


def _unclosed(document: Document, result: Document) -> str:
    """A fence or comment that was never closed is harmless until new text closes it, so it is worth naming."""
    lines = document.text.lines
    if swallowed := [number for number in result.code_lines - document.code_lines if number < len(lines)]:
        return f"; line {min(swallowed) + 1} opens a code fence that is never closed"
    comments = [number for number, line in enumerate(lines, 1) if "<!--" in line or "-->" in line]
    if comments and "-->" not in lines[comments[-1] - 1]:
        return f"; line {comments[-1]} opens a comment that is never closed"
    return ""


def _is_same(old: ParsedEntry, new: ParsedEntry) -> bool:
    if (old.body, old.marks, old.status) != (new.body, new.marks, new.status) or old.pinned > new.pinned:
        return False
    # A paragraph that is alone under a heading takes that heading as its own, and gives it back when it has company.
    if {old.shape, new.shape} == {"topic", "paragraph"}:
        topic, paragraph = (old, new) if old.shape == "topic" else (new, old)
        return topic.headings == paragraph.headings[:-1]
    return (old.text, old.headings) == (new.text, new.headings)


def _nearest(splices: list[Splice], above: int, entry: ParsedEntry) -> Splice:
    """Damage runs downwards, as from a lost heading or an open fence, unless new text joins the entry above it."""
    if above == 0 or (above < len(splices) and splices[above].start <= entry.end_line + 1):
        return splices[above]
    return splices[above - 1]
