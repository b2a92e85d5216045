"""Merge two versions of a memory file entry by entry.

Both sides' additions stay, a removal stands against an untouched entry, and the same change on both sides is one.
The result is parsed again before it is trusted.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from memsearch.edits.merge_parts import DoubtError, Part, Version, cut, identify, without_marks
from memsearch.edits.plan import Codec
from memsearch.parsing.document import Document, parse
from memsearch.text.credentials import mask, private_spans
from memsearch.text.markup import MARK, read_marks, write_marks
from memsearch.text.outdated import without_notes

T = TypeVar("T")

_SHORTEST_TELLING_LINE = 30
_DATED_SETTING = re.compile(r"""([\w-]+): *["']?\d{4}-\d\d-\d\d[\d:TZ .+-]*["']?""")


class ArchivedEditError(DoubtError):
    """git would merge the edit into the archive, where no agent reads it."""


class Merged(NamedTuple):
    """`conflicts` counts the entries between git's markers.

    `kept` has the first line of each entry that one side edited and the other removed, masked.
    """

    data: bytes
    conflicts: int
    kept: list[str]


class _Sides(NamedTuple):
    """One part as each version has it."""

    base: Part | None
    ours: Part | None
    theirs: Part | None

    @property
    def present(self) -> list[Part]:
        return [part for part in (self.ours, self.theirs) if part]

    @property
    def is_contested(self) -> bool:
        return self.base is not None and len(self.present) == 1


def merge(
    path: str, split: str, base: bytes, ours: bytes, theirs: bytes, *, marker_size: int = 7, diff3: bool = False
) -> Merged:
    """Raises `DoubtError` rather than guess."""
    versions = _versions([parse(path, data, split) for data in (base, ours, theirs)])
    moved = identify(*(version.parts for version in versions))
    by_identity = [{part.identity: part for part in version.parts} for version in versions]
    _refuse_moved_text(versions)
    by_part = {key: _Sides(*(parts.get(key) for parts in by_identity)) for key in by_identity[1] | by_identity[2]}
    order = [by_part[key] for key in _ordered(versions[1].parts, versions[2].parts, moved, _staying(by_part))]
    texts = [_merged_text(sides) for sides in order]

    settled = [sides.present[0].text if text is None else text for sides, text in zip(order, texts, strict=True)]
    _check(cut(parse(path, _written(order, settled, versions), split)), order, settled, versions)
    shown = [_conflict(t, marker_size, diff3) if text is None else text for t, text in zip(order, texts, strict=True)]
    edited = (s.present[0] for s in order if s.base and s.is_contested and s.base.words != s.present[0].words)
    kept = [mask(part.words).partition("\n")[0] for part in edited]
    return Merged(_written(order, shown, versions), texts.count(None), kept)


def _versions(documents: list[Document]) -> list[Version]:
    if any(problem.code == "conflict-markers" for document in documents for problem in document.problems):
        raise DoubtError("it holds conflict markers already")
    if len({document.text.encoding for document in documents if not document.data.isascii()}) > 1:
        raise DoubtError("its versions have different encodings")
    base, *sides = documents
    if base.split == "archive":
        # To git, a fact that moved to the archive is a renamed file.
        is_fact = [not each.entries and sum(map(bool, each.text.lines)) > 1 for each in documents]
        if any(is_fact[1:]):
            raise ArchivedEditError("one side archived this file, and the other edited it")
        base = parse(base.path, b"", base.split) if is_fact[0] else base
    versions = [cut(document) for document in (base, *sides)]
    if len({version.parts[0].kind == "fact" for version in versions if version.parts}) > 1:
        raise DoubtError("it is a single fact in only some versions")
    return versions


def _refuse_moved_text(versions: list[Version]) -> None:
    """A part that one side changed must not have gone into another entry, or another file, on the other side."""
    base, *sides = versions
    texts = [{part.identity: without_notes(part.text) for part in version.parts} for version in versions]
    changed = [{key for key, text in texts[0].items() if side.get(key) != text} for side in texts[1:]]
    was, *owners = map(_owners, versions)
    for mover, other, touched in ((owners[0], owners[1], changed[1]), (owners[1], owners[0], changed[0])):
        for line in was.keys() & mover.keys():
            if was[line] in touched and mover[line] not in (was[line], other.get(line)):
                raise DoubtError("a line would belong to another entry")
    # What leaves a file that has pointers may be in a topic file now, where this merge cannot follow it.
    removed = [texts[0].keys() - side.keys() for side in texts[1:]]
    pointers = [
        {e.link for e in side.document.entries if e.link} | {i.target for i in side.document.imports} for side in sides
    ]
    is_contested = (pointers[0] and removed[0] & changed[1]) or (pointers[1] and removed[1] & changed[0])
    if is_contested and (removed[0], pointers[0]) != (removed[1], pointers[1]) and base.document.split != "archive":
        raise DoubtError("an entry that one side changed may have moved to another file")


def _owners(version: Version) -> dict[str, int]:
    """The part that holds each line, among the lines that occur once."""
    lines = [(line, part.identity) for part in version.parts for line in part.words.split("\n") if line.strip()]
    times = Counter(line for line, _ in lines)
    return {line: identity for line, identity in lines if times[line] == 1}


def _private_text(document: Document) -> list[str]:
    text = "\n".join(document.text.lines)
    return [text[start:end] for start, end in private_spans(text)] + [e.text for e in document.entries if e.private]


def _staying(by_part: dict[int, _Sides]) -> set[int]:
    def is_touched(part: Part) -> bool:
        base = by_part[part.identity].base
        # A note that an entry is outdated is no reason to keep it.
        if base is None or without_notes(base.text) != without_notes(part.text):
            return True
        if base.parent_identity != part.parent_identity:
            return True
        # Under a heading that one side removed and the other changed, it may be a new entry with the same words.
        return part.parent is not None and by_part[part.parent.identity].is_contested and is_touched(part.parent)

    staying = {key for key, sides in by_part.items() if sides.ours and sides.theirs}
    for key, sides in by_part.items():
        if key not in staying and is_touched(part := sides.present[0]):
            staying.add(key)
            while part.parent and part.parent.kind != "section":
                part = part.parent
                staying.add(part.identity)
    return staying


def _ordered(ours: list[Part], theirs: list[Part], moved: tuple[bool, bool], staying: set[int]) -> Iterator[int]:
    """One side's order, with each of the other's additions after the part that it followed there."""
    frame, other = (theirs, ours) if moved == (False, True) else (ours, theirs)
    levels, in_other = {part.identity: part.level for part in frame}, {part.identity for part in other}
    if all(moved) and [key for key in levels if key in in_other] != [p.identity for p in other if p.identity in levels]:
        raise DoubtError("both sides reordered it")
    following: dict[int | None, int | None] = dict(zip([None, *levels], [*levels, None], strict=True))
    place = None
    for part in other:
        if part.identity in levels:
            place = part.identity
        elif part.identity in staying:
            # It goes after the frame's own additions, but never under a heading of theirs.
            while (key := following[place]) is not None and key not in in_other:
                if key in staying and levels[key] < part.level:
                    break
                place = key
            following[part.identity], following[place] = following[place], part.identity
            place = part.identity
    place = None
    while (place := following[place]) is not None:
        if place in staying:
            yield place


def _changed(base: T, ours: T, theirs: T) -> T:
    """The value of the side that changed it, and ours if both did."""
    return theirs if ours == base else ours


def _merged_text(sides: _Sides) -> str | None:
    """None for two different edits."""
    if not (sides.ours and sides.theirs):
        return sides.present[0].text
    base, ours, theirs = sides.base.text if sides.base else "", sides.ours.text, sides.theirs.text
    if len({base, ours, theirs}) < 3 or sides.ours.kind == "archived":
        return _changed(base, ours, theirs)
    if sides.base is None and sides.ours.key != sides.theirs.key:
        # Two spellings of one addition. Every clone picks the same.
        return max(ours, theirs, key=lambda text: (len(text), text))
    merged = (_merged_settings if sides.ours.kind == "front matter" else _merged_marks)(base, ours, theirs)
    if merged is None and sides.ours.kind in ("front matter", "fact"):
        raise DoubtError(f"both sides edited the {sides.ours.kind}")
    return merged


def _merged_settings(base: str, ours: str, theirs: str) -> str | None:
    """Each clone stamps a file with its own day, and with the name that the project's folder has there."""
    known, lines = base.split("\n"), []
    for our_line, their_line in zip_longest(ours.split("\n"), theirs.split("\n"), fillvalue=""):
        name = our_line.partition(":")[0]
        if our_line == their_line:
            lines.append(our_line)
        elif name != their_line.partition(":")[0]:
            return None
        elif (our_line in known) != (their_line in known):
            lines.append(their_line if our_line in known else our_line)
        elif (name == "project" and not base) or all(map(_DATED_SETTING.fullmatch, (our_line, their_line))):
            lines.append((min if name in ("created", "project") else max)(our_line, their_line))
        else:
            return None
    return "\n".join(lines)


def _merged_marks(base: str, ours: str, theirs: str) -> str | None:
    """A mark is no edit of the words. Counts take the higher value, since both sides may have seen the same repeat."""
    base_words, our_words, their_words = map(without_marks, (base, ours, theirs))
    if len({base_words, our_words, their_words}) == 3 or any(len(MARK.findall(t)) > 1 for t in (ours, theirs)):
        return None
    text, other = (theirs, ours) if base_words == our_words != their_words else (ours, theirs)
    base_marks, our_marks, their_marks = map(read_marks, (base, ours, theirs))
    marks = {}
    for name in our_marks | their_marks:
        old, one, another = (found.get(name) for found in (base_marks, our_marks, their_marks))
        if len({old, one, another}) < 3 or one is None or another is None:
            marks[name] = _changed(old, one, another)
        elif name == "seen" and one.isdecimal() and another.isdecimal():
            marks[name] = max(one, another, key=int)
        elif name in ("of", "from"):
            marks[name] = ",".join(dict.fromkeys(f"{one},{another}".split(",")))
        else:
            return None
    if not (merged := {name: value for name, value in marks.items() if value is not None}):
        return without_marks(text)
    if not MARK.search(text):
        if not other.startswith(without_marks(other)):
            return None
        text += other.removeprefix(without_marks(other))
    return MARK.sub(lambda _: write_marks(merged), text)


def _conflict(sides: _Sides, size: int, diff3: bool) -> str:
    ours, theirs = sides.present
    base = [f"{'|' * size} base", *([sides.base.text] if sides.base else [])] if diff3 else []
    return "\n".join([f"{'<' * size} ours", ours.text, *base, "=" * size, theirs.text, f"{'>' * size} theirs"])


def _spacing(sides: _Sides, above: Part | None, usual: dict[tuple[int, int], list[str]]) -> list[str]:
    """What a side has between these two parts, or else what is `usual` between two parts of their levels."""

    def follows(part: Part | None) -> bool:
        return part is not None and (part.previous and part.previous.identity) == (above and above.identity)

    if fitting := list(filter(follows, sides.present)):
        base = sides.base.spacing if sides.base and follows(sides.base) else None
        return _changed(base, fitting[0].spacing, fitting[-1].spacing) or []
    part = sides.present[0]
    if above is None:
        return []
    if part.previous and part.previous.level == above.level:
        return part.spacing
    return usual.get((above.level, part.level), [] if above.kind == part.kind == "bullet" else [""])


def _written(order: list[_Sides], texts: list[str], versions: list[Version]) -> bytes:
    lines, above = list[str](), None
    usual = {(p.previous.level, p.level): p.spacing for version in versions for p in version.parts if p.previous}
    for sides, text in zip(order, texts, strict=True):
        lines += [*_spacing(sides, above, usual), *text.split("\n")]
        above = sides.present[0]
    lines += _changed(*(version.tail for version in versions))
    codec = _changed(*(Codec.of(version.document.text) for version in versions))
    if any(v.document.text.encoding != codec.encoding and not v.document.data.isascii() for v in versions[1:]):
        # An encoding is a guess, so letters are never spelt anew.
        raise DoubtError("its versions have different encodings")
    # A line keeps its bytes, in a file that mixes line endings too.
    raw = {
        line: codec.ended(data)
        for document in (version.document for version in reversed(versions[1:]))
        if Codec.of(document.text) == codec
        for line, data in zip(document.text.lines, codec.lines(document.data), strict=True)
        if line
    }
    try:
        return codec.bom + b"".join(raw.get(line) or line.encode(codec.encoding) + codec.newline for line in lines)
    except UnicodeEncodeError as error:
        raise DoubtError("its encoding cannot hold the merged text") from error


def _check(result: Version, order: list[_Sides], texts: list[str], versions: list[Version]) -> None:
    """Each part must read back as itself, under a heading that it had, and no more often than on one side."""
    if [part.text for part in result.parts] != texts:
        raise DoubtError("the merged entries would run into each other")
    *private, merged_private = (_private_text(version.document) for version in (*versions, result))
    if len(set(map(tuple, private))) == 3 or merged_private != _changed(*private):
        raise DoubtError("what is private would change")
    for part, sides in zip(result.parts, order, strict=True):
        part.identity = sides.present[0].identity
        if part.parent_identity not in (side.parent_identity for side in sides.present):
            raise DoubtError("an entry would land under another heading")
    ours, theirs, merged = (Counter((p.parent_identity, p.key) for p in v.parts) for v in (*versions[1:], result))
    if any(times > 1 and times > max(ours[key], theirs[key]) for key, times in merged.items()):
        raise DoubtError("an entry would be doubled")
    was, *pins, now = ({e.fingerprint for e in v.document.entries if e.pinned} for v in (*versions, result))
    if set.union(*pins) - was - now:
        raise DoubtError("a pin would be parted from its entry")
    # Edits that move an entry's bounds make it look new on both sides, and each then brings the lines that it kept.
    *before, after = (Counter(version.document.text.lines) for version in (*versions, result))
    repeated = (line for line, times in after.items() if times > 1 and len(line) >= _SHORTEST_TELLING_LINE)
    if any(all(lines[line] == 1 for lines in before) for line in repeated):
        raise DoubtError("a line would be doubled")
