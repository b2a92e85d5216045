"""List the runs that wrote memory files, show one, and undo one."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from memsearch.edits import checkouts, undoing
from memsearch.edits.diffing import FileDiff, diff
from memsearch.edits.journal import Journal, Run
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace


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
    undone = undoing.undone_by(runs)
    follow = _follower(workspace)
    if run_id is None:
        return Log(tuple(_summary(follow(run), undone) for run in runs), (), tuple(warnings))
    journal.require(run_id)
    run = follow(journal.read(run_id))
    return Log((_summary(run, undone),), diff(run.plan), tuple(warnings))


def undo(workspace: Workspace, run_id: str | None = None, *, force: bool = False) -> UndoReport:
    if Journal(workspace.folders).ids():
        # The undo may remove the very files by which a moved project was recognised.
        workspace.remember_projects()
    elsewhere = partial(_other_project, workspace)
    done = undoing.undo(workspace.folders, run_id, follow=_follower(workspace), elsewhere=elsewhere, force=force)
    if done is None:
        return UndoReport()
    paths = tuple(change.path for change in done.plan.changes)
    return UndoReport(done.outcome.run, done.undone.id, paths, tuple(map(str, done.outcome.warnings)))


def uncommitted_repositories(workspace: Workspace, run_id: str | None = None, *, within: str = "") -> list[str]:
    """The roots of the repositories in which changes by this run, or else by any dream, still await a commit.

    With `within`, only files below that folder count.
    """
    runs, follow = Journal(workspace.folders).summaries()[0], _follower(workspace)
    undone = undoing.undone_by(runs)
    chosen = (run for run in runs if (run.id == run_id if run_id else run.plan.command == "dream"))
    standing = (follow(run) for run in chosen if run.id not in undone)
    writers = {path: run for run in reversed(list(standing)) for step in run.plan.steps for path in step.paths}
    return checkouts.uncommitted({path: run for path, run in writers.items() if not within or is_inside(path, within)})


def _follower(workspace: Workspace) -> Callable[[Run], Run]:
    """The registry knows of moves that left nothing behind. The current project may also have left a copy."""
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

    owners = [owner(path) for step in run.plan.steps for path in step.paths]
    # A session that was saved outside any project is nobody's.
    others = [project for project in owners if project and not project.unplaced]
    return None if not others or any(project.key == current.key for project in others) else others[0].root


def _summary(run: Run, undone: dict[str, str]) -> RunSummary:
    plan = run.plan
    reasons = tuple(mask(step.reason) for step in plan.steps)
    paths = tuple(sorted({path for step in plan.steps for path in step.paths}))
    return RunSummary(run.id, run.time, plan.command, reasons, paths, plan.undoes, undone.get(run.id), plan.purged)
