"""Group ids, which also key the journal's steps and the user's decisions.

An id is cut from the fingerprints of two of the group's entries. So a decision still names its lesson after more
projects have joined, with nothing else on record.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memsearch.distill.votes import Vote

PREFIX = "p"
_HALF = 5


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
