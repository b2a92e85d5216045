"""Entries as dream tells them apart: by what they are filed under, and by keys that outlast a run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import permutations, zip_longest

from memsearch.compare.profiles import Profile, profile
from memsearch.config import Folders
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.parsing.segments import read_heading
from memsearch.paths import is_inside
from memsearch.state.passes import MEMBERS, WRITTEN_ONCE, Members, decline, declined
from memsearch.stores.layouts import load_limit
from memsearch.stores.library import File, FileEntry
from memsearch.stores.sources import Source
from memsearch.text.markup import plain

_BLANK_TO_FILL = re.compile(r"\[[^\[\]]{1,60}\](?!\()|\{[^{}]{1,60}\}")
_NAME_OF_A_ROW = re.compile(r"[*`\[]*+([\w.~@/{}*\[\]-]++)[*`\]]*+(?:$|\s*[-–—:(#→])")
_SIGN_OF_A_PATH = re.compile(r"/|\w\.[A-Za-z]\w{0,5}[*\]]*$")


@dataclass(eq=False, slots=True)
class Statement:
    file: File
    entry: ParsedEntry
    topic: tuple[str, ...]
    """What it is filed under. The same words under another topic may be another fact."""
    leads_a_list: bool = False
    # `cached_property` would need a dictionary for each entry of the memory.
    _profile: Profile | None = field(default=None, init=False)
    _key: str = field(default="", init=False)

    @property
    def source(self) -> Source:
        return self.file.source

    @property
    def place(self) -> FileEntry:
        return FileEntry(self.file, self.entry)

    @property
    def profile(self) -> Profile:
        self._profile = self._profile or profile(self.entry)
        return self._profile

    @property
    def key(self) -> str:
        """The same in every clone, until its words or its topic change. Copies share it."""
        self._key = self._key or digest(self.source.address, *self.topic, self.entry.fingerprint)
        return self._key

    def keys_by_path(self) -> Iterator[tuple[str, str]]:
        """Its store and its key, by each path that its project has had. These outlast a project's first commit."""
        source, project = self.source, self.source.project
        yield source.reader, digest(source.path, *self.topic, self.entry.fingerprint)
        if project and is_inside(source.path, project.root):
            for root in project.former_roots:
                reader, path = (root + now.removeprefix(project.root) for now in (source.reader, source.path))
                yield reader, digest(path, *self.topic, self.entry.fingerprint)

    @property
    def is_always_loaded(self) -> bool:
        """Whether the agent reads it in every session, and not only on demand."""
        return self.source.is_main_index or load_limit(self.source) is not None

    @property
    def is_step(self) -> bool:
        return self.entry.shape == "bullet" and self.entry.text.lstrip()[:1].isdigit()

    @property
    def is_file_row(self) -> bool:
        """A bullet that is a path, alone or with a few words on what is there."""
        row = self.entry.shape == "bullet" and self.profile.short and _NAME_OF_A_ROW.match(self.entry.body)
        return bool(row and _SIGN_OF_A_PATH.search(row[1]))

    @property
    def says_something(self) -> bool:
        """It is no lead-in, blank form or index line, and it still holds."""
        entry, said = self.entry, self.profile.body
        if entry.shape == "header" or entry.retired or entry.link:
            return False
        if not re.search(r"\w", _BLANK_TO_FILL.sub("", said) if self.profile.short else said):
            return False
        return entry.shape != "paragraph" or not re.search(r"(?:[:：]|\A\*\*[^*]+\*\*)\**\Z", entry.body)


def statements_in(file: File, entries: Sequence[ParsedEntry] | None = None) -> Iterator[Statement]:
    """A paragraph above a list is part of each bullet's topic."""
    entries, lead_in = file.document.entries if entries is None else entries, None
    for entry, following in zip_longest(entries, entries[1:]):
        topic = _topic(file.source, entry)
        if not entry.link and (entry.shape != "bullet" or (lead_in and not _is_below(entry, lead_in))):
            lead_in = None
        if lead_in:
            topic += (lead_in.fingerprint,)
        elif entry.shape == "paragraph" and following and following.shape == "bullet" and _is_below(following, entry):
            lead_in = entry
        yield Statement(file, entry, topic, entry is lead_in)


def group_id(keys: Iterable[str]) -> str:
    return f"m{digest(*sorted(keys), length=11)}"


def group_id_by_path(store: str, keys: Iterable[str]) -> str:
    """The first release stored refusals under such ids. They are digests, so no migration can convert them."""
    return f"m{digest(store, length=3)}{digest(*sorted(keys), length=8)}"


class RefusedEdits:
    """What the user rejected, undid or deleted, and dream must not do again."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self.declined: Mapping[str, str] = declined(folders)
        self.written_once: Set[str] = {row.key for row in WRITTEN_ONCE.rows(folders)}
        self._apart = defaultdict[str, set[str]](set)
        self._refused_keys = set[str]()
        for group in MEMBERS.rows(folders) if self.declined else ():
            if group.operation in self.declined:
                self._refused_keys.update(group.keys)
                for one, other in permutations(group.keys, 2):
                    self._apart[one].add(other)

    def bars(self, sentence_key: str) -> bool:
        """Whether a note on the sentence was rejected, or was written once. If that is gone, the user removed it."""
        return sentence_key in self._refused_keys or sentence_key in self.written_once

    def note_keys(self, operation: str, sentence_keys: Sequence[str]) -> None:
        MEMBERS.put(self._folders, [Members(operation, True, tuple(sentence_keys))])

    def apart_from(self, statement: Statement) -> set[str]:
        """The keys of the entries that it was kept apart from. This holds when their group gains a member."""
        return {other for key in _keys(statement) for other in self._apart.get(key, ())} if self._apart else set()

    def are_apart(self, one: Statement, other: Statement) -> bool:
        return bool((apart := self.apart_from(one)) and not apart.isdisjoint(_keys(other)))

    def note_members(self, groups: Mapping[str, Sequence[Statement]]) -> None:
        """By each operation's id. An undo knows only that, so call this before the operations are applied."""
        rows = []
        for key, members in groups.items():
            rows.append(Members(key, False, _at_most_twice(member.key for member in members)))
            rows.append(Members(key, True, _at_most_twice(next(member.keys_by_path())[1] for member in members)))
        MEMBERS.put(self._folders, rows)

    def pass_on(self, members: Sequence[Statement], survivor: Statement) -> None:
        """What was kept apart from an entry stays apart from the one that it was merged into."""
        others = {key for member in members for key in self.apart_from(member)} - self.apart_from(survivor)
        rows = [Members(group_id((survivor.key, key)), False, (survivor.key, key)) for key in others]
        MEMBERS.put(self._folders, rows)
        decline(self._folders, (row.operation for row in rows))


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


def _keys(statement: Statement) -> list[str]:
    return [statement.key, *(key for _, key in statement.keys_by_path())]


def _at_most_twice(keys: Iterable[str]) -> tuple[str, ...]:
    """Copies share a key, and two of them are enough to say that copies stay apart."""
    ordered = sorted(keys)
    return tuple(key for place, key in enumerate(ordered) if place < 2 or ordered[place - 2] != key)
