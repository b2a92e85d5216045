"""What the index knows of each file."""

import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple


class IndexedFile(NamedTuple):
    path: bytes
    """Its `path_key`."""
    id: int
    stamp: int | None
    """Sums up size, times and inode. None when the file was too new for those to be trusted."""
    split: str
    entries: int
    words: int
    imports: str | None
    """JSON, as is `problems`. None when there are none."""
    problems: str | None


def path_key(path: str) -> bytes:
    """Paths are stored as bytes, since a file's name need not be valid text."""
    return path.encode("utf-8", "surrogatepass")


def key_path(key: bytes) -> str:
    return key.decode("utf-8", "surrogatepass")


def files_in(connection: sqlite3.Connection, folders: Iterable[str]) -> dict[str, IndexedFile]:
    """Those directly in the folders."""
    files: dict[str, IndexedFile] = {}
    for folder in folders:
        files |= _select(connection, "folder = ?", path_key(folder))
    return files


def files_below(connection: sqlite3.Connection, folder: str) -> dict[str, IndexedFile]:
    """Those at any depth. The folder "" holds every file."""
    prefix = path_key(os.path.join(folder, ""))
    return _select(connection, "path > ? AND path < ?", prefix, prefix + b"\xff")


def file_at(connection: sqlite3.Connection, path: str) -> IndexedFile | None:
    return _select(connection, "path = ?", path_key(path)).get(path)


def digest_of(connection: sqlite3.Connection, file: IndexedFile) -> bytes | None:
    found = connection.execute("SELECT digest FROM files WHERE id = ?", (file.id,)).fetchone()
    return found[0] if found else None


def _select(connection: sqlite3.Connection, condition: str, *values: bytes) -> dict[str, IndexedFile]:
    rows = connection.execute(f"SELECT {', '.join(IndexedFile._fields)} FROM files WHERE {condition}", values)
    # Every query does this for every file in reach, so `key_path` and `_make` are spelt out: it halves the time.
    return {row[0].decode("utf-8", "surrogatepass"): tuple.__new__(IndexedFile, row) for row in rows.fetchall()}
