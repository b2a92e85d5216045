"""A vote: one entry that a project learned, and the projects that it speaks for."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from memsearch.compare.advice import gives_advice
from memsearch.compare.profiles import Profile, profile, text_profile
from memsearch.layouts.claude import slug
from memsearch.layouts.stores import Source
from memsearch.parsing.blocks import without_code
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.paths import names_in
from memsearch.projects.identity import Project
from memsearch.text.markup import plain
from memsearch.text.terms import terms

_LEARNED_KINDS = ("lesson", "pattern", "decision", "fact")
_ABOUT_THE_PROJECT = re.compile(
    r"(?i)\b(?:this|the|our) (?:project|repo|repository|app|application|codebase)\b|^[^:：]{1,30}[:：].{0,40}$|^[!-~]+$"
)
# When a project learned something is no part of the lesson.
_OPENING_DATE = re.compile(
    r"\A[\[(*]*\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+Z?)?(?:[\])*]+ *[:—–-]?| *[:—–-](?:\*\*)?|(?= \*\*)) +(?!\d)"
)
_REVERSING_HEADING = re.compile(
    r"(?i)\W*(?:(?:things |what |patterns )?(?:to avoid|not to do)|never|avoid|do not|don['’]?ts?|forbidden"
    r"|anti-?patterns?|bad|wrong)\b[\w ]{0,20}\W*"
)


@dataclass(frozen=True, slots=True, eq=False)
class Vote:
    source: Source
    entry: ParsedEntry
    project: Project
    kind: str
    profile: Profile
    advises: bool
    voters: frozenset[str]
    """Its own project, and any that holds a copy of it."""
    kin: frozenset[str]
    """Other projects' files that began as the same file as its own."""
    repeats: list[tuple[Source, ParsedEntry]] = field(default_factory=list)
    """Other places where its own project learned it in the same words. They add nothing to the count."""

    @classmethod
    def of(
        cls,
        source: Source,
        entry: ParsedEntry,
        voters: frozenset[str],
        kin: frozenset[str] = frozenset(),
        said: Profile | None = None,
    ) -> Self:
        assert source.project
        said = said or lesson_profile(entry)
        return cls(source, entry, source.project, source.kind_of(entry.kind), said, gives_advice(said), voters, kin)

    @property
    def is_learned(self) -> bool:
        """Whether it is a lesson of the project's own. Only these are promoted unasked in other words."""
        return self.kind != "rule" and (self.advises or self.kind in _LEARNED_KINDS)

    @property
    def is_general(self) -> bool:
        """Whether it may hold elsewhere, unlike an instruction file's rule or a note such as "Framework: React"."""
        return self.is_learned or not (self.kind == "rule" or _ABOUT_THE_PROJECT.search(plain(self.profile.body)))


def fingerprints_of(votes: Iterable[Vote]) -> set[str]:
    return {vote.entry.fingerprint for vote in votes}


def may_be_one_project(first: Vote, second: Vote) -> bool:
    """A store in the home folder whose repository is not known may belong to the other vote's project."""
    is_one_tool = first.source.store.layout.format == second.source.store.layout.format
    if first.project.unplaced and second.project.unplaced:
        return not is_one_tool
    return is_one_tool and any(_may_be_renamed(a.project, b.project) for a, b in ((first, second), (second, first)))


def _may_be_renamed(old: Project, new: Project) -> bool:
    """Whether `old` is a Claude Code store of a folder that stood beside `new` and is gone."""
    parent = os.path.dirname(new.root)
    if not (old.unplaced and old.name.startswith(f"{slug(parent)}-")):
        return False
    return not any(f"{old.name}-".startswith(f"{slug(os.path.join(parent, name))}-") for name in names_in(parent))


def lasting_id(project: Project) -> str:
    return digest(project.identity, length=8)


def lasting_name(project: Project, parts: int = 1) -> str:
    """The name that it has in every clone: the last parts of its remote's address."""
    if not project.remote:
        return project.name
    return "/".join(re.split(r"[/\\]", project.key.removesuffix(".git").rstrip("/\\"))[-parts:])


def lasting_names(votes: Sequence[Vote]) -> list[str]:
    """Two projects of one name are told apart by their owners."""
    uses = Counter({vote.project.key: lasting_name(vote.project) for vote in votes}.values())
    return [lasting_name(vote.project, 1 if uses[lasting_name(vote.project)] == 1 else 2) for vote in votes]


def independent(votes: Iterable[Vote]) -> list[Vote]:
    """One vote for each project, earlier ones first. A copied entry uses up every project that holds it."""
    counted: list[Vote] = []
    heard: set[str] = set()
    for vote in votes:
        if heard.isdisjoint(vote.voters):
            counted.append(vote)
            heard |= vote.voters
    return counted


def lesson_profile(entry: ParsedEntry) -> Profile:
    return _matched_on_prose(_profile_in_context(entry))


def _matched_on_prose(said: Profile) -> Profile:
    """A fenced sample travels with its lesson, but two entries that quote one sample are not one lesson for that."""
    cause, action = without_code(said.cause), without_code(said.action)
    if (cause, action) == (said.cause, said.action):
        return said
    return replace(said, cause_terms=tuple(terms(cause)), action_terms=tuple(terms(action)))


def _profile_in_context(entry: ParsedEntry) -> Profile:
    """The lesson without the date when it was learned, and with any heading that reverses it, such as "Never:"."""
    if entry.shape in ("bullet", "paragraph"):
        entry = replace(entry, body=_OPENING_DATE.sub("", entry.body))
    if entry.shape == "bullet" and entry.headings and _REVERSING_HEADING.fullmatch(entry.headings[-1]):
        return text_profile(f"{entry.headings[-1].rstrip(':： ')}: {entry.body}")
    return profile(entry)
