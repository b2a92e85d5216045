"""Read a query, and find the rows that hold each of its words in any form.

Any text is a query: nothing in it is syntax, apart from a pair of quotes.
"""

import math
import mmap
import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.index.rows import Postings
from memsearch.text.english import ALIASES, FILLER_WORDS, STOP_WORDS
from memsearch.text.words import date_words, fold, foreign_stems, is_unspaced, runs, stem, words_of_run

LONGEST_QUERY = 4096
# Beside an ordinary word: a part of an identifier, a pair of characters, a filler word, a pair with a particle.
_PART_WEIGHT = 0.5
_PAIR_WEIGHT = 0.7
_FILLER_WEIGHT = 0.4
_GRAMMAR_WEIGHT = 0.2
# Hiragana and these Chinese characters mostly carry grammar, as stop words do.
_GRAMMAR = "[\u3040-\u309f的了吗嗎呢吧是在和与與或哪什么麼怎这這那些个個们們]"
_KATAKANA = "[\u30a1-\u30fa\u30fc-\u30ff]+"

# What each kind of match is worth, beside the very word.
STEM = 0.9
ALIAS = 0.8
RELATED = 0.8
FOREIGN_STEM = 0.8
CORRECTED = 0.7
PREFIX = 0.6
CHARACTER = 0.3
DATE_WEIGHT = 0.7

_SHORTEST_PREFIX = 3
_SHORTEST_FOREIGN_ROOT = 4
_MOST_LISTED_LONGER_WORDS = 30
# A longer text says what it means in its own words, and each related word costs a look-up.
_MOST_WORDS_WITH_RELATED = 16
# `benchmarks/related_words.py` writes it. Each line is a stem, then its related stems, each followed by its closeness
# from 1 to 9. The lines are sorted, so a query reads a few pages of the file and loads no model.
RELATED_TABLE = os.path.join(os.path.dirname(__file__), "related.txt")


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


def related_stems(stem: str) -> dict[str, float] | None:
    """Each with its closeness, from 0 to 1. None for a stem that is not of a common English word."""
    table, key = _table(), stem.encode()

    def line_at(position: int) -> list[bytes]:
        return table[table.rfind(b"\n", 0, position) + 1 : table.find(b"\n", position)].split(maxsplit=1)

    first, *rest = line_at(bisect_left(range(len(table) - 1), key, key=lambda position: line_at(position)[0]))
    if first != key:
        return None
    return {graded[:-1]: int(graded[-1]) / 9 for graded in b"".join(rest).decode().split()}


class Term(NamedTuple):
    """One word of the question, and where it is found."""

    word: str
    weight: float
    """How much it tells: its weight in the question, times its rarity among the rows searched."""
    forms: dict[str, float]
    """The words that count as it, each with its worth. One that ends in `*` stands for all that start so."""
    rows: list[int]
    """Those with the word itself, or another of its stem, in ascending order."""
    loose_rows: Collection[int] = ()
    """Those with only a longer word, or another name for it."""
    loose_worth: float = 0.0
    related: Sequence[tuple[float, list[int]]] = ()
    """For each word of a like meaning, its worth and its rows. These raise a row's score, but never make it a match."""
    related_words: Collection[str] = ()


class Matcher:
    """Rarity is counted within the rows searched, so what else the index holds changes no answer."""

    def __init__(self, question: Question, postings: Postings, total_rows: int) -> None:
        self._question, self._postings, self._total_rows = question, postings, total_rows

    def terms(self) -> list[Term]:
        words = self._question.words
        joined: dict[str, list[str]] = {word: [] for word in words}
        for first, second in pairwise(words):
            if not is_unspaced(first) and not is_unspaced(second):
                joined[first].append(first + second)
                joined[second].append(first + second)
        terms = [self.term(word, weight, joined[word]) for word, weight in words.items()]
        for date in self._question.dates:
            rows = self._postings.with_any([date])
            terms.append(Term(date, DATE_WEIGHT * self._rarity(len(rows)), {date: 1.0}, rows))
        return terms

    def term(self, word: str, weight: float, compounds: Sequence[str] = ()) -> Term:
        """`compounds` are the word written together with a neighbour, as `frontmatter` is for `front matter`."""
        if is_unspaced(word):
            return self._unspaced_term(word, weight)
        root, aliases = stem(word), _alias_stems(word)
        related = related_stems(root)
        is_english = related is not None
        if not related or word in FILLER_WORDS or len(self._question.words) > _MOST_WORDS_WITH_RELATED:
            related = {}
        known = self._postings.words_by_stem([root, *aliases, *related])

        def spellings(stem: str) -> list[str]:
            return [form for form in known.get(stem, ()) if form not in STOP_WORDS]

        forms = dict.fromkeys([*spellings(root), *compounds], STEM) | {word: 1.0}
        loose = self._longer_words(word, forms) | ({} if is_english else self._foreign_forms(word))
        loose |= {form: ALIAS for alias in aliases for form in spellings(alias)}
        term = self._term(word, weight, forms, self._postings.with_any(forms), loose)
        rarity, alike, own = term.weight / weight, [], set(term.forms)
        for other, closeness in related.items():
            if other not in aliases and (rows := self._postings.with_any(spellings(other))):
                worth = RELATED * closeness * min(1.0, self._rarity(len(rows)) / rarity)
                term.forms.update({form: max(worth, term.forms.get(form, 0)) for form in spellings(other)})
                alike.append((worth, rows))
        return term._replace(related=alike, related_words=term.forms.keys() - own)

    def _unspaced_term(self, word: str, weight: float) -> Term:
        """The word is one character or a pair. A Han character means something by itself."""
        forms = {word: 1.0} if len(word) > 1 else {f"{word}*": 1.0}
        rows = self._postings.with_any(forms)
        if companions := self._question.companions.get(word):
            rows = sorted(set(rows).intersection(self._postings.with_any(companions)))
        is_han = len(word) == 2 and all("\u3400" <= character <= "\u9fff" for character in word)
        return self._term(word, weight, forms, rows, {f"{each}*": CHARACTER for each in word} if is_han else {})

    def _term(
        self, word: str, weight: float, forms: dict[str, float], rows: list[int], loose: dict[str, float]
    ) -> Term:
        loose = {form: worth for form, worth in loose.items() if form not in forms}
        loose_rows = set(self._postings.with_any(loose)).difference(rows) if loose else ()
        rarity = self._rarity(len(rows or loose_rows))
        # A rare word that begins many common ones must not lend them its rarity.
        discount = self._rarity(len(rows) + len(loose_rows)) / rarity
        forms |= {form: worth * discount for form, worth in loose.items()}
        return Term(word, weight * rarity, forms, rows, loose_rows, PREFIX * discount)

    def _longer_words(self, word: str, forms: Collection[str]) -> dict[str, float]:
        """`auth` finds `authentication`. Naming a few words spares FTS5 a second pass over the word's own rows."""
        if len(word) < _SHORTEST_PREFIX or word in STOP_WORDS or word.isdecimal():
            return {}
        if word[:_SHORTEST_PREFIX].isalpha():
            longer = [other for other in self._postings.words_starting(word) if other not in forms]
            if len(longer) <= _MOST_LISTED_LONGER_WORDS:
                return dict.fromkeys(longer, PREFIX)
        return {f"{word}*": PREFIX}

    def _foreign_forms(self, word: str) -> dict[str, float]:
        """A few keywords do not show their language, so a word that is not common English is stemmed in each."""
        if len(word) <= _SHORTEST_FOREIGN_ROOT or not word.isalpha():
            return {}
        others = self._postings.words_starting(word[:_SHORTEST_FOREIGN_ROOT])
        if others in ([], [word]):
            return {}
        own = foreign_stems(word)
        return {other: FOREIGN_STEM for other in others if not own.isdisjoint(foreign_stems(other))}

    def _rarity(self, count: int) -> float:
        """Unlike that of FTS5's bm25, it stays above zero for a word that most rows hold, as in any small store."""
        count = min(count, self._total_rows)
        return math.log(1 + (self._total_rows - count + 0.5) / (max(1, count) + 0.5))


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


@cache
def _table() -> mmap.mmap:
    with open(RELATED_TABLE, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _alias_stems(word: str) -> list[str]:
    """Only listed words of the same first two letters can share its stem, so the rest are never stemmed."""
    listed = (other for other in ALIASES if other[:2] == word[:2] and stem(other) == stem(word))
    return [stem(alias) for other in listed for alias in ALIASES[other].split("/") if alias != other]
