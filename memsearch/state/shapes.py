"""Convert between JSON values and typed ones, checking their types.

A type is `str`, `int`, `float`, `bool`, `None`, a `Literal`, `Any`, a union, a `list`, `tuple`, `set`, `frozenset` or
`dict[str, ...]` of these, or a dataclass or `NamedTuple` with such fields. A field at its default is left out.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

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


class ShapeError(ValueError):
    """A JSON value does not have the type that was asked for."""

    def __init__(self, complaint: str) -> None:
        super().__init__(complaint)
        self.keys: list[str | int] = []

    def __str__(self) -> str:
        return f"{''.join(f'[{json.dumps(key)}]' for key in self.keys) or 'the value'} {self.args[0]}"


def from_json(kind: Callable[..., T], value: object) -> T:
    """What `json.load` gave, as the type `kind`. Raises `ShapeError`."""
    typed: T = _typed(kind, value)
    return typed


def to_json(value: Any) -> Any:
    """The reverse of `from_json`."""
    kind: type = type(value)
    if _has_fields(kind):
        names, defaults = field_types(kind), _defaults(kind)
        changed = (name for name in names if name not in defaults or getattr(value, name) != defaults[name])
        return {name: to_json(getattr(value, name)) for name in changed}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [to_json(item) for item in sorted(value)]
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value


def to_cell(value: object) -> str | bytes | None:
    """For SQLite: text as it is, and any other value as JSON."""
    if not isinstance(value, str):
        return None if value is None else json.dumps(to_json(value))
    try:
        return value.encode().decode()
    except UnicodeEncodeError:
        # SQLite's text is UTF-8, and a file's name need not be.
        return value.encode("utf-8", "surrogatepass")


def from_cell(cell: str | bytes) -> str:
    return cell.decode("utf-8", "surrogatepass") if isinstance(cell, bytes) else cell


def _typed(kind: Any, value: Any) -> Any:
    if kind in _JSON_NAMES:
        return _of_type(kind, value)
    if kind in (Any, object):
        return value
    if _has_fields(kind):
        return _instance(kind, _of_type(dict, value))
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        if value not in parts:
            raise ShapeError(f"should be {' or '.join(map(json.dumps, parts))}")
        return value
    if origin in (Union, UnionType):
        return value if type(value) in parts else _first_that_fits(parts, value)
    if origin is dict:
        return {key: _part(parts[1], item, key) for key, item in _of_type(dict, value).items()}
    if origin not in (list, tuple, set, frozenset):
        raise TypeError(f"JSON cannot hold {kind}")
    size = len(_of_type(list, value))
    kinds = parts if origin is tuple and parts[-1] is not ... else parts[:1] * size
    if size != len(kinds):
        raise ShapeError(f"should have {len(kinds)} items, not {size}")
    return origin(map(_part, kinds, value, range(size)))


def _part(kind: Any, value: Any, key: str | int) -> Any:
    try:
        return value if type(value) is kind else _typed(kind, value)
    except ShapeError as error:
        error.keys.insert(0, key)
        raise


def _of_type(kind: type, value: Any) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ShapeError(f"should be {_JSON_NAMES[kind]}, not {_JSON_NAMES.get(type(value), repr(value))}")
    return value


def _first_that_fits(kinds: tuple[Any, ...], value: Any) -> Any:
    """If none does, the complaint is about the first."""
    for kind in kinds:
        with suppress(ShapeError):
            return _typed(kind, value)
    return _typed(kinds[0], value)


def _instance(kind: Any, stored: dict[str, Any]) -> Any:
    hints = field_types(kind)
    if missing := hints.keys() - _defaults(kind).keys() - stored.keys():
        raise ShapeError(f"has no {json.dumps(min(missing))}")
    return kind(**{name: _part(hints[name], value, name) for name, value in stored.items() if name in hints})


def _has_fields(kind: type) -> bool:
    return hasattr(kind, "_fields") or hasattr(kind, "__dataclass_fields__")


@cache
def field_types(kind: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if get_origin(hint) is not ClassVar}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    if issubclass(kind, tuple):
        return dict(kind._field_defaults)
    from dataclasses import MISSING, fields

    made = {field.name: field.default_factory() for field in fields(kind) if field.default_factory is not MISSING}
    return made | {field.name: field.default for field in fields(kind) if field.default is not MISSING}
