"""Parse an edited file, and refuse the edit unless it did just what it meant to do."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from memsearch.edits.plan import Piece
from memsearch.edits.splicing import Splice, UnsafeError, arrange, spliced_lines, spliced_pieces
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry


def guarded_pieces(document: Document, splices: Sequence[Splice]) -> tuple[Piece, ...]:
    """One parse checks all the splices of a file. Damage is blamed on the nearest."""
    arranged = arrange(document, splices)
    pieces = spliced_pieces(document, arranged)
    if not arranged or arranged[0].kind in ("file", "deletion"):
        return pieces
    result = parse(document.path, b"".join(piece.new for piece in pieces), document.split)
    if result.text.lines != spliced_lines(document, arranged):
        reason = "the text would read back differently in this file's encoding and line endings; save it as UTF-8"
        raise UnsafeError({splice.key: reason for splice in arranged})
    if reasons := dict(_damage(document, result, arranged)):
        raise UnsafeError(reasons)
    return pieces


def _damage(document: Document, result: Document, splices: list[Splice]) -> Iterator[tuple[str, str]]:
    starts, ends = [splice.start for splice in splices], [splice.end for splice in splices]
    shifts = [0, *accumulate(len(splice.lines) - (splice.end - splice.start) for splice in splices)]
    unexplained = {entry.end_line: entry for entry in result.entries}
    unclosed = _unclosed(document.text.lines) if splices[-1].kind == "appended" else ""
    for entry in document.entries:
        above = bisect_right(ends, entry.line - 1)
        if above < len(splices) and starts[above] < entry.end_line:
            continue
        found = unexplained.pop(entry.end_line + shifts[above], None)
        if not (_is_same(entry, found) if found else _is_bare_heading(entry)):
            culprit = _nearest(splices, above, entry)
            hint = unclosed if culprit.kind == "appended" else ""
            yield culprit.key, f"it would change another entry, at line {entry.line}{hint}"

    fresh = [entry for entry in unexplained.values() if not _is_bare_heading(entry)]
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


def _unclosed(lines: list[str]) -> str:
    """A fence or comment that was never closed is harmless until new text closes it, so it is worth naming."""
    fences = [number for number, line in enumerate(lines, 1) if line.startswith(("```", "~~~"))]
    if len(fences) % 2:
        return f"; line {fences[-1]} opens a code fence that is never closed"
    comments = [number for number, line in enumerate(lines, 1) if "<!--" in line or "-->" in line]
    if comments and "-->" not in lines[comments[-1] - 1]:
        return f"; line {comments[-1]} opens a comment that is never closed"
    return ""


def _is_bare_heading(entry: ParsedEntry) -> bool:
    """A heading counts as an entry only while nothing stands under it."""
    return entry.shape == "topic" and not entry.body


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
