"""Read a statement word for word, leaving out only what changes no meaning.

That is case, punctuation, markup, articles, a few turns of phrase, inflection, British or American spelling and a
plain typo. Code is compared as it stands.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA, Prefix

from memsearch.parsing.blocks import split_code
from memsearch.text.english import BASE_FORMS, word_set
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER
from memsearch.text.sentences import blank_code
from memsearch.text.words import UNSPACED, WORD_CHARACTER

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


class Word(NamedTuple):
    """A `literal` is code, a number, a path, a flag or a symbol. Any other word is in lower case."""

    text: str
    literal: bool = False
    capital: bool = False
    """Whether it was written with a capital inside a sentence, as a name is."""


Words = tuple[Word, ...]

_CHUNK = re.compile(rf"\[[ xX]\](?!\()|[{UNSPACED}]|[^\s{UNSPACED}—–、。।؟،「」『』«»“”„]+")
_PLAIN_WORDS = re.compile(rf"(?:(?={WORD_CHARACTER})[^\d_]|[-',;](?=[^\W\d_]))+")
_MIXED_CASE = re.compile(r"[a-z][A-Z]")
_EMPHASIS = re.compile(r"(?a)(?<![\w*/])(\*{1,3}|_)(?=[^\s/*._])([^*\n]{1,300}?)(?<=[^\s/*_])\1(?![\w*/])")
_ESCAPE = re.compile(r"\\(?=[`*_#<>\[\]|@])")
_ENGLISH_ONLY = word_set("""
    the and of to with is are for that this it not never always before after when from should must be by or use
""")
_LEAST_ENGLISH = 0.1
_ARTICLES = word_set("a an the please")
_FOREIGN_ARTICLES = word_set("le la les l el los las il lo gli der die das")
_IRREGULAR_NEGATIONS = {"can't": "can", "cannot": "can", "won't": "will", "dont": "do"}
_CONTRACTIONS = {"'re": "are", "'ve": "have", "'ll": "will", "it's": "is", "that's": "is", "there's": "is"}
_PHRASES = {
    ("since",): "because",
    ("each",): "every",
    ("rather", "than"): "instead of",
    ("so", "that"): "so",
    ("in", "order", "to"): "to",
    ("must", "always"): "must",
    ("must", "never"): "must not",
    ("should", "always"): "should",
    ("should", "never"): "should not",
}
# Only at the start of a clause: "do not always retry" is not "never retry".
_OPENINGS = {
    ("never",): "not",
    ("do", "not"): "not",
    ("not", "ever"): "not",
    ("always",): "",
    ("make", "sure", "to"): "",
    ("be", "sure", "to"): "",
    ("remember", "to"): "",
}
_FIRST_WORDS = {phrase[0] for phrase in (*_PHRASES, *_OPENINGS)}
_FRONTED = re.compile(r"(?i)(?:because|since|when|whenever|if|unless|before|after|while|in|on|for|during) [^,;:]+, ")


def wording(text: str) -> tuple[str, ...]:
    """A key, equal for plain copies. `is_repeat` also allows for inflection and typos, which no key can."""
    return tuple(word.text for word in read(text))


@lru_cache(maxsize=1 << 14)
def read(text: str) -> Words:
    found: list[Word] = []
    for passage in split_code(unicodedata.normalize("NFKC", text).replace("’", "'")):
        if passage.is_code:
            found += (Word(line.rstrip(), literal=True) for line in passage.code.split("\n") if line.strip())
        else:
            found += _of_prose(passage.text)
    articles = _ARTICLES if is_english(text) else _ARTICLES | _FOREIGN_ARTICLES
    return tuple(word for place, word in enumerate(found) if not _is_article(found, place, articles))


def is_english(text: str) -> bool:
    prose = CODE_SPAN.sub("", text).lower().split()
    return sum(word in _ENGLISH_ONLY for word in prose) > len(prose) * _LEAST_ENGLISH


def is_repeat(first: Words, second: Words) -> bool:
    if len(first) != len(second):
        return False
    changed = [(one, other) for one, other in zip(first, second, strict=True) if one.text != other.text]
    return all(is_same_word(one, other) for one, other in changed)


def is_same_word(one: Word, other: Word) -> bool:
    if one.literal and other.literal:
        return one.text == other.text
    if one.literal or other.literal:
        return american(one.text.lower()) == american(other.text.lower())
    # Windows is no window, and Rails no rail.
    may_inflect = one.capital == other.capital
    return one.text == other.text or (may_inflect and are_one_word(one.text, other.text))


def with_clause_last(sentence: str) -> str:
    """From "If it sticks, oil it", "oil it, if it sticks". With more commas, the clause's reach is unclear."""
    fronted = _FRONTED.match(sentence)
    if not fronted or re.search("[,;:] ", rest := sentence[fronted.end() :]):
        return sentence
    return f"{rest.rstrip('.!')}, {fronted[0][0].lower()}{fronted[0][1:-2]}."


def _of_prose(text: str) -> Iterator[Word]:
    text = _ESCAPE.sub("", LINK.sub(r"\g<label> \g<target>", text))
    lines = []
    for line in text.split("\n"):
        # A step's number and a bullet's depth say what belongs where.
        if marker := LIST_MARKER.match(line):
            depth = "↳" * min(3, (len(line) - len(line.lstrip()) + 1) // 2)
            line = f"; {depth} {marker[0].strip(' -*+•.)')} ; {line[marker.end() :]}"
        lines.append(line)
    pieces = CODE_SPAN.split(_without_emphasis(" ".join(lines)))
    clause: list[Word] = []
    for place, piece in enumerate(pieces):
        if place % 3 == 2:
            clause += (Word(chunk, literal=True) for chunk in piece.split())
        for chunk in _CHUNK.findall(piece) if place % 3 == 0 else ():
            clause += _of_chunk(chunk, previous=clause[-1] if clause else None)
            if chunk.rstrip("*_)\"'")[-1:] in ".,;:!?" or chunk == "-":
                yield from _in_plainest_phrases(clause)
                clause = []
    yield from _in_plainest_phrases(clause)


def _without_emphasis(text: str) -> str:
    if "*" not in text and "_" not in text:
        return text
    marks = {
        place
        for found in _EMPHASIS.finditer(blank_code(text))
        for place in range(*found.span())
        if not found.start(2) <= place < found.end(2)
    }
    return "".join(character for place, character in enumerate(text) if place not in marks)


def _of_chunk(chunk: str, previous: Word | None) -> Sequence[Word]:
    # After a number, case tells MB from Mb.
    if previous and previous.text[-1].isdigit() and re.fullmatch(r"[A-Z]i?[Bb]\W?", chunk):
        return [Word(_bare(chunk), literal=True)]
    # The dot of "git add ." follows a space, and so does the stop of a sentence that ends in code.
    if chunk in (".", "..") and previous and not previous.literal:
        return [Word(chunk, literal=True)]
    return _words_in(chunk, is_first=previous is None)


@lru_cache(maxsize=1 << 16)
def _words_in(chunk: str, *, is_first: bool) -> Words:
    bare = _bare(chunk)
    asks = (Word("?", literal=True),) if "?" in chunk[-3:] else ()
    if not bare.strip("-"):
        return asks
    if bare[0] == "-" or _MIXED_CASE.search(bare) or not _PLAIN_WORDS.fullmatch(bare):
        return (
            Word(bare.lower() if bare.istitle() and bare[0].isalpha() and bare.isalnum() else bare, literal=True),
            *asks,
        )
    capital = not is_first and bare.istitle()
    parts = (
        part for word in re.split("[-,;]", bare.lower().replace("non-", "non")) if word for part in _expanded(word)
    )
    return (*(Word(american(part), capital=capital) for part in parts), *asks)


def _bare(chunk: str) -> str:
    """Without the punctuation around it. It keeps what belongs to a name, as in `.env`, `!ready` or `flush()`."""
    if re.fullmatch(r"\[.\]", chunk):
        return chunk.lower()
    bare = chunk.replace("\ufe0f", "").lstrip("([\"'¿¡,;:").rstrip("\"'.,;:!?")
    for _ in range(3):
        if bare[-1:] in (")", "]") and bare.count(")") + bare.count("]") > bare.count("(") + bare.count("["):
            bare = bare[:-1].rstrip("\"'.,;:!?")
    return bare


def _expanded(word: str) -> list[str]:
    if word in _IRREGULAR_NEGATIONS or word.endswith("n't"):
        return [_IRREGULAR_NEGATIONS.get(word, word[:-3]), "not"]
    before, apostrophe, after = word.partition("'")
    if verb := _CONTRACTIONS.get(word) or _CONTRACTIONS.get(apostrophe + after):
        return [before, verb]
    if after == "s" or not after:
        return [before + after]
    return ["ne" if before == "n" else before, after]


def _in_plainest_phrases(clause: list[Word]) -> list[Word]:
    place = 0
    while place < len(clause):
        if clause[place].text in _FIRST_WORDS:
            ahead = tuple("" if word.literal else word.text for word in clause[place : place + 3])
            known = _PHRASES | _OPENINGS if place == 0 else _PHRASES
            if phrase := next((ahead[:size] for size in (3, 2, 1) if ahead[:size] in known), None):
                clause[place : place + len(phrase)] = map(Word, known[phrase].split())
                continue
        place += 1
    return clause


def _is_article(words: Sequence[Word], place: int, articles: frozenset[str]) -> bool:
    """Not the letter of "plan A", and not the "a" that sets "a few" apart from "few"."""
    word = words[place]
    if word.text not in articles or word.literal or place + 1 == len(words):
        return False
    return word.text != "a" or not (word.capital or words[place + 1].text in ("few", "little"))


def unmatched(first: Iterable[Word], second: Iterable[Word]) -> tuple[list[Word], list[Word]]:
    """The words that only the first has, and those that only the second has, wherever they stand."""
    ours, theirs = ({word.text: word for word in side} for side in (first, second))
    own, others = (
        [ours[text] for text in ours if text not in theirs],
        [theirs[text] for text in theirs if text not in ours],
    )

    def lacking(words: list[Word], known: Iterable[Word]) -> list[Word]:
        by_initial = defaultdict[str, list[Word]](list)
        for word in known:
            by_initial[word.text[0].lower()].append(word)
        return [word for word in words if not any(is_same_word(word, k) for k in by_initial[word.text[0].lower()])]

    return lacking(own, theirs.values()), lacking(others, ours.values())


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
