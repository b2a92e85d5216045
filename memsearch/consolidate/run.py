"""dream and distill from start to end, with a judge or with sheets that someone else answers.

    entries -> sheets -> operations -> checks -> plan, journal, undo

A judge is asked without the writer's lock, since it may take minutes. What it finds is stored as waiting operations,
which the run then takes up under the lock, against the files as they are by then.
"""

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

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

Report = TypeVar("Report", DreamReport, DistillReport)

_FAILURES = frozenset({"failed", "unreadable"})
_TROUBLES = _FAILURES | {"judge", "refused", "changed"}
_SHEETS_KEPT = 50
_DEFAULT_SHEET_SIZE = 100_000


class Result(NamedTuple, Generic[Report]):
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
    """How many sheets follow it."""
    is_second_look: bool


class _Offer(NamedTuple):
    """Where a run's operations come from, besides those that wait."""

    reply: Callable[[Side], Sequence[Operation]] | None = None
    """With a reply, the rules do not run."""
    judge: JudgeSummary | None = None
    problems: Sequence[Problem] = ()


class _Options(NamedTuple):
    to: str | None = None
    skills: str | None = None
    min_projects: int | None = None


def dream(
    workspace: Workspace, *, dry_run: bool = False, use_judge: bool = True, progress: Progress = silently
) -> Result[DreamReport]:
    def run() -> Result[DreamReport]:
        snapshot, offer = _after_asking(workspace, "dream", _Options(), progress) if use_judge else (None, _Offer())
        with edits.writer_lock(workspace.folders, dry_run=dry_run) as recovered:
            snapshot = snapshot.refreshed() if snapshot else Snapshot(workspace)
            result = _tidy(snapshot, offer._replace(problems=[*offer.problems, *recovered]), dry_run=dry_run)
            _record_pass(workspace, "dream", snapshot, now())
        if not dry_run:
            record_stale(workspace.folders, snapshot.files)
        return result

    if dry_run:
        return run()
    with attempt(workspace.folders) as last:
        result = run()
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
) -> Result[DistillReport]:
    """`to` is the target, and `skills` a folder for skills. A dry run leaves what it would promote in review."""
    options = _Options(to, skills, min_projects)
    snapshot, offer = _after_asking(workspace, "distill", options, progress) if use_judge else (None, _Offer())
    with edits.writer_lock(workspace.folders, dry_run=dry_run) as recovered:
        snapshot = snapshot.refreshed() if snapshot else Snapshot(workspace)
        offer = offer._replace(problems=[*offer.problems, *recovered])
        result = _share(snapshot, offer, options, dry_run=dry_run)
        _record_pass(workspace, "distill", snapshot, now(), options._replace(to=to and result.report.target))
    return result


def list_again(workspace: Workspace, task: Task, last: PassRun | None, projects: Collection[str] | None) -> None:
    """Bring review up to date, with no judge and no edit. dream looks only at the projects with these roots."""
    options = _Options(last.target, None, last.min_projects) if last else _Options()
    snapshot = Snapshot(workspace if projects is None or task == "distill" else workspace.only(projects))
    if task == "dream":
        _tidy(snapshot, _Offer(), dry_run=True)
    else:
        _share(snapshot, _Offer(), options, dry_run=True)
    _record_pass(workspace, task, snapshot, last.time if last else "", options, last.digests if last else ())


def next_sheet(workspace: Workspace, task: Task, size: int | None = None) -> Due | None:
    """The current project's, or with roots that of any project under them. `size` is in bytes."""
    judge, current = workspace.config.judge, workspace.narrowed_to(everything=False)
    snapshot, read = _snapshot_for_sheets(workspace, task), ReadEntries(workspace.folders, task)
    size = size or (judge and judge.sheet) or _DEFAULT_SHEET_SIZE
    is_visible, sheets = visible_to(workspace.config, workspace.current), list[Sheet]()
    for project, places in _readable(snapshot, task, _Options(), own=current.key if current else None).items():
        if task == "dream" and not workspace.has_roots and project != (current.key if current else ""):
            continue
        shown = [place for place in places if is_visible(place.source, place.entry.private, place.entry.line)]
        pile = Pile(task, project, shown, size)
        sheets += pile.sheets(lambda place: place not in read and (not current or owner_of(place) == current.key))
        sheets += filter(None, [pile.second_look(awaiting_a_second_look(snapshot, project))] if task == "dream" else ())
    if not sheets:
        return None
    sheet, folders = sheets[0], workspace.folders
    entries = tuple(stored(Passage(place)) for place in sheet.places)
    unread = tuple(place.entry.fingerprint for place in sheet.unread)
    row = SheetRow(
        sheet.id, task, tuple(workspace.roots), current.key if current else "", entries, unread, sheet.is_partial
    )
    with transaction(folders):
        SHEETS.delete(folders, [row.id, *(old.id for old in SHEETS.rows(folders)[:-_SHEETS_KEPT])])
        SHEETS.put(folders, [row])
    return Due(sheet.request, len(sheets) - 1, not sheet.unread)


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
) -> Result[DreamReport] | Result[DistillReport]:
    """Apply the reply to a sheet from `next_sheet`. It may be answered again, to mend what was refused."""
    row, folders = _handed_out(workspace, task, reply), workspace.folders
    task = "dream" if row.task == "dream" else "distill"
    workspace = workspace if workspace.has_roots or not row.roots else Workspace(row.roots, workspace.folder)
    with edits.writer_lock(folders, dry_run=dry_run) as recovered:
        snapshot = _snapshot_for_sheets(workspace, task)
        finder = Finder(snapshot.files, workspace.follow)
        places = [place if (place := finder.place(each)) and not place.entry.private else None for each in row.entries]
        standing, refused = list(filter(None, places)), list[Refusal]()
        unread = [place for place in standing if place.entry.fingerprint in row.unread]
        project = owner_of(standing[0]) if standing else ""
        sheet = Sheet(task, project, standing, standing if row.unread else (), row.is_partial)

        def operations(side: Side) -> list[Operation]:
            found, refusals = checked_reply(reply, task, places, author, side.id_of)
            refused.extend(refusals)
            if not dry_run:
                ReadEntries(folders, task).add(unread)
            return with_confirmations(sheet, found, snapshot)

        offer, options = _Offer(operations, problems=recovered), _Options(to, skills, min_projects)
        result: Result[Any] = (
            _tidy(snapshot, offer, dry_run=dry_run)
            if task == "dream"
            else _share(snapshot, offer, options, dry_run=dry_run)
        )
    refused = sorted((*refused, *result.refused))
    report = replace(result.report, warnings=(*map(str, refused), *result.report.warnings))
    return result._replace(report=report, refused=tuple(refused))


def _handed_out(workspace: Workspace, task: Task | None, reply: object) -> SheetRow:
    if not isinstance(reply, dict) or not isinstance(reply.get("sheet"), str):
        raise BadReply('the reply is not a JSON object with the "sheet" that it answers')
    row = next(iter(SHEETS.rows(workspace.folders, id=reply["sheet"])), None)
    if row is None or task not in (None, row.task):
        raise MemsearchError(f"no sheet with that id was handed out{f' by {task}' if task else ''}; fetch the next one")
    current = workspace.narrowed_to(everything=False)
    if not (row.roots or workspace.has_roots) and row.project != (current.key if current else ""):
        raise MemsearchError("that sheet was handed out in another project; answer it there")
    return row


def _snapshot_for_sheets(workspace: Workspace, task: Task) -> Snapshot:
    if task == "distill" or workspace.has_roots:
        return Snapshot(workspace)
    current = workspace.current
    return Snapshot(workspace.only(each.root for each in workspace.known if current and each.key == current.key))


def _readable(snapshot: Snapshot, task: Task, options: _Options, own: str | None = None) -> dict[str, list[FileEntry]]:
    """The entries that may meet on a sheet. A project that has opted out is shown only to an agent that works in it."""
    if task == "distill":
        return {"": _sharing(snapshot, options).readable()}
    has_opted_out = opt_out_test(snapshot.workspace.config)
    projects = {key: files[0].source.project for key, files in snapshot.by_project.items()}
    allowed = (key for key, project in projects.items() if key == own or not (project and has_opted_out(project)))
    return {key: readable(snapshot, key) for key in allowed}


def _sharing(snapshot: Snapshot, options: _Options) -> Sharing:
    return Sharing(snapshot, to=options.to, skills=options.skills, min_projects=options.min_projects)


def _after_asking(
    workspace: Workspace, task: Task, options: _Options, progress: Progress
) -> tuple[Snapshot | None, _Offer]:
    if (judge := open_judge(workspace.config)) is None:
        return None, _Offer()
    snapshot = Snapshot(workspace)
    side = Tidying(snapshot, edits.Draft(task, ())) if task == "dream" else _sharing(snapshot, options)
    asking = JudgeRun(judge, snapshot, task, side.id_of)
    summary = asking.ask(_readable(snapshot, task, options), progress)
    return snapshot, _Offer(judge=summary, problems=asking.problems)


def _decide(engine: Engine, side: Side, offer: _Offer) -> None:
    new = list(offer.reply(side) if offer.reply else side.by_rules())
    answered = {operation.id for operation in new if operation.author != "rules"}
    old = [each for each in engine.stored_operations(with_rules=bool(offer.reply)) if each.id not in answered]
    # What a dry run left due is applied only by a run that uses the judge.
    held = [each for each in old if each.is_due and not each.note and not offer.judge]
    engine.decide([*new, *(each for each in old if offer.judge or each.note or not each.is_due)])
    engine.waiting += held


def _tidy(snapshot: Snapshot, offer: _Offer, *, dry_run: bool) -> Result[DreamReport]:
    draft = edits.Draft("dream", snapshot.files)
    side = Tidying(snapshot, draft)
    engine = Engine(snapshot, "dream", side, draft)
    _decide(engine, side, offer)
    shared_steps = side.finish()
    archived, moved = ([], []) if offer.reply else side.keep_within_limits()
    plan = draft.plan()
    if not dry_run:
        side.prepare()
    outcome = engine.apply(plan, shared_steps, dry_run=dry_run)
    if outcome.run:
        side.remember_moves(outcome.written)
        _mark_own_words_as_read(snapshot, {change.path for change in plan.changes})
    displaced = {entry.id for group in (*archived, *moved) for entry in group.entries}
    follow = Follower(snapshot, engine.drafted, displaced) if outcome.run else Follower(snapshot, ())
    due = [each for each, _ in engine.drafted if dry_run and each.author != "rules"]
    _store(engine, engine.rows(follow, also=due), offer, dry_run=dry_run)
    written = [operation for operation, _ in engine.drafted]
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
    return _result(report, plan, engine, outcome, offer)


def _share(snapshot: Snapshot, offer: _Offer, options: _Options, *, dry_run: bool) -> Result[DistillReport]:
    side, draft = _sharing(snapshot, options), edits.Draft("distill", snapshot.files)
    engine = Engine(snapshot, "distill", side, draft)
    _decide(engine, side, offer)
    plan = draft.plan()
    outcome = engine.apply(plan, {}, dry_run=dry_run)
    written = [operation for operation, _ in engine.drafted]
    rows = engine.rows(Follower(snapshot, ()), also=[*(written if dry_run else ()), *side.candidates()])
    _store(engine, [row._replace(target=options.to and side.target.path) for row in rows], offer, dry_run=dry_run)
    left_out = [each for each in engine.waiting if each.id in side.left_out]
    report = DistillReport(
        run=outcome.run,
        target=side.target.path,
        promoted=_groups(written, "promote"),
        skills=_groups(written, "skill"),
        review=_groups((each for each in engine.waiting if each.id not in side.left_out), "promote", "skill"),
        conflicts=_groups(engine.waiting, "conflict"),
    )
    result = _result(report, plan, engine, outcome, offer)
    return result._replace(left_out=_groups(left_out, "promote"), lacks_voters=side.lacks_voters)


def _store(engine: Engine, rows: Sequence[Waiting], offer: _Offer, *, dry_run: bool) -> None:
    """A reply that is only previewed leaves no trace."""
    if not (offer.reply and dry_run):
        engine.store(rows)


def _mark_own_words_as_read(snapshot: Snapshot, edited: Container[str]) -> None:
    """A run's own edits are no news to a model that has read the whole project, so a quiet night sends nothing."""
    read = ReadEntries(snapshot.workspace.folders, "dream")
    for project, files in snapshot.by_project.items():
        own = [file for file in files if file.source.path in edited]
        if own and all(place in read for place in readable(snapshot, project)):
            read.add([FileEntry(file, entry) for file in reread(own) for entry in file.document.entries])


def _record_pass(
    workspace: Workspace,
    task: Task,
    snapshot: Snapshot,
    time: str,
    options: _Options | None = None,
    known: Iterable[str] = (),
) -> None:
    """So that review can tell which files have changed since."""
    if workspace.has_roots and not workspace.roots:
        return
    to, _, min_projects = options or _Options()
    digests = file_digests(workspace, [*known, *(file.source.path for file in snapshot.files), *filter(None, [to])])
    with transaction(workspace.folders, optional=True):
        PASSES.put(workspace.folders, [PassRun(task, tuple(workspace.roots), time, to, min_projects, digests)])


def _groups(operations: Iterable[Operation], *ops: Op) -> tuple[Group, ...]:
    return tuple(
        Group(id=each.id, reason=mask(each.full_reason), entries=tuple(place.public() for place in each.places))
        for each in operations
        if each.op in ops
    )


def _result(report: Report, plan: edits.Plan, engine: Engine, outcome: edits.Outcome, offer: _Offer) -> Result[Report]:
    everything = [*engine.snapshot.problems, *offer.problems, *outcome.warnings]
    everything += (skip.problem for skip in outcome.skipped)
    problems = [each for each in dict.fromkeys(everything) if each.code not in HARMLESS_TO_A_PASS]
    waiting = (
        f"operation {each.number} waits for a second look, on a sheet that follows"
        if each.unconfirmed
        else f"operation {each.number} waits in review as {each.id}" + f": {each.obstacle}" * bool(each.obstacle)
        for each in sorted(engine.waiting, key=lambda each: each.number)
        if each.number
    )
    return Result(
        replace(report, warnings=tuple(mask(str(problem)) for problem in problems), judge=offer.judge),
        plan,
        tuple(problem._replace(message=mask(problem.message)) for problem in problems if problem.code in _TROUBLES),
        tuple(preview._replace(text=mask(preview.text)) for _, preview in engine.drafted),
        tuple(engine.refused),
        tuple(waiting),
    )
