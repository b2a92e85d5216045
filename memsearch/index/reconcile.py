"""Bring the index in step with the files in reach.

A file's stamp suggests a change and its digest confirms one. Nothing but `os.stat` runs for an unchanged file, and
the parser is imported only when a file has to be parsed.
"""

import json
import math
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from memsearch.index.arrivals import Watch, record_added
from memsearch.index.database import is_busy, writing
from memsearch.index.rows import IndexedFile, Listing, digest_of, file_at, files_below, files_in, stamp_of
from memsearch.layouts.imports import Reference, with_imports
from memsearch.layouts.stores import Source
from memsearch.paths import is_inside
from memsearch.progress import Progress, silently
from memsearch.workspace import Survey, Workspace

if TYPE_CHECKING:
    from memsearch.index.reading import Batch, Reading

# Batches are parsed outside the lock and kept small, so that another process never waits long for it.
_BATCH_SECONDS = 0.1
# On Windows `st_ctime` is the time of creation, so a stamp can miss an edit. A small memory is compared by content
# every time there, and a large one by `sync`.
HAS_CHANGE_TIME = os.name != "nt"
_FEW_FILES = 200


class Pace(NamedTuple):
    lock_wait: float
    """Seconds to wait for another writer, before going on with the index as it stands."""
    deadline: float = math.inf
    """By `time.process_time`, which a busy machine does not use up. Files not reached wait for the next call."""
    progress: Progress = silently
    thorough: bool = False
    """Whether the user asked for a sync, and can wait."""


class Reconciler:
    """After `run`, `sources` are the files in reach, imports included, and `files` has each of them by path."""

    def __init__(self, connection: sqlite3.Connection, workspace: Workspace, survey: Survey, pace: Pace) -> None:
        self._connection, self._workspace, self._survey, self._pace = connection, workspace, survey, pace
        self.sources: list[Source] = []
        self.files: dict[str, IndexedFile] = {}
        self.problems = list(survey.problems)
        self.changes = Counter[str]()
        self.parsed: set[str] = set()
        self.behind: set[str] = set()
        """Files that changed, and were not indexed for want of time or of the lock."""
        self.locked_out = False
        self._checked: set[str] = set()
        self._watch = Watch(connection, survey, covers_home=not workspace.has_roots)
        self._trusts_stamps = HAS_CHANGE_TIME or not (pace.thorough or len(survey.sources) <= _FEW_FILES)

    def run(self) -> None:
        direct = self._survey.sources
        listing = self._listing()
        if listed := listing and listing.load():
            self.files, self._checked = listed, {source.path for source in direct}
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
        if listing and not listed:
            self._transaction(lambda: listing.save(self.files), is_needed=False)
        if self._watch.unwatched:
            self._transaction(self._watch.begin, is_needed=False)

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

    def _listing(self) -> Listing | None:
        direct = self._survey.sources
        if len(direct) <= _FEW_FILES or self._pace.thorough:
            return None
        try:
            return Listing(self._connection, [source.path for source in direct], [source.split for source in direct])
        except OSError:
            return None

    def _refresh(self, sources: Iterable[Source]) -> None:
        changed = list(self._possibly_changed(sources))
        if not changed:
            return
        from memsearch.index.reading import parsing_seconds, read_batch
        from memsearch.parallel import spread

        costs = [(source, parsing_seconds(size)) for source, size in changed]
        # Only this process can tell how much of its time is left.
        seconds = sum(cost for _, cost in costs) if self._pace.deadline == math.inf else 0
        by_path = {source.path: source for source, _ in changed}
        for reading in spread(read_batch, self._batches(self._pace.progress(costs, "Indexing")), seconds=seconds):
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

    def _batches(self, costs: Iterable[tuple[Source, float]]) -> Iterator["Batch"]:
        from memsearch.index.reading import Batch, FileRecord

        known, seconds = [], 0.0
        for source, cost in costs:
            old = self.files.get(source.path)
            digest = digest_of(self._connection, old) if old and old.split == source.split else b""
            known.append(FileRecord(source.path, source.split, digest))
            if (seconds := seconds + cost) >= _BATCH_SECONDS:
                yield Batch(known, 0 if self.locked_out else self._pace.deadline)
                known, seconds = [], 0.0
        yield Batch(known, 0 if self.locked_out else self._pace.deadline)

    def _write(self, reading: "Reading", sources: dict[str, Source]) -> None:
        from memsearch.index.writing import restamp, write_files

        restamps = [record for record in reading.unchanged if record.stamp != self.files[record.path].stamp]

        def write() -> None:
            for record in restamps:
                restamp(self._connection, record)
            for record in reading.changed:
                source = sources[record.path]
                record_added(
                    self._workspace.folders, source.project, self._watch.new_entries(source, record, self.files)
                )
            written = write_files(self._connection, reading.changed)
            self.changes.update("updated" if path in self.files else "added" for path in written)
            self.files |= written
            self.parsed |= written.keys()

        if (reading.changed or restamps) and not self._transaction(write, is_needed=bool(reading.changed)):
            self.behind.update(record.path for record in reading.changed)

    def _remove(self, paths: list[str]) -> None:
        if not paths:
            return
        from memsearch.index.writing import remove_file

        files = [self.files.pop(path) for path in paths]

        def write() -> None:
            for file in files:
                remove_file(self._connection, file)

        self._transaction(write, is_needed=False)
        self.changes["removed"] += len(files)

    def _transaction(self, write: Callable[[], None], *, is_needed: bool) -> bool:
        """Tidying that no answer depends on does not wait for the lock."""
        try:
            with writing(self._connection, self._pace.lock_wait if is_needed and not self.locked_out else 0):
                write()
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            self.locked_out |= is_needed
            return False
        return True

    def references(self, source: Source) -> list[Reference]:
        if source.path not in self._checked:
            if known := file_at(self._connection, source.path):
                self.files[source.path] = known
            self._refresh([source])
        file = self.files.get(source.path)
        return json.loads(file.imports) if file and file.imports else []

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
