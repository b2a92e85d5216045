"""Archives: the files that keep the entries which left a store."""

from collections.abc import Callable
from dataclasses import replace

from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.text.markup import MARK, read_marks


def archived_entries(
    path: str, lines: list[str], read: Callable[[list[str], str], tuple[ParsedEntry, ...]]
) -> tuple[ParsedEntry, ...]:
    """Each entry follows a line `<!-- memsearch: archived id=... -->`, and keeps the id that it had in its store.

    `read` gives the entries of some lines, for a way of splitting them.
    """
    marks = [number for number, line in enumerate(lines) if MARK.fullmatch(line) and "archived" in read_marks(line)]
    entries = []
    for mark, end in zip(marks, [*marks[1:], len(lines)], strict=False):
        chunk = lines[mark + 1 : end]
        whole = read(chunk, "file")
        inner = read(chunk, "section")
        if whole:
            entry, noted = inner[0] if len(inner) == 1 else whole[0], read_marks(lines[mark])
            entries.append(
                replace(
                    entry,
                    id=noted.get("id") or digest(path, entry.fingerprint),
                    line=mark + 1 + entry.line,
                    end_line=mark + 1 + entry.end_line,
                    date=entry.date or noted.get("date"),
                    kind=noted.get("kind") or entry.kind,
                    marks=entry.marks | noted,
                )
            )
    return tuple(entries)
