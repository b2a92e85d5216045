"""Entries as dream handles them: with their topic, what protects them, and what they have absorbed so far."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from memsearch.compare.profiles import Profile, profile
from memsearch.formats.catalog import load_limit
from memsearch.layouts.stores import Source
from memsearch.library import File, FileEntry
from memsearch.parsing.document import read_back
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.parsing.headings import read_heading
from memsearch.paths import is_inside
from memsearch.text.markup import plain

_LABEL = re.compile(r"\W*(\w[\w ]{0,30})\**[:：](?!//)")
_BLANK_TO_FILL = re.compile(r"\[[^\[\]]{1,60}\](?!\()|\{[^{}]{1,60}\}")


@dataclass(frozen=True, slots=True, eq=False)
class Memo:
    """`entry` is how it would read after the merges decided so far."""

    file: File
    entry: ParsedEntry
    profile: Profile
    topic: tuple[str, ...]
    """What it is filed under. The same words under another topic may be another fact."""
    key: str
    """Stays the same in every clone, until its words or its topic change. Copies share it."""
    locked: str | None = None
    """Why it may not be edited."""
    anchored: str | None = None
    """Why it may be edited, but not removed."""
    is_listed: bool = False
    """Whether an index or another entry links to its file."""
    merged_from: tuple["Memo", ...] = ()
    decided_by: str = ""
    """The judge's part in its merges."""

    @property
    def source(self) -> Source:
        return self.file.source

    @property
    def originals(self) -> tuple["Memo", ...]:
        """As the files had them before the run. The first is the one that stays."""
        return self.merged_from or (self,)

    @property
    def located(self) -> FileEntry:
        return FileEntry(self.file, self.entry)

    @property
    def is_always_loaded(self) -> bool:
        """Whether the agent reads it in every session, and not only on demand."""
        return self.source.is_main_index or load_limit(self.source) is not None

    def former_keys(self) -> Iterator[tuple[str, str]]:
        """Its store and its key as release 5d24cd6 named them, by path, for each place where its project has been."""
        source, project = self.source, self.source.project
        yield source.reader, digest(source.path, *self.topic, self.entry.fingerprint)
        if project and is_inside(source.path, project.root):
            for root in project.former_roots:
                reader, path = (root + now.removeprefix(project.root) for now in (source.reader, source.path))
                yield reader, digest(path, *self.topic, self.entry.fingerprint)


def memos_of(
    file: File, *, locked: str | None = None, anchored: str | None = None, is_listed: bool = False
) -> Iterator[Memo]:
    """All but index lines. A paragraph above a list stays, and is part of each bullet's topic."""
    entries, lead_in, address = file.document.entries, None, file.source.address
    for entry, following in zip_longest(entries, entries[1:]):
        if entry.link:
            continue
        topic = _topic(file.source, entry)
        if entry.shape != "bullet" or (lead_in and not _is_below(entry, lead_in)):
            lead_in = None
        if lead_in:
            topic += (lead_in.fingerprint,)
        elif entry.shape == "paragraph" and following and following.shape == "bullet" and _is_below(following, entry):
            lead_in = entry
        key = digest(address, *topic, entry.fingerprint)
        own_anchor = "a list hangs on it" if entry is lead_in else anchored
        yield Memo(file, entry, profile(entry), topic, key, _lock(entry) or locked, own_anchor, is_listed)


def standing_alone(memos: Sequence[Memo]) -> list[Memo]:
    """A `- Status: done` between other labelled bullets is a field of the record around it."""
    values = defaultdict[tuple[str, ...], dict[str, list[str]]](lambda: defaultdict(list))
    labels = {memo: found[1] for memo in memos if memo.profile.short and (found := _LABEL.match(memo.entry.body))}
    for memo, label in labels.items():
        if memo.entry.shape in ("bullet", "paragraph"):
            values[memo.topic][label].append(memo.entry.fingerprint)
    in_records = set[tuple[str, ...]]()
    for topic, by_label in values.items():
        repeated = [found for found in by_label.values() if len(found) > 1]
        if len(repeated) > 1 and any(len(set(found)) > 1 for found in repeated):
            in_records.add(topic)
    fields = {memo for memo, label in labels.items() if memo.topic in in_records and label in values[memo.topic]}
    return [memo for memo in memos if memo not in fields and is_statement(memo)]


def rewritten(memo: Memo, text: str, absorbed: Sequence[Memo]) -> Memo | None:
    """The memo with this text, as the next run will read it. None if the text would not be one entry."""
    if (read := read_back(memo.source.path, memo.entry, text)) is None:
        return None
    entry = replace(
        memo.entry,
        text=text,
        body=read.body,
        fields=read.fields,
        tags=read.tags,
        marks=read.marks,
        fingerprint=read.fingerprint,
    )
    originals = tuple(original for member in (memo, *absorbed) for original in member.originals)
    key = digest(memo.source.address, *memo.topic, entry.fingerprint)
    return replace(memo, entry=entry, merged_from=originals, profile=profile(entry), key=key)


def is_statement(memo: Memo) -> bool:
    """Whether it says something that still holds: not a lead-in, a blank form, or only a date."""
    entry, said = memo.entry, memo.profile.body
    if entry.shape == "header" or entry.retired:
        return False
    if not re.search(r"\w", _BLANK_TO_FILL.sub("", said) if memo.profile.short else said):
        return False
    return entry.shape != "paragraph" or not re.search(r"(?:[:：]|\A\*\*[^*]+\*\*)\**\Z", entry.body)


def _lock(entry: ParsedEntry) -> str | None:
    return "it is pinned" if entry.pinned else "it touches merge-conflict markers" if entry.conflicted else None


def _is_below(bullet: ParsedEntry, paragraph: ParsedEntry) -> bool:
    own = paragraph.headings
    is_named = len(bullet.headings) == len(own) + 1 and bullet.headings[-1] in plain(paragraph.text)
    return bullet.headings == own or (is_named and bullet.headings[:-1] == own)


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
