"""Split prose into sentences, and tell which of them say something new."""

import re
from collections.abc import Iterable
from itertools import pairwise

from memsearch.text.markup import CODE_SPAN, LIST_MARKER
from memsearch.text.terms import identifiers, numbers, terms

FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1[ \t]*$|\Z)")
EXAMPLE = re.compile(r" \((?:e\.g\.,?|like|such as|for example,?) (?P<inner>[^()]+)\)")
_ASIDE = re.compile(rf"{EXAMPLE.pattern}| \([^(),]+, [^()]+\)")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|cf|approx|incl|ex)\.|\([^()]{0,300}\)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""(?<=[.!?])(?:(?<!\.\.)|(?=\s+[A-Z]))["')\]*]*\s+(?![a-z]+\b[^.(_])|(?<=[。！？])""")
_LIMIT = re.compile(r"(?i)\b(?:except|unless|only (?:if|when|on|in|for|after)|but (?:not|never))\b[^,;.]*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_FLAG = re.compile(r"(?<![^\s`(])--?[A-Za-z][\w-]*")
_NEW_SHARE = 0.6
_FEWEST_NEW_TERMS = 4
_KEPT_SHARE = 0.7


def sentences(text: str) -> list[str]:
    """Each on one line, as written. A list item ends a sentence, and a code block is one, with its line breaks."""
    found, position = [], 0
    for block in FENCED.finditer(text):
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
    share = _NEW_SHARE if len(new) >= _FEWEST_NEW_TERMS else 1.0
    is_new_point = bool(new) and len(new) >= share * len(own)
    has_new_limit = any(new.intersection(terms(limit)) for limit in _LIMIT.findall(sentence))
    return is_new_point or has_new_limit or bool(new_details(known, sentence))


def says_all_of(sentence: str, other: str) -> bool:
    """Whether the sentence could stand in the other's place: it has most of its words, and misses nothing else."""
    own = set(terms(other))
    if not own or len(own.intersection(terms(sentence))) < _KEPT_SHARE * len(own):
        return False
    return all(span[2] in sentence for span in CODE_SPAN.finditer(other)) and not adds_something(sentence, other)


def new_details(known: str, sentence: str) -> set[str]:
    """The identifiers, flags, proper names and numbers that only the sentence has."""
    lowered = known.lower()
    names = {name for name in (*identifiers(sentence), *_NAME.findall(sentence)) if name.lower() not in lowered}
    return names | (set(_FLAG.findall(sentence)) - set(_FLAG.findall(known))) | (numbers(sentence) - numbers(known))


def without_code(text: str) -> str:
    """With each code span blanked out, so that positions still hold."""
    return CODE_SPAN.sub(_blank, text)


def without_examples(sentence: str) -> str:
    """Without the examples and lists that it gives in brackets."""
    for aside in reversed(list(_ASIDE.finditer(without_code(sentence)))):
        sentence = sentence[: aside.start()] + sentence[aside.end() :]
    return sentence


def _blank(match: re.Match[str]) -> str:
    return "X" * len(match[0])


def _of_prose(text: str) -> list[str]:
    runs: list[list[str]] = [[]]
    for line in text.split("\n"):
        if not line.strip() or LIST_MARKER.match(line) or line.lstrip().startswith("|"):
            runs.append([])
        runs[-1] += LIST_MARKER.sub("", line, count=1).split()
    return [sentence for run in runs for sentence in _split(" ".join(run))]


def _split(line: str) -> list[str]:
    searched = _ABBREVIATION.sub(_blank, without_code(line))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(searched)), len(line)]
    return [sentence for start, end in pairwise(cuts) if (sentence := line[start:end].strip())]
