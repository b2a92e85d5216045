"""Calendar dates in running text."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

_MONTH = rf"(?P<name>{'|'.join([*MONTHS, 'sept', *(month[:3] for month in MONTHS)])})\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_HAS_YEAR = re.compile(_YEAR)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = (
    rf"(?<!\d){_YEAR}[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)(?!\d)[日일]?",
    rf"(?<![\w.]){_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?![^\W_T])",
    rf"\b{_MONTH} {_DAY},? {_YEAR}\b",
    rf"\b{_DAY}[ -]{_MONTH},?[ -]{_YEAR}\b",
    rf"(?<![\d.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}\b",
    # 03/04/2026 could be March or April, so a slashed date counts only when its day is past 12.
    rf"\b(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)/{_YEAR}\b",
    rf"\b(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/{_YEAR}\b",
)


def locate_date(text: str) -> tuple[str, int, int] | None:
    """The first real date in the text, as `YYYY-MM-DD`, with its start and end."""
    return _first_date(text) if _HAS_YEAR.search(text) else None


def find_date(text: str) -> str | None:
    found = locate_date(text)
    return found[0] if found else None


def read_time(stored: str | None) -> datetime.datetime | None:
    """A time that memsearch recorded, in ISO 8601. One with no zone is in UTC."""
    try:
        time = datetime.datetime.fromisoformat(stored or "")
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=datetime.UTC)


def find_month(text: str) -> str | None:
    """`YYYY-MM`, from `2026-03` or `March 2026`."""
    if numeric := re.search(rf"(?<![\d-]){_YEAR}-(?:0[1-9]|1[0-2])(?![\d-])", text):
        return numeric[0]
    named = re.search(rf"\b{_MONTH},? (?:of )?{_YEAR}\b", text, re.IGNORECASE)
    return f"{named['year']}-{_month_number(named['name']):02}" if named else None


@lru_cache(maxsize=1024)
def _first_date(text: str) -> tuple[str, int, int] | None:
    found = []
    for each in filter(None, (_first_in_form(form, text) for form in _FORMS)):
        if each[1] == 0:
            return each
        found.append(each)
    return min(found, key=lambda each: each[1], default=None)


def _first_in_form(form: str, text: str) -> tuple[str, int, int] | None:
    for match in re.finditer(form, text, re.IGNORECASE):
        name = match.groupdict().get("name")
        with suppress(ValueError):
            month = _month_number(name) if name else int(match["month"])
            return datetime.date(int(match["year"]), month, int(match["day"])).isoformat(), *match.span()
    return None


def _month_number(name: str) -> int:
    return next(number for number, month in enumerate(MONTHS, 1) if re.match(month[:3], name, re.IGNORECASE))
