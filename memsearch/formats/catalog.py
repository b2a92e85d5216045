"""Every format, by the name that a layout gives in `Layout.format`."""

from memsearch.formats.agent_memory import AGENT_MEMORY
from memsearch.formats.base import Format
from memsearch.formats.claude import CLAUDE
from memsearch.formats.learnings import LEARNINGS
from memsearch.formats.limits import LoadLimit
from memsearch.formats.swust import SWUST
from memsearch.layouts.stores import Source, Store

PLAIN = Format()
BMAD = Format(ranks={"any": 1, "fact": 3})
_FORMATS = {
    "agent-memory": AGENT_MEMORY,
    "bmad": BMAD,
    "claude": CLAUDE,
    "learnings": LEARNINGS,
    "root-memory": Format(ranks={"any": 7}),
    "serena": Format(ranks={"any": 6, "fact": 4}),
    "swust": SWUST,
    "tasks-lessons": Format(ranks={"lesson": 2}),
}
_CODEX_FILES = ("agents.md", "agents.override.md")
_CODEX_LIMIT = LoadLimit("Codex", 32 * 1024, unit="bytes")


def format_of(store: Store) -> Format:
    return _FORMATS.get(store.layout.format, PLAIN)


def load_limit(source: Source) -> LoadLimit | None:
    """How much of this file its agent loads, if it loads only so much."""
    if source.importer or source.archived:
        return None
    # Codex knows its files by their names, wherever they are.
    return _CODEX_LIMIT if source.relative.lower() in _CODEX_FILES else format_of(source.store).load_limit(source)
