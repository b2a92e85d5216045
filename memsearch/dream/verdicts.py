"""dream's verdict on a pair: the rules first, then the judge if there is one, then what stands in a merge's way."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memsearch.compare import Verdict
from memsearch.compare.judge import Judge, Ruling, Side
from memsearch.compare.profiles import Profile
from memsearch.dream.memos import Memo
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.credentials import has_credential

_LONGEST_MERGED = 80
_SIBLINGS_IN_A_SERIES = 3
# Under two headings, fewer terms than this are a label that recurs, as "Status: done" does.
_FEWEST_TERMS_ACROSS_TOPICS = 3
_LEAST_ALIKE_ACROSS_TOPICS = 0.45
# A judge reads faster than a person, so it also gets pairs that are only this alike.
_LEAST_ALIKE_FOR_A_JUDGE = 0.3
# Few words match by chance, and one word in another's place is more often another fact than a repeat.
_WEIGHT_IF_SHORT = 0.7
_WEIGHT_IF_SUBSTITUTED = 0.6
_TICK = re.compile(r"(?m)^[ \t]*[-*+] \[[xX]\] ")

Pair = tuple[Memo, Memo]


class Call(NamedTuple):
    """What to do with a pair. `reason` says what the conflict is, what holds a merge back, or who decided on it."""

    outcome: Literal["merge", "review", "conflict"]
    rank: float
    reason: str = ""
    wording: str | None = None
    """The judge's offer, not yet checked."""


class Referee:
    """Answers at once from the rulings that it has, and notes the pairs that it would like to put to the judge."""

    def __init__(self, judge: Judge | None) -> None:
        self.judge, self._may_ask = judge, True
        self._rulings: dict[tuple[Side, Side], Ruling | None] = {}
        self._wanted: dict[tuple[Side, Side], tuple[float, set[str]]] = {}

    def call(self, first: Memo, second: Memo, verdict: Verdict, *, is_needed: bool = False) -> Call | None:
        """None for two entries that have no bearing on each other. A pair `is_needed` if a merge waits for it."""
        by_rules = _by_rules(first, second, verdict)
        is_settled = by_rules and (by_rules.outcome == "conflict" or (verdict.plain and first.topic == second.topic))
        is_promising = (
            by_rules
            or is_needed
            or (verdict.likeness >= _LEAST_ALIKE_FOR_A_JUDGE and not _recurs_by_design(first, second))
        )
        if is_settled or not is_promising or (first.locked and second.locked):
            return by_rules
        # What the rules would merge is vetted first, while the budget lasts.
        rank = (by_rules.rank if by_rules else verdict.likeness / 2) + (is_needed or verdict.outcome == "same")
        ruling = self.ruling(first, second, rank, first.source.reader)
        if ruling is None or self.judge is None:
            return by_rules
        reason = self.judge.explain(ruling)
        if ruling.is_apart:
            return None
        if ruling.is_conflict:
            return Call("conflict", verdict.likeness, reason)
        if ruling.is_same:
            held = obstacle(first, second) or _obstacle_to_rewording(first, second)
            return Call("review", rank + 1, f"{reason}; {held}") if held else Call("merge", rank, reason, ruling.text)
        if not self.judge.may_act:
            return by_rules and by_rules._replace(rank=by_rules.rank + ruling.lean)
        return Call("review", rank + ruling.lean, reason) if by_rules or ruling.lean > 0 else None

    def ruling(self, first: Memo, second: Memo, rank: float, asker: str) -> Ruling | None:
        """`asker` is what `consult` gives back once the judge has answered."""
        if not self.judge or not all(self.judge.may_see(memo.source, memo.entry) for memo in (first, second)):
            return None
        one, other = sorted((Side.of(first.entry), Side.of(second.entry)))
        if self._may_ask and (one, other) not in self._rulings:
            self._wanted.setdefault((one, other), (rank, set()))[1].add(asker)
        return self._rulings.get((one, other))

    def stop_asking(self) -> None:
        """From now on, a pair with no ruling goes by the rules."""
        self._may_ask = False

    def consult(self) -> set[str]:
        """Put the noted pairs to the judge, best first. Gives those who asked about a pair that now has a ruling."""
        wanted, self._wanted = self._wanted, {}
        pairs = sorted(wanted, key=lambda pair: (-wanted[pair][0], pair))
        if self.judge and pairs:
            self._rulings.update(zip(pairs, self.judge.ask(pairs), strict=True))
        return {asker for pair in pairs if self._rulings[pair] for asker in wanted[pair][1]}


def outside_series(verdicts: Sequence[tuple[Pair, Verdict]]) -> Iterator[tuple[Pair, Verdict]]:
    """Without the lines of a log, which fill one frame, or of a template, which recur under many topics."""
    siblings = defaultdict[tuple[str, ...], set[Profile]](set)
    topics = defaultdict[Memo, set[tuple[str, ...]]](set)
    for (first, second), verdict in verdicts:
        if verdict.frame and not first.profile.action:
            siblings[verdict.frame].update((first.profile, second.profile))
        for memo in (first, second) if verdict.plain else ():
            topics[memo].update((first.topic, second.topic))
    for (first, second), verdict in verdicts:
        places = max(len(topics[first]), len(topics[second])) if first.topic != second.topic else 0
        if max(places, len(siblings[verdict.frame])) < _SIBLINGS_IN_A_SERIES:
            yield (first, second), verdict


def obstacle(first: Memo, second: Memo) -> str | None:
    """Why even the same words twice are left to a person."""
    if locked := first.locked or second.locked:
        return f"not edited, because {locked}"
    if first.anchored and second.anchored:
        return f"not removed, because {second.anchored}"
    if first.entry.status != second.entry.status:
        return "their statuses differ"
    for entry in (first.entry, second.entry):
        if has_credential(entry.text):
            return "it holds a credential, which a merge could copy"
        if _is_numbered(entry):
            return "a numbered step may be repeated on purpose"
    return None


def _by_rules(first: Memo, second: Memo, verdict: Verdict) -> Call | None:
    if verdict.outcome == "unrelated":
        return None
    is_short = first.profile.short or second.profile.short
    rank = verdict.likeness * (_WEIGHT_IF_SHORT if is_short else 1) * (_WEIGHT_IF_SUBSTITUTED if verdict.frame else 1)
    # A mere resemblance is not worth a person's time where memsearch could not act on their answer.
    is_idle = first.locked and second.locked and verdict.outcome != "same"
    if first.topic != second.topic:
        if is_idle or _recurs_by_design(first, second) or verdict.likeness < _LEAST_ALIKE_ACROSS_TOPICS:
            return None
        place = "in different files" if first.source.path != second.source.path else "under different headings"
        return Call("review", rank, "; ".join(filter(None, (verdict.reason, f"they stand {place}"))))
    if verdict.outcome == "conflict":
        return Call("conflict", verdict.likeness, verdict.reason)
    if verdict.outcome == "unsure":
        return None if is_idle else Call("review", rank, verdict.reason)
    held = obstacle(first, second) or (None if verdict.plain else _obstacle_to_rewording(first, second))
    return Call("review", rank, held) if held else Call("merge", rank)


def _recurs_by_design(first: Memo, second: Memo) -> bool:
    """A label, or a step that two procedures share."""
    is_label = min(len(set(memo.profile.terms)) for memo in (first, second)) < _FEWEST_TERMS_ACROSS_TOPICS
    return first.topic != second.topic and (is_label or (_is_numbered(first.entry) and _is_numbered(second.entry)))


def _is_numbered(entry: ParsedEntry) -> bool:
    return entry.shape == "bullet" and entry.text.lstrip()[:1].isdigit()


def _obstacle_to_rewording(first: Memo, second: Memo) -> str | None:
    texts = first.entry.text, second.entry.text
    if (first.entry.shape == "fact") != (second.entry.shape == "fact"):
        return "only one is a file of its own"
    if _TICK.findall(texts[0]) != _TICK.findall(texts[1]):
        return "only one is ticked off"
    if first.entry.private or second.entry.private:
        return "part of it is private"
    return "they are too long to be one lesson" if max(text.count("\n") for text in texts) >= _LONGEST_MERGED else None
