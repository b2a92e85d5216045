"""`memsearch review`, at a terminal or from a script."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from memsearch.cli.arguments import json_option, root_option
from memsearch.cli.output import counted, is_interactive, print_json, say, styled, warn
from memsearch.errors import MemsearchError

if TYPE_CHECKING:
    from memsearch.consolidate.review import Answer, ReviewItem
    from memsearch.workspace import Workspace

_ITEMS_AT_A_SITTING = 20
_ROWS_LISTED = 60


@click.group("review", invoke_without_command=True, subcommand_metavar="[accept ID... | reject ID...]")
@click.option("--all", "everything", is_flag=True, help="Every item of every project, not this project's best twenty.")
@click.option("--project", metavar="NAME", help="Only this project's items.")
@click.option("-n", "--limit", type=click.IntRange(min=1), metavar="N", help="Only the best N items.")
@click.option("--refresh", is_flag=True, help="First look for items that are new since the last pass.")
@root_option
@json_option
def review_command(
    everything: bool, project: str | None, limit: int | None, refresh: bool, roots: tuple[str, ...], as_json: bool
) -> None:
    """Decide what dream and distill were not sure of.

    At a terminal, it steps through the best twenty of the current project, with one key for each answer. In a pipe or
    with --json, it lists everything that is open.
    """
    if click.get_current_context().invoked_subcommand:
        return
    from memsearch.consolidate.review import Queue

    queue = Queue(_workspace(roots))
    if is_interactive() and not as_json:
        from memsearch.cli.review_screen import step_through

        limit = limit or (None if everything else _ITEMS_AT_A_SITTING)
        step_through(queue, project, everything=everything, limit=limit, refresh=refresh)
        return
    chosen = queue.project_named(project) if project else None
    if refresh or not (project or limit) or queue.needs_refresh():
        queue.refresh()
    items = queue.items(chosen, limit=limit)
    if as_json:
        print_json({"items": items})
    else:
        _print_list(items)


@review_command.command("accept")
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--text", help="Better wording for the entry that results.")
@click.option("--keep", metavar="ENTRY", help="The id of the entry that stands. A conflict needs this, or --text.")
@click.option("--supersede", is_flag=True, help="With --keep: mark the other entry as superseded, and leave it there.")
@root_option
@json_option
def accept_command(
    item_ids: tuple[str, ...],
    text: str | None,
    keep: str | None,
    supersede: bool,
    roots: tuple[str, ...],
    as_json: bool,
) -> None:
    """Do what each item proposes: merge, mark, promote or make a skill. A conflict needs --keep or --text."""
    from memsearch.consolidate.review import Answer

    if len(item_ids) > 1 and (text is not None or keep):
        raise click.UsageError("--text and --keep go with one ID")
    _settle([Answer(each, True, keep, text, supersede) for each in dict.fromkeys(item_ids)], roots, as_json)


@review_command.command("reject")
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@root_option
@json_option
def reject_command(item_ids: tuple[str, ...], roots: tuple[str, ...], as_json: bool) -> None:
    """Leave the entries of each item as they are, and do not propose it again."""
    from memsearch.consolidate.review import Answer

    _settle([Answer(each, accept=False) for each in dict.fromkeys(item_ids)], roots, as_json)


def _workspace(roots: Sequence[str]) -> "Workspace":
    from memsearch.workspace import Workspace

    return Workspace(roots or _before_subcommand("roots") or None)


def _before_subcommand(option: str) -> Any:
    """`review --root DIR accept ID` means what `review accept ID --root DIR` does."""
    parent = click.get_current_context().parent
    return parent.params.get(option) if parent else None


def _print_list(items: Sequence["ReviewItem"]) -> None:
    from memsearch.cli.groups import print_item

    for item in items:
        say(f"{styled(item.id, fg='yellow')}  {styled(item.kind, bold=True)}: {styled(item.reason)}")
        print_item(item, _ROWS_LISTED)
        say()
    how = "Answer with: memsearch review accept ID [--keep ENTRY], or reject ID..."
    say(f"{counted(len(items), 'item')}. {how}" if items else "Nothing to review.")


def _settle(answers: Sequence["Answer"], roots: Sequence[str], as_json: bool) -> None:
    """An answer that fails does not stop the others."""
    from memsearch.consolidate.review import Queue

    results = Queue(_workspace(roots)).settle(answers)
    done, errors = [each for each in results if not each.error], [each.error for each in results if each.error]
    warnings = [warning for each in done for warning in each.warnings]
    warn(warnings)
    if done and (as_json or _before_subcommand("as_json")):
        first = {"id": done[0].id, "run": done[0].run, "warnings": warnings, "ids": [each.id for each in done]}
        print_json(first | {"results": [{"id": each.id, "run": each.run, "error": each.error} for each in results]})
    else:
        for each in done:
            undo = f" Take it back: memsearch undo {each.run}" if each.run else ""
            say(styled(f"{'Accepted' if answers[0].accept else 'Rejected'} {each.id}.{undo}"))
    if errors:
        raise MemsearchError("\n".join(errors))
