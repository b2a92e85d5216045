"""Find the stores inside a project, and the projects below a folder."""

import json
import math
import os
import re
import time
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from memsearch.config import home_folder
from memsearch.paths import names_in, small_bytes, spellings
from memsearch.projects.identity import SKIPPED_FOLDERS, Project, is_boundary, list_folder, marker_of
from memsearch.projects.repository import is_repository
from memsearch.stores import ARCHIVE_FOLDER, Layout
from memsearch.stores.layouts import DAILY_LOG, NESTED_MEMORY, PROJECT_LAYOUTS
from memsearch.stores.sources import Store, as_on_disk

# Folders of pages and prompts, which are named for their subject.
_DOCUMENT_FOLDERS = frozenset({
    "doc", "docs", "documentation", "content", "guides", "pages", "posts", "reference", "references", "site", "website",
    "wiki", "agents", "commands", "prompts", "templates", "examples",
})  # fmt: skip
_MEMORY_FOLDER_ENDINGS = ("memory", "memories", "lessons", "learnings")
_TOOL_STORES = frozenset(layout.folder for layout in PROJECT_LAYOUTS if layout.folder.startswith("."))
# A path modulo this names its cache file, which saves loading hashlib.
_LARGE_PRIME = 1_000_000_000_000_000_003
_PROJECT_DEPTH = 4
_NESTED_REPOSITORY_DEPTH = 2


class StoreFinder:
    """Looks for these layouts. A folder is examined only if it holds a name with which one of them starts."""

    def __init__(self, layouts: Sequence[Layout], cache_folder: str) -> None:
        self._layouts = [(layout, *layout.folder.partition("/")[::2]) for layout in layouts]
        self._cache_folder = os.path.join(cache_folder, "folders")
        self._first_names = {
            name.lower() for layout, first, _ in self._layouts for name in ([first] if first else layout.names)
        }

    def stores_at(self, folder: str, project: Project, names: Sequence[str] | None = None) -> Iterator[Store]:
        """The stores of layouts that start in this one folder."""
        present = [name for name in (names or names_in(folder)) if name.lower() in self._first_names]
        is_root, listing = folder == project.root, cache(names_in)
        # `docs/agents.md` is a page about agents, so among documents only the usual spelling is an instruction file.
        exactly = _holds_documents(folder, project)
        for layout, first, rest in self._layouts:
            if (layout.root_only and not is_root) or (layout is NESTED_MEMORY and is_root):
                continue
            if first:
                for name in spellings(first, present):
                    yield from _stores_in(os.path.join(folder, name), rest, layout, project, listing)
            elif named := tuple(s for n in layout.names for s in spellings(n, present) if s == n or not exactly):
                # In a folder that is named for memory, MEMORY.md is the index of the files beside it.
                is_index = layout is NESTED_MEMORY and os.path.basename(folder).lower().endswith(_MEMORY_FOLDER_ENDINGS)
                yield Store(layout._replace(names=named, suffixes=(".md",) if is_index else ()), folder, project)
            elif layout.suffixes:
                yield Store(layout, folder, project)

    def is_marked(self, folder: str, names: Sequence[str]) -> bool:
        """Whether a marker or a memory layout makes the folder a project. An empty folder is no marker."""
        markers = (os.path.join(folder, name) for name in names if marker_of(name) and name != ".git")
        if any(os.path.isfile(path) or names_in(path) for path in markers) or is_repository(folder):
            return True
        for store in self.stores_at(folder, Project(folder, "", folder), names):
            layout = store.layout
            # A folder that is merely called `memory` does not count.
            is_there = _has_dated_files(store.folder) if layout is DAILY_LOG else _exists(store)
            if is_there and layout.marks_project and (layout.folder or layout.names):
                return True
        return False

    def subfolders(self, project: Project, *, afresh: bool, deadline: float = math.inf) -> list[str]:
        """The folders below the root in which a layout may start. A walk is too slow for a query, so it is cached.

        What a walk has not reached by the `deadline` of `time.monotonic` waits for one that is made `afresh`.
        """
        digest = int.from_bytes(os.fsencode(project.root)) % _LARGE_PRIME
        cached_at = os.path.join(self._cache_folder, f"{digest:x}.json")
        key = [project.root, *sorted(self._first_names)]
        with suppress(ValueError, KeyError, TypeError):
            if not afresh and (cached := json.loads(small_bytes(cached_at)))["key"] == key:
                return [folder for folder in cached["folders"] if not is_repository(folder)]
        folders = sorted(set(self._walk(project, deadline)) - {project.root})
        with suppress(OSError):
            os.makedirs(os.path.dirname(self._cache_folder), mode=0o700, exist_ok=True)
            os.makedirs(self._cache_folder, mode=0o700, exist_ok=True)
            with open(cached_at, "w", encoding="utf-8") as file:
                json.dump({"key": key, "folders": folders}, file)
        return folders

    def project_roots(self, top: str, *, thorough: bool = False) -> Iterator[str]:
        """The repositories and marked folders at or below a folder. Inside a project, only a repository is another.

        A query cannot afford to look far for those, so only a `thorough` search does.
        """
        home = home_folder()

        def search(folder: str, depth: int, in_project: bool) -> Iterator[str]:
            names, children = list_folder(folder)
            is_checkout = ".git" in names and is_repository(folder)
            if folder != home and (is_checkout or (not in_project and self.is_marked(folder, names))):
                yield folder
                if is_checkout and folder != top:
                    return
                in_project, depth = True, depth if thorough else min(depth, _NESTED_REPOSITORY_DEPTH)
            elif folder not in (top, home) and is_boundary(folder, names):
                return
            if not in_project:
                # Someone's repository may well be called `coverage` or `build`.
                skipped = (os.path.join(folder, name) for name in SKIPPED_FOLDERS.intersection(names))
                children = sorted([*children, *(f for f in skipped if is_repository(f) and not os.path.islink(f))])
            for child in children if depth else ():
                if not os.path.basename(child).startswith("."):
                    yield from search(child, depth - 1, in_project)

        return search(top, _PROJECT_DEPTH, in_project=False)

    def _walk(self, project: Project, deadline: float) -> Iterator[str]:
        read_whole: set[str] = set()
        for folder, names in folders_of(project.root, deadline, skipping=read_whole):
            if self._first_names.isdisjoint(map(str.lower, names)):
                continue
            for store in self.stores_at(folder, project, names):
                layout = store.layout
                if _exists(store) or (layout.editable and os.path.isdir(store.archive_folder)):
                    yield folder
                    if layout is DAILY_LOG or (layout.suffixes and layout.folder in _TOOL_STORES):
                        read_whole.add(store.folder)


def folders_of(root: str, deadline: float = math.inf, skipping: Container[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """The folders of a project in which memory may be, nearest first, each with the names in it."""
    pending = deque([root])
    while pending and time.monotonic() < deadline:
        if (folder := pending.popleft()) not in skipping:
            names, children = list_folder(folder)
            if folder == root or not (is_boundary(folder, names) or holds_no_memory(folder, names)):
                yield folder, names
                pending += children


def holds_no_memory(folder: str, names: Iterable[str]) -> bool:
    """An archive, a skill, or a tool's folder of skills or plugins. What those hold was installed, not learned."""
    parent, name = os.path.split(folder)
    is_installed = name.lower() in ("skills", "skill", "plugins") and os.path.basename(parent).startswith(".")
    if is_installed or name == ARCHIVE_FOLDER:
        return True
    if name.startswith(".") and name.lower().endswith(_MEMORY_FOLDER_ENDINGS):
        # There a SKILL.md tells the agent how to keep the memory beside it.
        return False
    return "SKILL.md" in names or (os.path.basename(parent).lower() == "skills" and bool(spellings("SKILL.md", names)))


def _stores_in(
    folder: str, rest: str, layout: Layout, project: Project, listing: Callable[[str], list[str]]
) -> Iterator[Store]:
    """`rest` is what remains of the layout's folder."""
    part, _, after = rest.partition("/")
    if rest == "*":
        agents = (name for name in listing(folder) if not name.startswith("."))
        yield from (Store(layout, os.path.join(folder, agent), project, agent) for agent in agents)
    elif part:
        # A store that git dropped for being empty may still have an archive.
        for name in spellings(part, listing(folder)) or ([part] if layout.editable or part == ".." else []):
            yield from _stores_in(os.path.normpath(os.path.join(folder, name)), after, layout, project, listing)
    elif layout is not DAILY_LOG or os.path.dirname(folder) == project.root or _is_daily_log(folder):
        yield Store(as_on_disk(layout, listing(folder)) if layout.names else layout, folder, project)


def _exists(store: Store) -> bool:
    if store.layout.names:
        return any(os.path.isfile(os.path.join(store.folder, name)) for name in store.layout.names)
    return os.path.isdir(store.folder)


def _holds_documents(folder: str, project: Project) -> bool:
    """Outside git the root's own name counts too, or a `docs/` folder would pass for a project."""
    top = project.root if project.git_folder else os.path.dirname(project.root)
    return not _DOCUMENT_FOLDERS.isdisjoint(folder[len(top) :].lower().split(os.sep))


def _is_daily_log(folder: str) -> bool:
    """Below the root, `memory/` is more often code. `.claude/memory` and its like belong to other layouts."""
    return "/".join(folder.lower().split(os.sep)[-2:]) not in _TOOL_STORES and _has_dated_files(folder)


def _has_dated_files(folder: str) -> bool:
    return any(re.match(r"\d{4}-\d\d-\d\d.*\.md$", name) for name in names_in(folder))
