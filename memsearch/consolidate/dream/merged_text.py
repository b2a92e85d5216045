"""The text of a merged entry: the survivor's own, with what is carried over, and the tags and count of the others."""

import re
from collections.abc import Sequence

from memsearch.compare.profiles import OCCASION_LABEL, has_occasion
from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import KNOWN_LABELS, leading_label, role
from memsearch.parsing.front_matter import read_front_matter
from memsearch.parsing.segments import restore_breaks
from memsearch.stores.templates import STEERING_LABELS
from memsearch.text.escaping import inert, list_item
from memsearch.text.markup import LIST_MARKER, MARK, listed_in, write_marks

_ALSO = "Also:"
_PRIORITIES = ("p3", "low", "p2", "medium", "normal", "p1", "high", "p0", "urgent", "critical")
_LISTS = {"tags": ", ", "area": ", ", "source": ", ", "sources": ", ", OCCASION_LABEL: "; "}


def with_also(survivor: ParsedEntry, quotes: Sequence[str]) -> str:
    """The survivor's text, and under "Also:" the quotes, above any closing fields such as its tags."""
    lines = _without_marks(survivor).split("\n")
    end = len(lines)
    while end > 1 and survivor.shape != "bullet" and (not lines[end - 1].strip() or _is_bookkeeping(lines[end - 1])):
        end -= 1
    also = _ALSO
    for part in (part for quote in quotes for part in split_code(quote)):
        is_block = part.is_code or any(LIST_MARKER.match(line) or line[:1] == "|" for line in part.text.split("\n"))
        if is_block:
            also += f"\n{part.text}\n"
        else:
            joint = "" if also.endswith("\n") else "; " if also[-1].isalnum() or also[-1] == "`" else " "
            also += joint + " ".join(part.text.split())
    last = lines[end - 1]
    if survivor.shape == "bullet":
        added = "\n".join(line and _indent_of(lines[0]) + line for line in inert(also, KNOWN_LABELS).split("\n"))
        # Right below a nested item or a table, it would read as more of that.
        is_apart = len(lines) > 1 and bool(LIST_MARKER.match(last) or last.lstrip().startswith("|"))
    elif LIST_MARKER.match(last) and leading_label(last):
        added, is_apart = list_item(also, KNOWN_LABELS), False
    else:
        added, is_apart = inert(also, KNOWN_LABELS), bool(re.match(r"[\s|>]|---", last) or LIST_MARKER.match(last))
    return "\n".join([*lines[:end], *[""] * is_apart, added, *lines[end:]])


def _without_marks(entry: ParsedEntry, text: str | None = None) -> str:
    text = entry.text if text is None else text
    return re.sub(rf"(?<!\s)\s*(?<!`){MARK.pattern}(?!`)", "", text) if entry.marks else text


def _is_bookkeeping(line: str) -> bool:
    label = leading_label(line)
    return bool(label and role(label[0]) == "bookkeeping") or bool(re.match(r"(?i)#+ metadata\s*$", line))


def reworded(survivor: ParsedEntry, text: str) -> str:
    """The entry with a user's text in place of what it says. Its heading, front matter or list marker stays."""
    lines = survivor.text.split("\n")
    if survivor.shape == "bullet":
        marker = marked[0] if (marked := LIST_MARKER.match(lines[0])) else "- "
        first, *rest = list_item(LIST_MARKER.sub("", text, count=1), STEERING_LABELS).split("\n")
        return "\n".join([marker + first[2:], *(line and " " * len(marker) + line[2:] for line in rest)])
    if survivor.shape == "paragraph":
        return inert(text, STEERING_LABELS)
    kept = read_front_matter(lines).length if survivor.shape == "fact" else 1
    kept += 0 < kept < len(lines) and not lines[kept].strip()
    # An entry that a shell left on one line has its old body in its heading.
    opening = (restore_breaks(line)[0] for line in lines[:kept])
    return "\n".join([*opening, inert(text, STEERING_LABELS)])


def with_bookkeeping(text: str, survivor: ParsedEntry, absorbed: Sequence[ParsedEntry]) -> str:
    """The survivor's new text, with lists united, the highest priority, and a mark with the count and latest date.

    A private entry gives none of its fields.
    """
    entries = (survivor, *absorbed)
    marks = survivor.marks | {"seen": str(sum(entry.seen for entry in entries))}
    if stands_for := [part for entry in entries for part in listed_in(entry.marks, "of")]:
        marks["of"] = ",".join(dict.fromkeys(stands_for))
    if (newest := max(entry.date or "" for entry in entries)) > (survivor.date or ""):
        marks["last"] = newest[:10]
    if later := [entry.marks["last"] for entry in entries if "last" in entry.marks]:
        marks["last"] = max(marks.get("last", ""), *later)
    text = _without_marks(survivor, text)
    for name in ("priority", *_LISTS):
        if name != OCCASION_LABEL or all(has_occasion(entry.fields) for entry in entries):
            text = _with_field_united(text, name, [survivor, *(entry for entry in absorbed if not entry.private)])
    if survivor.shape != "bullet":
        return f"{text}\n{write_marks(marks)}"
    # A comment at the margin would cut the list in two.
    ends_in_a_block = text.rpartition("\n")[2].lstrip().startswith(("```", "~~~", "|"))
    return text + (f"\n{_indent_of(text)}" if ends_in_a_block else " ") + write_marks(marks)


def has_united_fields(entry: ParsedEntry) -> bool:
    """Whether a merge takes words from it even with no quote."""
    return any(_line_of(name, entry.text) for name in _LISTS)


def has_bookkeeping_of(merged: ParsedEntry, entries: Sequence[ParsedEntry]) -> bool:
    """False where tags or a priority are written in a way that `with_bookkeeping` does not edit."""
    has_tags = {tag for entry in entries for tag in entry.tags} <= set(merged.tags)
    return has_tags and all(_rank(_priority(entry)) <= _rank(_priority(merged)) for entry in entries)


def _indent_of(line: str) -> str:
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
