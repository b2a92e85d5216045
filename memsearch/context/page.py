"""The text that `context` prints, built so that its length is known at every step."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.context.briefing import DISPUTED, BriefingEntry
from memsearch.context.parts import Part
from memsearch.index.rows import Row
from memsearch.projects.identity import Project
from memsearch.search.snippets import with_notes
from memsearch.text.markup import COMMENT, FENCE, plain
from memsearch.text.outdated import without_notes
from memsearch.text.words import shortened

_COMMENT = re.compile(rf"(`[^`\n]+`)|[ ]?{COMMENT}")
_HEADING = re.compile(r" {0,3}#{1,6}\s(.*)")
_FRONT_MATTER = re.compile(r"---\n.*?\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_MOST_HEADINGS = 2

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
        self._places = [(home_folder() + os.sep, "~/")]
        if project:
            self._places.insert(0, (project.root + os.sep, ""))
        self._paid: set[tuple[str, ...]] = set()
        self._shown: dict[int, Shown] = {}

    def __len__(self) -> int:
        return len(self._shown)

    def __contains__(self, item: BriefingEntry) -> bool:
        return item.row.number in self._shown

    def limit_for(self, share: float) -> int:
        """The `limit` that lets entries take this share of the room that is left."""
        return self.used + int((self.room - self.used) * share)

    def offer(self, part: Part, item: BriefingEntry, *, brief: int | None = None, limit: int | None = None) -> bool:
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

    def _form(self, part: Part, item: BriefingEntry, brief: int | None) -> Shown:
        labels, text = self._rendered(part, item)
        shown, is_whole = item, True
        if brief and item.row.kind == "fact" and len(line := fact_line(item, brief)) < len(text):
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

    def _rendered(self, part: Part, item: BriefingEntry) -> tuple[Labels, str]:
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
        folder, prefix = next((place for place in self._places if (path + os.sep).startswith(place[0])), ("", ""))
        return " ".join((prefix + path[len(folder) :]).replace(os.sep, "/").split()) or "."


def written(entries: list[Shown]) -> str:
    pieces, above = [], ("", "", "", "")
    for _, labels, text, _ in entries:
        pieces += [label for depth, label in enumerate(labels, 1) if labels[:depth] != above[:depth]]
        pieces.append(text)
        above = labels
    return "".join(pieces)


def _goes_without_saying(heading: str, part: Part) -> bool:
    name = heading.lower()
    return (
        name in ("memory", "context", "learnings")
        or name.startswith("agent memory:")
        or name in part.title.lower().split()
    )


def fact_line(item: BriefingEntry, width: int) -> str:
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
