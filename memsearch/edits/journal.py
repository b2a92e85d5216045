"""The record of every run: one private file each, written before the run touches anything.

`N.pending` becomes `N.json` when run N ends. Either holds two lines of JSON: a summary, which is all that a list of
runs needs, and then the changes. Bytes are stored as UTF-8 text, with `surrogateescape` for the rest.
"""

import datetime
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from memsearch.config import Folders, make_private_folder
from memsearch.edits.disk import append, content_of, discard, sync_folder, write_new
from memsearch.edits.lines import Codec
from memsearch.edits.plan import Change, Piece, Plan, Step
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.paths import lineage, names_in, rename
from memsearch.state.shapes import from_json, to_json
from memsearch.text.credentials import mask
from memsearch.text.decoding import decode

JOURNAL_VERSION = 1

FEWEST_RUNS = 20
MOST_RUNS = 1000
MOST_BYTES = 100 * 1024 * 1024
MOST_DAYS = 90
MOST_REMOVED_BYTES = 20 * 1024 * 1024


class Checkout(NamedTuple):
    """Where a repository stood. `branch` is None for a detached HEAD, and `commit` before the first one."""

    branch: str | None
    commit: str | None


@dataclass(frozen=True)
class Run:
    """`time` is in UTC. `folders` are those that memsearch made, and that go whenever they are left empty."""

    id: str
    time: str
    plan: Plan
    folders: tuple[str, ...] = ()
    checkouts: dict[str, Checkout] = field(default_factory=dict)
    """By the root of each repository that it wrote in."""
    started_in: str = ""
    inodes: dict[str, int] = field(default_factory=dict)
    """Of the folders above its files, so that a project that has moved can be told from a copy at its old path."""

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
    version: int
    time: str
    command: str
    undoes: str | None
    purged: bool
    steps: tuple[Step, ...]
    folders: tuple[str, ...]
    checkouts: dict[str, Checkout] = field(default_factory=dict)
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
                summary = json.loads(file.readline())
                if summary["version"] > JOURNAL_VERSION:
                    raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
                return _run(run_id, from_json(_Summary, summary), json.loads(file.readline()) if changes else [])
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

    def begin(self, plan: Plan, folders: Sequence[str], checkouts: dict[str, Checkout]) -> Run:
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
        lines = (_summary(run), list(map(_stored, run.plan.changes)))
        record = "".join(f"{json.dumps(to_json(line))}\n" for line in lines)
        self.put(self.path(run.id, pending=pending), record.encode())

    def put(self, path: str, data: bytes) -> None:
        """Write one of the journal's files, whole or not at all."""
        make_private_folder(self.folder)
        self.tidy()
        write_new(self._staged, data, 0o600)
        rename(self._staged, path)
        sync_folder(self.folder)

    def tidy(self) -> None:
        discard(self._staged)

    @property
    def _staged(self) -> str:
        return os.path.join(self.folder, "staged")


def _summary(run: Run) -> _Summary:
    plan = run.plan
    return _Summary(
        JOURNAL_VERSION, run.time, plan.command, plan.undoes, plan.purged, plan.steps, run.folders,
        run.checkouts, run.started_in, run.inodes, plan.last_copies,
    )  # fmt: skip


def _stored(change: Change) -> _StoredChange:
    def text(data: bytes) -> str:
        return data.decode("utf-8", "surrogateescape")

    pieces = [text(old) if key is None else (text(old), text(new), key) for old, new, key in change.pieces]
    return _StoredChange(
        change.path, change.creates, change.deletes, change.mode, change.header, pieces, change.modified
    )


def _run(run_id: str, summary: _Summary, stored: object) -> Run:
    changes = tuple(map(_change, from_json(list[_StoredChange], stored)))
    plan = Plan(summary.command, summary.steps, changes, (), summary.undoes, summary.purged, (), summary.last_copies)
    datetime.datetime.fromisoformat(summary.time)  # Raises here, as damage, and not when the run is printed.
    return Run(run_id, summary.time, plan, summary.folders, summary.checkouts, summary.started_in, summary.inodes)


def _change(stored: _StoredChange) -> Change:
    def data(text: str) -> bytes:
        return text.encode("utf-8", "surrogateescape")

    pieces = tuple(
        Piece.kept(data(piece)) if isinstance(piece, str) else Piece(data(piece[0]), data(piece[1]), piece[2])
        for piece in stored.pieces
    )
    return Change(stored.path, pieces, stored.creates, stored.deletes, stored.mode, stored.header, stored.modified)


def removed_text_path(journal: Journal) -> str:
    return os.path.join(journal.folder, "removed.txt")


def prune(journal: Journal) -> list[Problem]:
    """Drop the oldest runs while there are too many, or they are too large or too old. The newest always stay."""
    ids, problems = journal.ids(), []
    try:
        statuses = [os.stat(journal.path(run_id)) for run_id in ids]
        size = sum(status.st_size for status in statuses)
        for index, (run_id, status) in enumerate(zip(ids[:-FEWEST_RUNS], statuses, strict=False)):
            is_old = time.time() - status.st_mtime > MOST_DAYS * 24 * 3600
            if not (is_old or size > MOST_BYTES or len(ids) - index > MOST_RUNS):
                break
            try:
                _drop(journal, journal.read(run_id))
            except MemsearchError as error:
                problems.append(Problem("journal", journal.folder, f"an old run was not dropped: {error}"))
            size -= status.st_size
    except OSError as error:
        problems.append(Problem("journal", journal.folder, f"old runs were not dropped: {cause(error)}"))
    return problems


def _drop(journal: Journal, run: Run) -> None:
    if text := "".join(f"{line}\n" for line in _removed_lines(run)).encode("utf-8", "backslashreplace"):
        path = removed_text_path(journal)
        if not os.path.exists(path):
            journal.put(path, text)
        elif append(path, text) + len(text) > MOST_REMOVED_BYTES:
            newer_half = (content_of(path) or b"")[-MOST_REMOVED_BYTES // 2 :]
            journal.put(path, newer_half.partition(b"\n")[2])
    discard(journal.path(run.id))


def _removed_lines(run: Run) -> Iterator[str]:
    """Each stretch of text that the run took out, unless the files that it wrote still held every line of it."""
    remaining = {"", *(line for change in run.plan.changes for line in decode(change.after).lines)}
    for change in run.plan.changes:
        for old, _, key in decoded_pieces(change):
            if key and not remaining.issuperset(old):
                yield from (f"=== {run.time} {run.plan.command} {change.path}", *old, "")


# FOLDED A plan as people read it: hunks of decoded lines, with credentials masked and the reason for each.
_CONTEXT_LINES = 2


@dataclass(frozen=True)
class Hunk:
    """Each of `lines` starts with " ", "-" or "+". `line` and `new_line` number the first, before and after."""

    line: int
    new_line: int
    reason: str | None
    lines: tuple[str, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    action: Literal["created", "edited", "deleted"]
    hunks: tuple[Hunk, ...]


class _Row(NamedTuple):
    text: str
    line: int
    new_line: int
    key: str | None


def diff(plan: Plan) -> tuple[FileDiff, ...]:
    reasons = {step.key: mask(step.reason) for step in plan.steps}
    return tuple(
        FileDiff(
            change.path,
            "created" if change.creates else "deleted" if change.deletes else "edited",
            tuple(_hunks(list(_rows(change)), reasons)),
        )
        for change in plan.changes
    )


def decoded_pieces(
    change: Change, convert: Callable[[str], str] = str
) -> Iterator[tuple[list[str], list[str], str | None]]:
    """Each piece's old and new lines. `convert` sees the whole file, and must keep its line breaks."""

    def side(parts: list[bytes]) -> Iterator[list[str]]:
        text = decode(b"".join(parts))
        codec, lines, position = Codec.of(text), convert("\n".join(text.lines)).split("\n"), 0
        for part in parts:
            count = len(codec.split(part) if position else codec.lines(part))
            yield lines[position : position + count]
            position += count

    olds, news = side([piece.old for piece in change.pieces]), side([piece.new for piece in change.pieces])
    return zip(olds, news, (piece.key for piece in change.pieces), strict=True)


def _rows(change: Change) -> Iterator[_Row]:
    line = new_line = 1
    for old, new, key in decoded_pieces(change, mask):
        for sign, text in _compared(old, new) if key else ((" ", text) for text in old):
            yield _Row(sign + text, line, new_line, None if sign == " " else key)
            line, new_line = line + (sign != "+"), new_line + (sign != "-")


def _compared(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    # Lines that differ only inside a credential are equal once masked, and must still show as a change.
    edits = [("replace", 0, None, 0, None)] if old == new else SequenceMatcher(None, old, new).get_opcodes()
    for tag, start, end, new_start, new_end in edits:
        yield from ((" " if tag == "equal" else "-", text) for text in old[start:end])
        if tag != "equal":
            yield from (("+", text) for text in new[new_start:new_end])


def _hunks(rows: list[_Row], reasons: dict[str, str]) -> Iterator[Hunk]:
    """One hunk for each stretch that one step changes. No line is shown twice."""
    stretches: list[list[int]] = []
    for number, row in enumerate(rows):
        if row.key is None:
            continue
        last = stretches[-1][1] if stretches else None
        if last is not None and rows[last].key == row.key and number - last <= 2 * _CONTEXT_LINES + 1:
            stretches[-1][1] = number
        else:
            stretches.append([number, number])
    end = 0
    for (first, last), (following, _) in pairwise([*stretches, [len(rows), 0]]):
        start, end = max(end, first - _CONTEXT_LINES), min(following, last + 1 + _CONTEXT_LINES)
        reason = reasons.get(rows[first].key or "")
        yield Hunk(rows[start].line, rows[start].new_line, reason, tuple(row.text for row in rows[start:end]))
