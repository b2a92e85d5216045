"""The units by which two texts are compared: sentences, stems of content words, names from code, and numbers."""

import re
import sys
from functools import lru_cache
from itertools import pairwise

from memsearch.text.english import FUNCTION_WORDS
from memsearch.text.markup import CODE_SPAN, LIST_MARKER
from memsearch.text.words import is_unspaced, runs, stem, words_of_run

_SPELT_AS_CODE = re.compile(r"[a-z][A-Z]|\w_\w|[A-Za-z]{2}\.[A-Za-z]|[+#]$")
_NUMBER = re.compile(r"v?\d+(?:\.\d+)*[a-z]{0,3}")


_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|cf|approx|incl|ex)\.|\([^()]{0,300}\)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""(?<=[.!?])(?:(?<!\.\.)|(?=\s+[A-Z]))["')\]*]*\s+(?![a-z]+\b[^.(_])|(?<=[。！？])""")


def terms(text: str) -> list[str]:
    """In order, with repeats. `parseURL` gives "parseurl", and the stems of "parse" and "URL"."""
    return [term for word in whole_words(text) for term in _terms_of(word)]


def whole_words(text: str) -> list[str]:
    """As written, with `os.path`, `dry-run` and `1.4.2` in one piece."""
    return runs(text, joined_by=".-")


def spellings(text: str) -> dict[str, str]:
    """For each term, the first word that gave it, to show to a person."""
    return {term: word for word in reversed(whole_words(text)) for term in _terms_of(word)}


def identifiers(text: str) -> set[str]:
    """The names from code that the text mentions: words in code spans, and words spelt as only code is."""
    in_code = {word for span in CODE_SPAN.finditer(text) for word in whole_words(span[2]) if len(word) > 1}
    named = in_code | {word for word in whole_words(text) if _SPELT_AS_CODE.search(word)}
    return {word for word in named if not _NUMBER.fullmatch(word) and not is_unspaced(word)}


def numbers(text: str) -> set[str]:
    """Numbers with their units, and versions."""
    return {word for word in whole_words(text.lower()) if _NUMBER.fullmatch(word)}


def sentences(prose: str) -> list[str]:
    """Each on one line, as written. A paragraph, a list item or a table row also ends one. Leave code blocks out."""
    paragraphs: list[list[str]] = [[]]
    for line in prose.split("\n"):
        if not line.strip() or LIST_MARKER.match(line) or line.lstrip().startswith("|"):
            paragraphs.append([])
        paragraphs[-1] += LIST_MARKER.sub("", line, count=1).split()
    return [line[start:end] for line in map(" ".join, paragraphs) for start, end in sentence_spans(line)]


def blank_code(text: str) -> str:
    """With X's in place of each code span, so that positions still hold."""
    return CODE_SPAN.sub(_blank, text)


def sentence_spans(paragraph: str) -> list[tuple[int, int]]:
    """Where each sentence of one paragraph starts and ends. The paragraph may be wrapped."""
    searched = _ABBREVIATION.sub(_blank, blank_code(paragraph.replace("\n", " ")))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(searched)), len(paragraph)]
    pieces = ((start, paragraph[start:end]) for start, end in pairwise(cuts))
    return [(at + len(said) - len(said.lstrip()), at + len(said.rstrip())) for at, said in pieces if said.strip()]


@lru_cache(maxsize=1 << 16)
def _terms_of(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        found = list(words_of_run(word)[: max(1, len(word) - 1)])
    elif _NUMBER.fullmatch(word.lower()):
        found = [word.lower()]
    else:
        parts = (part for run in runs(word) for part in words_of_run(run)[1:] or words_of_run(run))
        found = [stem(part) for part in parts if len(part) > 1 and part not in FUNCTION_WORDS]
        is_name = _SPELT_AS_CODE.search(word) or (word.isalnum() and not word.isalpha())
        if is_name and word.lower() not in found:
            found.append(word.lower())
    return tuple(map(sys.intern, found))


def _blank(match: re.Match[str]) -> str:
    return "X" * len(match[0])
