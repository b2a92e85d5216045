"""Where a session stands, read from Claude Code's transcript: one JSON record a line.

The format is not a documented one, so a record or a field of an unknown shape is passed over.
"""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memsearch.text.credentials import mask
from memsearch.text.escaping import list_item

_TAIL_BYTES = 32 << 20
_REQUESTS, _REQUEST_LENGTH = 3, 600
_REPLY_LENGTH = 1500
_FILES = 30
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOT_THE_CONVERSATION = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_FROM_THE_HOST = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-|ide_|task-notification|recalled-notes)|\[Request interrupted)"
)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)


class Progress(NamedTuple):
    """Oldest first, shortened, and with credentials masked."""

    requests: list[str]
    reply: str
    files: list[str]

    def as_markdown(self) -> str:
        """Each piece is quoted as a list item, so that its own headings and fences cannot reshape the file."""
        sections = {"Last requests": self.requests, "Last reply": [self.reply], "Files changed": self.files}
        lists = {title: "\n".join(map(list_item, filter(None, texts))) for title, texts in sections.items()}
        return "\n\n".join(f"## {title}\n\n{items}" for title, items in lists.items() if items)


def read_progress(path: str) -> Progress | None:
    """None if the transcript cannot be read, or holds no conversation."""
    requests: list[str] = []
    reply = ""
    edits: dict[str, str] = {}
    for role, blocks in _messages(path):
        texts = (block.get("text") for block in blocks if block.get("type") == "text")
        text = "\n".join(filter(None, map(_spoken, texts)))
        if text and role == "user":
            requests.append(text)
        elif text:
            reply = text
        for block in blocks:
            if edited := _edited_file(block):
                edits[str(block.get("id", edited))] = edited
            elif block.get("is_error"):
                edits.pop(str(block.get("tool_use_id")), None)
    if not requests and not reply:
        return None
    latest_first = list(dict.fromkeys(reversed(edits.values())))[:_FILES]
    return Progress(
        [_shortened(request, _REQUEST_LENGTH) for request in requests[-_REQUESTS:]],
        _shortened(reply, _REPLY_LENGTH),
        [mask(file) for file in reversed(latest_first)],
    )


def _messages(path: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for line in _last_lines(path):
        try:
            record = json.loads(line.decode("utf-8-sig", "replace"))
            role, content = record["type"], record["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        if role not in ("user", "assistant") or any(record.get(flag) for flag in _NOT_THE_CONVERSATION):
            continue
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        yield role, [block for block in blocks if isinstance(block, dict)]


def _last_lines(path: str) -> list[bytes]:
    if not os.path.isfile(path):
        return []
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            return file.readlines()
    except OSError:
        return []


def _spoken(text: object) -> str:
    """The text, less what the host put in the user's mouth."""
    spoken = _REMINDER.sub("", text).strip() if isinstance(text, str) else ""
    return "" if _FROM_THE_HOST.match(spoken) else spoken


def _edited_file(block: dict[str, Any]) -> str | None:
    arguments = block.get("input")
    if block.get("name") not in _EDITING_TOOLS or not isinstance(arguments, dict):
        return None
    path = arguments.get("file_path") or arguments.get("notebook_path")
    return path if isinstance(path, str) else None


def _shortened(text: str, length: int) -> str:
    # Masking comes first: half of a credential is no longer recognised as one.
    text = mask(text)
    return text if len(text) <= length else f"{text[:length].rstrip()} …"
