"""`setup`: connect memsearch to an agent, a judge, git or cron, and take it out again."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from memsearch.agents import cron
from memsearch.agents.hosts import COMMANDS, HOSTS, Host
from memsearch.agents.install import plan_host
from memsearch.agents.launch import program
from memsearch.agents.settings import (
    Rewrite,
    Settings,
    changed_settings,
    child,
    read_bytes,
    save,
)
from memsearch.config import (
    AGENT_JUDGES,
    Config,
    Folders,
    JudgeConfig,
    find_program,
    is_url,
    judge_config,
    load_config,
    make_private_folder,
)
from memsearch.edits.disk import tidy_beside
from memsearch.errors import MemsearchError, Problem
from memsearch.paths import read_small_file
from memsearch.state.passes import Schedule
from memsearch.stores.workspace import Workspace

TARGETS = (*HOSTS, "judge", "git", "cron")

_WHAT_A_JUDGE_SEES = (
    "your memory and instruction files, with credentials masked, but no private entry and no project in `opt_out`"
)
_SETTINGS_OF_ONE_JUDGE = ("use", "model", "arguments", "key_variable", "key_file", "sheet")
_CATCHING_UP = "when you end a session of an agent that is set up, as by `memsearch setup claude`."


@dataclass(frozen=True)
class SetupChange:
    """`action` is "set" or "remove". The crontab has no `path`. `detail` holds only memsearch's own lines."""

    part: str
    action: str
    path: str | None
    detail: str


@dataclass(frozen=True)
class SetupReport:
    changes: tuple[SetupChange, ...]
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
    """Test a judge, then save it. `options` are settings such as `model`.

    `words` are an agent's name, a URL or a command. With none, the present judge stays, or the first agent on PATH
    is taken.
    """
    folders, table = Folders.from_environment(), Settings()

    def change(settings: Settings) -> None:
        if remove:
            settings.pop("judge", None)
        else:
            table.update(_judge_table(child(settings, "judge", {}), words))
            table.update((key, value) for key, value in options.items() if value)
            settings["judge"] = table

    before = read_bytes(path := folders.config_file)
    after = changed_settings(path, before, change)
    rewrites = [Rewrite("judge", path, before, after, json.dumps(table, ensure_ascii=False))] if after != before else []
    changes, warnings = _changes(rewrites, remove=remove), list[str]()
    notes = [] if remove else [f"From now on, dream and distill send it {_WHAT_A_JUDGE_SEES}."]
    if dry_run:
        return SetupReport(changes)
    if not remove:
        name, mistakes = _tried_out(table, folders)
        if mistakes:
            warnings.append(f"{name} failed the check, so all that it finds will wait for review: {mistakes}")
        else:
            notes.insert(0, f"{name} passed the check on built-in sheets")
        make_private_folder(folders.config)
    warnings += (str(problem) for rewrite in rewrites for problem in save(rewrite))
    if Schedule.read(folders).installed and cron.has_cron() and cron.own_line(cron.crontab()):
        nightly = _schedule(load_config(), remove=False, dry_run=False)
        changes, warnings = changes + nightly.changes, [*warnings, *nightly.warnings]
    return SetupReport(changes, tuple(warnings), tuple(notes))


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


def _connect(host: Host, *, remove: bool, dry_run: bool) -> SetupReport:
    problems: list[Problem] = []
    # Every file is planned before any is written, so one that does not parse stops them all.
    planned = list(plan_host(host, problems, remove=remove))
    changed = [rewrite for rewrite in planned if rewrite.after != rewrite.before]
    for rewrite in () if dry_run else planned:
        with suppress(OSError):
            # A killed run may have left a hidden copy, with keys that were since replaced.
            tidy_beside(rewrite.path)
        problems += save(rewrite) if rewrite in changed else []
        if rewrite.before and rewrite.after is None and rewrite.path.endswith("SKILL.md"):
            with suppress(OSError):
                os.rmdir(os.path.dirname(rewrite.path))
    notes = ["This takes effect in the agent's next session."] if changed and not dry_run else []
    if not (remove or dry_run):
        dream, distill = map(host.typed_command, COMMANDS)
        notes.append(f"Type {dream} to tidy a project's memory, and {distill} to share what projects have learned.")
    notes += [] if remove else [host.approval]
    return SetupReport(_changes(changed, remove=remove), tuple(map(str, problems)), tuple(notes))


def _schedule(config: Config, *, remove: bool, dry_run: bool) -> SetupReport:
    has_cron = cron.has_cron()
    judge_folders, warnings = ([], []) if remove else _judge_under_cron(config)
    before = cron.crontab() if has_cron else ""
    after = cron.with_dream(before, judge_folders) if has_cron and not remove else cron.without_dream(before)
    was_scheduled = bool(Schedule.read(config.folders).installed)
    if not dry_run:
        if after != before:
            cron.crontab(after)
        if was_scheduled == remove:
            # By this, `doctor` and the end of a session tell whether a dream is overdue.
            with Schedule.update(config.folders) as schedule:
                schedule.installed = None if remove else datetime.now(UTC).isoformat(timespec="seconds")
    is_changed = after != before if has_cron else was_scheduled == remove
    change = _change("nightly dream", None if has_cron else config.folders.state, cron.own_line(after), remove=remove)
    note = "A run that cron misses starts" if has_cron else "There is no crontab here, so dream runs once a day,"
    return SetupReport((change,) * is_changed, tuple(warnings), () if remove else (f"{note} {_CATCHING_UP}",))


def _judge_table(present: Settings, words: Sequence[str]) -> Settings:
    """The config's `[judge]` table with this judge in it."""
    if not words and "use" not in present and not (words := list(filter(find_program, AGENT_JUDGES))[:1]):
        raise MemsearchError(f"none of {', '.join(AGENT_JUDGES)} is on PATH; name a URL or a command as the judge")
    use = _use(words) if words else present["use"]
    is_same = use == present.get("use")
    return {"use": use} | {key: value for key, value in present.items() if is_same or key not in _SETTINGS_OF_ONE_JUDGE}


def _tried_out(table: Settings, folders: Folders) -> tuple[str, str]:
    """The judge's name, and its mistakes on the built-in sheets. One that cannot be reached is an error."""
    from memsearch.consolidate.judge import JudgeError, judge_for

    try:
        judge = judge_for(judge_config(table, folders), folders)
    except ValueError as error:
        raise MemsearchError(str(error)) from error
    try:
        return judge.name, "; ".join(judge.mistakes(afresh=True))
    except JudgeError as error:
        raise MemsearchError(f"the judge {judge.name} {error}") from error


def _judge_under_cron(config: Config) -> tuple[list[str], list[str]]:
    """The folders that it needs on PATH, and warnings. No key is passed, since other users can read a command line."""
    from memsearch.consolidate.judge import judge_for

    if config.judge is None:
        return [], []
    name, variable = judge_for(config.judge, config.folders).program, config.judge.key_variable
    found = find_program(name) if name else None
    warnings = [f"the judge {name} is not on PATH"] if name and not found else []
    if variable and not config.judge.key_file:
        warnings.append(f"cron will not have ${variable}; put the key in a file, and set judge.key_file")
    paths = filter(None, (found, _interpreter(found))) if found else ()
    return [os.path.dirname(os.path.abspath(path)) for path in paths], warnings


def _interpreter(script: str) -> str | None:
    """What a first line such as `#!/usr/bin/env node` will look for on PATH."""
    first_line = re.match(r"#!\S*/env(?:[ \t]+-\S*)*[ \t]+(\S+)", read_small_file(script))
    return find_program(first_line[1]) if first_line else None


def _use(words: Sequence[str]) -> str | list[str]:
    if len(words) == 1 and (words[0] in AGENT_JUDGES or is_url(words[0])):
        return words[0]
    # The command will run in the config's folder, and the user named its files from this one.
    program, *arguments = words
    return [
        os.path.abspath(program) if os.path.dirname(program) and os.path.isfile(program) else program,
        *(os.path.abspath(word) if os.path.isfile(word) else word for word in arguments),
    ]


def _changes(rewrites: Iterable[Rewrite], *, remove: bool) -> tuple[SetupChange, ...]:
    return tuple(_change(one.part, one.path, one.detail, remove=remove or one.after is None) for one in rewrites)


def _change(part: str, path: str | None, detail: str, *, remove: bool) -> SetupChange:
    return SetupChange(part, "remove", path, "") if remove else SetupChange(part, "set", path, detail)
