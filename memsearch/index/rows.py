"""Read what the index holds: files, entries, and which entries hold a word.

A row's number packs its file, its place in the file and its rough length. A search thus learns all three from the
posting lists alone, and reads only the rows that have a chance.
"""

import json
import math
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, pairwise, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from memsearch.parsing import is_retired

_LENGTH_BITS = 6
_LENGTH_STEPS_PER_DOUBLING = 4
FILE_SHIFT = 24 + _LENGTH_BITS
LENGTH_MASK = (1 << _LENGTH_BITS) - 1
# SQLite uses a partial index only for a query that words its condition the same way.
STANDING_OUT = "seen > 1 OR pinned"
# The middle dot sets a key apart from real words.
_ID, _FINGERPRINT, _STANDS_FOR = "·i", "·f", "·s"
ROUGH_LENGTHS = tuple(2 ** (step / _LENGTH_STEPS_PER_DOUBLING) for step in range(LENGTH_MASK + 1))
# The change time catches an edit that keeps the size and puts the old modification time back.
_STAMPED = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_MOST_RANGES = 6

# A row's words, joined by spaces: those of its title, its context (headings, file name and date) and its body.
Columns = tuple[str, str, str]


class IndexedFile(NamedTuple):
    stamp: int | None
    """Sums up size, times and inode. None when the file was too new for those to be trusted."""
    split: str
    id: int
    entries: int
    words: int
    imports: str | None
    """JSON, as is `problems`. None when there are none."""
    problems: str | None


def stamp_of(status: os.stat_result) -> int:
    return hash(_STAMPED(status))


def path_key(path: str) -> bytes:
    """Paths are stored as bytes, since a file's name need not be valid text."""
    return path.encode("utf-8", "surrogatepass")


def key_path(key: bytes) -> str:
    return key.decode("utf-8", "surrogatepass")


def files_in(connection: sqlite3.Connection, folders: Iterable[str]) -> dict[str, IndexedFile]:
    """Those directly in the folders."""
    selected = (_select_files(connection, "folder = ?", path_key(folder)) for folder in folders)
    return {path: file for files in selected for path, file in files.items()}


def files_below(connection: sqlite3.Connection, folder: str) -> dict[str, IndexedFile]:
    """Those at any depth. The folder "" holds every file."""
    prefix = path_key(os.path.join(folder, ""))
    return _select_files(connection, "path > ? AND path < ?", prefix, prefix + b"\xff")


def file_at(connection: sqlite3.Connection, path: str) -> IndexedFile | None:
    return _select_files(connection, "path = ?", path_key(path)).get(path)


def digest_of(connection: sqlite3.Connection, file: IndexedFile) -> bytes:
    found = connection.execute("SELECT digest FROM files WHERE id = ?", (file.id,)).fetchone()
    return found[0] if found else b""


class FileList:
    """The `files` rows of a large memory as one value, which loads five times faster than they do.

    It is stored under a summary of every path, split and stamp, so it is found only while no file has changed. Any
    write to `files` drops every such list.
    """

    def __init__(self, connection: sqlite3.Connection, paths: list[str], splits: list[str]) -> None:
        """Raises `OSError` if a file cannot be looked at."""
        from zlib import crc32

        self._connection, self.paths, self._splits = connection, paths, splits
        self._stamps = list(map(hash, map(_STAMPED, map(os.stat, paths))))
        self._summary = hash((crc32(path_key("\0".join(paths + splits))), *self._stamps))
        self._version = self._data_version()

    def load(self) -> dict[str, IndexedFile] | None:
        found = self._connection.execute("SELECT files FROM listings WHERE summary = ?", (self._summary,)).fetchone()
        if not found:
            return None
        columns, neighbours = json.loads(found[0])
        # This is `IndexedFile._make`, without a call into Python for each file.
        files = map(tuple.__new__, repeat(IndexedFile), zip(self._stamps, self._splits, *columns, strict=True))
        return dict(chain(zip(self.paths, files, strict=True), ((p, IndexedFile(*row)) for p, row in neighbours)))

    def save(self, files: Mapping[str, IndexedFile]) -> None:
        """In a transaction. Nothing is saved if a file is behind, or another process has written since we looked."""
        listed = [files[path] for path in self.paths if path in files]
        is_current = [file[:2] for file in listed] == list(zip(self._stamps, self._splits, strict=True))
        if is_current and self._version == self._data_version():
            neighbours = [(path, files[path]) for path in files.keys() - self.paths]
            value = json.dumps([list(zip(*listed, strict=True))[2:], neighbours], separators=(",", ":"))
            self._connection.execute("REPLACE INTO listings VALUES (?, ?)", (self._summary, value))

    def _data_version(self) -> object:
        return self._connection.execute("PRAGMA data_version").fetchone()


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
    advice: str
    """The fields that say what to do, or ""."""
    shape: str
    pinned: bool
    private: bool
    valid_until: str | None
    section_start: int
    """The place of the first of the bullets and paragraphs under its heading. An entry with a title stands alone."""
    section_size: int
    heading_lines: str
    details: str
    """JSON, to be read through the properties below."""

    @property
    def file_id(self) -> int:
        return self.number >> FILE_SHIFT

    @property
    def section_range(self) -> tuple[int, int]:
        """The lowest and the highest number that a row of its section can have."""
        first = row_number(self.file_id, self.section_start, 0)
        return first, first + (self.section_size << _LENGTH_BITS) - 1

    @property
    def entry_id(self) -> str:
        """The id of the whole entry. Those of its parts end in `.1`, `.2` and so on."""
        return self.id.partition(".")[0]

    @property
    def retired(self) -> bool:
        return is_retired(self.status, self.valid_until)

    @property
    def is_titled(self) -> bool:
        """False for a bullet or a paragraph, which only the headings above it can place."""
        return self.shape not in ("bullet", "paragraph")

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(self.heading_lines.split("\n")) if self.heading_lines else ()

    @property
    def fields(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, value) for name, value in self._detail("fields") or ())

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self._detail("tags") or ())

    @property
    def marks(self) -> dict[str, str]:
        return self._detail("marks") or {}

    @property
    def stands_for(self) -> list[str]:
        """The fingerprints of the entries that a pass wrote this one from."""
        return list(filter(None, self.marks.get("of", "").split(",")))

    @property
    def lookup_words(self) -> str:
        """The words by which it is looked up. FTS5 writes them in order; a B-tree of hashes slows down as it grows."""
        folded = (_STANDS_FOR + fingerprint for fingerprint in self.stands_for if fingerprint.isalnum())
        return " ".join([_ID + self.entry_id, _FINGERPRINT + self.fingerprint, *folded])

    @property
    def code_lines(self) -> set[int]:
        """The lines of `text`, from 0, that are in a code block. Fences are included."""
        last = self.end_line - self.line
        spans = ((start + 1 - self.line, end + 1 - self.line) for start, end in self._detail("code") or ())
        return {line for start, end in spans for line in range(max(0, start), min(end, last + 1))}

    def has_field(self, name: str) -> bool:
        return any(field == name for field, _ in self.fields)

    def _detail(self, name: str) -> Any:
        # Looking for the name first spares most rows the decoding.
        return json.loads(self.details).get(name) if f'"{name}":' in self.details else None


# An entry on its way into the index, with its number of words. The row gets its number when it is written.
EntryRecord = tuple[Row, Columns, int]
_COLUMNS = ", ".join(f"entries.{name}" for name in Row._fields)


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
    in_file = f"ON number >= value << {FILE_SHIFT} AND number < value + 1 << {FILE_SHIFT}"
    return _select(connection, in_file, json.dumps(list(file_ids)), tables="json_each(?) CROSS JOIN entries")


def rows_with_id(connection: sqlite3.Connection, entry_id: str) -> list[Row]:
    """A long entry has no row of its own, but the parts `ID.1`, `ID.2` and so on."""
    rows = _with_key(connection, _ID, entry_id.partition(".")[0])
    return [row for row in rows if entry_id in (row.id, row.entry_id)]


def rows_with_fingerprint(connection: sqlite3.Connection, fingerprint: str) -> list[Row]:
    return _with_key(connection, _FINGERPRINT, fingerprint)


def rows_linking_to(connection: sqlite3.Connection, key: bytes) -> list[Row]:
    return _select(connection, "WHERE link = ?", key)


def rows_standing_for(connection: sqlite3.Connection, fingerprint: str) -> list[Row]:
    """The entries that a pass wrote from entries with this fingerprint."""
    return _with_key(connection, _STANDS_FOR, fingerprint)


def rows_with_words(connection: sqlite3.Connection, words: Iterable[str]) -> list[Row]:
    """Those that hold all of them."""
    expression = " ".join(f'"{word}"' for word in words)
    matching = "WHERE number IN (SELECT rowid FROM postings WHERE postings MATCH ?) ORDER BY number"
    return _select(connection, matching, expression) if expression else []


def private_rows(connection: sqlite3.Connection) -> list[Row]:
    return _select(connection, "WHERE private")


def numbers_standing_out(connection: sqlite3.Connection) -> list[int]:
    """Of the rows, in any file, that are pinned or were seen more than once."""
    return [number for (number,) in connection.execute(f"SELECT number FROM entries WHERE {STANDING_OUT}")]


def numbers_of_index_lines(connection: sqlite3.Connection) -> list[int]:
    """Of the rows, in any file, that have a `link`."""
    return [number for (number,) in connection.execute("SELECT number FROM entries WHERE link IS NOT NULL")]


def numbers_at_ends(connection: sqlite3.Connection, file_id: int, count: int) -> set[int]:
    """Of `count` rows of a file, half from its start and half from its end."""
    select = "SELECT number FROM entries WHERE number BETWEEN ? AND ? ORDER BY number {} LIMIT ?"
    return {
        number
        for direction, limit in (("ASC", count - count // 2), ("DESC", count // 2))
        for (number,) in connection.execute(select.format(direction), (*number_range(file_id, file_id), limit))
    }


def whole_entries(rows: Iterable[Row]) -> list[Row]:
    """The rows, which are in order, with the parts of each long entry joined under the entry's own id."""
    whole: list[Row] = []
    for row in rows:
        if row.id == row.entry_id:
            whole.append(row)
        elif whole and not row.id.endswith(".1") and (whole[-1].id, whole[-1].file_id) == (row.entry_id, row.file_id):
            start = whole.pop()
            text, fingerprint = f"{start.text}\n{row.text}", start.fingerprint + row.fingerprint
            whole.append(start._replace(end_line=row.end_line, text=text, fingerprint=fingerprint))
        else:
            whole.append(row._replace(id=row.entry_id))
    return whole


def all_fingerprints(connection: sqlite3.Connection) -> list[str]:
    return [fingerprint for (fingerprint,) in connection.execute("SELECT fingerprint FROM entries")]


class Postings:
    """Which rows hold a word, in ascending order, among the files that one search covers.

    The vocabulary is that of the whole index, and may be out of date.
    """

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
        return [word for (word,) in self._connection.execute(select, (prefix, prefix + "\U0010ffff"))]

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
            [(array,)] = self._connection.execute(f"{select} BETWEEN ? AND ?", (value, *number_range(first, last)))
            numbers = json.loads(array)
            found += [n for n in numbers if n >> FILE_SHIFT in self._file_ids] if has_strangers else numbers
        return [number for number in found if number not in self._hidden] if self._hidden else found


def _select_files(connection: sqlite3.Connection, condition: str, *values: bytes) -> dict[str, IndexedFile]:
    rows = connection.execute(f"SELECT path, {', '.join(IndexedFile._fields)} FROM files WHERE {condition}", values)
    return {key_path(row[0]): IndexedFile._make(row[1:]) for row in rows}


def _select(connection: sqlite3.Connection, clauses: str, *values: object, tables: str = "entries") -> list[Row]:
    return list(map(Row._make, connection.execute(f"SELECT {_COLUMNS} FROM {tables} {clauses}", values)))


def _with_key(connection: sqlite3.Connection, prefix: str, value: str) -> list[Row]:
    return rows_with_words(connection, [prefix + value]) if value.isalnum() else []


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
