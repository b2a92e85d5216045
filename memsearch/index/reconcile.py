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
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.errors import Progress, silently
from memsearch.index.database import is_busy, writing
from memsearch.index.rows import (
    IndexedFile,
    Listing,
    Row,
    digest_of,
    file_at,
    files_below,
    files_in,
    rows_of_files,
    rows_with_fingerprint,
    stamp_of,
)
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.stores.sources import Reference, Source, with_imports
from memsearch.stores.workspace import Survey, Workspace

if TYPE_CHECKING:
    from memsearch.index.writing import Batch, FileRecord, Reading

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
        from memsearch.index.writing import parsing_seconds, read_batch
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
        from memsearch.index.writing import Batch, FileRecord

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


# FOLDED When each undated entry arrived, if memsearch added it or saw it appear.
# FOLDED
# FOLDED This is history, so it lives in the state folder and outlasts the index. Queries and hooks write it, and
# FOLDED cannot wait
# FOLDED for a lock, so it is a log that is only appended to: a JSON list of time, fingerprint and project on each line.
_LOG = "arrivals-1.jsonl"
# File times come from a coarser clock than ours.
_CLOCK_LAG_NS = 20_000_000


class Arrivals:
    def __init__(self, folders: Folders) -> None:
        self._times: dict[tuple[str, str], str] = {}
        with suppress(FileNotFoundError, NotADirectoryError), open(os.path.join(folders.state, _LOG), "rb") as log:
            for line in log:
                # A full disk may have cut a line short, and that costs only the one entry its time.
                with suppress(ValueError, TypeError):
                    moment, fingerprint, owner = json.loads(line)
                    self._times.setdefault((fingerprint, owner), str(moment))

    def time_of(self, source: Source, row: Row) -> str | None:
        """The entry's own date, or else the local time at which it arrived, in ISO form."""
        if _is_dated(row):
            return row.date
        project = source.project
        # A project with no remote is known by its folder, which may have moved since.
        owners = (project.key, project.main_root, *project.former_roots) if project else ("",)
        return next(filter(None, (self._times.get((row.fingerprint, owner)) for owner in owners)), None)


def record_added(folders: Folders, project: Project | None, fingerprints: Iterable[str]) -> None:
    """A state folder that cannot be written costs the entries their time, and never the command its answer."""
    if fingerprints := list(fingerprints):
        now, owner = time.strftime("%Y-%m-%dT%H:%M:%S"), project.key if project else ""
        lines = "".join(f"\n{json.dumps([now, fingerprint, owner])}" for fingerprint in fingerprints)
        with suppress(OSError):
            make_private_folder(folders.state)
            path = os.path.join(folders.state, _LOG)
            with open(path, "ab", buffering=0, opener=private_opener) as log:
                log.write(lines.encode())


class Watch:
    """Tells a file that is new from one that is only new to the index, by when its project was first surveyed."""

    def __init__(self, connection: sqlite3.Connection, survey: Survey, *, covers_home: bool) -> None:
        self._connection, self._survey, self._now = connection, survey, time.time_ns() - _CLOCK_LAG_NS
        self._since: dict[str, int] = dict(connection.execute("SELECT place, since FROM watched"))
        places: set[tuple[Project | None, bool]] = {(project, False) for project in survey.projects}
        places |= {(project, True) for project in (None, *survey.projects) if covers_home}
        places |= {(store.project, store.in_home) for store in survey.stores}
        self.unwatched = {_place(*place) for place in places} - self._since.keys()

    def begin(self) -> None:
        rows = ((place, self._now) for place in self.unwatched)
        self._connection.executemany("INSERT OR IGNORE INTO watched VALUES (?, ?)", rows)

    def new_entries(self, source: Source, record: "FileRecord", files: Mapping[str, IndexedFile]) -> Iterator[str]:
        """The fingerprints of the undated entries that its project did not hold. Ask before the record is written."""
        old, since = files.get(source.path), self._since.get(_place(source.project, source.store.in_home))
        if source.archived or not (old or (since and record.changed_ns >= since)):
            return
        before = {row.fingerprint for row in rows_of_files(self._connection, [old.id])} if old else set()
        # What a pass merged or promoted is old learning in new words.
        rows = (entry.row for entry in record.entries if not _is_dated(entry.row) and entry.row.seen == 1)
        for fingerprint in dict.fromkeys(row.fingerprint for row in rows if row.fingerprint not in before):
            twins = {row.file_id for row in rows_with_fingerprint(self._connection, fingerprint)}
            if not twins or twins.isdisjoint(self._file_ids(source.project, files)):
                yield fingerprint

    def _file_ids(self, project: Project | None, files: Mapping[str, IndexedFile]) -> set[int]:
        """The project's files, and those that have just gone, since a renamed file brings nothing new."""
        key = project and project.key
        others = {each.path for each in self._survey.sources if (each.project and each.project.key) != key}
        return {file.id for path, file in files.items() if path not in others}


def _is_dated(row: Row) -> bool:
    """Agents invent dates, and one in the future would head every list. A day's slack allows for time zones."""
    return row.date is not None and row.date <= time.strftime("%Y-%m-%d", time.localtime(time.time() + 86_400))


def _place(project: Project | None, in_home: bool) -> str:
    return ascii((project and project.root, in_home))
