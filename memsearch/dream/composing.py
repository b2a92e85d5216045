"""Write the text of a merged entry: the survivor's own, with the words, tags and priority that the others add."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from memsearch.compare.contradiction import is_negated
from memsearch.compare.novelty import EXAMPLE, adds_advice, adds_something, new_details, says_all_of
from memsearch.compare.profiles import (
    EVERYDAY_TERMS,
    OCCASION_LABEL,
    has_occasion,
    overlap,
    profile,
    said_fields,
    statements,
)
from memsearch.compare.wording import is_english
from memsearch.formats.templates import STEERING_LABELS
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import Field, leading_label, role
from memsearch.parsing.front_matter import read_front_matter
from memsearch.parsing.headings import restore_breaks
from memsearch.text.escaping import inert, list_item
from memsearch.text.markup import CODE_SPAN, LIST_MARKER, MARK, listed_in, write_marks
from memsearch.text.sentences import blank_code
from memsearch.text.terms import identifiers, terms, whole_words

_BLOCK = re.compile(r"\s*(?:```|~~~|\|)")
_ENDED = re.compile(r"""[.!?:;。！？…]["')\]*_]*$""")
# A line may not break inside a code span, or before a word that would open a block at the start of a line.
_UNBREAKABLE = re.compile(r"(?:\S| (?=[-+*#>=|<~@]|\d{1,9}[.)]|```))+")
_USUAL_WIDTHS = (72, 80, 100, 120)

_POINTS_BACK = re.compile(r"(?:This|That|These|Those|It|They)\b")
_SAME_SUBJECT = 0.5
_RETOLD_SHARE = 0.6

_PRIORITIES = ("p3", "low", "p2", "medium", "normal", "p1", "high", "p0", "urgent", "critical")
_LISTS = {"tags": ", ", "area": ", ", "source": ", ", "sources": ", ", OCCASION_LABEL: "; "}


class Composition(NamedTuple):
    """`carried` counts the sentences taken over. `seamless` is False if one could only be put at the end."""

    text: str
    carried: int
    seamless: bool


def compose(survivor: ParsedEntry, absorbed: Sequence[ParsedEntry]) -> Composition:
    """Each sentence that adds something joins the field that it came from, or enriches its counterpart there."""
    result = Composition(survivor.text, 0, True)
    fields = [(field.name, list(statements(field.value))) for field in _content(survivor)]
    # Without a field for the advice, any sentence may be advice.
    has_advice = any(role(name) == "advice" for name, _ in fields)
    cases: dict[str, str] = {}
    for name, previous, sentence in (offer for entry in absorbed for offer in _offers(entry)):
        own, known = _counterpart(fields, name), "\n".join([result.text, *cases])
        is_advice = role(name) == "advice" or not has_advice
        if is_advice:
            advice = [old for own_name, olds in fields for old in olds if role(own_name) == "advice" or not has_advice]
            if not adds_advice(advice, known, sentence):
                continue
        elif not adds_something(known, sentence):
            continue
        # What it stood in place of is not carried with it.
        sentence = re.sub(r"^Instead, ([a-z])", lambda opening: opening[1].upper(), sentence)
        is_retold = not (is_advice or _BLOCK.match(sentence) or any(fused(old, sentence) for old in own))
        if is_retold and (names := other_cases(known, sentence)):
            cases |= dict.fromkeys(names, name)
        else:
            if _lacks_its_subject(own, previous, sentence):
                result = _carried(result, own, previous, survivor)
            result = _carried(result, own, sentence, survivor)
    if cases:
        result = _carried(result, _counterpart(fields, next(iter(cases.values()))), also_seen(list(cases)), survivor)
    return result


def in_other_words(entries: Sequence[ParsedEntry], body: str) -> str | None:
    """The first entry with a judge's wording for them all. None if that would cost it its form, or any advice."""
    survivor = entries[0]
    advice = (sentence for entry in entries for sentence in statements(profile(entry).action or profile(entry).cause))
    if (
        body.startswith("---")
        or re.search(r"(?m)^#", survivor.body)
        or any(adds_something(body, said) for said in advice)
    ):
        return None
    said = [line for line in body.split("\n") if not is_bookkeeping(line)]
    return "\n".join([reworded(survivor, "\n".join(said).strip()), *filter(is_bookkeeping, survivor.body.split("\n"))])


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


def _carried(into: Composition, own: list[str], sentence: str, survivor: ParsedEntry) -> Composition:
    if own and not _BLOCK.match(sentence) and (woven := _woven(into.text, own, sentence, survivor)):
        return Composition(woven, into.carried + 1, into.seamless)
    return Composition(_appended(into.text, sentence, survivor), into.carried + 1, False)


def _content(entry: ParsedEntry) -> Iterator[Field]:
    # A fact's description repeats its text, and stands in front matter, which is never edited.
    description = (entry.field("description") or "") if entry.shape == "fact" else ""
    yield from said_fields(entry.body.removeprefix(f"{description}\n"))


def _offers(entry: ParsedEntry) -> Iterator[tuple[str, str, str]]:
    """Each sentence, after the name of its field and the sentence before it there."""
    for name, value in _content(entry):
        yield from ((name, *pair) for pair in pairwise(("", *statements(value))))


def _lacks_its_subject(own: list[str], previous: str, sentence: str) -> bool:
    """Whether the sentence points back at `previous`, and would point at something else after `own`."""
    if not (previous and _POINTS_BACK.match(sentence)) or any(fused(old, sentence) for old in own):
        return False
    return not own or overlap(terms(own[-1]), terms(previous)) < _SAME_SUBJECT


def _counterpart(fields: list[tuple[str, list[str]]], name: str) -> list[str]:
    """The sentences of the field with this name, or else of the last one with the same role."""
    filled = [(own_name, own) for own_name, own in fields if own]
    alike = [own for own_name, own in filled if own_name == name] or [
        own for own_name, own in filled if role(own_name) == role(name)
    ]
    return alike[-1] if alike else filled[-1][1] if filled else []


def _woven(text: str, own: list[str], sentence: str, survivor: ParsedEntry) -> str | None:
    """The text with the sentence among `own`, the sentences of one field, which is updated to match."""
    prose = [old for old in own if not _BLOCK.match(old)]
    weaker, sentence = next(((old, new) for old in prose if (new := fused(old, sentence))), (None, sentence))
    anchor = weaker or (prose[-1] if prose else "")
    places = list(re.finditer(r"\s+".join(map(re.escape, anchor.split())), text)) if anchor else []
    if not places:
        return None
    start, end = places[-1].span()
    if text.startswith("---") and start < text.find("\n---"):
        return None
    line_start = text.rfind("\n", 0, start) + 1
    if weaker:
        own[own.index(weaker)] = sentence
        return _spliced(text, start, end, sentence, survivor)
    if _ENDED.search(anchor) and not _ENDED.search(sentence):
        sentence += "."
    own.append(sentence)
    marker = LIST_MARKER.match(text[line_start:])
    if marker and line_start and not leading_label(text[line_start:]):
        return f"{text[:end]}\n{marker[0]}{sentence}{text[end:]}"
    joint = " " if _ENDED.search(anchor) else ". " if _ENDED.search(sentence) else "; "
    return _spliced(text, end, end, joint + sentence, survivor)


def _spliced(text: str, start: int, end: int, new: str, survivor: ParsedEntry) -> str:
    """With the line that changes wrapped, if the entry's writer wrapped theirs."""
    width = _wrap_width(survivor)
    if not width:
        return text[:start] + new + text[end:]
    before, newline, head = text[:start].rpartition("\n")
    tail, next_newline, after = text[end:].partition("\n")
    # The rest of the paragraph flows too, or a short line would be left in its middle.
    while after[:1].isalpha() and not tail.endswith(("  ", "\\")) and not leading_label(after.partition("\n")[0]):
        following, next_newline, after = after.partition("\n")
        tail += f" {following}"
    line, indent = head + new + tail, indent_of(head)
    rows = [line[: len(line) - len(line.lstrip())]]
    for word in _unbreakable(line):
        if not rows[-1].strip():
            rows[-1] += word
        elif len(rows[-1]) + len(word) < width:
            rows[-1] += f" {word}"
        else:
            rows.append(indent + word)
    return before + newline + "\n".join(rows) + next_newline + after


def _unbreakable(line: str) -> list[str]:
    line = line.strip()
    return [line[slice(*match.span())] for match in _UNBREAKABLE.finditer(blank_code(line))]


def _wrap_width(entry: ParsedEntry) -> int | None:
    lines = entry.body.split("\n")
    # A line that is one long code span could not have been wrapped, so it says nothing about the width.
    longest = max((len(line) for line in lines if len(_unbreakable(line)) > 1), default=0)
    breaks_in_sentences = any(line.lstrip()[:1].islower() for line in lines[1:]) and "```" not in entry.body
    return next((width for width in _USUAL_WIDTHS if longest <= width), None) if breaks_in_sentences else None


def _appended(text: str, sentence: str, survivor: ParsedEntry) -> str:
    indent = indent_of(text) if survivor.shape == "bullet" else ""
    return "\n".join([text, *(line and indent + line for line in sentence.split("\n"))])


def fused(old: str, new: str) -> str | None:
    """A sentence that says what both do, if there is a plain way to write one."""
    # Any telling word of the old sentence may be what sets its scope.
    if says_all_of(new, old) and set(terms(old)) - EVERYDAY_TERMS <= set(terms(new)):
        return new
    return _with_both_examples(old, new) or _with_both_names(old, new)


def other_cases(known: str, sentence: str) -> list[str]:
    """The names in a sentence that only retells the known story of another place. Empty if it says anything more."""
    details = new_details(known, sentence)
    spans = [span[0] for span in CODE_SPAN.finditer(sentence) if details.intersection(whole_words(span[2]))]
    names = list(dict.fromkeys(spans + sorted(details & identifiers(blank_code(sentence)))))
    story = sentence
    for name in names:
        story = story.replace(name, "")
    own = set(terms(story))
    is_retold = len(own.intersection(terms(known))) >= _RETOLD_SHARE * len(own) > 0
    is_plain = is_english(story) and not is_negated(story) and not adds_something(known, story)
    return names if is_retold and is_plain else []


def also_seen(names: Sequence[str]) -> str:
    *others, last = names
    return f"Also seen with {', '.join(others)}{' and ' * bool(others)}{last}."


def _with_both_examples(old: str, new: str) -> str | None:
    """From "tools (like A) hang" and "tools (like B) hang", "tools (like A, or B) hang"."""
    for ours, theirs in product(EXAMPLE.finditer(blank_code(old)), EXAMPLE.finditer(blank_code(new))):
        if _word_before(old, ours) == _word_before(new, theirs) and not adds_something(old, _without(new, theirs)):
            end = ours.end("inner")
            return f"{old[:end]}, or {new[slice(*theirs.span('inner'))]}{old[end:]}"
    return None


def _with_both_names(old: str, new: str) -> str | None:
    """From "`a()` is slow" and "`b()` is slow", "`a()` or `b()` is slow". Any other word could belong to one name."""
    for ours, theirs in product(CODE_SPAN.finditer(old), CODE_SPAN.finditer(new)):
        same_frame = _word_before(old, ours) == _word_before(new, theirs)
        if same_frame and ours[0] != theirs[0] and terms(_without(old, ours)) == terms(_without(new, theirs)):
            return f"{old[: ours.end()]} or {theirs[0]}{old[ours.end() :]}"
    return None


def _word_before(sentence: str, stretch: re.Match[str]) -> list[str]:
    return terms(sentence[: stretch.start()])[-1:]


def _without(sentence: str, stretch: re.Match[str]) -> str:
    return sentence[: stretch.start()] + sentence[stretch.end() :]


def with_bookkeeping(text: str, survivor: ParsedEntry, absorbed: Sequence[ParsedEntry]) -> str:
    """The survivor's new text, with lists united, the highest priority, and one comment that adds up the sightings."""
    entries = (survivor, *absorbed)
    marks = survivor.marks | {"seen": str(sum(entry.seen for entry in entries))}
    if stands_for := [part for entry in entries for part in listed_in(entry.marks, "of")]:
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
