"""Link each vote to its nearest neighbours in other projects, with a verdict by the rules and then by the judge."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memsearch.compare import PROMOTE, Verdict, compare
from memsearch.compare.candidates import are_terse, candidate_pairs, denial_pairs
from memsearch.compare.judge import Judge, Ruling, Side, checked_wording
from memsearch.compare.profiles import Profile, Vector, Weights, cosine, text_profile
from memsearch.distill.votes import Vote
from memsearch.parallel import on_every_core

_CANDIDATES_PER_VOTE = 30
_LINKS_PER_VOTE = 8
_JUDGED_PER_VOTE = 5
# A lesson that ten projects share has 45 strong links, so its later ones give way to the first of other lessons.
_WEIGHT_OF_EACH_LATER_LINK = 0.95
# The rules settle only pairs that share many words, and read a pair slowly.
_COSINE_FOR_THE_RULES = 0.35
_SECONDS_PER_VERDICT = 0.001
_NO_COLLECTION = Weights(())
_WEAKEST_LINK = 0.15
# In two files that began as one, an entry that is this alike was copied and then touched up.
_COSINE_OF_A_COPY = 0.7

# Among the entries of two or three projects, the very subject that they share would pass for a common word.
_SMALLEST_COLLECTION = 1000
# Short entries share words by chance. A pair whose shorter entry has this many terms counts half.
_TERMS_FOR_HALF_WEIGHT = 8
# Instruction files borrow from each other, and a description teaches less than advice.
_WEIGHT_OF_THE_UNLEARNED = 0.6


class Likeness:
    """How alike two votes are, by their words. It orders and groups, and never decides that two are the same."""

    def __init__(self, votes: Sequence[Vote]) -> None:
        padding = [text_profile("")] * (_SMALLEST_COLLECTION - len(votes))
        self.weights = Weights([*(vote.profile for vote in votes), *padding])
        self.vectors = {vote: self.weights.vector(vote.profile.terms) for vote in votes}

    def cosine(self, first: Vote, second: Vote) -> float:
        return cosine(self.vectors[first], self.vectors[second])

    def strength(self, first: Vote, second: Vote) -> float:
        """How likely the two are to be one lesson that is worth having, from 0 to 1."""
        weight = 1 if first.is_learned and second.is_learned else _WEIGHT_OF_THE_UNLEARNED
        return weight * beyond_chance(self.vectors[first], self.vectors[second])


def by_the_rules(first: Profile, second: Profile) -> Verdict:
    """It depends on the two entries alone, so that every machine decides alike."""
    return compare(first, second, PROMOTE, _NO_COLLECTION)


def beyond_chance(first: Vector, second: Vector) -> float:
    """The cosine, scaled down for short entries."""
    terms = min(len(first), len(second))
    return cosine(first, second) * terms / (terms + _TERMS_FOR_HALF_WEIGHT)


class Link(NamedTuple):
    """Two votes of different projects. An "open" link is for a person to settle, and only a judge says "apart"."""

    first: Vote
    second: Vote
    strength: float
    outcome: Literal["same", "conflict", "apart", "open"] = "open"
    reason: str = ""
    is_plain: bool = False
    """Whether they are the same in the same words."""
    ruling: Ruling | None = None
    wording: str | None = None


def find_links(votes: Sequence[Vote], likeness: Likeness) -> list[Link]:
    """By the rules alone, the strongest first."""
    nearest = dict.fromkeys(_nearest_pairs(votes, likeness))
    advising = [vote for vote in votes if vote.advises]
    # "Always X" and "Never X" may come with stories that share no word.
    denials = {(advising[min(pair)], advising[max(pair)]): None for pair in denial_pairs([v.profile for v in advising])}
    pairs = [pair for pair in nearest | denials if _are_independent(*pair, likeness)]
    close = [pair for pair in pairs if pair in denials or _are_close(*pair, likeness)]
    found = on_every_core(
        by_the_rules, [(first.profile, second.profile) for first, second in close], _SECONDS_PER_VERDICT
    )
    verdicts = dict(zip(close, found, strict=True))
    links = (_with_verdict(Link(*pair, likeness.strength(*pair)), verdicts.get(pair)) for pair in pairs)
    kept = (link for link in links if link.outcome != "open" or link.strength >= _WEAKEST_LINK)
    return sorted(kept, key=lambda link: -link.strength)


def judged(links: Sequence[Link], judge: Judge) -> list[Link]:
    """The judge first vets what the rules would promote in other words, and then takes the best open links."""
    places = defaultdict[Vote, int](int)
    vetted, worth = [], {}
    for link in links:
        votes = link.first, link.second
        if link.is_plain or not all(judge.may_see(vote.source, vote.entry) for vote in votes):
            continue
        if link.outcome == "same":
            vetted.append(link)
        elif link.outcome == "open" and (place := min(places[vote] for vote in votes)) < _JUDGED_PER_VOTE:
            worth[link] = link.strength * _WEIGHT_OF_EACH_LATER_LINK**place
        for vote in votes:
            places[vote] += 1
    asked = vetted + sorted(worth, key=lambda link: -worth[link])
    rulings = judge.ask([(Side.of(link.first.entry), Side.of(link.second.entry)) for link in asked])
    ruled = {link: _with_ruling(link, ruling, judge) for link, ruling in zip(asked, rulings, strict=True) if ruling}
    return [ruled.get(link, link) for link in links]


def _nearest_pairs(votes: Sequence[Vote], likeness: Likeness) -> Iterator[tuple[Vote, Vote]]:
    profiles, owners = [vote.profile for vote in votes], [vote.voters for vote in votes]
    vectors = [likeness.vectors[vote] for vote in votes]
    neighbours = defaultdict[int, list[tuple[float, int, int]]](list)
    for one, other in candidate_pairs(profiles, owners=owners, neighbours=_CANDIDATES_PER_VOTE, overlap=0.1):
        if (alike := cosine(vectors[one], vectors[other])) >= _WEAKEST_LINK:
            neighbours[one].append((-alike, one, other))
            neighbours[other].append((-alike, one, other))
    for pairs in neighbours.values():
        yield from ((votes[one], votes[other]) for _, one, other in heapq.nsmallest(_LINKS_PER_VOTE, pairs))


def _are_independent(first: Vote, second: Vote, likeness: Likeness) -> bool:
    is_copy = second.source.path in first.kin and likeness.cosine(first, second) >= _COSINE_OF_A_COPY
    return first.voters.isdisjoint(second.voters) and not is_copy


def _are_close(first: Vote, second: Vote, likeness: Likeness) -> bool:
    """In a statement of a few words, one typo takes most of the cosine."""
    return are_terse(first.profile, second.profile) or likeness.cosine(first, second) >= _COSINE_FOR_THE_RULES


def _with_verdict(link: Link, verdict: Verdict | None) -> Link:
    if verdict and verdict.outcome == "conflict":
        return link._replace(outcome="conflict", reason=verdict.reason)
    return link._replace(outcome="same", is_plain=verdict.plain) if verdict and verdict.outcome == "same" else link


def _with_ruling(link: Link, ruling: Ruling, judge: Judge) -> Link:
    if not judge.may_act:
        return link._replace(ruling=ruling)
    link = link._replace(ruling=ruling, reason=judge.explain(ruling))
    if ruling.is_same:
        wording = checked_wording(ruling.text, [link.first.entry, link.second.entry], "promote")
        return link._replace(outcome="same", wording=wording)
    return link._replace(outcome="conflict" if ruling.is_conflict else "apart" if ruling.is_apart else "open")
