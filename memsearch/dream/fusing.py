"""Make one sentence of two that say nearly the same, so that a merged entry does not repeat itself."""

import re
from collections.abc import Sequence
from itertools import product

from memsearch.similarity.sentences import EXAMPLE, adds_something, new_details, says_all_of, without_code
from memsearch.similarity.statements import has_negation
from memsearch.similarity.terms import identifiers, terms, words
from memsearch.text.markup import CODE_SPAN

_BAN = re.compile(r"(?i)(?:^|[,;:] )\W*(?:never|do not|don['’]t)\b(?P<practice>[^,;:]*)")
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|with)\b")
_RETOLD_SHARE = 0.6


def fused(old: str, new: str) -> str | None:
    """A sentence that says what both do, if there is a plain way to write one."""
    if says_all_of(new, old):
        return new
    return _with_both_examples(old, new) or _with_both_names(old, new)


def extends(new: str, old: str) -> bool:
    """Whether the new sentence is the old one with more words, which may be a condition that matters."""
    own = set(terms(old))
    return len(own) > 2 and own < set(terms(new)) and says_all_of(new, old)


def adds_a_ban(known: Sequence[str], sentence: str) -> bool:
    """Whether it forbids something that no known sentence does. Its words alone may all be known."""
    refused = {term for old in known if has_negation(old) or "avoid" in old.lower() for term in terms(old)}
    bans = (sentence[slice(*ban.span("practice"))] for ban in _BAN.finditer(without_code(sentence)))
    # A name from code gives many terms, which would outweigh the verb.
    practices = (set(terms(CODE_SPAN.sub("", ban)) or terms(ban)) for ban in bans)
    return any(len(practice & refused) * 2 < len(practice) for practice in practices)


def other_cases(known: str, sentence: str) -> list[str]:
    """The names in a sentence that only retells the known story of another place. Empty if it says anything more."""
    details = new_details(known, sentence)
    spans = [span[0] for span in CODE_SPAN.finditer(sentence) if details.intersection(words(span[2]))]
    names = list(dict.fromkeys(spans + sorted(details & identifiers(without_code(sentence)))))
    story = sentence
    for name in names:
        story = story.replace(name, "")
    own = set(terms(story))
    is_retold = len(own.intersection(terms(known))) >= _RETOLD_SHARE * len(own) > 0
    is_plain = _ENGLISH.search(story) and not has_negation(story) and not adds_something(known, story)
    return names if is_retold and is_plain else []


def also_seen(names: Sequence[str]) -> str:
    *others, last = names
    return f"Also seen with {', '.join(others)}{' and ' * bool(others)}{last}."


def _with_both_examples(old: str, new: str) -> str | None:
    """From "tools (like A) hang" and "tools (like B) hang", "tools (like A, or B) hang"."""
    for ours, theirs in product(EXAMPLE.finditer(without_code(old)), EXAMPLE.finditer(without_code(new))):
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
