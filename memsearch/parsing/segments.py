"""Decide where entries begin and end.

A heading's level says little: `###` is an entry in one journal and a field in another. So a section is one entry when
its content looks like a record, and otherwise each of its bullets and paragraphs is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memsearch.parsing.blocks import Block, Outline
from memsearch.parsing.fields import RECORD_LABELS, field_name, leading_label
from memsearch.parsing.headings import Heading, read_heading
from memsearch.text.markup import plain

# A `section` is a record under its own heading. A `topic` is a heading over one paragraph, or over nothing.
Shape = Literal["section", "topic", "bullet", "paragraph", "fact", "header"]

_CONTINUING_LABELS = frozenset({"why", "how to apply", "reason", "rationale", "example", "action", "prevention"})
_LONGEST_LEAD_IN = 120
_LONGEST_PARENT = 500


class Segment(NamedTuple):
    """Lines `start` up to `end`, of which the heading, if it has its own, ends at `body_start`."""

    shape: Shape
    start: int
    body_start: int
    end: int
    parents: tuple[Heading, ...] = ()
    heading: Heading | None = None


@dataclass
class _Section:
    block: Block
    heading: Heading
    blocks: list[Block] = field(default_factory=list)
    children: list["_Section"] = field(default_factory=list)

    def end(self) -> int:
        if self.children:
            return self.children[-1].end()
        return next((block.end for block in reversed(self.blocks) if block.kind != "rule"), self.block.end)


def segments(page: Outline, *, every_section: bool) -> list[Segment]:
    root = _Section(Block("heading", 0, 0), read_heading(""))
    open_sections = [root]
    for block in page.blocks:
        if block.kind != "heading":
            open_sections[-1].blocks.append(block)
            continue
        while open_sections[-1].block.level >= block.level:
            open_sections.pop()
        section = _Section(block, read_heading(page.visible[block.start]))
        open_sections[-1].children.append(section)
        open_sections.append(section)
    found = list(_loose(root.blocks, (), page.visible))
    for child in root.children:
        found += _of_section(child, (), page.visible, every_section)
    return found


def _of_section(
    section: _Section, parents: tuple[Heading, ...], lines: list[str], every_section: bool
) -> Iterator[Segment]:
    def whole(shape: Shape, end: int) -> Segment:
        return Segment(shape, section.block.start, section.block.end, end, parents, section.heading)

    if _children_are_fields(section):
        yield whole("section", section.end())
        return
    # Every entry below carries this heading, so an endless one is cut there and is an entry itself.
    is_endless = len(section.heading.text) > _LONGEST_PARENT
    carried = section.heading.text[:_LONGEST_PARENT].rpartition(" ")[0] if is_endless else section.heading.text
    path = (*parents, section.heading._replace(text=carried))
    content = [block for block in section.blocks if block.kind != "rule"]
    end = content[-1].end if content else section.block.end
    if (content or section.heading.overflow) and _is_record(section, content, lines, every_section):
        yield whole("section", end)
    else:
        loose = list(_loose(section.blocks, path, lines))
        if not section.children and [segment.shape for segment in loose] in ([], ["paragraph"]):
            yield whole("topic", end)
        else:
            yield from [whole("topic", section.block.end), *loose] if is_endless else loose
    for child in section.children:
        yield from _of_section(child, path, lines, every_section)


def _children_are_fields(section: _Section) -> bool:
    if not section.children or any(child.heading.stamped for child in section.children):
        return False
    named = sum(field_name(child.heading.text) in RECORD_LABELS for child in section.children)
    return section.heading.has_id or (named >= 2 and named * 3 >= len(section.children) * 2)


def _is_record(section: _Section, content: list[Block], lines: list[str], every_section: bool) -> bool:
    heading = section.heading
    if heading.overflow or (every_section and section.block.level > 1):
        return True
    opening = leading_label(lines[content[0].start])
    starts = [block.start for block in content if block.kind == "bullet"]
    starts += [number for block in content if block.kind == "paragraph" for number in range(block.start, block.end)]
    labels = Counter(label[0] for number in starts if (label := leading_label(lines[number])))
    known = [name for name in labels if name in RECORD_LABELS]
    if any(labels[name] > 2 for name in known):
        return False
    if heading.stamped:
        # A bare date over plain bullets is a day's list of separate notes.
        return bool(heading.title or opening or not heading.date or heading.has_id)
    if heading.date and opening:
        return True
    if len(known) >= 2:
        return len(known) * 3 >= len(content) or bool(opening and opening[0] in known)
    return bool(opening and opening[0] in ("learning", "lesson", "decision") and labels[opening[0]] == 1)


def _loose(blocks: list[Block], parents: tuple[Heading, ...], lines: list[str]) -> Iterator[Segment]:
    """Bullets and paragraphs, each with the code, table or reason that follows it."""
    current: Segment | None = None
    list_parents = parents
    for block in blocks:
        if current and _continues(block, current, lines):
            current = current._replace(end=block.end)
            continue
        if current:
            yield current
        current = None
        if block.kind == "bullet":
            current = Segment("bullet", block.start, block.start, block.end, list_parents)
            continue
        list_parents = parents
        if block.kind != "rule":
            current = Segment("paragraph", block.start, block.start, block.end, parents)
            list_parents += _lead_in(lines[block.end - 1])
    if current:
        yield current


def _lead_in(line: str) -> tuple[Heading, ...]:
    """A line such as "Never:" changes what the bullets below it mean, so it joins their heading path."""
    text = plain(line)
    if len(text) <= _LONGEST_LEAD_IN and (text.endswith((":", "：")) or re.fullmatch(r"\*\*[^*]+\*\*", line.strip())):
        return (Heading(text, text, date=None, stamped=False, has_id=False),)
    return ()


def _continues(block: Block, current: Segment, lines: list[str]) -> bool:
    if block.kind == "code":
        return True
    if block.kind != "paragraph":
        return False
    if lines[block.start].startswith("|"):
        return current.shape == "paragraph"
    label = leading_label(lines[block.start])
    return bool(label and label[0] in _CONTINUING_LABELS and lines[block.start][label[1] :].strip())
