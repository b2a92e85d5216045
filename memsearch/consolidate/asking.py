"""Which sheets are due, and putting them to a judge within its budget."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from memsearch.config import Folders
from memsearch.consolidate.checks import Refusal, checked_reply
from memsearch.consolidate.judge import Judge, JudgeError, JudgeUnavailable
from memsearch.consolidate.operations import Operation, Task
from memsearch.consolidate.protocol import BadReply
from memsearch.consolidate.sheets import Pile, Sheet, owner_of
from memsearch.consolidate.snapshot import Snapshot
from memsearch.consolidate.waiting import Finder, open_rows, row_of
from memsearch.errors import Problem, Progress
from memsearch.model import JudgeSummary
from memsearch.state import WAITING
from memsearch.state.database import transaction
from memsearch.state.passes import READ, Read
from memsearch.stores.library import FileEntry

# With less than this share of a sheet left in the budget, it is not worth cutting more sheets to see if one fits.
_LEAST_SHARE_OF_A_SHEET = 0.05
_MOST_REMEMBERED_FOR_A_PROJECT = 200_000


class ReadEntries:
    """The entries that a model has read. A judge that failed its check reads for itself alone."""

    def __init__(self, folders: Folders, task: Task, *, is_trusted: bool = True) -> None:
        self._folders, self._name = folders, task if is_trusted else f"{task}, unchecked"
        self._read = defaultdict[str, set[str]](set)
        for row in chain.from_iterable(READ.rows(folders, task=name) for name in {task, self._name}):
            self._read[row.project].update(row.fingerprints)

    def __contains__(self, place: FileEntry) -> bool:
        return place.entry.fingerprint in self._read[owner_of(place)]

    def add(self, places: Sequence[FileEntry]) -> None:
        by_owner = defaultdict[str, list[str]](list)
        for place in places:
            by_owner[owner_of(place)].append(place.entry.fingerprint)
        with transaction(self._folders, optional=True):
            for owner, new in by_owner.items():
                self._read[owner].update(new)
                old = (
                    each
                    for row in READ.rows(self._folders, task=self._name, project=owner)
                    for each in row.fingerprints
                )
                kept = tuple(dict.fromkeys((*old, *new)))[-_MOST_REMEMBERED_FOR_A_PROJECT:]
                READ.put(self._folders, [Read(self._name, owner, kept)])


def awaiting_a_second_look(snapshot: Snapshot, project: str) -> list[Operation]:
    workspace = snapshot.workspace
    rows = open_rows(workspace.folders, op="outdated", unconfirmed=True)
    finder = Finder(snapshot.by_project.get(project, ()) if rows else (), workspace.follow)
    return [operation for operation in map(finder.operation, rows) if operation and operation.sure]


def with_confirmations(sheet: Sheet, found: Sequence[Operation], snapshot: Snapshot) -> list[Operation]:
    """On a part of the memory, the last word may be missing. So a note is written only if a second look agrees."""
    if sheet.unread:
        return [replace(each, unconfirmed=sheet.is_partial and each.sure and each.op == "outdated") for each in found]
    on_sheet = {place.entry.id for place in sheet.places}
    asked = [
        replace(each, sure=False, unconfirmed=False, obstacle="a second look did not confirm it")
        for each in awaiting_a_second_look(snapshot, sheet.project)
        if all(place.entry.id in on_sheet for place in each.places)
    ]
    marked = {each.places[0].entry.id for each in asked}
    found = [
        each if each.op != "outdated" or each.places[0].entry.id in marked else replace(each, sure=False)
        for each in found
    ]
    return list({each.id: each for each in (*asked, *found)}.values())


class JudgeRun:
    """One run's questions. Each answer is stored at once, so that a run which is cut short need not ask again."""

    def __init__(self, judge: Judge, snapshot: Snapshot, task: Task, id_of: Callable[[Operation], str]) -> None:
        self._judge, self._snapshot, self._task, self._id_of = judge, snapshot, task, id_of
        self._folders, self._left = snapshot.workspace.folders, judge.budget
        self._sheet_size = min(judge.sheet_size, judge.budget)
        self._read = ReadEntries(self._folders, task)
        self._may_act, self._asked = True, 0
        self._refused: list[Refusal] = []
        self.problems: list[Problem] = []
        self.sent = 0
        """How many sheets it was sent."""

    def ask(self, readable: Mapping[str, Sequence[FileEntry]], progress: Progress) -> JudgeSummary:
        """`readable` has the entries that may meet, by project."""
        try:
            if due := [key for key, places in readable.items() if self._is_due(key, places)]:
                self._take_check()
            due.sort(key=lambda key: -self._last_change(readable[key]))
            turns = [self._sheets(key, readable[key]) for key in due]
            # Every project has a sheet before any has its second.
            while turns:
                turns = [sheets for sheets in progress(turns, "Asking the judge") if self._ask_next(sheets)]
        except JudgeUnavailable as error:
            self._complain(error)
        if self._refused:
            self._complain(
                f"gave {len(self._refused):,} operations that failed the checks, such as: {self._refused[0].why}",
                "note",
            )
        remaining = sum(place not in self._read for places in readable.values() for place in places)
        return JudgeSummary(name=self._judge.name, asked=self._asked, remaining=remaining, may_act=self._may_act)

    def _is_due(self, project: str, places: Sequence[FileEntry]) -> bool:
        is_unread = any(place not in self._read for place in places)
        return is_unread or (self._task == "dream" and bool(awaiting_a_second_look(self._snapshot, project)))

    def _take_check(self) -> None:
        try:
            mistakes = self._judge.mistakes()
        except JudgeError as error:
            self._may_act = False
            raise JudgeUnavailable(str(error)) from error
        if mistakes:
            self._may_act, self._read = False, ReadEntries(self._folders, self._task, is_trusted=False)
            self._complain(f"failed its check, so all that it finds waits for review: {'; '.join(mistakes)}")

    def _last_change(self, places: Sequence[FileEntry]) -> float:
        times = [0.0]
        for path in {place.source.path for place in places if place not in self._read}:
            with suppress(OSError):
                times.append(os.path.getmtime(path))
        return max(times)

    def _sheets(self, project: str, places: Sequence[FileEntry]) -> Iterator[Sheet]:
        pile = Pile(self._task, project, places, self._sheet_size)
        for place in (place for place in pile.too_long if place not in self._read):
            message = f"the entry at line {place.entry.line} is too long for a sheet, so the judge did not read it"
            self.problems.append(Problem("note", place.source.path, message))
        yield from pile.sheets(lambda place: place not in self._read)
        asked = set[str]()
        while self._task == "dream" and self._may_act:
            sheet = pile.second_look(awaiting_a_second_look(self._snapshot, project))
            if sheet is None or sheet.id in asked:
                return
            asked.add(sheet.id)
            yield sheet

    def _ask_next(self, sheets: Iterator[Sheet]) -> bool:
        """False if none of them is left that fits the budget."""
        if self._left < self._sheet_size * _LEAST_SHARE_OF_A_SHEET:
            return False
        if (sheet := next((sheet for sheet in sheets if sheet.size <= self._left), None)) is None:
            return False
        self._left -= sheet.size
        self.sent += 1
        try:
            reply = self._judge.ask(sheet.request)
            found, refused = checked_reply(reply, self._task, sheet.places, "judge", self._id_of)
        except JudgeUnavailable:
            raise
        except (JudgeError, BadReply) as error:
            self._complain(error if isinstance(error, JudgeError) else f"gave a reply that is of no use: {error}")
            return True
        self._refused += refused
        named = (f"judge {self._judge.name}: {each.reason}" for each in found)
        found = [
            replace(each, reason=why, sure=each.sure and self._may_act) for each, why in zip(found, named, strict=True)
        ]
        roots = self._snapshot.workspace.roots
        with transaction(self._folders, optional=True):
            found = with_confirmations(sheet, found, self._snapshot)
            rows = WAITING.rows(self._folders, task=self._task, unconfirmed=True)
            ids = {each.id for each in found}
            WAITING.delete(self._folders, [(row.id, row.task, row.roots) for row in rows if row.id in ids])
            WAITING.put(self._folders, (row_of(each, self._task, roots) for each in found))
            self._read.add(sheet.unread)
        self._asked += len(sheet.unread)
        return True

    def _complain(self, said: object, code: str = "judge") -> None:
        self.problems.append(Problem(code, "", f"the judge {self._judge.name} {said}"))
