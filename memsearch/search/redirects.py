"""Where the id of a merged entry leads. dream and `supersede` record it, and `show` follows it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from memsearch.config import Folders
from memsearch.state.passes import REDIRECTS, Redirect


class Redirects(NamedTuple):
    ids: dict[str, str]

    @classmethod
    def read(cls, folders: Folders) -> Self:
        return cls(dict(REDIRECTS.rows(folders)))


def remember_redirects(folders: Folders, redirects: Mapping[str, str]) -> None:
    REDIRECTS.put(folders, map(Redirect._make, redirects.items()))
