"""List the runs that wrote memory files, show one, and undo one."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from memsearch.edits import applying, checkouts
from memsearch.edits.journal import Journal, Run
from memsearch.edits.plan import AUTOMATIC_CHECKPOINT, Change, Plan, decoded_pieces
from memsearch.edits.undoing import reversals_of, undo_plan
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask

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


@dataclass(frozen=True)
class RunSummary:
    """`time` is in UTC. A `purged` run has had text taken out of its record, and cannot be undone."""

    id: str
    time: str
    command: str
    reasons: tuple[str, ...]
    paths: tuple[str, ...]
    undoes: str | None
    undone_by: str | None
    purged: bool


@dataclass(frozen=True)
class Log:
    """Newest first. `files` is the diff of the one run that was asked for."""

    runs: tuple[RunSummary, ...]
    files: tuple[FileDiff, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class UndoReport:
    """`run` is the undo itself. Both ids are None when there was nothing to undo."""

    run: str | None = None
    undone: str | None = None
    paths: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def log(workspace: Workspace, run_id: str | None = None) -> Log:
    journal = Journal(workspace.folders)
    runs, unreadable = journal.summaries()
    warnings = list(unreadable.values())
    if journal.ids(pending=True):
        warnings.append("a run is under way, or was cut short; if so, the next command that writes will end it")
    undone = undone_by(runs)
    follow = follower(workspace)
    if run_id is None:
        return Log(tuple(_summary(follow(run), undone) for run in runs), (), tuple(warnings))
    journal.require(run_id)
    run = follow(journal.read(run_id))
    return Log((_summary(run, undone),), diff(run.plan), tuple(warnings))


def diff(plan: Plan) -> tuple[FileDiff, ...]:
    """A plan as people read it: hunks of decoded lines, with credentials masked and the reason for each."""
    reasons = {step.key: mask(step.reason) for step in plan.steps}
    return tuple(
        FileDiff(
            change.path,
            "created" if change.creates else "deleted" if change.deletes else "edited",
            tuple(_hunks(list(_rows(change)), reasons)),
        )
        for change in plan.changes
    )


def undone_by(runs: Iterable[Run]) -> dict[str, str]:
    """Each run that stands undone, with the undo that did it. `runs` are newest first."""
    found: dict[str, str] = {}
    for run in runs:
        if run.plan.undoes and run.id not in found:
            found[run.plan.undoes] = run.id
    return found


def undo(workspace: Workspace, run_id: str | None = None, *, force: bool = False) -> UndoReport:
    """Take back a whole run, or nothing, as a run of its own. By default, the last that is neither undone nor an undo.

    `force` overrules the doubts of `undoing`.
    """
    journal = Journal(workspace.folders)
    if not os.path.isdir(journal.folder):
        if run_id is not None:
            journal.require(run_id)
        return UndoReport()
    with applying.writer_lock(workspace.folders) as recovered:
        if recovered and run_id is None:
            advice = "nothing else was undone, so look at `memsearch log` and undo again if you need to"
            raise MemsearchError(f"{'; '.join(problem.message for problem in recovered)}; {advice}")
        runs, unreadable = journal.summaries()
        chosen = _choose(journal, runs, unreadable, run_id)
        if chosen is None:
            return UndoReport()
        # The undo may remove the very files by which a moved project was recognised.
        workspace.remember_projects()
        follow, undone = follower(workspace), undone_by(runs)
        run, runs = follow(journal.read(chosen)), [follow(each) for each in runs if not each.plan.undoes]
        if run_id is None and (other := _other_project(workspace, run)):
            remedy = f"to take it back, run: memsearch undo {chosen}; `memsearch log` lists the others"
            raise MemsearchError(f"the last run ({run.plan.command}) was in {other}, so nothing was undone; {remedy}")
        if run.plan.purged:
            raise MemsearchError(f"run {chosen} cannot be undone, because its text was purged; name another run")
        later = [each for each in runs if int(each.id) > int(chosen) and each.id not in undone]
        reversals = reversals_of(workspace, run, later, force=force)
        makers = [each for each in runs if each.id in undone]
        plan = undo_plan(run, reversals, makers, lambda maker: follow(journal.read(maker)))
        outcome = applying.run(workspace.folders, plan)
    warnings = tuple(map(str, outcome.warnings))
    if outcome.skipped:
        raise MemsearchError("; ".join([f"run {chosen} was not undone: {outcome.skipped[0].problem}", *warnings]))
    return UndoReport(outcome.run, chosen, tuple(change.path for change in plan.changes), warnings)


def uncommitted_repositories(workspace: Workspace, run_id: str | None = None, *, within: str = "") -> list[str]:
    """The roots of the repositories in which changes by this run, or else by any dream, still await a commit.

    With `within`, only files below that folder count.
    """
    runs, follow = Journal(workspace.folders).summaries()[0], follower(workspace)
    undone = undone_by(runs)
    chosen = (run for run in runs if (run.id == run_id if run_id else run.plan.command == "dream"))
    standing = [follow(run) for run in chosen if run.id not in undone]
    heads = {path: run.checkouts for run in reversed(standing) for path in run.plan.paths}
    return checkouts.uncommitted({path: then for path, then in heads.items() if not within or is_inside(path, within)})


def follower(workspace: Workspace) -> Callable[[Run], Run]:
    """A function that gives a run the paths that its files have now.

    The registry knows of moves that left nothing behind. The current project may also have left a copy.
    """
    follow, here = cache(workspace.follow), workspace.current.root if workspace.current else ""
    inode = os.stat(here).st_ino if here else 0

    def followed(run: Run) -> Run:
        old = next((folder for folder, was in run.inodes.items() if inode and was == inode), "")
        if os.path.isdir(old) and os.stat(old).st_ino != inode and os.stat(old).st_dev == os.stat(here).st_dev:
            return run.followed(lambda path: here + path[len(old) :] if is_inside(path, old) else follow(path))
        return run.followed(follow)

    return followed


def _other_project(workspace: Workspace, run: Run) -> str | None:
    """The root of a project that the run changed, unless it was started in the current one or changed that too."""
    current = workspace.current
    if current is None or is_inside(run.started_in, current.root):
        return None
    stores = [store for store in workspace.survey(everything=True).stores if store.in_home and store.project]

    def owner(path: str) -> Project | None:
        holders = (s.project for s in stores if is_inside(path, s.folder) or is_inside(path, s.archive_folder))
        return next(holders, None) or workspace.enclosing_project(os.path.dirname(path))

    owners = [owner(path) for path in sorted(run.plan.paths)]
    # A session that was saved outside any project is nobody's.
    others = [project for project in owners if project and not project.unplaced]
    return None if not others or any(project.key == current.key for project in others) else others[0].root


def _summary(run: Run, undone: dict[str, str]) -> RunSummary:
    plan = run.plan
    reasons, paths = tuple(mask(step.reason) for step in plan.steps), tuple(sorted(plan.paths))
    return RunSummary(run.id, run.time, plan.command, reasons, paths, plan.undoes, undone.get(run.id), plan.purged)


def _choose(journal: Journal, runs: list[Run], unreadable: dict[str, str], run_id: str | None) -> str | None:
    """A record that cannot be read stops the undo of any run before it, since it may have undone that run."""
    undone = undone_by(runs)
    if run_id is None:
        standing = (run for run in runs if run.id not in undone and not run.plan.undoes)
        run_id = next((run.id for run in standing if run.plan.command != AUTOMATIC_CHECKPOINT), None)
    else:
        journal.require(run_id)
    for other, message in unreadable.items():
        if int(other) >= int(run_id or 0):
            raise MemsearchError(message)
    if run_id is not None and run_id in undone:
        raise MemsearchError(f"run {run_id} is already undone; to redo it, run: memsearch undo {undone[run_id]}")
    return run_id


class _Row(NamedTuple):
    text: str
    line: int
    new_line: int
    key: str | None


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
