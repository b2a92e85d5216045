"""Every store outside a repository: global memory, and what agents keep for a project in the home folder."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache

from memsearch.config import Config, folder_from_environment, home_folder
from memsearch.errors import Problem
from memsearch.paths import is_inside, lineage, names_a_folder, names_in, read_setting
from memsearch.projects.git_files import is_repository
from memsearch.projects.identity import Project, unplaced_project
from memsearch.stores import layouts as catalog
from memsearch.stores.in_project import as_on_disk
from memsearch.stores.layouts import Layout, configured_layouts, files
from memsearch.stores.sources import Owners, Store, may_follow, refusal
from memsearch.stores.swust import mimo_stores, swust_root, swust_stores

# A layout, and the folder of one store in it.
Place = tuple[Layout, str]
# Each moves a store or switches it off, so whatever starts memsearch later has to pass it on.
STORE_VARIABLES = (
    "BMAD_PLUS_BRAIN", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME",
    "GEMINI_CLI_HOME", "HERMES_HOME", "MIMOCODE_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_WORKSPACE_DIR", "SERENA_HOME",
    "SWUST_CODE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
)  # fmt: skip


def claude_folder() -> str:
    return folder_from_environment("CLAUDE_CONFIG_DIR", ".claude")


def managed_claude_folder(platform: str = sys.platform) -> str:
    """Where an organisation puts the CLAUDE.md that all users of a machine get."""
    if platform == "win32":
        return os.environ.get("PROGRAMFILES", r"C:\Program Files") + r"\ClaudeCode"
    return "/Library/Application Support/ClaudeCode" if platform == "darwin" else "/etc/claude-code"


def codex_folder() -> str:
    return folder_from_environment("CODEX_HOME", ".codex")


def gemini_folder() -> str:
    return os.path.join(folder_from_environment("GEMINI_CLI_HOME"), ".gemini")


def skill_folders() -> list[str]:
    """Where the user's agents load skills. Claude Code has its own, the others share one, and Cursor reads both."""
    shared, cursor = (os.path.join(home_folder(), name) for name in (".agents", ".cursor"))
    folders = [claude_folder()] if os.path.isdir(claude_folder()) else []
    if any(map(os.path.isdir, (codex_folder(), gemini_folder(), shared))):
        folders.append(shared)
    return [os.path.join(folder, "skills") for folder in folders or [cursor if os.path.isdir(cursor) else shared]]


def gemini_instructions(folder: str | None = None) -> Layout:
    """Gemini CLI lets the user, or a project in its own `.gemini` folder, rename the instruction files."""
    settings = os.path.join(folder or gemini_folder(), "settings.json")
    chosen = read_setting(settings, "context", "fileName") or read_setting(settings, "contextFileName")
    names = [name for name in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(name, str)]
    return files("instructions", "", *(name for name in names if name == os.path.basename(name)))


def home_stores(config: Config, owners: Owners, brain: str | None, targets: Sequence[str]) -> Iterator[Store]:
    """Their folders need not exist. A store that belongs to none of the owners comes with an unplaced project."""
    listing = cache(names_in)

    def stores_at(*places: Place) -> Iterator[Store]:
        for layout, folder in places:
            yield Store(as_on_disk(layout, listing(folder)) if layout.names else layout, folder, in_home=True)

    if brain:
        yield Store(catalog.BRAIN, brain, in_home=True)
    yield from swust_stores(swust_root(), owners.projects)
    yield from mimo_stores(owners.projects)
    yield from stores_at(*_claude_places())
    yield from _claude_stores(owners)
    yield from _gemini_project_stores(owners.projects)
    yield from _named_by_slug(catalog.QWEN_MEMORY, os.path.join(home_folder(), ".qwen"), owners)
    yield from stores_at(*_fixed_places(config))
    personal = (*_openclaw_places(listing(home_folder())), *_hermes_places())
    yield from stores_at(*((layout._replace(personal=not config.personal), folder) for layout, folder in personal))
    for layout, folder in _chosen_places(config, targets):
        yield Store(layout, os.path.normpath(folder), in_home=True)
    yield from stores_at(*_above(owners.current))


def _claude_places() -> Iterator[Place]:
    home = claude_folder()
    for folder in (home, managed_claude_folder()):
        yield files("instructions", "", "CLAUDE.md")._replace(loaded_by="claude"), folder
    yield catalog.CLAUDE_RULES, os.path.join(home, "rules")
    yield catalog.CLAUDE_MEMORY, os.path.join(home, "memory")


def _claude_stores(owners: Owners) -> Iterator[Store]:
    agents = os.path.join(claude_folder(), "agent-memory")
    for agent in names_in(agents):
        yield Store(catalog.CLAUDE_AGENT_MEMORY, os.path.join(agents, agent), agent=agent, in_home=True)
    yield from _auto_memory_stores(owners)


def _auto_memory_stores(owners: Owners) -> Iterator[Store]:
    """A folder that the settings have replaced or switched off is still searched, but Claude no longer loads it."""
    users = _AutoMemory().overridden_by(os.path.join(claude_folder(), "settings.json"))
    by_root: dict[str, _AutoMemory] = {}
    for project in owners.projects:
        own = users
        for name in ("settings.json", "settings.local.json"):
            own = own.overridden_by(os.path.join(project.root, ".claude", name))
        by_root[project.root] = own

    def layout_for(project: Project | None, folder: str | None) -> Layout:
        settings = by_root.get(project.root, users) if project else users
        is_off = not settings.enabled or os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
        if is_off or settings.folder != folder:
            return catalog.CLAUDE_AUTO_MEMORY._replace(loaded_by="", switched_off=is_off)
        return catalog.CLAUDE_AUTO_MEMORY

    if users.folder:
        yield Store(layout_for(owners.current, users.folder), users.folder, in_home=True)
    for project in owners.projects:
        if (own := by_root[project.root]).folder and own.chosen_in != users.chosen_in:
            store = Store(layout_for(project, own.folder), own.folder, project)
            if may_follow(os.path.realpath(own.folder), store):
                yield store
            else:
                owners.problems.append(Problem("leaves-project", own.chosen_in, refusal("autoMemoryDirectory", store)))
    current_name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") if os.environ.get("CLAUDE_CONFIG_DIR") else None
    for store in _named_by_slug(catalog.CLAUDE_AUTO_MEMORY, claude_folder(), owners, current_name):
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


def _named_by_slug(layout: Layout, tool_folder: str, owners: Owners, current_name: str | None = None) -> list[Store]:
    if not os.path.isdir(parent := os.path.join(tool_folder, "projects")):
        return []
    from memsearch.stores.claude import slug_stores

    return slug_stores(layout, parent, owners, current_name)


def _gemini_project_stores(projects: Sequence[Project]) -> Iterator[Store]:
    parent = os.path.join(gemini_folder(), "tmp")
    if not (names := names_in(parent)):
        return
    ids = read_setting(os.path.join(gemini_folder(), "projects.json"), "projects")
    roots = {str(name): root for root, name in ids.items()} if isinstance(ids, dict) else {}
    owners = {root: p for p in reversed(projects) for root in (*p.former_roots, p.main_root, p.root)}
    for name in names:
        folder, root = os.path.join(parent, name, "memory"), roots.get(name, "")
        project = owners.get(root)
        kept_for = root if project and root != project.root else None
        yield Store(catalog.GEMINI_MEMORY, folder, project or unplaced_project(folder, name), None, True, kept_for)


def _fixed_places(config: Config) -> Iterator[Place]:
    home, codex = home_folder(), codex_folder()
    yield catalog.OWN_STORE, config.folders.own_store
    yield files("instructions", "", "AGENTS.md", "AGENTS.override.md"), codex
    yield catalog.CODEX_MEMORIES, os.path.join(codex, "memories")
    yield files("instructions", "", "GEMINI.md", *gemini_instructions().names), gemini_folder()
    yield files("instructions", "", "QWEN.md"), os.path.join(home, ".qwen")
    opencode = os.path.join(folder_from_environment("XDG_CONFIG_HOME", ".config"), "opencode")
    yield files("instructions", "", "AGENTS.md"), opencode
    copilot = folder_from_environment("COPILOT_HOME", ".copilot")
    yield files("copilot-instructions", "", "copilot-instructions.md"), copilot
    yield files("windsurf-rules", "", "global_rules.md"), os.path.join(home, ".codeium", "windsurf", "memories")
    yield catalog.KIRO, os.path.join(home, ".kiro", "steering")
    serena = os.path.join(folder_from_environment("SERENA_HOME", ".serena"), "memories", "global")
    yield catalog.SERENA._replace(archive=f"../../{catalog.ARCHIVE_FOLDER}"), serena


def _openclaw_places(in_home: Sequence[str]) -> Iterator[Place]:
    """Each profile has a folder, and each of its agents a workspace."""
    profiles = [os.path.join(home_folder(), name) for name in in_home if name.startswith(".openclaw-")]
    chosen: list[object] = [os.environ.get("OPENCLAW_WORKSPACE_DIR")]
    for profile in filter(os.path.isdir, (folder_from_environment("OPENCLAW_STATE_DIR", ".openclaw"), *profiles)):
        chosen += (os.path.join(profile, name) for name in names_in(profile) if name.partition("-")[0] == "workspace")
        if isinstance(agents := read_setting(os.path.join(profile, "openclaw.json"), "agents"), dict):
            listed = agents["list"] if isinstance(agents.get("list"), list) else []
            chosen += (agent.get("workspace") for agent in (agents.get("defaults"), *listed) if isinstance(agent, dict))
    folders = (os.path.expanduser(folder) for folder in chosen if isinstance(folder, str) and "\0" not in folder)
    for workspace in dict.fromkeys(map(os.path.normpath, filter(os.path.isabs, folders))):
        yield catalog.OPENCLAW, workspace
        yield catalog.DAILY_LOG, os.path.join(workspace, "memory")


def _hermes_places() -> Iterator[Place]:
    if os.path.isdir(home := folder_from_environment("HERMES_HOME", ".hermes")):
        profiles = os.path.join(home, "profiles")
        for folder in (home, *(os.path.join(profiles, name) for name in names_in(profiles))):
            yield catalog.HERMES, os.path.join(folder, "memories")


def _chosen_places(config: Config, targets: Sequence[str]) -> Iterator[Place]:
    yield from ((layout, layout.folder) for layout in configured_layouts(config) if os.path.isabs(layout.folder))
    for target in filter(None, (config.target, *targets)):
        if names_a_folder(target):
            yield catalog.OWN_STORE, target
        else:
            yield catalog.OWN_STORE._replace(names=(os.path.basename(target),), suffixes=()), os.path.dirname(target)


def _above(project: Project | None) -> Iterator[Place]:
    """Claude Code also loads the instructions of the folders above a project."""
    home = home_folder()
    for folder in lineage(project.root)[1:] if project else [home]:
        if is_inside(folder, home) and (folder == home or not is_repository(folder)):
            yield files("instructions", "", "CLAUDE.md", "CLAUDE.local.md"), folder
