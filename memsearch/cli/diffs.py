"""Print a plan, or a run from the journal, as a coloured diff with reasons."""

import os
from collections.abc import Iterable, Sequence

from memsearch.cli.output import counted, say, short_path, styled
from memsearch.edits.diffing import FileDiff, diff
from memsearch.edits.plan import Plan
from memsearch.layouts.catalog import ARCHIVE_FOLDER
from memsearch.text.words import shortened

_COLOURS = {"-": "red", "+": "green"}
_LONGEST_REASON = 70
_MOST_FILES = 15


def print_plan(plan: Plan) -> None:
    """What the plan would write. Its refused steps are warnings, which are the caller's to print."""
    print_diffs(diff(plan))


def print_diffs(files: Iterable[FileDiff]) -> None:
    for file in files:
        say(styled(_name(file), bold=True))
        for hunk in file.hunks:
            place = f"@@ line {hunk.new_line if file.action == 'created' else hunk.line}"
            say(styled(f"{place}: {one_line(hunk.reason)}" if hunk.reason else place, fg="cyan"))
            for line in hunk.lines:
                say(styled(line, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else styled(line))
        say()


def print_summary(files: Sequence[FileDiff]) -> None:
    """A line for each of the files that changed most. Archives only mirror those, so they share one line."""
    archives = [file for file in files if ARCHIVE_FOLDER in file.path.split(os.sep)]
    others = sorted((file for file in files if ARCHIVE_FOLDER not in file.path.split(os.sep)), key=_size, reverse=True)
    for file in sorted(others[:_MOST_FILES], key=lambda file: file.path):
        _print_counts([file], _name(file))
        if reasons := list(dict.fromkeys(hunk.reason for hunk in file.hunks if hunk.reason)):
            more = f", and {counted(len(reasons) - 1, 'other reason')}" if reasons[1:] else ""
            say(styled(f"{'':14}{short_reason(reasons[0])}{more}", dim=True))
    if rest := others[_MOST_FILES:]:
        _print_counts(rest, counted(len(rest), "more file"))
    if archives:
        _print_counts(archives, counted(len(archives), "archive"))


def _print_counts(files: Sequence[FileDiff], name: str) -> None:
    removed, added = (f"{sign}{_lines(files, sign)}".rjust(6) for sign in "-+")
    say(f"{styled(removed, fg='red')}{styled(added, fg='green')}  {styled(name)}")


def _name(file: FileDiff) -> str:
    return one_line(short_path(file.path)) + ("" if file.action == "edited" else f" ({file.action})")


def _lines(files: Iterable[FileDiff], sign: str) -> int:
    return sum(line[0] == sign for file in files for hunk in file.hunks for line in hunk.lines)


def _size(file: FileDiff) -> int:
    return _lines([file], "-") + _lines([file], "+")


def short_reason(reason: str) -> str:
    return shortened(one_line(reason), _LONGEST_REASON)


def one_line(text: str) -> str:
    """So that a reason or a file's name cannot pass for a line of the diff."""
    return text.replace("\n", " ")
