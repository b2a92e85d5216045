"""Weigh one group: which members are the same lesson beyond doubt, which says it best, and how promising it is."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from statistics import fmean

from memsearch.distill.agreement import Agreement, Judge
from memsearch.distill.grouping import sample
from memsearch.distill.votes import Vote, independent
from memsearch.similarity.evidence import shared_words
from memsearch.similarity.terms import identifiers

LARGEST_SHOWN = 12
_LONGEST_PROMOTED_UNASKED = 2500
_WORTH_COMPARING = 0.4
_ALIKE_WITHIN_A_CORE = 0.36
_PROJECTS_THAT_MAKE_FIRM_ENOUGH = 3
_COST_OF_A_PRIVATE_NAME = 0.02
_BONUS_FOR_MORE_PROJECTS = 0.25
# Instruction files borrow from each other, and a description teaches less than advice.
_WEIGHT_OF_THE_UNLEARNED = 0.55


@dataclass(frozen=True)
class Lesson:
    """`members` start with the most typical. `core` are those that need no second opinion, and may be none."""

    members: list[Vote]
    core: list[Vote]
    promise: float


def weigh(group: list[Vote], judge: Judge) -> Lesson:
    peers = sample(group)
    members = sorted(group, key=lambda vote: -fmean(judge.cosine(vote, peer) for peer in peers if peer is not vote))
    return Lesson(members, _core(members, judge), _promise(shortlist(members), judge))


def shortlist(members: list[Vote]) -> list[Vote]:
    """As many as a person will read, with every project heard before any is heard twice."""
    return list(dict.fromkeys([*independent(members), *members]))[:LARGEST_SHOWN]


def most_general_first(votes: list[Vote], judge: Judge) -> list[Vote]:
    """The wording closest to the others' that names the fewest things of its own project."""

    def generality(vote: Vote) -> tuple[bool, float, int]:
        peers = [peer for peer in sample(votes) if peer.voters != vote.voters] or [vote]
        elsewhere = " ".join(peer.profile.text for peer in peers).lower()
        private = sum(name.lower() not in elsewhere for name in identifiers(vote.profile.text))
        closeness = fmean(judge.cosine(vote, peer) for peer in peers)
        return bool(vote.profile.action), closeness - _COST_OF_A_PRIVATE_NAME * private, -len(vote.profile.text)

    best = max(votes[:LARGEST_SHOWN], key=generality)
    return [best, *(vote for vote in votes if vote is not best)]


def describe(votes: list[Vote], judge: Judge) -> str:
    counted = independent(votes)
    names = ", ".join(sorted(vote.project.name for vote in counted))
    words = shared_words([vote.profile for vote in counted], judge.weights)
    words = words or shared_words([vote.profile for vote in counted[:2]], judge.weights)
    return f"{len(counted)} projects ({names}) share: {', '.join(words)}"


def _core(members: list[Vote], judge: Judge) -> list[Vote]:
    """The largest set that agrees with one of its members, on the action above all."""
    eligible = [v for v in members if v.may_be_promoted_unasked and len(v.profile.text) <= _LONGEST_PROMOTED_UNASKED]

    @cache
    def agreement(first: Vote, second: Vote) -> Agreement:
        if first.entry.fingerprint > second.entry.fingerprint:
            return agreement(second, first)
        if judge.cosine(first, second) < _WORTH_COMPARING or not judge.are_independent(first, second):
            return Agreement.UNCLEAR
        return (
            Agreement.UNCLEAR
            if _may_be_one_repository(first, second)
            else judge.agreement(first.profile, second.profile)
        )

    def around(centre: Vote) -> list[Vote]:
        core = [centre]
        for vote in sorted(eligible, key=lambda vote: -judge.cosine(centre, vote)):
            if agreement(centre, vote) and all(judge.cosine(vote, m) >= _ALIKE_WITHIN_A_CORE for m in sample(core)):
                core.append(vote)
        counted = independent(core)
        is_sure = any(agreement(centre, vote) is Agreement.SURE for vote in core[1:])
        return core if is_sure or len(counted) >= _PROJECTS_THAT_MAKE_FIRM_ENOUGH else []

    return max(map(around, shortlist(eligible)), key=lambda core: (len(independent(core)), len(core)), default=[])


def _may_be_one_repository(first: Vote, second: Vote) -> bool:
    """Two tools' stores in the home folder, neither of which says whose it is."""
    are_homeless = first.project.homeless and second.project.homeless
    return are_homeless and first.source.store.layout.name != second.source.store.layout.name


def _promise(votes: list[Vote], judge: Judge) -> float:
    scores = [judge.likeness(*pair) for pair in combinations(votes, 2) if pair[0].voters != pair[1].voters]
    projects = len(independent(votes))
    learned = len(independent([vote for vote in votes if vote.kind != "rule" and vote.advises]))
    breadth = 1 + _BONUS_FOR_MORE_PROJECTS * math.log(max(1, projects - 1))
    return (fmean(scores) + max(scores)) / 2 * breadth * (1 if learned > 1 else _WEIGHT_OF_THE_UNLEARNED)
