"""One pass over all that dream covers: merge repeats, keep files within their limits, retain what sessions repeat."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from memsearch import pending
from memsearch.compare.judge import open_judge
from memsearch.consolidate.overflow import draft_moves
from memsearch.doctor.staleness import record_stale
from memsearch.dream import records
from memsearch.dream.coverage import Coverage
from memsearch.dream.examination import Examination
from memsearch.dream.findings import Finding, best_first, group_id
from memsearch.dream.retaining import copy_of, holder_of, retention_keys
from memsearch.dream.steps import draft_merges, merge_of
from memsearch.dream.verdicts import Referee
from memsearch.edits import Draft, Outcome, Plan, apply, declined, writer_lock
from memsearch.errors import Problem
from memsearch.formats.writer import Writer
from memsearch.last_dream import LastDream, attempt
from memsearch.library import HARMLESS_TO_A_PASS
from memsearch.progress import Progress, silently
from memsearch.reports import DreamReport, Group
from memsearch.search.redirects import remember_redirects
from memsearch.search.semantic import embed_ahead
from memsearch.workspace import Workspace

_FAILURES = frozenset({"failed", "unreadable"})


class DreamResult(NamedTuple):
    """`failures` are the report's warnings about files that could not be read or written."""

    report: DreamReport
    plan: Plan
    failures: tuple[str, ...]


class _Pass(NamedTuple):
    coverage: Coverage
    findings: list[Finding]
    moved: list[Group]
    plan: Plan
    redirects: dict[str, dict[str, str]]


def dream(
    workspace: Workspace, *, dry_run: bool = False, use_judge: bool = True, progress: Progress = silently
) -> DreamResult:
    if dry_run:
        referee = _referee(workspace, use_judge, progress, preview=True)
        planned = _plan(workspace, referee, progress)
        outcome = Outcome(None, planned.plan.refused)
        _save_open_items(workspace, planned, written=set())
        return _result(planned, outcome, referee)
    with attempt(workspace.folders) as last:
        referee = _referee(workspace, use_judge, progress, preview=False)
        if referee.judge:
            # Asking may take minutes, and an agent's `add` would wait for the lock all that time.
            _findings(Coverage(workspace), referee, progress)
            referee.stop_asking()
        with writer_lock(workspace.folders) as recovered:
            planned = _plan(workspace, referee, progress)
            planned.coverage.problems.extend(recovered)
            outcome = _apply(workspace, planned)
        # A survivor may have a new id, and a moved section a new file.
        record_stale(workspace.folders, (Coverage(workspace) if outcome.run else planned.coverage).files)
        result = _result(planned, outcome, referee, embed_ahead(workspace, progress))
        _note_result(last, result)
    return result


def list_again(workspace: Workspace, last: pending.Pass | None) -> None:
    """Bring the review queue up to date, comparing only the stores and projects in which a file has changed."""
    changed = pending.changed_files(workspace, last) if last and last.digests else {workspace.folders.config_file}
    folders = {os.path.dirname(path) for path in changed}
    around = [s for s in workspace.survey(everything=True).sources if os.path.dirname(s.path) in folders]
    is_partial = folders == {os.path.dirname(source.path) for source in around}
    coverage = Coverage(workspace, around if is_partial else None)
    referee = Referee(open_judge(workspace.config, "merge", cached_only=True))
    items = [_item(finding, written=set()) for finding in _findings(coverage, referee, silently) if finding.is_open]
    read = {file.source.path for file in coverage.files}
    if last and is_partial:
        items += (item for item in last.items if (read | changed).isdisjoint(member.path for member in item.members))
        read.update(last.digests)
    items.sort(key=lambda item: (item.by_hand, -item.data.get("rank", 0), item.id))
    pending.save(workspace, "dream", items, read=read)


def _referee(workspace: Workspace, use_judge: bool, progress: Progress, *, preview: bool) -> Referee:
    return Referee(open_judge(workspace.config, "merge", preview=preview, progress=progress) if use_judge else None)


def _findings(coverage: Coverage, referee: Referee, progress: Progress) -> list[Finding]:
    return Examination(coverage, records.read_choices(coverage.workspace.folders), referee, progress).findings()


def _plan(workspace: Workspace, referee: Referee, progress: Progress) -> _Pass:
    coverage, draft = Coverage(workspace), Draft("dream")
    found = _findings(coverage, referee, progress)
    merges = [merge_of(finding, finding.memos[0].entry.text) for finding in found if finding.outcome == "merged"]
    redirects = draft_merges(draft, merges, coverage.links)
    findings, writer = [], Writer(draft)
    for finding in found:
        first = finding.memos[0]
        if finding.outcome == "archived":
            draft.step(finding.id, finding.reason).archive(first.source, first.file.document, first.entry)
        elif finding.is_from_sessions:
            place, entry = copy_of(finding, coverage)
            if coverage.lock_on_place(place.source()):
                continue
            if finding.outcome == "retained":
                if obstacle := writer.obstacle(place, entry):
                    coverage.problems.append(Problem("refused", place.path, f"nothing was retained: {obstacle}"))
                    continue
                writer.append(draft.step(finding.id, finding.reason), place, entry)
        findings.append(finding)
    editable = [file for files in coverage.stores.values() for file in files if not coverage.lock_on(file)]
    overflow = draft_moves(draft, editable, declined(workspace.folders))
    coverage.problems += overflow.problems
    return _Pass(coverage, findings, overflow.moved, draft.plan(), redirects | overflow.redirects)


def _apply(workspace: Workspace, planned: _Pass) -> Outcome:
    folders = workspace.folders
    merged = (finding for finding in planned.findings if finding.outcome == "merged")
    records.remember_members(folders, {finding.id: finding.originals for finding in merged})
    outcome = apply(folders, planned.plan)
    written = {step.key for step in planned.plan.steps}.difference(skip.key for skip in outcome.skipped)
    ended = (redirects for key, redirects in planned.redirects.items() if key in written)
    remember_redirects(folders, {old: new for redirects in ended for old, new in redirects.items()})
    copied = (finding for finding in planned.findings if finding.outcome == "retained" and finding.id in written)
    records.remember_retained(
        folders, [key for found in copied for memo in found.memos for key in retention_keys(memo)]
    )
    _save_open_items(workspace, planned, written)
    return outcome


def _save_open_items(workspace: Workspace, planned: _Pass, written: set[str]) -> None:
    items = [_item(finding, written) for finding in best_first(found for found in planned.findings if found.is_open)]
    pending.save(workspace, "dream", items, read=[file.source.path for file in planned.coverage.files])


def _item(finding: Finding, written: set[str]) -> pending.Item:
    """Its members are as the files stand, now that the steps with the keys `written` are done."""
    data: dict[str, object] = {"rank": round(finding.rank, 6), "former_ids": list(finding.former_ids)}
    if finding.is_from_sessions:
        data["notes"] = list(dict.fromkeys(memo.entry.fingerprint for memo in finding.memos))
        holders = (pending.Member.of(memo.source, holder_of(memo)) for memo in finding.memos)
        return pending.Item(finding.id, "promotion", finding.reason, tuple(dict.fromkeys(holders)), data)
    members = []
    for memo in finding.memos:
        is_written = group_id(original.key for original in memo.originals) in written
        members += [pending.Member.of(each.source, each.entry) for each in ([memo] if is_written else memo.originals)]
    kind: pending.ItemKind = "conflict" if finding.outcome == "conflicts" else "repeat"
    return pending.Item(finding.id, kind, finding.reason, tuple(members), data, finding.is_report_only)


def _result(planned: _Pass, outcome: Outcome, referee: Referee, warnings: Sequence[str] = ()) -> DreamResult:
    skipped, judge = {skip.key for skip in outcome.skipped}, referee.judge
    found = (problem for problem in planned.coverage.problems if problem.code not in HARMLESS_TO_A_PASS)
    problems = dict.fromkeys([*found, *outcome.warnings, *(skip.problem for skip in outcome.skipped)])

    def groups(name: str) -> tuple[Group, ...]:
        listed = [finding for finding in planned.findings if finding.outcome == name and finding.id not in skipped]
        return tuple(finding.group() for finding in (best_first(listed) if listed and listed[0].is_open else listed))

    report = DreamReport(
        run=outcome.run,
        merged=groups("merged"),
        review=groups("review"),
        conflicts=groups("conflicts"),
        archived=groups("archived"),
        retained=groups("retained"),
        moved=tuple(group for group in planned.moved if group.id not in skipped),
        judge=judge.summary() if judge else None,
        warnings=(*map(str, problems), *(judge.warnings if judge else ()), *warnings),
    )
    return DreamResult(report, planned.plan, tuple(str(problem) for problem in problems if problem.code in _FAILURES))


def _note_result(last: LastDream, result: DreamResult) -> None:
    report = result.report
    last.run, last.last_error = report.run, next(iter(result.failures), None)
    last.merged, last.archived = len(report.merged), len(report.archived)
    last.retained, last.moved = len(report.retained), len(report.moved)
