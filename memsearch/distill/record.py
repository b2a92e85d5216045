"""What distill keeps between runs: which lessons it wrote where, and what its last run covered. No text is kept."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.state import read_state, update_state

_RECORD = "distill"


class Reach(NamedTuple):
    """The options that decide which items a run finds."""

    roots: tuple[str, ...] = ()
    to: str | None = None
    min_projects: int | None = None


def last_reach(folders: Folders) -> Reach:
    last = read_state(folders, _RECORD).get("last", {})
    return Reach(tuple(last.get("roots", ())), last.get("to"), last.get("min_projects"))


def remember_reach(folders: Folders, reach: Reach) -> None:
    if reach != last_reach(folders):
        with update_state(folders, _RECORD) as record:
            record["last"] = reach._asdict()


def remember_written(folders: Folders, sources: Iterable[tuple[str, str]]) -> None:
    """Each is a global file, and the fingerprint of an entry that was promoted to it."""
    with update_state(folders, _RECORD) as record:
        written = {path: set(marks) for path, marks in record.get("written", {}).items()}
        for path, fingerprint in sources:
            written.setdefault(path, set()).add(fingerprint)
        record["written"] = {path: sorted(marks) for path, marks in written.items()}


def was_target(folders: Folders, target_files: Iterable[str]) -> bool:
    return not read_state(folders, _RECORD).get("written", {}).keys().isdisjoint(target_files)


def ever_written(folders: Folders, target_files: Iterable[str]) -> set[str]:
    """One of these that is no longer global was removed. Another target that is gone altogether was only a trial."""
    current = set(target_files)
    written = read_state(folders, _RECORD).get("written", {})
    return {mark for path, marks in written.items() if path in current or os.path.exists(path) for mark in marks}
