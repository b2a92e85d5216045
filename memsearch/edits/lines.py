"""A file's lines as raw bytes, numbered as `text.decoding.decode` numbers them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from memsearch.text.decoding import LINE_ENDING, DecodedText, decode


class Codec(NamedTuple):
    """How one file spells its text. `newline` is the ending for new lines."""

    encoding: str
    bom: bytes
    newline: bytes

    @classmethod
    def of(cls, content: DecodedText | bytes) -> "Codec":
        text = decode(content) if isinstance(content, bytes) else content
        return cls(text.encoding, text.bom, text.newline.encode(text.encoding))

    @property
    def endings(self) -> tuple[bytes, ...]:
        return tuple(ending.encode(self.encoding) for ending in ("\r\n", "\r", "\n"))

    def split(self, data: bytes) -> list[bytes]:
        """Lines with their endings. `data` starts at the start of a line, after any byte order mark."""
        endings = self.endings
        width = len(endings[-1])
        if width == 1:
            return data.splitlines(keepends=True)
        return re.findall(b"(?s)(?:.{%d})*?(?:%b)|.+" % (width, b"|".join(endings)), data)

    def lines(self, content: bytes) -> list[bytes]:
        """The lines of a whole file."""
        return self.split(content.removeprefix(self.bom))

    def ending(self, line: bytes) -> bytes:
        return next((ending for ending in self.endings if line.endswith(ending)), b"")

    def ended(self, data: bytes) -> bytes:
        """The data with its last line ended, so that more can follow."""
        return data if data in (b"", self.bom) or self.ending(data) else data + self.newline


def _common_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items the two open with in common."""
    shorter = min(len(first), len(second))
    return next((number for number in range(shorter) if first[number] != second[number]), shorter)


def common_ends(first: list[bytes], second: list[bytes]) -> tuple[int, int]:
    """How many lines the two share at the start, and how many more at the end."""
    head = _common_start(first, second)
    return head, _common_start(first[head:][::-1], second[head:][::-1])


def shared_lines(first: list[bytes], second: list[bytes]) -> Iterator[tuple[int, int]]:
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


def text_lines(text: str) -> list[str]:
    lines = LINE_ENDING.split(text)
    return lines if lines[-1] else lines[:-1]
