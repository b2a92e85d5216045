"""Plan the write of one new entry, in the format of the store that takes it."""

import os
import re
from datetime import datetime

from memsearch.edits import Draft
from memsearch.errors import MemsearchError
from memsearch.formats import templates
from memsearch.formats.request import Request
from memsearch.formats.routing import CLAUDE_LAYOUTS, INDEX, LEARNINGS, Destination, unused_name
from memsearch.formats.sections import add_to_section, find_section, insert_below
from memsearch.layouts.catalog import SWUST
from memsearch.layouts.stores import may_follow, refusal
from memsearch.parsing.document import Document
from memsearch.text.escaping import inert, one_line

# Where each kind goes in a MEMORY.md. All but the last are SWUST Code's own headings.
_HEADINGS = {
    "decision": "Architecture decisions",
    "lesson": "Gotchas",
    "pattern": "Patterns",
    "rule": "Rules",
    "note": "Notes",
}
_SWUST_NOTES = "Discovered durable knowledge"
_INDEX_HEADING = "Memory Index"
# A fact's file of one of these names would be taken for an index, an archive, a journal, instructions or a device.
_TAKEN_NAMES = re.compile(
    r"memory|readme|archived?|context|decisions|lessons|patterns|rules|notes|agents|claude|gemini"
    r"|con|prn|aux|nul|com\d|lpt\d"
)


class Addition:
    """Fills one step of a draft. `path` is the file that gets the entry, and `before` that file as it was."""

    def __init__(self, draft: Draft, destination: Destination, request: Request, moment: datetime) -> None:
        self._draft, self._destination, self._request, self._moment = draft, destination, request, moment
        self._store, self._day = destination.store, moment.date()
        self._title = request.title or templates.title_of(request.text)
        self._step = draft.step(f"add-{moment:%Y%m%d%H%M%S%f}", f"add a {request.kind}")
        self._document = self._read(destination)
        self.path, self.before = destination.path, self._document
        if request.agent is not None:
            entry = templates.agent_entry({"Pattern": request.text, **request.fields}, moment)
            self._step.append(self.path, entry, store=self._store, header=templates.agent_header(request.agent))
        elif request.kind == "fact":
            self._add_fact()
        elif request.kind == "context":
            self._update_context()
        elif destination.name.lower() == LEARNINGS.lower() and self._store.layout.suffixes:
            self._add_learning()
        elif request.kind in templates.MAIN_FIELD and destination.name.lower() != INDEX.lower():
            self._add_record()
        else:
            self._add_bullet()

    def _read(self, destination: Destination) -> Document | None:
        if not may_follow(os.path.realpath(destination.path), self._store):
            raise MemsearchError(f"{destination.path}: {refusal('a link on the way to it', self._store)}")
        document = self._draft.read(destination.path)
        if document and document.generated:
            raise MemsearchError(f"{destination.path}: not edited, because it says that a program generates it")
        return document

    def _header(self) -> str:
        project = self._store.project
        return templates.bmad_header(self._request.kind, project.name if project else None, self._day)

    def _record_fields(self) -> dict[str, str]:
        return {templates.MAIN_FIELD[self._request.kind]: self._request.text, **self._request.fields}

    def _add_record(self) -> None:
        """Its heading is at the level of the file's last record, so that it does not become that record's child."""
        records = [entry for entry in self._document.entries if entry.shape == "section"] if self._document else []
        level = 2 if records and records[-1].text.startswith("## ") else 3
        entry = templates.bmad_entry(self._request.kind, self._title, self._record_fields(), self._day, level=level)
        self._step.append(self.path, entry, store=self._store, header=self._header())
        self._list_new_file()

    def _add_learning(self) -> None:
        lines = self._document.text.lines if self._document else []
        today = templates.timestamp(self._moment)[:10].replace("-", "")
        numbers = (int(found[1]) for line in lines if (found := re.match(rf"## \[LRN-{today}-(\d{{1,6}})\]", line)))
        request = self._request
        entry = templates.learnings_entry(
            max(numbers, default=0) + 1, self._title, request.text, request.fields, self._moment
        )
        self._step.append(self.path, entry, store=self._store, header="# Learnings")

    def _add_bullet(self) -> None:
        request = self._request
        if request.kind in templates.MAIN_FIELD:
            item = templates.dated_bullet(request.kind, request.title, self._record_fields(), self._day)
        else:
            item = templates.bullet(request.text, request.fields, title=request.title)
        is_swust_note = request.kind == "note" and self._store.layout.name == SWUST.name
        heading = _SWUST_NOTES if is_swust_note else _HEADINGS[request.kind]
        if self._document is None and self._destination.name == f"{request.kind}s.md":
            self._step.append(self.path, item, store=self._store, header=f"# {heading}")
            self._list_new_file()
        else:
            add_to_section(self._step, self._destination, self._document, heading, item)

    def _add_fact(self) -> None:
        request, layout = self._request, self._store.layout.name
        folder = self._store.folder if layout in CLAUDE_LAYOUTS else os.path.join(self._store.folder, "facts")
        stem = templates.slug(self._title) or "fact"
        name = unused_name(folder, f"{stem}-fact" if _TAKEN_NAMES.fullmatch(stem) else stem)
        self.path, self.before = os.path.join(folder, name), None
        if layout == SWUST.name:
            render = templates.swust_fact
            line = templates.swust_index_line(self._title, request.text, name, request.fact_type)
        else:
            render = templates.claude_fact
            line = templates.claude_index_line(self._title, request.text, self._destination.source(self.path).relative)
        fact = render(self._title, request.text, request.fact_type, request.fields, self._day)
        self._step.create(self.path, fact, store=self._store)
        self._add_index_line(self._destination, self._document, line)

    def _list_new_file(self) -> None:
        """Claude Code finds a file only through its index."""
        if self._document is None and self._store.layout.name in CLAUDE_LAYOUTS:
            index, kinds = Destination(self._store, INDEX), f"{self._request.kind}s"
            line = templates.claude_index_line(kinds.capitalize(), f"this project's {kinds}", self._destination.name)
            self._add_index_line(index, self._read(index), line)

    def _add_index_line(self, index: Destination, document: Document | None, line: str) -> None:
        listed = [entry for entry in document.entries if entry.link] if document else []
        if document is None:
            self._step.append(index.path, line, store=self._store, header=f"# {_INDEX_HEADING}")
        elif listed:
            insert_below(self._step, index, document, listed[-1].end_line, line)
        else:
            add_to_section(self._step, index, document, _INDEX_HEADING, line)

    def _update_context(self) -> None:
        """The section's old text stays in the journal."""
        request, document = self._request, self._document
        parts = [inert(request.text, templates.STEERING_LABELS)]
        parts += (templates.field(name, value) for name, value in request.fields.items())
        body = "\n\n".join(parts)
        section = find_section(document, request.title, below_title=True) if document else None
        if document is None or section is None:
            text = f"## {one_line(request.title)}\n\n{body}"
            if document is None:
                self._step.append(self.path, text, store=self._store, header=self._header())
                return
            lines = document.text.lines
            self._step.insert_lines(document, len(lines), f"\n{text}" if lines and lines[-1].strip() else text)
        else:
            rest = document.text.lines[section.end :]
            text = f"\n{body}\n\n" if rest and rest[0].strip() else f"\n{body}"
            self._step.replace_lines(document, section.heading + 1, section.end, text)
        for number, line in enumerate(document.text.lines[: document.header.length], 1):
            if line.startswith("last_updated:"):
                self._step.replace_lines(document, number, number, f"last_updated: {self._day.isoformat()}")
