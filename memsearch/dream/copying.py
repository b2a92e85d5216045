"""Write what recurs in a project's sessions into its memory, in the format of the store that it already uses."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from memsearch.dream.findings import Finding
from memsearch.dream.memos import Memo
from memsearch.dream.reach import Reach
from memsearch.dream.retaining import is_decision
from memsearch.edits import Draft
from memsearch.errors import MemsearchError, Problem
from memsearch.layouts.catalog import BMAD
from memsearch.layouts.stores import Source
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.protocol import formats
from memsearch.protocol.request import Request
from memsearch.protocol.routing import Destination, bmad_store, project_destination
from memsearch.protocol.sections import add_to_section, find_section
from memsearch.text.credentials import mask
from memsearch.text.escaping import one_line
from memsearch.text.markup import write_marks

# SWUST Code's own heading for this.
_HEADING = "Discovered durable knowledge"
_SOURCES_NAMED = 5


def draft_copies(draft: Draft, reach: Reach, project: Project, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Add a step for each finding that may be written, and give those."""
    notes = _notes_file(reach, project)
    by_place = defaultdict[Destination, list[Finding]](list)
    for finding in findings:
        is_bmad = notes.store.layout.name == BMAD.name
        by_place[notes._replace(name=f"{_kind(finding)}s.md") if is_bmad else notes].append(finding)
    for place, found in by_place.items():
        if reach.lock_on_place(place.source(place.path)):
            continue
        try:
            document = draft.read(place.path)
        except MemsearchError:
            reach.problems.append(Problem("refused", place.path, "nothing was retained, because it cannot be read"))
            continue
        if document and document.generated:
            continue
        has_section = bool(document and find_section(document, _HEADING))
        # A deeper heading would become part of the record above it.
        level = 2 if document and document.entries and document.entries[-1].text.startswith("## ") else 3
        for finding in found:
            step = draft.step(finding.id, finding.reason)
            if place != notes:
                header = formats.bmad_header(_kind(finding), project.name, date.today())
                step.append(place.path, _record(finding, level), store=place.store, header=header)
            elif has_section or finding is found[0]:
                add_to_section(step, place, document, _HEADING, _bullet(finding))
            else:
                step.append(place.path, _bullet(finding), store=place.store)
            yield finding


def _notes_file(reach: Reach, project: Project) -> Destination:
    """Where `add` would put a note, unless that is outside the roots of this pass."""
    note = Request("", "note", None, None, "", {})
    place, roots = project_destination(reach.survey, project, reach.projects[project.key], note), reach.workspace.roots
    is_covered = not roots or any(is_inside(place.path, root) for root in roots)
    return place if is_covered else Destination(bmad_store(project), "notes.md")


def _kind(finding: Finding) -> str:
    return "decision" if any(map(is_decision, finding.memos)) else "lesson"


def _record(finding: Finding, level: int) -> str:
    kind, first = _kind(finding), finding.memos[0]
    fields = {formats.MAIN_FIELD[kind]: first.entry.body, "Sources": _sources(finding)}
    title = _own_title(first) or formats.title_of(first.entry.body)
    return f"{formats.bmad_entry(kind, title, fields, date.today(), level=level)}\n{_mark(finding)}"


def _bullet(finding: Finding) -> str:
    first = finding.memos[0]
    item = formats.bullet(first.entry.body, {"Sources": _sources(finding)}, title=_own_title(first))
    return f"{item} {_mark(finding)}"


def _own_title(memo: Memo) -> str:
    """A note's heading may only say when it was written."""
    entry = memo.entry
    return (
        entry.title if entry.shape == "section" and entry.has_title and not re.match(r"\W*turn \d", entry.title) else ""
    )


def _sources(finding: Finding) -> str:
    names = sorted({_name(memo.source) for memo in finding.memos})
    more = f" and {len(names) - _SOURCES_NAMED} more" if len(names) > _SOURCES_NAMED else ""
    return ", ".join(one_line(mask(name)) for name in names[:_SOURCES_NAMED]) + more


def _name(source: Source) -> str:
    """With its folder, and nothing that is true on this machine only."""
    return source.relative if "/" in source.relative else f"{os.path.basename(source.store.folder)}/{source.relative}"


def _mark(finding: Finding) -> str:
    seen = len({memo.source.path for memo in finding.memos})
    return write_marks({"retained": "", "seen": seen, "of": finding.memos[0].entry.fingerprint})
