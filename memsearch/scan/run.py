"""Find, register, list and forget projects, and give one its first memory files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.edits import Draft, Plan, run, writer_lock
from memsearch.errors import MemsearchError, cause
from memsearch.formats.routing import bmad_store
from memsearch.layouts.brain import default_brain, is_borrowed
from memsearch.layouts.catalog import BRAIN
from memsearch.layouts.stores import Store
from memsearch.paths import lineage, real_path
from memsearch.projects.identity import Project, find_project
from memsearch.projects.registry import register, unregister
from memsearch.scan.cards import plan_card, read_cards
from memsearch.scan.scanner import Description, describe, find_projects
from memsearch.scan.stubs import Stubs, brain_stubs, plan_stubs, project_stubs
from memsearch.workspace import Workspace


class Choice(NamedTuple):
    """A scanned project that the user confirmed, with any of `scanner.EDITABLE` that they changed."""

    project: Description
    edits: Mapping[str, str] = {}


class Registration(NamedTuple):
    """`written` lists the cards, stubs and manifests of the run."""

    run: str | None
    written: tuple[str, ...]
    warnings: tuple[str, ...]


class Initialised(NamedTuple):
    """`project` is None for the brain."""

    folder: str
    project: Project | None
    stubs: Stubs
    plan: Plan
    run: str | None


def scan(workspace: Workspace, folder: str) -> list[Description]:
    """Describe the projects at or below a folder. Nothing is registered."""
    top = real_path(folder)
    try:
        os.listdir(top)
    except OSError as error:
        raise MemsearchError(f"{folder}: cannot be scanned: {cause(error)}") from error
    projects = find_projects(workspace, top)
    for project in projects:
        workspace.finder.subfolders(project, afresh=True)
    return _described(workspace, projects)


def register_scanned(workspace: Workspace, choices: Sequence[Choice], *, with_stubs: bool = False) -> Registration:
    """Register the projects, and write their cards if there is a brain. Someone else's repository gets no stubs."""
    if not choices:
        return Registration(None, (), ())
    projects = [workspace.project_at(choice.project.path) for choice in choices]
    register(workspace.folders, projects, edits={choice.project.path: choice.edits for choice in choices})
    warnings = []
    with writer_lock(workspace.folders):
        draft, cards = Draft("scan", ()), read_cards(workspace.brain)
        for project, (scanned, edits) in zip(projects, choices, strict=True):
            described = scanned.edited(edits)
            gets_stubs = with_stubs and described.own
            if gets_stubs:
                described = replace(described, markers=(*described.markers, ".agents"))
            try:
                if workspace.brain:
                    plan_card(draft, workspace.brain, described, cards.get(project.root), edits)
                if gets_stubs:
                    plan_stubs(draft, bmad_store(project), project_stubs(described.name))
            except MemsearchError as error:
                warnings.append(str(error))
        plan = draft.plan()
        outcome = run(workspace.folders, plan)
    written = tuple(path for step in plan.steps if step.key in outcome.written for path in step.paths)
    problems = (*(skip.problem for skip in outcome.skipped), *outcome.warnings)
    return Registration(outcome.run, written, (*warnings, *map(str, problems)))


def list_projects(workspace: Workspace) -> list[Description]:
    return _described(workspace, workspace.known)


def remove_project(workspace: Workspace, reference: str) -> list[Project]:
    """Forget the checkouts that answer to a name, id or path. No file of theirs is touched."""
    projects = _checkouts(workspace, reference)
    unregister(workspace.folders, projects)
    return projects


def trust_project(workspace: Workspace, reference: str) -> list[Project]:
    """Register the checkouts as the user's own. A path may name a project that is not known yet."""
    path = real_path(reference)
    is_known = any(project.answers_to(reference) for project in workspace.known)
    unknown = None if is_known else workspace.enclosing_project(path)
    projects = [unknown] if unknown and unknown.root == path else _checkouts(workspace, reference)
    register(workspace.folders, projects, trust=True)
    return projects


def init_project(workspace: Workspace, *, dry_run: bool = False) -> Initialised:
    """Outside any project, the current folder becomes one."""
    if workspace.current is None and workspace.folder in lineage(home_folder()):
        raise MemsearchError(f"{workspace.folder} cannot be a project; for global memory, run: memsearch init --global")
    project = workspace.project_at(workspace.current.root if workspace.current else workspace.folder)
    done = _init(workspace, bmad_store(project), project_stubs(project.name), dry_run)
    if not dry_run:
        register(workspace.folders, [project])
    return done


def init_brain(workspace: Workspace, *, dry_run: bool = False) -> Initialised:
    """Complete the brain that is in use, or else make the one that BMAD+ would find."""
    brain = workspace.brain
    is_yet_to_make = bool(os.environ.get("BMAD_PLUS_BRAIN")) and not os.path.isdir(default_brain())
    folder = default_brain() if brain is None or is_borrowed(brain) or is_yet_to_make else brain
    return _init(workspace, Store(BRAIN, folder, in_home=True), brain_stubs(), dry_run)


def _init(workspace: Workspace, store: Store, stubs: Mapping[str, str], dry_run: bool) -> Initialised:
    with writer_lock(workspace.folders, dry_run=dry_run):
        draft = Draft("init", ())
        planned = plan_stubs(draft, store, stubs)
        plan = draft.plan()
        outcome = run(workspace.folders, plan, dry_run=dry_run)
    outcome.raise_if_skipped()
    return Initialised(store.folder, store.project, planned, plan, outcome.run)


def _described(workspace: Workspace, projects: Sequence[Project]) -> list[Description]:
    values = {root: card.values for root, card in read_cards(workspace.brain).items()}
    return [describe(p, values.get(p.root, {})).edited(workspace.registry.edits(p.root)) for p in projects]


def _checkouts(workspace: Workspace, reference: str) -> list[Project]:
    key = find_project(reference, workspace.known).key
    return [project for project in workspace.known if project.key == key and project.answers_to(reference)]
