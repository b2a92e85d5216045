"""Entries as dream handles them: with their topic, what protects them, and what they have absorbed so far."""

import os
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from memsearch.layouts.stores import Source
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.parsing.headings import read_heading
from memsearch.similarity.profiles import Profile, profile
from memsearch.sync.library import File


class Original(NamedTuple):
    """An entry as its file had it before the run."""

    file: File
    entry: ParsedEntry
    key: str


@dataclass(frozen=True, slots=True, eq=False)
class Memo:
    """`entry` is how it would read after the merges decided so far. The first original is the one that stays."""

    entry: ParsedEntry
    originals: tuple[Original, ...]
    profile: Profile
    topic: tuple[str, ...]
    """What it is filed under. The same words under another topic are another fact."""
    key: str
    """Stays the same until its words or its topic change. Copies share it."""
    locked: str | None = None
    """Why it may not be edited."""
    anchored: str | None = None
    """Why it may be edited, but not removed."""

    @property
    def source(self) -> Source:
        return self.originals[0].file.source


def memo_of(file: File, entry: ParsedEntry, *, locked: str | None = None, anchored: str | None = None) -> Memo:
    if entry.pinned:
        locked = "it is pinned"
    elif entry.conflicted:
        locked = "it touches merge-conflict markers"
    topic = _topic(file.source, entry)
    key = _key(file.source, topic, entry)
    return Memo(entry, (Original(file, entry, key),), profile(entry), topic, key, locked, anchored)


def rewritten(memo: Memo, text: str, absorbed: list[Memo]) -> Memo | None:
    """The memo with this text, as the next run will read it. None if the text would not be one entry."""
    split = {"fact": "file", "section": "section"}.get(memo.entry.shape, "auto")
    found = parse(memo.source.path, text.encode(errors="replace"), split).entries
    if len(found) != 1:
        return None
    read = found[0]
    entry = replace(
        memo.entry, text=text, body=read.body, fields=read.fields, marks=read.marks, fingerprint=read.fingerprint
    )
    originals = tuple(original for member in (memo, *absorbed) for original in member.originals)
    key = _key(memo.source, memo.topic, entry)
    return replace(memo, entry=entry, originals=originals, profile=profile(entry), key=key)


def is_statement(entry: ParsedEntry) -> bool:
    """Whether it says something that still holds. Index lines, lead-ins and superseded entries do not."""
    if entry.shape == "header" or entry.link or entry.retired or not re.search(r"\w", entry.body):
        return False
    return entry.shape != "paragraph" or not re.search(r"(?:[:：]|\A\*\*[^*]+\*\*)\**\Z", entry.body)


def _topic(source: Source, entry: ParsedEntry) -> tuple[str, ...]:
    if entry.shape == "fact":
        return (os.path.dirname(source.relative),)
    if entry.shape != "section":
        titles = [*(read_heading(heading).title for heading in entry.headings), entry.title * entry.has_title]
    elif source.split == "section":
        titles = []
    else:
        # A dated heading over whole records names the occasion on which they were written.
        titles = [heading for heading in entry.headings if not read_heading(heading).date]
    return (source.relative.lower(), *(title.lower() for title in titles if title))


def _key(source: Source, topic: tuple[str, ...], entry: ParsedEntry) -> str:
    return digest(source.path, *topic, entry.fingerprint)
