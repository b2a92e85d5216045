"""What memory already says about a new entry: the same, much the same, or the opposite."""

import heapq
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsearch.layouts.stores import Source
from memsearch.parsing.entry import ParsedEntry
from memsearch.protocol.request import Request
from memsearch.similarity.conflicts import conflict
from memsearch.similarity.evidence import whole_vector
from memsearch.similarity.profiles import profile
from memsearch.similarity.statements import wording
from memsearch.similarity.weights import Weights, cosine
from memsearch.sync.library import File

_MAIN_FIELDS = frozenset({"decision", "lesson", "shape", "pattern", "learning", "summary", "details"})
_LIKELY_DUPLICATE = 0.55
_SAME_SUBJECT = 0.3
_MOST_COMPARED = 10
_MOST_WARNINGS = 3


class Known(NamedTuple):
    source: Source
    entry: ParsedEntry


class LookAlike(NamedTuple):
    """`conflict` says why both cannot be followed. Without one, it is a likely duplicate."""

    known: Known
    conflict: str | None


def known_entries(files: Iterable[File]) -> list[Known]:
    """Those that still hold. An index line only restates its fact."""
    return [
        Known(file.source, entry)
        for file in files
        for entry in file.document.entries
        if not (entry.retired or entry.link or entry.shape == "header")
    ]


def find_repeat(request: Request, known: Iterable[Known]) -> Known | None:
    """An entry to which the request would add no word."""
    said = _words(request.text)
    return next((each for each in known if _says(each.entry, said) and _has_the_rest(each.entry, request)), None)


def look_alikes(new: ParsedEntry, known: Sequence[Known]) -> list[LookAlike]:
    """Conflicts first, then the most alike."""
    own, others = profile(new), [profile(each.entry) for each in known]
    weights = Weights([own, *others])
    vector = whole_vector(own, weights)
    scores = [cosine(vector, whole_vector(other, weights)) for other in others]
    found = []
    for place in heapq.nlargest(_MOST_COMPARED, range(len(known)), key=scores.__getitem__):
        reason = conflict(own, others[place]) if scores[place] >= _SAME_SUBJECT else None
        if reason or scores[place] >= _LIKELY_DUPLICATE:
            found.append(LookAlike(known[place], reason))
    return sorted(found, key=lambda alike: alike.conflict is None)[:_MOST_WARNINGS]


def _says(entry: ParsedEntry, words: tuple[str, ...]) -> bool:
    # Below a lead-in such as "Never:", the same words mean something else.
    if entry.headings and entry.headings[-1].endswith((":", "：")):
        return False
    statements = [entry.body, *(value for name, value in entry.fields if name in _MAIN_FIELDS)]
    if entry.shape == "fact":
        own_text = entry.text.partition("\n---\n")[2]
        statements += [own_text, re.split(r"\n\n\*\*[^*\n]+:\*\*", own_text)[0]]
    elif entry.shape == "bullet":
        statements.append(re.sub(r"^\*\*.+?\*\* —", "", entry.body.partition("\n  - **")[0]))
    return any(_words(statement) == words for statement in statements)


def _has_the_rest(entry: ParsedEntry, request: Request) -> bool:
    if request.title and " ".join(_words(request.title)) not in " ".join(_words(entry.text)):
        return False
    fields = {(name, _words(value)) for name, value in entry.fields}
    return all((name.lower(), _words(value)) in fields for name, value in request.fields.items())


def _words(text: str) -> tuple[str, ...]:
    """The same for a text and its escaped form. Bare punctuation has no wording, so it is compared as it stands."""
    # A list item indents all lines but its first.
    opening, _, rest = text.strip().partition("\n")
    unescaped = re.sub(r"\\+(?=[^\w\s]|_)", "", f"{opening}\n{textwrap.dedent(rest)}")
    words = tuple(filter(None, wording(unescaped)))
    return words or tuple(unescaped.split())
