"""Which rows hold a word, among the files that one search covers, and which words the index knows."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from memsearch.index.rows import FILE_SHIFT, number_range
from memsearch.text.words import stem

_MOST_RANGES = 6


class Columns(NamedTuple):
    """A row's words, joined by spaces. `context` has those of the headings above it, its file's name and its date."""

    title: str
    context: str
    body: str


class Postings:
    def __init__(self, connection: sqlite3.Connection, file_ids: Collection[int]) -> None:
        self._connection = connection
        self._file_ids = file_ids
        self._ranges = _ranges(sorted(file_ids))

    def with_any(self, words: Iterable[str], *, in_title: bool = False) -> set[int]:
        """A word that ends in `*` stands for all that start so."""
        expression = " OR ".join(map(_quoted, words))
        return self._matching(f"title: ({expression})" if in_title else expression) if expression else set()

    def are_all_elsewhere(self, words: Iterable[str]) -> bool:
        """Whether one row of some other file holds them all, leaving archives aside."""
        rows = self._connection.execute(
            f"SELECT files.id FROM postings CROSS JOIN files ON files.id = postings.rowid >> {FILE_SHIFT}"
            " WHERE postings MATCH ? AND split != 'archive'",
            (" AND ".join(map(_quoted, words)),),
        )
        return any(file_id not in self._file_ids for (file_id,) in rows)

    def with_text(self, text: str) -> set[int]:
        """By reading every row, so only for symbols, which are not indexed."""
        return self._numbers("SELECT json_group_array(number) FROM entries WHERE instr(text, ?) AND number", text)

    def columns(self, numbers: Iterable[int]) -> dict[int, Columns]:
        rows = self._connection.execute(
            "SELECT rowid, title, context, body FROM postings WHERE rowid IN (SELECT value FROM json_each(?))",
            (json.dumps(list(numbers)),),
        )
        return {row[0]: Columns._make(row[1:]) for row in rows}

    def _matching(self, expression: str) -> set[int]:
        return self._numbers(
            "SELECT json_group_array(rowid) FROM postings WHERE postings MATCH ? AND rowid", expression
        )

    def _numbers(self, select: str, value: str) -> set[int]:
        """One JSON array crosses into Python several times faster than a row for each number."""
        found: set[int] = set()
        for first, last, has_strangers in self._ranges:
            (array,) = self._connection.execute(
                f"{select} BETWEEN ? AND ?", (value, *number_range(first, last))
            ).fetchone()
            numbers = json.loads(array)
            found.update((n for n in numbers if n >> FILE_SHIFT in self._file_ids) if has_strangers else numbers)
        return found


def _quoted(word: str) -> str:
    """Words come from `text.words`, so they hold no quote, and none can be read as FTS5 syntax."""
    return f'"{word[:-1]}"*' if word.endswith("*") else f'"{word}"'


def _ranges(ids: list[int]) -> list[tuple[int, int, bool]]:
    """A few spans that cover the ids, each with whether it holds others too. They keep a search off other projects."""
    if not ids:
        return []
    gaps = [(ids[place] - ids[place - 1], place) for place in range(1, len(ids)) if ids[place] - ids[place - 1] > 1]
    cuts = sorted(place for _, place in sorted(gaps)[1 - _MOST_RANGES :])
    spans = pairwise([0, *cuts, len(ids)])
    return [(ids[start], ids[end - 1], ids[end - 1] - ids[start] >= end - start) for start, end in spans]


def add_words(connection: sqlite3.Connection, words: Collection[str]) -> None:
    unknown = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM vocabulary)"
    new = connection.execute(unknown, (json.dumps(sorted(filter(str.isalpha, words))),)).fetchall()
    connection.executemany("INSERT INTO vocabulary VALUES (?, ?)", ((word, stem(word)) for (word,) in new))


def same_stem(connection: sqlite3.Connection, word: str) -> list[str]:
    return [other for (other,) in connection.execute("SELECT word FROM vocabulary WHERE stem = ?", (stem(word),))]


def words_like(connection: sqlite3.Connection, word: str, edits: int) -> list[str]:
    """Those of about its length that start with either of its first two letters, or end as it does."""
    rows = connection.execute(
        "SELECT word FROM vocabulary WHERE length(word) BETWEEN ? AND ?"
        " AND (substr(word, 1, 1) IN (?, ?) OR substr(word, -3) = ?)",
        (len(word) - edits, len(word) + edits, word[0], word[1], word[-3:]),
    )
    return [other for (other,) in rows]
