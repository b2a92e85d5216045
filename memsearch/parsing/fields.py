"""Labelled fields, such as `**Action:** ...` or `- **Status**: ...`, in all their spellings."""

import re
import sys
from collections.abc import Iterable
from typing import Literal, NamedTuple

from memsearch.text.markup import WIDE_SPACES, field_name

Role = Literal["advice", "cause", "bookkeeping"]

# Labels that mark a section as one record. Any other bold lead-in may be just a topic.
RECORD_LABELS = frozenset({
    "action", "cause", "consequences", "context", "correction", "date", "decision", "details", "error", "fix",
    "how to apply", "impact", "issue", "learning", "lesson", "logged", "metadata", "mistake", "pattern", "prevention",
    "problem", "rationale", "resolution", "root cause", "rule", "shape", "solution", "status", "suggested action",
    "suggested fix", "summary", "symptom", "trade-off", "vulnerability", "why",
})  # fmt: skip
_ADVICE_LABELS = frozenset({
    "action", "correction", "decision", "fix", "how to apply", "lesson", "prevention", "resolution", "rule", "shape",
    "solution", "suggested action", "suggested fix", "workaround",
    "ação", "acción", "aktion", "lösung", "maßnahme", "regel", "règle", "prevenção", "prévention",
    "行动", "措施", "对策", "预防", "规则", "アクション", "対策", "対応", "予防策",
    "조치", "실행", "예방", "해결", "규칙",
})  # fmt: skip
_BOOKKEEPING_LABELS = frozenset({
    "area", "confidence", "date", "logged", "metadata", "pinned", "priority", "projects", "source", "sources", "status",
    "tags",
})  # fmt: skip
KNOWN_LABELS = RECORD_LABELS | _ADVICE_LABELS | _BOOKKEEPING_LABELS
_PLAIN_LABELS = RECORD_LABELS | {"tags", "pinned"}

_COLON_AND_CLOSE = r"[ \xa0]?(?:[:：] ?(?:\*\*|__)|(?:\*\*|__)[ \xa0]?[:：])"
_BULLET = rf"[ \t]*(?:[-*+•][ \t{WIDE_SPACES}]+)?"
_LEADING_LABEL = re.compile(
    rf"{_BULLET}(?:(?:\*\*|__)(?P<bold>[^*\n]{{1,50}}?){_COLON_AND_CLOSE}|(?P<plain>[A-Z][A-Za-z -]{{1,16}}) ?:\s)"
)
# A formatter that refills paragraphs leaves labels in the middle of a line.
_INNER_LABEL = re.compile(rf"(?<=\s)\*\*(?P<bold>{'|'.join(sorted(RECORD_LABELS))}){_COLON_AND_CLOSE}", re.IGNORECASE)


class Field(NamedTuple):
    """`name` is the label in lower case, less any qualifier in brackets."""

    name: str
    value: str


def role(name: str) -> Role:
    """What a field is for. Whatever is neither advice nor bookkeeping tells the story, and counts as the cause."""
    if name in _ADVICE_LABELS:
        return "advice"
    return "bookkeeping" if name in _BOOKKEEPING_LABELS else "cause"


def leading_label(line: str) -> tuple[str, int] | None:
    """The name of the field that the line opens, and where its value starts."""
    if match := _LEADING_LABEL.match(line):
        name = field_name(match["bold"] or match["plain"])
        if match["bold"] or name in _PLAIN_LABELS:
            return name, match.end()
    return None


def read_fields(lines: Iterable[tuple[str, bool]]) -> tuple[Field, ...]:
    """The fields of one entry, from its lines and whether each is code. A heading inside an entry is a label too."""
    fields: list[tuple[str, list[str]]] = [("", [])]
    for line, is_code in lines:
        if not is_code:
            if line.startswith("#") and (heading := re.match(r"#{1,6}\s+(.+)", line)):
                fields.append((field_name(heading[1]), []))
                continue
            if label := leading_label(line):
                fields.append((label[0], []))
                line = line[label[1] :].lstrip()
            if "**" in line:
                line, *inner = _INNER_LABEL.split(line)
                for name, rest in zip(inner[::2], inner[1::2], strict=True):
                    fields[-1][1].append(line)
                    fields.append((name.lower(), []))
                    line = rest
        fields[-1][1].append(line)
    return tuple(Field(sys.intern(name), "\n".join(value).strip()) for name, value in fields[1:])
