"""Entries and new files, in the format that each owning tool reads.

Callers pass text as the user gave it, and it is escaped here. An entry has no final newline; a file's text has one.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

from memsearch.parsing.blocks import split_code
from memsearch.parsing.fields import RECORD_LABELS
from memsearch.text.credentials import without_private
from memsearch.text.escaping import clean, inert, list_item, one_line, yaml_scalar
from memsearch.text.markup import LINK, LIST_MARKER
from memsearch.text.words import shortened

BMAD_FIELDS = {
    "decision": ("Context", "Decision", "Rationale", "Consequences", "Status"),
    "lesson": ("Context", "Impact", "Lesson"),
    "pattern": ("Problem", "Shape", "Trade-off", "Status"),
}
AGENT_FIELDS = ("Pattern", "Action", "Context")
# The field that says the thing itself.
MAIN_FIELD = {"decision": "Decision", "lesson": "Lesson", "pattern": "Shape"}
FACT_TYPES = ("project", "user", "feedback", "reference")
CONTEXT_SECTIONS = (
    "Project Identity", "Current Focus", "Recent Changes", "Architecture Notes", "Known Issues", "Open Questions",
)  # fmt: skip

_FIRST_STATUS = {"decision": {"Status": "active"}, "pattern": {"Status": "candidate"}}
# The parser knows these by their digests, so that a header is never taken for memory.
_DESCRIPTIONS = {
    "decision": "Choices that were made, and why",
    "lesson": "What went wrong, and the rule for next time",
    "pattern": "Solutions that are worth using again",
    "context": "Where the work stands now",
    "note": "Things to keep in mind",
}
# Fields that change how a pass treats an entry. Others, such as **Why:**, belong in the prose of a fact.
STEERING_LABELS = frozenset({"status", "pinned"})
LABELS = RECORD_LABELS | STEERING_LABELS | {"tags"}
_LONGEST_TITLE = 72
_LONGEST_DESCRIPTION = 150
_LONGEST_SLUG_BYTES = 60


class NewEntry(NamedTuple):
    """Something to remember, as the user gave it. It is not yet escaped."""

    text: str
    kind: str = "note"
    title: str = ""
    fields: Mapping[str, str] = MappingProxyType({})
    moment: datetime | None = None
    """Without one, no date is written, so every clone writes the same bytes on any day."""
    marks: Mapping[str, object] = MappingProxyType({})
    section: str | None = None
    """The heading for a bullet, in place of the usual one for its kind."""
    fact_type: str = FACT_TYPES[0]

    @property
    def shown_title(self) -> str:
        return self.title or title_of(self.text)

    @property
    def day(self) -> date | None:
        return self.moment.date() if self.moment else None

    @property
    def record_fields(self) -> dict[str, str]:
        """For a decision, lesson or pattern."""
        return {MAIN_FIELD[self.kind]: self.text, **self.fields}


def bullet(text: str, fields: Mapping[str, str] | None = None, *, title: str = "") -> str:
    """One plain entry. Any fields become its children."""
    return _with_children(list_item(text, LABELS, lead=title and f"**{one_line(title)}** —"), fields or {})


def dated_bullet(kind: str, title: str, fields: Mapping[str, str], day: date) -> str:
    """A decision, lesson or pattern for a MEMORY.md, where every entry is a bullet. `title` may be empty."""
    others = in_order(fields, BMAD_FIELDS[kind])
    if title:
        return _with_children(f"- {day.isoformat()} — {one_line(title)}", others)
    text = others.pop(MAIN_FIELD[kind])
    return _with_children(list_item(text, LABELS, lead=f"{day.isoformat()} **{MAIN_FIELD[kind]}**:"), others)


def bmad_entry(kind: str, title: str, fields: Mapping[str, str], day: date | None, *, level: int = 3) -> str:
    """A decision, lesson or pattern. A decision starts as active and a pattern as a candidate, unless `fields` say."""
    heading = one_line(title) if kind == "pattern" or day is None else f"{day.isoformat()} — {one_line(title)}"
    return record(heading, in_order({**_FIRST_STATUS.get(kind, {}), **fields}, BMAD_FIELDS[kind]), level=level)


def agent_record(entry: NewEntry) -> str:
    """For `.agent-memory/`."""
    heading = timestamp(entry.moment) if entry.moment else one_line(entry.shown_title)
    return record(heading, in_order({"Pattern": entry.text, **entry.fields}, AGENT_FIELDS))


def numbered_record(entry: NewEntry, moment: datetime, lines: Sequence[str]) -> str:
    """For `.learnings/`. Its number follows the highest of the day among the file's `lines`."""
    day = f"{moment.astimezone(UTC):%Y%m%d}"
    numbers = (int(found[1]) for line in lines if (found := re.match(rf"## \[LRN-{day}-(\d{{1,6}})\]", line)))
    labels = {"Logged": timestamp(moment), "Priority": "medium", "Status": "pending", "Area": ""}
    given = in_order(entry.fields, tuple(labels))
    labels = {name: given.pop(name) or default for name, default in labels.items()}
    title = entry.shown_title
    sections = {"Summary": title, "Details": entry.text if entry.text != title else "", **given}
    return "\n\n".join(
        [
            f"## [LRN-{day}-{max(numbers, default=0) + 1:03}] best_practice",
            "\n".join(f"**{name}**: {one_line(value)}" for name, value in labels.items() if value),
            *(f"### {one_line(name)}\n{inert(text, LABELS)}" for name, text in sections.items() if text),
        ]
    )


def bmad_header(kind: str, project: str | None, day: date | None) -> str:
    """The opening of a new decisions.md, lessons.md, patterns.md, context.md or notes.md. It holds no entry."""
    title = "Context" if kind == "context" else f"{kind.capitalize()}s"
    values = {
        "title": title,
        "description": _DESCRIPTIONS[kind],
        "created": day,
        "project": project or (day and "global"),
    }
    values["last_updated"] = day if kind == "context" else None
    return front_matter({key: value for key, value in values.items() if value}) + f"\n# {title}\n"


def link_line(title: str, text: str, relative_path: str) -> str:
    label = one_line(title).replace("[", "(").replace("]", ")").rstrip("\\")
    return f"- [{label}]({quote(relative_path) if ' ' in relative_path else relative_path}) — {description_of(text)}"


def record(heading: str, fields: Mapping[str, str], *, level: int = 3) -> str:
    """A heading over a bullet for each field that has a value. The caller escapes the heading."""
    filled = (field(name, value) for name, value in fields.items() if value.strip())
    return "\n".join([f"{'#' * level} {heading}", *filled])


def field(name: str, value: str) -> str:
    return list_item(value, LABELS, lead=f"**{one_line(name)}**:")


def front_matter(values: Mapping[str, object]) -> str:
    """Strings are quoted as needed. Dates and numbers stand bare."""
    lines = (f"{key}: {yaml_scalar(value) if isinstance(value, str) else value}\n" for key, value in values.items())
    return f"---\n{''.join(lines)}---\n"


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def title_of(text: str) -> str:
    """The opening sentence, or as much of it as a title can hold. Not yet escaped."""
    sentence = re.split(r"(?<=[^\s.]{3})[.!?] (?=[A-Z])|。", _opening_line(text), maxsplit=1)[0]
    sentence = LINK.sub(r"\g<label>", sentence).replace("**", "").strip()
    title = _shortened(sentence, _LONGEST_TITLE)
    return (title.rstrip(".:") if title == sentence else f"{title}…") or "Untitled"


def description_of(text: str) -> str:
    """The opening words, escaped. They match the text word for word, so readers see that they add nothing to it."""
    return one_line(_shortened(_opening_line(text), _LONGEST_DESCRIPTION))


def slug(text: str) -> str:
    """Lower-case words joined by hyphens, in any script, short enough for a file name. It may be empty."""
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFKC", text).lower())
    whole = "-".join("".join(letters).split())
    cut = whole.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore")
    return cut if cut == whole else cut.rpartition("-")[0] or cut


def _with_children(item: str, fields: Mapping[str, str]) -> str:
    children = (field(name, value) for name, value in fields.items() if value.strip())
    return "\n".join([item, *(line and f"  {line}" for child in children for line in child.split("\n"))])


def in_order(fields: Mapping[str, str], template: tuple[str, ...]) -> dict[str, str]:
    """The template's fields first and in its spelling, then any others."""
    spelling = {name.lower(): name for name in template}
    return dict.fromkeys(template, "") | {spelling.get(name.lower(), name): value for name, value in fields.items()}


def fact(entry: NewEntry, title_key: str) -> str:
    """A fact's whole file. Tools differ in the key under which they keep its title."""
    header = {
        title_key: one_line(entry.shown_title),
        "description": description_of(entry.text),
        "type": entry.fact_type,
    }
    extras = (f"**{one_line(name)}:**{_after_label(value)}" for name, value in entry.fields.items())
    body = "\n\n".join([inert(entry.text, STEERING_LABELS), *extras])
    return f"{front_matter({**header, 'created': entry.day} if entry.day else header)}\n{body}\n"


def fact_line(entry: NewEntry, relative_path: str, template: str) -> str:
    """A fact's line in MEMORY.md: a link, unless the tool has a `template` for it."""
    if not template:
        return link_line(entry.shown_title, entry.text, relative_path)
    title, name = one_line(entry.shown_title), relative_path.rpartition("/")[2]
    return template.format(title=title, type=entry.fact_type, description=description_of(entry.text), name=name)


def _after_label(value: str) -> str:
    escaped = inert(value, LABELS)
    return f"\n{escaped}" if "\n" in escaped else f" {escaped}"


def _opening_line(text: str) -> str:
    """It is quoted in titles, file names and the index, so it holds nothing private."""
    passages = sorted(split_code(without_private(clean(text))), key=lambda passage: passage.is_code)
    lines = (line for passage in passages for line in (passage.code if passage.is_code else passage.text).split("\n"))
    wordy = (LIST_MARKER.sub("", line).strip() for line in lines if re.search(r"[^\W_]", LIST_MARKER.sub("", line)))
    return re.sub(r"^#{1,6} +", "", next(wordy, ""))


def _shortened(line: str, longest: int) -> str:
    if len(line) <= longest:
        return line
    cut = shortened(line, longest).removesuffix("…")
    # Half a code span would need an escape that the full text lacks.
    return (cut.rpartition("`")[0] if cut.count("`") % 2 else cut).rstrip(" ,;") or cut
