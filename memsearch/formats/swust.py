"""SWUST Code: it loads only MEMORY.md, so everything but a fact goes there."""

import os

from memsearch.formats import templates
from memsearch.formats.base import Format, NewEntry, new_file_in
from memsearch.formats.limits import LoadLimit
from memsearch.formats.places import INDEX
from memsearch.layouts.stores import Source
from memsearch.text.escaping import one_line

# Its budgets are 10,000 and 6,000 tokens of four characters.
_PROJECT_LIMIT = LoadLimit("SWUST Code", 40_000)
_GLOBAL_LIMIT = LoadLimit("SWUST Code", 24_000)


class SwustFormat(Format):
    def load_limit(self, source: Source) -> LoadLimit | None:
        if not source.is_main_index:
            return None
        return _PROJECT_LIMIT if source.project else _GLOBAL_LIMIT

    def file_name(self, kind: str) -> str:
        return INDEX

    def heading(self, kind: str) -> str:
        return "Discovered durable knowledge" if kind == "note" else super().heading(kind)

    def topic_file(self, title: str, summary: str, index: Source, taken: frozenset[str]) -> tuple[str, str]:
        """It counts `memory-*.md` as memory, and expands imports in a project's MEMORY.md after it is cut to size."""
        path = new_file_in(index.store.folder, f"memory {title}", "notes", taken=taken)
        name = os.path.basename(path)
        return path, f"@./{name}" if index.project else self.pointer(title, summary, name)

    def fact(self, entry: NewEntry, relative_path: str) -> tuple[str, str]:
        title, name = entry.shown_title, os.path.basename(relative_path)
        text = templates.fact("title", title, entry.text, entry.fact_type, entry.fields, entry.moment)
        return text, f"- **{one_line(title)}** [{entry.fact_type}]: {templates.description_of(entry.text)} ({name})"


SWUST = SwustFormat(ranks={"any": 4, "fact": 1})
