"""Empty memory files in BMAD+'s layout, for a project or for the brain. They hold no entry until someone adds one."""

import datetime
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memsearch.config import home_folder
from memsearch.edits import Draft, Plan, run, writer_lock
from memsearch.errors import MemsearchError, cause
from memsearch.notes.cards import plan_card, read_cards
from memsearch.notes.routing import bmad_store
from memsearch.paths import lineage, real_path, small_bytes
from memsearch.projects.identity import Project, find_project
from memsearch.projects.registry import register, unregister
from memsearch.projects.scanner import Description, describe
from memsearch.stores.bmad import BRAIN, default_brain, is_borrowed
from memsearch.stores.sources import Store
from memsearch.stores.templates import BMAD_FIELDS, CONTEXT_SECTIONS, bmad_header
from memsearch.stores.workspace import Workspace

MANIFEST = ".memsearch-install.json"
_VERSION = 1
_IDENTITY = """\
# Agents read this file first, in every project. Fill in what you want them to know.
user_name: ""
communication_language: ""
# For example: {verbosity: brief, code_comments: few, explain_level: expert}
style: {}
stack: null
ai_tools: []
rules: []
"""
_STACK_PREFERENCES = """\
<!-- The languages, frameworks and tools to choose when a project does not say. One bullet each. -->
"""


class Stubs(NamedTuple):
    """Absolute paths. What is `kept` was there already."""

    created: tuple[str, ...]
    kept: tuple[str, ...]


def project_stubs(name: str) -> dict[str, str]:
    context = bmad_header("context", name, datetime.date.today()) + "".join(f"\n## {s}\n" for s in CONTEXT_SECTIONS)
    return {**_journals(name), "context.md": context, "sessions/.gitkeep": ""}


def brain_stubs() -> dict[str, str]:
    return {"identity.yaml": _IDENTITY, **_journals(None), "stack-preferences.md": _STACK_PREFERENCES}


def plan_stubs(draft: Draft, store: Store, stubs: Mapping[str, str]) -> Stubs:
    """Only what is missing is made. A folder that exists needs no placeholder."""
    paths = {name: os.path.join(store.folder, *name.split("/")) for name in stubs}
    present = {name: path.removesuffix(os.sep + ".gitkeep") for name, path in paths.items()}
    missing = [name for name in stubs if not os.path.lexists(present[name])]
    if missing:
        step = draft.step(store.folder, "memory stubs", quoting=())
        for name in missing:
            step.create(paths[name], stubs[name], store=store)
        path = os.path.join(store.folder, MANIFEST)
        if manifest := _manifest(path, missing):
            step.rewrite(path, manifest, store=store)
    return Stubs(tuple(paths[name] for name in missing), tuple(present[name] for name in stubs if name not in missing))


def _journals(project: str | None) -> dict[str, str]:
    return {f"{kind}s.md": bmad_header(kind, project, datetime.date.today()) for kind in BMAD_FIELDS}


def _manifest(path: str, created: list[str]) -> str | None:
    """The manifest only grows. One that is damaged, or from a newer memsearch, is left as it is."""
    manifest: Any = {"version": _VERSION, "created": {}}
    try:
        if os.path.lexists(path):
            manifest = json.loads(small_bytes(path))
        manifest["created"] |= dict.fromkeys(created, datetime.date.today().isoformat())
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return json.dumps(manifest, indent=2) + "\n" if manifest.get("version") == _VERSION else None


# FOLDED Find, register, list and forget projects, and give one its first memory files.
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
    projects = workspace.find_projects(top)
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
