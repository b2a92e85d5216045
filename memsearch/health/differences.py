"""Which words of one text another lacks, for a person's eye. What a difference means is for `compare` to say."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rapidfuzz.distance import LCSseq, Opcode

from memsearch.text.words import UNSPACED

Highlighted = list[tuple[str, bool]]
"""Pieces that join to a text, each with whether it differs."""
Signed = list[tuple[str, str]]
"""Pieces of two texts, each after " " if it is in both, "-" if only in the old, or "+"."""

_TOKEN = re.compile(rf"(\n|[^\S\n]+|[.,;:](?!\S)|[{UNSPACED}，。、；：])")
_PUNCTUATION = "*_`\"'“”‘’()[].,;:，。、；："
# Aligning takes time and memory by the product of the two lengths.
_MOST_ALIGNED = 10_000
# Below this share of words in the same order, one text is a retelling and not an edit, and order says nothing.
_LEAST_IN_ORDER = 0.75


def differences(texts: Sequence[str]) -> list[Highlighted]:
    """Each text, with the words marked that not all of the others have. Case and punctuation are passed over."""
    tokens = list(map(_tokens, texts))
    keys = [[token.strip().strip(_PUNCTUATION).casefold() for token in own] for own in tokens]
    return [
        _marked(own, own_keys, [k for k in keys if k is not own_keys])
        for own, own_keys in zip(tokens, keys, strict=True)
    ]


def changes(old: str, new: str) -> Iterator[tuple[str, str]]:
    """One text that reads as both, as `Signed` pieces."""
    before, after = _tokens(old), _tokens(new)
    if max(len(before), len(after)) > _MOST_ALIGNED:
        yield from (("-", old), ("+", new))
        return

    def is_common(edit: Opcode) -> bool:
        """A lone space between two changed words belongs to the change."""
        return edit.tag == "equal" and before[edit.src_start : edit.src_end] != [" "]

    for common, run in groupby(LCSseq.opcodes(before, after), key=is_common):
        edits = list(run)
        removed = "".join(before[edits[0].src_start : edits[-1].src_end])
        added = "".join(after[edits[0].dest_start : edits[-1].dest_end])
        signed = [(" ", removed)] if common else [("-", removed), ("+", added)]
        yield from (piece for piece in signed if piece[1])


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.split(text) if token]


def _marked(tokens: list[str], keys: list[str], others: list[list[str]]) -> Highlighted:
    places = [place for place, key in enumerate(keys) if key]
    words = [keys[place] for place in places]
    differing = {number for other in others for number in _lacking(words, list(filter(None, other)))}
    flags = [False] * len(tokens)
    for number in differing:
        # Two marked words in a row are one stretch, unless a line ends between them.
        start = places[number - 1] + 1 if number - 1 in differing else places[number]
        if any("\n" in token for token in tokens[start : places[number]]):
            start = places[number]
        flags[start : places[number] + 1] = [True] * (places[number] + 1 - start)
    runs = groupby(zip(tokens, flags, strict=True), key=lambda pair: pair[1])
    return [("".join(token for token, _ in run), differs) for differs, run in runs]


def _lacking(words: list[str], other: list[str]) -> list[int]:
    known = set(other)
    lacking = [number for number, word in enumerate(words) if word not in known]
    if max(len(words), len(other)) > _MOST_ALIGNED:
        return lacking
    unmatched = [edit.src_pos for edit in LCSseq.editops(words, other) if edit.tag == "delete"]
    is_an_edit = len(words) - len(unmatched) >= _LEAST_IN_ORDER * min(len(words), len(other))
    # "A before B" and "B before A" differ in their order alone.
    return unmatched if is_an_edit or known == set(words) else lacking
