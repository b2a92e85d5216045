"""Merge repeats, keep the entry limit and retain what recurs in sessions: one pass over all that dream covers."""

from collections.abc import Sequence
from typing import NamedTuple

from memsearch import pending
from memsearch.dream import records
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, best_first, examine
from memsearch.dream.retaining import draft_copies, retention_key, retentions
from memsearch.dream.steps import draft_merges, merge_of
from memsearch.edits import Draft, Outcome, Plan, apply, writer_lock
from memsearch.errors import Problem
from memsearch.formats.writer import Writer
from memsearch.last_dream import attempt
from memsearch.library import HARMLESS_TO_A_PASS
from memsearch.reports import DreamReport, Group
from memsearch.workspace import Workspace

_FAILURES = frozenset({"failed", "unreadable"})


class DreamResult(NamedTuple):
    """`failures` are the report's warnings about files that could not be read or written."""

    report: DreamReport
    plan: Plan
    failures: tuple[str, ...]


class _Pass(NamedTuple):
    findings: list[Finding]
    plan: Plan
    redirects: dict[str, dict[str, str]]
    problems: list[Problem]
    read: list[str]


def dream(workspace: Workspace, *, dry_run: bool = False) -> DreamResult:
    folders = workspace.folders
    if dry_run:
        planned = _plan(workspace)
        if workspace.roots and any(finding.is_open for finding in planned.findings):
            records.remember_roots(folders, workspace.roots)
        _save_open_items(workspace, planned, as_merged=False)
        return _result(planned, Outcome(None, planned.plan.refused))
    with writer_lock(folders) as recovered, attempt(folders) as failures:
        records.remember_roots(folders, workspace.roots)
        planned = _plan(workspace)
        planned.problems.extend(recovered)
        records.remember_members(folders, {f.id: f.original_keys for f in planned.findings if f.outcome == "merged"})
        outcome = apply(folders, planned.plan)
        done = _done(planned.findings, outcome)
        ended = (planned.redirects.get(finding.id, {}) for finding in done)
        records.remember_redirects(folders, {old: new for redirects in ended for old, new in redirects.items()})
        copied = (memo for finding in done if finding.outcome == "retained" for memo in finding.memos)
        records.remember_retained(folders, list(map(retention_key, copied)))
        _save_open_items(workspace, planned, as_merged=True)
        result = _result(planned, outcome)
        failures += result.failures
    return result


def _plan(workspace: Workspace) -> _Pass:
    coverage, choices, draft = Coverage(workspace), records.read_choices(workspace.folders), Draft("dream")
    findings = [finding for reader in coverage.stores for finding in examine(coverage, reader, choices)]
    merges = [merge_of(found, found.memos[0].entry.text) for found in findings if found.outcome == "merged"]
    redirects = draft_merges(draft, merges, coverage.links)
    for finding in findings:
        if finding.outcome == "archived":
            file, entry, _ = finding.memos[0].originals[0]
            draft.step(finding.id, finding.reason).archive(file.source, file.document, entry)
    writer = Writer(draft)
    for key, files in coverage.projects.items():
        recurring = [found for found in retentions(key, files, choices) if found.id not in choices.declined]
        findings += draft_copies(writer, draft, coverage, recurring)
    problems = [problem for problem in coverage.problems if problem.code not in HARMLESS_TO_A_PASS]
    return _Pass(findings, draft.plan(), redirects, problems, [file.source.path for file in coverage.files])


def _save_open_items(workspace: Workspace, planned: _Pass, *, as_merged: bool) -> None:
    waiting = best_first(finding for finding in planned.findings if finding.is_open)
    pending.save(workspace, "dream", [finding.item(as_merged=as_merged) for finding in waiting], read=planned.read)


def _done(findings: Sequence[Finding], outcome: Outcome) -> list[Finding]:
    skipped = {skip.key for skip in outcome.skipped}
    return [finding for finding in findings if finding.id not in skipped]


def _result(planned: _Pass, outcome: Outcome) -> DreamResult:
    findings = _done(planned.findings, outcome)
    problems = dict.fromkeys([*planned.problems, *outcome.warnings, *(skip.problem for skip in outcome.skipped)])

    def groups(name: str) -> tuple[Group, ...]:
        found = [finding for finding in findings if finding.outcome == name]
        return tuple(finding.group() for finding in (best_first(found) if found and found[0].is_open else found))

    report = DreamReport(
        run=outcome.run,
        merged=groups("merged"),
        review=groups("review"),
        conflicts=groups("conflicts"),
        archived=groups("archived"),
        retained=groups("retained"),
        warnings=tuple(map(str, problems)),
    )
    return DreamResult(report, planned.plan, tuple(str(problem) for problem in problems if problem.code in _FAILURES))
