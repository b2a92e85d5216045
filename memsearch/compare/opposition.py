"""Whether two projects learned opposite things.

Projects word one lesson so differently that the signs which serve within a file mostly mislead here. So a conflict is
reported only when two sentences of advice can be set against each other.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from memsearch.compare.profiles import Profile
from memsearch.compare.statements import contradiction, wording
from memsearch.text.markup import CODE_SPAN, plain
from memsearch.text.sentences import blank_code, sentences
from memsearch.text.terms import terms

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

_BAN = re.compile(
    r"(?i)(?:^|[:,;] )\W*(?:never|do not|don['’]t|avoid|no)\b(?P<practice>[^,;:—]*?)(?:[,;:—]|\. |$| because\b)"
)
_RESERVATION = re.compile(
    r"(?i)\b(?:no|not|never|avoid\w*|instead|rather|without|replac\w+|remov\w+|over|only|unless|little|few|sparingly)\b"
    r"|n['’]t\b"
)
_END_OF_ADVICE = re.compile(r"(?i); | [—–-] |,? (?:because|since|so that)\b|, (?:as|so|use|prefer)\b")
_OPENING_BAN = re.compile(r"(?i)\W*(?:never|do not|don['’]?t)\b")
_MOST_SENTENCES = 6
_OPPONENTS_TRIED = 8
_SAME_PRACTICE = 0.8
_SAME_SENTENCE = 0.4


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


def denial_pairs(profiles: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """Pairs of which one bans just what the other advises, however little else they share."""
    banning, advising = defaultdict[Gist, list[int]](list), defaultdict[Gist, list[int]](list)
    clauses = [
        (clause, tuple(terms(clause)[-2:]), place)
        for place, profile in enumerate(profiles)
        for clause in map(_clause, _advice(profile))
    ]
    # The gist is slow to take, and few clauses even end as some ban does.
    endings = {ending for clause, ending, _ in clauses if _OPENING_BAN.match(clause)}
    endings &= {ending for clause, ending, _ in clauses if not _OPENING_BAN.match(clause)}
    for clause, ending, place in clauses:
        if ending not in endings:
            continue
        if _OPENING_BAN.match(clause):
            banning[gist(clause)].append(place)
        else:
            advising[NEGATION, *gist(clause)].append(place)
    for ban, against in banning.items():
        for side, others in ((against, advising[ban]), (advising[ban], against)):
            yield from product(side, others[:_OPPONENTS_TRIED])


def opposition(first: Profile, second: Profile) -> str | None:
    ours, theirs = _advice(first), _advice(second)
    for one, other in product(ours, theirs):
        if one in theirs or other in ours:
            continue
        if found := contradiction(one, other) or contradiction(_clause(one), _clause(other)):
            return found.reason
        if practice := _banned_practice(one, other) or _banned_practice(other, one):
            return f"one advises what the other rules out: {practice}"
    return None


def _advice(profile: Profile) -> list[str]:
    return sentences(profile.action or profile.cause)[:_MOST_SENTENCES]


def _clause(sentence: str) -> str:
    """What to do, without the reason or the alternative."""
    end = _END_OF_ADVICE.search(blank_code(sentence))
    return sentence[: end.start()] if end else sentence


def _banned_practice(banning: str, advising: str) -> str | None:
    ban = _BAN.search(plain(banning))
    if not ban or _RESERVATION.search(advising):
        return None
    practice, advised = set(terms(ban["practice"])), set(terms(advising))
    shared = len(practice & advised)
    is_same = shared >= max(2, _SAME_PRACTICE * len(practice), _SAME_SENTENCE * len(advised))
    return ban["practice"].strip(" .") if is_same else None
