"""The one sentence splitter. It takes prose: `parsing.blocks.split_code` sets code blocks apart."""

import re
from itertools import pairwise

from memsearch.text.markup import CODE_SPAN, LIST_MARKER

_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|cf|approx|incl|ex)\.|\([^()]{0,300}\)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""(?<=[.!?])(?:(?<!\.\.)|(?=\s+[A-Z]))["')\]*]*\s+(?![a-z]+\b[^.(_])|(?<=[。！？])""")


def sentences(prose: str) -> list[str]:
    """Each on one line, as written. A paragraph, a list item or a table row also ends one."""
    runs: list[list[str]] = [[]]
    for line in prose.split("\n"):
        if not line.strip() or LIST_MARKER.match(line) or line.lstrip().startswith("|"):
            runs.append([])
        runs[-1] += LIST_MARKER.sub("", line, count=1).split()
    return [line[start:end] for line in map(" ".join, runs) for start, end in sentence_spans(line)]


def blank_code(text: str) -> str:
    """With X's in place of each code span, so that positions still hold."""
    return CODE_SPAN.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    return "X" * len(match[0])


def sentence_spans(paragraph: str) -> list[tuple[int, int]]:
    """Where each sentence of one paragraph starts and ends. The paragraph may be wrapped."""
    searched = _ABBREVIATION.sub(_blank, blank_code(paragraph.replace("\n", " ")))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(searched)), len(paragraph)]
    pieces = ((start, paragraph[start:end]) for start, end in pairwise(cuts))
    return [(at + len(said) - len(said.lstrip()), at + len(said.rstrip())) for at, said in pieces if said.strip()]
