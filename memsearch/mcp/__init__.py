"""The MCP server: parse, call, render. It needs the `mcp` extra."""
