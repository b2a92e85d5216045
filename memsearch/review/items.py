"""One item of the queue: how it reads now, what each answer would do, and giving that answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from memsearch import pending
from memsearch.edits import Outcome, allow, writer_lock
from memsearch.errors import MemsearchError, Problem
from memsearch.layouts.stores import Source
from memsearch.library import File, FileEntry, load_library
from memsearch.model import Entry
from memsearch.parsing.document import Document, parse
from memsearch.paths import read_source
from memsearch.pending import Choice, Item, ItemKind, Member, Pass, PassName, Preview
from memsearch.reports import Group
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace

# A promotion adds its status and projects to any wording, and would escape the label of its reason as a user's text.
_PROMOTION_FIELDS = re.compile(r"\n *- \*\*(?:Status|Projects)\*\*:.*|(?<=\n) *- \*\*Why\*\*: ")


class MemberFinder:
    """A file is parsed again only if its bytes have changed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._parsed: dict[str, tuple[bytes, Document]] = {}
        self._sources: dict[tuple[str, str | None], Source] = {}

    def entries(self, members: Iterable[Member]) -> list[FileEntry] | None:
        """None if one is gone, reworded, retired or under another heading."""
        files: dict[str, File | None] = {}
        found: list[FileEntry] = []
        for member in members:
            if member.path not in files:
                files[member.path] = self._file(member)
            if (file := files[member.path]) is None:
                return None
            taken = {other.entry.id for other in found}
            free = [entry for entry in file.document.entries if member.is_like(entry) and entry.id not in taken]
            if not free:
                return None
            found.append(FileEntry(file, next((entry for entry in free if entry.id == member.id), free[0])))
        return found

    def around(self, members: Iterable[Member]) -> Workspace:
        """No other project has to be surveyed to answer an item."""
        return self.workspace.only(member.project for member in members if member.project)

    def _file(self, member: Member) -> File | None:
        data = read_source(member.path)
        if isinstance(data, Problem) or (source := self._source(member)) is None:
            return None
        if member.path not in self._parsed or self._parsed[member.path][0] != data:
            self._parsed[member.path] = data, parse(member.path, data, source.split)
        return File(source, self._parsed[member.path][1])

    def _source(self, member: Member) -> Source | None:
        place = member.path, member.project
        if place not in self._sources:
            self._learn(self.around([member]).survey(everything=True).sources)
        if place not in self._sources:
            # Only parsing a file tells what it imports.
            self._learn(file.source for file in load_library(self.around([member])).files)
        return self._sources.get(place)

    def _learn(self, sources: Iterable[Source]) -> None:
        self._sources |= {(source.path, source.project.root if source.project else None): source for source in sources}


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

    @property
    def may_supersede(self) -> bool:
        return self.conflict and not self.is_copied and len(self.entries) == 2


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


def answers_of(name: PassName) -> _Answers:
    """Loaded on demand, since listing the kept items needs neither pass."""
    return cast(_Answers, import_module(f"memsearch.{name}.answers"))


class Waiting(NamedTuple):
    """An item of the queue, not yet checked against the files."""

    item: Item
    pass_name: PassName
    finder: MemberFinder

    def read(self) -> ReviewItem | None:
        """None if its entries have changed since the pass."""
        entries = self.finder.entries(self.item.members)
        return None if entries is None else self.shown_with(tuple(entry.public() for entry in entries))

    def shown_with(self, entries: tuple[Entry, ...]) -> ReviewItem:
        item = self.item
        return ReviewItem(
            id=item.id,
            reason=mask(item.reason),
            entries=entries,
            kind=item.kind,
            conflict=item.kind == "conflict",
            found_by=self.pass_name,
        )

    def preview(self, choice: Choice) -> Preview:
        """Masked. It raises whatever `accept` would."""
        found = answers_of(self.pass_name).preview(self._workspace, self.item, self._entries(choice), choice)
        return found._replace(text=mask(found.text))

    def wording(self, choice: Choice) -> str:
        """What to start from in an editor: what the result says, less the fields that memsearch keeps by itself."""
        entries = self._entries(choice)
        chosen = next((found for found in entries if found.entry.id == choice.keep), entries[0])
        try:
            path, text = self.preview(choice)
        except MemsearchError:
            return mask(chosen.entry.body)
        is_copied = self.shown_with(()).is_copied
        results = parse(path, text.encode(errors="replace"), "auto" if is_copied else chosen.source.split).entries
        if len(results) != 1:
            return mask(chosen.entry.body)
        return _PROMOTION_FIELDS.sub("", results[0].body) if is_copied else results[0].body

    def accept(self, choice: Choice) -> Answer:
        workspace = self._workspace
        with writer_lock(workspace.folders):
            outcome = answers_of(self.pass_name).accept(workspace, self.item, self._entries(choice), choice)
            _record(workspace, self.item.id, outcome.run)
        return Answer(id=self.item.id, run=outcome.run, warnings=tuple(map(str, outcome.warnings)))

    def supersede(self, keep: str) -> Answer:
        """Settle a conflict by marking the other entry as superseded. It stays in its file."""
        from memsearch.supersede import supersede

        workspace = self._workspace
        with writer_lock(workspace.folders):
            other, *_ = (found.entry.id for found in self._entries(Choice(keep)) if found.entry.id != keep)
            if not ((item := self.read()) and item.may_supersede):
                raise MemsearchError(
                    f"{self.item.id} is not a conflict of two entries in one project; see: memsearch supersede"
                )
            if (marked := supersede(workspace, other, by=keep)) is None:
                raise not_open(self.item.id)
            _record(workspace, self.item.id, marked.run)
        return Answer(id=self.item.id, run=marked.run, warnings=marked.warnings)

    def reject(self) -> Answer:
        """The entries stay as they are, and are not proposed again."""
        workspace = self._workspace
        with writer_lock(workspace.folders):
            answers_of(self.pass_name).reject(workspace, self.item, self._entries(Choice()))
            _record(workspace, self.item.id, None)
        return Answer(id=self.item.id)

    def take_back(self, answer: Answer) -> None:
        """Undo the answer, and open the item again."""
        from memsearch.edits import history

        workspace = self._workspace
        with writer_lock(workspace.folders):
            if answer.run:
                history.undo(workspace, answer.run)
            allow(workspace.folders, [self.item.id])
            pending.reopen(workspace.folders, self.item.id)

    def is_about(self, roots: set[str]) -> bool:
        """Whether it has an entry of one of these checkouts."""
        return any(member.project in roots for member in self.item.members)

    @property
    def _workspace(self) -> Workspace:
        return self.finder.around(self.item.members)

    def _entries(self, choice: Choice) -> list[FileEntry]:
        entries = self.finder.entries(self.item.members)
        if entries is None:
            raise not_open(self.item.id)
        ids = [entry.entry.id for entry in entries]
        if choice.keep is not None and choice.keep not in ids:
            raise MemsearchError(f"{self.item.id} has no entry {choice.keep}; its entries are {', '.join(ids)}")
        return entries


def _record(workspace: Workspace, item_id: str, run: str | None) -> None:
    pending.record_answer(workspace.folders, item_id, run)
    # So that the answer still holds if its project is moved.
    workspace.remember_projects()


def not_open(item_id: str) -> MemsearchError:
    return MemsearchError(f"{item_id} is not open: it was settled, or its entries changed; run: memsearch review")
