"""How much of a memory file an agent loads."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Usage(NamedTuple):
    used: int
    most: int
    unit: str


class LoadLimit(NamedTuple):
    """The agent stops at `size`, or after so many `lines`, whichever comes first."""

    agent: str
    size: int
    unit: str = "characters"
    lines: int | None = None
    skips_comments: bool = False
    """Whether front matter and comments are free."""

    def __str__(self) -> str:
        return f"{self.agent} loads {f'{self.lines} lines or ' if self.lines else ''}{self.size:,} {self.unit}"

    def unloaded(self, lines: Sequence[str]) -> list[int]:
        """The numbers, from 1, of the lines that hold text and lie past the limit."""
        sizes = self.sizes(lines)
        loaded = sum(total - 1 <= self.size for total in accumulate(sizes.values()))
        return [number for number in list(sizes)[min(loaded, self.lines or loaded) :] if lines[number - 1].strip()]

    def usage(self, lines: Sequence[str]) -> Usage:
        """Of the two limits, the one that the file is nearer to."""
        sizes = self.sizes(lines)
        usages = [Usage(sum(sizes.values()), self.size, self.unit)]
        usages += [Usage(len(sizes), self.lines, "lines")] if self.lines else []
        return max(usages, key=lambda usage: usage.used / usage.most)

    def sizes(self, lines: Sequence[str]) -> dict[int, int]:
        """What each line that counts takes up, with its line break, by its number from 1."""
        counted = dict(enumerate(lines, 1))
        if self.skips_comments:
            from memsearch.parsing.blocks import outline
            from memsearch.parsing.front_matter import read_front_matter

            start = read_front_matter(list(lines)).length
            visible = outline(list(lines), start).visible
            counted = {
                n + 1: visible[n] for n in range(start, len(lines)) if visible[n].strip() or not lines[n].strip()
            }
        in_bytes = self.unit == "bytes"
        return {n: 1 + len(line.encode(errors="replace") if in_bytes else line) for n, line in counted.items()}
