"""The one queue: what the passes left for a person to settle.

Each pass saves its open items when it ends. The queue holds no entry's text, only where the entry is and its
fingerprint, so `review` reads each item's files again before it shows or settles it.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from memsearch.config import Folders
from memsearch.errors import MemsearchError
from memsearch.paths import read_source
from memsearch.state import Record
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.layouts.stores import Source
    from memsearch.parsing.entry import ParsedEntry

PassName = Literal["dream", "distill"]
ItemKind = Literal["repeat", "conflict", "promotion"]

NO_RUN = "none"

# One for each pass and each set of `--root` folders.
_PASSES_KEPT = 12

# By state folder, a queue that could not be written. An agent's sandbox may have a read-only home, and neither a
# preview nor the list of open items should fail for that.
_unsaved: dict[str, list["Pass"]] = {}


class Member(NamedTuple):
    """One entry of an item. `project` is the root of its project."""

    path: str
    id: str
    fingerprint: str
    project: str | None
    headings: str = ""
    """A digest. The same words under another heading are another entry."""

    @classmethod
    def of(cls, source: "Source", entry: "ParsedEntry") -> "Member":
        project = source.project.root if source.project else None
        return cls(source.path, entry.id, entry.fingerprint, project, _digest(ascii(entry.headings).encode()))

    def is_like(self, entry: "ParsedEntry") -> bool:
        is_same = entry.fingerprint == self.fingerprint and not entry.retired
        return is_same and self.headings == _digest(ascii(entry.headings).encode())


class Item(NamedTuple):
    """It is open for as long as every member is in its file, in the same words."""

    id: str
    kind: ItemKind
    reason: str
    members: tuple[Member, ...]
    data: dict[str, Any]
    """Whatever else its pass needs to answer it: JSON values, and none of an entry's text."""
    by_hand: bool = False
    """Whether memsearch may edit none of its entries."""
    since: str = ""
    """When a pass first found it. `save` fills this in."""

    def answers_to(self, item_id: str) -> bool:
        """An id that an earlier release printed for it still counts."""
        return item_id == self.id or item_id in self.data.get("former_ids", ())

    @property
    def is_for_review(self) -> bool:
        """A repeat that only its owner may edit is left to `doctor`. A conflict needs an answer wherever it is."""
        return self.kind != "repeat" or not self.by_hand


class Pass(NamedTuple):
    """What the latest run of one pass over one set of roots left open, best first."""

    name: PassName
    roots: tuple[str, ...]
    options: dict[str, Any]
    """The other options that decide which items it finds."""
    time: str
    """When the user last ran it, in UTC. Empty if only `review` has."""
    items: tuple[Item, ...]
    digests: dict[str, str]
    """Of each file in reach when it ended."""
    config: str = ""
    """The digest of the config file that it ran under."""


@dataclass
class _Queue(Record, name="pending"):
    passes: list[Pass] = field(default_factory=list)


@dataclass
class _Answers(Record, name="answers"):
    """Apart from the queue, which is too long to write again for each answer."""

    runs: dict[str, str] = field(default_factory=dict)


class _DistillOptions(NamedTuple):
    roots: tuple[str, ...] = ()
    to: str | None = None
    min_projects: int | None = None


# Before there was a queue, each pass kept the options of its last run in a record of its own.
@dataclass
class _OldDream(Record, name="dream-roots"):
    roots: list[tuple[str, ...]] = field(default_factory=list)


@dataclass
class _OldDistill(Record, name="distill"):
    last: _DistillOptions | None = None


class Choice(NamedTuple):
    """How to accept an item. `keep` is the id of the entry that stands, and `text` is better wording for the result."""

    keep: str | None = None
    text: str | None = None


class Preview(NamedTuple):
    """The entry that accepting would leave or write, and its file. The text is not yet masked."""

    path: str
    text: str


def save(
    workspace: Workspace,
    name: PassName,
    items: Iterable[Item],
    *,
    read: Iterable[str],
    options: Mapping[str, Any] | None = None,
) -> None:
    """Call this when a pass, dry or not, has written all that it will. `read` has the paths of the files it read."""
    if workspace.has_roots and not workspace.roots:
        return
    folders, now, found = workspace.folders, datetime.now(UTC).isoformat(), list(items)
    roots, digests = tuple(workspace.roots), _digests(workspace, read)

    def with_this_pass(passes: list[Pass]) -> list[Pass]:
        since = {item.id: item.since for kept in passes for item in kept.items}
        dated = tuple(item._replace(since=since.get(item.id, now)) for item in found)
        others = [kept for kept in passes if (kept.name, kept.roots) != (name, roots) and _has_its_roots(kept)]
        return [Pass(name, roots, dict(options or {}), now, dated, digests, config_digest(folders)), *others]

    others = _change_queue(folders, with_this_pass)[1:]
    # The pass has seen every answer so far, so what it lists is open. Older passes have not.
    answerable = {item.id for kept in others for item in kept.items} - {item.id for item in found}
    if folders.state not in _unsaved and answers(folders).keys() - answerable:
        with _Answers.update(folders) as answered:
            answered.runs = {item_id: run for item_id, run in answered.runs.items() if item_id in answerable}


def backdate(workspace: Workspace, name: PassName, time: str) -> None:
    """A pass that `review` ran for itself must not count as the one that the user ran last."""

    def backdated(kept: Pass) -> Pass:
        return kept._replace(time=time) if (kept.name, kept.roots) == (name, tuple(workspace.roots)) else kept

    _change_queue(workspace.folders, lambda passes: list(map(backdated, passes)))


def passes(folders: Folders) -> list[Pass]:
    """The latest first."""
    kept = _unsaved.get(folders.state) or _Queue.read(folders).passes
    known = {(one.name, one.roots) for one in kept}
    old = [one for one in _old_passes(folders) if (one.name, one.roots) not in known]
    return sorted(filter(_has_its_roots, [*kept, *old]), key=lambda one: one.time, reverse=True)


def in_reach(
    passes: Sequence[Pass], roots: tuple[str, ...] = ()
) -> dict[tuple[PassName, tuple[str, ...]], Pass | None]:
    """Each pass over these roots, or None if it has not run. With no roots, each pass's latest run counts too."""
    reached: dict[tuple[PassName, tuple[str, ...]], Pass | None] = {}
    for name in get_args(PassName):
        by_roots = {one.roots: one for one in passes if one.name == name}
        latest = roots or next((one.roots for one in by_roots.values() if one.time), ())
        reached |= {(name, covered): by_roots.get(covered) for covered in (latest, roots)}
    return reached


def unanswered(folders: Folders) -> list[Item]:
    """For a count: no file is read, so an item whose entries were edited since its pass is still here."""
    by_id = {item.id: item for kept in in_reach(passes(folders)).values() if kept for item in kept.items}
    answered = answers(folders)
    return [item for item in by_id.values() if item.id not in answered]


def answers(folders: Folders) -> dict[str, str]:
    """By an item's id, the run that settled it, or `NO_RUN`. The item is kept, so that an undo can open it again."""
    return _Answers.read(folders).runs


def record_answer(folders: Folders, item_id: str, run: str | None) -> None:
    with _Answers.update(folders) as answered:
        answered.runs[item_id] = run or NO_RUN


def reopen(folders: Folders, item_id: str) -> None:
    with _Answers.update(folders) as answered:
        answered.runs.pop(item_id, None)


def erase(folders: Folders, fingerprints: Collection[str]) -> None:
    """Drop the items of entries that were purged: an item's reason may quote a few of their words."""

    def is_clean(item: Item) -> bool:
        return not any(member.fingerprint in fingerprints for member in item.members)

    with suppress(FileNotFoundError):
        os.remove(listing_path(folders))
    with _Queue.update(folders) as queue:
        queue.passes = [kept._replace(items=tuple(filter(is_clean, kept.items))) for kept in queue.passes]


def listing_path(folders: Folders) -> str:
    """Where `review` caches the entries of its last full list."""
    return os.path.join(folders.cache, "review.json")


def changed_files(workspace: Workspace, last: Pass) -> set[str]:
    """The paths that were added, edited or removed since the pass ended."""
    return {path for path, _ in _digests(workspace, last.digests).items() ^ last.digests.items()}


def config_digest(folders: Folders) -> str:
    return _digest(ascii(read_source(folders.config_file)).encode())


def _change_queue(folders: Folders, change: Callable[[list[Pass]], list[Pass]]) -> list[Pass]:
    try:
        with _Queue.update(folders) as queue:
            queue.passes = change(queue.passes)[:_PASSES_KEPT]
    except MemsearchError:
        # A damaged queue raises again here, so that it is named and never written over.
        _unsaved[folders.state] = change(_unsaved.get(folders.state) or _Queue.read(folders).passes)
        return _unsaved[folders.state]
    _unsaved.pop(folders.state, None)
    return queue.passes


def _has_its_roots(kept: Pass) -> bool:
    return all(map(os.path.isdir, kept.roots))


def _digests(workspace: Workspace, known: Iterable[str]) -> dict[str, str]:
    """A survey lists no imported file, so those come from `known`. A new import changes the file that names it."""
    surveyed = (source.path for source in workspace.survey(everything=True, afresh=True).sources if not source.archived)
    contents = {path: read_source(path) for path in {*surveyed, *known}}
    # To register or trust a project changes what a pass finds, just as a setting does.
    projects = sorted((one.root, one.name, one.registered, one.trusted) for one in workspace.known)
    contents[workspace.folders.config_file] = ascii((config_digest(workspace.folders), projects)).encode()
    return {path: _digest(data) for path, data in contents.items() if isinstance(data, bytes)}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _old_passes(folders: Folders) -> Iterator[Pass]:
    """With no items and no digests, so that `review` runs them again."""
    long_ago = datetime.min.isoformat()
    for roots in _OldDream.read(folders).roots[:1]:
        yield Pass("dream", roots, {}, long_ago, (), {})
    if last := _OldDistill.read(folders).last:
        yield Pass("distill", last.roots, {"to": last.to, "min_projects": last.min_projects}, long_ago, (), {})
