"""The layouts, as data."""

import os
from typing import Literal, NamedTuple

from memsearch.config import Config

ARCHIVE_FOLDER = ".memsearch-archive"
DOCUMENT_SUFFIXES = (".md", ".mdc", ".markdown", ".txt")


class Layout(NamedTuple):
    """One tool's convention for where memory lives and what an entry is."""

    name: str
    """Shown to the user, who may choose it in the config. Nothing may depend on it."""
    folder: str = ""
    """Relative to a project's folder, with `/`. A last part of `*` means one store in each subfolder."""
    names: tuple[str, ...] = ()
    """Files of these names, in the folder itself. Names and folders in a project match in any letter case."""
    suffixes: tuple[str, ...] = (".md",)
    """Files with these endings, at any depth."""
    globs: tuple[str, ...] = ()
    """Files that match these, in place of `suffixes`."""
    kind: str = "note"
    scope: str | None = None
    """Overrides the scope that the store's place would give it."""
    split: str = "auto"
    format: str = "plain"
    """The name of its writer in `formats`."""
    editable: bool = False
    read_only: tuple[str, ...] = ()
    """Files that the tool maintains itself, in a layout that is otherwise editable."""
    sessions: Literal["handoffs", "daily-logs", "checkpoints"] = "handoffs"
    """What it keeps of single sessions: files in `sessions/` or `handoffs/`, dated files, or SWUST Code's files."""
    summary: str | None = None
    """The one file that its tool loads at the start, where the others are only looked up. "" for none."""
    loaded_by: str = ""
    """The host that loads these rules, or this store's index, by itself: claude, codex, gemini or cursor."""
    personal: bool = False
    """Kept by a personal assistant, so it may be about the user's private life."""
    switched_off: bool = False
    """The user has told its tool not to load it."""
    provisional: tuple[str, ...] = ()
    """The starts of the paths at which its tool keeps drafts, and raw material that it has yet to consolidate."""
    names_projects: bool = False
    """Its sections say which project each one is about."""
    skipped: tuple[str, ...] = ()
    """Subfolders and files that hold something other than memory."""
    marks_project: bool = True
    """A folder that holds such a store is a project."""
    per_file: bool = False
    """Each file is its own store, read by the agent that it is named after."""
    root_only: bool = False
    """The name is too common to mean memory below a project's root."""
    archive: str = ARCHIVE_FOLDER
    """Where absorbed entries go, from the store's folder. It must be somewhere that the tool does not load."""


def files(name: str, folder: str, *names: str) -> Layout:
    """Named instruction files. People own these, so no pass edits them."""
    return Layout(name, folder, names, suffixes=(), kind="rule")


AGENT_MEMORY = Layout("agent-memory", ".agent-memory", format="agent-memory", editable=True, per_file=True)
BMAD = Layout("bmad", ".agents/memory", format="bmad", editable=True, read_only=("context.md", "projects-index.md"))
CLAUDE_MEMORY = Layout("claude-memory", ".claude/memory", format="claude", editable=True)
CLAUDE_AGENT_MEMORY = Layout("claude-agent-memory", ".claude/agent-memory/*", format="claude", editable=True)
CLAUDE_RULES = Layout("claude-rules", ".claude/rules", kind="rule", loaded_by="claude")
COPILOT_RULES = Layout("copilot-instructions", ".github/instructions", kind="rule")
KIRO = Layout("kiro-steering", ".kiro/steering", kind="rule")
# No tool is known to own a MEMORY.md below the root, so it is only read.
NESTED_MEMORY = Layout("nested-memory", "", ("MEMORY.md",), suffixes=(), marks_project=False)
DAILY_LOG = Layout("daily-log", "memory", sessions="daily-logs", provisional=("dreaming/", "dreams.md"))
SERENA = Layout("serena", ".serena/memories", format="serena", editable=True, archive=f"../{ARCHIVE_FOLDER}")

PROJECT_LAYOUTS = (
    files(
        "instructions", "", "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md"
    ),
    files("instructions", ".claude", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
    files("instructions", ".gemini", "GEMINI.md"),
    files("instructions", ".qwen", "QWEN.md", "QWEN.local.md"),
    files("copilot-instructions", ".github", "copilot-instructions.md"),
    COPILOT_RULES,
    CLAUDE_RULES,
    Layout("cursor-rules", ".cursor/rules", suffixes=(".mdc", ".md"), kind="rule", loaded_by="cursor"),
    files("cursor-rules", "", ".cursorrules"),
    files("cline-rules", "", ".clinerules"),
    Layout("cline-rules", ".clinerules", kind="rule"),
    files("windsurf-rules", "", ".windsurfrules"),
    Layout("windsurf-rules", ".windsurf/rules", kind="rule"),
    Layout("windsurf-rules", ".devin/rules", kind="rule"),
    KIRO,
    AGENT_MEMORY,
    BMAD,
    CLAUDE_MEMORY,
    CLAUDE_AGENT_MEMORY,
    CLAUDE_AGENT_MEMORY._replace(folder=".claude/agent-memory-local/*"),
    Layout("root-memory", "", ("MEMORY.md",), suffixes=(), format="root-memory", editable=True, root_only=True),
    Layout("jules", ".jules", kind="lesson", split="section", editable=True, per_file=True),
    Layout("learnings", ".learnings", kind="lesson", format="learnings", editable=True),
    Layout(
        "tasks-lessons", "tasks", ("lessons.md",), suffixes=(), kind="lesson", format="tasks-lessons", editable=True
    ),
    SERENA,
    Layout("memory-bank", "memory-bank", kind="context"),
    Layout("solutions", "docs/solutions", kind="lesson", split="file", summary=""),
    Layout("sisyphus", ".sisyphus/notepads"),
    Layout("dot-memory", ".memory", marks_project=False, skipped=("SKILL.md",)),
    NESTED_MEMORY,
    DAILY_LOG,
    DAILY_LOG._replace(folder=".memsearch/memory"),
)
TOOL_FOLDERS = frozenset(layout.folder.partition("/")[0] for layout in PROJECT_LAYOUTS if layout.folder.startswith("."))

# These live in the home folder, at places that `layouts.home` works out.
BRAIN = BMAD._replace(
    name="bmad-brain", folder="", names=("identity.yaml",), read_only=(*BMAD.read_only, "identity.yaml")
)
CLAUDE_AUTO_MEMORY = Layout("claude-auto-memory", format="claude", loaded_by="claude", editable=True)
CODEX_MEMORIES = Layout(
    "codex-memories",
    summary="memory_summary.md",
    loaded_by="codex",
    names_projects=True,
    skipped=("skills",),
    provisional=("rollout_summaries/", "raw_memories.md", "phase2_"),
)
GEMINI_MEMORY = Layout("gemini-memory", loaded_by="gemini", provisional=("skills/",))
HERMES = Layout("hermes", names=("MEMORY.md", "USER.md"), suffixes=(), personal=True)
OPENCLAW = HERMES._replace(name="openclaw")
QWEN_MEMORY = Layout("qwen-memory")
OWN_STORE = Layout("memsearch", format="bmad", editable=True)
SWUST = Layout("swust", format="swust", editable=True)
SWUST_SESSION = Layout("swust-session", scope="session", sessions="checkpoints")


def configured_layouts(config: Config) -> list[Layout]:
    """The user's own. One whose folder is absolute is global memory; the others are looked for in each project."""
    layouts = [_included(pattern) for pattern in config.include]
    for settings in config.layouts:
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
