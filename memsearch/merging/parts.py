"""Cut one version of a file into the parts that a merge keeps or drops whole: entries, headings and other text."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from memsearch.compare.wording import wording
from memsearch.parsing.archive import archive_spans
from memsearch.parsing.blocks import outline
from memsearch.parsing.document import Document
from memsearch.text.markup import MARK, plain
from memsearch.text.outdated import without_notes

Kind = Literal["front matter", "fact", "heading", "section", "lead-in", "paragraph", "bullet", "archived"]

# Headings have the levels 1 to 6.
PARAGRAPH_LEVEL, BULLET_LEVEL = 7, 8


class DoubtError(Exception):
    """The merge by entry cannot be sure of its result, so git's merge by line takes over."""


@dataclass(eq=False)
class Part:
    kind: Kind
    level: int
    text: str
    spacing: list[str]
    """The blank lines and rules above it."""
    words: str
    """Its text without memsearch's marks and notes."""
    previous: "Part | None" = None
    parent: "Part | None" = None
    """The heading or lead-in that it stands under."""
    identity: int = -1
    """The same for the parts of the three versions that are one thing. See `matching`."""

    @property
    def key(self) -> str:
        """Equal for parts that say the same. A file has only one front matter, whatever that says."""
        return self.kind if self.kind in ("front matter", "fact") else self.words

    @property
    def wording(self) -> Hashable:
        """Equal for entries that dream would take for one, unless a mark or a note would be lost with one of them."""
        said = wording(self.text) if self.kind in ("bullet", "paragraph") and self.text == self.words else ()
        return (self.kind, said) if said else self.key

    @property
    def parent_identity(self) -> int | None:
        return self.parent.identity if self.parent else None


class Version(NamedTuple):
    """`tail` is the spacing below the last part."""

    document: Document
    parts: list[Part]
    tail: list[str]


class _Span(NamedTuple):
    start: int
    end: int
    kind: Kind
    level: int


def cut(document: Document) -> Version:
    """Each line is in exactly one part, or in the spacing."""
    lines, parts, position = document.text.lines, list[Part](), 0
    above: list[Part] = []
    for start, end, kind, level in sorted(_archive_spans(lines) if document.split == "archive" else _spans(document)):
        if start < position:
            raise DoubtError(f"line {start + 1} is in two entries")
        text = "\n".join(lines[start:end])
        part = Part(
            kind, level, text, lines[position:start], without_marks(without_notes(text)), parts[-1] if parts else None
        )
        above = [other for other in above if other.level < level]
        part.parent = next(
            (other for other in reversed(above) if other.kind in ("heading", "section", "lead-in")), None
        )
        above.append(part)
        parts.append(part)
        position = end
    return Version(document, parts, lines[position:])


def without_marks(text: str) -> str:
    if not MARK.search(text):
        return text
    lines = (line for line in text.split("\n") if not MARK.fullmatch(line.strip()))
    return "\n".join(MARK.sub("", line).rstrip() if MARK.search(line) else line for line in lines)


def _archive_spans(lines: list[str]) -> Iterator[_Span]:
    entries = list(archive_spans(lines))
    yield from _other_text(lines, set(range(entries[0][0], len(lines))) if entries else set())
    for start, end in entries:
        last = next(number for number in reversed(range(start, end)) if lines[number].strip())
        yield _Span(start, last + 1, "archived", PARAGRAPH_LEVEL)


def _spans(document: Document) -> list[_Span]:
    lines, entries = document.text.lines, document.entries
    if entries and entries[0].shape == "fact":
        filled = [number for number, line in enumerate(lines) if line.strip()]
        return [_Span(filled[0], filled[-1] + 1, "fact", 0)]
    blocks = outline(lines, document.header.length).blocks
    headings = {block.start: block for block in blocks if block.kind == "heading"}
    spans = [_Span(0, document.header.length, "front matter", 0)] if document.header.length else []
    for entry in entries:
        start, heading = entry.line - 1, headings.get(entry.line - 1)
        if entry.shape == "header":
            continue
        if entry.shape == "topic" and heading:
            # Its paragraph may get company on either side, and the heading is then no longer its own.
            start = next((number for number in range(heading.end, entry.end_line) if lines[number].strip()), -1)
            spans += [_Span(start, entry.end_line, "paragraph", PARAGRAPH_LEVEL)] if start >= 0 else []
        elif heading:
            spans.append(_Span(start, entry.end_line, "section", heading.level))
        elif entry.shape == "bullet":
            spans.append(_Span(start, entry.end_line, "bullet", BULLET_LEVEL))
        else:
            spans.append(_Span(start, entry.end_line, "paragraph", PARAGRAPH_LEVEL))
    taken = {number for span in spans for number in range(span.start, span.end)}
    for block in blocks:
        if taken.isdisjoint(range(block.start, block.end)):
            taken.update(range(block.start, block.end))
            if block.kind == "heading":
                spans.append(_Span(block.start, block.end, "heading", block.level))
            elif block.kind == "bullet":
                spans.append(_Span(block.start, block.end, "bullet", BULLET_LEVEL))
            elif block.kind != "rule":
                spans.append(_Span(block.start, block.end, "paragraph", PARAGRAPH_LEVEL))
    spans = sorted([*spans, *_other_text(lines, taken)])
    # The parser puts a line such as "Never:" at the end of the heading path of the bullets that it leads in.
    above = {entry.line - 1: entry.headings[-1] for entry in entries if entry.shape == "bullet" and entry.headings}
    for number, (span, following) in enumerate(pairwise(spans)):
        if span.kind == "paragraph" and above.get(following.start) == plain(lines[span.end - 1]):
            spans[number] = span._replace(kind="lead-in")
    return spans


def _other_text(lines: list[str], taken: set[int]) -> Iterator[_Span]:
    for is_text, run in groupby(range(len(lines)), lambda number: number not in taken and bool(lines[number].strip())):
        if is_text:
            numbers = list(run)
            yield _Span(numbers[0], numbers[-1] + 1, "paragraph", PARAGRAPH_LEVEL)
