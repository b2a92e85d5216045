"""What a host tells a hook, in the same words for every host."""

import json
import os
import re
from typing import Any, NamedTuple

from memsearch.agents.hosts import Host
from memsearch.errors import MemsearchError

# Hosts wrap what they add to the user's turn in tags of these names.
_NOTICE = re.compile(
    r"<(system[-_]reminder|(?:task|subagent)[-_]notification|(?:hook|session|environment)_context|teammate-message"
    r"|user_instructions|turn_aborted|state_snapshot|recalled-notes|(?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+)"
    r"(?: [^<>]*)?>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Event(NamedTuple):
    """A field that the host left out, or that is not text, is empty."""

    name: str
    session: str
    folder: str
    source: str
    """Why the session starts, or what triggered the compaction."""
    agent: str
    agent_id: str
    """Of a subagent, which has a conversation of its own within the session."""
    prompt: str
    transcript: str
    call: str
    """The id of the tool call."""
    files: list[str]
    """Those that the tool edits."""
    command: str
    error: str
    output: str


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"the hook's input is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise MemsearchError("the hook's input should be one JSON object")
    return payload


def read_event(host: Host, name: str, payload: dict[str, Any]) -> Event:
    roots, tool, arguments = payload.get("workspace_roots"), payload.get("tool_name"), payload.get("tool_input")
    folder = _text(payload, "cwd") or (
        roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    )
    response = payload.get("tool_response")
    return Event(
        name=name,
        session=_text(payload, "conversation_id", "session_id"),
        folder=folder,
        source=_text(payload, "source", "trigger"),
        agent=_text(payload, "agent_type"),
        agent_id=_text(payload, "agent_id"),
        prompt=users_words(_text(payload, "prompt")),
        transcript=os.path.expanduser(_text(payload, "transcript_path")),
        call=_text(payload, "tool_use_id"),
        files=[os.path.join(folder, path) for path in edited_files(arguments)] if tool in host.edit_tools else [],
        command=_text(arguments, "command") if tool in host.shell_tools else "",
        error=_text(payload, "error", "error_message"),
        output=_text(payload, "tool_response") or _text(response, "llmContent", "output", "stderr"),
    )


def edited_files(arguments: object) -> list[str]:
    """From the arguments of an editing tool, which hold a path or a patch."""
    if path := _text(arguments, "file_path", "notebook_path", "path"):
        return [path]
    return [path.strip() for path in re.findall(_PATCHED_FILE, _text(arguments, "command"))]


def users_words(text: str) -> str:
    """The text of a user's turn, less the host's own notices."""
    text = _NOTICE.sub("", text).strip()
    return "" if text.startswith("[Request interrupted") else text


def _text(fields: object, *names: str) -> str:
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")
