"""The record of every run: one private file each, written before the run touches anything.

`N.pending` becomes `N.json` when run N ends. Either holds two lines of JSON: a summary, which is all that a list of
runs needs, and then the changes. Bytes are stored as UTF-8 text, with `surrogateescape` for the rest.
"""

import datetime
import io
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memsearch.config import Folders, make_private_folder
from memsearch.edits.checkouts import Head
from memsearch.edits.disk import append, content_of, discard, sync_folder, write_new
from memsearch.edits.plan import Change, Piece, Plan, Step, decoded_pieces
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.paths import lineage, names_in, rename
from memsearch.state.shapes import from_json, to_json
from memsearch.text.decoding import decode

JOURNAL_VERSION = 1

FEWEST_RUNS = 20
MOST_RUNS = 1000
MOST_BYTES = 100 * 1024 * 1024
MOST_DAYS = 90
MOST_REMOVED_BYTES = 20 * 1024 * 1024


@dataclass(frozen=True)
class Run:
    """`time` is in UTC. `folders` are those that memsearch made, and that go whenever they are left empty."""

    id: str
    time: str
    plan: Plan
    folders: tuple[str, ...] = ()
    checkouts: dict[str, Head] = field(default_factory=dict)
    """By the root of each repository that it wrote in."""
    started_in: str = ""
    inodes: dict[str, int] = field(default_factory=dict)
    """Of the folders above its files, so that a project that has moved can be told from a copy at its old path."""

    @property
    def began(self) -> float:
        return datetime.datetime.fromisoformat(self.time).timestamp()

    def followed(self, follow: Callable[[str], str]) -> "Run":
        """With each path as it is now that its project may have moved."""
        steps = tuple(step._replace(paths=tuple(map(follow, step.paths))) for step in self.plan.steps)
        changes = tuple(replace(change, path=follow(change.path)) for change in self.plan.changes)
        plan = replace(self.plan, steps=steps, changes=changes)
        checkouts = {follow(root): checkout for root, checkout in self.checkouts.items()}
        folders, started_in = tuple(map(follow, self.folders)), follow(self.started_in)
        return replace(self, plan=plan, folders=folders, checkouts=checkouts, started_in=started_in)


@dataclass
class _Summary:
    """The first line of a record. Records outlive releases, so a new field needs a default."""

    version: int
    time: str
    command: str
    undoes: str | None
    purged: bool
    steps: tuple[Step, ...]
    folders: tuple[str, ...]
    checkouts: dict[str, Head] = field(default_factory=dict)
    started_in: str = ""
    inodes: dict[str, int] = field(default_factory=dict)
    last_copies: tuple[str, ...] = ()


class _StoredChange(NamedTuple):
    path: str
    creates: bool
    deletes: bool
    mode: int | None
    header: int
    pieces: list[str | tuple[str, str, str]]
    modified: int | None = None


class Journal:
    """Anyone may read it. Only the holder of the writer lock may change it."""

    def __init__(self, folders: Folders) -> None:
        self.folder = os.path.join(folders.state, "journal")
        self.removed_text = os.path.join(self.folder, "removed.txt")
        self.staged = os.path.join(self.folder, "staged")

    def ids(self, *, pending: bool = False) -> list[str]:
        """Oldest first."""
        pattern = re.compile(r"([0-9]+)\.pending" if pending else r"([0-9]+)\.json")
        return sorted((match[1] for name in names_in(self.folder) if (match := pattern.fullmatch(name))), key=int)

    def path(self, run_id: str, *, pending: bool = False) -> str:
        return os.path.join(self.folder, f"{run_id}.pending" if pending else f"{run_id}.json")

    def require(self, run_id: str) -> None:
        if run_id not in self.ids():
            raise MemsearchError(f"no run {run_id!r} in the journal; to list them, run: memsearch log")

    def read(self, run_id: str, *, pending: bool = False, changes: bool = True) -> Run:
        path = self.path(run_id, pending=pending)
        try:
            with open(path, "rb") as file:
                first_line = json.loads(file.readline())
                if first_line["version"] > JOURNAL_VERSION:
                    raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
                kept = from_json(_Summary, first_line)
                stored = from_json(list[_StoredChange], json.loads(file.readline())) if changes else []
            datetime.datetime.fromisoformat(kept.time)  # Raises here, as damage, and not when the run is printed.
            restored = tuple(map(_change, stored))
            plan = Plan(kept.command, kept.steps, restored, (), kept.undoes, kept.purged, (), kept.last_copies)
            return Run(run_id, kept.time, plan, kept.folders, kept.checkouts, kept.started_in, kept.inodes)
        except OSError as error:
            raise MemsearchError(f"{path}: {cause(error)}") from error
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise MemsearchError(f"{path}: this record of a run is damaged; repair it or move it away") from error

    def summaries(self) -> tuple[list[Run], dict[str, str]]:
        """The runs without their changes, newest first, and what is wrong with each record that cannot be read."""
        runs, unreadable = [], {}
        for run_id in reversed(self.ids()):
            try:
                runs.append(self.read(run_id, changes=False))
            except MemsearchError as error:
                unreadable[run_id] = str(error)
        return runs, unreadable

    def begin(self, plan: Plan, folders: Sequence[str], checkouts: dict[str, Head]) -> Run:
        last = max(map(int, self.ids() + self.ids(pending=True)), default=0)
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        above = {folder for change in plan.changes for folder in lineage(os.path.dirname(change.path))}
        inodes = {folder: os.stat(folder).st_ino for folder in sorted(above) if os.path.isdir(folder)}
        run = Run(str(last + 1), now, plan, tuple(folders), checkouts, os.path.realpath(os.curdir), inodes)
        self.save(run, pending=True)
        return run

    def finish(self, run: Run, *, revised: bool) -> None:
        """`revised` says that the run did not go exactly as it was begun."""
        if revised:
            self.save(run)
            self.abandon(run.id)
        else:
            rename(self.path(run.id, pending=True), self.path(run.id))
            sync_folder(self.folder)

    def abandon(self, run_id: str) -> None:
        discard(self.path(run_id, pending=True))

    def save(self, run: Run, *, pending: bool = False) -> None:
        plan = run.plan
        summary = _Summary(
            JOURNAL_VERSION, run.time, plan.command, plan.undoes, plan.purged, plan.steps, run.folders,
            run.checkouts, run.started_in, run.inodes, plan.last_copies,
        )  # fmt: skip
        # A change at a time, since a large run's record is as long as all the files that it edits.
        record = io.BytesIO()
        record.write(f"{json.dumps(to_json(summary))}\n[".encode())
        for number, change in enumerate(plan.changes):
            record.write(b", " * bool(number) + json.dumps(to_json(_stored(change))).encode())
        record.write(b"]\n")
        self.put(self.path(run.id, pending=pending), record.getvalue())

    def put(self, path: str, data: bytes) -> None:
        """Write one of the journal's files, whole or not at all."""
        make_private_folder(self.folder)
        discard(self.staged)
        write_new(self.staged, data, 0o600)
        rename(self.staged, path)
        sync_folder(self.folder)

    def prune(self) -> Iterator[Problem]:
        """Drop the oldest runs while there are too many, or they are too large or too old. The newest always stay."""
        ids = self.ids()
        try:
            statuses = [os.stat(self.path(run_id)) for run_id in ids]
            size = sum(status.st_size for status in statuses)
            for index, (run_id, status) in enumerate(zip(ids[:-FEWEST_RUNS], statuses, strict=False)):
                is_old = time.time() - status.st_mtime > MOST_DAYS * 24 * 3600
                if not (is_old or size > MOST_BYTES or len(ids) - index > MOST_RUNS):
                    break
                try:
                    self._drop(self.read(run_id))
                except MemsearchError as error:
                    yield Problem("journal", self.folder, f"an old run was not dropped: {error}")
                size -= status.st_size
        except OSError as error:
            yield Problem("journal", self.folder, f"old runs were not dropped: {cause(error)}")

    def _drop(self, run: Run) -> None:
        if text := "".join(f"{line}\n" for line in _removed_lines(run)).encode("utf-8", "backslashreplace"):
            if not os.path.exists(self.removed_text):
                self.put(self.removed_text, text)
            elif append(self.removed_text, text) + len(text) > MOST_REMOVED_BYTES:
                newer_half = (content_of(self.removed_text) or b"")[-MOST_REMOVED_BYTES // 2 :]
                self.put(self.removed_text, newer_half.partition(b"\n")[2])
        discard(self.path(run.id))


def _stored(change: Change) -> _StoredChange:
    def text(data: bytes) -> str:
        return data.decode("utf-8", "surrogateescape")

    pieces = [text(old) if key is None else (text(old), text(new), key) for old, new, key in change.pieces]
    return _StoredChange(
        change.path, change.creates, change.deletes, change.mode, change.header, pieces, change.modified
    )


def _change(stored: _StoredChange) -> Change:
    def data(text: str) -> bytes:
        return text.encode("utf-8", "surrogateescape")

    pieces = tuple(
        Piece.kept(data(piece)) if isinstance(piece, str) else Piece(data(piece[0]), data(piece[1]), piece[2])
        for piece in stored.pieces
    )
    return Change(stored.path, pieces, stored.creates, stored.deletes, stored.mode, stored.header, stored.modified)


def _removed_lines(run: Run) -> Iterator[str]:
    """Each stretch of text that the run took out, unless the files that it wrote still held every line of it."""
    remaining = {"", *(line for change in run.plan.changes for line in decode(change.after).lines)}
    for change in run.plan.changes:
        for old, _, key in decoded_pieces(change):
            if key and not remaining.issuperset(old):
                yield from (f"=== {run.time} {run.plan.command} {change.path}", *old, "")
