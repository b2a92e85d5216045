"""How many entries there were on each day, as the points of an SVG line in a box of 100 by 100."""

from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

_STEPS = 120
_SHORTEST_SPAN = timedelta(days=30)
# One entry that mentions 1999 must not flatten the rest.
_LONGEST_SPAN = timedelta(days=3 * 365)


class Chart(NamedTuple):
    """`top` is the count at the top of the box, and `days` label its left, middle and right."""

    points: str
    total: int
    top: int
    days: tuple[date, date, date]


def chart(dates: Iterable[str | None], today: date) -> Chart | None:
    """None if no entry has a date. Dates that lie ahead are plans, and are not counted."""
    days = []
    for written in filter(None, dates):
        with suppress(ValueError):
            days.append(date.fromisoformat(f"{written}-01"[:10]))
    days = sorted(day for day in days if day <= today)
    if not days:
        return None
    span = min(max(today - days[0] + timedelta(days=1), _SHORTEST_SPAN), _LONGEST_SPAN)
    first, top = today - span, _round_number(len(days))
    counts = (bisect_right(days, first + span * step / _STEPS) for step in range(_STEPS + 1))
    points = " ".join(f"{100 * step / _STEPS:.1f},{100 - 100 * count / top:.1f}" for step, count in enumerate(counts))
    return Chart(points, len(days), top, (first, first + span / 2, today))


def _round_number(least: int) -> int:
    """Even too, so that the middle of the axis is a whole number."""
    unit: int = 2 * 10 ** max(len(str(least)) - 2, 0)
    return -(-least // unit) * unit
