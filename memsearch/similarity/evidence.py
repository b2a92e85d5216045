"""Measure how alike two entries are, part by part. What counts as enough is for each pass to say."""

from itertools import pairwise
from typing import NamedTuple

from memsearch.similarity.profiles import Profile
from memsearch.similarity.terms import spellings
from memsearch.similarity.weights import Vector, Weights, cosine
from memsearch.text.credentials import mask

_LONGEST_SHOWN = 30


class Evidence(NamedTuple):
    """Each score runs from 0 to 1, and is None when either entry lacks that part.

    `overall` covers the whole entry, and `phrasing` is the share of the shorter one's word pairs that the other has.
    """

    overall: float
    title: float | None
    cause: float | None
    action: float | None
    phrasing: float


def compare(first: Profile, second: Profile, weights: Weights) -> Evidence:
    def part(one: tuple[str, ...], other: tuple[str, ...]) -> float | None:
        return cosine(weights.vector(one), weights.vector(other)) if one and other else None

    phrases = _phrases(first), _phrases(second)
    return Evidence(
        overall=cosine(whole_vector(first, weights), whole_vector(second, weights)),
        title=part(first.title_terms, second.title_terms),
        cause=part(first.cause_terms, second.cause_terms),
        action=part(first.action_terms, second.action_terms),
        phrasing=len(phrases[0] & phrases[1]) / max(1, min(map(len, phrases))),
    )


def whole_vector(profile: Profile, weights: Weights) -> Vector:
    """The cosine of two of these is `Evidence.overall`: a cheap first test before `compare`."""
    return weights.vector(profile.terms)


def shared_words(profiles: list[Profile], weights: Weights, limit: int = 4) -> list[str]:
    """The most telling words that all the entries have, as the first one spells them. Never a credential."""
    vectors = [whole_vector(profile, weights) for profile in profiles]
    spelt = spellings(mask(profiles[0].text))
    readable = (term for term, word in spelt.items() if len(word) <= _LONGEST_SHOWN and not word.isdecimal())
    common = [term for term in readable if all(term in vector for vector in vectors)]
    common.sort(key=lambda term: (-min(vector[term] for vector in vectors), term))
    return list({spelt[term].lower(): spelt[term] for term in common}.values())[:limit]


def _phrases(profile: Profile) -> set[tuple[str, str]]:
    return {*pairwise(profile.cause_terms), *pairwise(profile.action_terms)}
