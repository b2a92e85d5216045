"""Whether two projects learned opposite things.

Projects word one lesson so differently that the signs which serve within a file mostly mislead here. So a conflict is
reported only when two sentences of advice can be set against each other.
"""

import re
from itertools import product

from memsearch.similarity.profiles import Profile
from memsearch.similarity.sentences import sentences
from memsearch.similarity.statements import contradiction
from memsearch.similarity.terms import terms
from memsearch.text.markup import plain

_BAN = re.compile(
    r"(?i)(?:^|[:,;] )\W*(?:never|do not|don['’]t|avoid|no)\b(?P<practice>[^,;:—]*?)(?:[,;:—]|\. |$| because\b)"
)
_RESERVATION = re.compile(
    r"(?i)\b(?:no|not|never|avoid\w*|instead|rather|without|replac\w+|remov\w+|over|only|unless|little|few|sparingly)\b"
    r"|n['’]t\b"
)
_MOST_SENTENCES = 6
_SAME_PRACTICE = 0.8
_SAME_SENTENCE = 0.4


def opposition(first: Profile, second: Profile) -> str | None:
    ours, theirs = (sentences(side.action or side.cause)[:_MOST_SENTENCES] for side in (first, second))
    for one, other in product(ours, theirs):
        if one in theirs or other in ours:
            continue
        if found := contradiction(one, other):
            return found.reason
        if practice := _banned_practice(one, other) or _banned_practice(other, one):
            return f"one advises what the other rules out: {practice}"
    return None


def _banned_practice(banning: str, advising: str) -> str | None:
    ban = _BAN.search(plain(banning))
    if not ban or _RESERVATION.search(advising):
        return None
    practice, advised = set(terms(ban["practice"])), set(terms(advising))
    shared = len(practice & advised)
    is_same = shared >= max(2, _SAME_PRACTICE * len(practice), _SAME_SENTENCE * len(advised))
    return ban["practice"].strip(" .") if is_same else None
