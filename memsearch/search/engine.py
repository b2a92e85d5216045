"""One search, from its phrasings to ranked results."""

from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby, islice, zip_longest
from math import sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

from memsearch.index.rows import (
    Columns,
    Row,
    path_key,
    rows_linking_to,
    rows_numbered,
    rows_standing_for,
)
from memsearch.index.view import entry_fields
from memsearch.search.filters import SearchedFiles
from memsearch.search.question import CORRECTED, Matcher, Question, Term, phrase_pattern
from memsearch.search.scoring import Evidence, Scorer
from memsearch.search.ties import Located, Tie, Ties
from memsearch.stores.sources import Source
from memsearch.text.english import STOP_WORDS
from memsearch.text.words import fold, words

if TYPE_CHECKING:
    from memsearch.model import Result

Scored = tuple[Row, Evidence]

# How many entries are scored exactly at a time. It does not depend on the limit, so neither does the order.
SHORTLIST = 40
# Below this, an entry that shares no word with the query is no answer to it.
LEAST_SIMILARITY = 0.2
# What a further phrasing adds to an entry's best score, so that each phrasing's own first results stay near the top.
OTHER_PHRASING = 0.5
# Two entries on one subject share this much of their words. Beyond it, each look-alike above a row counts against it.
CHANCE_LIKENESS = 0.2
REPEAT = 3.0
LEAST_WORTH_OF_REPEAT = 0.1
_ROOT_LENGTH = 5
_MOST_CORRECTIONS = 8
_MOST_KEYWORDS = 2


class Hit(NamedTuple):
    """One result. `result` costs the import of dataclasses, which a hook can do without."""

    source: Source
    row: Row
    copies: list[Located]
    evidence: Evidence
    tie: Tie

    @property
    def found_words(self) -> set[str]:
        return {match.found_as for match in self.evidence.matches}

    @property
    def result(self) -> "Result":
        from memsearch.model import Entry, Result

        fields = self.as_json()
        fields["copies"] = tuple(Entry(**copy) for copy in fields["copies"])
        return Result(**fields)

    def as_json(self) -> dict[str, Any]:
        score, copies = round(self.evidence.score, 6), [entry_fields(*copy) for copy in self.copies]
        return entry_fields(self.source, self.row) | self.tie.fields() | {"score": score, "copies": copies}


class Search:
    """The rows that match one phrasing."""

    def __init__(
        self,
        searched: SearchedFiles,
        question: Question,
        similarities: Mapping[int, float],
        *,
        correct_spelling: bool = True,
    ) -> None:
        """`similarities` says, by row number, how near each row is in meaning."""
        self._searched, self._question, self._similarities = searched, question, similarities
        self._postings = searched.postings
        self._matcher = Matcher(question, self._postings, searched.total_rows)
        self.corrections: dict[str, str] = {}
        terms = self._matcher.terms()
        self._scorer = Scorer(searched, question, list(map(self._corrected, terms)) if correct_spelling else terms)

    def shortlists(self) -> Iterator[list[Scored]]:
        """Every row that matches, a shortlist at a time. A row may come twice."""
        sources = self._candidates()
        while rows := {row.number: row for source in sources for row in _until_distinct(source, SHORTLIST)}:
            columns = self._postings.columns(rows)
            yield [(row, self.evidence(*self._searched.located(row), columns[number])) for number, row in rows.items()]

    def evidence(self, source: Source, row: Row, columns: Columns | None = None) -> Evidence:
        """For any row in the view, whether or not it matches."""
        columns = columns or self._postings.columns([row.number])[row.number]
        return self._scorer.evidence(source, row, columns, self._similarities.get(row.number, 0.0))

    def _corrected(self, term: Term) -> Term:
        if term.rows or term.loose_rows or len(self.corrections) == _MOST_CORRECTIONS:
            return term
        is_quoted = any(term.word in words(phrase) for phrase in self._question.phrases)
        if is_quoted or self._question.words.get(term.word) != 1:
            return term
        from memsearch.search.spelling import correction

        word = correction(self._postings, term.word, cautious=len(self._question.words) > _MOST_KEYWORDS)
        if word is None:
            return term
        self.corrections[term.word] = word
        return self._matcher.term(word, CORRECTED)

    def _candidates(self) -> list[Iterator[Row]]:
        """The rows that match by words, and those near in meaning, each best first."""
        question = self._question
        if not question.words:
            with_symbols = self._postings.with_text(question.text) if question.text else ()
            return [self._best_first([dict.fromkeys(with_symbols, 1.0)])]
        if question.phrases:
            patterns = [phrase_pattern(phrase) for phrase in question.phrases]
            rows = self._best_first(self._scorer.rough_scores())
            quoted = (row for row in rows if all(pattern.search(fold(row.text)) for pattern in patterns))
            if first := next(quoted, None):
                return [chain([first], quoted)]
            # Quotes inside a question may only mark a name, so the question still gets its best answer.
            if not question.words.keys() - words(" ".join(question.phrases)):
                return []
        near = {number: value for number, value in self._similarities.items() if value >= LEAST_SIMILARITY}
        return [self._best_first(self._scorer.rough_scores()), self._best_first([near])]

    def _best_first(self, tiers: Iterable[Mapping[int, float]]) -> Iterator[Row]:
        """The rows that pass the filters."""
        by_score = (groupby(sorted(each, key=each.__getitem__, reverse=True), each.get) for each in tiers)
        numbers = (n for _, equal in chain.from_iterable(by_score) for n in sorted(equal, key=self._searched.position))
        while batch := list(islice(numbers, SHORTLIST)):
            rows = self._searched.admitted(rows_numbered(self._searched.connection, batch))
            yield from sorted(rows, key=lambda row: batch.index(row.number))


def hits(searched: SearchedFiles, searches: Sequence[Search], *, is_arranged: bool) -> Iterator[Hit]:
    """The results of all the phrasings as one list, best first, with copies folded together.

    In a list that `is_arranged`, near-repeats give way to other results, a replacement stands just before its outdated
    entry, and the sides of a conflict stand together. Such a counterpart need not match, or pass the filters.
    """
    shown: set[int] = set()
    ties = Ties(searched.view)

    def together(hit: Hit) -> Iterator[Hit]:
        yield from brought(hit.tie.replacements, hit, "replaces the next result")
        yield hit
        yield from brought(hit.tie.conflicts, hit, "disagrees with the result before")

    def brought(counterparts: Iterable[Located], beside: Hit, reason: str) -> Iterator[Hit]:
        for source, row in counterparts if is_arranged else ():
            if row.number not in shown:
                twins = searched.with_fingerprint(row.fingerprint)
                copies = [searched.located(twin) for twin in twins if twin.number not in {row.number, *shown}]
                shown.update([row.number, *(twin.number for twin in twins)])
                evidence = searches[0].evidence(source, row).raised_to(beside.evidence.score, reason)
                yield from together(Hit(source, row, copies, evidence, ties.of(source, row)))

    for row, evidence in _ranked(searched, searches, is_varied=is_arranged):
        if row.number not in shown and (found := _folded(searched, ties, row, shown)):
            lead, *copies = map(searched.located, found)
            yield from together(Hit(*lead, copies, evidence, ties.of(*lead)))


def _until_distinct(rows: Iterator[Row], count: int) -> Iterator[Row]:
    """The next rows, until they say `count` different things."""
    said: set[str] = set()
    while len(said) < count and (row := next(rows, None)):
        said.add(row.fingerprint)
        yield row


def _ranked(searched: SearchedFiles, searches: Sequence[Search], *, is_varied: bool) -> Iterator[Scored]:
    lowest, tops = 0.0, None
    for shortlists in zip_longest(*(search.shortlists() for search in searches), fillvalue=[]):
        tops = tops or [max((evidence.score for _, evidence in each), default=0.0) for each in shortlists]
        scored = shortlists[0] if len(searches) == 1 else _fused(shortlists, tops)
        scored.sort(key=lambda pair: (-round(pair[1].score, 9), searched.position(pair[0].number)))
        # Scores never rise down the list, even where the rough score misjudged a row.
        if 0 < lowest < (best := scored[0][1].score):
            scored = [(row, each.times("not among the first shortlisted", lowest / best)) for row, each in scored]
        for row, evidence in _varied(searched, scored) if is_varied else scored:
            lowest = evidence.score
            yield row, evidence


def _varied(searched: SearchedFiles, scored: list[Scored]) -> Iterator[Scored]:
    """Best first, where a row is worth less the more of the rows above it say much the same.

    Words cannot tell a repeat from a correction, so nothing is left out, and one look-alike above costs nothing.
    """
    above: dict[str, set[str]] = {}
    waiting = [(row, evidence, 1.0) for row, evidence in scored]

    @cache
    def topic(number: int) -> set[str]:
        title, _, body = searched.postings.columns([number])[number]
        return {word[:_ROOT_LENGTH] for word in f"{title} {body}".split() if word not in STOP_WORDS}

    while waiting:
        row, evidence, known_factor = waiting.pop(0)
        own = topic(row.number) - {match.found_as[:_ROOT_LENGTH] for match in evidence.matches}
        others = (other for fingerprint, other in above.items() if fingerprint != row.fingerprint)
        likeness = sorted(len(own & other) / (sqrt(len(own) * len(other)) or 1) for other in others)
        beyond_chance = sum(max(0, each - CHANCE_LIKENESS) for each in likeness[:-1])
        factor = max(LEAST_WORTH_OF_REPEAT, 1 / (1 + REPEAT * beyond_chance))
        if factor < known_factor:
            insort(waiting, (row, evidence, factor), key=lambda item: -round(item[1].score * item[2], 9))
        else:
            above[row.fingerprint] = own
            yield row, evidence.times("much like results above", known_factor) if known_factor < 1 else evidence


def _fused(shortlists: Sequence[list[Scored]], tops: Sequence[float]) -> list[Scored]:
    """Scores compare within one phrasing only, so each counts as a share of its phrasing's best."""
    found: dict[int, list[tuple[float, Row, Evidence]]] = {}
    for shortlist, top in zip(shortlists, tops, strict=True):
        for row, evidence in shortlist:
            found.setdefault(row.number, []).append((evidence.score / (top or 1), row, evidence))
    fused = []
    for each in found.values():
        (share, row, evidence), *others = sorted(each, key=lambda item: -item[0])
        score = max(tops) * (share + OTHER_PHRASING * sum(other[0] for other in others))
        fused.append((row, evidence.times("all phrasings together", score / (evidence.score or 1))))
    return fused


def _folded(searched: SearchedFiles, ties: Ties, row: Row, shown: set[int]) -> list[Row]:
    """The row to show for this one, then the rows that fold under it. They join `shown`. Empty if it is there."""
    lead = searched.listed_fact(row) or row
    lead = next(iter(searched.admitted(rows_standing_for(searched.connection, lead.fingerprint))), lead)
    if lead.number in shown:
        return []
    twins = searched.with_fingerprint(lead.fingerprint)

    def standing(twin: Row) -> tuple[bool, ...]:
        """Of several copies, only one may have been marked as outdated."""
        source = searched.sources[twin.file_id]
        return source.archived, twin.retired, source.is_provisional, not ties.may_be_tied(twin)

    lead = min([lead, *twins], key=standing)
    same = [*twins, *searched.with_fingerprint(*lead.stands_for)]
    others = [*same, *(line for member in same for line in _index_lines(searched, member)), row]
    found = {lead.number: lead} | {other.number: other for other in others if other.number not in shown}
    shown.update(found)
    return list(found.values())


def _index_lines(searched: SearchedFiles, fact: Row) -> list[Row]:
    if searched.file_size(fact) != 1:
        return []
    return searched.admitted(rows_linking_to(searched.connection, path_key(searched.sources[fact.file_id].path)))
