"""Tell a correction from a repeat. A correction copies the entry that it corrects, so likeness cannot."""

import re
from collections.abc import Iterator
from itertools import product

from rapidfuzz.distance import Indel

from memsearch.similarity.profiles import Profile
from memsearch.similarity.sentences import sentences
from memsearch.similarity.stance import forbidden_advice, objection, stance
from memsearch.similarity.statements import (
    contradiction,
    has_negation,
    opposite_words,
    retouch,
    substitution,
)
from memsearch.similarity.terms import numbers, terms
from memsearch.text.credentials import mask

_CORRECTING = re.compile(
    r"(?i)\b(?:correction|corrects|supersedes|reverted|no longer|(?:was|is) (?:wrong|a mistake)"
    r"|(?:previous|earlier|old) (?:advice|entry|fix|lesson|note|rule))\b"
)
_MOST_SENTENCES = 60
_SAME_STATEMENT = 0.6
_LONGEST_TERSE = 50
_SAME_ADVICE = 0.45
_FEWEST_TERMS_AGREED = 5
_REPLACING = ("instead of", "rather than")


def conflict(first: Profile, second: Profile) -> str | None:
    """Why two look-alike entries cannot both be followed, in words for a person. Credentials in it are masked."""
    return contradicting_statement(first, second) or _opposed_advice(first, second)


def contradicting_statement(first: Profile, second: Profile) -> str | None:
    """The surer half of `conflict`: two sentences that match but for a negation, a value, an opposite or an order."""
    for one, other in _matching_sentences(_advice(first), _advice(second)):
        if found := contradiction(one, other):
            return found.reason
    # A number in the story behind the advice is incidental, but a denial of that story is not.
    for one, other in _matching_sentences(first.text, second.text):
        if (found := contradiction(one, other)) and not found.in_value:
            return found.reason
    return None


def doubt(first: Profile, second: Profile) -> str | None:
    """A sign, too weak for `conflict`, that two look-alikes differ. A pass should not act alone on such a pair."""
    if bool(_CORRECTING.search(first.text)) != bool(_CORRECTING.search(second.text)):
        return "one reads like a correction"
    advice = _advice(first), _advice(second)
    values = numbers(advice[0]), numbers(advice[1])
    if values[0] - values[1] and values[1] - values[0]:
        return "their advice has different numbers"
    if opposites := opposite_words(*advice):
        return f'one says "{opposites[0]}" and the other "{opposites[1]}"'
    for one, other in _matching_sentences(*advice):
        if has_negation(one) != has_negation(other):
            return "only one has a negation in its advice"
        if swapped := substitution(one, other):
            return f'one says "{swapped[0]}" where the other says "{swapped[1]}"'
    for one, other in _matching_sentences(first.text, second.text):
        if found := contradiction(one, other):
            return found.reason
    if changed := _retouched(first, second):
        return changed
    one_stance, other_stance = stance(first), stance(second)
    if disputed := objection(one_stance, other_stance) or objection(other_stance, one_stance):
        return f"one may find fault with the other's advice ({disputed[1]})"
    if practice := forbidden_advice(one_stance, other_stance) or forbidden_advice(other_stance, one_stance):
        return f"one may advise what the other rules out ({practice})"
    return None


def _retouched(first: Profile, second: Profile) -> str | None:
    """A retelling changes words all over. Whoever copies an entry and changes a word or two is correcting it."""
    own, others = _unshared_sentences(*(f"{profile.cause}\n\n{profile.action}" for profile in (first, second)))
    # With more changes it may be the same story of another place, and only the advice has to hold.
    is_copy = min(len(own), len(others)) <= 1
    if not own and not others:
        return _retitled(first, second)
    if not is_copy:
        own, others = _unshared_sentences(_advice(first), _advice(second))
    for one, other in product(own, others):
        if changed := retouch(one, other, places=2 if is_copy else 1):
            return (
                f'one says "{changed[0]}" where the other says "{changed[1]}"'
                if all(changed)
                else f'only one says "{max(changed)}"'
            )
    return None


def _retitled(first: Profile, second: Profile) -> str | None:
    """One text under "... in staging" and "... in production" is two facts. Titles are often reworded more freely."""
    changed = retouch(first.title, second.title, places=1)
    if changed and all(len(side.split()) == 1 for side in changed):
        return f'one title says "{changed[0]}" where the other says "{changed[1]}"'
    return None


def _opposed_advice(first: Profile, second: Profile) -> str | None:
    one, other = stance(first), stance(second)
    if _overlap(_advice_terms(first), _advice_terms(second)) < _SAME_ADVICE:
        for found in (objection(one, other), objection(other, one)):
            if found and found[0].in_code:
                return f"one advises `{found[1]}`, which the other finds fault with"
    practice = forbidden_advice(one, other) or forbidden_advice(other, one)
    if not practice:
        return None
    # Two entries that give much the same advice may both name the practice that it replaces.
    agree = len(one.advice_terms & other.advice_terms) >= _FEWEST_TERMS_AGREED
    is_only_replaced = any(
        f"{cue} {practice}" in " ".join(_advice(p).split()) for p in (first, second) for cue in _REPLACING
    )
    return None if agree and is_only_replaced else f"one advises what the other rules out: {practice}"


def _advice(profile: Profile) -> str:
    return mask(profile.action or profile.cause)


def _advice_terms(profile: Profile) -> set[str]:
    return set(profile.action_terms or profile.cause_terms)


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


def _matching_sentences(first: str, second: str) -> Iterator[tuple[str, str]]:
    """Pairs of sentences that are nearly the same, leaving out those that both texts have."""
    own, others = ([(said, set(terms(said))) for said in side] for side in _unshared_sentences(first, second))
    for (one, one_terms), (other, other_terms) in product(own, others):
        shares_terms = len(one_terms ^ other_terms) <= 2 or _overlap(one_terms, other_terms) >= _SAME_STATEMENT
        # One word may be most of a terse sentence's terms, as "MySQL" or a Korean verb is.
        is_terse = max(len(one), len(other)) <= _LONGEST_TERSE
        if shares_terms or (is_terse and Indel.normalized_similarity(one, other) >= _SAME_STATEMENT):
            yield one, other


def _unshared_sentences(first: str, second: str) -> tuple[list[str], list[str]]:
    ours, theirs = (sentences(mask(text))[:_MOST_SENTENCES] for text in (first, second))
    return [said for said in ours if said not in theirs], [said for said in theirs if said not in ours]
