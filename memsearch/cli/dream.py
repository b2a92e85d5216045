"""`memsearch dream`."""

import json
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from memsearch.cli.arguments import json_option, no_judge_option, root_option
from memsearch.cli.output import (
    EXIT_ERROR,
    EXIT_NOTHING,
    counted,
    fields_of,
    print_json,
    say,
    short_path,
    styled,
    warn,
    with_progress,
)
from memsearch.errors import MemsearchError, cause
from memsearch.progress import silently
from memsearch.reports import DreamReport

if TYPE_CHECKING:
    from memsearch.consolidate.operations import Task
    from memsearch.consolidate.run import Result
    from memsearch.workspace import Workspace

_GROUPS_LISTED = 10
_LARGEST_REPLY = 10_000_000

sheet_option = click.option("--sheet", is_flag=True, help="Print this project's next request for a model, as JSON.")
answer_option = click.option(
    "--answer", "reply_file", metavar="FILE", help="Apply a model's reply to a sheet. - is stdin."
)


@click.command("dream")
@click.option("--dry-run", is_flag=True, help="Show the diff with its reasons, and write nothing.")
@click.option("--quiet", "-q", is_flag=True, help="Print nothing unless something failed.")
@click.option("--nightly", is_flag=True, hidden=True, help="Never twice at once. A judge also prepares distill.")
@sheet_option
@answer_option
@no_judge_option
@root_option
@json_option
def dream_command(
    dry_run: bool,
    quiet: bool,
    nightly: bool,
    sheet: bool,
    reply_file: str | None,
    no_judge: bool,
    roots: tuple[str, ...],
    as_json: bool,
) -> None:
    """Merge repeated entries, and mark what is no longer true.

    What leaves a file goes to an archive, and the whole run can be undone. What dream is not sure of waits in
    `memsearch review`. It takes a model to find outdated statements: type /dream to your agent, or see `memsearch
    setup judge`.
    """
    from memsearch.cli.diffs import print_plan
    from memsearch.consolidate import run
    from memsearch.edits.history import uncommitted_repositories

    workspace = _workspace(roots, is_recorded=not (dry_run or sheet or reply_file))
    if sheet:
        return print_sheet(workspace, "dream", reply_file)
    if reply_file:
        result: run.Result[Any] = run.answer(workspace, "dream", read_reply(reply_file), dry_run=dry_run)
    elif not nightly:
        result = run.dream(
            workspace, dry_run=dry_run, use_judge=not no_judge, progress=silently if quiet else with_progress
        )
    elif night := _night(workspace, dry_run=dry_run, use_judge=not no_judge):
        result = night
    else:
        return None
    report = result.report
    uncommitted = uncommitted_repositories(workspace, report.run) if report.run and (as_json or not quiet) else []
    warn(map(str, (*result.refused, *result.troubles)) if quiet else report.warnings)
    if as_json:
        print_json(fields_of(report) | {"uncommitted": uncommitted})
    elif not quiet:
        if dry_run:
            print_plan(result.plan)
        else:
            _print_changes(report)
        _print_summary(report, dry_run, uncommitted)
        _print_what_waits(workspace, result.waiting)
    return click.get_current_context().exit(EXIT_ERROR) if result.failures else None


def print_sheet(workspace: "Workspace", task: "Task", reply_file: str | None) -> None:
    from memsearch.consolidate.run import next_sheet

    if reply_file:
        raise click.UsageError("give either --sheet or --answer")
    if (due := next_sheet(workspace, task)) is None:
        click.echo("No sheet is due: a model has read every entry.", err=True)
        click.get_current_context().exit(EXIT_NOTHING)
    print_json(due.request)


def read_reply(path: str) -> object:
    """`-` is stdin."""
    try:
        with click.open_file(path, "rb") as file:
            data = file.read(_LARGEST_REPLY + 1)
        if len(data) > _LARGEST_REPLY:
            raise MemsearchError(f"{path}: the reply is over {_LARGEST_REPLY:,} bytes")
        return json.loads(data)
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"{path}: the reply is not JSON: {error}") from error


def _night(workspace: "Workspace", *, dry_run: bool, use_judge: bool) -> "Result[DreamReport] | None":
    """None if another nightly run is under way. distill only prepares its proposals."""
    from memsearch.agents.cron import nightly_lock
    from memsearch.consolidate import run
    from memsearch.consolidate.review import Queue

    with nightly_lock(workspace.folders) as is_free:
        if not is_free:
            return None
        result = run.dream(workspace, dry_run=dry_run, use_judge=use_judge)
        if result.report.judge and not any(problem.code == "judge" for problem in result.troubles):
            warn(map(str, run.distill(workspace, dry_run=True).troubles))
        # So that the morning's `status` counts all that `review` will list, and neither has to wait for a pass.
        Queue(workspace).refresh()
        return result


def _workspace(roots: tuple[str, ...], *, is_recorded: bool) -> "Workspace":
    """A bad config stops the nightly run before it starts, and `status` has to be able to say so."""
    from memsearch.config import Folders
    from memsearch.last_dream import attempt
    from memsearch.workspace import Workspace

    try:
        return Workspace(roots or None)
    except MemsearchError:
        with attempt(Folders.from_environment()) if is_recorded else nullcontext():
            raise


def _print_changes(report: DreamReport) -> None:
    from memsearch.cli.groups import place

    changes = [
        (verb, group.entries[0])
        for verb in ("outdated", "merged", "archived", "retained", "moved")
        for group in getattr(report, verb)
    ]
    for verb, entry in changes[:_GROUPS_LISTED]:
        say(f"{verb:8}  {styled(place(entry), fg='cyan')}  {styled(entry.title)}")
    if len(changes) > _GROUPS_LISTED:
        say(f"… and {len(changes) - _GROUPS_LISTED:,} more")


def _print_summary(report: DreamReport, dry_run: bool, uncommitted: list[str]) -> None:
    merged = sum(len(group.entries) for group in report.merged)
    changes = [
        ("mark", "marked", len(report.outdated), " as outdated"),
        ("merge", "merged", merged, f" into {len(report.merged):,}"),
        ("archive", "archived", len(report.archived), " over the limit"),
        ("retain", "retained", len(report.retained), " from sessions"),
        ("move", "moved", sum(len(group.entries) for group in report.moved), " into topic files"),
    ]
    said = ", ".join(
        f"{verb if dry_run else past} {counted(count, 'entry', 'entries')}{rest}"
        for verb, past, count, rest in changes
        if count
    )
    say(f"Would {said}. Nothing was written." if said and dry_run else f"{said or 'nothing to change'}.".capitalize())
    if report.run:
        say(f"See the diff: memsearch log {report.run}")
        say(f"Take it back: memsearch undo {report.run}")
    if uncommitted:
        shown = ", ".join(map(short_path, uncommitted[:_GROUPS_LISTED]))
        more = f" and {len(uncommitted) - _GROUPS_LISTED:,} more" * (len(uncommitted) > _GROUPS_LISTED)
        say(styled(f"Changes to commit in: {shown}{more}"))
    if report.judge:
        say(styled(str(report.judge)))


def _print_what_waits(workspace: "Workspace", of_the_reply: Sequence[str]) -> None:
    from memsearch.consolidate.review import Queue

    for sentence in of_the_reply:
        say(styled(f"{sentence[0].upper()}{sentence[1:]}."))
    if (queue := Queue(workspace)).is_small():
        queue.refresh()
    if count := queue.count():
        options = "".join(f" --root {shlex.quote(root)}" for root in workspace.roots)
        say(styled(f"{counted(count, 'item')} to look at: memsearch review{options}"))
