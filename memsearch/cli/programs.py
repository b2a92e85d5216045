"""The commands that set-up tells other programs to call: `hook`, `mcp` and `merge-driver`."""

import click

from memsearch.agents import hooks
from memsearch.agents.hosts import HOSTS
from memsearch.cli.output import EXIT_NOTHING, note

_EVENTS = "\n".join(f"{host.name}: {', '.join(host.events)}" for host in HOSTS.values())
_VERSION = click.Path(exists=True, dir_okay=False)


@click.command("hook", hidden=True, epilog=f"\b\n{_EVENTS}")
@click.argument("event")
@click.option(
    "--host", type=click.Choice(list(HOSTS)), default="claude", show_default=True, help="The agent that calls."
)
def hook_command(event: str, host: str) -> None:
    """Answer an agent's hook, given its JSON on stdin.

    `memsearch setup` installs the hooks. They only add context, and the exit status is always 0. Each host has its own
    names for EVENT, and also takes Claude Code's.
    """
    # This is here for its help: `__main__` runs a hook without loading click.
    hooks.run([event, "--host", host])


@click.command("mcp", hidden=True)
@click.option("--read-only", is_flag=True, help="Offer only the tools that write nothing.")
def mcp_command(read_only: bool) -> None:
    """Serve memory to an agent, by MCP over stdio."""
    from memsearch.mcp import READERS, TOOLS
    from memsearch.mcp.server import serve

    serve(READERS if read_only else TOOLS)


@click.command("merge-driver", hidden=True)
@click.argument("base", type=_VERSION)
@click.argument("ours", type=_VERSION)
@click.argument("theirs", type=_VERSION)
@click.argument("path", required=False)
@click.argument("marker_size", type=click.IntRange(1, 1000), default=7)
def merge_driver_command(base: str, ours: str, theirs: str, path: str | None, marker_size: int) -> None:
    """Merge three versions of the memory file PATH by entry, into OURS.

    git runs this after `memsearch setup git`. The arguments are git's %O %A %B %P %L.
    Exits 1 if a conflict remains.
    """
    from memsearch.edits.merge_driver import merge_files

    result = merge_files(base, ours, theirs, path or ours, marker_size)
    for line in result.notes:
        note(f"memsearch: {line}")
    if not result.is_clean:
        raise SystemExit(EXIT_NOTHING)
