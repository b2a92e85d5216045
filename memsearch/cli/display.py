"""Lay text out for a terminal: entries side by side, and changes to files as diffs."""

import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import click
import wcwidth

from memsearch.cli.output import location, say, short_path, styled
from memsearch.edits.history import FileDiff, diff
from memsearch.edits.plan import Plan
from memsearch.health.differences import Highlighted, differences
from memsearch.model import Entry
from memsearch.stores import ARCHIVE_FOLDER
from memsearch.text.words import counted, shortened

_GUTTER = " │ "
_NARROWEST_COLUMN = 30
_FEWEST_ROWS = 5
_DIFF_COLOURS = {"-": "red", "+": "green"}
_LONGEST_REASON = 70
_MOST_FILES = 15


def print_side_by_side(entries: Sequence[Entry], roles: Sequence[str], most_rows: int | None) -> bool:
    """Numbered, in two columns where there is room. Returns whether it cut any. `roles` replace the highlights."""
    full_width = terminal_width()
    half_width = (full_width - len(_GUTTER)) // 2
    across, width = (2, half_width) if half_width >= _NARROWEST_COLUMN else (1, full_width)
    if most_rows is not None:
        most_rows = max(_FEWEST_ROWS, most_rows * across // max(len(entries), across))
    texts = [entry.text for entry in entries]
    marked = [[(text, False)] for text in texts] if roles else differences(texts)
    bodies = [highlighted_rows(text, width) for text in marked]
    columns = [
        [*_label(number, entry, role, width), *first_rows(body, most_rows)]
        for number, (entry, body, role) in enumerate(zip_longest(entries, bodies, roles), 1)
    ]
    for start in range(0, len(columns), across):
        say()
        for row in zip_longest(*columns[start : start + across], fillvalue=""):
            say(_GUTTER.join(padded(cell, width) for cell in row).rstrip())
    return any(first_rows(body, most_rows) != body for body in bodies)


def highlighted_rows(marked: Highlighted, width: int) -> list[str]:
    """Wrapped to the width. Bold and underlined as well as coloured, for those who cannot tell the colour."""
    pieces = (
        styled(text, fg="yellow", bold=True, underline=True) if differs else styled(text) for text, differs in marked
    )
    return wrapped("".join(pieces), width)


def first_rows(rows: list[str], most: int | None) -> list[str]:
    """At most so many rows, which take in the first that has a highlight."""
    if most is None or len(rows) <= most:
        return rows
    first = next((number for number, row in enumerate(rows) if row != click.unstyle(row)), 0)
    start = 0 if first < most - 2 else min(first - 1, len(rows) - most + 1)
    above = [_gap(start)] if start else []
    kept = [*above, *rows[start:]]
    return kept if len(kept) <= most else [*kept[: most - 1], _gap(len(kept) - most + 1)]


def wrapped(text: str, width: int) -> list[str]:
    """`text` is made of `styled` pieces. `textwrap` would count their colour codes, and a Chinese character as one."""
    rows: list[str] = []
    for line in text.expandtabs(4).split("\n"):
        indent = min(len(line) - len(line.lstrip(" ")), width // 2)
        rows += wcwidth.wrap(line, width, subsequent_indent=" " * indent) or [""]
    return rows


def place(entry: Entry) -> str:
    return styled(location(entry.path, entry.line), fg="cyan")


def terminal_width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 10)


def padded(text: str, columns: int) -> str:
    """A Chinese character takes two columns, and an accent or a colour none."""
    return text + " " * (columns - wcwidth.width(text))


def print_plan(plan: Plan) -> None:
    """What the plan would write. Its refused steps are warnings, which are the caller's to print."""
    print_diffs(diff(plan))


def print_diffs(files: Iterable[FileDiff]) -> None:
    for file in files:
        say(styled(_name(file), bold=True))
        for hunk in file.hunks:
            start = f"@@ line {hunk.new_line if file.action == 'created' else hunk.line}"
            say(styled(f"{start}: {without_line_breaks(hunk.reason)}" if hunk.reason else start, fg="cyan"))
            for line in hunk.lines:
                say(styled(line, fg=_DIFF_COLOURS[line[0]]) if line[0] in _DIFF_COLOURS else styled(line))
        say()


def print_summary(files: Sequence[FileDiff]) -> None:
    """A line for each of the files that changed most. Archives only mirror those, so they share one line."""
    archives = [file for file in files if ARCHIVE_FOLDER in file.path.split(os.sep)]
    others = sorted(
        (file for file in files if ARCHIVE_FOLDER not in file.path.split(os.sep)),
        key=lambda file: -_lines([file], "+-"),
    )
    for file in sorted(others[:_MOST_FILES], key=lambda file: file.path):
        _print_counts([file], _name(file))
        if reasons := list(dict.fromkeys(hunk.reason for hunk in file.hunks if hunk.reason)):
            more = f", and {counted(len(reasons) - 1, 'other reason')}" if reasons[1:] else ""
            say(styled(f"{'':14}{short_reason(reasons[0])}{more}", dim=True))
    if rest := others[_MOST_FILES:]:
        _print_counts(rest, counted(len(rest), "more file"))
    if archives:
        _print_counts(archives, counted(len(archives), "archive"))


def short_reason(reason: str) -> str:
    return shortened(without_line_breaks(reason), _LONGEST_REASON)


def without_line_breaks(text: str) -> str:
    """So that a reason or a file's name cannot pass for a line of the diff."""
    return text.replace("\n", " ")


def _label(number: int, entry: Entry, role: str | None, width: int) -> list[str]:
    about = ", ".join(filter(None, (entry.project or entry.scope, entry.date, entry.id)))
    lines = [styled(f"[{number}]", bold=True) + " " + styled(about, fg="cyan"), place(entry)]
    if entry.headings:
        lines.append(styled(f"under {entry.headings[-1]}", dim=True))
    if role:
        lines.append(styled(f"{role.capitalize()}:", fg="magenta", bold=True))
    return wrapped("\n".join(lines), width)


def _gap(rows: int) -> str:
    return styled(f"… {counted(rows, 'more line')}", dim=True)


def _print_counts(files: Sequence[FileDiff], name: str) -> None:
    removed, added = (f"{sign}{_lines(files, sign)}".rjust(6) for sign in "-+")
    say(f"{styled(removed, fg='red')}{styled(added, fg='green')}  {styled(name)}")


def _name(file: FileDiff) -> str:
    return without_line_breaks(short_path(file.path)) + ("" if file.action == "edited" else f" ({file.action})")


def _lines(files: Iterable[FileDiff], signs: str) -> int:
    return sum(line[0] in signs for file in files for hunk in file.hunks for line in hunk.lines)
