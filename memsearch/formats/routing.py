"""Choose the file for a project's new entry: in the store that it already uses, or else in `.agents/memory/`."""

import os
from collections.abc import Iterator, Sequence

from memsearch.config import home_folder
from memsearch.errors import MemsearchError
from memsearch.formats.catalog import BMAD as BMAD_FORMAT
from memsearch.formats.catalog import format_of
from memsearch.formats.places import Destination, as_spelt, destination_in
from memsearch.layouts.catalog import AGENT_MEMORY, BMAD, Layout
from memsearch.layouts.stores import Store
from memsearch.layouts.swust import swust_id, swust_root, swust_store
from memsearch.library import File
from memsearch.paths import is_inside, lineage
from memsearch.projects.identity import Project
from memsearch.projects.repository import is_ignored
from memsearch.workspace import Survey, Workspace


def project_here(workspace: Workspace) -> Project | None:
    """The current project, or the current folder, which writing memory there makes one. Never home or above."""
    if workspace.current or workspace.folder in lineage(home_folder()):
        return workspace.current
    return workspace.project_at(workspace.folder)


def required_project(workspace: Workspace, remedy: str = "") -> Project:
    project = project_here(workspace)
    if project is None:
        raise MemsearchError(f"{workspace.folder} is not in a project; run this inside one{remedy}")
    return project


def lasting_checkout(workspace: Workspace, project: Project, path: str) -> Project:
    """The checkout in which to write this file. What git ignores in a worktree would be removed with it."""
    is_in_worktree = project.lasting_root != project.root and is_inside(path, project.root)
    if is_in_worktree and is_ignored(project.root, path):
        return workspace.project_at(project.lasting_root)
    return project


def bmad_store(project: Project) -> Store:
    return _store_in(project, BMAD)


def agent_destination(project: Project, agent: str) -> Destination:
    return destination_in(_store_in(project, AGENT_MEMORY), f"{agent}.md")


def project_destination(survey: Survey, project: Project, files: Sequence[File], kind: str) -> Destination:
    if kind != "context":
        closed = {file.source.path for file in files if _takes_no_entries(file)}
        for store in _stores_in_use(survey, project, files, kind):
            if os.path.realpath((destination := format_of(store).destination(store, kind)).path) not in closed:
                return destination
    return BMAD_FORMAT.destination(bmad_store(project), kind)


def _stores_in_use(survey: Survey, project: Project, files: Sequence[File], kind: str) -> Iterator[Store]:
    """Those that hold memory, then stubs, then bare folders. A handoff or context.md alone shows no choice."""
    stores = [store for store in survey.stores if _serves(store, project) and format_of(store).rank(kind)]
    # Of two stores in one format, the one that the tool keeps by itself comes first.
    stores.sort(key=lambda store: (format_of(store).rank(kind), bool(store.layout.folder)))
    stubs = {file.source.path for file in files if not file.document.entries}
    sources = [source for source in survey.sources if source.editable]
    for evidence in ([source for source in sources if source.path not in stubs], sources):
        used = {(source.store.layout.format, source.store.folder) for source in evidence}
        yield from (store for store in stores if (store.layout.format, store.folder) in used)
    yield from (s for s in stores if s.layout.suffixes and format_of(s) is not BMAD_FORMAT and os.path.isdir(s.folder))
    if (name := swust_id(project)) and name.replace("-", "").replace("_", "").isalnum():
        yield swust_store(os.path.realpath(swust_root()), os.path.join("projects", name), project)


def _serves(store: Store, project: Project) -> bool:
    """Whether the store is for all agents and all of this checkout, and not for a subfolder or another worktree."""
    layout = store.layout
    if layout.format == "claude" and not layout.folder and not (layout.loaded_by and store.project):
        # Claude's settings have replaced this auto memory, or made it the one folder for all projects.
        return layout.loaded_by == "claude"
    if store.project is None or store.project.key != project.key or store.agent or not layout.editable:
        return False
    if store.kept_for:
        return False
    if store.in_home or (layout.suffixes and not layout.folder):
        return True
    return store.folder.lower() == os.path.normpath(os.path.join(project.root, layout.folder)).lower()


def _takes_no_entries(file: File) -> bool:
    """Also true of a file that people own, such as a CLAUDE.md that a store links to."""
    is_one_fact = any(entry.kind == "fact" for entry in file.document.entries)
    return is_one_fact or file.document.generated or not file.source.store.layout.editable


def _store_in(project: Project, layout: Layout) -> Store:
    folder = project.root
    for name in layout.folder.split("/"):
        folder = os.path.join(folder, as_spelt(folder, name))
    return Store(layout, folder, project)
