"""An entry as the comparisons see it: what it is called, what went wrong, and what to do."""

from dataclasses import dataclass
from typing import Literal

from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import RECORD_LABELS, Field, read_fields
from memsearch.similarity.terms import terms

Role = Literal["cause", "action", "bookkeeping"]

_ACTION_FIELDS = frozenset({
    "action", "correction", "decision", "fix", "how to apply", "lesson", "prevention", "resolution", "rule", "shape",
    "solution", "suggested action", "suggested fix",
    "ação", "acción", "aktion", "lösung", "maßnahme", "regel", "règle", "prevenção", "prévention",
    "行动", "措施", "对策", "预防", "规则", "アクション", "対策", "対応", "予防策",
    "조치", "실행", "예방", "해결", "규칙",
})  # fmt: skip
_BOOKKEEPING_FIELDS = frozenset({
    "area", "confidence", "date", "logged", "metadata", "pinned", "priority", "projects", "source", "sources", "status",
    "tags",
})  # fmt: skip
_FEWEST_TERMS_OF_A_LONG_ENTRY = 16


@dataclass(frozen=True, slots=True)
class Profile:
    """`cause` is everything that is neither title nor action, so it holds the whole of an entry without fields."""

    title: str
    cause: str
    action: str
    title_terms: tuple[str, ...]
    cause_terms: tuple[str, ...]
    action_terms: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.cause, self.action)))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.title_terms + self.cause_terms + self.action_terms

    @property
    def short(self) -> bool:
        """Whether it says too little for any score to tell a rewording from another fact."""
        return len({*self.cause_terms, *self.action_terms}) < _FEWEST_TERMS_OF_A_LONG_ENTRY


def profile(entry: ParsedEntry) -> Profile:
    # A fact's title is usually a file name, which says what the fact is filed under and not what it claims.
    return text_profile(entry.body, entry.title if entry.has_title and entry.shape != "fact" else "")


def text_profile(text: str, title: str = "") -> Profile:
    """For Markdown that is not in a file yet. Labelled fields in it are recognised."""
    values: dict[Role, list[str]] = {"cause": [], "action": [], "bookkeeping": []}
    for field in parts(text):
        values[role(field.name)].append(field.value)
    cause, action = "\n\n".join(values["cause"]).strip(), "\n\n".join(values["action"])
    return Profile(title, cause, action, tuple(terms(title)), tuple(terms(cause)), tuple(terms(action)))


def role(field_name: str) -> Role:
    if field_name in _ACTION_FIELDS:
        return "action"
    return "bookkeeping" if field_name in _BOOKKEEPING_FIELDS else "cause"


def parts(text: str) -> list[Field]:
    """Text before the first label is a field with no name. A label that is only a topic stays in the value."""
    lines, fenced = [("**Summary:**", False)], False
    for line in text.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        lines.append((line, fenced))
    found = read_fields(lines)
    if len(found) == 2 and not found[0].value and found[1].name not in _ACTION_FIELDS:
        return [Field("", text)]
    known = RECORD_LABELS | _ACTION_FIELDS | _BOOKKEEPING_FIELDS
    return [field if field.name in known else Field("", f"{field.name}: {field.value}") for field in found]
