"""Create the state database's tables, and move into them what format 1 kept in JSON files.

Nothing here follows today's row types, because a migration must always do the same. To add a table or a column, add a
migration and raise `database.STATE_VERSION`.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple

from filelock import FileLock
from sqlite_utils import Database, Migrations

from memsearch.config import Folders, private_opener
from memsearch.errors import MemsearchError
from memsearch.paths import rename
from memsearch.state.shapes import from_json, to_cell

# Each table's key, then its other columns.
_FORMAT_2 = {
    "registry": ("role path", "checkout"),
    "stale_notes": ("id", "path text modified"),
    "waiting": (
        "id task roots",
        "op passages reason author sure rank title text by_hand note target since run obstacle unconfirmed exposure",
    ),
    "single_rows": ("name", "value"),
    "declined": ("key", "how"),
    "redirects": ("id", "survivor"),
    "passes": ("task roots", "time target min_projects digests"),
    "members": ("operation by_path", "keys"),
    "written_once": ("key", ""),
    "promoted": ("target fingerprint", ""),
    "rejected_lessons": ("operation", "fingerprints"),
    "read": ("task project", "fingerprints"),
    "sheets": ("id", "task roots project entries unread is_partial"),
    "judge_checks": ("judge", "mistakes"),
}
# An older release would take missing files to mean that nothing was ever refused. It reads one of these two before it
# edits anything, and stops at a version that it does not know.
_STOP_FILES = ("registry.json", "decisions.json")
_STOP = {"version": 2, "moved_to": "state.db"}
# The next pass finds again all that these hold, so a damaged one need not stop the move.
_EXPENDABLE = ("stale.json", "dream-roots.json", "pending.json", "answers.json", "judge.json")
# For a pass whose time was not recorded. An empty time would mean that only `review` ran it.
_LONG_AGO = datetime.min.isoformat()

_migrations = Migrations("state")


class _Checkout(NamedTuple):
    key: str = ""
    trusted: bool = False
    edits: dict[str, str] = {}  # noqa: RUF012
    identity: str = ""
    inode: int = 0
    traces: dict[str, str] = {}  # noqa: RUF012
    git_config: str | None = None
    is_worktree: bool = False
    moved_to: str = ""


class _StaleNote(NamedTuple):
    path: str
    text: str
    modified: int | None = None


class _Options(NamedTuple):
    roots: tuple[str, ...] = ()
    to: str | None = None
    min_projects: int | None = None


class _PendingPass(NamedTuple):
    """Its items are not moved. With no digests of files, `review` runs the pass again and so finds them."""

    name: str
    roots: tuple[str, ...]
    time: str
    options: _Options


@_migrations()
def format_2(database: Database) -> None:
    for name, (key, others) in _FORMAT_2.items():
        database.create_table(name, dict.fromkeys(f"{key} {others}".split(), str), pk=key.split())


def upgrade(connection: sqlite3.Connection, json_paths: Iterable[str]) -> None:
    """Create the tables, and copy into them the rows of each of these files that exists."""
    database = Database(connection, execute_plugins=False)
    _migrations.apply(database)
    for path in json_paths:
        for table, rows in _rows_in(path):
            columns = " ".join(_FORMAT_2[table]).split()
            cells = (dict(zip(columns, map(to_cell, row), strict=False)) for row in rows)
            database.table(table).insert_all(cells, replace=True)


@contextmanager
def older_releases_locked_out(folders: Folders, timeout: float) -> Iterator[None]:
    """One that is still running must not add a refusal to a file that was read already."""
    registry, decisions = (os.path.join(folders.state, f"{name}.lock") for name in _STOP_FILES)
    with FileLock(registry, timeout, mode=0o600), FileLock(decisions, timeout, mode=0o600):
        yield


def remove_json_files(folders: Folders, names: Iterable[str]) -> None:
    """Two of them stay, with a version that stops an older release."""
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
    for name in (name for name in names if name not in _STOP_FILES):
        for ending in (".lock", ".new", ""):
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folders.state, name + ending))


def _rows_in(path: str) -> list[tuple[str, Iterable[tuple[Any, ...]]]]:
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
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, RecursionError) as error:
        if name in _EXPENDABLE:
            return []
        why = f"not valid JSON ({error})" if isinstance(error, json.JSONDecodeError) else error
        raise MemsearchError(f"{path}: {why}; repair the file or move it away") from error


def _converted(name: str, stored: dict[str, Any]) -> Iterator[tuple[str, Iterable[tuple[Any, ...]]]]:
    """Each table's name, with its rows in the order of `_FORMAT_2`."""

    def field(key: str, kind: Any) -> Any:
        return from_json(dict[str, kind], {key: stored[key]})[key] if key in stored else kind()

    match name:
        case "registry":
            for key, role in (("projects", "project"), ("seen", "seen")):
                yield "registry", [(role, *item) for item in field(key, dict[str, _Checkout]).items()]
            for key, role in (("targets", "target"), ("removed", "removed")):
                yield "registry", [(role, path, {}) for path in field(key, list[str])]
        case "decisions":
            yield "declined", field("declined", dict[str, Literal["undone", "rejected"]]).items()
        case "redirects":
            yield "redirects", field("ids", dict[str, str]).items()
        case "stale":
            yield "stale_notes", [(key, *note) for key, note in field("by_id", dict[str, _StaleNote]).items()]
        case "dream" | "schedule":
            for key in stored.keys() & {"installed", "last_attempt", "last_success", "last_error", "run"}:
                field(key, str | None)
            for key in stored.keys() & {"merged", "archived", "retained", "moved"}:
                field(key, int)
            yield "single_rows", [(name, stored)]
        case "dream-groups":
            for key, by_path in (("members", False), ("members_by_path", True)):
                groups = field(key, dict[str, list[str]]).items()
                yield "members", [(operation, by_path, keys) for operation, keys in groups]
            yield "written_once", zip(field("retained", list[str]))
        case "dream-roots":
            yield "passes", [("dream", roots, _LONG_AGO) for roots in field("roots", list[list[str]])[:1]]
        case "distill":
            written = field("written", dict[str, list[str]]).items()
            yield "promoted", [(target, each) for target, fingerprints in written for each in fingerprints]
            yield "rejected_lessons", field("rejected", dict[str, list[str]]).items()
            if stored.get("last") is not None:
                last = field("last", _Options)
                yield "passes", [("distill", last.roots, _LONG_AGO, last.to, last.min_projects)]
        case "pending":
            passes = field("passes", list[_PendingPass])
            yield "passes", [(*run, options.to, options.min_projects) for *run, options in passes]
