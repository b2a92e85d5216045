"""Fill a page with the most useful entries.

First comes the session, then what bears on the task, then what is pinned. The rest of the room is dealt out among the
parts, each by its share, so that no long file crowds out the others.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

from memsearch.protocol.briefing import SESSION_NOTES, SESSION_PARTS, Item, Part
from memsearch.protocol.page import Page

_MOST_NOTES = 20
_NOTES_SHARE = 0.25
_TASK_SHARE = 0.75
# An entry that would take more of the page than this waits until the others of its part have had their turn.
_BULKY_SHARE = 0.25
_SHORT_FACT = 500
_MOST_MISSES = 100

Choice = tuple[Part, Item]


def fill(page: Page, parts: Mapping[Part, list[Item]], relevant: Sequence[str], folder: str) -> None:
    """`relevant` are ids, best first. `folder` is where the agent works."""
    session = {part: _session_order(part, parts[part], page.room) for part in SESSION_PARTS if part in parts}
    for part, item in _dealt(session):
        page.offer(part, item)
    lasting = {part: _by_use(part, items, page.room, folder) for part, items in parts.items() if part not in session}
    by_id = {item.row.id: (part, item) for part, items in lasting.items() for item in items} if relevant else {}
    limit = page.used + int((page.room - page.used) * _TASK_SHARE)
    for place, (part, item) in enumerate(filter(None, map(by_id.get, relevant))):
        if not page.offer(part, item, limit=limit if place else None):
            page.offer(part, item, as_pointer=True, limit=limit)

    pinned = [(part, item) for part, items in lasting.items() for item in items if '"pinned":' in item.row.details]
    pointed, misses = [], 0
    for choices in (pinned, _dealt(lasting)):
        for part, item in choices:
            if item in page:
                continue
            if not page.offer(part, item, as_pointer=_is_long_fact(item)):
                misses += 1
            elif _is_long_fact(item):
                pointed.append((part, item))
            if misses > _MOST_MISSES:
                break
    for part, item in pointed:
        page.offer(part, item)


def _is_long_fact(item: Item) -> bool:
    """Many facts by their index lines serve better than a few in full. Room that is left goes to their full text."""
    return item.pointer is not None and len(item.row.text) > _SHORT_FACT


def _size(item: Item) -> int:
    return len(item.pointer.row.text if item.pointer and _is_long_fact(item) else item.row.text)


def _dealt(parts: Mapping[Part, list[Item]]) -> Iterator[Choice]:
    def turns(part: Part) -> Iterator[tuple[float, Choice]]:
        spent = 0
        for item in parts[part]:
            size = _size(item)
            yield (spent + size / 2) / part.share, (part, item)
            spent += size

    return map(itemgetter(1), heapq.merge(*map(turns, parts), key=itemgetter(0)))


def _session_order(part: Part, items: list[Item], room: int) -> list[Item]:
    if part is not SESSION_NOTES:
        return items
    tail, spent = list[Item](), 0
    for item in sorted(reversed(items), key=lambda item: item.source.relative.startswith("tasks/"))[:_MOST_NOTES]:
        spent += _size(item)
        if tail and spent > room * _NOTES_SHARE:
            break
        tail.append(item)
    return tail


def _by_use(part: Part, items: list[Item], room: int, folder: str) -> list[Item]:
    """Files take turns. Within one, what was seen most often comes first, then the newest or else the topmost."""
    if part.newest_first:
        items = sorted(reversed(items), key=lambda item: item.row.date or "", reverse=True)
    turns: dict[str, int] = {}
    bulky = room * _BULKY_SHARE

    def rank(item: Item) -> tuple[bool, bool, int, int]:
        source = item.source
        key = source.store.folder if item.row.kind == "fact" else source.path
        turns[key] = turn = turns.get(key, 0) + 1
        return _is_for_elsewhere(item, folder), _size(item) > bulky, -item.row.seen, turn

    return sorted(items, key=rank)


def _is_for_elsewhere(item: Item, folder: str) -> bool:
    """Whether its store belongs to a subfolder in which the agent is not working."""
    store = item.source.store
    if store.in_home or store.project is None:
        return False
    start = store.folder[: len(store.folder) - len(store.layout.folder.replace("*", store.agent or ""))]
    return len(start) > len(store.project.root) + 1 and not f"{folder}/".replace("\\", "/").startswith(
        start.replace("\\", "/").rstrip("/") + "/"
    )
