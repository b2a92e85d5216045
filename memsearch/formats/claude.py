"""Claude Code: a MEMORY.md that it loads, and beside it the files that MEMORY.md links to."""

from memsearch.formats.base import Format
from memsearch.formats.limits import LoadLimit
from memsearch.formats.places import INDEX
from memsearch.layouts.stores import Source, Store

_LIMIT = LoadLimit("Claude Code", 25_000, lines=200, skips_comments=True)


class ClaudeFormat(Format):
    def load_limit(self, source: Source) -> LoadLimit | None:
        return _LIMIT if source.relative.lower() == INDEX.lower() else None

    def file_name(self, kind: str) -> str:
        return INDEX if kind == "note" else super().file_name(kind)

    def fact_folder(self, store: Store) -> str:
        return store.folder


CLAUDE = ClaudeFormat(ranks={"any": 5, "fact": 2}, needs_index=True)
