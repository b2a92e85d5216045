"""Take a run back, as a run of its own."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits.applying import run as run_plan
from memsearch.edits.applying import writer_lock
from memsearch.edits.disk import ChangedError, content_of, explained, mode_of, modified_at
from memsearch.edits.journal import Journal, Run
from memsearch.edits.plan import AUTOMATIC_CHECKPOINT, Change, Outcome, Piece, Plan, Step
from memsearch.edits.reverting import ClashError
from memsearch.edits.undo_checks import FileSince, checkout_doubts, missing_folder, text_doubts
from memsearch.errors import MemsearchError
from memsearch.paths import lineage


class Undo(NamedTuple):
    undone: Run
    plan: Plan
    outcome: Outcome


def undone_by(runs: Iterable[Run]) -> dict[str, str]:
    """Each run that stands undone, with the undo that did it. `runs` are newest first."""
    found: dict[str, str] = {}
    for run in runs:
        if run.plan.undoes and run.id not in found:
            found[run.plan.undoes] = run.id
    return found


def undo(
    folders: Folders,
    run_id: str | None = None,
    *,
    follow: Callable[[Run], Run] = lambda run: run,
    elsewhere: Callable[[Run], str | None] = lambda run: None,
    force: bool = False,
) -> Undo | None:
    """By default the last run that is neither undone nor an undo, and None if there is none. All of it, or nothing.

    `follow` gives a run the paths that its projects have now. `elsewhere` names the other project that a run was made
    for, which is undone only by its id. `force` overrules the doubts of `undo_checks`.
    """
    journal = Journal(folders)
    if run_id is None and not os.path.isdir(journal.folder):
        return None
    with writer_lock(folders) as recovered:
        if recovered and run_id is None:
            advice = "nothing else was undone, so look at `memsearch log` and undo again if you need to"
            raise MemsearchError(f"{'; '.join(problem.message for problem in recovered)}; {advice}")
        runs, unreadable = journal.summaries()
        undone = undone_by(runs)
        chosen = _choose(journal, runs, unreadable, run_id)
        if chosen is None:
            return None
        run, runs = follow(journal.read(chosen)), list(map(follow, runs))
        if run_id is None and (other := elsewhere(run)):
            remedy = f"to take it back, run: memsearch undo {chosen}; `memsearch log` lists the others"
            raise MemsearchError(f"the last run ({run.plan.command}) was in {other}, so nothing was undone; {remedy}")
        if run.plan.purged:
            raise MemsearchError(f"run {chosen} cannot be undone, because its text was purged; name another run")
        later = [each for each in runs if int(each.id) > int(chosen) and each.id not in undone and not each.plan.undoes]
        reversals = _reversals(run, later, force=force)
        makers = [each for each in runs if each.id in undone and not each.plan.undoes]
        plan = _plan(run, reversals, makers, lambda maker: follow(journal.read(maker.id)))
        outcome = run_plan(folders, plan)
    if outcome.skipped:
        left = "".join(f"; {warning}" for warning in outcome.warnings)
        raise MemsearchError(f"run {chosen} was not undone: {outcome.skipped[0].problem}{left}")
    return Undo(run, plan, outcome)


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


def _reversals(run: Run, later: list[Run], *, force: bool) -> list[Change]:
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
    overrule(next(text_doubts(run, files), None))
    return reversals
