"""Claude Code: its instructions and rules, its auto memory, and the memory of its subagents.

It loads the top of MEMORY.md, and finds other files by the links there. A project's auto memory is in the home folder,
under a slug of the folder in which Claude ran. A slug cannot be turned back into a path, so a store is tied to a
project only when all the folders that fit its slug are that project's.
"""

import os
import sys
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import cache

from memsearch.config import folder_from_environment, home_folder
from memsearch.errors import Problem
from memsearch.paths import is_inside, lineage, names_in, read_setting, small_bytes, spellings
from memsearch.projects.identity import Project, unplaced_project
from memsearch.projects.repository import is_repository, worktrees
from memsearch.stores import INDEX, Format, Layout, LoadLimit, instructions
from memsearch.stores.sources import HomeSearch, Store, Tool, home_store, may_follow, refusal

_LOCK_SECONDS = 3600
# Past this length Claude Code cuts a slug and adds a hash.
_LONGEST_SLUG = 200


class _ClaudeFormat(Format):
    limit = global_limit = LoadLimit("Claude Code", 25_000, lines=200, skips_comments=True)
    needs_index = True
    facts_folder = ""

    def file_name(self, kind: str) -> str:
        return INDEX if kind == "note" else super().file_name(kind)


CLAUDE_FORMAT = _ClaudeFormat(any=5, fact=2)
AUTO_MEMORY = Layout("claude-auto-memory", format=CLAUDE_FORMAT, loaded_by="claude", editable=True)
_MEMORY = Layout("claude-memory", ".claude/memory", format=CLAUDE_FORMAT, editable=True)
_SUBAGENTS = Layout("claude-agent-memory", ".claude/agent-memory/*", format=CLAUDE_FORMAT, editable=True)
_RULES = Layout("claude-rules", ".claude/rules", kind="rule", loaded_by="claude")


def _home_stores(search: HomeSearch) -> Iterator[Store]:
    home = claude_folder()
    for folder in (home, managed_claude_folder()):
        yield home_store(instructions("", "CLAUDE.md")._replace(loaded_by="claude"), folder)
    yield home_store(_RULES, home, "rules")
    yield home_store(_MEMORY, home, "memory")
    for agent in names_in(os.path.join(home, "agent-memory")):
        yield home_store(_SUBAGENTS, home, "agent-memory", agent)._replace(agent=agent)
    yield from _auto_memory_stores(search)


TOOL = Tool(
    instructions(".claude", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
    _RULES,
    _MEMORY,
    _SUBAGENTS,
    _SUBAGENTS._replace(folder=".claude/agent-memory-local/*"),
    home=_home_stores,
    variables=["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"],
)


def claude_folder() -> str:
    return folder_from_environment("CLAUDE_CONFIG_DIR", ".claude")


def managed_claude_folder(platform: str = sys.platform) -> str:
    """Where an organisation puts the CLAUDE.md that all users of a machine get."""
    if platform == "win32":
        return os.environ.get("PROGRAMFILES", r"C:\Program Files") + r"\ClaudeCode"
    return "/Library/Application Support/ClaudeCode" if platform == "darwin" else "/etc/claude-code"


def instructions_above(project: Project | None) -> Iterator[Store]:
    """Claude Code also loads the instructions of the folders above a project."""
    home = home_folder()
    for folder in lineage(project.root)[1:] if project else [home]:
        if is_inside(folder, home) and (folder == home or not is_repository(folder)):
            yield home_store(instructions("", "CLAUDE.md", "CLAUDE.local.md"), folder)


def loading_hint(store: Store, imported: Container[str]) -> str | None:
    """What the user must do before Claude Code loads this store. `imported` has the paths that some file imports."""
    if store.layout != _MEMORY or store.in_home:
        return None
    indexes = (os.path.join(store.folder, name) for name in (INDEX, *spellings(INDEX, names_in(store.folder))))
    if any(os.path.realpath(index) in imported for index in indexes):
        return None
    folder = _MEMORY.folder
    return f"Claude Code does not load {folder}/ by itself; to have it do so, put @{folder}/{INDEX} in CLAUDE.md"


def busy_with(store: Store) -> str | None:
    """Why the store must be left alone just now. Any store is asked, since others can be made to share Claude's folder.

    Claude Code leaves its lock behind as the date of its last dream. The lock holds for an hour at most, and only
    while the process that it names lives.
    """
    lock = os.path.join(store.folder, ".consolidate-lock")
    try:
        if abs(time.time() - os.stat(lock).st_mtime) > _LOCK_SECONDS:
            return None
        # Windows has no harmless signal, so there the hour alone decides.
        if os.name == "posix" and (holder := small_bytes(lock).strip()).isdigit():
            with suppress(PermissionError):
                os.kill(int(holder), 0)
    except (OSError, OverflowError, ValueError):
        return None
    return "its own tool is consolidating it"


def _auto_memory_stores(search: HomeSearch) -> Iterator[Store]:
    """A folder that the settings have replaced or switched off is still searched, but Claude no longer loads it."""
    users = _AutoMemory().overridden_by(os.path.join(claude_folder(), "settings.json"))
    by_root: dict[str, _AutoMemory] = {}
    for project in search.projects:
        shared, local = (os.path.join(project.root, ".claude", f"settings{end}.json") for end in ("", ".local"))
        by_root[project.root] = users.overridden_by(shared).overridden_by(local)

    def layout_for(project: Project | None, folder: str | None) -> Layout:
        settings = by_root.get(project.root, users) if project else users
        is_off = not settings.enabled or os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
        is_loaded = not is_off and settings.folder == folder
        return AUTO_MEMORY if is_loaded else AUTO_MEMORY._replace(loaded_by="", switched_off=is_off)

    if users.folder:
        yield home_store(layout_for(search.current, users.folder), users.folder)
    for project in search.projects:
        if (own := by_root[project.root]).folder and own.chosen_in != users.chosen_in:
            store = Store(layout_for(project, own.folder), own.folder, project)
            if may_follow(os.path.realpath(own.folder), store):
                yield store
            else:
                search.problems.append(Problem("leaves-project", own.chosen_in, refusal("autoMemoryDirectory", store)))
    current_name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") if os.environ.get("CLAUDE_CONFIG_DIR") else None
    for store in slug_stores(AUTO_MEMORY, os.path.join(claude_folder(), "projects"), search, current_name):
        yield store._replace(layout=layout_for(store.project, None))


class _AutoMemory:
    """What Claude Code's settings say of its auto memory. Each file overrides those read before it."""

    def __init__(self, enabled: bool = True, folder: str | None = None, chosen_in: str = "") -> None:
        self.enabled, self.folder, self.chosen_in = enabled, folder, chosen_in

    def overridden_by(self, path: str) -> "_AutoMemory":
        if not isinstance(settings := read_setting(path), dict):
            return self
        enabled = settings.get("autoMemoryEnabled", self.enabled) is not False
        folder = str(settings.get("autoMemoryDirectory"))
        if "\0" not in folder and os.path.isabs(folder := os.path.expanduser(folder)):
            return _AutoMemory(enabled, os.path.normpath(folder), path)
        return _AutoMemory(enabled, self.folder, self.chosen_in)


def slug(path: str) -> str:
    """A hyphen for each UTF-16 unit that is no ASCII letter or digit, and so two for an emoji."""
    return _in_utf16_units(path).encode("ascii", "replace").translate(_slug_table()).decode()


@cache
def _slug_table() -> bytes:
    return bytes(byte if bytes([byte]).isalnum() else ord("-") for byte in range(256))


def _in_utf16_units(path: str) -> str:
    return path if path.isascii() else "".join("--" if character > "\uffff" else character for character in path)


def slug_stores(layout: Layout, parent: str, search: HomeSearch, current_name: str | None = None) -> list[Store]:
    """Those that are loaded for a whole project come first. `current_name` is known to be the current project's."""
    if not (names := names_in(parent)):
        return []
    matcher, stores = _SlugMatcher(search), []
    for name in names:
        folder = os.path.join(parent, name, "memory")
        if name == current_name and search.current:
            stores.append(Store(layout, folder, search.current, in_home=True))
        elif tie := matcher.tie(name, folder):
            place, project = tie
            kept_for = None if place in (project.main_root, project.git_folder) else place
            stores.append(Store(layout, folder, project, in_home=True, kept_for=kept_for))
        else:
            stores.append(Store(layout, folder, unplaced_project(folder, name), in_home=True))
    return sorted(stores, key=lambda store: store.kept_for is not None)


class _SlugMatcher:
    def __init__(self, search: HomeSearch) -> None:
        self._search = search
        self._by_key = {project.key: project for project in reversed(search.projects)}
        self._places = {place: project for project in reversed(search.projects) for place in _places_of(project)}
        self._slugs = {place: _comparable(place)[:_LONGEST_SLUG] for place in self._places}
        self._starts = tuple(self._slugs.values())
        self._listing: Callable[[str], list[str]] = cache(names_in)

    def tie(self, name: str, store: str) -> tuple[str, Project] | None:
        """The folder for which the store was kept, and its project."""
        wanted = _comparable(name)
        if not wanted.startswith(self._starts) or not os.path.isdir(store):
            return None
        near = [place for place, start in self._slugs.items() if wanted.startswith(start)]
        exact = [
            place for place in near if self._slugs[place] == wanted[:_LONGEST_SLUG] and _underscores_match(name, place)
        ]
        whole_name = slug(exact[0]) if exact and len(name) > _LONGEST_SLUG else name
        top = lineage(near[0])[-1]
        fitting = {folder: self._owner(folder) for folder in self._fitting(top, whole_name[len(top) :])}
        if len({project.key if project else folder for folder, project in fitting.items()}) > 1:
            if exact:
                message = f"ambiguous: it could belong to {' or '.join(fitting)}, so it is searched only with --all"
                self._search.problems.append(Problem("ambiguous-store", store, message))
            return None
        if fitting:
            folder = next((folder for folder in fitting if folder in exact), min(fitting))
            return (folder, project) if (project := fitting[folder]) else None
        if exact:
            return (exact[0], self._places[exact[0]]) if len({self._places[p].key for p in exact}) == 1 else None
        return next(filter(None, (self._gone_subfolder(place, name) for place in near)), None)

    def _owner(self, folder: str) -> Project | None:
        if folder in self._places:
            return self._places[folder]
        project = self._search.enclosing(folder)
        return self._by_key.get(project.key) if project else None

    def _gone_subfolder(self, place: str, name: str) -> tuple[str, Project] | None:
        """A removed worktree in a folder such as `.claude/worktrees`, or a subfolder that moved with its project."""
        project, rest = self._places[place], name[len(slug(place)) :]
        is_worktree = rest.startswith("--") and "worktrees-" in rest
        has_moved = (
            place in project.former_roots and rest.startswith("-") and any(self._fitting(project.root, rest[1:]))
        )
        return (os.path.join(place, rest[1:]), project) if is_worktree or has_moved else None

    def _fitting(self, folder: str, wanted: str) -> Iterator[str]:
        """The folders below this one whose paths from it have that slug."""
        for name in self._listing(folder):
            if name[0] != wanted[:1] and wanted[:1] != "-":
                continue
            length = len(spelt := slug(name))
            if wanted[length : length + 1] in ("", "-") and spelt == slug(part := wanted[:length]):
                child = os.path.join(folder, name)
                if not _underscores_match(part, name):
                    continue
                if length < len(wanted):
                    yield from self._fitting(child, wanted[length + 1 :])
                elif os.path.isdir(child) and os.path.realpath(child) == child:
                    yield child


def _places_of(project: Project) -> Iterator[str]:
    yield from project.former_roots
    if project.git_folder:
        yield from worktrees(project.git_folder)
        if project.is_bare:
            yield project.git_folder
    yield from (project.main_root, project.root)


def _comparable(path_or_slug: str) -> str:
    """Windows spells a drive's letter in either case."""
    spelt = slug(path_or_slug)
    return spelt[:1].lower() + spelt[1:]


def _underscores_match(store_name: str, path: str) -> bool:
    """Some releases left `_` in a slug. Such a name fits only a folder that has one there too."""
    return all(kept != "_" or own == "_" for kept, own in zip(store_name, _in_utf16_units(path), strict=False))
