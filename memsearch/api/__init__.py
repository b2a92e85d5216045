"""Each operation from start to end: gather, decide, write, report. The command line and the MCP server call these.

Only `memory.Memory` is public. The other modules load when their operation is first used.
"""
