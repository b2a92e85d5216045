"""How the latest real dream went, for `status` and `doctor`. Cron throws its output away."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from memsearch.config import Folders
from memsearch.errors import MemsearchError
from memsearch.state import Record


@dataclass
class LastDream(Record, name="dream"):
    """Times are ISO 8601, in UTC."""

    last_attempt: str | None = None
    last_success: str | None = None
    last_error: str | None = None
    run: str | None = None
    """The journalled run, or None if it changed nothing."""
    merged: int = 0
    archived: int = 0
    retained: int = 0
    moved: int = 0
    """Sections that left a MEMORY.md which was too long to load."""
    new_items: list[str] = field(default_factory=list)
    """The ids of the review items that it was the first to list."""
    changed: list[str] = field(default_factory=list)
    """The files that dreams have written, and that were not committed when it ended."""


@contextmanager
def attempt(folders: Folders) -> Iterator[list[str]]:
    """Record a pass. It failed if it raises, or adds a message to the list."""
    with LastDream.update(folders) as record:
        record.last_attempt, record.last_error = _now(), "it did not finish"
    failures: list[str] = []
    try:
        yield failures
    except MemsearchError as error:
        # The disk that failed the pass may fail this too, and the first error is the one to show.
        with suppress(MemsearchError), LastDream.update(folders) as record:
            record.last_error = str(error)
        raise
    with LastDream.update(folders) as record:
        record.last_error = next(iter(failures), None)
        if not failures:
            record.last_success = _now()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
