"""Decide, for each lesson: promote it, ask about it, or leave it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from memsearch.distill.agreement import Agreement, Judge
from memsearch.distill.global_memory import GlobalEntry, GlobalMemory, Nearby
from memsearch.distill.lessons import Conflict, Lesson, describe, group_votes, lessons_in, most_general_first, shortlist
from memsearch.distill.promotion import Proposal
from memsearch.distill.record import Refusals, group_key, key_of
from memsearch.distill.votes import Vote, independent

_ALREADY_SAID = 0.75
_PERHAPS_SAID = 0.55


@dataclass
class Proposals:
    """Each list is best first. `candidates` were promoted by an earlier run, and wait to be validated."""

    promoted: list[Proposal] = field(default_factory=list)
    review: list[Proposal] = field(default_factory=list)
    conflicts: list[Proposal] = field(default_factory=list)
    candidates: list[Proposal] = field(default_factory=list)


class Decider:
    """`written` are the fingerprints of all that was ever promoted. What is no longer global, the user took out."""

    def __init__(
        self, votes: Sequence[Vote], shelved: list[GlobalEntry], refusals: Refusals, written: set[str], bar: int
    ) -> None:
        self._votes, self._refusals, self._bar = votes, refusals, bar
        self._judge = Judge(votes)
        self._global = GlobalMemory(shelved, self._judge)
        self._withdrawn = written.difference(*(held.sources for held in self._global.entries))
        self._present = _fingerprints(votes)
        self._promoted_now = Nearby[Proposal](self._judge)
        self._verdicts = Proposals()

    def decide(self) -> Proposals:
        groups, conflicts = group_votes(self._votes, self._judge)
        disputed = {vote for first, second, _ in conflicts for vote in (first, second)}
        lessons = [lesson for group in groups for lesson in lessons_in(group, self._judge)]
        lessons.sort(key=lambda lesson: -lesson.promise)
        arrivals = self._arrivals()
        joining = {vote for votes in arrivals.values() for vote in votes}
        for orphan, votes in arrivals.items():
            self._extend(orphan, votes)
        for lesson in lessons:
            if shelved := self._global.holding(lesson.members):
                self._follow_up(lesson, shelved, may_extend=shelved not in arrivals)
                arrivals.setdefault(shelved, [])
            elif joining.isdisjoint(lesson.members) and not self._is_refused(lesson.members):
                self._decide_new(lesson, is_disputed=not disputed.isdisjoint(lesson.core))
        self._verdicts.conflicts += self._conflict_items(conflicts, groups)
        return self._verdicts

    def _decide_new(self, lesson: Lesson, *, is_disputed: bool) -> None:
        if len(independent(lesson.members)) < self._bar:
            return
        shown = most_general_first(shortlist(lesson.members), self._judge)
        core = most_general_first(lesson.core, self._judge) if len(independent(lesson.core)) >= self._bar else []
        if any(map(self._is_already_global, core or shown[:1])):
            return
        caution = "another project disagrees" if is_disputed else self._caution(core or shown)
        if core and not caution:
            item = Proposal(group_key(core), describe(core, self._judge), core)
            self._verdicts.promoted.append(item)
            self._promoted_now.add(item, core[0].profile)
            self._offer_the_rest(lesson, core, None)
        else:
            reason = "; ".join(filter(None, (describe(shown, self._judge), caution)))
            self._verdicts.review.append(Proposal(group_key(lesson.members), reason, shown))

    def _follow_up(self, lesson: Lesson, shelved: GlobalEntry, *, may_extend: bool) -> None:
        if not shelved.sources or shelved.entry.retired:
            return
        sources = set(shelved.sources)
        known = [vote for vote in lesson.members if vote.entry.fingerprint in sources]
        if may_extend and not sources.isdisjoint(_fingerprints(lesson.core)):
            known = list(dict.fromkeys([*known, *self._extend(shelved, lesson.core)]))
        if known:
            self._offer_the_rest(lesson, known, shelved)
        if shelved.entry.status == "candidate" and len(independent(known)) > 1 and not self._is_refused(known):
            reason = f"promoted as a candidate: {describe(known, self._judge)}"
            self._verdicts.candidates.append(Proposal(group_key(known), reason, shortlist(known), shelved))

    def _extend(self, shelved: GlobalEntry, votes: list[Vote]) -> list[Vote]:
        """Credit more projects in a global entry, and return the votes that it then stands for."""
        newcomers = shelved.uncredited(votes)
        if not newcomers or self._refusals.cover({*shelved.sources, *_fingerprints(votes)}):
            return []
        key = key_of(min(shelved.sources), min(_fingerprints(newcomers)))
        reason = f"already global, and now also learned in {_names(newcomers)}"
        self._verdicts.promoted.append(Proposal(key, reason, votes, shelved))
        return votes

    def _offer_the_rest(self, lesson: Lesson, known: list[Vote], shelved: GlobalEntry | None) -> None:
        heard = {voter for vote in known for voter in vote.voters}
        newcomers = [vote for vote in lesson.members if heard.isdisjoint(vote.voters)]
        newcomers = shelved.uncredited(newcomers) if shelved else newcomers
        if newcomers and not self._is_refused(lesson.members):
            shown = shortlist([*independent(known)[:3], *newcomers, *lesson.members])
            key = key_of(min(_fingerprints(known)), min(_fingerprints(newcomers)))
            reason = f"promoted, and perhaps also learned in {_names([v for v in shown if v in newcomers])}"
            self._verdicts.review.append(Proposal(key, reason, shown, shelved))

    def _arrivals(self) -> dict[GlobalEntry, list[Vote]]:
        """Votes for promoted entries whose own sources are out of reach, or have been reworded since."""
        arrivals = defaultdict[GlobalEntry, list[Vote]](list)
        orphans = {s for s in self._global.entries if s.sources and self._present.isdisjoint(s.sources)}
        for vote in self._votes if orphans else ():
            _, shelved = self._global.nearest(vote) or (0, None)
            if shelved is None or shelved not in orphans or not vote.is_learned:
                continue
            if self._judge.agreement(vote.profile, shelved.profile) is Agreement.SURE:
                arrivals[shelved].append(vote)
        return dict(arrivals)

    def _is_refused(self, votes: list[Vote]) -> bool:
        fingerprints = _fingerprints(votes)
        return self._refusals.cover(fingerprints) or not fingerprints.isdisjoint(self._withdrawn)

    def _is_already_global(self, vote: Vote) -> bool:
        score, shelved = self._global.nearest(vote) or (0, None)
        if shelved is None or shelved.sources or self._judge.opposition(vote.profile, shelved.profile):
            return False
        return score >= _ALREADY_SAID or self._judge.agreement(vote.profile, shelved.profile) is Agreement.SURE

    def _caution(self, votes: list[Vote]) -> str | None:
        """Why to ask first, however well the projects agree."""
        vote = votes[0]
        score, shelved = self._global.nearest(vote) or (0, None)
        if shelved and score >= _PERHAPS_SAID:
            verb = "may disagree" if self._judge.opposition(vote.profile, shelved.profile) else "may have it already"
            return f"global memory {verb}: {shelved.entry.title}"
        _, item = self._promoted_now.nearest(vote) or (0, None)
        return f"much like {item.key}" if item and self._judge.are_one_lesson(votes, item.votes) else None

    def _conflict_items(self, conflicts: list[Conflict], groups: list[list[Vote]]) -> Iterator[Proposal]:
        """One for each pair of lessons. Two instruction files that differ are two people's choices, not lessons."""
        leader = {vote: group[0] for group in groups for vote in group}
        reported = set()
        for first, second, reason in conflicts:
            sides = frozenset(leader.get(vote, vote) for vote in (first, second))
            if sides in reported or first.kind == second.kind == "rule":
                continue
            reported.add(sides)
            if not self._refusals.cover(_fingerprints([first, second])) and not self._global.holding([first, second]):
                yield Proposal(group_key([first, second]), f"{_names([first, second])}: {reason}", [first, second])


def _fingerprints(votes: Iterable[Vote]) -> set[str]:
    return {vote.entry.fingerprint for vote in votes}


def _names(votes: list[Vote]) -> str:
    return ", ".join(sorted({vote.project.name for vote in votes}))
