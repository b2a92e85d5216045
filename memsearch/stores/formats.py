"""`.agent-memory/<agent>.md`: one agent's log of patterns and actions, each under the time when it was learned."""

import os
import re
from collections.abc import Container
from datetime import UTC
from typing import TYPE_CHECKING

from memsearch.stores import templates
from memsearch.stores.format import INDEX, Destination, Format, LoadLimit, NewEntry, Opener, destination_in, new_file_in
from memsearch.stores.sources import Source, Store
from memsearch.text.escaping import inert, one_line

if TYPE_CHECKING:
    from memsearch.edits import StepDraft
    from memsearch.stores.sections import OpenFile

# `parsing.stock` knows this by its digest, so that it is never taken for memory.
_PURPOSE = "What this agent has learned in this project."


class AgentMemoryFormat(Format):
    def render(self, file: "OpenFile", entry: NewEntry) -> str:
        heading = templates.timestamp(entry.moment) if entry.moment else one_line(entry.shown_title)
        fields = templates.in_order({"Pattern": entry.text, **entry.fields}, templates.AGENT_FIELDS)
        return templates.record(heading, fields)

    def append(self, open_file: Opener, step: "StepDraft", destination: Destination, entry: NewEntry) -> str:
        file, agent = open_file(destination), one_line(destination.name.rpartition(".")[0])
        header = f"# Agent Memory: {agent}\n\n## Purpose\n\n{_PURPOSE}\n\n## Learnings\n"
        file.append(step, self.render(file, entry), header=header)
        return destination.path


AGENT_MEMORY = AgentMemoryFormat(most_entries=50)


# FOLDED Claude Code: a MEMORY.md that it loads, and beside it the files that MEMORY.md links to.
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


# FOLDED `.learnings/LEARNINGS.md`: numbered records, whose fields are subsections.
class LearningsFormat(Format):
    def file_name(self, kind: str) -> str:
        return "LEARNINGS.md"

    def render(self, file: "OpenFile", entry: NewEntry) -> str:
        if entry.moment is None:
            # A record's id is made of its date.
            return super().render(file, entry)
        day = f"{entry.moment.astimezone(UTC):%Y%m%d}"
        numbers = (int(found[1]) for line in file.lines if (found := re.match(rf"## \[LRN-{day}-(\d{{1,6}})\]", line)))
        labels = {"Logged": templates.timestamp(entry.moment), "Priority": "medium", "Status": "pending", "Area": ""}
        given = templates.in_order(entry.fields, tuple(labels))
        labels = {name: given.pop(name) or default for name, default in labels.items()}
        title = entry.shown_title
        sections = {"Summary": title, "Details": entry.text if entry.text != title else "", **given}
        return "\n\n".join(
            [
                f"## [LRN-{day}-{max(numbers, default=0) + 1:03}] best_practice",
                "\n".join(f"**{name}**: {one_line(value)}" for name, value in labels.items() if value),
                *(f"### {one_line(name)}\n{inert(text, templates.LABELS)}" for name, text in sections.items() if text),
            ]
        )

    def append(self, open_file: Opener, step: "StepDraft", destination: Destination, entry: NewEntry) -> str:
        file = open_file(destination)
        file.append(step, self.render(file, entry), header="# Learnings")
        return destination.path


LEARNINGS = LearningsFormat(ranks={"lesson": 3})


# FOLDED SWUST Code: it loads only MEMORY.md, so everything but a fact goes there.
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


# FOLDED Every format, by the name that a layout gives in `Layout.format`.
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
