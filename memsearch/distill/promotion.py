"""Write a lesson into the global target, in words that mean the same away from its project."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from memsearch.compare.advice import is_set_aside
from memsearch.distill.decider import Proposal
from memsearch.distill.global_memory import GlobalEntry
from memsearch.distill.opposition import only_opens
from memsearch.distill.votes import Vote, independent
from memsearch.edits import Draft, StepDraft
from memsearch.errors import Problem
from memsearch.formats import templates
from memsearch.formats.sections import find_section
from memsearch.formats.target import Target, passed_load_limit, record_kind
from memsearch.formats.templates import bmad_header
from memsearch.parsing.document import Document
from memsearch.text.escaping import one_line
from memsearch.text.markup import CODE_SPAN, LINK, MARK, read_marks, write_marks

# Bullets get a section of their own, since the user's last heading might be "Never" or "Deprecated".
_SECTION = "Learned in several projects"

_CAUSE_FIELD = {"decision": "Context", "lesson": "Context", "pattern": "Problem"}
_CODE = re.compile(rf"(?m:^[ \t]*(?:```|~~~)(?s:.*?)^[ \t]*(?:```|~~~))|{CODE_SPAN.pattern}")
_POINTER = re.compile(
    rf"\[\[(?P<wiki>[^\[\]\n]+)\]\]|!?{LINK.pattern}|(?<![\w\])])\[(?P<cited>[^\[\]\n]+)\]\[[^\[\]\n]*\]"
    r"|(?<![^\s(*])@(?P<imported>[\w.~/\\-]+\.(?:md|mdc|markdown|txt))\b"
)
_TEMPLATE_BRACKETS = re.compile(r"^\[((?:[^\[\]]|\[[^\[\]]*\])+)\]$")
_WEB_ADDRESS = re.compile(r"(?i)<?(?:https?://|mailto:)")
_PROJECTS_LINE = re.compile(r"(?m)^[ \t]*[-*+] \*\*Projects\*\*:.*?(?=[ \t]*(?:<!--|$))")
_CANDIDATE = re.compile(r"(?m)^([ \t]*[-*+] \*\*Status\*\*: `?)candidate\b")


def destination(item: Proposal, target: Target) -> str:
    return item.shelved.document.path if item.shelved else target.file_for(item.votes[0].kind)


class Promoter:
    """Adds a step to the draft for each item, as long as the agent would still load all of the file."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self._draft, self._target = draft, target
        self._files = {document.path: _GlobalFile(document.path, document) for document in target.documents()}

    def add(self, item: Proposal, *, validate: bool = False, text: str | None = None) -> Problem | None:
        """Returns why the item was left out, if it was. `text` replaces the wording."""
        path, shelved = destination(item, self._target), item.shelved
        if path not in self._files:
            self._files[path] = _GlobalFile(path, shelved.document if shelved else None)
        file = self._files[path]
        if shelved:
            entry = credited(shelved, item.votes, validate=validate, text=text)
            obstacle = file.make_room(entry, in_place_of=shelved.entry.text)
        else:
            entry = file.headed(new_entry(item.votes, file.kind, "validated" if validate else "candidate", text))
            obstacle = file.make_room(entry)
        if obstacle:
            return Problem("left-out", path, f"left out {item.key} ({item.votes[0].entry.title}): {obstacle}")
        step = self._draft.step(item.key, item.reason)
        if shelved:
            step.replace(shelved.document, shelved.entry, entry)
        else:
            file.put(step, entry)
        return None


class _GlobalFile:
    """One file of the target, as it grows during a run."""

    def __init__(self, path: str, document: Document | None) -> None:
        self.kind = record_kind(path)
        self._path, self._document = path, document
        self._text = "\n".join(document.text.lines) if document else ""
        self._section = find_section(document, _SECTION) if document and not self.kind else None
        self._needs_section = not self.kind and not self._section
        last = document.entries[-1] if document and document.entries else None
        self._would_nest = last and (is_set_aside(last) or (last.shape == "section" and last.text.startswith("## ")))

    def headed(self, entry: str) -> str:
        """The entry, under a heading that does not make it part of whatever stands above it."""
        if self._needs_section:
            return f"## {_SECTION}\n\n{entry}"
        return entry.removeprefix("#") if self._would_nest else entry

    def make_room(self, entry: str, *, in_place_of: str | None = None) -> str | None:
        """Count the entry in, or say why the file cannot take it."""
        if self._document and self._document.generated:
            return "the file says that a program generates it"
        grown = self._text.replace(in_place_of, entry) if in_place_of else f"{self._text.rstrip()}\n\n{entry}\n"
        limit = passed_load_limit(self._path, grown)
        if limit and not (in_place_of and passed_load_limit(self._path, self._text)):
            return limit
        self._text = grown
        return None

    def put(self, step: StepDraft, entry: str) -> None:
        self._needs_section = False
        if self._document and self._section and any(map(str.strip, self._document.text.lines[self._section.own_end :])):
            step.insert_lines(self._document, self._section.own_end, entry)
        else:
            header = bmad_header(self.kind, None, date.today()) if self.kind else ""
            step.append(self._path, entry, store=None, header=header)


class _Parts(NamedTuple):
    title: str
    cause: str
    action: str


def new_entry(votes: Sequence[Vote], kind: str | None, status: str, text: str | None = None) -> str:
    """A BMAD+ record of this kind, or else a bullet, in the words of the first vote unless `text` is given."""
    fields = _own_fields(votes[0], kind) if kind and not text else {}
    fields |= {"Status": status, "Projects": ", ".join(sorted(vote.project.name for vote in independent(votes)))}
    parts = _Parts("", "", text) if text else _parts(votes[0], keeps_title=bool(kind))
    return f"{_rendered(kind, parts, fields)} {write_marks(_marks({}, votes))}"


def credited(shelved: GlobalEntry, votes: Sequence[Vote], *, validate: bool, text: str | None = None) -> str:
    """The entry with more sources. Whatever else the user made of it stays as it is, unless `text` rewords it."""
    newcomers = independent(shelved.uncredited(votes))
    names = "".join(f", {one_line(name)}" for name in sorted(vote.project.name for vote in newcomers))

    def with_sources(mark: re.Match[str]) -> str:
        marks = read_marks(mark[0])
        return write_marks(_marks(marks, votes)) if "promoted" in marks else mark[0]

    entry = shelved.entry.text
    if text:
        fields = {"Status": "candidate", "Projects": shelved.entry.field("projects") or ""}
        kind = record_kind(shelved.document.path)
        entry = f"{_rendered(kind, _Parts('', '', text), fields)} {write_marks(shelved.entry.marks)}"
    entry = MARK.sub(with_sources, _PROJECTS_LINE.sub(lambda line: line[0] + names, entry, count=1))
    return _CANDIDATE.sub(r"\1validated", entry) if validate else entry


def portable(text: str, project: str) -> str:
    """Links and imports that lead somewhere only from inside the project become plain mentions."""

    def mention(pointer: re.Match[str]) -> str:
        if name := pointer["wiki"] or pointer["cited"]:
            return name
        if pointer["target"] and _WEB_ADDRESS.match(pointer["target"]):
            return pointer[0]
        path = (pointer["imported"] or pointer["target"]).strip("<>").removeprefix("mdc:").partition("#")[0]
        label = pointer["label"] or ""
        if not path:
            return label
        place = f"`{path.replace('`', '')}` in {project}"
        return place if label.strip("`") in ("", path, os.path.basename(path)) else f"{label} ({place})"

    return _outside_code(text, _POINTER, mention)


def _outside_code(text: str, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> str:
    code = [span.span() for span in _CODE.finditer(text)]

    def replaced(match: re.Match[str]) -> str:
        return match[0] if any(start <= match.start() < end for start, end in code) else replacement(match)

    return pattern.sub(replaced, text)


def _rendered(kind: str | None, parts: _Parts, fields: dict[str, str]) -> str:
    title, cause, action = parts
    if kind is None:
        said = f"{title.rstrip('.:')}: {action}" if title else action
        return templates.bullet(said, ({"Why": cause} if cause else {}) | fields)
    if templates.MAIN_FIELD[kind].lower() not in fields:
        fields = {_CAUSE_FIELD[kind]: cause, templates.MAIN_FIELD[kind]: action} | fields
    return templates.bmad_entry(kind, title or templates.title_of(action), fields, date.today())


def _parts(vote: Vote, *, keeps_title: bool) -> _Parts:
    """An entry that has no separate action is all action."""
    said = vote.profile
    title = "" if not keeps_title and only_opens(said.title, said.action or said.cause) else said.title
    unwrapped = (_TEMPLATE_BRACKETS.sub(r"\1", part) for part in (title, said.cause, said.action))
    title, cause, action = (portable(part, vote.project.name) for part in unwrapped)
    return _Parts(title, cause, action) if action else _Parts(title, "", cause)


def _own_fields(vote: Vote, kind: str) -> dict[str, str]:
    """The fields of an entry that already is a record of this kind."""
    known = {name.lower() for name in templates.BMAD_FIELDS[kind]}
    fields = dict(vote.entry.fields)
    is_record = templates.MAIN_FIELD[kind].lower() in fields and fields.keys() <= known
    if not (is_record and len(fields) == len(vote.entry.fields) and vote.entry.body.startswith(("- **", "**"))):
        return {}
    return {name: portable(value, vote.project.name) for name, value in fields.items() if name != "status"}


def _marks(marks: dict[str, str], votes: Sequence[Vote]) -> dict[str, str]:
    def joined(name: str, values: set[str]) -> str:
        return ",".join(sorted(values.union(marks.get(name, "").split(",")) - {""}))

    fingerprints, ids = {vote.entry.fingerprint for vote in votes}, {vote.project.id for vote in votes}
    return marks | {"promoted": "", "of": joined("of", fingerprints), "from": joined("from", ids)}
