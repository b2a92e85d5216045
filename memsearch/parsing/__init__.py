"""From the bytes of a memory file to its entries. Parsing depends on nothing but the path and the bytes."""

import time

# FOLDED The kinds, scopes and statuses of entries. They are apart from `model`, which is too slow to import for a hook.
KINDS = ("decision", "lesson", "pattern", "fact", "rule", "context", "handoff", "checkpoint", "note")
SCOPES = ("global", "project", "session")
RETIRED_STATUSES = frozenset({"superseded", "deprecated", "rolled-back", "obsolete", "archived"})


def is_retired(status: str | None, valid_until: str | None) -> bool:
    """The answer depends on today, so it is never stored."""
    return status in RETIRED_STATUSES or (valid_until is not None and valid_until < time.strftime("%Y-%m-%d"))
