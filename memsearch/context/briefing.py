"""What an agent should know: the indexed entries in reach, sorted under the headings of the read protocol."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memsearch.context.parts import AGENT, HANDOFF, LOG, PARTS, SESSION_PARTS, Part, part_of, session_part
from memsearch.context.sampling import sample
from memsearch.formats.sessions import AUTOMATIC_CHECKPOINT, CHECKPOINT, written_at
from memsearch.index.rows import Row, path_key
from memsearch.index.view import View
from memsearch.layouts.stores import Source
from memsearch.projects.identity import Project
from memsearch.text.markup import plain

_MOST_RELEVANT = 40
_WEAKEST_MATCH = 0.3
_FEWEST_ROWS_READ = 1000
_CHARACTERS_PER_ROW_READ = 8
_ONLY_IMPORTS = re.compile(r"(?:#.*\n)?(?:\s*(?:[-*] )?@\S+(?=\s|$))+\s*")
_CONTENTS_LINE = re.compile(r"\S+ \[[^\]]*\]\(#[^)]*\)(?:\n|$)")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d+[.)])\s")


class BriefingEntry(NamedTuple):
    """One whole entry. A file that its index lists has that line as a `pointer`, which can stand in for it."""

    source: Source
    row: Row
    headings: tuple[str, ...]
    lead: str = ""
    """The paragraph that introduces its list. Neither makes sense without the other."""
    pointer: "BriefingEntry | None" = None


class Audience(NamedTuple):
    """Who is being briefed. `session` is a session's folder."""

    project: Project | None
    agent: str | None
    session: str | None
    task: str | None


class Briefing(NamedTuple):
    parts: dict[Part, list[BriefingEntry]]
    """In the order of `PARTS`."""
    relevant: list[str]
    """The ids of the entries that bear on the task, best first."""
    other_agents: list[str]
    """Those with learnings that were not asked for."""
    unread: int
    """See `Sample`."""


def gather(view: View, audience: Audience, room: int) -> Briefing:
    """Enough to fill `room` characters many times over."""
    lasting, passing = _sources(view.sources, audience)
    asked = audience.agent.casefold() if audience.agent else None
    own = {source.path for source in lasting if asked and (source.agent or "").casefold() == asked}
    private = {s.path: s.agent for s in lasting if s.path not in own and _is_one_agents(view, s)}
    lasting = [source for source in lasting if source.path not in private]
    relevant = _relevant_ids(view, lasting, audience.task) if audience.task else []

    most = max(_FEWEST_ROWS_READ, room // _CHARACTERS_PER_ROW_READ)
    recent, durable = sample(view, list(passing), most), sample(view, lasting, most, relevant)
    parts: dict[Part, list[BriefingEntry]] = {part: [] for part in PARTS}
    for item in _items(recent.rows):
        if item.row.kind == "fact" or not item.row.text.startswith("---"):
            parts[passing[item.source]].append(item)
    for item in _items(durable.rows):
        if _is_worth_telling(item.row):
            parts[AGENT if item.source.path in own else part_of(item.source, item.row)].append(item)
    others = sorted(set(filter(None, private.values())))
    return Briefing(_without_repeats(parts), relevant, others, recent.unread + durable.unread)


def _sources(sources: Iterable[Source], audience: Audience) -> tuple[list[Source], dict[Source, Part]]:
    """The files of lasting memory, and those about the latest sessions, each with its part."""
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
            if store.layout.summary in (None, source.relative):
                lasting.append(source)
        elif store.project and not store.layout.scope and not source.importer:
            past[HANDOFF if source.kind_of(None) == "handoff" else LOG].append(source)
    own_session.sort(key=lambda s: (s.relative != CHECKPOINT, s.relative == AUTOMATIC_CHECKPOINT, -written_at(s.path)))
    latest = {max(files, key=_recency): part for part, files in past.items() if files}
    passing = {source: session_part(source) for source in own_session} | latest
    paths = {source.path for source in passing}
    return [source for source in lasting if source.path not in paths], passing


def _recency(source: Source) -> tuple[str, int, int]:
    """A checkout gives every file the same time, so the date in the name comes first, and `a-2.md` follows `a.md`."""
    dated = re.search(r"(\d{4})-?(\d\d)-?(\d\d)", source.relative)
    return "".join(dated.groups()) if dated else "", written_at(source.path), len(source.relative)


def _is_one_agents(view: View, source: Source) -> bool:
    """Unrelated tools keep notes for every agent in `.agent-memory/` too, so there the template has to show."""
    if source.store.layout.format != "agent-memory" or source.agent is None:
        return source.store.agent is not None
    return any(
        row.kind != "fact" and (row.has_field("pattern") or "".join(row.headings[:1]).startswith("Agent Memory:"))
        for _, row in view.rows([source])
    )


def _relevant_ids(view: View, sources: Sequence[Source], task: str) -> list[str]:
    from memsearch.search.query import best_matches

    results = best_matches(view, sources, task, _MOST_RELEVANT)
    strong = (result for result in results if result.score >= _WEAKEST_MATCH * results[0].score)
    return list(dict.fromkeys(entry.id.partition(".")[0] for result in strong for entry in (result, *result.copies)))


def _items(rows: list[tuple[Source, Row]]) -> list[BriefingEntry]:
    """An index line becomes its fact's pointer, and a paragraph that introduces a list the lead of its bullets."""
    pointers = {row.link: BriefingEntry(source, row, ()) for source, row in reversed(rows) if row.link}
    items: list[BriefingEntry] = []
    for source, row in rows:
        if row.link:
            continue
        headings, lead = row.headings, ""
        above = items[-1] if items and items[-1].source is source and row.line - items[-1].row.end_line <= 2 else None
        if above and _BULLET.match(row.text):
            if above.lead and headings == above.row.headings:
                headings, lead = above.headings, above.lead
            elif _introduces(above, headings):
                headings, lead = above.headings, items.pop().row.text
        pointer = pointers.get(path_key(source.path)) if row.kind == "fact" else None
        items.append(BriefingEntry(source, row, headings, lead, pointer))
    return items


def _introduces(above: BriefingEntry, headings: tuple[str, ...]) -> bool:
    """The parser adds a short lead-in to the headings of its bullets, and leaves those of a long one as they are."""
    text = above.row.text
    if text.startswith(("#", "---")) or _BULLET.match(text):
        return False
    if headings == above.headings:
        return text.rstrip("* ").endswith((":", "："))
    return headings == (*above.headings, plain(text.rpartition("\n")[2]))


def _is_worth_telling(row: Row) -> bool:
    """False for a retired entry, front matter, an empty heading, a table of contents and a line of imports."""
    text = row.text
    if row.retired:
        return False
    if row.kind == "fact":
        return True
    if text.startswith("#") and row.line == row.end_line:
        return row.date is not None
    return not (text.startswith("---") or _CONTENTS_LINE.match(text) or ("@" in text and _ONLY_IMPORTS.fullmatch(text)))


def _without_repeats(parts: dict[Part, list[BriefingEntry]]) -> dict[Part, list[BriefingEntry]]:
    """Of entries that say the same, or that a pass made one from another, the first in reading order stays.

    A session's files are kept whole, since two tasks may well both say "done".
    """
    said: set[str] = set()

    def fresh(part: Part) -> Iterator[BriefingEntry]:
        for item in parts[part]:
            keys = [item.row.fingerprint + _qualifier(item), *item.row.stands_for]
            if part in SESSION_PARTS or said.isdisjoint(keys):
                said.update(keys)
                yield item

    return {part: kept for part in parts if (kept := list(fresh(part)))}


def _qualifier(item: BriefingEntry) -> str:
    """The line above that changes what the words mean: a lead-in such as "Never:", or the subject of a lone field."""
    nearest = item.headings[-1] if item.headings else ""
    is_lone_field = item.row.line == item.row.end_line and not item.row.kind and item.row.fields
    return item.lead or (nearest if is_lone_field or nearest.endswith((":", "：")) else "")
