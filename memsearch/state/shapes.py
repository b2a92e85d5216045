"""Convert between JSON values and typed ones, checking their types.

A type is `str`, `int`, `float`, `bool`, `None`, a `Literal`, `Any`, a union, a `list`, `tuple`, `set`, `frozenset` or
`dict[str, ...]` of these, or a dataclass or `NamedTuple` with such fields. A field at its default is left out.
"""

import json
from collections.abc import Callable
from functools import cache, partial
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
Reader = Callable[[Any], Any]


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


@cache
def _reader(kind: Any) -> Reader:
    """`from_json` for one type, which is taken apart once: a query may read hundreds of rows."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return lambda value: value
    if origin is Literal:
        return partial(_one_of, arguments)
    parts = [_reader(argument) for argument in arguments if argument is not ...]
    if origin in (Union, UnionType):
        return lambda value: None if value is None and NoneType in arguments else _first_that_fits(parts, value)
    if origin is dict:
        return lambda value: {key: _part(parts[1], item, key) for key, item in _of_type(dict, value).items()}
    if origin is tuple and arguments[-1] is not ...:
        return partial(_fixed_tuple, parts)
    if origin in (list, tuple, set, frozenset):
        return lambda value: origin([_part(parts[0], item, at) for at, item in enumerate(_of_type(list, value))])
    if _has_fields(kind):
        return partial(_instance, kind)
    if kind in _JSON_NAMES:
        return partial(_of_type, kind)
    raise TypeError(f"JSON cannot hold {kind}")


def _part(read: Reader, value: Any, key: str | int) -> Any:
    try:
        return read(value)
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


def _first_that_fits(readers: list[Reader], value: Any) -> Any:
    errors = []
    for read in readers:
        try:
            return read(value)
        except ShapeError as error:
            errors.append(error)
    raise errors[0]


def _fixed_tuple(readers: list[Reader], value: Any) -> tuple[Any, ...]:
    if len(_of_type(list, value)) != len(readers):
        raise ShapeError(f"should have {len(readers)} items, not {len(value)}")
    return tuple(_part(read, value[at], at) for at, read in enumerate(readers))


def _instance(kind: Any, stored: Any) -> Any:
    readers, plain, required = _fields(kind)
    if not required <= _of_type(dict, stored).keys():
        raise ShapeError(f"has no {json.dumps(min(required - stored.keys()))}")
    values = {
        name: value if type(value) in plain[name] else _part(readers[name], value, name)
        for name, value in stored.items()
        if name in readers
    }
    return kind(**values)


@cache
def _fields(kind: Any) -> tuple[dict[str, Reader], dict[str, tuple[Any, ...]], set[str]]:
    """Each field's reader, the types of its values that need none, and the fields that have no default."""
    hints = field_types(kind)
    plain = {name: get_args(hint) if isinstance(hint, UnionType) else (hint,) for name, hint in hints.items()}
    return {name: _reader(hint) for name, hint in hints.items()}, plain, hints.keys() - _defaults(kind).keys()


def _has_fields(kind: type) -> bool:
    return any(hasattr(kind, sign) for sign in ("_fields", "__dataclass_fields__"))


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
