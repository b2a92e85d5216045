"""distill's side of the engine: what rules propose, what a model may read, and the checks on what anyone proposes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.profiles import Profile, overlap
from memsearch.consolidate.distill.lessons import Lesson, Lessons, by_the_rules, project_names, shortlist
from memsearch.consolidate.distill.promoting import (
    GlobalEntry,
    GlobalMemory,
    NoRoom,
    RefusedLessons,
    credited,
    new_entry,
    promotion_id,
    with_status,
)
from memsearch.consolidate.distill.skills import Skills
from memsearch.consolidate.distill.voters import LONGEST_LESSON, Vote, Voters, families, independent, may_be_one_project
from memsearch.consolidate.lifting import headings_over, loses_a_ban, may_be_forbidden
from memsearch.consolidate.operations import MustWait, Operation, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft
from memsearch.edits.audience import Gate
from memsearch.edits.writer import Writer
from memsearch.errors import MemsearchError, Problem
from memsearch.notes.routing import global_target
from memsearch.projects.registry import remember_target
from memsearch.state.passes import PROMOTED, REJECTED_LESSONS, Promoted, RejectedLesson, allow, decline
from memsearch.stores.library import FileEntry
from memsearch.stores.templates import title_of
from memsearch.text.credentials import mask

# A lesson with this share of a global entry's terms may be that entry again, or its correction.
_OVERLAP_OF_A_LOOK_ALIKE = 0.5
_HELD_ELSEWHERE = (
    "already has some of the shared lessons, so they were not written to the new target. After `memsearch setup "
    "AGENT`, an agent gets them from where they are. To move them, undo the run that promoted them (`memsearch log` "
    "lists it), and run this again"
)


class _Promotion(NamedTuple):
    """With `held`, the votes join that global entry and make no new one."""

    votes: list[Vote]
    held: GlobalEntry | None


class Sharing:
    """It serves one draft, since it reads global memory once. `to` is the target, and `skills` a folder for skills."""

    def __init__(
        self, snapshot: Snapshot, *, to: str | None = None, skills: str | None = None, min_projects: int | None = None
    ) -> None:
        self._snapshot, self._folders = snapshot, snapshot.workspace.folders
        self.target = global_target(snapshot.workspace, to)
        self._is_named = bool(to)
        self._bar = max(2, min_projects or snapshot.workspace.config.min_projects)
        self._writer: Writer | None = None
        self._drafted: list[_Promotion] = []
        self._paths: dict[str, str] = {}
        self.left_out: set[str] = set()
        """The ids of the promotions that the target has no room for."""
        global_paths = (file.source.path for file in snapshot.library.files if file.source.scope == "global")
        self._voters = Voters(snapshot, {*self.target.files, *global_paths})
        self._global = GlobalMemory(self.target, snapshot.library.files)
        self._refusals = RefusedLessons(self._folders, self.target, self._global.entries, is_named=self._is_named)
        self._skills = Skills(snapshot, self._voters, skills, self._bar, self._refusals.ids)
        self._gate = Gate(snapshot.files)

    @property
    def lacks_voters(self) -> bool:
        """Whether the run could not have found a lesson, because the projects that it was meant for had no vote."""
        voters = len({one.voter for one in self._voters.files.values()})
        has_strangers = any(problem.code == "not-own" for problem in self._snapshot.problems)
        if self._snapshot.workspace.has_roots:
            return voters < (self._bar if has_strangers else 1)
        return has_strangers and not voters

    def readable(self) -> list[FileEntry]:
        """What a model may be shown: the voters' lessons and procedures, and global memory."""
        votes = self._voters.votes if len(independent(self._voters.votes)) >= self._bar else ()
        places = [vote.passage.place for vote in votes]
        places += (place for procedure in self._skills.procedures for place in procedure.places)
        for place in (one.place for one in self._global.entries if votes):
            if not (place.entry.private or place.entry.has_credential or place.source.is_withheld):
                places.append(place)
        return list({(place.source.path, place.entry.line): place for place in places}.values())

    def by_rules(self) -> list[Operation]:
        """The best promotions first. They have yet to pass `check`."""
        self._snapshot.problems += self._unmatched_opt_outs()
        found, skills = list(self._new_sources()), list(self._skills.by_rules())
        with_skills = {place.source.path for skill in skills for place in skill.places}
        lessons = Lessons(self._voters)
        for lesson in lessons.shared():
            if not all(vote.is_step and vote.passage.place.source.path in with_skills for vote in lesson.members):
                found += self._proposals_for(lesson, lessons)
        for votes, verdict in lessons.conflicts():
            reason = f"{project_names(votes)}: {verdict.reason}"
            found.append(replace(_promoting(votes, reason, rank=verdict.likeness), op="conflict"))
        return [*_without_overlaps(found), *skills]

    def candidates(self) -> list[Operation]:
        """The promoted lessons that wait to be validated, those of this draft included."""
        sources = defaultdict[GlobalEntry, list[Vote]](list)
        for vote in self._voters.votes if any(one.is_candidate for one in self._global.entries) else ():
            if (held := self._global.holding([vote])) and held.is_candidate and vote.key in held.sources:
                sources[held].append(vote)
        groups = [*sources.values(), *(promotion.votes for promotion in self._drafted if not promotion.held)]
        return [
            _promoting(shortlist(votes), f"promoted as a candidate: learned in {project_names(votes)}")
            for votes in groups
            if len(independent(votes)) > 1 and not self._refusals.were_rejected(votes)
        ]

    def combine(self, operations: Sequence[Operation]) -> list[Operation]:
        """Sure promotions that share a lesson become one, in the words of the first."""
        keys: dict[int, list[str]] = {}
        for position, operation in enumerate(operations):
            if operation.op == "promote" and operation.sure:
                with suppress(Refused):
                    keys[position] = [vote.key for vote in self._checked(operation).votes]
        family = families(keys.values())
        combined: dict[object, Operation] = {}
        for position, operation in enumerate(operations):
            name = family[keys[position][0]] if position in keys else position
            if first := combined.get(name):
                known = {id(place.entry) for place in first.places}
                more = (passage for passage in operation.passages if id(passage.place.entry) not in known)
                operation = replace(first, passages=(*first.passages, *more))
            combined[name] = operation
        return list(combined.values())

    def id_of(self, operation: Operation) -> str:
        if operation.op == "skill":
            return self._skills.ids_of(operation)[0]
        return promotion_id(self._votes(operation))

    def check(self, operation: Operation) -> Operation:
        """Its `exposure` says if its words would reach a wider audience than promotion's."""
        if operation.op == "skill":
            paths = self._skills.paths(self._skills.check(operation))
        else:
            promotion = self._checked(operation)
            paths = [] if promotion.held else [self.target.file_for(promotion.votes[0].kind)]
        obstacles = (self._gate.obstacle(place, path, promotes=True) for place in operation.places for path in paths)
        return replace(operation, exposure=next(filter(None, obstacles), ""))

    def draft(self, draft: Draft, operation: Operation) -> Preview:
        """Add one step, or raise `Refused` or `MustWait`. Answering a conflict promotes its first passage."""
        if operation.op == "skill":
            return self._skills.draft(draft, operation)
        promotion = self._checked(operation)
        if operation.author != "person" and (caution := self._caution(operation, promotion)):
            raise MustWait(caution)
        try:
            preview = self._write(draft, operation, promotion)
        except NoRoom as error:
            self.left_out.add(self.id_of(operation))
            message = f"left out {self.id_of(operation)} ({promotion.votes[0].entry.title}): {error}"
            self._snapshot.problems.append(Problem("left-out", self.target.path, message))
            raise
        self._drafted.append(promotion)
        self._paths[self.id_of(operation)] = preview.path
        return preview

    def remember(self, written: Sequence[Operation]) -> None:
        """So that a lesson which the user removes stays away. A target that they named counts as global from now on."""
        for operation in (operation for operation in written if operation.op != "skill"):
            path, votes = self._paths[self.id_of(operation)], self._votes(operation)
            sources = votes[:1] if operation.op == "conflict" else votes
            PROMOTED.put(self._folders, (Promoted(path, vote.key) for vote in sources))
        allow(self._folders, map(self.id_of, written))
        if self._is_named and os.path.exists(self.target.path):
            remember_target(self._folders, self.target.path)

    def reject(self, operation: Operation) -> None:
        key = self.id_of(operation)
        # A lesson that is global already stays free to be joined by other projects.
        if operation.op != "skill" and not self._global.holding(votes := self._votes(operation)):
            REJECTED_LESSONS.put(self._folders, [RejectedLesson(key, tuple(sorted({vote.key for vote in votes})))])
        decline(self._folders, [key])

    def _votes(self, operation: Operation) -> list[Vote]:
        return [self._voters.vote_of(passage) for passage in operation.passages]

    def _checked(self, operation: Operation) -> _Promotion:
        votes, is_chosen = self._votes(operation), operation.author == "person"
        if not all(vote.profile.body for vote in votes):
            raise Refused("a passage has to hold a sentence, and not just a heading")
        if operation.op == "conflict":
            if not is_chosen:
                self._check_conflict(votes)
            votes = votes[:1]
        held = self._global.holding(votes) or self._saying_the_same(votes if operation.sure else votes[:1])
        if is_chosen or operation.op == "conflict":
            return _Promotion(votes, held if held and held.sources and not held.place.entry.retired else None)
        new = held.uncredited(votes) if held else votes
        if held and not (new and held.sources and not held.place.entry.retired):
            # Whoever names a target expects the lessons there, but a lesson is global only once.
            if self._is_named and (path := held.place.source.path) not in self.target.files:
                self._snapshot.problems.append(Problem("already-global", path, _HELD_ELSEWHERE))
            raise Refused("global memory says it already")
        if not held and len(independent(votes)) < self._bar:
            raise Refused(f"it needs a passage from each of {self._bar} projects, and copies count as one")
        is_unheld = [vote for vote in new if not self._global.holding([vote])]
        if promotion_id(votes) in self._refusals.ids or self._refusals.bars(is_unheld, among=votes):
            raise Refused("the user refused or removed this lesson before")
        for earlier in self._drafted:
            if {(vote.key, vote.voters) for vote in votes} <= {(vote.key, vote.voters) for vote in earlier.votes}:
                raise Refused("this run promotes it already")
        return _Promotion(votes, held)

    def _check_conflict(self, votes: list[Vote]) -> None:
        if len(independent(votes)) < 2:
            raise Refused("it needs a passage from each of two projects")
        if any((held := self._global.holding([vote])) and not held.is_candidate for vote in votes):
            raise Refused("one side is in global memory, which settles it")
        if self._refusals.were_rejected(votes):
            raise Refused("the user rejected this before")

    def _saying_the_same(self, votes: list[Vote]) -> GlobalEntry | None:
        near = ((vote, one) for vote in shortlist(votes) for one in self._global.near(vote.profile))
        return next((one for vote, one in near if by_the_rules(vote.profile, one.profile).outcome == "same"), None)

    def _caution(self, operation: Operation, promotion: _Promotion) -> str | None:
        """Why to ask first, however sure its author is."""
        votes, held = promotion
        if operation.op == "conflict":
            return "only you can choose a side"
        keys = {key for vote in votes for key in vote.keys}
        if any((held and held is one.held) or keys & {vote.key for vote in one.votes} for one in self._drafted):
            return "this run promotes a part of it"
        if loses_a_ban(operation.passages):
            return "one project has it under a warning, and another does not"
        if held:
            return None
        if may_be_forbidden(votes[0].passage):
            return "it may be forbidden by a warning that the copy would leave behind"
        if not operation.is_attended and (heading := _heading_of_one_project(votes)):
            return f"it would open with a heading that only its own project has: {heading}"
        learned = independent(vote for vote in votes if vote.kind != "rule" or operation.is_attended)
        if len(learned) < self._bar:
            return "instruction files are often copied from each other"
        if all(may_be_one_project(*pair) for pair in combinations(learned, 2)):
            return "they may be one project under two names"
        said = votes[0].profile
        if len(said.text) > LONGEST_LESSON and not (operation.is_attended and operation.text):
            return "it is too long to be promoted unread"
        for other in (
            *(one.profile for one in self._global.near(said)),
            *(one.votes[0].profile for one in self._drafted),
        ):
            if by_the_rules(said, other).outcome == "conflict":
                return f"global memory may disagree: {_opening(other)}"
            if overlap(said.terms, other.terms) >= _OVERLAP_OF_A_LOOK_ALIKE:
                return f"global memory may have it already: {_opening(other)}"
        return None

    def _write(self, draft: Draft, operation: Operation, promotion: _Promotion) -> Preview:
        (votes, held), is_chosen = promotion, operation.author == "person"
        title, text = (operation.title, operation.text) if operation.is_attended else ("", "")
        self._writer = writer = self._writer or Writer(draft)
        replacements = {}
        if operation.op == "conflict":
            loser = self._global.holding(self._votes(operation)[1:])
            if loser and loser is not held and loser.is_candidate:
                replacements[loser] = with_status(loser.place.entry.text, "deprecated")
        if held:
            # An agent may credit a project, but only the user rewords what is global.
            replacements[held] = credited(held, votes, validate=is_chosen, text=text if is_chosen else "")
        for old, new in replacements.items():
            _check_room(writer, old, new)
        destination = held.destination if held else self.target.destination(votes[0].kind)
        quoted = operation.places if text else [] if held else [votes[0].passage.place]
        for place in quoted:
            if obstacle := draft.gate.obstacle(place, destination.source(), attended=is_chosen, promotes=True):
                raise MustWait(obstacle)
        entry = new_entry(votes, destination, status="validated" if is_chosen else "candidate", title=title, text=text)
        if not held and (obstacle := writer.obstacle(destination, entry)):
            raise NoRoom(obstacle)
        step = draft.step(self.id_of(operation), operation.reason, quoting=quoted, attended=is_chosen, promotes=True)
        for old, new in replacements.items():
            writer.open(old.destination).note_replacement(old.place.entry.text, new)
            step.replace(old.place.document, old.place.entry, new)
        if held:
            return Preview(held.place.source.path, replacements[held])
        preview = Preview(destination.source().path, writer.render(destination, entry))
        writer.append(step, destination, entry)
        return preview

    def _proposals_for(self, lesson: Lesson, lessons: Lessons) -> Iterator[Operation]:
        """A sure promotion of its core, and a proposal if more projects have something like it."""
        members, core, rank, is_disputed = lesson
        held = self._global.holding(core or members)
        if not (held or len(independent(core)) >= self._bar):
            core = []
        if not held and self._refusals.bars(core or members, among=members):
            return
        dispute = "; another project disagrees" if is_disputed else ""
        if core:
            votes = lessons.most_general_first(core)
            reason = _also_learned(held.uncredited(votes)) if held else lessons.describe(votes)
            yield _promoting(votes, reason + dispute, sure=not is_disputed, rank=rank)
        known = core or [vote for vote in members if held and self._global.holding([vote]) is held]
        heard = {voter for vote in known for voter in vote.voters}
        if not known:
            votes = lessons.most_general_first(shortlist(members))
            yield _promoting(votes, lessons.describe(votes) + dispute, rank=rank)
        elif others := [vote for vote in members if heard.isdisjoint(vote.voters) and not self._global.holding([vote])]:
            votes = shortlist([*independent(known)[:3], *others, *known])
            reason = f"learned in {project_names(known)}, and perhaps also in {project_names(set(votes) & set(others))}"
            yield _promoting(votes, reason, rank=rank)

    def _new_sources(self) -> Iterator[Operation]:
        """Credit more projects in promoted entries whose own sources are out of reach or were reworded."""
        present = {vote.key for vote in self._voters.votes}
        orphans = [one for one in self._global.entries if one.sources and present.isdisjoint(one.sources)]
        votes = [vote for vote in self._voters.votes if vote.is_learned] if orphans else []
        profiles = [*(vote.profile for vote in votes), *(orphan.profile for orphan in orphans)]
        arrivals = defaultdict[int, list[Vote]](list)
        is_a_vote = [position < len(votes) for position in range(len(profiles))]
        for one, other in candidate_pairs(profiles, owners=is_a_vote, overlap=0.4):
            if by_the_rules(profiles[one], profiles[other]).outcome == "same":
                arrivals[other].append(votes[one])
        return (_promoting(same, _also_learned(same), sure=True, rank=1) for same in arrivals.values())

    def _unmatched_opt_outs(self) -> Iterator[Problem]:
        """A misspelt name would let a client's lessons out unnoticed."""
        workspace, projects = self._snapshot.workspace, self._snapshot.library.projects
        for name in () if workspace.has_roots else workspace.config.opt_out:
            if not (any(project.answers_to(name) for project in projects) or os.path.isdir(os.path.expanduser(name))):
                yield Problem("opt-out", self._folders.config_file, f"distill.opt_out names no known project: {name}")


def _promoting(votes: Sequence[Vote], reason: str, *, sure: bool = False, rank: float = 0) -> Operation:
    return Operation(op="promote", passages=tuple(vote.passage for vote in votes), reason=reason, sure=sure, rank=rank)


def _also_learned(votes: Sequence[Vote]) -> str:
    return f"already global, and now also learned in {project_names(votes)}"


def _opening(said: Profile) -> str:
    return title_of(mask(said.title or said.action or said.cause))


def _without_overlaps(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Notes that are the same as a whole are one lesson. Otherwise their paragraphs say best what they share."""
    found = [(each, frozenset(id(place.entry) for place in each.places)) for each in operations]
    is_whole = {id(each) for each in operations if not any(passage.quote for passage in each.passages)}
    the_same = {entry for each, entries in found if each.sure and id(each) in is_whole for entry in entries}
    in_part = {entries for each, entries in found if id(each) not in is_whole}
    for each, entries in found:
        if (each.sure or entries not in in_part) if id(each) in is_whole else not entries <= the_same:
            yield each


def _check_room(writer: Writer, old: GlobalEntry, new: str) -> None:
    try:
        limit = writer.open(old.destination).passed_limit(new, in_place_of=old.place.entry.text)
    except MemsearchError as error:
        raise NoRoom(str(error)) from error
    if limit:
        raise NoRoom(str(limit))


def _heading_of_one_project(votes: Sequence[Vote]) -> str | None:
    """Such a heading may turn the lesson's meaning, or name a client. Only a reader can tell which."""
    first = votes[0]
    others = (vote.passage.place for vote in votes if vote.project.key != first.project.key)
    shared = {heading.casefold() for place in others for heading in headings_over(place)}
    own = (heading for heading in headings_over(first.passage.place) if heading.casefold() not in shared)
    return next(map(first.entry.masked, own), None)
