"""When two spellings are one word: British and American, two inflections, or a word and its typo."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA, Prefix

from memsearch.text.english import BASE_FORMS, word_set

_AMERICAN = [
    (re.compile(british), american)
    for british, american in {
        r"(?<=\w{3})([iy])s(?=e[sdr]?$|ers$|ing$|ations?$|able$)": r"\1z",
        r"(?<=\w{3})our(?=s?$|ed$|ing$|ite|abl|al$|ful$|hood)": "or",
        r"(?<=\w[aeioun][tb])re(?=s?$)": "er",
        r"(?<=\w{3}e)ll(?=ed$|ing$|ers?$)": "l",
        r"(?<=\w{2}log)ue(?=s?$)": "",
        r"^(licen|defen|offen)c(?=e)": r"\1s",
        r"^artefact": "artifact",
        r"^grey": "gray",
        r"^programme(?=s?$)": "program",
        r"^(judg|acknowledg)ement": r"\1ment",
        r"^whilst$": "while",
    }.items()
]
_AGREEING = {"are": "is", "were": "was", "has": "have", "does": "do", "goes": "go"}
# They end like an inflection of another word, and are none.
_UNINFLECTED = word_set("""
    news https its his goods means cors ios string thing during evening morning nothing ceiling need feed seed speed
""")
# Real words that are one slip of the finger from another real word.
_NO_TYPOS = word_set("""
    assert asset cache catch case cast cause casual causal compete complete compute compile comply complaint compliant
    complement compliment confirm conform contact contract conserve converse crate create decide decode desert dessert
    diary dairy except excerpt exist exit expert export field file fill free freeze hand handle hoist host later latter
    lean learn like link locale local lose loose loss make mark mask memoize memorize miss misuse openai openapi pace
    pack parens parent persona person phase phrase pick pickle plan plane preclude prelude present preset quiet quite
    reaction redaction reduction refuse reuse relay rely reply replay remainder reminder retire retry scrap scrape see
    seed seek sever server sign singe silver sliver stand strand start state store story string strip stripe take talk
    thorough though through tilde tile tilt title trace track tracer tracker trail trial tune turn unblock unlock unite
    untie wake walk weigh weight realpath relpath
""")
_SHORTEST_WITH_A_TYPO = 5
_SHORTEST_WITH_A_WRONG_LETTER = 7


@lru_cache(maxsize=1 << 16)
def american(word: str) -> str:
    """It only has to give both spellings the same result, so "otherwise" may become "otherwize"."""
    for british, replacement in _AMERICAN:
        word = british.sub(replacement, word)
    return word


def are_one_word(one: str, other: str) -> bool:
    """For two different words in lower case."""
    return _are_inflections(one, other) or _is_typo(one, other)


def _are_inflections(one: str, other: str) -> bool:
    # The calling function is not the called one.
    if {one[-2:], other[-2:]} == {"ng", "ed"}:
        return False
    return not _plain_forms(one).isdisjoint(_plain_forms(other))


def _plain_forms(word: str) -> set[str]:
    """The word, and what it may be an inflection of."""
    forms = {word, _AGREEING.get(word) or BASE_FORMS.get(word, word)}
    ending = next((ending for ending in ("ing", "ed", "s") if word.endswith(ending)), None)
    if ending is None or word in _UNINFLECTED or word.endswith("ss"):
        return forms
    root = word.removesuffix(ending)
    if ending == "s":
        guesses = [root, re.sub(r"ie$", "y", root), re.sub(r"(?<=[sxzho])e$", "", root)]
    elif re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", root):
        # One short syllable would have doubled its last letter: "noted" is from "note", and not from "not".
        guesses = [f"{root}e"]
    else:
        guesses = [root, f"{root}e", re.sub(r"i$", "y", root), re.sub(r"(\w)\1$", r"\1", root)]
    return forms | {guess for guess in guesses if len(guess) > 2 and re.search("[aeiouy]", guess)}


def _is_typo(one: str, other: str) -> bool:
    """Two letters swapped, a letter doubled, or in a long word a letter dropped or a vowel mistaken.

    Never at the start or the end of a word, which is where languages put their negations. Turkish puts an m inside.
    """
    shorter, longer = sorted((one, other), key=len)
    place = Prefix.similarity(one, other)
    if len(longer) < _SHORTEST_WITH_A_TYPO or not 0 < place < len(shorter) or OSA.distance(one, other) != 1:
        return False
    if not (one + other).isascii() or (_plain_forms(one) & _NO_TYPOS and _plain_forms(other) & _NO_TYPOS):
        return False
    is_long = len(longer) >= _SHORTEST_WITH_A_WRONG_LETTER and place > 1
    if len(shorter) < len(longer):
        return (is_long and place < len(shorter) - 1 and longer[place] != "m") or longer[place] == longer[place - 1]
    is_vowel = {one[place], other[place]} <= set("aeiou") and 2 < place < len(one) - 2
    return sorted(one) == sorted(other) or (is_long and is_vowel)
