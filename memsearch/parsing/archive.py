"""Archives: the files that keep the entries which left a store. Each entry follows a mark on a line of its own:

    <!-- memsearch: archived was=../notes.md#980eb34d9b0e.2 into=../notes.md#980eb34d9b0e kind=note -->

`was` is where the entry stood, and `into` the entry that now stands for it. Archives are committed and merged, so
a mark must be the same in every clone and on every day. It therefore holds no id, since an id is a hash of an absolute
path, but what the id is made from. The first release wrote `id=ID` and `into=ID`, and those are still read.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote, unquote

from memsearch.parsing.entry import ParsedEntry, digest, entry_id
from memsearch.paths import is_inside
from memsearch.text.markup import MARK, read_marks, write_marks

ARCHIVE_HEADER = "# Archived by memsearch"
_ADDRESS = re.compile(r"(?P<path>\.\./[^#]+)(?:#(?P<key>\w*)(?:\.(?P<occurrence>[0-9]{1,9}))?)?")


class Address(NamedTuple):
    """An entry in its store. `path` is the real path of its file."""

    path: str
    entry: ParsedEntry

    def spelt(self, archive_path: str, top: str) -> str:
        """As a mark in this archive gives it. Whatever lies outside `top` is in no other clone, and keeps its id."""
        entry = self.entry
        occurrence = next((n for n in range(1, entry.line + 1) if entry_id(self.path, entry.key, n) == entry.id), None)
        if occurrence is None or not (is_inside(self.path, top) and is_inside(archive_path, top)):
            return entry.id
        relative = os.path.relpath(self.path, os.path.dirname(archive_path)).replace(os.sep, "/")
        spelling = quote(relative, errors="surrogateescape")
        spelling += f"#{entry.key}.{occurrence}" if occurrence > 1 else f"#{entry.key}" if entry.key else ""
        return spelling if _ADDRESS.fullmatch(spelling) else entry.id


def archive_lines(text: str, **noted: str | None) -> list[str]:
    """The text under its mark."""
    mark = write_marks({"archived": "", **{name: value for name, value in noted.items() if value}})
    # A mark of its own would split the text in two, and give the second half any id that it likes.
    lines = (line.replace(":", " (quoted):", 1) if is_archive_mark(line) else line for line in text.split("\n"))
    return [mark, *lines]


def is_archive_mark(line: str) -> bool:
    return bool(MARK.fullmatch(line)) and "archived" in read_marks(line)


def archive_spans(lines: list[str]) -> Iterator[tuple[int, int]]:
    """From each mark up to the next, counted from 0."""
    marks = [number for number, line in enumerate(lines) if is_archive_mark(line)]
    return zip(marks, [*marks[1:], len(lines)], strict=False)


def archived_entries(
    path: str, lines: list[str], read: Callable[[list[str], str], tuple[ParsedEntry, ...]]
) -> tuple[ParsedEntry, ...]:
    """Each has the id that it had in its store, and `marks["into"]` is an id too.

    `read` gives the entries of some lines, for a way of splitting them.
    """
    entries = []
    for mark, end in archive_spans(lines):
        chunk = lines[mark + 1 : end]
        whole = read(chunk, "file")
        inner = read(chunk, "section")
        if whole:
            entry, noted = inner[0] if len(inner) == 1 else whole[0], read_marks(lines[mark])
            if "was" in noted:
                noted["id"] = _id_of(noted.pop("was"), path)
            if "into" in noted:
                noted["into"] = _id_of(noted["into"], path)
            entries.append(
                replace(
                    entry,
                    id=noted.get("id") or digest(path, entry.fingerprint),
                    line=mark + 1 + entry.line,
                    end_line=mark + 1 + entry.end_line,
                    date=entry.date or noted.get("date"),
                    kind=noted.get("kind") or entry.kind,
                    marks=entry.marks | noted,
                    private=entry.private or "private" in noted,
                )
            )
    return tuple(entries)


def _id_of(spelling: str, archive_path: str) -> str:
    if not (address := _ADDRESS.fullmatch(spelling)):
        return spelling
    relative = unquote(address["path"], errors="surrogateescape")
    path = os.path.normpath(os.path.join(os.path.dirname(archive_path), relative))
    return entry_id(path, address["key"] or "", int(address["occurrence"] or 1))
