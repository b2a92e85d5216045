"""`log` and `undo`."""

import datetime

import click

from memsearch.cli.diffs import one_line, print_diffs
from memsearch.cli.output import (
    EXIT_NOTHING,
    counted,
    fields_of,
    json_option,
    note,
    print_json,
    say,
    short_path,
    styled,
    warn,
)
from memsearch.edits import history
from memsearch.workspace import Workspace

_LONGEST_REASON = 70


@click.command("log")
@click.argument("run", required=False)
@json_option
def log_command(run: str | None, as_json: bool) -> None:
    """List the runs that changed memory files, newest first, or show the diff of RUN."""
    log = history.log(Workspace(), run)
    warn(log.warnings)
    if as_json:
        print_json(fields_of(log))
        return
    if not log.runs:
        note("No runs yet.")
    for summary in log.runs:
        say(_headline(summary, len(log.runs[0].id)))
    if log.files:
        say()
        print_diffs(log.files)


@click.command("undo")
@click.argument("run", required=False)
@json_option
@click.pass_context
def undo_command(ctx: click.Context, run: str | None, as_json: bool) -> None:
    """Take back RUN, or the last run that still stands. Lines added since are kept.

    An undo is a run too: undo it to get the changes back.
    """
    report = history.undo(Workspace(), run)
    warn(report.warnings)
    if as_json:
        print_json(fields_of(report))
    elif report.run is None:
        note("Nothing to undo.")
    else:
        result = f"restored {counted(len(report.paths), 'file')}" if report.paths else "its changes were already gone"
        say(f"Undid run {report.undone}: {result}.")
        for path in report.paths:
            say(styled(f"  {one_line(short_path(path))}"))
        say(styled(f"To redo: memsearch undo {report.run}", dim=True))
    if report.run is None:
        ctx.exit(EXIT_NOTHING)


def _headline(run: history.RunSummary, width: int) -> str:
    when = datetime.datetime.fromisoformat(run.time).astimezone().strftime("%Y-%m-%d %H:%M")
    what = one_line(run.reasons[0]) if len(run.reasons) == 1 else counted(len(run.reasons), "change")
    if len(what) > _LONGEST_REASON:
        what = what[:_LONGEST_REASON] + "…"
    where = one_line(short_path(run.paths[0])) if len(run.paths) == 1 else counted(len(run.paths), "file")
    state = f"undone by run {run.undone_by}" if run.undone_by else "cannot be undone" if run.purged else ""
    columns = [styled(run.id.rjust(width), fg="yellow"), when, styled(f"{run.command:<10}", bold=True), styled(what)]
    return "  ".join([*columns, styled(where, dim=True), *([styled(f"[{state}]", fg="red")] if state else [])])
