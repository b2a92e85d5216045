"""The steps that the user undid or rejected. Planners leave these out, so that nobody has to say no twice."""

from collections.abc import Iterable
from typing import Literal

from memsearch.config import Folders
from memsearch.state import read_state, update_state

_RECORD = "decisions"


def declined(folders: Folders) -> dict[str, str]:
    """Each step's key, with "undone" or "rejected"."""
    return dict(read_state(folders, _RECORD).get("declined", {}))


def decline(folders: Folders, keys: Iterable[str], how: Literal["undone", "rejected"] = "rejected") -> None:
    with update_state(folders, _RECORD) as record:
        record.setdefault("declined", {}).update(dict.fromkeys(keys, how))


def allow(folders: Folders, keys: Iterable[str]) -> None:
    with update_state(folders, _RECORD) as record:
        for key in keys:
            record.get("declined", {}).pop(key, None)
