"""Find `@path` references to documents. Whether one exists, and may be followed, is for the reconciler to say."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memsearch.parsing.blocks import Outline
from memsearch.text.markup import BEFORE_IMPORT, CODE_SPAN, LIST_MARKER

_REFERENCE = re.compile(rf"{BEFORE_IMPORT}@(?=((?:\\ |[^\s|,，、。；（）「」]){{1,500}}))")
_DOCUMENT = re.compile(r"(.*?\.(?:md|mdc|markdown|txt))(?:#[\w-]*)?(?![/\\-]|[._]*[a-z0-9])", re.IGNORECASE)
_BARE_NAME = re.compile(r"[\w.~/\\:-]*[\w-]")


class Import(NamedTuple):
    """`target` is the path as written. A `certain` one looks like a document, so its absence deserves a warning."""

    line: int
    target: str
    certain: bool


def find_imports(page: Outline) -> Iterator[Import]:
    for number, line in enumerate(page.visible):
        if "@" not in line or number in page.code:
            continue
        prose = CODE_SPAN.sub(" ", line)
        opening = len(prose) - len(prose.lstrip(" \t-*"))
        targets = (
            _target(reference[1].replace("\\ ", " "), prose[opening + 1 :] if reference.start() == opening else "")
            for reference in _REFERENCE.finditer(prose)
        )
        yield from (Import(number + 1, *found) for found in dict.fromkeys(targets) if found)


def is_only_an_import(line: str) -> bool:
    words = LIST_MARKER.sub("", line, count=1).split() if "@" in line else []
    return bool(words) and all(word[0] == "@" and _DOCUMENT.fullmatch(word) for word in words)


def _target(word: str, whole_line: str) -> tuple[str, bool] | None:
    """`whole_line` is all that follows the `@`, if that opens its line."""
    if document := _DOCUMENT.match(word):
        return document[1], not re.search(r"[*{<\[$]", document[1])
    if spaced := _DOCUMENT.fullmatch(whole_line.strip()):
        # Alone on its line, `@team notes/db.md` may be one path, or a handle and then a remark.
        return spaced[1], spaced[1].count(" ") <= 2
    name = _BARE_NAME.match(word)
    if name and "." not in re.split(r"[/\\]", name[0])[-1]:
        return name[0], False
    return None
