"""A file that is about to be written, named as the disk spells it."""

import os
from itertools import count
from typing import NamedTuple

from memsearch.layouts.stores import Source, Store
from memsearch.paths import names_in, spellings

INDEX = "MEMORY.md"
RECORD_FILES = {"pattern": "patterns.md", "lesson": "lessons.md", "decision": "decisions.md"}


class Destination(NamedTuple):
    """`name` is relative to the store's folder, with `/`."""

    store: Store
    name: str

    @property
    def path(self) -> str:
        return os.path.join(self.store.folder, *self.name.split("/"))

    @property
    def is_index(self) -> bool:
        return self.name.lower() == INDEX.lower()

    @property
    def record_kind(self) -> str | None:
        """The kind of BMAD+ record that a file of this name holds."""
        return next((kind for kind, name in RECORD_FILES.items() if self.name.lower() == name), None)

    def source(self, path: str | None = None) -> Source:
        """This file, or another of its store."""
        path = path or self.path
        return Source(os.path.realpath(path), self.store, os.path.relpath(path, self.store.folder).replace(os.sep, "/"))


def destination_in(store: Store, name: str) -> Destination:
    return Destination(store, as_spelt(store.folder, name))


def as_spelt(folder: str, name: str) -> str:
    """A name that differs only in case is the same file or folder, or will be on someone's disk."""
    twins = spellings(name, names_in(folder))
    return name if name in twins or not twins else twins[0]


def unused_name(folder: str, stem: str, taken: frozenset[str] = frozenset()) -> str:
    """`stem.md`, or else `stem-2.md` and so on. `taken` are names of files that are yet to be made."""
    present = {name.casefold() for name in (*names_in(folder), *taken)}
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if name.casefold() not in present)
