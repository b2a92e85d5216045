"""`status`: what was found where, and what was skipped."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from memsearch.errors import Problem
from memsearch.index.database import index_path
from memsearch.index.view import open_view
from memsearch.last_dream import LastDream
from memsearch.layouts.stores import Source, Store
from memsearch.progress import Progress, silently
from memsearch.workspace import Workspace


class StoreStatus(NamedTuple):
    path: str
    layout: str
    project: str | None
    files: int
    entries: int


@dataclass(frozen=True)
class Status:
    project: str | None
    """The one that reads are narrowed to."""
    stores: list[StoreStatus]
    problems: list[Problem]
    index: str
    config: str
    dream: LastDream


def status(workspace: Workspace, *, everything: bool = False, progress: Progress = silently) -> Status:
    with open_view(workspace, everything=everything, afresh=True, progress=progress) as view:
        by_store: dict[Store, list[Source]] = defaultdict(list)
        for source in view.sources:
            by_store[source.store].append(source)
        stores = [
            StoreStatus(
                store.folder if store.layout.suffixes or len(sources) > 1 else sources[0].path,
                store.layout.name,
                store.project.name if store.project else None,
                len(sources),
                sum(view.files[source.path].entries for source in sources),
            )
            for store, sources in by_store.items()
        ]
        index, folders = index_path(workspace.folders), workspace.folders
        problems = [*view.problems, *([Problem("index", index, "cannot be used")] if view.failure else [])]
    current = workspace.current if workspace.is_inside_project and not everything else None
    dream = LastDream.read(folders)
    return Status(current.name if current else None, stores, problems, index, folders.config_file, dream)
