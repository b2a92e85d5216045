"""Bring the index in step with the files in reach.

A file's stamp suggests a change and its digest confirms one. Nothing but `os.stat` runs for an unchanged file, and
the parser is imported only when a file has to be parsed.
"""

import json
import math
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from memsearch.errors import Progress
from memsearch.index.arrivals import ArrivalDetector, record_added
from memsearch.index.database import is_busy, transaction
from memsearch.index.rows import FileList, IndexedFile, digest_of, file_at, files_below, files_in, stamp_of
from memsearch.paths import is_inside
from memsearch.stores.sources import Reference, Source, with_imports
from memsearch.stores.workspace import Survey, Workspace

if TYPE_CHECKING:
    from memsearch.index.writing import Reading

# On Windows `st_ctime` is the time of creation, so a stamp can miss an edit. A small memory is compared by content
# every time there, and a large one by `sync`.
HAS_CHANGE_TIME = os.name != "nt"
_FEW_FILES = 200


class SyncLimits:
    """How long indexing may take. It is `thorough` when the user asked for it, and can wait."""

    def __init__(self, timeout: float | None, progress: Progress, *, thorough: bool, lock_wait: float) -> None:
        self.progress, self.thorough = progress, thorough
        # Processor time, which a busy machine does not use up. Files that are not reached wait for the next call.
        self.deadline = math.inf if timeout is None else time.process_time() + timeout
        # After this wait for another writer, the index is used as it stands.
        self.lock_wait = lock_wait if timeout is None else min(lock_wait, timeout / 10)


class Reconciler:
    """After `run`, `sources` are the files in reach, imports included, and `files` has each of them by path."""

    def __init__(
        self, connection: sqlite3.Connection, workspace: Workspace, survey: Survey, limits: SyncLimits
    ) -> None:
        self._connection, self._workspace, self._survey, self._limits = connection, workspace, survey, limits
        self.sources: list[Source] = []
        self.files: dict[str, IndexedFile] = {}
        self.problems = list(survey.problems)
        self.changes = Counter[str]()
        self.parsed: set[str] = set()
        self.behind: set[str] = set()
        """Files that changed, and were not indexed for want of time or of the lock."""
        self.locked_out = False
        self._checked: set[str] = set()
        self._arrivals = ArrivalDetector(connection, survey, covers_home=not workspace.has_roots)
        self._trusts_stamps = HAS_CHANGE_TIME or not (limits.thorough or len(survey.sources) <= _FEW_FILES)

    def run(self) -> None:
        direct = self._survey.sources
        file_list = self._file_list()
        listed = file_list and file_list.load()
        if file_list and listed:
            self.files, self._checked = listed, set(file_list.paths)
        else:
            folders = {store.folder for store in self._survey.stores}
            self.files = files_in(self._connection, folders)
            deeper = {os.path.dirname(source.path) for source in direct if source.path not in self.files}
            self.files |= files_in(self._connection, deeper - folders)
            self._refresh(direct)
        sources = [*direct, *self._kept_under_unreadable_folders()]
        if any(map(attrgetter("imports"), self.files.values())):
            sources = list(with_imports(sources, self.references, self._workspace.is_excluded, self.problems))
        self.sources = [source for source in sources if source.path in self.files]
        self._remove(list(filter(_is_gone, self.files.keys() - self._checked)))
        if file_list and not listed:
            self._transaction(lambda: file_list.save(self.files), is_needed=False)
        if self._arrivals.unwatched:
            self._transaction(self._arrivals.begin, is_needed=False)

    def sweep(self, folders: Iterable[str]) -> None:
        """Drop the files at any depth below the folders that are gone or now excluded. `run` sees only those nearby."""
        # A project that is missing as a whole may be on a disk that is not mounted.
        missing = [problem.path for problem in self.problems if problem.code == "missing-project"]
        unreached = {
            path: file
            for folder in folders
            for path, file in files_below(self._connection, folder).items()
            if path not in self._checked and not any(is_inside(path, root) for root in missing)
        }
        self.files |= unreached
        sources = {path: self._source_for(path) for path in unreached if self._workspace.config.exclude}
        excluded = {path for path, source in sources.items() if source and self._workspace.is_excluded(source)}
        self._remove([path for path in unreached if path in excluded or _is_gone(path)])

    def references(self, source: Source) -> list[Reference]:
        if source.path not in self._checked:
            if known := file_at(self._connection, source.path):
                self.files[source.path] = known
            self._refresh([source])
        file = self.files.get(source.path)
        return json.loads(file.imports) if file and file.imports else []

    def _file_list(self) -> FileList | None:
        direct = self._survey.sources
        if len(direct) <= _FEW_FILES or self._limits.thorough:
            return None
        try:
            return FileList(self._connection, [source.path for source in direct], [source.split for source in direct])
        except OSError:
            return None

    def _refresh(self, sources: Iterable[Source]) -> None:
        changed = list(self._possibly_changed(sources))
        if not changed:
            return
        from memsearch.index.writing import FileRecord, parsing_seconds, read_batch
        from memsearch.parallel import batches, spread

        def known(source: Source) -> FileRecord:
            old = self.files.get(source.path)
            digest = digest_of(self._connection, old) if old and old.split == source.split else b""
            return FileRecord(source.path, source.split, digest)

        # Batches are parsed outside the lock and kept small, so that another process never waits long for it.
        costs, deadline = [(source, parsing_seconds(size)) for source, size in changed], self._limits.deadline
        tasks = (
            (list(map(known, batch)), 0 if self.locked_out else deadline)
            for batch in batches(self._limits.progress(costs, "Indexing"))
        )
        # Only this process can tell how much of its time is left.
        seconds = sum(cost for _, cost in costs) if deadline == math.inf else 0
        by_path = {source.path: source for source, _ in changed}
        for reading in spread(read_batch, tasks, seconds=seconds):
            self.problems += reading.problems
            self.behind.update(reading.late)
            self._write(reading, by_path)
            self._remove([path for path in reading.gone if path in self.files])

    def _possibly_changed(self, sources: Iterable[Source]) -> Iterator[tuple[Source, int]]:
        """Each with its size."""
        checked, files = self._checked, self.files if self._trusts_stamps else {}
        for source in sources:
            path = source.path
            if path in checked:
                continue
            checked.add(path)
            try:
                status = os.stat(path)
            except OSError:
                yield source, 0
                continue
            file = files.get(path)
            if not file or file.stamp != stamp_of(status) or file.split != source.split:
                yield source, status.st_size

    def _write(self, reading: "Reading", sources: dict[str, Source]) -> None:
        from memsearch.index.writing import restamp, write_files

        restamps = [record for record in reading.unchanged if record.stamp != self.files[record.path].stamp]

        def write() -> None:
            restamp(self._connection, restamps)
            for record in reading.changed:
                source, rows = sources[record.path], [row for row, _, _ in record.entries]
                arrived = self._arrivals.new_entries(source, record.changed_ns, rows, self.files)
                record_added(self._workspace.folders, source.project, arrived)
            written = write_files(self._connection, reading.changed)
            self.changes.update("updated" if path in self.files else "added" for path in written)
            self.files |= written
            self.parsed |= written.keys()

        if (reading.changed or restamps) and not self._transaction(write, is_needed=bool(reading.changed)):
            self.behind.update(record.path for record in reading.changed)

    def _remove(self, paths: list[str]) -> None:
        if files := [self.files.pop(path) for path in paths]:
            from memsearch.index.writing import remove_files

            self._transaction(lambda: remove_files(self._connection, files), is_needed=False)
        self.changes["removed"] += len(files)

    def _transaction(self, write: Callable[[], None], *, is_needed: bool) -> bool:
        """Tidying that no answer depends on does not wait for the lock."""
        try:
            with transaction(self._connection, self._limits.lock_wait if is_needed and not self.locked_out else 0):
                write()
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            self.locked_out |= is_needed
            return False
        return True

    def _kept_under_unreadable_folders(self) -> list[Source]:
        kept = []
        for folder in {problem.path for problem in self.problems if problem.code == "unreadable-folder"}:
            for path, file in files_below(self._connection, folder).items():
                source = self._source_for(path)
                if source and path not in self._checked and not self._workspace.is_excluded(source):
                    self._checked.add(path)
                    self.files[path] = file
                    kept.append(source._replace(archived=file.split == "archive"))
        return kept

    def _source_for(self, path: str) -> Source | None:
        holders = (store for store in self._survey.stores if is_inside(path, store.folder))
        store = max(holders, key=lambda store: len(store.folder), default=None)
        return store and Source(path, store, os.path.relpath(path, store.folder).replace(os.sep, "/"))


def _is_gone(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
