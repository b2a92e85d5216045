"""Work out the change that takes an earlier one back, in a file that may have been edited since."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from memsearch.edits.plan import Change, Codec, Piece
from memsearch.text.decoding import decode


class ClashError(Exception):
    """The lines that a change wrote were edited since."""


def reverse(change: Change, current: bytes | None, mode: int | None = None, *, below: bool = False) -> Change | None:
    """None when nothing is left to take back. `current` and `mode` are the file's now.

    Text comes back above any lines that were added at its place since, or else `below` them.
    """
    before, after = change.before, change.after
    mirrored = tuple(Piece(piece.new, piece.old, piece.key) for piece in change.pieces)
    if change.deletes:
        if current is None:
            return Change(change.path, mirrored, creates=True, mode=change.mode)
        if current.startswith(before):
            return None
        raise ClashError("another file has taken its name")
    if current is None:
        if change.only_adds:
            return None
        raise ClashError("it no longer exists")
    if current == after:
        return Change(change.path, mirrored, deletes=change.creates, mode=mode)
    if not change.creates and current.startswith(before) and (len(before) > len(after) or current == before):
        return None
    pieces = tuple(_merged(change, current, below=below))
    reversal = Change(change.path, pieces, mode=mode)
    if change.creates and reversal.after.strip() in (b"", after[: change.header].strip()):
        key = next((piece.key for piece in change.pieces), None)
        return Change(change.path, (Piece(current, b"", key),), deletes=True, mode=mode)
    return None if reversal.after == current else reversal


def _merged(change: Change, current: bytes, *, below: bool) -> Iterator[Piece]:
    """Each line that the change wrote goes, each that it took comes back, and all others stay as they are now."""
    codec, codec_now = Codec.of(change.after or change.before), Codec.of(current or change.before)
    if codec.endings != codec_now.endings or _is_recoded(change, codec, current):
        raise ClashError("it was saved in another encoding")
    written, lines = codec.lines(change.after), codec_now.lines(current)
    places, gaps = _align(list(map(codec.bare, written)), list(map(codec.bare, lines)))
    leaving, returning = dict[int, str](), dict[int, list[Piece]]()
    end, offset = 0, 0
    for piece in change.pieces:
        new = codec.split(piece.new.removeprefix(codec.bom) if not offset else piece.new)
        start, end, offset = end, end + len(new), offset + len(piece.new)
        if piece.key is None or 0 < offset <= change.header:
            continue
        old = piece.old
        if new and old and not codec.ending(old) and new[0] == codec.ended(old):
            # Only the file's last line was ended, and it needs that ending now that lines follow it.
            start, old = start + 1, b""
        filled = [n for n in range(start, end) if codec.bare(written[n])]
        lost = [n for n in filled if n not in places]
        still_there = [places[n] for n in range(start, end) if n in places]
        # An addition that someone has since deleted, whole, is no clash.
        if lost and (old or lost != filled or gaps[end] - gaps[start] > len(still_there)):
            raise ClashError(f"line {min(gaps[lost[0]], max(len(lines) - 1, 0)) + 1}, which the run wrote, was edited")
        leaving.update(dict.fromkeys([] if lost else still_there, piece.key))
        if old:
            if codec.newline != codec_now.newline and codec.ending(written[0] if written else b""):
                old = b"".join(codec.bare(line) + codec_now.newline for line in codec.split(old))
            place = places.get(filled[0], gaps[start]) if filled else gaps[start]
            if below and not filled:
                place = next((places[n] for n in range(end, len(written)) if n in places), len(lines))
            returning.setdefault(place, []).append(Piece(b"", old, piece.key))
    yield Piece.kept(codec_now.bom if current else codec.bom)
    for key, group in groupby(_in_order(lines, leaving, returning, codec_now), lambda piece: piece.key):
        olds, news, _ = zip(*group, strict=True)
        yield Piece(b"".join(olds), b"".join(news), key)


def _is_recoded(change: Change, codec: Codec, current: bytes) -> bool:
    """Whether bytes from the journal would now be read as other letters."""
    restored = b"".join(piece.old for piece in change.edited)
    if restored.isascii() or current.isascii():
        return False
    if change.after.isascii():
        return decode(current).encoding != decode(change.before).encoding
    return decode(current).encoding != codec.encoding and not current.startswith(change.after)


def _align(written: list[bytes], lines: list[bytes]) -> tuple[dict[int, int], list[int]]:
    """Where each written line that is still there stands now, and where the gap above each written line is."""
    places = dict(_shared_lines(written, lines))
    gaps, following = [0] * (len(written) + 1), len(lines)
    for number in reversed(range(len(written) + 1)):
        following = places.get(number, following)
        gaps[number] = places[number - 1] + 1 if number - 1 in places else following if number else 0
    return places, gaps


def _shared_lines(first: list[bytes], second: list[bytes]) -> Iterator[tuple[int, int]]:
    """The two places of each line that both have, in order. Lines are given without their endings.

    Lines with text are matched first, so that a run of blank lines never outweighs one of them.
    """
    texts = set(first).intersection(second) - {b""}
    ours, theirs = ([number for number, line in enumerate(side) if line in texts] for side in (first, second))
    anchors = [(ours[a], theirs[b]) for a, b in _matched([first[n] for n in ours], [second[n] for n in theirs])]
    for (start, other_start), (end, other_end) in pairwise([(-1, -1), *anchors, (len(first), len(second))]):
        between = _matched(first[start + 1 : end], second[other_start + 1 : other_end])
        yield from ((start + 1 + a, other_start + 1 + b) for a, b in between)
        if end < len(first):
            yield end, other_end


def _matched(first: list[bytes], second: list[bytes]) -> Iterator[tuple[int, int]]:
    from rapidfuzz.distance import LCSseq

    for start, other_start, size in LCSseq.editops(first, second).as_matching_blocks():
        yield from ((start + n, other_start + n) for n in range(size))


def _in_order(
    lines: list[bytes], leaving: dict[int, str], returning: dict[int, list[Piece]], codec: Codec
) -> list[Piece]:
    pieces: list[Piece] = []
    for number, line in enumerate([*lines, b""]):
        pieces += returning.get(number, ())
        pieces.append(Piece(line, b"", leaving[number]) if number in leaving else Piece.kept(line))
    filled = [index for index, piece in enumerate(pieces) if piece.new]
    for index, following in pairwise(filled):
        old, new, key = pieces[index]
        if not codec.ending(new):
            pieces[index] = Piece(old, codec.ended(new), key or pieces[following].key)
    return pieces
