"""What dream keeps in the state folder, besides the journal."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits import declined
from memsearch.search.redirects import Redirects
from memsearch.state import Record

_ROOTS_KEPT = 10


@dataclass
class _Groups(Record, name="dream-groups"):
    members: dict[str, list[str]] = field(default_factory=dict)
    """The keys of the entries in each group that was merged or rejected."""
    retained: set[str] = field(default_factory=set)


@dataclass
class _Roots(Record, name="dream-roots"):
    roots: list[list[str]] = field(default_factory=list)


class Choices(NamedTuple):
    """What the user has settled, and dream must not do again."""

    declined: frozenset[str]
    """The ids of groups that were undone or rejected."""
    apart: dict[str, set[str]]
    """From a memo's key to the keys of the others in such a group. This holds when the group gains a member."""
    retained: frozenset[str]
    """The keys of session entries that were copied once. If the copy is gone, the user removed it."""


def read_choices(folders: Folders) -> Choices:
    record, refused = _Groups.read(folders), frozenset(declined(folders))
    apart = defaultdict[str, set[str]](set)
    for group_id, keys in record.members.items():
        if group_id in refused:
            for one, other in permutations(keys, 2):
                apart[one].add(other)
    return Choices(refused, dict(apart), frozenset(record.retained))


def remember_members(folders: Folders, members: Mapping[str, Iterable[str]]) -> None:
    """Call this before the groups are applied or rejected: an undo knows only their ids."""
    if members:
        with _Groups.update(folders) as record:
            record.members.update({group: _at_most_twice(keys) for group, keys in members.items()})


def remember_retained(folders: Folders, keys: Sequence[str]) -> None:
    if keys:
        with _Groups.update(folders) as record:
            record.retained.update(keys)


def remember_redirects(folders: Folders, redirects: Mapping[str, str]) -> None:
    if redirects:
        with Redirects.update(folders) as record:
            record.ids.update(redirects)


def recent_roots(folders: Folders) -> list[list[str]]:
    """The `--root` folders of recent passes, the latest first. An empty list stands for a pass without any."""
    return _Roots.read(folders).roots


def remember_roots(folders: Folders, roots: list[str]) -> None:
    if (recent_roots(folders) or [[]])[0] != roots:
        with _Roots.update(folders) as record:
            record.roots = [roots, *(other for other in record.roots if other != roots)][:_ROOTS_KEPT]


def _at_most_twice(keys: Iterable[str]) -> list[str]:
    """Copies share a key, and two of them are enough to say that copies stay apart."""
    ordered = sorted(keys)
    return [key for place, key in enumerate(ordered) if place < 2 or ordered[place - 2] != key]
