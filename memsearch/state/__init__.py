"""What memsearch remembers between runs, besides the journal: one SQLite database in the state folder.

    WAITING.rows(folders, op="outdated")
    with transaction(folders):
        WAITING.put(folders, rows)

The tables that queries and hooks read are here. Those that only the passes need are in `state.passes`.
"""

import os
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from memsearch.config import Folders
from memsearch.state.database import Table, transaction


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
    """Says that an entry names something which the code no longer has. Dream asks git, so that a search need not."""

    id: str
    path: str
    text: str
    modified: int | None = None
    """The file's time, for an entry that keeps its id when it is reworded. The note lapses when that changes."""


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


REGISTRY = Table("registry", Place, "role", "path")
STALE_NOTES = Table("stale_notes", StaleNote, "id")
WAITING = Table("waiting", Waiting, "id", "task", "roots")


def stale_notes(folders: Folders) -> dict[str, str]:
    """The text of each note that still holds, by its entry's id."""
    recorded = STALE_NOTES.rows(folders)
    return {note.id: note.text for note in recorded if note.modified is None or note.modified == file_time(note.path)}


def record_stale_notes(folders: Folders, found: Iterable[StaleNote], checked: Collection[str]) -> None:
    """Replace the notes on the `checked` files, and drop those on files that are gone."""
    with transaction(folders):
        kept = [note for note in STALE_NOTES.rows(folders) if note.path not in checked and os.path.exists(note.path)]
        STALE_NOTES.replace(folders, [*kept, *found])


def file_time(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
