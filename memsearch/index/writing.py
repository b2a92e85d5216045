"""Change the index. Callers hold a `database.writing` transaction."""

import json
import os
import sqlite3
from collections.abc import Iterable

from memsearch.index.reading import FileRecord
from memsearch.index.rows import IndexedFile, Row, number_range, path_key, row_number
from memsearch.text.words import is_unspaced, stem


def write_files(connection: sqlite3.Connection, records: Iterable[FileRecord]) -> dict[str, IndexedFile]:
    """A path keeps its id from one version to the next."""
    connection.execute("DELETE FROM listings")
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
        "INSERT INTO postings (rowid, title, context, body, keys) VALUES (?, ?, ?, ?, ?)",
        ((number, *entry.columns, entry.row.lookup_words) for number, entry in numbered),
    )
    _add_words(connection, set(" ".join([column for _, entry in numbered for column in entry.columns]).split()))
    return {path: file for path, (_, file) in files.items()}


def restamp(connection: sqlite3.Connection, record: FileRecord) -> None:
    """The digest keeps the stamp off any other version that another process has written meanwhile."""
    values = (record.stamp, path_key(record.path), record.digest)
    connection.execute("UPDATE files SET stamp = ? WHERE path = ? AND digest = ?", values)


def remove_file(connection: sqlite3.Connection, file: IndexedFile) -> None:
    connection.execute("DELETE FROM listings")
    _remove_rows(connection, file.id)
    connection.execute("DELETE FROM files WHERE id = ?", (file.id,))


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
    contents = (len(record.entries), sum(entry.length for entry in record.entries), record.imports, record.problems)
    cursor = connection.execute(
        "REPLACE INTO files (folder, path, digest, stamp, split, id, entries, words, imports, problems)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (path_key(os.path.dirname(record.path)), key, record.digest, record.stamp, record.split, old_id, *contents),
    )
    return IndexedFile._make((record.stamp, record.split, cursor.lastrowid, *contents))


def _remove_rows(connection: sqlite3.Connection, file_id: int) -> None:
    for table in ("entries", "postings"):
        connection.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", number_range(file_id, file_id))
