"""`list`: browse memory without a search, newest first."""

from typing import Any, NamedTuple

from memsearch.index.rows import Row, rows_of_files
from memsearch.index.view import View, entry_fields, open_view
from memsearch.layouts.stores import Source
from memsearch.progress import Progress, silently
from memsearch.search.filters import Filters, SearchedFiles
from memsearch.search.ties import Tie, Ties
from memsearch.workspace import Workspace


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
