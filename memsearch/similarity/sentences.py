"""Split prose into sentences, and tell which of them say something new."""

import re
from collections.abc import Iterable
from itertools import pairwise

from memsearch.similarity.terms import identifiers, numbers, terms
from memsearch.text.markup import CODE_SPAN, LIST_MARKER

_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1[ \t]*$|\Z)")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|cf|approx|incl|ex)\.|\([^()]{0,300}\)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""(?<=[.!?])(?:(?<!\.\.)|(?=\s+[A-Z]))["')\]*]*\s+(?![a-z]+\b[^.(_])|(?<=[。！？])""")
_NEW_SHARE = 0.6
_FEWEST_NEW_TERMS = 4


def sentences(text: str) -> list[str]:
    """Each on one line, as written. A list item ends a sentence, and a code block is one, with its line breaks."""
    found, position = [], 0
    for block in _FENCED.finditer(text):
        found += [*_of_prose(text[position : block.start()]), block[0]]
        position = block.end()
    return [*found, *_of_prose(text[position:])]


def additions(known: str, offered: Iterable[str]) -> list[str]:
    """The offered sentences that add an identifier, a number or a point of their own to what is known."""
    said, added = known, []
    for sentence in offered:
        if adds_something(said, sentence):
            added.append(sentence)
            said += f"\n\n{sentence}"
    return added


def adds_something(known: str, sentence: str) -> bool:
    own, said = set(terms(sentence)), set(terms(known))
    new = own - said
    is_new_point = len(new) >= _FEWEST_NEW_TERMS and len(new) >= _NEW_SHARE * len(own)
    return is_new_point or bool(new_details(known, sentence))


def new_details(known: str, sentence: str) -> set[str]:
    """The identifiers and numbers that only the sentence has."""
    lowered = known.lower()
    return {name for name in identifiers(sentence) if name.lower() not in lowered} | (
        numbers(sentence) - numbers(known)
    )


def _of_prose(text: str) -> list[str]:
    runs: list[list[str]] = [[]]
    for line in text.split("\n"):
        if not line.strip() or LIST_MARKER.match(line) or line.lstrip().startswith("|"):
            runs.append([])
        runs[-1] += LIST_MARKER.sub("", line, count=1).split()
    return [sentence for run in runs for sentence in _split(" ".join(run))]


def _split(line: str) -> list[str]:
    def blank(match: re.Match[str]) -> str:
        return "X" * len(match[0])

    searched = _ABBREVIATION.sub(blank, CODE_SPAN.sub(blank, line))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(searched)), len(line)]
    return [sentence for start, end in pairwise(cuts) if (sentence := line[start:end].strip())]
