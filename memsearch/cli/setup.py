"""`setup`: connect memsearch to an agent, or schedule the nightly dream."""

import textwrap

import click

from memsearch.agents.setup import TARGETS, Change, setup
from memsearch.cli.output import json_option, print_json, say, short_path, styled, warn
from memsearch.workspace import Workspace

_PLANNED = {"set": "Would set up", "remove": "Would remove"}
_DONE = {"set": "Set up", "remove": "Removed"}


@click.command("setup")
@click.argument("target", type=click.Choice(TARGETS, case_sensitive=False))
@click.option("--remove", is_flag=True, help="Take out what set-up put in.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@json_option
def setup_command(target: str, remove: bool, dry_run: bool, as_json: bool) -> None:
    """Connect an agent to memory, or schedule a nightly dream.

    Claude Code gets hooks, the MCP server and a skill. Codex, Gemini CLI and Cursor get the MCP server. Your other
    settings stay as they are, and a second run changes nothing.
    """
    report = setup(Workspace(), target, remove=remove, dry_run=dry_run)
    warn(report.warnings)
    if as_json:
        print_json({"target": target, "dry_run": dry_run, "changes": report.changes})
        return
    for change in report.changes:
        _print_change(change, dry_run=dry_run)
    if not report.changes:
        say("Nothing to remove." if remove else "Already set up.")
    elif not dry_run and target != "cron":
        say("This takes effect in the agent's next session.")


def _print_change(change: Change, *, dry_run: bool) -> None:
    verb = _PLANNED[change.action] if dry_run else _DONE[change.action]
    place = short_path(change.path) if change.path else "your crontab"
    say(f"{verb} the {change.part}: {styled(place, bold=True)}")
    if change.detail:
        say(styled(textwrap.indent(change.detail, "  "), dim=True))
