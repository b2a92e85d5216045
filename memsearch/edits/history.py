"""List the runs that wrote memory files, show one, and undo one."""

from dataclasses import dataclass
from functools import cache

from memsearch.edits import checkouts, undoing
from memsearch.edits.diffing import FileDiff, diff
from memsearch.edits.journal import Journal, Run
from memsearch.paths import is_inside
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
    follow = cache(workspace.follow)
    if run_id is None:
        return Log(tuple(_summary(run.followed(follow), undone) for run in runs), (), tuple(warnings))
    journal.require(run_id)
    run = journal.read(run_id).followed(follow)
    return Log((_summary(run, undone),), diff(run.plan), tuple(warnings))


def undo(workspace: Workspace, run_id: str | None = None, *, force: bool = False) -> UndoReport:
    if Journal(workspace.folders).ids():
        # The undo may remove the very files by which a moved project was recognised.
        workspace.remember_projects()
    done = undoing.undo(workspace.folders, run_id, follow=cache(workspace.follow), force=force)
    if done is None:
        return UndoReport()
    paths = tuple(change.path for change in done.plan.changes)
    return UndoReport(done.outcome.run, done.undone.id, paths, tuple(map(str, done.outcome.warnings)))


def uncommitted_repositories(workspace: Workspace, run_id: str | None = None, *, within: str = "") -> list[str]:
    """The roots of the repositories in which changes by this run, or else by any dream, still await a commit.

    With `within`, only files below that folder count.
    """
    runs, follow = Journal(workspace.folders).summaries()[0], cache(workspace.follow)
    undone = undoing.undone_by(runs)
    chosen = (run for run in runs if (run.id == run_id if run_id else run.plan.command == "dream"))
    standing = (run.followed(follow) for run in chosen if run.id not in undone)
    writers = {path: run for run in reversed(list(standing)) for step in run.plan.steps for path in step.paths}
    return checkouts.uncommitted({path: run for path, run in writers.items() if not within or is_inside(path, within)})


def _summary(run: Run, undone: dict[str, str]) -> RunSummary:
    plan = run.plan
    reasons = tuple(mask(step.reason) for step in plan.steps)
    paths = tuple(sorted({path for step in plan.steps for path in step.paths}))
    return RunSummary(run.id, run.time, plan.command, reasons, paths, plan.undoes, undone.get(run.id), plan.purged)
