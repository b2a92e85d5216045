"""A file's sections, with the lines at which each starts and ends."""

from typing import NamedTuple

from memsearch.parsing.blocks import Block, outline
from memsearch.parsing.document import Document, parse
from memsearch.parsing.segments import read_heading
from memsearch.text.escaping import one_line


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
