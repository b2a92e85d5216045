"""SWUST Code, and MiMo-Code, whose fork it is: global memory, projects and sessions, all in the home folder.

It loads only MEMORY.md, so everything but a fact goes there. memsearch keeps every agent's sessions in this layout.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing

from memsearch.config import folder_from_environment
from memsearch.paths import names_in, read_small_file
from memsearch.projects.identity import Project, unplaced_project
from memsearch.stores import ARCHIVE_FOLDER, INDEX, Format, Layout, LoadLimit
from memsearch.stores.sources import HomeSearch, Store, Tool

# The files of a session. SWUST Code reads `checkpoint-*.md` as more of the checkpoint.
CHECKPOINT = "checkpoint.md"
AUTOMATIC_CHECKPOINT = "checkpoint-auto.md"
NOTES = "notes.md"
# Ours: it holds the root of the project that the session worked on.
SESSION_PROJECT_FILE = ".memsearch-project"
_SWUST, _MIMO = "swust-code", "mimocode"


class _SwustFormat(Format):
    # Its budgets are 10,000 and 6,000 tokens of four characters.
    limit = LoadLimit("SWUST Code", 40_000)
    global_limit = LoadLimit("SWUST Code", 24_000)
    notes_heading = "Discovered durable knowledge"
    fact_title_key = "title"
    fact_line = "- **{title}** [{type}]: {description} ({name})"
    # It counts `memory-*.md` as memory, and expands imports after it has cut MEMORY.md to size.
    topic_prefix = "memory "
    imports_topics = True

    def file_name(self, kind: str) -> str:
        return INDEX


SWUST_FORMAT = _SwustFormat(any=4, fact=1)
_MEMORY = Layout("swust", format=SWUST_FORMAT, editable=True)
_SESSION = Layout("swust-session", scope="session", sessions="checkpoints")


def _home_stores(search: HomeSearch) -> Iterator[Store]:
    for tool in (_SWUST, _MIMO):
        yield from swust_stores(swust_root(tool), search.projects, tool)


TOOL = Tool(home=_home_stores, variables=["SWUST_CODE_HOME", "MIMOCODE_HOME", "XDG_DATA_HOME"])


def swust_root(tool: str = _SWUST) -> str:
    if os.path.isabs(home := os.environ.get("SWUST_CODE_HOME" if tool == _SWUST else "MIMOCODE_HOME", "")):
        return os.path.join(home, "data", "memory")
    return os.path.join(folder_from_environment("XDG_DATA_HOME", ".local", "share"), tool, "memory")


def looks_like_swust_root(folder: str) -> bool:
    if os.path.isfile(os.path.join(folder, "global", "MEMORY.md")):
        return True
    return os.path.basename(folder) == "memory" and os.path.isdir(os.path.join(folder, "projects"))


def swust_id(project: Project, tool: str = _SWUST) -> str | None:
    if project.git_folder is None:
        return None
    return read_small_file(os.path.join(project.git_folder, f"{tool}-project-id")).strip() or None


def is_catch_all(store: Store) -> bool:
    """Everything done outside a repository lands in `projects/global`, so it is no one project."""
    is_of_a_project = store.layout.format is SWUST_FORMAT and store.project is not None
    return is_of_a_project and os.path.basename(store.folder) == "global"


def swust_store(root: str, relative: str, project: Project | None, layout: Layout = _MEMORY) -> Store:
    """SWUST indexes every Markdown file under its root, so archives go beside the root."""
    archive = os.path.join(os.path.dirname(root), ARCHIVE_FOLDER, relative)
    return Store(layout._replace(archive=archive), os.path.join(root, relative), project, in_home=True)


def session_folder(session: str) -> str:
    return os.path.join(os.path.realpath(swust_root()), "sessions", session)


def swust_stores(root: str, projects: Sequence[Project], tool: str = _SWUST) -> Iterator[Store]:
    if not os.path.isdir(root):
        return
    root = os.path.realpath(root)
    by_id = {swust_id(project, tool): project for project in reversed(projects)}
    by_root = {root: p for p in projects for root in p.former_roots} | {project.root: project for project in projects}

    def owner(project_id: str) -> Project:
        return by_id.get(project_id) or unplaced_project(os.path.join(root, "projects", project_id), project_id)

    layout = _MEMORY if tool == _SWUST else _MEMORY._replace(name=tool)
    yield swust_store(root, "global", None, layout)
    for project_id in names_in(os.path.join(root, "projects")):
        yield swust_store(root, os.path.join("projects", project_id), owner(project_id), layout)
    sessions = names_in(os.path.join(root, "sessions"))
    project_ids = _project_ids(os.path.join(os.path.dirname(root), f"{tool}.db")) if sessions else {}
    for session in sessions:
        folder = os.path.join(root, "sessions", session)
        if noted := read_small_file(os.path.join(folder, SESSION_PROJECT_FILE)).strip("\r\n"):
            project = by_root.get(noted) or unplaced_project(noted, os.path.basename(noted))
        else:
            project = owner(project_ids[session]) if session in project_ids else unplaced_project(folder, session)
        yield Store(_SESSION, folder, project, in_home=True)


def _project_ids(database: str) -> dict[str, str]:
    """The project of each session, from SWUST's own database, opened read-only."""
    if not os.path.isfile(database):
        return {}
    escaped = database.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        with closing(sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=0.1)) as connection:
            return dict(connection.execute("SELECT id, project_id FROM session WHERE project_id IS NOT NULL"))
    except sqlite3.Error:
        return {}
