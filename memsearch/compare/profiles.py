"""An entry as the comparisons see it, and how much its terms have in common with those of another."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import KNOWN_LABELS, Field, read_fields, role
from memsearch.text.credentials import mask
from memsearch.text.english import LESSON_WORDS
from memsearch.text.outdated import without_notes
from memsearch.text.terms import sentences, spellings, terms
from memsearch.text.words import stem

OCCASION_LABEL = "context"
_CAUSE_LABELS = ("cause", "root cause")
_FEWEST_TERMS_OF_A_LONG_ENTRY = 16

Vector = dict[str, float]

# Every collection is read as a sample of one this large, so two entries are judged much as two among hundreds.
_ASSUMED_ENTRIES = 100
EVERYDAY_TERMS = frozenset(map(stem, LESSON_WORDS))
_EVERYDAY_SHARE = 0.2

_VECTORS_KEPT = 2048
_LONGEST_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Profile:
    """`cause` is everything that is neither title nor action, so it holds the whole of an entry without fields."""

    title: str
    cause: str
    action: str
    title_terms: tuple[str, ...] = field(compare=False)
    cause_terms: tuple[str, ...] = field(compare=False)
    action_terms: tuple[str, ...] = field(compare=False)
    why: str = field(compare=False)
    """The part of `cause` that is labelled as the cause."""
    short: bool = field(compare=False)
    """Whether it says too little for any score to tell a rewording from another fact."""
    is_decision: bool = field(compare=False)
    date: str | None = field(compare=False)
    private: bool = field(compare=False)
    """Whether no reason may quote it."""

    @property
    def body(self) -> str:
        return "\n\n".join(filter(None, (self.cause, self.action)))

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.title, self.cause, self.action)))

    @property
    def terms(self) -> tuple[str, ...]:
        return self.title_terms + self.cause_terms + self.action_terms

    @property
    def has_code(self) -> bool:
        return any(part.is_code for part in split_code(self.body))


class Weights:
    """Inverse document frequency, bounded so that a term's weight barely moves as unrelated entries are added."""

    def __init__(self, profiles: Iterable[Profile]) -> None:
        self._holders = Counter[str]()
        self._size = 0
        self.whole_vector = lru_cache(_VECTORS_KEPT)(self._whole_vector)
        for profile in profiles:
            self._holders.update(set(profile.terms))
            self._size += 1

    def holders(self, term: str) -> int:
        """How many entries have the term."""
        return self._holders[term]

    def of(self, term: str) -> float:
        """From 1, for a term that is all but unique, down towards 0."""
        share = self._holders.get(term, 1) / max(self._size, _ASSUMED_ENTRIES)
        if term in EVERYDAY_TERMS:
            share = max(share, _EVERYDAY_SHARE)
        return min(1.0, math.log(1.2 / share) / math.log(1.2 * _ASSUMED_ENTRIES / 2))

    def _whole_vector(self, profile: Profile) -> Vector:
        """The cosine of two of these is `Verdict.likeness`: a cheap first test before `compare`."""
        return self.vector(profile.terms)

    def vector(self, found: Iterable[str]) -> Vector:
        """Of unit length. Repeats count, but less each time."""
        raw = {term: self.of(term) * (1 + math.log(count)) for term, count in Counter(found).items()}
        length = math.hypot(*raw.values())
        return {term: weight / length for term, weight in raw.items()}


def profile(entry: ParsedEntry) -> Profile:
    body, title = without_notes(entry.body), entry.title if entry.has_title else ""
    if entry.shape == "fact":
        # Its title is usually a file name. What sums it up is its description, with which its body opens.
        description = entry.field("description") or ""
        rest = body.removeprefix(f"{description}\n").strip()
        body, title = (rest, description) if rest and rest != body else (body, "")
    said = text_profile(body, title, is_decision=entry.kind == "decision", date=entry.date, private=entry.private)
    # A pass holds every entry and its profile at once, so equal texts are kept only once.
    own = {text: text for text in (entry.body, *(value for _, value in entry.fields))}
    return replace(said, cause=own.get(said.cause, said.cause), action=own.get(said.action, said.action))


def text_profile(
    text: str, title: str = "", *, is_decision: bool = False, date: str | None = None, private: bool = False
) -> Profile:
    """For Markdown that is not in a file yet. Labelled fields in it are recognised."""
    fields = said_fields(text)
    cause, action = (
        "\n\n".join(f.value for f in fields if role(f.name) == part).strip() for part in ("cause", "advice")
    )
    title_terms, cause_terms, action_terms = (tuple(terms(part)) for part in (title, cause, action))
    return Profile(
        title,
        cause,
        action,
        title_terms,
        cause_terms,
        action_terms,
        why=" ".join(value for name, value in fields if name in _CAUSE_LABELS),
        short=len({*cause_terms, *action_terms}) < _FEWEST_TERMS_OF_A_LONG_ENTRY,
        is_decision=is_decision or any(name == "decision" for name, _ in fields),
        date=date,
        private=private,
    )


def said_fields(text: str) -> list[Field]:
    """Those that are part of what the entry says: no bookkeeping, and not the occasion on which it was noted."""
    fields = parts(text)
    left_out = OCCASION_LABEL if has_occasion(fields) else None
    said = (field for field in fields if role(field.name) != "bookkeeping" and field.name != left_out)
    # Agents often leave a template's brackets around what they fill in.
    return [Field(name, value[1:-1] if re.fullmatch(r"\[[^\[\]]{2,}\]", value) else value) for name, value in said]


def has_occasion(fields: Iterable[Field]) -> bool:
    """Beside a pattern and an action, the context only says where the pattern came up. Elsewhere it is the story."""
    return {"pattern", "action", OCCASION_LABEL} <= {field.name for field in fields}


def overlap(first: Iterable[str], second: Iterable[str]) -> float:
    """The share of their telling terms that two texts have in common. No collection has a say in it."""
    one, other = set(first) - EVERYDAY_TERMS, set(second) - EVERYDAY_TERMS
    return 2 * len(one & other) / max(1, len(one) + len(other))


@lru_cache(maxsize=1 << 12)
def statements(text: str) -> tuple[str, ...]:
    """Its sentences, and each of its code blocks whole."""
    return tuple(said for part in split_code(text) for said in ([part.text] if part.is_code else sentences(part.text)))


def parts(text: str) -> list[Field]:
    """Text before the first label is a field with no name. A label that is only a topic stays in the value."""
    lines = ((line, part.is_code) for part in split_code(text) for line in part.text.split("\n"))
    found = read_fields([("**Summary:**", False), *lines])
    if len(found) == 2 and not found[0].value and role(found[1].name) != "advice":
        return [Field("", text)]
    return [field if field.name in KNOWN_LABELS else Field("", f"{field.name}: {field.value}") for field in found]


def cosine(first: Vector, second: Vector) -> float:
    # Summed exactly, because set order changes from one process to the next and a decision must not.
    return math.fsum([first[term] * second[term] for term in first.keys() & second.keys()])


def shared_words(profiles: list[Profile], weights: Weights, limit: int = 4) -> list[str]:
    """The most telling words that all the entries have, as the first one spells them. Never a secret."""
    vectors = [weights.whole_vector(profile) for profile in profiles]
    spelt = {} if any(profile.private for profile in profiles) else spellings(mask(profiles[0].text))
    readable = (term for term, word in spelt.items() if len(word) <= _LONGEST_SHOWN and not word.isdecimal())
    common = [term for term in readable if all(term in vector for vector in vectors)]
    common.sort(key=lambda term: (-min(vector[term] for vector in vectors), term))
    return list({spelt[term].lower(): spelt[term] for term in common}.values())[:limit]
