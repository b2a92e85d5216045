"""Gather linked votes into one group for each lesson, and rank the groups."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from statistics import fmean

from memsearch.compare.profiles import Vector, shared_words
from memsearch.distill.links import Likeness, Link
from memsearch.distill.votes import Vote, independent, may_be_one_project
from memsearch.text.terms import identifiers

LARGEST_SHOWN = 12
_LONGEST_PROMOTED_UNASKED = 2500
# Two groups join if their members are this alike on average, or one lesson would chain into the next.
_STRENGTH_WITHIN_A_GROUP = 0.22
# Below this two entries have nothing to do with each other, even if a third tells of both.
_STRENGTH_OF_STRANGERS = 0.05
# A pair that joins no group is still worth a look at the end of the list.
_STRENGTH_OF_A_LONE_PAIR = 0.17
_BONUS_FOR_MORE_PROJECTS = 0.25
_WEIGHT_OF_A_JUDGES_LEAN = 0.8
_COST_OF_A_PRIVATE_NAME = 0.02
_FEWEST_WORDS_SHOWN = 3


@dataclass(eq=False)
class Lesson:
    members: list[Vote]
    """The most typical first."""
    core: list[Vote] = field(default_factory=list)
    """Those that are surely the same, and fit to be promoted unasked. There may be none."""
    links: list[Link] = field(default_factory=list)
    """All that touch a member, the strongest first."""
    promise: float = 0

    def links_within(self, votes: Iterable[Vote]) -> list[Link]:
        inside = set(votes)
        return [link for link in self.links if link.first in inside and link.second in inside]


class _Groups:
    """No two votes that conflict, or that the judge set apart, ever come into one group."""

    def __init__(self, links: Sequence[Link]) -> None:
        self.of = {vote: Lesson([vote]) for link in links for vote in (link.first, link.second)}
        self._opponents = defaultdict[Vote, list[Vote]](list)
        for link in links:
            if link.outcome in ("conflict", "apart"):
                self._opponents[link.first].append(link.second)
                self._opponents[link.second].append(link.first)

    def lessons(self) -> list[Lesson]:
        return [lesson for lesson in dict.fromkeys(self.of.values()) if len(lesson.members) > 1]

    def join(self, link: Link) -> None:
        smaller, larger = sorted((self.of[link.first], self.of[link.second]), key=lambda group: len(group.members))
        opponents = (opponent for vote in smaller.members for opponent in self._opponents.get(vote, ()))
        if smaller is not larger and all(self.of[opponent] is not larger for opponent in opponents):
            larger.members += smaller.members
            larger.core += smaller.core
            self.of.update(dict.fromkeys(smaller.members, larger))


def group_votes(links: Sequence[Link], likeness: Likeness) -> list[Lesson]:
    """The best first. Votes that are the same make a core, and look-alikes gather around it or around each other."""
    groups = _Groups(links)
    for link in sorted(links, key=lambda link: not link.is_plain):
        if link.outcome == "same":
            groups.join(link)
    repeated = {vote for link in links if link.is_plain for vote in (link.first, link.second)}
    for lesson in groups.lessons():
        lesson.core = _core(lesson.members, repeated)
    unsettled = [link for link in links if link.outcome == "open"]
    for link in unsettled:
        if _belong_together(groups.of[link.first], groups.of[link.second], likeness):
            groups.join(link)
    for link in unsettled:
        is_lone = len(groups.of[link.first].members) == len(groups.of[link.second].members) == 1
        if is_lone and link.strength >= _STRENGTH_OF_A_LONE_PAIR:
            groups.join(link)
    for link in links:
        for lesson in {groups.of[link.first], groups.of[link.second]}:
            lesson.links.append(link)
    for lesson in (lessons := groups.lessons()):
        peers = lesson.members[:LARGEST_SHOWN]
        lesson.members.sort(key=lambda vote: -fmean(likeness.cosine(vote, peer) for peer in peers))
        lesson.promise = _promise(lesson, likeness)
    return sorted(lessons, key=lambda lesson: -lesson.promise)


def _core(same: list[Vote], repeated: set[Vote]) -> list[Vote]:
    fit = [vote for vote in same if vote.is_learned or (vote in repeated and vote.is_general)]
    fit = [vote for vote in fit if len(vote.profile.text) <= _LONGEST_PROMOTED_UNASKED]
    pairs = combinations(independent(fit)[:LARGEST_SHOWN], 2)
    return fit if not all(may_be_one_project(*pair) for pair in pairs) else []


def _belong_together(first: Lesson, second: Lesson, likeness: Likeness) -> bool:
    """Two cores are two lessons. A group grows no larger than a person will read, unless its core already is."""
    is_too_large = len(first.members) + len(second.members) > LARGEST_SHOWN >= len(first.core) + len(second.core)
    if first is second or (first.core and second.core) or is_too_large:
        return False
    pairs = product(first.members[:LARGEST_SHOWN], second.members[:LARGEST_SHOWN])
    strengths = [likeness.strength(*pair) for pair in pairs]
    return fmean(strengths) >= _STRENGTH_WITHIN_A_GROUP and min(strengths) >= _STRENGTH_OF_STRANGERS


def _promise(lesson: Lesson, likeness: Likeness) -> float:
    shown = shortlist(lesson.members)
    strengths = [likeness.strength(*pair) for pair in combinations(shown, 2) if pair[0].voters != pair[1].voters]
    breadth = 1 + _BONUS_FOR_MORE_PROJECTS * math.log(max(1, len(independent(shown)) - 1))
    leans = [link.ruling.lean for link in lesson.links_within(shown) if link.ruling]
    return (fmean(strengths) + max(strengths)) / 2 * breadth * (1 + _WEIGHT_OF_A_JUDGES_LEAN * fmean(leans or [0]))


def shortlist(members: list[Vote]) -> list[Vote]:
    """As many as a person will read, with every project heard before any is heard twice."""
    return list(dict.fromkeys([*independent(members), *members]))[:LARGEST_SHOWN]


def most_general_first(votes: list[Vote], likeness: Likeness) -> list[Vote]:
    """Put first the wording that the other projects share most, and that has the fewest names of its own project."""

    def generality(vote: Vote) -> tuple[bool, float, int]:
        said = vote.profile
        peers = [peer.profile for peer in votes[:LARGEST_SHOWN] if peer.voters != vote.voters]
        elsewhere = " ".join(peer.text for peer in peers).lower()
        names = (name for part in (said.title, said.cause, said.action) for name in identifiers(part))
        private = sum(name.lower() not in elsewhere for name in names)
        known = [set(peer.terms) for peer in peers] or [set()]
        parts = map(likeness.weights.vector, filter(None, (said.title_terms, said.cause_terms, said.action_terms)))
        shared = fmean(_share(part, terms) for part in parts for terms in known)
        return bool(said.action), shared - _COST_OF_A_PRIVATE_NAME * private, -len(said.text)

    best = max(votes[:LARGEST_SHOWN], key=generality)
    return [best, *(vote for vote in votes if vote is not best)]


def describe(votes: list[Vote], likeness: Likeness) -> str:
    counted = independent(votes)
    names = ", ".join(sorted(vote.project.name for vote in counted))
    words = shared_words([vote.profile for vote in counted], likeness.weights)
    if len(words) < _FEWEST_WORDS_SHOWN:
        words = shared_words([vote.profile for vote in counted[:2]], likeness.weights)
    return f"{len(counted)} projects ({names}) share: {', '.join(words) or 'few words'}"


def _share(vector: Vector, terms: set[str]) -> float:
    return math.fsum(weight * weight for term, weight in vector.items() if term in terms)
