"""`sync` and `status`."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from memsearch.errors import MemsearchError, Problem
from memsearch.index.database import erase, index_path
from memsearch.layouts.stores import Source, Store
from memsearch.progress import Progress, silently
from memsearch.reports import SyncReport
from memsearch.state import read_state
from memsearch.sync.view import View, open_view
from memsearch.workspace import Workspace

_LOCK_WAIT_SECONDS = 30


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
    dream: dict[str, Any]


def sync(
    workspace: Workspace, *, everything: bool = False, rebuild: bool = False, progress: Progress = silently
) -> SyncReport:
    if rebuild:
        erase(workspace.folders, vectors=False)
    with open_view(
        workspace, everything=everything, afresh=True, lock_wait=_LOCK_WAIT_SECONDS, progress=progress
    ) as view:
        if view.in_memory or view.reconciler.behind:
            busy = f"{index_path(workspace.folders)}: another memsearch is busy writing it; try again"
            raise MemsearchError(view.failure or busy)
        view.attempt(lambda: view.reconciler.sweep(_covered_folders(view, everything)))
        files = [view.files[path] for path in {source.path for source in view.sources}]
        changes = view.reconciler.changes
        nothing = [] if files else ["no memory files were found; `memsearch status` says where it looked"]
        return SyncReport(
            files=len(files),
            entries=sum(file.entries for file in files),
            added=changes["added"],
            updated=changes["updated"],
            removed=changes["removed"],
            warnings=(*map(str, view.problems), *nothing),
        )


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
    dream = dict.fromkeys(("last_attempt", "last_success", "last_error")) | read_state(folders, "dream")
    return Status(current.name if current else None, stores, problems, index, folders.config_file, dream)


def _covered_folders(view: View, everything: bool) -> list[str]:
    workspace = view.workspace
    if workspace.roots:
        return workspace.roots
    if everything or not workspace.is_inside_project:
        return [""]
    in_home = (store.folder for store in view.survey.stores if store.in_home and store.layout.suffixes)
    return [*(project.root for project in view.survey.projects), *in_home]
