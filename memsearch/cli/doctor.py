"""`doctor`."""

import sys

import click

from memsearch.cli.output import (
    EXIT_NOTHING,
    counted,
    fields_of,
    json_option,
    print_json,
    root_option,
    say,
    short_path,
    styled,
)
from memsearch.doctor.run import doctor
from memsearch.workspace import Workspace

_COLOURS = {"error": "red", "warning": "yellow"}


@click.command("doctor")
@click.option("--all", "everything", is_flag=True, help="Check every known project, not only this one.")
@root_option
@json_option
def doctor_command(everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Check memory files, and say how to fix what is wrong.

    Exits with 1 if it finds an error. Warnings do not change the exit code.
    """
    report = doctor(Workspace(roots), everything=everything)
    if as_json:
        print_json(fields_of(report))
    else:
        for finding in report.findings:
            place = styled(f"{short_path(finding.path)}:{finding.line}:", bold=True)
            severity = styled(f"{finding.severity}:", fg=_COLOURS[finding.severity])
            say(f"{place} {severity} {styled(finding.message)} {styled(f'[{finding.code}]', dim=True)}")
            say(f"  fix: {styled(finding.fix)}")
        found = f"{counted(report.errors, 'error')}, {counted(report.warnings, 'warning')}"
        say(f"Checked {counted(report.files, 'file')}: {found if report.findings else 'nothing to fix'}.")
    if report.errors:
        sys.exit(EXIT_NOTHING)
