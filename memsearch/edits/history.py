"""List the runs that wrote memory files, show one, and undo one."""

import datetime
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from memsearch.edits import applying, checkouts
from memsearch.edits.disk import ChangedError, content_of, explained, mode_of, modified_at
from memsearch.edits.journal import FileDiff, Journal, Run, diff
from memsearch.edits.lines import ClashError
from memsearch.edits.plan import AUTOMATIC_CHECKPOINT, Change, Piece, Plan, Step
from memsearch.edits.undo_checks import FileSince, checkout_doubts, missing_folder, text_doubts
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside, lineage
from memsearch.projects.identity import Project
from memsearch.stores.sources import Source
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask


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


def undone_by(runs: Iterable[Run]) -> dict[str, str]:
    """Each run that stands undone, with the undo that did it. `runs` are newest first."""
    found: dict[str, str] = {}
    for run in runs:
        if run.plan.undoes and run.id not in found:
            found[run.plan.undoes] = run.id
    return found


def undo(workspace: Workspace, run_id: str | None = None, *, force: bool = False) -> UndoReport:
    """Take back a whole run, or nothing, as a run of its own. By default, the last that is neither undone nor an undo.

    `force` overrules the doubts of `undo_checks`.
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
        reversals = _reversals(workspace, run, later, force=force)
        makers = [each for each in runs if each.id in undone]
        plan = _plan(run, reversals, makers, lambda maker: follow(journal.read(maker.id)))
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
    standing = (follow(run) for run in chosen if run.id not in undone)
    writers = {path: run for run in reversed(list(standing)) for step in run.plan.steps for path in step.paths}
    return checkouts.uncommitted({path: run for path, run in writers.items() if not within or is_inside(path, within)})


def follower(workspace: Workspace) -> Callable[[Run], Run]:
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


def _other_memory(workspace: Workspace, run: Run) -> list[Source]:
    """The other live files of the projects that the run wrote in, or of global memory, that were edited since."""
    began = datetime.datetime.fromisoformat(run.time).timestamp() * 1e9
    sources = workspace.survey(everything=True).sources if run.plan.last_copies else []
    paths = {change.path for change in run.plan.changes}
    folders = set(map(os.path.dirname, paths))
    owners = {s.project and s.project.key for s in sources if os.path.dirname(s.path) in folders}
    return [
        source
        for source in sources
        if (source.project and source.project.key) in owners
        and not (source.path in paths or source.shelved or source.is_session_file)
        and (modified_at(source.path) or 0) >= began
    ]


def _summary(run: Run, undone: dict[str, str]) -> RunSummary:
    plan = run.plan
    reasons = tuple(mask(step.reason) for step in plan.steps)
    paths = tuple(sorted({path for step in plan.steps for path in step.paths}))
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


def _plan(run: Run, reversals: list[Change], undone: list[Run], read: Callable[[Run], Run]) -> Plan:
    """A file or folder that an undone run made, and that stayed only for this run's sake, goes too."""
    shared = {reversal.path for reversal in reversals if not reversal.deletes}
    headers = {
        change.path: change.after[: change.header].strip()
        for maker in undone
        if any(shared.intersection(step.paths) for step in maker.plan.steps)
        for change in read(maker).plan.changes
        if change.creates
    }
    added_to = {change.path for change in run.plan.changes if change.only_adds and not run.plan.undoes}
    key = f"undo-{run.id}"
    changes = tuple(
        Change(change.path, (Piece(change.before, b"", key),), deletes=True, mode=change.mode)
        if change.path in added_to and change.after.strip() == headers.get(change.path)
        else change
        for change in reversals
    )
    above = {folder for change in changes if change.deletes for folder in lineage(os.path.dirname(change.path))}
    spare = {*run.folders, *(folder for maker in undone for folder in maker.folders if folder in above)}
    step = Step(key, f"undo run {run.id} ({run.plan.command})", tuple(change.path for change in changes))
    return Plan("undo", (step,), changes, undoes=run.id, spare_folders=tuple(spare))


def _as_old(reversal: Change, change: Change) -> Change:
    """A file that kept its age through a run keeps it through the undo."""
    return replace(reversal, modified=change.modified and (modified_at(change.path) or change.modified))


def _reversals(workspace: Workspace, run: Run, later: list[Run], *, force: bool) -> list[Change]:
    def refusal(reason: str) -> MemsearchError:
        return MemsearchError(f"run {run.id} was not undone: {reason}")

    def overrule(doubt: str | None) -> None:
        if doubt and not force:
            raise refusal(f"{doubt}. To undo it all the same, run: memsearch undo {run.id} --force")

    if folder := missing_folder(run):
        overrule(f"{folder} is gone; if its project has moved, undo from inside the new folder")
    files = []
    for change in run.plan.changes:
        try:
            files.append(FileSince(change, content_of(change.path), mode_of(change.path)))
        except (OSError, ChangedError) as error:
            raise refusal(explained(error, change.path)) from error
    overrule(next(checkout_doubts(run, files), None))
    reversals = []
    for file in files:
        try:
            reversals += [_as_old(file.reversal, file.change)] if file.reversal else []
        except ClashError as error:
            path = file.change.path
            blocker = next((r.id for r in later if any(path in step.paths for step in r.plan.steps)), None)
            advice = f"undo run {blocker} first, or " if blocker else ""
            raise refusal(f"{path}: {error}; {advice}see its text with: memsearch log {run.id}") from error
    overrule(next(text_doubts(run, files, _other_memory(workspace, run)), None))
    return reversals
