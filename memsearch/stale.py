"""The entries that name something which the code no longer has, as the last check found them.

`doctor.references` asks git, and dream records its findings here, so that a search can mark an entry at no cost.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.state import Record


class Note(NamedTuple):
    path: str
    text: str
    modified: int | None = None
    """The file's time, for an entry that keeps its id when it is reworded. The note lapses when that changes."""


class _Notes(Record, name="stale"):
    by_id: dict[str, Note] = {}  # noqa: RUF012


def notes(folders: Folders) -> dict[str, str]:
    """A line for each such entry, by its id."""
    recorded = _Notes.read(folders).by_id.items()
    return {key: note.text for key, note in recorded if note.modified is None or note.modified == modified(note.path)}


def record(folders: Folders, found: Mapping[str, Note], checked: Collection[str]) -> None:
    """Replace the notes on the `checked` files, and drop those on files that are gone."""
    with _Notes.update(folders) as stored:
        kept = {key: n for key, n in stored.by_id.items() if n.path not in checked and os.path.exists(n.path)}
        stored.by_id = {**kept, **found}


def modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
