"""List the runs that wrote memory files, show one, and undo one."""

from dataclasses import dataclass

from memsearch.edits import undoing
from memsearch.edits.diffing import FileDiff, diff
from memsearch.edits.journal import Journal, Run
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
    if run_id is None:
        return Log(tuple(_summary(run, undone) for run in runs), (), tuple(warnings))
    journal.require(run_id)
    run = journal.read(run_id)
    return Log((_summary(run, undone),), diff(run.plan), tuple(warnings))


def undo(workspace: Workspace, run_id: str | None = None) -> UndoReport:
    done = undoing.undo(workspace.folders, run_id)
    if done is None:
        return UndoReport()
    paths = tuple(change.path for change in done.plan.changes)
    return UndoReport(done.outcome.run, done.undone.id, paths, tuple(map(str, done.outcome.warnings)))


def _summary(run: Run, undone: dict[str, str]) -> RunSummary:
    plan = run.plan
    reasons = tuple(mask(step.reason) for step in plan.steps)
    paths = tuple(sorted({path for step in plan.steps for path in step.paths}))
    return RunSummary(run.id, run.time, plan.command, reasons, paths, plan.undoes, undone.get(run.id), plan.purged)
