"""`query` and `show`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from memsearch.errors import MemsearchError, Progress, silently
from memsearch.index.rows import Row, rows_of_files
from memsearch.index.view import View, entry_fields, indexed_entry, open_view
from memsearch.search.engine import Hit, Search, hits
from memsearch.search.filters import Filters, SearchedFiles
from memsearch.search.question import LONGEST_QUERY, Question, read_question
from memsearch.search.ties import Tie, Ties
from memsearch.stores.sources import Source
from memsearch.stores.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.model import Entry, Result

MOST_PHRASINGS = 8
_NO_FILTERS = Filters()
_FEW_RESULTS = 3
_FEW_PROJECTS = 12
_HINT_SECONDS = 0.5
_WEAK_COVERAGE = 0.6


class Answer(NamedTuple):
    hits: list[Hit]
    """Best first. Each has its result, and the evidence for its rank."""
    corrections: dict[str, str]
    """Each misspelt word, and the word that was searched for instead."""
    warnings: list[str]
    folders: list[str]
    """Where it looked."""
    files: int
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
    limit: int = 10,
    filters: Filters = _NO_FILTERS,
    *,
    everything: bool = False,
    for_agent: bool = False,
    hints: bool = False,
    semantic: bool | None = None,
    timeout: float | None = None,
    progress: Progress = silently,
) -> Answer:
    """`text` may be several phrasings of one question. `semantic` defaults to the config's setting.

    `timeout` bounds, in seconds each, indexing and embedding. The answer then comes from what is done, with a warning.
    `for_agent` hides what an agent in the current project may not see. `hints` looks further when little is found.
    """
    if limit < 1:
        raise MemsearchError("the limit must be 1 or more")
    questions, filters = _questions(text), filters.checked()
    by_meaning, notes = _use_of_model(workspace, semantic)

    def answer(view: View) -> Answer:
        searched, warnings = SearchedFiles(view, filters), [*notes, *view.warnings]
        nearness: list[dict[int, float]] = [{}] * len(questions)
        if by_meaning:
            from memsearch.search.meaning import similarities

            texts = [question.text for question in questions]
            nearness, late = similarities(searched, texts, workspace.config, progress, timeout)
            warnings[:0] = late
        searches = [
            Search(searched, question, similarities=near) for question, near in zip(questions, nearness, strict=True)
        ]
        found = _first(hits(searched, searches, is_arranged=True), limit)
        return Answer(
            found,
            corrections={word: meant for search in searches for word, meant in search.corrections.items()},
            warnings=warnings,
            folders=list(dict.fromkeys(source.store.folder for source in searched.sources.values())),
            files=len(searched.sources),
            entries=searched.total_rows,
            archived=_archived_hit(view, questions, filters) if hints and not found else None,
            has_more_elsewhere=hints
            and len(found) < min(limit, _FEW_RESULTS)
            and _has_more_elsewhere(searched, questions, filters, found),
        )

    everything = everything or filters.project is not None
    with open_view(workspace, everything=everything, for_agent=for_agent, timeout=timeout, progress=progress) as view:
        return view.attempt(lambda: answer(view))


def _questions(text: str | Sequence[str]) -> list[Question]:
    phrasings = [text] if isinstance(text, str) else list(dict.fromkeys(text))
    if not 0 < len(phrasings) <= MOST_PHRASINGS:
        raise MemsearchError(f"a query takes 1 to {MOST_PHRASINGS} phrasings, not {len(phrasings)}")
    return list(map(read_question, phrasings))


def _first(found: Iterable[Hit], limit: int) -> list[Hit]:
    return list(islice(found, min(limit, sys.maxsize)))


def _as_written(searched: SearchedFiles, questions: Iterable[Question]) -> Iterator[Hit]:
    """By words alone, in the order of their scores, with no spelling corrected."""
    searches = [Search(searched, question, correct_spelling=False) for question in questions]
    return hits(searched, searches, is_arranged=False)


def _use_of_model(workspace: Workspace, semantic: bool | None) -> tuple[bool, list[str]]:
    """A model that only the config asks for, and that cannot be had, costs a warning and not the answer."""
    if not (workspace.config.semantic if semantic is None else semantic):
        return False, []
    from memsearch.search.semantic import check_model

    try:
        check_model(workspace.config)
    except MemsearchError as error:
        if semantic:
            raise
        return False, [f"searched by words alone: {error}"]
    return True, []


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


def show(workspace: Workspace, entry_id: str, *, for_agent: bool = False) -> "Entry | None":
    """The entry, wherever it is. The id of one that was merged away leads to the survivor."""
    with open_view(workspace, for_agent=for_agent) as view:
        found = _follow(view, entry_id)
    if found is None and workspace.is_inside_project:
        with open_view(workspace, everything=True, for_agent=for_agent) as view:
            found = _follow(view, entry_id)
    return found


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
        redirected = survivor or dict(REDIRECTS.rows(view.workspace.folders)).get(next_id)
        next_id = redirected or (None if found else _present_id(view, next_id))
    return entry


def _present_id(view: View, former_id: str) -> str | None:
    from memsearch.stores.library import present_id

    return present_id(view.sources, former_id)


def hits_among(view: View, sources: Iterable[Source], text: str, limit: int) -> list[Hit]:
    """Search some of a view's files. `text` is prose of any length: it has no phrases, and is not corrected."""
    wanted = list(sources)
    question = read_question(text[:LONGEST_QUERY].translate(dict.fromkeys(map(ord, '"“”'), " ")))
    if not wanted:
        return []
    return view.attempt(lambda: _first(_as_written(SearchedFiles(view, _NO_FILTERS, wanted), [question]), limit))


# FOLDED `list`: browse memory without a search, newest first.
class Listed(NamedTuple):
    source: Source
    row: Row
    arrived: str | None
    """For an undated entry, when memsearch added it or saw it appear."""
    tie: Tie

    def as_json(self) -> dict[str, Any]:
        return entry_fields(self.source, self.row) | self.tie.fields() | {"arrived": self.arrived}


class Listing(NamedTuple):
    entries: list[Listed]
    warnings: list[str]


def list_entries(
    workspace: Workspace,
    filters: Filters,
    *,
    everything: bool = False,
    for_agent: bool = False,
    progress: Progress = silently,
) -> Listing:
    """Entries of unknown age come last. Among equals, the later in a file comes first, since agents append."""
    filters = filters.checked()

    def read(view: View) -> Listing:
        searched, ties = SearchedFiles(view, filters), Ties(view)
        rows = searched.admitted(rows_of_files(view.connection, searched.sources))
        # A long entry is listed by its first part, and a fact by itself, not by its line in an index.
        rows = [row for row in rows if row.id in (row.entry_id, f"{row.entry_id}.1") and not searched.listed_fact(row)]
        rows.sort(key=lambda row: (searched.position(row.number)[0], -row.line))
        rows.sort(key=lambda row: searched.time_of(row) or "", reverse=True)
        located = map(searched.located, rows)
        listed = [Listed(source, row, _arrival(searched, row), ties.of(source, row)) for source, row in located]
        return Listing(listed, view.warnings)

    everything = everything or filters.project is not None
    with open_view(workspace, everything=everything, for_agent=for_agent, progress=progress) as view:
        return view.attempt(lambda: read(view))


def _arrival(searched: SearchedFiles, row: Row) -> str | None:
    moment = searched.time_of(row)
    return None if moment == row.date else moment
