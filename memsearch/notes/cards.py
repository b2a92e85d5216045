"""BMAD+'s project cards, `projects/<hash>.yaml` in its brain.

BMAD+ reads a card line by line as `key: <JSON value>`, while its documentation shows YAML with a nested `stack`. Both
are read. A new card is flat, and an existing one is changed line by line, so that its shape and all else in it stay.
"""

import datetime
import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import yaml

from memsearch.edits import Draft
from memsearch.errors import MemsearchError
from memsearch.projects.scanner import Description
from memsearch.stores.bmad import card_files, card_folders, card_lines

_STACK_KEYS = {"stack": "primary", "framework": "framework", "database": "database"}


class Card(NamedTuple):
    path: str
    values: dict[str, str]
    """Its strings. In either shape the stack is under `stack`, `framework` and `database`."""


def card_hash(root: str) -> str:
    spelling = root[0].lower() + root[1:] if re.match(r"[A-Za-z]:", root) else root
    return hashlib.sha256(spelling.encode("utf-8", "surrogateescape")).hexdigest()[:8]


def read_cards(brain: str | None) -> dict[str, Card]:
    """By the root of the project that each one names."""
    cards: dict[str, Card] = {}
    for path, root in card_files(brain) if brain else ():
        cards.setdefault(root, Card(path, _strings(card_lines(path))))
    return cards


def plan_card(draft: Draft, brain: str, project: Description, card: Card | None, edits: Mapping[str, str]) -> None:
    """`edits` are what the user just changed. Only they replace a name or notes that are on the card."""
    values = _values(project)
    reason = f"BMAD+ card for {project.name}"
    if card and (document := draft.read(card.path)):
        kept = {"path", "hash", *({"name", "notes"} - edits.keys())}
        lines = _updated(document.text.lines, values, kept)
        if lines != document.text.lines:
            draft.step(card.path, reason, quoting=()).rewrite(card.path, "\n".join(lines), store=None)
    elif folders := card_folders(brain):
        path = os.path.join(folders[0], f"{card_hash(project.path)}.yaml")
        if os.path.lexists(path):
            raise MemsearchError(f"{path}: left alone: it should be the card of {project.path}, but does not name it")
        draft.step(path, reason, quoting=()).create(path, "\n".join(_updated([], values, set())), store=None)


def _values(project: Description) -> dict[str, object]:
    """What is not known is left out, so that it never replaces what a card says."""
    values = {
        "path": project.path,
        "name": project.name,
        "hash": card_hash(project.path),
        "stack": project.stack or "Unknown",
        "framework": project.framework,
        "database": project.database,
        "status": project.status,
        "last_modified": project.last_modified,
        "last_scanned": datetime.date.today().isoformat(),
        "bmad_installed": ".agents" in project.markers or os.path.exists(os.path.join(project.path, "_bmad")),
        "has_git": ".git" in project.markers,
        "notes": project.notes,
    }
    return {key: value for key, value in values.items() if value is not None}


def _updated(lines: list[str], values: Mapping[str, object], kept: set[str]) -> list[str]:
    """A key in `kept` is added when it is missing, but never changed."""
    lines = list(lines)
    for key, value in values.items():
        stack = _span(lines, "stack") if key in _STACK_KEYS else None
        if stack and lines[stack.start].partition(":")[2].lstrip().startswith(("{", "[")):
            continue
        if stack and (child := next(filter(None, map(re.compile(r"^( +)\w+:").match, lines[stack])), None)):
            lines[stack] = _with_value(lines[stack], child[1] + _STACK_KEYS[key], value)
        elif key not in kept or not _span(lines, key):
            lines = _with_value(lines, key, value)
    return lines


def _with_value(lines: list[str], key: str, value: object) -> list[str]:
    """`key` includes its indentation."""
    line = f"{key}: {_json(value)}"
    span = _span(lines, key)
    if span is None:
        end = next((number for number, text in enumerate(lines) if text.rstrip() == "..."), len(lines))
        span = slice(end, end)
    elif comment := re.fullmatch(r"""[^:]*:(?: *+(?:"[^"\\]*"|[\w.-]+))?( ++#.*)""", lines[span.start]):
        line += comment[1]
    return [*lines[: span.start], line, *lines[span.stop :]]


def _span(lines: list[str], key: str) -> slice | None:
    """The line of a key, with the more indented lines that carry on its value."""
    start = next((number for number, line in enumerate(lines) if line.startswith(f"{key}:")), None)
    if start is None:
        return None
    deeper, end = key[: len(key) - len(key.lstrip())] + " ", start + 1
    for number, line in enumerate(lines[end:], end + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not line.startswith((deeper, "- ")):
                break
            end = number
    return slice(start, end)


def _json(value: object) -> str:
    """YAML loaders refuse some characters that JSON leaves bare, and both read them as escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]", lambda odd: f"\\u{ord(odd[0]):04x}", text)


def _strings(lines: list[str]) -> dict[str, str]:
    try:
        loaded = yaml.load("\n".join(lines), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        loaded = dict(filter(None, map(_json_pair, lines)))
    values = loaded if isinstance(loaded, dict) else {}
    if isinstance(stack := values.get("stack"), dict):
        values |= {key: stack.get(nested) for key, nested in _STACK_KEYS.items()}
    return {
        key: value for key, value in values.items() if isinstance(value, str) and value not in ("", "Unknown", "null")
    }


def _json_pair(line: str) -> tuple[str, object] | None:
    key, _, value = line.partition(":")
    with suppress(ValueError, RecursionError):
        return key, json.loads(value)
    return None
