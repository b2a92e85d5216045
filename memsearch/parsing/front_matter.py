"""Read a file's YAML header, valid or not. Every value stays text, so `3.10` does not become 3.1.

python-frontmatter reads the YAML. It gives no line numbers and takes any two rules for a header, so we find the lines.
"""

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
_COMMENTED = re.compile(r"^([^\s\[]+|\[[^\]]*\])\s+# .*")
# YAML would take these for a comment, a tag, an anchor or a collection, and `fixed in PR #12` would lose its end.
_LITERAL = re.compile(r"""(?:\n- )?+(?:[!&\[{]|[^"'|>].*\s#)""", re.DOTALL)
_LONGEST_HEADER = 300
# The loader takes quadratic time over deeply nested brackets.
_LONGEST_LOADED = 10_000


class FrontMatter(NamedTuple):
    """`length` counts lines, delimiters included. Keys are lower case, and nested keys are flattened."""

    length: int = 0
    values: dict[str, str] = {}  # noqa: RUF012
    error: str | None = None


def read_front_matter(lines: list[str]) -> FrontMatter:
    """Stacked headers read as one, in which the first value of a key stands."""
    values: dict[str, str] = {}
    length, error = 0, None
    while span := _next_header(lines, length):
        found, problem = _values(lines[slice(*span)])
        if length and _KNOWN_KEYS.isdisjoint(found):
            break
        values |= {key: value for key, value in found.items() if key not in values}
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
        values = {key.lower(): _as_text(value) for key, value in _flattened(loaded)}
        written = _split_at_colons(header) if re.search(r"[#!&\[{]", source) else {}
        values |= {key: _as_written(text) for key, text in written.items() if key in values and _LITERAL.match(text)}
    else:
        values = {key: _as_written(text) for key, text in _split_at_colons(header).items()}
    return {key: value for key, value in values.items() if value}, error


def _load(source: str) -> tuple[object, str | None]:
    """What the YAML holds, or what is wrong with it. Neither, if it is too long to try."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return YAMLHandler().load(source, Loader=loader) if len(source) <= _LONGEST_LOADED else None, None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        return None, str(getattr(error, "problem", None) or type(error).__name__)


def _flattened(mapping: dict[str, object]) -> Iterator[tuple[str, object]]:
    """With the keys one level down, as under `metadata:`, unless an outer key has the same name."""
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from (pair for pair in value.items() if pair[0] not in mapping)
        yield key, value


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_as_text(item) for item in value if isinstance(item, str))
    return " ".join(value.split()) if isinstance(value, str) else ""


def _split_at_colons(header: list[str]) -> dict[str, str]:
    """The text of each key from its colon on, less a comment after a single word or a list."""
    found, key, key_indent = {"": ""}, "", 0
    for line in header:
        match, indent = _KEY.match(line), len(line) - len(line.lstrip())
        if match and not (found[key] and indent > key_indent):
            key, key_indent, text = match[2].lower(), indent, (match[3] or "").strip()
            key = "" if indent and key in found else key
            found[key] = text if key in _PROSE_KEYS else _COMMENTED.sub(r"\1", text)
        elif line.strip() and not line.startswith("#"):
            found[key] += f"\n{line.strip()}"
    return {key: text for key, text in found.items() if key}


def _as_written(text: str) -> str:
    """On one line, without its quotes, its list markers or the `|` of a block."""
    if text.startswith("\n- "):
        return ", ".join(map(_as_written, text.split("\n- ")[1:]))
    text = re.sub(r"^[|>][+-]?\d?(?:\n|$)", "", text).replace("\n", " ").strip()
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    # JSON writers escape an emoji as two halves, which YAML refuses. A lone half cannot be stored.
    with suppress(ValueError):
        return str(json.loads(text)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text[1:-1].replace("''", "'")
