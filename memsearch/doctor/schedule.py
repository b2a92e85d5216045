"""A nightly dream that has stopped succeeding. Cron fails in silence, so nothing else would tell the user."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from memsearch.config import Folders
from memsearch.doctor.findings import Finding, finding
from memsearch.state import read_state, state_path

# Long enough for a laptop that sleeps through a weekend.
_PATIENCE = timedelta(days=3)


def stalled_dream(folders: Folders) -> Iterator[Finding]:
    installed = _time(read_state(folders, "schedule").get("installed"))
    if installed is None:
        return
    record = read_state(folders, "dream")
    success, attempt = _time(record.get("last_success")), _time(record.get("last_attempt"))
    since = max(installed, success or installed)
    if datetime.now(UTC) - since <= _PATIENCE:
        return
    message = f"dream is scheduled, but has not succeeded since {since:%Y-%m-%d}"
    fix = "check that cron runs and the machine is awake at night, or run `memsearch setup cron` again"
    if attempt and attempt > since:
        message += f"; the last attempt failed: {record.get('last_error') or 'it did not finish'}"
        fix = "run `memsearch dream`, and mend what it reports"
    yield finding("stalled-dream", state_path(folders, "schedule"), 1, message, fix)


def _time(value: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
