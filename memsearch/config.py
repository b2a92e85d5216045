"""Where memsearch keeps its own files, and what the user set in `config.toml`.

Paths are plain strings here and on the rest of the query path: importing pathlib costs a sixth of a query's budget.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from memsearch.errors import MemsearchError, cause

CONFIG_VERSION = 1
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
AGENT_JUDGES = ("claude", "codex", "gemini")

# A hook asks for the home folder dozens of times.
_resolved: Callable[[str], str] = cache(os.path.realpath)


def home_folder() -> str:
    return _resolved(os.path.expanduser("~"))


def folder_from_environment(variable: str, *default: str) -> str:
    """The folder that a variable names, else one below home. As in XDG, a relative value does not count."""
    value = os.path.expanduser(os.environ.get(variable, ""))
    return os.path.normpath(value) if os.path.isabs(value) else os.path.join(home_folder(), *default)


def find_program(name: str) -> str | None:
    """Like `shutil.which`, but never in the current folder, which may be a stranger's clone.

    A relative entry of PATH would lead there, and so would any search by name on Windows.
    """
    import shutil

    places = filter(os.path.isabs, os.get_exec_path())
    paths = [name] if os.path.isabs(name) else [os.path.join(place, name) for place in places]
    return next(filter(None, map(shutil.which, paths)), None)


def private_opener(path: str, flags: int) -> int:
    """For `open`: a file that it creates is the user's alone to read."""
    return os.open(path, flags, 0o600)


def make_private_folder(path: str) -> None:
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot create this folder: {cause(error)}") from error


class Folders(NamedTuple):
    """`cache` holds what can be rebuilt, `state` what cannot, and `data` memsearch's own Markdown store."""

    config: str
    cache: str
    state: str
    data: str

    @classmethod
    def from_environment(cls) -> "Folders":
        if single := os.environ.get("MEMSEARCH_HOME"):
            return cls(*[os.path.abspath(os.path.expanduser(single))] * 4)
        bases = (
            folder_from_environment("XDG_CONFIG_HOME", ".config"),
            folder_from_environment("XDG_CACHE_HOME", ".cache"),
            folder_from_environment("XDG_STATE_HOME", ".local", "state"),
            folder_from_environment("XDG_DATA_HOME", ".local", "share"),
        )
        return cls(*(os.path.join(base, "memsearch") for base in bases))

    @property
    def config_file(self) -> str:
        return os.path.join(self.config, "config.toml")

    @property
    def report_file(self) -> str:
        return os.path.join(self.cache, "report.html")

    @property
    def own_store(self) -> str:
        return os.path.join(self.data, "memory")


class JudgeConfig(NamedTuple):
    """`use` is one of `AGENT_JUDGES`, a URL, or the words of a command."""

    use: str | tuple[str, ...]
    model: str | None = None
    arguments: tuple[str, ...] = ()
    key_variable: str | None = None
    key_file: str | None = None
    budget: int = 200_000
    sheet: int | None = None
    timeout: int = 600
    check: bool = True


class Config(NamedTuple):
    folders: Folders
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    layouts: tuple[Mapping[str, Any], ...] = ()
    semantic: bool = False
    model: str = DEFAULT_MODEL
    report_only: tuple[str, ...] = ()
    target: str | None = None
    min_projects: int = 2
    opt_out: tuple[str, ...] = ()
    personal: bool = False
    judge: JudgeConfig | None = None


_ANY = 1 << 63
# Earlier releases counted a judge's budget in pairs of entries.
_CHARACTERS_IN_A_PAIR = 1_000
# Each setting's type, or the tuple or range of values that it may take. A `list` holds strings.
_TABLES: dict[str, dict[str, Any]] = {
    "search": {"semantic": bool, "model": str},
    "context": {"personal": bool},
    "dream": {"report_only": list},
    "distill": {"target": str, "min_projects": range(2, _ANY), "opt_out": list},
}
# The tables are checked apart, and are here to be named when a key is misspelt.
_TOP_LEVEL = {"version": (CONFIG_VERSION,), "include": list, "exclude": list, **_TABLES, "judge": dict, "layout": list}
_JUDGE = {
    "use": str,
    "model": str,
    "arguments": list,
    "key_variable": str,
    "key_file": str,
    "budget": range(_ANY),
    "sheet": range(1, _ANY),
    "max_pairs": range(_ANY),
    "timeout": range(1, 86_401),
    "check": bool,
}
_LAYOUT = {
    "name": str,
    "folder": str,
    "files": list,
    "kind": str,
    "scope": str,
    "split": ("auto", "section", "file"),
    "editable": bool,
}
_BACKSLASHES = "put a path that has backslashes in single quotes"
_TYPE_NAMES = {bool: "true or false", str: "a string", list: "a list of strings"}


def load_config() -> Config:
    folders = Folders.from_environment()
    path = folders.config_file
    if not os.path.lexists(path):
        return Config(folders)

    try:
        with open(path, "rb") as file:
            return Config(folders, **_settings(_document(file.read(), folders), folders))
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except ValueError as error:
        raise MemsearchError(f"{path}: {error}") from error
    except RecursionError as error:
        raise MemsearchError(f"{path}: nested too deeply") from error


def _document(data: bytes, folders: Folders) -> dict[str, Any]:
    """The parsed file. Decoding it and loading tomllib would double the time of a hook, so a copy is kept as JSON."""
    copy, source = os.path.join(folders.cache, "config.json"), data.hex()
    with suppress(OSError, ValueError, LookupError, TypeError), open(copy, "rb") as saved:
        return dict(json.load(saved)[source])

    import tomllib

    from memsearch.text.decoding import decode

    try:
        document = tomllib.loads("\n".join(decode(data).lines))
    except tomllib.TOMLDecodeError as error:
        is_escape = "hex value" in str(error) or "\\" in str(error)
        raise ValueError(f"{error}; {_BACKSLASHES}" if is_escape else error) from error
    # A copy that is half written, or missing, is only parsed again.
    with suppress(OSError, TypeError, MemsearchError):
        make_private_folder(folders.cache)
        with open(copy, "w", encoding="ascii", opener=private_opener) as file:
            json.dump({source: document}, file)
    return document


def judge_config(table: object, folders: Folders) -> JudgeConfig:
    """The `[judge]` table, checked. Raises `ValueError`."""
    is_command = isinstance(table, dict) and isinstance(table.get("use"), list)
    settings = _checked(table, _JUDGE | {"use": list} if is_command else _JUDGE, "judge.")
    use = settings.get("use", "")
    if not (use if is_command else use in AGENT_JUDGES or is_url(use)):
        raise ValueError(f"judge.use must be {', '.join(AGENT_JUDGES)}, a URL, or a command as a list of words")
    if not settings.get("key_variable", "KEY").isidentifier():
        raise ValueError("judge.key_variable must be the name of an environment variable, not the key itself")
    if "max_pairs" in settings:
        settings.setdefault("budget", settings.pop("max_pairs") * _CHARACTERS_IN_A_PAIR)
    if "key_file" in settings:
        settings["key_file"] = _path(settings["key_file"], folders)
    return JudgeConfig(**settings)


def is_url(text: str) -> bool:
    """Of a server, and with no password in it."""
    return bool(
        re.fullmatch(r"https?://(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])(?::\d{1,5})?(?:/[!-~]*)?", text, re.ASCII)
    )


def _path(written: str, folders: Folders) -> str:
    return os.path.normpath(os.path.join(folders.config, os.path.expanduser(written)))


def _settings(document: dict[str, Any], folders: Folders) -> dict[str, Any]:
    layouts = document.pop("layout", [])
    if not isinstance(layouts, list):
        raise ValueError("write each layout under [[layout]]")
    settings: dict[str, Any] = {"layouts": tuple(_checked(layout, _LAYOUT, "layout.") for layout in layouts)}
    if not all({"name", "folder"} <= layout.keys() for layout in settings["layouts"]):
        raise ValueError("every [[layout]] needs a name and a folder")
    for name, schema in _TABLES.items():
        settings |= _checked(document.pop(name, {}), schema, f"{name}.")
    if (judge := document.pop("judge", {})) != {}:
        settings["judge"] = judge_config(judge, folders)
    settings |= _checked(document, _TOP_LEVEL, "")
    settings.pop("version", None)
    if "target" in settings:
        settings["target"] = _path(settings["target"], folders)
    return settings


def _checked(table: object, schema: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{prefix.rstrip('.')} must be a table")
    for key, value in table.items():
        expected = schema.get(key)
        if expected is None:
            raise ValueError(f"unknown setting {prefix}{key}; known here: {', '.join(schema)}")
        if isinstance(expected, tuple):
            if value not in expected:
                raise ValueError(f"{prefix}{key} must be one of: {', '.join(map(str, expected))}")
        elif isinstance(expected, range):
            if type(value) is not int or value not in expected:
                limit = "or more" if expected.stop == _ANY else f"to {expected[-1]}"
                raise ValueError(f"{prefix}{key} must be a whole number, {expected.start} {limit}")
        elif type(value) is not expected or (expected is list and not all(isinstance(item, str) for item in value)):
            raise ValueError(f"{prefix}{key} must be {_TYPE_NAMES[expected]}")
        for text in map(str, value if isinstance(value, list) else [value]):
            if not text.strip():
                raise ValueError(f"{prefix}{key} must not hold an empty string")
            if min(text) < " ":
                raise ValueError(f"{prefix}{key} holds a control character; {_BACKSLASHES}")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
