"""`memsearch dream`."""

import os
import shlex
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from memsearch.cli.arguments import json_option, no_judge_option, root_option
from memsearch.cli.output import (
    EXIT_ERROR,
    counted,
    fields_of,
    print_json,
    say,
    short_path,
    styled,
    warn,
    with_progress,
)
from memsearch.errors import MemsearchError
from memsearch.progress import silently
from memsearch.reports import DreamReport

if TYPE_CHECKING:
    from memsearch.workspace import Workspace

_GROUPS_LISTED = 10


@click.command("dream")
@click.option("--dry-run", is_flag=True, help="Show the diff with its reasons, and write nothing.")
@click.option("--quiet", "-q", is_flag=True, help="Print nothing unless something failed.")
@no_judge_option
@root_option
@json_option
def dream_command(dry_run: bool, quiet: bool, no_judge: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Merge repeated entries and tidy each store.

    What leaves a file goes to an archive, and the whole run can be undone. Conflicts, and look-alikes that dream is
    not sure of, wait in `memsearch review`. A judge settles most of those: see `memsearch setup judge`.
    """
    from memsearch.cli.diffs import print_plan
    from memsearch.dream.run import dream
    from memsearch.edits.history import uncommitted_repositories

    workspace = _workspace(roots, dry_run)
    progress = silently if quiet else with_progress
    report, plan, failures = dream(workspace, dry_run=dry_run, use_judge=not no_judge, progress=progress)
    uncommitted = uncommitted_repositories(workspace, report.run) if report.run and (as_json or not quiet) else []
    warn(failures if quiet else report.warnings)
    if as_json:
        print_json(fields_of(report) | {"uncommitted": uncommitted})
    elif not quiet:
        if dry_run:
            print_plan(plan)
        else:
            _print_changes(report)
        _print_summary(report, dry_run, roots, uncommitted)
    if failures:
        click.get_current_context().exit(EXIT_ERROR)


def _workspace(roots: tuple[str, ...], dry_run: bool) -> "Workspace":
    """A bad config stops the nightly run before it starts, and `status` has to be able to say so."""
    from memsearch.config import Folders
    from memsearch.last_dream import attempt
    from memsearch.workspace import Workspace

    try:
        return Workspace(roots or None)
    except MemsearchError:
        with nullcontext() if dry_run else attempt(Folders.from_environment()):
            raise


def _print_changes(report: DreamReport) -> None:
    from memsearch.cli.groups import place

    changes = [
        (verb, group.entries[0])
        for verb in ("merged", "archived", "retained", "moved")
        for group in getattr(report, verb)
    ]
    for verb, entry in changes[:_GROUPS_LISTED]:
        say(f"{verb:8}  {styled(place(entry), fg='cyan')}  {styled(entry.title)}")
    if len(changes) > _GROUPS_LISTED:
        say(f"… and {len(changes) - _GROUPS_LISTED:,} more")


def _print_summary(report: DreamReport, dry_run: bool, roots: tuple[str, ...], uncommitted: list[str]) -> None:
    merged = sum(len(group.entries) for group in report.merged)
    changes = [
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
    say(f"Would {said}. Nothing was written." if said and dry_run else f"{said or 'nothing to merge'}.".capitalize())
    if report.run:
        say(f"See the diff: memsearch log {report.run}")
        say(f"Take it back: memsearch undo {report.run}")
    if uncommitted:
        shown = ", ".join(map(short_path, uncommitted[:_GROUPS_LISTED]))
        more = f" and {len(uncommitted) - _GROUPS_LISTED:,} more" * (len(uncommitted) > _GROUPS_LISTED)
        say(styled(f"Changes to commit in: {shown}{more}"))
    if report.judge:
        say(styled(str(report.judge)))
    waiting = ((len(report.conflicts), "conflict"), (len(report.review), "possible repeat"))
    if said := " and ".join(counted(count, noun) for count, noun in waiting if count):
        options = "".join(f" --root {shlex.quote(os.path.abspath(root))}" for root in roots)
        say(styled(f"{said} to look at: memsearch review{options}"))
