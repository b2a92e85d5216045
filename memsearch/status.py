"""`status`: how last night went, what was found where, and what was skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, get_args

from memsearch import pending
from memsearch.config import Folders
from memsearch.edits.history import uncommitted_repositories, undone_by
from memsearch.edits.journal import Journal, Run
from memsearch.errors import Problem
from memsearch.index.database import index_path
from memsearch.index.view import open_view
from memsearch.last_dream import LastDream
from memsearch.layouts.stores import Source, Store
from memsearch.layouts.unread import UnreadFiles
from memsearch.progress import Progress, silently
from memsearch.text.counting import counted
from memsearch.text.credentials import mask
from memsearch.text.dates import read_time
from memsearch.workspace import Workspace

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


@dataclass(frozen=True)
class LastNight:
    """`when` says in words when dream last ran, and is None if it never has."""

    when: str | None
    news: tuple[News, ...]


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


def last_night(folders: Folders, workspace: Workspace | None) -> LastNight:
    """There is no workspace when the config does not load, and the state folder can still tell of that."""
    dream = LastDream.read(folders)
    began = read_time(dream.last_attempt)
    news = [*_failure(dream), *_changes(folders, dream, began), *_for_review(folders, began)]
    news += _to_commit(workspace) if workspace else ()
    return LastNight(_in_words(began) if began else None, tuple(news))


def _failure(dream: LastDream) -> Iterator[News]:
    if dream.last_error:
        success = read_time(dream.last_success)
        worked = f"last worked {_in_words(success)}" if success else "has never worked"
        yield News("failed", f"{mask(dream.last_error)} (dream {worked})", "memsearch dream")


def _changes(folders: Folders, dream: LastDream, began: datetime | None) -> Iterator[News]:
    """Of the last dream, and of a distill that followed it."""
    runs, _ = Journal(folders).summaries()
    undone = undone_by(runs)
    recent = [run for run in runs if began is None or (read_time(run.time) or began) >= began]
    counts = (
        (dream.merged, "merged", "repeat", None),
        (dream.archived, "archived", "entry", "entries"),
        (dream.retained, "retained", "session note", None),
        (dream.moved, "moved", "section", None),
    )
    done = ", ".join(f"{verb} {counted(count, noun, plural)}" for count, verb, noun, plural in counts if count)

    def told(run: Run, what: str) -> News:
        files = counted(len({path for step in run.plan.steps for path in step.paths}), "file")
        text = f"{run.plan.command} {what} in {files}{' (undone since)' if run.id in undone else ''}"
        return News("changed", text, f"memsearch log {run.id}")

    dreamt, distilled = (next((r for r in recent if r.plan.command == name), None) for name in ("dream", "distill"))
    if dreamt:
        # A record from an earlier release, or of a dream that was cut short, has no counts for this run.
        has_counts = done and dreamt.id == dream.run
        yield told(dreamt, done if has_counts else f"made {counted(len(dreamt.plan.steps), 'change')}")
    if distilled:
        yield told(distilled, f"promoted {counted(len(distilled.plan.steps), 'lesson')}")
    if began and not (dreamt or distilled or dream.last_error):
        yield News("changed", "nothing needed a change")


def _for_review(folders: Folders, began: datetime | None) -> Iterator[News]:
    items = [item for item in pending.unanswered(folders) if item.is_for_review]
    new = Counter(item.kind for item in items if began is None or (read_time(item.since) or began) >= began)
    kinds = sorted(get_args(pending.ItemKind), key=lambda kind: kind != "conflict")
    listed = ", ".join(counted(new[kind], f"new {kind}") for kind in kinds if new[kind]) or "nothing new"
    older = len(items) - new.total()
    if items:
        yield News("review", f"{listed}; {older:,} from before" if older else listed, "memsearch review")


def _to_commit(workspace: Workspace) -> Iterator[News]:
    names = [workspace.project_at(root).name for root in uncommitted_repositories(workspace)]
    rest = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    if names:
        yield News("commit", f"dream's changes are not committed in {', '.join(names[:_MOST_NAMED])}{rest}")


def _in_words(moment: datetime) -> str:
    local = moment.astimezone()
    days = (datetime.now().date() - local.date()).days
    day = {0: "today", 1: "yesterday"}.get(days) or f"on {local:%Y-%m-%d}"
    return f"{day} at {local:%H:%M}" + (f", {days} days ago" if days > 1 else "")
