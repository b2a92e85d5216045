"""The index file: its tables, and how it is opened, locked and erased.

There are no migrations: an index of another version is rebuilt. The SQL is plain because a query or a hook may be the
first to need an index, and importing sqlite-utils takes as long as four whole queries.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError, cause
from memsearch.index.rows import STANDING_OUT, Row
from memsearch.paths import names_in

# Raise it with any change to the schema, to parsing, to masking or to `text.words`.
INDEX_VERSION = 7
_APPLICATION_ID = 0x6D656D73
_INDEX_FILE = "index.db"
VECTORS_FILE = "vectors.db"
_CREATION_WAIT_SECONDS = 5
_READ_WAIT_SECONDS = 2

_SCHEMA = f"""
-- With AUTOINCREMENT, a reader never takes a new file's rows for those of a file that was just removed.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, folder BLOB NOT NULL, path BLOB NOT NULL UNIQUE, stamp INTEGER,
    split TEXT, entries INTEGER, words INTEGER, imports TEXT, problems TEXT, digest BLOB
);
CREATE INDEX files_by_folder ON files (folder);
CREATE TABLE listings (summary INTEGER PRIMARY KEY, files TEXT);

CREATE TABLE entries (number INTEGER PRIMARY KEY, {", ".join(Row._fields[1:])});
CREATE INDEX entries_by_link ON entries (link) WHERE link IS NOT NULL;
CREATE INDEX private_entries ON entries (private) WHERE private;
CREATE INDEX standing_out ON entries (seen) WHERE {STANDING_OUT};

-- The columns hold `text.words` and `Row.lookup_words`, which the ascii tokenizer only splits at spaces.
CREATE VIRTUAL TABLE postings USING fts5(title, context, body, keys, tokenize=ascii, detail=column, columnsize=0);

CREATE TABLE vocabulary (word TEXT PRIMARY KEY, stem TEXT) WITHOUT ROWID;
CREATE INDEX vocabulary_by_stem ON vocabulary (stem);

CREATE TABLE watched (place TEXT PRIMARY KEY, since INTEGER) WITHOUT ROWID
"""


def index_path(folders: Folders) -> str:
    return os.path.join(folders.cache, _INDEX_FILE)


def open_index(folders: Folders) -> sqlite3.Connection:
    """Raises `sqlite3.DatabaseError` for a file that is damaged, or of another version."""
    connection = open_private(folders, _INDEX_FILE)
    try:
        if _stamp(connection) == (0, 0):
            _create(connection)
        if _stamp(connection) != (_APPLICATION_ID, INDEX_VERSION):
            raise sqlite3.DatabaseError("not an index of this version")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA temp_store = MEMORY")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_private(folders: Folders, name: str) -> sqlite3.Connection:
    """A database in the cache folder, which only the user can read."""
    path = os.path.join(folders.cache, name)
    if not os.path.exists(path):
        make_private_folder(folders.cache)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    return sqlite3.connect(path, timeout=_READ_WAIT_SECONDS, isolation_level=None)


def open_in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    _create_tables(connection)
    return connection


def erase(folders: Folders, *, vectors: bool = True) -> None:
    """Remove the files. Deleting rows would not do for a secret, because SQLite keeps deleted text in its pages."""
    for name in reversed(names_in(folders.cache)):
        if name.startswith((_INDEX_FILE, VECTORS_FILE) if vectors else _INDEX_FILE):
            path = os.path.join(folders.cache, name)
            try:
                with suppress(FileNotFoundError):
                    os.remove(path)
            except OSError as error:
                raise MemsearchError(f"{path}: cannot be removed: {cause(error)}") from error


def is_busy(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, as opposed to the disk or another process."""
    elsewhere = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR)
    return isinstance(error, sqlite3.Error) and not is_busy(error) and _code(error) not in elsewhere


@contextmanager
def transaction(connection: sqlite3.Connection, wait_seconds: float) -> Iterator[None]:
    """It takes the lock first, because SQLite does not wait when a reader turns writer."""
    connection.execute(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        connection.rollback()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _stamp(connection: sqlite3.Connection) -> tuple[int, int]:
    stamp: tuple[int, int] = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    return stamp


def _create(connection: sqlite3.Connection) -> None:
    """In place, under SQLite's own lock. Windows cannot rename over a file that a virus scanner has open."""
    connection.execute("PRAGMA synchronous = OFF")
    deadline = time.monotonic() + _CREATION_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        # This switch does not wait, whatever the timeout, while another first run is making it too.
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with transaction(connection, _CREATION_WAIT_SECONDS):
        if _stamp(connection) == (0, 0):
            _create_tables(connection)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {INDEX_VERSION}")


def _create_tables(connection: sqlite3.Connection) -> None:
    # `executescript` would commit the caller's transaction.
    for statement in _SCHEMA.split(";"):
        connection.execute(statement)
