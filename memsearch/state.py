"""Small durable records, such as the project registry: typed, versioned JSON files in the state folder.

    @dataclass
    class Redirects(Record, name="redirects"):          # redirects.json
        ids: dict[str, str] = field(default_factory=dict)

    Redirects.read(folders).ids
    with Redirects.update(folders) as redirects:
        redirects.ids[old] = new

A field may hold `str`, `int`, `float`, `bool`, `None`, a `Literal`, `Any`, a union, a `list`, `tuple`, `set`,
`frozenset` or `dict[str, ...]` of these, or another dataclass or `NamedTuple`. Fields at their default are not
stored, and keys that the class does not know are kept.

Importing `dataclasses` takes a quarter of a query's time. So a record that queries read leaves out the decorator, and
writes `ids: dict[str, str] = {}`: each instance gets its own copy of such a default.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.errors import MemsearchError, cause
from memsearch.paths import rename

STATE_VERSION = 1
_LOCK_WAIT_SECONDS = 30
_JSON_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    NoneType: "null",
    list: "a list",
    dict: "an object",
}

T = TypeVar("T")


class Record:
    """The base of a class that is one state file. Each of its own fields needs a default."""

    _file_name: ClassVar[str]

    def __init_subclass__(cls, *, name: str) -> None:
        cls._file_name = f"{name}.json"

    def __init__(self, **values: Any) -> None:
        kind: type = type(self)
        for name, default in _defaults(kind).items():
            setattr(self, name, values.get(name, default.copy() if isinstance(default, dict | list | set) else default))

    @classmethod
    def path(cls, folders: Folders) -> str:
        return os.path.join(folders.state, cls._file_name)

    @classmethod
    def read(cls, folders: Folders) -> Self:
        """The record, or an empty one. A damaged or newer file is an error, so that it is never written over."""
        return cls._checked(cls.path(folders), _load(cls.path(folders)))

    @classmethod
    @contextmanager
    def update(cls, folders: Folders) -> Iterator[Self]:
        """Yield the record to change in place, under a lock, and save it atomically if it changed."""
        path = cls.path(folders)
        with _locked(folders, path):
            before = _load(path)
            record = cls._checked(path, before)
            yield record
            if (after := to_json(record, before)) != before:
                # A mistake of ours must fail here, and not leave a file that no later command can read.
                from_json(cls, after)
                _save(path, {"version": STATE_VERSION, **after})

    @classmethod
    def _checked(cls, path: str, stored: dict[str, Any]) -> Self:
        try:
            return from_json(cls, stored)
        except ShapeError as error:
            raise MemsearchError(f"{path}: {error}; repair the file or move it away") from error


class ShapeError(ValueError):
    """A JSON value does not have the type that was asked for."""

    def __init__(self, complaint: str) -> None:
        super().__init__(complaint)
        self.keys: list[str | int] = []

    def __str__(self) -> str:
        return f"{''.join(f'[{json.dumps(key)}]' for key in self.keys) or 'the value'} {self.args[0]}"


def from_json(kind: Callable[..., T], value: object) -> T:
    """What `json.load` gave, as the type `kind`. Raises `ShapeError`."""
    typed: T = _reader(kind)(value)
    return typed


def to_json(value: Any, before: Any = None) -> Any:
    """The reverse of `from_json`. Keys in `before`, the stored value, that its class does not know are carried over."""
    before = before if isinstance(before, dict) else {}
    kind: type = type(value)
    if _has_fields(kind):
        names, defaults = _field_types(kind), _defaults(kind)
        changed = (name for name in names if name not in defaults or getattr(value, name) != defaults[name])
        unknown = {key: item for key, item in before.items() if key not in names}
        return {name: to_json(getattr(value, name), before.get(name)) for name in changed} | unknown
    if isinstance(value, dict):
        return {key: to_json(item, before.get(key)) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [to_json(item) for item in sorted(value)]
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return lambda value: value
    if origin is Literal:
        return lambda value: _one_of(arguments, value)
    if origin in (Union, UnionType):
        return lambda value: _first_that_fits(arguments, value)
    if origin is dict:
        return lambda value: {key: _part(arguments[1], item, key) for key, item in _of_type(dict, value).items()}
    if origin is tuple and arguments[-1] is not ...:
        return lambda value: _fixed_tuple(arguments, value)
    if origin in (list, tuple, set, frozenset):
        return lambda value: origin(_part(arguments[0], item, at) for at, item in enumerate(_of_type(list, value)))
    if _has_fields(kind):
        return lambda value: _instance(kind, _of_type(dict, value))
    if kind in _JSON_NAMES:
        return lambda value: _of_type(kind, value)
    raise TypeError(f"a record cannot hold {kind}")


def _part(kind: Any, value: Any, key: str | int) -> Any:
    # Most values are plain text, and the review queue has tens of thousands.
    if type(value) is kind:
        return value
    try:
        return _reader(kind)(value)
    except ShapeError as error:
        error.keys.insert(0, key)
        raise


def _of_type(kind: type, value: Any) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ShapeError(f"should be {_JSON_NAMES[kind]}, not {_JSON_NAMES.get(type(value), repr(value))}")
    return value


def _one_of(choices: tuple[Any, ...], value: Any) -> Any:
    if value not in choices:
        raise ShapeError(f"should be {' or '.join(map(json.dumps, choices))}")
    return value


def _first_that_fits(kinds: tuple[Any, ...], value: Any) -> Any:
    errors = []
    for kind in kinds:
        try:
            return _reader(kind)(value)
        except ShapeError as error:
            errors.append(error)
    raise errors[0]


def _fixed_tuple(kinds: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    if len(_of_type(list, value)) != len(kinds):
        raise ShapeError(f"should have {len(kinds)} items, not {len(value)}")
    return tuple(_part(kind, value[at], at) for at, kind in enumerate(kinds))


def _instance(kind: Any, stored: dict[str, Any]) -> Any:
    types = _field_types(kind)
    if missing := types.keys() - stored.keys() - _defaults(kind).keys():
        raise ShapeError(f"has no {json.dumps(min(missing))}")
    return kind(**{name: _part(types[name], stored[name], name) for name in types if name in stored})


def _has_fields(kind: type) -> bool:
    return any(hasattr(kind, sign) for sign in ("_file_name", "_fields", "__dataclass_fields__"))


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if get_origin(hint) is not ClassVar}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    if issubclass(kind, tuple):
        return dict(kind._field_defaults)
    if not hasattr(kind, "__dataclass_fields__"):
        return {name: getattr(kind, name) for name in _field_types(kind)}
    from dataclasses import MISSING, fields

    made = {field.name: field.default_factory() for field in fields(kind) if field.default_factory is not MISSING}
    return made | {field.name: field.default for field in fields(kind) if field.default is not MISSING}


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"{path}: not valid JSON ({error}); repair it or move it away") from error
    if not isinstance(stored, dict) or type(stored.get("version")) is not int:
        raise MemsearchError(f"{path}: not a memsearch record; repair it or move it away")
    if stored.pop("version") > STATE_VERSION:
        raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
    return stored


@contextmanager
def _locked(folders: Folders, path: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    make_private_folder(folders.state)
    try:
        lock = FileLock(f"{path}.lock", timeout=_LOCK_WAIT_SECONDS, mode=0o600).acquire()
    except Timeout as error:
        raise MemsearchError(f"{path}: another memsearch is busy with it; try again") from error
    except OSError as error:
        raise MemsearchError(f"{path}: cannot take its lock: {cause(error)}") from error
    with lock:
        yield


def _save(path: str, record: dict[str, Any]) -> None:
    draft = f"{path}.new"
    try:
        with open(draft, "w", encoding="utf-8", opener=private_opener) as file:
            json.dump(record, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        rename(draft, path)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot save: {cause(error)}") from error
