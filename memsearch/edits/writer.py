"""Put new entries into files, each in its store's format. `add`, `dream` and `distill` all write through `Writer`."""

import os
import re
from datetime import date
from itertools import count
from typing import NamedTuple

from memsearch.edits.draft import Draft, StepDraft
from memsearch.edits.sections import ends_below_lead_in, find_section
from memsearch.errors import FileError, Problem
from memsearch.parsing.document import Document
from memsearch.paths import names_in, spellings
from memsearch.stores import INDEX, LoadLimit, templates
from memsearch.stores.layouts import load_limit
from memsearch.stores.sources import Source, Store, may_follow, refusal
from memsearch.stores.templates import NewEntry
from memsearch.text.credentials import without_private
from memsearch.text.escaping import inert, one_line
from memsearch.text.markup import write_marks

RECORD_FILES = {"pattern": "patterns.md", "lesson": "lessons.md", "decision": "decisions.md"}
# Where each kind but a note goes in a MEMORY.md. These are SWUST Code's own headings.
_HEADINGS = {"decision": "Architecture decisions", "lesson": "Gotchas", "pattern": "Patterns", "rule": "Rules"}
_INDEX_HEADING = "Memory Index"
# Records under one of these would read as samples, or as no longer true.
_SET_ASIDE_HEADINGS = ("example", "sample", "template", "deprecated", "superseded", "obsolete", "archive")
# A fact's file of one of these names would be taken for an index, an archive, a journal, instructions or a device.
_TAKEN_NAMES = (
    r"memory|readme|archived?|context|decisions|lessons|patterns|rules|notes|agents|claude|gemini"
    r"|con|prn|aux|nul|com\d|lpt\d"
)


class Destination(NamedTuple):
    """`name` is relative to the store's folder, with `/`."""

    store: Store
    name: str

    @property
    def path(self) -> str:
        return os.path.join(self.store.folder, *self.name.split("/"))

    @property
    def is_index(self) -> bool:
        return self.name.lower() == INDEX.lower()

    @property
    def record_kind(self) -> str | None:
        """The kind of BMAD+ record that a file of this name holds."""
        return next((kind for kind, name in RECORD_FILES.items() if self.name.lower() == name), None)

    def source(self, path: str | None = None) -> Source:
        """This file, or another of its store."""
        path = path or self.path
        return Source(os.path.realpath(path), self.store, os.path.relpath(path, self.store.folder).replace(os.sep, "/"))


class OpenFile:
    """One file as it grows during a run. `document` is as it was read, and `lines` include what was added since."""

    def __init__(self, destination: Destination, document: Document | None) -> None:
        self.destination, self.document, self._limit = destination, document, load_limit(destination.source())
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
        limit = self._limit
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

    def replace_section(self, step: StepDraft, title: str, body: str, day: date | None, *, header: str) -> None:
        """The section of that title gets the body. The old text stays in the journal."""
        whole, document = f"## {one_line(title)}\n\n{body}", self.document
        if document is None:
            self.append(step, whole, header=header)
            return
        lines = document.text.lines
        if section := find_section(document, title, below_title=True):
            joins_next = section.end < len(lines) and lines[section.end].strip()
            step.replace_lines(document, section.heading + 1, section.end, f"\n{body}" + "\n\n" * bool(joins_next))
        else:
            step.insert_lines(document, len(lines), f"\n{whole}" if lines and lines[-1].strip() else whole)
        for number, line in enumerate(lines[: document.header.length], 1):
            if day and line.startswith("last_updated:"):
                step.replace_lines(document, number, number, f"last_updated: {day.isoformat()}")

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
                reason = refusal("a link on the way to it", destination.store)
                raise FileError(Problem("refused", destination.path, reason))
            document = self._draft.read(destination.path)
            if document and document.generated:
                reason = "not edited, because it says that a program generates it"
                raise FileError(Problem("refused", destination.path, reason))
            self.files[path] = OpenFile(destination, document)
        return self.files[path]

    def render(self, destination: Destination, entry: NewEntry) -> str:
        """The entry as this file would hold it."""
        file = self.open(destination)
        if own_shape := destination.store.layout.format.render(entry, file.lines):
            return own_shape
        if _is_record(destination, entry):
            title, fields = entry.shown_title, entry.record_fields
            text = templates.bmad_entry(entry.kind, title, fields, entry.day, level=file.record_level)
        elif entry.kind in templates.MAIN_FIELD and entry.day and not entry.section:
            text = templates.dated_bullet(entry.kind, entry.title, entry.record_fields, entry.day)
        else:
            text = templates.bullet(entry.text, entry.fields, title=entry.title)
        return f"{text} {write_marks(entry.marks)}" if entry.marks else text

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
        file, store = self.open(destination), destination.store
        own = store.layout.format
        if own.log_header:
            header = own.log_header.format(name=one_line(destination.name.rpartition(".")[0]))
            file.append(step, self.render(destination, entry), header=header)
        elif entry.kind == "fact":
            path = _new_file_in(os.path.join(store.folder, own.facts_folder), entry.shown_title, "fact")
            step.create(path, templates.fact(entry, own.fact_title_key), store=store)
            file.add_index_line(step, templates.fact_line(entry, destination.source(path).relative, own.fact_line))
            return path
        elif entry.kind == "context":
            fields = (templates.field(name, value) for name, value in entry.fields.items())
            body = "\n\n".join([inert(entry.text, templates.STEERING_LABELS), *fields])
            file.replace_section(step, entry.title, body, entry.day, header=_header(destination, entry))
        else:
            self._add_entry(step, destination, entry)
        return destination.path

    def _add_entry(self, step: StepDraft, destination: Destination, entry: NewEntry) -> None:
        file, own, kinds = self.open(destination), destination.store.layout.format, f"{entry.kind}s"
        is_new, text = file.is_missing, self.render(destination, entry)
        heading = entry.section or _HEADINGS.get(entry.kind, own.notes_heading)
        if _is_record(destination, entry):
            file.append(step, text, header=_header(destination, entry))
        elif is_new and destination.name == f"{kinds}.md" and not entry.section:
            file.append(step, text, header=f"# {heading}")
        else:
            file.add_to_section(step, heading, text)
        if is_new and own.needs_index and not destination.is_index:
            line = templates.link_line(kinds.capitalize(), f"this project's {kinds}", destination.name)
            self.open(destination_in(destination.store, INDEX)).add_index_line(step, line)


def destination_for(store: Store, kind: str) -> Destination:
    """The store's file for a new entry. For a fact, it is the index that lists it."""
    if not store.layout.suffixes:
        return Destination(store, store.layout.names[0])
    return destination_in(store, "context.md" if kind == "context" else store.layout.format.file_name(kind))


def destination_in(store: Store, name: str) -> Destination:
    return Destination(store, as_spelt(store.folder, name))


def as_spelt(folder: str, name: str) -> str:
    """A name that differs only in case is the same file or folder, or will be on someone's disk."""
    twins = spellings(name, names_in(folder))
    return name if name in twins or not twins else twins[0]


def unused_name(folder: str, stem: str, taken: frozenset[str] = frozenset()) -> str:
    """`stem.md`, or else `stem-2.md` and so on. `taken` are names of files that are yet to be made."""
    present = {name.casefold() for name in (*names_in(folder), *taken)}
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if name.casefold() not in present)


def topic_file(title: str, summary: str, index: Source, taken: frozenset[str]) -> tuple[str, str]:
    """A path for text that moves out of MEMORY.md, and the line that leads the agent there."""
    own = index.store.layout.format
    path = _new_file_in(index.store.folder, own.topic_prefix + title, "notes", taken=taken)
    name = os.path.basename(path)
    return path, f"@./{name}" if own.imports_topics and index.project else templates.link_line(title, summary, name)


def _new_file_in(folder: str, title: str, noun: str, *, taken: frozenset[str] = frozenset()) -> str:
    """An unused path, named after the title. `noun` stands in for a title that gives no name, or a misleading one."""
    stem = templates.slug(without_private(title)) or noun
    return os.path.join(
        folder, unused_name(folder, f"{stem}-{noun}" if re.fullmatch(_TAKEN_NAMES, stem) else stem, taken)
    )


def _is_record(destination: Destination, entry: NewEntry) -> bool:
    """A heading over labelled fields, as opposed to a bullet."""
    takes_records = destination.record_kind or not (destination.is_index or entry.section)
    return entry.kind in templates.MAIN_FIELD and bool(takes_records)


def _header(destination: Destination, entry: NewEntry) -> str:
    """A project's name is that of its folder, which differs between clones, so it is left out with the date."""
    if entry.moment is None:
        return templates.bmad_header(entry.kind, None, None)
    project = destination.store.project
    return templates.bmad_header(entry.kind, project.name if project else "global", entry.moment.date())
