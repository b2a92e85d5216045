"""Tell a correction from a repeat. A correction copies the entry that it corrects, so likeness cannot."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from rapidfuzz.distance import Indel

from memsearch.compare.profiles import Profile, statements
from memsearch.compare.statements import contradiction, has_negation, opposite_words, retouch, substitution
from memsearch.text.credentials import mask
from memsearch.text.markup import CODE_SPAN
from memsearch.text.sentences import blank_code
from memsearch.text.terms import identifiers, numbers, terms, whole_words

# Code is blanked to X's before these are searched. "And" before code only lengthens a list.
_CLAUSE_END = r"[,;:] |\.$|$| (?:because|since|as|so|but|and(?! X{3}))\b"
_PHRASE_END = rf"{_CLAUSE_END}| (?:with|when|by|in|for|if|inside|to)\b"
# A ban keeps its conditions: "never push to main" allows pushing. A purpose, as in "to avoid X", bans nothing.
_TURN = re.compile(
    r"\b(?:(?P<purpose>(?:to|and|which|this) avoids?|avoiding|prevent\w*|reduc\w+|eliminat\w+|without|remov\w+)"
    r"|(?P<ban>never|(?:do|must|should) not|(?:do|should)n['’]t|no longer)"
    r"|instead of|rather than|(?:faster|better|safer|cheaper|simpler|more \w+) than|(?<=, )not|avoid|replace|stop)\b"
    rf"(?P<object>.*?)(?(ban)(?={_CLAUSE_END})|(?={_PHRASE_END}))",
    re.IGNORECASE,
)
_FAULT = re.compile(
    r"\b(?:however|insufficient|not (?:enough|sufficient|safe|the same)|unsafe|insecure|dangerous|anti-?pattern"
    r"|fragile|(?:does|did)(?: not|n't) (?:work|help)|fail(?:s|ed)|breaks|broke|leaks?|bypass\w*|wrong|incorrect\w*"
    r"|deprecated|forbidden|mistake|inadvertently|backfire\w*|attackers?|vulnerable|exploit\w*)\b",
    re.IGNORECASE,
)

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


class Subject(NamedTuple):
    """`key` is equal for two mentions of one thing."""

    key: str
    in_code: bool


class Stance(NamedTuple):
    """`advised` and `opposed` map each subject to its spelling. `refusals` are the practices that it forbids."""

    advised: dict[Subject, str]
    opposed: dict[Subject, str]
    advice_terms: set[str]
    refusals: list[str]


def stance(profile: Profile) -> Stance:
    advice, refusals, faults = [], [], []
    for sentence in statements(mask(profile.cause)):
        if _FAULT.search(blank_code(sentence)):
            faults.append(sentence)
        elif profile.action:
            faults += _split(sentence)[1]
    for sentence in statements(mask(profile.action or profile.cause)):
        if profile.action or sentence not in faults:
            advised, refused = _split(sentence)
            advice += advised
            refusals += refused
    return Stance(_subjects(advice), _subjects(refusals + faults), set(terms("\n".join(advice))), refusals)


def objection(adviser: Stance, objector: Stance) -> tuple[Subject, str] | None:
    """Something that one entry only advises and the other only opposes, names from code first."""
    found = [
        (subject, spelling)
        for subject, spelling in adviser.advised.items()
        if subject in objector.opposed and subject not in objector.advised and subject not in adviser.opposed
    ]
    return max(found, key=lambda pair: pair[0].in_code, default=None)


def forbidden_advice(adviser: Stance, objector: Stance) -> str | None:
    """A practice that one entry forbids outright, and that the other advises in much the same words."""
    also_refused = set(terms("\n".join(adviser.refusals)))
    # "Never ship without tests" asks for tests, and rules out nothing that another entry could advise.
    for refusal in (refusal for refusal in objector.refusals if " without " not in refusal):
        practice = set(terms(refusal))
        disputed = (practice & adviser.advice_terms) - objector.advice_terms - also_refused
        if disputed and len(practice & adviser.advice_terms - also_refused) >= 0.75 * len(practice):
            return refusal.strip()
    return None


def _split(sentence: str) -> tuple[list[str], list[str]]:
    """The stretches of a sentence that advise, and those that refuse."""
    advised, refused, position = [], [], 0
    for turn in _TURN.finditer(blank_code(sentence)):
        advised.append(sentence[position : turn.start()])
        if not turn["purpose"]:
            refused.append(sentence[slice(*turn.span("object"))])
        position = turn.end()
    return [*advised, sentence[position:]], refused


def _subjects(stretches: list[str]) -> dict[Subject, str]:
    """Names from code, by their last part, and pairs of adjacent words."""
    text = "; ".join(stretches)
    found = {Subject(name.rpartition(".")[2].lower(), True): name for name in sorted(identifiers(text)) if terms(name)}
    for span in CODE_SPAN.finditer(text):
        found |= {Subject(pair, True): pair for pair in re.findall(r"\b(?=(\w+ \w+))", span[2])}
    for clause in re.split(r"[,;:.()]", CODE_SPAN.sub(";", text)):
        for (one, left), (other, right) in pairwise((word, terms(word)) for word in whole_words(clause)):
            if left and right:
                found[Subject(f"{left[-1]} {right[0]}", False)] = f"{one} {other}"
    return found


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
    ours, theirs = (statements(mask(text))[:_MOST_SENTENCES] for text in (first, second))
    return [said for said in ours if said not in theirs], [said for said in theirs if said not in ours]
