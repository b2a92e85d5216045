"""Fill a page with the most useful entries.

First comes the session, then what bears on the task, then what is pinned. The rest of the room is dealt out among the
parts, each by its share, so that no long file crowds out the others. Breadth comes before depth: facts go in as one
line each and long states by their openings, and grow only if room is left.
"""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain, groupby
from operator import itemgetter

from memsearch.context.briefing import Briefing, BriefingEntry
from memsearch.context.page import Page, fact_line
from memsearch.context.parts import SESSION_CHECKPOINT, SESSION_NOTES, SESSION_PARTS, Part
from memsearch.layouts.stores import MAIN, MARGINAL, Source, Store, standing
from memsearch.paths import is_inside

_MOST_NOTES = 20
# Shares of the room, or for the task and pins of what is left of it.
_NOTES_SHARE = 0.25
_TASK_SHARE = 0.75
_PINNED_SHARE = 0.6
# An entry that would take more than this waits until the others of its part have had their turn.
_BULKY_SHARE = 0.25
# A file's turn is this long. Shorter ones would show little but the opening line of every file.
_TURN_SHARE = 0.1
# Facts have lines of this width, or shorter ones if that lets them all fit in this share of the room.
_WIDEST_LINE, _NARROWEST_LINE, _LINES_SHARE = 240, 70, 0.7
# For the note that ends a shortened entry.
_ROOM_FOR_NOTE = 60
_PAST = re.compile(r"(?i)\b(?:archived?|historical)\b|^(?:previous|earlier|past|old|history)\b|\((?:previous|old)\b")
_MOST_MISSES = 50
# `add` appends to these lists, so their ends are the newest.
_GROWING_LISTS = frozenset({"notes", "rules", "discovered durable knowledge"})

Choice = tuple[Part, BriefingEntry]


class Ranking:
    """The order in which entries are offered to a page of about `room` characters, for an agent working in `folder`."""

    def __init__(self, briefing: Briefing, room: int, folder: str) -> None:
        parts, self._room = briefing.parts, room
        facts = sum(item.row.kind == "fact" and not item.is_detail for items in parts.values() for item in items)
        self._line_width = max(_NARROWEST_LINE, min(_WIDEST_LINE, int(room * _LINES_SHARE / max(1, facts))))
        self._past: dict[Part, list[BriefingEntry]] = {}
        self._session = {part: _session_order(part, parts[part], room) for part in SESSION_PARTS if part in parts}
        self._central: dict[Part, list[BriefingEntry]] = {}
        self._marginal: dict[Part, list[BriefingEntry]] = {}
        self._passage_of: dict[int, int] = {}
        standing_here = cache(lambda source: MARGINAL if _is_for_elsewhere(source.store, folder) else standing(source))
        lasting = {part: items for part, items in parts.items() if part not in SESSION_PARTS}
        for part, items in lasting.items():
            passages = _passages(part, items)
            self._passage_of |= {item.row.number: passage[0].row.number for passage in passages for item in passage}
            for item in _by_use(passages, room, standing_here, partial(self._size, part)):
                tier = self._marginal if item.is_detail or standing_here(item.source) == MARGINAL else self._central
                tier = self._past if part.is_state and _is_past(item) else tier
                tier.setdefault(part, []).append(item)
        choices = [(part, item) for part, items in lasting.items() for item in items]
        by_id = {each.row.id: (part, item) for part, item in choices for each in (item, *item.followers)}
        self._relevant = list(filter(None, map(by_id.get, briefing.relevant)))
        self._pinned = [(part, item) for part, item in choices if any(map(_is_pinned, (item, *item.followers)))]

    def fill(self, page: Page) -> None:
        opening = [(SESSION_CHECKPOINT, item) for item in self._session.get(SESSION_CHECKPOINT, [])[:1]]
        for part, item in chain(opening, self._dealt(self._session)):
            if not page.offer(part, item) and part.is_state:
                page.offer(part, item, brief=self._brief(part, item))
        limit = page.limit_for(_TASK_SHARE)
        for place, (part, item) in enumerate(self._relevant):
            if not page.offer(part, item, limit=limit if place else None):
                page.offer(part, item, brief=self._brief(part, item), limit=limit)
        offered = self._offer_all(page, self._pinned, page.limit_for(_PINNED_SHARE))
        offered += self._offer_all(page, self._dealt(self._central), page.room)
        offered += self._offer_all(page, self._dealt(self._marginal), page.room)
        if self._deepen(page, offered):
            self._offer_all(page, self._dealt(self._past), page.room)

    def _offer_all(self, page: Page, choices: Iterable[Choice], limit: int) -> list[Choice]:
        """Each in its brief form. Returns those that have one. A passage ends at its first cut, so it has no gaps."""
        choices, ended = [choice for choice in choices if choice[1] not in page], set[int]()
        for part, item in choices:
            passage = self._passage_of[item.row.number]
            if len(ended) > _MOST_MISSES:
                break
            if passage not in ended and not page.offer(part, item, brief=self._brief(part, item), limit=limit):
                ended.add(passage)
        return [(part, item) for part, item in choices if self._brief(part, item)]

    def _deepen(self, page: Page, offered: list[Choice]) -> bool:
        """Give what room is left to the current state, then to whole facts. Returns whether that state is all there."""
        has_every_fact = all(item in page for _, item in offered if item.row.kind == "fact")
        is_complete = True
        for part, item in sorted(offered, key=lambda choice: choice[1].row.kind == "fact"):
            if item.row.kind == "fact":
                if has_every_fact:
                    page.offer(part, item)
            elif item not in page:
                is_complete = False
            elif not page.offer(part, item):
                is_complete = False
                page.offer(part, item, brief=self._size(part, item) + max(0, page.room - page.used - _ROOM_FOR_NOTE))
        return is_complete

    def _brief(self, part: Part, item: BriefingEntry) -> int | None:
        """The width of its shorter form, if it has one."""
        if item.row.kind == "fact":
            return self._line_width
        return max(1, int(self._room * _BULKY_SHARE)) if part.is_state else None

    def _size(self, part: Part, item: BriefingEntry) -> int:
        if item.row.kind == "fact":
            return min(len(item.row.text), len(fact_line(item, self._line_width)))
        return min(len(item.row.text), self._brief(part, item) or len(item.row.text))

    def _dealt(self, parts: Mapping[Part, list[BriefingEntry]]) -> Iterator[Choice]:
        def turns(part: Part) -> Iterator[tuple[float, Choice]]:
            spent = 0
            for item in parts[part]:
                size = self._size(part, item)
                yield (spent + size / 2) / part.share, (part, item)
                spent += size

        return map(itemgetter(1), heapq.merge(*map(turns, parts), key=itemgetter(0)))


def _is_pinned(item: BriefingEntry) -> bool:
    """In instructions, which no pass edits, a pin is only decoration."""
    return item.row.pinned and item.source.store.layout.kind != "rule"


def _is_past(item: BriefingEntry) -> bool:
    """Whether a heading says that this is how things once stood. The top heading is the file's title."""
    headings = [*item.headings, item.row.title] if item.row.is_titled else item.headings
    return any(map(_PAST.search, headings[1:] or headings))


def _is_step(item: BriefingEntry) -> bool:
    return item.row.text[:1].isdigit()


def _is_appended(item: BriefingEntry) -> bool:
    return bool(item.headings) and item.headings[-1].lower() in _GROWING_LISTS and item.source.store.layout.editable


def _session_order(part: Part, items: list[BriefingEntry], room: int) -> list[BriefingEntry]:
    if part is not SESSION_NOTES:
        return items
    tail, spent = list[BriefingEntry](), 0
    for item in sorted(items, key=lambda item: not item.source.relative.startswith("tasks/"))[::-1][:_MOST_NOTES]:
        spent += len(item.row.text)
        if tail and spent > room * _NOTES_SHARE:
            break
        tail.append(item)
    return tail


def _passages(part: Part, items: list[BriefingEntry]) -> list[list[BriefingEntry]]:
    """Entries that are read in sequence, such as a document's section. A log's newest come first, else the topmost."""
    logged: list[list[BriefingEntry]] = []
    written: list[list[BriefingEntry]] = []
    for _, section in groupby(items, key=_section):
        passage = list(section)
        if not (part.newest_first or _is_appended(passage[0])):
            written.append(passage)
        elif not part.newest_first or all(item.row.shape == "bullet" and not _is_step(item) for item in passage):
            logged += ([item] for item in passage)
        else:
            logged.append(passage)
    return sorted(logged, key=lambda passage: passage[0].row.date or "")[::-1] + written


def _section(item: BriefingEntry) -> object:
    return item.row.number if item.row.is_titled else (item.source.path, item.headings)


def _by_use(
    passages: list[list[BriefingEntry]],
    room: int,
    standing_of: Callable[[Source], int],
    size_of: Callable[[BriefingEntry], int],
) -> list[BriefingEntry]:
    """What was seen most often comes first. Otherwise files take turns, and main ones have longer turns."""
    spent: dict[str, int] = {}
    waiting = set()
    for passage in passages:
        is_bulky = False
        for item in passage:
            # A numbered step waits with the step before it.
            is_bulky = size_of(item) > room * _BULKY_SHARE or (is_bulky and _is_step(item))
            if is_bulky:
                waiting.add(item.row.number)

    def rank(item: BriefingEntry) -> tuple[bool, int, float, int]:
        source, size = item.source, size_of(item)
        is_bulky, level = item.row.number in waiting, standing_of(source)
        key = source.store.folder if item.row.kind == "fact" else source.path
        before = spent.get(key, 0)
        spent[key] = before if is_bulky else before + size
        return is_bulky, -item.row.seen, before // (room * _TURN_SHARE * (1.5 if level == MAIN else 1)), level

    return sorted(chain.from_iterable(passages), key=rank)


def _is_for_elsewhere(store: Store, folder: str) -> bool:
    """Whether the store belongs to a subfolder in which the agent is not working."""
    if store.in_home or store.project is None:
        return False
    served = store.folder[: len(store.folder) - len(store.layout.folder.replace("*", store.agent or ""))].rstrip(os.sep)
    return len(served) > len(store.project.root) and not is_inside(folder, served)
