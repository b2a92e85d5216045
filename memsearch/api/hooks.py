"""Claude Code's hooks. Each takes the event's payload, and returns the text to inject, which may be empty.

The prompt hook runs before every prompt, so each hook imports only what it uses.
"""

import json
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from memsearch.agents.frame import framed
from memsearch.agents.given import Given
from memsearch.errors import MemsearchError
from memsearch.workspace import Workspace

# How long a hook may spend on indexing. The next call goes on from there.
_START_SECONDS = 2.0
_PROMPT_SECONDS = 0.5
_CANDIDATES = 8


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
    from memsearch.api.context import context

    workspace, session = _workspace(payload), payload.session_id
    resumed = session if session and payload.source not in ("startup", "clear") else None
    found = context(workspace, session=resumed, patience=_START_SECONDS)
    Given(workspace.folders, session).add(entry.id for entry in found.entries)
    # The agent has no other way to learn the id under which its checkpoint will be looked for.
    lead = f"This session's id, for memsearch's checkpoint: {session}"
    return framed(found.text, lead if re.fullmatch(r"[\w.-]{1,200}", session) else "")


def user_prompt_submit(payload: Payload) -> str:
    from memsearch.agents.relevance import read_prompt

    prompt = read_prompt(payload.prompt)
    if not prompt.query:
        return ""
    from memsearch.agents.recall import choose_notes
    from memsearch.api.search import query
    from memsearch.search.filters import Filters

    workspace = _workspace(payload)
    # Outside a project, a query covers them all, which is too wide for speaking unasked.
    filters = Filters(scope=None if workspace.is_inside_project else "global")
    answer = query(
        workspace, prompt.query, _CANDIDATES, filters, semantic=False, correct_spelling=False, patience=_PROMPT_SECONDS
    )
    given = Given(workspace.folders, payload.session_id)
    notes = choose_notes(prompt, answer.hits, answer.entries, workspace.folder, given)
    given.add(entry_id for note in notes for entry_id in note.ids)
    return framed("\n".join(map(str, notes)))


def pre_compact(payload: Payload) -> str:
    from memsearch.agents.transcript import read_progress
    from memsearch.api.sessions import automatic_checkpoint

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
