"""Bytes to lines, with what an editor needs to put lines back without disturbing the rest."""

import codecs
import re
from typing import NamedTuple

# Only these end a line in Markdown. `str.splitlines` knows eight more, and would shift line numbers.
LINE_ENDING = re.compile(r"\r\n|\r|\n")

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# KZ-1048 stands in for Windows-1251, with the same Russian letters: given that one, chardet reads `Café` as Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-16-le", "utf-16-be", "cp1252", "kz1048", "cp932", "gb18030", "big5", "cp949")


class DecodedText(NamedTuple):
    """`lines` have no endings. `encoding` and `newline` are the ones in which to write new text into the file."""

    lines: list[str]
    encoding: str
    bom: bytes
    newline: str


def decode(data: bytes) -> DecodedText:
    """Never fails. The result is for reading: edits splice the original bytes instead."""
    bom = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
    encoding = _BYTE_ORDER_MARKS.get(bom) or _encoding_of(data)
    text = data[len(bom) :].decode(encoding, "replace")
    lines = LINE_ENDING.split(text)
    if not lines[-1]:
        lines.pop()
    first_ending = LINE_ENDING.search(text)
    return DecodedText(lines, encoding, bom, first_ending[0] if first_ending else "\n")


def _encoding_of(data: bytes) -> str:
    import chardet  # Slow to load, so a query over unchanged files must not get here.

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    # New text in a file that is ASCII so far is written as UTF-8.
    return "utf-8" if found in ("ascii", None) else str(found)
