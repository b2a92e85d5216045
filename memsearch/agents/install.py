"""What set-up writes for one host: hooks, the MCP server, permission for its reading tools, the skill and commands."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.resources import files
from itertools import pairwise
from typing import Any

import tomlkit

from memsearch.agents.hosts import COMMANDS, HOSTS, SPARE_PREFIX, Host
from memsearch.agents.launch import is_our_script, program, steering_environment
from memsearch.agents.settings import (
    SERVER_NAME,
    TOML_SERVERS,
    Rewrite,
    Settings,
    UnusableSettings,
    changed_settings,
    child,
    read_bytes,
)
from memsearch.errors import Problem
from memsearch.paths import read_small_file
from memsearch.text.decoding import decode
from memsearch.text.markup import read_marks, write_marks

READING_TOOLS = ("query", "show", "context", "review", "dream", "distill")
_HOOK_TIMEOUT_SECONDS = 20

_Edit = Callable[[Settings], None]


def plan_host(host: Host, problems: list[Problem], *, remove: bool) -> Iterator[Rewrite]:
    """Where two parts share a file, the second starts from what the first leaves."""
    latest: dict[str, bytes | None] = {}

    def edited(part: str, path: str, edit: _Edit, detail: str) -> Rewrite:
        before = latest[path] if path in latest else read_bytes(path)
        latest[path] = changed_settings(path, before, edit)
        return Rewrite(part, path, before, latest[path], detail)

    def listed(part: str, table: str, key: str, names: list[str], former: Sequence[str] = ()) -> Rewrite:
        edit = partial(_edit_list, table, key, *(([], [*names, *former]) if remove else (names, former)))
        return edited(part, host.hooks_path, edit, ", ".join(names))

    words = program()
    lines = "\n".join(shell_line(_hook_words(host, event, words)) for event in host.events)
    yield edited(
        "hooks", host.hooks_path, partial(_remove_hooks, host) if remove else partial(add_hooks, host, words), lines
    )
    server, table = server_entry(host, words), TOML_SERVERS if host.servers_file().endswith(".toml") else "mcpServers"
    edit = partial(_remove_server, table) if remove else partial(_add_server, table, server)
    yield edited("MCP server", host.servers_file(), edit, json.dumps(server, ensure_ascii=False))
    if host.allows_tools_in == "permissions":
        yield listed("permissions", "permissions", "allow", [f"mcp__{SERVER_NAME}__{tool}" for tool in READING_TOOLS])
    if host.commands_folder:
        # It also reads Codex's skills, and would rename a command that shares its name with one.
        names = [_free_name(host, name) for name in COMMANDS]
        others = (one for name in COMMANDS for one in (name, SPARE_PREFIX + name) if one not in names)
        former = [name for name in others if _was_ours(host.command_file(name))]
        yield listed("names kept for the commands", "skills", "disabled", names, former)
    if host.allows_tools_in == "policy":
        tools = json.dumps([f"mcp_{SERVER_NAME}_{tool}" for tool in READING_TOOLS])
        rule = ["[[rule]]", f"toolName = {tools}", 'decision = "allow"', "priority = 100"]
        policy = _own_file(
            "permissions", os.path.join(host.folder(), "policies", "memsearch.toml"), rule, problems, remove
        )
        yield policy._replace(detail=", ".join(READING_TOOLS))
    if not (remove and any(other.has_hooks() for other in _sharing_skills(host) if other is not host)):
        yield _own_file("skill", host.skill_file("memsearch"), _skill("memsearch"), problems, remove)
    for name in COMMANDS:
        # A command is written under the name that is free, and removed from under the other.
        for one in (name, SPARE_PREFIX + name):
            path, is_wanted = host.command_file(one), not remove and one == _free_name(host, name)
            if is_wanted or _was_ours(path):
                part = f"command {host.command_sign}{one}"
                yield _own_file(part, path, _command_lines(host, name, one), problems, not is_wanted)


def add_hooks(host: Host, words: Sequence[str], settings: Settings) -> None:
    """`words` start memsearch. An earlier hook is updated in place, since Codex trusts a hook by its position."""
    is_flat = host.hook_form == "flat shell"
    if is_flat:
        settings.setdefault("version", 1)
    for event, moment in host.events.items():
        listed = child(child(settings, "hooks", {}), event, [])
        command = _command(host, _hook_words(host, event, words))
        if earlier := [hook for item in listed for hook in _hooks_in(item) if _is_own_hook(hook)]:
            earlier[0].update(command)
            continue
        tools = [*(host.shell_tools if "tool" in moment or "failure" in moment else ())]
        tools += host.edit_tools if "tool" in moment else ()
        matcher = {"matcher": f"^({'|'.join(tools)})$"} if tools else {}
        hook = command | {"timeout": _HOOK_TIMEOUT_SECONDS * host.timeout_unit}
        listed.append(matcher | (hook if is_flat else {"hooks": [{"type": "command"} | hook]}))


def _hook_words(host: Host, event: str, words: Sequence[str]) -> list[str]:
    return [*words, "hook", event, *(() if host.name == "claude" else ("--host", host.name))]


def _command(host: Host, words: list[str]) -> Settings:
    if host.hook_form == "program":
        return {"command": words[0], "args": words[1:]}
    # On Windows, a desktop program gets the same variables as a shell.
    if host.starts_from_desktop and os.name != "nt" and (variables := steering_environment()):
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *words]
    return {"command": shell_line(words)}


def _remove_hooks(host: Host, settings: Settings) -> None:
    events = settings.get("hooks")
    for event, listed in list(events.items()) if isinstance(events, dict) else ():
        for item in list(listed) if isinstance(listed, list) else ():
            hooks = _hooks_in(item)
            for hook in list(filter(_is_own_hook, hooks)):
                hooks.remove(hook)
                if not hooks:
                    listed.remove(item)
                if not listed:
                    _remove(settings, "hooks", event)
    if host.hook_form == "flat shell" and events is not None and settings.keys() == {"version"}:
        settings.clear()


def _hooks_in(item: Any) -> list[Any]:
    """An item of an event's list is a group of hooks, or a hook itself."""
    hooks = item.get("hooks") if isinstance(item, dict) else None
    return hooks if isinstance(hooks, list) else [item]


def _is_own_hook(hook: Any) -> bool:
    """Only a command as set-up writes it, or once wrote it. One that the user wrapped in more shell is theirs."""
    try:
        words = [hook["command"], *hook["args"]] if "args" in hook else shlex.split(str(hook["command"]))
    except (LookupError, TypeError, ValueError):
        return False
    words = [str(word) for word in words]
    if words[:1] in (["&"], ["env"]):
        words = words[next((place for place, word in enumerate(words) if place and "=" not in word), 0) :]
    arguments = _arguments_of(words, "hook")
    if not arguments or (len(arguments) > 1 and arguments[1:-1] != ["--host"]):
        return False
    return words[1 : -len(arguments) - 1] in ([], ["-P", "-m", "memsearch"])


def server_entry(host: Host, words: Sequence[str]) -> Settings:
    variables = {} if host.server_variables is None else {**host.server_variables, **steering_environment()}
    return {"command": words[0], "args": [*words[1:], "mcp"], **host.server_options} | (
        {"env": variables} if variables else {}
    )


def _add_server(table: str, server: Settings, settings: Settings) -> None:
    """An earlier entry keeps what the user added or changed, such as `--read-only` or a variable."""
    servers = child(settings, table, {})
    options = _server_options(servers[SERVER_NAME]) if SERVER_NAME in servers else []
    if options is None:
        raise UnusableSettings(f'another program\'s server is named "{SERVER_NAME}"; rename it and run this again')
    entry = child(servers, SERVER_NAME, {})
    variables = {"env": child(entry, "env", {}) | server["env"]} if "env" in server else {}
    entry.update(server | entry | variables, command=server["command"], args=[*server["args"], *options])


def _remove_server(table: str, settings: Settings) -> None:
    servers = settings.get(table)
    if isinstance(servers, dict) and _server_options(servers.get(SERVER_NAME)) is not None:
        _remove(settings, table, SERVER_NAME)


def _server_options(server: Any) -> list[str] | None:
    """What follows `memsearch mcp` in this entry. None if it runs something else."""
    if not isinstance(server, dict) or not isinstance(server.get("args"), list):
        return None
    return _arguments_of([str(word) for word in (server.get("command"), *server["args"])], "mcp")


def _edit_list(table: str, key: str, added: Sequence[str], removed: Sequence[str], settings: Settings) -> None:
    """The list may also hold the user's own names."""
    found = settings[table].get(key) if isinstance(settings.get(table), dict) else None
    if added or (found and isinstance(found, list)):
        listed = child(child(settings, table, {}), key, [])
        listed[:] = [name for name in listed if name not in removed] + [name for name in added if name not in listed]
        if not listed:
            _remove(settings, table, key)


def _remove(settings: Settings, table: str, key: str) -> None:
    del settings[table][key]
    if not settings[table]:
        del settings[table]


def _skill(name: str) -> list[str]:
    """The plugin's copy is the one text from which every host's is made."""
    return files("memsearch.agents").joinpath(f"plugin/skills/{name}/SKILL.md").read_text("utf-8").splitlines()


def _sharing_skills(host: Host) -> list[Host]:
    """The hosts that read the same copy of a skill, this one included."""
    return [other for other in HOSTS.values() if other.skills_folder() == host.skills_folder()]


def _free_name(host: Host, name: str) -> str:
    """A file of ours would hide the user's command, even if that is in another of the places that hosts read."""
    elsewhere = (os.path.join("commands", f"{name}.md"), os.path.join("skills", name, "SKILL.md"))
    paths = [host.skill_file(name)]
    for reader in _sharing_skills(host):
        paths += [reader.command_file(name), *(os.path.join(reader.folder(), path) for path in elsewhere)]
    return SPARE_PREFIX + name if any(os.path.lexists(path) and not _was_ours(path) for path in paths) else name


def _was_ours(path: str) -> bool:
    """Set-up wrote it, though the user may have edited it since."""
    return "skill" in read_marks(read_small_file(path))


def _command_lines(host: Host, name: str, installed_as: str) -> list[str]:
    opening, _, description, *rest = _skill(name)
    if not host.commands_folder:
        return [opening, f"name: {installed_as}", description, *rest]
    prompt = tomlkit.string("\n".join(rest[rest.index(opening) + 1 :]), multiline=True)
    return tomlkit.dumps({"description": description.partition(": ")[2], "prompt": prompt}).splitlines()


def _own_file(part: str, path: str, lines: list[str], problems: list[Problem], remove: bool) -> Rewrite:
    """A file that is wholly memsearch's. It ends with a checksum, by which any version can tell if it was edited."""

    def checksum(lines: list[str]) -> str:
        comment = "# " if path.endswith(".toml") else ""
        return comment + write_marks({"skill": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]})

    before = read_bytes(path)
    if before is not None and (found := decode(before).lines)[-1:] != [checksum(found[:-1])]:
        problems.append(Problem("edited-skill", path, "left as it is, since it is not as memsearch wrote it"))
        return Rewrite(part, path, before, before)
    return Rewrite(part, path, before, None if remove else "\n".join([*lines, checksum(lines), ""]).encode())


def shell_line(words: Sequence[str], *, powershell: bool = os.name == "nt") -> str:
    """For the shell in which hosts run a hook: `sh`, or PowerShell on Windows."""
    if not powershell:
        return shlex.join(words)
    words = [word.replace("\\", "/") for word in words]
    if all(re.fullmatch(r"[\w./:-]+", word) for word in words):
        # This form also suits cmd.exe and Git Bash.
        return " ".join(words)
    # A quoted program needs `&`, and curly quotes count as quotes.
    return " ".join(["&", *("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in words)])


def _arguments_of(words: Sequence[str], command: str) -> list[str] | None:
    """What follows `memsearch COMMAND`, wherever memsearch is installed. None if the words run something else."""
    for position, (word, following) in enumerate(pairwise(words)):
        if is_our_script(word) and following == command:
            return list(words[position + 2 :])
    return None
