"""What an agent should know: the indexed entries in reach, sorted under the headings of the read protocol."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsearch.index.files import path_key
from memsearch.index.rows import Row
from memsearch.layouts.catalog import AGENT_MEMORY, CODEX_MEMORIES
from memsearch.layouts.stores import Source
from memsearch.model import RETIRED_STATUSES
from memsearch.projects.identity import Project
from memsearch.protocol.session_files import AUTOMATIC_CHECKPOINT, CHECKPOINT, written_at
from memsearch.sync.view import View


class Part(NamedTuple):
    """One heading of the output. When the budget is short, each part gets room in proportion to its `share`."""

    title: str
    share: float
    newest_first: bool = False
    """Whether it is a log, whose latest entries matter most. A document's first ones do."""


SESSION_CHECKPOINT = Part("Checkpoint", 6)
TASKS = Part("Task progress", 2)
SESSION_NOTES = Part("Latest notes", 2, newest_first=True)
IDENTITY = Part("Identity and preferences", 4)
CONTEXT = Part("Project context", 4)
DECISIONS = Part("Decisions", 4, newest_first=True)
LESSONS = Part("Lessons", 4, newest_first=True)
PATTERNS = Part("Patterns", 2, newest_first=True)
CANDIDATES = Part("Candidate patterns", 1, newest_first=True)
FACTS = Part("Facts", 4, newest_first=True)
RULES = Part("Rules", 3)
NOTES = Part("Notes", 2)
AGENT = Part("Your own learnings", 6, newest_first=True)
# An agent loads its own instruction files anyway, so they get little room.
INSTRUCTIONS = Part("Instructions", 0.7)
GLOBAL_DECISIONS = Part("Global decisions", 1, newest_first=True)
GLOBAL_LESSONS = Part("Global lessons", 2, newest_first=True)
GLOBAL_PATTERNS = Part("Global patterns", 1, newest_first=True)
GLOBAL_CANDIDATES = Part("Global candidates", 0.4, newest_first=True)
GLOBAL_NOTES = Part("Global notes", 1.5)
GLOBAL_INSTRUCTIONS = Part("Global instructions", 0.5)
HANDOFF = Part("Latest handoff", 3)
LOG = Part("Latest daily log", 1, newest_first=True)

SESSION_PARTS = (SESSION_CHECKPOINT, TASKS, SESSION_NOTES)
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
_ONLY_IMPORTS = re.compile(r"(?:#.*\n)?(?:\s*(?:[-*] )?@\S+(?=\s|$))+\s*")


class Item(NamedTuple):
    """One whole entry. A file that its index lists has that line as a `pointer`, which can stand in for it."""

    source: Source
    row: Row
    pointer: "Item | None" = None


class Audience(NamedTuple):
    """Who is being briefed. `session` is a session's folder."""

    project: Project | None
    agent: str | None
    session: str | None


class Briefing(NamedTuple):
    """`parts` are in the order of `PARTS`. `other_agents` have learnings that were not asked for."""

    parts: dict[Part, list[Item]]
    other_agents: list[str]


def gather(view: View, audience: Audience) -> Briefing:
    sources, session_parts = _sources(view.sources, audience)
    rows = _whole(view.rows(sources))
    pointers = {row.link: Item(source, row) for source, row in reversed(rows) if row.link}
    private = {source.path for source, row in rows if source.store.agent or _follows_agent_template(source, row)}
    asked = audience.agent.casefold() if audience.agent else None
    parts: dict[Part, list[Item]] = {part: [] for part in PARTS}
    others = set()
    for source, row in rows:
        is_own = asked is not None and (source.agent or "").casefold() == asked
        if source.path in private and not is_own:
            others.add(source.agent or "")
        elif row.status not in RETIRED_STATUSES and not row.link and _says_something(row, source.path in session_parts):
            part = session_parts.get(source.path) or (AGENT if is_own else _part_of(source, row))
            pointer = pointers.get(path_key(source.path)) if row.kind == "fact" else None
            parts[part].append(Item(source, row, pointer))
    return Briefing(_without_repeats(parts), sorted(others - {""}))


def headings_of(row: Row) -> list[str]:
    headings: list[str] = json.loads(row.details)["headings"] if '"headings":' in row.details else []
    return headings


def _sources(sources: Iterable[Source], audience: Audience) -> tuple[list[Source], dict[str, Part]]:
    """The files to read, and the part for each of them that is about one session."""
    key = audience.project.key if audience.project else None
    lasting, own_session = [], []
    past: dict[Part, list[Source]] = {HANDOFF: [], LOG: []}
    for source in sources:
        store = source.store
        if store.folder == audience.session:
            own_session.append(source)
        elif (store.project and store.project.key != key) or source.shelved:
            continue
        elif not (source.importer or source).is_session_file:
            # The rest of what Codex keeps is about single sessions, of any project.
            if store.layout.name != CODEX_MEMORIES.name or source.relative == "memory_summary.md":
                lasting.append(source)
        elif store.project and not store.layout.scope and not source.importer:
            past[HANDOFF if source.kind_of(None) == "handoff" else LOG].append(source)
    own_session.sort(key=lambda s: (s.relative != CHECKPOINT, s.relative == AUTOMATIC_CHECKPOINT, -written_at(s.path)))
    latest = {max(files, key=_recency): part for part, files in past.items() if files}
    parts = {source: _session_part(source) for source in own_session} | latest
    return [*parts, *lasting], {source.path: part for source, part in parts.items()}


def _session_part(source: Source) -> Part:
    if source.kind_of(None) != "checkpoint":
        return SESSION_NOTES
    return TASKS if source.relative.startswith("tasks/") else SESSION_CHECKPOINT


def _recency(source: Source) -> tuple[str, int]:
    """A checkout gives every file the same time, so the date in the name comes first."""
    dated = re.search(r"(\d{4})-?(\d\d)-?(\d\d)", source.relative)
    return "".join(dated.groups()) if dated else "", written_at(source.path)


def _whole(rows: list[tuple[Source, Row]]) -> list[tuple[Source, Row]]:
    """The index holds a long entry in parts, with the ids `ID.1`, `ID.2` and so on."""
    whole: list[tuple[Source, Row]] = []
    for source, row in rows:
        entry_id, _, number = row.id.partition(".")
        if number not in ("", "1"):
            start = whole.pop()[1]
            text = f"{start.text}\n{row.text}"
            row = start._replace(end_line=row.end_line, text=text, fingerprint=start.fingerprint + row.fingerprint)
        whole.append((source, row._replace(id=entry_id) if number else row))
    return whole


def _follows_agent_template(source: Source, row: Row) -> bool:
    """Unrelated tools keep notes for every agent in `.agent-memory/` too."""
    if source.store.layout.name != AGENT_MEMORY.name or row.kind == "fact":
        return False
    return '["pattern",' in row.details or '"headings":["Agent Memory:' in row.details


def _says_something(row: Row, of_session: bool) -> bool:
    """Front matter, an empty heading and a line of imports do not."""
    text = row.text
    if row.kind == "fact":
        return True
    if text.startswith("#") and row.line == row.end_line:
        return of_session or row.date is not None
    return not text.startswith("---") and not ("@" in text and _ONLY_IMPORTS.fullmatch(text))


def _part_of(source: Source, row: Row) -> Part:
    is_global = source.store.project is None
    if source.store.layout.kind == "rule":
        return GLOBAL_INSTRUCTIONS if is_global else INSTRUCTIONS
    kind = source.kind_of(row.kind)
    if kind == "note":
        names = map(str.lower, [row.title, *reversed(headings_of(row))])
        kind = next(filter(None, map(_KIND_BY_HEADING.get, names)), kind)
    if row.status == "candidate" and (is_global or kind == "pattern"):
        return GLOBAL_CANDIDATES if is_global else CANDIDATES
    return _GLOBAL_PARTS.get(kind, GLOBAL_NOTES) if is_global else _PROJECT_PARTS.get(kind, NOTES)


def _without_repeats(parts: dict[Part, list[Item]]) -> dict[Part, list[Item]]:
    """Of entries that say the same, or that a pass made one from another, the first in reading order stays."""
    said: set[str] = set()

    def fresh(items: list[Item]) -> Iterator[Item]:
        for item in items:
            keys = _what_it_says(item.row)
            if said.isdisjoint(keys):
                said.update(keys)
                yield item

    return {part: kept for part, items in parts.items() if (kept := list(fresh(items)))}


def _what_it_says(row: Row) -> list[str]:
    if '"of":' in row.details:
        return [row.fingerprint, *json.loads(row.details).get("marks", {}).get("of", "").split(",")]
    # Below a lead-in such as "Never:", the same words mean something else.
    lead_in = "".join(headings_of(row)[-1:]) if ':"]' in row.details else ""
    return [row.fingerprint + lead_in if lead_in.endswith(":") else row.fingerprint]
