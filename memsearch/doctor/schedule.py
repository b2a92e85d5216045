"""What went wrong at night. Cron fails in silence, so nothing else would tell the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.doctor.findings import Finding, finding
from memsearch.edits.history import follower
from memsearch.edits.journal import Journal, Run
from memsearch.errors import MemsearchError
from memsearch.last_dream import LastDream
from memsearch.state import SingleRow, database_path
from memsearch.text.dates import read_time
from memsearch.workspace import Workspace

# Long enough for a laptop that sleeps through a weekend.
_LONGEST_GAP = timedelta(days=3)
MOST_RECENT_RUNS = 20
_TRY_AGAIN = "run `memsearch dream`, and mend what it reports"
_CHECK_CRON = "check that cron runs and the machine is awake at night, or run `memsearch setup cron` again"


@dataclass
class Schedule(SingleRow, name="schedule"):
    """When `setup cron` scheduled the nightly run."""

    installed: str | None = None
    caught_up: str | None = None
    """When the end of a session last started a run that was missed."""


class Runs(NamedTuple):
    """The journal, newest first. Only `recent` runs have their changes. `damaged` says what is wrong, by path."""

    all: list[Run]
    recent: list[Run]
    damaged: dict[str, str]


def recent_runs(folders: Folders, workspace: Workspace | None = None) -> Runs:
    """The last dream and distill stay recent, however many answers and checkpoints have followed.

    With a workspace, their paths follow the projects that have moved.
    """
    journal = Journal(folders)
    runs, unreadable = journal.summaries()
    passes = [next((run.id for run in runs if run.plan.command == name), None) for name in ("dream", "distill")]
    recent = []
    for number, run in enumerate(runs):
        if number < MOST_RECENT_RUNS or run.id in passes:
            try:
                recent.append(journal.read(run.id))
            except MemsearchError as error:
                unreadable[run.id] = str(error)
    if workspace:
        follow = follower(workspace)
        runs, recent = list(map(follow, runs)), list(map(follow, recent))
    return Runs(runs, recent, {journal.path(run_id): error for run_id, error in unreadable.items()})


def failures(folders: Folders, runs: Runs) -> Iterator[Finding]:
    """All that `status`, `doctor` and the page report as having failed."""
    dream, state = LastDream.read(folders), database_path(folders)
    success = read_time(dream.last_success)
    # A run that ended with a failure has it among its problems too.
    if dream.last_error and dream.last_error not in map(str, dream.problems):
        worked = f"last worked {in_words(success)}" if success else "has never worked"
        yield finding("failed-dream", state, 1, f"{dream.last_error} (dream {worked})", _TRY_AGAIN)
    for problem in dream.problems:
        fix = problem.remedy or _TRY_AGAIN
        yield finding("failed-dream", problem.path or state, problem.line or 1, str(problem._replace(remedy="")), fix)
    for path, error in runs.damaged.items():
        yield finding("damaged-journal", path, 1, error, "until the record is repaired, its run cannot be undone")
    if installed := read_time(Schedule.read(folders).installed):
        since = max(installed, success or installed)
        if datetime.now(UTC) - since > _LONGEST_GAP:
            has_tried = (read_time(dream.last_attempt) or since) > since
            message = f"dream is scheduled, but has not succeeded since {since:%Y-%m-%d}"
            yield finding("stalled-dream", state, 1, message, _TRY_AGAIN if has_tried else _CHECK_CRON)


def in_words(moment: datetime) -> str:
    local = moment.astimezone()
    days = (datetime.now().date() - local.date()).days
    day = {0: "today", 1: "yesterday"}.get(days) or f"on {local:%Y-%m-%d}"
    return f"{day} at {local:%H:%M}" + (f", {days} days ago" if days > 1 else "")
