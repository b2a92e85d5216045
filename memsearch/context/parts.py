"""The headings of the read protocol, in order, and the one under which each entry belongs."""

from typing import NamedTuple

from memsearch.index.rows import Row
from memsearch.stores.sources import Source


class Part(NamedTuple):
    """One heading of the output. When the budget is short, each part gets room in proportion to its `share`."""

    title: str
    share: float
    newest_first: bool = False
    """Whether it is a log, whose latest entries matter most. A document's first ones do."""
    is_state: bool = False
    """Whether it says how things stand, so that the opening of a long entry is better than nothing."""


SESSION_CHECKPOINT = Part("Checkpoint", 6, is_state=True)
TASKS = Part("Task progress", 2)
SESSION_NOTES = Part("Latest notes", 2, newest_first=True)
IDENTITY = Part("Identity and preferences", 4)
CONTEXT = Part("Project context", 4, is_state=True)
DECISIONS = Part("Decisions", 4, newest_first=True)
LESSONS = Part("Lessons", 4, newest_first=True)
PATTERNS = Part("Patterns", 2, newest_first=True)
CANDIDATES = Part("Candidate patterns", 0.7, newest_first=True)
FACTS = Part("Facts", 4, newest_first=True)
RULES = Part("Rules", 3)
NOTES = Part("Notes", 2)
AGENT = Part("Your own learnings", 6, newest_first=True)
# An agent loads its own instruction files anyway, so they get little room.
INSTRUCTIONS = Part("Instructions", 0.7)
GLOBAL_DECISIONS = Part("Global decisions", 1, newest_first=True)
GLOBAL_LESSONS = Part("Global lessons", 2, newest_first=True)
GLOBAL_PATTERNS = Part("Global patterns", 1, newest_first=True)
GLOBAL_CANDIDATES = Part("Global candidates", 0.8, newest_first=True)
GLOBAL_NOTES = Part("Global notes", 1.5)
GLOBAL_INSTRUCTIONS = Part("Global instructions", 0.5)
HANDOFF = Part("Latest handoff", 3, is_state=True)
LOG = Part("Latest daily log", 1, newest_first=True)

SESSION_PARTS = (SESSION_CHECKPOINT, TASKS, SESSION_NOTES)
SHARED_LESSONS = (GLOBAL_LESSONS, GLOBAL_PATTERNS, GLOBAL_CANDIDATES)
PARTS = (
    *SESSION_PARTS, IDENTITY, CONTEXT, DECISIONS, LESSONS, PATTERNS, CANDIDATES, FACTS, RULES, NOTES, AGENT,
    INSTRUCTIONS, GLOBAL_DECISIONS, GLOBAL_LESSONS, GLOBAL_PATTERNS, GLOBAL_CANDIDATES, GLOBAL_NOTES,
    GLOBAL_INSTRUCTIONS, HANDOFF, LOG,
)  # fmt: skip

_PROJECT_PARTS = {
    "context": CONTEXT, "decision": DECISIONS, "lesson": LESSONS, "pattern": PATTERNS, "fact": FACTS, "rule": RULES,
}  # fmt: skip
_GLOBAL_PARTS = {
    "context": IDENTITY,
    "decision": GLOBAL_DECISIONS,
    "lesson": GLOBAL_LESSONS,
    "pattern": GLOBAL_PATTERNS,
}
_KIND_BY_HEADING = {
    "project context": "context", "architecture decisions": "decision", "decisions": "decision", "gotchas": "lesson",
    "lessons": "lesson", "patterns": "pattern", "rules": "rule",
}  # fmt: skip


def part_of(source: Source, row: Row) -> Part:
    """For lasting memory. In a file of mixed notes, the headings say what kind each is."""
    is_global = source.store.project is None
    if source.store.layout.kind == "rule":
        return GLOBAL_INSTRUCTIONS if is_global else INSTRUCTIONS
    kind = source.kind_of(row.kind)
    if kind == "note":
        names = map(str.lower, [row.title, *reversed(row.headings)])
        kind = next(filter(None, map(_KIND_BY_HEADING.get, names)), kind)
    if row.status == "candidate" and (is_global or kind == "pattern"):
        return GLOBAL_CANDIDATES if is_global else CANDIDATES
    return _GLOBAL_PARTS.get(kind, GLOBAL_NOTES) if is_global else _PROJECT_PARTS.get(kind, NOTES)


def session_part(source: Source) -> Part:
    if source.kind_of(None) != "checkpoint":
        return SESSION_NOTES
    return TASKS if source.relative.startswith("tasks/") else SESSION_CHECKPOINT
