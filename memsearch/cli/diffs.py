"""Print a plan, or a run from the journal, as a coloured diff with reasons."""

from collections.abc import Iterable

from memsearch.cli.output import say, short_path, styled
from memsearch.edits.diffing import FileDiff, diff
from memsearch.edits.plan import Plan

_COLOURS = {"-": "red", "+": "green"}


def print_plan(plan: Plan) -> None:
    """What the plan would write. Its refused steps are warnings, which are the caller's to print."""
    print_diffs(diff(plan))


def print_diffs(files: Iterable[FileDiff]) -> None:
    for file in files:
        action = "" if file.action == "edited" else f" ({file.action})"
        say(styled(one_line(short_path(file.path)) + action, bold=True))
        for hunk in file.hunks:
            place = f"@@ line {hunk.new_line if file.action == 'created' else hunk.line}"
            say(styled(f"{place}: {one_line(hunk.reason)}" if hunk.reason else place, fg="cyan"))
            for line in hunk.lines:
                say(styled(line, fg=_COLOURS[line[0]]) if line[0] in _COLOURS else styled(line))
        say()


def one_line(text: str) -> str:
    """So that a reason or a file's name cannot pass for a line of the diff."""
    return text.replace("\n", " ")
