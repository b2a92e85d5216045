"""Other tools' settings files: read one, and work out its new bytes without disturbing the rest."""

import copy
import os
import stat
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from memsearch.agents import json_text, toml_text
from memsearch.edits.disk import ChangedError
from memsearch.edits.plan import Change, Piece
from memsearch.edits.writing import write_and_release
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.text.decoding import decode

Settings = dict[str, Any]


class _Syntax(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    respell: Callable[[str, Settings], str]


_JSON = _Syntax("JSON", json_text.parse, json_text.respell)
_TOML = _Syntax("TOML", tomllib.loads, toml_text.respell)


class Rewrite(NamedTuple):
    """One file before and after. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None


class UnusableSettings(Exception):
    """The file parses, but a value is in the way. The message never quotes one, since it may be a key."""


def read_bytes(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error


def rewrite_settings(path: str, change: Callable[[Settings], None]) -> Rewrite:
    """What the file becomes once `change` has altered its settings in place. A file left with nothing in it goes."""
    before = read_bytes(path)
    try:
        return Rewrite(path, before, _changed(path, before, change))
    except UnusableSettings as error:
        raise MemsearchError(f"{path}: {error}; nothing was changed") from error


def save(rewrite: Rewrite) -> list[Problem]:
    """Written as memory is, but not journalled: the journal would copy the file's API keys, and `log` print them."""
    path, before, after = os.path.realpath(rewrite.path), rewrite.before, rewrite.after
    change = Change(path, (Piece(before or b"", after or b""),), before is None, after is None, mode=0o600)
    try:
        return write_and_release(change)
    except ChangedError as error:
        raise MemsearchError(f"{rewrite.path}: not edited, as {error}; run this again") from error
    except OSError as error:
        raise MemsearchError(f"{rewrite.path}: cannot be written: {cause(error)}") from error


def child(parent: Settings, key: str, empty: Any) -> Any:
    """The table or list under this key, which is added if it is missing."""
    if parent.get(key) is None:
        parent[key] = empty
    if type(parent[key]) is not type(empty):
        raise UnusableSettings(f'"{key}" should hold {"a list" if empty == [] else "names and values"}')
    return parent[key]


def _changed(path: str, data: bytes | None, change: Callable[[Settings], None]) -> bytes | None:
    syntax = _TOML if path.endswith(".toml") else _JSON
    _, encoding, bom, newline = decode(data or b"")
    try:
        text = (data or b"")[len(bom) :].decode(encoding)
        # Work in LF where every line can be put back as it was.
        newline = newline if text.count(newline) == text.count("\n") else "\n"
        text = text.replace(newline, "\n")
        settings = syntax.parse(text)
    except (ValueError, RecursionError) as error:
        raise UnusableSettings(f"not valid {syntax.name} ({error}); repair it and run this again") from error
    if not isinstance(settings, dict):
        raise UnusableSettings("should hold one JSON object")

    wanted = copy.deepcopy(settings)
    change(wanted)
    if wanted == settings:
        return data
    if data is not None and not (os.stat(path).st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise UnusableSettings("it is read-only")
    text = syntax.respell(text, wanted)
    if not _holds(syntax.parse, text, wanted):
        raise UnusableSettings("memsearch cannot edit this layout safely; docs/agents/ shows the entry to edit by hand")
    if text.strip() in ("", "{}") and not os.path.islink(path):
        return None
    return bom + text.replace("\n", newline).encode(encoding)


def _holds(parse: Callable[[str], Settings], text: str, wanted: Settings) -> bool:
    try:
        # TOML keeps a bare `[mcp_servers]` line after its last server has gone.
        found = {key: value for key, value in parse(text).items() if key in wanted or value != {}}
    except ValueError:
        return False
    return found == wanted
