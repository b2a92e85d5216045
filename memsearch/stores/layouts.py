"""The list of all tools, `TOOLS`, with the layouts of those that need no module, and the user's own layouts."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memsearch.config import Config, folder_from_environment, home_folder
from memsearch.errors import MemsearchError
from memsearch.parsing import KINDS, SCOPES
from memsearch.paths import names_a_folder, names_in, read_setting
from memsearch.projects.identity import unplaced_project
from memsearch.stores import (
    DOCUMENT_SUFFIXES,
    INDEX,
    Format,
    Layout,
    LoadLimit,
    bmad,
    claude,
    codex,
    instructions,
    serena,
    swust,
)
from memsearch.stores.sources import HomeSearch, Source, Store, Tool, home_store

if TYPE_CHECKING:
    from memsearch.stores.templates import NewEntry


class _AgentMemoryFormat(Format):
    """One agent's log of patterns and actions, each under the time when it was learned."""

    most_entries = 50
    # The parser knows this sentence by its digest, so that it is never taken for memory.
    log_header = (
        "# Agent Memory: {name}\n\n## Purpose\n\nWhat this agent has learned in this project.\n\n## Learnings\n"
    )

    def render(self, entry: "NewEntry", lines: Sequence[str]) -> str:
        from memsearch.stores.templates import agent_record

        return agent_record(entry)


class _LearningsFormat(Format):
    """Numbered records, whose fields are subsections."""

    log_header = "# Learnings"

    def file_name(self, kind: str) -> str:
        return "LEARNINGS.md"

    def render(self, entry: "NewEntry", lines: Sequence[str]) -> str | None:
        from memsearch.stores.templates import numbered_record

        # A record's id is made of its date.
        return numbered_record(entry, entry.moment, lines) if entry.moment else None


AGENT_MEMORY = Layout("agent-memory", ".agent-memory", format=_AgentMemoryFormat(), editable=True, per_file=True)
DAILY_LOG = Layout("daily-log", "memory", sessions="daily-logs", provisional=("dreaming/", "dreams.md"))
# No tool is known to own a MEMORY.md below the root, so it is only read.
NESTED_MEMORY = Layout("nested-memory", "", (INDEX,), suffixes=(), marks_project=False)
OWN_STORE = Layout("memsearch", format=bmad.BMAD_FORMAT, editable=True)
_COPILOT = instructions("", "copilot-instructions.md", name="copilot-instructions")
_WINDSURF = instructions("", "global_rules.md", name="windsurf-rules")
_KIRO = Layout("kiro-steering", ".kiro/steering", kind="rule")
_ASSISTANT = Layout("", names=(INDEX, "USER.md"), suffixes=())


def _gemini_stores(search: HomeSearch) -> Iterator[Store]:
    """Gemini CLI keeps a folder for each project, and a list of the roots that they are for."""
    parent = os.path.join(gemini_folder(), "tmp")
    if names := names_in(parent):
        layout = Layout("gemini-memory", loaded_by="gemini", provisional=("skills/",))
        ids = read_setting(os.path.join(gemini_folder(), "projects.json"), "projects")
        roots = {str(name): root for root, name in ids.items()} if isinstance(ids, dict) else {}
        owners = {root: p for p in reversed(search.projects) for root in (*p.former_roots, p.main_root, p.root)}
        for name in names:
            folder, root = os.path.join(parent, name, "memory"), roots.get(name, "")
            project = owners.get(root)
            kept_for = root if project and root != project.root else None
            yield Store(layout, folder, project or unplaced_project(folder, name), in_home=True, kept_for=kept_for)
    yield home_store(instructions("", "GEMINI.md", *gemini_instructions().names), gemini_folder())


def _qwen_stores(search: HomeSearch) -> Iterator[Store]:
    """Qwen Code names a project's store as Claude Code does."""
    yield from claude.slug_stores(Layout("qwen-memory"), os.path.join(home_folder(), ".qwen", "projects"), search)
    yield home_store(instructions("", "QWEN.md"), home_folder(), ".qwen")


def _openclaw_stores(search: HomeSearch) -> Iterator[Store]:
    """Each profile has a folder, and each of its agents a workspace."""
    home, personal = home_folder(), not search.config.personal
    profiles = [os.path.join(home, name) for name in names_in(home) if name.startswith(".openclaw-")]
    chosen: list[object] = [os.environ.get("OPENCLAW_WORKSPACE_DIR")]
    for profile in filter(os.path.isdir, (folder_from_environment("OPENCLAW_STATE_DIR", ".openclaw"), *profiles)):
        chosen += (os.path.join(profile, name) for name in names_in(profile) if name.partition("-")[0] == "workspace")
        if isinstance(agents := read_setting(os.path.join(profile, "openclaw.json"), "agents"), dict):
            listed = agents["list"] if isinstance(agents.get("list"), list) else []
            chosen += (agent.get("workspace") for agent in (agents.get("defaults"), *listed) if isinstance(agent, dict))
    folders = (os.path.expanduser(folder) for folder in chosen if isinstance(folder, str) and "\0" not in folder)
    for workspace in dict.fromkeys(map(os.path.normpath, filter(os.path.isabs, folders))):
        yield home_store(_ASSISTANT._replace(name="openclaw", personal=personal), workspace)
        yield home_store(DAILY_LOG._replace(personal=personal), workspace, "memory")


def _hermes_stores(search: HomeSearch) -> Iterator[Store]:
    if os.path.isdir(home := folder_from_environment("HERMES_HOME", ".hermes")):
        profiles = os.path.join(home, "profiles")
        layout = _ASSISTANT._replace(name="hermes", personal=not search.config.personal)
        for folder in (home, *(os.path.join(profiles, name) for name in names_in(profiles))):
            yield home_store(layout, folder, "memories")


# Where two layouts reach one file, the earlier one names its role.
TOOLS = (
    Tool(instructions("", "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md")),
    Tool(AGENT_MEMORY),
    bmad.TOOL,
    swust.TOOL,
    claude.TOOL,
    Tool(home=lambda search: [home_store(OWN_STORE, search.config.folders.own_store)]),
    codex.TOOL,
    Tool(instructions(".gemini", "GEMINI.md"), home=_gemini_stores, variables=["GEMINI_CLI_HOME"]),
    Tool(instructions(".qwen", "QWEN.md", "QWEN.local.md"), home=_qwen_stores),
    Tool(
        home=lambda search: [
            home_store(instructions("", "AGENTS.md"), folder_from_environment("XDG_CONFIG_HOME", ".config"), "opencode")
        ],
        variables=["XDG_CONFIG_HOME"],
    ),
    Tool(
        _COPILOT._replace(folder=".github"),
        Layout("copilot-instructions", ".github/instructions", kind="rule"),
        home=lambda search: [home_store(_COPILOT, folder_from_environment("COPILOT_HOME", ".copilot"))],
        variables=["COPILOT_HOME"],
    ),
    Tool(
        Layout("cursor-rules", ".cursor/rules", suffixes=(".mdc", ".md"), kind="rule", loaded_by="cursor"),
        instructions("", ".cursorrules", name="cursor-rules"),
    ),
    Tool(instructions("", ".clinerules", name="cline-rules"), Layout("cline-rules", ".clinerules", kind="rule")),
    Tool(
        instructions("", ".windsurfrules", name="windsurf-rules"),
        Layout("windsurf-rules", ".windsurf/rules", kind="rule"),
        Layout("windsurf-rules", ".devin/rules", kind="rule"),
        home=lambda search: [home_store(_WINDSURF, home_folder(), ".codeium", "windsurf", "memories")],
    ),
    Tool(_KIRO, home=lambda search: [home_store(_KIRO, home_folder(), ".kiro", "steering")]),
    Tool(Layout("root-memory", "", (INDEX,), suffixes=(), format=Format(any=7), editable=True, root_only=True)),
    Tool(Layout("jules", ".jules", kind="lesson", split="section", editable=True, per_file=True)),
    Tool(Layout("learnings", ".learnings", kind="lesson", format=_LearningsFormat(lesson=3), editable=True)),
    Tool(Layout("tasks-lessons", "tasks", ("lessons.md",), (), kind="lesson", format=Format(lesson=2), editable=True)),
    serena.TOOL,
    Tool(Layout("memory-bank", "memory-bank", kind="context")),
    Tool(Layout("solutions", "docs/solutions", kind="lesson", split="file", summary="")),
    Tool(Layout("sisyphus", ".sisyphus/notepads")),
    Tool(Layout("dot-memory", ".memory", marks_project=False, skipped=("SKILL.md",))),
    Tool(NESTED_MEMORY),
    Tool(DAILY_LOG, home=_openclaw_stores, variables=["OPENCLAW_STATE_DIR", "OPENCLAW_WORKSPACE_DIR"]),
    Tool(DAILY_LOG._replace(folder=".memsearch/memory")),
    Tool(home=_hermes_stores, variables=["HERMES_HOME"]),
)
# Instructions come before memory.
PROJECT_LAYOUTS = sorted((layout for tool in TOOLS for layout in tool.layouts), key=lambda each: each.kind != "rule")
TOOL_FOLDERS = frozenset(layout.folder.partition("/")[0] for layout in PROJECT_LAYOUTS if layout.folder.startswith("."))
# Whatever starts memsearch later has to pass these on.
STORE_VARIABLES = sorted(variable for tool in TOOLS for variable in tool.variables)


def home_stores(search: HomeSearch, targets: Sequence[str]) -> Iterator[Store]:
    """Every store outside a repository. `targets` are the files and folders that `distill --to` has made global."""
    for tool in TOOLS:
        yield from tool.home(search)
    for layout in configured_layouts(search.config):
        if os.path.isabs(layout.folder):
            yield Store(layout, os.path.normpath(layout.folder), in_home=True)
    yield from map(target_store, filter(None, (search.config.target, *targets)))
    yield from claude.instructions_above(search.current)


def target_store(path: str) -> Store:
    """A folder or a single file that the user chose for global memory."""
    if names_a_folder(path):
        return Store(OWN_STORE, path, in_home=True)
    folder, name = os.path.split(path)
    return Store(OWN_STORE._replace(names=(name,), suffixes=()), folder, in_home=True)


def load_limit(source: Source) -> LoadLimit | None:
    """How much of this file its agent loads, if it loads only so much."""
    if source.importer or source.archived:
        return None
    if source.relative.lower() in codex.INSTRUCTION_FILES:
        return codex.INSTRUCTION_LIMIT
    own = source.store.layout.format
    return (own.limit if source.project else own.global_limit) if source.is_main_index else None


def gemini_folder() -> str:
    return os.path.join(folder_from_environment("GEMINI_CLI_HOME"), ".gemini")


def skill_folders() -> list[str]:
    """Where the user's agents load skills. Claude Code has its own, the others share one, and Cursor reads both."""
    shared, cursor = (os.path.join(home_folder(), name) for name in (".agents", ".cursor"))
    folders = [claude.claude_folder()] if os.path.isdir(claude.claude_folder()) else []
    if any(map(os.path.isdir, (codex.codex_folder(), gemini_folder(), shared))):
        folders.append(shared)
    return [os.path.join(folder, "skills") for folder in folders or [cursor if os.path.isdir(cursor) else shared]]


def gemini_instructions(folder: str | None = None) -> Layout:
    """Gemini CLI lets the user, or a project in its own `.gemini` folder, rename the instruction files."""
    settings = os.path.join(folder or gemini_folder(), "settings.json")
    chosen = read_setting(settings, "context", "fileName") or read_setting(settings, "contextFileName")
    names = [name for name in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(name, str)]
    return instructions("", *(name for name in names if name == os.path.basename(name)))


def configured_layouts(config: Config) -> list[Layout]:
    """The user's own. One whose folder is absolute is global memory; the others are looked for in each project."""
    layouts = [_included(pattern) for pattern in config.include]
    for settings in config.layouts:
        for key, known in (("kind", KINDS), ("scope", SCOPES)):
            if key in settings and settings[key] not in known:
                raise MemsearchError(f"{config.folders.config_file}: layout.{key} must be one of: {', '.join(known)}")
        options = {name: value for name, value in settings.items() if name != "files"}
        folder = _tidy(settings["folder"])
        layouts.append(Layout(**options)._replace(folder=folder, globs=settings.get("files", ()), root_only=not folder))
    return layouts


def _included(pattern: str) -> Layout:
    parts = _tidy(pattern).split("/")
    fixed = next((count for count, part in enumerate(parts) if set(part) & set("*?[")), len(parts))
    layout = Layout("included", root_only=True, marks_project=False)
    if fixed < len(parts):
        return layout._replace(folder="/".join(parts[:fixed]), globs=("/" + "/".join(parts[fixed:]),))
    if parts[-1].lower().endswith(DOCUMENT_SUFFIXES):
        return layout._replace(folder="/".join(parts[:-1]), names=(parts[-1],), suffixes=())
    return layout._replace(folder="/".join(parts))


def _tidy(path: str) -> str:
    tidy = os.path.normpath(os.path.expanduser(path)).replace(os.sep, "/")
    return "" if tidy == "." else tidy
