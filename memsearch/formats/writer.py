"""Put new entries into files, each in its store's format. `add`, `dream` and `distill` all write through here.

writer = Writer(draft)
if not (obstacle := writer.obstacle(destination, entry)):
    writer.append(draft.step(key, reason), destination, entry)
"""

import os

from memsearch.edits import Draft, StepDraft
from memsearch.errors import FileError, Problem
from memsearch.formats import templates
from memsearch.formats.base import NewEntry
from memsearch.formats.catalog import format_of, load_limit
from memsearch.formats.limits import LoadLimit
from memsearch.formats.places import Destination
from memsearch.formats.sections import ends_below_lead_in, find_section
from memsearch.layouts.stores import may_follow, refusal
from memsearch.parsing.document import Document
from memsearch.text.escaping import inert, one_line

_INDEX_HEADING = "Memory Index"
# Records under one of these would read as samples, or as no longer true.
_SET_ASIDE_HEADINGS = ("example", "sample", "template", "deprecated", "superseded", "obsolete", "archive")


class OpenFile:
    """One file as it grows during a run. `document` is as it was read, and `lines` include what was added since."""

    def __init__(self, destination: Destination, document: Document | None) -> None:
        self.destination, self.document = destination, document
        self.lines = list(document.text.lines) if document else []
        self.is_missing = document is None
        self._new_section: str | None = None

    @property
    def record_level(self) -> int:
        """The level for a record's heading, at which it does not become part of whatever stands above it."""
        entries = self.document.entries if self.document else ()
        last = next((entry for entry in reversed(entries) if entry.shape == "section"), None)
        is_set_aside = entries and any(name.lower().startswith(_SET_ASIDE_HEADINGS) for name in entries[-1].headings)
        return 2 if is_set_aside or (last and last.text.startswith("## ")) else 3

    def passed_limit(self, text: str, *, in_place_of: str | None = None) -> LoadLimit | None:
        """The agent's limit, if this text would take the file past it. A file that is past it may still be edited."""
        limit = load_limit(self.destination.source())
        if limit is None or (in_place_of and limit.unloaded(self.lines)):
            return None
        now = "\n".join(self.lines)
        grown = now.replace(in_place_of, text) if in_place_of else f"{now.rstrip()}\n\n{text}"
        return limit if limit.unloaded(grown.split("\n")) else None

    def note_replacement(self, old: str, new: str) -> None:
        """Count an edit that the caller made with `StepDraft.replace`."""
        self.lines = "\n".join(self.lines).replace(old, new).split("\n")

    def append(self, step: StepDraft, text: str, *, header: str = "") -> None:
        step.append(self.destination.path, text, store=self.destination.store, header=header)
        self._grow(f"{header}\n\n{text}" if self.is_missing else f"\n{text}")
        self._new_section = None

    def add_to_section(self, step: StepDraft, name: str, item: str) -> None:
        """Put a bullet at the end of the section. A missing file or section is made."""
        section = find_section(self.document, name) if self.document else None
        if self.document is None or section is None:
            self.append(step, item if self._new_section == name else f"## {name}\n\n{item}", header="# Memory")
            self._new_section = name
        elif ends_below_lead_in(self.document, section):
            self._insert(step, self.document, section.own_end, f"---\n\n{item}", gap=True)
        else:
            self._insert(step, self.document, section.own_end, item, gap=not section.ends_in_list)

    def add_index_line(self, step: StepDraft, line: str) -> None:
        listed = [entry for entry in self.document.entries if entry.link] if self.document else []
        if self.document is None:
            self.append(step, line, header=f"# {_INDEX_HEADING}")
        elif listed:
            self._insert(step, self.document, listed[-1].end_line, line)
        else:
            self.add_to_section(step, _INDEX_HEADING, line)

    def replace_section(self, step: StepDraft, entry: NewEntry, *, header: str) -> None:
        """The section with the entry's title gets its text. The old text stays in the journal."""
        fields = (templates.field(name, value) for name, value in entry.fields.items())
        body = "\n\n".join([inert(entry.text, templates.STEERING_LABELS), *fields])
        whole, document = f"## {one_line(entry.title)}\n\n{body}", self.document
        if document is None:
            self.append(step, whole, header=header)
            return
        lines = document.text.lines
        if section := find_section(document, entry.title, below_title=True):
            joins_next = section.end < len(lines) and lines[section.end].strip()
            step.replace_lines(document, section.heading + 1, section.end, f"\n{body}" + "\n\n" * bool(joins_next))
        else:
            step.insert_lines(document, len(lines), f"\n{whole}" if lines and lines[-1].strip() else whole)
        for number, line in enumerate(lines[: document.header.length], 1):
            if entry.moment and line.startswith("last_updated:"):
                step.replace_lines(document, number, number, f"last_updated: {entry.moment.date().isoformat()}")

    def _insert(self, step: StepDraft, document: Document, line: int, item: str, *, gap: bool = False) -> None:
        """At the end of a file this is an append, which still lands if another program appends meanwhile."""
        rest = document.text.lines[line:]
        if not any(map(str.strip, rest)) and self._new_section is None:
            step.append(self.destination.path, item, store=self.destination.store)
        else:
            joins_next = any(rest[:1]) and bool(rest[0].strip()) and not rest[0].startswith(("- ", "* "))
            step.insert_lines(document, line, "\n" * gap + item + "\n\n" * joins_next)
        self._grow("\n" * gap + item)

    def _grow(self, text: str) -> None:
        self.lines += text.split("\n")
        self.is_missing = False


class Writer:
    """Fills the steps of one draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.files: dict[str, OpenFile] = {}

    def open(self, destination: Destination) -> OpenFile:
        """Raises `FileError` for a file that cannot be read, or that may not be written."""
        path = os.path.realpath(destination.path)
        if path not in self.files:
            if not may_follow(path, destination.store):
                raise FileError(
                    Problem("refused", destination.path, refusal("a link on the way to it", destination.store))
                )
            document = self._draft.read(destination.path)
            if document and document.generated:
                reason = "not edited, because it says that a program generates it"
                raise FileError(Problem("refused", destination.path, reason))
            self.files[path] = OpenFile(destination, document)
        return self.files[path]

    def render(self, destination: Destination, entry: NewEntry) -> str:
        return format_of(destination.store).render(self.open(destination), entry)

    def obstacle(self, destination: Destination, entry: NewEntry) -> str | None:
        """Why a pass should not write the entry there: the file is closed to it, or the agent would not load it all."""
        try:
            file, text = self.open(destination), self.render(destination, entry)
        except FileError as error:
            return str(error.problem._replace(path=""))
        has_section = not entry.section or destination.record_kind or f"## {entry.section}" in file.lines
        limit = file.passed_limit(text if has_section else f"## {entry.section}\n\n{text}")
        return str(limit) if limit else None

    def append(self, step: StepDraft, destination: Destination, entry: NewEntry) -> str:
        """Returns the path of the file that gets the entry."""
        return format_of(destination.store).append(self, step, destination, entry)
