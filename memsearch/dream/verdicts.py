"""What stands in the way of a merge, besides what the two entries say."""

import re
from typing import Literal, NamedTuple

from memsearch.compare import MERGE, compare
from memsearch.compare.profiles import Weights
from memsearch.dream.memos import Memo
from memsearch.text.credentials import has_credential

LEAST_ALIKE = 0.3
_LONGEST_MERGED = 80
_TICKED = re.compile(r"(?m)^\s*[-*+] \[[xX]\] ")


class Verdict(NamedTuple):
    """`reason` says what the conflict is, or what stands in the way of a merge."""

    outcome: Literal["merge", "review", "conflict"]
    likeness: float
    reason: str = ""


def judge(first: Memo, second: Memo, weights: Weights) -> Verdict | None:
    """None for two entries that have no bearing on each other."""
    same_topic = first.topic == second.topic
    if (first.profile.short or second.profile.short) and not same_topic:
        return None
    outcome, reason, likeness, *_ = compare(first.profile, second.profile, MERGE, weights)
    if outcome == "same":
        reason = obstacle(first, second) or _difference(first, second) or ""
        return Verdict("review" if reason else "merge", likeness, reason)
    if outcome == "unrelated" or not same_topic or (outcome == "unsure" and first.locked and second.locked):
        return None
    return Verdict("conflict" if outcome == "conflict" else "review", likeness, reason)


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
    return None
