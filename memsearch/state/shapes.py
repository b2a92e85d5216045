"""Between JSON values and typed ones.

A type is `str`, `int`, `float`, `bool`, `None`, a `Literal`, `Any`, a union, a `list`, `tuple`, `set`, `frozenset` or
`dict[str, ...]` of these, or a dataclass or `NamedTuple` with such fields. A field at its default is left out.
"""

import json
from collections.abc import Callable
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
    typed: T = _reader(kind)(value)
    return typed


def to_json(value: Any, before: Any = None) -> Any:
    """The reverse of `from_json`. Keys in `before`, the stored value, that its class does not know are carried over."""
    before = before if isinstance(before, dict) else {}
    kind: type = type(value)
    if _has_fields(kind):
        names, defaults = field_types(kind), _defaults(kind)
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
    types = field_types(kind)
    if missing := types.keys() - stored.keys() - _defaults(kind).keys():
        raise ShapeError(f"has no {json.dumps(min(missing))}")
    return kind(**{name: _part(types[name], stored[name], name) for name in types if name in stored})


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
