"""One verdict on two entries. A policy says how sure each use has to be."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from memsearch.compare.conflicts import conflict, contradicting_statement, doubt
from memsearch.compare.opposition import opposition, say_the_same
from memsearch.compare.profiles import Evidence, Profile, Weights, weigh
from memsearch.compare.statements import small_words
from memsearch.text.terms import identifiers


class Verdict(NamedTuple):
    """`reason` is for a person, and has no credential in it. `likeness` runs from 0 to 1, and orders a list."""

    outcome: Literal["same", "conflict", "unsure", "unrelated"]
    reason: str
    likeness: float
    plain: bool = False
    """Whether the two are the same in the same words, which needs no second opinion."""
    firm: bool = False
    """Whether an unsure pair is so close that a third entry like it would settle the matter."""


Policy = Callable[[Profile, Profile, Evidence], Verdict]


def compare(first: Profile, second: Profile, policy: Policy, weights: Weights) -> Verdict:
    """`weights` are those of the collection that the two were drawn from."""
    evidence = weigh(first, second, weights)
    if first == second or (policy is not MERGE and say_the_same(first, second)):
        return Verdict("same", "the same words", evidence.overall, plain=True)
    if evidence.overall >= 0.3 and (reason := contradicting_statement(first, second) or _opposed(first, second)):
        return Verdict("conflict", reason, evidence.overall)
    return policy(first, second, evidence)


def _opposed(first: Profile, second: Profile) -> str | None:
    return opposition(first, second) if first.short and second.short else None


def _merge(first: Profile, second: Profile, evidence: Evidence) -> Verdict:
    likeness, short, is_loose = evidence.overall, first.short or second.short, evidence.action is None
    if reason := (conflict if likeness >= (0.6 if is_loose else 0.45) else contradicting_statement)(first, second):
        return Verdict("conflict", reason, likeness)
    if not _is_strong(evidence) or (short and not _is_rearranged(first, second, evidence)):
        if likeness < (0.65 if short else 0.5 if is_loose else 0.33):
            return Verdict("unrelated", "", likeness)
        if short:
            return Verdict("unsure", "short entries merge only in the very same words", likeness * 0.55)
        return Verdict("unsure", doubt(first, second) or "", likeness)
    reason = doubt(first, second)
    return Verdict("unsure" if reason else "same", reason or "", likeness)


def _promote(first: Profile, second: Profile, evidence: Evidence) -> Verdict:
    overall, title, cause, action, phrasing = evidence
    if reason := opposition(first, second):
        return Verdict("conflict", reason, overall)
    is_sure = is_firm = overall >= 0.75 and phrasing >= 0.4
    if action is not None and cause is not None:
        ours, theirs = ({name.lower() for name in identifiers(side.action)} for side in (first, second))
        alike = cause >= 0.25 and not (ours and theirs and ours.isdisjoint(theirs))
        is_named_alike = (cause if title is None else title) >= 0.3
        is_sure = alike and overall >= 0.48 and phrasing >= 0.1 and action >= (0.38 if is_named_alike else 0.55)
        is_firm = alike and overall >= 0.44 and phrasing >= 0.06 and action >= (0.3 if is_named_alike else 0.42)
    if first.short or second.short or not is_firm or conflict(first, second) or doubt(first, second):
        return Verdict("unsure" if overall >= 0.3 else "unrelated", "", overall)
    return Verdict("same" if is_sure else "unsure", "", overall, firm=True)


def _add(first: Profile, second: Profile, evidence: Evidence) -> Verdict:
    if evidence.overall >= 0.3 and (reason := conflict(first, second)):
        return Verdict("conflict", reason, evidence.overall)
    return Verdict("unsure" if evidence.overall >= 0.55 else "unrelated", "", evidence.overall)


def _retain(first: Profile, second: Profile, evidence: Evidence) -> Verdict:
    if (_is_strong(evidence) or evidence.overall >= 0.6) and not (conflict(first, second) or doubt(first, second)):
        return Verdict("same", "", evidence.overall)
    return Verdict("unsure" if evidence.overall >= 0.5 else "unrelated", "", evidence.overall)


MERGE: Policy = _merge
PROMOTE: Policy = _promote
ADD: Policy = _add
RETAIN: Policy = _retain


def _is_strong(evidence: Evidence) -> bool:
    if evidence.action is None:
        return evidence.overall >= 0.7
    is_enough = evidence.overall >= 0.75 or (evidence.overall >= 0.55 and evidence.overall + evidence.action >= 1.08)
    return is_enough and evidence.action >= 0.45


def _is_rearranged(first: Profile, second: Profile, evidence: Evidence) -> bool:
    if len({*first.cause_terms, *first.action_terms}) < 9 or evidence.phrasing < 0.75:
        return False
    return set(first.terms) == set(second.terms) and small_words(first.text) == small_words(second.text)
