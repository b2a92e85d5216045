"""`context`."""

import json

import click

from memsearch.cli.arguments import COUNT, json_option
from memsearch.cli.output import EXIT_NOTHING, JSON_VERSION, note, printable, warn_briefly
from memsearch.context import DEFAULT_BUDGET, Context, build_context
from memsearch.stores.workspace import LATEST, Workspace


@click.command("context")
@click.option(
    "--budget",
    type=COUNT,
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
    render = _as_json if as_json else lambda found: printable(found.text)
    found = build_context(
        Workspace(), budget=budget, session=session, agent=agent, task=task, measure=lambda found: len(render(found))
    )
    warn_briefly(found.warnings)
    if found.omitted and not found.text and not as_json:
        note(f"{found.omitted} cut: the budget has room for nothing")
    click.echo(render(found), nl=False)
    if session not in (None, LATEST) and found.session is None:
        raise SystemExit(EXIT_NOTHING)


def _as_json(found: Context) -> str:
    """The budget covers the whole object, so entries are only named, and no letter is spelt as an escape."""
    report = {
        "version": JSON_VERSION,
        "text": printable(found.text),
        "ids": [each.item.row.id for each in found.shown],
        "omitted": found.omitted,
        "session": found.session,
    }
    return json.dumps(report, ensure_ascii=False) + "\n"
