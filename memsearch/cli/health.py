"""`status`, `doctor` and `report`."""

import webbrowser
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import click

from memsearch.cli.arguments import all_option, json_option, root_option
from memsearch.cli.display import print_plan
from memsearch.cli.output import (
    EXIT_NOTHING,
    is_interactive,
    location,
    note,
    print_json,
    say,
    say_first,
    short_path,
    size_of,
    styled,
    warn,
    with_progress,
)
from memsearch.config import Folders
from memsearch.consolidate.review import Queue
from memsearch.errors import MemsearchError
from memsearch.health.doctor import DoctorReport, doctor
from memsearch.health.fixes import Fixed, fix
from memsearch.health.status import Morning, Outdated, Status, status
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted

_COLOURS = {"failed": "red", "changed": "green", "outdated": "magenta", "review": "yellow", "commit": "cyan"}
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow"}
_MOST_OF_A_KIND = 5
_NEVER_RAN = "dream has not run yet; to schedule it: memsearch setup cron"


@click.command("status")
@all_option
@root_option
@json_option
def status_command(everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Say how last night's run went, what memory was found where, and what was skipped."""
    try:
        workspace = Workspace(roots)
    except MemsearchError:
        # A config that stopped the night's run stops this command too.
        if not as_json:
            _print_night(Morning(Folders.from_environment(), None))
        raise
    if (queue := Queue(workspace)).is_small():
        queue.refresh()
    morning = Morning(workspace.folders, queue)
    if not as_json:
        _print_night(morning)
    report = status(workspace, everything=everything, progress=with_progress)
    if as_json:
        lists = {key: getattr(report, key) for key in ("stores", "problems", "unread")}
        lists |= {"last_night": morning.news(), "outdated": morning.outdated()}
        print_json(vars(report) | {key: [one._asdict() for one in rows] for key, rows in lists.items()})
    else:
        _print_status(report)


def _print_night(morning: Morning) -> None:
    when = styled(f"dream ran {morning.when}", dim=True) if morning.when else _NEVER_RAN
    say(f"{styled('Last night', bold=True)}  {when}")
    for topic, text, command in morning.news():
        hint = styled(f"  → {command}", dim=True) if command else ""
        say(f"  {styled(topic.ljust(8), fg=_COLOURS[topic])}  {styled(text)}{hint}")
    _print_outdated(list(morning.outdated()))
    say()


def _print_outdated(passages: Sequence[Outdated]) -> None:
    for path, passage, evidence, evidence_in, item in passages[:_MOST_OF_A_KIND]:
        state = f"waits for review as {item}" if item else "marked"
        say(f"  {styled('outdated', fg=_COLOURS['outdated'])}  {styled(short_path(path))}  {styled(state, dim=True)}")
        say(f"    {styled('it says ', dim=True)}{styled(passage)}")
        say(f"    {styled('but now ', dim=True)}{styled(evidence)}  {styled(f'({evidence_in})', dim=True)}")
    if rest := len(passages[_MOST_OF_A_KIND:]):
        say(styled(f"  … and {counted(rest, 'more outdated passage')}  → memsearch report", dim=True))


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
    # Fifty headers with the same fault must not bury the one file that could not be read.
    for _, alike in groupby(sorted(report.problems, key=attrgetter("code")), key=attrgetter("code")):
        lines = [styled(f"  {problem._replace(path=short_path(problem.path))}") for problem in alike]
        say_first(lines, _MOST_OF_A_KIND, "  … and {:,} more like these, which --json lists")
    if report.unread:
        say(styled("\nNot read, though it looks like memory", bold=True))
        for unread in report.unread:
            many = styled(f"  {counted(len(unread.files), 'file')}", dim=True) if unread.files[1:] else ""
            say(f"  {styled(short_path(unread.path))}{many}")
            say(f"    {styled('to read it, put in the config:', dim=True)} {styled(unread.config_line)}")
    say(styled(f"\nindex   {short_path(report.index)}\nconfig  {short_path(report.config)}"))


@click.command("doctor")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(exists=True, dir_okay=False))
@click.option("--fix", "mend", is_flag=True, help="Mend renamed paths, dead index lines and unlisted facts.")
@click.option("--dry-run", is_flag=True, help="With --fix: show the diff, and write nothing.")
@all_option
@root_option
@json_option
def doctor_command(
    files: tuple[str, ...], mend: bool, dry_run: bool, everything: bool, roots: tuple[str, ...], as_json: bool
) -> None:
    """Check memory files, and say how to fix what is wrong.

    --fix mends what has one right answer, and `undo` takes that back. It edits CLAUDE.md and other instructions only
    if you name them as a FILE, and then it edits nothing else.

    Exits with 1 if an error remains. Warnings do not change the exit code.
    """
    if (files or dry_run) and not mend:
        raise click.UsageError(f"{'FILE' if files else '--dry-run'} goes with --fix")
    fixed = fix(Workspace(roots), files, everything=everything, dry_run=dry_run) if mend else None
    warn(fixed.warnings if fixed else ())
    report = doctor(Workspace(roots), everything=everything)
    if as_json:
        done = {"run": fixed.run, "fixed": [each._asdict() for each in fixed.fixes]} if fixed else {}
        print_json(vars(report) | done)
    else:
        if fixed:
            _print_fixes(fixed, dry_run)
        if not dry_run:
            _print_findings(report)
    if report.errors:
        raise SystemExit(EXIT_NOTHING)


def _print_findings(report: DoctorReport) -> None:
    for finding in report.findings:
        place = styled(f"{location(finding.path, finding.line)}:", bold=True)
        severity = styled(f"{finding.severity}:", fg=_SEVERITY_COLOURS[finding.severity])
        say(f"{place} {severity} {styled(finding.message)} {styled(f'[{finding.code}]', dim=True)}")
        say(f"  fix: {styled(finding.fix)}")
    found = f"{counted(report.errors, 'error')}, {counted(report.warnings, 'warning')}"
    say(f"Checked {counted(report.files, 'file')}: {found if report.findings else 'nothing to fix'}.")


def _print_fixes(fixed: Fixed, dry_run: bool) -> None:
    count = counted(len(fixed.fixes), "fix", "fixes")
    if not fixed.fixes:
        say("Nothing that --fix can mend.")
    elif dry_run:
        print_plan(fixed.plan)
        say(f"Would make {count}. Nothing was written.")
    else:
        for each in fixed.fixes:
            say(f"fixed  {styled(short_path(each.path), fg='cyan')}  {styled(each.message)}")
        say(f"Made {count}. Take it back: memsearch undo {fixed.run}")


@click.command("report")
@click.option("-o", "--output", metavar="FILE", help="Where to write the page. Default: memsearch's cache folder.")
@click.option("--no-open", is_flag=True, help="Do not open the page in a browser.")
@root_option
@json_option
def report_command(output: str | None, no_open: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Write one HTML page that shows all memory: stores, recent changes, review items, findings and entries.

    The page needs no server and no network, and only you can read the file. At a terminal, it opens in the browser.
    """
    # It loads Jinja, which `status` and `doctor` can do without.
    from memsearch.health.page import report

    if is_interactive():
        note("Reading memory…")
    written = report(Workspace(roots), output)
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
