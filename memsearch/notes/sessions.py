"""`checkpoint` and `handoff`: the files that outlast a session."""

import os
import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from memsearch import edits
from memsearch.edits.writer import unused_name
from memsearch.errors import MemsearchError
from memsearch.notes import checked_name, checked_text
from memsearch.notes.routing import bmad_store, lasting_checkout, required_project
from memsearch.parsing.document import Document
from memsearch.parsing.front_matter import read_front_matter
from memsearch.stores import templates
from memsearch.stores.swust import AUTOMATIC_CHECKPOINT, CHECKPOINT, NOTES, SESSION_PROJECT_FILE, session_folder
from memsearch.stores.workspace import LATEST, Workspace, find_session, owner_of
from memsearch.text.credentials import mask, without_private
from memsearch.text.escaping import inert, inert_document, one_line

_HOOK_WAIT_SECONDS = 0.5


class Saved(NamedTuple):
    """`run` is None when the file held this text already."""

    run: str | None
    path: str
    warnings: tuple[str, ...] = ()


def checkpoint(workspace: Workspace, session: str, text: str, *, note: bool = False, task: str | None = None) -> Saved:
    """Replace the session's checkpoint, or the progress of one `task`. A `note` is appended to the notes of either."""
    folder = _folder_of(session)
    if task is not None:
        folder = os.path.join(folder, "tasks", checked_name(task, "a task's id"))
    path = os.path.join(folder, NOTES if note else CHECKPOINT if task is None else "progress.md")
    text = checked_text(text, "the note" if note else "the checkpoint")
    with edits.writer_lock(workspace.folders):
        found = find_session(workspace, session)
        owner = owner_of(workspace, found) if found else None
        # All projects share one folder of sessions, so an id such as "main" would overwrite another's checkpoint.
        if owner and workspace.current and owner.key != workspace.current.key:
            raise MemsearchError(f"session {session} belongs to {owner.root}; save it there, or choose another id")
        draft, now = edits.Draft("checkpoint", ()), datetime.now().astimezone()
        step = _step(draft, workspace, session, path)
        if note:
            step.append(path, _next_note(draft.read(path), text, now), store=None)
        else:
            header = "" if task is None else f"---\nwritten-at: {templates.timestamp(now)}\n---\n\n"
            step.rewrite(path, _document(text, header), store=None)
        return _saved(workspace, draft, path)


def automatic_checkpoint(workspace: Workspace, session: str, text: str) -> Saved:
    """For hooks. It has a file of its own, beside any checkpoint that the agent wrote, and `context` shows both.

    Nobody is there to reword it, so a credential is masked and not refused, and a private span is left out.
    It does not wait long for another writer.
    """
    path = os.path.join(_folder_of(session), AUTOMATIC_CHECKPOINT)
    with edits.writer_lock(workspace.folders, wait=_HOOK_WAIT_SECONDS):
        draft = edits.Draft(edits.AUTOMATIC_CHECKPOINT, ())
        _step(draft, workspace, session, path).rewrite(path, _document(mask(without_private(text)), ""), store=None)
        return _saved(workspace, draft, path)


def handoff(workspace: Workspace, topic: str, text: str) -> Saved:
    """Write `.agents/memory/sessions/YYYY-MM-DD-<topic>.md`, never over another."""
    project = required_project(workspace)
    project = lasting_checkout(workspace, project, os.path.join(bmad_store(project).folder, "sessions", "handoff.md"))
    topic, text = checked_text(topic, "the topic"), checked_text(text, "the handoff")
    stem, store, now = templates.slug(topic), bmad_store(project), datetime.now().astimezone()
    if not stem or re.search(r"[/\\]", topic):
        raise MemsearchError(f"{topic[:80]!r} cannot be a topic: it names a file, so use words, and no slash")
    folder, title = os.path.join(store.folder, "sessions"), one_line(topic)
    header = templates.front_matter({"title": title, "date": now.date(), "topic": title, "project": project.name})
    with edits.writer_lock(workspace.folders):
        path, draft = os.path.join(folder, unused_name(folder, f"{now.date()}-{stem}")), edits.Draft("handoff", ())
        step = draft.step(f"handoff-{now:%Y%m%d%H%M%S%f}", "write a handoff", quoting=())
        step.create(path, _document(text, f"{header}\n"), store=store)
        return _saved(workspace, draft, path)


def _folder_of(session: str) -> str:
    if session == LATEST:
        raise MemsearchError(f"{LATEST!r} cannot be a session's id: `context` uses it for the newest session")
    return session_folder(checked_name(session, "a session's id"))


def _step(draft: edits.Draft, workspace: Workspace, session: str, path: str) -> edits.StepDraft:
    """A session's file may hold whatever was typed in it, so only the user can read it."""
    step = draft.step(f"checkpoint-{session}", f"save session {session}", quoting=())
    step.keep_private(path)
    with suppress(OSError):
        os.chmod(path, os.stat(path).st_mode & 0o700)
    # A session stays with the project in which it began.
    owner_file = os.path.join(session_folder(session), SESSION_PROJECT_FILE)
    if workspace.current and not os.path.lexists(owner_file):
        step.create(owner_file, workspace.current.root, store=None)
    return step


def _saved(workspace: Workspace, draft: edits.Draft, path: str) -> Saved:
    outcome = edits.run_whole(workspace, draft.plan())
    return Saved(outcome.run, path, tuple(map(str, outcome.warnings)))


def _next_note(notes: Document | None, text: str, moment: datetime) -> str:
    lines = notes.text.lines if notes else []
    turn = max((int(found[1]) for line in lines if (found := re.match(r"## \[turn (\d{1,9})\b", line))), default=0)
    return f"## [turn {turn + 1} · {templates.timestamp(moment)}]\n{inert(text, templates.STEERING_LABELS)}"


def _document(text: str, header: str) -> str:
    """Text that brings its own front matter keeps it."""
    lines = text.split("\n")
    if length := read_front_matter(lines).length:
        header, text = "\n".join(lines[:length]) + "\n\n", "\n".join(lines[length:])
    return header + inert_document(text)
