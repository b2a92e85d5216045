"""The rows that one search may return. Filters apply before the limit."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.index.arrivals import Arrivals
from memsearch.index.rows import (
    FILE_SHIFT,
    Postings,
    Row,
    key_path,
    numbers_at_ends,
    place_of,
    rows_numbered,
    rows_with_fingerprint,
)
from memsearch.index.view import View
from memsearch.parsing import KINDS, SCOPES
from memsearch.projects.identity import find_project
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


NO_FILTERS = Filters()


class SearchedFiles:
    """The files of a view that pass the filters."""

    def __init__(self, view: View, filters: Filters = NO_FILTERS, among: Sequence[Source] | None = None) -> None:
        self.view, self.connection, self._filters, self._project = view, view.connection, filters, None
        if filters.project is not None:
            projects = {*view.survey.projects, *(source.project for source in view.sources if source.project)}
            self._project = find_project(filters.project, projects)
        self.sources = view.by_file_id(self._files_that_may_pass(among or view.sources))
        current = view.workspace.current
        has_others = current and any(project.key != current.key for project in view.survey.projects)
        self._favoured = current.key if current and has_others else None
        self._order = dict(zip(self.sources, count(), strict=False))
        self.postings = Postings(self.connection, self.sources, view.hidden)
        # A hidden entry must not show even in a count or a score.
        hidden = self.postings.columns(number for number in view.hidden if number >> FILE_SHIFT in self.sources)
        self._hidden_in = Counter(number >> FILE_SHIFT for number in hidden)
        hidden_words = sum(len(f"{title} {body}".split()) for title, _, body in hidden.values())
        files = [view.files[source.path] for source in self.sources.values()]
        self.total_rows = sum([file.entries for file in files]) - len(hidden)
        self.mean_length = (sum([file.words for file in files]) - hidden_words) / max(1, self.total_rows)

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
        numbers = numbers_at_ends(self.connection, file.id, 1) if file else ()
        for row in self.admitted(rows_numbered(self.connection, numbers)):
            if self.file_size(row) == 1 or (row.id != row.entry_id and row.shape == "fact"):
                return row
        return None

    def file_size(self, row: Row) -> int:
        """How many rows its file has. A file that is not searched counts as having one."""
        source = self.sources.get(row.file_id)
        return self.view.files[source.path].entries - self._hidden_in[row.file_id] if source else 1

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

    def with_fingerprint(self, *fingerprints: str) -> list[Row]:
        return self.admitted(row for each in fingerprints for row in rows_with_fingerprint(self.connection, each))

    def position(self, number: int) -> tuple[int, int]:
        """Breaks ties by the order of the files, current project first. Row numbers would change with a rebuild."""
        return self._order[number >> FILE_SHIFT], place_of(number)

    def _files_that_may_pass(self, sources: Iterable[Source]) -> Iterable[Source]:
        filters = self._filters
        if not filters.archived:
            sources = [source for source in sources if not source.archived]
        if filters.agent is not None:
            sources = (s for s in sources if (s.agent or "").casefold() == filters.agent.casefold())
        if self._project or filters.scope:
            sources = (s for s in sources if s.store.layout.names_projects or self._has_project_and_scope(s))
        return sources

    def _has_project_and_scope(self, source: Source) -> bool:
        wanted, own = self._project, source.project
        return (not wanted or bool(own and own.key == wanted.key)) and self._filters.scope in (None, source.scope)

    def _is_wanted(self, source: Source, row: Row) -> bool:
        """For a file that holds the notes of many projects, which only the row can tell apart."""
        is_in_reach = self.view.narrowed_to is None or source.is_for(self.view.narrowed_to, row.line)
        return is_in_reach and self._has_project_and_scope(source.at(row.line))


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
