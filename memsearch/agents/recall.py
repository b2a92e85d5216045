"""Choose what to tell the agent, unasked, when the user sends a prompt."""

import os
from collections.abc import Container, Iterable
from typing import NamedTuple

from memsearch.agents.relevance import Prompt, bears_on
from memsearch.layouts.claude import claude_folder
from memsearch.model import RETIRED_STATUSES, Result
from memsearch.paths import lineage
from memsearch.search.engine import Hit
from memsearch.search.snippets import prose, snippet

MOST_NOTES = 3
_PASSAGE_LENGTH = 700
_LEAD_LENGTH = 120
_CLAUDE_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", os.path.join(".claude", "CLAUDE.md"))


class Note(NamedTuple):
    result: Result
    passage: str

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in (self.result, *self.result.copies)]

    def __str__(self) -> str:
        entry = self.result
        label = ", ".join(filter(None, (entry.kind, entry.date, f"id {entry.id}")))
        return f"- {entry.path}:{entry.line} ({label})\n  {self.passage}"


def choose_notes(prompt: Prompt, hits: Iterable[Hit], entries: int, folder: str, given: Container[str]) -> list[Note]:
    """What was given before still takes up its place, so asking again does not bring ever weaker notes."""
    loaded = _loaded_by_claude(folder)
    notes = []
    for hit in hits:
        result = hit.result
        # A checkpoint quotes earlier prompts, so it would match their like without teaching anything.
        if result.status in RETIRED_STATUSES or result.kind == "checkpoint":
            continue
        if any(entry.path in loaded for entry in (result, *result.copies)):
            continue
        passage = passage_of(hit, _PASSAGE_LENGTH)
        if bears_on(prompt, hit, passage, entries):
            notes.append(Note(result, passage))
    return [note for note in notes[:MOST_NOTES] if not any(entry_id in given for entry_id in note.ids)]


def passage_of(hit: Hit, length: int) -> str:
    """One line: the piece of the entry that matched best, led by what an agent needs in order to place it."""
    entry, found = hit.result, {match.found_as for match in hit.evidence.matches}
    text = "".join(piece for piece, _ in snippet(prose(entry.text), found, length))
    # A bullet may owe its sense to the heading above it, as one under "Never:" does.
    has_title = entry.text.startswith(("#", "---"))
    lead = prose(entry.title if has_title else "".join(entry.headings[-1:])).rstrip(":…")[:_LEAD_LENGTH]
    return text if lead in text else f"{lead}: {text}"


def _loaded_by_claude(folder: str) -> set[str]:
    """Claude Code puts these files in every session by itself."""
    paths = [os.path.join(above, name) for above in lineage(folder) for name in _CLAUDE_INSTRUCTIONS]
    paths.append(os.path.join(claude_folder(), "CLAUDE.md"))
    return {os.path.realpath(path) for path in paths if os.path.exists(path)}
