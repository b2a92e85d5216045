"""`memsearch report`."""

import click

from memsearch.cli.arguments import json_option, root_option
from memsearch.cli.output import counted, is_interactive, note, print_json, say, short_path, styled, warn


@click.command("report")
@click.option("-o", "--output", metavar="FILE", help="Where to write the page. Default: memsearch's cache folder.")
@click.option("--no-open", is_flag=True, help="Do not open the page in a browser.")
@root_option
@json_option
def report_command(output: str | None, no_open: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Write one HTML page that shows all memory: stores, recent changes, review items, findings and entries.

    The page needs no server and no network, and only you can read the file. At a terminal, it opens in the browser.
    """
    import webbrowser
    from pathlib import Path

    from memsearch.report.run import report
    from memsearch.workspace import Workspace

    if is_interactive():
        note("Reading memory…")
    written = report(Workspace(roots or None), output)
    warn(written.warnings)
    if as_json:
        print_json(written._asdict())
        return
    size = f"{counted(written.entries, 'entry', 'entries')}, {counted(written.projects, 'project')}"
    say(f"Wrote {styled(short_path(written.path))} ({size}).")
    for remark in written.left_out:
        note(remark)
    if is_interactive() and not no_open and not webbrowser.open(Path(written.path).as_uri()):
        note("No browser could be started, so open the file yourself.")
