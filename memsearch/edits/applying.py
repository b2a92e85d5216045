"""Carry out a plan: journal it, then write each group of files whole or not at all.

A run that fails part of the way is rolled back at once. One whose process dies is ended by the next to take the lock.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from memsearch.config import Folders, make_private_folder
from memsearch.edits.checkouts import Head, by_repository, head_of
from memsearch.edits.disk import (
    HELD_OPEN,
    ChangedError,
    Replaced,
    content_of,
    discard,
    drop_shelter,
    explained,
    held_open,
    hidden_name,
    mend,
    release_all,
    write_change,
)
from memsearch.edits.journal import Journal, Run
from memsearch.edits.plan import Change, Codec, Outcome, Plan, Skip, Step
from memsearch.edits.reverting import ClashError, reverse
from memsearch.errors import FileError, MemsearchError, Problem, cause
from memsearch.paths import lineage
from memsearch.projects.registry import remember
from memsearch.state.passes import allow, decline
from memsearch.stores.workspace import Workspace

if TYPE_CHECKING:
    from filelock import BaseFileLock

_WAIT_SECONDS = 120


@contextmanager
def writer_lock(folders: Folders, *, dry_run: bool = False, wait: float = _WAIT_SECONDS) -> Iterator[list[Problem]]:
    """Re-entrant within a thread. Taking it first ends any interrupted run, and yields warnings that say so.

    `run` reports those warnings too, so a caller needs them only if it may not get that far. A dry run takes no lock.
    """
    if dry_run:
        yield []
        return
    make_private_folder(folders.state)
    path = os.path.join(folders.state, "writer.lock")
    lock, warnings = _lock_at(path, os.getpid())
    with ExitStack() as held:
        try:
            held.enter_context(lock.acquire(timeout=wait, poll_interval=0.01))
        except TimeoutError as error:
            raise MemsearchError("another memsearch is writing memory files; try again when it has finished") from error
        except OSError as error:
            raise MemsearchError(f"{path}: cannot take the lock: {cause(error)}") from error
        if lock.lock_counter == 1:
            warnings[:] = _recover(folders)
        yield warnings


def run(folders: Folders, plan: Plan, *, dry_run: bool = False) -> Outcome:
    """Trouble with a file skips the steps tied to it. Trouble with the journal raises, and loses nothing."""
    keys = frozenset(step.key for step in plan.steps)
    if dry_run or not (plan.changes or plan.undoes):
        return Outcome(None, plan.refused, written=keys)
    with writer_lock(folders) as recovered:
        warnings = [*recovered, *_recover(folders)]
        troubles: dict[str, Problem] = {}
        # Asking git takes a moment, so it comes before the last look at the files.
        checkouts = {root: head_of(root) for root in by_repository(change.path for change in plan.changes)}
        held = held_open([change.path for change in plan.changes if not change.rebase])
        groups = [ready for group in plan.tied_changes() if (ready := _checked(plan, group, held, troubles))]
        run_id = _journalled(folders, plan, groups, checkouts, troubles, warnings)
        if run_id and checkouts:
            # So that the run can follow its project through a move. Without that, undo only refuses.
            with suppress(MemsearchError):
                remember(folders, checkouts)
    skipped = [Skip(step.key, troubles[step.paths[0]]) for step in plan.steps if troubles.keys() & step.paths]
    return Outcome(run_id, (*plan.refused, *skipped), tuple(warnings), keys - {skip.key for skip in skipped})


def run_whole(workspace: Workspace, plan: Plan) -> Outcome:
    """For a command that does one thing: it is done, or this raises."""
    outcome = run(workspace.folders, plan)
    outcome.raise_if_skipped()
    workspace.remember_projects()
    return outcome


@cache
def _lock_at(path: str, _process: int) -> tuple["BaseFileLock", list[Problem]]:
    """One for each process: a forked child must not take its parent's lock for its own."""
    from filelock import FileLock  # Slow to load, and a preview takes no lock.

    return FileLock(path, mode=0o600), []


def _journalled(
    folders: Folders,
    plan: Plan,
    groups: list[list[Change]],
    checkouts: dict[str, Head],
    troubles: dict[str, Problem],
    warnings: list[Problem],
) -> str | None:
    """Write the groups as one run, and return its id. None if nothing was written."""
    if plan.changes and not groups:
        return None
    journal = Journal(folders)
    changes = tuple(sorted((change for group in groups for change in group), key=lambda change: change.path))
    needed = {folder for change in changes if change.creates for folder in lineage(os.path.dirname(change.path))}
    made = (folder for folder in needed if not os.path.lexists(folder))
    try:
        begun = journal.begin(replace(plan, changes=changes), sorted({*made, *plan.spare_folders}), checkouts)
    except OSError as error:
        raise MemsearchError(f"{journal.folder}: cannot write the journal ({cause(error)}); nothing changed") from error
    try:
        replaced: list[Replaced] = []
        written = [change for group in groups for change in _write_group(group, replaced, troubles, warnings)]
        warnings += release_all(replaced)
        ended = _conclude(folders, begun, written)
    except (OSError, ChangedError) as error:
        advice = "no text is lost, and the next command that writes will set the files in order"
        raise MemsearchError(f"{explained(error, journal.folder)}; {advice}") from error
    except KeyboardInterrupt:
        _recover(folders)
        raise
    warnings += journal.prune()
    return ended.id if ended else None


def _checked(plan: Plan, group: Sequence[Change], held: set[str], troubles: dict[str, Problem]) -> list[Change]:
    """The group as it can be written now, or nothing."""
    ready = []
    for change in group:
        try:
            ready.append(_fitted(plan, change, held))
        except (OSError, ChangedError, FileError) as error:
            troubles.update((tied.path, _problem(change, error)) for tied in group)
            return []
    return ready


def _fitted(plan: Plan, change: Change, held: set[str]) -> Change:
    if change.path in held:
        raise ChangedError(HELD_OPEN)
    if os.path.realpath(change.path) != change.path:
        raise ChangedError("a link has taken its place")
    content = content_of(change.path)
    if content is not None and not (os.stat(change.path).st_mode & stat.S_IWUSR and os.access(change.path, os.W_OK)):
        raise FileError(Problem("refused", change.path, "not edited: it is read-only"))
    if content == (None if change.creates else change.before):
        return change
    if plan.undoes and content and not change.creates and content.startswith(change.before):
        return change
    if change.rebase:
        return change.rebase()
    raise ChangedError


def _write_group(
    group: Sequence[Change], replaced: list[Replaced], troubles: dict[str, Problem], warnings: list[Problem]
) -> list[Change]:
    written, old_versions = list[Change](), list[Replaced]()
    for change in group:
        try:
            written.append(write_change(change))
        except (OSError, ChangedError) as error:
            troubles.update((tied.path, _problem(change, error)) for tied in group)
            warnings += release_all(old_versions)
            if isinstance(error, OSError):
                warnings += _clean_up(change)
                written += [change] if _has_landed(change) else []
            return _roll_back(written, warnings)
        old_versions.append(Replaced(change.path, change.before, change.deletes))
        old_versions[-1].carry()
    replaced += old_versions
    return written


def _problem(change: Change, error: OSError | ChangedError | FileError) -> Problem:
    if isinstance(error, FileError):
        return error.problem
    if isinstance(error, OSError):
        return Problem("failed", change.path, f"cannot be written: {cause(error)}")
    return Problem("changed", change.path, f"not edited: {error}")


def _roll_back(written: Sequence[Change], warnings: list[Problem]) -> list[Change]:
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


def _conclude(folders: Folders, run: Run, written: Sequence[Change]) -> Run | None:
    """Record the run as having made these changes and no others. None if that leaves nothing to record."""
    journal = Journal(folders)
    paths = {change.path for change in written}
    for folder in sorted(run.folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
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


def _recover(folders: Folders) -> list[Problem]:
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
            ended = _conclude(folders, run, written)
        except (OSError, ChangedError) as error:
            advice = f"put that right, or move {path} away: it holds the old text"
            raise MemsearchError(f"cannot end an interrupted run: {explained(error, path)}; {advice}") from error
        result = f"what it finished is run {run_id}" if ended else "its files are as they were before it"
        problems.append(Problem("recovered", journal.folder, f"an earlier {run.plan.command} was cut short; {result}"))
    return problems


def _recover_group(group: list[Change], problems: list[Problem]) -> list[Change]:
    for change in group:
        problems += _clean_up(change)
    # Changes are written in order, so one that landed vouches for all before it, however they were edited since.
    landed = max((number for number, change in enumerate(group, 1) if _has_landed(change)), default=0)
    return group if landed == len(group) else _roll_back(group[:landed], problems)


def _clean_up(change: Change) -> list[Problem]:
    """After a write that failed or was cut short, leave the file whole, with nothing hidden beside it."""
    discard(hidden_name(change.path, "new"))
    mend(change)
    replaced = _old_version(change)
    drop_shelter(change.path)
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


def _has_landed(change: Change) -> bool:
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
        for old, new, _ in change.edited
    )
