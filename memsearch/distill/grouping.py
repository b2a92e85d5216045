"""Gather votes into groups, one for each lesson, and keep apart those that contradict each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from memsearch.distill.agreement import Judge, sample
from memsearch.distill.opposition import flat_denials, opposition
from memsearch.distill.votes import Vote
from memsearch.similarity.candidates import candidate_pairs

_NEIGHBOURS = 10
_LINKED = 0.30
# Members must be this alike on average, or one lesson would chain into the next.
_COHERENT = 0.27
# A large group is more likely to be a whole topic, so it must be tighter.
_TIGHTER_PER_MEMBER = 0.006
_TIGHTEST = 0.40
_SAME_SUBJECT = 0.38
_CONFLICT_CHECKS_PER_VOTE = 2


class Conflict(NamedTuple):
    first: Vote
    second: Vote
    reason: str


class Grouping(NamedTuple):
    groups: list[list[Vote]]
    conflicts: list[Conflict]


def group_votes(votes: Sequence[Vote], judge: Judge) -> Grouping:
    """Average linkage, strongest link first. Votes that match nothing are in no group."""
    links = sorted(_links(votes, judge), key=lambda link: -link[0])
    conflicts = [*_conflicts(links, judge), *_denials(votes, judge)]
    group_of = {vote: [vote] for _, *pair in links for vote in pair}
    opponents: dict[Vote, list[Vote]] = {}
    for first, second, _ in conflicts:
        opponents.setdefault(first, []).append(second)
        opponents.setdefault(second, []).append(first)
    for likeness, first, second in links:
        smaller, larger = sorted((group_of[first], group_of[second]), key=len)
        if likeness < _LINKED or smaller is larger:
            continue
        if any(group_of.get(opponent) is larger for vote in smaller for opponent in opponents.get(vote, ())):
            continue
        needed = min(_TIGHTEST, _COHERENT + _TIGHTER_PER_MEMBER * (len(smaller) + len(larger) - 4))
        if fmean(judge.likeness(*pair) for pair in product(sample(smaller), sample(larger))) >= needed:
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    return Grouping([group for vote, group in group_of.items() if group[0] is vote and len(group) > 1], conflicts)


def _links(votes: Sequence[Vote], judge: Judge) -> Iterator[tuple[float, Vote, Vote]]:
    profiles, owners = [vote.profile for vote in votes], [vote.voters for vote in votes]
    for one, other in candidate_pairs(profiles, owners=owners, neighbours=_NEIGHBOURS):
        first, second = votes[one], votes[other]
        if judge.cosine(first, second) >= _LINKED and judge.are_independent(first, second):
            yield judge.likeness(first, second), first, second


def _conflicts(links: list[tuple[float, Vote, Vote]], judge: Judge) -> Iterator[Conflict]:
    """Reading for a contradiction is slow, so each vote is read against its closest look-alikes only."""
    checks = Counter[Vote]()
    for _, first, second in links:
        if first.profile == second.profile or min(checks[first], checks[second]) >= _CONFLICT_CHECKS_PER_VOTE:
            continue
        if judge.cosine(first, second) >= _SAME_SUBJECT:
            checks.update((first, second))
            if reason := opposition(first.profile, second.profile):
                yield Conflict(first, second, reason)


def _denials(votes: Sequence[Vote], judge: Judge) -> Iterator[Conflict]:
    """One opponent for each vote is enough to stop its promotion."""
    opposed = set()
    for first, second in flat_denials(votes):
        if first in opposed or not judge.are_independent(first, second):
            continue
        if reason := opposition(first.profile, second.profile):
            opposed.add(first)
            yield Conflict(first, second, reason)
