"""The commands that work on the index: `query`, `list`, `show` and `sync`."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from memsearch.cli.answer import answer_query, head_lines, print_blocks, summary_lines
from memsearch.cli.arguments import COUNT, FreeTextCommand, all_option, json_option, root_option
from memsearch.cli.output import (
    EXIT_NOTHING,
    note,
    print_json,
    say,
    size_of,
    styled,
    warn,
    warn_briefly,
    with_progress,
)
from memsearch.index.view import sync
from memsearch.parsing import KINDS, SCOPES
from memsearch.search.filters import Filters
from memsearch.search.query import USUAL_LIMIT, list_entries, show
from memsearch.stores.workspace import Workspace

_USUAL_LIST_LENGTH = 20


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        all_option,
        root_option,
        click.option("--project", metavar="P", help="Only this project, by name, id or path."),
        click.option("--scope", type=click.Choice(SCOPES), help="Only this scope."),
        click.option("--kind", type=click.Choice(KINDS), metavar="K", help=f"Only this kind: {', '.join(KINDS)}."),
        click.option("--agent", metavar="A", help="Only this agent's learnings."),
        click.option("--since", metavar="WHEN", help="Only entries dated or added since then: 2026-03-01, 7d, 2w, 6m."),
        click.option("--archived", is_flag=True, help="Cover archived entries too."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command("query", cls=FreeTextCommand)
@click.argument("text", nargs=-1, required=True)
@click.option("--or", "others", multiple=True, metavar="TEXT", help="Another phrasing of the question. Repeatable.")
@click.option("-n", "--limit", type=COUNT, default=USUAL_LIMIT, show_default=True, metavar="N", help="Most results.")
@_filter_options
@click.option("--semantic/--no-semantic", default=None, help="Also match by meaning, with a local model.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Index and embed for this long at most, then answer from what is done.",
)
@click.option("--explain", is_flag=True, help="Show why each result ranks where it does.")
@json_option
def query_command(text: tuple[str, ...], others: tuple[str, ...], roots: tuple[str, ...], **options: Any) -> None:
    """Find the entries that best answer a question or some keywords.

    Any text will do; put "quotes" around a phrase.
    """
    filters = Filters(*map(options.pop, Filters._fields))
    answer_query(Workspace(roots), [" ".join(text), *others], filters, **options)


@click.command("list")
@click.option(
    "-n",
    "--limit",
    type=COUNT,
    metavar="N",
    help=f"Most entries: {_USUAL_LIST_LENGTH} by default, or all of them with --since or --json.",
)
@_filter_options
@json_option
def list_command(limit: int | None, everything: bool, roots: tuple[str, ...], as_json: bool, **chosen: Any) -> None:
    """List entries, newest first. `list --since 7d` shows what agents learned this week."""
    filters = Filters(**chosen)
    entries, warnings = list_entries(Workspace(roots), filters, everything=everything, progress=with_progress)
    warn_briefly(warnings)
    shown = entries[: limit or (None if as_json or filters.since else _USUAL_LIST_LENGTH)]
    if as_json:
        print_json({"entries": [entry for entry, _ in shown]})
    else:
        print_blocks(summary_lines(entry, tie) for entry, tie in shown)
    if len(shown) < len(entries):
        note(f"{len(entries) - len(shown):,} more; raise -n to see them.")
    if not entries:
        note("No entries." if filters == Filters() else "No entries pass these filters.")
        raise SystemExit(EXIT_NOTHING)


@click.command("show")
@click.argument("entry_id", metavar="ID")
@root_option
@json_option
def show_command(entry_id: str, roots: tuple[str, ...], as_json: bool) -> None:
    """Print one entry whole, with its source."""
    workspace = Workspace(roots)
    entry = show(workspace, entry_id)
    if entry is None:
        note(f"No entry has the id {entry_id}. An id ends when its entry is reworded or moved to another file.")
    elif entry.id != entry_id:
        note(f"{entry_id} was merged or moved, and is now {entry.id}.")
    if as_json:
        print_json({"entry": entry})
    elif entry:
        _print_whole(vars(entry))
        for other in filter(None, (show(workspace, other_id) for other_id in entry.see_also)):
            say("\nSee also:")
            _print_whole(vars(other))
    if entry is None:
        raise SystemExit(EXIT_NOTHING)


def _print_whole(entry: Mapping[str, Any]) -> None:
    headings = [styled(" > ".join(entry["headings"]), dim=True)] if entry["headings"] else []
    outdated = [styled(entry["outdated"], fg="red")] if entry["outdated"] else []
    say("\n".join([*head_lines(entry), *headings, *outdated, "", styled(entry["text"])]))


@click.command("sync")
@click.option("--rebuild", is_flag=True, help="Delete the index, and start again.")
@all_option
@root_option
@json_option
def sync_command(rebuild: bool, everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Update the index, and look for new stores in subfolders."""
    report = sync(Workspace(roots), everything=everything, rebuild=rebuild, progress=with_progress)
    warn(report.warnings)
    if as_json:
        print_json(vars(report))
    else:
        changes = f"{report.added:,} added, {report.updated:,} updated, {report.removed:,} removed"
        say(f"{size_of(report.entries, report.files)} ({changes})")
