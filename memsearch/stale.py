"""The entries that name something which the code no longer has, as the last check found them.

`doctor.references` asks git, and dream records its findings here, so that a search can mark an entry at no cost.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.state import STALE_NOTES, StaleNote, transaction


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
