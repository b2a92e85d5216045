"""`setup`: connect an agent, a judge, git or cron."""

import textwrap

import click

from memsearch.agents.setup import TARGETS, SetupReport, judge_offer, setup, setup_judge
from memsearch.cli.arguments import json_option
from memsearch.cli.output import is_interactive, print_json, say, short_path, styled, warn

_PLANNED = {"set": "Would set up", "remove": "Would remove"}
_DONE = {"set": "Set up", "remove": "Removed"}


@click.command("setup")
@click.argument("target", type=click.Choice(TARGETS, case_sensitive=False))
@click.argument("use", nargs=-1)
@click.option("--remove", is_flag=True, help="Take out what set-up put in.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--model", metavar="M", help="The judge's model.")
@click.option("--key-variable", metavar="NAME", help="The environment variable that holds the judge's API key.")
@click.option("--key-file", metavar="FILE", type=click.Path(resolve_path=True), help="A file that holds that key.")
@json_option
def setup_command(
    target: str, use: tuple[str, ...], remove: bool, dry_run: bool, as_json: bool, **judge: str | None
) -> None:
    """Connect an agent, a judge, git or cron.

    An agent gets hooks, the MCP server, a skill, and the commands /dream and /distill. Your other settings stay as
    they are, and a second run only upgrades what is out of date.

    `judge` tests and saves the model that reads memory for dream and distill. USE is claude, codex, gemini, the URL
    of an OpenAI-compatible API, or a command after `--`. `git` installs a merge driver for this repository's memory.
    `cron` schedules a nightly dream. One that is missed starts when an agent's session ends.
    """
    if target == "judge":
        report = setup_judge(use, remove=remove, dry_run=dry_run, **judge)
    elif use or any(judge.values()):
        raise click.UsageError("USE, --model, --key-variable and --key-file are only for `setup judge`.")
    else:
        report = setup(target, remove=remove, dry_run=dry_run)
    if as_json:
        warn(report.warnings)
        print_json({"target": target, "dry_run": dry_run, "changes": report.changes, "notes": report.notes})
        return
    _print_report(report, remove=remove, dry_run=dry_run)
    if target == "cron" and not (remove or dry_run) and is_interactive() and (offer := judge_offer()):
        name, terms = offer
        say(f"\n{terms}")
        if click.confirm(f"Use {name} as the judge?", default=False):
            _print_report(setup_judge([name]))


def _print_report(report: SetupReport, *, remove: bool = False, dry_run: bool = False) -> None:
    warn(report.warnings)
    for change in report.changes:
        place = short_path(change.path) if change.path else "your crontab"
        say(f"{(_PLANNED if dry_run else _DONE)[change.action]} the {change.part}: {styled(place, bold=True)}")
        if change.detail:
            say(styled(textwrap.indent(change.detail, "  "), dim=True))
    if not report.changes:
        say("Nothing to remove." if remove else "Already set up.")
    for line in report.notes:
        say(line)
