"""Decide where entries begin and end, and which headings each stands under.

A heading's level says little: `###` is an entry in one journal and a field in another. So a section is one entry when
its content looks like a record, and otherwise each of its bullets and paragraphs is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from memsearch.parsing.blocks import ENTRY_SEPARATOR, Block, Outline, is_only_an_import
from memsearch.parsing.fields import KNOWN_LABELS, RECORD_LABELS, leading_label, role
from memsearch.text.dates import locate_date
from memsearch.text.markup import field_name, plain

_SEPARATORS = " \t-–—:|,·"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[AP]M|[+-]\d\d:?\d\d))?"
_LEADING_TIME = re.compile(rf"[T ]?{_TIME}(?![\w:])")
_UNFILLED_DATE = re.compile(r"\[?(?:YYYY-MM-DD|\$\(date[^)]*\)|\d{4}-[\dXx?]{2}-[\dXx?]{2})\]?")
_RECORD_ID = re.compile(r"\[(?:[A-Z]{2,5}-\d{8}-\w+|turn \d[^\]]*)\]|ADR[- ]?\d+")
# A shell `echo` without -e leaves a whole entry on one line, with the two characters \n for each break.
_ESCAPED_BREAK = re.compile(r"(?:\\n){1,9}(?=\*\*\w[^*]{0,30}:\*\*|#{2,3} )")


# A `section` is a record under its own heading. A `topic` is a heading over one paragraph, or over nothing.
Shape = Literal["section", "topic", "bullet", "paragraph", "fact", "header"]

_CONTINUING_LABELS = frozenset({"why", "how to apply", "reason", "rationale", "example", "action", "prevention"})
# These are advice too, but they need nothing said before them.
_SELF_CONTAINED_LABELS = frozenset({"decision", "rule", "shape", "regel", "règle", "规则", "규칙"})
# Beside these, `Fix` is a kind of change.
_CHANGE_LABELS = frozenset(
    {"add", "added", "change", "changed", "chore", "docs", "feat", "feature", "perf", "refactor"}
)
# The words with which the headings of one document's parts begin, as opposed to those of separate topics.
_PART_WORDS = frozenset(label.split()[0] for label in KNOWN_LABELS) | {
    "alternatives", "background", "completed", "current", "decisions", "evidence", "example", "examples", "finding",
    "findings", "goal", "implementation", "implications", "links", "next", "notes", "open", "outcome", "overview",
    "references", "related", "result", "results", "see", "step", "steps", "symptoms", "trade-offs", "usage",
    "validation", "verification", "what", "when",
}  # fmt: skip
_MOST_CAUSES = 6
_LONGEST_FACT = 80
_LONGEST_LEAD_IN = 120
_LONGEST_PARENT = 500


class Heading(NamedTuple):
    """`title` is `text` without the date, time or record id that a journal puts around it."""

    text: str
    title: str
    date: str | None
    stamped: bool
    """Whether it opens with a date, a time or a record id."""
    has_id: bool
    overflow: tuple[str, ...] = ()
    """Body text on the same line."""
    line: int = 0


_Parents = tuple[Heading, ...]


class Segment(NamedTuple):
    """The lines of one entry: `start` up to `end`, of which the heading, if it has its own, ends at `body_start`."""

    shape: Shape
    start: int
    body_start: int
    end: int
    parents: _Parents = ()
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


def restore_breaks(line: str) -> list[str]:
    return _ESCAPED_BREAK.split(line.removesuffix("\\n")) if "\\n" in line and _ESCAPED_BREAK.search(line) else [line]


def read_heading(line: str, number: int = 0) -> Heading:
    first, *overflow = restore_breaks(line)
    text = re.sub(r"^#{1,6}(?: |$)| #+$", "", plain(first))
    date, title, stamped = None, text, False
    if record_id := _RECORD_ID.match(text):
        title, stamped = text[record_id.end() :], True
    if found := locate_date(text):
        date, start, end = found
        before, after = text[:start].rstrip("[("), _LEADING_TIME.sub("", text[end:], count=1).lstrip(")]")
        if not record_id and not (before.strip(_SEPARATORS) and after.strip(_SEPARATORS)):
            title, stamped = before + after, not before.strip(_SEPARATORS)
    elif stamp := _UNFILLED_DATE.match(text) or _LEADING_TIME.match(text):
        title, stamped = text[stamp.end() :], True
    if title != text:
        title = title.strip(_SEPARATORS)
        if bracketed := re.fullmatch(r"\[([^\[\]]+)\]", title):
            title = bracketed[1]
    return Heading(text, title, date, stamped, bool(record_id), tuple(overflow), number)


def segments(page: Outline, *, every_section: bool, parents: _Parents = ()) -> list[Segment]:
    if all(block.kind != "heading" for block in page.blocks):
        found = _between_separators(page) or list(_bullets_and_paragraphs(page.blocks, parents, page.visible))
    else:
        root = _sections(page)
        found = [
            *_bullets_and_paragraphs(root.blocks, parents, page.visible),
            *_of_children(root, parents, page.visible, every_section),
        ]
    return [segment for segment, after in zip_longest(found, found[1:]) if _stands_alone(segment, after, page.visible)]


def holds_several_topics(page: Outline) -> bool:
    """Whether a file that calls itself one fact has grown into a collection of them."""
    if sum(block.kind == "heading" for block in page.blocks) < 2:
        return False
    top = _sections(page)
    lead = top.blocks
    if len(top.children) == 1:
        top = top.children[0]
        lead = [*lead, *top.blocks]
    topics = sum(not _is_part(section) for section in top.children)
    if topics * 3 < len(top.children) * 2:
        return False
    if len(page.visible) > _LONGEST_FACT:
        return topics >= 2
    # A statement with its own reason is a fact, and the sections below it give its details.
    labels = (leading_label(page.visible[number]) for block in lead for number in range(block.start, block.end))
    return topics >= 3 and not any(label and label[0] in RECORD_LABELS for label in labels)


def is_only_a_label(line: str) -> bool:
    """Such as `**Key functions**:`. A longer lead-in is a statement too."""
    if "\n" in line or not _lead_in(line):
        return False
    text = plain(line)
    most_words = 6 if text.endswith((":", "：")) else 3
    is_short = len(text.split()) <= most_words and len(text.encode(errors="replace")) <= 50
    return is_short and not re.search(r"[.!。](?: |$)", text)


def _is_part(section: _Section) -> bool:
    return field_name(section.heading.text).replace(":", " ").partition(" ")[0] in _PART_WORDS


def _between_separators(page: Outline) -> list[Segment]:
    """Nothing if the file has no separator."""
    runs = groupby(page.blocks, lambda block: page.visible[block.start].rstrip() == ENTRY_SEPARATOR)
    chunks = [(is_separator, list(run)) for is_separator, run in runs]
    if not any(is_separator for is_separator, _ in chunks):
        return []
    return [Segment("paragraph", run[0].start, run[0].start, run[-1].end) for is_mark, run in chunks if not is_mark]


def _sections(page: Outline) -> _Section:
    root = _Section(Block("heading", 0, 0), read_heading(""))
    open_sections = [root]
    for block in page.blocks:
        if block.kind != "heading":
            open_sections[-1].blocks.append(block)
            continue
        while open_sections[-1].block.level >= block.level:
            open_sections.pop()
        section = _Section(block, read_heading(page.visible[block.start], block.start))
        open_sections[-1].children.append(section)
        open_sections.append(section)
    return root


def _of_children(section: _Section, parents: _Parents, lines: list[str], every_section: bool) -> Iterator[Segment]:
    for first, *rest in _sibling_records(section.children):
        if not rest:
            yield from _of_section(first, parents, lines, every_section)
        elif field_name(first.heading.text) in RECORD_LABELS:
            # A heading that is only a label belongs to the body, like the others.
            yield Segment("section", first.block.start, first.block.start, rest[-1].end(), parents)
        else:
            yield Segment("section", first.block.start, first.block.end, rest[-1].end(), parents, first.heading)


def _sibling_records(sections: list[_Section]) -> Iterator[list[_Section]]:
    """`## Decision`, `## Rationale`, `## Decision`, `## Rationale` are two records. Other sections come one by one."""
    names = list(map(_label_of, sections))
    counts, opener = Counter(names), _repeated_opener(names) or "decision"
    record: dict[str, _Section] = {}
    for name, section in zip(names, sections, strict=True):
        is_field = (name in RECORD_LABELS or counts[name] > 1 or _is_part(section)) and not section.heading.stamped
        continues = opener in record and name not in record and (is_field if len(record) > 1 else name in RECORD_LABELS)
        if record and not continues:
            yield list(record.values())
            record = {}
        record[name] = section
    if record:
        yield list(record.values())


def _label_of(section: _Section) -> str:
    """`Decision`, `Decision 2` and `Decision: use gas` have one label."""
    return field_name(re.split("[:：]", section.heading.text, maxsplit=1)[0]).rstrip("#0123456789 ")


def _repeated_opener(labels: list[str]) -> str | None:
    first = next((label for label in labels if label in RECORD_LABELS), None)
    return first if first and labels.count(first) > 1 else None


def _of_section(section: _Section, parents: _Parents, lines: list[str], every_section: bool) -> Iterator[Segment]:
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
        loose = list(_bullets_and_paragraphs(section.blocks, path, lines))
        if not section.children and [segment.shape for segment in loose] in ([], ["paragraph"]):
            yield whole("topic", end)
        else:
            yield from [whole("topic", section.block.end), *loose] if is_endless else loose
    yield from _of_children(section, path, lines, every_section)


def _children_are_fields(section: _Section) -> bool:
    if not section.children or any(child.heading.stamped for child in section.children):
        return False
    named = sum(field_name(child.heading.text) in RECORD_LABELS for child in section.children)
    if section.heading.has_id:
        return True
    is_one_record = named >= 2 and not _repeated_opener(list(map(_label_of, section.children)))
    return is_one_record and named * 3 >= len(section.children) * 2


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
    if len(known) >= 2 and (len(known) * 3 >= len(content) or (opening and opening[0] in known)):
        return True
    if _ends_in_its_remedy(content, labels, lines) and section.block.level > 1:
        return True
    return bool(opening and opening[0] in ("learning", "lesson", "decision") and labels[opening[0]] == 1)


def _ends_in_its_remedy(content: list[Block], labels: Counter[str], lines: list[str]) -> bool:
    """A few lines of cause, then the only remedy, then at most some more labelled lines."""
    remedies = [name for name in labels.elements() if _is_remedy(name)]
    if len(remedies) != 1 or not _CHANGE_LABELS.isdisjoint(labels):
        return False
    names = [(leading_label(lines[block.start]) or ("",))[0] for block in content if block.kind != "code"]
    place = names.index(remedies[0]) if remedies[0] in names else 0
    return 0 < place <= _MOST_CAUSES and all(names[place:])


def _is_remedy(label: str) -> bool:
    return role(label) == "advice" and label not in _SELF_CONTAINED_LABELS


def _stands_alone(segment: Segment, after: Segment | None, lines: list[str]) -> bool:
    """False for a line of imports, and for a label over a list, which each bullet carries in its heading path."""
    if segment.heading:
        return True
    if segment.shape == "paragraph" and segment.end - segment.start == 1 and after and after.shape == "bullet":
        line = lines[segment.start]
        if is_only_a_label(line) and after.parents == segment.parents + _lead_in(line, segment.start):
            return False
    return not all(map(is_only_an_import, lines[segment.start : segment.end]))


def _bullets_and_paragraphs(blocks: list[Block], parents: _Parents, lines: list[str]) -> Iterator[Segment]:
    """Each bullet and paragraph with the code, table, reason or remedy that follows it."""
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
            list_parents += _lead_in(lines[block.end - 1], block.end - 1)
    if current:
        yield current


def _lead_in(line: str, number: int = 0) -> _Parents:
    """A line such as "Never:" changes what the bullets below it mean, so it joins their heading path."""
    text = plain(line)
    if len(text) <= _LONGEST_LEAD_IN and (text.endswith((":", "：")) or re.fullmatch(r"\*\*[^*]+\*\*", line.strip())):
        return (Heading(text, text, date=None, stamped=False, has_id=False, line=number),)
    return ()


def _continues(block: Block, current: Segment, lines: list[str]) -> bool:
    if block.kind == "code":
        return True
    line = lines[block.start]
    if line.startswith("|"):
        return current.shape == "paragraph"
    label = leading_label(line)
    if not label or not line[label[1] :].strip():
        return False
    if block.kind == "paragraph" and label[0] in _CONTINUING_LABELS:
        return True
    # A day's bullets are separate notes, and so are two remedies in a row.
    if not _is_remedy(label[0]) or block.kind != current.shape or (current.parents and current.parents[-1].stamped):
        return False
    before = (leading_label(earlier) for earlier in lines[max(current.start, current.end - 20) : current.end])
    return not any(other and (role(other[0]) == "advice" or other[0] in _CHANGE_LABELS) for other in before)
