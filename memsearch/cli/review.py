"""`memsearch review`, at a terminal or from a script."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from memsearch.cli.output import (
    counted,
    fields_of,
    is_interactive,
    json_option,
    note,
    print_json,
    root_option,
    say,
    styled,
    warn,
)
from memsearch.errors import MemsearchError

if TYPE_CHECKING:
    from memsearch.review import Answer, ReviewItem
    from memsearch.workspace import Workspace


@click.group("review", invoke_without_command=True, subcommand_metavar="[accept ID | reject ID]")
@root_option
@json_option
def review_command(roots: tuple[str, ...], as_json: bool) -> None:
    """Settle what dream and distill were not sure of.

    At a terminal, it steps through the open items, best first. Otherwise it lists them.
    """
    if click.get_current_context().invoked_subcommand:
        return
    from memsearch.cli.groups import print_side_by_side
    from memsearch.review import open_items

    items = open_items(_workspace(roots))
    if as_json:
        print_json({"items": items})
    elif not items:
        say("Nothing to review.")
    elif is_interactive():
        _step_through(items, roots)
    else:
        for item in items:
            print_side_by_side(item)
            say()
        say(f"{counted(len(items), 'item')}. Answer with: memsearch review accept ID [--keep ENTRY], or reject ID")


@review_command.command("accept")
@click.argument("item_id", metavar="ID")
@click.option("--text", help="Better wording for the entry that results.")
@click.option("--keep", metavar="ENTRY", help="The id of the entry that stands. A conflict needs this.")
@root_option
@json_option
def accept_command(item_id: str, text: str | None, keep: str | None, roots: tuple[str, ...], as_json: bool) -> None:
    """Merge or promote the item's entries, or settle its conflict."""
    from memsearch.review import accept

    _print_answer("Accepted", accept(_workspace(roots), item_id, text=text, keep=keep), as_json)


@review_command.command("reject")
@click.argument("item_id", metavar="ID")
@root_option
@json_option
def reject_command(item_id: str, roots: tuple[str, ...], as_json: bool) -> None:
    """Leave the item's entries as they are, and do not propose it again."""
    from memsearch.review import reject

    _print_answer("Rejected", reject(_workspace(roots), item_id), as_json)


def _workspace(roots: Sequence[str]) -> "Workspace":
    from memsearch.workspace import Workspace

    return Workspace(roots or _before_subcommand("roots") or None)


def _before_subcommand(option: str) -> Any:
    """`review --root DIR accept ID` means what `review accept ID --root DIR` does."""
    parent = click.get_current_context().parent
    return parent.params.get(option) if parent else None


def _print_answer(verb: str, answer: "Answer", as_json: bool = False) -> None:
    warn(answer.warnings)
    if as_json or _before_subcommand("as_json"):
        print_json(fields_of(answer))
    else:
        say(styled(f"{verb} {answer.id}." + (f" Take it back: memsearch undo {answer.run}" if answer.run else "")))


def _step_through(items: Sequence["ReviewItem"], roots: Sequence[str]) -> None:
    from memsearch.cli.groups import print_side_by_side
    from memsearch.review import accept, reject

    changed: set[str] = set()
    outdated = 0
    for number, item in enumerate(items, 1):
        entry_ids = [entry.id for entry in item.entries]
        if not changed.isdisjoint(entry_ids):
            outdated += 1
            continue
        say(styled(f"\n{'Conflict' if item.conflict else 'Item'} {number} of {len(items)}", bold=True))
        print_side_by_side(item)
        key = _ask(item)
        if key == "q":
            return
        try:
            if key == "r":
                _print_answer("Rejected", reject(_workspace(roots), item.id))
            elif key != "s":
                keep = None if key == "a" else entry_ids[int(key) - 1]
                _print_answer("Accepted", accept(_workspace(roots), item.id, keep=keep))
                changed.update(entry_ids)
        except MemsearchError as error:
            note(f"memsearch: {error}")
    if outdated:
        say(f"Your answers changed the entries of {counted(outdated, 'more item')}: run memsearch review again.")


def _ask(item: "ReviewItem") -> str:
    numbers = "123456789"[: len(item.entries)]
    accept_key, accept_hint = ("", "") if item.conflict else ("a", "[a] accept  ")
    say(f"\n{accept_hint}[1-{numbers[-1]}] keep only that entry  [r] reject  [s] skip  [q] quit")
    while (key := click.getchar().lower() or "q") not in {*accept_key, *numbers, "r", "s", "q"}:
        continue
    return key
