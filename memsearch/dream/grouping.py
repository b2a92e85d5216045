"""Sort one store's entries into merges, conflicts and groups for review."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import lru_cache
from itertools import permutations, product
from typing import NamedTuple

from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.profiles import Weights, cosine, shared_words, whole_vector
from memsearch.compare.statements import wording
from memsearch.dream.composing import compose, with_marks
from memsearch.dream.memos import Memo, rewritten
from memsearch.dream.verdicts import LEAST_ALIKE, Verdict, judge, obstacle
from memsearch.text.terms import identifiers, numbers

Pairs = dict[tuple[Memo, Memo], Verdict]
# From a memo's key to the keys of those that the user has chosen to keep it apart from.
Apart = Mapping[str, Set[str]]

_LARGEST_REVIEW_GROUP = 6
_MOST_CARRIED = 4
_MOST_TERMS_OF_A_TERSE_ENTRY = 6
_KEPT_BEFORE = "you chose to keep one of them before"


class Question(NamedTuple):
    """A group that waits for a person. Its memos are in the order in which they should survive."""

    memos: tuple[Memo, ...]
    verdict: Verdict


class Sorting(NamedTuple):
    """`memos` is the store after its merges."""

    memos: list[Memo]
    questions: list[Question]


def sort_store(memos: list[Memo], apart: Apart) -> Sorting:
    """A merge changes its survivor and the weight of every term, so rounds repeat until one finds nothing.

    Otherwise the next night would merge again, although nobody had written anything.
    """
    memos, copies = _merge_copies(memos, apart)
    waiting = {memo for question in copies for memo in question.memos}
    repeats = {memo for question in copies for memo in question.memos[1:]}
    while True:
        compared = [memo for memo in memos if memo not in repeats]
        weights = Weights(memo.profile for memo in compared)
        pairs = dict(_judged_pairs(compared, weights, apart))
        merged = _merge_rewordings(memos, pairs, apart, waiting)
        if len(merged) == len(memos):
            return Sorting(memos, copies + _questions(pairs, weights, apart))
        memos = merged


def absorb(survivor: Memo, others: list[Memo], text: str) -> Memo | None:
    return rewritten(survivor, with_marks(text, survivor.entry, [other.entry for other in others]), others)


def precedence(memo: Memo) -> tuple[bool, bool, int, int]:
    """Sorts the survivor first: one that has to stay, or else the one with most details, or else most to say."""
    text = memo.profile.text
    return not memo.locked, not memo.anchored, -len(identifiers(text) | numbers(text)), -len(set(memo.profile.terms))


def _merge_copies(memos: list[Memo], apart: Apart) -> tuple[list[Memo], list[Question]]:
    """The memos with copies merged, and the sets of copies that have to wait for a person."""
    buckets = defaultdict[tuple[tuple[str, ...], str], list[Memo]](list)
    for memo in memos:
        buckets[memo.topic, " ".join(wording(f"{memo.profile.title}\n{memo.entry.body}"))].append(memo)
    outcome: dict[Memo, Memo | None] = {}
    questions = []
    for copies in buckets.values():
        if len(copies) < 2:
            continue
        # In a log, "switched to A" may follow "switched to B", and has to stay the last word.
        copies.sort(key=lambda memo: (memo.entry.shape == "bullet" and memo.entry.date) or "", reverse=True)
        first, *others = sorted(copies, key=lambda memo: (bool(memo.locked), memo.key not in apart, not memo.anchored))
        reasons = {other: obstacle(first, other) for other in others if other.key not in apart.get(first.key, ())}
        absorbed = [other for other, reason in reasons.items() if not (reason or other.anchored or other.key in apart)]
        if absorbed and (survivor := absorb(first, absorbed, first.entry.text)):
            outcome |= dict.fromkeys(absorbed) | {first: survivor}
            first = survivor
        if left := [other for other in reasons if other not in outcome]:
            verdict = Verdict("review", 1.0, f"the same words; {reasons[left[0]] or _KEPT_BEFORE}")
            questions.append(Question((first, *left), verdict))
    return _replaced(memos, outcome), questions


def _judged_pairs(memos: list[Memo], weights: Weights, apart: Apart) -> Iterator[tuple[tuple[Memo, Memo], Verdict]]:
    vector = lru_cache(maxsize=2048)(lambda memo: whole_vector(memo.profile, weights))
    for one, other in candidate_pairs([memo.profile for memo in memos]):
        first, second = memos[one], memos[other]
        if second.key in apart.get(first.key, ()) or (first.topic != second.topic and first.profile.short):
            continue
        # In a statement of a few words, the one that differs is most of the score.
        is_terse = max(len(first.profile.terms), len(second.profile.terms)) <= _MOST_TERMS_OF_A_TERSE_ENTRY
        is_alike = is_terse or cosine(vector(first), vector(second)) >= LEAST_ALIKE
        if is_alike and (verdict := judge(first, second, weights)):
            yield (first, second), verdict


def _merge_rewordings(memos: list[Memo], pairs: Pairs, apart: Apart, waiting: set[Memo]) -> list[Memo]:
    """Each survivor takes the entries that match it directly. Pairs that cannot merge after all go to review."""
    disputed = {memo for pair, verdict in pairs.items() if verdict.outcome == "conflict" for memo in pair}
    matches = defaultdict[Memo, list[Memo]](list)
    for (first, second), verdict in pairs.items():
        if verdict.outcome != "merge":
            continue
        # Through a third entry, a correction could still end up in the entry that it corrects.
        if first in disputed or second in disputed:
            reason = "one of them conflicts with a third entry"
        elif first.key in apart or second.key in apart:
            reason = _KEPT_BEFORE
        elif first in waiting or second in waiting:
            reason = "one of them has a copy that waits for review"
        else:
            reason = "what one adds does not fit into the other's text"
            matches[first].append(second)
            matches[second].append(first)
        pairs[first, second] = verdict._replace(outcome="review", reason=reason)
    outcome: dict[Memo, Memo | None] = {}
    for memo in sorted(matches, key=lambda memo: (not memo.anchored, -len(matches[memo]), precedence(memo))):
        absorbed = [other for other in matches[memo] if other not in outcome and not other.anchored]
        if memo in outcome or not absorbed:
            continue
        composition = compose(memo.entry, [other.entry for other in absorbed])
        fits = composition.seamless and composition.carried <= _MOST_CARRIED * len(absorbed)
        if fits and (survivor := absorb(memo, absorbed, composition.text)):
            outcome |= dict.fromkeys(absorbed) | {memo: survivor}
    return _replaced(memos, outcome)


def _replaced(memos: list[Memo], outcome: dict[Memo, Memo | None]) -> list[Memo]:
    return [result for memo in memos if (result := outcome.get(memo, memo))]


def _questions(pairs: Pairs, weights: Weights, apart: Apart) -> list[Question]:
    conflicts = {pair: verdict for pair, verdict in pairs.items() if verdict.outcome == "conflict"}

    def may_share_a_group(one: Memo, other: Memo) -> bool:
        return not ((one, other) in conflicts or (other, one) in conflicts or other.key in apart.get(one.key, ()))

    questions = [Question(pair, verdict) for pair, verdict in conflicts.items()]
    open_pairs = {pair: verdict for pair, verdict in pairs.items() if verdict.outcome == "review"}
    for members, verdict in _clusters(open_pairs, may_share_a_group):
        members.sort(key=lambda memo: (precedence(memo), memo.source.path, memo.entry.line))
        shared = ", ".join(shared_words([memo.profile for memo in members], weights))
        cautions = (pairs[pair].reason for pair in permutations(members, 2) if pair in pairs)
        alike = f"look alike ({shared})" if shared else "look alike"
        reason = "; ".join(filter(None, (alike, verdict.reason or next(filter(None, cautions), ""))))
        questions.append(Question(tuple(members), verdict._replace(reason=reason)))
    return questions


def _clusters(pairs: Pairs, may_share: Callable[[Memo, Memo], bool]) -> Iterable[tuple[list[Memo], Verdict]]:
    """Join pairs, best first, while half of the pairs between two groups look alike. Other pairs stand alone."""
    groups: dict[Memo, list[Memo]] = {}
    best: dict[Memo, Verdict] = {}
    ranked = sorted(pairs.items(), key=lambda item: -item[1].likeness)
    for (first, second), verdict in ranked:
        one, other = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if one is other or len(one) + len(other) > _LARGEST_REVIEW_GROUP:
            continue
        between = list(product(one, other))
        alike = sum(pair in pairs or pair[::-1] in pairs for pair in between)
        if alike * 2 >= len(between) and all(may_share(*pair) for pair in between):
            best[one[0]] = max(best.get(one[0], verdict), best.pop(other[0], verdict), key=lambda v: v.likeness)
            one += other
            groups |= dict.fromkeys(other, one)
    yield from ((list(groups[leader]), verdict) for leader, verdict in best.items())
    bridged = set()
    for (first, second), verdict in ranked:
        leaders = frozenset((groups[first][0], groups[second][0]))
        if len(leaders) == 2 and leaders not in bridged:
            bridged.add(leaders)
            yield [first, second], verdict
