"""What a host tells a hook, in the same words for every host."""

import json
import os
import re
from typing import Any

from memsearch.agents.hosts import Host
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside

# Hosts wrap what they add to the user's turn in tags of these names.
_NOTICE = (
    r"(?s)<(system[-_]reminder|(?:task|subagent)[-_]notification|(?:hook|session|environment)_context|teammate-message"
    r"|user_instructions|turn_aborted|state_snapshot|recalled-notes|(?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+)"
    r"(?: [^<>]*)?>.*?(?:</\1>|\Z)"
)
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Event:
    """A field that the host left out, or that is not text, is empty."""

    def __init__(self, host: Host, payload: dict[str, Any]) -> None:
        tool, arguments, listed = payload.get("tool_name"), payload.get("tool_input"), payload.get("workspace_roots")
        roots = [_path(root) for root in listed if root and isinstance(root, str)] if isinstance(listed, list) else []
        folder = _path(_text(payload, "cwd"))
        self.folders = [folder] if folder and (tool or len(roots) < 2) else roots or [""]
        """Where it happens. An editor may have several projects open, and "" is the current folder."""
        self.session = _text(payload, "conversation_id", "session_id")
        self.transcript = os.path.expanduser(_path(_text(payload, "transcript_path")))
        self.source = _text(payload, "source", "trigger")
        """Why the session starts, or what triggered the compaction."""
        self.agent, self.agent_id = _text(payload, "agent_type"), _text(payload, "agent_id")
        """Only a subagent has an id. It has a conversation of its own within the session."""
        self.prompt = users_words(_text(payload, "prompt"))
        self.call_id = _text(payload, "tool_use_id")
        edited = edited_files(arguments) if tool in host.edit_tools else []
        self.files = [os.path.join(self.folders[0], _path(path)) for path in edited]
        self.folders = [root for root in roots if any(is_inside(file, root) for file in self.files)] or self.folders
        self.command = _text(arguments, "command") if tool in host.shell_tools else ""
        self.error = _text(payload, "error", "error_message")
        self.output = _text(payload, "tool_response") or _text(payload.get("tool_response"), "llmContent", "output")


def read_payload(data: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"the hook's input is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise MemsearchError("the hook's input should be one JSON object")
    return payload


def edited_files(arguments: object) -> list[str]:
    """From the arguments of an editing tool, which hold a path or a patch."""
    if path := _text(arguments, "file_path", "notebook_path", "path"):
        return [path]
    return [path.strip() for path in re.findall(_PATCHED_FILE, _text(arguments, "command"))]


def users_words(text: str) -> str:
    """The text of a user's turn, less the host's own notices."""
    text = (re.sub(_NOTICE, "", text) if "<" in text else text).strip()
    return "" if text.startswith("[Request interrupted") else text


def _path(text: str) -> str:
    """Cursor spells a Windows path as in a URL: `/c:/Users`."""
    return text[1:] if text[:1] == "/" and text[1:2].isalpha() and text[2:4] in (":", ":/", ":\\") else text


def _text(fields: object, *names: str) -> str:
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")
