"""Operations become one plan here, whoever proposed them. What cannot be applied unasked is stored for review."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Protocol

from memsearch import edits
from memsearch.consolidate.asking import ReadEntries
from memsearch.consolidate.checks import Refusal
from memsearch.consolidate.dream.marking import NoteWaits, note_for
from memsearch.consolidate.operations import Drafted, MustWait, Operation, Preview, Refused, Task
from memsearch.consolidate.sheets import owner_of
from memsearch.consolidate.snapshot import Snapshot
from memsearch.consolidate.waiting import Finder, open_rows, row_of
from memsearch.errors import Problem
from memsearch.state import WAITING, Waiting
from memsearch.state.database import transaction

_MOST_LISTED_BY_RULES = 20
# For so long, an undo brings a settled conflict back.
_SETTLED_KEPT = timedelta(days=90)


class Side(Protocol):
    """What dream and distill each bring: `Tidying` and `Sharing`. One of these serves one draft."""

    def by_rules(self) -> Iterable[Operation]: ...

    def id_of(self, operation: Operation) -> str: ...

    def combine(self, operations: Sequence[Operation]) -> list[Operation]: ...

    def check(self, operation: Operation) -> Operation:
        """Raises `Refused`. Gives the operation with its `exposure`."""

    def draft(self, draft: edits.Draft, operation: Operation) -> Preview:
        """Raises `Refused` or `MustWait`."""

    def remember(self, written: Sequence[Operation]) -> None: ...

    def reject(self, operation: Operation) -> None: ...


class Engine:
    """One run: `decide`, then `apply`, then `store`."""

    def __init__(self, snapshot: Snapshot, task: Task, side: Side, draft: edits.Draft) -> None:
        self.snapshot, self._task, self._side, self._draft = snapshot, task, side, draft
        self._workspace, self._folders = snapshot.workspace, snapshot.workspace.folders
        self.drafted: list[Drafted] = []
        self.waiting: list[Operation] = []
        self.refused: list[Refusal] = []
        """About the operations of a reply."""
        self.plan = edits.Draft(task, ()).plan()
        self.problems: list[Problem] = []
        self._taken_up: list[Waiting] = []

    def stored_operations(self, *, with_rules: bool) -> list[Operation]:
        """Those that earlier runs left waiting, and that still stand. `store` replaces all that are in reach."""
        rows, roots = open_rows(self._folders, task=self._task), tuple(self._workspace.roots)
        finder = Finder(self.snapshot.files, self._workspace.follow)
        # A model reads an entry once, so what it found holds under any roots.
        self._taken_up = [row for row in rows if (row.roots == roots or row.author != "rules") and finder.reaches(row)]
        wanted = (row for row in self._taken_up if with_rules or row.author != "rules")
        return list(filter(None, map(finder.operation, wanted)))

    def decide(self, operations: Iterable[Operation]) -> None:
        """Draft those that are due, and check that the others are worth a person's time."""
        here = self._workspace.current.root if self._workspace.current else None

        def turn(operation: Operation) -> tuple[bool, ...]:
            project = operation.passages[0].place.source.project
            is_here = bool(project and project.root == here)
            return not operation.is_due, operation.op != "outdated", operation.author == "rules", not is_here

        for operation in self._side.combine(sorted(operations, key=turn)):
            try:
                self._decide(replace(self._side.check(operation), id=self._side.id_of(operation)))
            except Refused as error:
                self.refused += [Refusal(operation.number, str(error))] if operation.number else []

    def _decide(self, operation: Operation) -> None:
        if operation.is_due:
            # The person who accepted a note was not asked about the file as it is now.
            unattended = replace(operation, author="judge") if operation.author == "person" else operation
            try:
                self.drafted.append(Drafted(operation, self._side.draft(self._draft, unattended)))
                return
            except MustWait as error:
                note = str(note_for(operation)) if isinstance(error, NoteWaits) else ""
                operation = replace(operation, obstacle=str(error), note=note)
        self.waiting.append(operation)

    def apply(self, shared_steps: Mapping[str, str], *, dry_run: bool) -> edits.Outcome:
        """`shared_steps` gives the key of its step, for each operation that shares one with another."""
        self.plan = self._draft.plan()
        outcome = edits.run(self._folders, self.plan, dry_run=dry_run)
        self.problems = [*outcome.warnings, *(skip.problem for skip in outcome.skipped)]
        skips = {skip.key: skip.problem for skip in outcome.skipped}
        drafted, self.drafted = self.drafted, []
        for operation, preview in drafted:
            if (problem := skips.get(shared_steps.get(operation.id, operation.id))) is None:
                self.drafted.append(Drafted(operation, preview))
            elif problem.code in ("audience", "refused"):
                self.waiting.append(replace(operation, obstacle=problem.message))
            elif operation.author != "rules":
                # Its file was in use. The next run tries again, and need not ask again.
                self.waiting.append(operation)
        if outcome.run:
            self._side.remember([operation for operation, _ in self.drafted])
        return outcome

    def rows(self, follow: Callable[[Waiting], Waiting | None], *, also: Iterable[Operation] = ()) -> list[Waiting]:
        """Narrow `waiting` to what is to be listed, best first. `follow` locates a row as the run leaves the files."""
        read, done = ReadEntries(self._folders, self._task), {operation.id for operation, _ in self.drafted}
        candidates = [each for each in self.waiting if each.id not in done and not _was_passed_over(each, read)]
        candidates.sort(key=lambda each: (each.author == "rules", each.op != "conflict", -each.rank))
        listed, rows = Counter[str](), dict[str, Waiting]()
        self.waiting = []
        for operation in candidates:
            by_hand = self._task == "dream" and self._is_by_hand(operation)
            owners = set(map(owner_of, operation.places))
            is_counted = operation.author == "rules" and not (by_hand and operation.op == "merge")
            if operation.id in rows or (is_counted and any(listed[each] >= _MOST_LISTED_BY_RULES for each in owners)):
                continue
            if row := follow(row_of(operation, self._task, self._workspace.roots)):
                rows[operation.id] = row._replace(by_hand=by_hand)
                listed.update(owners if is_counted else ())
                self.waiting += [] if by_hand and operation.op == "merge" else [operation]
        for operation in also:
            operation = replace(operation, id=self._side.id_of(operation))
            rows.setdefault(operation.id, row_of(operation, self._task, self._workspace.roots))
        return list(rows.values())

    def store(self, rows: Sequence[Waiting]) -> None:
        """In place of the rows that were taken up. Each keeps the time at which it was first found."""
        roots, long_ago = tuple(self._workspace.roots), (datetime.now(UTC) - _SETTLED_KEPT).isoformat()
        standing = {row.id: row for row in rows}
        with transaction(self._folders, optional=True):
            present = WAITING.rows(self._folders, task=self._task)
            since = {row.id: row.since for row in present}
            # A preview takes no lock, so an item may have been answered meanwhile.
            answered = {row.id for row in self._taken_up} - since.keys()
            ended = [row for row in self._taken_up if row.id not in standing]
            ended += (row for row in present if row.run and row.since < long_ago)
            WAITING.delete(self._folders, [(row.id, row.task, row.roots) for row in ended])
            elsewhere = (row for row in self._taken_up if row.roots != roots and row.id in standing)
            kept = [*(standing[row.id]._replace(roots=row.roots) for row in elsewhere), *rows]
            dated = (row._replace(since=since.get(row.id, row.since)) for row in kept if row.id not in answered)
            WAITING.put(self._folders, dated)

    def _is_by_hand(self, operation: Operation) -> bool:
        """Whether no answer could change a file."""
        places = operation.places[: 1 if operation.op == "outdated" else None]
        return operation.op != "keep" and all(map(self.snapshot.lock_on_entry, places))


def _was_passed_over(operation: Operation, read: ReadEntries) -> bool:
    """Whether it is a guess of the rules about entries that a model has since read."""
    is_guess = operation.author == "rules" and not operation.sure and operation.op in ("merge", "promote")
    return is_guess and all(place in read for place in operation.places)
