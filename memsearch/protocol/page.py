"""The text that `context` prints, built so that its length is known at every step."""

import os
import re
from collections.abc import Iterator

from memsearch.config import home_folder
from memsearch.index.rows import Row
from memsearch.projects.identity import Project
from memsearch.protocol.briefing import PARTS, Item, Part, headings_of

_COMMENT = re.compile(r"(`[^`\n]+`)|[ ]?<!--.*?-->", re.DOTALL)
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*?)[\s#]*$")
_FRONT_MATTER = re.compile(r"---\n.*?\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description: *[\"']?(\w.*?)[\"']?$", re.MULTILINE)
_MOST_HEADINGS = 2

# The lines that an entry stands under: its part, its file, and its place in that file.
Labels = tuple[str, str, str]


class Page:
    """Holds at most `room` characters. A label is paid for by the first entry that needs it."""

    def __init__(self, room: int, project: Project | None) -> None:
        self.room, self.used = room, 0
        self._places = [(home_folder() + os.sep, "~/")]
        if project:
            self._places.insert(0, (project.root + os.sep, ""))
        self._paid: set[tuple[str, ...]] = set()
        self._shown: dict[int, tuple[Part, Item, Labels, str]] = {}

    def __len__(self) -> int:
        return len(self._shown)

    def __contains__(self, item: Item) -> bool:
        return item.row.number in self._shown

    def offer(self, part: Part, item: Item, *, as_pointer: bool = False, limit: int | None = None) -> bool:
        """Show the entry if it fits within `limit` characters in all. The whole entry replaces its pointer."""
        shown = item.pointer if as_pointer and item.pointer else item
        labels, text = self._rendered(part, item, shown)
        unpaid = {labels[:depth] for depth in (1, 2, 3)} - self._paid
        replaced = self._shown[item.row.number][3] if item in self else ""
        cost = len(text) - len(replaced) + sum(len(path[-1]) for path in unpaid)
        if self.used + cost > (self.room if limit is None else min(limit, self.room)):
            return False
        self.used += cost
        self._paid |= unpaid
        self._shown[item.row.number] = part, shown, labels, text
        return True

    def entries(self, order: dict[int, int]) -> list[tuple[Item, Labels, str]]:
        """In reading order: by part and file, and those with no heading of their own before those with one."""
        groups: dict[tuple[int, str], dict[str, list[tuple[Item, Labels, str]]]] = {}
        for number in sorted(self._shown, key=order.__getitem__):
            part, item, labels, text = self._shown[number]
            group = groups.setdefault((PARTS.index(part), labels[1]), {"": []})
            group.setdefault(labels[2], []).append((item, labels, text))
        return [entry for group in groups.values() for entries in group.values() for entry in entries]

    def _rendered(self, part: Part, item: Item, shown: Item) -> tuple[Labels, str]:
        row, title = item.row, f"\n## {part.title}\n"
        if row.kind == "fact":
            # A store's facts share one label, from which the links of their pointers lead.
            folder = os.path.dirname(item.pointer.source.path) if item.pointer else os.path.dirname(item.source.path)
            text = _as_fact(row) if shown is item else "".join(_compact(shown.row.text))
            return (title, f"### {self._short(folder)}/\n", ""), text
        first, _, rest = row.text.partition("\n")
        heading = _HEADING.match(_COMMENT.sub(r"\1", first)) if not item.source.path.endswith(".yaml") else None
        trail = [*headings_of(row), *([heading[1]] if heading else [])]
        is_record = heading and row.date and '"fields":' in row.details
        trail = [name for name in trail[-1 if is_record else -_MOST_HEADINGS :] if not _goes_without_saying(name, part)]
        place = f"#### {' > '.join(trail)}\n" if trail else ""
        text = "".join(_compact(rest if heading and place else row.text))
        return (title, f"### {self._short(item.source.path)}\n", place), text

    def _short(self, path: str) -> str:
        folder, prefix = next((place for place in self._places if (path + os.sep).startswith(place[0])), ("", ""))
        return " ".join((prefix + path[len(folder) :]).replace(os.sep, "/").split()) or "."


def written(entries: list[tuple[Item, Labels, str]]) -> str:
    pieces, above = [], ("", "", "")
    for _, labels, text in entries:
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


def _as_fact(row: Row) -> str:
    """One bullet, without front matter. A title or description that only repeats the body is left out."""
    header = _FRONT_MATTER.match(row.text)
    body = "".join(_compact(row.text[header.end() if header else 0 :])).strip()
    described = _DESCRIPTION.search(header[0]) if header and not body else None
    body = described[1] if described else body
    is_repeated = row.title.rstrip("…").lower() in body.replace("\\", "").lower()
    text = body if is_repeated else f"**{row.title}**: {body}"
    return "- " + text.replace("\n", "\n  ") + "\n"


def _compact(text: str) -> Iterator[str]:
    """Its lines, less blank ones and comments. Headings turn bold, so that none can pose as one of ours."""
    fence = ""
    for line in (_COMMENT.sub(r"\1", text) if "<!--" in text and "```" not in text else text).split("\n"):
        opening = line.lstrip(" ->")[:3]
        if fence or (opening in ("```", "~~~") and line.count(opening) == 1):
            fence = "" if fence == opening else fence or opening
            yield f"{line}\n"
        elif (line := _COMMENT.sub(r"\1", line).rstrip()) and line != "---":
            heading = _HEADING.match(line)
            yield f"**{heading[1]}**\n" if heading else f"{line}\n"
    if fence:
        yield f"{fence}\n"
