"""`doctor`."""

from typing import TYPE_CHECKING

import click

from memsearch.cli.arguments import json_option, root_option
from memsearch.cli.output import EXIT_NOTHING, counted, fields_of, print_json, say, short_path, styled, warn
from memsearch.doctor.run import DoctorReport, doctor
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.doctor.fixes import Fixed

_COLOURS = {"error": "red", "warning": "yellow"}


@click.command("doctor")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(exists=True, dir_okay=False))
@click.option("--fix", "mend", is_flag=True, help="Mend renamed paths, dead index lines and unlisted facts.")
@click.option("--dry-run", is_flag=True, help="With --fix: show the diff, and write nothing.")
@click.option("--all", "everything", is_flag=True, help="Check every known project, not only this one.")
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
    fixed = None
    if mend:
        from memsearch.doctor.fixes import fix

        fixed = fix(Workspace(roots or None), files, everything=everything, dry_run=dry_run)
        warn(fixed.warnings)
    report = doctor(Workspace(roots or None), everything=everything)
    if as_json:
        done = {"run": fixed.run, "fixed": [each._asdict() for each in fixed.fixes]} if fixed else {}
        print_json(fields_of(report) | done)
    else:
        if fixed:
            _print_fixes(fixed, dry_run)
        if not dry_run:
            _print_findings(report)
    if report.errors:
        click.get_current_context().exit(EXIT_NOTHING)


def _print_findings(report: DoctorReport) -> None:
    for finding in report.findings:
        place = styled(f"{short_path(finding.path)}:{finding.line}:", bold=True)
        severity = styled(f"{finding.severity}:", fg=_COLOURS[finding.severity])
        say(f"{place} {severity} {styled(finding.message)} {styled(f'[{finding.code}]', dim=True)}")
        say(f"  fix: {styled(finding.fix)}")
    found = f"{counted(report.errors, 'error')}, {counted(report.warnings, 'warning')}"
    say(f"Checked {counted(report.files, 'file')}: {found if report.findings else 'nothing to fix'}.")


def _print_fixes(fixed: "Fixed", dry_run: bool) -> None:
    from memsearch.cli.diffs import print_plan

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
