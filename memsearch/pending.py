"""The one queue: what the passes left for a person to settle.

Each pass saves its open items when it ends. The queue holds no entry's text, only where the entry is and its
fingerprint, so `review` reads each item's files again before it shows or settles it.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from memsearch.config import Folders
from memsearch.paths import read_source
from memsearch.state import Record
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.layouts.stores import Source
    from memsearch.parsing.entry import ParsedEntry

PassName = Literal["dream", "distill"]
ItemKind = Literal["repeat", "conflict", "promotion"]

# One for each pass and each set of `--root` folders.
_PASSES_KEPT = 20


class Member(NamedTuple):
    """One entry of an item. `project` is the root of its project."""

    path: str
    id: str
    fingerprint: str
    project: str | None

    @classmethod
    def of(cls, source: "Source", entry: "ParsedEntry") -> "Member":
        return cls(source.path, entry.id, entry.fingerprint, source.project.root if source.project else None)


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


class Pass(NamedTuple):
    """What the latest run of one pass over one set of roots left open, best first."""

    name: PassName
    roots: tuple[str, ...]
    options: dict[str, Any]
    """The other options that decide which items it finds."""
    time: str
    items: tuple[Item, ...]
    digests: dict[str, str]
    """Of each file in reach when it ended."""


@dataclass
class _Queue(Record, name="pending"):
    passes: list[Pass] = field(default_factory=list)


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
    now = datetime.now(UTC).isoformat(timespec="seconds")
    latest = Pass(name, tuple(workspace.roots), dict(options or {}), now, tuple(items), _digests(workspace, read))
    with _Queue.update(workspace.folders) as queue:
        earlier = [kept for kept in queue.passes if (kept.name, kept.roots) != (name, latest.roots)]
        queue.passes = [latest, *earlier][:_PASSES_KEPT]


def passes(folders: Folders) -> list[Pass]:
    """The latest first."""
    return _Queue.read(folders).passes


def drop(folders: Folders, item_ids: Iterable[str]) -> None:
    settled = set(item_ids)
    with _Queue.update(folders) as queue:
        queue.passes = [
            kept._replace(items=tuple(item for item in kept.items if item.id not in settled)) for kept in queue.passes
        ]


def changed_files(workspace: Workspace, last: Pass) -> set[str]:
    """The paths that were added, edited or removed since the pass ended."""
    return {path for path, _ in _digests(workspace, last.digests).items() ^ last.digests.items()}


def _digests(workspace: Workspace, known: Iterable[str]) -> dict[str, str]:
    """A survey lists no imported file, so those come from `known`. A new import changes the file that names it."""
    surveyed = (source.path for source in workspace.survey(everything=True, afresh=True).sources if not source.archived)
    contents = ((path, read_source(path)) for path in {*surveyed, *known, workspace.folders.config_file})
    return {path: hashlib.sha256(data).hexdigest()[:16] for path, data in contents if isinstance(data, bytes)}
