"""`memsearch distill`."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import click

from memsearch.cli.arguments import json_option, no_judge_option, root_option
from memsearch.cli.diffs import print_plan
from memsearch.cli.dream import answer_option, print_sheet, read_reply, sheet_option
from memsearch.cli.groups import print_group
from memsearch.cli.output import (
    EXIT_NOTHING,
    counted,
    fields_of,
    is_interactive,
    print_json,
    say,
    short_path,
    styled,
    warn,
    with_progress,
)
from memsearch.cli.review_screen import step_through
from memsearch.consolidate import run
from memsearch.consolidate.review import Queue
from memsearch.errors import MemsearchError, cause
from memsearch.paths import read_small_file
from memsearch.reports import DistillReport, Group
from memsearch.text.escaping import clean
from memsearch.workspace import Workspace

_TITLE = "# Shared lessons"
_MOST_LISTED = 20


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
@sheet_option
@answer_option
@no_judge_option
@json_option
def distill_command(
    dry_run: bool,
    check: bool,
    roots: tuple[str, ...],
    to: str | None,
    skills: str | None,
    summary: str | None,
    min_projects: int | None,
    sheet: bool,
    reply_file: str | None,
    no_judge: bool,
    as_json: bool,
) -> None:
    """Promote what two or more projects learned to global memory.

    Steps that recur are proposed as skills. At a terminal, distill goes on to the best of what it is not sure of.
    """
    workspace, is_preview = Workspace(roots), dry_run or check
    if sheet:
        return print_sheet(workspace, "distill", reply_file)
    if summary:
        _refuse_to_overwrite_other_text(summary)
    if reply_file:
        result: run.Result[Any] = run.answer(
            workspace,
            "distill",
            read_reply(reply_file),
            dry_run=is_preview,
            to=to,
            skills=skills,
            min_projects=min_projects,
        )
    else:
        result = run.distill(
            workspace,
            dry_run=is_preview,
            to=to,
            skills=skills,
            min_projects=min_projects,
            use_judge=not no_judge,
            progress=with_progress,
        )
    report = result.report
    warn(report.warnings)
    if summary:
        _write(summary, _markdown_summary(report))
    if as_json:
        print_json(fields_of(report))
    elif (report.review or report.conflicts) and is_interactive() and not (is_preview or reply_file):
        _print(result, is_preview=False, with_diff=False, with_open_items=False)
        step_through(Queue(workspace), None, everything=True, limit=_MOST_LISTED, refresh=False, task="distill")
    else:
        _print(result, is_preview=is_preview, with_diff=dry_run, with_open_items=True)
    if check and result.lacks_voters:
        warn(["the check failed: too few projects could vote, so no shared lesson could have been found"])
    if check and (report.promoted or result.left_out or result.lacks_voters):
        raise SystemExit(EXIT_NOTHING)
    return None


def _print(result: run.Result[DistillReport], *, is_preview: bool, with_diff: bool, with_open_items: bool) -> None:
    report = result.report
    if with_diff:
        print_plan(result.plan)
    else:
        _print_section("To promote" if is_preview else "Promoted", report.promoted)
        _print_section("Skills to write" if is_preview else "Skills", report.skills)
    if with_open_items:
        _print_section("Conflicts", report.conflicts)
        _print_section("For review, best first", report.review)
    parts = [f"{counted(len(report.promoted), 'lesson')} {'due in' if is_preview else 'promoted to'} "]
    parts[0] += styled(short_path(report.target))
    parts += [f"{len(result.left_out)} left out"] if result.left_out else []
    parts += [counted(len(report.skills), "skill")] if report.skills else []
    say(f"{', '.join(parts)}, {len(report.review)} for review, {counted(len(report.conflicts), 'conflict')}.")
    if report.judge:
        say(styled(str(report.judge)))
    if (report.review or report.conflicts) and with_open_items and not is_preview:
        say("To decide: memsearch review")
    if report.run:
        say(f"To undo: memsearch undo {report.run}")


def _print_section(heading: str, groups: Sequence[Group]) -> None:
    if not groups:
        return
    say(styled(heading, bold=True))
    for group in groups[:_MOST_LISTED]:
        print_group(group)
    if len(groups) > _MOST_LISTED:
        say(f"… and {len(groups) - _MOST_LISTED} more, which --json lists")
    say()


def _refuse_to_overwrite_other_text(path: str) -> None:
    """The summary is not journalled, so a slip such as `--report` for `--to` must not cost a file."""
    text = read_small_file(path)
    if text.strip() and not text.startswith(_TITLE):
        raise MemsearchError(f"{path}: holds other text, which the report would replace; choose another file")


def _write(path: str, text: str) -> None:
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
    lines = [_TITLE, "", f"{counts.capitalize()}. Target: {_literal(os.path.basename(report.target))}."]
    for heading, groups in sections.items():
        if groups:
            lines += ["", f"## {heading}", "", *_items(groups)]
    return "\n".join(lines) + "\n"


def _items(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups[:_MOST_LISTED]:
        yield f"- **{_literal(group.entries[0].title)}** (`{group.id}`): {_literal(group.reason)}"
    if len(groups) > _MOST_LISTED:
        yield f"- and {len(groups) - _MOST_LISTED} more"


def _literal(text: str) -> str:
    """On a forge even `@name` and `#12` act, and a backslash does not stop them, so a joiner follows each."""
    escaped = re.sub(r"[\\`*_\[\]<>&|~]", r"\\\g<0>", " ".join(clean(text).split()))
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", escaped)
