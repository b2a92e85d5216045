"""Gather votes into one group for each lesson, and weigh each group."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

from memsearch.compare.candidates import candidate_pairs, denial_pairs
from memsearch.compare.profiles import Vector, shared_words
from memsearch.distill.agreement import Agreement, Judge, sample
from memsearch.distill.votes import Vote, independent
from memsearch.text.terms import identifiers

_NEIGHBOURS = 10
_LINKED = 0.30
# Members must be this alike on average, or one lesson would chain into the next.
_COHERENT = 0.27
# A large group is more likely to be a whole topic, so it must be tighter.
_TIGHTER_PER_MEMBER = 0.006
_TIGHTEST = 0.40
_SAME_SUBJECT = 0.38
_CONFLICT_CHECKS_PER_VOTE = 2

LARGEST_SHOWN = 12
_FEWEST_WORDS_SHOWN = 3
_LONGEST_PROMOTED_UNASKED = 2500
_WORTH_COMPARING = 0.4
_COMPARISONS_PER_GROUP = 200
_ALIKE_WITHIN_A_CORE = 0.36
# A vote that is this much closer to another member than to the centre of a core is probably that other lesson.
_CLOSER_ELSEWHERE = 0.1
_PROJECTS_THAT_MAKE_FIRM_ENOUGH = 3
_COST_OF_A_PRIVATE_NAME = 0.02
_BONUS_FOR_MORE_PROJECTS = 0.25
# Instruction files borrow from each other, and a description teaches less than advice.
_WEIGHT_OF_THE_UNLEARNED = 0.55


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
            if reason := judge.opposition(first.profile, second.profile):
                yield Conflict(first, second, reason)


def _denials(votes: Sequence[Vote], judge: Judge) -> Iterator[Conflict]:
    """One opponent for each vote is enough to stop its promotion."""
    opposed = set()
    advising = [vote for vote in votes if vote.advises]
    for one, other in denial_pairs([vote.profile for vote in advising]):
        first, second = advising[one], advising[other]
        if first in opposed or not judge.are_independent(first, second):
            continue
        if reason := judge.opposition(first.profile, second.profile):
            opposed.add(first)
            yield Conflict(first, second, reason)


@dataclass(frozen=True)
class Lesson:
    """`members` start with the most typical. `core` are those that need no second opinion, and may be none."""

    members: list[Vote]
    core: list[Vote]
    promise: float


def lessons_in(group: list[Vote], judge: Judge) -> list[Lesson]:
    """Usually one. A group with two separate cores is a topic, and is split between them."""
    members = _most_typical_first(group, judge)
    core = _core(members, judge)
    rest = [vote for vote in members if vote not in core] if 0 < len(core) <= LARGEST_SHOWN else []
    rival = _core(rest, judge)
    if not rival or judge.are_one_lesson(core, rival):
        return [_lesson(members, core, judge)]
    undecided = set(rest).difference(rival)
    near = {v for v in undecided if judge.closeness(v, core) >= judge.closeness(v, rival)}
    halves = ([*core, *(v for v in rest if v in near)], core), ([v for v in rest if v not in near], rival)
    return [_lesson(_most_typical_first(half, judge), sure, judge) for half, sure in halves]


def shortlist(members: list[Vote]) -> list[Vote]:
    """As many as a person will read, with every project heard before any is heard twice."""
    return list(dict.fromkeys([*independent(members), *members]))[:LARGEST_SHOWN]


def most_general_first(votes: list[Vote], judge: Judge) -> list[Vote]:
    """The wording that says least that only its own project says, and names the fewest things of that project."""

    def generality(vote: Vote) -> tuple[bool, float, int]:
        said = vote.profile
        peers = [peer.profile for peer in sample(votes) if peer.voters != vote.voters]
        elsewhere = " ".join(peer.text for peer in peers).lower()
        private = sum(
            name.lower() not in elsewhere
            for part in (said.title, said.cause, said.action)
            for name in identifiers(part)
        )
        known = [set(peer.terms) for peer in peers] or [set()]
        parts = filter(None, (said.title_terms, said.cause_terms, said.action_terms))
        shared = fmean(_share(judge.weights.vector(part), terms) for part in parts for terms in known)
        return bool(said.action), shared - _COST_OF_A_PRIVATE_NAME * private, -len(said.text)

    best = max(votes[:LARGEST_SHOWN], key=generality)
    return [best, *(vote for vote in votes if vote is not best)]


def describe(votes: list[Vote], judge: Judge) -> str:
    counted = independent(votes)
    names = ", ".join(sorted(vote.project.name for vote in counted))
    words = shared_words([vote.profile for vote in counted], judge.weights)
    if len(words) < _FEWEST_WORDS_SHOWN:
        words = shared_words([vote.profile for vote in counted[:2]], judge.weights)
    return f"{len(counted)} projects ({names}) share: {', '.join(words)}"


def _share(vector: Vector, terms: set[str]) -> float:
    return math.fsum(weight * weight for term, weight in vector.items() if term in terms)


def _most_typical_first(group: list[Vote], judge: Judge) -> list[Vote]:
    return sorted(group, key=lambda vote: -judge.closeness(vote, group))


def _lesson(members: list[Vote], core: list[Vote], judge: Judge) -> Lesson:
    return Lesson(members, core, _promise(shortlist(members), judge))


def _core(members: list[Vote], judge: Judge) -> list[Vote]:
    """The largest set that agrees with one of its members, on the action above all."""
    eligible = [v for v in members if v.is_learned and len(v.profile.text) <= _LONGEST_PROMOTED_UNASKED]
    typical = shortlist(eligible)
    # Reading a pair for doubts is slow, so a large group is tried around fewer centres.
    centres = typical[: max(1, _COMPARISONS_PER_GROUP // max(1, len(eligible)))]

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

    def best_match(vote: Vote) -> float:
        return max((judge.cosine(vote, other) for other in typical if other.voters != vote.voters), default=0)

    def around(centre: Vote) -> list[Vote]:
        core = [centre]
        for vote in sorted(eligible, key=lambda vote: -judge.cosine(centre, vote)):
            level = agreement(centre, vote)
            if level is Agreement.FIRM and best_match(vote) > judge.cosine(centre, vote) + _CLOSER_ELSEWHERE:
                continue
            if level and all(judge.cosine(vote, member) >= _ALIKE_WITHIN_A_CORE for member in sample(core)):
                core.append(vote)
        counted = independent(core)
        is_sure = any(agreement(centre, vote) is Agreement.SURE for vote in core[1:])
        return core if is_sure or len(counted) >= _PROJECTS_THAT_MAKE_FIRM_ENOUGH else []

    cores = []
    for centre in centres:
        cores.append(around(centre))
        if len(cores[-1]) == len(eligible):
            break
    return max(cores, key=lambda core: (len(independent(core)), len(core)), default=[])


def _may_be_one_repository(first: Vote, second: Vote) -> bool:
    """Two tools' stores in the home folder, neither of which says whose it is."""
    are_unplaced = first.project.unplaced and second.project.unplaced
    return are_unplaced and first.source.store.layout.format != second.source.store.layout.format


def _promise(votes: list[Vote], judge: Judge) -> float:
    scores = [judge.promise(*pair) for pair in combinations(votes, 2) if pair[0].voters != pair[1].voters]
    projects = len(independent(votes))
    learned = len(independent([vote for vote in votes if vote.is_learned]))
    breadth = 1 + _BONUS_FOR_MORE_PROJECTS * math.log(max(1, projects - 1))
    return (fmean(scores) + max(scores)) / 2 * breadth * (1 if learned > 1 else _WEIGHT_OF_THE_UNLEARNED)
