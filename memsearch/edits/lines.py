"""A file's lines as raw bytes, numbered as `text.decoding.decode` numbers them."""

import re
from collections.abc import Sequence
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


def common_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many items the two open with in common."""
    shorter = min(len(first), len(second))
    return next((number for number in range(shorter) if first[number] != second[number]), shorter)


def common_ends(first: list[bytes], second: list[bytes]) -> tuple[int, int]:
    """How many lines the two share at the start, and how many more at the end."""
    head = common_start(first, second)
    return head, common_start(first[head:][::-1], second[head:][::-1])


def text_lines(text: str) -> list[str]:
    lines = LINE_ENDING.split(text)
    return lines if lines[-1] else lines[:-1]
