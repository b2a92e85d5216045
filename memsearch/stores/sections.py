"""A file's sections, with the lines at which each starts and ends, and how new text is put into them."""

from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from memsearch.parsing.blocks import Block, outline
from memsearch.parsing.document import Document, parse
from memsearch.parsing.segments import read_heading
from memsearch.stores.format import Destination, LoadLimit
from memsearch.text.escaping import one_line

if TYPE_CHECKING:
    from memsearch.edits import StepDraft

_INDEX_HEADING = "Memory Index"
# Records under one of these would read as samples, or as no longer true.
_SET_ASIDE_HEADINGS = ("example", "sample", "template", "deprecated", "superseded", "obsolete", "archive")


class Section(NamedTuple):
    """Lines count from 1. Level 0 is what stands above the first heading."""

    title: str
    level: int
    start: int
    heading: int
    """The last line of its heading."""
    own_end: int
    """Its last filled line above any subsection."""
    end: int
    """Its last filled line of all."""
    last: int
    """The line above the next section, or the file's last."""
    ends_in_list: bool
    parents: "tuple[Section, ...]"
    is_whole_file: bool
    """True at level 0, and for a title: a first top heading that has no sibling."""


def sections_of(document: Document) -> list[Section]:
    """In the order of their headings, subsections included."""
    lines = document.text.lines
    page = outline(lines, document.header.length)
    blocks = [Block("heading", 0, 0), *(block for block in page.blocks if block.kind != "rule")]
    places = [place for place, block in enumerate(blocks) if block.kind == "heading"]
    ends = {number: entry.end_line for entry in document.entries for number in range(entry.line, entry.end_line + 1)}
    sections: list[Section] = []
    for order, place in enumerate(places):
        heading = blocks[place]
        below = (places[later] for later in range(order + 1, len(places)))
        stop = next((other for other in below if blocks[other].level <= heading.level), len(blocks))
        own = blocks[(places[order + 1] if order + 1 < len(places) else len(blocks)) - 1]
        above = (*sections[-1].parents, sections[-1]) if sections else ()
        sections.append(
            Section(
                title=read_heading(page.visible[heading.start]).text if heading.level else "",
                level=heading.level,
                start=heading.start + 1,
                heading=heading.end,
                # A mark on a line of its own stays with the entry above it.
                own_end=ends.get(own.end, own.end),
                end=blocks[stop - 1].end,
                last=blocks[stop].start if stop < len(blocks) else len(lines),
                ends_in_list=own.kind == "bullet",
                parents=tuple(section for section in above if 0 < section.level < heading.level),
                is_whole_file=order == 0 or (order == 1 and heading.level == 1 and stop == len(blocks)),
            )
        )
    return sections


def find_section(document: Document, name: str, *, below_title: bool = False) -> Section | None:
    """The first of that name, in any case. `below_title` passes over a top heading."""
    wanted = read_heading(f"## {one_line(name)}").text.casefold()
    return next((s for s in sections_of(document) if s.level > below_title and s.title.casefold() == wanted), None)


def ends_below_lead_in(document: Document, section: Section) -> bool:
    """A bullet that joined a list below "Never:" would say its own opposite, so a rule has to end that list first."""
    lines = [*document.text.lines[section.heading : section.own_end], "- new"]
    entries = parse("", "\n".join(lines).encode(errors="replace")).entries
    return bool(entries and entries[-1].headings)


class OpenFile:
    """One file as it grows during a run. `document` is as it was read, and `lines` include what was added since."""

    def __init__(self, destination: Destination, document: Document | None, limit: LoadLimit | None) -> None:
        self.destination, self.document, self._limit = destination, document, limit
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

    def append(self, step: "StepDraft", text: str, *, header: str = "") -> None:
        step.append(self.destination.path, text, store=self.destination.store, header=header)
        self._grow(f"{header}\n\n{text}" if self.is_missing else f"\n{text}")
        self._new_section = None

    def add_to_section(self, step: "StepDraft", name: str, item: str) -> None:
        """Put a bullet at the end of the section. A missing file or section is made."""
        section = find_section(self.document, name) if self.document else None
        if self.document is None or section is None:
            self.append(step, item if self._new_section == name else f"## {name}\n\n{item}", header="# Memory")
            self._new_section = name
        elif ends_below_lead_in(self.document, section):
            self._insert(step, self.document, section.own_end, f"---\n\n{item}", gap=True)
        else:
            self._insert(step, self.document, section.own_end, item, gap=not section.ends_in_list)

    def add_index_line(self, step: "StepDraft", line: str) -> None:
        listed = [entry for entry in self.document.entries if entry.link] if self.document else []
        if self.document is None:
            self.append(step, line, header=f"# {_INDEX_HEADING}")
        elif listed:
            self._insert(step, self.document, listed[-1].end_line, line)
        else:
            self.add_to_section(step, _INDEX_HEADING, line)

    def replace_section(self, step: "StepDraft", title: str, body: str, day: date | None, *, header: str) -> None:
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

    def _insert(self, step: "StepDraft", document: Document, line: int, item: str, *, gap: bool = False) -> None:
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
