"""The steps that the user undid or rejected. Planners leave these out, so that nobody has to say no twice."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from memsearch.config import Folders
from memsearch.state import Record

How = Literal["undone", "rejected"]


@dataclass
class _Decisions(Record, name="decisions"):
    declined: dict[str, How] = field(default_factory=dict)


def declined(folders: Folders) -> dict[str, How]:
    """By the key of each step."""
    return _Decisions.read(folders).declined


def decline(folders: Folders, keys: Iterable[str], how: How = "rejected") -> None:
    with _Decisions.update(folders) as decisions:
        decisions.declined.update(dict.fromkeys(keys, how))


def allow(folders: Folders, keys: Iterable[str]) -> None:
    with _Decisions.update(folders) as decisions:
        for key in keys:
            decisions.declined.pop(key, None)
