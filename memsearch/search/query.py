"""The ways to read memory through the index: `query`, `list_entries`, `show`, and `hits_among` for other features."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from memsearch.config import Config
from memsearch.errors import MemsearchError, Progress, silently
from memsearch.index.rows import rows_of_files
from memsearch.index.view import View, entry_fields, indexed_entry, open_view
from memsearch.search.engine import Hit, Search, hits
from memsearch.search.filters import NO_FILTERS, Filters, SearchedFiles
from memsearch.search.question import LONGEST_QUERY, Question, read_question
from memsearch.search.ties import Tie, Ties
from memsearch.stores.sources import Source
from memsearch.stores.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.model import Entry, Result
    from memsearch.search.embedding import Encoder

MOST_PHRASINGS = 8
USUAL_LIMIT = 10
_FEW_RESULTS = 3
_FEW_PROJECTS = 12
_HINT_SECONDS = 0.5
_WEAK_COVERAGE = 0.6


class SearchReport(NamedTuple):
    hits: list[Hit]
    """Best first. Each has its result, and the evidence for its rank."""
    corrections: dict[str, str]
    """Each misspelt word, and the word that was searched for instead."""
    warnings: list[str]
    sources: Collection[Source]
    """The files that were searched."""
    entries: int
    archived: Hit | None = None
    """A hint: nothing matched, but this archived entry does."""
    has_more_elsewhere: bool = False
    """A hint: the current project gave few results, and other projects have more."""

    @property
    def is_weak(self) -> bool:
        """Whether no result holds much of the question, so that another phrasing is worth trying."""
        return all(hit.evidence.coverage < _WEAK_COVERAGE for hit in self.hits)

    @property
    def results(self) -> list["Result"]:
        return [hit.result for hit in self.hits]


def query(
    workspace: Workspace,
    text: str | Sequence[str],
    limit: int = USUAL_LIMIT,
    filters: Filters = NO_FILTERS,
    *,
    everything: bool = False,
    for_agent: bool = False,
    hints: bool = False,
    semantic: bool | None = None,
    timeout: float | None = None,
    progress: Progress = silently,
) -> SearchReport:
    """`text` may be several phrasings of one question. `semantic` defaults to the config's setting.

    `timeout` bounds, in seconds each, indexing and embedding. The answer then comes from what is done, with a warning.
    `for_agent` hides what an agent in the current project may not see. `hints` looks further when little is found.
    """
    if limit < 1:
        raise MemsearchError("the limit must be 1 or more")
    questions, filters = _questions(text), filters.checked()
    model, notes = _model(workspace.config, semantic)

    def answer(view: View) -> SearchReport:
        searched, warnings = SearchedFiles(view, filters), [*notes, *view.warnings]
        nearness: list[dict[int, float]] = [{}] * len(questions)
        if model:
            from memsearch.search.semantic import similarities

            nearness, late = similarities(searched, [each.text for each in questions], model, progress, timeout)
            warnings[:0] = late
        searches = [Search(searched, *each) for each in zip(questions, nearness, strict=True)]
        found = _first(hits(searched, searches, is_arranged=True), limit)
        is_little = len(found) < min(limit, _FEW_RESULTS)
        return SearchReport(
            found,
            corrections={word: meant for search in searches for word, meant in search.corrections.items()},
            warnings=warnings,
            sources=list(searched.sources.values()),
            entries=searched.total_rows,
            archived=_archived_hit(view, questions, filters) if hints and not found else None,
            has_more_elsewhere=hints and is_little and _has_more_elsewhere(searched, questions, filters, found),
        )

    everything = everything or filters.project is not None
    with open_view(workspace, everything=everything, for_agent=for_agent, timeout=timeout, progress=progress) as view:
        return view.attempt(lambda: answer(view))


def list_entries(
    workspace: Workspace, filters: Filters, *, everything: bool = False, progress: Progress = silently
) -> tuple[list[tuple[dict[str, Any], Tie]], list[str]]:
    """The fields of each entry with its tie, newest first; and any warnings.

    Entries of unknown age come last. Among equals, the later in a file comes first, since agents append.
    """
    filters = filters.checked()

    def read(view: View) -> Iterator[tuple[dict[str, Any], Tie]]:
        searched, ties = SearchedFiles(view, filters), Ties(view)
        rows = searched.admitted(rows_of_files(view.connection, searched.sources))
        # A long entry is listed by its first part, and a fact by itself, not by its line in an index.
        rows = [row for row in rows if row.id in (row.entry_id, f"{row.entry_id}.1") and not searched.listed_fact(row)]
        rows.sort(key=lambda row: (searched.position(row.number)[0], -row.line))
        rows.sort(key=lambda row: searched.time_of(row) or "", reverse=True)
        for source, row in map(searched.located, rows):
            tie, moment = ties.of(source, row), searched.time_of(row)
            yield entry_fields(source, row) | tie.fields() | {"arrived": None if moment == row.date else moment}, tie

    with open_view(workspace, everything=everything or filters.project is not None, progress=progress) as view:
        return view.attempt(lambda: list(read(view))), view.warnings


def show(workspace: Workspace, entry_id: str, *, for_agent: bool = False) -> "Entry | None":
    """The entry, wherever it is. The id of one that was merged away leads to the survivor."""
    with open_view(workspace, for_agent=for_agent) as view:
        found = _follow(view, entry_id)
    if found is None and workspace.is_inside_project:
        with open_view(workspace, everything=True, for_agent=for_agent) as view:
            found = _follow(view, entry_id)
    return found


def hits_among(view: View, sources: Iterable[Source], text: str, limit: int) -> list[Hit]:
    """Search some of a view's files. `text` is prose of any length: it has no phrases, and is not corrected."""
    if not (wanted := list(sources)):
        return []
    question = read_question(text[:LONGEST_QUERY].translate(dict.fromkeys(map(ord, '"“”'), " ")))
    return view.attempt(lambda: _first(_as_written(SearchedFiles(view, NO_FILTERS, wanted), [question]), limit))


def _questions(text: str | Sequence[str]) -> list[Question]:
    phrasings = [text] if isinstance(text, str) else list(dict.fromkeys(text))
    if not 0 < len(phrasings) <= MOST_PHRASINGS:
        raise MemsearchError(f"a query takes 1 to {MOST_PHRASINGS} phrasings, not {len(phrasings)}")
    return list(map(read_question, phrasings))


def _first(found: Iterable[Hit], limit: int) -> list[Hit]:
    return list(islice(found, min(limit, sys.maxsize)))


def _as_written(searched: SearchedFiles, questions: Iterable[Question]) -> Iterator[Hit]:
    """By words alone, in the order of their scores, with no spelling corrected."""
    searches = [Search(searched, question, {}, correct_spelling=False) for question in questions]
    return hits(searched, searches, is_arranged=False)


def _model(config: Config, semantic: bool | None) -> tuple["Encoder | None", list[str]]:
    """A model that only the config asks for, and that cannot be had, costs a warning and not the answer."""
    if not (config.semantic if semantic is None else semantic):
        return None, []
    from memsearch.search.semantic import load_model

    try:
        return load_model(config), []
    except MemsearchError as error:
        if semantic:
            raise
        return None, [f"searched by words alone: {error}"]


def _archived_hit(view: View, questions: list[Question], filters: Filters) -> Hit | None:
    archives = [source for source in view.sources if source.archived]
    if filters.archived or not archives:
        return None
    return next(_as_written(SearchedFiles(view, filters._replace(archived=True), archives), questions), None)


def _has_more_elsewhere(searched: SearchedFiles, questions: list[Question], filters: Filters, found: list[Hit]) -> bool:
    view = searched.view
    if view.narrowed_to is None:
        return False
    # Checking so many projects' files is the very cost that a narrow search avoids, so the index must promise a match.
    if len(view.workspace.registry.roots) > _FEW_PROJECTS and not any(
        question.words and searched.postings.are_all_elsewhere(question.words) for question in questions
    ):
        return False
    known = {hit.row.fingerprint for hit in found}

    def has_news(rest: View) -> bool:
        return any(hit.row.fingerprint not in known for hit in _as_written(SearchedFiles(rest, filters), questions))

    with open_view(
        view.workspace, everything=True, for_agent=view.for_agent, beyond=view, timeout=_HINT_SECONDS
    ) as rest:
        return bool(rest.sources) and rest.attempt(lambda: has_news(rest))


def _follow(view: View, entry_id: str) -> "Entry | None":
    from memsearch.state.passes import REDIRECTS

    entry, asked = None, set()
    next_id: str | None = entry_id
    while next_id and next_id not in asked:
        asked.add(next_id)
        found = view.find(next_id)
        if found:
            entry = indexed_entry(*found, **Ties(view).of(*found).fields())
            if not entry.archived:
                break
        survivor = found[1].marks.get("into") if found else None
        former_id, next_id = next_id, survivor or dict(REDIRECTS.rows(view.workspace.folders)).get(next_id)
        if not (next_id or found):
            from memsearch.stores.library import present_id

            next_id = present_id(view.sources, former_id)
    return entry
