"""`memsearch dream`."""

import os
import shlex

import click

from memsearch.cli.output import EXIT_ERROR, counted, fields_of, json_option, print_json, root_option, say, styled, warn
from memsearch.reports import DreamReport

_GROUPS_LISTED = 10


@click.command("dream")
@click.option("--dry-run", is_flag=True, help="Show the diff with its reasons, and write nothing.")
@click.option("--quiet", "-q", is_flag=True, help="Print nothing unless something failed.")
@root_option
@json_option
def dream_command(dry_run: bool, quiet: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Merge repeated entries and tidy each store.

    What leaves a file goes to an archive, and the whole run can be undone. Conflicts, and look-alikes that dream is
    not sure of, wait in `memsearch review`.
    """
    from memsearch.cli.diffs import print_plan
    from memsearch.dream.run import dream
    from memsearch.workspace import Workspace

    report, plan, failures = dream(Workspace(roots or None), dry_run=dry_run)
    warn(failures if quiet else report.warnings)
    if as_json:
        print_json(fields_of(report))
    elif not quiet:
        if dry_run:
            print_plan(plan)
        else:
            _print_changes(report)
        _print_summary(report, dry_run, roots)
    if failures:
        click.get_current_context().exit(EXIT_ERROR)


def _print_changes(report: DreamReport) -> None:
    from memsearch.cli.groups import place

    changes = [
        (verb, group.entries[0])
        for verb, groups in (("merged", report.merged), ("archived", report.archived), ("retained", report.retained))
        for group in groups
    ]
    for verb, entry in changes[:_GROUPS_LISTED]:
        say(f"{verb:8}  {styled(place(entry), fg='cyan')}  {styled(entry.title)}")
    if len(changes) > _GROUPS_LISTED:
        say(f"… and {len(changes) - _GROUPS_LISTED:,} more")


def _print_summary(report: DreamReport, dry_run: bool, roots: tuple[str, ...]) -> None:
    merged = sum(len(group.entries) for group in report.merged)
    changes = [
        ("merge", "merged", merged, f" into {len(report.merged):,}"),
        ("archive", "archived", len(report.archived), " over the limit"),
        ("retain", "retained", len(report.retained), " from sessions"),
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
    waiting = ((len(report.conflicts), "conflict"), (len(report.review), "possible repeat"))
    if said := " and ".join(counted(count, noun) for count, noun in waiting if count):
        options = "".join(f" --root {shlex.quote(os.path.abspath(root))}" for root in roots)
        say(styled(f"{said} to look at: memsearch review{options}"))
