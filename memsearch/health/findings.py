"""The kinds of finding. An error means that memory is being lost or leaked, and fails the check."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.consolidate.staleness import StaleReference
from memsearch.edits.history import follower
from memsearch.edits.journal import Journal, Run
from memsearch.errors import MemsearchError, Problem
from memsearch.state.database import database_path
from memsearch.state.passes import LastDream, Schedule
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask
from memsearch.text.dates import read_time

ERRORS = frozenset({"broken-link", "conflict-markers", "credential", "dead-link", "missing-import", "unreadable"})

_MOST_LISTED = 8
_FIXES = {
    "ambiguous-store": "rename one of the folders, or set autoMemoryDirectory in its .claude/settings.local.json",
    "broken-link": "restore its target, or delete the link",
    "conflict-markers": "finish the merge: keep what is right from each side, and delete the markers",
    "front-matter": "put quotes around values that hold a colon or start with a symbol",
    "import-depth": "import it from a file nearer the top",
    "missing-import": "correct the path, or put it in backticks if it is not meant as an import",
    "skipped": "split the file, or name it under `exclude` in the config",
    "unreadable": "check its permissions",
    "unreadable-folder": "check its permissions, and that its disk is mounted",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Make one with `finding`, which masks credentials."""

    code: str
    severity: str
    path: str
    line: int
    message: str
    fix: str


def finding(code: str, path: str, line: int, message: str, fix: str, *, is_doubtful: bool = False) -> Finding:
    """A doubtful finding is only a warning, whatever its code."""
    severity = "error" if code in ERRORS and not is_doubtful else "warning"
    return Finding(code=code, severity=severity, path=path, line=line, message=mask(message), fix=mask(fix))


def listed(things: Sequence[object]) -> str:
    """The first few, for a finding that stands for many."""
    return ", ".join(map(str, things[:_MOST_LISTED])) + ", …" * (len(things) > _MOST_LISTED)


def stale_finding(found: StaleReference) -> Finding:
    fix = f"write {found.correction}" if found.correction else "correct the entry, or delete what no longer holds"
    return finding("stale-reference", found.file.source.path, found.reference.line, found.message, fix)


def reading_findings(problems: Iterable[Problem]) -> Iterator[Finding]:
    for problem in problems:
        code, message, is_cursor_rule = problem.code, problem.message, problem.path.endswith(".mdc")
        if code == "front-matter":
            # Cursor writes `globs: *.ts` itself, and does not read its headers as YAML.
            if is_cursor_rule:
                continue
            # The parser's own words may quote a value, and that may be a password.
            message = "front matter is not valid YAML, so other tools may ignore it"
        # In Cursor an `@name` is also a way to mention a file, wherever it is.
        is_doubtful = is_cursor_rule and code == "missing-import"
        fix = problem.remedy or _FIXES.get(code, "")
        yield finding(code, problem.path, problem.line or 1, message, fix, is_doubtful=is_doubtful)


# FOLDED What went wrong at night. Cron fails in silence, so nothing else would tell the user.
# Long enough for a laptop that sleeps through a weekend.
_LONGEST_GAP = timedelta(days=3)
MOST_RECENT_RUNS = 20
_TRY_AGAIN = "run `memsearch dream`, and mend what it reports"
_CHECK_CRON = "check that cron runs and the machine is awake at night, or run `memsearch setup cron` again"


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
