"""Work out which parts of the three versions are one thing, and give those one `identity`."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from itertools import count

from rapidfuzz.distance import Indel, LCSseq

from memsearch.merging.parts import DoubtError, Part
from memsearch.text.words import words

# How much of their wording two parts share, if one is an edit of the other. Records share their labels anyway.
_EDIT_LIKENESS = 0.5
_RECORD_EDIT_LIKENESS = 0.75
_MOST_COMPARISONS = 250_000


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
