"""What each agent needs in order to use memsearch, and where it keeps that."""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

from memsearch.agents.launch import arguments_of, program, steering_environment
from memsearch.agents.settings import (
    SERVER_NAME,
    TOML_SERVERS,
    Rewrite,
    Settings,
    UnusableSettings,
    child,
    read_bytes,
    rewrite_settings,
)
from memsearch.config import folder_from_environment, home_folder
from memsearch.errors import Problem
from memsearch.layouts.claude import claude_folder
from memsearch.layouts.home import codex_folder, gemini_folder
from memsearch.text.decoding import decode
from memsearch.text.markup import write_marks

_HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "PreCompact")
_HOOK_TIMEOUT_SECONDS = 20


class Part(NamedTuple):
    """One thing that set-up puts in one file. `detail` shows memsearch's own lines, and nothing else of the file."""

    name: str
    rewrite: Rewrite
    detail: str = ""


def plan_host(host: str, problems: list[Problem], *, remove: bool) -> Iterator[Part]:
    if host == "claude":
        # The server's file is beside ~/.claude, but inside a folder that replaces it.
        servers = os.path.join(folder_from_environment("CLAUDE_CONFIG_DIR"), ".claude.json")
        yield _hooks(os.path.join(claude_folder(), "settings.json"), remove=remove)
        yield _server(servers, "mcpServers", {"type": "stdio"}, remove=remove)
        yield Part("skill", rewrite_skill(problems, remove=remove))
    elif host == "codex":
        # Codex hides most of its environment from servers.
        extras = {"env": steering_environment()}
        yield _server(os.path.join(codex_folder(), "config.toml"), TOML_SERVERS, extras, remove=remove)
    elif host == "gemini":
        yield _server(os.path.join(gemini_folder(), "settings.json"), "mcpServers", {}, remove=remove)
    else:
        # Cursor starts from the desktop, with neither the shell's variables nor the project as its folder.
        variables = {"CLAUDE_PROJECT_DIR": "${workspaceFolder}", **steering_environment()}
        path = os.path.join(home_folder(), ".cursor", "mcp.json")
        yield _server(path, "mcpServers", {"type": "stdio", "env": variables}, remove=remove)


def _server(path: str, table: str, extras: Settings, *, remove: bool) -> Part:
    command, *arguments = program()
    server = {"command": command, "args": [*arguments, "mcp"]} | {key: value for key, value in extras.items() if value}
    change: Callable[[Settings], None] = (
        partial(_remove_server, table) if remove else partial(_add_server, table, server)
    )
    return Part("MCP server", rewrite_settings(path, change), json.dumps(server, ensure_ascii=False))


def _add_server(table: str, server: Settings, settings: Settings) -> None:
    """An earlier entry keeps what the user added to it, such as `--read-only` or a variable."""
    servers = child(settings, table, {})
    options = _server_options(servers[SERVER_NAME]) if SERVER_NAME in servers else []
    if options is None:
        raise UnusableSettings(f'another program\'s server is named "{SERVER_NAME}"; rename it and run this again')
    entry = child(servers, SERVER_NAME, {})
    if "env" in server:
        server = server | {"env": child(entry, "env", {}) | server["env"]}
    entry.update(server, args=[*server["args"], *options])


def _remove_server(table: str, settings: Settings) -> None:
    servers = settings.get(table)
    if isinstance(servers, dict) and _server_options(servers.get(SERVER_NAME)) is not None:
        _remove(settings, table, SERVER_NAME)


def _server_options(server: Any) -> list[str] | None:
    """What follows `memsearch mcp` in this entry. None if it runs something else."""
    if not isinstance(server, dict) or not isinstance(server.get("args"), list):
        return None
    return arguments_of([str(word) for word in (server.get("command"), *server["args"])], "mcp")


def _hooks(path: str, *, remove: bool) -> Part:
    # On Windows a hook runs in Git Bash, which wants forward slashes.
    start = shlex.join(word.replace(os.sep, "/") for word in program())
    commands = {event: f"{start} hook {event}" for event in _HOOK_EVENTS}
    change: Callable[[Settings], None] = _remove_hooks if remove else partial(_add_hooks, commands)
    return Part("hooks", rewrite_settings(path, change), "\n".join(commands.values()))


def _add_hooks(commands: dict[str, str], settings: Settings) -> None:
    for event, command in commands.items():
        groups = child(child(settings, "hooks", {}), event, [])
        if earlier := [hook for group in groups for hook in _own_hooks(group)]:
            earlier[0]["command"] = command
        else:
            groups.append({"hooks": [{"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}]})


def _remove_hooks(settings: Settings) -> None:
    events = settings.get("hooks")
    for event, groups in list(events.items()) if isinstance(events, dict) else ():
        for group in list(groups) if isinstance(groups, list) else ():
            for hook in _own_hooks(group):
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    _remove(settings, "hooks", event)


def _own_hooks(group: Any) -> list[Settings]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return [hook for hook in hooks if _is_own_hook(hook)] if isinstance(hooks, list) else []


def _is_own_hook(hook: Any) -> bool:
    """Only a command as set-up writes it. One that the user wrapped in more shell is theirs."""
    try:
        words = shlex.split(str(hook["command"]))
    except (LookupError, TypeError, ValueError):
        return False
    events = arguments_of(words, "hook") or []
    return len(events) == 1 and events[0] in _HOOK_EVENTS and words[1:-2] in ([], ["-P", "-m", "memsearch"])


def _remove(settings: Settings, table: str, key: str) -> None:
    del settings[table][key]
    if not settings[table]:
        del settings[table]


def skill_folder() -> str:
    return os.path.join(claude_folder(), "skills", "memsearch")


def rewrite_skill(problems: list[Problem], *, remove: bool) -> Rewrite:
    path = os.path.join(skill_folder(), "SKILL.md")
    before = read_bytes(path)
    if before and not _is_as_shipped(decode(before).lines):
        problems.append(Problem("edited-skill", path, "left as it is, since it is not as memsearch wrote it"))
        return Rewrite(path, before, before)
    lines = decode(files("memsearch.agents").joinpath("SKILL.md").read_bytes()).lines
    return Rewrite(path, before, None if remove else "\n".join([*lines, _seal(lines), ""]).encode())


def _is_as_shipped(lines: list[str]) -> bool:
    return lines[-1:] == [_seal(lines[:-1])]


def _seal(lines: list[str]) -> str:
    """A last line by which any version of memsearch can tell that the rest is untouched."""
    return write_marks({"skill": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]})
