"""The steps that the user undid or rejected. Planners leave these out, so that nobody has to say no twice."""

from collections.abc import Iterable

from memsearch.config import Folders
from memsearch.state.passes import DECLINED, Declined, How

__all__ = ["How", "allow", "decline", "declined"]


def declined(folders: Folders) -> dict[str, How]:
    """By the key of each step."""
    return dict(DECLINED.rows(folders))


def decline(folders: Folders, keys: Iterable[str], how: How = "rejected") -> None:
    DECLINED.put(folders, (Declined(key, how) for key in keys))


def allow(folders: Folders, keys: Iterable[str]) -> None:
    DECLINED.delete(folders, keys)
