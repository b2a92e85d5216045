"""Where memsearch keeps its own files, and what the user set in `config.toml`.

Paths are plain strings here and on the rest of the query path: importing pathlib costs a sixth of a query's budget.
"""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from memsearch.errors import MemsearchError, cause
from memsearch.model import KINDS, SCOPES

CONFIG_VERSION = 1
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def folder_from_environment(variable: str, *default: str) -> str:
    """The folder that a variable names, else one below home. As in XDG, a relative value does not count."""
    value = os.path.expanduser(os.environ.get(variable, ""))
    return os.path.normpath(value) if os.path.isabs(value) else os.path.join(home_folder(), *default)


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
    def own_store(self) -> str:
        return os.path.join(self.data, "memory")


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


# Each setting's type, or the tuple of values that it may take. A `list` holds strings.
_TABLES: dict[str, dict[str, Any]] = {
    "search": {"semantic": bool, "model": str},
    "dream": {"report_only": list},
    "distill": {"target": str, "min_projects": int, "opt_out": list},
}
# The tables are checked apart, and are here to be named when a key is misspelt.
_TOP_LEVEL = {"version": (CONFIG_VERSION,), "include": list, "exclude": list, **_TABLES, "layout": list}
_LAYOUT = {
    "name": str,
    "folder": str,
    "files": list,
    "kind": KINDS,
    "scope": SCOPES,
    "split": ("auto", "section", "file"),
    "editable": bool,
}
_BACKSLASHES = "put a path that has backslashes in single quotes"
_TYPE_NAMES = {bool: "true or false", str: "a string", int: "a whole number", list: "a list of strings"}


def load_config() -> Config:
    folders = Folders.from_environment()
    path = folders.config_file
    if not os.path.lexists(path):
        return Config(folders)

    import tomllib

    from memsearch.text.decoding import decode

    try:
        with open(path, "rb") as file:
            settings = _settings(tomllib.loads("\n".join(decode(file.read()).lines)))
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except ValueError as error:
        is_escape = isinstance(error, tomllib.TOMLDecodeError) and ("hex value" in str(error) or "\\" in str(error))
        raise MemsearchError(f"{path}: {error}{f'; {_BACKSLASHES}' if is_escape else ''}") from error
    except RecursionError as error:
        raise MemsearchError(f"{path}: nested too deeply") from error
    if "target" in settings:
        settings["target"] = os.path.normpath(os.path.join(folders.config, os.path.expanduser(settings["target"])))
    return Config(folders, **settings)


def _settings(document: dict[str, Any]) -> dict[str, Any]:
    layouts = document.pop("layout", [])
    if not isinstance(layouts, list):
        raise ValueError("write each layout under [[layout]]")
    settings: dict[str, Any] = {"layouts": tuple(_checked(layout, _LAYOUT, "layout.") for layout in layouts)}
    if not all({"name", "folder"} <= layout.keys() for layout in settings["layouts"]):
        raise ValueError("every [[layout]] needs a name and a folder")
    for name, schema in _TABLES.items():
        settings |= _checked(document.pop(name, {}), schema, f"{name}.")
    settings |= _checked(document, _TOP_LEVEL, "")
    settings.pop("version", None)
    if settings.get("min_projects", 2) < 2:
        raise ValueError("distill.min_projects must be 2 or more")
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
        elif type(value) is not expected or (expected is list and not all(isinstance(item, str) for item in value)):
            raise ValueError(f"{prefix}{key} must be {_TYPE_NAMES[expected]}")
        for text in map(str, value if isinstance(value, list) else [value]):
            if not text.strip():
                raise ValueError(f"{prefix}{key} must not hold an empty string")
            if min(text) < " ":
                raise ValueError(f"{prefix}{key} holds a control character; {_BACKSLASHES}")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
