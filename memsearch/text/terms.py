"""Reduce text to terms: stems of content words, whole identifiers, and character pairs for unspaced scripts."""

import re
import sys
import unicodedata
from functools import lru_cache

from memsearch.text.markup import CODE_SPAN

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


STOP_WORDS = word_set("""
    a about across after again against all also although always am an and any are around as at be because been before
    being both but by can cannot could did do does doing don during each eg either else especially etc even ever every
    for from further had has have having he her here him his how however i ie if in inside instead into is isn it its
    itself just like may me might more most much must my need needs neither never no nor not of off often on once one
    only onto or other our out over own per rather really same shall she should simply since so some still such than
    that the their them then there therefore these they this those though through thus to too under unless until up
    upon us use used uses using very via was we were what when whenever where whether which while who whose why will
    with within without would yet you your doesn didn won wasn aren shouldn ll ve re
    au aux avec ce ces dans de des du elle en est et il la le les ne ou par pas pour que qui se sont sur un une
    ao com da das dos em na não nos os para por um uma el los las del con es
    auf bei das dem den der die ein eine für im ist mit nicht sind und von zu
""")

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W{UNSPACED}]+(?:[.-][^\W{UNSPACED}]+)*(?:\+\+|#(?!\w))?")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w|[A-Za-z]{2}\.[A-Za-z]|[+#]$")
_NUMBER = re.compile(r"v?\d+(?:\.\d+)*[a-z]{0,3}")
_SUFFIX = re.compile(
    r"(?:i[sz]ations?|i[sz](?:e[sdr]?|ing)|ations?|at(?:e[sd]?|ing|ors?)|ibility|ability|[ia]ble|ments?|ness|ions?"
    r"|ally|ings?|it(?:y|ies)|ie[sd]|ers?|ly|ed|es|al|(?<![su])s|e|y)$"
)
_SHORTEST_STEM = 3


def terms(text: str) -> list[str]:
    """In order, with repeats. `parseURL` gives "parseurl", and the stems of "parse" and "URL"."""
    return [term for word in words(text) for term in _terms_of(word)]


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def spellings(text: str) -> dict[str, str]:
    """For each term, the first word that gave it, to show to a person."""
    return {term: word for word in reversed(words(text)) for term in _terms_of(word)}


def identifiers(text: str) -> set[str]:
    """The names from code that the text mentions: words in code spans, and words spelt as only code is."""
    in_code = {word for span in CODE_SPAN.finditer(text) for word in words(span[2]) if len(word) > 1}
    named = in_code | {word for word in words(text) if _IDENTIFIER.search(word)}
    return {word for word in named if not _NUMBER.fullmatch(word) and not _UNSPACED_RUN.match(word)}


def numbers(text: str) -> set[str]:
    """Numbers with their units, and versions."""
    return {word for word in words(text.lower()) if _NUMBER.fullmatch(word)}


def stem(word: str) -> str:
    """Rough, English and lower case. It only has to bring forms of one word together."""
    suffix = _SUFFIX.search(word, _SHORTEST_STEM)
    root = word[: suffix.start()] if suffix else word
    return root[:-1] if len(root) > _SHORTEST_STEM and root[-1] == root[-2] else root


@lru_cache(maxsize=1 << 16)
def _terms_of(word: str) -> tuple[str, ...]:
    if _UNSPACED_RUN.match(word):
        found = [word[start : start + 2] for start in range(max(1, len(word) - 1))]
    elif _NUMBER.fullmatch(word.lower()):
        found = [word.lower()]
    else:
        parts = (part.lower() for part in _PART.findall(word))
        found = [stem(part) for part in parts if len(part) > 1 and part not in STOP_WORDS]
        if _IDENTIFIER.search(word) or (re.search(r"\d", word) and "-" not in word):
            found.append(word.lower())
    return tuple(map(sys.intern, found))
