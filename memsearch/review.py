"""List, preview and settle what dream and distill left to a person."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain, islice, zip_longest
from typing import NamedTuple, Protocol, cast, get_args

from memsearch import pending
from memsearch.edits import Outcome, allow, declined, history, writer_lock
from memsearch.errors import MemsearchError, Problem
from memsearch.layouts.stores import Source
from memsearch.library import File, FileEntry, load_library
from memsearch.parsing.document import Document, parse
from memsearch.paths import read_source
from memsearch.pending import Choice, Item, ItemKind, Member, Pass, PassName, Preview
from memsearch.projects.identity import Project, find_project
from memsearch.reports import Group
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace

# Both passes get through this much memory in a fraction of a second, so there is no need to rely on kept items.
_SMALL_MEMORY_BYTES = 100_000


@dataclass(frozen=True, kw_only=True)
class ReviewItem(Group):
    """To accept a conflict, say which of its entries stands."""

    kind: ItemKind
    conflict: bool
    found_by: PassName

    @property
    def is_copied(self) -> bool:
        """Whether to accept it writes an entry elsewhere, and leaves these as they are."""
        return self.found_by == "distill" or self.kind == "promotion"


class AnswerNames(NamedTuple):
    """What each answer does to one item, in words for a key or a button. `keep` is to accept one of its entries."""

    accept: str
    keep: str
    reject: str


def answer_names(item: ReviewItem) -> AnswerNames:
    leave = "keep both" if len(item.entries) == 2 else "keep all"
    if not item.is_copied:
        return AnswerNames("merge", "keep only", leave)
    if item.conflict:
        return AnswerNames("make it global", "make global", leave)
    if item.found_by == "distill":
        return AnswerNames("make it global", "use the wording of", "keep it local")
    return AnswerNames("copy to project memory", "use the wording of", "leave it in the logs")


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`run` names the journalled run, and is None when no memory file changed."""

    id: str
    run: str | None = None
    warnings: tuple[str, ...] = ()


class _Answers(Protocol):
    """What each pass offers in its `answers` module."""

    def refresh(self, workspace: Workspace, last: Pass | None) -> None: ...

    def preview(self, workspace: Workspace, item: Item, entries: Sequence[FileEntry], choice: Choice) -> Preview: ...

    def accept(self, workspace: Workspace, item: Item, entries: Sequence[FileEntry], choice: Choice) -> Outcome: ...

    def reject(self, workspace: Workspace, item: Item, entries: Sequence[FileEntry]) -> None: ...


def _answers(name: PassName) -> _Answers:
    """Loaded on demand, since listing the kept items needs neither pass."""
    return cast(_Answers, import_module(f"memsearch.{name}.answers"))


class _Files:
    """Finds members in the files as they stand now. A file is parsed again only if its bytes have changed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._parsed: dict[str, tuple[bytes, Document]] = {}

    def entries(self, members: Iterable[Member]) -> list[FileEntry] | None:
        """None if one is gone, reworded or retired."""
        files: dict[str, File | None] = {}
        found: list[FileEntry] = []
        for member in members:
            if member.path not in files:
                files[member.path] = self._file(member)
            if (file := files[member.path]) is None:
                return None
            taken = {other.entry.id for other in found}
            alike = (entry for entry in file.document.entries if entry.fingerprint == member.fingerprint)
            free = [entry for entry in alike if entry.id not in taken and not entry.retired]
            if not free:
                return None
            found.append(FileEntry(file, next((entry for entry in free if entry.id == member.id), free[0])))
        return found

    @cached_property
    def is_small(self) -> bool:
        size = 0
        for path, _ in self._surveyed:
            with suppress(OSError):
                size += os.path.getsize(path)
            if size > _SMALL_MEMORY_BYTES:
                return False
        return True

    def _file(self, member: Member) -> File | None:
        data = read_source(member.path)
        if isinstance(data, Problem):
            return None
        place = member.path, member.project
        if (source := self._surveyed.get(place) or self._imported.get(place)) is None:
            return None
        if member.path not in self._parsed or self._parsed[member.path][0] != data:
            self._parsed[member.path] = data, parse(member.path, data, source.split)
        return File(source, self._parsed[member.path][1])

    @cached_property
    def _surveyed(self) -> dict[tuple[str, str | None], Source]:
        return _by_place(self.workspace.survey(everything=True).sources)

    @cached_property
    def _imported(self) -> dict[tuple[str, str | None], Source]:
        """Slow, since only parsing a file tells what it imports."""
        return _by_place(file.source for file in load_library(self.workspace).files)


def _by_place(sources: Iterable[Source]) -> dict[tuple[str, str | None], Source]:
    return {(source.path, source.project.root if source.project else None): source for source in sources}


class Waiting(NamedTuple):
    """An item of the queue, not yet checked against the files."""

    item: Item
    pass_name: PassName
    files: _Files

    def read(self) -> ReviewItem | None:
        """None if its entries have changed since the pass."""
        item, entries = self.item, self.files.entries(self.item.members)
        if entries is None:
            return None
        public = tuple(entry.public() for entry in entries)
        return ReviewItem(
            id=item.id,
            reason=mask(item.reason),
            entries=public,
            kind=item.kind,
            conflict=item.kind == "conflict",
            found_by=self.pass_name,
        )

    def preview(self, choice: Choice) -> Preview:
        """Masked. It raises whatever `accept` would."""
        found = _answers(self.pass_name).preview(self.files.workspace, self.item, self._entries(choice), choice)
        return found._replace(text=mask(found.text))

    def wording(self, choice: Choice) -> str:
        """What to start from in an editor: the merged text where there is one, or else the chosen entry's."""
        entries = self._entries(choice)
        chosen = next((found for found in entries if found.entry.id == choice.keep), entries[0])
        if self.item.kind == "repeat":
            with suppress(MemsearchError):
                path, text = self.preview(choice)
                merged = parse(path, text.encode(errors="replace"), chosen.source.split).entries
                if len(merged) == 1:
                    return merged[0].body
        return mask(chosen.entry.body)

    def accept(self, choice: Choice) -> Answer:
        workspace = self.files.workspace
        with writer_lock(workspace.folders):
            outcome = _answers(self.pass_name).accept(workspace, self.item, self._entries(choice), choice)
            pending.record_answer(workspace.folders, [self.item.id], outcome.run or pending.NO_RUN)
        return Answer(id=self.item.id, run=outcome.run, warnings=tuple(map(str, outcome.warnings)))

    def reject(self) -> Answer:
        """The entries stay as they are, and are not proposed again."""
        return _reject([self])[0]

    def take_back(self, answer: Answer) -> None:
        """Undo the answer, and open the item again."""
        workspace = self.files.workspace
        with writer_lock(workspace.folders):
            if answer.run:
                history.undo(workspace, answer.run)
            allow(workspace.folders, [self.item.id])
            pending.record_answer(workspace.folders, [self.item.id], None)

    def is_about(self, roots: set[str]) -> bool:
        """Whether it has an entry of one of these checkouts."""
        return any(member.project in roots for member in self.item.members)

    def _entries(self, choice: Choice) -> list[FileEntry]:
        entries = self.files.entries(self.item.members)
        if entries is None:
            raise _not_open(self.item.id)
        ids = [entry.entry.id for entry in entries]
        if choice.keep is not None and choice.keep not in ids:
            raise MemsearchError(f"{self.item.id} has no entry {choice.keep}; its entries are {', '.join(ids)}")
        return entries


class Queue:
    """The items in a workspace's reach. Without roots of its own, it also covers those of each pass's latest run."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._files = {tuple(workspace.roots): _Files(workspace)}

    def waiting(self, project: Project | None = None) -> list[Waiting]:
        """Conflicts, then the best of each pass in turn, then the conflicts that only an edit by hand can settle.

        With a `project`, only its items and those that lie wholly in global memory.
        """
        by_pass = [self._open(kept) for _, _, kept in self._in_reach() if kept]
        in_turn = (one for one in chain.from_iterable(zip_longest(*by_pass)) if one and one.item.is_for_review)
        distinct: dict[str, Waiting] = {}
        for one in in_turn:
            distinct.setdefault(one.item.id, one)
        ranked = sorted(distinct.values(), key=lambda one: (one.item.by_hand, one.item.kind != "conflict"))
        if project is None:
            return ranked
        checkouts = {project.root, *(known.root for known in self.projects if known.key == project.key)}
        return [one for one in ranked if one.is_about(checkouts) or not any(m.project for m in one.item.members)]

    def project_named(self, name: str) -> Project:
        return find_project(name, self.projects)

    @property
    def projects(self) -> list[Project]:
        workspaces = (self._files_under(roots).workspace for _, roots, _ in self._in_reach())
        return [project for workspace in dict.fromkeys(workspaces) for project in workspace.known]

    @property
    def is_small(self) -> bool:
        return all(self._files_under(roots).is_small for _, roots, _ in self._in_reach())

    def needs_refresh(self) -> bool:
        """Kept items are shown at once. To look again is worth it when that is quick, or when none is left at all."""
        return self.is_small or not checked(self.waiting(), 1)

    def refresh(self) -> None:
        """Run again, without writing, each pass that has not run yet or whose files have changed since."""
        for name, roots, last in self._in_reach():
            workspace = self._files_under(roots).workspace
            if last is None or pending.changed_files(workspace, last):
                _answers(name).refresh(workspace, last)
                pending.backdate(workspace, name, last.time if last else "")
                self._files[roots] = _Files(workspace)

    def find(self, item_id: str) -> Waiting:
        """An id that any recent pass printed needs no roots to be found."""
        if (found := self._kept(item_id)) is None:
            self.refresh()
            found = self._kept(item_id)
        if found is None:
            raise _not_open(item_id)
        return found

    def _kept(self, item_id: str) -> Waiting | None:
        found = (one for kept in self._passes() for one in self._open(kept) if one.item.answers_to(item_id))
        return next((one for one in found if one.files.entries(one.item.members)), None)

    def _passes(self) -> list[Pass]:
        own = tuple(self.workspace.roots)
        kept = pending.passes(self.workspace.folders)
        return [one for one in kept if one.roots == own or (not own and all(map(os.path.isdir, one.roots)))]

    def _in_reach(self) -> Iterator[tuple[PassName, tuple[str, ...], Pass | None]]:
        kept, own = self._passes(), tuple(self.workspace.roots)
        for name in get_args(PassName):
            by_roots = {one.roots: one for one in kept if one.name == name}
            latest = next((roots for roots, one in by_roots.items() if one.time), own)
            yield from ((name, roots, by_roots.get(roots)) for roots in dict.fromkeys((latest, own)))

    def _files_under(self, roots: tuple[str, ...]) -> _Files:
        if roots not in self._files:
            self._files[roots] = _Files(Workspace(roots, self.workspace.folder))
        return self._files[roots]

    def _open(self, kept: Pass) -> list[Waiting]:
        """An item whose answer was undone is open again, unless the undo itself counts as a refusal."""
        reopened = set[str]()
        if any(item.answer not in (None, pending.NO_RUN) for item in kept.items):
            undone = {run.id for run in history.log(self.workspace).runs if run.undone_by}
            reopened = {item.id for item in kept.items if item.answer in undone}
            reopened.difference_update(declined(self.workspace.folders))
        files = self._files_under(kept.roots)
        return [Waiting(item, kept.name, files) for item in kept.items if item.answer is None or item.id in reopened]


def checked(waiting: Iterable[Waiting], limit: int | None = None) -> tuple[ReviewItem, ...]:
    """The first so many that are still open."""
    return tuple(islice(filter(None, map(Waiting.read, waiting)), limit))


def open_items(workspace: Workspace) -> tuple[ReviewItem, ...]:
    """Everything that is open as the files stand now, whether or not a pass has run."""
    queue = Queue(workspace)
    queue.refresh()
    return checked(queue.waiting())


def accept(workspace: Workspace, item_id: str, *, text: str | None = None, keep: str | None = None) -> Answer:
    """`text` is better wording for the result. `keep` is the id of the entry that stands, which a conflict needs."""
    with writer_lock(workspace.folders):
        found = Queue(workspace).find(item_id)
        return found.accept(Choice(keep, text))


def reject(workspace: Workspace, *item_ids: str) -> list[Answer]:
    """All of them, or none if one is not open."""
    with writer_lock(workspace.folders):
        return _reject(list(map(Queue(workspace).find, dict.fromkeys(item_ids))))


def _reject(items: Sequence[Waiting]) -> list[Answer]:
    folders = items[0].files.workspace.folders
    with writer_lock(folders):
        for one in items:
            _answers(one.pass_name).reject(one.files.workspace, one.item, one._entries(Choice()))
        pending.record_answer(folders, {one.item.id for one in items}, pending.NO_RUN)
    return [Answer(id=one.item.id) for one in items]


def _not_open(item_id: str) -> MemsearchError:
    return MemsearchError(f"{item_id} is not open: it was settled, or its entries changed; run: memsearch review")
