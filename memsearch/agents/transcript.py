"""Where a session stands, read from the host's transcript: one JSON record a line.

No host documents its format, so a record or a field of an unknown shape is passed over.
"""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from memsearch.agents.hosts import Host, edited_files, users_words
from memsearch.text.credentials import mask, without_private
from memsearch.text.words import shortened

_TAIL_BYTES = 32 << 20
_RECENT_BYTES = 1 << 20
_REQUESTS, _REQUEST_LENGTH = 3, 600
_REPLY_LENGTH = 1500
_FILES = 30
_NOT_THE_CONVERSATION = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")

_Record = dict[str, Any]
# "user" or "assistant" with what they said, or "edit" with a path.
_Turn = tuple[str, str]


def read_progress(host: Host, path: str) -> str:
    """The last requests, the last reply and the files changed, as masked Markdown. "" if it holds no conversation."""
    from memsearch.text.escaping import list_item

    reader = {"claude": _claude_steps, "codex": _codex_steps, "gemini": _gemini_steps}[host.transcript]
    texts: dict[str, list[str]] = {"user": [], "assistant": [], "edit": []}
    for kind, text in reader(host, _records(_tail(path, _TAIL_BYTES))):
        if text := without_private(users_words(text) if kind == "user" else text).strip():
            texts[kind].append(text)
    if not texts["user"] and not texts["assistant"]:
        return ""
    # Masking comes first: half of a credential is no longer recognised as one.
    sections = {
        "Last requests": [shortened(mask(request), _REQUEST_LENGTH) for request in texts["user"][-_REQUESTS:]],
        "Last reply": [shortened(mask(reply), _REPLY_LENGTH) for reply in texts["assistant"][-1:]],
        "Files changed": [mask(file) for file in dict.fromkeys(reversed(texts["edit"]))][:_FILES][::-1],
    }
    # Each piece is quoted as a list item, so that its own headings and fences cannot reshape the file.
    lists = {title: "\n".join(map(list_item, items)) for title, items in sections.items() if items}
    return "\n\n".join(f"## {title}\n\n{items}" for title, items in lists.items())


def exit_code(path: str, call: str) -> int | None:
    """Of a command that Codex has just run. Its hooks are given the output alone."""
    lines = (line for line in _tail(path, _RECENT_BYTES) if call and call.encode(errors="replace") in line)
    codes = (item.get("exit_code") for item in _codex_items(_records(lines)) if item.get("id") == call)
    return next((code for code in codes if isinstance(code, int)), None)


def size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def was_compacted(path: str, since: int) -> bool:
    """Whether Gemini CLI has replaced the conversation with a summary since the transcript had this size."""
    return any(b"<state_snapshot>" in line for line in _tail(path, min(size(path) - since, _TAIL_BYTES)))


def _claude_steps(host: Host, records: Iterable[_Record]) -> Iterator[_Turn]:
    edits: dict[str, list[str]] = {}
    for record in records:
        role, content = record.get("type", record.get("role")), _object(record.get("message")).get("content")
        if role not in ("user", "assistant") or any(map(record.get, _NOT_THE_CONVERSATION)):
            continue
        yield role, _text_of(content)
        for block in _objects(content):
            if block.get("name") in host.edit_tools:
                edits[str(block.get("id", len(edits)))] = edited_files(block.get("input"))
            elif block.get("is_error"):
                edits.pop(str(block.get("tool_use_id")), None)
    yield from (("edit", path) for paths in edits.values() for path in paths)


def _codex_steps(host: Host, records: Iterable[_Record]) -> Iterator[_Turn]:
    for item in _codex_items(records):
        if item.get("type") in ("UserMessage", "AgentMessage"):
            yield "user" if item["type"] == "UserMessage" else "assistant", _text_of(item.get("content"))
        elif item.get("type") == "FileChange" and item.get("status", "completed") == "completed":
            yield from (("edit", path) for path in _object(item.get("changes")))


def _codex_items(records: Iterable[_Record]) -> Iterator[_Record]:
    """Its other records repeat these, mixed with the host's own messages."""
    payloads = (_object(record.get("payload")) for record in records)
    return (_object(payload.get("item")) for payload in payloads if payload.get("type") == "item_completed")


def _gemini_steps(host: Host, records: Iterable[_Record]) -> Iterator[_Turn]:
    # A message is written again each time that it grows.
    messages = {str(record.get("id") or f"line {place}"): record for place, record in enumerate(records)}
    for message in messages.values():
        if message.get("type") in ("user", "gemini"):
            yield "user" if message["type"] == "user" else "assistant", _text_of(message.get("content"))
        for call in _objects(message.get("toolCalls")):
            if call.get("name") in host.edit_tools and call.get("status", "success") == "success":
                yield from (("edit", path) for path in edited_files(call.get("args")))


def _tail(path: str, length: int) -> list[bytes]:
    if not size(path):
        return []
    try:
        with open(path, "rb") as file:
            file.seek(max(0, size(path) - length))
            return file.readlines()
    except OSError:
        return []


def _records(lines: Iterable[bytes]) -> Iterator[_Record]:
    for line in lines:
        try:
            yield _object(json.loads(line.decode("utf-8-sig", "replace")))
        except (ValueError, RecursionError):
            continue


def _object(value: object) -> _Record:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[_Record]:
    return list(map(_object, value)) if isinstance(value, list) else []


def _text_of(content: object) -> str:
    """Of a message, whose content is text or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(text for part in _objects(content) if isinstance(text := part.get("text"), str))
