"""`log` and `undo`."""

import dataclasses
import datetime
import os

import click

from memsearch.cli.arguments import json_option
from memsearch.cli.display import print_diffs, print_summary, short_reason, without_line_breaks
from memsearch.cli.output import EXIT_NOTHING, note, print_json, say, short_path, styled, warn
from memsearch.edits import history
from memsearch.errors import MemsearchError
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted

_LONGEST_DIFF = 80


@click.command("log")
@click.argument("run", required=False)
@click.option("--diff", "whole", is_flag=True, help="Show the whole diff of RUN, however long it is.")
@click.option("--file", "wanted", metavar="TEXT", help="Show the diff of the files whose path holds TEXT.")
@json_option
def log_command(run: str | None, whole: bool, wanted: str | None, as_json: bool) -> None:
    """List the runs that changed memory files, or show what one changed and why.

    The newest run comes first. A long diff is summed up, with a line for each file.
    """
    if run is None and (whole or wanted):
        raise click.UsageError("--diff and --file need a RUN")
    log = history.log(Workspace(), run)
    warn(log.warnings)
    if wanted:
        files = tuple(file for file in log.files if wanted in file.path or os.path.realpath(wanted) == file.path)
        if not files:
            raise MemsearchError(f"run {run} changed no file whose path holds {wanted!r}")
        log = dataclasses.replace(log, files=files)
    if as_json:
        print_json(vars(log))
        return
    if not log.runs:
        note("No runs yet.")
    for summary in log.runs:
        say(_headline(summary, len(log.runs[0].id)))
    if log.files:
        say()
        if whole or wanted or sum(len(hunk.lines) for file in log.files for hunk in file.hunks) <= _LONGEST_DIFF:
            print_diffs(log.files)
        else:
            print_summary(log.files)
            say()
            say(styled(f"One file's diff: memsearch log {run} --file NAME. All of it: --diff", dim=True))


@click.command("undo")
@click.argument("run", required=False)
@click.option("--force", is_flag=True, help="Go on in spite of a stash, another branch or text that is back already.")
@json_option
def undo_command(run: str | None, force: bool, as_json: bool) -> None:
    """Take back what a run changed, and keep the lines added since.

    Without RUN, it takes back the last run that still stands.

    It refuses, and says why, if it might lose text, double it, or write onto a branch that never had it.
    An undo is a run too: undo it to get the changes back.
    """
    report = history.undo(Workspace(), run, force=force)
    warn(report.warnings)
    if as_json:
        print_json(vars(report))
    elif report.run is None:
        note("Nothing to undo.")
    else:
        result = f"restored {counted(len(report.paths), 'file')}" if report.paths else "its changes were already gone"
        say(f"Undid run {report.undone}: {result}.")
        for path in report.paths:
            say(styled(f"  {without_line_breaks(short_path(path))}"))
        say(styled(f"To redo: memsearch undo {report.run}", dim=True))
    if report.run is None:
        raise SystemExit(EXIT_NOTHING)


def _headline(run: history.RunSummary, width: int) -> str:
    when = datetime.datetime.fromisoformat(run.time).astimezone().strftime("%Y-%m-%d %H:%M")
    what = short_reason(run.reasons[0]) if len(run.reasons) == 1 else counted(len(run.reasons), "change")
    where = without_line_breaks(short_path(run.paths[0])) if len(run.paths) == 1 else counted(len(run.paths), "file")
    state = f"undone by run {run.undone_by}" if run.undone_by else "cannot be undone" if run.purged else ""
    columns = [styled(run.id.rjust(width), fg="yellow"), when, styled(f"{run.command:<10}", bold=True), styled(what)]
    return "  ".join([*columns, styled(where, dim=True), *([styled(f"[{state}]", fg="red")] if state else [])])
