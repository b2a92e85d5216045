"""Print the groups that a pass reports: as a list of places, or with their entries side by side."""

import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from memsearch.cli.output import cells, printable, say, short_path, styled
from memsearch.model import Entry
from memsearch.reports import Group

_GUTTER = " │ "
_NARROWEST_COLUMN = 30
_LONGEST_ENTRY = 40


def print_group(group: Group) -> None:
    """Its id and reason, then one line for each entry."""
    _print_heading(group)
    for entry in group.entries:
        say(f"  {styled(place(entry), fg='cyan')}  {styled(entry.title)}")


def print_side_by_side(group: Group) -> None:
    """Its id and reason, then its numbered entries in two columns, or in one where the terminal is narrow."""
    _print_heading(group)
    full_width = shutil.get_terminal_size((120, 24)).columns
    half_width = (full_width - len(_GUTTER)) // 2
    across, width = (2, half_width) if half_width >= _NARROWEST_COLUMN else (1, max(full_width, 2))
    shared = set.intersection(*(set(_words(entry.text)) for entry in group.entries))
    columns = [_column(number, entry, width, shared) for number, entry in enumerate(group.entries, 1)]
    for start in range(0, len(columns), across):
        say()
        for row in zip_longest(*columns[start : start + across], fillvalue=" " * width):
            say(_GUTTER.join(row).rstrip())


def place(entry: Entry) -> str:
    return f"{short_path(entry.path)}:{entry.line}"


def _print_heading(group: Group) -> None:
    say(f"{styled(group.id, fg='yellow')}  {styled(group.reason)}")


def _column(number: int, entry: Entry, width: int, shared: set[str]) -> list[str]:
    """Rows of equal width. Words that every entry has are dimmed, so that the differences stand out."""

    def padding(row: str) -> str:
        return " " * (width - cells(row))

    def dim_if_shared(word: re.Match[str]) -> str:
        return styled(word[0], dim=True) if word[0].lower() in shared else word[0]

    lines = entry.text.split("\n")
    if len(lines) > _LONGEST_ENTRY:
        lines[_LONGEST_ENTRY:] = [f"… the rest: memsearch show {entry.id}"]
    label = [f"[{number}] {entry.id}  {entry.project or entry.scope}", place(entry)]
    return [
        *(styled(row, fg="cyan") + padding(row) for row in _wrapped(label, width)),
        *(re.sub(r"\w+", dim_if_shared, row) + padding(row) for row in _wrapped(lines, width)),
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _wrapped(lines: Sequence[str], width: int) -> Iterator[str]:
    from wcwidth import wrap

    for line in lines:
        yield from wrap(printable(line), width, tabsize=4) or [""]
