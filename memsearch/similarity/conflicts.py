"""Tell a correction from a repeat. A correction copies the entry that it corrects, so likeness cannot."""

import re
from itertools import product

from memsearch.similarity.profiles import Profile
from memsearch.similarity.sentences import sentences
from memsearch.similarity.statements import contradiction
from memsearch.similarity.terms import identifiers, spellings, terms
from memsearch.text.credentials import mask

_MOST_SENTENCES = 40


def conflict(first: Profile, second: Profile) -> str | None:
    """Why two look-alike entries cannot both be followed, in words for a person. Credentials in it are masked."""
    return _contradicting_sentences(first, second)


def _contradicting_sentences(first: Profile, second: Profile) -> str | None:
    ours, theirs = (dict.fromkeys(sentences(mask(profile.text))[:_MOST_SENTENCES]) for profile in (first, second))
    own = [(sentence, set(terms(sentence))) for sentence in ours if sentence not in theirs]
    others = [(sentence, set(terms(sentence))) for sentence in theirs if sentence not in ours]
    for (one, one_terms), (other, other_terms) in product(own, others):
        if len(one_terms ^ other_terms) <= 8 and (reason := contradiction(one, other)):
            return reason
    return None
