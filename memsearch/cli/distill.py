"""`memsearch distill`."""

import os
from collections.abc import Sequence

import click

from memsearch.cli.arguments import json_option, no_judge_option, root_option
from memsearch.cli.diffs import print_plan
from memsearch.cli.groups import print_group
from memsearch.cli.output import (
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
from memsearch.distill.run import TITLE, Distillation, distill, markdown_summary
from memsearch.errors import MemsearchError, cause
from memsearch.paths import read_small_file
from memsearch.reports import Group
from memsearch.workspace import Workspace

_MOST_LISTED = 20


@click.command("distill")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--check", is_flag=True, help="Write nothing. Exit 1 if a promotion is due or no project can vote.")
@root_option
@click.option("--to", metavar="FILE", help="Promote to this file or folder, in place of the global target.")
@click.option(
    "--skills",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Also write recurring procedures as skills in DIR.",
)
@click.option(
    "--report", "summary", metavar="FILE", type=click.Path(dir_okay=False), help="Write a Markdown summary to FILE."
)
@click.option("--min-projects", metavar="N", type=click.IntRange(min=2), help="Projects that must agree. [default: 2]")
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
    no_judge: bool,
    as_json: bool,
) -> None:
    """Promote what two or more projects learned to global memory."""
    if summary:
        _refuse_to_overwrite_other_text(summary)
    result = distill(
        Workspace(roots),
        dry_run=dry_run or check,
        to=to,
        skills=skills,
        min_projects=min_projects,
        judge="skip" if no_judge else "ask",
        progress=with_progress,
    )
    report = result.report
    warn(report.warnings)
    if as_json:
        print_json(fields_of(report))
    else:
        _print(result, is_preview=dry_run or check, with_diff=dry_run, with_skills=bool(skills))
    if summary:
        _write(summary, markdown_summary(report))
    if check and result.lacks_voters:
        warn(["the check failed: too few projects could vote, so no shared lesson could have been found"])
    if check and (report.promoted or result.left_out or result.lacks_voters):
        raise SystemExit(EXIT_NOTHING)


def _print(result: Distillation, *, is_preview: bool, with_diff: bool, with_skills: bool) -> None:
    report = result.report
    if with_diff:
        print_plan(result.plan)
    else:
        _print_section("To promote" if is_preview else "Promoted", report.promoted)
        _print_section("Skills to write" if is_preview else "Skills", report.skills)
    _print_section("Conflicts", report.conflicts)
    _print_section("For review, best first", report.review)
    parts = [f"{counted(len(report.promoted), 'lesson')} {'due in' if is_preview else 'promoted to'} "]
    parts[0] += styled(short_path(report.target))
    parts += [f"{len(result.left_out)} left out"] if result.left_out else []
    parts += [counted(len(report.skills), "skill")] if with_skills else []
    say(f"{', '.join(parts)}, {len(report.review)} for review, {counted(len(report.conflicts), 'conflict')}.")
    if report.judge:
        say(styled(str(report.judge)))
    if (report.review or report.conflicts) and not is_preview:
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
    if text.strip() and not text.startswith(TITLE):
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
