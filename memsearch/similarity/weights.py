"""How much each term says, within one collection of entries."""

import math
from collections import Counter
from collections.abc import Iterable

from memsearch.similarity.profiles import Profile
from memsearch.similarity.terms import terms

Vector = dict[str, float]

# Every collection is read as a sample of one this large, so two entries are judged much as two among hundreds.
_ASSUMED_ENTRIES = 100
# Words that any lesson may use. A small collection cannot show that they are common, so they are listed.
_EVERYDAY_TERMS = frozenset(
    terms("""
    add additionally allow apply approach avoid better call case cause change check clear code consider correct create
    critical current data directly ensure exist explicit file find fix found function future get good help implement
    important improve include issue keep large lead logic look make many method multiple necessary new operation pattern
    potential prefer prevent problem proper provide reduce require result run set significant simple specific standard
    take time two unnecessary update user value way well work
    """)
)
_EVERYDAY_SHARE = 0.2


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
