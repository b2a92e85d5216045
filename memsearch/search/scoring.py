"""Rank rows. A rough score, from the posting lists alone, picks those that are worth reading for the exact one.

The exact score is BM25 over title, context and body, with what BM25 cannot see added to it or multiplied in.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress
from math import log2, prod
from operator import eq
from typing import NamedTuple

from memsearch.index.rows import LENGTH_MASK, ROUGH_LENGTHS, Columns, Row, number_range
from memsearch.search.filters import SearchedFiles
from memsearch.search.question import STEM, Question, Term
from memsearch.stores.sources import Source
from memsearch.text.words import fold

# BM25's k1 and b. Both are lower than is usual for documents: an entry seldom repeats a word, and a long one says more.
SATURATION = 0.8
LENGTH_PENALTY = 0.5
# A long entry holds some related word by chance, so there they are worth less.
RELATED_LENGTH_PENALTY = 0.3
# What a word counts for in each place, beside one in a body of average length.
TITLE = 1.5
CONTEXT = 0.6
# Bonuses, as shares of the weight of the words that earn them.
LITERAL = 0.5
SECTION = 0.6
FILE = 0.3
MEANING = 1.0
# Factors.
COVERAGE = 0.5
SEEN = 0.05
RETIRED = 0.5
DRAFT = 0.4
CURRENT_PROJECT = 1.1

_ROWS_OF_A_COMMON_WORD = 2000
_FEWEST_LIKELY_ROWS = 1000
_MOST_WORDS_THAT_NEED_TITLES = 3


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
    """Why an entry ranks where it does. `score` is (`matches` + `bonuses`) × `factors` + `meaning`."""

    score: float
    matches: list[Match]
    bonuses: dict[str, float]
    factors: dict[str, float]
    coverage: float
    """The share of the query that the entry holds, by weight. Words that no entry holds count against it."""
    meaning: float = 0.0

    def times(self, reason: str, factor: float) -> "Evidence":
        factors = self.factors | {reason: factor}
        return self._replace(score=self.score * factor, factors=factors, meaning=self.meaning * factor)

    def raised_to(self, score: float, reason: str) -> "Evidence":
        bonus = (score - self.score) / prod(self.factors.values())
        return self._replace(score=score, bonuses=self.bonuses | {reason: bonus})

    def as_json(self) -> dict[str, object]:
        matches = [match._asdict() for match in self.matches]
        return {"matches": matches, "bonuses": self.bonuses, "factors": self.factors, "meaning": self.meaning}


class Scorer:
    def __init__(self, searched: SearchedFiles, question: Question, terms: list[Term]) -> None:
        self._searched, self._question, self._mean_length = searched, question, max(1.0, searched.mean_length)
        self._total_weight = sum(term.weight for term in terms) or 1.0
        self._terms = [term for term in terms if term.rows or term.loose_rows or term.related]
        self._senses: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, term in enumerate(self._terms):
            for form, worth in term.forms.items():
                self._senses[form].append((place, worth))
        self._prefixes = tuple(form[:-1] for form in self._senses if form.endswith("*"))

    def rough_scores(self) -> Iterator[dict[int, float]]:
        """For the likely rows, and then, if they were not enough, for the other rows that match."""
        likely = self._rough_scores(self._likely_rows())
        yield likely
        rest = (number for term in self._terms for number in term.rows if number not in likely)
        yield self._rough_scores(rest)

    def _likely_rows(self) -> Iterable[int]:
        """All that match, except that of rows with only very common words, just those that hold the most of them."""
        common = [term.rows for term in self._terms if len(term.rows) > _ROWS_OF_A_COMMON_WORD]
        rare = [term.rows for term in self._terms if len(term.rows) <= _ROWS_OF_A_COMMON_WORD]
        # A row is listed once for each word that it holds, and each round drops one listing of every row.
        # Sets would be many times slower, because row numbers differ mostly in their high bits.
        listed = sorted(chain(*common))
        while len(fewer := list(compress(listed, map(eq, listed, listed[1:])))) >= _FEWEST_LIKELY_ROWS:
            listed = fewer
        return chain(listed, *rare, *(term.loose_rows for term in self._terms))

    def _rough_scores(self, numbers: Iterable[int]) -> dict[int, float]:
        held = dict.fromkeys(numbers, 0.0)
        for term in self._terms:
            layers = [*term.related, (term.loose_worth, term.loose_rows), (1.0, term.rows)]
            if len(self._terms) <= _MOST_WORDS_THAT_NEED_TITLES and term.rows:
                own = (form for form, worth in term.forms.items() if worth >= STEM)
                layers.append((TITLE, self._searched.postings.with_any(own, in_title=True)))
            best: dict[int, float] = {}
            for worth, rows in sorted(layers, key=lambda layer: layer[0]):
                best |= dict.fromkeys(filter(held.__contains__, rows), worth * term.weight)
            for number, gain in best.items():
                held[number] += gain
        # A long row is likely to hold a word more than once, so it loses less here than in the exact score.
        by_length = [_saturated(1 / self._length_ratio(length)) ** 0.5 for length in ROUGH_LENGTHS]
        return {number: gain * by_length[number & LENGTH_MASK] for number, gain in held.items()}

    def evidence(self, source: Source, row: Row, columns: Columns, similarity: float) -> Evidence:
        title, context, body = map(str.split, columns)
        body_worth = 1 / self._length_ratio(len(title) + len(body))
        by_chance = min(1.0, (self._mean_length / (len(title) + len(body) + 1)) ** RELATED_LENGTH_PENALTY)
        counts: dict[int, float] = defaultdict(float)
        best: dict[int, tuple[float, str, str]] = {}
        places = (("title", title, TITLE), ("body", body, body_worth), ("context", context, CONTEXT))
        senses, prefixes = self._senses, self._prefixes
        for place, words, place_worth in places:
            for word in [word for word in words if word in senses or word.startswith(prefixes)]:
                for index, worth in self._terms_of(word, row):
                    worth *= by_chance if word in self._terms[index].related_words else 1
                    counts[index] += worth * place_worth
                    if worth > best.get(index, (0,))[0]:
                        best[index] = worth, word, place

        matches = {}
        for index, (worth, word, place) in sorted(best.items()):
            term = self._terms[index]
            earned = term.weight * worth * _saturated(counts[index] / worth)
            matches[index] = Match(term.word, term.weight, word, place, earned, worth)
        coverage = sum(match.weight * match.worth for match in matches.values()) / self._total_weight
        bonuses = {
            "exact spelling": self._literal(row, matches),
            "words in the entries around it": self._surroundings(row, matches),
        }
        factors = {
            "share of the query": 1 - COVERAGE + COVERAGE * coverage,
            "often seen": 1 + SEEN * log2(min(row.seen, 16)),
            "retired": RETIRED if row.retired else 1.0,
            "another tool's draft": DRAFT if source.is_provisional else 1.0,
            "this project": CURRENT_PROJECT if self._searched.is_current(source) else 1.0,
        }
        meaning = MEANING * self._total_weight * similarity * factors["retired"] * factors["another tool's draft"]
        earned = sum(match.score for match in matches.values()) + sum(bonuses.values())
        return Evidence(
            earned * prod(factors.values()) + meaning,
            list(matches.values()),
            {name: value for name, value in bonuses.items() if value},
            {name: value for name, value in factors.items() if value != 1},
            coverage,
            meaning,
        )

    def _terms_of(self, word: str, row: Row) -> list[tuple[int, float]]:
        """The terms that this word counts for, each with its worth."""
        senses = self._senses.get(word, [])
        if word in self._question.companions:
            return [sense for sense in senses if _count(self._terms[sense[0]].rows, row.number, row.number)]
        if not word.startswith(self._prefixes):
            return senses
        loose = (sense for prefix in self._prefixes if word.startswith(prefix) for sense in self._senses[f"{prefix}*"])
        return list(dict(sorted([*loose, *senses])).items())

    def _length_ratio(self, length: float) -> float:
        return 1 - LENGTH_PENALTY + LENGTH_PENALTY * length / self._mean_length

    def _literal(self, row: Row, matches: Mapping[int, Match]) -> float:
        if not self._question.literals:
            return 0.0
        text = fold(row.text).casefold()
        held = [literal for literal in self._question.literals if literal in text]
        weights = ([match.weight for match in matches.values() if match.word in literal] for literal in held)
        return LITERAL * sum(max(each, default=1.0) for each in weights)

    def _surroundings(self, row: Row, matches: Mapping[int, Match]) -> float:
        """An entry seldom repeats what its section or its file is about. The more of those holds a word, the better."""
        bonus, file_size = 0.0, self._searched.file_size(row)
        for index, term in enumerate(self._terms):
            own = matches[index].worth if index in matches else 0.0
            if own < SECTION and (in_file := _count(term.rows, *number_range(row.file_id, row.file_id))):
                in_section = _count(term.rows, *row.section_range)
                around = max(FILE * (in_file / file_size) ** 0.25, SECTION * (in_section / row.section_size) ** 0.35)
                bonus += term.weight * max(0.0, around - own)
        return bonus


def _count(numbers: list[int], first: int, last: int) -> int:
    return bisect_left(numbers, last + 1) - bisect_left(numbers, first)


def _saturated(count: float) -> float:
    return count * (SATURATION + 1) / (count + SATURATION)
