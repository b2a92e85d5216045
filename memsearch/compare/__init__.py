"""The rules that judge two entries: are they the same, in conflict, alike or unrelated?

`candidates` finds the pairs, and `compare` gives the verdict on one. Its policy says how alike is alike enough.
"""

import re
from typing import Literal, NamedTuple

from rapidfuzz.distance import OSA

from memsearch.compare.contradiction import (
    Contradiction,
    are_complements,
    changed_places,
    claim,
    contradiction,
    is_double_negative,
    is_negated,
    is_serial,
    is_value,
    name_different_cases,
    tells_of_the_past,
)
from memsearch.compare.profiles import Profile, Weights, cosine, overlap, statements
from memsearch.compare.rewording import are_independent, doubt, said_instead, title_doubt
from memsearch.compare.wording import Words, read, wording
from memsearch.text.credentials import mask
from memsearch.text.markup import plain
from memsearch.text.terms import blank_code, identifiers

_MOST_TERMS_APART = 3
_MOST_SENTENCES = 40
_MOST_SENTENCES_OF_A_RULE = 4
# Below this likeness, one sentence in two long entries is not about the same thing.
_ONE_TOPIC = 0.3
_LONGEST_TYPO = 3
_LIKENESS_OF_A_NEAR_COPY = 0.9
_REMOVAL = re.compile(r"(?i)(?:always )?(?:remove|drop|stop) ")
_NEAR_COPY = "they differ only in a letter or a symbol, which may matter"

# Shares of terms in common: of the advice of two rewordings, and of two lessons that were written apart.
_SAME_ADVICE = 0.5
_SAME_LESSON_ELSEWHERE = 0.4
_SAME_ADVICE_ELSEWHERE = 1 / 3
# A few words match by chance more easily.
_WORTH_A_LOOK_IF_SHORT = 0.45


class Verdict(NamedTuple):
    """`reason` is for a person, and holds no secret. `likeness` runs from 0 to 1, and only orders a list."""

    outcome: Literal["same", "conflict", "unsure", "unrelated"]
    reason: str
    likeness: float
    plain: bool = False
    """Whether the two are the same in the same words, which needs no second opinion."""
    frame: tuple[str, ...] = ()
    """For two that differ only in what fills one place, the words around it. Three in one frame are a series."""


class Policy(NamedTuple):
    """Plain repeats and conflicts are the same under every policy."""

    worth_a_look: float
    """The likeness below which two entries are unrelated."""
    trusts_rewordings: bool = False
    """Whether one story with one advice may be the same in other words."""
    trusts_shared_code: bool = False
    """Whether two lessons that were written apart may be the same, if they advise the same code."""


MERGE = Policy(worth_a_look=0.3, trusts_rewordings=True)
# Two projects share few words, and a promotion removes nothing.
PROMOTE = Policy(worth_a_look=0.2, trusts_rewordings=True, trusts_shared_code=True)
RETAIN = Policy(worth_a_look=0.5)
ADD = Policy(worth_a_look=0.55)


def compare(first: Profile, second: Profile, policy: Policy, weights: Weights) -> Verdict:
    """`weights` are those of the collection that the two come from. They never decide that two are the same."""
    likeness = cosine(weights.whole_vector(first), weights.whole_vector(second))
    verdict = _verdict(first, second, policy, likeness)
    may_quote = verdict.reason and verdict.outcome != "same"
    if may_quote and any(side.private or mask(side.text) != side.text for side in (first, second)):
        return verdict._replace(reason="they differ in a few words")
    return verdict


def _verdict(first: Profile, second: Profile, policy: Policy, likeness: float) -> Verdict:
    # Reading word for word is slow, and only texts of about one length need it.
    sizes = [len(side.cause_terms) + len(side.action_terms) for side in (first, second)]
    is_one_length = max(sizes) - min(sizes) <= _MOST_TERMS_APART + min(sizes) // 10
    is_short = first.short and second.short
    may_be_a_copy = is_one_length and (is_short or likeness >= _ONE_TOPIC)
    one, other = (read(side.body) if may_be_a_copy else () for side in (first, second))
    if first.body == second.body or (may_be_a_copy and () != wording(first.body) == wording(second.body)):
        return _by_titles(first, second, likeness)
    places = changed_places(one, other)
    cancel_out = is_short and is_double_negative(first.body, second.body)
    if cancel_out or _are_separate_items(first, second, one, other, places):
        return Verdict("unrelated", "", 0)
    is_one_place = bool(places) and len(one) > len(places) and places[-1] - places[0] < 2
    frame = tuple("" if place in places else word.text for place, word in enumerate(one)) if is_one_place else ()
    if found := _conflict(first, second, likeness) or _rival_decisions(first, second):
        return Verdict("conflict", found.reason, likeness, frame=frame)
    is_near_copy = may_be_a_copy and _differ_by_a_typo(first.body, second.body)
    likeness = max(likeness, _LIKENESS_OF_A_NEAR_COPY) if is_near_copy else likeness
    if _are_rewordings(first, second, policy):
        reason = doubt(first, second) or _too_much_at_stake(first, second)
        reason = reason or (_one_sided_ban(first, second) if policy.trusts_shared_code else None)
        reason = reason or (_NEAR_COPY if is_near_copy else _sentence_with_a_typo(first, second))
        return Verdict("unsure" if reason else "same", reason or "", likeness, frame=frame)
    if frame and len(places) == 1:
        return Verdict("unsure", said_instead([one[places[0]]], [other[places[0]]]), likeness, frame=frame)
    if is_near_copy:
        return Verdict("unsure", _NEAR_COPY, likeness, frame=frame)
    least = max(policy.worth_a_look, _WORTH_A_LOOK_IF_SHORT if first.short or second.short else 0)
    return Verdict("unsure" if likeness >= least else "unrelated", "", likeness, frame=frame)


def _differ_by_a_typo(first: str, second: str) -> bool:
    """Whether they are not the same words, but differ only in a few characters, or in symbols and case."""
    one, other = (" ".join(wording(text)) for text in (first, second))
    most = min(_LONGEST_TYPO, len(one) // 4, len(other) // 4)
    # One letter makes "then" of "the", which the keys leave out.
    is_close = any(OSA.distance(*pair, score_cutoff=most) <= most for pair in ((one, other), (first, second)))
    return one != other and (is_close or re.sub(r"[\W_]", "", one).lower() == re.sub(r"[\W_]", "", other).lower())


def _sentence_with_a_typo(first: Profile, second: Profile) -> str | None:
    """The doubts read past punctuation and case, and a single letter is easily lost in a story that is told anew."""
    ours, theirs = ({side.title, *statements(side.body)} for side in (first, second))
    pairs = ((one, other) for one in ours - theirs for other in theirs - ours if abs(len(one) - len(other)) < 20)
    return _NEAR_COPY if any(_differ_by_a_typo(*pair) for pair in pairs) else None


def _by_titles(first: Profile, second: Profile, likeness: float) -> Verdict:
    titles = _own_title(first), _own_title(second)
    if not all(titles) or wording(titles[0]) == wording(titles[1]):
        return Verdict("same", "the same words", likeness, plain=True)
    # Under a title of its own, a few words may be said of anything.
    reason = title_doubt(first, second) or _sentence_with_a_typo(first, second)
    reason = reason or ("the same words, under different titles" if first.short else None)
    return Verdict("unsure" if reason else "same", reason or "the same words, under different titles", likeness)


def _own_title(said: Profile) -> str:
    """Not one that is only the first words of the text, as `add` makes up."""
    opening = plain(said.title).rstrip("…")
    return "" if any(plain(part).startswith(opening) for part in (said.cause, said.action)) else said.title


def _are_separate_items(first: Profile, second: Profile, one: Words, other: Words, places: list[int]) -> bool:
    """Two items of a series, or the two halves of a pair such as "open" and "close"."""
    if not places or first.action or second.action:
        return False
    if first.short and len(places) == 1 and are_complements(one[places[0]], other[places[0]]):
        return True
    is_dated_report = bool(first.date and second.date) and (": " in first.cause or tells_of_the_past(one))
    is_record = is_dated_report or any(side[0].text.startswith("[") for side in (one, other))
    is_serial_at = [is_serial(one, place) and is_serial(other, place) for place in places]
    is_value_at = (is_value(one, place) and is_value(other, place) for place in places)
    return all(
        serial or ((is_record or any(is_serial_at)) and value)
        for serial, value in zip(is_serial_at, is_value_at, strict=True)
    )


def _conflict(first: Profile, second: Profile, likeness: float) -> Contradiction | None:
    ours, theirs = (statements(side.action or side.cause)[:_MOST_SENTENCES] for side in (first, second))
    if likeness < _ONE_TOPIC and max(len(ours), len(theirs)) > _MOST_SENTENCES_OF_A_RULE:
        return None
    own, others = [said for said in ours if said not in theirs], [said for said in theirs if said not in ours]
    found = [found for one in own for other in others if (found := contradiction(one, other))]
    if not found or any(said.lstrip().startswith(("[", "|")) for said in own + others):
        return None
    # Where the rest differs too, the two sentences may each be about their own case.
    is_only_difference = len(found) >= min(len(own), len(others))
    if found[0].kind == "negation" and first.action:
        return found[0]
    return found[0] if is_only_difference and not _are_titled_apart(first, second) else None


def _rival_decisions(first: Profile, second: Profile) -> Contradiction | None:
    """Two decisions that fill one place differently, whatever reasons they give."""
    if not (first.is_decision and second.is_decision):
        return None
    chosen = (statements(side.action or side.title or side.cause) for side in (first, second))
    one, other = (read(claim(said[0])) if said else () for said in chosen)
    places = changed_places(one, other)
    if len(places) != 1 or places == [0] or is_serial(one, places[0]):
        return None
    ours, theirs = one[places[0]], other[places[0]]
    # Titles such as "Use npm" and "Use pnpm" only repeat the choice.
    if _are_titled_apart(first, second) and ours.text not in (word.text for word in read(first.title)):
        return None
    return Contradiction("value", f"they decide differently: {ours.text} / {theirs.text}")


def _are_titled_apart(first: Profile, second: Profile) -> bool:
    return name_different_cases([_own_title(first)], [_own_title(second)])


def _are_rewordings(first: Profile, second: Profile, policy: Policy) -> bool:
    """Whether both tell a story and give advice, and share enough of each. `doubt` still has to find nothing."""
    if not policy.trusts_rewordings or first.short or second.short or not (first.action and second.action):
        return False
    advice = overlap(first.action_terms, second.action_terms)
    if not are_independent(first, second):
        return advice >= _SAME_ADVICE
    is_alike = overlap(first.terms, second.terms) >= _SAME_LESSON_ELSEWHERE and advice >= _SAME_ADVICE_ELSEWHERE
    return policy.trusts_shared_code and is_alike and bool(identifiers(first.action) & identifiers(second.action))


def _one_sided_ban(first: Profile, second: Profile) -> str | None:
    """Two projects may name the same code, one to recommend it and the other to say where it must not go."""
    shared = identifiers(first.action) & identifiers(second.action)

    def stance(advice: str) -> tuple[bool, set[str]]:
        bans = [said for said in statements(advice) if is_negated(blank_code(said).replace("to avoid", ""))]
        removals = [said for said in statements(advice) if _REMOVAL.match(said)]
        return bool(bans), shared & identifiers(" ".join(bans + removals))

    return "one forbids something, and the other does not" if stance(first.action) != stance(second.action) else None


def _too_much_at_stake(first: Profile, second: Profile) -> str | None:
    if first.is_decision or second.is_decision:
        return "a decision in other words may be another decision"
    return "it has a code block" if first.has_code or second.has_code else None
