"""The global target: where promoted lessons and global entries go."""

import os
from typing import NamedTuple

from memsearch.errors import MemsearchError, Problem
from memsearch.formats.catalog import format_of
from memsearch.formats.places import INDEX, RECORD_FILES, Destination
from memsearch.layouts.catalog import BRAIN, DOCUMENT_SUFFIXES, OWN_STORE
from memsearch.layouts.stores import Store
from memsearch.layouts.swust import swust_root, swust_store
from memsearch.parsing.document import Document, parse
from memsearch.paths import names_a_folder, read_source
from memsearch.workspace import Workspace


class Target(NamedTuple):
    """A store with a file for each kind, or one that takes everything in one file."""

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
        return format_of(self.store).destination(self.store, kind if kind in RECORD_FILES else "pattern")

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
    return format_of(store).destination(store, kind)


def _own_store(workspace: Workspace) -> Store:
    return Store(OWN_STORE, os.path.realpath(workspace.folders.own_store), in_home=True)


def _store_at(path: str) -> Store:
    if names_a_folder(path):
        return Store(OWN_STORE, path, in_home=True)
    if not path.lower().endswith(DOCUMENT_SUFFIXES):
        raise MemsearchError(f"{path}: the target must be a Markdown file or a folder")
    folder, name = os.path.split(path)
    layout = OWN_STORE._replace(names=(name,), suffixes=())
    if name.lower() == INDEX.lower():
        # Only its place can tell whose it is, and so how much of it is loaded.
        layout = layout._replace(format="swust" if os.path.basename(folder) == "global" else "claude")
    return Store(layout, folder, in_home=True)
