"""Choose the entries that a hook shows unasked.

A search always has a best hit. So each thing that happens gives a `Cue`: words to search for, and a way to tell how
strongly a hit bears on it. An entry is shown whole if its strength reaches 1. For a prompt, a weaker one gets a line.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from memsearch.text.english import FILLER_WORDS, FUNCTION_WORDS, SMALL_TALK
from memsearch.text.words import shortened, stem, words

if TYPE_CHECKING:
    from memsearch.index.rows import Row
    from memsearch.index.view import View
    from memsearch.search.engine import Hit
    from memsearch.stores.sources import Source

MOST_NOTES = 3
_PASSAGE_LENGTH = 700
# Advice or a procedure is shown whole, up to a length at which three notes still fit a hook's output.
_LONGEST_ADVICE = 2500
# Three such lines and their frame come to under 500 characters.
_LINE_LENGTH = 76
# Beside the strongest entry, another needs this share of its strength to be shown whole.
_RUNNER_UP = 0.6
_MOST_COUNTERPARTS = 2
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
    ids: list[str]
    """The ids of the entry and its copies."""
    text: str
    is_whole: bool
    """False if only one line of it is shown."""


def prompt_cues(prompt: str) -> list[Cue]:
    texts = [prompt]
    if len(prompt) > _LONGEST_CUE:
        from memsearch.text.terms import sentences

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
    shared = [match.word for match in hit.evidence.matches if match.worth >= 0.9 and is_topic(match.word)]
    # Some entry shares one everyday word with any "show me" or "what's next?".
    if not shared or (is_terse and len(shared) == 1 and is_common_word(shared[0])):
        return 0.0
    rarest = math.log(1 + (entries - 0.5) / 1.5)
    by_chance = math.sqrt(length) * (max(len(hit.row.text), _SHORT_LENGTH) / _USUAL_LENGTH) ** _LENGTH_POWER
    strength: float = hit.evidence.score / rarest / by_chance / bar
    return strength if is_lesson(hit) else _DESCRIPTION * strength


def is_topic(word: str) -> bool:
    """In a small memory even "thanks" is rare, so rarity alone cannot say whether a word is about anything."""
    common = (FUNCTION_WORDS, FILLER_WORDS, SMALL_TALK)
    return not word.isdecimal() and not any(form in listed for form in (word, stem(word)) for listed in common)


def is_common_word(word: str) -> bool:
    from memsearch.search.question import related_stems

    return related_stems(stem(word)) is not None


def is_lesson(hit: "Hit") -> bool:
    """Whether the entry says what to do, and does not only describe."""
    return bool(hit.row.advice) or hit.source.kind_of(hit.row.kind) == "lesson"


def recall(view: "View", cues: Sequence[Cue], is_loaded: Callable[["Source", "Row"], bool]) -> list[Recalled]:
    """The clear matches, and then the plausible ones. `is_loaded` tells the entries that the host has loaded itself."""
    from memsearch.search.query import hits_among

    sources = [s for s in view.sources if not s.archived and s.is_injectable(view.workspace.current)]
    entries = sum(view.files[source.path].entries for source in sources)

    def is_news(hit: "Hit") -> bool:
        # The host has read the file, but not what is known against it.
        is_disputed = hit.tie.conflicts or hit.tie.row.text != hit.row.text
        return bool(is_disputed) or not any(is_loaded(*copy) for copy in _copies(hit))

    found: list[tuple[bool, float, Hit]] = []
    for cue in cues:
        hits = (h for h in hits_among(view, sources, cue.text, cue.candidates) if _may_be_shown(view, h.source, h.row))
        rated = ((cue.strength(hit, entries), hit) for hit in hits)
        news = [(strength, hit) for strength, hit in rated if strength >= cue.plausible and is_news(hit)]
        bar = _RUNNER_UP * max((strength for strength, _ in news), default=0)
        found += ((each >= max(1, bar), each, hit) for each, hit in news if each >= bar * cue.plausible)
    strongest: dict[int, tuple[bool, Hit]] = {}
    for is_clear, _, hit in sorted(found, key=lambda each: each[:2], reverse=True):
        strongest.setdefault(hit.row.number, (is_clear, hit))
    chosen: list[Recalled] = []
    told: set[str] = set()
    best = list(strongest.values())[:MOST_NOTES]
    clear = {hit.row.id for is_clear, hit in best if is_clear}
    # Entries with counterparts go first, so that no counterpart is told twice.
    for is_clear, hit in sorted(best, key=lambda each: not each[1].tie.counterparts):
        if hit.row.id not in told:
            is_whole = is_clear or hit.tie.outdated or hit.tie.conflicts
            chosen.append(_whole(view, hit, told | clear) if is_whole else _line(hit))
            told.update(chosen[-1].ids, (row.id for _, row in hit.tie.counterparts))
    return chosen


def _may_be_shown(view: "View", source: "Source", row: "Row") -> bool:
    # A checkpoint quotes earlier prompts, so it would match their like without teaching anything.
    return view.may_inject(source, row) and source.kind_of(row.kind) != "checkpoint"


def _copies(hit: "Hit") -> list[tuple["Source", "Row"]]:
    """Every place that says all of it. A fact's line in an index does not."""
    return [(hit.source, hit.row), *((source, row) for source, row in hit.copies if not row.link)]


def notes(recalled: Sequence[Recalled]) -> str:
    lines = [each.text for each in recalled if not each.is_whole]
    heading = ["Perhaps related (`memsearch show ID`):"] if lines else []
    return "\n".join([*(each.text for each in recalled if each.is_whole), *heading, *lines])


def _line(hit: "Hit") -> Recalled:
    from memsearch.search.snippets import passage

    # After a title there is room for a few words only, and the opening ones make more sense than any others.
    opening = hit._replace(evidence=hit.evidence._replace(matches=[])) if hit.row.is_titled else hit
    text = f"- {shortened(passage(opening, _LINE_LENGTH), _LINE_LENGTH)} (id {hit.row.id})"
    return Recalled([row.id for _, row in _copies(hit)], text, is_whole=False)


def _whole(view: "View", hit: "Hit", told: set[str]) -> Recalled:
    """What replaces the entry comes before it, and what disagrees with it after. `told` are shown elsewhere."""
    from memsearch.index.rows import place_of, row_number, rows_numbered
    from memsearch.search.snippets import passage
    from memsearch.search.ties import Ties

    ties = Ties(view)

    def lines(shown: "Hit", steps: Sequence["Hit"], remark: str = "") -> Iterator[str]:
        source, row = shown.source, shown.row
        label = ", ".join(filter(None, (source.kind_of(row.kind), row.date, f"id {row.id}", remark)))
        yield f"- {source.path}:{steps[0].row.line} ({label})"
        for place, step in enumerate(steps):
            # The first step says what they all stand under. Their lead-in may be no more than "In this order:".
            depth = 2 if steps[1:] and step.row.shape == "bullet" else 1
            above = "" if place else " > ".join(step.row.headings[-depth:])
            bare = step._replace(row=step.row._replace(heading_lines=above))
            yield f"  {passage(bare, max(_PASSAGE_LENGTH, min(len(step.row.advice), _LONGEST_ADVICE)))}"
            if step.tie.stale:
                yield f"  (may be stale: {step.tie.stale})"

    def beside(source: "Source", row: "Row") -> "Hit":
        return hit._replace(source=source, row=row, tie=ties.of(source, row))

    def counterparts(located: Iterator[tuple["Source", "Row"]], remark: str) -> list[str]:
        others = [beside(*each) for each in dict.fromkeys(located) if _may_be_shown(view, *each)]
        return [line for other in others[:_MOST_COUNTERPARTS] for line in lines(other, [other], remark)]

    row, place = hit.row, place_of(hit.row.number)
    ends = (row_number(row.file_id, max(0, place + step), 0) for step in (-_MOST_STEPS, _MOST_STEPS))
    numbers = range(*ends)
    near = [each for _, each in view.located(lambda connection: sorted(rows_numbered(connection, numbers)))]
    rows = [each for each in _procedure(row, near) if _may_be_shown(view, hit.source, each)]
    if not rows:
        # A lesson may be told in several paragraphs, of which a later one says what to do.
        is_story = row.shape == "paragraph" and not row.advice
        later = (each for each in near if is_story and row.number < each.number <= row.section_range[1])
        rules = [each for each in later if each.advice and _may_be_shown(view, hit.source, each)][:1]
        rows = [row, *(rule for rule in rules if rule.id not in told)]
    steps = [beside(hit.source, row) for row in rows]
    text = [
        *counterparts((each for step in steps for each in step.tie.replacements), "replaces a passage of the next"),
        *lines(hit, steps),
        *counterparts((each for step in steps for each in step.tie.conflicts), "disagrees with the one above"),
    ]
    return Recalled([*(row.id for _, row in _copies(hit)), *(step.row.id for step in steps)], "\n".join(text), True)


def _procedure(row: "Row", near: list["Row"]) -> list["Row"]:
    """The numbered steps that this row is one of, or leads in to, after their lead-in. Empty if there are none."""

    def number_of(step: "Row") -> int | None:
        marker = step.text.split(maxsplit=1)[0][:-1] if step.shape == "bullet" else ""
        return int(marker) if marker.isdecimal() else None

    def leads_in(above: "Row") -> bool:
        return above.text.rstrip("* \n").endswith((":", "：")) or above.shape == "bullet"

    runs: list[list[Row]] = []
    for each in near:
        above = runs[-1][-1] if runs and each.line - runs[-1][-1].end_line <= 2 else None
        number, number_above = number_of(each), number_of(above) if above else None
        follows = above and number is not None and (leads_in(above) if number_above is None else number >= number_above)
        if follows:
            runs[-1].append(each)
        else:
            runs.append([each])
    run = next((run for run in runs if any(each.number == row.number for each in run)), [row])
    # With no lead-in, a long numbered list is more often one of separate rules.
    longest = _LONGEST_ADVICE if number_of(run[0]) is None else _PASSAGE_LENGTH
    is_short = sum(len(each.text) for each in run) <= longest
    return run if is_short and len(run) > 1 else []
