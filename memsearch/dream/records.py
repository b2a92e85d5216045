"""What dream keeps in the state folder, besides the journal."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.dream.memos import Memo
from memsearch.edits import decline, declined
from memsearch.state import Record


@dataclass
class _Groups(Record, name="dream-groups"):
    members: dict[str, list[str]] = field(default_factory=dict)
    """The keys of the entries in each group that was merged or rejected."""
    members_by_path: dict[str, list[str]] = field(default_factory=dict)
    """The same by path, which holds when a project's identity changes, as it does at its first commit."""
    retained: set[str] = field(default_factory=set)


class Choices(NamedTuple):
    """What the user has settled, and dream must not do again."""

    declined: Mapping[str, str]
    """By the id of a group, whether it was "undone" or "rejected"."""
    apart: dict[str, set[str]]
    """From a memo's key to the keys of the others in such a group. This holds when the group gains a member."""
    retained: frozenset[str]
    """The keys of session entries that were copied once. If the copy is gone, the user removed it."""

    def apart_among(self, memos: Sequence[Memo]) -> dict[str, set[str]]:
        """`apart` for these memos, by the keys that they have now, whichever release stored the choice."""
        now = {key: memo.key for memo in memos for _, key in memo.former_keys()} if self.apart else {}
        apart = defaultdict[str, set[str]](set)
        for key, others in self.apart.items():
            apart[now.get(key, key)].update(now.get(other, other) for other in others)
        return dict(apart)


def read_choices(folders: Folders) -> Choices:
    record, refused = _Groups.read(folders), declined(folders)
    apart = defaultdict[str, set[str]](set)
    for group_id, keys in (*record.members.items(), *record.members_by_path.items()):
        if group_id in refused:
            for one, other in permutations(keys, 2):
                apart[one].add(other)
    return Choices(refused, dict(apart), frozenset(record.retained))


def remember_members(folders: Folders, members: Mapping[str, Sequence[Memo]]) -> None:
    """Call this before the groups are applied or rejected: an undo knows only their ids."""
    if members:
        with _Groups.update(folders) as record:
            for group_id, memos in members.items():
                record.members[group_id] = _at_most_twice(memo.key for memo in memos)
                record.members_by_path[group_id] = _at_most_twice(next(memo.former_keys())[1] for memo in memos)


def keep_apart(folders: Folders, pairs: Mapping[str, Sequence[str]]) -> None:
    """As if the user had rejected these groups, which are given by id, with their members' keys."""
    with _Groups.update(folders) as record:
        record.members.update({group_id: list(keys) for group_id, keys in pairs.items()})
    decline(folders, pairs)


def remember_retained(folders: Folders, keys: Sequence[str]) -> None:
    if keys:
        with _Groups.update(folders) as record:
            record.retained.update(keys)


def _at_most_twice(keys: Iterable[str]) -> list[str]:
    """Copies share a key, and two of them are enough to say that copies stay apart."""
    ordered = sorted(keys)
    return [key for place, key in enumerate(ordered) if place < 2 or ordered[place - 2] != key]
