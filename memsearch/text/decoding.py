"""Bytes to lines, with what an editor needs to put lines back without disturbing the rest."""

import codecs
import re
from typing import NamedTuple

# Only these end a line in Markdown. `str.splitlines` knows eight more, and would shift line numbers.
LINE_ENDING = re.compile(r"\r\n|\r|\n")

# A short text in Windows-1252 often fits one of these too, and hardly anyone saves notes in them: the code pages of
# DOS, mainframes and the classic Mac OS, and the Latin ones that Windows-1252 displaced.
_UNLIKELY = (
    *(f"cp{number}" for number in (273, 424, 437, 500, 720, 737, 775, *range(850, 866), 869, 875, 1006, 1026, 1140)),
    *(f"mac{script}" for script in ("roman", "latin2", "iceland", "turkish", "greek", "cyrillic")),
    *(f"iso8859-{number}" for number in (3, 4, 10, 14, 15, 16)),
    *("iso-8859-1", "iso-8859-13", "hp-roman8"),
)


class DecodedText(NamedTuple):
    """`lines` have no endings. `encoding` and `newline` are the ones in which to write new text into the file.

    An encoding whose name does not start with "utf" is a guess.
    """

    lines: list[str]
    encoding: str
    bom: bytes
    newline: str


def decode(data: bytes) -> DecodedText:
    """Never fails. The result is for reading: edits splice the original bytes instead."""
    try:
        text, encoding = data.decode("utf-8-sig"), "utf-8"
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    except UnicodeDecodeError:
        text, encoding, bom = _guessed(data)
    lines = LINE_ENDING.split(text)
    if not lines[-1]:
        lines.pop()
    first_ending = LINE_ENDING.search(text)
    return DecodedText(lines, encoding, bom, first_ending[0] if first_ending else "\n")


def _guessed(data: bytes) -> tuple[str, str, bytes]:
    """The text, the encoding and the byte order mark of what is not UTF-8."""
    if data in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        # PowerShell's empty file. The library knows this mark only when text follows it.
        return "", "utf-16-le" if data == codecs.BOM_UTF16_LE else "utf-16-be", data
    import logging

    from bs4 import UnicodeDammit

    # It would complain on stderr of each character that it cannot read.
    logging.getLogger("bs4.dammit").disabled = True
    read = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_UNLIKELY)
    bom = data[: len(data) - len(read.markup)]
    return read.unicode_markup or "", codecs.lookup(read.original_encoding or "utf-8").name, bom
