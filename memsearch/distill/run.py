"""Promote what several projects learned."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from memsearch import pending
from memsearch.distill.answers import as_item
from memsearch.distill.decider import Decider, Proposals
from memsearch.distill.global_memory import global_entries
from memsearch.distill.promotion import Promoter, Proposal
from memsearch.distill.record import DistillRecord, Refusals, remember_promotions
from memsearch.distill.skills import new_skills, recurring_procedures
from memsearch.distill.votes import Copies, cast_votes, find_copies, project_files, unmatched_opt_outs
from memsearch.edits import Draft, Outcome, Plan, apply, declined, writer_lock
from memsearch.errors import Problem
from memsearch.formats.target import Target, global_target
from memsearch.library import HARMLESS_TO_A_PASS, load_pass_library
from memsearch.reports import DistillReport, Group
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace


class Distillation(NamedTuple):
    """`left_out` are the promotions that are due, but that the target has no room for or could not take."""

    report: DistillReport
    plan: Plan
    left_out: tuple[Group, ...]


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
            remember_promotions(folders, target, promoted, is_named=bool(to))
        named = target.path if to else None
        waiting = [*verdicts.promoted, *verdicts.review, *verdicts.candidates]
        items = [as_item(item, "conflict", named) for item in verdicts.conflicts]
        items += [as_item(item, "promotion", named) for item in waiting if not (item.extends and item in promoted)]
        read = [*(one.file.source.path for one in copies.project_files), *target.files]
        pending.save(workspace, "distill", items, read=read, options={"to": named, "min_projects": min_projects})
    left_out = [item for item in verdicts.promoted if item.key not in done]
    unwritten = {vote for item in left_out if not item.extends for vote in item.votes}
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


def _find(workspace: Workspace, to: str | None, min_projects: int | None) -> _Findings:
    config = workspace.config
    target = global_target(workspace, to)
    library = load_pass_library(workspace)
    problems = [problem for problem in library.problems if problem.code not in HARMLESS_TO_A_PASS]
    if not workspace.has_roots:
        problems += [
            Problem("opt-out", config.folders.config_file, f"distill.opt_out names no known project: {reference}")
            for reference in unmatched_opt_outs(library.projects, config.opt_out)
        ]
    held = global_entries(target, library.files)
    global_files = {*target.files, *(file.source.path for file in library.files if file.source.scope == "global")}
    voting = project_files(library, config.opt_out, problems)
    copies = find_copies([one for one in voting if one.file.source.path not in global_files])
    record = DistillRecord.read(workspace.folders)
    # Whoever undoes a run and then names a new target had the wrong target, not the wrong lessons.
    is_new_target = bool(to) and not record.was_target(target)
    refusals = Refusals(key for key, how in declined(workspace.folders).items() if how != "undone" or not is_new_target)
    written = record.ever_written(target)
    decider = Decider(cast_votes(copies), held, refusals, written, _bar(workspace, min_projects))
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


def _groups(items: Iterable[Proposal]) -> tuple[Group, ...]:
    return tuple(item.group() for item in items)
