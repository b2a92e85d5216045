"""`sync`: bring the index up to date, and look for new stores."""

from memsearch.errors import MemsearchError, Progress, silently
from memsearch.index.database import erase, index_path
from memsearch.index.view import View, open_view
from memsearch.model import SyncReport
from memsearch.stores.workspace import Workspace

_LOCK_WAIT_SECONDS = 30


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
        view.sweep(_covered_folders(view, everything))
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


def _covered_folders(view: View, everything: bool) -> list[str]:
    workspace = view.workspace
    if workspace.has_roots:
        return workspace.roots
    if everything or not workspace.is_inside_project:
        return [""]
    in_home = (store.folder for store in view.survey.stores if store.in_home and store.layout.suffixes)
    return [*(project.root for project in view.survey.projects), *in_home]
