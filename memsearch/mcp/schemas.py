"""A function as an MCP tool: its signature gives the schema, and checks the arguments of each call."""

import inspect
import json
from collections.abc import Callable, Mapping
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
        try:
            typed = from_json(self.kind, value)
        except ShapeError as error:
            raise MemsearchError(f"{self.name}: {error}") from error
        if "minimum" in self.schema and typed < self.schema["minimum"]:
            raise MemsearchError(f"{self.name}: the value should be at least {self.schema['minimum']}")
        if "maximum" in self.schema and typed > self.schema["maximum"]:
            raise MemsearchError(f"{self.name}: the value should be at most {self.schema['maximum']}")
        return typed


class Tool:
    """`effect` tells the host whether to ask the user before a call."""

    def __init__(self, function: Callable[..., str], effect: Literal["reads", "adds", "replaces"]) -> None:
        self.name, self.effect, self._function = function.__name__, effect, function
        self._arguments = {name: _Argument.of(one) for name, one in inspect.signature(function).parameters.items()}
        self._required = [name for name, argument in self._arguments.items() if argument.is_required]

    def listing(self) -> dict[str, Any]:
        schema = {"type": "object", "properties": {name: one.schema for name, one in self._arguments.items()}}
        hints = {"readOnlyHint": self.effect == "reads", "openWorldHint": False}
        return {
            "name": self.name,
            "description": " ".join((self._function.__doc__ or "").split()),
            "inputSchema": schema | {"required": self._required} if self._required else schema,
            "annotations": hints if self.effect == "reads" else hints | {"destructiveHint": self.effect == "replaces"},
        }

    def call(self, arguments: Mapping[str, object]) -> str:
        # To ignore an unknown argument would let a misspelt `scope` write to the wrong store.
        if unknown := [name for name in arguments if name not in self._arguments]:
            known = ", ".join(self._arguments)
            raise MemsearchError(f"{self.name} has no argument {unknown[0][:80]!r}; it takes {known}")
        # Some models fill in every argument, with null or "" for those that they do not mean.
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        if missing := [name for name in self._required if name not in given]:
            raise MemsearchError(f"{self.name} needs {' and '.join(f'`{name}`' for name in missing)}")
        return self._function(**{name: self._arguments[name].checked(value) for name, value in given.items()})
