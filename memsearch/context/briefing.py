"""What an agent should know: the indexed entries in reach, sorted under the headings of the read protocol."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memsearch.context.parts import AGENT, HANDOFF, LOG, PARTS, SESSION_PARTS, Part, headings_of, part_of, session_part
from memsearch.formats.sessions import AUTOMATIC_CHECKPOINT, CHECKPOINT, written_at
from memsearch.index.rows import FILE_SHIFT, Row, number_range, path_key, rows_linking_to, rows_numbered, rows_with_id
from memsearch.index.view import View
from memsearch.layouts.catalog import AGENT_MEMORY, CODEX_MEMORIES
from memsearch.layouts.stores import MAIN, Source, standing
from memsearch.model import RETIRED_STATUSES
from memsearch.projects.identity import Project
from memsearch.text.markup import plain

_MOST_RELEVANT = 40
_WEAKEST_MATCH = 0.3
_FEWEST_ROWS_READ = 1000
_CHARACTERS_PER_ROW_READ = 8
_ONLY_IMPORTS = re.compile(r"(?:#.*\n)?(?:\s*(?:[-*] )?@\S+(?=\s|$))+\s*")
_CONTENTS_LINE = re.compile(r"\S+ \[[^\]]*\]\(#[^)]*\)(?:\n|$)")
_BULLET = re.compile(r" {0,3}(?:[-*+•]|\d+[.)])\s")

# Past the point at which everything is read, a smaller sample serves as well.
_SAMPLED_SHARE = 0.5
_FEWEST_OF_A_FILE = 30
# A fact is a whole file, and needs its index line too.
_LEAST_COST_OF_A_FILE = 3
# Worded as the partial index in `index.schema` is, or SQLite would scan the table.
_STANDING_OUT = """SELECT number FROM entries WHERE seen > 1 OR instr(details, '"pinned":')"""


class BriefingEntry(NamedTuple):
    """One whole entry. A file that its index lists has that line as a `pointer`, which can stand in for it."""

    source: Source
    row: Row
    headings: list[str]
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
            # The rest of what Codex keeps is about single sessions, of any project.
            if store.layout.name != CODEX_MEMORIES.name or source.relative == "memory_summary.md":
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
    if source.store.layout.name != AGENT_MEMORY.name or source.agent is None:
        return source.store.agent is not None
    return any(
        row.kind != "fact" and ('["pattern",' in row.details or '"headings":["Agent Memory:' in row.details)
        for _, row in view.rows([source])
    )


def _relevant_ids(view: View, sources: Sequence[Source], task: str) -> list[str]:
    from memsearch.search.query import best_matches

    results = best_matches(view, sources, task, _MOST_RELEVANT)
    strong = (result for result in results if result.score >= _WEAKEST_MATCH * results[0].score)
    return list(dict.fromkeys(entry.id.partition(".")[0] for result in strong for entry in (result, *result.copies)))


def _items(rows: list[tuple[Source, Row]]) -> list[BriefingEntry]:
    """An index line becomes its fact's pointer, and a paragraph that introduces a list the lead of its bullets."""
    pointers = {row.link: BriefingEntry(source, row, []) for source, row in reversed(rows) if row.link}
    items: list[BriefingEntry] = []
    for source, row in rows:
        if row.link:
            continue
        headings, lead = headings_of(row), ""
        above = items[-1] if items and items[-1].source is source and row.line - items[-1].row.end_line <= 2 else None
        if above and _BULLET.match(row.text):
            if above.lead and headings == headings_of(above.row):
                headings, lead = above.headings, above.lead
            elif _introduces(above, headings):
                headings, lead = above.headings, items.pop().row.text
        pointer = pointers.get(path_key(source.path)) if row.kind == "fact" else None
        items.append(BriefingEntry(source, row, headings, lead, pointer))
    return items


def _introduces(above: BriefingEntry, headings: list[str]) -> bool:
    """The parser adds a short lead-in to the headings of its bullets, and leaves those of a long one as they are."""
    text = above.row.text
    if text.startswith(("#", "---")) or _BULLET.match(text):
        return False
    if headings == above.headings:
        return text.rstrip("* ").endswith((":", "："))
    return headings == [*above.headings, plain(text.rpartition("\n")[2])]


def _is_worth_telling(row: Row) -> bool:
    """What is retired is not, nor front matter, an empty heading, a table of contents or a line of imports."""
    text = row.text
    if row.status in RETIRED_STATUSES:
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
            keys = [item.row.fingerprint + _setting(item)]
            if '"of":' in item.row.details:
                keys += json.loads(item.row.details).get("marks", {}).get("of", "").split(",")
            if part in SESSION_PARTS or said.isdisjoint(keys):
                said.update(keys)
                yield item

    return {part: kept for part in parts if (kept := list(fresh(part)))}


def _setting(item: BriefingEntry) -> str:
    """Below a lead-in such as "Never:" the same words mean something else, and so does a field of another subject."""
    nearest = item.headings[-1] if item.headings else ""
    is_lone_field = item.row.line == item.row.end_line and '"fields":' in item.row.details and not item.row.kind
    return item.lead or (nearest if is_lone_field or nearest.endswith((":", "：")) else "")


class Sample(NamedTuple):
    """`rows` are whole entries in reading order. `unread` is an estimate: repeats among those are not known."""

    rows: list[tuple[Source, Row]]
    unread: int = 0


def sample(view: View, sources: Sequence[Source], most: int, ids: Iterable[str] = ()) -> Sample:
    """Everything, or past `most` rows: both ends of the likeliest files, what is pinned or seen often, and `ids`."""
    if sum(view.files[source.path].entries for source in sources) <= most:
        return Sample(_whole(view.rows(sources)))
    return view.attempt(lambda: _sampled(view, sources, int(most * _SAMPLED_SHARE), ids))


def _sampled(view: View, sources: Sequence[Source], most: int, ids: Iterable[str]) -> Sample:
    connection, by_id = view.connection, view.by_file_id(sources)
    sizes = {file_id: view.files[source.path].entries for file_id, source in by_id.items()}
    order = {file_id: place for place, file_id in enumerate(by_id)}

    def in_order(numbers: Iterable[int]) -> list[int]:
        return sorted((n for n in numbers if n >> FILE_SHIFT in order), key=lambda n: (order[n >> FILE_SHIFT], n))

    numbers = in_order(number for (number,) in connection.execute(_STANDING_OUT))[-most:]
    for file_id, count in _allowances(by_id, sizes, most):
        numbers += _ends(connection, file_id, count, sizes[file_id])
    rows = rows_numbered(connection, numbers)
    long_entries = {row.id.partition(".")[0] for row in rows if "." in row.id}
    rows += (row for entry_id in long_entries.union(ids) for row in rows_with_id(connection, entry_id))
    facts = {by_id[row.file_id].path for row in rows if row.kind == "fact" and row.file_id in by_id}
    rows += (line for path in facts for line in rows_linking_to(connection, path_key(path)))

    read = {row.number: row for row in rows}
    chosen = [(by_id[number >> FILE_SHIFT], read[number]) for number in in_order(read)]
    index_lines = connection.execute("SELECT number FROM entries WHERE link IS NOT NULL")
    unread_lines = sum(number >> FILE_SHIFT in by_id and number not in read for (number,) in index_lines)
    return Sample(_whole(chosen), sum(sizes.values()) - len(chosen) - unread_lines)


def _allowances(files: Mapping[int, Source], sizes: Mapping[int, int], most: int) -> Iterator[tuple[int, int]]:
    """How many rows to read of each file. A main file gets as many as all of its store's others, the newest first."""
    groups: dict[tuple[str, int], list[int]] = defaultdict(list)
    for file_id, source in files.items():
        rank = standing(source)
        groups[source.path if rank == MAIN else source.store.folder, rank].append(file_id)
    left = most
    for place, group in enumerate(sorted(groups.values(), key=lambda group: sum(map(sizes.__getitem__, group)))):
        share = max(_FEWEST_OF_A_FILE, left // (len(groups) - place))
        count = max(_FEWEST_OF_A_FILE, share // len(group))
        for file_id in sorted(group, key=lambda file_id: -written_at(files[file_id].path)):
            yield file_id, count
            cost = max(_LEAST_COST_OF_A_FILE, min(count, sizes[file_id]))
            share, left = share - cost, left - cost
            if share <= 0:
                break


def _ends(connection: sqlite3.Connection, file_id: int, count: int, size: int) -> Iterator[int]:
    """A document starts with what matters most, and a log may have its newest entries at either end."""
    for direction, limit in [("ASC", size)] if size <= count else [("ASC", count // 2), ("DESC", count // 2)]:
        query = f"SELECT number FROM entries WHERE number BETWEEN ? AND ? ORDER BY number {direction} LIMIT ?"
        yield from (number for (number,) in connection.execute(query, (*number_range(file_id, file_id), limit)))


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
