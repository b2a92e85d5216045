"""Connect memsearch to an agent, or to cron, and take it out again."""

import datetime
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

from memsearch.agents import cron
from memsearch.agents.hosts import plan_host, skill_folder
from memsearch.agents.launch import NO_MCP
from memsearch.agents.settings import save
from memsearch.errors import MemsearchError, Problem
from memsearch.state import read_state, update_state
from memsearch.workspace import Workspace

TARGETS = ("claude", "codex", "gemini", "cursor", "cron")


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


def setup(workspace: Workspace, target: str, *, remove: bool = False, dry_run: bool = False) -> SetupReport:
    if target == "cron":
        return _schedule(workspace, remove=remove, dry_run=dry_run)
    problems: list[Problem] = []
    # Every file is planned before any is written, so one that does not parse stops them all.
    parts = [part for part in plan_host(target, problems, remove=remove) if part.rewrite.after != part.rewrite.before]
    if not dry_run:
        for part in parts:
            problems += save(part.rewrite)
        if remove and target == "claude":
            with suppress(OSError):
                os.rmdir(skill_folder())
    warnings = [*map(str, problems), *([] if remove or find_spec("mcp") else [NO_MCP])]
    changes = (_change(part.name, part.rewrite.path, part.detail, remove=remove) for part in parts)
    return SetupReport(tuple(changes), tuple(warnings))


def _schedule(workspace: Workspace, *, remove: bool, dry_run: bool) -> SetupReport:
    has_cron = cron.has_cron()
    if not (has_cron or remove or dry_run):
        raise MemsearchError(cron.NO_CRON)
    before = cron.read_crontab() if has_cron else ""
    after = cron.without_dream(before) if remove else cron.with_dream(before)
    if not dry_run:
        was_scheduled = bool(read_state(workspace.folders, "schedule"))
        if after != before:
            cron.write_crontab(after)
        if was_scheduled == remove:
            _record_schedule(workspace, installed=not remove)
    changes = () if after == before else (_change("nightly dream", None, cron.own_line(after), remove=remove),)
    return SetupReport(changes, () if has_cron else (cron.NO_CRON,))


def _record_schedule(workspace: Workspace, *, installed: bool) -> None:
    """`doctor` reads this, to tell whether a dream is overdue."""
    with update_state(workspace.folders, "schedule") as record:
        record.clear()
        if installed:
            record["installed"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def _change(part: str, path: str | None, detail: str, *, remove: bool) -> Change:
    return Change(part, "remove", path, "") if remove else Change(part, "set", path, detail)
