"""The one thing that rules, a judge, an agent and a person can ask for. A review item is an operation that waits."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from memsearch.errors import MemsearchError
from memsearch.library import FileEntry

Task = Literal["dream", "distill"]
Op = Literal["merge", "outdated", "conflict", "keep", "promote", "skill"]
Author = Literal["rules", "judge", "agent", "person"]

OPS: dict[Task, tuple[Op, ...]] = {
    "dream": ("merge", "outdated", "conflict", "keep"),
    "distill": ("promote", "conflict", "skill"),
}


class Passage(NamedTuple):
    """Some whole sentences of an entry, exactly as its file has them. With no quote, it is the whole entry."""

    place: FileEntry
    quote: str = ""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """The first passage is the one that stays in a merge, is false in `outdated`, and gives a promotion its words."""

    op: Op
    passages: tuple[Passage, ...]
    reason: str
    author: Author = "rules"
    sure: bool = False
    """Only an operation that is sure is applied. Any other waits for review."""
    rank: float = 0.0
    """How likely it is to be right, from 0 to 1. This only orders the review list."""
    title: str = ""
    text: str = ""
    """The author's own wording. It is written only if someone is there to see it."""
    unconfirmed: bool = False
    """A judge was sure of it on a part of the memory, and has yet to be asked about it once more."""

    @property
    def is_attended(self) -> bool:
        """Whether the user gave the answer, or was asked by their agent's host before it was applied."""
        return self.author in ("agent", "person")

    @property
    def places(self) -> list[FileEntry]:
        """Each of its entries once, in order."""
        return list({(p.place.source.path, p.place.entry.line): p.place for p in self.passages}.values())


class Preview(NamedTuple):
    """The entry as an operation leaves or writes it, and its file."""

    path: str
    text: str


class Refused(MemsearchError):
    """The operation is wrong, needless or was refused before, so it is dropped. The message says how to mend it."""


class MustWait(MemsearchError):
    """The operation may be right, but is not to be applied unasked. The message says why, in review."""
