"""`query` and `show`."""

from typing import Any

import click

from memsearch.cli.arguments import FreeTextCommand
from memsearch.cli.output import (
    EXIT_NOTHING,
    counted,
    fields_of,
    json_option,
    note,
    print_json,
    root_option,
    say,
    short_path,
    styled,
    warn,
    with_progress,
)
from memsearch.kinds import KINDS, SCOPES
from memsearch.search import query as search
from memsearch.search.filters import Filters
from memsearch.workspace import Workspace

_MOST_WARNINGS = 3
_MOST_FOLDERS = 6


@click.command("query", cls=FreeTextCommand)
@click.argument("text", nargs=-1, required=True)
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="Most results."
)
@click.option("--all", "everything", is_flag=True, help="Search every known project, not only this one.")
@root_option
@click.option("--project", metavar="P", help="Only this project, by name, id or path.")
@click.option("--scope", type=click.Choice(SCOPES), help="Only this scope.")
@click.option("--kind", type=click.Choice(KINDS), metavar="K", help=f"Only this kind: {', '.join(KINDS)}.")
@click.option("--agent", metavar="A", help="Only this agent's learnings.")
@click.option("--since", metavar="WHEN", help="Only entries dated since then: 2026-03-01, 7d, 2w, 6m.")
@click.option("--archived", is_flag=True, help="Search archived entries too.")
@click.option("--semantic/--no-semantic", default=None, help="Also match by meaning, with a local model.")
@click.option("--explain", is_flag=True, help="Show why each result ranks where it does.")
@json_option
@click.pass_context
def query_command(
    ctx: click.Context,
    /,
    text: tuple[str, ...],
    limit: int,
    everything: bool,
    roots: tuple[str, ...],
    semantic: bool | None,
    explain: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Search memory. Any text will do; put "quotes" around a phrase."""
    workspace, asked = Workspace(roots), " ".join(text)
    answer = search.query(
        workspace, asked, limit, Filters(**filters), everything=everything, semantic=semantic, progress=with_progress
    )
    warn(answer.warnings[:_MOST_WARNINGS])
    if len(answer.warnings) > _MOST_WARNINGS:
        note(f"warning: {len(answer.warnings) - _MOST_WARNINGS} more; `memsearch status` lists them")
    for written, meant in answer.corrections.items():
        note(f'Searched for "{meant}" in place of "{written}".')
    if as_json:
        results = [
            fields_of(hit.result) | ({"explain": hit.evidence.as_json()} if explain else {}) for hit in answer.hits
        ]
        print_json({"results": results, "corrections": answer.corrections})
    else:
        from memsearch.cli.results import print_hits

        print_hits(answer.hits, explain=explain)
    if not answer.hits:
        note(_where_it_looked(answer, workspace))
    if not everything and search.has_more_elsewhere(workspace, asked, limit, Filters(**filters), answer):
        note("Other projects have more on this: add --all.")
    ctx.exit(0 if answer.hits else EXIT_NOTHING)


@click.command("show")
@click.argument("entry_id", metavar="ID")
@root_option
@json_option
def show_command(entry_id: str, roots: tuple[str, ...], as_json: bool) -> None:
    """Print one entry whole, with its source."""
    from memsearch.cli.results import source_line

    entry = search.show(Workspace(roots), entry_id)
    if entry is None:
        note(f"No entry has the id {entry_id}. An id ends when its entry is reworded or its file is moved.")
    elif entry.id != entry_id:
        note(f"{entry_id} was merged into {entry.id}.")
    if as_json:
        print_json({"entry": entry})
    elif entry:
        say(source_line(entry))
        if entry.headings:
            say(styled(" > ".join(entry.headings), dim=True))
        say(f"\n{styled(entry.text)}")
    if entry is None:
        raise SystemExit(EXIT_NOTHING)


def _where_it_looked(answer: search.Answer, workspace: Workspace) -> str:
    if not answer.folders:
        current = [workspace.current.root] if workspace.current else []
        places = ", ".join(map(short_path, workspace.roots)) or " and ".join([*current, "the agents' home folders"])
        return f"No memory to search in {places}. `memsearch scan DIR` finds and registers your projects."
    folders = [short_path(folder) for folder in answer.folders[:_MOST_FOLDERS]]
    folders += [f"and {len(answer.folders) - _MOST_FOLDERS} more"] if len(answer.folders) > _MOST_FOLDERS else []
    searched = f"{counted(answer.entries, 'entry', 'entries')} of {counted(answer.files, 'file')}"
    return f"No match among {searched}, in: {', '.join(folders)}"
