"""Index the files whose stamps changed, in two steps.

`read_batch` reads and parses them. It never touches the index, so other processes can share the work. The rest stores
the result, and its callers hold a `database.transaction`.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from memsearch.errors import Problem, cause
from memsearch.index.rows import EntryRecord, IndexedFile, Row, number_range, path_key, row_number, stamp_of
from memsearch.paths import read_source
from memsearch.text.words import is_unspaced, stem

_BYTES_PARSED_PER_SECOND = 400_000
_SECONDS_PER_FILE = 0.0003
# A second edit within one tick of the file system's clock would leave the stamp as it is.
_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000


class FileRecord(NamedTuple):
    path: str
    split: str
    digest: bytes
    stamp: int | None = None
    changed_ns: int = 0
    entries: Sequence[EntryRecord] = ()
    imports: str | None = None
    problems: str | None = None


class Reading(NamedTuple):
    """What became of each file of a batch."""

    changed: list[FileRecord]
    unchanged: list[FileRecord]
    gone: list[str]
    late: list[str]
    problems: list[Problem]


def parsing_seconds(size: int) -> float:
    """A rough guess, for one file."""
    return _SECONDS_PER_FILE + size / _BYTES_PARSED_PER_SECOND


def read_batch(batch: tuple[list[FileRecord], float]) -> Reading:
    """A batch is its files, each with the digest that the index has, and a deadline.

    Each step is done for all the files before the next, which is a quarter faster than a file at a time.
    """
    (known, deadline), reading = batch, Reading([], [], [], [], [])
    to_parse, seconds_left = [], deadline - time.process_time()
    for record, data in _changed(known, reading):
        if (seconds := parsing_seconds(len(data))) > seconds_left:
            reading.late.append(record.path)
        else:
            seconds_left -= seconds
            to_parse.append((record, data))
    if to_parse:
        from memsearch.index.records import contents
        from memsearch.parsing.document import parse

        documents = [parse(record.path, data, record.split) for record, data in to_parse]
        for (record, _), (entries, imports, problems) in zip(to_parse, map(contents, documents), strict=True):
            reading.changed.append(record._replace(entries=entries, imports=imports, problems=problems))
    return reading


def write_files(connection: sqlite3.Connection, records: Iterable[FileRecord]) -> dict[str, IndexedFile]:
    """A path keeps its id from one version to the next."""
    connection.execute("DELETE FROM listings")
    files = {record.path: (record, _write_file_row(connection, record)) for record in records}
    numbered = [
        (row_number(file.id, place, length), row, columns)
        for record, file in files.values()
        for place, (row, columns, length) in enumerate(record.entries)
    ]
    # FTS5 writes a new segment whenever a row number is lower than the last.
    numbered.sort(key=lambda each: each[0])
    connection.executemany(
        f"INSERT INTO entries ({', '.join(Row._fields)}) VALUES ({', '.join('?' * len(Row._fields))})",
        ((number, *row[1:]) for number, row, _ in numbered),
    )
    connection.executemany(
        "INSERT INTO postings (rowid, title, context, body, keys) VALUES (?, ?, ?, ?, ?)",
        ((number, *columns, row.lookup_words) for number, row, columns in numbered),
    )
    _add_words(connection, set(" ".join([column for _, _, columns in numbered for column in columns]).split()))
    return {path: file for path, (_, file) in files.items()}


def restamp(connection: sqlite3.Connection, records: Iterable[FileRecord]) -> None:
    """The digest keeps the stamp off any other version that another process has written meanwhile."""
    values = ((record.stamp, path_key(record.path), record.digest) for record in records)
    connection.executemany("UPDATE files SET stamp = ? WHERE path = ? AND digest = ?", values)


def remove_files(connection: sqlite3.Connection, files: Iterable[IndexedFile]) -> None:
    connection.execute("DELETE FROM listings")
    for file in files:
        _remove_rows(connection, file.id)
        connection.execute("DELETE FROM files WHERE id = ?", (file.id,))


def _changed(files: Iterable[FileRecord], reading: Reading) -> Iterator[tuple[FileRecord, bytes]]:
    """Those that need parsing, with their bytes. The others go straight into `reading`."""
    for known in files:
        try:
            # Before the read, so that an edit made during it shows in the next stamp.
            status = os.stat(known.path)
        except (FileNotFoundError, NotADirectoryError):
            reading.gone.append(known.path)
            continue
        except OSError as error:
            reading.problems.append(Problem("unreadable", known.path, f"cannot be read: {cause(error)}"))
            continue
        stamp = None if _is_too_new(status) else stamp_of(status)
        data = read_source(known.path)
        digest = b"skipped" if isinstance(data, Problem) else sha256(data).digest()[:16]
        record = FileRecord(known.path, known.split, digest, stamp, max(status.st_mtime_ns, status.st_ctime_ns))
        if isinstance(data, Problem) and data.code == "unreadable":
            reading.problems.append(data)
        elif isinstance(data, Problem):
            reading.changed.append(record._replace(problems=json.dumps([(data.code, data.message, None)])))
        elif digest == known.digest:
            reading.unchanged.append(record)
        else:
            yield record, data


def _is_too_new(status: os.stat_result) -> bool:
    times = (status.st_mtime_ns, status.st_ctime_ns)
    # FAT counts modification times in two seconds, and creation times, which are Windows's `st_ctime`, in hundredths.
    tick = _COARSE_TICK_NS if all(each % 10_000_000 == 0 for each in times) else _TICK_NS
    return any(abs(time.time_ns() - each) < tick for each in times)


def _add_words(connection: sqlite3.Connection, words: set[str]) -> None:
    """Numbers, hashes and pairs of unspaced characters have no other forms, and are left out."""
    spelt = sorted(word for word in words if word[:3].isalpha() and not is_unspaced(word))
    unknown = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM vocabulary)"
    new = connection.execute(unknown, (json.dumps(spelt),)).fetchall()
    connection.executemany("INSERT INTO vocabulary VALUES (?, ?)", ((word, stem(word)) for (word,) in new))


def _write_file_row(connection: sqlite3.Connection, record: FileRecord) -> IndexedFile:
    key = path_key(record.path)
    (old_id,) = connection.execute("SELECT max(id) FROM files WHERE path = ?", (key,)).fetchone()
    if old_id:
        _remove_rows(connection, old_id)
    contents = (len(record.entries), sum(size for _, _, size in record.entries), record.imports, record.problems)
    cursor = connection.execute(
        "REPLACE INTO files (folder, path, digest, stamp, split, id, entries, words, imports, problems)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (path_key(os.path.dirname(record.path)), key, record.digest, record.stamp, record.split, old_id, *contents),
    )
    return IndexedFile._make((record.stamp, record.split, cursor.lastrowid, *contents))


def _remove_rows(connection: sqlite3.Connection, file_id: int) -> None:
    for table in ("entries", "postings"):
        connection.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", number_range(file_id, file_id))
