"""The one thing that rules, a judge, an agent and a person can ask for. A review item is an operation that waits."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from memsearch.errors import MemsearchError
from memsearch.stores.library import FileEntry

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

    id: str = ""
    """The same whenever the same thing is proposed again. Its pass gives it."""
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
    """A model was sure of it on a part of the memory, and has yet to be asked about it once more."""
    obstacle: str = ""
    """Why it had to wait, although its author was sure. From then on it takes a person."""
    exposure: str = ""
    """Says so if its words would reach a wider audience. Whoever accepts it has to be told."""
    note: str = ""
    """The note that could not be written beside an outdated passage. Recall shows it all the same."""
    number: int = 0
    """Its place in the reply that is being applied, from 1."""
    is_picked: bool = False
    """Whether a person chose its first entry as the one that stands."""

    @property
    def is_due(self) -> bool:
        """Whether to try to apply it. A conflict always takes a person, and a note is tried again by every run."""
        is_free = not self.unconfirmed and (not self.obstacle or bool(self.note))
        return self.sure and is_free and self.op != "conflict"

    @property
    def full_reason(self) -> str:
        return "; ".join(dict.fromkeys(filter(None, (self.reason, self.exposure, self.obstacle))))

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


class Drafted(NamedTuple):
    operation: Operation
    preview: Preview


class Refused(MemsearchError):
    """The operation is wrong, needless or was refused before, so it is dropped. The message says how to mend it."""


class MustWait(MemsearchError):
    """The operation may be right, but is not to be applied unasked. The message says why, in review."""
