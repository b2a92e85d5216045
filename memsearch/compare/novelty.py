"""Whether a sentence says something that another text does not."""

import re
from collections.abc import Sequence

from memsearch.compare.contradiction import claim, is_negated
from memsearch.compare.profiles import EVERYDAY_TERMS
from memsearch.compare.wording import read, unmatched, wording
from memsearch.text.markup import CODE_SPAN
from memsearch.text.terms import identifiers, numbers, terms

_LIMIT = re.compile(r"(?i)\b(?:except|unless|only (?:if|when|on|in|for|after)|but (?:not|never))\b[^,;.]*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_FLAG = re.compile(r"(?<![^\s`(])--?[A-Za-z][\w-]*")
_NEW_SHARE = 0.6
_FEWEST_NEW_TERMS = 4
_KEPT_SHARE = 0.7


def adds_something(known: str, sentence: str) -> bool:
    own, said = set(terms(sentence)), set(terms(known))
    new = own - said
    share = _NEW_SHARE if len(new) >= _FEWEST_NEW_TERMS else 1.0
    is_new_point = bool(new) and len(new) >= share * len(own)
    has_new_limit = any(new.intersection(terms(limit)) for limit in _LIMIT.findall(sentence))
    return is_new_point or has_new_limit or bool(_new_details(known, sentence))


def says_all_of(sentence: str, other: str) -> bool:
    """Whether the sentence has most of the other's words, and misses none of its details."""
    own = set(terms(other))
    if not own or len(own.intersection(terms(sentence))) < _KEPT_SHARE * len(own):
        return False
    return all(span[2] in sentence for span in CODE_SPAN.finditer(other)) and not adds_something(sentence, other)


def adds_advice(advice: Sequence[str], known: str, sentence: str) -> bool:
    """Advice is never dropped for being mostly said: one telling word is enough, and so is a ban that is new."""
    if wording(sentence) in map(wording, advice):
        return False
    unsaid = {term for word in unmatched(read(sentence), read(known))[0] for term in terms(word.text)}
    is_new_ban = is_negated(claim(sentence)) and not any(map(is_negated, advice))
    return is_new_ban or adds_something(known, sentence) or bool(unsaid - set(terms(known)) - EVERYDAY_TERMS)


def _new_details(known: str, sentence: str) -> set[str]:
    """The identifiers, flags, proper names and numbers that only the sentence has."""
    lowered = known.lower()
    names = {name for name in (*identifiers(sentence), *_NAME.findall(sentence)) if name.lower() not in lowered}
    return names | (set(_FLAG.findall(sentence)) - set(_FLAG.findall(known))) | (numbers(sentence) - numbers(known))
