"""SWUST Code: it loads only MEMORY.md, so everything but a fact goes there."""

import os

from memsearch.formats import templates
from memsearch.formats.base import Format, NewEntry
from memsearch.formats.limits import LoadLimit
from memsearch.formats.places import INDEX
from memsearch.layouts.stores import Source
from memsearch.text.escaping import one_line

# Its budgets are 10,000 and 6,000 tokens of four characters.
_PROJECT_LIMIT = LoadLimit("SWUST Code", 40_000)
_GLOBAL_LIMIT = LoadLimit("SWUST Code", 24_000)


class SwustFormat(Format):
    def load_limit(self, source: Source) -> LoadLimit | None:
        if source.relative.lower() != INDEX.lower():
            return None
        return _PROJECT_LIMIT if source.project else _GLOBAL_LIMIT

    def file_name(self, kind: str) -> str:
        return INDEX

    def heading(self, kind: str) -> str:
        return "Discovered durable knowledge" if kind == "note" else super().heading(kind)

    def fact(self, entry: NewEntry, relative_path: str) -> tuple[str, str]:
        title, name = entry.shown_title, os.path.basename(relative_path)
        text = templates.fact("title", title, entry.text, entry.fact_type, entry.fields, entry.moment)
        return text, f"- **{one_line(title)}** [{entry.fact_type}]: {templates.description_of(entry.text)} ({name})"


SWUST = SwustFormat(ranks={"any": 4, "fact": 1})
