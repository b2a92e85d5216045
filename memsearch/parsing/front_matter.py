"""Read a file's YAML header, valid or not. Every value stays text, so `3.10` does not become 3.1."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_KEY = re.compile(r"""([ \t]*)["']?([\w][\w .-]{0,60}?)["']?[ \t]*+:(?:[ \t]++(.*))?$""")
_KNOWN_KEYS = frozenset(
    {"name", "title", "description", "type", "date", "created", "globs", "alwaysapply", "paths", "tags", "status"}
)
_PROSE_KEYS = frozenset({"name", "title", "description"})
_COMMENTED = re.compile(r"([^\s\[]+|\[[^\]]*\])\s+# .*")
# YAML would take these for a comment, a tag, an anchor or a collection, and `fixed in PR #12` would lose its end.
_LITERAL = re.compile(r"""(?:- )?+(?:[!&\[{]|[^"'].*\s#)""")
_LONGEST_HEADER = 300
# The loader takes quadratic time over deeply nested brackets.
_LONGEST_LOADED = 10_000


class FrontMatter(NamedTuple):
    """`length` counts lines, delimiters included. Keys are lower case, and nested keys are flattened."""

    length: int
    values: dict[str, str]
    error: str | None = None


NO_FRONT_MATTER = FrontMatter(0, {})


def read_front_matter(lines: list[str]) -> FrontMatter:
    """Stacked headers read as one, in which the first value of a key stands."""
    length, values, error = 0, dict[str, str](), None
    while span := _next_header(lines, length):
        header = lines[slice(*span)]
        found, problem = _values(header)
        if length and _KNOWN_KEYS.isdisjoint(found):
            break
        values.update({key: value for key, value in found.items() if key not in values})
        error = error or problem
        length = span[1] + 1
    return FrontMatter(length, values, error)


def _next_header(lines: list[str], position: int) -> tuple[int, int] | None:
    while position < len(lines) and not lines[position].strip():
        position += 1
    if position == len(lines) or lines[position].rstrip() != "---":
        return None
    start = position + 1
    for end in range(start, min(len(lines), start + _LONGEST_HEADER)):
        if lines[end].rstrip() in ("---", "..."):
            return (start, end) if _is_mapping(lines[start:end]) else None
    return None


def _is_mapping(header: list[str]) -> bool:
    """Two `---` rules around prose are not a header, even when the prose holds a colon."""
    content = [line for line in header if line.strip() and not line.startswith("#")]
    if not content or not (first := _KEY.match(content[0])):
        return False
    if first[2].lower() in _KNOWN_KEYS:
        return True
    return first[2][0].islower() and all(_KEY.match(line) or line[0] in " \t-" for line in content)


def _values(header: list[str]) -> tuple[dict[str, str], str | None]:
    """With what is wrong, if the header is no YAML. Then each line is split at its colon."""
    loaded, error = _load(source := "\n".join(header))
    if isinstance(loaded, dict):
        values = dict(_flattened(loaded, set()))
        for key, lines in _written(header).items() if re.search(r"[#!&\[{]", source) else ():
            if key in values and not lines[0].startswith(('"', "'", "|", ">")) and any(map(_LITERAL.match, lines)):
                values[key] = _read_lines(lines)
    else:
        values = {key: _read_lines(lines) for key, lines in _written(header).items()}
    return {key: value for key, value in values.items() if value}, error


def _flattened(mapping: dict[str, object], seen: set[int]) -> Iterator[tuple[str, str]]:
    """An outer key hides an inner one. `seen` stops aliases from multiplying the work."""
    seen.add(id(mapping))
    for key, value in mapping.items():
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict) and id(inner) not in seen:
                yield from (pair for pair in _flattened(inner, seen) if pair[0] not in mapping)
        if not isinstance(value, dict):
            yield key.lower(), _as_text(value)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_as_text(item) for item in value if isinstance(item, str))
    return " ".join(filter(None, map(str.strip, str(value).split("\n"))))


def _written(header: list[str]) -> dict[str, list[str]]:
    """The lines of each key from its colon on, less a comment after a single word or a list."""
    found: dict[str, list[str]] = {}
    lines, key_indent = [""], 0
    for line in header:
        match, indent = _KEY.match(line), len(line) - len(line.lstrip())
        if match and not (lines[0] and indent > key_indent):
            key, value = match[2].lower(), (match[3] or "").strip()
            commented = None if key in _PROSE_KEYS else _COMMENTED.fullmatch(value)
            lines, key_indent = [commented[1] if commented else value], indent
            if not indent or key not in found:
                found[key] = lines
        elif line.strip() and not line.startswith("#"):
            lines.append(line.strip())
    return found


def _read_lines(lines: list[str]) -> str:
    first, *rest = lines
    if re.fullmatch(r"[|>][+-]?\d?", first):
        return " ".join(rest)
    text = " ".join(lines).strip()
    is_list = not first and text.startswith("- ")
    items = "\n".join(lines).split("\n- ")[1:] if is_list else [text]
    return ", ".join(_unquoted(item.replace("\n", " ")) for item in items)


def _unquoted(value: str) -> str:
    if value.startswith(("'", '"')) and isinstance(loaded := _load(value)[0], str):
        return loaded
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "'\"":
        return value
    # JSON writers escape an emoji as two halves, which YAML refuses. A lone half cannot be stored.
    with suppress(ValueError):
        return str(json.loads(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value[1:-1]


def _load(source: str) -> tuple[object, str | None]:
    """What the YAML holds, or what is wrong with it. Neither, if it is too long to try."""
    if len(source) > _LONGEST_LOADED:
        return None, None
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        return YAMLHandler().load(source, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)), None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        return None, str(getattr(error, "problem", None) or type(error).__name__)
