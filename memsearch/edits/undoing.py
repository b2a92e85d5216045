"""Take a run back, as a run of its own."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits.applying import apply
from memsearch.edits.disk import ChangedError, content_of, explained, mode_of
from memsearch.edits.journal import Journal, Run
from memsearch.edits.lock import writer_lock
from memsearch.edits.plan import Change, Outcome, Plan, Step
from memsearch.edits.reverting import ClashError, reverse
from memsearch.errors import MemsearchError


class Undo(NamedTuple):
    undone: Run
    plan: Plan
    outcome: Outcome


def undone_by(runs: Sequence[Run]) -> dict[str, str]:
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
        chosen, later = _choose(journal, run_id)
        if chosen is None:
            return None
        run = journal.read(chosen)
        if run.plan.purged:
            raise MemsearchError(f"run {chosen} cannot be undone, because its text was purged; name another run")
        changes = tuple(filter(None, (_reversal(run, change, later) for change in run.plan.changes)))
        step = Step(f"undo-{chosen}", f"undo run {chosen} ({run.plan.command})", tuple(c.path for c in changes))
        plan = Plan("undo", (step,), changes, undoes=chosen)
        outcome = apply(folders, plan)
    if outcome.skipped:
        left = "".join(f"; {warning}" for warning in outcome.warnings)
        raise MemsearchError(f"run {chosen} was not undone: {outcome.skipped[0].problem}{left}")
    return Undo(run, plan, outcome)


def _choose(journal: Journal, run_id: str | None) -> tuple[str | None, list[Run]]:
    """The run to undo, and the later ones that still stand, newest first."""
    if run_id is not None:
        journal.require(run_id)
    later: list[Run] = []
    for candidate in reversed(journal.ids()):
        run, undone = journal.read(candidate, changes=False), undone_by(later)
        if candidate == run_id and candidate in undone:
            raise MemsearchError(f"run {run_id} is already undone; to redo it, run: memsearch undo {undone[candidate]}")
        if candidate == run_id or (run_id is None and candidate not in undone and not run.plan.undoes):
            return candidate, [run for run in later if run.id not in undone and not run.plan.undoes]
        later.append(run)
    return None, []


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
