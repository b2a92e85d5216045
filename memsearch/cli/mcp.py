"""`mcp`: serve memory to an agent."""

import click

from memsearch.errors import MemsearchError


@click.command("mcp")
@click.option("--read-only", is_flag=True, help="Offer only the tools that write nothing.")
def mcp_command(read_only: bool) -> None:
    """Serve memory to an agent, by MCP over stdio."""
    try:
        from memsearch.mcp.server import build_server
    except ImportError as error:
        from memsearch.agents.launch import NO_MCP

        # An SDK of another major version fails here too, and the same install mends it.
        if (error.name or "").partition(".")[0] == "mcp":
            raise MemsearchError(NO_MCP) from error
        raise
    build_server(read_only=read_only).run()
