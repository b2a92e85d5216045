"""Plan the files that outlast a session: its checkpoint, task progress and notes, and a handoff."""

import os
import re
from datetime import datetime

from memsearch.edits import Draft, StepDraft
from memsearch.errors import MemsearchError
from memsearch.layouts.swust import SESSION_PROJECT_FILE
from memsearch.parsing.front_matter import read_front_matter
from memsearch.projects.identity import Project
from memsearch.protocol import formats
from memsearch.protocol.routing import bmad_store, unused_name
from memsearch.text.escaping import inert, inert_document, one_line


def plan_document(step: StepDraft, path: str, text: str, moment: datetime | None = None) -> None:
    """A checkpoint, or with `moment` a task's progress. The earlier one stays in the journal."""
    header = f"---\nwritten-at: {formats.timestamp(moment)}\n---\n\n" if moment else ""
    step.rewrite(path, _document(text, header), store=None)


def plan_note(draft: Draft, step: StepDraft, path: str, text: str, moment: datetime) -> None:
    document = draft.read(path)
    lines = document.text.lines if document else []
    turn = max((int(found[1]) for line in lines if (found := re.match(r"## \[turn (\d{1,9})\b", line))), default=0)
    entry = f"## [turn {turn + 1} · {formats.timestamp(moment)}]\n{inert(text, formats.STEERING_LABELS)}"
    step.append(path, entry, store=None)


def plan_session_project(step: StepDraft, folder: str, project: Project | None) -> None:
    """A session stays with the project in which it began."""
    path = os.path.join(folder, SESSION_PROJECT_FILE)
    if project and not os.path.lexists(path):
        step.create(path, project.root, store=None)


def plan_handoff(step: StepDraft, project: Project, topic: str, text: str, moment: datetime) -> str:
    """Returns the path. A second handoff on one topic and day gets a number."""
    stem = formats.slug(topic)
    if not stem or re.search(r"[/\\]", topic):
        raise MemsearchError(f"{topic[:80]!r} cannot be a topic: it names a file, so use words, and no slash")
    store = bmad_store(project)
    folder = os.path.join(store.folder, "sessions")
    path = os.path.join(folder, unused_name(folder, f"{moment.date().isoformat()}-{stem}"))
    title = one_line(topic)
    header = formats.front_matter({"title": title, "date": moment.date(), "topic": title, "project": project.name})
    step.create(path, _document(text, f"{header}\n"), store=store)
    return path


def _document(text: str, header: str) -> str:
    """Text that brings its own front matter keeps it."""
    lines = text.split("\n")
    if length := read_front_matter(lines).length:
        header, text = "\n".join(lines[:length]) + "\n\n", "\n".join(lines[length:])
    return header + inert_document(text)
