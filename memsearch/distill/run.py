"""Promote what several projects learned, and serve the items that wait for review."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from memsearch.distill import record
from memsearch.distill.decider import Decider, Proposal, Proposals
from memsearch.distill.promotion import Promoter, destination
from memsearch.distill.record import Refusals, RunOptions
from memsearch.distill.skills import new_skills, recurring_procedures
from memsearch.distill.votes import Copies, cast_votes, find_copies, project_files, unmatched_opt_outs
from memsearch.edits import Draft, Outcome, Plan, allow, apply, declined, writer_lock
from memsearch.errors import MemsearchError, Problem
from memsearch.formats.target import Target, choose_target
from memsearch.library import HARMLESS_TO_A_PASS, load_pass_library
from memsearch.projects.registry import remember_target
from memsearch.reports import DistillReport, Group
from memsearch.text.credentials import has_credential, mask
from memsearch.workspace import Workspace


class Distillation(NamedTuple):
    """`left_out` are the promotions that are due, but that the target has no room for or could not take."""

    report: DistillReport
    plan: Plan
    left_out: tuple[Group, ...]


class OpenItems(NamedTuple):
    review: tuple[Group, ...]
    conflicts: tuple[Group, ...]


class _Findings(NamedTuple):
    target: Target
    verdicts: Proposals
    copies: Copies
    problems: list[Problem]


def distill(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    to: str | None = None,
    skills: str | None = None,
    min_projects: int | None = None,
) -> Distillation:
    """`to` is the target, and `skills` a folder in which to package recurring procedures."""
    folders = workspace.folders
    with ExitStack() as held:
        if not dry_run:
            held.enter_context(writer_lock(folders))
        target, verdicts, copies, problems = _find(workspace, to, min_projects)
        draft = Draft("distill")
        promoter = Promoter(draft, target)
        problems += filter(None, map(promoter.add, verdicts.promoted))
        packaged = _package(workspace, draft, copies, skills, min_projects, problems) if skills else []
        plan = draft.plan()
        outcome = Outcome(None, plan.refused) if dry_run else apply(folders, plan)
        done = {step.key for step in plan.steps} - {skip.key for skip in outcome.skipped}
        promoted = [item for item in verdicts.promoted if item.key in done]
        if not dry_run:
            reach = RunOptions(tuple(workspace.roots), target.path if to else None, min_projects)
            _remember(workspace, target, promoted, is_chosen=bool(to))
            record.remember_options(folders, reach)
    left_out = [item for item in verdicts.promoted if item.key not in done]
    unwritten = {vote for item in left_out if not item.shelved for vote in item.votes}
    problems += [*(skip.problem for skip in outcome.skipped), *outcome.warnings]
    report = DistillReport(
        run=outcome.run,
        target=target.path,
        promoted=tuple(item.group(with_repeats=True) for item in promoted),
        review=_groups(item for item in verdicts.review if unwritten.isdisjoint(item.votes)),
        conflicts=_groups(verdicts.conflicts),
        skills=tuple(group for group in packaged if group.id in done),
        warnings=tuple(dict.fromkeys(mask(str(problem)) for problem in problems)),
    )
    return Distillation(report, plan, _groups(left_out))


def open_items(workspace: Workspace) -> OpenItems:
    """Those of the last run, whatever its options were, and those in this workspace's reach."""
    review: dict[str, Proposal] = {}
    conflicts: dict[str, Proposal] = {}
    for place, reach in _reaches(workspace):
        verdicts = _find(place, reach.to, reach.min_projects).verdicts
        review |= {item.key: item for item in _waiting(verdicts) if item.key not in review}
        conflicts |= {item.key: item for item in verdicts.conflicts}
    return OpenItems(_groups(review.values()), _groups(conflicts.values()))


def accept(workspace: Workspace, item_id: str, *, text: str | None = None, keep: str | None = None) -> Outcome:
    """Make the item's lesson global and validated. `keep` is the id of the entry whose wording, or side, is taken."""
    if text is not None and (not text.strip() or has_credential(text)):
        raise MemsearchError("the new wording is empty or holds a credential, so it cannot go into global memory")
    with writer_lock(workspace.folders):
        for place, reach in _reaches(workspace):
            target, verdicts, *_ = _find(place, reach.to, reach.min_projects)
            item = next((item for item in (*_waiting(verdicts), *verdicts.conflicts) if item.key == item_id), None)
            if item is None:
                continue
            item = _as_chosen(item, keep, text, is_conflict=item in verdicts.conflicts)
            draft = Draft("review")
            if problem := Promoter(draft, target).add(item, validate=True, text=text):
                raise MemsearchError(mask(str(problem)))
            outcome = apply(workspace.folders, draft.plan())
            outcome.raise_if_skipped()
            _remember(workspace, target, [item], is_chosen=bool(reach.to))
            return outcome
    raise MemsearchError(f"{item_id} is not open: it was settled, or its entries changed; run: memsearch review")


def _find(workspace: Workspace, to: str | None, min_projects: int | None) -> _Findings:
    config = workspace.config
    target = choose_target(workspace, to)
    library = load_pass_library(workspace)
    problems = [problem for problem in library.problems if problem.code not in HARMLESS_TO_A_PASS]
    if not workspace.roots:
        problems += [
            Problem("opt-out", config.folders.config_file, f"distill.opt_out names no known project: {reference}")
            for reference in unmatched_opt_outs(library.projects, config.opt_out)
        ]
    shelved = {file.document.path: file.document for file in library.files if file.source.scope == "global"}
    shelved |= {document.path: document for document in target.documents()}
    copies = find_copies(
        [b for b in project_files(library, config.opt_out, problems) if b.file.source.path not in shelved]
    )
    # Whoever undoes a run and then names a new target had the wrong target, not the wrong lessons.
    is_new_target = bool(to) and not record.was_target(workspace.folders, target.files)
    refusals = Refusals(key for key, how in declined(workspace.folders).items() if how != "undone" or not is_new_target)
    written = record.ever_written(workspace.folders, target.files)
    decider = Decider(cast_votes(copies), shelved.values(), refusals, written, _bar(workspace, min_projects))
    return _Findings(target, decider.decide(), copies, problems)


def _bar(workspace: Workspace, min_projects: int | None) -> int:
    return max(2, min_projects or workspace.config.min_projects)


def _package(
    workspace: Workspace, draft: Draft, copies: Copies, folder: str, min_projects: int | None, problems: list[Problem]
) -> list[Group]:
    folder = os.path.join(workspace.folder, os.path.expanduser(folder))
    refused = declined(workspace.folders)
    found = new_skills(recurring_procedures(copies, _bar(workspace, min_projects)), folder, problems)
    skills = [skill for skill in found if skill.group.id not in refused]
    for skill in skills:
        draft.step(skill.group.id, skill.group.reason).create(skill.path, skill.text, store=None)
    return [skill.group for skill in skills]


def _remember(workspace: Workspace, target: Target, written: Sequence[Proposal], *, is_chosen: bool) -> None:
    if written:
        pairs = [(destination(item, target), vote.entry.fingerprint) for item in written for vote in item.votes]
        record.remember_written(workspace.folders, pairs)
        allow(workspace.folders, (item.key for item in written))
    if is_chosen and os.path.exists(target.path):
        remember_target(workspace.folders, target.path)


def _reaches(workspace: Workspace) -> list[tuple[Workspace, RunOptions]]:
    """Where to look for items: as the last run did, and then as this workspace would."""
    last, own = record.last_options(workspace.folders), RunOptions(tuple(workspace.roots))
    if last.roots == own.roots:
        return [(workspace, last)]
    if own.roots or not all(map(os.path.isdir, last.roots)):
        return [(workspace, own)]
    return [(Workspace(last.roots, workspace.folder), last), (workspace, own)]


def _waiting(verdicts: Proposals) -> list[Proposal]:
    return [*verdicts.promoted, *verdicts.review, *verdicts.candidates]


def _as_chosen(item: Proposal, keep: str | None, text: str | None, *, is_conflict: bool) -> Proposal:
    if keep is None:
        if is_conflict and text is None:
            raise MemsearchError(f"{item.key} is a conflict: choose an entry with --keep, or give --text")
        return item
    kept = [vote for vote in item.votes if vote.entry.id == keep]
    if not kept:
        raise MemsearchError(f"{item.key} has no entry {keep}; it has {', '.join(v.entry.id for v in item.votes)}")
    return replace(item, votes=kept if is_conflict else list(dict.fromkeys([*kept, *item.votes])))


def _groups(items: Iterable[Proposal]) -> tuple[Group, ...]:
    return tuple(item.group() for item in items)
