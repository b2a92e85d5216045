"""What dream keeps in the state folder, besides the journal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import permutations
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits import declined
from memsearch.errors import MemsearchError
from memsearch.state import read_state, update_state

_GROUPS = "dream-groups"
_ROOTS = "dream-roots"
_ROOTS_KEPT = 10


class Choices(NamedTuple):
    """What the user has settled, and dream must not do again."""

    declined: frozenset[str]
    """The ids of groups that were undone or rejected."""
    apart: dict[str, set[str]]
    """From a memo's key to the keys of the others in such a group. This holds when the group gains a member."""
    retained: frozenset[str]
    """The keys of session entries that were copied once. If the copy is gone, the user removed it."""


def read_choices(folders: Folders) -> Choices:
    record, refused = read_state(folders, _GROUPS), frozenset(declined(folders))
    apart = defaultdict[str, set[str]](set)
    for group_id, keys in record.get("members", {}).items():
        if group_id in refused:
            for one, other in permutations(keys, 2):
                apart[one].add(other)
    return Choices(refused, dict(apart), frozenset(record.get("retained", ())))


def remember_members(folders: Folders, members: Mapping[str, Iterable[str]]) -> None:
    """Call this before the groups are applied or rejected: an undo knows only their ids."""
    if members:
        with update_state(folders, _GROUPS) as record:
            record.setdefault("members", {}).update({group: _at_most_twice(keys) for group, keys in members.items()})


def remember_retained(folders: Folders, keys: Sequence[str]) -> None:
    if keys:
        with update_state(folders, _GROUPS) as record:
            record["retained"] = sorted({*record.get("retained", ()), *keys})


def remember_redirects(folders: Folders, redirects: Mapping[str, str]) -> None:
    if redirects:
        with update_state(folders, "redirects") as record:
            record.setdefault("ids", {}).update(redirects)


def recent_roots(folders: Folders) -> list[list[str]]:
    """The `--root` folders of recent passes, the latest first. An empty list stands for a pass without any."""
    return list(read_state(folders, _ROOTS).get("roots", ()))


def remember_roots(folders: Folders, roots: list[str]) -> None:
    if (recent_roots(folders) or [[]])[0] != roots:
        with update_state(folders, _ROOTS) as record:
            record["roots"] = [roots, *(other for other in record.get("roots", ()) if other != roots)][:_ROOTS_KEPT]


@contextmanager
def attempt(folders: Folders) -> Iterator[list[str]]:
    """Record a pass for `status` and `doctor`. It failed if it raises, or adds a message to the list."""
    with update_state(folders, "dream") as record:
        record |= {"last_attempt": _now(), "last_error": "it did not finish"}
        record.setdefault("last_success", None)
    failures: list[str] = []
    try:
        yield failures
    except MemsearchError as error:
        # The disk that failed the pass may fail this too, and the first error is the one to show.
        with suppress(MemsearchError), update_state(folders, "dream") as record:
            record["last_error"] = str(error)
        raise
    with update_state(folders, "dream") as record:
        record |= {"last_error": failures[0]} if failures else {"last_success": _now(), "last_error": None}


def _at_most_twice(keys: Iterable[str]) -> list[str]:
    """Copies share a key, and two of them are enough to say that copies stay apart."""
    ordered = sorted(keys)
    return [key for place, key in enumerate(ordered) if place < 2 or ordered[place - 2] != key]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
