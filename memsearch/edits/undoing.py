"""Take a run back, as a run of its own."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits.applying import apply, writer_lock
from memsearch.edits.disk import ChangedError, content_of, explained, mode_of
from memsearch.edits.journal import Journal, Run
from memsearch.edits.plan import Change, Outcome, Piece, Plan, Step
from memsearch.edits.reverting import ClashError, reverse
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


def undo(folders: Folders, run_id: str | None = None) -> Undo | None:
    """By default the last run that is neither undone nor an undo, and None if there is none. All of it, or nothing."""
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
        run = journal.read(chosen)
        if run.plan.purged:
            raise MemsearchError(f"run {chosen} cannot be undone, because its text was purged; name another run")
        later = [each for each in runs if int(each.id) > int(chosen) and each.id not in undone and not each.plan.undoes]
        reversals = [reversal for change in run.plan.changes if (reversal := _reversal(run, change, later))]
        plan = _plan(journal, run, reversals, [each for each in runs if each.id in undone and not each.plan.undoes])
        outcome = apply(folders, plan)
    if outcome.skipped:
        left = "".join(f"; {warning}" for warning in outcome.warnings)
        raise MemsearchError(f"run {chosen} was not undone: {outcome.skipped[0].problem}{left}")
    return Undo(run, plan, outcome)


def _choose(journal: Journal, runs: list[Run], unreadable: dict[str, str], run_id: str | None) -> str | None:
    """A record that cannot be read stops the undo of any run before it, since it may have undone that run."""
    undone = undone_by(runs)
    if run_id is None:
        run_id = next((run.id for run in runs if run.id not in undone and not run.plan.undoes), None)
    else:
        journal.require(run_id)
    for other, message in unreadable.items():
        if int(other) >= int(run_id or 0):
            raise MemsearchError(message)
    if run_id is not None and run_id in undone:
        raise MemsearchError(f"run {run_id} is already undone; to redo it, run: memsearch undo {undone[run_id]}")
    return run_id


def _plan(journal: Journal, run: Run, reversals: list[Change], undone: list[Run]) -> Plan:
    """A file or folder that an undone run made, and that stayed only for this run's sake, goes too."""
    shared = {reversal.path for reversal in reversals if not reversal.deletes}
    headers = {
        change.path: change.after[: change.header].strip()
        for maker in undone
        if any(shared.intersection(step.paths) for step in maker.plan.steps)
        for change in journal.read(maker.id).plan.changes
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


def _reversal(run: Run, change: Change, later: list[Run]) -> Change | None:
    try:
        return reverse(change, content_of(change.path), mode_of(change.path))
    except (OSError, ChangedError) as error:
        raise MemsearchError(f"run {run.id} was not undone: {explained(error, change.path)}") from error
    except ClashError as error:
        blocker = next((r.id for r in later if any(change.path in step.paths for step in r.plan.steps)), None)
        advice = f"undo run {blocker} first, or " if blocker else ""
        raise MemsearchError(
            f"run {run.id} was not undone: {change.path}: {error}; {advice}see its text with: memsearch log {run.id}"
        ) from error
