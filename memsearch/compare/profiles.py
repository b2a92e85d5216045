"""An entry as the comparisons see it, and how much its terms have in common with those of another."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import KNOWN_LABELS, Field, Role, read_fields, role
from memsearch.text.credentials import mask
from memsearch.text.english import LESSON_WORDS
from memsearch.text.sentences import sentences
from memsearch.text.terms import spellings, terms
from memsearch.text.words import stem

_FEWEST_TERMS_OF_A_LONG_ENTRY = 16

Vector = dict[str, float]

# Every collection is read as a sample of one this large, so two entries are judged much as two among hundreds.
_ASSUMED_ENTRIES = 100
_EVERYDAY_TERMS = frozenset(map(stem, LESSON_WORDS))
_EVERYDAY_SHARE = 0.2

_LONGEST_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Profile:
    """`cause` is everything that is neither title nor action, so it holds the whole of an entry without fields."""

    title: str
    cause: str
    action: str
    title_terms: tuple[str, ...]
    cause_terms: tuple[str, ...]
    action_terms: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.cause, self.action)))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.title_terms + self.cause_terms + self.action_terms

    @property
    def short(self) -> bool:
        """Whether it says too little for any score to tell a rewording from another fact."""
        return len({*self.cause_terms, *self.action_terms}) < _FEWEST_TERMS_OF_A_LONG_ENTRY


def profile(entry: ParsedEntry) -> Profile:
    # A fact's title is usually a file name, which says what the fact is filed under and not what it claims.
    return text_profile(entry.body, entry.title if entry.has_title and entry.shape != "fact" else "")


def text_profile(text: str, title: str = "") -> Profile:
    """For Markdown that is not in a file yet. Labelled fields in it are recognised."""
    values: dict[Role, list[str]] = {"cause": [], "advice": [], "bookkeeping": []}
    for field in parts(text):
        values[role(field.name)].append(field.value)
    cause, action = "\n\n".join(values["cause"]).strip(), "\n\n".join(values["advice"])
    return Profile(title, cause, action, tuple(terms(title)), tuple(terms(cause)), tuple(terms(action)))


def statements(text: str) -> list[str]:
    """Its sentences, and each of its code blocks whole."""
    return [said for part in split_code(text) for said in ([part.text] if part.is_code else sentences(part.text))]


def parts(text: str) -> list[Field]:
    """Text before the first label is a field with no name. A label that is only a topic stays in the value."""
    lines = ((line, passage.is_code) for passage in split_code(text) for line in passage.text.split("\n"))
    found = read_fields([("**Summary:**", False), *lines])
    if len(found) == 2 and not found[0].value and role(found[1].name) != "advice":
        return [Field("", text)]
    return [field if field.name in KNOWN_LABELS else Field("", f"{field.name}: {field.value}") for field in found]


class Weights:
    """Inverse document frequency, bounded so that a term's weight barely moves as unrelated entries are added."""

    def __init__(self, profiles: Iterable[Profile]) -> None:
        self._holders = Counter[str]()
        self._size = 0
        for profile in profiles:
            self._holders.update(set(profile.terms))
            self._size += 1

    def holders(self, term: str) -> int:
        """How many entries have the term."""
        return self._holders[term]

    def of(self, term: str) -> float:
        """From 1, for a term that is all but unique, down towards 0."""
        share = self._holders.get(term, 1) / max(self._size, _ASSUMED_ENTRIES)
        if term in _EVERYDAY_TERMS:
            share = max(share, _EVERYDAY_SHARE)
        return min(1.0, math.log(1.2 / share) / math.log(1.2 * _ASSUMED_ENTRIES / 2))

    def vector(self, found: Iterable[str]) -> Vector:
        """Of unit length. Repeats count, but less each time."""
        raw = {term: self.of(term) * (1 + math.log(count)) for term, count in Counter(found).items()}
        length = math.hypot(*raw.values())
        return {term: weight / length for term, weight in raw.items()}


def cosine(first: Vector, second: Vector) -> float:
    # Summed exactly, because set order changes from one process to the next and a decision must not.
    return math.fsum([first[term] * second[term] for term in first.keys() & second.keys()])


class Evidence(NamedTuple):
    """Each score runs from 0 to 1, and is None when either entry lacks that part.

    `overall` covers the whole entry, and `phrasing` is the share of the shorter one's word pairs that the other has.
    """

    overall: float
    title: float | None
    cause: float | None
    action: float | None
    phrasing: float


def weigh(first: Profile, second: Profile, weights: Weights) -> Evidence:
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
    """The cosine of two of these is `Evidence.overall`: a cheap first test before `weigh`."""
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


# Until distill has moved to compare.
compare = weigh
