"""Change the index. Callers hold a `database.writing` transaction."""

import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from memsearch.index.postings import Columns, add_words
from memsearch.index.rows import IndexedFile, Row, file_at, number_range, path_key, row_number


class EntryRecord(NamedTuple):
    row: Row
    """Its number is given when it is written."""
    columns: Columns
    length: int
    stands_for: tuple[str, ...]


class FileRecord(NamedTuple):
    path: str
    stamp: int | None
    digest: bytes
    split: str
    entries: list[EntryRecord]
    imports: str | None = None
    problems: str | None = None


def write_files(connection: sqlite3.Connection, records: Iterable[FileRecord]) -> dict[str, IndexedFile]:
    """A path keeps its id from one version to the next."""
    files = {record.path: (record, _write_file_row(connection, record)) for record in records}
    numbered = [
        (row_number(file.id, place, entry.length), entry)
        for record, file in files.values()
        for place, entry in enumerate(record.entries)
    ]
    # FTS5 writes a new segment whenever a row number is lower than the last.
    numbered.sort(key=lambda pair: pair[0])
    connection.executemany(
        f"INSERT INTO entries ({', '.join(Row._fields)}) VALUES ({', '.join('?' * len(Row._fields))})",
        ((number, *entry.row[1:]) for number, entry in numbered),
    )
    connection.executemany(
        "INSERT INTO postings (rowid, title, context, body) VALUES (?, ?, ?, ?)",
        ((number, *entry.columns) for number, entry in numbered),
    )
    connection.executemany(
        "INSERT OR IGNORE INTO folds (number, fingerprint) VALUES (?, ?)",
        ((number, fingerprint) for number, entry in numbered for fingerprint in entry.stands_for),
    )
    add_words(connection, {word for _, entry in numbered for column in entry.columns for word in column.split()})
    return {path: file for path, (_, file) in files.items()}


def restamp(connection: sqlite3.Connection, file: IndexedFile, digest: bytes) -> None:
    """The digest keeps the stamp off any other version that another process has written meanwhile."""
    connection.execute("UPDATE files SET stamp = ? WHERE id = ? AND digest = ?", (file.stamp, file.id, digest))


def remove_file(connection: sqlite3.Connection, file: IndexedFile) -> None:
    _remove_rows(connection, file.id)
    connection.execute("DELETE FROM files WHERE id = ?", (file.id,))


def _write_file_row(connection: sqlite3.Connection, record: FileRecord) -> IndexedFile:
    if old := file_at(connection, record.path):
        _remove_rows(connection, old.id)
    words = sum(entry.length for entry in record.entries)
    facts = (record.stamp, record.split, len(record.entries), words, record.imports, record.problems)
    place = (path_key(os.path.dirname(record.path)), path_key(record.path))
    cursor = connection.execute(
        "REPLACE INTO files (id, folder, path, digest, stamp, split, entries, words, imports, problems)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (old.id if old else None, *place, record.digest, *facts),
    )
    return IndexedFile._make((path_key(record.path), cursor.lastrowid, *facts))


def _remove_rows(connection: sqlite3.Connection, file_id: int) -> None:
    for table in ("entries", "postings"):
        connection.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", number_range(file_id, file_id))
    connection.execute("DELETE FROM folds WHERE number BETWEEN ? AND ?", number_range(file_id, file_id))
