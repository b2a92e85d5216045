"""Choose the entries that a hook shows unasked.

A search always has a best hit. So each thing that happens gives a `Cue`: words to search for, and a way to tell how
strongly a hit bears on it. An entry is shown whole if its strength reaches 1. For a prompt, a weaker one gets a line.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from memsearch.text.english import FILLER_WORDS, FUNCTION_WORDS, SMALL_TALK
from memsearch.text.words import stem, words

if TYPE_CHECKING:
    from memsearch.index.rows import Row
    from memsearch.index.view import View
    from memsearch.layouts.stores import Source
    from memsearch.projects.identity import Project
    from memsearch.search.engine import Hit

MOST_NOTES = 3
_PASSAGE_LENGTH = 700
# Advice or a procedure is shown whole, up to a length at which three notes still fit a hook's output.
_LONGEST_ADVICE = 2500
# Three such lines and their frame come to under 500 characters.
_LINE_LENGTH = 76
# Beside the strongest entry, another needs this share of its strength to be shown whole.
_RUNNER_UP = 0.6
_STEP = r" {0,3}(\d+)[.)]\s"
_MOST_STEPS = 20

# For text. About one in ten model-labelled prompts that are about the project and have no lesson pass this bar.
_BAR = 0.62
_PLAUSIBLE = 0.35
# A lesson about an error tends to quote it, and any error shares "test" or "failed" with some lesson.
ERROR_BAR = 0.9
_FEWEST_WORDS = 4
_DESCRIPTION = 0.7
_USUAL_LENGTH, _SHORT_LENGTH, _LENGTH_POWER = 500, 200, 0.15
# A request comes before or after a long paste, so of a longer prompt only the sentences at both ends are read.
_LONGEST_CUE = 400
_END_SENTENCES = 2


class Cue(NamedTuple):
    text: str
    strength: Callable[["Hit", int], float]
    """Given a hit, and how many entries were searched."""
    candidates: int = 40
    """How many hits to judge. Fewer will do where strength follows the ranking."""
    plausible: float = 1.0
    """The strength from which an entry is worth a line."""


class Recalled(NamedTuple):
    hit: "Hit"
    strength: float
    is_clear: bool
    """Whether it is shown whole, or only as a line."""

    @property
    def ids(self) -> list[str]:
        return [row.id for _, row in _copies(self.hit)]


def prompt_cues(prompt: str) -> list[Cue]:
    texts = [prompt]
    if len(prompt) > _LONGEST_CUE:
        from memsearch.text.sentences import sentences

        opening, closing = (prompt[: 2 * _LONGEST_CUE].split("\n"), prompt[-2 * _LONGEST_CUE :].split("\n"))
        first, last = ([found for line in lines for found in sentences(line)] for lines in (opening, closing))
        texts = [" ".join(first[:_END_SENTENCES])[:_LONGEST_CUE], " ".join(last[-_END_SENTENCES:])[-_LONGEST_CUE:]]
    return [text_cue(text)._replace(plausible=_PLAUSIBLE) for text in texts if any(map(is_topic, words(text)))]


def text_cue(text: str, bar: float = _BAR) -> Cue:
    from memsearch.search.question import read_question

    asked = read_question(text).words
    is_terse = sum(map(is_topic, asked)) < _FEWEST_WORDS
    return Cue(text, partial(_text_strength, len(asked), is_terse, bar), candidates=8)


def _text_strength(length: int, is_terse: bool, bar: float, hit: "Hit", entries: int) -> float:
    """The ranking's score, made comparable from one search to the next. `length` is the cue's, in words.

    The score is counted in words that only one entry holds. A long cue and a long entry both share more by chance.
    """
    from memsearch.search.related import related_stems

    shared = [match.word for match in hit.evidence.matches if match.worth >= 0.9 and is_topic(match.word)]
    # Some entry shares one everyday word with any "show me" or "what's next?".
    if not shared or (is_terse and len(shared) == 1 and related_stems(stem(shared[0])) is not None):
        return 0.0
    rarest = math.log(1 + (entries - 0.5) / 1.5)
    by_chance = math.sqrt(length) * (max(len(hit.row.text), _SHORT_LENGTH) / _USUAL_LENGTH) ** _LENGTH_POWER
    strength: float = hit.evidence.score / rarest / by_chance / bar
    return strength if is_lesson(hit) else _DESCRIPTION * strength


def is_topic(word: str) -> bool:
    """In a small memory even "thanks" is rare, so rarity alone cannot say whether a word is about anything."""
    common = (FUNCTION_WORDS, FILLER_WORDS, SMALL_TALK)
    return not word.isdecimal() and not any(form in listed for form in (word, stem(word)) for listed in common)


def is_lesson(hit: "Hit") -> bool:
    """Whether the entry says what to do, and does not only describe."""
    return bool(hit.row.advice) or hit.source.kind_of(hit.row.kind) == "lesson"


def recall(view: "View", cues: Sequence[Cue], is_loaded: Callable[["Source", "Row"], bool]) -> list[Recalled]:
    """The clear matches, and then the plausible ones. `is_loaded` tells the entries that the host has loaded itself."""
    from memsearch.search.query import hits_among

    project = view.workspace.current
    sources = [s for s in view.sources if not s.archived and s.is_injectable(project)]
    entries = sum(view.files[source.path].entries for source in sources)
    found: list[Recalled] = []
    for cue in cues:
        hits = (hit for hit in hits_among(view, sources, cue.text, cue.candidates) if _may_be_shown(hit, project))
        rated = sorted(((cue.strength(hit, entries), hit) for hit in hits), key=lambda pair: -pair[0])
        best = 0.0
        for strength, hit in rated:
            if strength < cue.plausible:
                break
            if not any(is_loaded(*copy) for copy in _copies(hit)):
                best = best or strength
                if strength >= _RUNNER_UP * cue.plausible * best:
                    found.append(Recalled(hit, strength, strength >= max(1, _RUNNER_UP * best)))
    chosen: dict[int, Recalled] = {}
    for each in sorted(found, key=lambda each: (not each.is_clear, -each.strength)):
        chosen.setdefault(each.hit.row.number, each)
    return list(chosen.values())[:MOST_NOTES]


def _may_be_shown(hit: "Hit", project: "Project | None") -> bool:
    row = hit.row
    if row.retired or row.private or hit.source.shelved or not hit.source.is_injectable(project, row.line):
        return False
    # A checkpoint quotes earlier prompts, so it would match their like without teaching anything.
    return hit.source.kind_of(row.kind) != "checkpoint"


def _copies(hit: "Hit") -> list[tuple["Source", "Row"]]:
    """Every place that says all of it. A fact's line in an index does not."""
    return [(hit.source, hit.row), *((source, row) for source, row in hit.copies if not row.link)]


def notes(recalled: Sequence[Recalled]) -> str:
    from memsearch.search.snippets import passage, shortened

    lines: list[str] = []
    for hit in (each.hit for each in recalled if each.is_clear):
        row = hit.row
        label = ", ".join(filter(None, (hit.source.kind_of(row.kind), row.date, f"id {row.id}")))
        length = max(_PASSAGE_LENGTH, min(len(row.advice), _LONGEST_ADVICE))
        lines += (f"- {hit.source.path}:{row.line} ({label})", f"  {passage(hit, length)}")
        lines += [f"  (may be stale: {hit.stale})"] if hit.stale else []
    if plausible := [each.hit for each in recalled if not each.is_clear]:
        lines.append("Perhaps related (`memsearch show ID`):")
        lines += (f"- {shortened(passage(hit, _LINE_LENGTH), _LINE_LENGTH)} (id {hit.row.id})" for hit in plausible)
    return "\n".join(lines)
