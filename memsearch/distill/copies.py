"""Find the files that one project took from another, or that both took from a template."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsearch.distill.voters import Ballot, families
from memsearch.parsing.entry import ParsedEntry

# The same words on another date were written down again, not copied.
Imprint = tuple[str, str | None]

_HOLDERS_COMPARED = 8
_SHORTEST_COPIED_RUN = 3
_FEWEST_ENTRIES_OF_A_COPIED_PROJECT = 10


class Copies(NamedTuple):
    ballots: list[Ballot]
    """Projects whose memory is mostly the same now have one voter."""
    holders: dict[tuple[str, Imprint], frozenset[str]]
    """For a copied entry, by its path and imprint, every voter that holds a copy."""
    kin: dict[str, set[str]]
    """For a path, the files of other projects that began as the same file."""


def imprint(entry: ParsedEntry) -> Imprint:
    return entry.fingerprint, entry.date


def find_copies(ballots: Sequence[Ballot]) -> Copies:
    pairs = list(_copied_files(ballots))
    merged = families([ballot.voter] for ballot in ballots) | families(_copied_projects(ballots, pairs))
    paths, voters = defaultdict[Imprint, set[str]](set), defaultdict[Imprint, set[str]](set)
    kin = defaultdict[str, set[str]](set)
    for one, other, shared in pairs:
        for ballot, partner in ((one, other), (other, one)):
            kin[ballot.file.source.path].add(partner.file.source.path)
            for mark in shared:
                paths[mark].add(ballot.file.source.path)
                voters[mark].add(merged[ballot.voter])
    frozen = {mark: frozenset(names) for mark, names in voters.items()}
    holders = {(path, mark): frozen[mark] for mark in paths for path in paths[mark]}
    return Copies([ballot._replace(voter=merged[ballot.voter]) for ballot in ballots], holders, dict(kin))


def _copied_files(ballots: Sequence[Ballot]) -> Iterator[tuple[Ballot, Ballot, set[Imprint]]]:
    contents = [list(map(imprint, ballot.file.document.entries)) for ballot in ballots]
    sizes = [len(set(content)) for content in contents]
    first_holders = defaultdict[Imprint, list[int]](list)
    for position, content in enumerate(contents):
        shared = defaultdict[int, set[Imprint]](set)
        for mark in dict.fromkeys(content):
            for earlier in first_holders[mark]:
                shared[earlier].add(mark)
            if len(first_holders[mark]) < _HOLDERS_COMPARED:
                first_holders[mark].append(position)
        for earlier, marks in shared.items():
            if ballots[earlier].voter == ballots[position].voter:
                continue
            smaller, larger = sorted((sizes[earlier], sizes[position]))
            is_mostly_shared = len(marks) == larger or (len(marks) > 1 and 2 * len(marks) > smaller)
            if is_mostly_shared or (len(marks) >= _SHORTEST_COPIED_RUN and _runs(content) & _runs(contents[earlier])):
                yield ballots[earlier], ballots[position], marks


def _runs(content: list[Imprint]) -> set[tuple[Imprint, ...]]:
    return set(zip(*(content[start:] for start in range(_SHORTEST_COPIED_RUN)), strict=False))


def _copied_projects(
    ballots: Sequence[Ballot], pairs: list[tuple[Ballot, Ballot, set[Imprint]]]
) -> Iterator[tuple[str, str]]:
    """Forks that lost their history. Instruction files do not count, since people pass those around."""
    sizes = Counter[str]()
    for ballot in filter(_is_learned, ballots):
        sizes[ballot.voter] += len(ballot.file.document.entries)
    shared = defaultdict[tuple[str, str], set[Imprint]](set)
    for one, other, marks in pairs:
        if _is_learned(one) and _is_learned(other):
            shared[min(one.voter, other.voter), max(one.voter, other.voter)] |= marks
    for voters, marks in shared.items():
        if len(marks) >= _FEWEST_ENTRIES_OF_A_COPIED_PROJECT and 2 * len(marks) > min(map(sizes.__getitem__, voters)):
            yield voters


def _is_learned(ballot: Ballot) -> bool:
    return ballot.file.source.kind_of(None) != "rule"
