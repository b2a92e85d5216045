"""`status`."""

from itertools import groupby

import click

from memsearch.cli.output import (
    all_option,
    fields_of,
    json_option,
    print_json,
    root_option,
    say,
    short_path,
    size_of,
    styled,
    with_progress,
)
from memsearch.status import Status, status
from memsearch.workspace import Workspace


@click.command("status")
@all_option
@root_option
@json_option
def status_command(everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Say what was found where, and what was skipped."""
    report = status(Workspace(roots), everything=everything, progress=with_progress)
    if as_json:
        lists = {"stores": [s._asdict() for s in report.stores], "problems": [p._asdict() for p in report.problems]}
        print_json(fields_of(report) | lists)
    else:
        _print_status(report)


def _print_status(report: Status) -> None:
    stores = sorted(report.stores, key=lambda store: (store.project is None, store.project or ""))
    for project, group in groupby(stores, key=lambda store: store.project):
        say(styled(project or "global", bold=True))
        for store in group:
            about = styled(f"{store.layout}: {size_of(store.entries, store.files)}", dim=True)
            say(f"  {styled(short_path(store.path))}  {about}")
    if not stores:
        say(styled(f"No memory found in {report.project or 'any known project'}, nor in the agents' home folders."))
    if report.problems:
        say(styled("\nSkipped or incomplete", bold=True))
        for problem in report.problems:
            say(f"  {styled(str(problem._replace(path=short_path(problem.path))))}")
    dream = report.dream
    last = f"last attempt {dream.last_attempt}, last success {dream.last_success or 'never'}"
    failure = f" ({dream.last_error})" if dream.last_error else ""
    say(styled(f"\ndream   {last + failure if dream.last_attempt else 'has not run yet'}"))
    say(styled(f"index   {short_path(report.index)}\nconfig  {short_path(report.config)}"))
