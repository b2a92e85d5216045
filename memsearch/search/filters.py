"""The rows that one search may return. Filters apply before the limit."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.index.rows import FILE_SHIFT, IndexedFile, Row, place_of
from memsearch.index.view import View
from memsearch.kinds import KINDS, SCOPES
from memsearch.layouts.stores import Source
from memsearch.projects.identity import Project, find_project

_DAYS = {"d": 1, "w": 7, "m": 30, "y": 365}


class Filters(NamedTuple):
    project: str | None = None
    scope: str | None = None
    kind: str | None = None
    agent: str | None = None
    since: str | None = None
    archived: bool = False
    """Search the archives too."""

    def checked(self) -> "Filters":
        """With `since` as `YYYY-MM-DD`."""
        for name, value, known in (("scope", self.scope, SCOPES), ("kind", self.kind, KINDS)):
            if value is not None and value not in known:
                raise MemsearchError(f"unknown {name} {value!r}; choose from {', '.join(known)}")
        return self._replace(since=_first_day(self.since)) if self.since else self

    def sources(self, sources: Sequence[Source], projects: Iterable[Project]) -> Iterable[Source]:
        chosen: Iterable[Source] = sources if self.archived else (s for s in sources if not s.archived)
        if self.project is not None:
            key = find_project(self.project, {*projects, *(s.project for s in sources if s.project)}).key
            chosen = (source for source in chosen if source.project and source.project.key == key)
        if self.scope:
            chosen = (source for source in chosen if source.scope == self.scope)
        if self.agent is not None:
            agent = self.agent.casefold()
            chosen = (source for source in chosen if (source.agent or "").casefold() == agent)
        return chosen

    def admits(self, source: Source, row: Row) -> bool:
        """An entry with no date is left out by `since`: a file's time says only when it was last checked out."""
        if self.kind and source.kind_of(row.kind) != self.kind:
            return False
        return not self.since or (row.date or "") >= self.since


def _first_day(when: str) -> str:
    import datetime

    from memsearch.text.dates import find_date, find_month

    spelt = {"today": "0d", "yesterday": "1d"}.get(when.strip().lower(), when.strip().lower())
    if span := re.fullmatch(r"([0-9]{1,5}) ?(d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?|y(?:ears?)?)(?: ago)?", spelt):
        today = datetime.date.today().toordinal()
        return datetime.date.fromordinal(max(1, today - int(span[1]) * _DAYS[span[2][0]])).isoformat()
    if re.fullmatch(r"[0-9]{4}", spelt):
        return f"{spelt}-01-01"
    if day := find_date(when):
        return day
    if month := find_month(when):
        return f"{month}-01"
    raise MemsearchError(
        f"cannot read {when!r} as a time; give a date such as 2026-03-01, or a span such as 7d, 2w or 6m"
    )


class SearchedFiles:
    """The files of a view that pass the filters."""

    def __init__(self, view: View, filters: Filters, among: Sequence[Source] | None = None) -> None:
        self.connection = view.connection
        self.sources: dict[int, Source] = view.by_file_id(filters.sources(among or view.sources, view.survey.projects))
        self._view, self._filters = view, filters
        current = view.workspace.current
        has_others = current and any(project.key != current.key for project in view.survey.projects)
        self._favoured = current.key if current and has_others else None
        self._order = dict(zip(self.sources, count(), strict=False))
        files = [view.files[source.path] for source in self.sources.values()]
        self.sizes = {file.id: file.entries for file in files}
        self.total_rows = sum(self.sizes.values())
        self.mean_length = sum(file.words for file in files) / max(1, self.total_rows)

    def file_at(self, path: str) -> IndexedFile | None:
        return self._view.files.get(path)

    def is_current(self, row: Row) -> bool:
        """Whether the row is of the project that the user is in, and other projects are searched too."""
        project = self.sources[row.file_id].project
        return project is not None and project.key == self._favoured

    def admitted(self, rows: Iterable[Row]) -> list[Row]:
        """Those in reach, in the order of `position`."""
        sources, admits = self.sources, self._filters.admits
        kept = [row for row in rows if row.file_id in sources and admits(sources[row.file_id], row)]
        return sorted(kept, key=lambda row: self.position(row.number))

    def position(self, number: int) -> tuple[int, int]:
        """Breaks ties by the order of the files, current project first. Row numbers would change with a rebuild."""
        return self._order[number >> FILE_SHIFT], place_of(number)
