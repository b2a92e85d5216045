"""Judge one pair of entries. All of dream's thresholds are here."""

import re
from typing import Literal, NamedTuple

from memsearch.compare.conflicts import conflict, contradicting_statement, doubt
from memsearch.compare.profiles import Evidence, Profile, Weights, compare
from memsearch.compare.statements import small_words
from memsearch.dream.memos import Memo
from memsearch.text.credentials import has_credential
from memsearch.text.sentences import says_all_of

Ruling = Literal["merge", "review", "conflict"]

# Each is a value of `Evidence.overall`, unless its name says otherwise. A loose entry is a fact file, or has no
# action to compare.
LEAST_ALIKE = 0.3
_REVIEW = 0.33
_REVIEW_SHORT = 0.65
_REVIEW_LOOSE = 0.5
_SHORT_DISCOUNT = 0.55
_CONFLICT = 0.45
_CONFLICT_LOOSE = 0.6
_MERGE = 0.55
_MERGE_ACTION = 0.45
_MERGE_WITH_ACTION = 1.08
_MERGE_WHATEVER_ACTION = 0.75
_MERGE_WITHOUT_ACTION = 0.7
_REPEAT = 0.6
_LONGEST_MERGED = 80
_FEWEST_TERMS_REARRANGED = 9
_SAME_PHRASING = 0.75

_TICKED = re.compile(r"(?m)^\s*[-*+] \[[xX]\] ")


class Verdict(NamedTuple):
    """`reason` says what the conflict is, or what stands in the way of a merge."""

    outcome: Ruling
    likeness: float
    reason: str = ""


def judge(first: Memo, second: Memo, weights: Weights) -> Verdict | None:
    """None for two entries that have no bearing on each other."""
    short = first.profile.short or second.profile.short
    same_topic = first.topic == second.topic
    if short and not same_topic:
        return None
    evidence = compare(first.profile, second.profile, weights)
    likeness, strong = evidence.overall, _is_strong(evidence)
    if not same_topic and not strong:
        return None
    is_loose = evidence.action is None or first.entry.shape == "fact"
    # What an entry speaks against is a guess, which holds only between entries on the very same matter.
    close = likeness >= (_CONFLICT_LOOSE if is_loose else _CONFLICT)
    if reason := (conflict if close else contradicting_statement)(first.profile, second.profile):
        return Verdict("conflict" if same_topic else "review", likeness, reason)
    if not strong or (short and not _is_rearranged(first.profile, second.profile, evidence)):
        least = _REVIEW_SHORT if short else _REVIEW_LOOSE if is_loose else _REVIEW
        # A mere resemblance is not worth a person's time where memsearch could not act on their answer.
        if likeness < least or (first.locked and second.locked):
            return None
        if short:
            # Few words score high by chance, so these come later in the list.
            return Verdict("review", likeness * _SHORT_DISCOUNT, "short entries merge only in the very same words")
        return Verdict("review", likeness, doubt(first.profile, second.profile) or "")
    reason = obstacle(first, second) or _difference(first, second)
    return Verdict("review", likeness, reason) if reason else Verdict("merge", likeness)


def repeats(first: Memo, second: Memo, evidence: Evidence) -> bool:
    """Whether two session entries say one thing. Both stay where they are, so short ones may be reworded too."""
    if not (_is_strong(evidence) or evidence.overall >= _REPEAT):
        return False
    return not (conflict(first.profile, second.profile) or doubt(first.profile, second.profile))


def covers(known: Memo, noted: Memo, evidence: Evidence) -> bool:
    """Whether an entry of project memory leaves no need to copy one from a session."""
    return evidence.overall >= _REVIEW_LOOSE or says_all_of(known.profile.text, noted.entry.body)


def _is_strong(evidence: Evidence) -> bool:
    """A correction repeats the story and changes the advice, so a shared story is not enough."""
    if evidence.action is None:
        return evidence.overall >= _MERGE_WITHOUT_ACTION
    if evidence.overall >= _MERGE_WHATEVER_ACTION:
        return evidence.action >= _MERGE_ACTION
    enough = evidence.overall >= _MERGE and evidence.action >= _MERGE_ACTION
    return enough and evidence.overall + evidence.action >= _MERGE_WITH_ACTION


def _is_rearranged(first: Profile, second: Profile, evidence: Evidence) -> bool:
    """Whether two short entries, of a full sentence or more, differ only in grammar or in the place of a clause."""
    if len({*first.cause_terms, *first.action_terms}) < _FEWEST_TERMS_REARRANGED or evidence.phrasing < _SAME_PHRASING:
        return False
    return set(first.terms) == set(second.terms) and small_words(first.text) == small_words(second.text)


def obstacle(first: Memo, second: Memo) -> str | None:
    """Why even the same lesson twice is left to a person."""
    if locked := first.locked or second.locked:
        return f"not edited, because {locked}"
    if first.anchored and second.anchored:
        return f"not removed, because {second.anchored}"
    if first.entry.status != second.entry.status:
        return "their statuses differ"
    for entry in (first.entry, second.entry):
        if has_credential(entry.text):
            return "it holds a credential, which a merge could copy"
        if entry.shape == "bullet" and re.match(r"\s*\d", entry.text):
            return "a numbered step may be repeated on purpose"
    return None


def _difference(first: Memo, second: Memo) -> str | None:
    if first.topic != second.topic:
        return "they are filed under different topics"
    if _TICKED.findall(first.entry.text) != _TICKED.findall(second.entry.text):
        return "only one is ticked off"
    if max(first.entry.text.count("\n"), second.entry.text.count("\n")) >= _LONGEST_MERGED:
        return "they are too long to be one lesson"
    return doubt(first.profile, second.profile)
