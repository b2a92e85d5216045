"""One search, from text to ranked results."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memsearch.index.postings import Postings
from memsearch.index.rows import (
    Row,
    key_path,
    path_key,
    rows_folded_under,
    rows_linking_to,
    rows_numbered,
    rows_of_files,
    rows_standing_for,
    rows_with_fingerprint,
)
from memsearch.index.view import indexed_entry
from memsearch.layouts.stores import Source
from memsearch.search.filters import SearchedFiles
from memsearch.search.matching import CORRECTED, Matcher, Term
from memsearch.search.question import Question, phrase_pattern
from memsearch.search.scoring import Evidence, Scorer
from memsearch.text.english import irregular_forms, synonyms
from memsearch.text.words import fold, words

if TYPE_CHECKING:
    from memsearch.model import Result

SHORTLIST = 40
# Below this, an entry that shares no word with the query is no answer to it.
LEAST_SIMILARITY = 0.2
_MOST_CORRECTIONS = 8
_MOST_KEYWORDS = 2


class Hit(NamedTuple):
    """One result. `result` costs the import of dataclasses, which a hook can do without."""

    source: Source
    row: Row
    copies: list[tuple[Source, Row]]
    evidence: Evidence

    @property
    def found_words(self) -> set[str]:
        return {match.found_as for match in self.evidence.matches}

    @property
    def result(self) -> "Result":
        from memsearch.model import Result

        copies = tuple(indexed_entry(*copy) for copy in self.copies)
        return Result(**vars(indexed_entry(self.source, self.row)), score=round(self.evidence.score, 6), copies=copies)


class Search:
    def __init__(
        self,
        searched: SearchedFiles,
        question: Question,
        *,
        correct_spelling: bool = True,
        similarities: Mapping[int, float] | None = None,
    ) -> None:
        """`similarities` says, by row number, how near each row is in meaning."""
        self._searched, self._question, self._similarities = searched, question, similarities or {}
        self._postings = Postings(searched.connection, searched.sources)
        self._matcher = Matcher(searched.connection, self._postings, searched.total_rows)
        self.corrections: dict[str, str] = {}
        self.terms = self._matcher.terms(question)
        if correct_spelling:
            self.terms = [self._corrected(term) for term in self.terms]
        self._scorer = Scorer(question, self.terms, searched.mean_length, searched.sizes)

    def hits(self, limit: int) -> list[Hit]:
        rows = self._shortlist(max(SHORTLIST, 3 * limit))
        evidence = self._evidence(rows)
        rows.sort(key=lambda row: (-round(evidence[row.number].score, 9), self._searched.position(row.number)))
        sources = self._searched.sources
        return [
            Hit(sources[lead.file_id], lead, [(sources[copy.file_id], copy) for copy in copies], evidence[row.number])
            for row, lead, copies in islice(folded(self._searched, rows), limit)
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
        word = correction(self._searched.connection, self._postings, term.word, cautious=is_sentence)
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
            found = list(filter(test, self._searched.admitted(rows_numbered(self._searched.connection, batch))))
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
            yield from sorted(numbers, key=lambda number: (-scores[number], self._searched.position(number)))

    def _evidence(self, rows: list[Row]) -> dict[int, Evidence]:
        columns = self._postings.columns(row.number for row in rows)
        return {
            row.number: self._scorer.evidence(
                row, columns[row.number], self._searched.is_current(row), self._similarities.get(row.number, 0.0)
            )
            for row in rows
        }


def folded(searched: SearchedFiles, ranked: Iterable[Row]) -> Iterator[tuple[Row, Row, list[Row]]]:
    """For each result, best first: the row that earned its rank, the row to show, and the rows folded under that."""
    shown: set[int] = set()
    for row in ranked:
        if row.number in shown:
            continue
        lead = _listed_fact(searched, row) or row
        lead = next(iter(searched.admitted(rows_standing_for(searched.connection, lead.fingerprint))), lead)
        if lead.number in shown:
            continue
        twins = searched.admitted(rows_with_fingerprint(searched.connection, lead.fingerprint))
        lead = min([lead, *twins], key=lambda twin: (searched.sources[twin.file_id].archived, twin.retired))
        same = [*twins, *searched.admitted(rows_folded_under(searched.connection, lead))]
        others = [*same, *(line for member in same for line in _index_lines(searched, member)), row]
        shown.add(lead.number)
        copies = list({other.number: other for other in others if other.number not in shown}.values())
        shown.update(copy.number for copy in copies)
        yield row, lead, copies


def _listed_fact(searched: SearchedFiles, line: Row) -> Row | None:
    """The fact that a line of MEMORY.md links to. A file of several entries is a topic, and the line stands alone."""
    if line.link is None:
        return None
    path = key_path(line.link)
    file = searched.file_at(path) or searched.file_at(os.path.realpath(path))
    if file is None or file.entries != 1:
        return None
    return next(iter(searched.admitted(rows_of_files(searched.connection, [file.id]))), None)


def _index_lines(searched: SearchedFiles, fact: Row) -> list[Row]:
    if searched.sizes[fact.file_id] != 1:
        return []
    return searched.admitted(rows_linking_to(searched.connection, path_key(searched.sources[fact.file_id].path)))
