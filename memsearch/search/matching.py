"""Find the rows that hold each word of a question, in any of its forms."""

import math
import sqlite3
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memsearch.index.postings import Postings, same_stem
from memsearch.search.question import Question
from memsearch.text.english import STOP_WORDS, synonyms
from memsearch.text.words import is_unspaced

# What each kind of match is worth, beside the very word.
STEM = 0.9
PREFIX = 0.6
ABBREVIATION = 0.4
SYNONYM = 0.6
CHARACTER = 0.3
CORRECTED = 0.7
DATE_WEIGHT = 0.7

_SHORTEST_PREFIX = 3
_SHORTEST_ABBREVIATION = 4


class Term(NamedTuple):
    """One word of the question, and where it is found."""

    word: str
    weight: float
    """How much it tells: its weight in the question, times its rarity among the rows searched."""
    forms: dict[str, float]
    """The words that count as it, each with its worth. One that ends in `*` stands for all that start so."""
    rows: set[int]
    """Those with the word itself, or another of its stem."""
    loose_rows: set[int]
    """Those with only a longer or a shorter word."""
    loose_worth: float


class Matcher:
    """Rarity is counted within the rows searched, so what else the index holds changes no answer."""

    def __init__(self, connection: sqlite3.Connection, postings: Postings, total_rows: int) -> None:
        self._connection, self._postings, self._total_rows = connection, postings, total_rows

    def terms(self, question: Question) -> list[Term]:
        joined: dict[str, list[str]] = {word: [] for word in question.words}
        for first, second in pairwise(question.words):
            if not is_unspaced(first) and not is_unspaced(second):
                joined[first].append(first + second)
                joined[second].append(first + second)
        terms = [
            self.term(word, weight, joined[word], question.companions.get(word, ()))
            for word, weight in question.words.items()
        ]
        for date in question.dates:
            rows = self._postings.with_any([date])
            terms.append(Term(date, DATE_WEIGHT * self._rarity(rows), {date: 1.0}, rows, set(), 0))
        return terms

    def term(self, word: str, weight: float, compounds: Sequence[str] = (), companions: Sequence[str] = ()) -> Term:
        """`compounds` are the word written together with a neighbour, as `frontmatter` is for `front matter`.

        With `companions`, the word counts only in rows that hold one of those too.
        """
        forms = dict.fromkeys([*self._inflections(word), *compounds], STEM) | {word: 1.0}
        if len(word) == 1 and is_unspaced(word):
            forms[f"{word}*"] = 1.0
        rows = self._postings.with_any(forms)
        if companions:
            rows &= self._postings.with_any(companions)
        similar = {form: SYNONYM for other in synonyms(word) for form in (other, *self._inflections(other))}
        loose = {form: worth for form, worth in (_loose_forms(word) | similar).items() if form not in forms}
        loose_rows = self._postings.with_any(loose) - rows
        # A rare word that begins many common ones must not lend them its rarity.
        discount = self._rarity(rows, loose_rows) / self._rarity(rows or loose_rows)
        forms |= {form: worth * discount for form, worth in loose.items()}
        return Term(word, weight * self._rarity(rows or loose_rows), forms, rows, loose_rows, PREFIX * discount)

    def _inflections(self, word: str) -> list[str]:
        if not word.isalpha() or is_unspaced(word) or len(word) < 2:
            return []
        return [form for form in same_stem(self._connection, word) if form not in STOP_WORDS]

    def _rarity(self, *found: set[int]) -> float:
        """Unlike that of FTS5's bm25, it stays above zero for a word that most rows hold, as in any small store."""
        count = min(sum(map(len, found)), self._total_rows)
        return math.log(1 + (self._total_rows - count + 0.5) / (max(1, count) + 0.5))


def _loose_forms(word: str) -> dict[str, float]:
    """`auth` finds `authentication`, and the other way round. A Han character means something by itself."""
    if len(word) == 2 and all("\u3400" <= character <= "\u9fff" for character in word):
        return {f"{character}*": CHARACTER for character in word}
    if len(word) < _SHORTEST_PREFIX or word in STOP_WORDS or word.isdecimal():
        return {}
    shorter = (word[:length] for length in range(_SHORTEST_ABBREVIATION, len(word) - 1))
    abbreviations = [form for form in shorter if form not in STOP_WORDS] if word.isalpha() else []
    return dict.fromkeys(abbreviations, ABBREVIATION) | {f"{word}*": PREFIX}
