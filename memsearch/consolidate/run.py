"""dream and distill from start to end, with a judge or with sheets that someone else answers.

    entries -> sheets -> operations -> checks -> plan, journal, undo

A judge is asked without the writer's lock, since it may take minutes. What it finds is stored as waiting operations,
which the run then takes up under the lock, against the files as they are by then.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from memsearch import edits
from memsearch.consolidate.asking import JudgeRun, ReadEntries, awaiting_a_second_look, with_confirmations
from memsearch.consolidate.checks import Refusal, checked_reply
from memsearch.consolidate.distill.sharing import Sharing
from memsearch.consolidate.dream.tidying import Tidying, readable
from memsearch.consolidate.engine import Engine, Side
from memsearch.consolidate.judge import open_judge
from memsearch.consolidate.operations import Author, Op, Operation, Passage, Preview, Task
from memsearch.consolidate.protocol import BadReply
from memsearch.consolidate.sheets import Pile, Sheet, owner_of
from memsearch.consolidate.snapshot import Snapshot, reread
from memsearch.consolidate.staleness import record_stale
from memsearch.consolidate.waiting import Finder, Follower, file_digests, now, stored
from memsearch.errors import MemsearchError, Problem, Progress, silently
from memsearch.model import DistillReport, DreamReport, Group, JudgeSummary
from memsearch.search.semantic import embed_ahead
from memsearch.state import Waiting
from memsearch.state.database import transaction
from memsearch.state.passes import PASSES, SHEETS, PassRun, SheetRow, attempt
from memsearch.stores.library import HARMLESS_TO_A_PASS, FileEntry
from memsearch.stores.visibility import opt_out_test, visible_to
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask

Report = TypeVar("Report", bound=DreamReport | DistillReport)

_FAILURES = frozenset({"failed", "unreadable"})
_TROUBLES = _FAILURES | {"judge", "refused", "changed"}
_SHEETS_KEPT = 50
_DEFAULT_SHEET_SIZE = 100_000


class PassResult(NamedTuple, Generic[Report]):
    report: Report
    plan: edits.Plan
    troubles: tuple[Problem, ...]
    """What went wrong, as against the warnings that only advise."""
    written: tuple[Preview, ...]
    refused: tuple[Refusal, ...]
    """For each operation of a reply that was dropped, why."""
    waiting: tuple[str, ...]
    """For each operation of a reply that waits, its id and why."""
    left_out: tuple[Group, ...] = ()
    """Promotions that are due, but that the target has no room for."""
    lacks_voters: bool = False

    @property
    def failures(self) -> tuple[str, ...]:
        """About files that could not be read or written."""
        return tuple(str(problem) for problem in self.troubles if problem.code in _FAILURES)


class Due(NamedTuple):
    request: dict[str, Any]
    remaining: int
    """How many unread entries are left for later sheets."""
    is_second_look: bool


def dream(
    workspace: Workspace, *, dry_run: bool = False, use_judge: bool = True, progress: Progress = silently
) -> PassResult[DreamReport]:
    run = _Dream(workspace, dry_run=dry_run)
    if dry_run:
        return run.whole(use_judge, progress)
    with attempt(workspace.folders) as last:
        result = run.whole(use_judge, progress)
        record_stale(workspace.folders, run.snapshot.files)
        report = replace(result.report, warnings=(*result.report.warnings, *embed_ahead(workspace, progress)))
        last.run, last.last_error, last.problems = report.run, next(iter(result.failures), None), result.troubles
        last.merged, last.outdated, last.archived = len(report.merged), len(report.outdated), len(report.archived)
        last.retained, last.moved = len(report.retained), len(report.moved)
    return result._replace(report=report)


def distill(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    to: str | None = None,
    skills: str | None = None,
    min_projects: int | None = None,
    use_judge: bool = True,
    progress: Progress = silently,
) -> PassResult[DistillReport]:
    """`to` is the target, and `skills` a folder for skills. A dry run leaves what it would promote in review."""
    return _Distill(workspace, dry_run, to, skills, min_projects).whole(use_judge, progress)


def list_again(workspace: Workspace, task: Task, last: PassRun | None, projects: Collection[str] | None) -> None:
    """Bring review up to date, with no judge and no edit. dream looks only at the projects with these roots."""
    last = last or PassRun(task, (), "")
    run = _PASSES[task](workspace, True, last.target, None, last.min_projects)
    run.snapshot = Snapshot(workspace if projects is None or task == "distill" else workspace.only(projects))
    run.conclude()
    run.record(last.time, last.digests)


def next_sheet(workspace: Workspace, task: Task, size: int | None = None) -> Due | None:
    """The current project's, or with roots that of any project under them. `size` is in bytes."""
    run, judge, own = _PASSES[task](workspace), workspace.config.judge, _own_key(workspace)
    run.narrow_to_sheets()
    size, read = size or (judge and judge.sheet) or _DEFAULT_SHEET_SIZE, ReadEntries(workspace.folders, task)
    is_visible, sheets = visible_to(workspace.config, workspace.current), list[Sheet]()
    for project, places in run.readable(own).items():
        if task == "distill" or workspace.has_roots or project == own:
            shown = [place for place in places if is_visible(place.source, place.entry.private, place.entry.line)]
            pile = Pile(task, project, shown, size)
            sheets += pile.sheets(lambda place: place not in read and own in ("", owner_of(place)))
            if task == "dream" and (again := pile.second_look(awaiting_a_second_look(run.snapshot, project))):
                sheets.append(again)
    if not sheets:
        return None
    sheet, folders = sheets[0], workspace.folders
    entries = tuple(stored(Passage(place)) for place in sheet.places)
    unread = tuple(place.entry.fingerprint for place in sheet.unread)
    with transaction(folders):
        SHEETS.delete(folders, [sheet.id, *(old.id for old in SHEETS.rows(folders)[:-_SHEETS_KEPT])])
        SHEETS.put(folders, [SheetRow(sheet.id, task, tuple(workspace.roots), own, entries, unread, sheet.is_partial)])
    return Due(sheet.request, sum(len(later.unread) for later in sheets[1:]), not sheet.unread)


def answer(
    workspace: Workspace,
    task: Task | None,
    reply: object,
    *,
    author: Author = "judge",
    dry_run: bool = False,
    to: str | None = None,
    skills: str | None = None,
    min_projects: int | None = None,
) -> PassResult[Any]:
    """Apply the reply to a sheet from `next_sheet`. It may be answered again, to mend what was refused."""
    row = _handed_out(workspace, task, reply)
    workspace = workspace if workspace.has_roots or not row.roots else Workspace(row.roots, workspace.folder)
    run = _PASSES[row.task](workspace, dry_run, to, skills, min_projects)
    with edits.writer_lock(workspace.folders, dry_run=dry_run) as recovered:
        run.problems += recovered
        run.narrow_to_sheets()
        finder = Finder(run.snapshot.files, workspace.follow)
        places = [place if (place := finder.place(each)) and not place.entry.private else None for each in row.entries]
        found, refused = checked_reply(reply, run.task, places, author, run.side.id_of)
        standing = list(filter(None, places))
        if not dry_run:
            read = [place for place in standing if place.entry.fingerprint in row.unread]
            ReadEntries(workspace.folders, run.task).add(read)
        project = owner_of(standing[0]) if standing else ""
        sheet = Sheet(run.task, project, standing, standing if row.unread else (), row.is_partial)
        return run.conclude(with_confirmations(sheet, found, run.snapshot), refused)


def _own_key(workspace: Workspace) -> str:
    return current.key if (current := workspace.narrowed_to(everything=False)) else ""


def _handed_out(workspace: Workspace, task: Task | None, reply: object) -> SheetRow:
    if not isinstance(reply, dict) or not isinstance(reply.get("sheet"), str):
        raise BadReply('the reply is not a JSON object with the "sheet" that it answers')
    row = next(iter(SHEETS.rows(workspace.folders, id=reply["sheet"])), None)
    if row is None or task not in (None, row.task):
        raise MemsearchError(f"no sheet with that id was handed out{f' by {task}' if task else ''}; fetch the next one")
    if not (row.roots or workspace.has_roots) and row.project != _own_key(workspace):
        raise MemsearchError("that sheet was handed out in another project; answer it there")
    return row


@dataclass
class _Pass(ABC, Generic[Report]):
    """One run of dream or of distill. The last three fields are distill's options."""

    task: ClassVar[Task]
    workspace: Workspace
    dry_run: bool = False
    to: str | None = None
    skills: str | None = None
    min_projects: int | None = None

    def __post_init__(self) -> None:
        self.problems: list[Problem] = []
        self._judge: JudgeSummary | None = None

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.workspace)

    @cached_property
    def draft(self) -> edits.Draft:
        return edits.Draft(self.task, self.snapshot.files)

    @cached_property
    @abstractmethod
    def side(self) -> Side: ...

    @abstractmethod
    def readable(self, own: str | None = None) -> dict[str, list[FileEntry]]:
        """By project, the entries that may meet on a sheet. `own` is the key of the project whose agent reads them."""

    @abstractmethod
    def _apply(self, engine: Engine, *, is_reply: bool) -> tuple[Report, list[Waiting]]:
        """Gives the report, and the rows of what is left waiting."""

    def narrow_to_sheets(self) -> None:
        """For a run that hands out or answers one sheet, read only what that sheet could hold."""
        if self.task == "dream" and not self.workspace.has_roots:
            checkouts = (each.root for each in self.workspace.known if each.key == _own_key(self.workspace))
            self.snapshot = Snapshot(self.workspace.only(checkouts))

    def whole(self, use_judge: bool, progress: Progress) -> PassResult[Report]:
        # A side serves one draft, so the judge's questions get their own.
        asker = replace(self)
        if judge := use_judge and open_judge(self.workspace.config):
            asking = JudgeRun(judge, asker.snapshot, self.task, asker.side.id_of)
            self._judge, self.problems = asking.ask(asker.readable(), progress), asking.problems
        with edits.writer_lock(self.workspace.folders, dry_run=self.dry_run) as recovered:
            self.problems += recovered
            self.snapshot = asker.snapshot.refreshed() if judge else asker.snapshot
            result = self.conclude()
            self.record(now())
        return result

    def conclude(self, reply: Sequence[Operation] | None = None, refused: Sequence[Refusal] = ()) -> PassResult[Report]:
        """Apply the operations of a reply, or else those of the rules, together with those that wait."""
        engine, is_reply = Engine(self.snapshot, self.task, self.side, self.draft), reply is not None
        answered = {operation.id for operation in reply or ()}
        old = [each for each in engine.stored_operations(with_rules=is_reply) if each.id not in answered]
        # What a dry run left due is applied only by a run that uses the judge.
        held = {each.id: each for each in old if each.is_due and not each.note and not self._judge}
        engine.decide([*(self.side.by_rules() if reply is None else reply), *(e for e in old if e.id not in held)])
        engine.waiting += held.values()
        report, rows = self._apply(engine, is_reply=is_reply)
        # A reply that is only previewed leaves no trace.
        if not (is_reply and self.dry_run):
            engine.store(rows)
        return self._result(report, engine, sorted((*refused, *engine.refused)))

    def record(self, time: str, known: Iterable[str] = ()) -> None:
        """So that review can tell which files have changed since."""
        workspace, paths = self.workspace, [*known, *(file.source.path for file in self.snapshot.files)]
        if workspace.roots or not workspace.has_roots:
            digests = file_digests(workspace, filter(None, [*paths, self.to]))
            row = PassRun(self.task, tuple(workspace.roots), time, self.to, self.min_projects, digests)
            with transaction(workspace.folders, optional=True):
                PASSES.put(workspace.folders, [row])

    def _result(self, report: Report, engine: Engine, refused: Sequence[Refusal]) -> PassResult[Report]:
        everything = dict.fromkeys([*self.snapshot.problems, *self.problems, *engine.problems])
        problems = [each for each in everything if each.code not in HARMLESS_TO_A_PASS]
        warnings = tuple(mask(str(each)) for each in (*refused, *problems))
        return PassResult(
            replace(report, warnings=warnings, judge=self._judge),
            engine.plan,
            tuple(problem._replace(message=mask(problem.message)) for problem in problems if problem.code in _TROUBLES),
            tuple(preview._replace(text=mask(preview.text)) for _, preview in engine.drafted),
            tuple(refused),
            tuple(_why_it_waits(each) for each in sorted(engine.waiting, key=lambda each: each.number) if each.number),
        )


class _Dream(_Pass[DreamReport]):
    task = "dream"

    @cached_property
    def side(self) -> Tidying:
        return Tidying(self.snapshot, self.draft)

    def readable(self, own: str | None = None) -> dict[str, list[FileEntry]]:
        """A project that has opted out is shown only to an agent that works in it."""
        has_opted_out = opt_out_test(self.workspace.config)
        projects = {key: files[0].source.project for key, files in self.snapshot.by_project.items()}
        allowed = (key for key, project in projects.items() if key == own or not (project and has_opted_out(project)))
        return {key: _without_copied_instructions(readable(self.snapshot, key)) for key in allowed}

    def _apply(self, engine: Engine, *, is_reply: bool) -> tuple[DreamReport, list[Waiting]]:
        shared_steps = self.side.finish()
        archived, moved = ([], []) if is_reply else self.side.keep_within_limits()
        if not self.dry_run:
            self.side.prepare()
        outcome = engine.apply(shared_steps, dry_run=self.dry_run)
        written, follow = [operation for operation, _ in engine.drafted], Follower(self.snapshot, ())
        if outcome.run:
            self.side.remember_moves(outcome.written)
            self._mark_as_read({change.path for change in engine.plan.changes})
            displaced = {entry.id for group in (*archived, *moved) for entry in group.entries}
            follow = Follower(self.snapshot, engine.drafted, displaced)
        rows = engine.rows(follow, also=[each for each in written if self.dry_run and each.author != "rules"])
        report = DreamReport(
            run=outcome.run,
            merged=_groups(written, "merge"),
            outdated=_groups(written, "outdated"),
            retained=_groups(written, "keep"),
            review=_groups(engine.waiting, "outdated", "merge", "keep"),
            conflicts=_groups(engine.waiting, "conflict"),
            archived=tuple(group for group in archived if group.id in outcome.written),
            moved=tuple(group for group in moved if group.id in outcome.written),
        )
        return report, rows

    def _mark_as_read(self, edited: Container[str]) -> None:
        """Our own edits are no news to a model that has read the whole project, so a quiet night sends nothing."""
        read = ReadEntries(self.workspace.folders, "dream")
        for project, files in self.snapshot.by_project.items():
            own = [file for file in files if file.source.path in edited]
            if own and all(place in read for place in readable(self.snapshot, project)):
                read.add([FileEntry(file, entry) for file in reread(own) for entry in file.document.entries])


class _Distill(_Pass[DistillReport]):
    task = "distill"

    @cached_property
    def side(self) -> Sharing:
        return Sharing(self.snapshot, to=self.to, skills=self.skills, min_projects=self.min_projects)

    def readable(self, own: str | None = None) -> dict[str, list[FileEntry]]:
        return {"": self.side.readable()}

    def _apply(self, engine: Engine, *, is_reply: bool) -> tuple[DistillReport, list[Waiting]]:
        side, outcome = self.side, engine.apply({}, dry_run=self.dry_run)
        written, self.to = [operation for operation, _ in engine.drafted], self.to and side.target.path
        rows = engine.rows(Follower(self.snapshot, ()), also=[*(written if self.dry_run else ()), *side.candidates()])
        report = DistillReport(
            run=outcome.run,
            target=side.target.path,
            promoted=_groups(written, "promote"),
            skills=_groups(written, "skill"),
            review=_groups((each for each in engine.waiting if each.id not in side.left_out), "promote", "skill"),
            conflicts=_groups(engine.waiting, "conflict"),
        )
        return report, [row._replace(target=self.to) for row in rows]

    def _result(self, report: DistillReport, engine: Engine, refused: Sequence[Refusal]) -> PassResult[DistillReport]:
        left_out = _groups((each for each in engine.waiting if each.id in self.side.left_out), "promote")
        return super()._result(report, engine, refused)._replace(left_out=left_out, lacks_voters=self.side.lacks_voters)


_PASSES: dict[str, type[_Pass[Any]]] = {"dream": _Dream, "distill": _Distill}


def _without_copied_instructions(places: Iterable[FileEntry]) -> list[FileEntry]:
    """CLAUDE.md, AGENTS.md and GEMINI.md often say the same. A model need read that only once."""
    distinct: dict[object, FileEntry] = {}
    for place in places:
        entry = place.entry
        distinct.setdefault(entry.id if place.source.editable else (entry.headings[1:], entry.fingerprint), place)
    return list(distinct.values())


def _groups(operations: Iterable[Operation], *ops: Op) -> tuple[Group, ...]:
    return tuple(
        Group(id=each.id, reason=mask(each.full_reason), entries=tuple(place.public() for place in each.places))
        for each in operations
        if each.op in ops
    )


def _why_it_waits(operation: Operation) -> str:
    if operation.unconfirmed:
        return f"operation {operation.number} waits for a second look, on a sheet that follows"
    why = f": {operation.obstacle}" if operation.obstacle else ""
    names = dict.fromkeys(place.source.project.name for place in operation.places if place.source.project)
    where = f" (of {', '.join(names)})" if operation.op in ("promote", "skill") or len(names) > 1 else ""
    return f"operation {operation.number} waits in review{where} as {operation.id}{why}"
