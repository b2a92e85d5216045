"""Read a query. Any text is one: nothing in it is syntax, apart from a pair of quotes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.text.english import FILLER_WORDS, STOP_WORDS
from memsearch.text.words import date_words, fold, is_unspaced, runs, words_of_run

LONGEST_QUERY = 4096
# Beside an ordinary word: a part of an identifier, a pair of characters, a filler word, a pair with a particle.
_PART_WEIGHT = 0.5
_PAIR_WEIGHT = 0.7
_FILLER_WEIGHT = 0.4
_GRAMMAR_WEIGHT = 0.2
# Hiragana and these Chinese characters mostly carry grammar, as stop words do.
_GRAMMAR = "[\u3040-\u309f的了吗嗎呢吧是在和与與或哪什么麼怎这這那些个個们們]"
_KATAKANA = "[\u30a1-\u30fa\u30fc-\u30ff]+"


class Question(NamedTuple):
    text: str
    words: dict[str, float]
    """In order, each with its weight."""
    dates: list[str]
    """As `date_words` spells them."""
    phrases: list[str]
    literals: list[str]
    """Pieces such as `--dry-run` or `src/a.py`, which say more as they stand than their words do."""
    companions: dict[str, list[str]]
    """For each pair of characters in a loanword, the pairs beside it. Alone, it is a sound that many words share."""


def read_question(text: str) -> Question:
    if len(text) > LONGEST_QUERY:
        raise MemsearchError(f"the query has {len(text):,} characters; the limit is {LONGEST_QUERY:,}")
    text = " ".join(text.encode("utf-8", "replace").decode().replace("\0", " ").split())
    weighed = [pair for run in runs(text) for pair in _weighed_words(run)]
    telling = [(word, weight) for word, weight in weighed if word not in STOP_WORDS]
    words: dict[str, float] = {}
    for word, weight in telling or weighed:
        words[word] = max(weight, words.get(word, 0))
    quoted = text.replace("“", '"').replace("”", '"').split('"')[1:-1:2]
    pieces = (piece.strip("\"“”'`,;?!()[]").rstrip(".:").casefold() for piece in fold(text).split())
    literals = [p for p in dict.fromkeys(pieces) if not p.replace("'", "").replace("’", "").isalnum() and len(p) > 1]
    phrases = [phrase for phrase in quoted if runs(phrase)]
    return Question(text, words, _dates(text), phrases, literals, _companions(text))


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """For folded text. Case, markup and line breaks between the words do not matter."""
    parts = [part for run in runs(phrase) for part in run.split("_") if part]
    start = "" if is_unspaced(parts[0]) else r"(?<![a-z0-9])"
    end = "" if is_unspaced(parts[-1]) else r"(?![a-z0-9])"
    return re.compile(start + r"[\W_]*".join(map(re.escape, parts)) + end, re.IGNORECASE)


def _weighed_words(run: str) -> Iterator[tuple[str, float]]:
    words = words_of_run(run)
    if len(words) > 2 and is_unspaced(run):
        yield from ((pair, _pair_weight(pair, run)) for pair in words[:-1])
    elif words:
        yield words[0], _FILLER_WEIGHT if words[0] in FILLER_WORDS else 1.0
        yield from ((part, _PART_WEIGHT) for part in words[1:] if not is_unspaced(run))


def _pair_weight(pair: str, run: str) -> float:
    """Neighbouring pairs overlap, so each says less than a word. A long loanword is still one word."""
    if re.search(_GRAMMAR, pair):
        return _GRAMMAR_WEIGHT
    loanword = next((word for word in re.findall(_KATAKANA, run) if pair in word), None)
    return min(_PAIR_WEIGHT, 1 / (len(loanword) - 1)) if loanword else _PAIR_WEIGHT


def _companions(text: str) -> dict[str, list[str]]:
    companions: dict[str, list[str]] = {}
    for loanword in () if text.isascii() else re.findall(_KATAKANA, fold(text)):
        for first, second in pairwise(map("".join, pairwise(loanword))):
            companions.setdefault(first, []).append(second)
            companions.setdefault(second, []).append(first)
    return companions


def _dates(text: str) -> list[str]:
    if "20" not in text and "19" not in text:
        return []
    from memsearch.text.dates import find_date, find_month

    if day := find_date(text):
        return list(date_words(day))
    month = find_month(text)
    return [date_words(f"{month}-01")[1]] if month else []
