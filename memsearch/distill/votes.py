"""The entries that count as something a project learned, each once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from memsearch.distill.copies import Copies, imprint
from memsearch.layouts.stores import Source
from memsearch.parsing.entry import ParsedEntry
from memsearch.projects.identity import Project
from memsearch.similarity.profiles import Profile, profile, text_profile
from memsearch.similarity.terms import terms
from memsearch.similarity.worth import gives_advice, is_fit, is_junk, without_samples

_LEARNED_KINDS = ("lesson", "pattern", "decision", "fact")
_FEWEST_TERMS_WITHOUT_ADVICE = 5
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

    @property
    def is_learned(self) -> bool:
        """Whether it is a lesson of the project's own. Only these are promoted unasked."""
        return self.kind != "rule" and (self.advises or self.kind in _LEARNED_KINDS)


def cast_votes(copies: Copies) -> list[Vote]:
    """In the order of their fingerprints, which depends on no folder's name and mixes the projects evenly."""
    votes: dict[tuple[str, frozenset[str]], Vote] = {}
    for (source, document), project, voter in copies.ballots:
        if source.scope == "session":
            continue
        own, kin = frozenset({voter}), frozenset(copies.kin.get(source.path, ()))
        for entry in document.entries:
            kind = source.kind_of(entry.kind)
            voters = copies.holders.get((source.path, imprint(entry)), own)
            earlier = votes.get((entry.fingerprint, voters))
            if kind == "context" or not is_fit(entry):
                continue
            if earlier and (earlier.kind != "rule" or kind == "rule"):
                if earlier.project == project and kind != "rule":
                    earlier.repeats.append((source, entry))
                continue
            said = _matched_on_prose(_profile_in_context(entry))
            advises = gives_advice(said)
            fewest = 1 if advises else _FEWEST_TERMS_WITHOUT_ADVICE
            if (advises or kind != "rule") and len(set(said.terms)) >= fewest and not is_junk(entry, said):
                votes[entry.fingerprint, voters] = Vote(source, entry, project, kind, said, advises, voters, kin)
    return sorted(votes.values(), key=lambda vote: (vote.entry.fingerprint, vote.entry.id))


def independent(votes: Iterable[Vote]) -> list[Vote]:
    """One vote for each project, earlier ones first. A copied entry uses up every project that holds it."""
    counted: list[Vote] = []
    heard: set[str] = set()
    for vote in votes:
        if heard.isdisjoint(vote.voters):
            counted.append(vote)
            heard |= vote.voters
    return counted


def _matched_on_prose(said: Profile) -> Profile:
    """A fenced sample travels with its lesson, but two entries that quote one sample are not one lesson for that."""
    cause, action = without_samples(said.cause), without_samples(said.action)
    if (cause, action) == (said.cause, said.action):
        return said
    return replace(said, cause_terms=tuple(terms(cause)), action_terms=tuple(terms(action)))


def _profile_in_context(entry: ParsedEntry) -> Profile:
    """Under "Never:", a bullet means the opposite of its words, so the heading goes wherever the bullet does."""
    if entry.shape in ("bullet", "paragraph"):
        entry = replace(entry, body=_OPENING_DATE.sub("", entry.body))
    if entry.shape == "bullet" and entry.headings and _REVERSING_HEADING.fullmatch(entry.headings[-1]):
        return text_profile(f"{entry.headings[-1].rstrip(':： ')}: {entry.body}")
    return profile(entry)
