"""What distill keeps between runs: which lessons it wrote where, and what its last run covered. No text is kept."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.distill.votes import Vote
from memsearch.state import read_state, update_state

_RECORD = "distill"

PREFIX = "p"
_HALF = 5


class RunOptions(NamedTuple):
    """The options that decide which items a run finds."""

    roots: tuple[str, ...] = ()
    to: str | None = None
    min_projects: int | None = None


def last_options(folders: Folders) -> RunOptions:
    last = read_state(folders, _RECORD).get("last", {})
    return RunOptions(tuple(last.get("roots", ())), last.get("to"), last.get("min_projects"))


def remember_options(folders: Folders, reach: RunOptions) -> None:
    if reach != last_options(folders):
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


def key_of(first: str, second: str) -> str:
    """From two fingerprints. Each gives a different stretch, because the two may be equal."""
    return PREFIX + first[:_HALF] + second[_HALF : 2 * _HALF]


def group_key(votes: Sequence[Vote]) -> str:
    first, *rest = sorted(votes, key=lambda vote: vote.entry.fingerprint)
    second = next(vote for vote in rest if vote.voters != first.voters)
    return key_of(first.entry.fingerprint, second.entry.fingerprint)


class Refusals:
    """The keys that the user undid or rejected."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._seconds = defaultdict[str, set[str]](set)
        for key in keys:
            if key.startswith(PREFIX):
                self._seconds[key[1 : 1 + _HALF]].add(key[1 + _HALF :])

    def cover(self, fingerprints: set[str]) -> bool:
        seconds = {fingerprint[_HALF : 2 * _HALF] for fingerprint in fingerprints}
        return any(not seconds.isdisjoint(self._seconds.get(first[:_HALF], ())) for first in fingerprints)
