"""Which rows hold a word, among the files that one search covers, and which words the index knows."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from itertools import pairwise

from memsearch.index.rows import FILE_SHIFT, number_range

# A row's words, joined by spaces: those of its title, its context (headings, file name and date) and its body.
Columns = tuple[str, str, str]

_MOST_RANGES = 6
_LAST_CHARACTER = "\U0010ffff"


class Postings:
    """Row numbers come in ascending order. The vocabulary is that of the whole index, and may be out of date."""

    def __init__(self, connection: sqlite3.Connection, file_ids: Collection[int], hidden: Collection[int]) -> None:
        self._connection = connection
        self._file_ids, self._hidden = file_ids, hidden
        self._ranges = _ranges(sorted(file_ids))

    def with_any(self, words: Iterable[str], *, in_title: bool = False) -> list[int]:
        """A word that ends in `*` stands for all that start so."""
        expression = " OR ".join(map(_quoted, words))
        select = "SELECT json_group_array(rowid) FROM postings WHERE postings MATCH ? AND rowid"
        return self._numbers(select, f"title: ({expression})" if in_title else expression) if expression else []

    def are_all_elsewhere(self, words: Iterable[str]) -> bool:
        """Whether one row of some other file holds them all, leaving archives aside."""
        rows = self._connection.execute(
            f"SELECT files.id FROM postings CROSS JOIN files ON files.id = postings.rowid >> {FILE_SHIFT}"
            " WHERE postings MATCH ? AND split != 'archive'",
            (" AND ".join(map(_quoted, words)),),
        )
        return any(file_id not in self._file_ids for (file_id,) in rows)

    def with_text(self, text: str) -> list[int]:
        """By reading every row, so only for symbols, which are not indexed."""
        return self._numbers("SELECT json_group_array(number) FROM entries WHERE instr(text, ?) AND number", text)

    def columns(self, numbers: Iterable[int]) -> dict[int, Columns]:
        rows = self._connection.execute(
            "SELECT rowid, title, context, body FROM postings WHERE rowid IN (SELECT value FROM json_each(?))",
            (json.dumps(list(numbers)),),
        )
        return {row[0]: row[1:] for row in rows}

    def words_by_stem(self, stems: Iterable[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        select = "SELECT stem, word FROM vocabulary WHERE stem IN (SELECT value FROM json_each(?))"
        for stem, word in self._connection.execute(select, (json.dumps(list(stems)),)):
            found.setdefault(stem, []).append(word)
        return found

    def words_starting(self, prefix: str) -> list[str]:
        """For a prefix that starts with three letters of a spaced script."""
        select = "SELECT word FROM vocabulary WHERE word BETWEEN ? AND ?"
        return [word for (word,) in self._connection.execute(select, (prefix, prefix + _LAST_CHARACTER))]

    def words_like(self, word: str, edits: int) -> list[str]:
        """Those of about its length that start with either of its first two letters, or end as it does."""
        rows = self._connection.execute(
            "SELECT word FROM vocabulary WHERE length(word) BETWEEN ? AND ?"
            " AND (substr(word, 1, 1) IN (?, ?) OR substr(word, -3) = ?)",
            (len(word) - edits, len(word) + edits, word[0], word[1], word[-3:]),
        )
        return [other for (other,) in rows if other.isalpha()]

    def _numbers(self, select: str, value: str) -> list[int]:
        """One JSON array crosses into Python several times faster than a row for each number."""
        found: list[int] = []
        for first, last, has_strangers in self._ranges:
            (array,) = self._connection.execute(
                f"{select} BETWEEN ? AND ?", (value, *number_range(first, last))
            ).fetchone()
            numbers = json.loads(array)
            found += [n for n in numbers if n >> FILE_SHIFT in self._file_ids] if has_strangers else numbers
        return [number for number in found if number not in self._hidden] if self._hidden else found


def _quoted(word: str) -> str:
    """Words come from `text.words`, so they hold no quote, and none can be read as FTS5 syntax."""
    return f'"{word[:-1]}"*' if word.endswith("*") else f'"{word}"'


def _ranges(ids: list[int]) -> list[tuple[int, int, bool]]:
    """A few spans that cover the ids, each with whether it holds others too. They keep a search off other projects."""
    if not ids:
        return []
    if ids[-1] - ids[0] < len(ids):
        return [(ids[0], ids[-1], False)]
    gaps = [(ids[place] - ids[place - 1], place) for place in range(1, len(ids)) if ids[place] - ids[place - 1] > 1]
    cuts = sorted(place for _, place in sorted(gaps)[1 - _MOST_RANGES :])
    spans = pairwise([0, *cuts, len(ids)])
    return [(ids[start], ids[end - 1], ids[end - 1] - ids[start] >= end - start) for start, end in spans]
