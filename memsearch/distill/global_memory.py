"""What global memory already holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from memsearch.compare.profiles import Profile, Vector, cosine, profile, whole_vector
from memsearch.distill.agreement import Judge
from memsearch.distill.votes import Vote
from memsearch.formats.places import RECORD_FILES, Destination
from memsearch.formats.target import Target
from memsearch.library import File
from memsearch.parsing.document import Document
from memsearch.parsing.entry import ParsedEntry

T = TypeVar("T")

_TERMS_INDEXED = 12
_MOST_HOLDERS_OF_A_TERM = 40
_CANDIDATES = 3


@dataclass(frozen=True, eq=False)
class GlobalEntry:
    destination: Destination
    document: Document
    entry: ParsedEntry

    @cached_property
    def profile(self) -> Profile:
        return profile(self.entry)

    @property
    def sources(self) -> list[str]:
        """The fingerprints of the entries that it was promoted from. There are none if distill did not write it."""
        return self._listed("of") if "promoted" in self.entry.marks else []

    def _listed(self, mark: str) -> list[str]:
        return [value for value in self.entry.marks.get(mark, "").split(",") if value]

    def uncredited(self, votes: Sequence[Vote]) -> list[Vote]:
        """Those of projects that it does not list. Either a project's name or its id may have changed since."""
        ids, names = self._listed("from"), (self.entry.field("projects") or "").replace("\\", "").split(", ")
        heard = {voter for v in votes if v.project.id in ids or v.project.name in names for voter in v.voters}
        return [vote for vote in votes if heard.isdisjoint(vote.voters)]


def global_entries(target: Target, files: Iterable[File] = ()) -> list[GlobalEntry]:
    """Those of the target, and of any global files among `files`."""
    places = {d.path: (Destination(s.store, s.relative), d) for s, d in files if s.scope == "global"}
    destinations = {target.file_for(kind): target.destination(kind) for kind in RECORD_FILES}
    places |= {document.path: (destinations[document.path], document) for document in target.documents()}
    return [
        GlobalEntry(destination, document, entry)
        for destination, document in places.values()
        for entry in document.entries
        if not entry.link
    ]


class GlobalMemory:
    def __init__(self, entries: list[GlobalEntry], judge: "Judge") -> None:
        self.entries = entries
        self._by_fingerprint = {shelved.entry.fingerprint: shelved for shelved in self.entries}
        self._by_fingerprint |= {source: shelved for shelved in self.entries for source in shelved.sources}
        self._nearby = Nearby[GlobalEntry](judge)
        for shelved in self.entries:
            self._nearby.add(shelved, shelved.profile)

    def holding(self, votes: Iterable[Vote]) -> GlobalEntry | None:
        """The entry that has the very words of one of these, or was promoted from one."""
        return next(filter(None, (self._by_fingerprint.get(vote.entry.fingerprint) for vote in votes)), None)

    def nearest(self, vote: Vote) -> tuple[float, GlobalEntry] | None:
        return self._nearby.nearest(vote)


class Nearby(Generic[T]):
    """A few things, indexed by their most telling terms, so that looking up each of many votes stays cheap."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._things: list[tuple[Vector, T]] = []
        self._holders = defaultdict[str, list[int]](list)

    def add(self, thing: T, said: Profile) -> None:
        vector = whole_vector(said, self._judge.weights)
        for term in sorted(vector, key=lambda term: (self._judge.weights.holders(term) < 2, -vector[term]))[
            :_TERMS_INDEXED
        ]:
            if len(self._holders[term]) < _MOST_HOLDERS_OF_A_TERM:
                self._holders[term].append(len(self._things))
        self._things.append((vector, thing))

    def nearest(self, vote: Vote) -> tuple[float, T] | None:
        """The closest thing, with its cosine."""
        vector = self._judge.vector(vote)
        shared = Counter(position for term in vector for position in self._holders.get(term, ()))
        candidates = (self._things[position] for position, _ in shared.most_common(_CANDIDATES))
        return max(
            ((cosine(vector, other), thing) for other, thing in candidates), key=lambda pair: pair[0], default=None
        )
