"""The kinds, scopes and statuses of entries. They are apart from `model`, which is too slow to import for a hook."""

KINDS = ("decision", "lesson", "pattern", "fact", "rule", "context", "handoff", "checkpoint", "note")
SCOPES = ("global", "project", "session")
RETIRED_STATUSES = frozenset({"superseded", "deprecated", "rolled-back", "obsolete", "archived"})
