"""One writer at a time. The system drops the lock when its holder dies, so none is ever left stale."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from filelock import BaseFileLock, FileLock, Timeout

from memsearch.config import Folders, make_private_folder
from memsearch.edits.recovery import recover
from memsearch.errors import MemsearchError, Problem, cause

_WAIT_SECONDS = 120


@cache
def _lock_at(path: str, _process: int) -> tuple[BaseFileLock, list[Problem]]:
    """One for each process: a forked child must not take its parent's lock for its own."""
    return FileLock(path, mode=0o600), []


@contextmanager
def writer_lock(folders: Folders, *, wait: float = _WAIT_SECONDS) -> Iterator[list[Problem]]:
    """Re-entrant within a thread. Taking it first ends any interrupted run, and yields warnings that say so.

    `apply` reports those warnings too, so a caller needs them only if it may not get that far.
    """
    make_private_folder(folders.state)
    path = os.path.join(folders.state, "writer.lock")
    lock, warnings = _lock_at(path, os.getpid())
    with ExitStack() as held:
        try:
            held.enter_context(lock.acquire(timeout=wait, poll_interval=0.01))
        except Timeout as error:
            raise MemsearchError("another memsearch is writing memory files; try again when it has finished") from error
        except OSError as error:
            raise MemsearchError(f"{path}: cannot take the lock: {cause(error)}") from error
        if lock.lock_counter == 1:
            warnings[:] = recover(folders)
        yield warnings
