"""`add` and `forget`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memsearch import edits
from memsearch.errors import MemsearchError
from memsearch.index.database import erase
from memsearch.layouts.catalog import AGENT_MEMORY
from memsearch.layouts.stores import Source
from memsearch.model import Entry
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.projects.identity import Project
from memsearch.projects.registry import register
from memsearch.protocol import forgetting, routing
from memsearch.protocol.adding import Addition
from memsearch.protocol.likeness import Known, find_repeat, known_entries, look_alikes
from memsearch.protocol.matching import best_matches
from memsearch.protocol.parts import MAIN, standing
from memsearch.protocol.request import Request, read_request
from memsearch.protocol.sections import find_section
from memsearch.sync.entries import public_entry
from memsearch.sync.library import File, load_library
from memsearch.sync.view import open_view
from memsearch.workspace import Survey, Workspace

# As much as is parsed in about a tenth of a second.
_BYTES_READ_QUICKLY = 100_000
_BYTES_A_FILE_COSTS = 500
_MOST_MATCHES = 40


class Added(NamedTuple):
    """For a repeat, `run` is None and `entry` is the one that was there already."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


class Forgotten(NamedTuple):
    """`run` is None when the entry was in an archive already. `entry` is as it stood before."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


def add(
    workspace: Workspace,
    text: str,
    *,
    kind: str | None = None,
    scope: str | None = None,
    agent: str | None = None,
    title: str | None = None,
    fields: Mapping[str, str] | Iterable[tuple[str, str]] = (),
) -> Added:
    """Remember one thing. By default it is a note of the current project, or a global one in the home folder."""
    request = read_request(text, kind, scope, agent, title, fields.items() if isinstance(fields, Mapping) else fields)
    is_global = request.scope == "global" or (request.scope is None and routing.project_here(workspace) is None)
    project = None if is_global else routing.required_project(workspace, ", or add to global memory")
    with edits.writer_lock(workspace.folders):
        if project and not project.registered:
            register(workspace.folders, [project])
            workspace = Workspace(folder=workspace.folder)
            project = routing.required_project(workspace)
        survey = workspace.survey()
        files = _files_to_compare(workspace, survey, project, request)
        if project:
            destination = routing.project_destination(survey, project, files, request)
        else:
            destination = routing.global_destination(workspace, request.kind)
        known = [] if request.kind == "context" else known_entries(files)
        if repeat := find_repeat(request, (each for each in known if _is_read_with(each.source, request))):
            return Added(None, public_entry(*repeat))
        draft = edits.Draft("add")
        addition = Addition(draft, destination, request, datetime.now().astimezone())
        plan = draft.plan()
        edits.Outcome(None, plan.refused).raise_if_skipped()
        entry = _new_entry(plan, addition, request)
        outcome = edits.apply(workspace.folders, plan)
        outcome.raise_if_skipped()
    warnings = (*map(str, outcome.warnings), *_advice(entry, request, known))
    return Added(outcome.run, public_entry(destination.source(addition.path), entry), warnings)


def forget(workspace: Workspace, entry_id: str, *, purge: bool = False) -> Forgotten | None:
    """Move an entry to its store's archive, or with `purge` erase it for good. None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files = load_library(workspace, everything=purge).files
        if not forgetting.find_entry(files, entry_id) and workspace.is_inside_project and not purge:
            files = load_library(workspace).files
        present = forgetting.find_entry(files, entry_id)
        found = present or (forgetting.find_in_journal(workspace, files, entry_id) if purge else None)
        if purge and found is None:
            # An entry that was deleted by hand lingers in the index's free pages, where no id can find it.
            erase(workspace.folders)
        if found is None:
            return None
        entry = public_entry(found[0].source, found[1])
        draft = edits.Draft("forget")
        step = draft.step(f"forget-{entry.id}", f"{'purge' if purge else 'forget'} {entry.id}")
        warnings = [
            f"{file.source.path}:{copy.line} still says this; its id is {copy.id}"
            for file, copy in forgetting.live_copies(files, found)
        ]
        if entry.archived and not purge:
            return Forgotten(None, entry, tuple(warnings))
        if purge:
            texts = forgetting.plan_purge(step, files, found, is_present=bool(present))
            outcome, spoiled = edits.purge(workspace.folders, draft.plan(), texts)
            erase(workspace.folders)
            warnings += [f"these runs held it, and can no longer be undone: {', '.join(spoiled)}"] if spoiled else []
        else:
            forgetting.plan_archiving(step, files, found)
            outcome = edits.apply(workspace.folders, draft.plan())
        outcome.raise_if_skipped()
    return Forgotten(outcome.run, entry, (*map(str, outcome.warnings), *warnings))


def _files_to_compare(workspace: Workspace, survey: Survey, project: Project | None, request: Request) -> list[File]:
    """Parsing a large memory takes seconds, so there the index picks out the files with the likest entries."""
    key = project.key if project else None
    near: set[str] | None = None
    paths = [source.path for source in survey.sources if _is_memory_of(source, key)]
    if len(_read_quickly(paths)) < len(paths):
        with open_view(workspace) as view:
            sources = (source for source in view.sources if _is_memory_of(source, key))
            matches = best_matches(view, sources, request.text, _MOST_MATCHES)
            best_first = dict.fromkeys(entry.path for match in matches for entry in (match, *match.copies))
            near = {*_read_quickly(best_first), *view.reconciler.behind}

    def is_wanted(source: Source) -> bool:
        is_near = near is None or source.path in near or standing(source) == MAIN
        return (is_near or (request.agent is not None and _is_read_with(source, request))) and _is_memory_of(
            source, key
        )

    return load_library(workspace, everything=False, wanted=is_wanted).files


def _read_quickly(paths: Iterable[str]) -> list[str]:
    """The first few files, and always one."""
    chosen: list[str] = []
    room = _BYTES_READ_QUICKLY
    for path in paths:
        with suppress(OSError):
            room -= os.path.getsize(path) + _BYTES_A_FILE_COSTS
        if chosen and room < 0:
            break
        chosen.append(path)
    return chosen


def _is_memory_of(source: Source, project_key: str | None) -> bool:
    """Lasting memory, of this project or global."""
    in_reach = source.project is None or source.project.key == project_key
    return in_reach and not source.shelved and not source.is_session_file


def _is_read_with(source: Source, request: Request) -> bool:
    """Whether whoever is to read the new entry reads this file too."""
    if request.agent is None:
        return source.agent is None
    return source.store.layout.name == AGENT_MEMORY.name and (source.agent or "").casefold() == request.agent.casefold()


def _new_entry(plan: edits.Plan, addition: Addition, request: Request) -> ParsedEntry:
    """The entry as it will read back. A section of context.md may hold several, and gives its first."""
    path = os.path.realpath(addition.path)
    after = next((parse(path, change.after) for change in plan.changes if change.path == path), addition.before)
    entries = list(after.entries) if after else []
    if request.kind == "context":
        section = find_section(after, request.title, below_title=True) if after else None
        new = [entry for entry in entries if section and section.heading < entry.end_line <= section.end][:1]
    else:
        old = {entry.id for entry in addition.before.entries} if addition.before else set()
        new = [entry for entry in entries if entry.id not in old and entry.body]
    if not new:
        raise MemsearchError("the text reads as a placeholder and not as memory, so nothing was written")
    if len(new) > 1:
        raise MemsearchError(f"{path}: not edited: the text would not read back as one entry")
    return new[0]


def _advice(entry: ParsedEntry, request: Request, known: list[Known]) -> Iterator[str]:
    for (source, other), conflict in look_alikes(entry, known):
        place = f"{source.path}:{other.line} ({other.id})"
        yield f"it may contradict {place}: {conflict}" if conflict else f"it may be a duplicate of {place}"
    if entry.retired and "status" not in map(str.lower, request.fields):
        yield f"it reads as {entry.status}, so `context` will leave it out; reword it if it still holds"
    if request.agent is not None and not entry.field("action"):
        yield "it has no Action, so it does not say what to do next time"
