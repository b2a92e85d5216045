"""Find a quote in its entry, and widen it to whole sentences.

Only the entry's own words are ever written, so "drop the table" cannot be cut out of "never drop the table".
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memsearch.compare.contradiction import is_negated
from memsearch.consolidate.operations import Passage, Refused
from memsearch.parsing.fields import KNOWN_LABELS, leading_label
from memsearch.stores.library import FileEntry
from memsearch.text.credentials import MASK
from memsearch.text.markup import LIST_MARKER, MARK
from memsearch.text.outdated import NOTE, without_notes
from memsearch.text.terms import sentence_spans

Setting = Literal["prose", "code", "a heading", "a table", "front matter"]

_HEADING = re.compile(r" {0,3}#{1,6}\s+")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)\s*$")
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-+:?\s*\|[\s|:-]*$")
_QUOTE_MARKS = re.compile(r"\s*(?:>\s?)+")


class Sentence(NamedTuple):
    """A stretch of an entry's text. A code block, a heading, and a line of a table or a header each count as one."""

    start: int
    end: int
    setting: Setting = "prose"
    indent: int | None = None
    """That of the list item which it is in."""


def said(passage: Passage) -> str:
    """The passage's words, without memsearch's notes and marks."""
    return _own_words(passage.quote or passage.place.entry.body)


def sentences_of(place: FileEntry) -> list[Sentence]:
    text, found = _blanked(place.entry.text), list[Sentence]()
    for block in _blocks(place, text):
        spans = sentence_spans(text[block.start : block.end]) if block.setting == "prose" else None
        found += (
            [block] if spans is None else (block._replace(start=block.start + a, end=block.start + b) for a, b in spans)
        )
    return found


def find(place: FileEntry, quote: str) -> list[Sentence]:
    """The sentences that the quote touches. It must occur once, whitespace and memsearch's notes aside."""
    if MASK in quote:
        raise Refused("a quote holds a masked secret")
    words = _own_words(quote).split()
    found = list(re.finditer(r"\s+".join(map(re.escape, words)), _blanked(place.entry.text))) if words else []
    if len(found) > 1:
        raise Refused(f"a quote occurs {len(found)} times in its entry; make it longer")
    touched = [s for s in sentences_of(place) if s.start < found[0].end() and found[0].start() < s.end] if found else []
    if not touched:
        raise Refused("a quote is not in its entry; copy it exactly, with its Markdown")
    return touched


def stands(passage: Passage) -> bool:
    """Whether its entry still holds it."""
    return " ".join(passage.quote.split()) in " ".join(_own_words(passage.place.entry.text).split())


def widened(place: FileEntry, quote: str, *, lead_in: Literal["any", "negated", "none"]) -> Passage:
    """A list item may mean nothing, or the opposite, without the line that leads into its list."""
    touched, text = find(place, quote), place.entry.text
    first = touched[0]
    if lead_in != "none" and (above := _lead_in(place, first)):
        first = above if lead_in == "any" or is_negated(text[above.start : above.end]) else first
    return Passage(place, _own_words(text[first.start : touched[-1].end]))


def words_at(place: FileEntry, sentence: Sentence) -> str:
    return _own_words(place.entry.text[sentence.start : sentence.end])


def _lead_in(place: FileEntry, item: Sentence) -> Sentence | None:
    if item.indent is None:
        return None
    above = (s for s in reversed(sentences_of(place)) if s.end <= item.start)
    nearest = next((s for s in above if s.indent is None or s.indent < item.indent), None)
    if nearest is None or nearest.setting != "prose":
        return None
    words = words_at(place, nearest)
    is_only_a_field = (label := leading_label(f"{words} ")) and label[0] in KNOWN_LABELS and label[1] >= len(words)
    return nearest if words.rstrip("*_").endswith((":", "：")) and not is_only_a_field else None


def _own_words(text: str) -> str:
    return MARK.sub("", without_notes(text)).strip()


def _blanked(text: str) -> str:
    """With spaces in place of notes and marks, so that positions still hold."""
    for pattern in (NOTE, MARK):
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    return text


def _blocks(place: FileEntry, text: str) -> Iterator[Sentence]:
    """Paragraphs, list items and fields, less their markers, and each thing that is not prose."""
    block, position = None, 0
    for line, setting in zip(place.entry.text.split("\n"), _settings(place), strict=True):
        start, position = position, position + len(line) + 1
        line = text[start : position - 1].rstrip()
        marker = LIST_MARKER.match(line) if setting == "prose" else None
        opens = setting != "code" and (setting != "prose" or not line or marker or leading_label(line))
        if block and (opens or block.setting != setting):
            yield block
            block = None
        if block:
            block = block._replace(end=start + len(line))
        elif line:
            opening = marker or (setting != "code" and (_HEADING.match(line) or _QUOTE_MARKS.match(line)))
            margin = len(line) - len(line.lstrip())
            block = Sentence(start + (opening.end() if opening else margin), start + len(line), setting)
            block = block._replace(indent=margin) if marker else block
    if block:
        yield block


def _settings(place: FileEntry) -> Iterator[Setting]:
    document, lines, is_in_table = place.document, place.entry.text.split("\n"), False
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), place.entry.line - 1):
        is_in_table = "|" in line and (is_in_table or line.lstrip()[0] == "|" or bool(_TABLE_RULE.match(below)))
        if number < document.header.length or place.source.path.lower().endswith((".yaml", ".yml")):
            yield "front matter"
        elif number in document.code_lines:
            yield "code"
        elif _HEADING.match(line) or _UNDERLINE.match(line) or (number < place.entry.line and _UNDERLINE.match(below)):
            yield "a heading"
        else:
            yield "a table" if is_in_table else "prose"
