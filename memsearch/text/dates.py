"""Calendar dates in running text."""

import datetime
import re

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

_MONTH = r"(?P<name>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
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
    """A real date in the text, as `YYYY-MM-DD`, with its start and end."""
    if not re.search(r"(?:19|20)\d\d", text):
        return None
    for form in _FORMS:
        for match in re.finditer(form, text, re.IGNORECASE):
            name = match.groupdict().get("name")
            try:
                month = _month_number(name) if name else int(match["month"])
                return datetime.date(int(match["year"]), month, int(match["day"])).isoformat(), *match.span()
            except ValueError:
                continue
    return None


def find_date(text: str) -> str | None:
    found = locate_date(text)
    return found[0] if found else None


def find_month(text: str) -> str | None:
    """`YYYY-MM`, from `2026-03` or `March 2026`."""
    if numeric := re.search(rf"(?<![\d-]){_YEAR}-(?:0[1-9]|1[0-2])(?![\d-])", text):
        return numeric[0]
    named = re.search(rf"\b{_MONTH},? (?:of )?{_YEAR}\b", text, re.IGNORECASE)
    return f"{named['year']}-{_month_number(named['name']):02}" if named else None


def _month_number(name: str) -> int:
    return [month[:3] for month in MONTHS].index(name.lower()) + 1
