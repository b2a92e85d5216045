"""How much of a memory file each tool reads."""

from itertools import accumulate

from memsearch.layouts.catalog import CLAUDE_AGENT_MEMORY, CLAUDE_AUTO_MEMORY, CLAUDE_MEMORY, SWUST
from memsearch.library import File
from memsearch.parsing.blocks import outline

# For a file in the agent memory template's format.
MOST_ENTRIES = 50
CLAUDE_LAYOUTS = frozenset({CLAUDE_AGENT_MEMORY.name, CLAUDE_AUTO_MEMORY.name, CLAUDE_MEMORY.name})
_CLAUDE_LINES = 200
_CLAUDE_BYTES = 25_000
# SWUST Code's budgets are 10,000 and 6,000 tokens of four characters.
_SWUST_CHARACTERS = {"project": 40_000, "global": 24_000}


def load_limit(index: File) -> tuple[str, list[int]]:
    """The limit of the agent that loads this file, in words, and the lines that lie past it."""
    source, document = index
    layout = source.store.layout.name if source.relative.lower() == "memory.md" else None
    if layout in CLAUDE_LAYOUTS:
        counted = _counted_by_claude(index)
        sizes = accumulate(len(line.encode(errors="replace")) + 1 for line in counted.values())
        loaded = min(_CLAUDE_LINES, sum(size <= _CLAUDE_BYTES for size in sizes))
        return f"Claude Code loads {_CLAUDE_LINES} lines or 25 KB", list(counted)[loaded:]
    if layout == SWUST.name:
        most = _SWUST_CHARACTERS[source.scope]
        sizes = accumulate(len(line) + 1 for line in document.text.lines)
        return f"SWUST Code loads {most:,} characters", [number for number, size in enumerate(sizes, 1) if size > most]
    return "", []


def _counted_by_claude(index: File) -> dict[int, str]:
    """The lines by number, less front matter and comments."""
    lines, start = index.document.text.lines, index.document.header.length
    visible = outline(lines, start).visible
    return {n + 1: visible[n] for n in range(start, len(lines)) if visible[n].strip() or not lines[n].strip()}
