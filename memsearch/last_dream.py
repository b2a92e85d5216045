"""How the latest real dream went, for `status` and `doctor`. Cron throws its output away."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from memsearch.config import Folders
from memsearch.errors import MemsearchError, Problem
from memsearch.state import SingleRow


@dataclass
class LastDream(SingleRow, name="dream"):
    """Times are ISO 8601, in UTC."""

    last_attempt: str | None = None
    last_success: str | None = None
    last_error: str | None = None
    run: str | None = None
    """The journalled run, or None if it changed nothing."""
    merged: int = 0
    outdated: int = 0
    archived: int = 0
    retained: int = 0
    moved: int = 0
    """Sections that left a MEMORY.md which was too long to load."""
    problems: tuple[Problem, ...] = ()
    """Every failure, such as a judge that is missing or a file that was refused."""


@contextmanager
def attempt(folders: Folders) -> Iterator[LastDream]:
    """Record a pass, which fills in what it did. It failed if it raises, or sets `last_error`."""
    with LastDream.update(folders) as record:
        began = LastDream(last_attempt=_now(), last_success=record.last_success)
        vars(record).update(vars(began), last_error="it did not finish")
    try:
        yield began
    except MemsearchError as error:
        # The disk that failed the pass may fail this too, and the first error is the one to show.
        with suppress(MemsearchError), LastDream.update(folders) as record:
            record.last_error = str(error)
        raise
    with LastDream.update(folders) as record:
        vars(record).update(vars(began), last_success=began.last_success if began.last_error else _now())


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
