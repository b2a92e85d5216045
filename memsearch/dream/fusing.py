"""Make one sentence of two that say nearly the same, so that a merged entry does not repeat itself."""

import re
from itertools import product

from memsearch.similarity.sentences import adds_something, says_all_of, without_code
from memsearch.similarity.terms import terms
from memsearch.text.markup import CODE_SPAN

_EXAMPLE = re.compile(r" \((?:e\.g\.,?|like|such as|for example,?) (?P<inner>[^()]+)\)")


def fused(old: str, new: str) -> str | None:
    """A sentence that says what both do, if there is a plain way to write one."""
    if says_all_of(new, old):
        return new
    return _with_both_examples(old, new) or _with_both_names(old, new)


def extends(new: str, old: str) -> bool:
    """Whether the new sentence is the old one with more words, which may be a condition that matters."""
    own = set(terms(old))
    return len(own) > 2 and own < set(terms(new)) and says_all_of(new, old)


def _with_both_examples(old: str, new: str) -> str | None:
    """From "tools (like A) hang" and "tools (like B) hang", "tools (like A, or B) hang"."""
    for ours, theirs in product(_EXAMPLE.finditer(without_code(old)), _EXAMPLE.finditer(without_code(new))):
        if _word_before(old, ours) == _word_before(new, theirs) and not adds_something(old, _without(new, theirs)):
            end = ours.end("inner")
            return f"{old[:end]}, or {new[slice(*theirs.span('inner'))]}{old[end:]}"
    return None


def _with_both_names(old: str, new: str) -> str | None:
    """From "`a()` is slow" and "`b()` is slow", "`a()` or `b()` is slow". Any other word could belong to one name."""
    for ours, theirs in product(CODE_SPAN.finditer(old), CODE_SPAN.finditer(new)):
        same_frame = _word_before(old, ours) == _word_before(new, theirs)
        if same_frame and ours[0] != theirs[0] and terms(_without(old, ours)) == terms(_without(new, theirs)):
            return f"{old[: ours.end()]} or {theirs[0]}{old[ours.end() :]}"
    return None


def _word_before(sentence: str, stretch: re.Match[str]) -> list[str]:
    return terms(sentence[: stretch.start()])[-1:]


def _without(sentence: str, stretch: re.Match[str]) -> str:
    return sentence[: stretch.start()] + sentence[stretch.end() :]
