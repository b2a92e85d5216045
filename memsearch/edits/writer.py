"""Put new entries into files, each in its store's format. `add`, `dream` and `distill` all write through here.

writer = Writer(draft)
if not (obstacle := writer.obstacle(destination, entry)):
    writer.append(draft.step(key, reason), destination, entry)
"""

import os

from memsearch.edits import Draft, StepDraft
from memsearch.errors import FileError, Problem
from memsearch.stores.format import Destination, NewEntry
from memsearch.stores.formats import format_of, load_limit
from memsearch.stores.sections import OpenFile
from memsearch.stores.sources import may_follow, refusal


class Writer:
    """Fills the steps of one draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.files: dict[str, OpenFile] = {}

    def open(self, destination: Destination) -> OpenFile:
        """Raises `FileError` for a file that cannot be read, or that may not be written."""
        path = os.path.realpath(destination.path)
        if path not in self.files:
            if not may_follow(path, destination.store):
                raise FileError(
                    Problem("refused", destination.path, refusal("a link on the way to it", destination.store))
                )
            document = self._draft.read(destination.path)
            if document and document.generated:
                reason = "not edited, because it says that a program generates it"
                raise FileError(Problem("refused", destination.path, reason))
            self.files[path] = OpenFile(destination, document, load_limit(destination.source()))
        return self.files[path]

    def render(self, destination: Destination, entry: NewEntry) -> str:
        return format_of(destination.store).render(self.open(destination), entry)

    def obstacle(self, destination: Destination, entry: NewEntry) -> str | None:
        """Why a pass should not write the entry there: the file is closed to it, or the agent would not load it all."""
        try:
            file, text = self.open(destination), self.render(destination, entry)
        except FileError as error:
            return str(error.problem._replace(path=""))
        has_section = not entry.section or destination.record_kind or f"## {entry.section}" in file.lines
        limit = file.passed_limit(text if has_section else f"## {entry.section}\n\n{text}")
        return str(limit) if limit else None

    def append(self, step: StepDraft, destination: Destination, entry: NewEntry) -> str:
        """Returns the path of the file that gets the entry."""
        return format_of(destination.store).append(self.open, step, destination, entry)
