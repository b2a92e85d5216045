"""The tables that a query or a hook may read."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, NamedTuple, Self

from memsearch.config import Folders
from memsearch.state.database import Table, damaged, database_path, transaction
from memsearch.state.shapes import ShapeError, from_json, to_json


class Checkout(NamedTuple):
    """What is recorded of one folder."""

    key: str = ""
    trusted: bool = False
    edits: dict[str, str] = {}  # noqa: RUF012
    """What the user said of it in `scan`: its name, stack, status or notes."""
    identity: str = ""
    inode: int = 0
    traces: dict[str, str] = {}  # noqa: RUF012
    """The inode and time of a few old files. A new folder may be given a deleted one's inode, but not these."""
    git_config: str | None = None
    """The same of its git settings. While they are unchanged, `key` still holds."""
    is_worktree: bool = False
    moved_to: str = ""
    """Holds only while the folder is missing, since it may be on a disk that is not mounted."""


class Place(NamedTuple):
    """A folder or file in one of the registry's lists."""

    role: Literal["project", "seen", "target", "removed"]
    path: str
    checkout: Checkout = Checkout()


class StaleNote(NamedTuple):
    id: str
    path: str
    text: str
    modified: int | None = None


class StoredPassage(NamedTuple):
    """Where to find a passage again. `project` is a root, and `under` a digest of the entry's headings."""

    path: str
    id: str
    fingerprint: str
    project: str | None = None
    under: str = ""
    quote: str = ""


class Waiting(NamedTuple):
    """An operation that a pass over `roots` left for review."""

    id: str
    task: str
    roots: tuple[str, ...]
    op: str
    passages: tuple[StoredPassage, ...]
    reason: str = ""
    author: str = ""
    sure: bool = False
    rank: float = 0.0
    title: str = ""
    text: str = ""
    by_hand: bool = False
    """Whether memsearch may edit none of its entries."""
    note: str = ""
    """The note that could not be written beside an outdated passage."""
    target: str | None = None
    since: str = ""
    run: str | None = None
    """The run that settled it, or "none". An open item has None."""
    obstacle: str = ""
    """Why it waits, if it is sure."""
    unconfirmed: bool = False
    exposure: str = ""


class NamedValue(NamedTuple):
    name: str
    value: Any


REGISTRY = Table("registry", Place, "role", "path")
STALE_NOTES = Table("stale_notes", StaleNote, "id")
WAITING = Table("waiting", Waiting, "id", "task", "roots")
SINGLE_ROWS = Table("single_rows", NamedValue, "name")


class SingleRow:
    """The base of a dataclass of which one instance is kept. Each of its fields needs a default."""

    _name: ClassVar[str]

    def __init_subclass__(cls, *, name: str) -> None:
        cls._name = name

    @classmethod
    def read(cls, folders: Folders) -> Self:
        stored: object = next((row.value for row in SINGLE_ROWS.rows(folders, name=cls._name)), {})
        try:
            return from_json(cls, stored)
        except ShapeError as error:
            raise damaged(database_path(folders), f"in {cls._name}, {error}") from error

    @classmethod
    @contextmanager
    def update(cls, folders: Folders) -> Iterator[Self]:
        """Yield the instance to change in place, and store it."""
        with transaction(folders):
            yield (instance := cls.read(folders))
            SINGLE_ROWS.put(folders, [NamedValue(cls._name, to_json(instance))])


# FOLDED The entries that name something which the code no longer has, as the last check found them.
# FOLDED
# FOLDED `doctor.references` asks git, and dream records its findings here, so that a search can mark an entry at no
# FOLDED cost.
class Note(NamedTuple):
    path: str
    text: str
    modified: int | None = None
    """The file's time, for an entry that keeps its id when it is reworded. The note lapses when that changes."""


def notes(folders: Folders) -> dict[str, str]:
    """A line for each such entry, by its id."""
    recorded = STALE_NOTES.rows(folders)
    return {note.id: note.text for note in recorded if note.modified is None or note.modified == modified(note.path)}


def record(folders: Folders, found: Mapping[str, Note], checked: Collection[str]) -> None:
    """Replace the notes on the `checked` files, and drop those on files that are gone."""
    with transaction(folders):
        kept = [note for note in STALE_NOTES.rows(folders) if note.path not in checked and os.path.exists(note.path)]
        STALE_NOTES.replace(folders, [*kept, *(StaleNote(key, *note) for key, note in found.items())])


def modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
