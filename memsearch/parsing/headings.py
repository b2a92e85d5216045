"""What a heading says: its text, and the date, time or id that a journal puts around its title."""

import re
from typing import NamedTuple

from memsearch.text.dates import locate_date
from memsearch.text.markup import plain

_SEPARATORS = " \t-–—:|,·"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[AP]M|[+-]\d\d:?\d\d))?"
_LEADING_TIME = re.compile(rf"[T ]?{_TIME}(?![\w:])")
_UNFILLED_DATE = re.compile(r"\[?(?:YYYY-MM-DD|\$\(date[^)]*\)|\d{4}-[\dXx?]{2}-[\dXx?]{2})\]?")
_RECORD_ID = re.compile(r"\[(?:[A-Z]{2,5}-\d{8}-\w+|turn \d[^\]]*)\]|ADR[- ]?\d+")
# A shell `echo` without -e leaves a whole entry on one line, with the two characters \n for each break.
_ESCAPED_BREAK = re.compile(r"(?:\\n){1,9}(?=\*\*\w[^*]{0,30}:\*\*|#{2,3} )")


class Heading(NamedTuple):
    """`stamped` means that it opens with a date, a time or a record id. `overflow` is body text on its line."""

    text: str
    title: str
    date: str | None
    stamped: bool
    has_id: bool
    overflow: tuple[str, ...] = ()


def restore_breaks(line: str) -> list[str]:
    return _ESCAPED_BREAK.split(line.removesuffix("\\n")) if "\\n" in line and _ESCAPED_BREAK.search(line) else [line]


def read_heading(line: str) -> Heading:
    first, *overflow = restore_breaks(line)
    text = re.sub(r"^#{1,6}(?: |$)| #+$", "", plain(first))
    date, title, stamped = None, text, False
    if record_id := _RECORD_ID.match(text):
        title, stamped = text[record_id.end() :], True
    if found := locate_date(text):
        date, start, end = found
        before, after = text[:start].rstrip("[("), _LEADING_TIME.sub("", text[end:], count=1).lstrip(")]")
        if not record_id and not (before.strip(_SEPARATORS) and after.strip(_SEPARATORS)):
            title, stamped = before + after, not before.strip(_SEPARATORS)
    elif stamp := _UNFILLED_DATE.match(text) or _LEADING_TIME.match(text):
        title, stamped = text[stamp.end() :], True
    if title != text:
        title = title.strip(_SEPARATORS)
        if bracketed := re.fullmatch(r"\[([^\[\]]+)\]", title):
            title = bracketed[1]
    return Heading(text, title, date, stamped, bool(record_id), tuple(overflow))
