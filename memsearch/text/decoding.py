"""Bytes to lines, with what an editor needs to put lines back without disturbing the rest."""

import codecs
import re
from typing import NamedTuple

# Only these end a line in Markdown. `str.splitlines` knows eight more, and would shift line numbers.
LINE_ENDING = re.compile(r"\r\n|\r|\n")

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LEGACY_ENCODINGS = ["cp1252", "cp1251", "cp932", "gb18030", "big5", "cp949"]
_STRAY = "[\udc80-\udcff]"
_VALID = "[^\x00-\x7f\udc80-\udcff]"
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0x100)}


class DecodedText(NamedTuple):
    """`lines` have no endings. `encoding` and `newline` are the ones in which to write new text into the file."""

    lines: list[str]
    encoding: str
    bom: bytes
    newline: str


def decode(data: bytes) -> DecodedText:
    """Never fails. The result is for reading: edits splice the original bytes instead."""
    bom, encoding = next((pair for pair in _BYTE_ORDER_MARKS if data.startswith(pair[0])), (b"", _unmarked(data)))
    content = data[len(bom) :]
    if encoding == "utf-8":
        text, encoding = _decode_narrow(content, marked=bool(bom))
    else:
        text = content.decode(encoding, "replace")
    lines = LINE_ENDING.split(text)
    if not lines[-1]:
        lines.pop()
    first_ending = LINE_ENDING.search(text)
    return DecodedText(lines, encoding, bom, first_ending[0] if first_ending else "\n")


def _unmarked(data: bytes) -> str:
    """UTF-16 with no mark shows as zero bytes on one side of each pair."""
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if len(data) % 2 or max(even, odd) * 8 <= min(len(data), 4096) or min(even, odd) * 4 > max(even, odd):
        return "utf-8"
    return "utf-16-le" if odd > even else "utf-16-be"


def _decode_narrow(data: bytes, *, marked: bool) -> tuple[str, str]:
    try:
        return data.decode("utf-8"), "utf-8"
    except UnicodeDecodeError:
        escaped = data.decode("utf-8", "surrogateescape")
    # Detectors guess badly on a few accents, so one is asked only about whole words of high bytes.
    if not marked and _is_mostly_strays(escaped) and re.search(rb"[\x80-\xff]{4}", data):
        from charset_normalizer import from_bytes

        if guess := from_bytes(data, cp_isolation=_LEGACY_ENCODINGS).best():
            return str(guess), guess.encoding
    # Two tools may have appended in two encodings, so each line is judged alone. Some runs of Windows-1252, such as
    # `é` before a French closing quote, are valid UTF-8 by accident.
    lines = re.split("([\r\n])", escaped)
    escaped = "".join(_as_strays(line) if _is_mostly_strays(line) else line for line in lines)
    return escaped.translate(_STRAY_BYTES), "utf-8" if marked or re.search(_VALID, escaped) else "cp1252"


def _is_mostly_strays(escaped: str) -> bool:
    return not escaped.isascii() and len(re.findall(_STRAY, escaped)) > len(re.findall(_VALID, escaped))


def _as_strays(escaped: str) -> str:
    return escaped.encode("utf-8", "surrogateescape").decode("ascii", "surrogateescape")
