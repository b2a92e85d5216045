"""Claude Code's hooks. Each takes the event's payload, and returns the text to inject, which may be empty.

The prompt hook runs before every prompt, so each hook imports only what it uses.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from memsearch.agents.frame import framed
from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError
from memsearch.paths import names_in, read_small_file
from memsearch.workspace import Workspace

MOST_ENTRIES = 2000
MOST_SESSIONS = 100

# How long a hook may spend on indexing. The next call goes on from there.
_START_SECONDS = 2.0
_PROMPT_SECONDS = 0.5
_CANDIDATES = 8


class ShownEntries:
    def __init__(self, folders: Folders, session: str) -> None:
        self._cache = folders.cache
        self._folder = os.path.join(folders.cache, "given")
        name = re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", session)[-120:]
        self._path = os.path.join(self._folder, f"{name}.ids") if session else None
        self.ids = read_small_file(self._path).split() if self._path else []

    def __contains__(self, entry_id: object) -> bool:
        """A long entry that was given whole covers its parts, `ID.1`, `ID.2` and so on."""
        return entry_id in self.ids or str(entry_id).partition(".")[0] in self.ids

    def add(self, ids: Iterable[str]) -> None:
        earlier, self.ids = self.ids, list(dict.fromkeys([*self.ids, *ids]))[-MOST_ENTRIES:]
        if self._path is None or self.ids == earlier:
            return
        with suppress(OSError, MemsearchError):
            make_private_folder(self._cache)
            make_private_folder(self._folder)
            with open(self._path, "w", encoding="utf-8") as file:
                file.write("\n".join(self.ids))
            if not earlier:
                self._forget_old_sessions()

    def _forget_old_sessions(self) -> None:
        paths = [os.path.join(self._folder, name) for name in names_in(self._folder)]
        for path in sorted(paths, key=os.path.getmtime)[:-MOST_SESSIONS]:
            os.unlink(path)


class Payload(NamedTuple):
    """The fields that the hooks read, by Claude Code's names. One that is missing, or is not text, is empty."""

    session_id: str = ""
    cwd: str = ""
    source: str = ""
    prompt: str = ""
    transcript_path: str = ""


def read_payload(data: bytes) -> Payload:
    try:
        fields = json.loads(data.decode(json.detect_encoding(data), "replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"the hook's input is not JSON: {error}") from error
    if not isinstance(fields, dict):
        raise MemsearchError("the hook's input should be one JSON object")
    return Payload(**{name: fields[name] for name in Payload._fields if isinstance(fields.get(name), str)})


def session_start(payload: Payload) -> str:
    from memsearch.context.run import context

    workspace, session = _workspace(payload), payload.session_id
    resumed = session if session and payload.source not in ("startup", "clear") else None
    found = context(workspace, session=resumed, timeout=_START_SECONDS)
    ShownEntries(workspace.folders, session).add(entry.id for entry in found.entries)
    # The agent has no other way to learn the id under which its checkpoint will be looked for.
    lead = f"This session's id, for memsearch's checkpoint: {session}"
    return framed(found.text, lead if re.fullmatch(r"[\w.-]{1,200}", session) else "")


def user_prompt_submit(payload: Payload) -> str:
    from memsearch.agents.relevance import read_prompt

    prompt = read_prompt(payload.prompt)
    if not prompt.query:
        return ""
    from memsearch.agents.recall import choose_notes
    from memsearch.search.filters import Filters
    from memsearch.search.query import query

    workspace = _workspace(payload)
    # Outside a project, a query covers them all, which is too wide for speaking unasked.
    filters = Filters(scope=None if workspace.is_inside_project else "global")
    answer = query(
        workspace, prompt.query, _CANDIDATES, filters, semantic=False, correct_spelling=False, timeout=_PROMPT_SECONDS
    )
    given = ShownEntries(workspace.folders, payload.session_id)
    notes = choose_notes(prompt, answer.hits, answer.entries, workspace.folder, given)
    given.add(entry_id for note in notes for entry_id in note.ids)
    return framed("\n".join(map(str, notes)))


def pre_compact(payload: Payload) -> str:
    from memsearch.agents.transcript import read_progress
    from memsearch.sessions import automatic_checkpoint

    if payload.session_id and (progress := read_progress(os.path.expanduser(payload.transcript_path))):
        automatic_checkpoint(_workspace(payload), payload.session_id, progress.as_markdown())
    return ""


_HOOKS = {"SessionStart": session_start, "UserPromptSubmit": user_prompt_submit, "PreCompact": pre_compact}


def find_hook(event: str) -> Callable[[Payload], str]:
    if event not in _HOOKS:
        raise MemsearchError(f"no hook is named {event!r}; choose from {', '.join(_HOOKS)}")
    return _HOOKS[event]


def _workspace(payload: Payload) -> Workspace:
    return Workspace(folder=payload.cwd or None)
