"""`mcp`: serve memory to an agent."""

import click


@click.command("mcp")
@click.option("--read-only", is_flag=True, help="Offer only the tools that write nothing.")
def mcp_command(read_only: bool) -> None:
    """Serve memory to an agent, by MCP over stdio."""
    from memsearch.mcp.server import serve

    serve(read_only=read_only)
