"""The rows that one search may return. Filters apply before the limit."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.index.reconcile import Arrivals
from memsearch.index.rows import FILE_SHIFT, Postings, Row, key_path, numbers_at_ends, place_of, rows_numbered
from memsearch.index.view import View
from memsearch.parsing import KINDS, SCOPES
from memsearch.projects.identity import Project, find_project
from memsearch.stores.sources import Source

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

    def sources(self, sources: Sequence[Source], project: Project | None) -> Iterable[Source]:
        """The files that may hold an entry that passes. `project` is the one that `self.project` names."""
        chosen: Iterable[Source] = sources if self.archived else [s for s in sources if not s.archived]
        if project:
            chosen = (
                s for s in chosen if s.store.layout.names_projects or (s.project and s.project.key == project.key)
            )
        if self.scope:
            chosen = (s for s in chosen if s.store.layout.names_projects or s.scope == self.scope)
        if self.agent is not None:
            agent = self.agent.casefold()
            chosen = (source for source in chosen if (source.agent or "").casefold() == agent)
        return chosen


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
        self._project = None
        if filters.project is not None:
            projects = {*view.survey.projects, *(source.project for source in view.sources if source.project)}
            self._project = find_project(filters.project, projects)
        self.sources: dict[int, Source] = view.by_file_id(filters.sources(among or view.sources, self._project))
        self.view, self._filters = view, filters
        current = view.workspace.current
        has_others = current and any(project.key != current.key for project in view.survey.projects)
        self._favoured = current.key if current and has_others else None
        self._order = dict(zip(self.sources, count(), strict=False))
        files = [view.files[source.path] for source in self.sources.values()]
        self.sizes: dict[int, int] = dict(zip(self.sources, map(attrgetter("entries"), files), strict=True))
        self.postings = Postings(self.connection, self.sources, view.hidden)
        words = sum(map(attrgetter("words"), files))
        for number, (title, _, body) in self.postings.columns(view.hidden).items():
            if number >> FILE_SHIFT in self.sizes:
                self.sizes[number >> FILE_SHIFT] -= 1
                words -= len(f"{title} {body}".split())
        self.total_rows = sum(self.sizes.values())
        self.mean_length = words / max(1, self.total_rows)

    @cached_property
    def _arrivals(self) -> Arrivals:
        return Arrivals(self.view.workspace.folders)

    def time_of(self, row: Row) -> str | None:
        """A file's own time says only when it was last checked out, so it never stands in for an entry's."""
        return self._arrivals.time_of(self.sources[row.file_id], row)

    def listed_fact(self, line: Row) -> Row | None:
        """The fact that a line of MEMORY.md links to. A line that links to a file of several stands alone."""
        if line.link is None:
            return None
        path = key_path(line.link)
        file = self.view.files.get(path) or self.view.files.get(os.path.realpath(path))
        first = (
            self.admitted(rows_numbered(self.connection, numbers_at_ends(self.connection, file.id, 1))) if file else []
        )
        return next(
            (row for row in first if self.sizes[row.file_id] == 1 or (row.id != row.entry_id and row.shape == "fact")),
            None,
        )

    def located(self, row: Row) -> tuple[Source, Row]:
        return self.sources[row.file_id], row

    def is_current(self, source: Source) -> bool:
        """Whether the file is of the project that the user is in, and other projects are searched too."""
        return source.project is not None and source.project.key == self._favoured

    def admitted(self, rows: Iterable[Row]) -> list[Row]:
        """Those in reach, in the order of `position`."""
        kind, since = self._filters.kind, self._filters.since
        kept = (
            row
            for row in rows
            if (source := self.sources.get(row.file_id))
            and row.number not in self.view.hidden
            and (not source.store.layout.names_projects or self._is_wanted(source, row))
            and (not kind or source.kind_of(row.kind) == kind)
            and (not since or (self.time_of(row) or "") >= since)
        )
        return sorted(kept, key=lambda row: self.position(row.number))

    def _is_wanted(self, source: Source, row: Row) -> bool:
        """For a file that holds the notes of many projects, which only the row can tell apart."""
        if self._filters.scope and source.at(row.line).scope != self._filters.scope:
            return False
        if self._project:
            owner = source.at(row.line).project
            return owner is not None and owner.key == self._project.key
        return self.view.narrowed_to is None or source.is_for(self.view.narrowed_to, row.line)

    def position(self, number: int) -> tuple[int, int]:
        """Breaks ties by the order of the files, current project first. Row numbers would change with a rebuild."""
        return self._order[number >> FILE_SHIFT], place_of(number)
