"""Read a file's YAML header, valid or not.

Values come from the lines as written, because a YAML loader cuts `PR #12` at the hash and turns `3.10` into 3.1.
The loader is asked only about what lines cannot settle: whether an odd header is valid, and what escapes mean.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

_KEY = re.compile(r"""([ \t]*)["']?([\w][\w .-]{0,60}?)["']?[ \t]*+:(?:[ \t]++(.*))?$""")
_PLAIN_PAIR = re.compile(r"""[\w-]+:(?: ++(?:\w(?:[^:\x00-\x1f]|:\S)*+|"[^"\\\x00-\x1f]*"))? *""")
_BLOCK_SCALAR = re.compile(r"[|>][+-]?\d?")
_KNOWN_KEYS = frozenset(
    {"name", "title", "description", "type", "date", "created", "globs", "alwaysapply", "paths", "tags", "status"}
)
_PROSE_KEYS = frozenset({"name", "title", "description"})
_COMMENTED = re.compile(r"([^\s\[]+|\[[^\]]*\])\s+# .*")
_INLINE_PAIR = re.compile(r"""[{,] *"?([\w-]+)"?: +("[^"]*"|\[[^\[\]]*\]|[^,{}]*)""")
_LONGEST_HEADER = 300
# The loader takes quadratic time over deeply nested brackets.
_LONGEST_CHECKED = 10_000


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
        found = _values(header)
        if length and _KNOWN_KEYS.isdisjoint(found):
            break
        values.update({key: value for key, value in found.items() if key not in values})
        error = error or _yaml_error(header)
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


def _values(header: list[str]) -> dict[str, str]:
    pieces: dict[str, list[str]] = {}
    current: list[str] = []
    scalar_indent: int | None = None
    for line in header:
        match = _KEY.match(line)
        indent = len(line) - len(line.lstrip())
        if match and (scalar_indent is None or indent <= scalar_indent):
            key, value = match[2].lower(), (match[3] or "").strip()
            if key == "metadata" and value.startswith("{"):
                pieces = {name.lower(): [inner] for name, inner in _INLINE_PAIR.findall(value)} | pieces
                continue
            if key not in _PROSE_KEYS and (commented := _COMMENTED.fullmatch(value)):
                value = commented[1]
            current = [] if _BLOCK_SCALAR.fullmatch(value) else [value]
            scalar_indent = indent if value else None
            if not indent or key not in pieces:
                pieces[key] = current
        elif line.strip() and not line.startswith("#"):
            is_item = scalar_indent is None and line.lstrip().startswith("- ")
            current.append(_unquoted(line.strip()[2:]) + "," if is_item else line.strip())
    values = {key: _unquoted(" ".join(parts).strip().removesuffix(",")) for key, parts in pieces.items()}
    return {key: value for key, value in values.items() if value}


def _unquoted(value: str) -> str:
    if quoted := re.fullmatch(r"""("[^"]*"|'[^']*')\s+#.*""", value):
        value = quoted[1]
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "'\"":
        return value
    if value[0] == "'":
        return value[1:-1].replace("''", "'")
    if "\\" not in value:
        return value[1:-1]
    # JSON writers escape an emoji as two halves, which YAML refuses. A lone half cannot be stored.
    with suppress(ValueError):
        return str(json.loads(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    loaded = _load(value)
    return loaded if isinstance(loaded, str) else value[1:-1]


def _yaml_error(header: list[str]) -> str | None:
    if all(_PLAIN_PAIR.fullmatch(line) for line in header):
        return None
    loaded = _load("\n".join(header))
    return str(getattr(loaded, "problem", None) or type(loaded).__name__) if isinstance(loaded, Exception) else None


def _load(source: str) -> object:
    """What the YAML holds, or the exception that loading raised. None if it is too long to try."""
    if len(source) > _LONGEST_CHECKED:
        return None

    from frontmatter.default_handlers import YAMLHandler

    try:
        return YAMLHandler().load(source)
    except Exception as error:  # A bad tag such as `!!bool maybe` raises whatever its constructor trips over.
        return error
