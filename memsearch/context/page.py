"""Fill a `Page` of limited length with the most useful entries, in the order that `Ranking` gives.

First comes the session, then what bears on the task, then what is pinned. The parts share the rest, so that no long
file crowds out the others. Facts go in as one line each, and long states by their openings. They grow if room is left.
"""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.context.briefing import (
    DISPUTED,
    SESSION_CHECKPOINT,
    SESSION_NOTES,
    SESSION_PARTS,
    Briefing,
    BriefingEntry,
    BriefingPart,
)
from memsearch.index.rows import Row
from memsearch.paths import is_inside, portable_path
from memsearch.projects.identity import Project
from memsearch.search.snippets import with_notes
from memsearch.stores.sources import MAIN, MARGINAL, Source, Store, standing
from memsearch.text.markup import COMMENT, FENCE, plain
from memsearch.text.outdated import without_notes
from memsearch.text.words import shortened

_COMMENT = re.compile(rf"(`[^`\n]+`)|[ ]?{COMMENT}")
_HEADING = re.compile(r" {0,3}#{1,6}\s(.*)")
_FRONT_MATTER = re.compile(r"---\n.*?\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_MOST_HEADINGS = 2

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

_Offer = tuple[BriefingPart, BriefingEntry]

# The lines that an entry stands under: its part, its file, its place in that file, and the lead of its list.
Labels = tuple[str, str, str, str]
_DEPTHS = (1, 2, 3, 4)


class _Line(NamedTuple):
    text: str
    is_code: bool = False


class Shown(NamedTuple):
    item: BriefingEntry
    labels: Labels
    text: str
    is_whole: bool


class Page:
    """Holds at most `room` characters. A label is paid for by the first entry that needs it."""

    def __init__(self, room: int, project: Project | None, stale: Mapping[str, str], *, with_ids: bool) -> None:
        """`stale` has a warning for some entries, by id."""
        self.room, self.used = room, 0
        self._stale, self._with_ids = stale, with_ids
        self._root = project.root + os.sep if project else ""
        self._paid: set[tuple[str, ...]] = set()
        self._shown: dict[int, Shown] = {}

    def __len__(self) -> int:
        return len(self._shown)

    def __contains__(self, item: BriefingEntry) -> bool:
        return item.row.number in self._shown

    def limit_for(self, share: float) -> int:
        """The `limit` that lets entries take this share of the room that is left."""
        return self.used + int((self.room - self.used) * share)

    def offer(
        self, part: BriefingPart, item: BriefingEntry, *, brief: int | None = None, limit: int | None = None
    ) -> bool:
        """Show the entry if it fits within `limit` characters in all, in place of any shorter form of it.

        With `brief`, a fact is shown by one line, and another entry by its opening, of about so many characters.
        """
        first = self._form(part, item, brief)
        followers = [self._following(first, self._form(part, each, brief), each) for each in item.followers]
        if self._take([item, *item.followers], [first, *followers], limit):
            return True
        # What it replaces can be left out, but not the other side of a conflict.
        stands_alone = followers and item not in self and all(each.relation != DISPUTED for each in item.followers)
        return bool(stands_alone) and self._take([item], [first], limit)

    def _take(self, items: list[BriefingEntry], forms: list[Shown], limit: int | None) -> bool:
        unpaid = {forms[0].labels[:depth] for depth in _DEPTHS} - self._paid
        replaced = sum(len(self._shown[item.row.number].text) for item in items if item in self)
        cost = sum(len(form.text) for form in forms) - replaced + sum(len(path[-1]) for path in unpaid)
        if self.used + cost > (self.room if limit is None else min(limit, self.room)):
            return False
        self.used += cost
        self._paid |= unpaid
        self._shown |= {item.row.number: form for item, form in zip(items, forms, strict=True)}
        return True

    def _form(self, part: BriefingPart, item: BriefingEntry, brief: int | None) -> Shown:
        labels, text = self._rendered(part, item)
        shown, is_whole = item, True
        if brief and item.row.kind == "fact" and len(line := _fact_line(item, brief)) < len(text):
            shown, is_whole, text = item.stand_in or item, False, line
        elif brief and item.row.kind != "fact" and len(text) > brief:
            is_whole, text = False, _opening(item.row, text, brief)
        return Shown(shown, labels, self._with_remarks(item.row, text), is_whole)

    def _following(self, first: Shown, form: Shown, item: BriefingEntry) -> Shown:
        """As a quotation below the first, which says where it is from."""
        _, _, place, lead = form.labels
        where = " > ".join(filter(None, (self._short(item.source.path), place.lstrip("# ").strip())))
        lines = f"{item.relation}, in {where}:\n{lead}{form.text}".removesuffix("\n").split("\n")
        return form._replace(labels=first.labels, text="".join(f"> {line}\n" for line in lines))

    def entries(self, order: dict[int, int]) -> list[Shown]:
        """In reading order, but with each label's entries together, and those with no heading before any heading."""
        firsts: dict[tuple[str, ...], int] = {}

        def place(number: int) -> tuple[int, ...]:
            labels = self._shown[number].labels
            part, file, heading, lead = (firsts.setdefault(labels[:depth], order[number]) for depth in _DEPTHS)
            return part, file, bool(labels[2]), heading, lead

        return [self._shown[number] for number in sorted(sorted(self._shown, key=order.__getitem__), key=place)]

    def _with_remarks(self, row: Row, text: str) -> str:
        remarks = [f"id {row.id}"] if self._with_ids else []
        remarks += [f"may be stale: {self._stale[row.id]}"] if row.id in self._stale else []
        if not remarks:
            return text
        # Nothing may follow a closing fence on its line.
        gap = "\n" if row.code_lines else " "
        return f"{text.rstrip()}{gap}({'; '.join(remarks)})\n"

    def _rendered(self, part: BriefingPart, item: BriefingEntry) -> tuple[Labels, str]:
        row, title = item.row, f"\n## {part.title}\n"
        if row.kind == "fact":
            # A store's facts share one label, from which the links of their pointers lead.
            folder = os.path.dirname((item.pointer or item).source.path)
            return (title, f"### {self._short(folder)}/\n", "", ""), _as_fact(row)
        lines = _lines(row)
        heading = None if item.source.path.endswith(".yaml") else _heading_in(_COMMENT.sub(r"\1", lines[0].text))
        lines = lines[1:] if heading else lines
        if heading and row.fields:
            trail, lines = [heading], _without_line_saying(row.title, lines) if row.title in heading else lines
            if not any(line.text.strip() for line in lines):
                trail, lines = [], [_Line(f"- {heading}")]
        else:
            trail = [*item.headings, *([heading] if heading else [])]
            # The top heading is the file's title, which its path has all but said.
            trail = trail[1:][-_MOST_HEADINGS:] or trail
        trail = [name for name in trail if not _goes_without_saying(name, part)]
        place = f"#### {' > '.join(trail)}\n" if trail else ""
        labels = title, f"### {self._short(item.source.path)}\n", place, _compact(map(_Line, item.lead.split("\n")))
        return labels, _compact(lines)

    def _short(self, path: str) -> str:
        """From the project's root or the home folder, on one line."""
        is_in_project = self._root and (path + os.sep).startswith(self._root)
        short = path[len(self._root) :].replace(os.sep, "/") if is_in_project else portable_path(path, home_folder())
        return " ".join(short.split()) or "."


class Ranking:
    """The order in which entries are offered to a page of about `room` characters, for an agent working in `folder`."""

    def __init__(self, briefing: Briefing, room: int, folder: str) -> None:
        parts, self._room = briefing.parts, room
        facts = sum(item.row.kind == "fact" and not item.is_detail for items in parts.values() for item in items)
        self._line_width = max(_NARROWEST_LINE, min(_WIDEST_LINE, int(room * _LINES_SHARE / max(1, facts))))
        self._past: dict[BriefingPart, list[BriefingEntry]] = {}
        self._session = {part: _session_order(part, parts[part], room) for part in SESSION_PARTS if part in parts}
        self._central: dict[BriefingPart, list[BriefingEntry]] = {}
        self._marginal: dict[BriefingPart, list[BriefingEntry]] = {}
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
        self._pinned = [(part, one) for part, one in choices if any(each.row.pinned for each in (one, *one.followers))]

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

    def _offer_all(self, page: Page, choices: Iterable[_Offer], limit: int) -> list[_Offer]:
        """Each in its brief form. Returns those that have one. A passage ends at its first cut, so it has no gaps."""
        choices, ended = [choice for choice in choices if choice[1] not in page], set[int]()
        for part, item in choices:
            passage = self._passage_of[item.row.number]
            if len(ended) > _MOST_MISSES:
                break
            if passage not in ended and not page.offer(part, item, brief=self._brief(part, item), limit=limit):
                ended.add(passage)
        return [(part, item) for part, item in choices if self._brief(part, item)]

    def _deepen(self, page: Page, offered: list[_Offer]) -> bool:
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

    def _brief(self, part: BriefingPart, item: BriefingEntry) -> int | None:
        """The width of its shorter form, if it has one."""
        if item.row.kind == "fact":
            return self._line_width
        return max(1, int(self._room * _BULKY_SHARE)) if part.is_state else None

    def _size(self, part: BriefingPart, item: BriefingEntry) -> int:
        if item.row.kind == "fact":
            return min(len(item.row.text), len(_fact_line(item, self._line_width)))
        return min(len(item.row.text), self._brief(part, item) or len(item.row.text))

    def _dealt(self, parts: Mapping[BriefingPart, list[BriefingEntry]]) -> Iterator[_Offer]:
        def turns(part: BriefingPart) -> Iterator[tuple[float, _Offer]]:
            spent = 0
            for item in parts[part]:
                size = self._size(part, item)
                yield (spent + size / 2) / part.share, (part, item)
                spent += size

        return map(itemgetter(1), heapq.merge(*map(turns, parts), key=itemgetter(0)))


def written(entries: list[Shown]) -> str:
    pieces, above = [], ("", "", "", "")
    for _, labels, text, _ in entries:
        pieces += [label for depth, label in enumerate(labels, 1) if labels[:depth] != above[:depth]]
        pieces.append(text)
        above = labels
    return "".join(pieces)


def _goes_without_saying(heading: str, part: BriefingPart) -> bool:
    name = heading.lower()
    return name in ("memory", "context", "learnings", *part.title.lower().split()) or name.startswith("agent memory:")


def _fact_line(item: BriefingEntry, width: int) -> str:
    """Its line in its index, or one like it. Past `width`, the link goes first and then the end of the text."""
    row = item.row
    if item.stand_in:
        line = " ".join(_compact(_lines(item.stand_in.row)).split())
    else:
        summary = " ".join((dict(row.fields).get("description") or _as_fact(row)[2:]).split())
        name = os.path.basename(item.source.path)
        line = f"- {summary} ({name})"
    return f"{with_notes(line if len(line) <= width else shortened(plain(without_notes(line)), width), row)}\n"


def _opening(row: Row, text: str, width: int) -> str:
    """It ends before any code block, which could not be shown in part. One that opens the entry is read as prose."""
    lines = row.text.split("\n")
    fence = lines[min(row.code_lines)] if row.code_lines else None
    before, _, after = text.partition(fence) if fence else (text, "", "")
    prose = before or _compact(map(_Line, after.split("\n")))
    return f"{with_notes(shortened(without_notes(prose).rstrip(), width), row)}\n(The rest: memsearch show {row.id})\n"


def _as_fact(row: Row) -> str:
    """One bullet, without front matter. A title or description that only repeats the body is left out."""
    header = _FRONT_MATTER.match(row.text)
    has_heading = row.shape != "fact" and row.text.startswith("#")
    body = _compact(_lines(row)[header[0].rstrip().count("\n") + 1 if header else int(has_heading) :]).strip()
    body = body or dict(row.fields).get("description", "")
    is_repeated = row.title.rstrip("…").lower() in body.replace("\\", "").lower()
    text = body if is_repeated else f"**{row.title}**: {body}"
    return "- " + text.replace("\n", "\n  ") + "\n"


def _without_line_saying(title: str, lines: list[_Line]) -> list[_Line]:
    """A short decision or lesson is its own title, and once is enough."""
    return [
        line
        for line, below in pairwise([*lines, _Line("")])
        if line.text.partition("**: ")[2].rstrip(".") != title or not title or below.text.startswith(" ")
    ]


def _lines(row: Row) -> list[_Line]:
    code = row.code_lines
    return [_Line(text, number in code) for number, text in enumerate(row.text.split("\n"))]


def _heading_in(line: str) -> str | None:
    heading = _HEADING.match(line)
    return heading[1].strip().rstrip("#").rstrip() if heading else None


def _compact(lines: Iterable[_Line]) -> str:
    """Code stays as it is. Prose loses its blank lines and comments."""
    kept: list[str] = []
    for is_code, run in groupby(lines, key=lambda line: line.is_code):
        text = "\n".join(line.text for line in run)
        kept += [text] if is_code else _compact_prose(text)
    return "".join(f"{line}\n" for line in kept)


def _compact_prose(text: str) -> Iterator[str]:
    """Headings turn bold and stray fences are escaped, so that an entry cannot reshape the page around it."""
    for line in map(str.rstrip, _COMMENT.sub(r"\1", text).split("\n")):
        if heading := _heading_in(line):
            yield f"**{heading}**"
        elif FENCE.match(line.lstrip()):
            yield f"\\{line.lstrip()}"
        elif line and line != "---":
            yield line


def _is_past(item: BriefingEntry) -> bool:
    """Whether a heading says that this is how things once stood. The top heading is the file's title."""
    headings = [*item.headings, item.row.title] if item.row.is_titled else item.headings
    return any(map(_PAST.search, headings[1:] or headings))


def _is_step(item: BriefingEntry) -> bool:
    return item.row.text[:1].isdigit()


def _is_appended(item: BriefingEntry) -> bool:
    return bool(item.headings) and item.headings[-1].lower() in _GROWING_LISTS and item.source.store.layout.editable


def _session_order(part: BriefingPart, items: list[BriefingEntry], room: int) -> list[BriefingEntry]:
    if part is not SESSION_NOTES:
        return items
    tail, spent = list[BriefingEntry](), 0
    for item in sorted(items, key=lambda item: not item.source.relative.startswith("tasks/"))[::-1][:_MOST_NOTES]:
        spent += len(item.row.text)
        if tail and spent > room * _NOTES_SHARE:
            break
        tail.append(item)
    return tail


def _passages(part: BriefingPart, items: list[BriefingEntry]) -> list[list[BriefingEntry]]:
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
