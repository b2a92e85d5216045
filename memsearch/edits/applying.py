"""Carry out a plan: journal it, then write each group of files whole or not at all."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from memsearch.config import Folders, make_private_folder
from memsearch.edits.checkouts import by_repository, checkout_at
from memsearch.edits.disk import HELD_OPEN, ChangedError, content_of, explained, held_open
from memsearch.edits.journal import Checkout, Journal, prune
from memsearch.edits.plan import Change, Outcome, Plan, Skip
from memsearch.edits.recovery import clean_up, conclude, has_landed, recover, roll_back
from memsearch.edits.writing import Replaced, release_all, write_change
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.paths import lineage
from memsearch.projects.registry import remember
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from filelock import BaseFileLock

_WAIT_SECONDS = 120


def run(folders: Folders, plan: Plan, *, dry_run: bool = False) -> Outcome:
    """Trouble with a file skips the steps tied to it. Trouble with the journal raises, and loses nothing."""
    keys = frozenset(step.key for step in plan.steps)
    if dry_run or not (plan.changes or plan.undoes):
        return Outcome(None, plan.refused, written=keys)
    with writer_lock(folders) as recovered:
        warnings = [*recovered, *recover(folders)]
        troubles: dict[str, Problem] = {}
        # Asking git takes a moment, so it comes before the last look at the files.
        checkouts = {root: checkout_at(root) for root in by_repository(change.path for change in plan.changes)}
        held = held_open([change.path for change in plan.changes if not change.rebase])
        groups = [ready for group in plan.tied_changes() if (ready := _checked(plan, group, held, troubles))]
        run_id = (
            _journalled(folders, plan, groups, checkouts, troubles, warnings) if groups or not plan.changes else None
        )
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


def _journalled(
    folders: Folders,
    plan: Plan,
    groups: list[list[Change]],
    checkouts: dict[str, Checkout],
    troubles: dict[str, Problem],
    warnings: list[Problem],
) -> str | None:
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
        ended = conclude(folders, begun, written)
    except (OSError, ChangedError) as error:
        advice = "no text is lost, and the next command that writes will set the files in order"
        raise MemsearchError(f"{explained(error, journal.folder)}; {advice}") from error
    except KeyboardInterrupt:
        recover(folders)
        raise
    warnings += prune(journal)
    return ended.id if ended else None


def _checked(plan: Plan, group: Sequence[Change], held: set[str], troubles: dict[str, Problem]) -> list[Change]:
    """The group as it can be written now, or nothing."""
    ready = []
    for change in group:
        try:
            current = _problem(change, ChangedError(HELD_OPEN)) if change.path in held else _fitted(plan, change)
        except (OSError, ChangedError) as error:
            current = _problem(change, error)
        if isinstance(current, Problem):
            troubles.update((tied.path, current) for tied in group)
            return []
        ready.append(current)
    return ready


def _fitted(plan: Plan, change: Change) -> Change | Problem:
    if os.path.realpath(change.path) != change.path:
        raise ChangedError("a link has taken its place")
    content = content_of(change.path)
    if content is not None and not (os.stat(change.path).st_mode & stat.S_IWUSR and os.access(change.path, os.W_OK)):
        return Problem("refused", change.path, "not edited: it is read-only")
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
                warnings += clean_up(change)
                written += [change] if has_landed(change) else []
            return roll_back(written, warnings)
        old_versions.append(Replaced(change.path, change.before, change.deletes))
        old_versions[-1].carry()
    replaced += old_versions
    return written


def _problem(change: Change, error: OSError | ChangedError) -> Problem:
    if isinstance(error, OSError):
        return Problem("failed", change.path, f"cannot be written: {cause(error)}")
    return Problem("changed", change.path, f"not edited: {error}")


@cache
def _lock_at(path: str, _process: int) -> tuple["BaseFileLock", list[Problem]]:
    """One for each process: a forked child must not take its parent's lock for its own."""
    from filelock import FileLock  # Slow to load, and a preview takes no lock.

    return FileLock(path, mode=0o600), []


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
            warnings[:] = recover(folders)
        yield warnings
