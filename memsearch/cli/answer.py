"""Run a query and print its answer. Nothing here loads click, so that the usual query can do without it."""

from collections.abc import Sequence

from memsearch.cli.output import EXIT_NOTHING, counted, note, print_json, short_path, warn_briefly, with_progress
from memsearch.search import query as search
from memsearch.search.filters import Filters
from memsearch.stores.workspace import Workspace

USUAL_LIMIT = 10
_NO_FILTERS = Filters()
_MOST_FOLDERS = 6


def answer_query(
    asked: list[str],
    limit: int = USUAL_LIMIT,
    filters: Filters = _NO_FILTERS,
    roots: Sequence[str] = (),
    *,
    everything: bool = False,
    semantic: bool | None = None,
    timeout: float | None = None,
    explain: bool = False,
    as_json: bool = False,
) -> None:
    """`asked` are the phrasings of one question."""
    workspace = Workspace(roots)
    answer = search.query(
        workspace,
        asked,
        limit,
        filters,
        everything=everything,
        hints=True,
        semantic=semantic,
        timeout=timeout,
        progress=with_progress,
    )
    warn_briefly(answer.warnings)
    for written, meant in answer.corrections.items():
        note(f'Searched for "{meant}" in place of "{written}".')
    if as_json:
        results = [hit.as_json() | ({"explain": hit.evidence.as_json()} if explain else {}) for hit in answer.hits]
        print_json({"results": results, "corrections": answer.corrections})
    else:
        from memsearch.cli.results import print_hits

        print_hits(answer.hits, explain=explain)
    if not answer.hits:
        note(_where_it_looked(answer, workspace, filters))
    if not answer.hits and answer.entries:
        note('Add the keywords, identifiers and jargon that the note would use: --or "WORDS".')
    if hit := answer.archived:
        note(f"An archived entry matches: `memsearch show {hit.row.id}`, or add --archived.")
    if answer.has_more_elsewhere:
        note("Other projects have more on this: add --all.")
    if not answer.hits:
        raise SystemExit(EXIT_NOTHING)


def _where_it_looked(answer: search.Answer, workspace: Workspace, filters: Filters) -> str:
    if not answer.folders and filters.project:
        return f"No memory to search in the project {filters.project}."
    if not answer.folders and (filters.scope or filters.agent):
        return "No memory passes these filters."
    if not answer.folders:
        current = [workspace.current.root] if workspace.current else []
        places = ", ".join(map(short_path, workspace.roots)) or " and ".join([*current, "the agents' home folders"])
        return f"No memory to search in {places}. `memsearch scan DIR` finds and registers your projects."
    folders = [short_path(folder) for folder in answer.folders[:_MOST_FOLDERS]]
    folders += [f"and {len(answer.folders) - _MOST_FOLDERS} more"] if len(answer.folders) > _MOST_FOLDERS else []
    searched = f"{counted(answer.entries, 'entry', 'entries')} of {counted(answer.files, 'file')}"
    return f"No match among {searched}, in: {', '.join(folders)}"
