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
    return [sentence for run in runs for sentence in _split(" ".join(run))]


def blank_code(text: str) -> str:
    """With X's in place of each code span, so that positions still hold."""
    return CODE_SPAN.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    return "X" * len(match[0])


def _split(line: str) -> list[str]:
    searched = _ABBREVIATION.sub(_blank, blank_code(line))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(searched)), len(line)]
    return [sentence for start, end in pairwise(cuts) if (sentence := line[start:end].strip())]
