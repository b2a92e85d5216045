"""`scan`, `init` and `projects`: register projects, and write their empty memory files and their BMAD+ cards.

A card is `projects/<hash>.yaml` in the brain. BMAD+ reads it line by line as `key: <JSON value>`, while its
documentation shows YAML with a nested `stack`. Both are read here. A new card is flat, and an existing one is changed
line by line, so that its shape and all else in it stay.
"""

import datetime
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from memsearch.config import home_folder
from memsearch.edits import Draft, Plan, run, writer_lock
from memsearch.errors import MemsearchError, cause
from memsearch.notes.routing import bmad_store
from memsearch.paths import lineage, real_path, small_bytes
from memsearch.projects.identity import Project, find_project
from memsearch.projects.registry import register, unregister
from memsearch.projects.scanner import Description, describe
from memsearch.stores.bmad import BRAIN, card_files, card_folders, card_lines, default_brain, is_borrowed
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
_STACK_KEYS = {"stack": "primary", "framework": "framework", "database": "database"}


class Stubs(NamedTuple):
    """Absolute paths. What is `kept` was there already."""

    created: tuple[str, ...]
    kept: tuple[str, ...]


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


class _Card(NamedTuple):
    path: str
    values: dict[str, str]
    """Its strings. In either shape the stack is under `stack`, `framework` and `database`."""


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
        draft, cards = Draft("scan", ()), _read_cards(workspace.brain)
        for project, (scanned, edits) in zip(projects, choices, strict=True):
            described = scanned.edited(edits)
            gets_stubs = with_stubs and described.own
            if gets_stubs:
                described = replace(described, markers=(*described.markers, ".agents"))
            try:
                if workspace.brain:
                    _plan_card(draft, workspace.brain, described, cards.get(project.root), edits)
                if gets_stubs:
                    _plan_stubs(draft, bmad_store(project), _project_stubs(described.name))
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
    done = _init(workspace, bmad_store(project), _project_stubs(project.name), dry_run)
    if not dry_run:
        register(workspace.folders, [project])
    return done


def init_brain(workspace: Workspace, *, dry_run: bool = False) -> Initialised:
    """Complete the brain that is in use, or else make the one that BMAD+ would find."""
    brain = workspace.brain
    is_yet_to_make = bool(os.environ.get("BMAD_PLUS_BRAIN")) and not os.path.isdir(default_brain())
    folder = default_brain() if brain is None or is_borrowed(brain) or is_yet_to_make else brain
    stubs = {"identity.yaml": _IDENTITY, **_journals(None), "stack-preferences.md": _STACK_PREFERENCES}
    return _init(workspace, Store(BRAIN, folder, in_home=True), stubs, dry_run)


def card_hash(root: str) -> str:
    spelling = root[0].lower() + root[1:] if re.match(r"[A-Za-z]:", root) else root
    return hashlib.sha256(spelling.encode("utf-8", "surrogateescape")).hexdigest()[:8]


def _init(workspace: Workspace, store: Store, stubs: Mapping[str, str], dry_run: bool) -> Initialised:
    with writer_lock(workspace.folders, dry_run=dry_run):
        draft = Draft("init", ())
        planned = _plan_stubs(draft, store, stubs)
        plan = draft.plan()
        outcome = run(workspace.folders, plan, dry_run=dry_run)
    outcome.raise_if_skipped()
    return Initialised(store.folder, store.project, planned, plan, outcome.run)


def _described(workspace: Workspace, projects: Sequence[Project]) -> list[Description]:
    values = {root: card.values for root, card in _read_cards(workspace.brain).items()}
    return [describe(p, values.get(p.root, {})).edited(workspace.registry.edits(p.root)) for p in projects]


def _checkouts(workspace: Workspace, reference: str) -> list[Project]:
    key = find_project(reference, workspace.known).key
    return [project for project in workspace.known if project.key == key and project.answers_to(reference)]


def _project_stubs(name: str) -> dict[str, str]:
    context = bmad_header("context", name, datetime.date.today()) + "".join(f"\n## {s}\n" for s in CONTEXT_SECTIONS)
    return {**_journals(name), "context.md": context, "sessions/.gitkeep": ""}


def _plan_stubs(draft: Draft, store: Store, stubs: Mapping[str, str]) -> Stubs:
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


def _read_cards(brain: str | None) -> dict[str, _Card]:
    """By the root of the project that each one names."""
    cards: dict[str, _Card] = {}
    for path, root in card_files(brain) if brain else ():
        cards.setdefault(root, _Card(path, _card_strings(card_lines(path))))
    return cards


def _plan_card(draft: Draft, brain: str, project: Description, card: _Card | None, edits: Mapping[str, str]) -> None:
    """`edits` are what the user just changed. Only they replace a name or notes that are on the card."""
    values = _card_values(project)
    reason = f"BMAD+ card for {project.name}"
    if card and (document := draft.read(card.path)):
        kept = {"path", "hash", *({"name", "notes"} - edits.keys())}
        lines = _updated_card(document.text.lines, values, kept)
        if lines != document.text.lines:
            draft.step(card.path, reason, quoting=()).rewrite(card.path, "\n".join(lines), store=None)
    elif folders := card_folders(brain):
        path = os.path.join(folders[0], f"{card_hash(project.path)}.yaml")
        if os.path.lexists(path):
            raise MemsearchError(f"{path}: left alone: it should be the card of {project.path}, but does not name it")
        draft.step(path, reason, quoting=()).create(path, "\n".join(_updated_card([], values, set())), store=None)


def _card_values(project: Description) -> dict[str, object]:
    """What is not known is left out, so that it never replaces what a card says."""
    values = {
        "path": project.path,
        "name": project.name,
        "hash": card_hash(project.path),
        "stack": project.stack or "Unknown",
        "framework": project.framework,
        "database": project.database,
        "status": project.status,
        "last_modified": project.last_modified,
        "last_scanned": datetime.date.today().isoformat(),
        "bmad_installed": ".agents" in project.markers or os.path.exists(os.path.join(project.path, "_bmad")),
        "has_git": ".git" in project.markers,
        "notes": project.notes,
    }
    return {key: value for key, value in values.items() if value is not None}


def _updated_card(lines: list[str], values: Mapping[str, object], kept: set[str]) -> list[str]:
    """A key in `kept` is added when it is missing, but never changed."""
    lines = list(lines)
    for key, value in values.items():
        stack = _key_lines(lines, "stack") if key in _STACK_KEYS else None
        if stack and lines[stack.start].partition(":")[2].lstrip().startswith(("{", "[")):
            continue
        if stack and (child := next(filter(None, map(re.compile(r"^( +)\w+:").match, lines[stack])), None)):
            lines[stack] = _with_value(lines[stack], child[1] + _STACK_KEYS[key], value)
        elif key not in kept or not _key_lines(lines, key):
            lines = _with_value(lines, key, value)
    return lines


def _with_value(lines: list[str], key: str, value: object) -> list[str]:
    """`key` includes its indentation."""
    line = f"{key}: {_json(value)}"
    span = _key_lines(lines, key)
    if span is None:
        end = next((number for number, text in enumerate(lines) if text.rstrip() == "..."), len(lines))
        span = slice(end, end)
    elif comment := re.fullmatch(r"""[^:]*:(?: *+(?:"[^"\\]*"|[\w.-]+))?( ++#.*)""", lines[span.start]):
        line += comment[1]
    return [*lines[: span.start], line, *lines[span.stop :]]


def _key_lines(lines: list[str], key: str) -> slice | None:
    """The line of a key, with the more indented lines that carry on its value."""
    start = next((number for number, line in enumerate(lines) if line.startswith(f"{key}:")), None)
    if start is None:
        return None
    deeper, end = key[: len(key) - len(key.lstrip())] + " ", start + 1
    for number, line in enumerate(lines[end:], end + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not line.startswith((deeper, "- ")):
                break
            end = number
    return slice(start, end)


def _json(value: object) -> str:
    """YAML loaders refuse some characters that JSON leaves bare, and both read them as escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]", lambda odd: f"\\u{ord(odd[0]):04x}", text)


def _card_strings(lines: list[str]) -> dict[str, str]:
    try:
        loaded = yaml.load("\n".join(lines), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        loaded = dict(filter(None, map(_json_pair, lines)))
    values = loaded if isinstance(loaded, dict) else {}
    if isinstance(stack := values.get("stack"), dict):
        values |= {key: stack.get(nested) for key, nested in _STACK_KEYS.items()}
    return {
        key: value for key, value in values.items() if isinstance(value, str) and value not in ("", "Unknown", "null")
    }


def _json_pair(line: str) -> tuple[str, object] | None:
    key, _, value = line.partition(":")
    with suppress(ValueError, RecursionError):
        return key, json.loads(value)
    return None
