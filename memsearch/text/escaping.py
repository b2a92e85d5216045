"""Keep a user's text as text, in Markdown and in YAML.

Escapes are Markdown's own backslashes, so the text renders as it was typed. Escaping twice changes nothing more.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator

from memsearch.text.credentials import with_private_closed
from memsearch.text.markup import BEFORE_IMPORT, CODE_SPAN, FENCE, field_name

# Markdown knows only the first three, but the readers of other tools break lines at the rest too.
_LINE_BREAK = re.compile("\r\n|[\r\n\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_UNWRITABLE = re.compile("[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")

# Some readers ignore fences, and act on a lone import, an archive mark or a conflict marker wherever it stands.
_LIVE_IN_CODE = re.compile(
    r"\s*@(?:[~.][^\s(]*+|[^\s(/\\]*+[/\\][^\s(]*+|\S+\.(?:md|mdc|markdown|txt|env))\s*$|<!-- memsearch:|<{7}|>{7}",
    re.IGNORECASE,
)
_CONTAINERS = re.compile(r"(?:\s|>|[-*+•]\s|\d{1,9}[.)]\s)*")
_RULE = re.compile(r"\s*(?=[-=_*])[-=_*\s]+$")
_BLOCK_OPENER = re.compile(r"#{1,6}(?:\s|$)|~{3}|<[A-Za-z/?!]|<{7}|\|{7}|\[[^\]]*\]:")
_RUNS_ON = re.compile(r"\s*~{3}|<{7}|>{7}")
_INLINE_HAZARD = re.compile(
    rf"""(?<=<)(?=!--)                                       # a comment
      | (?=@\S)(?:(?<![^\W_])(?<![\\/"'])|{BEFORE_IMPORT})   # an import, but not an address
      | (?<=\\n)(?=\*\*\w|\#{{2,3}}[ ])                      # a break that a shell left unexpanded
    """,
    re.VERBOSE,
)
_STRAY_TICK = re.compile(r"(?<!\\)((?:\\\\)*)`")
_BOLD_LABEL = re.compile(r"(?<!\S)(\*\*|__)([^*\n]{1,50}?)(\s?[:：] ?\1|\1\s?[:：])")
_PLAIN_LABEL = re.compile(r"[A-Z][A-Za-z -]{1,17}(?=:\s)")

_PLAIN_SCALAR = re.compile(r"[^\W\d_](?:[^:#]|:(?=\S)|(?<=\S)#)*")
_YAML_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


def clean(text: str) -> str:
    """The text with LF line ends, no control characters and no blank edges."""
    lines = _LINE_BREAK.split(_UNWRITABLE.sub("\ufffd", text.replace("\ufeff", "")))
    return "\n".join(line.rstrip() for line in lines).strip()


def inert(text: str, labels: Collection[str] = ()) -> str:
    """Text that opens no heading, rule, comment, import or endless fence, nor a field with one of these names.

    Paragraphs, lists, code spans and closed code blocks stay as they are, so top-level text may still be several
    entries: use `list_item` for one.
    """
    return "\n".join(_inert_lines(with_private_closed(clean(text)).split("\n"), labels))


def inert_document(text: str) -> str:
    """For text that is a whole file: its headings and rules are its own, but it imports and hides nothing."""
    return "\n".join(_outside_code(clean(text).split("\n"), _document_line))


def list_item(text: str, labels: Collection[str] = (), lead: str = "") -> str:
    """One bullet that holds all of the text. `lead`, such as `**Action**:`, opens it and is not escaped."""
    lines = with_private_closed(clean(text)).split("\n")
    if not lead:
        first, *rest = _inert_lines(lines, labels)
    elif _fence_end(lines, 0):
        first, *rest = lead, *_inert_lines(lines, labels)
    else:
        first, *rest = f"{lead} {_inline(lines[0], labels)}", *_inert_lines(lines[1:], labels)
    return "\n".join([f"- {first}".rstrip(), *(line and f"  {line}" for line in rest)])


def one_line(text: str) -> str:
    """Text for a heading, or for the rest of a line that is already open."""
    return re.sub(r"(?<!\S)(?=#+$)", r"\\", _inline(" ".join(with_private_closed(clean(text)).split()), ()))


def yaml_scalar(text: str) -> str:
    """A one-line string for YAML parsers, and for readers that split at the first colon and strip the quotes."""
    line = " ".join(clean(text).split())
    if _PLAIN_SCALAR.fullmatch(line) and line.lower() not in _YAML_WORDS and line[-1] not in "\"'":
        return line
    if re.search(r'["\\]', line) and "'" not in line:
        return f"'{line}'"
    return json.dumps(line, ensure_ascii=False)


def _inert_lines(lines: list[str], labels: Collection[str]) -> Iterator[str]:
    return _outside_code(lines, lambda line: _prose(line, labels))


def _outside_code(lines: list[str], escape: Callable[[str], str]) -> Iterator[str]:
    number = 0
    while number < len(lines):
        if end := _fence_end(lines, number):
            yield from lines[number:end]
        else:
            yield escape(lines[number])
        number = end or number + 1


def _fence_end(lines: list[str], start: int) -> int | None:
    """The line after the code block that opens here, if it is one that every reader will see the same way."""
    opening = FENCE.match(lines[start])
    if not opening:
        return None
    indent, fence = opening.groups()
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if line and (not line.startswith(indent) or _LIVE_IN_CODE.match(line)):
            return None
        if line.lstrip().startswith(fence) and not line.lstrip().strip(fence[0]):
            return number + 1 if line.startswith(indent + fence) else None
    return None


def _document_line(line: str) -> str:
    return _prose(line, ()) if _RUNS_ON.match(line) else _inline(line, ())


def _prose(line: str, labels: Collection[str]) -> str:
    if _RULE.match(line) or line.lstrip().startswith(">" * 7):
        start = len(line) - len(line.lstrip())
        return f"{line[:start]}\\{_inline(line[start:], labels)}"
    line = _inline(line, labels)
    start = containers.end() if (containers := _CONTAINERS.match(line)) else 0
    if _BLOCK_OPENER.match(line, start):
        return f"{line[:start]}\\{line[start:]}"
    if (label := _PLAIN_LABEL.match(line, start)) and label[0].strip().lower() in labels:
        return f"{line[: label.end()]}\\{line[label.end() :]}"
    return line


def _inline(line: str, labels: Collection[str]) -> str:
    def without_label(label: re.Match[str]) -> str:
        return label[0].replace(label[1], f"\\{label[1][0]}" * 2) if field_name(label[2]) in labels else label[0]

    def escaped(prose: str) -> str:
        # A tick with no partner on its line could pair up with one on another, and turn code into prose.
        return _INLINE_HAZARD.sub(r"\\", _STRAY_TICK.sub(r"\1\\`", prose))

    pieces, position = [], 0
    for span in CODE_SPAN.finditer(line):
        pieces += [escaped(line[position : span.start()]), span[0]]
        position = span.end()
    return _BOLD_LABEL.sub(without_label, "".join([*pieces, escaped(line[position:])]))
