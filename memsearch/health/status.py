"""`status`: how last night went, what was found where, and what was skipped."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.consolidate.review import Queue
from memsearch.edits.history import uncommitted_repositories, undone_by
from memsearch.edits.journal import Run
from memsearch.errors import Problem, Progress, silently
from memsearch.health.findings import Finding, failures, in_words, recent_runs
from memsearch.index.database import index_path
from memsearch.index.view import open_view
from memsearch.paths import is_inside
from memsearch.state.passes import LastDream
from memsearch.stores.sources import Source, Store
from memsearch.stores.unread import UnreadFiles
from memsearch.stores.visibility import is_under_roots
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
_MOST_NAMED = 3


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
        unread = workspace.unread_files(read={source.path for source in view.sources}, everything=everything)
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
    """What happened last night and what waits, for both `status` and the page. With roots, only what is under them.

    There is no queue when the config does not load, and the state folder can still tell of that.
    """

    def __init__(self, folders: Folders, queue: Queue | None) -> None:
        workspace = queue.workspace if queue else None
        self._folders, self._roots = folders, workspace.roots if workspace else []
        self._dream = LastDream.read(folders)
        self._began = read_time(self._dream.last_attempt)
        self.when = in_words(self._began) if self._began else None
        """When dream last ran, or None if it never has."""
        self.runs = recent_runs(folders, workspace)
        self.undone_by = undone_by(self.runs.all)
        self.failures = [found for found in failures(folders, self.runs) if self._concerns(found, self.covers)]
        self._queue = queue
        self._listed = queue.outline() if queue else []
        self._to_commit = [*map(workspace.project_at, uncommitted_repositories(workspace))] if workspace else []

    def covers(self, path: str) -> bool:
        return is_under_roots(path, self._roots)

    def news(self, covers: Callable[[str], bool] | None = None) -> list[News]:
        """`covers` narrows it further, to the files of one project."""
        covers = covers or self.covers
        failed = [News("failed", found.message) for found in self.failures if self._concerns(found, covers)]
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
        for change in (change for run in self.runs.recent if run.id in standing for change in run.plan.changes):
            if self.covers(change.path):
                before, after = (mask("\n".join(decode(data).lines)) for data in (change.before, change.after))
                older = notes_in(before)
                yield from (
                    Outdated(change.path, said, *note) for said, note in marked_sentences(after) if note not in older
                )

    def _concerns(self, failure: Finding, covers: Callable[[str], bool]) -> bool:
        """A failure that is about no memory file concerns every project."""
        return is_inside(failure.path, self._folders.state) or covers(failure.path)

    def _passes(self) -> list[Run]:
        """The runs of the last dream, and of the passes that followed it, oldest first."""
        passes = (run for run in reversed(self.runs.all) if run.plan.command in ("dream", "distill"))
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
