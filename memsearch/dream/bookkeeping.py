"""What a merged entry keeps of the others besides their words: tags, priority, occasions and how often it was seen."""

import re
from collections.abc import Sequence

from memsearch.compare.profiles import OCCASION_LABEL, has_occasion
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import leading_label, role
from memsearch.parsing.front_matter import read_front_matter
from memsearch.text.markup import LIST_MARKER, MARK, write_marks

_PRIORITIES = ("p3", "low", "p2", "medium", "normal", "p1", "high", "p0", "urgent", "critical")
_LISTS = {"tags": ", ", "area": ", ", "source": ", ", "sources": ", ", OCCASION_LABEL: "; "}


def with_bookkeeping(text: str, survivor: ParsedEntry, absorbed: Sequence[ParsedEntry]) -> str:
    """The survivor's new text, with lists united, the highest priority, and one comment that adds up the sightings."""
    entries = (survivor, *absorbed)
    marks = survivor.marks | {"seen": str(sum(entry.seen for entry in entries))}
    if stands_for := [part for entry in entries for part in entry.marks.get("of", "").split(",") if part]:
        marks["of"] = ",".join(dict.fromkeys(stands_for))
    if survivor.marks:
        text = re.sub(rf"(?<!\s)\s*(?<!`){MARK.pattern}(?!`)", "", text)
    for name in ("priority", *_LISTS):
        if name != OCCASION_LABEL or all(has_occasion(entry.fields) for entry in entries):
            text = _with_field_united(text, name, entries)
    if survivor.shape != "bullet":
        return f"{text}\n{write_marks(marks)}"
    # A comment at the margin would cut the list in two.
    ends_in_a_block = text.rpartition("\n")[2].lstrip().startswith(("```", "~~~", "|"))
    return text + (f"\n{indent_of(text)}" if ends_in_a_block else " ") + write_marks(marks)


def has_bookkeeping_of(merged: ParsedEntry, entries: Sequence[ParsedEntry]) -> bool:
    """False where tags or a priority are written in a way that `with_bookkeeping` does not edit."""
    has_tags = {tag for entry in entries for tag in entry.tags} <= set(merged.tags)
    return has_tags and all(_rank(_priority(entry)) <= _rank(_priority(merged)) for entry in entries)


def is_bookkeeping(line: str) -> bool:
    label = leading_label(line)
    return bool(label and role(label[0]) == "bookkeeping")


def indent_of(line: str) -> str:
    """What puts another line inside the same list item or paragraph as this one."""
    marker = LIST_MARKER.match(line)
    return " " * marker.end() if marker else line[: len(line) - len(line.lstrip())]


def _with_field_united(text: str, name: str, entries: Sequence[ParsedEntry]) -> str:
    lines = [line for line in (_line_of(name, each) for each in (text, *(entry.text for entry in entries))) if line]
    if not lines:
        return text
    values = [line["value"] for line in lines]
    if name == "priority":
        value = max(values, key=_rank)
    else:
        items = dict.fromkeys(item.strip() for value in values for item in value.split(_LISTS[name].strip()))
        value = _LISTS[name].join(filter(None, items))
    model = lines[0]
    if model.string is text:
        is_complete = name != "priority" and all(item in model["value"] for item in items)
        return text if is_complete else text[: model.start("value")] + value + text[model.end("value") :]
    new = f"{model['label']}{value}{model['end']}"
    own_header, their_header = (read_front_matter(each.split("\n")).length for each in (text, model.string))
    if model.string.count("\n", 0, model.start()) >= their_header:
        return f"{text}\n{new}"
    own = text.split("\n")
    return "\n".join([*own[: own_header - 1], new, *own[own_header - 1 :]]) if own_header and new[0] != " " else text


def _line_of(name: str, text: str) -> re.Match[str] | None:
    """As a field, or in front matter, where a list stands in brackets."""
    label = rf"[ \t]{{0,8}}(?:[-*+] )?(?:\*\*)?{name}(?:\*\*)?:(?:\*\*)? (?:\[(?=.*\]$))?"
    return re.search(rf"(?im)^(?P<label>{label})(?P<value>[^\n<]+?)(?P<end>\]?)(?= <!--|$)", text)


def _priority(entry: ParsedEntry) -> str:
    line = _line_of("priority", entry.text)
    return line["value"] if line else ""


def _rank(priority: str) -> int:
    word = priority.strip(" \"'").lower()
    return _PRIORITIES.index(word) if word in _PRIORITIES else -1
