"""Where a session's files are, in SWUST Code's layout. `context` uses this too, so it loads little."""

import os

from memsearch.projects.identity import Project
from memsearch.stores.sources import Store, list_store
from memsearch.stores.swust import swust_root, swust_stores
from memsearch.stores.workspace import Workspace

LATEST = "latest"
CHECKPOINT = "checkpoint.md"
# SWUST Code reads `checkpoint-*.md` as more of the checkpoint.
AUTOMATIC_CHECKPOINT = "checkpoint-auto.md"
NOTES = "notes.md"


def session_folder(session: str) -> str:
    return os.path.join(os.path.realpath(swust_root()), "sessions", session)


def find_session(workspace: Workspace, session: str) -> Store | None:
    """`latest` is the one that was last written to: of the current project, or outside a project of any."""
    stores = [s for s in swust_stores(swust_root(), workspace.known) if s.layout.sessions == "checkpoints"]
    if session != LATEST:
        return next((store for store in stores if os.path.basename(store.folder) == session), None)
    current = workspace.current
    ours = (s for s in stores if current is None or ((owner := owner_of(workspace, s)) and owner.key == current.key))
    times = {store: max((written_at(source.path) for source in list_store(store, [])), default=0) for store in ours}
    return max(filter(times.get, times), key=times.__getitem__, default=None)


def owner_of(workspace: Workspace, session: Store) -> Project | None:
    """The project that a session worked on, registered or not. None if it had none, or it is not on this disk."""
    project = session.project
    if project is None or not project.unplaced:
        return project
    is_folder_of_memory = project.root.startswith(os.path.realpath(swust_root()) + os.sep)
    root = workspace.follow(project.root)
    return workspace.project_at(root) if os.path.isdir(root) and not is_folder_of_memory else None


def written_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
