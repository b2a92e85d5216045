"""From the bytes of a memory file to its entries. Parsing depends on nothing but the path and the bytes.

`document.parse` is the way in: `blocks` finds the Markdown blocks, `segments` groups them into entries, and `details`
reads each one. The few names here are for queries and hooks too, which must not load the parser.
"""

import time

KINDS = ("decision", "lesson", "pattern", "fact", "rule", "context", "handoff", "checkpoint", "note")
SCOPES = ("global", "project", "session")
RETIRED_STATUSES = frozenset({"superseded", "deprecated", "rolled-back", "obsolete", "archived"})


def is_retired(status: str | None, valid_until: str | None) -> bool:
    """The answer depends on today, so it is never stored."""
    return status in RETIRED_STATUSES or (valid_until is not None and valid_until < time.strftime("%Y-%m-%d"))
