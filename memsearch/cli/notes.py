"""The commands that write one entry: `add`, `forget`, `supersede`, `pin`, `checkpoint` and `handoff`."""

from typing import Any, NoReturn

import click

from memsearch.cli.arguments import STDIN, TextCommand, json_option, text_from
from memsearch.cli.output import EXIT_NOTHING, location, note, print_json, say, short_path, styled, warn
from memsearch.model import Entry
from memsearch.notes import KINDS, EntryReport, sessions
from memsearch.notes.add import add
from memsearch.notes.amend import forget, pin, supersede
from memsearch.stores.workspace import Workspace


def _pairs(ctx: click.Context, parameter: click.Parameter, written: tuple[str, ...]) -> list[tuple[str, str]]:
    if not all("=" in pair for pair in written):
        raise click.BadParameter('write NAME=VALUE, as in --field "Rationale=It is faster"')
    return [pair.partition("=")[::2] for pair in written]


@click.command("add", cls=TextCommand)
@click.argument("text")
@click.option("--kind", metavar="K", help=f"One of {', '.join(KINDS)}. The default is note.")
@click.option("--scope", metavar="S", help="project (the default inside one) or global.")
@click.option("--agent", metavar="A", help="Add to .agent-memory/A.md, with TEXT as the Pattern.")
@click.option("--title", metavar="T", help="The entry's title, or the section of context.md to update.")
@click.option(
    "--field", "fields", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Such as Rationale=... Repeatable."
)
@json_option
def add_command(text: str, as_json: bool, **details: Any) -> None:
    """Write a new entry into the right memory file.

    If TEXT is -, it is read from stdin.
    """
    added = add(Workspace(), text_from(text), **details)
    warn(added.warnings)
    if as_json:
        print_json({"added": added.run is not None, **added._asdict()})
    else:
        say(f"{'Added' if added.run else 'Already there:'} {added.entry.id} at {_place(added.entry)}")


@click.command("forget")
@click.argument("entry_id", metavar="ID")
@click.option("--purge", is_flag=True, help="Erase it from archives, the journal and the index. This cannot be undone.")
@json_option
def forget_command(entry_id: str, purge: bool, as_json: bool) -> None:
    """Move an entry to the archive."""
    forgotten = forget(Workspace(), entry_id, purge=purge)
    if forgotten is None:
        _exit_unknown(entry_id, as_json, purged=False)
    warn(forgotten.warnings)
    entry = forgotten.entry
    if as_json:
        print_json({**forgotten._asdict(), "purged": purge})
    elif purge:
        say(f"Purged {entry.id} from its file, the archive, the journal and the index. This cannot be undone.")
        note("Git's history and your backups may still hold it.")
    elif forgotten.run:
        say(f"Archived {entry.id} from {_place(entry)}. To bring it back: memsearch undo {forgotten.run}")
    else:
        say(f"{entry.id} is archived already, at {_place(entry)}")


@click.command("supersede")
@click.argument("entry_id", metavar="ID")
@click.option("--by", metavar="ID", help="The entry that takes its place.")
@json_option
def supersede_command(entry_id: str, by: str | None, as_json: bool) -> None:
    """Mark an entry as no longer true.

    It stays in its file, as history. Searches rank it lower, and agents are no longer given it.
    """
    _report(supersede(Workspace(), entry_id, by=by), entry_id, as_json, "Superseded", "is retired already")


@click.command("pin")
@click.argument("entry_id", metavar="ID")
@click.option("--remove", is_flag=True, help="Take the pin off.")
@json_option
def pin_command(entry_id: str, remove: bool, as_json: bool) -> None:
    """Protect an entry from dream, and put it first in context."""
    words = ("Unpinned", "is not pinned") if remove else ("Pinned", "is pinned already")
    _report(pin(Workspace(), entry_id, remove=remove), entry_id, as_json, *words)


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
    _print_saved(sessions.checkpoint(Workspace(), session, text, note=note is not None, task=task), as_json)


@click.command("handoff", cls=TextCommand)
@click.argument("topic")
@json_option
def handoff_command(topic: str, as_json: bool) -> None:
    """Leave a handoff for the next session, from stdin."""
    _print_saved(sessions.handoff(Workspace(), topic, text_from(STDIN)), as_json)


def _print_saved(saved: sessions.Saved, as_json: bool) -> None:
    warn(saved.warnings)
    if as_json:
        print_json(saved._asdict())
    else:
        say(f"Saved {styled(short_path(saved.path))}")


def _report(marked: EntryReport | None, entry_id: str, as_json: bool, done: str, unchanged: str) -> None:
    if marked is None:
        _exit_unknown(entry_id, as_json)
    warn(marked.warnings)
    if as_json:
        print_json(marked._asdict())
    elif marked.run:
        say(f"{done} {styled(entry_id)} at {_place(marked.entry)}. To take it back: memsearch undo {marked.run}")
    else:
        say(f"{styled(entry_id)} {unchanged}, at {_place(marked.entry)}")


def _exit_unknown(entry_id: str, as_json: bool, **more: object) -> NoReturn:
    note(f"No entry has the id {entry_id}. `memsearch query` shows ids.")
    if as_json:
        print_json({"run": None, "entry": None, "warnings": [], **more})
    raise SystemExit(EXIT_NOTHING)


def _place(entry: Entry) -> str:
    return styled(location(entry.path, entry.line))
