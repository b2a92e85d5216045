"""The memory in reach, through an index that has just been checked against the files. Every read starts here.

with open_view(workspace) as view:
    for source, row in view.rows(source for source in view.sources if not source.shelved):
        entry = indexed_entry(source, row)  # the costly step: choose among the rows first
"""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from memsearch.errors import MemsearchError, Problem, Progress, silently
from memsearch.index.database import erase, index_path, is_damage, open_in_memory, open_index
from memsearch.index.reconcile import Reconciler, SyncLimits
from memsearch.index.rows import FILE_SHIFT, Row, private_rows, rows_of_files, rows_with_id, whole_entries
from memsearch.parsing import RETIRED_STATUSES
from memsearch.stores.sources import Source, with_imports
from memsearch.stores.workspace import Survey, Workspace

if TYPE_CHECKING:
    from memsearch.model import Entry, SyncReport

T = TypeVar("T")

# Seconds to wait for another writer.
_READ_WAIT, _SYNC_WAIT = 0.4, 30
_WORDS_READ_QUICKLY = 15_000
_WORDS_A_FILE_COSTS = 30
# No memory is missing from an answer because of these. A read mentions each once, then leaves it to doctor.
_TOLD_ONCE = ("front-matter", "conflict-markers", "missing-import")


class View:
    """`sources` are the files in reach. A file that two projects reach comes once for each.

    A view `for_agent` lacks the files that `visible_to` hides, and has the other hidden entries in `hidden`.
    """

    def __init__(
        self, workspace: Workspace, survey: Survey, limits: SyncLimits, *, everything: bool, for_agent: bool
    ) -> None:
        self.for_agent = for_agent
        self.narrowed_to = workspace.narrowed_to(everything=everything)
        self.workspace, self.survey, self._limits = workspace, survey, limits
        self.failure: str | None = None
        """Why the index on disk could not be used."""
        self._by_id: dict[int, Source] = {}
        self._rebuilt = self._is_reading = self.in_memory = False
        try:
            self._load(open_index(workspace.folders))
        except (sqlite3.Error, OSError, MemsearchError) as error:
            self._recover(error)
        if self.reconciler.locked_out and limits.deadline == math.inf and self._is_better_read_afresh():
            self._load_in_memory()

    @property
    def problems(self) -> list[Problem]:
        """Everything that was skipped or misread, now or when its file was indexed."""
        stored = [
            Problem(code, source.path, message, line)
            for source in self.sources
            if (problems := self.files[source.path].problems)
            for code, message, line in json.loads(problems)
        ]
        found = dict.fromkeys([*self.reconciler.problems, *stored])
        return [problem for problem in found if problem.path not in self._partly_hidden]

    @property
    def warnings(self) -> list[str]:
        """What could make an answer incomplete."""
        parsed, behind = self.reconciler.parsed, len(self.reconciler.behind)
        why = "another memsearch is writing the index" if self.reconciler.locked_out else "time ran out"
        notes = [f"{self.failure}, so the files were read without it"] if self.failure else []
        notes += [f"{why}, so {behind:,} changed file(s) are as last indexed"] if behind else []
        shown: dict[tuple[str, str], Problem] = {}
        removed = self.reconciler.changes["removed"]
        for problem in self.problems:
            is_news = problem.path in parsed or (removed and problem.code == "missing-import")
            if is_news or problem.code not in _TOLD_ONCE:
                shown.setdefault((problem.path, problem.message), problem)
        return notes + list(map(str, shown.values()))

    def attempt(self, read: Callable[[], T]) -> T:
        """Run a read on one snapshot of the index. If the index proves damaged, rebuild it and read again."""
        if self._is_reading:
            return read()
        while True:
            try:
                self._is_reading = True
                self.connection.execute("SAVEPOINT reading")
                result = read()
                self.connection.execute("RELEASE reading")
            except (sqlite3.DatabaseError, UnicodeDecodeError, json.JSONDecodeError) as error:
                if self.in_memory:
                    raise
                self._recover(error if isinstance(error, sqlite3.Error) else sqlite3.DatabaseError(error))
            else:
                return result
            finally:
                self._is_reading = False

    def sweep(self) -> None:
        """Drop from the index the files that are gone from the folders that this view covers."""
        in_home = (store.folder for store in self.survey.stores if store.in_home and store.layout.suffixes)
        narrow = [*(project.root for project in self.survey.projects), *in_home]
        try:
            self.reconciler.sweep(self.workspace.roots or (narrow if self.narrowed_to else [""]))
        except sqlite3.DatabaseError as error:
            self._recover(error)

    def by_file_id(self, sources: Iterable[Source]) -> dict[int, Source]:
        """Each file once, in order, as the first of the sources that holds it."""
        chosen: dict[int, Source] = {}
        for source in sources:
            chosen.setdefault(self.files[source.path].id, source)
        return chosen

    def rows(self, sources: Iterable[Source]) -> list[tuple[Source, Row]]:
        """The entries of these files, in order."""
        wanted = list(sources)

        def read() -> list[tuple[Source, Row]]:
            by_id = self.by_file_id(wanted)
            rows = rows_of_files(self.connection, by_id)
            return [(by_id[row.file_id], row) for row in rows if row.number not in self.hidden]

        return self.attempt(read)

    def located(self, select: Callable[[sqlite3.Connection], list[Row]]) -> list[tuple[Source, Row]]:
        """Those of the selected rows that are in reach, each with its file."""
        rows = self.attempt(lambda: select(self.connection))
        by_id = self._by_id = self._by_id or self.by_file_id(self.sources)
        return [(by_id[row.file_id], row) for row in rows if row.file_id in by_id and row.number not in self.hidden]

    def find(self, entry_id: str) -> tuple[Source, Row] | None:
        """An entry in its store, or else in an archive. The id of a long entry gives all its parts as one."""
        parts = self.located(lambda connection: rows_with_id(connection, entry_id))
        rows = [row for _, row in parts]
        found = [(self._by_id[row.file_id], row) for row in (rows if "." in entry_id else whole_entries(rows))]
        return min(found, key=lambda pair: pair[0].archived, default=None)

    def may_inject(self, source: Source, row: Row) -> bool:
        """Whether a hook or a briefing may show the entry unasked. A view `for_agent` has hidden others already."""
        is_held_back = row.retired or row.private or source.shelved
        return not is_held_back and source.is_injectable(self.workspace.current, row.line)

    def imported_paths(self, sources: Iterable[Source]) -> set[str]:
        """These files, and all that they import at any depth."""
        reached = with_imports(sources, self.reconciler.references, self.workspace.is_excluded, [])
        return {source.path for source in reached}

    def close(self) -> None:
        with suppress(AttributeError):
            self.connection.close()

    def _is_better_read_afresh(self) -> bool:
        """When that is quick, or when the last index knows too little of this memory to answer from."""
        words = sum(self.files[source.path].words + _WORDS_A_FILE_COSTS for source in self.sources)
        return words < _WORDS_READ_QUICKLY or 2 * len(self.reconciler.behind) > len(self.sources)

    def _load(self, connection: sqlite3.Connection) -> None:
        self.close()
        self.connection: sqlite3.Connection = connection
        self.reconciler = Reconciler(connection, self.workspace, self.survey, self._limits)
        try:
            self.reconciler.run()
        except (UnicodeDecodeError, json.JSONDecodeError) as error:
            raise sqlite3.DatabaseError(error) from error
        self.sources, self.files = self.reconciler.sources, self.reconciler.files
        self._by_id = {}
        self._partly_hidden: set[str] = set()
        self.hidden: set[int] = set()
        if self.for_agent:
            self._hide()

    def _hide(self) -> None:
        from memsearch.stores.visibility import visible_to

        is_visible = visible_to(self.workspace.config, self.workspace.current)
        everything = self.sources
        self.sources = [s for s in everything if s.store.layout.names_projects or is_visible(s, False, None)]
        by_id = self._by_id = self.by_file_id(self.sources)
        mixed = [file_id for file_id, source in by_id.items() if source.store.layout.names_projects]
        self.hidden = {
            row.number
            for row in (*private_rows(self.connection), *rows_of_files(self.connection, mixed))
            if row.file_id in by_id and not is_visible(by_id[row.file_id], row.private, row.line)
        }
        # A warning may quote its file.
        whole = {s.path for s in self.sources} - {by_id[number >> FILE_SHIFT].path for number in self.hidden}
        self._partly_hidden = {source.path for source in everything} - whole

    def _load_in_memory(self) -> None:
        self.in_memory = True
        self._load(open_in_memory())

    def _recover(self, error: Exception) -> None:
        self.close()
        folders = self.workspace.folders
        if is_damage(error) and not self._rebuilt:
            self._rebuilt = True
            try:
                erase(folders, vectors=False)
                return self._load(open_index(folders))
            except (sqlite3.Error, OSError, MemsearchError) as again:
                error = again
        self.failure = f"{index_path(folders)}: cannot be used ({error})"
        return self._load_in_memory()


def open_view(
    workspace: Workspace,
    *,
    everything: bool = False,
    afresh: bool = False,
    for_agent: bool = False,
    beyond: View | None = None,
    timeout: float | None = None,
    lock_wait: float = _READ_WAIT,
    progress: Progress = silently,
) -> AbstractContextManager[View]:
    """`timeout` bounds, in seconds, the processor time spent on indexing. The next call indexes what is left.

    With `beyond`, the view holds only the stores that this other view lacks.
    """
    limits = SyncLimits(timeout, progress, thorough=afresh, lock_wait=lock_wait)
    # Half of the time may go to a project's first walk.
    walk_deadline = math.inf if timeout is None else time.monotonic() + timeout / 2
    seen = beyond.survey if beyond else None
    survey = workspace.survey(everything=everything, afresh=afresh, deadline=walk_deadline, beyond=seen)
    return closing(View(workspace, survey, limits, everything=everything, for_agent=for_agent))


def sync(
    workspace: Workspace, *, everything: bool = False, rebuild: bool = False, progress: Progress = silently
) -> "SyncReport":
    """Bring the index up to date, look for new stores, and drop the files that are gone at any depth."""
    from memsearch.model import SyncReport

    if rebuild:
        erase(workspace.folders, vectors=False)
    with open_view(workspace, everything=everything, afresh=True, lock_wait=_SYNC_WAIT, progress=progress) as view:
        if view.in_memory or view.reconciler.behind:
            busy = f"{index_path(workspace.folders)}: another memsearch is busy writing it; try again"
            raise MemsearchError(view.failure or busy)
        view.sweep()
        files = [view.files[path] for path in {source.path for source in view.sources}]
        changes = view.reconciler.changes
        nothing = [] if files else ["no memory files were found; `memsearch status` says where it looked"]
        return SyncReport(
            files=len(files),
            entries=sum(file.entries for file in files),
            added=changes["added"],
            updated=changes["updated"],
            removed=changes["removed"],
            warnings=(*map(str, view.problems), *nothing),
        )


def indexed_entry(source: Source, row: Row, **ties: Any) -> "Entry":
    from memsearch.model import Entry

    return Entry(**entry_fields(source, row) | ties)


def entry_fields(source: Source, row: Row) -> dict[str, Any]:
    """Those of `Entry`, for a command that prints them and need not wait for the class to be built."""
    source = source.at(row.line)
    return {
        "id": row.id,
        "path": source.path,
        "line": row.line,
        "end_line": row.end_line,
        "title": row.title,
        "text": row.text,
        "kind": source.kind_of(row.kind),
        "scope": source.scope,
        "project": source.project.name if source.project else None,
        "date": row.date,
        "headings": row.headings,
        "fields": row.fields,
        "tags": row.tags,
        "status": "expired" if row.retired and row.status not in RETIRED_STATUSES else row.status,
        "agent": source.agent,
        "seen": row.seen,
        "archived": source.archived,
        "stale": None,
        "outdated": None,
        "see_also": (),
    }
