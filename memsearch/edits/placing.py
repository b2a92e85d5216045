"""See that an undo leaves each line with the entry and the heading that it belongs to.

Undo works by line. In a file that was edited since, that alone could give a later sub-bullet to another entry, or put
a bullet from under "Never" below "Always".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from memsearch.edits.lines import Codec
from memsearch.edits.plan import Change, Piece
from memsearch.parsing.blocks import outline
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry

Reader = Callable[[bytes], Sequence[ParsedEntry]]


def misplaced(change: Change, reversal: Change, read: Reader) -> Iterator[tuple[ParsedEntry, str]]:
    """The entries that the reversal would make, and that the file had neither before the run nor now."""
    known = [*read(change.before), *read(reversal.before)]
    readings, bodies = set(map(_reading, known)), {entry.body for entry in known}
    reworded = _reworded_lines(change, read)
    for entry in read(reversal.after):
        # An entry that both the run and someone else edited is rightly new.
        if _reading(entry) in readings or not reworded.isdisjoint(entry.text.split("\n")):
            continue
        if entry.body not in bodies:
            yield entry, "lines that were added here since would be parted from their entry"
        else:
            yield entry, "an entry would land here, under another heading or outside its private span"


def less_headings_in_use(change: Change, current: bytes, read: Reader) -> Change:
    """The change without the headings that it added and that later entries stand under, so that those stay."""
    written = {entry.fingerprint for entry in read(change.after)}
    later = [entry for entry in read(current) if entry.fingerprint not in written]
    in_use = {title for entry in later for title in (*entry.headings, _reading(entry)[0])}
    document = parse(change.path, change.after)
    lines, codec = document.text.lines, Codec.of(document.text)
    staying = set[int]()
    for block in outline(lines, document.header.length).blocks:
        if block.kind == "heading" and lines[block.start].strip("# ") in in_use:
            blank = (number for number in (block.start - 1, block.end) if not "".join(lines[number : number + 1]))
            staying.update(range(block.start, block.end), blank)
    pieces, position = list[Piece](), 0
    for piece in change.pieces:
        numbered = list(enumerate(codec.lines(piece.new), position))
        position += len(numbered)
        if piece.old or (change.header and not pieces):
            pieces.append(piece)
            continue
        for stays, run in groupby(numbered, lambda each: each[0] in staying):
            pieces.append(Piece(b"", b"".join(line for _, line in run), None if stays else piece.key))
    return replace(change, pieces=tuple(pieces))


def _reading(entry: ParsedEntry) -> tuple[str, str, bool]:
    return entry.title if entry.shape == "topic" else "".join(entry.headings[-1:]), entry.body, entry.private


def _reworded_lines(change: Change, read: Reader) -> set[str]:
    """The lines of the entries that the run edited, as opposed to those that it removed or left alone."""
    codec, removed, position = Codec.of(change.before), set[int](), 1
    for piece in change.pieces:
        count = len(codec.lines(piece.old))
        removed.update(() if piece.new else range(position, position + count))
        position += count
    left = {entry.text for entry in read(change.after)}
    edited = (e for e in read(change.before) if e.text not in left and not removed.issuperset((e.line, e.end_line)))
    return {line for entry in edited for line in entry.text.split("\n") if line.strip()}
