"""Write a lesson into the global target, in words that mean the same away from its project.

The bytes depend on no folder and no day, so two machines that promote one lesson into a shared file agree.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from memsearch.compare.profiles import text_profile
from memsearch.distill.global_memory import GlobalEntry
from memsearch.distill.votes import Vote, fingerprints_of, independent, lasting_id, lasting_name, lasting_names
from memsearch.edits import Draft, StepDraft
from memsearch.errors import MemsearchError, Problem
from memsearch.formats import templates
from memsearch.formats.base import NewEntry
from memsearch.formats.places import Destination
from memsearch.formats.target import Target
from memsearch.formats.writer import Writer
from memsearch.library import public_entry
from memsearch.parsing.blocks import split_code, without_code
from memsearch.reports import Group
from memsearch.text.credentials import mask
from memsearch.text.escaping import one_line
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER, MARK, listed_in, plain, read_marks, write_marks
from memsearch.text.sentences import sentences

# Bullets get a section of their own, since the user's last heading might be "Never" or "Deprecated".
_SECTION = "Learned in several projects"

_CAUSE_FIELD = {"decision": "Context", "lesson": "Context", "pattern": "Problem"}
_POINTER = re.compile(
    # A code span comes first, so that what is in one matches nothing else.
    rf"{CODE_SPAN.pattern}|\[\[(?P<wiki>[^\[\]\n]+)\]\]|!?{LINK.pattern}|(?<![\w\])])\[(?P<cited>[^\[\]\n]+)\]\[[^\[\]\n]*\]"
    r"|(?<![^\s(*])@(?P<imported>[\w.~/\\-]+\.(?:md|mdc|markdown|txt))\b"
)
_TEMPLATE_BRACKETS = re.compile(r"^\[((?:[^\[\]]|\[[^\[\]]*\])+)\]$")
_WEB_ADDRESS = re.compile(r"(?i)<?(?:https?://|mailto:)")
_PROJECTS_LINE = re.compile(r"(?m)^[ \t]*[-*+] \*\*Projects\*\*:(?:[ \t]*+(?!<!--)\S)*")
_CANDIDATE = re.compile(r"(?m)^([ \t]*[-*+] \*\*Status\*\*: `?)candidate\b")


@dataclass(frozen=True)
class Proposal:
    """A lesson for global memory. With `extends`, the votes join that global entry and make no new one."""

    key: str
    reason: str
    votes: list[Vote]
    """The first gives the wording."""
    extends: GlobalEntry | None = None
    wording: str | None = None
    """A judge's, which has passed the guards."""
    overrules: GlobalEntry | None = None
    """A candidate that lost a conflict to these votes."""

    def group(self, *, with_repeats: bool = False) -> Group:
        places = [(vote.source, vote.entry) for vote in self.votes]
        places += [place for vote in self.votes for place in vote.repeats] if with_repeats else []
        return Group(id=self.key, reason=mask(self.reason), entries=tuple(public_entry(*place) for place in places))

    def path(self, target: Target) -> str:
        return self.extends.document.path if self.extends else target.file_for(self.votes[0].kind)


class Promoter:
    """Adds a step to the draft for each proposal, as long as the agent would still load all of the file."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self._draft, self._target, self._writer = draft, target, Writer(draft)

    def text(self, item: Proposal, *, validate: bool = False, text: str | None = None) -> str:
        """The entry as it would be written. `text` is the user's own wording."""
        if item.extends:
            return _credited(item.extends, item.votes, validate=validate, text=text)
        destination = self._target.destination(item.votes[0].kind)
        return self._writer.render(destination, _new_entry(item, destination, validate=validate, text=text))

    def add(self, item: Proposal, *, validate: bool = False, text: str | None = None) -> Problem | None:
        """Returns why the proposal was left out, if it was."""
        step = self._draft.step(item.key, item.reason)
        if item.extends:
            obstacle = self._replace(step, item.extends, self.text(item, validate=validate, text=text))
        else:
            destination = self._target.destination(item.votes[0].kind)
            entry = _new_entry(item, destination, validate=validate, text=text)
            if not (obstacle := self._writer.obstacle(destination, entry)):
                self._writer.append(step, destination, entry)
        if item.overrules and not obstacle:
            obstacle = self._replace(step, item.overrules, _CANDIDATE.sub(r"\1deprecated", item.overrules.entry.text))
        message = f"left out {item.key} ({item.votes[0].entry.title}): {obstacle}"
        return Problem("left-out", item.path(self._target), message) if obstacle else None

    def _replace(self, step: StepDraft, old: GlobalEntry, new: str) -> str | None:
        try:
            file = self._writer.open(old.destination)
        except MemsearchError as error:
            return str(error).removeprefix(f"{old.destination.path}: ")
        if limit := file.passed_limit(new, in_place_of=old.entry.text):
            return str(limit)
        file.note_replacement(old.entry.text, new)
        step.replace(old.document, old.entry, new)
        return None


class _Parts(NamedTuple):
    title: str
    cause: str
    action: str


def _new_entry(item: Proposal, destination: Destination, *, validate: bool, text: str | None) -> NewEntry:
    """A BMAD+ record in a file that takes those, or else a bullet."""
    vote, kind = item.votes[0], destination.record_kind
    title, cause, action = _Parts("", "", text) if text else _parts(vote, item.wording)
    projects = ", ".join(sorted(lasting_names(independent(item.votes))))
    fields = {"Status": "validated" if validate else "candidate", "Projects": projects}
    marks = _with_sources({}, item.votes)
    if kind is None:
        is_opening = any(plain(part).startswith(plain(title).rstrip("…")) for part in (cause, action))
        said = action if is_opening else f"{title.rstrip('.:')}: {action}"
        return NewEntry(said, fields={"Why": cause} | fields, marks=marks, section=_SECTION)
    own = {} if text or item.wording else _own_fields(vote, kind)
    action = own.pop(templates.MAIN_FIELD[kind].lower(), action)
    # It is dated by when the last project learned it, which is the same wherever and whenever it is written.
    day = max((vote.entry.date or "" for vote in item.votes), default="")[:10]
    return NewEntry(
        action,
        kind,
        title or _first_sentence(action),
        (own or {_CAUSE_FIELD[kind]: cause}) | fields,
        datetime.fromisoformat(day) if day else None,
        marks,
    )


def _credited(held: GlobalEntry, votes: Sequence[Vote], *, validate: bool, text: str | None) -> str:
    """The entry with more sources. Whatever else the user made of it stays as it is, unless `text` rewords it."""
    names = "".join(f", {one_line(name)}" for name in sorted(lasting_names(independent(held.uncredited(votes)))))

    def with_sources(mark: re.Match[str]) -> str:
        marks = read_marks(mark[0])
        return write_marks(_with_sources(marks, votes)) if "promoted" in marks else mark[0]

    entry = _reworded(held, text) if text else held.entry.text
    entry = MARK.sub(with_sources, _PROJECTS_LINE.sub(lambda line: line[0] + names, entry, count=1))
    return _CANDIDATE.sub(r"\1validated", entry) if validate else entry


def _reworded(held: GlobalEntry, text: str) -> str:
    fields = {"Status": "candidate", "Projects": held.entry.field("projects") or ""}
    if kind := held.destination.record_kind:
        day = datetime.fromisoformat(held.entry.date[:10]).date() if held.entry.date else None
        level = 2 if held.entry.text.startswith("## ") else 3
        fields = {templates.MAIN_FIELD[kind]: text} | fields
        entry = templates.bmad_entry(kind, _first_sentence(text), fields, day, level=level)
    else:
        entry = templates.bullet(text, fields)
    return f"{entry} {write_marks(held.entry.marks)}"


def portable(text: str, project: str) -> str:
    """Links and imports that lead somewhere only from inside the project become plain mentions."""

    def mention(pointer: re.Match[str]) -> str:
        if pointer[1] or (pointer["target"] and _WEB_ADDRESS.match(pointer["target"])):
            return pointer[0]
        if name := pointer["wiki"] or pointer["cited"]:
            return name
        path = (pointer["imported"] or pointer["target"]).strip("<>").removeprefix("mdc:").partition("#")[0]
        label = pointer["label"] or ""
        if not path:
            return label
        place = f"`{path.replace('`', '')}` in {project}"
        return place if label.strip("`") in ("", path, os.path.basename(path)) else f"{label} ({place})"

    return "\n".join(part.text if part.is_code else _POINTER.sub(mention, part.text) for part in split_code(text))


def _parts(vote: Vote, wording: str | None) -> _Parts:
    """An entry that has no separate action is all action."""
    said = text_profile(wording) if wording else vote.profile
    project = lasting_name(vote.project)
    title = vote.profile.title or (_first_sentence(said.cause) if said.action and said.cause else "")
    unwrapped = (_TEMPLATE_BRACKETS.sub(r"\1", part) for part in (title, said.cause, said.action))
    title, cause, action = (portable(_as_one_paragraph(part), project) for part in unwrapped)
    return _Parts(title, cause, action) if action else _Parts(title, "", cause)


def _as_one_paragraph(text: str) -> str:
    """Several one-line fields become one field. Lists, code and wrapped text stay as they are."""
    paragraphs = text.split("\n\n")
    if any("\n" in paragraph or LIST_MARKER.match(paragraph) for paragraph in paragraphs):
        return text
    return " ".join([*(f"{said}." if said[-1:].isalnum() else said for said in paragraphs[:-1]), paragraphs[-1]])


def _first_sentence(text: str) -> str:
    first = next(iter(sentences(without_code(text))), "").replace("**", "")
    return LIST_MARKER.sub("", LINK.sub(r"\g<label>", first)).rstrip(".:。") or templates.title_of(text)


def _own_fields(vote: Vote, kind: str) -> dict[str, str]:
    """The fields of an entry that already is a record of this kind."""
    known = {name.lower() for name in templates.BMAD_FIELDS[kind]}
    fields = dict(vote.entry.fields)
    is_record = templates.MAIN_FIELD[kind].lower() in fields and fields.keys() <= known
    if not (is_record and len(fields) == len(vote.entry.fields) and vote.entry.body.startswith(("- **", "**"))):
        return {}
    project = lasting_name(vote.project)
    return {name: portable(value, project) for name, value in fields.items() if name != "status"}


def _with_sources(marks: dict[str, str], votes: Sequence[Vote]) -> dict[str, str]:
    def joined(name: str, values: set[str]) -> str:
        return ",".join(sorted(values.union(listed_in(marks, name))))

    fingerprints, ids = fingerprints_of(votes), {lasting_id(vote.project) for vote in votes}
    return marks | {"promoted": "", "of": joined("of", fingerprints), "from": joined("from", ids)}
