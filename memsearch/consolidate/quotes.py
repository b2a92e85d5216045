"""Find a quote in its entry, and widen it to whole sentences.

Only the entry's own words are ever written, so "drop the table" cannot be cut out of "never drop the table".
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memsearch.consolidate.operations import Passage, Refused
from memsearch.parsing.fields import leading_label
from memsearch.stores.library import FileEntry
from memsearch.text.credentials import MASK
from memsearch.text.markup import COMMENT, LINK_DEFINITION, LIST_MARKER, MARK, without_quote_marks
from memsearch.text.outdated import NOTE, without_notes
from memsearch.text.terms import blank_code, sentence_spans

Setting = Literal["prose", "code", "a heading", "a table", "front matter", "a link's definition"]

_HEADING = re.compile(r" {0,3}#{1,6}\s+")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)\s*$")
_TABLE_RULE = re.compile(r"\s*+\|?\s*+:?-++:?\s*+\|[\s|:-]*$")
_QUOTE_MARKS = re.compile(r"\s*(?:>\s?)+")
# What is commented out, struck through or quoted is not the writer's own advice, so no sentence ends inside it.
_UNBROKEN = re.compile(
    rf"""{COMMENT} | \betc\.\s+\S | <(?P<tag>del|s|strike)>[^<]{{1,2000}}</(?P=tag)>
      | ~~[^~]{{1,2000}}~~ | (?<!\w)"[^"]{{1,2000}}" | “[^“”]{{1,2000}}” | «[^«»]{{1,2000}}» | 「[^「」]{{1,2000}}」""",
    re.VERBOSE,
)


class Span(NamedTuple):
    """A block or a sentence of an entry. A code block, a heading, and a line of a table or a header are never cut."""

    start: int
    end: int
    setting: Setting = "prose"
    margin: int = 0
    is_item: bool = False

    @property
    def depth(self) -> int:
        """At one margin, a paragraph leads into a list, and both lead into code or a table."""
        return 2 * self.margin + (self.is_item if self.setting == "prose" else 2)


def said(passage: Passage) -> str:
    """The passage's words, without blockquote marks or memsearch's notes and marks."""
    return without_quote_marks(_own_words(passage.quote or passage.place.entry.body))


def sentences_of(place: FileEntry) -> list[Span]:
    text, found = _blanked(place.entry.text), list[Span]()
    unbroken = [match.span() for match in _UNBROKEN.finditer(blank_code(text))]
    for block in _blocks(place):
        words = text[block.start : block.end]
        for start, end in sentence_spans(words) if block.setting == "prose" else [(0, len(words))]:
            sentence = block._replace(start=block.start + start, end=block.start + end)
            is_prose = found and found[-1].setting == block.setting == "prose"
            if is_prose and any(opens < found[-1].end and sentence.start < closes for opens, closes in unbroken):
                sentence = found.pop()._replace(end=sentence.end)
            found.append(sentence)
    return found


def find(place: FileEntry, quote: str) -> list[Span]:
    """The sentences that the quote touches. It must occur once, whitespace and memsearch's notes aside."""
    if MASK in quote:
        raise Refused("a quote holds a masked secret")
    found = _occurrences(place, quote)
    if len(found) > 1:
        # A fact's description often repeats its first sentence.
        header = max((each.end for each in sentences_of(place) if each.setting == "front matter"), default=0)
        found = [each for each in found if each.start() >= header] or found
    if len(found) > 1:
        raise Refused(f"a quote occurs {len(found)} times in its entry; make it longer")
    touched = [s for s in sentences_of(place) if s.start < found[0].end() and found[0].start() < s.end] if found else []
    if not touched:
        raise Refused("a quote is not in its entry; copy it exactly, with its Markdown")
    return touched


def widened(place: FileEntry, quote: str) -> Passage:
    """The whole sentences that the quote touches. Raises `Refused` as `find` does."""
    touched = find(place, quote)
    return Passage(place, words_at(place, Span(touched[0].start, touched[-1].end)))


def first_sentence(passage: Passage) -> Passage:
    """The first of its prose, if that alone is enough to find it."""
    words = next((words_at(passage.place, each) for each in find(*passage) if each.setting == "prose"), "")
    return Passage(passage.place, words) if len(_occurrences(passage.place, words)) == 1 else passage


def stands(passage: Passage) -> bool:
    """Whether its entry still holds it."""
    return " ".join(passage.quote.split()) in " ".join(_own_words(passage.place.entry.text).split())


def words_at(place: FileEntry, span: Span) -> str:
    return _own_words(place.entry.text[span.start : span.end])


def position(passage: Passage) -> int | None:
    """Where the quote first starts in its entry's text. None for a whole entry."""
    return next((match.start() for match in _occurrences(*passage)), None)


def blocks_down_to(passage: Passage) -> list[Span]:
    """From the top of the entry to the block in which the quote starts. Empty for a whole entry."""
    if (start := position(passage)) is None:
        return []
    blocks = list(_blocks(passage.place))
    return blocks[: 1 + sum(block.end <= start for block in blocks)]


def _occurrences(place: FileEntry, quote: str) -> list[re.Match[str]]:
    words = [word for word in _own_words(quote).split() if word.strip(">")]
    return list(re.finditer(r"[\s>]+".join(map(re.escape, words)), _blanked(place.entry.text))) if words else []


def _own_words(text: str) -> str:
    return MARK.sub("", without_notes(text)).strip()


def _blanked(text: str) -> str:
    """With spaces in place of notes and marks, so that positions still hold."""
    for pattern in (NOTE, MARK):
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    return text


def _blocks(place: FileEntry) -> Iterator[Span]:
    """Paragraphs, list items and fields, less their markers, and each thing that is not prose."""
    text, block, offset = _blanked(place.entry.text), None, 0
    for line, setting in zip(place.entry.text.split("\n"), _settings(place), strict=True):
        start, offset = offset, offset + len(line) + 1
        line = text[start : offset - 1].rstrip()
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
            block = Span(
                start + (opening.end() if opening else margin), start + len(line), setting, margin, bool(marker)
            )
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
        elif LINK_DEFINITION.fullmatch(line):
            yield "a link's definition"
        else:
            yield "a table" if is_in_table else "prose"
