"""What set-up writes for one host: hooks, the MCP server, permission for its reading tools, the skill and commands."""

import datetime
import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

import tomlkit

from memsearch.agents import cron
from memsearch.agents.hosts import HOSTS, Host
from memsearch.agents.launch import (
    COMMANDS,
    arguments_of,
    command_file,
    has_hooks,
    program,
    shell_line,
    skill_file,
    spare_name,
    steering_environment,
    typed_command,
)
from memsearch.agents.settings import (
    SERVER_NAME,
    TOML_SERVERS,
    Rewrite,
    Settings,
    UnusableSettings,
    child,
    read_bytes,
    rewrite_settings,
    save,
    tidy,
)
from memsearch.config import AGENT_JUDGES, Config, Folders, JudgeConfig, find_program, load_config, make_private_folder
from memsearch.errors import Problem
from memsearch.paths import read_small_file
from memsearch.state.passes import Schedule
from memsearch.stores.workspace import Workspace
from memsearch.text.decoding import decode
from memsearch.text.markup import read_marks, write_marks

READING_TOOLS = ("query", "show", "context", "review", "dream", "distill")
_COMMAND_NAMES = (*COMMANDS, *map(spare_name, COMMANDS))
_HOOK_TIMEOUT_SECONDS = 20


class Part(NamedTuple):
    """One thing that set-up puts in one file. `detail` shows memsearch's own lines, and nothing else of the file."""

    name: str
    rewrite: Rewrite
    detail: str = ""


class _Edit(NamedTuple):
    name: str
    path: str
    add: Callable[[Settings], None]
    remove: Callable[[Settings], None]
    detail: str


def files_of(host: Host) -> list[str]:
    """Every file that set-up may write for it."""
    commands = (command_file(host, one) for one in _COMMAND_NAMES)
    return [*{edit.path for edit in _edits(host)}, _policy_file(host), skill_file(host, "memsearch"), *commands]


def plan_host(host: Host, problems: list[Problem], *, remove: bool) -> Iterator[Part]:
    """Where two parts share a file, the second starts from what the first leaves."""
    latest: dict[str, bytes | None] = {}
    for edit in _edits(host):
        before = latest[edit.path] if edit.path in latest else read_bytes(edit.path)
        rewrite = rewrite_settings(edit.path, before, edit.remove if remove else edit.add)
        latest[edit.path] = rewrite.after
        yield Part(edit.name, rewrite, edit.detail)
    if host.allows_tools_in == "policy":
        policy = _sealed(_policy_file(host), _policy(), problems, remove=remove, comment="# ")
        yield Part("permissions", policy, ", ".join(READING_TOOLS))
    if not (remove and any(has_hooks(other) for other in _sharing_skills(host) if other is not host)):
        yield Part("skill", _sealed(skill_file(host, "memsearch"), _skill("memsearch"), problems, remove=remove))
    for name in COMMANDS:
        yield from _plan_command(host, name, problems, remove=remove)


def _edits(host: Host) -> Iterator[_Edit]:
    hooks_file, words = os.path.join(host.folder(), host.hooks_file), program()
    lines = "\n".join(shell_line(_hook_words(host, event, words)) for event in host.events)
    yield _Edit("hooks", hooks_file, partial(add_hooks, host, words), partial(_remove_hooks, host), lines)

    server, table = server_entry(host, words), TOML_SERVERS if host.servers_file().endswith(".toml") else "mcpServers"
    add, remove = partial(_add_server, table, server), partial(_remove_server, table)
    yield _Edit("MCP server", host.servers_file(), add, remove, json.dumps(server, ensure_ascii=False))

    if host.allows_tools_in == "permissions":
        names = [f"mcp__{SERVER_NAME}__{tool}" for tool in READING_TOOLS]
        yield _list_edit("permissions", hooks_file, "permissions", "allow", names)

    if host.commands_folder:
        # It also reads Codex's skills, and would rename a command that shares its name with one.
        names = [_free_name(host, name) for name in COMMANDS]
        former = [name for name in _COMMAND_NAMES if name not in names and _was_ours(command_file(host, name))]
        yield _list_edit("names kept for the commands", hooks_file, "skills", "disabled", names, former)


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
    arguments = arguments_of(words, "hook")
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
    return arguments_of([str(word) for word in (server.get("command"), *server["args"])], "mcp")


def _list_edit(part: str, path: str, table: str, key: str, names: list[str], former: Sequence[str] = ()) -> _Edit:
    """The names join a list that may hold the user's own. The former ones leave it."""

    def add(settings: Settings) -> None:
        listed = child(child(settings, table, {}), key, [])
        listed[:] = [name for name in listed if name not in former] + [name for name in names if name not in listed]

    def remove(settings: Settings) -> None:
        listed = settings[table].get(key) if isinstance(settings.get(table), dict) else None
        if listed and isinstance(listed, list):
            listed[:] = [name for name in listed if name not in (*names, *former)]
            if not listed:
                _remove(settings, table, key)

    return _Edit(part, path, add, remove, ", ".join(names))


def _remove(settings: Settings, table: str, key: str) -> None:
    del settings[table][key]
    if not settings[table]:
        del settings[table]


def _policy_file(host: Host) -> str:
    return os.path.join(host.folder(), "policies", "memsearch.toml")


def _policy() -> list[str]:
    names = json.dumps([f"mcp_{SERVER_NAME}_{tool}" for tool in READING_TOOLS])
    return ["[[rule]]", f"toolName = {names}", 'decision = "allow"', "priority = 100"]


def _skill(name: str) -> list[str]:
    """The plugin's copy is the one text from which every host's is made."""
    return files("memsearch.agents").joinpath(f"plugin/skills/{name}/SKILL.md").read_text("utf-8").splitlines()


def _sharing_skills(host: Host) -> list[Host]:
    """The hosts that read the same copy of a skill, this one included."""
    return [other for other in HOSTS.values() if other.skills_folder() == host.skills_folder()]


def _plan_command(host: Host, name: str, problems: list[Problem], *, remove: bool) -> Iterator[Part]:
    """Ours is written under the name that is free, and removed from under the other."""
    chosen = _free_name(host, name)
    for one in (name, spare_name(name)):
        path, is_wanted = command_file(host, one), one == chosen and not remove
        if is_wanted or _was_ours(path):
            lines, comment = _command_lines(name, one, as_toml=bool(host.commands_folder))
            rewrite = _sealed(path, lines, problems, remove=not is_wanted, comment=comment)
            yield Part(f"command {host.command_sign}{one}", rewrite)


def _free_name(host: Host, name: str) -> str:
    """A file of ours would hide the user's command, even if that is in another of the places that hosts read."""
    elsewhere = (os.path.join("commands", f"{name}.md"), os.path.join("skills", name, "SKILL.md"))
    paths = [skill_file(host, name)]
    for reader in _sharing_skills(host):
        paths += [command_file(reader, name), *(os.path.join(reader.folder(), path) for path in elsewhere)]
    return spare_name(name) if any(os.path.lexists(path) and not _was_ours(path) for path in paths) else name


def _was_ours(path: str) -> bool:
    """Set-up wrote it, though the user may have edited it since."""
    return "skill" in read_marks(read_small_file(path))


def _command_lines(name: str, installed_as: str, *, as_toml: bool) -> tuple[list[str], str]:
    """The lines of the command's file, and what starts a comment in it."""
    opening, _, description, *rest = _skill(name)
    if not as_toml:
        return [opening, f"name: {installed_as}", description, *rest], ""
    prompt = tomlkit.string("\n".join(rest[rest.index(opening) + 1 :]), multiline=True)
    return tomlkit.dumps({"description": description.partition(": ")[2], "prompt": prompt}).splitlines(), "# "


def _sealed(path: str, lines: list[str], problems: list[Problem], *, remove: bool, comment: str = "") -> Rewrite:
    """A file that is wholly memsearch's. By its last line, any version can tell that the user has not edited it."""

    def seal(lines: list[str]) -> str:
        return comment + write_marks({"skill": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]})

    before = read_bytes(path)
    if before is not None and (found := decode(before).lines)[-1:] != [seal(found[:-1])]:
        problems.append(Problem("edited-skill", path, "left as it is, since it is not as memsearch wrote it"))
        return Rewrite(path, before, before)
    return Rewrite(path, before, None if remove else "\n".join([*lines, seal(lines), ""]).encode())


# FOLDED Connect memsearch to an agent, a judge, git or cron, and take it out again.
TARGETS = (*HOSTS, "judge", "git", "cron")

_WHAT_A_JUDGE_SEES = (
    "your memory and instruction files, with credentials masked, but no private entry and no project in `opt_out`"
)
_CATCHING_UP = "when you end a session of an agent that is set up, as by `memsearch setup claude`."


@dataclass(frozen=True)
class Change:
    """`action` is "set" or "remove". The crontab has no `path`. `detail` holds only memsearch's own lines."""

    part: str
    action: str
    path: str | None
    detail: str


@dataclass(frozen=True)
class SetupReport:
    changes: tuple[Change, ...]
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user must still do or know."""


def setup(target: str, *, remove: bool = False, dry_run: bool = False) -> SetupReport:
    if target == "judge":
        return setup_judge(remove=remove, dry_run=dry_run)
    if target == "cron":
        return _schedule(load_config(), remove=remove, dry_run=dry_run)
    if target == "git":
        from memsearch.edits.merge_driver import setup_git

        changes = setup_git(Workspace(), program(), remove=remove, dry_run=dry_run)
        return SetupReport(tuple(_change(*change, remove=remove) for change in changes))
    return _connect(HOSTS[target], remove=remove, dry_run=dry_run)


def setup_judge(
    words: Sequence[str] = (), *, remove: bool = False, dry_run: bool = False, **options: str | None
) -> SetupReport:
    """For `words` and `options`, see `judge_table`. The judge is tested before it is saved."""
    from memsearch.agents.judge_setup import judge_table, try_out

    folders, table = Folders.from_environment(), Settings()

    def change(settings: Settings) -> None:
        if remove:
            settings.pop("judge", None)
        else:
            table.update(judge_table(child(settings, "judge", {}), words, **options))
            settings["judge"] = table

    rewrite = rewrite_settings(folders.config_file, read_bytes(folders.config_file), change)
    parts = _changed([Part("judge", rewrite, json.dumps(table, ensure_ascii=False))])
    changes = _changes(parts, remove=remove)
    notes = [] if remove else [f"From now on, dream and distill send it {_WHAT_A_JUDGE_SEES}."]
    if dry_run:
        return SetupReport(changes)
    warnings: list[str] = []
    if not remove:
        exam = try_out(folders, table)
        (warnings if exam.mistakes else notes).insert(0, str(exam))
        make_private_folder(folders.config)
    warnings += map(str, _saved(parts))
    if Schedule.read(folders).installed and cron.has_cron() and cron.own_line(cron.read_crontab()):
        nightly = _schedule(load_config(), remove=False, dry_run=False)
        changes, warnings = changes + nightly.changes, [*warnings, *nightly.warnings]
    return SetupReport(changes, tuple(warnings), tuple(notes))


def _connect(host: Host, *, remove: bool, dry_run: bool) -> SetupReport:
    problems: list[Problem] = []
    for path in () if dry_run else files_of(host):
        tidy(path)
    # Every file is planned before any is written, so one that does not parse stops them all.
    parts = _changed(plan_host(host, problems, remove=remove))
    if not dry_run:
        problems += _saved(parts)
        for part in parts:
            if part.rewrite.after is None and part.rewrite.path.endswith("SKILL.md"):
                with suppress(OSError):
                    os.rmdir(os.path.dirname(part.rewrite.path))
    notes = ["This takes effect in the agent's next session."] if parts and not dry_run else []
    if not (remove or dry_run):
        dream, distill = (typed_command(host, name) for name in COMMANDS)
        notes.append(f"Type {dream} to tidy a project's memory, and {distill} to share what projects have learned.")
    notes += [] if remove else [host.approval]
    return SetupReport(_changes(parts, remove=remove), tuple(map(str, problems)), tuple(notes))


def _schedule(config: Config, *, remove: bool, dry_run: bool) -> SetupReport:
    from memsearch.agents.judge_setup import CronNeeds, cron_needs

    has_cron = cron.has_cron()
    needs = CronNeeds() if remove else cron_needs(config)
    before = cron.read_crontab() if has_cron else ""
    after = cron.with_dream(before, needs.folders) if has_cron and not remove else cron.without_dream(before)
    was_scheduled = bool(Schedule.read(config.folders).installed)
    if not dry_run:
        if after != before:
            cron.write_crontab(after)
        if was_scheduled == remove:
            # By this, `doctor` and the end of a session tell whether a dream is overdue.
            with Schedule.update(config.folders) as schedule:
                schedule.installed = (
                    None if remove else datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
                )
    is_changed = after != before if has_cron else was_scheduled == remove
    change = _change("nightly dream", None if has_cron else config.folders.state, cron.own_line(after), remove=remove)
    note = "A run that cron misses starts" if has_cron else "There is no crontab here, so dream runs once a day,"
    return SetupReport((change,) * is_changed, needs.warnings, () if remove else (f"{note} {_CATCHING_UP}",))


def judge_offer() -> tuple[str, str] | None:
    """An agent on PATH that could judge at night, and what the user should know first. None if there is a judge."""
    name = next(filter(find_program, AGENT_JUDGES), None)
    if name is None or load_config().judge:
        return None
    return name, (
        f"Without a model, the night only merges repeats. With {name} as its judge, it also finds what is outdated.\n"
        f"{name} would be sent {_WHAT_A_JUDGE_SEES}.\n"
        f"A run sends at most {JudgeConfig(name).budget:,} characters (`judge.budget`), on your account."
    )


def _changed(parts: Iterable[Part]) -> list[Part]:
    return [part for part in parts if part.rewrite.after != part.rewrite.before]


def _saved(parts: Iterable[Part]) -> list[Problem]:
    return [problem for part in parts for problem in save(part.rewrite)]


def _changes(parts: Iterable[Part], *, remove: bool) -> tuple[Change, ...]:
    return tuple(
        _change(part.name, part.rewrite.path, part.detail, remove=remove or part.rewrite.after is None)
        for part in parts
    )


def _change(part: str, path: str | None, detail: str, *, remove: bool) -> Change:
    return Change(part, "remove", path, "") if remove else Change(part, "set", path, detail)
