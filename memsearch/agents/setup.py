"""Connect memsearch to an agent, a judge, git or cron, and take it out again."""

import datetime
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from memsearch.agents import cron
from memsearch.agents.hosts import HOSTS, Host
from memsearch.agents.install import Part, files_of, plan_host
from memsearch.agents.launch import COMMANDS, program, typed_command
from memsearch.agents.settings import Settings, child, read_bytes, rewrite_settings, save, tidy
from memsearch.config import AGENT_JUDGES, Config, Folders, JudgeConfig, find_program, load_config, make_private_folder
from memsearch.doctor.schedule import Schedule
from memsearch.errors import Problem
from memsearch.workspace import Workspace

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
        from memsearch.merging.setup import setup_git

        changes = setup_git(Workspace(), program(), remove=remove, dry_run=dry_run)
        return SetupReport(tuple(_change(*change, remove=remove) for change in changes))
    return _connect(HOSTS[target], remove=remove, dry_run=dry_run)


def setup_judge(
    words: Sequence[str] = (), *, remove: bool = False, dry_run: bool = False, **options: str | None
) -> SetupReport:
    """For `words` and `options`, see `judge_table`. The judge is tested before it is saved."""
    from memsearch.consolidate.judge.setup import judge_table, try_out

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
    from memsearch.consolidate.judge.setup import CronNeeds, cron_needs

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
