"""Claude Code: a MEMORY.md that it loads, and beside it the files that MEMORY.md links to."""

import os
from collections.abc import Container

from memsearch.formats.base import Format
from memsearch.formats.limits import LoadLimit
from memsearch.formats.places import INDEX, destination_in
from memsearch.layouts.stores import Source, Store

_LIMIT = LoadLimit("Claude Code", 25_000, lines=200, skips_comments=True)


class ClaudeFormat(Format):
    def load_limit(self, source: Source) -> LoadLimit | None:
        return _LIMIT if source.is_main_index else None

    def loading_hint(self, store: Store, imported: Container[str]) -> str | None:
        is_made_up = store.project and store.layout.folder and not store.agent and not store.in_home
        if not is_made_up or os.path.realpath(destination_in(store, INDEX).path) in imported:
            return None
        folder = store.layout.folder
        return f"Claude Code does not load {folder}/ by itself; to have it do so, put @{folder}/{INDEX} in CLAUDE.md"

    def file_name(self, kind: str) -> str:
        return INDEX if kind == "note" else super().file_name(kind)

    def fact_folder(self, store: Store) -> str:
        return store.folder


CLAUDE = ClaudeFormat(ranks={"any": 5, "fact": 2}, needs_index=True)
