"""What distill keeps between runs: which lessons it wrote where, and which the user refused. No text is kept."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, starmap

from memsearch.config import Folders
from memsearch.distill.global_memory import GlobalEntry
from memsearch.distill.promotion import Proposal
from memsearch.distill.votes import Vote, fingerprints_of
from memsearch.edits import allow, declined
from memsearch.formats.target import Target
from memsearch.projects.registry import remember_target
from memsearch.state import Record

PREFIX = "p"
_HALF = 5


@dataclass
class DistillRecord(Record, name="distill"):
    written: dict[str, set[str]] = field(default_factory=dict)
    """For each global file, the fingerprints of the entries that were ever promoted to it."""
    rejected: dict[str, set[str]] = field(default_factory=dict)
    """For each rejected item, the fingerprints of its entries, since a later run may group them in another way."""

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
                record.written.setdefault(item.path(target), set()).update(fingerprints_of(item.votes))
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
    """What the user rejected, undid, or took out of global memory."""

    def __init__(self, folders: Folders, target: Target, held: Iterable[GlobalEntry], *, is_named: bool) -> None:
        record, answers = DistillRecord.read(folders), declined(folders)
        rejected = [key for key, how in answers.items() if how == "rejected"]
        pairs = (pair for key in rejected for pair in combinations(record.rejected.get(key, ()), 2))
        self._rejected = _Pairs([*rejected, *starmap(key_of, pairs)])
        undone = _Pairs(key for key, how in answers.items() if how == "undone")
        # Whoever undoes a run and then names a new target had the wrong target, not the wrong lessons.
        is_new_target = is_named and not record.was_target(target)
        self._undone, self._forgiven = (_Pairs(()), undone) if is_new_target else (undone, _Pairs(()))
        self._withdrawn = record.ever_written(target).difference(*(entry.sources for entry in held))

    def were_rejected(self, votes: Iterable[Vote]) -> bool:
        return bool(self._rejected.among(fingerprints_of(votes)))

    def cover(self, fingerprints: set[str]) -> bool:
        """Whether some two of these entries were refused together."""
        return bool(self._rejected.among(fingerprints) or self._undone.among(fingerprints))

    def stop(self, votes: Iterable[Vote], *, among: Iterable[Vote]) -> bool:
        """Whether one of the votes was removed from global memory, or refused along with another of its lesson."""
        own, lesson = fingerprints_of(votes), fingerprints_of(among)
        is_withdrawn = not own.isdisjoint(self._withdrawn) and not self._forgiven.among(lesson)
        return is_withdrawn or not own.isdisjoint(self._rejected.among(lesson) | self._undone.among(lesson))


class _Pairs:
    """Keys, read back as the pairs of fingerprints that they were made from."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._seconds = defaultdict[str, set[str]](set)
        for key in keys:
            if key.startswith(PREFIX):
                self._seconds[key[1 : 1 + _HALF]].add(key[1 + _HALF :])

    def among(self, fingerprints: set[str]) -> set[str]:
        """Those that make one of the pairs with another of them."""
        by_second = {fingerprint[_HALF : 2 * _HALF]: fingerprint for fingerprint in fingerprints}
        return {
            member
            for first in fingerprints
            for second in by_second.keys() & self._seconds.get(first[:_HALF], ())
            for member in (first, by_second[second])
        }
