"""Choose the file for a new entry: in the store that its project already uses, or else in the global target."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.edits.writer import RECORD_FILES, Destination, as_spelt, destination_for, destination_in
from memsearch.errors import MemsearchError, Problem
from memsearch.parsing.document import Document, parse
from memsearch.paths import is_inside, lineage, read_source, spellings
from memsearch.projects.identity import Project
from memsearch.projects.repository import is_ignored
from memsearch.stores import DOCUMENT_SUFFIXES, INDEX, Layout
from memsearch.stores.bmad import BMAD, BMAD_FORMAT, BRAIN
from memsearch.stores.claude import CLAUDE_FORMAT
from memsearch.stores.layouts import AGENT_MEMORY, OWN_STORE, target_store
from memsearch.stores.library import File
from memsearch.stores.sources import Store
from memsearch.stores.swust import SWUST_FORMAT, swust_id, swust_root, swust_store
from memsearch.stores.workspace import Survey, Workspace


class Target(NamedTuple):
    """Where promoted lessons and global entries go: a store with a file for each kind, or with one for all."""

    store: Store

    @property
    def path(self) -> str:
        """The one file, or else the folder."""
        files = self.files
        return files[0] if len(files) == 1 else self.store.folder

    @property
    def files(self) -> list[str]:
        """Those that can take a promoted lesson."""
        return list(dict.fromkeys(map(self.file_for, RECORD_FILES)))

    def destination(self, kind: str) -> Destination:
        """For a promoted entry. What is neither a lesson nor a decision counts as a pattern."""
        return destination_for(self.store, kind if kind in RECORD_FILES else "pattern")

    def file_for(self, kind: str) -> str:
        return os.path.realpath(self.destination(kind).path)

    def documents(self) -> list[Document]:
        """Those that exist. One that cannot be read is an error, since it may hold any lesson already."""
        documents = []
        for path in filter(os.path.exists, self.files):
            if isinstance(data := read_source(path), Problem):
                raise MemsearchError(str(data))
            documents.append(parse(path, data))
        return documents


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
            if os.path.realpath((destination := destination_for(store, kind)).path) not in closed:
                return destination
    return destination_for(bmad_store(project), kind)


def global_target(workspace: Workspace, to: str | None = None) -> Target:
    """`to`, else the config's target, else the BMAD+ brain, else SWUST's global memory, else memsearch's own store."""
    if chosen := to or workspace.config.target:
        return Target(_store_at(os.path.realpath(os.path.join(workspace.folder, os.path.expanduser(chosen)))))
    if workspace.brain:
        return Target(Store(BRAIN, workspace.brain, in_home=True))
    # Its root is no sign that it is in use, since `checkpoint` makes that.
    swust = swust_store(os.path.realpath(swust_root()), "global", None)
    return Target(swust if os.path.isdir(swust.folder) else _own_store(workspace))


def global_destination(workspace: Workspace, kind: str) -> Destination:
    """For `add`. A target that is one file has no room for a fact's file, or for context.md."""
    store = global_target(workspace).store
    if kind in ("fact", "context") and not store.layout.suffixes:
        store = _own_store(workspace)
    return destination_for(store, kind)


def _stores_in_use(survey: Survey, project: Project, files: Sequence[File], kind: str) -> Iterator[Store]:
    """Those that hold memory, then stubs, then bare folders. A handoff or context.md alone shows no choice."""
    stores = [store for store in survey.stores if _serves(store, project) and store.layout.format.rank(kind)]
    # Of two stores in one format, the one that the tool keeps by itself comes first.
    stores.sort(key=lambda store: (store.layout.format.rank(kind), bool(store.layout.folder)))
    stubs = {file.source.path for file in files if not file.document.entries}
    sources = [source for source in survey.sources if source.editable]
    for evidence in ([source for source in sources if source.path not in stubs], sources):
        used = {(source.store.layout.format, source.store.folder) for source in evidence}
        yield from (store for store in stores if (store.layout.format, store.folder) in used)
    yield from (
        s for s in stores if s.layout.suffixes and s.layout.format is not BMAD_FORMAT and os.path.isdir(s.folder)
    )
    if (name := swust_id(project)) and name.replace("-", "").replace("_", "").isalnum():
        yield swust_store(os.path.realpath(swust_root()), os.path.join("projects", name), project)


def _serves(store: Store, project: Project) -> bool:
    """Whether the store is for all agents and all of this checkout, and not for a subfolder or another worktree."""
    layout = store.layout
    if layout.format is CLAUDE_FORMAT and not layout.folder and not (layout.loaded_by and store.project):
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


def _own_store(workspace: Workspace) -> Store:
    return Store(OWN_STORE, os.path.realpath(workspace.folders.own_store), in_home=True)


def _store_at(path: str) -> Store:
    store = target_store(path)
    if store.layout.names and not path.lower().endswith(DOCUMENT_SUFFIXES):
        raise MemsearchError(f"{path}: the target must be a Markdown file or a folder")
    if not spellings(INDEX, store.layout.names):
        return store
    # Only its place can tell whose MEMORY.md it is, and so how much of it is loaded.
    owners_format = SWUST_FORMAT if os.path.basename(store.folder) == "global" else CLAUDE_FORMAT
    return store._replace(layout=store.layout._replace(format=owners_format))
