"""`sync`."""

import click

from memsearch.cli.arguments import all_option, json_option, root_option
from memsearch.cli.output import fields_of, print_json, say, size_of, warn, with_progress
from memsearch.index.sync import sync
from memsearch.workspace import Workspace


@click.command("sync")
@click.option("--rebuild", is_flag=True, help="Delete the index, and start again.")
@all_option
@root_option
@json_option
def sync_command(rebuild: bool, everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Update the index, and look for new stores in subfolders."""
    report = sync(Workspace(roots), everything=everything, rebuild=rebuild, progress=with_progress)
    warn(report.warnings)
    if as_json:
        print_json(fields_of(report))
    else:
        changes = f"{report.added:,} added, {report.updated:,} updated, {report.removed:,} removed"
        say(f"{size_of(report.entries, report.files)} ({changes})")
