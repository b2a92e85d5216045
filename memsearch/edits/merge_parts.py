"""Cut each version of a file into parts, and work out which parts of the three versions are the same one.

A part is what a merge keeps or drops whole: an entry, a heading, or other text.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, groupby, pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, LCSseq

from memsearch.compare.wording import wording
from memsearch.parsing.blocks import outline
from memsearch.parsing.document import Document, archive_spans
from memsearch.text.markup import MARK, plain
from memsearch.text.outdated import without_notes
from memsearch.text.words import words

Kind = Literal["front matter", "fact", "heading", "section", "lead-in", "paragraph", "bullet", "archived"]

# Headings have the levels 1 to 6.
_PARAGRAPH_LEVEL, _BULLET_LEVEL = 7, 8
# How much of their wording two parts share, if one is an edit of the other. Records share their labels anyway.
_EDIT_LIKENESS = 0.5
_RECORD_EDIT_LIKENESS = 0.75
_MOST_COMPARISONS = 250_000


class DoubtError(Exception):
    """The merge by entry cannot be sure of its result, so git's merge by line takes over."""


@dataclass(eq=False)
class Part:
    kind: Kind
    level: int
    text: str
    spacing: list[str]
    """The blank lines and rules above it."""
    words: str
    """Its text without memsearch's marks and notes."""
    previous: "Part | None" = None
    parent: "Part | None" = None
    """The heading or lead-in that it stands under."""
    identity: int = -1
    """The same for the parts of the three versions that are one thing. See `identify`."""

    @property
    def key(self) -> str:
        """Equal for parts that say the same. A file has only one front matter, whatever that says."""
        return self.kind if self.kind in ("front matter", "fact") else self.words

    @property
    def wording(self) -> Hashable:
        """Equal for entries that dream would take for one, unless a mark or a note would be lost with one of them."""
        said = wording(self.text) if self.kind in ("bullet", "paragraph") and self.text == self.words else ()
        return (self.kind, said) if said else self.key

    @property
    def parent_identity(self) -> int | None:
        return self.parent.identity if self.parent else None


class Version(NamedTuple):
    """`tail` is the spacing below the last part."""

    document: Document
    parts: list[Part]
    tail: list[str]


class _Span(NamedTuple):
    start: int
    end: int
    kind: Kind = "paragraph"
    level: int = _PARAGRAPH_LEVEL


def cut(document: Document) -> Version:
    """Each line is in exactly one part, or in the spacing."""
    lines, parts, position = document.text.lines, list[Part](), 0
    above: list[Part] = []
    for start, end, kind, level in sorted(_archive_spans(lines) if document.split == "archive" else _spans(document)):
        if start < position:
            raise DoubtError(f"line {start + 1} is in two entries")
        text = "\n".join(lines[start:end])
        said, previous = without_marks(without_notes(text)), parts[-1] if parts else None
        above = [other for other in above if other.level < level]
        parts.append(Part(kind, level, text, lines[position:start], said, previous, above[-1] if above else None))
        if kind in ("heading", "section", "lead-in"):
            above.append(parts[-1])
        position = end
    return Version(document, parts, lines[position:])


def identify(base: list[Part], ours: list[Part], theirs: list[Part]) -> tuple[bool, bool]:
    """A part of the base is known by its place there. Returns whether each side changed the order of those."""
    for number, part in enumerate(base):
        part.identity = number
    for side in (ours, theirs):
        _match_unchanged(base, side)
    # The same new words on both sides are one addition, even if they also look like an edit.
    shared = {p.wording for p in ours if p.identity < 0} & {p.wording for p in theirs if p.identity < 0}
    our_swaps, their_swaps = (dict(_match_edited(base, side, shared)) for side in (ours, theirs))
    for old in our_swaps.keys() & their_swaps.keys():
        our_swaps[old].identity = their_swaps[old].identity = old.identity
    our_order, their_order = ([part.identity for part in side if part.identity >= 0] for side in (ours, theirs))
    _match_twins(base, ours, theirs)
    _refuse_lost_edits(base, ours, theirs)
    _refuse_lost_edits(base, theirs, ours)
    _match_additions(ours, theirs, first_identity=len(base))
    _refuse_crossed_passages(ours, theirs, first_identity=len(base))
    return our_order != sorted(our_order), their_order != sorted(their_order)


def without_marks(text: str) -> str:
    lines = (line for line in text.split("\n") if not MARK.fullmatch(line.strip()))
    return "\n".join(MARK.sub("", line).rstrip() if MARK.search(line) else line for line in lines)


def _archive_spans(lines: list[str]) -> Iterator[_Span]:
    entries = list(archive_spans(lines))
    yield from _other_text(lines, set(range(entries[0][0], len(lines))) if entries else set())
    for start, end in entries:
        last = next(number for number in reversed(range(start, end)) if lines[number].strip())
        yield _Span(start, last + 1, "archived")


def _spans(document: Document) -> list[_Span]:
    lines, entries = document.text.lines, document.entries
    if entries and entries[0].shape == "fact":
        filled = [number for number, line in enumerate(lines) if line.strip()]
        return [_Span(filled[0], filled[-1] + 1, "fact", 0)]
    blocks = outline(lines, document.header.length).blocks
    headings = {block.start: block for block in blocks if block.kind == "heading"}
    spans = [_Span(0, document.header.length, "front matter", 0)] if document.header.length else []
    for entry in entries:
        start, heading = entry.line - 1, headings.get(entry.line - 1)
        if entry.shape == "header":
            continue
        if entry.shape == "topic" and heading:
            # Its paragraph may get company on either side, and the heading is then no longer its own.
            start = next((number for number in range(heading.end, entry.end_line) if lines[number].strip()), -1)
            spans += [_Span(start, entry.end_line)] if start >= 0 else []
        elif heading:
            spans.append(_Span(start, entry.end_line, "section", heading.level))
        elif entry.shape == "bullet":
            spans.append(_Span(start, entry.end_line, "bullet", _BULLET_LEVEL))
        else:
            spans.append(_Span(start, entry.end_line))
    taken = {number for span in spans for number in range(span.start, span.end)}
    for block in blocks:
        if taken.isdisjoint(range(block.start, block.end)):
            taken.update(range(block.start, block.end))
            if block.kind == "heading":
                spans.append(_Span(block.start, block.end, "heading", block.level))
            elif block.kind == "bullet":
                spans.append(_Span(block.start, block.end, "bullet", _BULLET_LEVEL))
            elif block.kind != "rule":
                spans.append(_Span(block.start, block.end))
    spans = sorted([*spans, *_other_text(lines, taken)])
    # The parser puts a line such as "Never:" at the end of the heading path of the bullets that it leads in.
    above = {entry.line - 1: entry.headings[-1] for entry in entries if entry.shape == "bullet" and entry.headings}
    for number, (span, following) in enumerate(pairwise(spans)):
        if span.kind == "paragraph" and above.get(following.start) == plain(lines[span.end - 1]):
            spans[number] = span._replace(kind="lead-in")
    return spans


def _other_text(lines: list[str], taken: set[int]) -> Iterator[_Span]:
    for is_text, run in groupby(range(len(lines)), lambda number: number not in taken and bool(lines[number].strip())):
        if is_text:
            numbers = list(run)
            yield _Span(numbers[0], numbers[-1] + 1)


def _place_and_words(part: Part) -> Hashable:
    return part.parent and _place_and_words(part.parent), part.key


def _match_unchanged(base: list[Part], side: list[Part]) -> None:
    """In order first, then moved under one heading, then moved anywhere."""
    edits = LCSseq.editops(list(map(_place_and_words, base)), list(map(_place_and_words, side)))
    for start, side_start, size in edits.as_matching_blocks():
        for offset in range(size):
            side[side_start + offset].identity = start + offset
    keys: tuple[Callable[[Part], Hashable], ...] = (_place_and_words, lambda part: part.key)
    for key in keys:
        waiting = defaultdict[Hashable, deque[Part]](deque)
        for old in _missing(base, side):
            waiting[key(old)].append(old)
        for part in side:
            if part.identity < 0 and waiting[key(part)]:
                part.identity = waiting[key(part)].popleft().identity


def _missing(base: list[Part], side: list[Part]) -> list[Part]:
    present = {part.identity for part in side}
    return [part for part in base if part.identity not in present]


def _match_edited(base: list[Part], side: list[Part], shared: set[Hashable]) -> Iterator[tuple[Part, Part]]:
    """Pair what left with what came in its place. Yields the swaps: one entry for an unlike one.

    A swap may be a rewrite, or a removal and an addition. Only if both sides made one is it taken for an edit.
    """
    missing = set(_missing(base, side))
    kept = [part for part in base if part not in missing]
    arrived = _gaps(side, lambda part: part.identity < 0)
    tokens = cache(lambda part: words(part.words))
    for place, olds in _gaps(base, missing.__contains__).items():
        news = [part for part in arrived.get(place, ()) if part.wording not in shared and part.kind != "archived"]
        if not news:
            continue
        if len(olds) * len(news) > _MOST_COMPARISONS:
            raise DoubtError("too much of it was rewritten")
        following = base[olds[-1].identity + 1] if olds[-1] is not base[-1] else None
        is_at_end = following is None or following.level < olds[-1].level
        scored = [(_likeness(old, new, tokens), old, new) for old in olds for new in news if old.level == new.level]
        paired = set[Part]()
        for likeness, old, new in sorted(scored, key=lambda each: -each[0]):
            if not likeness or old in paired or new in paired:
                continue
            # A repeat that dream removed from the end of a list is more like its survivor than like the next entry.
            if not (is_at_end and any(_likeness(old, other, tokens) > likeness for other in kept)):
                new.identity = old.identity
                paired |= {old, new}
        olds, news = ([part for part in parts if part not in paired] for parts in (olds, news))
        if olds and news and following and following.parent is olds[-1] and _are_of_a_kind(olds[-1], news[-1]):
            news.pop().identity = olds.pop().identity
        # Where both sides merged a repeat away, what each added in its place is no rewrite of it.
        unique = (old for old in olds if not (is_at_end and any(_likeness(old, other, tokens) for other in kept)))
        yield from (pair for pair in zip(unique, news, strict=False) if _are_of_a_kind(*pair))


def _are_of_a_kind(one: Part, other: Part) -> bool:
    return (one.kind, one.level) == (other.kind, other.level)


def _gaps(parts: list[Part], is_unmatched: Callable[[Part], bool]) -> dict[int, list[Part]]:
    """Each run of unmatched parts, by the identity of the part above it."""
    gaps, above = defaultdict[int, list[Part]](list), -1
    for part in parts:
        if is_unmatched(part):
            gaps[above].append(part)
        else:
            above = part.identity
    return gaps


def _likeness(old: Part, new: Part, tokens: Callable[[Part], list[str]]) -> float:
    """From 0, for parts that are not versions of each other, to 1."""
    likeness = Indel.normalized_similarity(tokens(old), tokens(new))
    if old.kind in ("section", "heading"):
        is_same_title = old.words.partition("\n")[0] == new.words.partition("\n")[0]
        return likeness if is_same_title or likeness >= _RECORD_EDIT_LIKENESS else 0
    return likeness if likeness >= _EDIT_LIKENESS or old.words.rstrip(".。") in new.words else 0


def _match_twins(base: list[Part], ours: list[Part], theirs: list[Part]) -> None:
    """Of two identical entries, each side may have removed another one. That is one removal, and not two."""
    only_ours = defaultdict[Hashable, list[int]](list)
    not_ours = {part.identity for part in _missing(base, ours)}
    for old in _missing(base, theirs):
        if old.identity not in not_ours:
            only_ours[_place_and_words(old)].append(old.identity)
    for part in theirs:
        if part.identity in not_ours and (twins := only_ours[_place_and_words(base[part.identity])]):
            part.identity = twins.pop()


def _refuse_lost_edits(base: list[Part], side: list[Part], other: list[Part]) -> None:
    """What this side seems to have removed, and the other edited, may be here still: edited too, and in a new place."""
    edited = {part.identity for part in other if part.identity >= 0 and part.words != base[part.identity].words}
    contested = [words(old.words) for old in _missing(base, side) if old.identity in edited]
    known = {text for part in base for text in (part.words, *part.words.split("\n"))}
    for text in (text for part in side if contested for text in {part.words, *part.words.split("\n")} - known):
        if any(Indel.normalized_similarity(old, words(text)) >= _RECORD_EDIT_LIKENESS for old in contested):
            raise DoubtError("an entry that both sides edited may have moved")


def _match_additions(ours: list[Part], theirs: list[Part], *, first_identity: int) -> None:
    identities = defaultdict[Hashable, int](count(first_identity).__next__)
    for side in (ours, theirs):
        seen = Counter[Hashable]()
        for part in side:
            if part.identity < 0:
                key = part.parent_identity, part.wording
                seen[key] += 1
                part.identity = identities[key, seen[key]]


def _refuse_crossed_passages(ours: list[Part], theirs: list[Part], *, first_identity: int) -> None:
    """Two new passages may have a step or a closing sentence in common. To keep that once would mix the two."""
    in_both = {part.identity for part in ours} & {part.identity for part in theirs}

    def continuing(side: list[Part]) -> set[int]:
        own = {part for part in side if part.identity >= first_identity and part.identity not in in_both}
        return {
            part.identity
            for part in side
            if part.identity >= first_identity and part.previous and part.previous in own and _leads_on(part.previous)
            if part.level >= part.previous.level
        }

    if continuing(ours) & continuing(theirs):
        raise DoubtError("each side added a passage, and the two have lines in common")


def _leads_on(part: Part) -> bool:
    """Prose and numbered steps are read together with what follows them. Bullets and records stand alone."""
    return part.kind == "paragraph" or (part.kind == "bullet" and part.text.lstrip()[:1].isdigit())
