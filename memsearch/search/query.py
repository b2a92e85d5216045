"""`query` and `show`."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memsearch import stale
from memsearch.errors import MemsearchError
from memsearch.index.view import View, indexed_entry, open_view
from memsearch.layouts.stores import Source
from memsearch.progress import Progress, silently
from memsearch.search.engine import Hit, Search, hits
from memsearch.search.filters import Filters, SearchedFiles
from memsearch.search.question import LONGEST_QUERY, Question, read_question
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.model import Entry, Result

MOST_PHRASINGS = 8
_NO_FILTERS = Filters()
_FEW_RESULTS = 3
_FEW_PROJECTS = 12
_HINT_SECONDS = 0.5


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
    is_held_elsewhere: bool
    """Whether few results came, and an entry that was not searched held every word when it was last indexed."""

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
    semantic: bool | None = None,
    correct_spelling: bool = True,
    timeout: float | None = None,
    progress: Progress = silently,
) -> Answer:
    """`text` may be several phrasings of one question. `semantic` defaults to the config's setting.

    `timeout` bounds, in seconds each, indexing and embedding. The answer then comes from what is done, with a warning.
    """
    if limit < 1:
        raise MemsearchError("the limit must be 1 or more")
    questions, filters = _questions(text), filters.checked()
    by_meaning, notes = _use_of_model(workspace, semantic)

    def answer(view: View) -> Answer:
        searched, warnings = SearchedFiles(view, filters), [*notes, *view.warnings]
        nearness: list[dict[int, float]] = [{}] * len(questions)
        if by_meaning:
            from memsearch.search.semantic.meaning import similarities

            texts = [question.text for question in questions]
            nearness, late = similarities(searched, texts, workspace.config, progress, timeout)
            warnings[:0] = late
        searches = [
            Search(searched, question, correct_spelling=correct_spelling, similarities=near)
            for question, near in zip(questions, nearness, strict=True)
        ]
        found = _first_hits(workspace, searched, searches, limit)
        return Answer(
            found,
            corrections={word: meant for search in searches for word, meant in search.corrections.items()},
            warnings=warnings,
            folders=list(dict.fromkeys(source.store.folder for source in searched.sources.values())),
            files=len(searched.sources),
            entries=searched.total_rows,
            is_held_elsewhere=len(found) < _FEW_RESULTS and any(search.is_held_elsewhere() for search in searches),
        )

    everything = everything or filters.project is not None
    with open_view(workspace, everything=everything, timeout=timeout, progress=progress) as view:
        return view.attempt(lambda: answer(view))


def _questions(text: str | Sequence[str]) -> list[Question]:
    phrasings = [text] if isinstance(text, str) else list(dict.fromkeys(text))
    if not 0 < len(phrasings) <= MOST_PHRASINGS:
        raise MemsearchError(f"a query takes 1 to {MOST_PHRASINGS} phrasings, not {len(phrasings)}")
    return list(map(read_question, phrasings))


def _first_hits(workspace: Workspace, searched: SearchedFiles, searches: list[Search], limit: int) -> list[Hit]:
    found = list(islice(hits(searched, searches), min(limit, searched.total_rows)))
    notes = stale.notes(workspace.folders) if found else {}
    return [hit._replace(stale=notes.get(hit.row.entry_id)) for hit in found]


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


def has_more_elsewhere(
    workspace: Workspace, text: str | Sequence[str], limit: int, filters: Filters, answer: Answer
) -> bool:
    """Whether a search of the current project found little, and a search of everything would find more."""
    if len(answer.hits) >= min(limit, _FEW_RESULTS) or not workspace.is_inside_project or filters.project:
        return False
    if len(workspace.registry.roots) > _FEW_PROJECTS:
        # Checking so many projects' files is the very cost that a narrow search avoids, so the index has to do.
        return filters == _NO_FILTERS and answer.is_held_elsewhere
    wider = query(
        workspace, text, limit, filters, everything=True, semantic=False, correct_spelling=False, timeout=_HINT_SECONDS
    )
    return len(wider.hits) > len(answer.hits)


def show(workspace: Workspace, entry_id: str) -> "Entry | None":
    """The entry, wherever it is. The id of one that was merged away leads to the survivor."""
    with open_view(workspace) as view:
        found = _follow(view, entry_id)
    if found is None and workspace.is_inside_project:
        with open_view(workspace, everything=True) as view:
            found = _follow(view, entry_id)
    return found


def _follow(view: View, entry_id: str) -> "Entry | None":
    from memsearch.search.redirects import Redirects

    entry, asked = None, set()
    next_id: str | None = entry_id
    while next_id and next_id not in asked:
        asked.add(next_id)
        found = view.find(next_id)
        if found:
            entry = indexed_entry(*found, stale.notes(view.workspace.folders).get(found[1].entry_id))
            if not entry.archived:
                break
        survivor = found[1].marks.get("into") if found else None
        redirected = survivor or Redirects.read(view.workspace.folders).ids.get(next_id)
        next_id = redirected or (None if found else _present_id(view, next_id))
    return entry


def _present_id(view: View, former_id: str) -> str | None:
    from memsearch.library import present_id

    return present_id(view.sources, former_id)


def hits_among(view: View, sources: Iterable[Source], text: str, limit: int) -> list[Hit]:
    """Search some of a view's files. `text` is prose of any length: it has no phrases, and is not corrected."""
    wanted = list(sources)
    question = read_question(text[:LONGEST_QUERY].translate(dict.fromkeys(map(ord, '"“”'), " ")))

    def read() -> list[Hit]:
        searched = SearchedFiles(view, _NO_FILTERS, wanted)
        return _first_hits(view.workspace, searched, [Search(searched, question, correct_spelling=False)], limit)

    return view.attempt(read) if wanted else []
