"""The text of a merged entry: the survivor's own, with what is carried over, and the tags and count of the others."""

import re
from collections import defaultdict
from collections.abc import Sequence

from memsearch.compare.novelty import adds_advice, adds_something
from memsearch.compare.profiles import OCCASION_LABEL, has_occasion, said_fields, statements
from memsearch.compare.wording import wording
from memsearch.consolidate import lifting, quotes
from memsearch.consolidate.operations import MustWait, Operation, Passage, Refused
from memsearch.parsing.blocks import split_code
from memsearch.parsing.document import read_back
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import KNOWN_LABELS, leading_label, role
from memsearch.parsing.front_matter import read_front_matter
from memsearch.parsing.segments import restore_breaks
from memsearch.stores.library import FileEntry
from memsearch.stores.templates import STEERING_LABELS
from memsearch.text.escaping import inert, list_item
from memsearch.text.markup import LIST_MARKER, MARK, listed_in, write_marks

_ALSO = "Also:"
_PRIORITIES = ("p3", "low", "p2", "medium", "normal", "p1", "high", "p0", "urgent", "critical")
_LISTS = {"tags": ", ", "area": ", ", "source": ", ", "sources": ", ", OCCASION_LABEL: "; "}
# Such a sentence would be false of the survivor.
_ABOUT_ITSELF = re.compile(r"(?i)\bthis (?:note|entry|lesson|memory|record|section|page|document)\b")
_POINTS_BACK = re.compile(r"(?:This|That|These|Those|It|They|Instead)\b")


def additions(places: Sequence[FileEntry]) -> tuple[Passage, ...]:
    """The passages of a merge into the first entry, with the sentences of the others that add something to it."""
    survivor, *others = places
    fields = _said_fields(survivor.entry)
    # Without a field for the advice, any sentence may be advice.
    has_advice = any(role(name) == "advice" for name, _ in fields)
    advice = [old for name, value in fields if role(name) == "advice" or not has_advice for old in statements(value)]
    known, passages = survivor.entry.text, [Passage(survivor)]
    for other in others:
        passages.append(Passage(other))
        if wording(other.entry.body) == wording(survivor.entry.body):
            continue
        for name, value in _said_fields(other.entry):
            is_advice, previous = role(name) == "advice" or not has_advice, ""
            for sentence in statements(value):
                if adds_advice(advice, known, sentence) if is_advice else adds_something(known, sentence):
                    wanted = [previous, sentence] if previous and _POINTS_BACK.match(sentence) else [sentence]
                    passages += (_passage(other, each) for each in wanted)
                    known += f"\n{sentence}"
                previous = sentence
    return tuple(passages)


def merged_text(operation: Operation, lock: str | None) -> str:
    """The first entry as the operation leaves it. `lock` says why it may not be edited. Raises `MustWait`."""
    (file, survivor), is_chosen = operation.places[0], operation.author == "person"
    absorbed = [place.entry for place in operation.places[1:]]
    if operation.text and operation.is_attended:
        text = _reworded(survivor, operation.text)
    else:
        carried = _carried(operation)
        text = _with_also(survivor, carried) if carried else survivor.text
    if lock and (text != survivor.text or not is_chosen):
        raise MustWait(f"{file.source.path}:{survivor.line} cannot be edited, because {lock}")
    if operation.op == "merge" and not lock:
        text = _with_bookkeeping(text, survivor, absorbed)
    if (result := read_back(file.source.path, survivor, text)) is None and text != survivor.text:
        raise MustWait("what the others add does not fit into the first entry's text")
    if result and not is_chosen and any(_has_more_bookkeeping(entry, result) for entry in (survivor, *absorbed)):
        raise MustWait("their tags or priorities could not be united")
    return text


def has_united_fields(entry: ParsedEntry) -> bool:
    """Whether a merge takes words from it even with no quote."""
    return any(_line_of(name, entry.text) for name in _LISTS)


def _said_fields(entry: ParsedEntry) -> Sequence[tuple[str, str]]:
    # A fact's description only repeats its text.
    description = (entry.field("description") or "") if entry.shape == "fact" else ""
    return said_fields(entry.body.removeprefix(f"{description}\n"))


def _passage(place: FileEntry, sentence: str) -> Passage:
    """The sentence as it stands, if it is not found whole and once in the entry's own spelling."""
    try:
        return quotes.widened(place, sentence)
    except Refused:
        return Passage(place, sentence)


def _carried(operation: Operation) -> list[str]:
    """Each sentence once, after what governs it, and none that the survivor has."""
    survivor = operation.passages[0].place
    known, headings = " ".join(survivor.entry.text.split()), lifting.headings_over(survivor)
    # What nothing governs comes first, or it would read as more of the sentences before it.
    by_context = defaultdict[tuple[str, ...], list[str]](list, {(): []})
    for passage in operation.passages if operation.op == "merge" else ():
        place, quote = passage
        if not quote or place.entry is survivor.entry or " ".join(quote.split()) in known:
            continue
        if place.entry.private or place.entry.masked(quote) != quote:
            raise MustWait("the merge would copy private text or a credential")
        if _ABOUT_ITSELF.search(quote):
            continue
        if operation.author == "judge" and _POINTS_BACK.match(quote) and not _follows_known_words(passage, known):
            raise MustWait("a sentence that it carries refers to one that it leaves behind")
        if operation.author != "person" and lifting.may_be_forbidden(passage):
            raise MustWait("a sentence that it carries may be forbidden by a warning that it leaves behind")
        context = tuple(lifting.context_of(passage, besides=headings))
        new = set(headings).difference(lifting.headings_over(place))
        if operation.author != "person" and new and (not context or any(map(lifting.warns, new))):
            raise MustWait("what it carries would come under another heading, which may change its meaning")
        words = lifting.without_label(lifting.lifted(passage))
        by_context[context].append(lifting.rebased(words, place.source.path, survivor.source.path))
        known += f" {' '.join(quote.split())}"
    leads, carried = {lead for context in by_context for lead in context}, list[str]()
    for context, texts in by_context.items():
        if texts := [text for text in texts if text.replace("**", "").rstrip(":：") not in leads]:
            carried += [lifting.with_context(context, texts[0]), *texts[1:]]
    return carried


def _follows_known_words(passage: Passage, known: str) -> bool:
    start = quotes.position(passage) or 0
    earlier = [each for each in quotes.sentences_of(passage.place) if each.end <= start]
    return not earlier or " ".join(quotes.words_at(passage.place, earlier[-1]).split()) in known


def _with_also(survivor: ParsedEntry, carried: Sequence[str]) -> str:
    """The survivor's text, and under "Also:" the quotes, above any closing fields such as its tags."""
    lines = _without_marks(survivor, survivor.text).split("\n")
    end = len(lines)
    while end > 1 and survivor.shape != "bullet" and (not lines[end - 1].strip() or _is_bookkeeping(lines[end - 1])):
        end -= 1
    also = _ALSO
    for part in (part for quote in carried for part in split_code(quote)):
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


def _without_marks(entry: ParsedEntry, text: str) -> str:
    return re.sub(rf"(?<!\s)\s*(?<!`){MARK.pattern}(?!`)", "", text) if entry.marks else text


def _is_bookkeeping(line: str) -> bool:
    label = leading_label(line)
    return bool(label and role(label[0]) == "bookkeeping") or bool(re.match(r"(?i)#+ metadata\s*$", line))


def _reworded(survivor: ParsedEntry, text: str) -> str:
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


def _with_bookkeeping(text: str, survivor: ParsedEntry, absorbed: Sequence[ParsedEntry]) -> str:
    """The survivor's new text, with lists united, the highest priority, and a mark with the count and latest date.

    A private entry gives none of its fields.
    """
    entries = (survivor, *absorbed)
    marks = survivor.marks | {"seen": str(sum(entry.seen for entry in entries))}
    if stands_for := [part for entry in entries for part in listed_in(entry.marks, "of")]:
        marks["of"] = ",".join(dict.fromkeys(stands_for))
    dates = [entry.date[:10] for entry in absorbed if entry.date and entry.date > (survivor.date or "")]
    if dates := dates + [entry.marks["last"] for entry in entries if "last" in entry.marks]:
        marks["last"] = max(dates)
    text = _without_marks(survivor, text)
    for name in ("priority", *_LISTS):
        if name != OCCASION_LABEL or all(has_occasion(entry.fields) for entry in entries):
            text = _with_field_united(text, name, [survivor, *(entry for entry in absorbed if not entry.private)])
    if survivor.shape != "bullet":
        return f"{text}\n{write_marks(marks)}"
    # A comment at the margin would cut the list in two.
    ends_in_a_block = text.rpartition("\n")[2].lstrip().startswith(("```", "~~~", "|"))
    return text + (f"\n{_indent_of(text)}" if ends_in_a_block else " ") + write_marks(marks)


def _has_more_bookkeeping(entry: ParsedEntry, merged: ParsedEntry) -> bool:
    """True where tags or a priority are written in a way that `_with_bookkeeping` does not edit."""
    own, united = (_line_of("priority", each.text) for each in (entry, merged))
    is_higher = own and _rank(own["value"]) > _rank(united["value"] if united else "")
    return bool(is_higher or set(entry.tags).difference(merged.tags))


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


def _rank(priority: str) -> int:
    word = priority.strip(" \"'").lower()
    return _PRIORITIES.index(word) if word in _PRIORITIES else -1
