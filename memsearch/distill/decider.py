"""Decide, for each lesson: promote it, ask about it, or leave it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memsearch.compare.profiles import Profile, Vector, cosine, profile
from memsearch.distill.global_memory import GlobalEntry
from memsearch.distill.lessons import Lesson, describe, group_votes, most_general_first, shortlist
from memsearch.distill.links import Likeness, Link, beyond_chance, by_the_rules
from memsearch.distill.promotion import Proposal
from memsearch.distill.record import Refusals, group_key, key_of
from memsearch.distill.votes import Vote, fingerprints_of, independent

# A lesson that is this like a global entry may be that entry again, or its correction.
_STRENGTH_OF_A_LOOK_ALIKE = 0.4
_COSINE_OF_A_LOOK_ALIKE = 0.75

_TERMS_INDEXED = 12
_MOST_HOLDERS_OF_A_TERM = 40
_NEAREST_COMPARED = 3


@dataclass
class Proposals:
    """Each list is best first."""

    promoted: list[Proposal] = field(default_factory=list)
    review: list[Proposal] = field(default_factory=list)
    conflicts: list[Proposal] = field(default_factory=list)
    candidates: list[Proposal] = field(default_factory=list)
    """Promoted by an earlier run, and waiting to be validated."""
    already_global: list[GlobalEntry] = field(default_factory=list)


class _Known(NamedTuple):
    """A global entry, or one that this run is about to write."""

    title: str
    profile: Profile
    vector: Vector
    sources: frozenset[str]
    held: GlobalEntry | None


class _KnownLessons:
    """Indexed by their most telling terms, so that looking up each of many votes stays cheap."""

    def __init__(self, likeness: Likeness) -> None:
        self._likeness = likeness
        self._known: list[_Known] = []
        self._holders = defaultdict[str, list[int]](list)

    def add(self, title: str, said: Profile, sources: Iterable[str], held: GlobalEntry | None = None) -> None:
        weights = self._likeness.weights
        vector = weights.vector(said.terms)
        for term in sorted(vector, key=lambda term: (not weights.holders(term), -vector[term]))[:_TERMS_INDEXED]:
            if len(self._holders[term]) < _MOST_HOLDERS_OF_A_TERM:
                self._holders[term].append(len(self._known))
        self._known.append(_Known(title, said, vector, frozenset(sources), held))

    def near(self, vote: Vote) -> list[_Known]:
        """The closest first."""
        vector = self._likeness.vectors[vote]
        shared = Counter(position for term in vector for position in self._holders.get(term, ()))
        nearest = (self._known[position] for position, _ in shared.most_common(_NEAREST_COMPARED))
        return sorted(nearest, key=lambda known: -cosine(vector, known.vector))


class Decider:
    def __init__(self, likeness: Likeness, held: Sequence[GlobalEntry], refusals: Refusals, bar: int) -> None:
        self._likeness, self._held, self._refusals, self._bar = likeness, held, refusals, bar
        self._holder_of = {one.entry.fingerprint: one for one in held}
        self._holder_of |= {source: one for one in held for source in one.sources}
        self._known = _KnownLessons(likeness)
        for one in held:
            self._known.add(one.entry.title, profile(one.entry), one.sources, one)
        self._found = Proposals()
        self._followed_up: set[GlobalEntry] = set()

    def decide(self, links: Sequence[Link]) -> Proposals:
        lessons = group_votes(links, self._likeness)
        newcomers = self._join_orphans()
        for lesson in lessons:
            # A new core may have a look-alike that is global already, and is still a lesson of its own.
            if held := self._holding(lesson.core or lesson.members):
                self._follow_up(lesson, held)
            elif newcomers.isdisjoint(lesson.members) and len(independent(lesson.members)) >= self._bar:
                self._decide_new(lesson)
        self._find_candidates()
        self._found.conflicts += self._conflicts(links, lessons)
        return self._found

    def _decide_new(self, lesson: Lesson) -> None:
        is_sure = len(independent(lesson.core)) >= self._bar
        if self._refusals.stop(lesson.core if is_sure else lesson.members, among=lesson.members):
            return
        votes = most_general_first(lesson.core if is_sure else shortlist(lesson.members), self._likeness)
        if held := self._saying_the_same(votes if is_sure else votes[:1]):
            self._found.already_global.append(held)
            self._extend(held, lesson.core)
            return
        links = [link for link in lesson.links_within(votes) if link.reason]
        caution = self._caution(lesson, votes)
        if is_sure and not caution:
            agreed = [link for link in links if link.outcome == "same"]
            agreed.sort(key=lambda link: (not link.wording, votes[0] not in (link.first, link.second)))
            reason = self._reason(votes, *(link.reason for link in agreed[:1]))
            wording = agreed[0].wording if agreed else None
            self._found.promoted.append(Proposal(group_key(votes), reason, votes, wording=wording))
            self._known.add(votes[0].entry.title, votes[0].profile, fingerprints_of(votes))
            self._offer_the_rest(lesson, votes, None)
        else:
            shown = shortlist(votes)
            reason = self._reason(shown, caution, *(link.reason for link in links[:1]))
            self._found.review.append(Proposal(group_key(votes), reason, shown))

    def _follow_up(self, lesson: Lesson, held: GlobalEntry) -> None:
        self._found.already_global.append(held)
        if known := self._extend(held, lesson.core) or [v for v in lesson.members if self._holding([v]) is held]:
            self._offer_the_rest(lesson, known, held)

    def _extend(self, held: GlobalEntry, same: list[Vote]) -> list[Vote]:
        """Credit more projects in a promoted entry, and return the votes that it then stands for."""
        if not held.sources or held.entry.retired or held in self._followed_up:
            return []
        newcomers = held.uncredited(same)
        if not newcomers or self._refusals.cover({*held.sources, *fingerprints_of(same)}):
            return []
        self._followed_up.add(held)
        key = key_of(min(held.sources), min(fingerprints_of(newcomers)))
        reason = f"already global, and now also learned in {_names(newcomers)}"
        self._found.promoted.append(Proposal(key, reason, same, held))
        return same

    def _offer_the_rest(self, lesson: Lesson, known: list[Vote], held: GlobalEntry | None) -> None:
        if held and (not held.sources or held.entry.retired):
            return
        heard = {voter for vote in known for voter in vote.voters}
        newcomers = [vote for vote in lesson.members if heard.isdisjoint(vote.voters) and not self._holding([vote])]
        newcomers = held.uncredited(newcomers) if held else newcomers
        if newcomers and not self._refusals.stop(newcomers, among=lesson.members):
            others = (vote for vote in lesson.members if self._holding([vote]) in (None, held))
            shown = shortlist([*independent(known)[:3], *newcomers, *others])
            key = key_of(min(fingerprints_of(known)), min(fingerprints_of(newcomers)))
            reason = f"promoted, and perhaps also learned in {_names(vote for vote in shown if vote in newcomers)}"
            self._found.review.append(Proposal(key, reason, shown, held))

    def _join_orphans(self) -> set[Vote]:
        """Extend promoted entries whose own sources are out of reach or reworded, and return the votes that joined."""
        votes = self._likeness.vectors.keys()
        present = fingerprints_of(votes)
        orphans = {one for one in self._held if one.sources and present.isdisjoint(one.sources)}
        arrivals = defaultdict[GlobalEntry, list[Vote]](list)
        for vote in votes if orphans else ():
            for known in self._known.near(vote)[:1] if vote.is_learned else ():
                if known.held in orphans and by_the_rules(vote.profile, known.profile).outcome == "same":
                    arrivals[known.held].append(vote)
        for orphan, same in arrivals.items():
            self._extend(orphan, same)
        return {vote for same in arrivals.values() for vote in same}

    def _find_candidates(self) -> None:
        sources = defaultdict[GlobalEntry, list[Vote]](list)
        for vote in self._likeness.vectors:
            if (held := self._holding([vote])) and held.is_candidate:
                sources[held].append(vote)
        for held, votes in sources.items():
            if len(independent(votes)) > 1 and not self._refusals.cover(fingerprints_of(votes)):
                reason = f"promoted as a candidate: {self._reason(votes)}"
                self._found.candidates.append(Proposal(group_key(votes), reason, shortlist(votes), held))

    def _holding(self, votes: Iterable[Vote]) -> GlobalEntry | None:
        """The global entry that has the very words of one of these, or was promoted from one."""
        return next(filter(None, (self._holder_of.get(vote.entry.fingerprint) for vote in votes)), None)

    def _saying_the_same(self, votes: list[Vote]) -> GlobalEntry | None:
        for vote in shortlist(votes):
            for known in self._known.near(vote):
                if known.held and by_the_rules(vote.profile, known.profile).outcome == "same":
                    return known.held
        return None

    def _caution(self, lesson: Lesson, votes: list[Vote]) -> str | None:
        """Why to ask first, however well the projects agree."""
        inside, across = set(votes), defaultdict[str, set[str]](set)
        for link in lesson.links:
            if outsiders := {link.first, link.second} - inside:
                across[link.outcome] |= fingerprints_of(outsiders) if len(outsiders) == 1 else set()
        if across["conflict"]:
            return "another project disagrees"
        vector = self._likeness.vectors[votes[0]]
        for known in self._known.near(votes[0]):
            if by_the_rules(votes[0].profile, known.profile).outcome == "conflict":
                return f"global memory may disagree: {known.title}"
            looks_alike = (
                beyond_chance(vector, known.vector) >= _STRENGTH_OF_A_LOOK_ALIKE
                or cosine(vector, known.vector) >= _COSINE_OF_A_LOOK_ALIKE
            )
            if known.sources & across["same"] or (looks_alike and not known.sources & across["apart"]):
                return f"global memory may have it already: {known.title}"
        return None

    def _conflicts(self, links: Sequence[Link], lessons: Sequence[Lesson]) -> Iterator[Proposal]:
        """One for each pair of lessons. Two instruction files that differ are two people's choices, not lessons."""
        lesson_of: dict[Vote, object] = {vote: lesson for lesson in lessons for vote in lesson.members}
        reported = set()
        for link in links:
            votes = [link.first, link.second]
            sides = frozenset(lesson_of.get(vote, vote) for vote in votes)
            if link.outcome != "conflict" or sides in reported or link.first.kind == link.second.kind == "rule":
                continue
            reported.add(sides)
            # A side that is global has won already, unless it is only a candidate.
            holders = [held for vote in votes if (held := self._holding([vote]))]
            if all(held.is_candidate for held in holders) and not self._refusals.were_rejected(votes):
                yield Proposal(group_key(votes), f"{_names(votes)}: {link.reason}", votes, self._holding(votes))

    def _reason(self, votes: list[Vote], *remarks: str | None) -> str:
        return "; ".join(filter(None, (describe(votes, self._likeness), *remarks)))


def _names(votes: Iterable[Vote]) -> str:
    return ", ".join(sorted({vote.project.name for vote in votes}))
