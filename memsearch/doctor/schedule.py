"""A nightly dream that has stopped succeeding. Cron fails in silence, so nothing else would tell the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memsearch.config import Folders
from memsearch.doctor.findings import Finding, finding
from memsearch.last_dream import LastDream
from memsearch.state import SingleRow, database_path
from memsearch.text.dates import read_time

# Long enough for a laptop that sleeps through a weekend.
_LONGEST_GAP = timedelta(days=3)


@dataclass
class Schedule(SingleRow, name="schedule"):
    """When `setup cron` scheduled the nightly run."""

    installed: str | None = None


def stalled_dream(folders: Folders) -> Iterator[Finding]:
    installed = read_time(Schedule.read(folders).installed)
    if installed is None:
        return
    record = LastDream.read(folders)
    success, attempt = read_time(record.last_success), read_time(record.last_attempt)
    since = max(installed, success or installed)
    if datetime.now(UTC) - since <= _LONGEST_GAP:
        return
    message = f"dream is scheduled, but has not succeeded since {since:%Y-%m-%d}"
    fix = "check that cron runs and the machine is awake at night, or run `memsearch setup cron` again"
    if attempt and attempt > since:
        message += f"; the last attempt failed: {record.last_error or 'it did not finish'}"
        fix = "run `memsearch dream`, and mend what it reports"
    yield finding("stalled-dream", database_path(folders), 1, message, fix)
