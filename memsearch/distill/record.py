"""What distill keeps between runs: which lessons it wrote where, and which the user refused. No text is kept."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memsearch.config import Folders
from memsearch.distill.promotion import Proposal
from memsearch.distill.votes import Vote
from memsearch.edits import allow
from memsearch.formats.target import Target
from memsearch.projects.registry import remember_target
from memsearch.state import Record

PREFIX = "p"
_HALF = 5


@dataclass
class DistillRecord(Record, name="distill"):
    written: dict[str, set[str]] = field(default_factory=dict)
    """For each global file, the fingerprints of the entries that were ever promoted to it."""

    def was_target(self, target: Target) -> bool:
        return not self.written.keys().isdisjoint(target.files)

    def ever_written(self, target: Target) -> set[str]:
        """One of these that is no longer global was removed. Another target that is gone was only a trial."""
        paths = (path for path in self.written if path in target.files or os.path.exists(path))
        return {fingerprint for path in paths for fingerprint in self.written[path]}


def remember_promotions(folders: Folders, target: Target, written: Sequence[Proposal], *, is_named: bool) -> None:
    """A target that the user named counts as global memory from now on."""
    if written:
        with DistillRecord.update(folders) as record:
            for item in written:
                record.written.setdefault(item.path(target), set()).update(v.entry.fingerprint for v in item.votes)
        allow(folders, (item.key for item in written))
    if is_named and os.path.exists(target.path):
        remember_target(folders, target.path)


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
