"""How far two votes agree. One score is never enough: look-alikes share a subject and differ in cause or fix."""

import math
from array import array
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from statistics import fmean

from memsearch.compare import PROMOTE, Verdict, compare
from memsearch.compare.profiles import Profile, Vector, Weights, cosine, text_profile, weigh, whole_vector
from memsearch.distill.votes import Vote

_SMALLEST_COLLECTION = 1000
_TERMS_OF_A_FULL_ENTRY = 18
_CHANCE_PER_MISSING_TERM = 0.012
# Rules and descriptions draw on a small stock of words, so they match by chance more often.
_CHANCE_PER_MISSING_TERM_IF_UNLEARNED = 0.03
_MEMBERS_SAMPLED = 8
_VECTORS_UNPACKED = 1024
_ONE_LESSON = 0.45
_NEAR_COPY = 0.5
_WEIGHT_OF_ADVICE = 0.3


class Agreement(IntEnum):
    UNCLEAR = 0
    FIRM = 1
    """Enough when three projects all agree this far."""
    SURE = 2
    """Enough between two projects."""


def sample(group: list[Vote]) -> list[Vote]:
    """A few members, evenly spread, so that the work on a group does not grow with its square."""
    return group[:: math.ceil(len(group) / _MEMBERS_SAMPLED)]


class Judge:
    def __init__(self, votes: Sequence[Vote]) -> None:
        # Among the entries of two or three projects, the very subject that they share would pass for a common word.
        padding = [text_profile("")] * (_SMALLEST_COLLECTION - len(votes))
        self.weights = Weights([*(vote.profile for vote in votes), *padding])
        # Packed, a vector takes a third of the memory of a dict.
        vectors = ((vote, whole_vector(vote.profile, self.weights)) for vote in votes)
        self._packed = {vote: (tuple(vector), array("d", vector.values())) for vote, vector in vectors}
        self.vector = lru_cache(_VECTORS_UNPACKED)(self._unpacked)

    def _unpacked(self, vote: Vote) -> Vector:
        return dict(zip(*self._packed[vote], strict=True))

    def cosine(self, first: Vote, second: Vote) -> float:
        return cosine(self.vector(first), self.vector(second))

    def likeness(self, first: Vote, second: Vote) -> float:
        """The cosine, less what short entries share by chance."""
        missing = _TERMS_OF_A_FULL_ENTRY - min(len(self.vector(first)), len(self.vector(second)))
        is_learned = first.is_learned and second.is_learned
        chance = _CHANCE_PER_MISSING_TERM if is_learned else _CHANCE_PER_MISSING_TERM_IF_UNLEARNED
        return self.cosine(first, second) - chance * max(0, missing)

    def promise(self, first: Vote, second: Vote) -> float:
        """The likeness, drawn towards that of the advice: entries on one topic may still be two lessons."""
        actions = first.profile.action_terms, second.profile.action_terms
        likeness = self.likeness(first, second)
        if not all(actions):
            return likeness
        return likeness + _WEIGHT_OF_ADVICE * (cosine(*map(self.weights.vector, actions)) - self.cosine(first, second))

    def closeness(self, vote: Vote, group: list[Vote]) -> float:
        return fmean([self.cosine(vote, member) for member in sample(group) if member is not vote] or [1])

    def are_one_lesson(self, first: list[Vote], second: list[Vote]) -> bool:
        return fmean(self.closeness(vote, second) for vote in sample(first)) >= _ONE_LESSON

    def are_independent(self, first: Vote, second: Vote) -> bool:
        if not first.voters.isdisjoint(second.voters):
            return False
        # In two files that began as one, an entry that was touched up since is still a copy.
        are_kin = second.source.path in first.kin
        return not are_kin or weigh(first.profile, second.profile, self.weights).phrasing < _NEAR_COPY

    def verdict(self, first: Profile, second: Profile) -> Verdict:
        return compare(first, second, PROMOTE, self.weights)

    def opposition(self, first: Profile, second: Profile) -> str | None:
        verdict = self.verdict(first, second)
        return verdict.reason if verdict.outcome == "conflict" else None

    def agreement(self, first: Profile, second: Profile) -> Agreement:
        verdict = self.verdict(first, second)
        return Agreement.SURE if verdict.outcome == "same" else Agreement(getattr(verdict, "firm", False))
