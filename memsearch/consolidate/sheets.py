"""A sheet is what a model reads in one request. This module decides which entries meet on one."""

import heapq
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from memsearch.compare.profiles import Vector, Weights, profile
from memsearch.consolidate import protocol
from memsearch.consolidate.operations import Operation, Task
from memsearch.parsing.entry import digest
from memsearch.paths import is_inside
from memsearch.stores.library import FileEntry
from memsearch.text.terms import terms

# An outdated statement shares few words with its replacement, but is nearly always among its five nearest.
_NEIGHBOURS = 5
# Another project's telling of a lesson shares its words. Further neighbours come only where there is room.
_NEIGHBOURS_OF_A_LESSON = 2
# With more than this share of a sheet unread, all of each entry's neighbours would take several times the sheets.
_SHARE_THAT_IS_A_BACKLOG = 0.5
# A full sheet leaves this share of its room to the nearest entries of other sheets.
_ROOM_FOR_NEIGHBOURS = 0.25
_MOST_TERMS_LOOKED_UP = 40
_MOST_HOLDERS_READ = 150
_BOND_WITHIN_A_LONG_FILE = 0.1


@dataclass(frozen=True)
class Sheet:
    """An answer marks the `unread` entries as read. A sheet with none is a second look at outdated passages."""

    task: Task
    project: str
    places: Sequence[FileEntry]
    unread: Sequence[FileEntry] = ()
    is_partial: bool = False
    """Whether the project's memory is too large for one sheet."""

    @cached_property
    def request(self) -> dict[str, Any]:
        readers = list(dict.fromkeys(place.source.reader for place in self.places))
        entries = [_shown(n, place, readers.index(place.source.reader) + 1) for n, place in enumerate(self.places, 1)]
        paths = (place.source.path for place in self.places)
        return protocol.request(digest(self.task, ascii(entries), str(len(self.unread)), *paths), self.task, entries)

    @property
    def id(self) -> str:
        return str(self.request["sheet"])

    @cached_property
    def size(self) -> int:
        return _size(self.request)


def _shown(number: int, place: FileEntry, store_number: int) -> protocol.SheetEntry:
    source, entry, project = place.source, place.entry, place.source.project
    if project and is_inside(source.path, project.root):
        file = os.path.relpath(source.path, project.root).replace(os.sep, "/")
    else:
        file = os.path.basename(source.path) if source.importer else source.relative
    under = entry.masked(" > ".join(entry.headings))
    store = "session" if source.is_session_file else str(store_number) if source.editable else "read-only"
    name = project.name if project else None
    return protocol.SheetEntry(str(number), name, file, under, entry.masked(entry.text), store)


def _size(value: object) -> int:
    """In bytes, which is how hosts limit a result. That is never less than the characters."""
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class Pile:
    """The entries that may meet: one project's for dream, and those of all projects for distill."""

    def __init__(self, task: Task, project: str, places: Sequence[FileEntry], sheet_size: int) -> None:
        self._task, self._project = task, project
        self._room = sheet_size - Sheet(task, project, ()).size
        sized = [(place, _size(_shown(len(places), place, len(places))._asdict()) + len(", ")) for place in places]
        self.too_long = [place for place, size in sized if size > self._room]
        """An entry goes whole or not at all, since updates are appended at its end."""
        self._places = [place for place, size in sized if size <= self._room]
        self._sizes = [size for _, size in sized if size <= self._room]

    def sheets(self, is_unread: Callable[[FileEntry], bool]) -> list[Sheet]:
        """Every unread entry is on one of them, with the entries nearest to it. The most promising is first."""
        unread = {at for at, place in enumerate(self._places) if is_unread(place)}
        if self._task == "distill":
            # Global memory is only there to compare with, so a promotion makes no new sheet due.
            unread -= self._owned_by[""]
        total = sum(self._sizes)
        if not unread:
            return []
        if total <= self._room and 2 * self._size_of(unread) >= total:
            return [self._sheet(range(len(self._places)), unread)]
        nearest = {at: self._nearest_to_entry(at) for at in sorted(unread)}
        most = _NEIGHBOURS if self._task == "dream" else _NEIGHBOURS_OF_A_LESSON
        most = 1 if self._size_of(unread) > self._room * _SHARE_THAT_IS_A_BACKLOG else most
        needed = {at: {at, *(each for each in list(near)[:most] if each not in unread)} for at, near in nearest.items()}
        sheets = []
        for core in self._packed(self._topics(nearest, needed), needed):
            bonds = defaultdict[int, float](float)
            for at in core:
                for other, likeness in nearest[at].items():
                    # A neighbour that was read before will meet this entry on no other sheet.
                    bonds[other] = max(bonds[other], likeness + (other not in unread))
            sheets.append(self._sheet(self._filled(core, sorted(bonds, key=lambda at: -bonds[at])), core))
        return sheets

    def second_look(self, operations: Sequence[Operation]) -> Sheet | None:
        """As many of the operations as fit, each with the best hits for its quotes."""
        positions = {place.entry.id: at for at, place in enumerate(self._places)}
        chosen = set[int]()
        for operation in operations:
            own = {positions.get(place.entry.id, -1) for place in operation.places}
            vectors = (self._weights.vector(terms(passage.quote)) for passage in operation.passages)
            hits = [at for vector in vectors for at in self._nearest(vector, own)]
            if -1 not in own and self._size_of(chosen.union(own, hits) if chosen else own) <= self._room:
                chosen = self._filled(chosen | own, hits)
        return self._sheet(chosen, ()) if chosen else None

    def _sheet(self, chosen: Iterable[int], unread: Iterable[int]) -> Sheet:
        places, new = ([self._places[at] for at in sorted(each)] for each in (chosen, unread))
        return Sheet(self._task, self._project, places, new, sum(self._sizes) > self._room)

    def _size_of(self, positions: Iterable[int]) -> int:
        return sum(map(self._sizes.__getitem__, positions))

    def _filled(self, core: Collection[int], wanted: Iterable[int]) -> set[int]:
        chosen, free = set(core), self._room - self._size_of(core)
        for at in wanted:
            if at not in chosen and self._sizes[at] <= free:
                chosen.add(at)
                free -= self._sizes[at]
        return chosen

    def _topics(self, nearest: dict[int, dict[int, float]], needed: dict[int, set[int]]) -> list[list[int]]:
        """Join the unread entries, the closest first, into groups that each fit on a sheet."""
        most = self._room * (1 - _ROOM_FOR_NEIGHBOURS)
        bonds = [(bond, at, other) for at, near in nearest.items() for other, bond in near.items() if other in nearest]
        bonds += self._bonds_within_files(nearest, most) if self._task == "dream" else ()
        groups = {at: [at] for at in nearest}
        sizes = {at: self._size_of(needed[at]) for at in nearest}
        for _, at, other in sorted(bonds, reverse=True):
            large, small = sorted((groups[at], groups[other]), key=len, reverse=True)
            if large is not small and sizes[large[0]] + sizes[small[0]] <= most:
                sizes[large[0]] += sizes[small[0]]
                groups |= dict.fromkeys(small, large)
                large += small
        distinct = [group for at, group in groups.items() if group[0] == at]
        return sorted(distinct, key=lambda group: -sum(max(nearest[at].values(), default=0) ** 2 for at in group))

    def _bonds_within_files(self, unread: Container[int], most: float) -> list[tuple[float, int, int]]:
        """A short file stays together. A long one is cut by topic."""
        by_file = defaultdict[str, list[int]](list)
        for at, place in enumerate(self._places):
            by_file[place.source.path] += [at] if at in unread else []
        bonds = list[tuple[float, int, int]]()
        for positions in by_file.values():
            bond = 1.0 if 2 * self._size_of(positions) <= most else _BOND_WITHIN_A_LONG_FILE
            bonds += ((bond, at, following) for at, following in pairwise(positions))
        return bonds

    def _packed(self, topics: Iterable[list[int]], needed: dict[int, set[int]]) -> list[list[int]]:
        most = self._room * (1 - _ROOM_FOR_NEIGHBOURS)
        cores, sizes = list[list[int]](), list[int]()
        for topic in topics:
            size = self._size_of({other for at in topic for other in needed[at]})
            number = next((number for number, used in enumerate(sizes) if used + size <= most), len(cores))
            if number == len(cores):
                cores.append([])
                sizes.append(0)
            cores[number] += topic
            sizes[number] += size
        return cores

    @cached_property
    def _weights(self) -> Weights:
        return Weights(profile(place.entry) for place in self._places)

    @cached_property
    def _holders(self) -> dict[str, list[tuple[int, float]]]:
        """For each term, the entries in which it weighs most."""
        holders = defaultdict[str, list[tuple[int, float]]](list)
        for at in range(len(self._places)):
            for term, weight in self._vector(at).items():
                holders[term].append((at, weight))
        return {t: heapq.nlargest(_MOST_HOLDERS_READ, held, key=lambda it: it[1]) for t, held in holders.items()}

    def _vector(self, at: int) -> Vector:
        entry = self._places[at].entry
        return self._weights.vector([*profile(entry).terms, *terms("".join(entry.headings[-1:]))])

    def _nearest_to_entry(self, at: int) -> dict[int, float]:
        """For distill, only entries of other projects count."""
        own = self._owned_by[owner_of(self._places[at])] if self._task == "distill" else {at}
        return self._nearest(self._vector(at), own)

    @cached_property
    def _owned_by(self) -> dict[str, set[int]]:
        owned = defaultdict[str, set[int]](set)
        for at, place in enumerate(self._places):
            owned[owner_of(place)].add(at)
        return owned

    def _nearest(self, vector: Vector, left_out: Container[int]) -> dict[int, float]:
        scores = defaultdict[int, float](float)
        for term in heapq.nlargest(_MOST_TERMS_LOOKED_UP, vector, key=vector.__getitem__):
            for at, weight in self._holders.get(term, ()):
                scores[at] += vector[term] * weight
        best = heapq.nlargest(_NEIGHBOURS, (at for at in scores if at not in left_out), key=scores.__getitem__)
        return {at: scores[at] for at in best}


def owner_of(place: FileEntry) -> str:
    """The key of its project, or "" in global memory."""
    return place.source.project.key if place.source.project else ""
