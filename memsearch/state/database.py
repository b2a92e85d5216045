"""Typed tables in the state database.

Reading takes plain `sqlite3`. sqlite-utils costs several times a whole query to import, so it is loaded only when a row
really changes. The database keeps SQLite's rollback journal, because one in WAL mode cannot be read in a read-only
folder. A damaged or newer database is an error, so that it is never written over.
"""

import json
import os
import sqlite3
from _thread import get_ident
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, get_origin

from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.errors import MemsearchError, cause
from memsearch.paths import names_in
from memsearch.state.shapes import field_types, from_cell, from_json, to_cell

STATE_VERSION = 2
JSON_FILES = (
    *("registry.json", "decisions.json", "redirects.json", "schedule.json", "dream.json", "stale.json"),
    *("dream-groups.json", "dream-roots.json", "distill.json", "pending.json", "answers.json", "judge.json"),
)
"""What format 1 kept instead, in the order of reading and removal. Where two name a pass, the later one counts."""
_LOCK_WAIT_SECONDS = 30
_DISK_TROUBLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_FULL", "SQLITE_IOERR")

Row = TypeVar("Row", bound=tuple[Any, ...])
_Cells = dict[str, str | bytes | None]

# By a database's path and a thread.
_transactions: dict[tuple[str, int], sqlite3.Connection] = {}
# For each database that could not be written: the file's time then, and a copy in memory that took the changes.
_copies: dict[str, tuple[int | None, sqlite3.Connection]] = {}


class Table(Generic[Row]):
    """Its columns are the fields of a `NamedTuple`. An empty cell stands for the field's default."""

    def __init__(self, name: str, row: type[Row], *key: str) -> None:
        self.name, self.row, self.key = name, row, key

    def rows(self, folders: Folders, **equal: object) -> list[Row]:
        """Those whose fields have these values, the last stored last."""
        return [self._decoded(folders, cells) for cells in self._select(folders, [_cells(equal.items())])]

    def put(self, folders: Folders, rows: Iterable[Row]) -> None:
        """Store the rows, in place of any with the same keys."""
        wanted = {self._key_of(cells): cells for cells in map(self._encoded, rows)}
        if changed := wanted.keys() - map(self._key_of, self._select(folders, wanted.values())):
            with self._writing(folders) as table:
                table.insert_all((cells for key, cells in wanted.items() if key in changed), replace=True)

    def delete(self, folders: Folders, keys: Iterable[Any]) -> None:
        """Each key is a tuple of the key's fields, or the bare value if there is only one field."""
        tuples = keys if len(self.key) > 1 else zip(keys)
        self._remove(folders, self._select(folders, [_cells(zip(self.key, key, strict=True)) for key in tuples]))

    def replace(self, folders: Folders, rows: Iterable[Row], **equal: object) -> None:
        """Make these the only rows whose fields have these values."""
        wanted = list(rows)
        kept = {self._key_of(self._encoded(row)) for row in wanted}
        with transaction(folders):
            stored = self._select(folders, [_cells(equal.items())])
            self._remove(folders, [cells for cells in stored if self._key_of(cells) not in kept])
            self.put(folders, wanted)

    def _remove(self, folders: Folders, found: list[_Cells]) -> None:
        if found:
            with self._writing(folders) as table:
                for cells in found:
                    table.delete_where(_matching(self.key), self._key_of(cells))

    @cached_property
    def _json_columns(self) -> set[str]:
        kinds = field_types(self.row).items()
        return {name for name, kind in kinds if kind not in (str, str | None) and get_origin(kind) is not Literal}

    def _encoded(self, row: Row) -> _Cells:
        cells = _cells(zip(field_types(self.row), row, strict=True))
        # A mistake of ours must fail here, and not leave a row that no later command can read.
        self._typed(cells)
        return cells

    def _typed(self, cells: _Cells) -> Row:
        values = {name: from_cell(cell) for name, cell in cells.items() if cell is not None}
        names = self._json_columns & values.keys()
        # One call for all of them takes a third of the time of one for each.
        values.update(zip(names, json.loads(f"[{','.join([values[name] for name in names])}]"), strict=True))
        return from_json(self.row, values)

    def _decoded(self, folders: Folders, cells: _Cells) -> Row:
        try:
            return self._typed(cells)
        except (ValueError, RecursionError) as error:
            raise damaged(database_path(folders), f"in the table {self.name}, {error}") from error

    def _key_of(self, cells: _Cells) -> tuple[str | bytes | None, ...]:
        return tuple(cells[name] for name in self.key)

    def _select(self, folders: Folders, filters: Iterable[_Cells]) -> list[_Cells]:
        """The stored rows that match each filter in turn."""
        columns = field_types(self.row)
        query = f"SELECT {', '.join(f'[{name}]' for name in columns)} FROM [{self.name}]"
        with _explained(database_path(folders)), _reading(folders) as connection:
            if connection is None:
                return []
            return [
                dict(zip(columns, found, strict=True))
                for cells in filters
                for found in connection.execute(f"{query} WHERE {_matching(cells)} ORDER BY rowid", [*cells.values()])
            ]

    @contextmanager
    def _writing(self, folders: Folders) -> Iterator[Any]:
        from sqlite_utils import Database

        with transaction(folders) as connection:
            if not _is_current(connection, folders):
                _upgrade(connection, folders)
            yield Database(connection, execute_plugins=False).table(self.name)


def database_path(folders: Folders) -> str:
    return os.path.join(folders.state, "state.db")


@contextmanager
def transaction(folders: Folders, *, optional: bool = False) -> Iterator[sqlite3.Connection]:
    """Within it, no other process writes, and the changes are stored all together or not at all. It may be nested.

    An agent's sandbox may have a read-only home, and neither a read nor a preview should fail for that. There, what an
    `optional` transaction stores is remembered by this process alone.
    """
    path = database_path(folders)
    if connection := _transactions.get((path, get_ident())):
        yield connection
        return
    with _explained(path), _locked(folders, optional) as connection:
        if not _is_current(connection, folders) and _has_json_files(folders):
            _upgrade(connection, folders)
        _transactions[path, get_ident()] = connection
        try:
            with connection:
                yield connection
        finally:
            del _transactions[path, get_ident()]


def vacuum(folders: Folders) -> None:
    """Rewrite the file, so that nothing is left of deleted rows."""
    if os.path.exists(path := database_path(folders)):
        with _explained(path), closing(_connect(path)) as connection:
            connection.execute("VACUUM")


def _upgrade(connection: sqlite3.Connection, folders: Folders) -> None:
    """Create the tables, and move format 1's files into them. The connection is in a transaction, before and after.

    The move has two commits. The first stores the rows. The second removes the files and only then sets the version,
    so whoever finds the version unset after a crash simply does both again.
    """
    from memsearch.state import migration

    is_move, is_copy = _has_json_files(folders), _is_copy(connection)
    with nullcontext() if is_copy or not is_move else migration.older_releases_locked_out(folders, _LOCK_WAIT_SECONDS):
        migration.upgrade(connection, [os.path.join(folders.state, name) for name in JSON_FILES])
        if is_move:
            # Other processes wait until this one closes the database, and not just until the first commit.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            _commit_and_go_on(connection)
        if not is_copy:
            migration.remove_json_files(folders, JSON_FILES)
        connection.execute(f"PRAGMA user_version = {STATE_VERSION}")
        if is_move:
            _commit_and_go_on(connection)


def _commit_and_go_on(connection: sqlite3.Connection) -> None:
    connection.commit()
    connection.execute("BEGIN IMMEDIATE")


def _is_copy(connection: sqlite3.Connection) -> bool:
    return any(connection is copy for _, copy in _copies.values())


@contextmanager
def _reading(folders: Folders) -> Iterator[sqlite3.Connection | None]:
    """None if nothing was ever stored."""
    path = database_path(folders)
    if connection := _transactions.get((path, get_ident())) or _copy(path):
        yield connection if _is_current(connection, folders) else None
        return
    if _modified(path) is not None:
        with closing(_connect(path)) as connection:
            if _is_current(connection, folders):
                yield connection
                return
    if _has_json_files(folders):
        with transaction(folders, optional=True) as connection:
            yield connection
    else:
        yield None


@contextmanager
def _locked(folders: Folders, optional: bool) -> Iterator[sqlite3.Connection]:
    """The lock comes first, because SQLite does not wait when a reader turns writer."""
    path = database_path(folders)
    try:
        connection = _lock_file(folders, prove_writable=optional)
    except (MemsearchError, OSError, sqlite3.OperationalError) as error:
        if not optional or _is_busy(error):
            raise
        connection = _copy(path) or _new_copy(path)
        connection.execute("BEGIN")
    try:
        yield connection
    finally:
        if _is_copy(connection):
            connection.rollback()
        else:
            connection.close()


def _lock_file(folders: Folders, *, prove_writable: bool) -> sqlite3.Connection:
    path = database_path(folders)
    make_private_folder(folders.state)
    with suppress(FileExistsError):
        os.close(private_opener(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    connection = _connect(path)
    try:
        connection.execute("BEGIN IMMEDIATE")
        if prove_writable:
            # A read-only folder shows only when SQLite first needs its journal.
            connection.execute(f"PRAGMA user_version = {STATE_VERSION if _is_current(connection, folders) else 0}")
    except BaseException:
        connection.close()
        raise
    return connection


def _connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)


def _copy(path: str) -> sqlite3.Connection | None:
    """It lapses when another process writes the file."""
    return _copies[path][1] if path in _copies and _copies[path][0] == _modified(path) else None


def _new_copy(path: str) -> sqlite3.Connection:
    modified, copy = _modified(path), _connect(":memory:")
    if modified is not None:
        with closing(_connect(path)) as stored:
            stored.backup(copy)
    _copies[path] = modified, copy
    return copy


def _modified(path: str) -> int | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.stat(path).st_mtime_ns
    return None


def _is_current(connection: sqlite3.Connection, folders: Folders) -> bool:
    """Otherwise it is new, or the move from JSON files is not finished."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > STATE_VERSION:
        raise MemsearchError(f"{database_path(folders)}: written by a newer memsearch; upgrade to read it")
    return version == STATE_VERSION


def _has_json_files(folders: Folders) -> bool:
    return not set(JSON_FILES).isdisjoint(names_in(folders.state))


def _matching(names: Iterable[str]) -> str:
    return " AND ".join(f"[{name}] IS ?" for name in names) or "1"


def _cells(values: Iterable[tuple[str, object]]) -> _Cells:
    return {name: to_cell(value) for name, value in values}


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _is_busy(error):
            raise MemsearchError(f"{path}: another memsearch is busy with it; try again") from error
        if getattr(error, "sqlite_errorname", "").startswith(_DISK_TROUBLE):
            raise MemsearchError(f"{path}: {error}") from error
        raise damaged(path, str(error)) from error
    except OSError as error:
        raise MemsearchError(f"{error.filename or path}: {cause(error)}") from error


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY


def damaged(path: str, why: str) -> MemsearchError:
    advice = "restore it from a backup, or move it away and lose your registered projects and past refusals"
    return MemsearchError(f"{path}: damaged ({why}); {advice}")
