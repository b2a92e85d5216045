"""A file's lines as raw bytes, numbered as `text.decoding.decode` numbers them."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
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
    """The two places of each line that both have, in order.

    `SequenceMatcher` is quadratic in the number of edits, so it sees only the stretches between landmarks.
    """
    bounds = [(-1, -1), *_landmarks(first, second), (len(first), len(second))]
    for (start, other_start), (end, other_end) in pairwise(bounds):
        ours, theirs = first[start + 1 : end], second[other_start + 1 : other_end]
        head, tail = common_ends(ours, theirs)
        middles = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
        matches = SequenceMatcher(None, *middles).get_matching_blocks() if all(middles) else []
        blocks = [(0, 0, head), *((head + a, head + b, size) for a, b, size in matches)]
        blocks.append((len(ours) - tail, len(theirs) - tail, tail + (end < len(first))))
        yield from ((start + 1 + a + n, other_start + 1 + b + n) for a, b, size in blocks for n in range(size))


def _landmarks(first: list[bytes], second: list[bytes]) -> list[tuple[int, int]]:
    """The longest series of lines that each side has once, and in the same order."""
    counts, other_counts = Counter(first), Counter(second)
    places = {line: number for number, line in enumerate(second) if line and counts[line] == other_counts[line] == 1}
    ends, previous = list[int](), dict[int, int]()
    for place in (places[line] for line in first if line in places):
        length = bisect(ends, place)
        previous[place] = ends[length - 1] if length else -1
        ends[length : length + 1] = [place]
    own_places, series = {line: number for number, line in enumerate(first)}, []
    place = ends[-1] if ends else -1
    while place >= 0:
        series.append((own_places[second[place]], place))
        place = previous[place]
    return series[::-1]


def text_lines(text: str) -> list[str]:
    lines = LINE_ENDING.split(text)
    return lines if lines[-1] else lines[:-1]
