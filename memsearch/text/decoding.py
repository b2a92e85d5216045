"""Bytes to lines, with what an editor needs to put lines back without disturbing the rest."""

import codecs
import re
import warnings
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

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
    if data in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        # PowerShell's empty file. The library knows this mark only when text follows it.
        return DecodedText([], "utf-16-le" if data == codecs.BOM_UTF16_LE else "utf-16-be", data, "\n")
    read = _decoder()(data, user_encodings=["utf-8"], exclude_encodings=_UNLIKELY)
    text, encoding = read.unicode_markup or "", codecs.lookup(read.original_encoding or "utf-8").name
    bom = data[: len(data) - len(read.markup)]
    lines = LINE_ENDING.split(text)
    if not lines[-1]:
        lines.pop()
    first_ending = LINE_ENDING.search(text)
    return DecodedText(lines, encoding, bom, first_ending[0] if first_ending else "\n")


@cache
def _decoder() -> "type[UnicodeDammit]":
    """Slow to load, so a query over unchanged files must not get here."""
    import logging

    # It would complain on stderr of an empty file, and of the CSS library that the command line does without.
    logging.getLogger("bs4.dammit").disabled = True
    with warnings.catch_warnings(action="ignore"):
        from bs4 import UnicodeDammit
    return UnicodeDammit
