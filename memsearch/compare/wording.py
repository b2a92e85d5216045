"""Two readings of a text's words: `wording` is strict enough to show a repeat, and `read` shows how two differ."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple

from memsearch.parsing.blocks import split_code
from memsearch.text.english import FUNCTION_WORDS, word_set
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER, MARK
from memsearch.text.outdated import without_notes
from memsearch.text.terms import blank_code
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
_ARTICLES = word_set("a an the")
_EMPHASIS = re.compile(r"(?a)(?<![\w*/])(\*{1,3}|_)(?=[^\s/*._])([^*\n]{1,300}?)(?<=[^\s/*_])\1(?![\w*/])")
_TOKEN = re.compile(rf"{CODE_SPAN.pattern}|(?:[^\s`{UNSPACED}。！]|`(?=[^`]*$))+|\S")
# A stop after a space, a slash or another stop is part of a path, as in `git add .` or `./...`.
_STOP = re.compile(r"(?<![\s./\\])\.$|(?<![\w.])[^\W\d_]*(?<!\s)(!{1,20})$|[。！।]$")
_ORDINARY_WORD = re.compile(r"""([("“]*)([^\W\d_]+(?:['-][^\W\d_]+)*)([)"”,;:?]*)""")
_END = "\n"
_LONGEST_UNIT = 4
_LETTERS = frozenset(ascii_lowercase)

_CHUNK = re.compile(rf"\[[ xX]\](?!\()|[{UNSPACED}]|[^\s{UNSPACED}—–、。।؟،「」『』«»“”„]+")
_PLAIN_WORDS = re.compile(rf"(?:(?={WORD_CHARACTER})[^\d_]|[-',;](?=[^\W\d_]))+")
_MIXED_CASE = re.compile(r"[a-z][A-Z]")
_ESCAPE = re.compile(r"\\(?=[`*_#<>\[\]|@])")
_ENGLISH_ONLY = word_set("""
    the and of to with is are for that this it not never always before after when from should must be by or use
""")
_LEAST_ENGLISH = 0.1
_IRREGULAR_NEGATIONS = {"can't": "can", "cannot": "can", "won't": "will", "dont": "do"}
_CONTRACTIONS = {"'re": "are", "'ve": "have", "'ll": "will", "it's": "is", "that's": "is", "there's": "is"}


class Word(NamedTuple):
    """A `literal` is code, a number, a path, a flag or a symbol. Any other word is in lower case."""

    text: str
    literal: bool = False
    capital: bool = False
    """Whether it was written with a capital inside a sentence, as a name is."""


Words = tuple[Word, ...]


def wording(text: str) -> tuple[str, ...]:
    """A key that is equal for two texts exactly when they are the same words.

    They may differ in whitespace, emphasis, code ticks, list markers, closing punctuation, articles, the case of
    ordinary words, British or American spelling, and memsearch's own notes and marks. Every other symbol and letter
    counts, and so does which item of a list stands under which.
    """
    text = unicodedata.normalize("NFC", without_notes(text))
    key: list[str] = []
    for part in split_code(text):
        if part.is_code:
            key += (part.language, *filter(None, map(str.rstrip, part.code.split("\n"))), _END)
            continue
        for depth, block in _blocks(MARK.sub("", part.text)):
            if tokens := _tokens(_without_emphasis(block)):
                key += ("\t" * depth, *tokens) if depth else tokens
    return tuple(key)


@lru_cache(maxsize=1 << 12)
def read(text: str) -> Words:
    """Without punctuation, and with contractions spelt out. That is too loose to show that two texts are the same."""
    found: list[Word] = []
    for part in split_code(unicodedata.normalize("NFKC", text).replace("’", "'")):
        if part.is_code:
            found += (Word(line.rstrip(), literal=True) for line in part.code.split("\n") if line.strip())
        else:
            found += _of_prose(part.text)
    return tuple(word for word in found if word.literal or word.capital or word.text not in _ARTICLES)


def is_english(text: str) -> bool:
    prose = CODE_SPAN.sub("", text).lower().split()
    return sum(word in _ENGLISH_ONLY for word in prose) > len(prose) * _LEAST_ENGLISH


def is_same_word(one: Word, other: Word) -> bool:
    if one.literal == other.literal:
        return one.text == other.text
    return american(one.text.lower()) == american(other.text.lower())


def unmatched(first: Iterable[Word], second: Iterable[Word]) -> tuple[list[Word], list[Word]]:
    """The words that only the first has, and those that only the second has, wherever they stand."""
    ours, theirs = ({word.text: word for word in side} for side in (first, second))

    def lacking(words: dict[str, Word], known: dict[str, Word]) -> list[Word]:
        respelt = {american(text.lower()): word for text, word in known.items() if text not in words}
        own = ((word, respelt.get(american(text.lower()))) for text, word in words.items() if text not in known)
        return [word for word, other in own if not (other and is_same_word(word, other))]

    return lacking(ours, theirs), lacking(theirs, ours)


@lru_cache(maxsize=1 << 14)
def american(word: str) -> str:
    """It only has to give both spellings the same result, so "otherwise" may become "otherwize"."""
    for british, replacement in _AMERICAN:
        word = british.sub(replacement, word)
    return word


def _blocks(prose: str) -> Iterator[tuple[int, str]]:
    """Each paragraph or list item on one line, with how many items it stands under."""
    indents: list[int] = []
    for block in re.split(r"\n\s*\n|\n(?=[ \t]*(?:[-*+•]|\d{1,9}[.)])[ \t])", prose.strip()):
        # An entry's text may come with or without the marker of its first line, so that line sets no depth.
        if LIST_MARKER.match(block) and not prose.strip().startswith(block):
            indent = len(block) - len(block.lstrip())
            indents = [*(outer for outer in indents if outer < indent), indent]
        yield max(0, len(indents) - 1), " ".join(LIST_MARKER.sub("", block, count=1).split())


def _tokens(block: str) -> list[str]:
    """Each sentence ends in `_END`, however it was closed."""
    block = re.sub(r"(?<=\w)’(?=\w)", "'", re.sub(r"(?<=[\w`)])[,;:]$", "", block))
    is_shouted = blank_code(block).isupper() and block.count(" ") > 1
    found = list(_TOKEN.finditer(block))
    tokens: list[str] = []
    for place, match in enumerate(found):
        if match[1]:
            tokens += match[2].split() or [match[2]]
            continue
        word, before = match[0], tokens[-1] if tokens else _END
        stop = _STOP.search(block[max(0, match.start() - 1) : match.end()])
        word = word[: -len(stop[1] or ".")] if stop else word
        following = found[place + 1][0] if place + 1 < len(found) and not stop else ""
        if word and not _is_article(word, following, opens=before == _END or is_shouted):
            tokens.append(_ordinary(word, before, is_shouted=is_shouted))
        tokens += [_END] if stop else []
    return tokens if tokens[-1:] in ([], [_END]) else [*tokens, _END]


def _is_article(word: str, following: str, *, opens: bool) -> bool:
    """Not the letter of "plan A" or "a or b", and not the "a" that sets "a few" apart from "few"."""
    if word.lower() not in _ARTICLES or not following:
        return False
    is_letter = (word == "A" and not opens) or following in ("or", "and", "to", "is", "few", "little")
    return word.lower() != "a" or not is_letter


def _ordinary(token: str, before: str, *, is_shouted: bool) -> str:
    """In lower case and American spelling, unless it may be a unit, a flag or an identifier."""
    if not (match := _ORDINARY_WORD.fullmatch(token)):
        return token
    opening, word, closing = match.groups()
    lower = word.lower()
    if len(word) > 1 and word.isupper():
        is_ordinary = is_shouted or (len(word) > 2 and lower in FUNCTION_WORDS)
    else:
        is_ordinary = word[1:] == lower[1:] and (len(word) > 2 or before == _END or lower in FUNCTION_WORDS - _LETTERS)
    is_unit = before[-1].isdigit() and len(word) <= _LONGEST_UNIT and lower not in FUNCTION_WORDS - _LETTERS
    if is_unit or not is_ordinary or opening[-1:] in ('"', "“"):
        return token
    return opening + (american(lower) if lower.isalpha() else lower) + closing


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
                yield from clause
                clause = []
    yield from clause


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


@lru_cache(maxsize=1 << 14)
def _words_in(chunk: str, *, is_first: bool) -> Words:
    bare = _bare(chunk)
    asks = (Word("?", literal=True),) if "?" in chunk[-3:] else ()
    if quoted := re.fullmatch(r"""(["'])[^\w\s]+\1""", chunk.rstrip(".,;:")):
        return (Word(quoted[0], literal=True),)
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
