"""How much of a memory file an agent loads."""

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, count
from typing import TYPE_CHECKING, NamedTuple

from memsearch.paths import names_in, spellings
from memsearch.stores import templates
from memsearch.stores.sources import Source, Store
from memsearch.text.credentials import without_private
from memsearch.text.escaping import inert
from memsearch.text.markup import write_marks

if TYPE_CHECKING:
    from memsearch.edits import StepDraft
    from memsearch.stores.sections import OpenFile


class Usage(NamedTuple):
    used: int
    most: int
    unit: str


class LoadLimit(NamedTuple):
    """The agent stops at `size`, or after so many `lines`, whichever comes first."""

    agent: str
    size: int
    unit: str = "characters"
    lines: int | None = None
    skips_comments: bool = False
    """Whether front matter and comments are free."""

    def __str__(self) -> str:
        return f"{self.agent} loads {f'{self.lines} lines or ' if self.lines else ''}{self.size:,} {self.unit}"

    def unloaded(self, lines: Sequence[str]) -> list[int]:
        """The numbers, from 1, of the lines that hold text and lie past the limit."""
        sizes = self.sizes(lines)
        loaded = sum(total - 1 <= self.size for total in accumulate(sizes.values()))
        return [number for number in list(sizes)[min(loaded, self.lines or loaded) :] if lines[number - 1].strip()]

    def usage(self, lines: Sequence[str]) -> Usage:
        """Of the two limits, the one that the file is nearer to."""
        sizes = self.sizes(lines)
        usages = [Usage(sum(sizes.values()), self.size, self.unit)]
        usages += [Usage(len(sizes), self.lines, "lines")] if self.lines else []
        return max(usages, key=lambda usage: usage.used / usage.most)

    def sizes(self, lines: Sequence[str]) -> dict[int, int]:
        """What each line that counts takes up, with its line break, by its number from 1."""
        counted = dict(enumerate(lines, 1))
        if self.skips_comments:
            from memsearch.parsing.blocks import outline
            from memsearch.parsing.front_matter import read_front_matter

            start = read_front_matter(list(lines)).length
            visible = outline(list(lines), start).visible
            counted = {
                n + 1: visible[n] for n in range(start, len(lines)) if visible[n].strip() or not lines[n].strip()
            }
        in_bytes = self.unit == "bytes"
        return {n: 1 + len(line.encode(errors="replace") if in_bytes else line) for n, line in counted.items()}


# FOLDED A file that is about to be written, named as the disk spells it.
INDEX = "MEMORY.md"
RECORD_FILES = {"pattern": "patterns.md", "lesson": "lessons.md", "decision": "decisions.md"}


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


# FOLDED What every format does, unless its own file says otherwise: one file for each kind of entry.
Opener = Callable[[Destination], "OpenFile"]

# Where each kind goes in a MEMORY.md. All but the last are SWUST Code's own headings.
HEADINGS = {
    "decision": "Architecture decisions",
    "lesson": "Gotchas",
    "pattern": "Patterns",
    "rule": "Rules",
    "note": "Notes",
}
# A fact's file of one of these names would be taken for an index, an archive, a journal, instructions or a device.
_TAKEN_NAMES = (
    r"memory|readme|archived?|context|decisions|lessons|patterns|rules|notes|agents|claude|gemini"
    r"|con|prn|aux|nul|com\d|lpt\d"
)


@dataclass(frozen=True)
class NewEntry:
    """Something to remember, as the user gave it. Formats escape it."""

    text: str
    kind: str = "note"
    title: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    moment: datetime | None = None
    """Without one, no date is written, so every clone writes the same bytes on any day."""
    marks: Mapping[str, object] = field(default_factory=dict)
    section: str | None = None
    """The heading for a bullet, in place of the usual one for its kind."""
    fact_type: str = templates.FACT_TYPES[0]

    @property
    def shown_title(self) -> str:
        return self.title or templates.title_of(self.text)

    @property
    def record_fields(self) -> dict[str, str]:
        """For a decision, lesson or pattern."""
        return {templates.MAIN_FIELD[self.kind]: self.text, **self.fields}


@dataclass(frozen=True)
class Format:
    """How one tool writes its memory."""

    ranks: Mapping[str, int] = field(default_factory=dict)
    """By kind, or "any": of a project's stores, the one of lowest rank takes a new entry. No rank means never."""
    needs_index: bool = False
    """Whether the tool finds a file only through MEMORY.md."""
    most_entries: int | None = None
    """How many entries the tool's template allows in one file."""

    def rank(self, kind: str) -> int | None:
        # A fact is a file of its own, which not every store can hold.
        return self.ranks.get(kind, None if kind == "fact" else self.ranks.get("any"))

    def load_limit(self, source: Source) -> LoadLimit | None:
        """How much of this file the tool loads by itself."""
        return None

    def loading_hint(self, store: Store, imported: Container[str]) -> str | None:
        """What the user must do before the tool loads this store. `imported` has the paths that some file imports."""
        return None

    def destination(self, store: Store, kind: str) -> Destination:
        """The file for a new entry. For a fact, it is the index that lists it."""
        if not store.layout.suffixes:
            return Destination(store, store.layout.names[0])
        return destination_in(store, "context.md" if kind == "context" else self.file_name(kind))

    def file_name(self, kind: str) -> str:
        return INDEX if kind == "fact" else f"{kind}s.md"

    def heading(self, kind: str) -> str:
        return HEADINGS[kind]

    def pointer(self, title: str, summary: str, relative_path: str) -> str:
        """The line of MEMORY.md that leads the agent to another file."""
        return templates.link_line(title, summary, relative_path)

    def topic_file(self, title: str, summary: str, index: Source, taken: frozenset[str]) -> tuple[str, str]:
        """A path for text that moves out of MEMORY.md, and the line that leads the agent there."""
        path = new_file_in(index.store.folder, title, "notes", taken=taken)
        return path, self.pointer(title, summary, os.path.basename(path))

    def render(self, file: "OpenFile", entry: NewEntry) -> str:
        """The entry as this file would hold it."""
        day = entry.moment.date() if entry.moment else None
        if _is_record(file.destination, entry):
            text = templates.bmad_entry(
                entry.kind, entry.shown_title, entry.record_fields, day, level=file.record_level
            )
        elif entry.kind in templates.MAIN_FIELD and day and not entry.section:
            text = templates.dated_bullet(entry.kind, entry.title, entry.record_fields, day)
        else:
            text = templates.bullet(entry.text, entry.fields, title=entry.title)
        return f"{text} {write_marks(entry.marks)}" if entry.marks else text

    def append(self, open_file: Opener, step: "StepDraft", destination: Destination, entry: NewEntry) -> str:
        """Returns the path of the file that gets the entry."""
        file = open_file(destination)
        if entry.kind == "fact":
            return self._add_fact(step, file, entry)
        if entry.kind == "context":
            fields = (templates.field(name, value) for name, value in entry.fields.items())
            body = "\n\n".join([inert(entry.text, templates.STEERING_LABELS), *fields])
            day = entry.moment.date() if entry.moment else None
            file.replace_section(step, entry.title, body, day, header=_header(destination, entry))
            return destination.path
        is_new, text = file.is_missing, self.render(file, entry)
        heading = entry.section or self.heading(entry.kind)
        if _is_record(destination, entry):
            file.append(step, text, header=_header(destination, entry))
        elif is_new and destination.name == f"{entry.kind}s.md" and not entry.section:
            file.append(step, text, header=f"# {heading}")
        else:
            file.add_to_section(step, heading, text)
        if is_new and self.needs_index and not destination.is_index:
            kinds = f"{entry.kind}s"
            line = self.pointer(kinds.capitalize(), f"this project's {kinds}", destination.name)
            open_file(destination_in(destination.store, INDEX)).add_index_line(step, line)
        return destination.path

    def fact_folder(self, store: Store) -> str:
        return os.path.join(store.folder, "facts")

    def fact(self, entry: NewEntry, relative_path: str) -> tuple[str, str]:
        """The text of a fact's file, and its line in the index."""
        text = templates.fact("name", entry.shown_title, entry.text, entry.fact_type, entry.fields, entry.moment)
        return text, self.pointer(entry.shown_title, entry.text, relative_path)

    def _add_fact(self, step: "StepDraft", index: "OpenFile", entry: NewEntry) -> str:
        store = index.destination.store
        path = new_file_in(self.fact_folder(store), entry.shown_title, "fact")
        text, line = self.fact(entry, index.destination.source(path).relative)
        step.create(path, text, store=store)
        index.add_index_line(step, line)
        return path


def new_file_in(folder: str, title: str, noun: str, *, taken: frozenset[str] = frozenset()) -> str:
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
