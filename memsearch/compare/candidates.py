"""Find the pairs worth comparing, through an inverted index. The work per entry is bounded, so the cost is linear."""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from memsearch.compare.opposition import denial_pairs
from memsearch.compare.profiles import Profile

__all__ = ["candidate_pairs", "denial_pairs"]

_POSTINGS_READ = 600
_POSTINGS_READ_PER_TERM = 60


def candidate_pairs(
    profiles: Sequence[Profile], *, owners: Sequence[Hashable] | None = None, neighbours: int = 8, overlap: float = 0.15
) -> list[tuple[int, int]]:
    """Sorted pairs of positions, the lower first: each entry with the `neighbours` that share most of its rare terms.

    A neighbour has at least the share `overlap` of the terms looked up. With `owners`, one for each profile, only
    entries of different owners are paired.
    """
    postings = defaultdict[str, list[int]](list)
    for position, profile in enumerate(profiles):
        for term in set(profile.terms):
            postings[term].append(position)
    pairs = set()
    for position, profile in enumerate(profiles):
        shared, looked_up, twins = _shared_terms(position, sorted(set(profile.terms)), postings)
        least = max(overlap * looked_up, min(2, looked_up))
        # A distant entry is not credited with the common terms, so nearer ones could crowd it out.
        shared.update(dict.fromkeys(twins, looked_up))
        others = [other for other, count in shared.items() if count >= least and other != position]
        if owners is not None:
            others = [other for other in others if owners[other] != owners[position]]
        for other in heapq.nlargest(neighbours, others, key=shared.__getitem__):
            pairs.add((min(position, other), max(position, other)))
    return sorted(pairs)


def _shared_terms(
    position: int, terms: list[str], postings: dict[str, list[int]]
) -> tuple[Counter[int], int, list[int]]:
    """How many of the entry's rarest terms each other entry has, and how many terms that is out of.

    If some terms were too common to read in full, also the entries that have most of the others.
    """
    shared, read, looked_up = Counter[int](), 0, 0
    twins: list[int] | None = None
    for holders in sorted(map(postings.__getitem__, terms), key=len):
        if read >= _POSTINGS_READ:
            break
        if len(holders) > _POSTINGS_READ_PER_TERM:
            if twins is None:
                twins = [other for other, count in shared.items() if count * 2 > looked_up]
            # The same stretch of entries is read for each common term, so that their counts still add up.
            start = max(0, bisect_left(holders, position) - _POSTINGS_READ_PER_TERM // 2)
            holders = holders[start : start + _POSTINGS_READ_PER_TERM]
        shared.update(holders)
        read += len(holders)
        looked_up += len(holders) > 1
    return shared, looked_up, twins or []
