"""What an entry advises, and what it speaks against. The cues are English; `statements` covers other languages."""

import re
from itertools import pairwise
from typing import NamedTuple

from memsearch.similarity.profiles import Profile
from memsearch.similarity.sentences import sentences, without_code
from memsearch.similarity.terms import identifiers, terms, words
from memsearch.text.credentials import mask
from memsearch.text.markup import CODE_SPAN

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
    for sentence in sentences(mask(profile.cause)):
        if _FAULT.search(without_code(sentence)):
            faults.append(sentence)
        elif profile.action:
            faults += _split(sentence)[1]
    for sentence in sentences(mask(profile.action or profile.cause)):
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
    for turn in _TURN.finditer(without_code(sentence)):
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
        for (one, left), (other, right) in pairwise((word, terms(word)) for word in words(clause)):
            if left and right:
                found[Subject(f"{left[-1]} {right[0]}", False)] = f"{one} {other}"
    return found
