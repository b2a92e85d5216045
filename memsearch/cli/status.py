"""`status`."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import click

from memsearch.cli.arguments import all_option, json_option, root_option
from memsearch.cli.output import counted, fields_of, print_json, say, short_path, size_of, styled, with_progress
from memsearch.config import Folders
from memsearch.consolidate.review import Queue
from memsearch.errors import MemsearchError, Problem
from memsearch.status import Morning, Outdated, Status, status
from memsearch.workspace import Workspace

_COLOURS = {"failed": "red", "changed": "green", "outdated": "magenta", "review": "yellow", "commit": "cyan"}
_MOST_OF_A_KIND = 5


@click.command("status")
@all_option
@root_option
@json_option
def status_command(everything: bool, roots: tuple[str, ...], as_json: bool) -> None:
    """Say how last night's run went, what memory was found where, and what was skipped."""
    try:
        workspace = Workspace(roots)
    except MemsearchError:
        # A config that stopped the night's run stops this command too.
        if not as_json:
            _print_night(Morning(Folders.from_environment(), None))
        raise
    if (queue := Queue(workspace)).is_small():
        queue.refresh()
    morning = Morning(workspace.folders, queue)
    if not as_json:
        _print_night(morning)
    report = status(workspace, everything=everything, progress=with_progress)
    if as_json:
        lists: dict[str, Sequence[NamedTuple]] = {
            "stores": report.stores,
            "problems": report.problems,
            "unread": report.unread,
            "last_night": morning.news(),
            "outdated": list(morning.outdated()),
        }
        print_json(fields_of(report) | {key: [one._asdict() for one in rows] for key, rows in lists.items()})
    else:
        _print_status(report)


def _print_night(morning: Morning) -> None:
    if morning.when:
        say(f"{styled('Last night', bold=True)}  {styled(f'dream ran {morning.when}', dim=True)}")
    else:
        say(f"{styled('Last night', bold=True)}  dream has not run yet; to schedule it: memsearch setup cron")
    for topic, text, command in morning.news():
        hint = styled(f"  → {command}", dim=True) if command else ""
        say(f"  {styled(topic.ljust(8), fg=_COLOURS[topic])}  {styled(text)}{hint}")
    _print_outdated(list(morning.outdated()))
    say()


def _print_outdated(passages: Sequence[Outdated]) -> None:
    for path, passage, evidence, evidence_in, item in passages[:_MOST_OF_A_KIND]:
        state = f"waits for review as {item}" if item else "marked"
        say(f"  {styled('outdated', fg=_COLOURS['outdated'])}  {styled(short_path(path))}  {styled(state, dim=True)}")
        say(f"    {styled('it says ', dim=True)}{styled(passage)}")
        say(f"    {styled('but now ', dim=True)}{styled(evidence)}  {styled(f'({evidence_in})', dim=True)}")
    if rest := len(passages[_MOST_OF_A_KIND:]):
        say(styled(f"  … and {counted(rest, 'more outdated passage')}  → memsearch report", dim=True))


def _print_status(report: Status) -> None:
    stores = sorted(report.stores, key=lambda store: (store.project is None, store.project or ""))
    for project, group in groupby(stores, key=lambda store: store.project):
        say(styled(project or "global", bold=True))
        for store in group:
            about = styled(f"{store.layout}: {size_of(store.entries, store.files)}", dim=True)
            say(f"  {styled(short_path(store.path))}  {about}")
    if not stores:
        say(styled(f"No memory found in {report.project or 'any known project'}, nor in the agents' home folders."))
    if report.problems:
        say(styled("\nSkipped or incomplete", bold=True))
        _print_problems(report.problems)
    if report.unread:
        say(styled("\nNot read, though it looks like memory", bold=True))
        for unread in report.unread:
            many = styled(f"  {counted(len(unread.files), 'file')}", dim=True) if unread.files[1:] else ""
            say(f"  {styled(short_path(unread.path))}{many}")
            say(f"    {styled('to read it, put in the config:', dim=True)} {styled(unread.config_line)}")
    say(styled(f"\nindex   {short_path(report.index)}\nconfig  {short_path(report.config)}"))


def _print_problems(problems: Sequence[Problem]) -> None:
    """Fifty headers with the same fault must not bury the one file that could not be read."""
    for _, group in groupby(sorted(problems, key=attrgetter("code")), key=attrgetter("code")):
        alike = list(group)
        for problem in alike[:_MOST_OF_A_KIND]:
            say(f"  {styled(str(problem._replace(path=short_path(problem.path))))}")
        if rest := len(alike[_MOST_OF_A_KIND:]):
            say(styled(f"  … and {rest:,} more like these, which --json lists", dim=True))
