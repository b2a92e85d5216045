"""What `add` was asked to remember, checked before anything is read."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.parsing.details import is_stock
from memsearch.stores.templates import FACT_TYPES, MAIN_FIELD, NewEntry
from memsearch.text.credentials import has_credential
from memsearch.text.escaping import clean, inert

KINDS = ("note", "decision", "lesson", "pattern", "fact", "rule", "context")
_INSTEAD = {
    "handoff": "memsearch handoff TOPIC",
    "checkpoint": "memsearch checkpoint --session ID",
    "session": "memsearch checkpoint --session ID --note",
}
_FIELD_NAME = re.compile(r"[^\W\d_](?:[^\W_]|[ _-](?=[^\W_])){0,39}")
# In `.agent-memory/`, files of these names are no agent's.
_NOT_AGENTS = ("memory", "readme", "archive", "archived")

_NAME = re.compile(r"\w(?:[\w .@+-]*[\w-])?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200
_LONGEST_TEXT = 1_000_000


class Request(NamedTuple):
    """`title` is empty when none was given, and `scope` is None when the current folder decides."""

    text: str
    kind: str
    scope: str | None
    agent: str | None
    title: str
    fields: dict[str, str]
    fact_type: str = FACT_TYPES[0]

    def entry(self, moment: datetime) -> NewEntry:
        return NewEntry(self.text, self.kind, self.title, self.fields, moment, fact_type=self.fact_type)


def read_request(
    text: str,
    kind: str | None,
    scope: str | None,
    agent: str | None,
    title: str | None,
    fields: Iterable[tuple[str, str]],
) -> Request:
    kind = kind or ("note" if agent is None else "lesson")
    for what, value, known in (("kind", kind, KINDS), ("scope", scope or "project", ("project", "global"))):
        if value in _INSTEAD:
            raise MemsearchError(f"`add` does not write the {what} {value}; use `{_INSTEAD[value]}`")
        if value not in known:
            raise MemsearchError(f"unknown {what} {value!r}; choose from {', '.join(known)}")
    title = " ".join(checked_text(title, "the title").split()) if title else ""
    request = Request(checked_text(text, "the text"), kind, scope, agent, title, _checked_fields(fields))
    if is_stock("", written := inert(request.text), written, ()):
        raise MemsearchError(f"{request.text!r} is a placeholder and not memory, so nothing was written")
    refuse_credential(f"{title}: {request.text}", "the entry")
    if agent is not None:
        return _for_agent(request, agent)
    if kind == "fact":
        return _as_fact(request)
    if kind == "context" and not title:
        raise MemsearchError('say which section of context.md to update, as in --title "Current Focus"')
    return _as_record(request) if kind in MAIN_FIELD else request


def _checked_fields(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    checked: dict[str, str] = {}
    for written, value in fields:
        refuse_credential(f"{written}: {value}", "a field")
        name = written.strip().capitalize() if written.islower() else written.strip()
        if not _FIELD_NAME.fullmatch(name):
            raise MemsearchError(f"{written[:80]!r} cannot name a field; use a word or two, such as Rationale")
        if name.lower() in map(str.lower, checked):
            raise MemsearchError(f"the field {name} was given twice")
        if value.strip():
            checked[name] = checked_text(value, f"the field {name}")
    return checked


def _taken(fields: dict[str, str], name: str) -> str | None:
    """Remove the field, however it was spelt, and return its value."""
    return next((fields.pop(given) for given in list(fields) if given.lower() == name.lower()), None)


def _for_agent(request: Request, agent: str) -> Request:
    if checked_name(agent, "an agent's name").lower() in _NOT_AGENTS:
        raise MemsearchError(f"{agent!r} cannot be an agent's name: that file has another meaning")
    if request.scope == "global" or request.kind not in ("lesson", "pattern", "note"):
        raise MemsearchError("an agent's file holds what it learned in one project; leave out --kind and --scope")
    if _taken(request.fields, "Pattern"):
        raise MemsearchError("the text is the Pattern, so it cannot be a field too")
    titled = {"Title": request.title} if request.title else {}
    return request._replace(kind="lesson", scope="project", title="", fields=request.fields | titled)


def _as_fact(request: Request) -> Request:
    if re.fullmatch(r"(?:[A-Za-z]:|~)?[/\\]\S*", request.title) or ".." in re.split(r"[/\\]", request.title):
        raise MemsearchError(f"{request.title!r} cannot be a fact's title: it names a file, so it cannot be a path")
    fact_type = (_taken(request.fields, "type") or request.fact_type).lower()
    if fact_type not in FACT_TYPES:
        raise MemsearchError(f"unknown type of fact {fact_type!r}; choose from {', '.join(FACT_TYPES)}")
    return request._replace(fact_type=fact_type)


def _as_record(request: Request) -> Request:
    """The text is the Decision, Lesson or Shape. When a field gives that, the text is the title."""
    name = MAIN_FIELD[request.kind]
    main = _taken(request.fields, name)
    if main is None or main == request.text:
        return request
    if request.title and request.title != request.text:
        raise MemsearchError(f"the text is the {name} or else the title, but both were given too; leave one out")
    return request._replace(text=main, title=" ".join(request.text.split()))


def checked_name(name: str, what: str) -> str:
    """A name that is one file or folder on every system."""
    refuse_credential(name, what)
    if not _NAME.fullmatch(name) or _WINDOWS_DEVICE.match(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise MemsearchError(f"{name[:80]!r} cannot be {what}: it names a file, so use letters, digits, - and _")
    return name


def checked_text(text: str, what: str) -> str:
    """The text, cleaned."""
    if len(text) > _LONGEST_TEXT:
        raise MemsearchError(f"{what} is over {_LONGEST_TEXT:,} characters long; keep it in a file, and note its path")
    cleaned = clean(text)
    if not cleaned:
        raise MemsearchError(f"{what} is empty, so nothing was written")
    refuse_credential(cleaned, what)
    return cleaned


def refuse_credential(text: str, what: str) -> None:
    if has_credential(text):
        raise MemsearchError(f"{what} holds a credential, so nothing was written; say where it is kept instead")
