"""The one queue of what waits for a person, and their answers. An answer is an operation too."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, get_args

from memsearch import edits
from memsearch.compare.profiles import profile
from memsearch.compare.wording import wording
from memsearch.consolidate import quotes
from memsearch.consolidate.operations import Operation, Preview, Task
from memsearch.consolidate.snapshot import Snapshot
from memsearch.consolidate.waiting import Finder, file_digest, file_digests, is_listed, now, open_rows, settings_digest
from memsearch.errors import MemsearchError
from memsearch.model import Entry, Group
from memsearch.parsing.document import parse
from memsearch.paths import is_inside
from memsearch.projects.identity import Project, find_project
from memsearch.state import WAITING, Waiting
from memsearch.state.database import transaction
from memsearch.state.passes import PASSES, PassRun, allow
from memsearch.stores.library import File, load_library, load_pass_library
from memsearch.stores.visibility import visible_to
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask

Kind = Literal["repeat", "conflict", "outdated", "promotion", "skill"]
_KINDS: dict[str, Kind] = {
    "merge": "repeat",
    "conflict": "conflict",
    "outdated": "outdated",
    "keep": "promotion",
    "promote": "promotion",
    "skill": "skill",
}
# Both passes get through this much memory in a fraction of a second, so there is no need to rely on stored items.
_SMALL_MEMORY_BYTES = 100_000
# A promotion adds its status and projects to any wording, and would escape the label of its reason as a user's text.
_PROMOTION_FIELDS = re.compile(r"\n *- \*\*(?:Status|Projects)\*\*:.*|(?<=\n) *- \*\*Why\*\*: ")


@dataclass(frozen=True, kw_only=True)
class ReviewItem(Group):
    kind: Kind
    conflict: bool
    found_by: Task
    quotes: tuple[str, ...]
    """One for each passage, in order, and empty for a whole entry. Both of an outdated item may be in one entry."""
    title: str
    text: str
    """With `title`, a model's own wording. To accept the item is to write it."""
    since: str
    by_hand: bool
    """Whether memsearch may not edit the files that it would change."""
    needs_choice: bool
    """Whether to accept it takes an entry to keep, or a text: a conflict, or a repeat that may be a correction."""

    @property
    def is_copied(self) -> bool:
        """Whether to accept it writes an entry elsewhere, and leaves these as they are."""
        return self.found_by == "distill" or self.kind == "promotion"

    @property
    def passages(self) -> tuple[Entry, ...]:
        """Its entries, each with only the quoted words as its text. An entry that is quoted twice may come twice."""
        entries = self.entries * len(self.quotes) if len(self.entries) == 1 else self.entries
        if len(entries) != len(self.quotes):
            return self.entries
        return tuple(
            replace(entry, text=quote or entry.text) for entry, quote in zip(entries, self.quotes, strict=True)
        )

    @property
    def may_pick(self) -> bool:
        """Whether it can be answered by naming the entry that stands."""
        return not self.by_hand and self.kind != "outdated" and len(self.entries) > 1

    @property
    def may_supersede(self) -> bool:
        return not self.is_copied and len(self.entries) == 2


class Listed(NamedTuple):
    kind: Kind
    since: str
    paths: tuple[str, ...]


class AnswerNames(NamedTuple):
    """What each answer does to one item, in words for a key or a button. `keep` is to accept one of its entries."""

    accept: str
    keep: str
    reject: str


def answer_names(item: ReviewItem) -> AnswerNames:
    leave = "keep both" if len(item.entries) == 2 else "keep all"
    if item.kind == "outdated":
        return AnswerNames("mark it as outdated", "what holds is", "it still holds")
    if item.kind == "skill":
        return AnswerNames("make it a skill", "use the steps of", "no skill")
    if not item.is_copied:
        return AnswerNames("merge", "keep only", leave)
    if item.conflict:
        return AnswerNames("make it global", "make global", leave)
    if item.found_by == "distill":
        return AnswerNames("make it global", "use the wording of", "keep it local")
    return AnswerNames("copy to project memory", "use the wording of", "leave it in the logs")


class Answer(NamedTuple):
    """`keep` is the id of the entry that stands. With `supersede`, the other stays too, marked as replaced by it."""

    id: str
    accept: bool = True
    keep: str | None = None
    text: str | None = None
    supersede: bool = False


class Settled(NamedTuple):
    """`run` is None when no file changed. With an `error`, nothing did, and the item is as it was."""

    id: str
    run: str | None = None
    error: str | None = None
    written: Preview | None = None
    warnings: tuple[str, ...] = ()


class Queue:
    """The items in a workspace's reach. Without roots of its own, it also covers those of each pass's latest run.

    `for_agent` narrows it to the current project and global memory, and to what an agent there may see.
    Files that are `known` are not parsed again.
    """

    def __init__(self, workspace: Workspace, *, for_agent: bool = False, known: Iterable[File] = ()) -> None:
        self._known = list(known)
        self.workspace, self._folders, self._for_agent = workspace, workspace.folders, for_agent
        self._workspaces = {tuple(workspace.roots): workspace}
        self._snapshots: dict[tuple[tuple[str, ...], frozenset[str]], Snapshot] = {}
        self._listed: dict[str, Waiting] = {}
        self._answered: dict[str, list[Waiting]] = {}

    def items(
        self,
        project: Project | None = None,
        *,
        limit: int | None = None,
        task: Task | None = None,
        kind: Kind | None = None,
    ) -> list[ReviewItem]:
        """The best first. With a `project`, only its items and those that lie wholly in global memory."""
        rows = [row for row in self._standing(project, task) if kind in (None, _KINDS[row.op])]
        found = list(self._located(rows[:limit]))
        self._listed |= {row.id: row for row, _ in found}
        return [_item(row, operation) for row, operation in found]

    def item(self, item_id: str) -> ReviewItem | None:
        """As its files stand now, or None if it is no longer open."""
        with suppress(MemsearchError):
            row, _, operation = self._find(item_id, afresh=True)
            self._listed[row.id] = row
            return _item(row, operation)
        return None

    def count(self, project: Project | None = None, *, task: Task | None = None) -> int:
        return len(self._standing(project, task))

    def outline(self) -> list[Listed]:
        """What `count` counts. Unlike `items`, it parses no file that is unchanged."""
        rows = self._standing(None, None)
        return [Listed(_KINDS[row.op], row.since, tuple(each.path for each in row.passages)) for row in rows]

    def project_named(self, name: str) -> Project:
        return find_project(name, self.projects)

    @property
    def projects(self) -> list[Project]:
        return [
            project for roots in dict.fromkeys(r for _, r in self._passes()) for project in self._under(roots).known
        ]

    def needs_refresh(self) -> bool:
        """Stored items are shown at once, unless to look again is quick, none is left, or the settings have changed."""
        passes = self._passes()
        if not all(passes.values()) or any(self._has_other_settings(last) for last in passes.values() if last):
            return True
        return self.is_small() or not self.count()

    def is_small(self) -> bool:
        """Whether there is so little memory that to look again takes no time."""
        paths = {path for last in self._passes().values() if last for path in last.digests}
        paths.update(source.path for source in self.workspace.survey(everything=True).sources if not source.archived)
        return sum(map(os.path.getsize, filter(os.path.isfile, paths))) <= _SMALL_MEMORY_BYTES

    def refresh(self) -> None:
        """Run again, without a judge and without writing, each pass that has not run or whose files have changed."""
        for (task, roots), last in self._passes().items():
            self._refresh(task, roots, last)

    def preview(self, answer: Answer) -> Preview:
        """Masked. It raises whatever accepting would."""
        from memsearch.consolidate.settling import Settling

        row, snapshot, operation = self._find(answer.id, afresh=False)
        preview = Settling(row, snapshot, for_agent=self._for_agent).draft(
            self._chosen(operation, answer), answer.supersede
        )
        return preview._replace(text=mask(preview.text))

    def wording(self, answer: Answer) -> str:
        """What to start from in an editor: what the result says, less the fields that memsearch keeps by itself."""
        row, _, operation = self._find(answer.id, afresh=False)
        chosen = next((place for place in operation.places if place.entry.id == answer.keep), operation.places[0])
        is_copied = _item(row, operation).is_copied
        with suppress(MemsearchError):
            path, text = self.preview(answer)
            results = parse(path, text.encode(errors="replace"), "auto" if is_copied else chosen.source.split).entries
            if len(results) == 1:
                return _PROMOTION_FIELDS.sub("", results[0].body) if is_copied else results[0].body
        return mask(operation.text or chosen.entry.body)

    def settle(self, answers: Iterable[Answer]) -> list[Settled]:
        """Each answer applies on its own, as a run of its own."""
        results = []
        with edits.writer_lock(self._folders):
            for answer in answers:
                try:
                    results.append(self._settle(answer))
                except MemsearchError as error:
                    results.append(Settled(answer.id, error=mask(str(error))))
        return results

    def take_back(self, settled: Settled) -> None:
        """Undo an answer that this queue settled, and open the item again."""
        from memsearch.edits import history

        with edits.writer_lock(self._folders):
            if settled.run:
                history.undo(self.workspace, settled.run)
            rows = self._answered.pop(settled.id)
            allow(self._folders, {row.id for row in rows})
            WAITING.put(self._folders, rows)
        self._snapshots.clear()

    def _settle(self, answer: Answer) -> Settled:
        from memsearch.consolidate.settling import Settling

        row, snapshot, operation = self._find(answer.id, afresh=True)
        settling, rows = Settling(row, snapshot, for_agent=self._for_agent), WAITING.rows(self._folders, id=row.id)
        if answer.accept:
            preview = settling.draft(self._chosen(operation, answer), answer.supersede)
            outcome = settling.apply()
            written = preview._replace(text=mask(preview.text)) if outcome.run else None
            result = Settled(row.id, outcome.run, None, written, settling.warnings)
        else:
            settling.reject(operation)
            result = Settled(row.id)
        with transaction(self._folders):
            WAITING.delete(self._folders, [(each.id, each.task, each.roots) for each in rows])
            if row.op == "conflict" and result.run:
                WAITING.put(self._folders, (each._replace(run=result.run, since=now()) for each in rows))
            settling.store_what_follows()
        self._answered[row.id] = rows
        # So that the answer still holds if its project is moved.
        snapshot.workspace.remember_projects()
        return result

    def _chosen(self, operation: Operation, answer: Answer) -> Operation:
        """The operation as the person wants it: the entry to keep comes first, and the wording is theirs."""
        from memsearch.consolidate.checks import check_wording

        ids = [place.entry.id for place in operation.places]
        if answer.keep is not None and answer.keep not in ids:
            raise MemsearchError(f"{answer.id} has no entry {answer.keep}; its entries are {', '.join(ids)}")
        if answer.supersede and (answer.keep is None or answer.text is not None):
            raise MemsearchError("--supersede goes with --keep, and not with --text")
        if answer.keep is None and answer.text is None and _needs_choice(operation):
            what = "is a conflict" if operation.op == "conflict" else "may be a correction rather than a repeat"
            raise MemsearchError(
                f"{answer.id} {what}: say which entry stands, with --keep {' or '.join(ids)}; or give --text"
            )
        if answer.text is not None:
            check_wording("", answer.text or " ")
            operation = replace(operation, text=answer.text)
        if answer.keep is not None:
            passages = sorted(operation.passages, key=lambda passage: passage.place.entry.id != answer.keep)
            operation = replace(operation, passages=tuple(passages), text=answer.text or "", is_picked=True)
        return operation

    def _find(self, item_id: str, *, afresh: bool) -> tuple[Waiting, Snapshot, Operation]:
        """An id that any stored pass printed needs no roots to be found."""
        for attempt in ("as listed", "as stored", "refreshed"):
            if attempt == "as listed":
                rows = [self._listed[item_id]] if item_id in self._listed and not afresh else []
            else:
                self._bring_up_to_date(item_id, everything=attempt == "refreshed")
                rows = self._in_view(open_rows(self._folders, id=item_id), None, any_roots=not self.workspace.has_roots)
            for row in self._own_checkout_first(rows):
                snapshot = self._snapshot(row, afresh=afresh)
                operation = Finder(snapshot.files, snapshot.workspace.follow).operation(row)
                if operation and self._may_show(operation):
                    return row, snapshot, operation
        raise MemsearchError(f"{item_id} is not open: it was settled, or its entries changed; run: memsearch review")

    def _bring_up_to_date(self, item_id: str, *, everything: bool) -> None:
        """Under other settings, an item may be one that the user has ruled out since, by `opt_out` or `exclude`."""
        if everything:
            return self.refresh()
        having = {(row.task, row.roots) for row in WAITING.rows(self._folders, id=item_id)}
        for last in PASSES.rows(self._folders):
            if (last.task, last.roots) in having and _has_its_roots(last.roots) and self._has_other_settings(last):
                self._refresh("dream" if last.task == "dream" else "distill", last.roots, last)
        return None

    def _snapshot(self, row: Waiting, *, afresh: bool) -> Snapshot:
        """No other project has to be read to answer an item."""
        workspace = self._under(row.roots)
        projects = frozenset(workspace.follow(each.project) for each in row.passages if each.project)
        if (known := self._snapshots.get((row.roots, projects))) is None or afresh:
            workspace = workspace.only(projects)
            known = known.refreshed() if known else Snapshot(workspace, load_pass_library(workspace, known=self._known))
        self._snapshots[row.roots, projects] = known
        return known

    def _refresh(self, task: Task, roots: tuple[str, ...], last: PassRun | None) -> None:
        workspace, projects = self._under(roots), None
        if last is not None:
            changed = {path for path, _ in file_digests(workspace, last.digests).items() ^ last.digests.items()}
            if not changed:
                return
            if self._folders.config_file not in changed:
                sources = workspace.survey(everything=True).sources
                folders = [(s.store.folder, s.project.root) for s in sources if s.project and s.store.in_home]
                folders += ((project.root, project.root) for project in workspace.known)
                projects = {root for folder, root in set(folders) if any(is_inside(path, folder) for path in changed)}
        from memsearch.consolidate.run import list_again

        list_again(workspace, task, last, projects)
        self._snapshots.clear()

    def _passes(self) -> dict[tuple[Task, tuple[str, ...]], PassRun | None]:
        """Each pass over the workspace's roots, or None if it has not run. With no roots, its latest run counts too."""
        own, reached = tuple(self.workspace.roots), dict[tuple[Task, tuple[str, ...]], PassRun | None]()
        for task in get_args(Task):
            runs = {last.roots: last for last in PASSES.rows(self._folders, task=task) if _has_its_roots(last.roots)}
            latest = max((last for last in runs.values() if last.time), key=lambda last: last.time, default=None)
            covered = [own] if self.workspace.has_roots or self._for_agent or not latest else [latest.roots, own]
            reached |= {(task, roots): runs.get(roots) for roots in covered}
        return reached

    def _has_other_settings(self, last: PassRun) -> bool:
        return last.digests.get(self._folders.config_file) != settings_digest(self._under(last.roots))

    def _under(self, roots: tuple[str, ...]) -> Workspace:
        if roots not in self._workspaces:
            self._workspaces[roots] = Workspace(roots, self.workspace.folder)
        return self._workspaces[roots]

    def _in_view(self, rows: Iterable[Waiting], project: Project | None, *, any_roots: bool = False) -> list[Waiting]:
        reach = {roots for _, roots in self._passes()}
        rows = [row for row in rows if row.roots in reach or (any_roots and _has_its_roots(row.roots))]
        if self._for_agent:
            project = self.workspace.current
        elif project is None:
            return rows
        checkouts = (
            {project.root, *(each.root for each in self.projects if each.key == project.key)} if project else set()
        )
        owners = ({passage.project for passage in row.passages} for row in rows)
        return [row for row, own in zip(rows, owners, strict=True) if own & checkouts or own == {None}]

    def _standing(self, project: Project | None, task: Task | None) -> list[Waiting]:
        """Only a file that has changed since its pass is parsed."""
        rows = self._in_view((r for r in open_rows(self._folders) if is_listed(r) and task in (None, r.task)), project)
        digests = {key: last.digests for key, last in self._passes().items() if last and not self._for_agent}
        present = {path: file_digest(path) for path in {passage.path for row in rows for passage in row.passages}}

        def is_unchanged(row: Waiting) -> bool:
            then = digests.get(("dream" if row.task == "dream" else "distill", row.roots), {})
            return all(then.get(passage.path, "") == present[passage.path] for passage in row.passages)

        standing = [row for row in rows if is_unchanged(row)]
        standing += (row for row, _ in self._located([row for row in rows if not is_unchanged(row)]))
        by_id: dict[str, Waiting] = {}
        for row in self._own_checkout_first(standing):
            by_id.setdefault(row.id, row)
        return _best_first(by_id.values())

    def _own_checkout_first(self, rows: Iterable[Waiting]) -> list[Waiting]:
        """Passes over different roots can find the same item, and so can clones."""
        here = self.workspace.current.root if self.workspace.current else ""
        return sorted(rows, key=lambda row: all(passage.project != here for passage in row.passages))

    def _located(self, rows: Sequence[Waiting]) -> Iterator[tuple[Waiting, Operation]]:
        finders = {
            roots: self._finder(roots, [r for r in rows if r.roots == roots]) for roots in {r.roots for r in rows}
        }
        for row in rows:
            if (operation := finders[row.roots].operation(row)) and self._may_show(operation):
                yield row, operation

    def _finder(self, roots: tuple[str, ...], rows: Sequence[Waiting]) -> Finder:
        whole, passages = self._under(roots), [passage for row in rows for passage in row.passages]
        workspace = whole.only(map(whole.follow, {passage.project for passage in passages if passage.project}))
        paths = set(filter(os.path.exists, map(whole.follow, {passage.path for passage in passages})))
        files = load_library(workspace, wanted=lambda source: source.path in paths, known=self._known).files
        if paths - {file.source.path for file in files}:
            # Only parsing a file tells what it imports.
            files = load_library(workspace, known=[*self._known, *files]).files
        return Finder(files, whole.follow)

    def _may_show(self, operation: Operation) -> bool:
        if not self._for_agent:
            return True
        is_visible = visible_to(self.workspace.config, self.workspace.current)
        return all(is_visible(place.source, place.entry.private, place.entry.line) for place in operation.places)


def _has_its_roots(roots: Iterable[str]) -> bool:
    return all(map(os.path.isdir, roots))


def _best_first(rows: Iterable[Waiting]) -> list[Waiting]:
    """What misleads comes first, then the best of each pass in turn, then what only an edit by hand can settle."""
    by_task = defaultdict[str, list[Waiting]](list)
    for row in sorted(rows, key=lambda row: (row.task != "dream", row.author == "rules", -row.rank, row.id)):
        by_task[row.task].append(row)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_task.values())))
    return sorted(in_turn, key=lambda row: (row.by_hand, row.op not in ("outdated", "conflict")))


def _needs_choice(operation: Operation) -> bool:
    """No rule can tell a short repeat from a correction, and to fuse those would state both."""
    if operation.op != "merge" or operation.author != "rules" or operation.sure:
        return operation.op == "conflict"
    said = [profile(place.entry) for place in operation.places]
    return any(each.short or each.is_decision for each in said) and len({wording(each.text) for each in said}) > 1


def _item(row: Waiting, operation: Operation) -> ReviewItem:
    has_quotes = operation.op != "merge"
    return ReviewItem(
        id=row.id,
        reason=mask(operation.full_reason),
        entries=tuple(place.public() for place in operation.places),
        kind=_KINDS[operation.op],
        conflict=operation.op == "conflict",
        found_by="dream" if row.task == "dream" else "distill",
        quotes=tuple(p.place.entry.masked(quotes.said(p)) if p.quote else "" for p in operation.passages if has_quotes),
        title=mask(row.title),
        text=mask(row.text),
        since=row.since,
        by_hand=row.by_hand,
        needs_choice=_needs_choice(operation),
    )
