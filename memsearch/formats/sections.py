"""Add to, or rewrite, the section of a file that has a given heading."""

from typing import NamedTuple

from memsearch.edits import StepDraft
from memsearch.formats.places import Destination
from memsearch.parsing.blocks import outline
from memsearch.parsing.document import Document, parse
from memsearch.parsing.headings import read_heading
from memsearch.text.escaping import one_line


class Section(NamedTuple):
    """Lines count from 1. `own_end` is its last filled line above any subsection, and `end` its last of all."""

    heading: int
    own_end: int
    end: int
    ends_in_list: bool


def find_section(document: Document, name: str, *, below_title: bool = False) -> Section | None:
    """The first of that name, in any case. `below_title` passes over a top heading, whose section is the whole file."""
    page = outline(document.text.lines, document.header.length)
    wanted = read_heading(f"## {one_line(name)}").text.casefold()
    for place, heading in enumerate(page.blocks):
        if heading.level > int(below_title) and read_heading(page.visible[heading.start]).text.casefold() == wanted:
            own = last = heading
            in_subsection = False
            for block in page.blocks[place + 1 :]:
                if 0 < block.level <= heading.level:
                    break
                in_subsection = in_subsection or block.kind == "heading"
                if block.kind != "rule":
                    own, last = own if in_subsection else block, block
            return Section(heading.end, _with_marks(document, own.end), last.end, own.kind == "bullet")
    return None


def add_to_section(step: StepDraft, destination: Destination, document: Document | None, name: str, item: str) -> None:
    """Put a bullet at the end of the section. A missing file or section is made."""
    section = find_section(document, name) if document else None
    if document is None or section is None:
        step.append(destination.path, f"## {name}\n\n{item}", store=destination.store, header="# Memory")
    elif ends_below_lead_in(document, section):
        insert_below(step, destination, document, section.own_end, f"---\n\n{item}", gap=True)
    else:
        insert_below(step, destination, document, section.own_end, item, gap=not section.ends_in_list)


def insert_below(
    step: StepDraft, destination: Destination, document: Document, line: int, item: str, *, gap: bool = False
) -> None:
    """At the end of a file this is an append, which still lands if another program appends meanwhile."""
    rest = document.text.lines[line:]
    if not any(map(str.strip, rest)):
        step.append(destination.path, item, store=destination.store)
    else:
        joins_next = bool(rest[0].strip()) and not rest[0].startswith(("- ", "* "))
        step.insert_lines(document, line, "\n" * gap + item + "\n\n" * joins_next)


def ends_below_lead_in(document: Document, section: Section) -> bool:
    """A bullet that joined a list below "Never:" would say its own opposite, so a rule has to end that list first."""
    lines = [*document.text.lines[section.heading : section.own_end], "- new"]
    entries = parse("", "\n".join(lines).encode(errors="replace")).entries
    return bool(entries and entries[-1].headings)


def _with_marks(document: Document, line: int) -> int:
    """A mark on a line of its own stays with the entry above it."""
    return next((entry.end_line for entry in document.entries if entry.line <= line <= entry.end_line), line)
