"""Whether two projects learned opposite things.

Projects word one lesson so differently that the signs which serve within a file mostly mislead here. So a conflict is
reported only when two sentences of advice can be set against each other.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from memsearch.distill.gist import NEGATION, Gist, gist
from memsearch.distill.votes import Vote
from memsearch.similarity.profiles import Profile
from memsearch.similarity.sentences import sentences, without_code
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
_END_OF_ADVICE = re.compile(r"(?i); | [—–-] |,? (?:because|since|so that)\b|, (?:as|so|use|prefer)\b")
_OPENING_BAN = re.compile(r"(?i)\W*(?:never|do not|don['’]?t)\b")
_MOST_SENTENCES = 6
_OPPONENTS_TRIED = 8
_SAME_PRACTICE = 0.8
_SAME_SENTENCE = 0.4


def flat_denials(votes: Sequence[Vote]) -> Iterator[tuple[Vote, Vote]]:
    """Pairs of which one bans just what the other advises, however little else they share."""
    banning, advising = defaultdict[Gist, list[Vote]](list), defaultdict[Gist, list[Vote]](list)
    clauses = [
        (clause, tuple(terms(clause)[-2:]), vote)
        for vote in votes
        if vote.advises
        for clause in map(_clause, _advice(vote.profile))
    ]
    # The gist is slow to take, and few clauses even end as some ban does.
    endings = {ending for clause, ending, _ in clauses if _OPENING_BAN.match(clause)}
    endings &= {ending for clause, ending, _ in clauses if not _OPENING_BAN.match(clause)}
    for clause, ending, vote in clauses:
        if ending not in endings:
            continue
        if _OPENING_BAN.match(clause):
            banning[gist(clause)].append(vote)
        else:
            advising[NEGATION, *gist(clause)].append(vote)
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
    end = _END_OF_ADVICE.search(without_code(sentence))
    return sentence[: end.start()] if end else sentence


def _banned_practice(banning: str, advising: str) -> str | None:
    ban = _BAN.search(plain(banning))
    if not ban or _RESERVATION.search(advising):
        return None
    practice, advised = set(terms(ban["practice"])), set(terms(advising))
    shared = len(practice & advised)
    is_same = shared >= max(2, _SAME_PRACTICE * len(practice), _SAME_SENTENCE * len(advised))
    return ban["practice"].strip(" .") if is_same else None
