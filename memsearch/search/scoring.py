"""Rank rows. A rough score, from the posting lists alone, picks those that are worth reading for the exact one.

The exact score is BM25 over title, context and body, with what BM25 cannot see added to it or multiplied in.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise
from math import log2, prod
from typing import NamedTuple

from memsearch.index.postings import Columns, Postings
from memsearch.index.rows import FILE_SHIFT, LENGTH_MASK, ROUGH_LENGTHS, Row
from memsearch.search.matching import Term
from memsearch.search.question import Question
from memsearch.text.words import fold

# BM25's k1 and b. Both are lower than is usual for documents: an entry seldom repeats a word, and a long one says more.
SATURATION = 0.8
LENGTH_PENALTY = 0.3
# What a word counts for in each place, beside one in a body of average length.
TITLE = 1.5
CONTEXT = 0.6
# Bonuses, as shares of the weight of the words that earn them.
PROXIMITY = 0.25
LITERAL = 0.5
SURROUNDINGS = 0.3
MEANING = 1.0
# Factors.
COVERAGE = 0.6
SEEN = 0.05
RETIRED = 0.5
CURRENT_PROJECT = 1.1

_GAPS = (1, -1, 2, -2, 3, -3)


class Match(NamedTuple):
    """One word of the query in one entry."""

    word: str
    weight: float
    """How much the word tells: the rarer in the memory searched, the more."""
    found_as: str
    place: str
    """One of title, body and context."""
    score: float
    worth: float
    """1 for the very word, 0.9 for another of its stem, and less for a longer or a related word."""


class Evidence(NamedTuple):
    """Why an entry ranks where it does: `score` is the matches and `bonuses` added up, times each of `factors`, plus
    `meaning`."""

    score: float
    matches: list[Match]
    bonuses: dict[str, float]
    factors: dict[str, float]
    coverage: float
    """The share of the query that the entry holds, by weight. Words that no entry holds count against it."""
    meaning: float = 0.0

    def as_json(self) -> dict[str, object]:
        return {
            "matches": [match._asdict() for match in self.matches],
            "bonuses": self.bonuses,
            "factors": self.factors,
            "meaning": self.meaning,
        }


class Scorer:
    def __init__(self, question: Question, terms: list[Term], mean_length: float, sizes: Mapping[int, int]) -> None:
        """`sizes` has the number of rows in each file."""
        self._question, self._mean_length, self._sizes = question, max(1.0, mean_length), sizes
        self._total_weight = sum(term.weight for term in terms) or 1.0
        self._found = [term for term in terms if term.rows or term.loose_rows]
        self._rows_by_file = [Counter(number >> FILE_SHIFT for number in term.rows) for term in self._found]
        self._senses: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, term in enumerate(self._found):
            for form, worth in term.forms.items():
                self._senses[form].append((place, worth))
        self._prefixes = tuple(form[:-1] for form in self._senses if form.endswith("*"))

    def rough_scores(self, postings: Postings) -> dict[int, float]:
        held: dict[int, float] = defaultdict(float)
        for term in self._found:
            titled = postings.with_any([form for form, worth in term.forms.items() if worth > 0.8], in_title=True)
            for numbers, worth in ((term.rows, 1.0), (titled & term.rows, 0.5), (term.loose_rows, term.loose_worth)):
                gain = worth * term.weight
                for number in numbers:
                    held[number] += gain
        # A long row is likely to hold a word more than once, so it loses less here than in the exact score.
        by_length = [_saturated(1 / self._length_ratio(length)) ** 0.7 for length in ROUGH_LENGTHS]
        return {number: gain * by_length[number & LENGTH_MASK] for number, gain in held.items()}

    def evidence(self, row: Row, columns: Columns, is_current: bool, similarity: float) -> Evidence:
        """`is_current` marks the project that the user is in, when others are searched too."""
        title, body = columns.title.split(), columns.body.split()
        body_worth = 1 / self._length_ratio(len(title) + len(body))
        counts: dict[int, float] = defaultdict(float)
        best: dict[int, tuple[float, str, str]] = {}
        positions: dict[int, list[int]] = defaultdict(list)
        places = (("title", title, TITLE, -len(title) - max(_GAPS)), ("body", body, body_worth, 0))
        for place, words, place_worth, start in (*places, ("context", columns.context.split(), CONTEXT, None)):
            for position, word in self._occurrences(words):
                for index, worth in self._terms_of(word):
                    if row.number not in self._found[index].rows and row.number not in self._found[index].loose_rows:
                        continue
                    counts[index] += worth * place_worth
                    if worth > best.get(index, (0,))[0]:
                        best[index] = worth, word, place
                    if start is not None:
                        positions[index].append(start + position)

        matches = []
        for index, (worth, word, place) in sorted(best.items()):
            term = self._found[index]
            matches.append(
                Match(
                    term.word, term.weight, word, place, term.weight * worth * _saturated(counts[index] / worth), worth
                )
            )
        coverage = sum(self._found[index].weight * worth for index, (worth, _, _) in best.items()) / self._total_weight
        missing = [index for index in range(len(self._found)) if index not in best]
        bonuses = {
            "words close together": self._proximity(positions),
            "exact spelling": self._literal(row, matches),
            "rest of the file": self._surroundings(row, missing),
        }
        factors = {
            "share of the query": 1 - COVERAGE + COVERAGE * coverage,
            "often seen": 1 + SEEN * log2(min(row.seen, 16)),
            "superseded": RETIRED if row.retired else 1.0,
            "this project": CURRENT_PROJECT if is_current else 1.0,
        }
        meaning = MEANING * self._total_weight * similarity * factors["superseded"]
        score = (sum(match.score for match in matches) + sum(bonuses.values())) * prod(factors.values()) + meaning
        bonuses = {name: value for name, value in bonuses.items() if value}
        factors = {name: value for name, value in factors.items() if value != 1}
        return Evidence(score, matches, bonuses, factors, coverage, meaning)

    def _occurrences(self, words: list[str]) -> list[tuple[int, str]]:
        senses, prefixes = self._senses, self._prefixes
        return [(position, word) for position, word in enumerate(words) if word in senses or word.startswith(prefixes)]

    def _terms_of(self, word: str) -> list[tuple[int, float]]:
        """The terms that this word counts for, each with its worth."""
        forms = [*(f"{prefix}*" for prefix in self._prefixes if word.startswith(prefix)), word]
        return list(dict(pair for form in forms for pair in self._senses.get(form, ())).items())

    def _length_ratio(self, length: float) -> float:
        return 1 - LENGTH_PENALTY + LENGTH_PENALTY * length / self._mean_length

    def _proximity(self, positions: Mapping[int, list[int]]) -> float:
        bonus = 0.0
        for first, second in pairwise(sorted(positions)):
            later = set(positions[second])
            for gap in _GAPS:
                if any(position + gap in later for position in positions[first]):
                    closeness = 1 / (abs(gap) + (gap < 0)) ** 0.5
                    bonus += PROXIMITY * closeness * min(self._found[first].weight, self._found[second].weight)
                    break
        return bonus

    def _literal(self, row: Row, matches: list[Match]) -> float:
        if not self._question.literals:
            return 0.0
        text = fold(row.text).casefold()
        held = [literal for literal in self._question.literals if literal in text]
        return LITERAL * sum(max((m.weight for m in matches if m.word in literal), default=1.0) for literal in held)

    def _surroundings(self, row: Row, missing: list[int]) -> float:
        """An entry seldom repeats what its file is about. The more of the file holds a word, the more it counts."""
        size = self._sizes[row.file_id]
        shares = ((index, self._rows_by_file[index][row.file_id] / size) for index in missing)
        return SURROUNDINGS * sum(self._found[index].weight * share**0.25 for index, share in shares if share)


def _saturated(count: float) -> float:
    return count * (SATURATION + 1) / (count + SATURATION)
