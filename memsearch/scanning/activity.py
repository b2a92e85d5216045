"""When someone last worked on a project, and the status that follows from it."""

import datetime
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from memsearch.layouts.in_project import BOUNDARY_FILES, SKIPPED_FOLDERS
from memsearch.projects.identity import own_git_folder

STATUSES = ("active", "paused", "archived", "unknown")
_ACTIVE_DAYS = 30
_PAUSED_DAYS = 180
_MOST_FILES = 5000


def last_modified(root: str) -> datetime.date | None:
    """The newest of its files and its last commit or checkout.

    Hidden files do not count, or a new stub or a night's dream would make every project look active.
    """
    paths = list(islice(_visible_files(root), _MOST_FILES))
    if git_folder := own_git_folder(root):
        paths.append(os.path.join(git_folder, "logs", "HEAD"))
    return max(filter(None, map(_modified_on, paths)), default=None) or _modified_on(root)


def status_of(modified: datetime.date | None) -> str:
    if modified is None:
        return "unknown"
    idle = (datetime.date.today() - modified).days
    return "active" if idle < _ACTIVE_DAYS else "paused" if idle < _PAUSED_DAYS else "archived"


def _visible_files(root: str) -> Iterator[str]:
    """Those nearest the root first."""
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        with suppress(OSError):
            children = list(os.scandir(folder))
            if folder != root and any(child.name in BOUNDARY_FILES for child in children):
                continue
            for child in children:
                if child.name.startswith(".") or child.name in SKIPPED_FOLDERS:
                    continue
                if child.is_dir(follow_symlinks=False):
                    pending.append(child.path)
                else:
                    yield child.path


def _modified_on(path: str) -> datetime.date | None:
    try:
        return datetime.date.fromtimestamp(os.lstat(path).st_mtime)
    except (OSError, OverflowError, ValueError):
        return None
