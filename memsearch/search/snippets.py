"""The piece of an entry that is worth showing: its advice, and the words that were found."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from memsearch.index.rows import Row
from memsearch.search.ties import NOTE_OPENING
from memsearch.text.words import JOINED_NAME, UNSPACED, WORD_CHARACTER, is_unspaced, joined_words, shortened, words

if TYPE_CHECKING:
    from memsearch.search.engine import Hit

_LONGEST_TEXT_SEARCHED = 20_000
_LONGEST_LEAD = 110
_SHORTEST_STORY = 50
_LONGEST_EVIDENCE = 240
# So many characters tell which sentence a note is about.
_ENDING = 48
# Not from `text.markup`, whose patterns take a twentieth of a hook's time to compile.
_MARKUP = r"(?ms)<!--(?:(?!<!--).)*?-->|^ *(?:#+ |[-*+] |(?:```|~~~)[^\n]*)|\*\*"


def prose(text: str) -> str:
    """One line, without front matter, comments, fences or emphasis."""
    if text.startswith("---\n"):
        header, _, body = text[4:].partition("\n---")
        text = body if body.strip() else header
    return " ".join(re.sub(_MARKUP, "", text[:_LONGEST_TEXT_SEARCHED]).split())


def passage(hit: "Hit", length: int) -> str:
    """One line for an agent: an `excerpt` of about `length` characters, led by the title or heading that places it."""
    text = excerpt(hit.tie.row, hit.found_words, length)
    lead = lead_of(hit.row, text).rstrip(":")
    return f"{lead}: {text}" if lead and text else lead or text


def lead_of(row: Row, shown: str) -> str:
    """The entry's own title, or the heading above it, as "Never:" is for a bullet. "" if `shown` has it already."""
    lead = prose(row.title if row.is_titled else "".join(row.headings[-1:]))
    # A fact with no title of its own takes its opening words for one.
    return (
        ""
        if row.is_titled and lead.rstrip("…") in shown.replace("`", "")[: 2 * len(lead) + 12]
        else shortened(lead, _LONGEST_LEAD)
    )


def excerpt(row: Row, found: Collection[str], width: int) -> str:
    """What the entry says, in one line. If that is too long: its advice first, then what matched best of the rest."""
    if NOTE_OPENING in row.text:
        from memsearch.text.outdated import without_notes

        bare = row._replace(text=without_notes(row.text), advice=without_notes(row.advice))
        return with_notes(_excerpt(bare, found, width), row)
    return _excerpt(row, found, width)


def with_notes(shown: str, row: Row) -> str:
    """A piece of the row, with each of the row's notes after its sentence, whose end is added if it was cut."""
    if NOTE_OPENING not in row.text:
        return shown
    from memsearch.text.outdated import NOTE, OutdatedNote, notes_in, without_notes

    present = notes_in(shown)
    for found in NOTE.finditer(row.text):
        (whole,) = notes_in(found[0])
        if whole in present:
            continue
        note = OutdatedNote(shortened(prose(whole.evidence), _LONGEST_EVIDENCE), whole.where)
        before = prose(without_notes(row.text[: found.start()])[-_LONGEST_TEXT_SEARCHED:])
        ending = before if len(before) <= _ENDING else before[-_ENDING:].split(" ", 1)[-1]
        start, is_shown, rest = shown.partition(ending or "\0")
        shown = f"{start}{ending}{note}{rest}" if is_shown else f"{shown} …{ending}{note}".lstrip()
    return shown


def _excerpt(row: Row, found: Collection[str], width: int) -> str:
    body = prose(row.text.partition("\n")[2] if row.text.startswith("#") else row.text)
    advice = prose(row.advice)
    if len(body) <= width or not advice:
        return _best_piece(body, found, width)
    room = width - len(advice)
    if room < _SHORTEST_STORY:
        return shortened(advice, width)
    before, _, after = body.partition(advice)
    # The advice's own label is left behind at the end of `before`.
    story = f"{re.sub(r'[A-Z][A-Za-z -]{1,20}: ?$', '', before)}{after.lstrip()}".strip()
    return f"{advice} — {_best_piece(story, found, room - 3)}" if story else advice


def highlighted(text: str, found: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the words found."""
    position = 0
    for start, end in _spans(text, found):
        yield from ((text[position:start], False), (text[start:end], True))
        position = end
    yield text[position:], False


def _best_piece(text: str, found: Collection[str], width: int) -> str:
    """The stretch that holds most of the words found."""
    if len(text) <= width or not found or not (spans := list(_spans(text, found))):
        return shortened(text, width)

    def variety(first: int) -> int:
        near = (text[a:b] for a, b in spans[first : first + 20] if b <= spans[first][0] + width * 0.7)
        return len(set(words(" ".join(near))).intersection(found))

    anchor = spans[max(range(min(len(spans), 200)), key=variety)][0]
    start = max(0, min(anchor - width // 4, len(text) - width))
    if start == 0:
        return shortened(text, width)
    return "…" + shortened(text[text.find(" ", start - 1, anchor) + 1 or anchor :], width)


def _spans(text: str, found: Collection[str]) -> Iterator[tuple[int, int]]:
    pairs = [word for word in found if is_unspaced(word)]
    word = r"\w+" if text.isascii() else f"{WORD_CHARACTER}+|[{UNSPACED}]"
    matches = re.finditer("|".join([*pairs, r"[CcFf](?:\+\+|#)", word]), text)
    names = {name.start(): name.span() for name in re.finditer(JOINED_NAME, text) if joined_words(name[0])[0] in found}
    position = 0
    for match in matches:
        if match.start() >= position and (match.start() in names or any(part in found for part in words(match[0]))):
            start, position = names.get(match.start(), match.span())
            yield start, position
