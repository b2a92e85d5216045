"""Which English words are near each other in meaning, from a table that `benchmarks/related_words.py` writes.

Each line is a stem, then its related stems, each followed by its closeness from 1 to 9. The lines are sorted, so a
query reads a few pages of the file and loads no model.
"""

import mmap
import os
from bisect import bisect_left
from functools import cache

TABLE = os.path.join(os.path.dirname(__file__), "related.txt")


def related_stems(stem: str) -> dict[str, float] | None:
    """Each with its closeness, from 0 to 1. None for a stem that is not of a common English word."""
    table, key = _table(), stem.encode()

    def line_at(position: int) -> list[bytes]:
        return table[table.rfind(b"\n", 0, position) + 1 : table.find(b"\n", position)].split(maxsplit=1)

    first, *rest = line_at(bisect_left(range(len(table) - 1), key, key=lambda position: line_at(position)[0]))
    if first != key:
        return None
    return {graded[:-1]: int(graded[-1]) / 9 for graded in b"".join(rest).decode().split()}


@cache
def _table() -> mmap.mmap:
    with open(TABLE, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
