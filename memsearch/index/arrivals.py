"""When each undated entry arrived, if memsearch added it or saw it appear.

This is history, so it lives in the state folder and outlasts the index. Queries and hooks write it, and cannot wait
for a lock, so it is a log that is only appended to: a JSON list of time, fingerprint and project on each line.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.index.rows import IndexedFile, Row, rows_of_files, rows_with_fingerprint
from memsearch.projects.identity import Project
from memsearch.stores.sources import Source
from memsearch.stores.workspace import Survey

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
            with open(os.path.join(folders.state, _LOG), "ab", buffering=0, opener=private_opener) as log:
                log.write(lines.encode())


class ArrivalDetector:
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

    def new_entries(
        self, source: Source, changed_ns: int, new: list[Row], files: Mapping[str, IndexedFile]
    ) -> Iterator[str]:
        """The fingerprints of the undated entries that its project did not hold. Ask before `new` is written."""
        old, since = files.get(source.path), self._since.get(_place(source.project, source.store.in_home))
        if source.archived or not (old or (since and changed_ns >= since)):
            return
        before = {row.fingerprint for row in rows_of_files(self._connection, [old.id])} if old else set()
        # What a pass merged or promoted is old learning in new words.
        rows = (row for row in new if not _is_dated(row) and row.seen == 1)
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
