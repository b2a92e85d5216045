"""Choose the file for a new entry: in the store that the project already uses, or else in `.agents/memory/`."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.errors import MemsearchError
from memsearch.formats.request import Request
from memsearch.layouts.catalog import (
    AGENT_MEMORY,
    BMAD,
    BRAIN,
    CLAUDE_AUTO_MEMORY,
    CLAUDE_MEMORY,
    OWN_STORE,
    SERENA,
    SWUST,
    Layout,
)
from memsearch.layouts.stores import Source, Store
from memsearch.layouts.swust import swust_id, swust_root, swust_store
from memsearch.library import File
from memsearch.paths import lineage, names_a_folder, names_in
from memsearch.projects.identity import Project
from memsearch.workspace import Survey, Workspace

INDEX = "MEMORY.md"
LEARNINGS = "LEARNINGS.md"
CLAUDE_LAYOUTS = (CLAUDE_AUTO_MEMORY.name, CLAUDE_MEMORY.name)

# Layouts in order of choice. Those that were made for a kind come first.
_ANY_KIND = (BMAD.name, SWUST.name, *CLAUDE_LAYOUTS, SERENA.name, "root-memory")
_BY_KIND = {
    "fact": (SWUST.name, *CLAUDE_LAYOUTS, BMAD.name, SERENA.name),
    "lesson": (BMAD.name, "tasks-lessons", "learnings", *_ANY_KIND[1:]),
}


class Destination(NamedTuple):
    """For a fact, `name` is the index that lists it."""

    store: Store
    name: str

    @property
    def path(self) -> str:
        return os.path.join(self.store.folder, *self.name.split("/"))

    def source(self, path: str) -> Source:
        """A file of this store."""
        return Source(os.path.realpath(path), self.store, os.path.relpath(path, self.store.folder).replace(os.sep, "/"))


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


def bmad_store(project: Project) -> Store:
    return _store_in(project, BMAD)


def project_destination(survey: Survey, project: Project, files: Sequence[File], request: Request) -> Destination:
    if request.agent is not None:
        return _in(_store_in(project, AGENT_MEMORY), f"{request.agent}.md")
    if request.kind != "context":
        closed = {file.source.path for file in files if _takes_no_entries(file)}
        for store in _stores_in_use(survey, project, files, _BY_KIND.get(request.kind, _ANY_KIND)):
            if os.path.realpath((destination := _for_kind(store, request.kind)).path) not in closed:
                return destination
    return _for_kind(bmad_store(project), request.kind)


def global_destination(workspace: Workspace, kind: str) -> Destination:
    """In the config's target, else the BMAD+ brain, else SWUST's global memory, else memsearch's own store."""
    target, own = workspace.config.target, Store(OWN_STORE, workspace.folders.own_store, in_home=True)
    swust = swust_store(os.path.realpath(swust_root()), "global", None)
    if target and names_a_folder(target):
        store = own._replace(folder=os.path.normpath(target))
    elif target:
        folder, name = os.path.split(os.path.normpath(target))
        store = own if kind in ("fact", "context") else Store(OWN_STORE._replace(names=(name,), suffixes=()), folder)
    elif workspace.brain:
        store = Store(BRAIN, workspace.brain, in_home=True)
    else:
        store = swust if os.path.isdir(swust.folder) else own
    return _for_kind(store, kind)


def unused_name(folder: str, stem: str) -> str:
    """`stem.md`, or else `stem-2.md` and so on."""
    present = {name.casefold() for name in names_in(folder)}
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if name.casefold() not in present)


def _stores_in_use(survey: Survey, project: Project, files: Sequence[File], layouts: Sequence[str]) -> Iterator[Store]:
    """Those that hold memory, then stubs, then bare folders. A handoff or context.md alone shows no choice."""
    stores = [store for store in survey.stores if _serves(store, project) and store.layout.name in layouts]
    stores.sort(key=lambda store: layouts.index(store.layout.name))
    stubs = {file.source.path for file in files if not file.document.entries}
    sources = [source for source in survey.sources if source.editable]
    for evidence in ([source for source in sources if source.path not in stubs], sources):
        used = {(source.store.layout.name, source.store.folder) for source in evidence}
        yield from (store for store in stores if (store.layout.name, store.folder) in used)
    yield from (s for s in stores if s.layout.suffixes and s.layout.name != BMAD.name and os.path.isdir(s.folder))
    if (name := swust_id(project)) and name.replace("-", "").replace("_", "").isalnum():
        yield swust_store(os.path.realpath(swust_root()), os.path.join("projects", name), project)


def _serves(store: Store, project: Project) -> bool:
    """Whether the store is for all of this checkout, and not for a subfolder or another worktree."""
    if store.project is None or store.project.key != project.key:
        return False
    if store.in_home or store.layout.name == CLAUDE_AUTO_MEMORY.name:
        return True
    return store.folder.lower() == os.path.normpath(os.path.join(project.root, store.layout.folder)).lower()


def _takes_no_entries(file: File) -> bool:
    """Also true of a file that people own, such as a CLAUDE.md that a store links to."""
    is_one_fact = any(entry.shape == "fact" for entry in file.document.entries)
    return is_one_fact or file.document.generated or not file.source.store.layout.editable


def _for_kind(store: Store, kind: str) -> Destination:
    layout = store.layout
    if not layout.suffixes:
        return Destination(store, layout.names[0])
    if kind == "context":
        return _in(store, "context.md")
    if layout.name == "learnings":
        return _in(store, LEARNINGS)
    loads_only_its_index = layout.name == SWUST.name or (kind == "note" and layout.name in CLAUDE_LAYOUTS)
    return _in(store, INDEX if kind == "fact" or loads_only_its_index else f"{kind}s.md")


def _store_in(project: Project, layout: Layout) -> Store:
    first, *rest = layout.folder.split("/")
    return Store(layout, os.path.join(project.root, _as_spelt(project.root, first), *rest), project)


def _in(store: Store, name: str) -> Destination:
    return Destination(store, _as_spelt(store.folder, name))


def _as_spelt(folder: str, name: str) -> str:
    """A name that differs only in case is the same file or folder, or will be on someone's disk."""
    present = names_in(folder)
    return name if name in present else next((twin for twin in present if twin.casefold() == name.casefold()), name)
