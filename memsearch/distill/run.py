"""Promote what several projects learned: votes, then links between them, then lessons, then a plan."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Literal, NamedTuple

from memsearch import pending
from memsearch.compare.judge import open_judge
from memsearch.distill.answers import as_item
from memsearch.distill.decider import Decider, Proposals
from memsearch.distill.global_memory import GlobalEntry, global_entries
from memsearch.distill.links import Likeness, find_links, judged
from memsearch.distill.promotion import Promoter, Proposal
from memsearch.distill.record import Refusals, remember_promotions
from memsearch.distill.skills import new_skills, recurring_procedures
from memsearch.distill.voters import Copies, cast_votes, find_copies, project_files, unmatched_opt_outs
from memsearch.edits import Draft, Outcome, Plan, apply, declined, writer_lock
from memsearch.errors import Problem
from memsearch.formats.target import Target, global_target
from memsearch.library import HARMLESS_TO_A_PASS, Library, load_pass_library
from memsearch.progress import Progress, silently
from memsearch.reports import DistillReport, Group
from memsearch.text.credentials import mask
from memsearch.text.escaping import clean
from memsearch.workspace import Workspace

TITLE = "# Shared lessons"
_MOST_LISTED = 20


class Distillation(NamedTuple):
    report: DistillReport
    plan: Plan
    left_out: tuple[Group, ...]
    """Promotions that are due, but that the target has no room for or could not take."""
    lacks_voters: bool
    """Whether the run could not have found a lesson, because the projects that it was meant for had no vote."""


def distill(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    to: str | None = None,
    skills: str | None = None,
    min_projects: int | None = None,
    judge: Literal["ask", "cached", "skip"] = "ask",
    progress: Progress = silently,
) -> Distillation:
    """`to` is the target, and `skills` a folder in which to package recurring procedures."""
    folders, config = workspace.folders, workspace.config
    target, bar = global_target(workspace, to), max(2, min_projects or config.min_projects)
    library = load_pass_library(workspace)
    problems = [problem for problem in library.problems if problem.code not in HARMLESS_TO_A_PASS]
    copies = _voting_files(workspace, library, target, problems)
    votes = cast_votes(copies)
    likeness = Likeness(votes)
    links = find_links(votes, likeness)
    model = None
    if judge != "skip":
        model = open_judge(config, "promote", preview=dry_run, cached_only=judge == "cached", progress=progress)
    links = judged(links, model) if model else links

    # A judge may take minutes, so the lock is taken only now, and global memory is read under it.
    with nullcontext() if dry_run else writer_lock(folders):
        held = global_entries(target, library.files)
        found = Decider(likeness, held, Refusals(folders, target, held, is_named=bool(to)), bar).decide(links)
        draft = Draft("distill")
        problems += filter(None, map(Promoter(draft, target).add, found.promoted))
        packaged = _package(workspace, draft, copies, skills, bar, problems) if skills else []
        plan = draft.plan()
        outcome = Outcome(None, plan.refused) if dry_run else apply(folders, plan)
        done = {step.key for step in plan.steps} - {skip.key for skip in outcome.skipped}
        promoted = [item for item in found.promoted if item.key in done]
        if not dry_run:
            remember_promotions(folders, target, promoted, is_named=bool(to))
        options = {"to": target.path if to else None, "min_projects": min_projects}
        items = _open_items(found, () if dry_run else done, target.path if to else None)
        read = [*(file.source.path for file in library.files), *target.files]
        pending.save(workspace, "distill", items, read=read, options=options)

    left_out = [item for item in found.promoted if item.key not in done]
    unwritten = {vote for item in left_out if not item.extends for vote in item.votes}
    problems += [*(skip.problem for skip in outcome.skipped), *outcome.warnings]
    problems += _held_elsewhere(found.already_global, target) if to else ()
    report = DistillReport(
        run=outcome.run,
        target=target.path,
        promoted=tuple(item.group(with_repeats=True) for item in promoted),
        review=_groups(item for item in found.review if unwritten.isdisjoint(item.votes)),
        conflicts=_groups(found.conflicts),
        skills=tuple(group for group in packaged if group.id in done),
        warnings=tuple(dict.fromkeys(mask(str(said)) for said in (*problems, *(model.warnings if model else ())))),
        judge=model.summary() if model else None,
    )
    return Distillation(report, plan, _groups(left_out), _lacks_voters(workspace, copies, problems, bar))


def _voting_files(workspace: Workspace, library: Library, target: Target, problems: list[Problem]) -> Copies:
    opt_out = workspace.config.opt_out
    for reference in () if workspace.has_roots else unmatched_opt_outs(library.projects, opt_out):
        message = f"distill.opt_out names no known project: {reference}"
        problems.append(Problem("opt-out", workspace.folders.config_file, message))
    global_paths = {*target.files, *(file.source.path for file in library.files if file.source.scope == "global")}
    files = project_files(library, opt_out, problems)
    return find_copies([one for one in files if one.file.source.path not in global_paths])


def _lacks_voters(workspace: Workspace, copies: Copies, problems: Sequence[Problem], bar: int) -> bool:
    voters = len({one.voter for one in copies.project_files})
    has_strangers = any(problem.code == "not-own" for problem in problems)
    if workspace.has_roots:
        return voters < (bar if has_strangers else 1)
    return has_strangers and not voters


def _held_elsewhere(held: Sequence[GlobalEntry], target: Target) -> Iterable[Problem]:
    """Whoever names a target expects the lessons there, but a lesson is global only once."""
    paths = [entry.document.path for entry in dict.fromkeys(held) if entry.document.path not in target.files]
    for path in dict.fromkeys(paths):
        yield Problem(
            "already-global",
            path,
            f"already has {paths.count(path)} of the shared lessons, so they were not written to {target.path}. "
            "After `memsearch setup AGENT`, an agent gets them from where they are. To move them, undo the run that "
            "promoted them (`memsearch log` lists it), and run this again",
        )


def _open_items(found: Proposals, written: Container[str], to: str | None) -> list[pending.Item]:
    """A lesson that was just written waits as a candidate, after the items that have yet to be decided."""
    due = [item for item in found.promoted if item.key not in written]
    new = [item for item in found.promoted if item.key in written and not item.extends]
    return [
        *(as_item(item, "conflict", to) for item in found.conflicts),
        *(as_item(item, "promotion", to) for item in (*due, *found.review, *new, *found.candidates)),
    ]


def _package(
    workspace: Workspace, draft: Draft, copies: Copies, folder: str, bar: int, problems: list[Problem]
) -> list[Group]:
    folder = os.path.join(workspace.folder, os.path.expanduser(folder))
    refused = declined(workspace.folders)
    found = new_skills(recurring_procedures(copies, bar), folder, problems)
    skills = [skill for skill in found if skill.group.id not in refused]
    for skill in skills:
        draft.step(skill.group.id, skill.group.reason).create(skill.path, skill.text, store=None)
    return [skill.group for skill in skills]


def _groups(items: Iterable[Proposal]) -> tuple[Group, ...]:
    return tuple(item.group() for item in items)


def markdown_summary(report: DistillReport) -> str:
    """A run in Markdown, for a pull request. It names projects and titles, and no path of this machine."""
    is_due = report.run is None
    sections = {
        "To promote" if is_due else "Promoted": report.promoted,
        "For review": report.review,
        "Conflicts": report.conflicts,
        "Skills to write" if is_due else "Skills": report.skills,
    }
    counts = ", ".join(f"{heading.lower()}: {len(groups)}" for heading, groups in sections.items())
    lines = [TITLE, "", f"{counts.capitalize()}. Target: {_literal(os.path.basename(report.target))}."]
    for heading, groups in sections.items():
        if groups:
            lines += ["", f"## {heading}", "", *_items(groups)]
    return "\n".join(lines) + "\n"


def _items(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups[:_MOST_LISTED]:
        yield f"- **{_literal(group.entries[0].title)}** (`{group.id}`): {_literal(group.reason)}"
    if len(groups) > _MOST_LISTED:
        yield f"- and {len(groups) - _MOST_LISTED} more"


def _literal(text: str) -> str:
    """On a forge even `@name` and `#12` act, and a backslash does not stop them, so a joiner follows each."""
    escaped = re.sub(r"[\\`*_\[\]<>&|~]", r"\\\g<0>", " ".join(clean(text).split()))
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", escaped)
