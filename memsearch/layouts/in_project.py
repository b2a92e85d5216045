"""Find the stores inside a project, and the projects below a folder."""

import json
import math
import os
import re
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from memsearch.config import home_folder
from memsearch.layouts.catalog import DAILY_LOG, TOOL_FOLDERS, Layout
from memsearch.layouts.stores import DEPENDENCY_FOLDERS, Store
from memsearch.paths import names_in, read_small_file
from memsearch.projects.identity import Project, marker_of

SKIPPED_FOLDERS = DEPENDENCY_FOLDERS | {
    "build", "coverage", "dist", "target", "vendor",
    "$RECYCLE.BIN", "AppData", "Program Files", "Program Files (x86)", "ProgramData", "System Volume Information",
    ".cache", ".git", ".hg", ".next", ".nox", ".svn", ".terraform", ".tox", ".venv", ".yarn",
}  # fmt: skip
# A repository of its own, a virtual environment, or a tool's cache.
BOUNDARY_FILES = frozenset({".git", "pyvenv.cfg", "CACHEDIR.TAG"})
_PROJECT_DEPTH = 4
_NESTED_REPOSITORY_DEPTH = 2


class StoreFinder:
    def __init__(self, layouts: Sequence[Layout], cache_folder: str) -> None:
        self._layouts = [(layout, *layout.folder.partition("/")[::2]) for layout in layouts]
        self._cache_folder = os.path.join(cache_folder, "folders")
        self._telltales = {
            name.lower() for layout, first, _ in self._layouts for name in ([first] if first else layout.names)
        }

    def stores_at(self, folder: str, project: Project, names: Sequence[str] | None = None) -> Iterator[Store]:
        """The stores of layouts that start in this one folder."""
        present = [name for name in (names or names_in(folder)) if name.lower() in self._telltales]
        for layout, first, rest in self._layouts:
            if layout.root_only and folder != project.root:
                continue
            if not first:
                if named := tuple(name for name in layout.names if name in present):
                    yield Store(layout._replace(names=named), folder, project)
                elif layout.suffixes:
                    yield Store(layout, folder, project)
            for name in present:
                if name.lower() == first.lower():
                    yield from _stores_in(os.path.normpath(os.path.join(folder, name, rest)), layout, project, folder)

    def is_marked(self, folder: str, names: Sequence[str]) -> bool:
        """Whether a marker or a memory layout makes the folder a project."""
        return any(map(marker_of, names)) or self.holds_memory(folder, names)

    def holds_memory(self, folder: str, names: Sequence[str] | None = None) -> bool:
        """Whether a layout here makes the folder a project. A folder that is merely called `memory` does not."""
        for store in self.stores_at(folder, Project(folder, "", folder), names):
            layout = store.layout
            if not layout.marks_project:
                continue
            if layout is DAILY_LOG:
                if _has_dated_files(store.folder):
                    return True
            elif layout.names:
                if any(os.path.isfile(os.path.join(store.folder, name)) for name in layout.names):
                    return True
            elif layout.folder and os.path.isdir(store.folder):
                return True
        return False

    def subfolders(self, project: Project, *, afresh: bool, deadline: float = math.inf) -> list[str]:
        """The folders below the root in which a layout may start. A walk is too slow for a query, so it is cached.

        What a walk has not reached by the `deadline` of `time.monotonic` waits for one that is made `afresh`.
        """
        cache = os.path.join(self._cache_folder, f"{zlib.crc32(os.fsencode(project.root)):08x}.json")
        key = [project.root, *sorted(self._telltales)]
        with suppress(ValueError, KeyError, TypeError):
            if not afresh and (cached := json.loads(read_small_file(cache)))["key"] == key:
                return [folder for folder in cached["folders"] if not _is_repository(folder)]
        folders = sorted(self._walk(project.root, deadline))
        with suppress(OSError):
            os.makedirs(os.path.dirname(self._cache_folder), mode=0o700, exist_ok=True)
            os.makedirs(self._cache_folder, mode=0o700, exist_ok=True)
            with open(cache, "w", encoding="utf-8") as file:
                json.dump({"key": key, "folders": folders}, file)
        return folders

    def project_roots(self, top: str, *, thorough: bool = False) -> Iterator[str]:
        """The repositories and marked folders at or below a folder. Inside a project, only a repository is another.

        A query cannot afford to look far for those, so only a `thorough` search does.
        """
        home = home_folder()

        def search(folder: str, depth: int, in_project: bool) -> Iterator[str]:
            names, children = _listing(folder)
            is_repository = ".git" in names
            if folder != home and (is_repository or (not in_project and self.is_marked(folder, names))):
                yield folder
                if is_repository and folder != top:
                    return
                in_project, depth = True, depth if thorough else min(depth, _NESTED_REPOSITORY_DEPTH)
            elif folder not in (top, home) and not BOUNDARY_FILES.isdisjoint(names):
                return
            if not in_project:
                # Someone's repository may well be called `coverage` or `build`.
                skipped = (os.path.join(folder, name) for name in SKIPPED_FOLDERS.intersection(names))
                children = sorted([*children, *filter(_is_repository, skipped)])
            for child in children if depth else ():
                if not os.path.basename(child).startswith("."):
                    yield from search(child, depth - 1, in_project)

        return search(top, _PROJECT_DEPTH, in_project=False)

    def _walk(self, root: str, deadline: float) -> Iterator[str]:
        pending = deque(_listing(root)[1])
        while pending and time.monotonic() < deadline:
            folder = pending.popleft()
            names, children = _listing(folder)
            if BOUNDARY_FILES.isdisjoint(names):
                pending += children
                if not self._telltales.isdisjoint(map(str.lower, names)):
                    yield folder


def _stores_in(folder: str, layout: Layout, project: Project, start: str) -> Iterator[Store]:
    parent, last = os.path.split(folder)
    if last == "*":
        agents = (name for name in names_in(parent) if not name.startswith("."))
        yield from (Store(layout, os.path.join(parent, agent), project, agent) for agent in agents)
    elif layout is not DAILY_LOG or start == project.root or _is_daily_log(folder):
        yield Store(layout, folder, project)


def _is_repository(folder: str) -> bool:
    return not os.path.islink(folder) and os.path.lexists(os.path.join(folder, ".git"))


def _is_daily_log(folder: str) -> bool:
    """`.claude/memory` and its like belong to other layouts."""
    return os.path.basename(os.path.dirname(folder)).lower() not in TOOL_FOLDERS and _has_dated_files(folder)


def _has_dated_files(folder: str) -> bool:
    return any(re.match(r"\d{4}-\d\d-\d\d.*\.md$", name) for name in names_in(folder))


def _listing(folder: str) -> tuple[list[str], list[str]]:
    """All names in the folder, and the paths of the subfolders worth entering."""
    try:
        with os.scandir(folder) as listing:
            children = list(listing)
        entered = (c.path for c in children if c.is_dir(follow_symlinks=False) and c.name not in SKIPPED_FOLDERS)
        return sorted(child.name for child in children), sorted(entered)
    except OSError:
        return [], []
