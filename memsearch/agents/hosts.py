"""One record for each agent that hosts memsearch, and its hooks' events in the same words for all of them.

Hooks and set-up know a host only through its record.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from memsearch.config import folder_from_environment, home_folder
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside, read_small_file
from memsearch.stores.claude import claude_folder
from memsearch.stores.codex import codex_folder
from memsearch.stores.layouts import gemini_folder, gemini_instructions

Moment = Literal["start", "subagent", "prompt", "tool", "failure", "tool_or_failure", "compaction", "end"]
COMMANDS = ("dream", "distill")
# Comes before the name of a command of ours if the user has one of the same name.
SPARE_PREFIX = "memsearch-"

# As a shell's line, or as a program and its `args`.
_OWN_HOOK = r"(?i)memsearch(\.exe)?\W+(args\W+)?hook\W+SessionStart"
# Hosts wrap what they add to the user's turn in tags of these names.
_NOTICE = (
    r"(?s)<(system[-_]reminder|(?:task|subagent)[-_]notification|(?:hook|session|environment)_context|teammate-message"
    r"|user_instructions|turn_aborted|state_snapshot|recalled-notes|(?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+)"
    r"(?: [^<>]*)?>.*?(?:</\1>|\Z)"
)
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Host(NamedTuple):
    name: str
    folder: Callable[[], str]
    """Its settings folder."""

    # What its hooks are sent, and what they may answer.
    events: Mapping[str, Moment]
    shell_tools: tuple[str, ...]
    edit_tools: tuple[str, ...]
    transcript: Literal["claude", "codex", "gemini"]

    # What it loads by itself. See also `Layout.loaded_by`.
    instructions: tuple[str, ...]
    """From the current folder and each one above it."""

    # What set-up writes.
    hooks_file: str
    hook_form: Literal["program", "shell", "flat shell"]
    """A program with arguments needs no shell. A flat list has no groups of hooks."""
    servers_file: Callable[[], str]
    skills_folder: Callable[[], str]

    commands_folder: Callable[[], str] | None = None
    """Where a user's command is `NAME.toml`. Without it, a command is the skill of that name."""
    command_sign: str = "/"
    """What the user types before a command's name."""
    plain_events: tuple[str, ...] = ()
    """The events at which plain output reaches the model. The others need JSON."""
    deaf_events: tuple[str, ...] = ()
    """Events that take no output. They are not installed, and answered with nothing."""
    expands_paths: bool = False
    """It replaces `@path` with that file, also in what a hook adds at the start."""
    cap_unit: Literal["utf-16-le", "utf-8"] = "utf-16-le"
    """The encoding in whose units it caps a hook's output."""
    hides_compaction: bool = False
    """It sends its compaction event before every request to the model, and starts no session after a real one."""
    fallback_instructions: tuple[str, ...] = ()
    """Instruction files that it loads only where it finds none of `instructions`."""
    renamed_instructions: Callable[[], tuple[str, ...]] = tuple
    """The names that the user chose in place of `instructions`."""
    chains_instructions: bool = False
    """It takes the first of `instructions` in each folder from the project's root down, up to one limit for all."""
    follows_imports: bool = False
    loads_subfolders: bool = False
    """It loads a subfolder's instructions when it opens a file there."""
    timeout_unit: int = 1
    """How many of its units make a second."""
    server_options: Mapping[str, Any] = {}
    server_variables: Mapping[str, str] | None = None
    """Not None if it keeps the shell's variables from servers, which then need their own."""
    starts_from_desktop: bool = False
    """Then its hooks lack the shell's variables too."""
    allows_tools_in: Literal["permissions", "policy"] | None = None
    approval: str = ""
    """What the user must still do after set-up."""

    @property
    def hooks_path(self) -> str:
        return os.path.join(self.folder(), self.hooks_file)

    def has_hooks(self) -> bool:
        """Whether set-up's hooks are in its settings. A hook may ask, so the file is not parsed."""
        return bool(re.search(_OWN_HOOK, read_small_file(self.hooks_path)))

    def skill_file(self, name: str) -> str:
        return os.path.join(self.skills_folder(), name, "SKILL.md")

    def command_file(self, name: str) -> str:
        return os.path.join(self.commands_folder(), f"{name}.toml") if self.commands_folder else self.skill_file(name)

    def typed_command(self, name: str) -> str:
        """What the user types in this host, such as `/dream`."""
        return self.command_sign + SPARE_PREFIX * os.path.exists(self.command_file(SPARE_PREFIX + name)) + name


def _shared_skills() -> str:
    return os.path.join(home_folder(), ".agents", "skills")


def _cursor_folder() -> str:
    return os.path.join(home_folder(), ".cursor")


CLAUDE = Host(
    name="claude",
    folder=claude_folder,
    events={
        "SessionStart": "start",
        "SubagentStart": "subagent",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "tool",
        "PostToolUseFailure": "failure",
        "PreCompact": "compaction",
        "SessionEnd": "end",
    },
    shell_tools=("Bash", "PowerShell"),
    edit_tools=("Edit", "MultiEdit", "Write", "NotebookEdit"),
    plain_events=("SessionStart", "UserPromptSubmit"),
    transcript="claude",
    instructions=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
    fallback_instructions=("AGENTS.md", ".claude/AGENTS.md"),
    follows_imports=True,
    loads_subfolders=True,
    hooks_file="settings.json",
    hook_form="program",
    # This file is beside ~/.claude, but inside a folder that replaces it.
    servers_file=lambda: os.path.join(folder_from_environment("CLAUDE_CONFIG_DIR"), ".claude.json"),
    # Without `alwaysLoad`, the model sees only the names of the tools.
    server_options={"type": "stdio", "alwaysLoad": True},
    skills_folder=lambda: os.path.join(claude_folder(), "skills"),
    allows_tools_in="permissions",
    approval="Claude Code will ask before a tool writes to memory.",
)
CODEX = Host(
    name="codex",
    folder=codex_folder,
    events={
        "SessionStart": "start",
        "SubagentStart": "subagent",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "tool",
        "PostToolUse": "failure",
        "PreCompact": "compaction",
        "SessionEnd": "end",
    },
    shell_tools=("Bash",),
    edit_tools=("apply_patch",),
    plain_events=("SessionStart", "UserPromptSubmit"),
    cap_unit="utf-8",
    transcript="codex",
    instructions=("AGENTS.override.md", "AGENTS.md"),
    chains_instructions=True,
    hooks_file="hooks.json",
    hook_form="shell",
    servers_file=lambda: os.path.join(codex_folder(), "config.toml"),
    server_variables={},
    skills_folder=_shared_skills,
    command_sign="$",
    approval="Start `codex` and trust the new hooks when it asks, or under /hooks. Until then it skips them.",
)
GEMINI = Host(
    name="gemini",
    folder=gemini_folder,
    # It takes no context before a tool.
    events={
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterTool": "tool_or_failure",
        "PreCompress": "compaction",
        "SessionEnd": "end",
    },
    shell_tools=("run_shell_command",),
    edit_tools=("replace", "write_file"),
    hides_compaction=True,
    expands_paths=True,
    transcript="gemini",
    instructions=("GEMINI.md",),
    renamed_instructions=lambda: gemini_instructions().names,
    follows_imports=True,
    loads_subfolders=True,
    hooks_file="settings.json",
    hook_form="shell",
    timeout_unit=1000,
    servers_file=lambda: os.path.join(gemini_folder(), "settings.json"),
    skills_folder=_shared_skills,
    commands_folder=lambda: os.path.join(gemini_folder(), "commands"),
    allows_tools_in="policy",
    approval="Trust each project's folder when Gemini CLI asks. It starts the server only in trusted folders.",
)
CURSOR = Host(
    name="cursor",
    folder=_cursor_folder,
    # A hook before a tool is expected to give a permission, which memsearch never does.
    events={
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "postToolUse": "tool",
        "preCompact": "compaction",
        "sessionEnd": "end",
    },
    deaf_events=("postToolUseFailure", "PostToolUseFailure"),
    shell_tools=("Shell",),
    edit_tools=("Write",),
    transcript="claude",
    instructions=("AGENTS.md", ".cursorrules"),
    loads_subfolders=True,
    hooks_file="hooks.json",
    hook_form="flat shell",
    servers_file=lambda: os.path.join(_cursor_folder(), "mcp.json"),
    server_options={"type": "stdio"},
    # It may start the server in any folder.
    server_variables={"CLAUDE_PROJECT_DIR": "${workspaceFolder}"},
    starts_from_desktop=True,
    skills_folder=lambda: os.path.join(_cursor_folder(), "skills"),
    approval="Enable the server in Cursor's settings, and allow the tools that only read when it asks.",
)
HOSTS = {host.name: host for host in (CLAUDE, CODEX, GEMINI, CURSOR)}


class Event:
    """A field that the host left out, or that is not text, is empty."""

    def __init__(self, host: Host, payload: dict[str, Any]) -> None:
        tool, arguments, listed = payload.get("tool_name"), payload.get("tool_input"), payload.get("workspace_roots")
        roots = [_path(root) for root in listed if root and isinstance(root, str)] if isinstance(listed, list) else []
        folder = _path(_text(payload, "cwd"))
        self.folders = [folder] if folder and (tool or len(roots) < 2) else roots or [""]
        """Where it happens. An editor may have several projects open, and "" is the current folder."""
        self.session = _text(payload, "conversation_id", "session_id")
        self.transcript = os.path.expanduser(_path(_text(payload, "transcript_path")))
        self.source = _text(payload, "source", "trigger")
        """Why the session starts, or what triggered the compaction."""
        self.agent, self.agent_id = _text(payload, "agent_type"), _text(payload, "agent_id")
        """Only a subagent has an id. It has a conversation of its own within the session."""
        self.prompt = users_words(_text(payload, "prompt"))
        self.call_id = _text(payload, "tool_use_id")
        edited = edited_files(arguments) if tool in host.edit_tools else []
        self.files = [os.path.join(self.folders[0], _path(path)) for path in edited]
        self.folders = [root for root in roots if any(is_inside(file, root) for file in self.files)] or self.folders
        self.command = _text(arguments, "command") if tool in host.shell_tools else ""
        self.error = _text(payload, "error", "error_message")
        self.output = _text(payload, "tool_response") or _text(payload.get("tool_response"), "llmContent", "output")


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"the hook's input is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise MemsearchError("the hook's input should be one JSON object")
    return payload


def edited_files(arguments: object) -> list[str]:
    """From the arguments of an editing tool, which hold a path or a patch."""
    if path := _text(arguments, "file_path", "notebook_path", "path"):
        return [path]
    return [path.strip() for path in re.findall(_PATCHED_FILE, _text(arguments, "command"))]


def users_words(text: str) -> str:
    """The text of a user's turn, less the host's own notices."""
    text = (re.sub(_NOTICE, "", text) if "<" in text else text).strip()
    return "" if text.startswith("[Request interrupted") else text


def _path(text: str) -> str:
    """Cursor spells a Windows path as in a URL: `/c:/Users`."""
    return text[1:] if text[:1] == "/" and text[1:2].isalpha() and text[2:4] in (":", ":/", ":\\") else text


def _text(fields: object, *names: str) -> str:
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")
