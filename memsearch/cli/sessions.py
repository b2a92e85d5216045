"""`checkpoint` and `handoff`."""

import click

from memsearch import sessions
from memsearch.cli.arguments import STDIN, TextCommand, json_option, text_from
from memsearch.cli.output import print_json, say, short_path, styled, warn
from memsearch.workspace import Workspace


@click.command("checkpoint", cls=TextCommand)
@click.option("--session", required=True, metavar="ID", help="The session's id.")
@click.option(
    "--note", is_flag=False, flag_value=STDIN, metavar="[TEXT]", help="Append TEXT, or stdin, to the session's notes."
)
@click.option("--task", metavar="ID", help="Write this task's progress, or with --note its notes.")
@json_option
def checkpoint_command(session: str, note: str | None, task: str | None, as_json: bool) -> None:
    """Save where a session has got to, from stdin."""
    text = text_from(STDIN if note is None else note)
    _report(sessions.checkpoint(Workspace(), session, text, note=note is not None, task=task), as_json)


@click.command("handoff", cls=TextCommand)
@click.argument("topic")
@json_option
def handoff_command(topic: str, as_json: bool) -> None:
    """Leave a handoff for the next session, from stdin."""
    _report(sessions.handoff(Workspace(), topic, text_from(STDIN)), as_json)


def _report(saved: sessions.Saved, as_json: bool) -> None:
    warn(saved.warnings)
    if as_json:
        print_json(saved._asdict())
    else:
        say(f"Saved {styled(short_path(saved.path))}")
