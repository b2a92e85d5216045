"""All that the page shows, with credentials masked. It is plain text until the template escapes it."""

import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, islice
from typing import NamedTuple

from memsearch import stale
from memsearch.config import home_folder
from memsearch.doctor.findings import Finding
from memsearch.doctor.run import checked as check
from memsearch.edits import history
from memsearch.edits.diffing import Hunk
from memsearch.errors import MemsearchError
from memsearch.formats.catalog import format_of, load_limit
from memsearch.formats.limits import Usage
from memsearch.layouts.catalog import ARCHIVE_FOLDER
from memsearch.layouts.stores import Store
from memsearch.library import File, FileEntry, Library
from memsearch.model import Entry
from memsearch.paths import is_inside, lineage
from memsearch.projects.identity import Project
from memsearch.review import AnswerNames, Queue, ReviewItem, answer_names, checked
from memsearch.status import LastNight, StoreStatus, last_night, store_statuses
from memsearch.text.counting import counted
from memsearch.text.credentials import mask
from memsearch.text.differences import Marked, changes, differences
from memsearch.workspace import Workspace

_STEPS = 120
_SHORTEST_SPAN = timedelta(days=30)
# One entry that mentions 1999 must not flatten the rest.
_LONGEST_SPAN = timedelta(days=3 * 365)

# With these, a page stays under about 25 MB, which a browser opens in a second or so.
MOST_ITEMS = 500
MOST_RUNS = 20
MOST_CHANGES_IN_A_RUN = 100
MOST_FINDINGS = 1000
LONGEST_TEXT = 4000
MOST_ENTRY_CHARACTERS = 20_000_000
# What an entry's id, date, kind and punctuation add to its text.
_ROW_CHARACTERS = 70
_GLOBAL = "Global memory"


class Chart(NamedTuple):
    """`top` is the count at the top of the box, and `days` label its left, middle and right."""

    points: str
    total: int
    top: int
    days: tuple[date, date, date]


def chart(dates: Iterable[str | None], today: date) -> Chart | None:
    """How many entries there were on each day, as the points of an SVG line in a box of 100 by 100.

    None if no entry has a date. Dates that lie ahead are plans, and are not counted.
    """
    days = []
    for written in filter(None, dates):
        with suppress(ValueError):
            days.append(date.fromisoformat(f"{written}-01"[:10]))
    days = sorted(day for day in days if day <= today)
    if not days:
        return None
    span = min(max(today - days[0] + timedelta(days=1), _SHORTEST_SPAN), _LONGEST_SPAN)
    first, top = today - span, _round_number(len(days))
    counts = (bisect_right(days, first + span * step / _STEPS) for step in range(_STEPS + 1))
    points = " ".join(f"{100 * step / _STEPS:.1f},{100 - 100 * count / top:.1f}" for step, count in enumerate(counts))
    return Chart(points, len(days), top, (first, first + span / 2, today))


def _round_number(least: int) -> int:
    """Even too, so that the middle of the axis is a whole number."""
    unit: int = 2 * 10 ** max(len(str(least)) - 2, 0)
    return -(-least // unit) * unit


class Place(NamedTuple):
    """A file as people name it: by its project, and its path from there."""

    project: str
    path: str


class Load(NamedTuple):
    """How much of one file an agent loads."""

    path: str
    agent: str | None
    """None where the limit is the format's own."""
    usage: Usage

    @property
    def share(self) -> float:
        return self.usage.used / self.usage.most


class ProjectCard(NamedTuple):
    name: str
    root: str
    entries: int
    stores: list[StoreStatus]
    loads: list[Load]
    chart: Chart | None


class Side(NamedTuple):
    entry: Entry
    place: Place
    text: Marked


class Question(NamedTuple):
    item: ReviewItem
    names: AnswerNames
    by_hand: bool
    sides: list[Side]


class Change(NamedTuple):
    """`pieces` are signed as `differences.changes` signs them."""

    place: Place
    line: int
    reason: str | None
    pieces: list[tuple[str, str]]


class RunCard(NamedTuple):
    summary: history.RunSummary
    changes: list[Change]
    more: int


class Row(NamedTuple):
    """An entry for the page's script. `file` indexes `Contents.files`."""

    id: str
    file: int
    line: int
    date: str
    kind: str
    state: str
    title: str
    text: str


@dataclass(frozen=True)
class Contents:
    """`findings` are by their code, and `left_out` is by the name of the part of the page."""

    night: LastNight
    chart: Chart | None
    projects: list[ProjectCard]
    questions: list[Question]
    kinds: Counter[str]
    runs: list[RunCard]
    findings: dict[str, list[tuple[Finding, Place]]]
    files: list[Place]
    rows: list[Row]
    project_count: int
    entry_count: int
    finding_count: int
    left_out: dict[str, str]
    warnings: tuple[str, ...]


class _Places:
    def __init__(self, library: Library) -> None:
        self._by_root = {project.root: project for project in library.projects}
        self._by_file = {file.source.path: file.source.project for file in reversed(library.files)}

    def of(self, path: str) -> Place:
        holders = (self._by_root[folder] for folder in lineage(path) if folder in self._by_root)
        project = self._by_file[path] if path in self._by_file else next(holders, None)
        return Place(project.name if project else _GLOBAL, _shortened(path, project))


def gather(workspace: Workspace, library: Library) -> Contents:
    places, today = _Places(library), date.today()
    live = [file for file in library.files if not file.source.shelved]
    distinct = list({file.source.path: file for file in reversed(live)}.values())[::-1]
    entries = [FileEntry(file, entry) for file in distinct for entry in file.document.entries]
    notes = stale.notes(workspace.folders)
    rows, shortened = _rows(entries, distinct, notes)
    questions, kinds = _questions(workspace, places)
    log = history.log(workspace)
    warnings = list(log.warnings)
    findings = sorted(check(workspace, library, ()).findings, key=lambda found: found.code != "stale-reference")
    by_code: dict[str, list[tuple[Finding, Place]]] = {}
    for found in findings[:MOST_FINDINGS]:
        by_code.setdefault(found.code, []).append((found, places.of(found.path)))
    projects = _project_cards(live, today)
    runs = _recent(log.runs)
    missing = {
        "entries": _left_out(len(entries) - len(rows), "list", "old or undated entry", "old or undated entries"),
        "texts": _left_out(shortened, "show ID", "long entry", "long entries", part="the end of "),
        "review": _left_out(kinds.total() - len(questions), "review --all", "review item"),
        "runs": _left_out(len(log.runs) - len(runs), "log", "older run"),
        "findings": _left_out(len(findings) - MOST_FINDINGS, "doctor --all", "finding"),
    }
    return Contents(
        night=last_night(workspace.folders, workspace),
        chart=chart((found.entry.date for found in entries), today),
        projects=projects,
        questions=questions,
        kinds=kinds,
        runs=[_run_card(workspace, summary, places, warnings) for summary in runs],
        findings=by_code,
        files=[places.of(file.source.path) for file in distinct],
        rows=rows,
        project_count=sum(card.name != _GLOBAL for card in projects),
        entry_count=len(entries),
        finding_count=len(findings),
        left_out={part: remark for part, remark in missing.items() if remark},
        warnings=tuple(warnings),
    )


def _left_out(count: int, command: str, noun: str, plural: str | None = None, *, part: str = "") -> str | None:
    return f"The page leaves out {part}{counted(count, noun, plural)}. See: memsearch {command}" if count > 0 else None


def _recent(runs: Sequence[history.RunSummary]) -> list[history.RunSummary]:
    """A morning's answers, or an agent's checkpoints, must not push last night's passes off the page."""
    passes = [next((run for run in runs if run.command == name), None) for name in ("dream", "distill")]
    return [run for number, run in enumerate(runs) if number < MOST_RUNS or run in passes]


def _project_cards(files: Sequence[File], today: date) -> list[ProjectCard]:
    """Those with a file past its limit first, and then the largest."""
    by_project = defaultdict[Project | None, list[File]](list)
    for file in files:
        by_project[file.source.project].append(file)
    cards = []
    for project, own in by_project.items():
        sizes = {file.source.path: len(file.document.entries) for file in own}
        stores = store_statuses((file.source for file in own), sizes)
        loads = (load for file in own for load in _loads(file))
        card = ProjectCard(
            name=project.name if project else _GLOBAL,
            root=_shortened(project.root, None) if project else "",
            entries=sum(sizes.values()),
            stores=[found._replace(path=_store_name(store, found.path, own)) for store, found in stores.items()],
            loads=sorted(loads, key=lambda load: -load.share),
            chart=chart((entry.date for file in own for entry in file.document.entries), today),
        )
        cards.append(card)
    return sorted(cards, key=lambda card: (not any(load.share > 1 for load in card.loads), -card.entries, card.name))


def _store_name(store: Store, path: str, files: Sequence[File]) -> str:
    """A store that is the project's root goes by the name of its first file."""
    if store.project is None or path != store.project.root:
        return _shortened(path, store.project)
    names = [file.source.relative for file in files if file.source.store == store and not file.source.importer]
    return f"{names[0]} +{len(names) - 1}" if names[1:] else "".join(names)


def _loads(file: File) -> Iterator[Load]:
    source = file.source
    path = _shortened(source.path, source.project)
    if limit := load_limit(source):
        yield Load(path, limit.agent, limit.usage(file.document.text.lines))
    elif most := format_of(source.store).most_entries:
        learnings = sum(entry.shape in ("section", "bullet") for entry in file.document.entries)
        yield Load(path, None, Usage(learnings, most, "entries"))


def _questions(workspace: Workspace, places: _Places) -> tuple[list[Question], Counter[str]]:
    """The best items, and how many of each kind there are in all."""
    queue = Queue(workspace)
    if queue.needs_refresh():
        queue.refresh()
    waiting = iter(queue.waiting())
    still_open = ((one, item) for one in waiting for item in checked([one]))
    questions = []
    for one, item in islice(still_open, MOST_ITEMS):
        texts = differences([_cut(entry.text) for entry in item.entries])
        sides = [Side(entry, places.of(entry.path), text) for entry, text in zip(item.entries, texts, strict=True)]
        questions.append(Question(item, answer_names(item), one.item.by_hand, sides))
    return questions, Counter([*(shown.item.kind for shown in questions), *(rest.item.kind for rest in waiting)])


def _run_card(workspace: Workspace, summary: history.RunSummary, places: _Places, warnings: list[str]) -> RunCard:
    try:
        files = history.log(workspace, summary.id).files
    except MemsearchError as error:
        warnings.append(str(error))
        files = ()
    # What a run put in an archive is what it took out of another file, which is the side that people want to see.
    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    hunks = [(file, hunk) for file, hunk in hunks if ARCHIVE_FOLDER not in file.path] or hunks
    shown = [
        Change(places.of(file.path), hunk.new_line, hunk.reason, list(_pieces(hunk)))
        for file, hunk in hunks[:MOST_CHANGES_IN_A_RUN]
    ]
    return RunCard(summary, shown, len(hunks) - len(shown))


def _pieces(hunk: Hunk) -> Iterator[tuple[str, str]]:
    text = "\n".join(hunk.lines).removeprefix(" \n").removesuffix("\n ")
    for is_context, run in groupby(text.split("\n"), key=lambda line: line[0] == " "):
        lines = list(run)
        old, new = (_cut("".join(f"{line[1:]}\n" for line in lines if line[0] != other)) for other in "+-")
        yield from [(" ", old)] if is_context else changes(old, new)


def _rows(entries: Sequence[FileEntry], files: Sequence[File], notes: dict[str, str]) -> tuple[list[Row], int]:
    """Newest first, as many as there is room for; and how many of those were cut short."""
    numbers = {file.source.path: number for number, file in enumerate(files)}
    rows, room, shortened = [], MOST_ENTRY_CHARACTERS, 0
    for file, entry in sorted(entries, key=lambda found: found.entry.date or "", reverse=True):
        whole = mask(entry.body or entry.text)
        title = mask(entry.title if entry.has_title else " › ".join(entry.headings[-2:]))
        text = _cut(whole)
        room -= len(title) + len(text) + _ROW_CHARACTERS
        if room < 0:
            break
        shortened += text != whole
        state = "retired" if entry.retired else "stale" if entry.id in notes else "pinned" if entry.pinned else ""
        kind = file.source.kind_of(entry.kind)
        rows.append(Row(entry.id, numbers[file.source.path], entry.line, entry.date or "", kind, state, title, text))
    return rows, shortened


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "… (cut short)\n"


def _shortened(path: str, project: Project | None) -> str:
    if project and is_inside(path, project.root):
        return os.path.relpath(path, project.root)
    return os.path.join("~", os.path.relpath(path, home_folder())) if is_inside(path, home_folder()) else path
