"""`dream` and `distill`."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NoReturn

import click

from memsearch.agents.cron import nightly_lock
from memsearch.cli.arguments import json_option, root_option
from memsearch.cli.display import place, print_plan
from memsearch.cli.output import (
    EXIT_ERROR,
    EXIT_NOTHING,
    first_few,
    is_interactive,
    note,
    print_json,
    say,
    say_first,
    short_path,
    styled,
    warn,
    with_progress,
)
from memsearch.cli.review import step_through
from memsearch.config import Folders
from memsearch.consolidate import run
from memsearch.consolidate.operations import Task
from memsearch.consolidate.review import Queue
from memsearch.edits.history import uncommitted_repositories
from memsearch.errors import MemsearchError, cause, silently
from memsearch.model import DistillReport, DreamReport, Entry, Group
from memsearch.paths import read_small_file
from memsearch.state.passes import attempt
from memsearch.stores.workspace import Workspace
from memsearch.text.escaping import clean
from memsearch.text.words import counted

_MOST_CHANGES = 10
_MOST_GROUPS = 20
_LARGEST_REPLY = 10_000_000
_SUMMARY_TITLE = "# Shared lessons"

_sheet_option = click.option("--sheet", is_flag=True, help="Print this project's next request for a model, as JSON.")
_answer_option = click.option("--answer", "reply", metavar="FILE", help="Apply a model's reply to a sheet. - is stdin.")
_no_judge_option = click.option("--no-judge", is_flag=True, help="Go by the rules alone, even if a judge is set up.")


@click.command("dream")
@click.option("--dry-run", is_flag=True, help="Show the diff with its reasons, and write nothing.")
@click.option("--quiet", "-q", is_flag=True, help="Print nothing unless something failed.")
@click.option("--nightly", is_flag=True, hidden=True, help="Never twice at once. A judge also prepares distill.")
@_sheet_option
@_answer_option
@_no_judge_option
@root_option
@json_option
def dream_command(
    dry_run: bool,
    quiet: bool,
    nightly: bool,
    sheet: bool,
    reply: str | None,
    no_judge: bool,
    roots: tuple[str, ...],
    as_json: bool,
) -> None:
    """Merge repeated entries, and mark what is no longer true.

    What leaves a file goes to an archive, and the whole run can be undone. What dream is not sure of waits in
    `memsearch review`. It takes a model to find outdated statements: type /dream to your agent, or see `memsearch
    setup judge`.
    """
    workspace = _workspace(roots, is_recorded=not (dry_run or sheet or reply))
    if sheet:
        _print_sheet(workspace, "dream", reply)
    if reply:
        result = run.answer(workspace, "dream", _read_reply(reply), dry_run=dry_run)
    elif nightly:
        result = _night(workspace, dry_run=dry_run, use_judge=not no_judge)
    else:
        progress = silently if quiet else with_progress
        result = run.dream(workspace, dry_run=dry_run, use_judge=not no_judge, progress=progress)
    report = result.report
    uncommitted = uncommitted_repositories(workspace, report.run) if report.run and (as_json or not quiet) else []
    warn(map(str, (*result.refused, *result.troubles)) if quiet else report.warnings)
    if as_json:
        print_json(vars(report) | {"uncommitted": uncommitted})
    elif not quiet:
        _print_dream(result, dry_run, uncommitted)
        _print_what_waits(workspace, result.waiting)
    if result.failures:
        raise SystemExit(EXIT_ERROR)


@click.command("distill")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--check", is_flag=True, help="Write nothing. Exit 1 if a promotion is due or no project can vote.")
@root_option
@click.option("--to", metavar="FILE", help="Promote to this file or folder, in place of the global target.")
@click.option(
    "--skills", metavar="DIR", type=click.Path(file_okay=False), help="Write recurring procedures as skills in DIR."
)
@click.option(
    "--report", "summary", metavar="FILE", type=click.Path(dir_okay=False), help="Write a Markdown summary to FILE."
)
@click.option("--min-projects", metavar="N", type=click.IntRange(min=2), help="Projects that must agree. [default: 2]")
@_sheet_option
@_answer_option
@_no_judge_option
@json_option
def distill_command(
    dry_run: bool,
    check: bool,
    roots: tuple[str, ...],
    summary: str | None,
    sheet: bool,
    reply: str | None,
    no_judge: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Promote what two or more projects learned to global memory.

    Steps that recur are proposed as skills. At a terminal, distill goes on to the best of what it is not sure of.
    """
    workspace, is_preview = Workspace(roots), dry_run or check
    if sheet:
        _print_sheet(workspace, "distill", reply)
    if summary:
        _refuse_to_overwrite_other_text(summary)
    if reply:
        result: run.PassResult[Any] = run.answer(
            workspace, "distill", _read_reply(reply), dry_run=is_preview, **options
        )
    else:
        result = run.distill(workspace, dry_run=is_preview, use_judge=not no_judge, progress=with_progress, **options)
    report = result.report
    warn(report.warnings)
    if summary:
        _write_summary(summary, _markdown_summary(report))
    if as_json:
        print_json(vars(report))
    elif (report.review or report.conflicts) and is_interactive() and not (is_preview or reply):
        _print_distill(result, is_preview=False, diff=False, open_items=False)
        step_through(Queue(workspace), None, everything=True, limit=_MOST_GROUPS, refresh=False, task="distill")
    else:
        _print_distill(result, is_preview=is_preview, diff=dry_run, open_items=True)
    if check and result.lacks_voters:
        warn(["the check failed: too few projects could vote, so no shared lesson could have been found"])
    if check and (report.promoted or result.left_out or result.lacks_voters):
        raise SystemExit(EXIT_NOTHING)


def _print_sheet(workspace: Workspace, task: Task, reply: str | None) -> NoReturn:
    if reply:
        raise click.UsageError("give either --sheet or --answer")
    if (due := run.next_sheet(workspace, task)) is None:
        note("No sheet is due: a model has read every entry.")
        raise SystemExit(EXIT_NOTHING)
    print_json(due.request)
    raise SystemExit(0)


def _read_reply(path: str) -> object:
    """`-` is stdin."""
    with click.open_file(path, "rb") as file:
        data = file.read(_LARGEST_REPLY + 1)
    if len(data) > _LARGEST_REPLY:
        raise MemsearchError(f"{path}: the reply is over {_LARGEST_REPLY:,} bytes")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"{path}: the reply is not JSON: {error}") from error


def _night(workspace: Workspace, *, dry_run: bool, use_judge: bool) -> run.PassResult[DreamReport]:
    """Ends the program if another nightly run is under way. distill only prepares its proposals."""
    with nightly_lock(workspace.folders) as is_free:
        if not is_free:
            raise SystemExit(0)
        result = run.dream(workspace, dry_run=dry_run, use_judge=use_judge)
        if result.report.judge and not any(problem.code == "judge" for problem in result.troubles):
            warn(map(str, run.distill(workspace, dry_run=True).troubles))
        # So that the morning's `status` counts all that `review` will list, and neither has to wait for a pass.
        Queue(workspace).refresh()
        return result


def _workspace(roots: tuple[str, ...], *, is_recorded: bool) -> Workspace:
    """A bad config stops the nightly run before it starts, and `status` has to be able to say so."""
    try:
        return Workspace(roots)
    except MemsearchError:
        with attempt(Folders.from_environment()) if is_recorded else nullcontext():
            raise


def _entry_line(entry: Entry) -> str:
    return f"{place(entry)}  {styled(entry.title)}"


def _print_dream(result: run.PassResult[Any], dry_run: bool, uncommitted: list[str]) -> None:
    report: DreamReport = result.report
    if dry_run:
        print_plan(result.plan)
    else:
        verbs = ("outdated", "merged", "archived", "retained", "moved")
        lines = [f"{verb:8}  {_entry_line(group.entries[0])}" for verb in verbs for group in getattr(report, verb)]
        say_first(lines, _MOST_CHANGES)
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
        say(styled(f"Changes to commit in: {first_few(list(map(short_path, uncommitted)), _MOST_CHANGES)}"))
    if report.judge:
        say(styled(str(report.judge)))


def _print_what_waits(workspace: Workspace, of_the_reply: Sequence[str]) -> None:
    for sentence in of_the_reply:
        say(styled(f"{sentence[0].upper()}{sentence[1:]}."))
    if (queue := Queue(workspace)).is_small():
        queue.refresh()
    if count := queue.count():
        options = "".join(f" --root {shlex.quote(root)}" for root in workspace.roots)
        say(styled(f"{counted(count, 'item')} to look at: memsearch review{options}"))


def _print_distill(result: run.PassResult[DistillReport], *, is_preview: bool, diff: bool, open_items: bool) -> None:
    report = result.report
    if diff:
        print_plan(result.plan)
    else:
        _print_section("To promote" if is_preview else "Promoted", report.promoted)
        _print_section("Skills to write" if is_preview else "Skills", report.skills)
    if open_items:
        _print_section("Conflicts", report.conflicts)
        _print_section("For review, best first", report.review)
    parts = [f"{counted(len(report.promoted), 'lesson')} {'due in' if is_preview else 'promoted to'} "]
    parts[0] += styled(short_path(report.target))
    parts += [f"{len(result.left_out)} left out"] if result.left_out else []
    parts += [counted(len(report.skills), "skill")] if report.skills else []
    say(f"{', '.join(parts)}, {len(report.review)} for review, {counted(len(report.conflicts), 'conflict')}.")
    if report.judge:
        say(styled(str(report.judge)))
    if (report.review or report.conflicts) and open_items and not is_preview:
        say("To decide: memsearch review")
    if report.run:
        say(f"To undo: memsearch undo {report.run}")


def _print_section(heading: str, groups: Sequence[Group]) -> None:
    blocks = [
        "\n  ".join([f"{styled(group.id, fg='yellow')}  {styled(group.reason)}", *map(_entry_line, group.entries)])
        for group in groups
    ]
    if blocks:
        say(styled(heading, bold=True))
        say_first(blocks, _MOST_GROUPS, "… and {} more, which --json lists")
        say()


def _refuse_to_overwrite_other_text(path: str) -> None:
    """The summary is not journalled, so a slip such as `--report` for `--to` must not cost a file."""
    text = read_small_file(path)
    if text.strip() and not text.startswith(_SUMMARY_TITLE):
        raise MemsearchError(f"{path}: holds other text, which the report would replace; choose another file")


def _write_summary(path: str, text: str) -> None:
    # The run itself may have written to this path.
    _refuse_to_overwrite_other_text(path)
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot write the report: {cause(error)}") from error


def _markdown_summary(report: DistillReport) -> str:
    """A run in Markdown, for a pull request. It names projects and titles, and no path of this machine."""
    is_due = report.run is None
    sections = {
        "To promote" if is_due else "Promoted": report.promoted,
        "For review": report.review,
        "Conflicts": report.conflicts,
        "Skills to write" if is_due else "Skills": report.skills,
    }
    counts = ", ".join(f"{heading.lower()}: {len(groups)}" for heading, groups in sections.items())
    lines = [_SUMMARY_TITLE, "", f"{counts.capitalize()}. Target: {_literal(os.path.basename(report.target))}."]
    for heading, groups in sections.items():
        lines += ["", f"## {heading}", ""] if groups else []
        for group in groups[:_MOST_GROUPS]:
            lines.append(f"- **{_literal(group.entries[0].title)}** (`{group.id}`): {_literal(group.reason)}")
        if len(groups) > _MOST_GROUPS:
            lines.append(f"- and {len(groups) - _MOST_GROUPS} more")
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    """On a forge even `@name` and `#12` act, and a backslash does not stop them, so a joiner follows each."""
    escaped = re.sub(r"[\\`*_\[\]<>&|~]", r"\\\g<0>", " ".join(clean(text).split()))
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", escaped)
