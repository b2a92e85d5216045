"""Find the pairs worth comparing, through an inverted index. The work per entry is bounded, so the cost is linear."""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product

from memsearch.compare import Policy, Verdict, compare
from memsearch.compare.contradiction import claim_key
from memsearch.compare.profiles import Profile, Weights, cosine, statements

_POSTINGS_READ = 600
_POSTINGS_READ_PER_TERM = 60
_LEAST_ALIKE = 0.25
# In a statement of a few words, the one that differs is most of the score.
_MOST_TERMS_OF_A_TERSE_ENTRY = 6
_MOST_SENTENCES_OF_ADVICE = 4
_MOST_WORDS_OF_A_COMMAND = 4
_OPPONENTS_TRIED = 8


def judged_pairs(profiles: Sequence[Profile], policy: Policy) -> list[tuple[int, int, Verdict]]:
    """The verdict on each pair of one collection that is alike enough to need one."""
    weights, found = Weights(profiles), []
    for one, other in candidate_pairs(profiles):
        first, second = profiles[one], profiles[other]
        if (
            are_terse(first, second)
            or cosine(weights.whole_vector(first), weights.whole_vector(second)) >= _LEAST_ALIKE
        ):
            found.append((one, other, compare(first, second, policy, weights)))
    return found


def are_terse(first: Profile, second: Profile) -> bool:
    return max(len(first.terms), len(second.terms)) <= _MOST_TERMS_OF_A_TERSE_ENTRY


def denial_pairs(profiles: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """Pairs of which one bans just what the other advises, however little else they share."""
    sides = defaultdict[tuple[str, ...], dict[bool, list[int]]](lambda: {True: [], False: []})
    for position, profile in enumerate(profiles):
        for is_denial, claim in map(claim_key, statements(profile.action or profile.cause)[:_MOST_SENTENCES_OF_ADVICE]):
            sides[claim][is_denial].append(position)
    for claim, found in sides.items():
        for side, opponents in ((found[True], found[False]), (found[False], found[True])) if claim else ():
            yield from product(side, opponents[:_OPPONENTS_TRIED])


def candidate_pairs(
    profiles: Sequence[Profile], *, owners: Sequence[Hashable] | None = None, neighbours: int = 8, overlap: float = 0.15
) -> list[tuple[int, int]]:
    """Sorted pairs of positions, the lower first: each entry with the `neighbours` that share most of its rare terms.

    A neighbour has at least the share `overlap` of the terms looked up. With `owners`, one for each profile, only
    entries of different owners are paired.
    """
    postings = defaultdict[str, list[int]](list)
    for position, profile in enumerate(profiles):
        for term in _looked_up(profile):
            postings[term].append(position)
    pairs = set()
    for position, profile in enumerate(profiles):
        shared, looked_up, twins = _shared_terms(position, sorted(_looked_up(profile)), postings)
        least = max(overlap * looked_up, min(2, looked_up))
        # A distant entry is not credited with the common terms, so nearer ones could crowd it out.
        shared.update(dict.fromkeys(twins, looked_up))
        others = [other for other, count in shared.items() if count >= least and other != position]
        if owners is not None:
            others = [other for other in others if owners[other] != owners[position]]
        for other in heapq.nlargest(neighbours, others, key=shared.__getitem__):
            pairs.add((min(position, other), max(position, other)))
    return sorted(pairs)


def _looked_up(profile: Profile) -> set[str]:
    """All that "Use pnpm" and "Use yarn" share is a word that is no term."""
    words = profile.body.lower().split(maxsplit=_MOST_WORDS_OF_A_COMMAND)
    return {*profile.terms, *(f"{first} " for first in words[:1] if len(words) <= _MOST_WORDS_OF_A_COMMAND)}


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
