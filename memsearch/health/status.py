"""`status`: how last night went, what was found where, and what was skipped."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.consolidate.review import Queue
from memsearch.edits.history import follower, uncommitted_repositories, undone_by
from memsearch.edits.journal import Journal, Run
from memsearch.errors import MemsearchError, Problem, Progress, silently
from memsearch.index.database import index_path
from memsearch.index.view import open_view
from memsearch.paths import is_inside
from memsearch.state.database import database_path
from memsearch.state.passes import LastDream, Schedule
from memsearch.stores.sources import Source, Store
from memsearch.stores.unread import UnreadFiles, unread_files
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask
from memsearch.text.dates import read_time
from memsearch.text.decoding import decode
from memsearch.text.outdated import marked_sentences, notes_in
from memsearch.text.words import counted

KINDS = {
    "conflict": "conflict",
    "outdated": "outdated passage",
    "repeat": "repeat",
    "promotion": "promotion",
    "skill": "skill",
}
"""What to call each kind of review item, with the most pressing first."""
MOST_RECENT_RUNS = 20
_MOST_NAMED = 3
# Long enough for a laptop that sleeps through a weekend.
_LONGEST_GAP = timedelta(days=3)
_TRY_AGAIN = "run `memsearch dream`, and mend what it reports"
_CHECK_CRON = "check that cron runs and the machine is awake at night, or run `memsearch setup cron` again"


class StoreStatus(NamedTuple):
    path: str
    layout: str
    project: str | None
    files: int
    entries: int


class News(NamedTuple):
    """One line about last night. `topic` is "failed", "changed", "review" or "commit"."""

    topic: str
    text: str
    command: str | None = None


class Outdated(NamedTuple):
    """A passage that is no longer true, and the one that shows it. `item` names the review item, if it waits."""

    path: str
    passage: str
    evidence: str
    evidence_in: str
    item: str | None = None


@dataclass(frozen=True)
class Status:
    project: str | None
    """The one that reads are narrowed to."""
    stores: list[StoreStatus]
    problems: list[Problem]
    index: str
    config: str
    dream: LastDream
    unread: list[UnreadFiles]
    """What looks like an agent's memory, but is in no known layout."""


def status(workspace: Workspace, *, everything: bool = False, progress: Progress = silently) -> Status:
    folders, index = workspace.folders, index_path(workspace.folders)
    with open_view(workspace, everything=everything, afresh=True, progress=progress) as view:
        stores = list(store_statuses(view.sources, {path: file.entries for path, file in view.files.items()}).values())
        problems = [*view.problems, *([Problem("index", index, "cannot be used")] if view.failure else [])]
        unread = unread_files(workspace, read={source.path for source in view.sources}, everything=everything)
    current = workspace.narrowed_to(everything=everything)
    name = current.name if current else None
    return Status(name, stores, problems, index, folders.config_file, LastDream.read(folders), unread)


def store_statuses(sources: Iterable[Source], entries_by_path: Mapping[str, int]) -> dict[Store, StoreStatus]:
    by_store: dict[Store, list[Source]] = defaultdict(list)
    for source in sources:
        by_store[source.store].append(source)
    return {
        store: StoreStatus(
            store.folder if store.layout.suffixes or len(held) > 1 else held[0].path,
            store.layout.name,
            store.project.name if store.project else None,
            len(held),
            sum(entries_by_path[source.path] for source in held),
        )
        for store, held in by_store.items()
    }


class Morning:
    """Last night and what waits, for `status`, `doctor` and the page. With roots, only what is under them.

    Without a queue, as when the config does not load, it knows only the journal and the failures.
    """

    def __init__(self, folders: Folders, queue: Queue | None = None) -> None:
        workspace = queue.workspace if queue else None
        self._folders, self._roots, self._queue = folders, workspace.roots if workspace else [], queue
        self._dream = LastDream.read(folders)
        self._began = read_time(self._dream.last_attempt)
        self.when = _in_words(self._began) if self._began else None
        """When dream last ran, or None if it never has."""
        self._read_journal(workspace)
        self.failures = [found for found in self._failures() if self._concerns(found, self.covers)]
        self._listed = queue.outline() if queue else []
        self._to_commit = [*map(workspace.project_at, uncommitted_repositories(workspace))] if workspace else []

    def covers(self, path: str) -> bool:
        return self._queue is None or self._queue.workspace.is_under_roots(path)

    def news(self, covers: Callable[[str], bool] | None = None) -> list[News]:
        """`covers` narrows it further, to the files of one project."""
        covers = covers or self.covers
        failed = [News("failed", mask(found.message)) for found in self.failures if self._concerns(found, covers)]
        changed = list(self._changes(covers))
        if self._began and not (failed or changed):
            changed = [News("changed", "nothing needed a change")]
        if failed[_MOST_NAMED:]:
            failed[_MOST_NAMED:] = [News("failed", f"and {len(failed) - _MOST_NAMED:,} more", "memsearch doctor")]
        if changed[_MOST_NAMED:]:
            more = counted(len(changed) - _MOST_NAMED, "later run")
            changed[_MOST_NAMED:] = [News("changed", f"and {more}", "memsearch log")]
        news = [*failed, *changed, *self._for_review(covers)]
        if names := [project.name for project in self._to_commit if covers(project.root)]:
            news.append(News("commit", f"dream's changes are not committed in {first_few(names)}"))
        return news

    def outdated(self) -> Iterator[Outdated]:
        """The passages that wait for review, and then those that were marked since last night began."""
        for item in self._queue.items(kind="outdated") if self._queue else ():
            false, evidence = item.passages
            where = f"{os.path.basename(evidence.path)}:{evidence.line}"
            yield Outdated(false.path, " ".join(false.text.split()), " ".join(evidence.text.split()), where, item.id)
        standing = {run.id for run in self._passes() if run.id not in self.undone_by}
        for change in (change for run in self.recent_runs if run.id in standing for change in run.plan.changes):
            if self.covers(change.path):
                before, after = (mask("\n".join(decode(data).lines)) for data in (change.before, change.after))
                older = notes_in(before)
                yield from (
                    Outdated(change.path, said, *note) for said, note in marked_sentences(after) if note not in older
                )

    def _read_journal(self, workspace: Workspace | None) -> None:
        """Newest first. Only recent runs have their changes, and the last dream and distill always count as recent."""
        journal, recent = Journal(self._folders), []
        runs, unreadable = journal.summaries()
        passes = [next((run.id for run in runs if run.plan.command == name), None) for name in ("dream", "distill")]
        for run in (run for place, run in enumerate(runs) if place < MOST_RECENT_RUNS or run.id in passes):
            try:
                recent.append(journal.read(run.id))
            except MemsearchError as error:
                unreadable[run.id] = str(error)
        if workspace:
            follow = follower(workspace)
            runs, recent = list(map(follow, runs)), list(map(follow, recent))
        self.runs, self.recent_runs, self.undone_by = runs, recent, undone_by(runs)
        self.damaged_runs = {journal.path(run_id): error for run_id, error in unreadable.items()}

    def _failures(self) -> Iterator[Problem]:
        """Cron fails in silence, so nothing else would tell the user."""
        dream, state = self._dream, database_path(self._folders)
        success, problems = read_time(dream.last_success), dream.problems
        # A run that ended with a failure has it among its problems too.
        if dream.last_error and dream.last_error not in map(str, problems):
            worked = f"last worked {_in_words(success)}" if success else "has never worked"
            problems = (Problem("failed-dream", "", f"{dream.last_error} (dream {worked})"), *problems)
        for problem in problems:
            message, path = str(problem._replace(remedy="")), problem.path or state
            if self._roots and is_inside(path, self._folders.state):
                # It belongs to no project, and its words may name one that is outside the roots.
                yield Problem("failed-dream", state, "dream met an error; `memsearch doctor` shows it", 1, _TRY_AGAIN)
            else:
                yield Problem("failed-dream", path, message, problem.line, problem.remedy or _TRY_AGAIN)
        for path, error in self.damaged_runs.items():
            yield Problem("damaged-journal", path, error, 1, "until the record is repaired, its run cannot be undone")
        if installed := read_time(Schedule.read(self._folders).installed):
            since = max(installed, success or installed)
            if datetime.now(UTC) - since > _LONGEST_GAP:
                has_tried = (self._began or since) > since
                message = f"dream is scheduled, but has not succeeded since {since:%Y-%m-%d}"
                yield Problem("stalled-dream", state, message, 1, _TRY_AGAIN if has_tried else _CHECK_CRON)

    def _concerns(self, failure: Problem, covers: Callable[[str], bool]) -> bool:
        """A failure that is about no memory file concerns every project."""
        return is_inside(failure.path, self._folders.state) or covers(failure.path)

    def _passes(self) -> list[Run]:
        """The runs of the last dream, and of the passes that followed it, oldest first."""
        passes = (run for run in reversed(self.runs) if run.plan.command in ("dream", "distill"))
        return [run for run in passes if self._is_new(run.time)]

    def _is_new(self, time: str) -> bool:
        return self._began is None or (read_time(time) or self._began) >= self._began

    def _changes(self, covers: Callable[[str], bool]) -> Iterator[News]:
        dream = self._dream
        counts = (
            (dream.merged, "merged", "repeat", None),
            (dream.outdated, "marked", "outdated passage", None),
            (dream.archived, "archived", "entry", "entries"),
            (dream.retained, "retained", "session note", None),
            (dream.moved, "moved", "section", None),
        )
        done = ", ".join(f"{verb} {counted(count, noun, plural)}" for count, verb, noun, plural in counts if count)
        for run in self._passes():
            if steps := [step for step in run.plan.steps if any(map(covers, step.paths))]:
                # The counts are those of one whole run. A dream that was cut short has none.
                has_counts = done and run.id == dream.run and len(steps) == len(run.plan.steps)
                what = done if has_counts else f"made {counted(len(steps), 'change')}"
                files = counted(len({path for step in steps for path in step.paths}), "file")
                undone = " (undone since)" if run.id in self.undone_by else ""
                yield News("changed", f"{run.plan.command} {what} in {files}{undone}", f"memsearch log {run.id}")

    def _for_review(self, covers: Callable[[str], bool]) -> Iterator[News]:
        items = [item for item in self._listed if any(map(covers, item.paths))]
        new = Counter[str](item.kind for item in items if self._is_new(item.since))
        listed = ", ".join(counted(new[kind], f"new {noun}") for kind, noun in KINDS.items() if new[kind])
        older = f"; {len(items) - new.total():,} from before" if len(items) > new.total() else ""
        if items:
            yield News("review", (listed or "nothing new") + older, "memsearch review")


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else "")


def _in_words(moment: datetime) -> str:
    local = moment.astimezone()
    days = (datetime.now().date() - local.date()).days
    day = {0: "today", 1: "yesterday"}.get(days) or f"on {local:%Y-%m-%d}"
    return f"{day} at {local:%H:%M}" + (f", {days} days ago" if days > 1 else "")
