"""End a run: one that went as planned, one that failed part of the way, or one whose process died."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from memsearch.config import Folders
from memsearch.edits.decisions import allow, decline
from memsearch.edits.disk import ChangedError, content_of, discard, explained
from memsearch.edits.journal import Journal, Run
from memsearch.edits.lines import Codec
from memsearch.edits.plan import Change, Plan, Step
from memsearch.edits.reverting import ClashError, reverse
from memsearch.edits.writing import Replaced, hidden_name, mend, release_all, write_change
from memsearch.errors import MemsearchError, Problem


def roll_back(written: Sequence[Change], warnings: list[Problem]) -> list[Change]:
    """Take back a group's changes, last first, and return those that remain.

    The first clash stops it, so that an archive never loses text that its source did not get back.
    """
    remaining, replaced = list(written), list[Replaced]()
    while remaining:
        change = remaining[-1]
        try:
            if reversal := reverse(change, content_of(change.path)):
                write_change(reversal)
                replaced.append(Replaced(reversal.path, reversal.before, reversal.deletes))
        except (ClashError, ChangedError) as error:
            warnings.append(Problem("half-done", change.path, f"an unfinished edit was left in it: {error}"))
            break
        remaining.pop()
    warnings += release_all(replaced)
    return remaining


def conclude(folders: Folders, run: Run, written: Sequence[Change]) -> Run | None:
    """Record the run as having made these changes and no others. None if that leaves nothing to record."""
    journal = Journal(folders)
    paths = {change.path for change in written}
    _remove_empty_folders(run.folders)
    if run.plan.changes and not written:
        journal.abandon(run.id)
        return None
    steps = (step._replace(paths=tuple(path for path in step.paths if path in paths)) for step in run.plan.steps)
    changes = tuple(sorted(written, key=lambda change: change.path))
    plan = replace(run.plan, steps=tuple(step for step in steps if step.paths or not written), changes=changes)
    if plan.purged:
        plan = Plan(plan.command, tuple(Step(s.key, "purged", s.paths) for s in plan.steps), purged=True)
    if plan.undoes and len(written) < len(run.plan.changes):
        plan = replace(plan, undoes=None)
    if plan.undoes:
        _note_undo(folders, journal.read(plan.undoes, changes=False))
    ended = replace(run, plan=plan)
    journal.finish(ended, revised=ended != run)
    return ended


def _note_undo(folders: Folders, undone: Run) -> None:
    """Undoing an undo brings the first run's steps back."""
    journal, is_redo = Journal(folders), False
    while undone.plan.undoes and os.path.exists(journal.path(undone.plan.undoes)):
        undone, is_redo = journal.read(undone.plan.undoes, changes=False), not is_redo
    keys = [step.key for step in undone.plan.steps]
    if is_redo:
        allow(folders, keys)
    else:
        decline(folders, keys, "undone")


def _remove_empty_folders(folders: Sequence[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def recover(folders: Folders) -> list[Problem]:
    """End the runs that were cut short. Groups of files that were finished stand, and the others are rolled back."""
    journal, problems = Journal(folders), list[Problem]()
    for run_id in journal.ids(pending=True):
        path = journal.path(run_id, pending=True)
        try:
            if os.path.exists(journal.path(run_id)):
                journal.abandon(run_id)
                continue
            run = journal.read(run_id, pending=True)
            written = [change for group in run.plan.tied_changes() for change in _recover_group(group, problems)]
            ended = conclude(folders, run, written)
        except (OSError, ChangedError) as error:
            advice = f"put that right, or move {path} away: it holds the old text"
            raise MemsearchError(f"cannot end an interrupted run: {explained(error, path)}; {advice}") from error
        result = f"what it finished is run {run_id}" if ended else "its files are as they were before it"
        problems.append(Problem("recovered", journal.folder, f"an earlier {run.plan.command} was cut short; {result}"))
    return problems


def _recover_group(group: list[Change], problems: list[Problem]) -> list[Change]:
    for change in group:
        problems += clean_up(change)
    # Changes are written in order, so one that landed vouches for all before it, however they were edited since.
    landed = max((number for number, change in enumerate(group, 1) if has_landed(change)), default=0)
    return group if landed == len(group) else roll_back(group[:landed], problems)


def clean_up(change: Change) -> list[Problem]:
    """After a write that failed or was cut short, leave the file whole, with nothing hidden beside it."""
    discard(hidden_name(change.path, "new"))
    mend(change)
    replaced = _old_version(change)
    return [problem] if replaced and (problem := replaced.release()) else []


def _old_version(change: Change) -> Replaced | None:
    name = hidden_name(change.path, "old")
    old, current = content_of(name), content_of(change.path)
    if old is None:
        return None
    if current is not None and os.path.samefile(name, change.path):
        discard(name)
        return None
    # It is the version from before the change, or from after it if the change was being rolled back.
    known = max((side for side in (change.before, change.after) if old.startswith(side)), key=len, default=None)
    if known is None:
        return Replaced(change.path, change.before)
    for line in Codec.of(old).split(old[len(known) :]):
        if line not in (current or b"")[min(len(change.before), len(change.after)) :]:
            break
        known += line
    was_deleted = change.deletes or change.creates
    return Replaced(change.path, known, deleted=was_deleted and current is None)


def has_landed(change: Change) -> bool:
    """In doubt, a change that removes text has landed: that way, the archive keeps its copy."""
    before, after, current = change.before, change.after, content_of(change.path)
    if current is None:
        return not change.only_adds
    if change.deletes:
        return not current.startswith(before)
    if change.only_adds:
        addition = after[len(before) :]
        return not addition or current.count(addition) > before.count(addition)
    if current.startswith(before):
        return False
    return current.startswith(after) or any(
        current.count(old) < before.count(old) if old else current.count(new) > before.count(new)
        for old, new, key in change.pieces
        if key
    )
