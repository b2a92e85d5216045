"""A statement less its turns of phrase. Only listed words are interchangeable: any other may be a name or a value."""

import re

from memsearch.similarity.profiles import Profile
from memsearch.similarity.statements import wording
from memsearch.text.markup import CODE_SPAN, plain

Gist = tuple[str, ...]

NEGATION = "not"
_REASON = "because"
# Taking a gist is slow, and no turn of phrase changes more terms than this.
_MOST_TERMS_APART = 6
_CLAUSE_START = r"(?:^|(?<=[.;:,] )|(?<=\n))"
_PLAINER = {
    r"\b(?:since|because)\b": _REASON,
    r"\brather than\b": "instead of",
    r"\bso that\b": "so",
    r"\bin order to\b": "to",
    r"\b(?:should|(?:needs?|has|have) to)\b": "must",
    r"\bmust always\b": "must",
    r"\b(?:must have|needs?)(?= an? )": "need",
    r"\bmust never\b": "must not",
    rf"{_CLAUSE_START}(?:you )?(?:never|(?:do|must) not(?: ever)?|don['’]?t(?: ever)?)\b": NEGATION,
    rf"{_CLAUSE_START}(?:(?:always|you must|(?:make sure|be sure|remember) to) )+": "",
}
_REWRITES = [(re.compile(rf"{CODE_SPAN.pattern}|(?P<turn>{turn})", re.I), to) for turn, to in _PLAINER.items()]
_LOOSE_IN_A_REASON = frozenset({"any", "each", "every", "that", "just", "simply", "really"})
# A vowel is asked for, since "https" is no plural.
_PLURAL = re.compile(r"(?=[a-z]*[aeiou])([a-z]{2,}[a-rt-z])s")


def gist(text: str) -> Gist:
    """The advice is kept word for word. The reason that follows it may also differ in number."""
    for pattern, plainer in _REWRITES:
        text = _rewritten(text, pattern, plainer)
    words = tuple(filter(None, wording(text)))
    start = words.index(_REASON) if _REASON in words else len(words)
    reason = (_singular(word) for word in words[start:] if word not in _LOOSE_IN_A_REASON)
    return (*words[:start], *reason)


def say_the_same(first: Profile, second: Profile) -> bool:
    if len(set(first.terms) ^ set(second.terms)) > _MOST_TERMS_APART:
        return False
    return wording(first.text) == wording(second.text) or _said(first) == _said(second)


def only_opens(title: str, text: str) -> bool:
    """Whether the title is just the text's first words, as one that `add` makes up is."""
    return plain(text).startswith(plain(title).rstrip("…"))


def _said(profile: Profile) -> tuple[Gist, list[str]]:
    body = f"{profile.cause}\n\n{profile.action}".strip()
    text = body if only_opens(profile.title, profile.action or profile.cause) else profile.text
    return gist(text), [span[2] for span in CODE_SPAN.finditer(text)]


def _rewritten(text: str, pattern: re.Pattern[str], plainer: str) -> str:
    return pattern.sub(lambda found: plainer if found["turn"] else found[0], text)


def _singular(word: str) -> str:
    plural = _PLURAL.fullmatch(word)
    return plural[1] if plural else word
