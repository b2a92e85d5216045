"""A function as an MCP tool: its signature gives the schema, and checks the arguments of each call."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from memsearch.errors import MemsearchError
from memsearch.state import ShapeError, from_json

_JSON_TYPES: dict[object, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    list[str]: {"type": "array", "items": {"type": "string"}},
    dict[str, str]: {"type": "object", "additionalProperties": {"type": "string"}},
    # Its items are checked one by one later, so that a bad one does not spoil the rest.
    list[object]: {"type": "array"},
}


def about(description: str | None = None, **keywords: object) -> dict[str, object]:
    """More of an argument's JSON Schema, for `Annotated`. An `enum` is left for the operation itself to check."""
    return {"description": description, **keywords} if description else keywords


class _Argument(NamedTuple):
    name: str
    kind: Any
    schema: dict[str, Any]
    is_required: bool

    @classmethod
    def of(cls, parameter: inspect.Parameter) -> "_Argument":
        kind, default = parameter.annotation, parameter.default
        kind, keywords = get_args(kind) if get_origin(kind) is Annotated else (kind, {})
        # An optional argument is listed by its own type: a union with null is longer, and some hosts misread it.
        kind = get_args(kind)[0] if get_origin(kind) is UnionType else kind
        schema = _JSON_TYPES[kind] | keywords
        is_required = default is parameter.empty
        return cls(
            parameter.name, kind, schema if is_required or not default else schema | {"default": default}, is_required
        )

    def checked(self, value: object) -> object:
        if isinstance(value, str) and self.kind is not str:
            # Some models quote every value, numbers and objects too.
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, str) and self.kind == list[str]:
            value = [value]
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        if self.kind == list[object]:
            return value if isinstance(value, list) else [value]
        try:
            typed = from_json(self.kind, value)
        except ShapeError as error:
            raise MemsearchError(f"{self.name}: {error}") from error
        if "minimum" in self.schema and typed < self.schema["minimum"]:
            raise MemsearchError(f"{self.name}: the value should be at least {self.schema['minimum']}")
        if "maximum" in self.schema and typed > self.schema["maximum"]:
            raise MemsearchError(f"{self.name}: the value should be at most {self.schema['maximum']}")
        return typed


class Signature:
    """A function's parameters, as a JSON object."""

    def __init__(self, function: Callable[..., object], name: str) -> None:
        self._name = name
        self._arguments = {key: _Argument.of(one) for key, one in inspect.signature(function).parameters.items()}
        self._required = [key for key, argument in self._arguments.items() if argument.is_required]
        self.schema = {"type": "object", "properties": {key: one.schema for key, one in self._arguments.items()}} | (
            {"required": self._required} if self._required else {}
        )

    def checked(self, arguments: object) -> dict[str, Any]:
        known = ", ".join(self._arguments) or "none"
        if not isinstance(arguments, dict):
            raise MemsearchError(f"{self._name} should be an object; it takes {known}")
        # To ignore an unknown argument would let a misspelt `scope` write to the wrong store.
        if unknown := [key for key in arguments if key not in self._arguments]:
            raise MemsearchError(f"{self._name} has no argument {unknown[0][:80]!r}; it takes {known}")
        # Some models fill in every argument, with null or "" for those that they do not mean.
        given = {key: value for key, value in arguments.items() if value not in (None, "")}
        if missing := [key for key in self._required if key not in given]:
            raise MemsearchError(f"{self._name} needs {' and '.join(f'`{key}`' for key in missing)}")
        return {key: self._arguments[key].checked(value) for key, value in given.items()}


class Tool:
    """`effect` tells the host whether to ask the user before a call."""

    def __init__(self, function: Callable[..., str], effect: Literal["reads", "adds", "replaces"]) -> None:
        self.name, self._effect, self._function = function.__name__, effect, function
        self._signature = Signature(function, self.name)

    def listing(self) -> dict[str, Any]:
        hints = {"readOnlyHint": self._effect == "reads", "openWorldHint": False}
        return {
            "name": self.name,
            "description": " ".join((self._function.__doc__ or "").split()),
            "inputSchema": self._signature.schema,
            "annotations": hints if self._effect == "reads" else hints | {"destructiveHint": self._effect != "adds"},
        }

    def call(self, arguments: object) -> str:
        return self._function(**self._signature.checked(arguments))
