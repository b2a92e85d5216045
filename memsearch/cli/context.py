"""`context`."""

import click

from memsearch.api.context import DEFAULT_BUDGET, context
from memsearch.cli.output import EXIT_NOTHING, json_option, note, print_json, printable, warn
from memsearch.protocol.session_files import LATEST
from memsearch.workspace import Workspace

_MOST_WARNINGS = 3


@click.command("context")
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    default=DEFAULT_BUDGET,
    show_default=True,
    metavar="TOKENS",
    help="Print no more than this. A token is four characters.",
)
@click.option("--session", metavar="ID", help=f"Resume this session, or the {LATEST}.")
@click.option("--agent", metavar="A", help="Add this agent's learnings.")
@click.option("--for", "task", metavar="TEXT", help="Favour what bears on this task.")
@json_option
def context_command(budget: int, session: str | None, agent: str | None, task: str | None, as_json: bool) -> None:
    """Print what an agent should know now."""
    found = context(Workspace(), budget=budget, session=session, agent=agent, task=task)
    warn(found.warnings[:_MOST_WARNINGS])
    if len(found.warnings) > _MOST_WARNINGS:
        note(f"warning: {len(found.warnings) - _MOST_WARNINGS} more; `memsearch status` lists them")
    if as_json:
        print_json(found._asdict())
    else:
        click.echo(printable(found.text), nl=False)
    if session not in (None, LATEST) and found.session is None:
        raise SystemExit(EXIT_NOTHING)
