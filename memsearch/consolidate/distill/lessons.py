"""Find, by rules alone, the lessons that several projects share, and those on which they disagree."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

from memsearch.compare import PROMOTE, Verdict, compare
from memsearch.compare.candidates import are_terse, candidate_pairs, denial_pairs
from memsearch.compare.profiles import Profile, Weights, cosine, shared_words, text_profile
from memsearch.consolidate.distill.voters import LONGEST_LESSON, Vote, Voters, independent
from memsearch.parallel import on_every_core
from memsearch.text.markup import plain
from memsearch.text.terms import identifiers

_LARGEST_SHOWN = 12
_CANDIDATES_PER_VOTE = 30
_LINKS_PER_VOTE = 8
_SECONDS_PER_VERDICT = 0.001
_NO_COLLECTION = Weights(())
# Among the entries of two or three projects, the very subject that they share would pass for a common word.
_SMALLEST_COLLECTION = 1000
# Short entries share words by chance. A pair whose shorter entry has this many terms counts half.
_TERMS_FOR_HALF_WEIGHT = 8
# Instruction files borrow from each other, and a description teaches less than advice.
_WEIGHT_OF_THE_UNLEARNED = 0.6
_WEAKEST_LINK = 0.15
# The rules settle only pairs that share many words, and read a pair slowly.
_COSINE_FOR_THE_RULES = 0.35
# In two files that began as one, an entry that is this alike was copied and then touched up.
_COSINE_OF_A_COPY = 0.7
# Two groups join if their members are this alike on average, or one lesson would chain into the next.
_STRENGTH_WITHIN_A_GROUP = 0.22
# Below this two entries have nothing to do with each other, even if a third tells of both.
_STRENGTH_OF_STRANGERS = 0.05
# A pair that joins no group is still worth a look at the end of the list.
_STRENGTH_OF_A_LONE_PAIR = 0.17
_BONUS_FOR_MORE_PROJECTS = 0.25
_COST_OF_A_PRIVATE_NAME = 0.02
_FEWEST_WORDS_SHOWN = 3
_ABOUT_THE_PROJECT = re.compile(
    r"(?i)\b(?:this|the|our) (?:project|repo|repository|app|application|codebase)\b|^[^:：]{1,30}[:：].{0,40}$|^[!-~]+$"
)


class Lesson(NamedTuple):
    members: list[Vote]
    """The most typical first."""
    core: list[Vote]
    """Those that are surely the same, and fit to be promoted unasked. There may be none."""
    rank: float
    is_disputed: bool


class Lessons:
    """Likeness orders and groups the votes. Only `by_the_rules` decides that two are the same."""

    def __init__(self, voters: Voters) -> None:
        votes = voters.votes
        padding = [text_profile("")] * (_SMALLEST_COLLECTION - len(votes))
        self._weights = Weights([*(vote.profile for vote in votes), *padding])
        self._vectors = {vote: self._weights.vector(vote.profile.terms) for vote in votes}
        advising = [vote for vote in votes if vote.advises]
        # "Always X" and "Never X" may come with stories that share no word.
        opposed = denial_pairs([vote.profile for vote in advising])
        denials = dict.fromkeys((advising[min(pair)], advising[max(pair)]) for pair in opposed)
        pairs = [
            pair for pair in dict.fromkeys(self._nearest(votes)) | denials if self._were_learned_apart(*pair, voters)
        ]
        self._pairs = sorted(pairs, key=lambda pair: -self._strength(*pair))
        close = [pair for pair in self._pairs if pair in denials or self._are_close(*pair)]
        profiles = [(first.profile, second.profile) for first, second in close]
        self._verdicts = dict(zip(close, on_every_core(by_the_rules, profiles, _SECONDS_PER_VERDICT), strict=True))
        self._groups = {vote: [vote] for pair in pairs for vote in pair}
        self._opponents = defaultdict[Vote, list[Vote]](list)
        for first, second in self._judged("conflict"):
            self._opponents[first].append(second)
            self._opponents[second].append(first)
        self._cores = self._gather()

    def shared(self) -> list[Lesson]:
        """The best first."""
        lessons = []
        for members in {id(group): group for group in self._groups.values() if len(group) > 1}.values():
            peers = members[:_LARGEST_SHOWN]
            members.sort(key=lambda vote: -fmean(self._cosine(vote, peer) for peer in peers))
            core = [vote for vote in members if vote in self._cores]
            is_disputed = any(self._opponents.get(vote) for vote in core or members)
            lessons.append(Lesson(members, core, self._rank(members), is_disputed))
        return sorted(lessons, key=lambda lesson: -lesson.rank)

    def conflicts(self) -> Iterator[tuple[list[Vote], Verdict]]:
        """One for each two lessons. Two instruction files that differ are two people's choices, not lessons."""
        reported = set()
        for pair in self._judged("conflict"):
            sides = frozenset(id(self._groups[vote]) for vote in pair)
            if sides not in reported and any(vote.kind != "rule" for vote in pair):
                reported.add(sides)
                yield list(pair), self._verdicts[pair]

    def most_general_first(self, votes: list[Vote]) -> list[Vote]:
        """Put first the wording that the others share most, and that has the fewest names of its own project."""

        def generality(vote: Vote) -> tuple[bool, float, int]:
            said = vote.profile
            peers = [peer.profile for peer in votes[:_LARGEST_SHOWN] if peer.voters != vote.voters]
            elsewhere = " ".join(peer.text for peer in peers).lower()
            private = sum(name.lower() not in elsewhere for name in identifiers(said.body))
            parts = [self._weights.vector(part) for part in (said.cause_terms, said.action_terms) if part] or [{}]
            known = [set(peer.terms) for peer in peers] or [set()]
            shared = fmean(
                math.fsum(part[term] ** 2 for term in part.keys() & terms) for part in parts for terms in known
            )
            return bool(said.action), shared - _COST_OF_A_PRIVATE_NAME * private, -len(said.text)

        best = max(votes[:_LARGEST_SHOWN], key=generality)
        return [best, *(vote for vote in votes if vote is not best)]

    def describe(self, votes: list[Vote]) -> str:
        counted = independent(votes)
        words = shared_words([vote.profile for vote in counted], self._weights)
        if len(words) < _FEWEST_WORDS_SHOWN:
            words = shared_words([vote.profile for vote in counted[:2]], self._weights)
        return f"{len(counted)} projects ({project_names(counted)}) share: {', '.join(words) or 'few words'}"

    def _gather(self) -> set[Vote]:
        """Votes that are the same make a core, and look-alikes gather around it or around each other."""
        same = self._judged("same")
        for pair in sorted(same, key=lambda pair: not self._verdicts[pair].plain):
            self._join(*pair)
        repeated = {vote for pair in same if self._verdicts[pair].plain for vote in pair}
        cores = {vote for pair in same for vote in pair if _is_general(vote, is_repeated=vote in repeated)}
        unsettled = [pair for pair in self._pairs if self._strength(*pair) >= _WEAKEST_LINK]
        for first, second in unsettled:
            if self._belong_together(self._groups[first], self._groups[second], cores):
                self._join(first, second)
        # Two lessons of a few words are never strong, however alike they are.
        alike = {pair for pair in self._judged("unsure") if all(vote.is_learned for vote in pair)}
        for pair in self._pairs:
            is_lone = all(len(self._groups[vote]) == 1 for vote in pair)
            if is_lone and (pair in alike or self._strength(*pair) >= _STRENGTH_OF_A_LONE_PAIR):
                self._join(*pair)
        return cores

    def _join(self, first: Vote, second: Vote) -> None:
        """No two votes that conflict ever come into one group."""
        smaller, larger = sorted((self._groups[first], self._groups[second]), key=len)
        opponents = (opponent for vote in smaller for opponent in self._opponents.get(vote, ()))
        if smaller is not larger and all(self._groups[opponent] is not larger for opponent in opponents):
            larger += smaller
            self._groups.update(dict.fromkeys(smaller, larger))

    def _belong_together(self, first: list[Vote], second: list[Vote], cores: set[Vote]) -> bool:
        """Two cores are two lessons. A group grows no larger than a person will read, unless its core already is."""
        sure = len(cores.intersection(first)), len(cores.intersection(second))
        if first is second or all(sure) or len(first) + len(second) > _LARGEST_SHOWN >= sum(sure):
            return False
        strengths = [self._strength(*pair) for pair in product(first[:_LARGEST_SHOWN], second[:_LARGEST_SHOWN])]
        return fmean(strengths) >= _STRENGTH_WITHIN_A_GROUP and min(strengths) >= _STRENGTH_OF_STRANGERS

    def _rank(self, members: list[Vote]) -> float:
        shown = shortlist(members)
        strengths = [self._strength(*pair) for pair in combinations(shown, 2) if pair[0].voters != pair[1].voters]
        breadth = 1 + _BONUS_FOR_MORE_PROJECTS * math.log(max(1, len(independent(shown)) - 1))
        return min(1.0, (fmean(strengths) + max(strengths)) / 2 * breadth) if strengths else 0

    def _judged(self, outcome: str) -> list[tuple[Vote, Vote]]:
        return [pair for pair, verdict in self._verdicts.items() if verdict.outcome == outcome]

    def _nearest(self, votes: Sequence[Vote]) -> Iterator[tuple[Vote, Vote]]:
        profiles, owners = [vote.profile for vote in votes], [vote.voters for vote in votes]
        neighbours = defaultdict[int, list[tuple[float, int, int]]](list)
        for one, other in candidate_pairs(profiles, owners=owners, neighbours=_CANDIDATES_PER_VOTE, overlap=0.1):
            if (alike := self._cosine(votes[one], votes[other])) >= _WEAKEST_LINK:
                neighbours[one].append((-alike, one, other))
                neighbours[other].append((-alike, one, other))
        for pairs in neighbours.values():
            yield from ((votes[one], votes[other]) for _, one, other in heapq.nsmallest(_LINKS_PER_VOTE, pairs))

    def _were_learned_apart(self, first: Vote, second: Vote, voters: Voters) -> bool:
        """Whether each was learned without the other."""
        one, other = (vote.passage.place.source.path for vote in (first, second))
        is_copy = other in voters.began_as.get(one, ()) and self._cosine(first, second) >= _COSINE_OF_A_COPY
        return first.voters.isdisjoint(second.voters) and not is_copy

    def _are_close(self, first: Vote, second: Vote) -> bool:
        """In a statement of a few words, one word takes most of the cosine."""
        return are_terse(first.profile, second.profile) or self._cosine(first, second) >= _COSINE_FOR_THE_RULES

    def _cosine(self, first: Vote, second: Vote) -> float:
        return cosine(self._vectors[first], self._vectors[second])

    def _strength(self, first: Vote, second: Vote) -> float:
        """How likely the two are to be one lesson that is worth having, from 0 to 1."""
        terms = min(len(self._vectors[first]), len(self._vectors[second]))
        weight = 1 if first.is_learned and second.is_learned else _WEIGHT_OF_THE_UNLEARNED
        return weight * self._cosine(first, second) * terms / (terms + _TERMS_FOR_HALF_WEIGHT)


def by_the_rules(first: Profile, second: Profile) -> Verdict:
    """It depends on the two entries alone, so that every machine decides alike."""
    return compare(first, second, PROMOTE, _NO_COLLECTION)


def shortlist(votes: Sequence[Vote]) -> list[Vote]:
    """As many as a person will read, with every project heard before any is heard twice."""
    return list(dict.fromkeys([*independent(votes), *votes]))[:_LARGEST_SHOWN]


def project_names(votes: Iterable[Vote]) -> str:
    return ", ".join(sorted({vote.project.name for vote in votes}))


def _is_general(vote: Vote, *, is_repeated: bool) -> bool:
    """Whether it may hold elsewhere, unlike an instruction file's rule, a step or a note like "Framework: React"."""
    if len(vote.profile.text) > LONGEST_LESSON or vote.kind == "rule" or vote.is_step:
        return False
    is_statement = not (vote.passage.quote or _ABOUT_THE_PROJECT.search(plain(vote.profile.body)))
    return vote.is_learned or (is_repeated and is_statement)
