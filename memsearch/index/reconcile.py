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
from typing import TYPE_CHECKING, NamedTuple

from memsearch.errors import Problem, cause
from memsearch.index.database import is_busy, writing
from memsearch.index.rows import IndexedFile, digest_of, file_at, files_below, files_in
from memsearch.layouts.imports import Reference, with_imports
from memsearch.layouts.stores import Source
from memsearch.paths import is_inside
from memsearch.progress import Progress, silently
from memsearch.workspace import Survey, Workspace

if TYPE_CHECKING:
    from memsearch.index.writing import FileRecord

# Batches are parsed outside the lock and kept small, so that another process never waits long for it.
_BATCH_FILES = 500
_BATCH_BYTES = 512 * 1024
_BYTES_PARSED_PER_SECOND = 400_000
# A second edit within one tick of the file system's clock would leave the stamp as it is.
_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000
# The change time catches an edit that keeps the size and puts the old modification time back.
_STAMPED = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


class Pace(NamedTuple):
    lock_wait: float
    """Seconds to wait for another writer, before going on with the index as it stands."""
    deadline: float = math.inf
    """By `time.process_time`, which a busy machine does not use up. Files not reached wait for the next call."""
    progress: Progress = silently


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
        self._records: list[FileRecord] = []
        self._restamps: list[tuple[IndexedFile, bytes]] = []
        self._batch_bytes = 0

    def run(self) -> None:
        direct = self._survey.sources
        folders = {store.folder for store in self._survey.stores}
        self.files = files_in(self._connection, folders)
        deeper = {os.path.dirname(source.path) for source in direct if source.path not in self.files}
        self.files |= files_in(self._connection, deeper - folders)
        self._refresh(direct)
        sources = [*direct, *self._kept_under_unreadable_folders()]
        if any(file.imports for file in self.files.values()):
            sources = list(with_imports(sources, self.references, self._workspace.is_excluded, self.problems))
        self.sources = [source for source in sources if source.path in self.files]
        self._remove(list(filter(_is_gone, self.files.keys() - self._checked)))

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

    def _refresh(self, sources: Iterable[Source]) -> None:
        if changed := list(self._possibly_changed(sources)):
            for source in self._pace.progress(changed, "Indexing"):
                self._read(source)
                if len(self._records) >= _BATCH_FILES or self._batch_bytes >= _BATCH_BYTES:
                    self._flush()
            self._flush()

    def _possibly_changed(self, sources: Iterable[Source]) -> Iterator[Source]:
        checked, files = self._checked, self.files
        for source in sources:
            path = source.path
            if path in checked:
                continue
            checked.add(path)
            file = files.get(path)
            try:
                if file and file.stamp == hash(_STAMPED(os.stat(path))) and file.split == source.split:
                    continue
            except OSError:
                pass
            yield source

    def _read(self, source: Source) -> None:
        from hashlib import sha256

        from memsearch.index.writing import FileRecord
        from memsearch.paths import read_source

        path, old = source.path, self.files.get(source.path)
        try:
            # Before the read, so that an edit made during it shows in the next stamp.
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            self._remove([path] if old else [])
            return
        except OSError as error:
            self.problems.append(Problem("unreadable", path, f"cannot be read: {cause(error)}"))
            return
        stamp = None if _is_too_new(status) else hash(_STAMPED(status))
        data = read_source(path)
        if isinstance(data, Problem):
            if data.code == "unreadable":
                self.problems.append(data)
            else:
                problems = json.dumps([(data.code, data.message, None)])
                self._records.append(FileRecord(path, stamp, b"", source.split, [], problems=problems))
            return
        digest = sha256(data).digest()[:16]
        if old and old.split == source.split and digest_of(self._connection, old) == digest:
            self._restamps += [(old._replace(stamp=stamp), digest)] if stamp != old.stamp else []
        elif self.locked_out or time.process_time() + len(data) / _BYTES_PARSED_PER_SECOND > self._pace.deadline:
            self.behind.add(path)
        else:
            from memsearch.index.records import file_record

            self._records.append(file_record(source, data, stamp, digest))
            self._batch_bytes += len(data)

    def _flush(self) -> None:
        from memsearch.index.writing import restamp, write_files

        records, restamps = self._records, self._restamps
        self._records, self._restamps, self._batch_bytes = [], [], 0

        def write() -> None:
            for file, digest in restamps:
                restamp(self._connection, file, digest)
            written = write_files(self._connection, records) if records else {}
            self.changes.update("updated" if path in self.files else "added" for path in written)
            self.files |= written
            self.parsed |= written.keys()

        if (records or restamps) and not self._transaction(write, is_needed=bool(records)):
            self.behind.update(record.path for record in records)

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


def _is_too_new(status: os.stat_result) -> bool:
    now = time.time_ns()
    tick = _COARSE_TICK_NS if status.st_ctime_ns % 10_000_000 == 0 else _TICK_NS
    return abs(now - status.st_mtime_ns) < tick or abs(now - status.st_ctime_ns) < tick


def _is_gone(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
