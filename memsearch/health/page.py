"""`report`: one HTML page of all memory. Its contents are masked plain text here, and page.html escapes them."""

import base64
import hashlib
import os
import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache
from importlib.resources import files
from itertools import groupby, islice
from typing import NamedTuple

from memsearch import __version__
from memsearch.config import home_folder, make_private_folder
from memsearch.consolidate.review import Answer, AnswerNames, Queue, ReviewItem, answer_names
from memsearch.edits.history import Hunk, diff
from memsearch.edits.journal import Run
from memsearch.errors import MemsearchError, cause
from memsearch.health.differences import Highlighted, Signed, changes, differences
from memsearch.health.doctor import Finding, Load, Usage, loads, run_checks
from memsearch.health.status import KINDS, Morning, News, StoreStatus, first_few, store_statuses
from memsearch.model import Entry
from memsearch.parsing.document import parse
from memsearch.paths import is_inside, lineage, portable_path, read_source, rename
from memsearch.projects.identity import Project
from memsearch.state import stale_notes
from memsearch.stores import ARCHIVE_FOLDER
from memsearch.stores.library import File, FileEntry, Library, load_library
from memsearch.stores.sources import Store
from memsearch.stores.workspace import Workspace
from memsearch.text.outdated import marked_sentences, without_notes
from memsearch.text.words import counted

_STEPS = 120
_SHORTEST_SPAN = timedelta(days=30)
# One entry that mentions 1999 must not flatten the rest.
_LONGEST_SPAN = timedelta(days=3 * 365)

# With these, a page stays under about 25 MB, which a browser opens in a second or so.
LONGEST_CHANGE = 20_000
MOST_ENTRY_CHARACTERS = 20_000_000
# What an entry's id, date, kind and punctuation add to its text.
_ROW_CHARACTERS = 70
# To work out what accepting an item writes takes some 30 ms.
MOST_RESULTS = 100
_GLOBAL = "Global memory"
_PRIVATE = "Private, so it is left out of a page that may be passed on."


class Chart(NamedTuple):
    """`top` is the count at the top of the box, and `days` label its left, middle and right."""

    points: str
    total: int
    top: int
    days: tuple[date, date, date]


class FileName(NamedTuple):
    """A file as people name it: by its project, and its path from there."""

    project: str
    path: str


class Bar(NamedTuple):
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
    bars: list[Bar]
    chart: Chart | None


class CardSide(NamedTuple):
    """`text` is the passage, which may be only a part of the entry."""

    entry: Entry
    place: FileName
    text: Highlighted


class ReviewCard(NamedTuple):
    """`result` is what accepting it writes. Or `obstacle` says why it cannot be accepted."""

    item: ReviewItem
    names: AnswerNames
    sides: list[CardSide]
    is_hidden: bool
    result: tuple[FileName, Signed] | None
    obstacle: str | None


class RunCard(NamedTuple):
    """`projects` are those on the page that it changed, and `elsewhere` counts its files outside the page's roots."""

    run: Run
    undone_by: str | None
    changes: list[tuple[FileName, int, str | None, Signed]]
    """The file, the line, the reason and the words."""
    projects: list[str]
    elsewhere: int


class ListedEntry(NamedTuple):
    """An entry for the page's script. `file` indexes `_Contents.files`."""

    id: str
    file: int
    line: int
    date: str
    kind: str
    state: str
    title: str
    text: str


class WrittenPage(NamedTuple):
    """`left_out` says what the page had no room for."""

    path: str
    projects: int
    entries: int
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]


def report(workspace: Workspace, output: str | None = None) -> WrittenPage:
    """The page covers every known project, and goes to the cache folder.

    One that goes to `output` is out of the reach of `forget --purge`, and may be passed on, so it has no private text.
    """
    if output is None:
        make_private_folder(workspace.folders.cache)
    path = os.path.realpath(os.path.expanduser(output or workspace.folders.report_file))
    library = load_library(workspace)
    if os.path.exists(path) and not os.path.isfile(path):
        raise MemsearchError(f"{path}: not a file; give --output the name of a file, such as report.html")
    if any(file.source.path == path for file in library.files):
        raise MemsearchError(f"{path}: this is a memory file, so it was not written over")
    page = _Contents(workspace, library, hides_private=output is not None)
    _write_privately(path, _rendered(page))
    warnings = tuple(page.morning.damaged_runs.values())
    return WrittenPage(path, page.project_count, page.entry_count, tuple(page.left_out.values()), warnings)


class _Contents:
    """Its public attributes are the template's variables."""

    def __init__(self, workspace: Workspace, library: Library, *, hides_private: bool) -> None:
        queue = Queue(workspace, known=library.files)
        if queue.needs_refresh():
            queue.refresh()
        self._folders, self._place_of = workspace.folders, _locator(workspace, library)
        self._hides_private, self._private_lines = hides_private, dict[str, set[int]]()
        self.morning = morning = Morning(workspace.folders, queue)
        live = [file for file in library.files if not file.source.shelved]
        distinct = list({file.source.path: file for file in reversed(live)}.values())[::-1]
        entries = [FileEntry(file, entry) for file in distinct for entry in file.document.entries]

        self.when, self.chart = morning.when, chart((found.entry.date for found in entries), date.today())
        self.projects = _project_cards(live)
        self.project_count, self.entry_count = sum(card.name != _GLOBAL for card in self.projects), len(entries)
        self.cards = list(self._review_cards(queue))
        self.runs = [card for card in map(self._run_card, morning.recent_runs) if card.projects]
        self.findings = self._findings(library)
        self.marks = [
            (self._place_of(file.source.path), entry.line, passage, note)
            for file, entry in entries
            if "[Outdated?" in entry.text and not (entry.retired or (entry.private and hides_private))
            for passage, note in marked_sentences(entry.masked(entry.text))
        ]
        self.files = [self._place_of(file.source.path) for file in distinct]
        self.rows = list(self._rows(entries, distinct))

        names = {card.name for card in self.projects}.union(*(run.projects for run in self.runs))
        names.update(side.place.project for card in self.cards for side in card.sides)
        self.news = {"": morning.news()} | {name: self._news(name) for name in sorted(names, key=str.casefold)}
        self.left_out: dict[str, str] = {}
        if cut := len(entries) - len(self.rows):
            older = counted(cut, "old or undated entry", "old or undated entries")
            self.left_out["entries"] = f"The page leaves out {older}. See: memsearch list"
        if cut := sum(any(map(morning.covers, _paths(run))) for run in morning.runs) - len(self.runs):
            self.left_out["runs"] = f"The page leaves out {counted(cut, 'older run')}. See: memsearch log"

    def _news(self, project: str) -> list[News]:
        return self.morning.news(lambda path: self.morning.covers(path) and self._place_of(path).project == project)

    def _findings(self, library: Library) -> dict[str, list[tuple[Finding, FileName | None]]]:
        """By code: the night's failures first, then stale entries. One that is about no memory file has no place."""
        by_code = {found.code: list[tuple[Finding, FileName | None]]() for found in self.morning.failures}
        findings = run_checks(self._folders, library, self.morning.failures).findings
        for found in sorted(findings, key=lambda found: found.code != "stale-reference"):
            place = None if is_inside(found.path, self._folders.state) else self._place_of(found.path)
            is_hidden = place and self._is_hidden(found.path, found.line, found.line)
            shown = replace(found, message=_PRIVATE, fix="see `memsearch doctor`") if is_hidden else found
            by_code.setdefault(found.code, []).append((shown, place))
        return by_code

    def _review_cards(self, queue: Queue) -> Iterator[ReviewCard]:
        items = queue.items()
        previewed = set(islice((item.id for item in items if not item.needs_choice), MOST_RESULTS))
        for item in items:
            passages, entries = item.passages, {entry.id: entry for entry in item.entries}
            texts = [passage.text for passage in passages]
            marked = [[(text, False)] for text in texts] if item.kind == "outdated" else differences(texts)
            sides = [
                CardSide(entries[p.id], self._place_of(p.path), text) for p, text in zip(passages, marked, strict=True)
            ]
            is_hidden = any(self._is_hidden(entry.path, entry.line, entry.end_line) for entry in item.entries)
            result = obstacle = None
            try:
                if item.id in previewed:
                    path, text = queue.preview(Answer(item.id))
                    result = self._place_of(path), [(" ", text)] if item.is_copied else _as_an_edit(item, text)
            except MemsearchError as error:
                obstacle = str(error)
            yield ReviewCard(item, answer_names(item), sides, is_hidden, result, obstacle)

    def _run_card(self, run: Run) -> RunCard:
        covered = [change for change in run.plan.changes if self.morning.covers(change.path)]
        # What a run put in an archive is what it took out of another file, which is the side that people want to see.
        covered = [change for change in covered if ARCHIVE_FOLDER not in change.path] or covered
        shown = []
        for change, file in zip(covered, diff(replace(run.plan, changes=tuple(covered))), strict=True):
            before, after = (self._hidden_lines(change.path, data) for data in (change.before, change.after))
            for hunk in file.hunks:
                is_hidden = any(hunk.line + n in before or hunk.new_line + n in after for n in range(len(hunk.lines)))
                reason, pieces = (_PRIVATE, []) if is_hidden else (hunk.reason, list(_pieces(hunk)))
                shown.append((self._place_of(change.path), hunk.new_line, reason, pieces))
        here = list(filter(self.morning.covers, _paths(run)))
        projects = sorted({self._place_of(path).project for path in here}, key=str.casefold)
        return RunCard(run, self.morning.undone_by.get(run.id), shown, projects, len(_paths(run)) - len(here))

    def _rows(self, entries: Sequence[FileEntry], files: Sequence[File]) -> Iterator[ListedEntry]:
        """Newest first, as many as there is room for."""
        numbers = {file.source.path: number for number, file in enumerate(files)}
        notes, room = stale_notes(self._folders), MOST_ENTRY_CHARACTERS
        for file, entry in sorted(entries, key=lambda found: found.entry.date or "", reverse=True):
            title = entry.masked(entry.title if entry.has_title else " › ".join(entry.headings[-2:]))
            text = entry.masked(entry.body or entry.text)
            if entry.private and self._hides_private:
                title, text = "", _PRIVATE
            room -= len(title) + len(text) + _ROW_CHARACTERS
            if room < 0:
                break
            state = "retired" if entry.retired else "stale" if entry.id in notes else "pinned" if entry.pinned else ""
            kind = file.source.kind_of(entry.kind)
            yield ListedEntry(
                entry.id, numbers[file.source.path], entry.line, entry.date or "", kind, state, title, text
            )

    def _is_hidden(self, path: str, line: int, end_line: int) -> bool:
        if path not in self._private_lines:
            data = read_source(path) if self._hides_private else b""
            self._private_lines[path] = self._hidden_lines(path, data) if isinstance(data, bytes) else set()
        return not self._private_lines[path].isdisjoint(range(line, end_line + 1))

    def _hidden_lines(self, path: str, data: bytes) -> set[int]:
        """Those of private entries, if the page is to hide them."""
        split = "archive" if ARCHIVE_FOLDER in path else "auto"
        entries = parse(path, data, split).entries if self._hides_private else ()
        return {line for entry in entries if entry.private for line in range(entry.line, entry.end_line + 1)}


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


def _locator(workspace: Workspace, library: Library) -> Callable[[str], FileName]:
    """It also places the files that a run deleted, and those of a project that is not registered."""
    by_file = {file.source.path: file.source.project for file in reversed(library.files)}
    by_folder: dict[str, Project | None] = {project.root: project for project in library.projects}
    for store in (file.source.store for file in library.files if file.source.store.in_home):
        by_folder |= dict.fromkeys((store.folder, store.archive_folder), store.project)

    @cache
    def holder(folder: str) -> Project | None:
        known = [by_folder[above] for above in lineage(folder) if above in by_folder]
        return known[0] if known else workspace.enclosing_project(folder)

    @cache
    def place_of(path: str) -> FileName:
        project = by_file[path] if path in by_file else holder(path if path in by_folder else os.path.dirname(path))
        return FileName(project.name if project else _GLOBAL, _shortened(path, project))

    return place_of


def _project_cards(files: Sequence[File]) -> list[ProjectCard]:
    """Those with a file past its limit first, and then the largest."""
    by_project = defaultdict[Project | None, list[File]](list)
    for file in files:
        by_project[file.source.project].append(file)
    cards, limited = [], {load.file.source.path: load for load in loads(files)}
    for project, own in by_project.items():
        sizes = {file.source.path: len(file.document.entries) for file in own}
        stores = store_statuses((file.source for file in own), sizes)
        card = ProjectCard(
            name=project.name if project else _GLOBAL,
            root=_shortened(project.root, None) if project else "",
            entries=sum(sizes.values()),
            stores=[found._replace(path=_store_name(store, found.path, own)) for store, found in stores.items()],
            bars=sorted(_bars(own, limited), key=lambda bar: -bar.share),
            chart=chart((entry.date for file in own for entry in file.document.entries), date.today()),
        )
        cards.append(card)
    return sorted(cards, key=lambda card: (not any(bar.share > 1 for bar in card.bars), -card.entries, card.name))


def _store_name(store: Store, path: str, files: Sequence[File]) -> str:
    """A store that is the project's root goes by the name of its first file."""
    if store.project is None or path != store.project.root:
        return _shortened(path, store.project)
    names = [file.source.relative for file in files if file.source.store == store and not file.source.importer]
    return f"{names[0]} +{len(names) - 1}" if names[1:] else "".join(names)


def _bars(files: Iterable[File], limited: dict[str, Load]) -> Iterator[Bar]:
    for source, document in files:
        if load := limited.get(source.path):
            yield Bar(_shortened(source.path, source.project), load.limit.agent, load.usage)
        elif most := source.store.layout.format.most_entries:
            learnings = sum(entry.shape in ("section", "bullet") for entry in document.entries)
            yield Bar(_shortened(source.path, source.project), None, Usage(learnings, most, "entries"))


def _as_an_edit(item: ReviewItem, result: str) -> Signed:
    """The result, against the entry that it is most like. Of an entry that only gains a note, just that line."""
    if item.kind == "outdated":
        lines = set(item.entries[0].text.split("\n"))
        marked = "\n".join(line for line in result.split("\n") if line not in lines)
        return list(changes(without_notes(marked), marked))
    compared = (list(changes(entry.text, result)) for entry in item.entries)
    return min(compared, key=lambda pieces: sum(len(piece) for sign, piece in pieces if sign == "-"))


def _paths(run: Run) -> set[str]:
    return {path for step in run.plan.steps for path in step.paths}


def _pieces(hunk: Hunk) -> Iterator[tuple[str, str]]:
    text = "\n".join(hunk.lines).removeprefix(" \n").removesuffix("\n ")
    for is_context, run in groupby(text.split("\n"), key=lambda line: line[0] == " "):
        lines = list(run)
        old, new = (_cut("".join(f"{line[1:]}\n" for line in lines if line[0] != other)) for other in "+-")
        yield from [(" ", old)] if is_context else changes(old, new)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_CHANGE else text[:LONGEST_CHANGE] + "… (`memsearch log` has the rest)\n"


def _shortened(path: str, project: Project | None) -> str:
    if project and is_inside(path, project.root):
        return os.path.relpath(path, project.root)
    return portable_path(path, home_folder())


def _rendered(contents: _Contents) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"counted": counted, "number": "{:,}".format, "digest": _digest, "local": _local_time}
    environment.filters["first_few"] = first_few
    environment.globals["KINDS"] = KINDS
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    made = datetime.now().astimezone().isoformat()
    template = environment.get_template("page.html")
    return template.render(vars(contents), style=style, script=script, made=made, version=__version__)


def _digest(text: str) -> str:
    """By which the page's security policy lets its own style and script run, and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _local_time(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M")


def _write_privately(path: str, page: str) -> None:
    """A new file that only the user can read takes the old one's place, whatever that one's permissions were."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".memsearch-report-")
        try:
            with open(descriptor, "w", encoding="utf-8", errors="replace", newline="\n") as file:
                file.write(page)
            rename(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.remove(draft)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot be written: {cause(error)}") from error
