"""Correct a word that nothing matches, from the words of the memory searched."""

from functools import cache
from typing import TYPE_CHECKING

from memsearch.index.rows import Postings
from memsearch.search.question import related_stems
from memsearch.text.english import ALIASES, STOP_WORDS
from memsearch.text.words import is_unspaced, stem

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_SHORTEST_WORD = 4
_LENGTH_FOR_ANY_EDIT = 6
_LENGTH_FOR_TWO_EDITS = 8
_MOST_CANDIDATES = 50


def correction(postings: Postings, word: str, *, cautious: bool) -> str | None:
    """The nearest word, and of those equally near the commonest. A real English word is never corrected.

    A short name from code is often one letter away from a word. So when the rest of a query can do without it, be
    `cautious`: a short word is only taken for one with the same letters, or with one more.
    """
    if len(word) < _SHORTEST_WORD or not word.isalpha() or is_unspaced(word):
        return None
    if word in ALIASES or related_stems(stem(word)) is not None:
        return None
    edits = 1 if len(word) < _LENGTH_FOR_TWO_EDITS else 2
    letters = set(word)
    # An edit swaps at most one letter for another. Few words pass this, and then rapidfuzz need not even load.
    near = [other for other in postings.words_like(word, edits) if len(letters ^ set(other)) <= 2 * edits]
    if cautious and len(word) < _LENGTH_FOR_ANY_EDIT:
        near = [other for other in near if len(other) > len(word) or sorted(other) == sorted(word)]
    if not near:
        return None

    from rapidfuzz.distance import OSA

    distances = ((OSA.distance(word, other, score_cutoff=edits), other) for other in near if other not in STOP_WORDS)
    closest = sorted(pair for pair in distances if pair[0] <= edits)[:_MOST_CANDIDATES]
    counted = [(distance, -count, other) for distance, other in closest if (count := len(postings.with_any([other])))]
    return min(counted)[2] if counted and not _dictionary().known([word]) else None


@cache
def _dictionary() -> "SpellChecker":
    """It takes a fifth of a second to load, so it is asked last."""
    from spellchecker import SpellChecker

    return SpellChecker()
