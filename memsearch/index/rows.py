"""Entries as the index holds them.

A row's number packs its file, its place in the file and its rough length. A search thus learns all three from the
posting lists alone, and reads only the rows that have a chance.
"""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LENGTH_BITS = 6
_LENGTH_STEPS_PER_DOUBLING = 4
FILE_SHIFT = 24 + _LENGTH_BITS
LENGTH_MASK = (1 << _LENGTH_BITS) - 1
ROUGH_LENGTHS = tuple(2 ** (step / _LENGTH_STEPS_PER_DOUBLING) for step in range(LENGTH_MASK + 1))


class Row(NamedTuple):
    """One entry, or one part of a long one, with credentials masked."""

    number: int
    id: str
    fingerprint: str
    line: int
    end_line: int
    kind: str | None
    """As the entry declares it: see `Source.kind_of`."""
    date: str | None
    status: str | None
    seen: int
    link: bytes | None
    """For a line of a MEMORY.md index, the `path_key` of the file that it lists."""
    title: str
    text: str
    details: str
    """A JSON object with those of `headings`, `fields`, `tags`, `marks` and `pinned` that the entry has."""

    @property
    def file_id(self) -> int:
        return self.number >> FILE_SHIFT


_SELECT = f"SELECT {', '.join(Row._fields)} FROM entries"


def row_number(file_id: int, place: int, length: int) -> int:
    step = min(LENGTH_MASK, round(math.log2(max(1, length)) * _LENGTH_STEPS_PER_DOUBLING))
    return file_id << FILE_SHIFT | place << _LENGTH_BITS | step


def place_of(number: int) -> int:
    """Its position among its file's rows."""
    return (number & (1 << FILE_SHIFT) - 1) >> _LENGTH_BITS


def number_range(first_file: int, last_file: int) -> tuple[int, int]:
    return first_file << FILE_SHIFT, (last_file + 1 << FILE_SHIFT) - 1


def rows_numbered(connection: sqlite3.Connection, numbers: Iterable[int]) -> list[Row]:
    return _select(connection, "WHERE number IN (SELECT value FROM json_each(?))", json.dumps(list(numbers)))


def rows_of_files(connection: sqlite3.Connection, file_ids: Iterable[int]) -> list[Row]:
    """In the order of the files given, then of their lines."""
    columns = ", ".join(f"entries.{name}" for name in Row._fields)
    rows = connection.execute(
        f"SELECT {columns} FROM json_each(?) CROSS JOIN entries"
        f" ON number >= value << {FILE_SHIFT} AND number < value + 1 << {FILE_SHIFT}",
        (json.dumps(list(file_ids)),),
    )
    return list(map(Row._make, rows))


def rows_with_id(connection: sqlite3.Connection, entry_id: str) -> list[Row]:
    """A long entry has no row of its own, but the parts `ID.1`, `ID.2` and so on."""
    return _select(connection, "WHERE id = ?1 OR (id > ?1 || '.' AND id < ?1 || '/') ORDER BY number", entry_id)


def rows_with_fingerprint(connection: sqlite3.Connection, fingerprint: str) -> list[Row]:
    return _select(connection, "WHERE fingerprint = ?", fingerprint)


def rows_linking_to(connection: sqlite3.Connection, key: bytes) -> list[Row]:
    return _select(connection, "WHERE link = ?", key)


def rows_standing_for(connection: sqlite3.Connection, fingerprint: str) -> list[Row]:
    """The entries that a pass wrote from entries with this fingerprint."""
    return _select(connection, "WHERE number IN (SELECT number FROM folds WHERE fingerprint = ?)", fingerprint)


def rows_folded_under(connection: sqlite3.Connection, row: Row) -> list[Row]:
    return _select(connection, "WHERE fingerprint IN (SELECT fingerprint FROM folds WHERE number = ?)", row.number)


def count_rows(connection: sqlite3.Connection) -> int:
    count: int = connection.execute("SELECT coalesce(sum(entries), 0) FROM files").fetchone()[0]
    return count


def all_fingerprints(connection: sqlite3.Connection) -> Iterator[str]:
    yield from (fingerprint for (fingerprint,) in connection.execute("SELECT DISTINCT fingerprint FROM entries"))


def _select(connection: sqlite3.Connection, clauses: str, value: object) -> list[Row]:
    return list(map(Row._make, connection.execute(f"{_SELECT} {clauses}", (value,))))
