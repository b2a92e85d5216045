"""A plan as people read it: hunks of decoded lines, with credentials masked and the reason for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from memsearch.edits.lines import Codec
from memsearch.edits.plan import Change, Plan
from memsearch.text.credentials import mask
from memsearch.text.decoding import decode

_CONTEXT_LINES = 2


@dataclass(frozen=True)
class Hunk:
    """Each of `lines` starts with " ", "-" or "+". `line` and `new_line` number the first, before and after."""

    line: int
    new_line: int
    reason: str | None
    lines: tuple[str, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    action: Literal["created", "edited", "deleted"]
    hunks: tuple[Hunk, ...]


class _Row(NamedTuple):
    text: str
    line: int
    new_line: int
    key: str | None


def diff(plan: Plan) -> tuple[FileDiff, ...]:
    reasons = {step.key: mask(step.reason) for step in plan.steps}
    return tuple(
        FileDiff(
            change.path,
            "created" if change.creates else "deleted" if change.deletes else "edited",
            tuple(_hunks(list(_rows(change)), reasons)),
        )
        for change in plan.changes
    )


def decoded_pieces(
    change: Change, convert: Callable[[str], str] = str
) -> Iterator[tuple[list[str], list[str], str | None]]:
    """Each piece's old and new lines. `convert` sees the whole file, and must keep its line breaks."""

    def side(parts: list[bytes]) -> Iterator[list[str]]:
        text = decode(b"".join(parts))
        codec, lines, position = Codec.of(text), convert("\n".join(text.lines)).split("\n"), 0
        for part in parts:
            count = len(codec.split(part) if position else codec.lines(part))
            yield lines[position : position + count]
            position += count

    olds, news = side([piece.old for piece in change.pieces]), side([piece.new for piece in change.pieces])
    return zip(olds, news, (piece.key for piece in change.pieces), strict=True)


def _rows(change: Change) -> Iterator[_Row]:
    line = new_line = 1
    for old, new, key in decoded_pieces(change, mask):
        for sign, text in _compared(old, new) if key else ((" ", text) for text in old):
            yield _Row(sign + text, line, new_line, None if sign == " " else key)
            line, new_line = line + (sign != "+"), new_line + (sign != "-")


def _compared(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    # Lines that differ only inside a credential are equal once masked, and must still show as a change.
    edits = [("replace", 0, None, 0, None)] if old == new else SequenceMatcher(None, old, new).get_opcodes()
    for tag, start, end, new_start, new_end in edits:
        yield from ((" " if tag == "equal" else "-", text) for text in old[start:end])
        if tag != "equal":
            yield from (("+", text) for text in new[new_start:new_end])


def _hunks(rows: list[_Row], reasons: dict[str, str]) -> Iterator[Hunk]:
    """One hunk for each stretch that one step changes. No line is shown twice."""
    stretches: list[list[int]] = []
    for number, row in enumerate(rows):
        if row.key is None:
            continue
        last = stretches[-1][1] if stretches else None
        if last is not None and rows[last].key == row.key and number - last <= 2 * _CONTEXT_LINES + 1:
            stretches[-1][1] = number
        else:
            stretches.append([number, number])
    end = 0
    for (first, last), (following, _) in pairwise([*stretches, [len(rows), 0]]):
        start, end = max(end, first - _CONTEXT_LINES), min(following, last + 1 + _CONTEXT_LINES)
        reason = reasons.get(rows[first].key or "")
        yield Hunk(rows[start].line, rows[start].new_line, reason, tuple(row.text for row in rows[start:end]))
