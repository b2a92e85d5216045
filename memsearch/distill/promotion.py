"""Turn items into steps that write the global target."""

from datetime import date

from memsearch.distill.target import Target, passed_load_limit, record_kind
from memsearch.distill.verdicts import Item
from memsearch.distill.wording import credited, new_entry
from memsearch.edits import Draft, StepDraft
from memsearch.errors import Problem
from memsearch.parsing.document import Document
from memsearch.protocol.formats import bmad_header
from memsearch.protocol.sections import find_section
from memsearch.similarity.worth import is_set_aside

# Bullets get a section of their own, since the user's last heading might be "Never" or "Deprecated".
_SECTION = "Learned in several projects"


def destination(item: Item, target: Target) -> str:
    return item.shelved.document.path if item.shelved else target.file_for(item.votes[0].kind)


class Promoter:
    """Adds a step to the draft for each item, as long as the agent would still load all of the file."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self._draft, self._target = draft, target
        self._files = {document.path: _GlobalFile(document.path, document) for document in target.documents()}

    def add(self, item: Item, *, validate: bool = False, text: str | None = None) -> Problem | None:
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
