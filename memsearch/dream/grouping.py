"""Sort one store's entries into merges, conflicts and groups for review."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import permutations, product
from typing import NamedTuple

from memsearch.compare import MERGE, Verdict, compare
from memsearch.compare.candidates import judged_pairs
from memsearch.compare.judge import checked_wording
from memsearch.compare.profiles import Profile, Weights, shared_words
from memsearch.compare.wording import wording
from memsearch.dream.composing import compose, has_bookkeeping_of, in_other_words, with_bookkeeping
from memsearch.dream.memos import Memo, rewritten
from memsearch.dream.verdicts import Call, Pair, Referee, obstacle, outside_series
from memsearch.text.terms import identifiers, numbers

Calls = dict[Pair, Call]
# From a memo's key to the keys of those that the user has chosen to keep it apart from.
Apart = Mapping[str, Set[str]]

_LARGEST_REVIEW_GROUP = 6
_MOST_WORDINGS_IN_A_MERGE = 12
_MOST_CARRIED = 4
_KEPT_BEFORE = "you chose to keep one of them before"


class Question(NamedTuple):
    """A group that waits for a person. Its memos are in the order in which they should survive."""

    memos: tuple[Memo, ...]
    call: Call


class Sorting(NamedTuple):
    """`memos` is the store after its merges."""

    memos: list[Memo]
    questions: list[Question]


class Sorter:
    """Sorts one store, as often as the judge has more to say."""

    def __init__(self, referee: Referee, apart: Apart) -> None:
        self._referee, self._apart = referee, apart
        self.verdicts: dict[tuple[Profile, ...], list[tuple[int, int, Verdict]]] = {}
        """By the profiles that were compared. Whoever has them already may fill them in."""

    def compared_first(self, memos: Sequence[Memo]) -> tuple[Profile, ...]:
        return tuple(memo.profile for memo in _compared(*_merge_copies(memos, self._apart)))

    def sort(self, memos: Sequence[Memo]) -> Sorting:
        """Rounds repeat until one merges nothing, or the next night would, although nobody had written anything.

        The next night also knows only the survivor. If that matches an entry which one of its originals does not,
        the merge is taken back, so that no chain of matches ever joins two entries that differ.
        """
        start, copies = _merge_copies(memos, self._apart)
        held = {memo.key: "one of them has a copy that waits for review" for copy in copies for memo in copy.memos}
        held |= dict.fromkeys(self._apart, _KEPT_BEFORE)
        current = start
        while True:
            weights = Weights(memo.profile for memo in _compared(current, copies))
            calls = self._calls(_compared(current, copies), held)
            merged = self._merge_rewordings(current, calls, weights)
            left = [pair for pair, call in calls.items() if call.outcome == "merge"]
            if len(merged) < len(current):
                current = merged
            elif chained := {memo for pair in left for memo in pair}.difference(start):
                reason = "one of them matches a third entry that the other does not"
                held |= {original.key: reason for memo in chained for original in memo.originals}
                current = start
            else:
                return Sorting(current, copies + _questions(calls, weights, self._apart))

    def _calls(self, memos: list[Memo], held: Mapping[str, str]) -> Calls:
        profiles = tuple(memo.profile for memo in memos)
        if profiles not in self.verdicts:
            self.verdicts[profiles] = judged_pairs(profiles, MERGE)
        verdicts = [((memos[one], memos[other]), verdict) for one, other, verdict in self.verdicts[profiles]]
        calls = {
            (first, second): call
            for (first, second), verdict in outside_series(verdicts)
            if second.key not in self._apart.get(first.key, ()) and (call := self._referee.call(first, second, verdict))
        }
        # Through a third entry, a correction could still end up in the entry that it corrects.
        disputed = {memo.key for pair, call in calls.items() if call.outcome == "conflict" for memo in pair}
        reasons = dict.fromkeys(disputed, "one of them conflicts with a third entry") | dict(held)
        for pair, call in calls.items():
            keys = (original.key for memo in pair for original in memo.originals)
            reason = next(filter(None, map(reasons.get, (pair[0].key, pair[1].key, *keys))), None)
            if call.outcome == "merge" and reason:
                calls[pair] = Call("review", call.rank, reason)
        return calls

    def _merge_rewordings(self, memos: list[Memo], calls: Calls, weights: Weights) -> list[Memo]:
        """The closest pairs first, and each entry once a round. A pair whose texts do not fit goes to review."""
        outcome: dict[Memo, Memo | None] = {}
        for pair, call in sorted(calls.items(), key=lambda item: -item[1].rank):
            if call.outcome != "merge" or any(memo in outcome for memo in pair) or not self._all_match(*pair, weights):
                continue
            first, second = sorted(pair, key=precedence)
            if survivor := _absorb_rewording(first, second, call):
                outcome |= {first: survivor, second: None}
            else:
                calls[pair] = Call("review", call.rank, "what one adds does not fit into the other's text")
        return _replaced(memos, outcome)

    def _all_match(self, first: Memo, second: Memo, weights: Weights) -> bool:
        """Whether every wording that went into one is the same as every wording that went into the other."""
        ours, theirs = (
            {wording(memo.profile.text): memo for memo in side.originals[::-1]}.values() for side in (first, second)
        )
        if len(ours) + len(theirs) > _MOST_WORDINGS_IN_A_MERGE:
            return False
        pairs = product(ours, theirs) if len(ours) + len(theirs) > 2 else ()
        # A list, so that the judge hears of all the pairs at once.
        calls = [
            self._referee.call(a, b, compare(a.profile, b.profile, MERGE, weights), is_needed=True) for a, b in pairs
        ]
        return all(call and call.outcome == "merge" for call in calls)


def precedence(memo: Memo) -> tuple[bool, bool, bool, int, int]:
    """Sorts the survivor first: one that has to stay, or else the one with most details, or else most to say."""
    details = identifiers(memo.profile.text) | numbers(memo.profile.text)
    return not memo.locked, not memo.is_always_loaded, not memo.anchored, -len(details), -len(set(memo.profile.terms))


def _absorb(survivor: Memo, others: Sequence[Memo], text: str) -> Memo | None:
    entries = [other.entry for other in others]
    result = rewritten(survivor, with_bookkeeping(text, survivor.entry, entries), others)
    return result if result and has_bookkeeping_of(result.entry, [survivor.entry, *entries]) else None


def _absorb_rewording(survivor: Memo, other: Memo, call: Call) -> Memo | None:
    if other.anchored:
        return None
    entries = [survivor.entry, other.entry]
    offered = checked_wording(call.wording, entries, "merge") if call.wording else None
    if not (text := offered and in_other_words(entries, offered)):
        text, carried, seamless = compose(survivor.entry, [other.entry])
        if not seamless or carried > _MOST_CARRIED:
            return None
    result = _absorb(survivor, [other], text)
    return result and replace(result, decided_by=call.reason or survivor.decided_by or other.decided_by)


def _merge_copies(memos: Sequence[Memo], apart: Apart) -> tuple[list[Memo], list[Question]]:
    """The memos with copies merged, and the sets of copies that have to wait for a person."""
    # Reading word for word is slow, and copies have the same terms.
    by_terms = defaultdict[tuple[tuple[str, ...], tuple[str, ...]], list[Memo]](list)
    for memo in memos:
        by_terms[memo.topic, memo.profile.terms].append(memo)
    buckets = defaultdict[tuple[tuple[str, ...], tuple[str, ...]], list[Memo]](list)
    for memo in (memo for alike in by_terms.values() if len(alike) > 1 for memo in alike):
        buckets[memo.topic, wording(memo.profile.text)].append(memo)
    outcome: dict[Memo, Memo | None] = {}
    questions = []
    for copies in (copies for copies in buckets.values() if len(copies) > 1):
        # In a log, "switched to A" may follow "switched to B", and has to stay the last word.
        copies.sort(key=lambda memo: (memo.entry.shape == "bullet" and memo.entry.date) or "", reverse=True)
        first, *others = sorted(
            copies, key=lambda memo: (bool(memo.locked), memo.key not in apart, _claim_to_stay(memo))
        )
        reasons = {other: obstacle(first, other) for other in others if other.key not in apart.get(first.key, ())}
        absorbed = [other for other, reason in reasons.items() if not (reason or other.anchored or other.key in apart)]
        if absorbed and (survivor := _absorb(first, absorbed, first.entry.text)):
            outcome |= dict.fromkeys(absorbed) | {first: survivor}
            first = survivor
        if left := [other for other in reasons if other not in outcome]:
            why = reasons[left[0]] or (
                "their tags or priorities could not be united" if left[0] in absorbed else _KEPT_BEFORE
            )
            questions.append(Question((first, *left), Call("review", 1.0, f"the same words; {why}")))
    return _replaced(memos, outcome), questions


def _claim_to_stay(copy: Memo) -> tuple[bool, bool, int]:
    """Of two fact files, the one that is linked to, or else the shorter name: a sync tool lengthens its copy's."""
    return not copy.anchored, not copy.is_listed, len(copy.source.relative) if copy.entry.shape == "fact" else 0


def _compared(memos: list[Memo], copies: list[Question]) -> list[Memo]:
    """One of each set of waiting copies stands for the rest."""
    repeats = {memo for question in copies for memo in question.memos[1:]}
    return [memo for memo in memos if memo not in repeats]


def _replaced(memos: Sequence[Memo], outcome: dict[Memo, Memo | None]) -> list[Memo]:
    return [result for memo in memos if (result := outcome.get(memo, memo))]


def _questions(pairs: Calls, weights: Weights, apart: Apart) -> list[Question]:
    conflicts = {pair: call for pair, call in pairs.items() if call.outcome == "conflict"}

    def may_share_a_group(one: Memo, other: Memo) -> bool:
        return not ((one, other) in conflicts or (other, one) in conflicts or other.key in apart.get(one.key, ()))

    questions = [Question(pair, call) for pair, call in conflicts.items()]
    open_pairs = {pair: call for pair, call in pairs.items() if call.outcome != "conflict"}
    for members, call in _clusters(open_pairs, may_share_a_group):
        members.sort(key=lambda memo: (precedence(memo), memo.source.relative, memo.entry.line))
        shared = ", ".join(shared_words([memo.profile for memo in members], weights))
        cautions = (pairs[pair].reason for pair in permutations(members, 2) if pair in pairs)
        alike = f"look alike ({shared})" if shared else "look alike"
        reason = "; ".join(filter(None, (alike, call.reason or next(filter(None, cautions), ""))))
        questions.append(Question(tuple(members), call._replace(reason=reason)))
    return questions


def _clusters(pairs: Calls, may_share: Callable[[Memo, Memo], bool]) -> Iterable[tuple[list[Memo], Call]]:
    """Join pairs, best first, while half of the pairs between two groups look alike. Other pairs stand alone."""
    groups: dict[Memo, list[Memo]] = {}
    best: dict[Memo, Call] = {}
    ranked = sorted(pairs.items(), key=lambda item: -item[1].rank)
    for (first, second), call in ranked:
        one, other = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if one is other or len(one) + len(other) > _LARGEST_REVIEW_GROUP:
            continue
        between = list(product(one, other))
        alike = sum(pair in pairs or pair[::-1] in pairs for pair in between)
        if alike * 2 >= len(between) and all(may_share(*pair) for pair in between):
            best[one[0]] = max(best.get(one[0], call), best.pop(other[0], call), key=lambda found: found.rank)
            one += other
            groups |= dict.fromkeys(other, one)
    yield from ((list(groups[leader]), call) for leader, call in best.items())
    bridged = set()
    for (first, second), call in ranked:
        leaders = frozenset((groups[first][0], groups[second][0]))
        if len(leaders) == 2 and leaders not in bridged:
            bridged.add(leaders)
            yield [first, second], call
