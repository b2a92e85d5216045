"""One search, from text to ranked results."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from memsearch.index.postings import Postings
from memsearch.index.rows import Row, rows_numbered
from memsearch.model import Result
from memsearch.search.english import irregular_forms, synonyms
from memsearch.search.folding import folded
from memsearch.search.matching import CORRECTED, Matcher, Term
from memsearch.search.question import Question, phrase_pattern
from memsearch.search.reach import Reach
from memsearch.search.scoring import Evidence, Scorer
from memsearch.sync.view import indexed_entry
from memsearch.text.words import fold, words

SHORTLIST = 40
# Below this, an entry that shares no word with the query is no answer to it.
LEAST_SIMILARITY = 0.2
_MOST_CORRECTIONS = 8
_MOST_KEYWORDS = 2


class Hit(NamedTuple):
    result: Result
    evidence: Evidence


class Search:
    def __init__(
        self,
        reach: Reach,
        question: Question,
        *,
        correct_spelling: bool = True,
        similarities: Mapping[int, float] | None = None,
    ) -> None:
        """`similarities` says, by row number, how near each row is in meaning."""
        self._reach, self._question, self._similarities = reach, question, similarities or {}
        self._postings = Postings(reach.connection, reach.sources)
        self._matcher = Matcher(reach.connection, self._postings, reach.total_rows)
        self.corrections: dict[str, str] = {}
        self.terms = self._matcher.terms(question)
        if correct_spelling:
            self.terms = [self._corrected(term) for term in self.terms]
        self._scorer = Scorer(question, self.terms, reach.mean_length, reach.sizes)

    def hits(self, limit: int) -> list[Hit]:
        rows = self._shortlist(max(SHORTLIST, 3 * limit))
        evidence = self._evidence(rows)
        rows.sort(key=lambda row: (-round(evidence[row.number].score, 9), self._reach.position(row.number)))
        return [
            Hit(self._result(lead, copies, evidence[row.number].score), evidence[row.number])
            for row, lead, copies in islice(folded(self._reach, rows), limit)
        ]

    def is_held_elsewhere(self) -> bool:
        return bool(self._question.words) and self._postings.are_all_elsewhere(self._question.words)

    def _corrected(self, term: Term) -> Term:
        is_quoted = any(term.word in words(phrase) for phrase in self._question.phrases)
        if (
            term.rows
            or is_quoted
            or len(self.corrections) == _MOST_CORRECTIONS
            or self._question.words.get(term.word) != 1
        ):
            return term
        if term.loose_rows and self._postings.with_any([f"{term.word}*"]):
            return term
        if synonyms(term.word) or irregular_forms(term.word):
            return term
        from memsearch.search.spelling import correction

        is_sentence = len(self._question.words) > _MOST_KEYWORDS
        word = correction(self._reach.connection, self._postings, term.word, cautious=is_sentence)
        if word is None:
            return term
        self.corrections[term.word] = word
        return self._matcher.term(word, CORRECTED)

    def _shortlist(self, size: int) -> list[Row]:
        question = self._question
        if not question.words:
            return self._best(
                dict.fromkeys(self._postings.with_text(question.text) if question.text else (), 1.0), size
            )
        scores = self._scorer.rough_scores(self._postings)
        if not question.phrases:
            return self._with_nearest(self._best(scores, size), size)
        patterns = [phrase_pattern(phrase) for phrase in question.phrases]
        quoted = self._best(scores, size, lambda row: all(pattern.search(fold(row.text)) for pattern in patterns))
        # Quotes inside a question may only mark a name, so the question still gets its best answer.
        has_other_words = question.words.keys() - words(" ".join(question.phrases))
        return quoted or (self._with_nearest(self._best(scores, size), size) if has_other_words else [])

    def _with_nearest(self, rows: list[Row], size: int) -> list[Row]:
        near = {number: value for number, value in self._similarities.items() if value >= LEAST_SIMILARITY}
        return list({row.number: row for row in (*rows, *self._best(near, size))}.values())

    def _best(self, scores: Mapping[int, float], size: int, test: Callable[[Row], bool] | None = None) -> list[Row]:
        """The best rows that pass the filters, until they say `size` different things."""
        rows: list[Row] = []
        said: set[str] = set()
        numbers = self._best_first(scores, size)
        while len(said) < size and (batch := list(islice(numbers, size))):
            found = list(filter(test, self._reach.admitted(rows_numbered(self._reach.connection, batch))))
            said.update(row.fingerprint for row in found)
            rows += found
        return rows

    def _best_first(self, scores: Mapping[int, float], size: int) -> Iterator[int]:
        """Sorted in two steps, since the first is nearly always enough."""
        if not scores:
            return
        bar = sorted(scores.values())[-size:][0]
        for is_above in (True, False):
            numbers = [number for number, score in scores.items() if (score >= bar) == is_above]
            yield from sorted(numbers, key=lambda number: (-scores[number], self._reach.position(number)))

    def _evidence(self, rows: list[Row]) -> dict[int, Evidence]:
        columns = self._postings.columns(row.number for row in rows)
        return {
            row.number: self._scorer.evidence(
                row, columns[row.number], self._reach.is_current(row), self._similarities.get(row.number, 0.0)
            )
            for row in rows
        }

    def _result(self, row: Row, copies: list[Row], score: float) -> Result:
        entry, *others = (indexed_entry(self._reach.sources[each.file_id], each) for each in (row, *copies))
        return Result(**vars(entry), score=round(score, 6), copies=tuple(others))
