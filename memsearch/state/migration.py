"""Create the state database, and move into it what format 1 kept in JSON files.

The move has two commits. The first stores the rows. The second takes the files away and only then sets the version, so
whoever finds the version unset, after a crash, simply does both again.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import Any, NamedTuple

from filelock import FileLock
from sqlite_utils import Database, Migrations

from memsearch.config import Folders, private_opener
from memsearch.errors import MemsearchError
from memsearch.paths import rename
from memsearch.state import passes, tables
from memsearch.state.database import JSON_FILES, LOCK_WAIT_SECONDS, STATE_VERSION, Table, is_copy
from memsearch.state.shapes import ShapeError, from_json

# An older release would take missing files to mean that nothing was ever refused. It reads one of these two before it
# edits anything, and stops at a version that it does not know.
_STOP_FILES = ("registry.json", "decisions.json")
_STOP = {"version": STATE_VERSION, "moved_to": "state.db"}
# The next pass finds again all that these hold, so a damaged one need not stop the move.
_EXPENDABLE = ("stale.json", "dream-roots.json", "pending.json", "answers.json", "judge.json")
# For a pass whose time was not recorded. An empty time would mean that only `review` ran it.
_LONG_AGO = datetime.min.isoformat()

_migrations = Migrations("state")


class _Options(NamedTuple):
    roots: tuple[str, ...] = ()
    to: str | None = None
    min_projects: int | None = None


class _Pass(NamedTuple):
    """Its items are not moved. With no digests of files, `review` runs the pass again and so finds them."""

    name: str
    roots: tuple[str, ...]
    time: str
    options: _Options

    def row(self) -> passes.PassRun:
        return passes.PassRun(self.name, self.roots, self.time, self.options.to, self.options.min_projects)


@_migrations()
def format_2(database: Database) -> None:
    found = {table.name: table for table in (vars(tables) | vars(passes)).values() if isinstance(table, Table)}
    for name, table in found.items():
        database.create_table(name, dict.fromkeys(table.columns, str), pk=table.key)


def create_tables(database: Database) -> None:
    _migrations.apply(database)


def from_json_files(connection: sqlite3.Connection, folders: Folders) -> None:
    """The connection is in a transaction, before and after."""
    database = Database(connection, execute_plugins=False)
    # Other processes wait until this one closes the database, and not just until the first commit.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    with ExitStack() as held:
        # An older release that is still running must not add a refusal to a file that was read already.
        for name in () if is_copy(connection) else _STOP_FILES:
            held.enter_context(FileLock(os.path.join(folders.state, f"{name}.lock"), LOCK_WAIT_SECONDS, mode=0o600))
        create_tables(database)
        for name in JSON_FILES:
            for table, rows in _rows_in(os.path.join(folders.state, name)):
                database.table(table.name).insert_all(map(table.encoded, rows), replace=True)
        _commit_and_go_on(connection)
        finish(connection, folders)
        _commit_and_go_on(connection)


def finish(connection: sqlite3.Connection, folders: Folders) -> None:
    if not is_copy(connection):
        for name in _STOP_FILES:
            path = os.path.join(folders.state, name)
            with open(f"{path}.new", "w", encoding="ascii", opener=private_opener) as file:
                json.dump(_STOP, file)
                file.flush()
                os.fsync(file.fileno())
            rename(f"{path}.new", path)
        # This cache of review's list holds whole entries, and no purge would look there any more.
        with suppress(OSError):
            os.remove(os.path.join(folders.cache, "review.json"))
        for name in (name for name in JSON_FILES if name not in _STOP_FILES):
            for ending in (".lock", ".new", ""):
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(folders.state, name + ending))
    connection.execute(f"PRAGMA user_version = {STATE_VERSION}")


def _commit_and_go_on(connection: sqlite3.Connection) -> None:
    connection.commit()
    connection.execute("BEGIN IMMEDIATE")


def _rows_in(path: str) -> list[tuple[Table[Any], list[Any]]]:
    name = os.path.basename(path)
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        if stored == _STOP:
            return []
        if not isinstance(stored, dict) or type(stored.get("version")) is not int:
            raise ValueError("not a memsearch record")
        if stored.pop("version") != 1:
            raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
        return list(_converted(name.removesuffix(".json"), stored))
    except FileNotFoundError:
        return []
    except (ValueError, RecursionError) as error:
        if name in _EXPENDABLE:
            return []
        why = f"not valid JSON ({error})" if isinstance(error, json.JSONDecodeError) else error
        raise MemsearchError(f"{path}: {why}; repair the file or move it away") from error


def _converted(name: str, stored: dict[str, Any]) -> Iterator[tuple[Table[Any], list[Any]]]:
    def field(key: str, kind: Any) -> Any:
        try:
            return from_json(kind, stored[key]) if key in stored else kind()
        except ShapeError as error:
            error.keys.insert(0, key)
            raise

    match name:
        case "registry":
            for key, role in (("projects", "project"), ("seen", "seen")):
                yield tables.REGISTRY, [(role, *item) for item in field(key, dict[str, tables.Checkout]).items()]
            for key, role in (("targets", "target"), ("removed", "removed")):
                yield tables.REGISTRY, [(role, path, tables.Checkout()) for path in field(key, list[str])]
        case "decisions":
            yield passes.DECLINED, list(field("declined", dict[str, passes.How]).items())
        case "redirects":
            yield passes.REDIRECTS, list(field("ids", dict[str, str]).items())
        case "stale":
            notes = field("by_id", dict[str, dict[str, Any]]).items()
            yield tables.STALE_NOTES, [from_json(tables.StaleNote, {**note, "id": key}) for key, note in notes]
        case "dream" | "schedule":
            for key in stored.keys() & {"installed", "last_attempt", "last_success", "last_error", "run"}:
                field(key, str | None)
            for key in stored.keys() & {"merged", "archived", "retained", "moved"}:
                field(key, int)
            yield tables.SINGLE_ROWS, [(name, stored)]
        case "dream-groups":
            for key, by_path in (("members", False), ("members_by_path", True)):
                groups = field(key, dict[str, tuple[str, ...]]).items()
                yield passes.MEMBERS, [(operation, by_path, keys) for operation, keys in groups]
            yield passes.WRITTEN_ONCE, [(key,) for key in field("retained", list[str])]
        case "dream-roots":
            latest = field("roots", list[tuple[str, ...]])[:1]
            yield passes.PASSES, [passes.PassRun("dream", roots, _LONG_AGO) for roots in latest]
        case "distill":
            written = field("written", dict[str, list[str]]).items()
            yield passes.PROMOTED, [(target, each) for target, fingerprints in written for each in fingerprints]
            yield passes.REJECTED_LESSONS, list(field("rejected", dict[str, tuple[str, ...]]).items())
            if stored.get("last") is not None:
                last = field("last", _Options)
                yield passes.PASSES, [_Pass("distill", last.roots, _LONG_AGO, last).row()]
        case "pending":
            yield passes.PASSES, [each.row() for each in field("passes", list[_Pass])]
