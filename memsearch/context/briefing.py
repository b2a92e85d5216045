"""Gather the indexed entries that an agent should know, under the headings of the briefing."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memsearch.index.rows import (
    FILE_SHIFT,
    Row,
    numbers_at_ends,
    numbers_of_index_lines,
    numbers_standing_out,
    path_key,
    rows_linking_to,
    rows_numbered,
    rows_with_id,
    whole_entries,
)
from memsearch.index.view import View
from memsearch.paths import names_in, read_small_file, written_at
from memsearch.projects.identity import MARKERS, Project, marker_of
from memsearch.search.ties import Located, Tie, Ties
from memsearch.stores.layouts import AGENT_MEMORY
from memsearch.stores.sources import MAIN, Source, standing
from memsearch.stores.swust import AUTOMATIC_CHECKPOINT, CHECKPOINT
from memsearch.text.markup import plain

_MOST_RELEVANT = 40
_WEAKEST_MATCH = 0.3
_FEWEST_ROWS_READ = 1000
_CHARACTERS_PER_ROW_READ = 8
_ONLY_IMPORTS = re.compile(r"(?:#.*\n)?(?:\s*(?:[-*] )?@\S+(?=\s|$))+\s*")
_CONTENTS_LINE = re.compile(r"\S+ \[[^\]]*\]\(#[^)]*\)(?:\n|$)")

# Past the point at which everything is read, a smaller sample serves as well.
_SAMPLED_SHARE = 0.5
_FEWEST_OF_A_FILE = 30
# A fact is a whole file, and needs its index line too.
_LEAST_COST_OF_A_FILE = 3

# For each stack, words and file endings that hardly occur outside it. `MARKERS` uses the same names.
_SIGNS = {
    "Python": "python python3 .py pip pytest django flask fastapi pandas numpy asyncio pathlib pydantic sqlalchemy"
    " mypy ruff virtualenv subprocess os.walk os.path os.scandir os.environ dict pickle __init__ pyproject.toml",
    "Node.js": "node.js nodejs javascript typescript .js .ts .mjs .tsx .jsx npm pnpm yarn npx eslint vitest jest vite"
    " webpack tsc package.json promise.all process.env json.parse json.stringify settimeout",
    "web pages": "react vue svelte angular next.js .tsx .jsx .vue css .css html dom aria textarea tailwind innerhtml"
    " useeffect usestate usememo localstorage onclick tooltip tooltips a11y focus-visible",
    "Go": "golang .go go.mod goroutine goroutines gofmt godoc sync.pool t.parallel",
    "Rust": "rust .rs cargo cargo.toml clippy crate crates tokio serde rustc",
    "Java": "java .java kotlin .kt .kts gradle gradlew maven jvm junit",
    ".NET": "csharp .cs .csproj dotnet nuget linq",
    "Ruby": "ruby .rb rails gemfile rspec rubocop activerecord",
    "PHP": "php .php laravel symfony phpunit",
    "Swift": "swift .swift swiftui xcode xcodebuild uikit",
    "C": ".cpp .hpp cmake gcc malloc",
}
_SAME_STACK = {"Java/Kotlin": "Java"}
_TEXT_READ = 200_000
# A stack that memory names far less often than its main one is mentioned in passing.
_LEAST_SHARE = 0.15


class BriefingPart(NamedTuple):
    """One heading of the output. When the budget is short, each part gets room in proportion to its `share`."""

    title: str
    share: float
    newest_first: bool = False
    """Whether it is a log, whose latest entries matter most. A document's first ones do."""
    is_state: bool = False
    """Whether it says how things stand, so that the opening of a long entry is better than nothing."""


SESSION_CHECKPOINT = BriefingPart("Checkpoint", 6, is_state=True)
TASKS = BriefingPart("Task progress", 2)
SESSION_NOTES = BriefingPart("Latest notes", 2, newest_first=True)
IDENTITY = BriefingPart("Identity and preferences", 4)
CONTEXT = BriefingPart("Project context", 4, is_state=True)
DECISIONS = BriefingPart("Decisions", 4, newest_first=True)
LESSONS = BriefingPart("Lessons", 4, newest_first=True)
PATTERNS = BriefingPart("Patterns", 2, newest_first=True)
CANDIDATES = BriefingPart("Candidate patterns", 0.7, newest_first=True)
FACTS = BriefingPart("Facts", 4, newest_first=True)
RULES = BriefingPart("Rules", 3)
NOTES = BriefingPart("Notes", 2)
AGENT = BriefingPart("Your own learnings", 6, newest_first=True)
# An agent loads its own instruction files anyway, so they get little room.
INSTRUCTIONS = BriefingPart("Instructions", 0.7)
GLOBAL_DECISIONS = BriefingPart("Global decisions", 1, newest_first=True)
GLOBAL_LESSONS = BriefingPart("Global lessons", 2, newest_first=True)
GLOBAL_PATTERNS = BriefingPart("Global patterns", 1, newest_first=True)
GLOBAL_CANDIDATES = BriefingPart("Global candidates", 0.8, newest_first=True)
GLOBAL_NOTES = BriefingPart("Global notes", 1.5)
GLOBAL_INSTRUCTIONS = BriefingPart("Global instructions", 0.5)
HANDOFF = BriefingPart("Latest handoff", 3, is_state=True)
LOG = BriefingPart("Latest daily log", 1, newest_first=True)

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


class BriefingEntry(NamedTuple):
    """One whole entry. A file that its index lists has that line as a `pointer`, which can stand in for it."""

    source: Source
    row: Row
    headings: tuple[str, ...]
    lead: str = ""
    """The paragraph that introduces its list. Neither makes sense without the other."""
    pointer: "BriefingEntry | None" = None
    has_private_lead: bool = False
    is_detail: bool = False
    """It is in a fact file that was cut into sections, and not the first of them."""
    followers: tuple["BriefingEntry", ...] = ()
    """The entries that it replaces or disagrees with. They are shown right after it, and nowhere else."""
    relation: str = ""
    """For a follower: `OUTDATED` or `DISPUTED`."""

    @property
    def stand_in(self) -> "BriefingEntry | None":
        """A pointer speaks for its file once."""
        return None if self.is_detail else self.pointer


OUTDATED, DISPUTED = "Outdated by the above", "Disagrees with the above"
Parts = dict[BriefingPart, list[BriefingEntry]]
_EntryKey = tuple[int, str]


class Recipient(NamedTuple):
    """Who is being briefed. `session` is a session's folder."""

    project: Project | None
    agent: str | None
    session: str | None
    task: str | None
    knows: Callable[[Source, Row], bool] | None = None
    """A test for the entries that it has been given in some other way."""
    parts: Collection[BriefingPart] = PARTS


class Briefing(NamedTuple):
    parts: Parts
    """In the order of `PARTS`."""
    relevant: list[str]
    """The ids of the entries that bear on the task, best first."""
    other_agents: list[str]
    """Those with learnings that were not asked for."""
    unread: int
    """About how many entries a sample left unread."""


def gather(view: View, recipient: Recipient, room: int) -> Briefing:
    """Read enough to fill `room` characters many times over."""
    lasting, passing = _sources(view.sources, recipient)
    asked = recipient.agent.casefold() if recipient.agent else None
    own = {source.path for source in lasting if asked and (source.agent or "").casefold() == asked}
    private = {s.path: s.agent for s in lasting if s.path not in own and _is_one_agents(view, s)}
    lasting = [source for source in lasting if source.path not in private]
    relevant = _relevant_ids(view, lasting, recipient.task) if recipient.task else []

    most = max(_FEWEST_ROWS_READ, room // _CHARACTERS_PER_ROW_READ)
    tied = _TiedEntries(view)
    samples = _sample(view, list(passing), most), _sample(view, lasting, most, relevant)
    recent, durable = (_whole(tied.with_notes(rows)) for rows, _ in samples)
    parts: Parts = {part: [] for part in PARTS}
    for item in _public(_items(recent)):
        if item.row.shape != "header":
            parts[passing[item.source]].append(item)
    for item in _public(_items(durable)):
        if _is_worth_telling(item.row) and view.may_inject(item.source, item.row):
            parts[AGENT if item.source.path in own else _part_of(item.source, item.row)].append(item)
    if recipient.project and any(parts[part] for part in SHARED_LESSONS):
        stacks = _stacks_of(recipient.project.root, (row.text for source, row in durable if source.project))
        for part in SHARED_LESSONS:
            parts[part] = [i for i in parts[part] if i.row.pinned or i.row.id in relevant or _suits(stacks, i.row.text)]
    wanted = {part: items for part, items in parts.items() if part in recipient.parts}
    if recipient.knows:
        wanted = _without_known(wanted, [pair for pair in durable if recipient.knows(*pair)], tied)
    wanted = _with_counterparts(_without_repeats(wanted, tied), tied, view)
    if len(recipient.parts) < len(PARTS):
        return Briefing(wanted, relevant, [], 0)
    return Briefing(wanted, relevant, sorted(set(filter(None, private.values()))), sum(unread for _, unread in samples))


def _part_of(source: Source, row: Row) -> BriefingPart:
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


def _session_part(source: Source) -> BriefingPart:
    if source.kind_of(None) != "checkpoint":
        return SESSION_NOTES
    return TASKS if source.relative.startswith("tasks/") else SESSION_CHECKPOINT


class _TiedEntries:
    """The entries that are outdated or in conflict, among those that were read."""

    def __init__(self, view: View) -> None:
        self._ties = Ties(view)
        self._found: dict[_EntryKey, list[Tie]] = {}
        self.unmarked: set[_EntryKey] = set()
        """Those whose files hold no note of it, so that a host which loads the file does not know."""

    def with_notes(self, rows: Iterable[Located]) -> list[Located]:
        return [(source, self._noted(source, row) if self._ties.may_be_tied(row) else row) for source, row in rows]

    def of(self, item: BriefingEntry) -> list[Tie]:
        """One for each such part of the entry."""
        return self._found.get(_entry_key(item.row), [])

    def _noted(self, source: Source, row: Row) -> Row:
        tie = self._ties.of(source, row)
        if not (tie.outdated or tie.conflicts):
            return row
        self._found.setdefault(_entry_key(row), []).append(tie)
        if tie.conflicts or tie.row.text != row.text:
            self.unmarked.add(_entry_key(row))
        # Such a line of an index cannot speak for its file.
        return tie.row._replace(link=None)


def _entry_key(row: Row) -> _EntryKey:
    return row.file_id, row.entry_id


def _with_counterparts(parts: Parts, tied: _TiedEntries, view: View) -> Parts:
    """Each outdated entry becomes a follower of its replacement, and each side of a conflict of the first side."""
    items = {_entry_key(item.row): item for each in parts.values() for item in each}
    leaders: dict[_EntryKey, BriefingEntry] = {}
    groups: dict[_EntryKey, list[BriefingEntry]] = {}

    def counterparts(located: Iterable[Located]) -> Iterator[BriefingEntry]:
        for source, row in located:
            if view.may_inject(source, row):
                yield items.get(_entry_key(row)) or BriefingEntry(*tied.with_notes([(source, row)])[0], row.headings)

    def place(item: BriefingEntry, beside: BriefingEntry | None, above: frozenset[_EntryKey]) -> None:
        key = _entry_key(item.row)
        if key in leaders or key in above:
            return
        replacements = list(counterparts(each for tie in tied.of(item) for each in tie.replacements))
        for replacement in replacements:
            place(replacement, beside, above | {key})
            beside = beside or leaders.get(_entry_key(replacement.row))
        if key not in leaders:
            leaders[key] = beside or item
            relation = OUTDATED if replacements else DISPUTED
            groups.setdefault(_entry_key(leaders[key].row), []).append(item._replace(relation=relation))
        for side in counterparts(each for tie in tied.of(item) for each in tie.conflicts):
            place(side, leaders[key], above)

    for item in filter(tied.of, items.values()):
        place(item, None, frozenset())

    def regrouped(item: BriefingEntry) -> Iterator[BriefingEntry]:
        """A group stands where its leader did, or else where the first of its followers did."""
        leader = leaders.get(_entry_key(item.row))
        if leader is None:
            yield item
        elif (leader is item or _entry_key(leader.row) not in items) and _entry_key(leader.row) in groups:
            yield leader._replace(followers=tuple(groups.pop(_entry_key(leader.row))[1:]))

    return {part: kept for part in parts if (kept := [each for item in parts[part] for each in regrouped(item)])}


def _without_known(parts: Parts, known: list[Located], tied: _TiedEntries) -> Parts:
    """Copies of a known entry go too. So does a fact whose index line is known, since the agent can look it up."""
    numbers = {row.number for _, row in known}
    said = {_wording(item) for item in _items(known)}

    def is_known(item: BriefingEntry) -> bool:
        if _entry_key(item.row) in tied.unmarked:
            return False
        is_listed = item.pointer and item.pointer.row.number in numbers and not tied.of(item)
        return _wording(item) in said or item.row.number in numbers or bool(is_listed)

    return {part: [item for item in items if not is_known(item)] for part, items in parts.items()}


def _sources(sources: Iterable[Source], recipient: Recipient) -> tuple[list[Source], dict[Source, BriefingPart]]:
    """The files of lasting memory, and those about the latest sessions, each with its part."""
    lasting, own_session = [], []
    past: dict[BriefingPart, list[Source]] = {HANDOFF: [], LOG: []}
    for source in sources:
        store = source.store
        if store.folder == recipient.session:
            own_session.append(source)
        elif source.shelved or not source.is_injectable(recipient.project):
            continue
        elif not (source.importer or source).is_session_file:
            if store.layout.summary in (None, source.relative):
                lasting.append(source)
        elif store.project and not store.layout.scope and not source.importer:
            past[HANDOFF if source.kind_of(None) == "handoff" else LOG].append(source)
    own_session.sort(key=lambda s: (s.relative != CHECKPOINT, s.relative == AUTOMATIC_CHECKPOINT, -written_at(s.path)))
    latest = {max(files, key=_recency): part for part, files in past.items() if files}
    passing = {source: _session_part(source) for source in own_session} | latest
    paths = {source.path for source in passing}
    return [source for source in lasting if source.path not in paths], passing


def _recency(source: Source) -> tuple[str, int, int]:
    """A checkout gives every file the same time, so the date in the name comes first, and `a-2.md` follows `a.md`."""
    dated = re.search(r"(\d{4})-?(\d\d)-?(\d\d)", source.relative)
    return "".join(dated.groups()) if dated else "", written_at(source.path), len(source.relative)


def _is_one_agents(view: View, source: Source) -> bool:
    """Unrelated tools keep notes for every agent in `.agent-memory/` too, so there the template has to show."""
    if source.store.layout is not AGENT_MEMORY or source.agent is None:
        return source.store.agent is not None
    return any(
        row.kind != "fact" and (row.has_field("pattern") or "".join(row.headings[:1]).startswith("Agent Memory:"))
        for _, row in view.rows([source])
    )


def _relevant_ids(view: View, sources: Sequence[Source], task: str) -> list[str]:
    from memsearch.search.query import hits_among

    hits = hits_among(view, sources, task, _MOST_RELEVANT)
    strong = (hit for hit in hits if hit.evidence.score >= _WEAKEST_MATCH * hits[0].evidence.score)
    return list(dict.fromkeys(row.entry_id for hit in strong for row in (hit.row, *(row for _, row in hit.copies))))


def _items(rows: list[Located]) -> list[BriefingEntry]:
    """An index line becomes its fact's pointer, and a paragraph that introduces a list the lead of its bullets."""
    pointers = {row.link: BriefingEntry(source, row, ()) for source, row in reversed(rows) if row.link}
    items: list[BriefingEntry] = []
    for source, row in rows:
        if row.link:
            continue
        headings, lead, has_private_lead = row.headings, "", False
        above = items[-1] if items and items[-1].source is source and row.line - items[-1].row.end_line <= 2 else None
        if above and row.shape == "bullet":
            if above.lead and headings == above.row.headings:
                headings, lead, has_private_lead = above.headings, above.lead, above.has_private_lead
            elif _introduces(above, headings):
                headings, lead, has_private_lead = above.headings, items.pop().row.text, above.row.private
        pointer = pointers.get(path_key(source.path)) if row.kind == "fact" else None
        is_detail = row.kind == "fact" and bool(items) and items[-1].source is source
        items.append(BriefingEntry(source, row, headings, lead, pointer, has_private_lead, is_detail))
    return items


def _public(items: list[BriefingEntry]) -> Iterator[BriefingEntry]:
    """A private entry is left out whole, since without its private words it might say something else."""
    for item in items:
        if not (item.row.private or item.has_private_lead):
            yield item._replace(pointer=None) if item.pointer and item.pointer.row.private else item


def _introduces(above: BriefingEntry, headings: tuple[str, ...]) -> bool:
    """The parser adds a short lead-in to the headings of its bullets, and leaves those of a long one as they are."""
    text = above.row.text
    if above.row.shape != "paragraph":
        return False
    if headings == above.headings:
        return text.rstrip("* ").endswith((":", "："))
    return headings == (*above.headings, plain(text.rpartition("\n")[2]))


def _is_worth_telling(row: Row) -> bool:
    """False for front matter, an empty heading, a table of contents and a line of imports."""
    text = row.text
    if row.kind == "fact":
        return True
    if text.startswith("#") and row.line == row.end_line:
        return row.date is not None
    return not (row.shape == "header" or _CONTENTS_LINE.match(text) or ("@" in text and _ONLY_IMPORTS.fullmatch(text)))


def _without_repeats(parts: Parts, tied: _TiedEntries) -> Parts:
    """Of entries that say the same, or that a pass made one from another, the first in reading order stays.

    A session's files are kept whole, since two tasks may well both say "done". Of copies, one with a note stays.
    """
    said = {_wording(item) for items in parts.values() for item in items if tied.of(item)}

    def fresh(part: BriefingPart) -> Iterator[BriefingEntry]:
        for item in parts[part]:
            keys = [_wording(item), *item.row.stands_for]
            if part in SESSION_PARTS or tied.of(item) or said.isdisjoint(keys):
                said.update(keys)
                yield item

    return {part: kept for part in parts if (kept := list(fresh(part)))}


def _wording(item: BriefingEntry) -> str:
    """The same words mean something else below a lead-in such as "Never:", or as a field of another subject."""
    nearest = item.headings[-1] if item.headings else ""
    is_lone_field = item.row.line == item.row.end_line and not item.row.kind and item.row.fields
    return item.row.fingerprint + (item.lead or (nearest if is_lone_field or nearest.endswith((":", "：")) else ""))


def _sample(view: View, sources: Sequence[Source], most: int, ids: Iterable[str] = ()) -> tuple[list[Located], int]:
    """The rows in reading order, with all the parts of a long entry, and about how many were left unread.

    Past `most` rows, it reads both ends of the likeliest files, what is pinned or seen often, and `ids`.
    """
    if sum(view.files[source.path].entries for source in sources) <= most:
        return view.rows(sources), 0
    return view.attempt(lambda: _sampled(view, sources, int(most * _SAMPLED_SHARE), ids))


def _sampled(view: View, sources: Sequence[Source], most: int, ids: Iterable[str]) -> tuple[list[Located], int]:
    connection, by_id = view.connection, view.by_file_id(sources)
    sizes = {file_id: view.files[source.path].entries for file_id, source in by_id.items()}
    order = {file_id: place for place, file_id in enumerate(by_id)}

    def in_order(numbers: Iterable[int]) -> list[int]:
        return sorted((n for n in numbers if n >> FILE_SHIFT in order), key=lambda n: (order[n >> FILE_SHIFT], n))

    numbers = in_order(numbers_standing_out(connection))[-most:]
    for file_id, count in _allowances(by_id, sizes, most):
        numbers += numbers_at_ends(connection, file_id, count)
    rows = rows_numbered(connection, numbers)
    long_entries = {row.entry_id for row in rows if row.id != row.entry_id}
    rows += (row for entry_id in long_entries.union(ids) for row in rows_with_id(connection, entry_id))
    facts = {by_id[row.file_id].path for row in rows if row.kind == "fact" and row.file_id in by_id}
    rows += (line for path in facts for line in rows_linking_to(connection, path_key(path)))

    read = {row.number: row for row in rows if row.number not in view.hidden}
    chosen = [(by_id[number >> FILE_SHIFT], read[number]) for number in in_order(read)]
    index_lines = numbers_of_index_lines(connection)
    unread_lines = sum(number >> FILE_SHIFT in by_id and number not in read for number in index_lines)
    return chosen, sum(sizes.values()) - len(chosen) - unread_lines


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


def _whole(rows: list[Located]) -> list[Located]:
    sources = {row.file_id: source for source, row in rows}
    return [(sources[row.file_id], row) for row in whole_entries(row for _, row in rows)]


def _stacks_named(text: str) -> Counter[str]:
    names = Counter[str]()
    for name, count in Counter(re.findall(r"\w+(?:\.\w+)*", text.lower())).items():
        for sign in {name, os.path.splitext(name)[1], ".".join(name.split(".")[:2])}:
            names[sign] += count
    return +Counter({stack: sum(names[sign] for sign in signs.split()) for stack, signs in _SIGNS.items()})


def _stacks_of(root: str, memory: Iterable[str]) -> set[str]:
    """By the project's manifests, and by what its own memory talks about. Failing those, by its files' names."""
    stacks: set[str] = set()
    for name in names_in(root):
        if stack := MARKERS.get(marker_of(name) or ""):
            stacks.add(_SAME_STACK.get(stack, stack))
            stacks |= _stacks_named(read_small_file(os.path.join(root, name))).keys() & {"web pages"}
    named = _stacks_named("\n".join(memory)[:_TEXT_READ])
    stacks |= {stack for stack, count in named.items() if count >= _LEAST_SHARE * max(named.values())}
    return stacks or set(_stacks_named(" ".join(names_in(root))))


def _suits(stacks: set[str], text: str) -> bool:
    """A global lesson suits a project unless all the technologies that it names belong to other stacks."""
    named = _stacks_named(text)
    return not stacks or not named or not stacks.isdisjoint(named)
