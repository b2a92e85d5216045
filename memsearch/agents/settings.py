"""Other tools' settings files: read one, and work out its new bytes without disturbing the rest."""

import copy
import json
import os
import re
import stat
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

import tomlkit

from memsearch.edits.disk import ChangedError, replace_file
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.text.decoding import decode

Settings = dict[str, Any]

SERVER_NAME = "memsearch"
TOML_SERVERS = "mcp_servers"

# One that is never closed matches too, so that the text is read once. The JSON parser then rejects it.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*[\s\S]*?\*/|(/\*[\s\S]*)')
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()
_OWN_HEADER = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*["']?memsearch["']?\s*[\].]""")


class Rewrite(NamedTuple):
    """One part of a set-up, as its file before and after. None stands for no file."""

    part: str
    path: str
    before: bytes | None
    after: bytes | None
    detail: str = ""
    """memsearch's own lines, and nothing else of the file."""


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


def changed_settings(path: str, before: bytes | None, change: Callable[[Settings], None]) -> bytes | None:
    """What the file becomes once `change` has altered its settings in place. A file left with nothing in it goes."""
    try:
        return _changed(path, before, change)
    except UnusableSettings as error:
        raise MemsearchError(f"{path}: {error}; nothing was changed") from error


def save(rewrite: Rewrite) -> list[Problem]:
    """Written as memory is, but not journalled: the journal would copy the file's API keys, and `log` print them."""
    try:
        return replace_file(os.path.realpath(rewrite.path), rewrite.before, rewrite.after, mode=0o600)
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
    is_toml = path.endswith(".toml")
    parse, respell = (tomllib.loads, _respell_toml) if is_toml else (parse_json, respell_json)
    _, encoding, bom, newline = decode(data or b"")
    try:
        text = (data or b"")[len(bom) :].decode(encoding)
        # Work in LF where every line can be put back as it was.
        newline = newline if text.count(newline) == text.count("\n") else "\n"
        text = text.replace(newline, "\n")
        settings = parse(text)
    except (ValueError, RecursionError) as error:
        syntax = "TOML" if is_toml else "JSON"
        raise UnusableSettings(f"not valid {syntax} ({error}); repair it and run this again") from error
    if not isinstance(settings, dict):
        raise UnusableSettings("should hold one JSON object")

    wanted = copy.deepcopy(settings)
    change(wanted)
    if wanted == settings:
        return data
    if os.path.exists(path) and not (os.stat(path).st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise UnusableSettings("it is read-only")
    text = respell(text, wanted)
    if not _holds(parse, text, wanted):
        raise UnusableSettings("memsearch cannot edit this layout safely; docs/agents.md says how to edit it by hand")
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


def _respell_toml(text: str, settings: Settings) -> str:
    """The text with these settings. Of Codex's servers only `memsearch` can change. The rest keeps its bytes."""
    server = settings.get(TOML_SERVERS, {}).get(SERVER_NAME)
    document: Any = tomlkit.parse(text)
    if document.get(TOML_SERVERS) == settings.get(TOML_SERVERS):
        _update_table(document, settings)
        return tomlkit.dumps(document)
    if isinstance(document.get(TOML_SERVERS), tomlkit.items.InlineTable):
        if server is None:
            del document[TOML_SERVERS][SERVER_NAME]
        else:
            document[TOML_SERVERS][SERVER_NAME] = server
        return tomlkit.dumps(document)
    # Set in place, tomlkit parts comments from their tables, and can pull later top-level keys into the new table.
    is_unended = bool(text) and not text.endswith("\n")
    text = _without_own_tables(text + "\n" * is_unended)
    if server is not None:
        text += "\n" * bool(text) + tomlkit.dumps({TOML_SERVERS: {SERVER_NAME: server}})
    return text.removesuffix("\n") if is_unended else text


def _update_table(table: Any, wanted: Settings) -> None:
    for key in table.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update_table(table[key], value)
        elif table.get(key) != value:
            table[key] = value


def _without_own_tables(text: str) -> str:
    """Comments stay, since one at the end of a table is usually about the next."""
    kept: list[str] = []
    blanks: list[str] = []
    inside = False
    for line in re.findall(r".*\n|.+", text):
        if line.lstrip().startswith("["):
            inside = bool(_OWN_HEADER.match(line))
        if not line.strip():
            blanks.append(line)
        elif inside and not line.lstrip().startswith("#"):
            kept, blanks = kept + blanks[:-1], []
        else:
            kept, blanks = [*kept, *blanks, line], []
    return "".join(kept + blanks)


def parse_json(text: str) -> Any:
    """Comments are allowed, as they are by Gemini CLI and Cursor. An empty file is an empty object."""
    return json.loads(_without_comments(text)) if text.strip() else {}


def respell_json(text: str, settings: Settings) -> str:
    """The text, changed as little as it takes to hold these settings. Layout, key order and comments stay."""
    text = text if text.strip() else "{}\n"
    editor = _JsonEditor(text)
    start = editor.skip_space(0)
    end = editor.value_at(start)[1]
    return text[:start] + editor.respell(start, settings, depth=0) + text[end:]


def _without_comments(text: str) -> str:
    """Every position stays, so that spans and error lines still fit the text."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or match[2] or re.sub(r"[^\n]", " ", match[0]), text)


class _Member(NamedTuple):
    """One item of an array, or one key and its value."""

    key: str | None
    value: Any
    value_start: int
    before: str
    """From the previous comma or bracket to the member."""
    label: str
    after: str
    """From the value to the next comma or bracket."""


class _JsonEditor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._bare = _without_comments(text)
        indented = re.search(r'\n([ \t]+)"', self._bare)
        self._indent = indented[1] if indented else "  "

    def skip_space(self, position: int) -> int:
        space = _SPACE.match(self._bare, position)
        return space.end() if space else position

    def value_at(self, start: int) -> tuple[Any, int]:
        return _DECODER.raw_decode(self._bare, start)

    def respell(self, start: int, wanted: Any, depth: int) -> str:
        value, end = self.value_at(start)
        if value == wanted:
            return self._text[start:end]
        if not (value and wanted and isinstance(value, dict | list) and type(value) is type(wanted)):
            return self._spell(wanted, depth)

        members = self._members(start)
        missing = list(wanted.items()) if isinstance(wanted, dict) else [(None, item) for item in wanted]
        pieces, comments = [], ""
        for member in members:
            if (partner := _partner(member, missing, paired=len(members) == len(wanted))) is None:
                comments = _joined(comments, member.before.rstrip())
                continue
            spelled = self.respell(member.value_start, missing.pop(partner)[1], depth + 1)
            after = "" if member is members[-1] else member.after
            pieces.append(_joined(comments, member.before) + member.label + spelled + after)
            comments = ""

        tail = _joined(comments, members[-1].after)
        for key, item in missing:
            label = "" if key is None else f"{json.dumps(key)}: "
            closing_comment, tail = tail.rstrip(), tail[len(tail.rstrip()) :]
            pieces.append(f"{closing_comment}\n{self._indent * (depth + 1)}{label}{self._spell(item, depth + 1)}")
        return self._text[start] + ",".join(pieces) + tail + self._text[end - 1]

    def _spell(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", "\n" + self._indent * depth)

    def _members(self, opening: int) -> list[_Member]:
        members, separator = [], opening
        while self._bare[separator] not in "]}":
            start = value_start = self.skip_space(separator + 1)
            key = None
            if self._bare[opening] == "{":
                key, key_end = self.value_at(start)
                value_start = self.skip_space(self.skip_space(key_end) + 1)
            value, end = self.value_at(value_start)
            before, separator = self._text[separator + 1 : start], self.skip_space(end)
            label, after = self._text[start:value_start], self._text[end:separator]
            members.append(_Member(key, value, value_start, before, label, after))
        return members


def _partner(member: _Member, missing: list[tuple[Any, Any]], *, paired: bool) -> int | None:
    """Which of the wanted members this one becomes. Arrays keep their order, and match by place if equally long."""
    if member.key is not None:
        return next((place for place, (key, _) in enumerate(missing) if key == member.key), None)
    return 0 if missing and (paired or missing[0][1] == member.value) else None


def _joined(comments: str, following: str) -> str:
    """A `//` comment runs to the end of its line, and must not swallow what follows."""
    return comments + ("\n" if comments and not following.startswith("\n") else "") + following
