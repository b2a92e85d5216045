"""Store the operations that wait, and find their passages again in the files as they are later."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import cast

from memsearch.config import Folders
from memsearch.consolidate import quotes
from memsearch.consolidate.operations import Author, Drafted, Op, Operation, Passage, Task
from memsearch.consolidate.snapshot import Snapshot, reread
from memsearch.edits.history import undone_by
from memsearch.edits.journal import Journal
from memsearch.parsing.document import read_back
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.paths import read_source
from memsearch.state import WAITING, StoredPassage, Waiting
from memsearch.stores.library import File, FileEntry
from memsearch.stores.workspace import Workspace


def now() -> str:
    return datetime.now(UTC).isoformat()


def stored(passage: Passage) -> StoredPassage:
    source, entry = passage.place.source, passage.place.entry
    root = source.project.root if source.project else None
    return StoredPassage(source.path, entry.id, entry.fingerprint, root, _under(entry), passage.quote)


def row_of(operation: Operation, task: Task, roots: Sequence[str]) -> Waiting:
    """Nobody will be there when an agent's operation is taken up again, so it then counts as a judge's."""
    return Waiting(
        operation.id,
        task,
        tuple(roots),
        operation.op,
        tuple(map(stored, operation.passages)),
        operation.reason,
        "judge" if operation.author == "agent" else operation.author,
        operation.sure,
        round(operation.rank, 6),
        operation.title,
        operation.text,
        note=operation.note,
        since=now(),
        obstacle=operation.obstacle,
        exposure=operation.exposure,
        unconfirmed=operation.unconfirmed,
    )


def open_rows(folders: Folders, **equal: object) -> list[Waiting]:
    """To undo a merge or a promotion is to refuse it, but a conflict whose settling was undone is open again."""
    rows = WAITING.rows(folders, **equal)
    undone = undone_by(Journal(folders).summaries()[0]) if any(row.run for row in rows) else {}
    return [row._replace(run=None) for row in rows if row.run is None or row.run in undone]


def is_listed(row: Waiting) -> bool:
    """`doctor` reports the repeats that only their owner may edit. A note that a person accepted needs no answer."""
    return not (row.op == "merge" and row.by_hand) and row.author != "person"


class Finder:
    """Looks for stored passages in some files. `follow` gives a file's path after its project has moved."""

    def __init__(self, files: Iterable[File], follow: Callable[[str], str]) -> None:
        self._files, self._follow = {file.source.path: file for file in files}, follow
        self._by_heading: dict[str, dict[str, list[ParsedEntry]]] = {}

    def reaches(self, row: Waiting) -> bool:
        """Whether it can tell if the operation still stands: it has every file, or one of them is gone."""
        missing = [path for path in map(self._path, row.passages) if path not in self._files]
        return not missing or not all(map(os.path.exists, missing))

    def operation(self, row: Waiting) -> Operation | None:
        """None unless all its passages stand. If other words of an entry changed, its author is no longer sure."""
        taken: dict[str, FileEntry | None] = {}
        for passage in row.passages:
            if passage.id not in taken:
                others = {place.entry.id for place in taken.values() if place}
                taken[passage.id] = self.place(passage, others, by_quote=row.op != "merge")
        passages = tuple(Passage(place, each.quote) for each in row.passages if (place := taken[each.id]))
        if len(passages) < len(row.passages) or not all(map(quotes.stands, passages)):
            return None
        is_unchanged = all(
            a.place.entry.fingerprint == b.fingerprint for a, b in zip(passages, row.passages, strict=True)
        )
        return Operation(
            id=row.id,
            op=cast(Op, row.op),
            passages=passages,
            reason=row.reason,
            author=cast(Author, row.author),
            sure=row.sure and (is_unchanged or bool(row.note)),
            rank=row.rank,
            title=row.title,
            text=row.text,
            obstacle=row.obstacle,
            exposure=row.exposure,
            note=row.note,
            unconfirmed=row.unconfirmed,
        )

    def place(self, passage: StoredPassage, taken: Iterable[str] = (), *, by_quote: bool = False) -> FileEntry | None:
        """The entry with the same words under the same headings, or else the only one there that has the quote."""
        if (file := self._files.get(path := self._path(passage))) is None:
            return None
        if path not in self._by_heading:
            self._by_heading[path] = defaultdict(list)
            for entry in file.document.entries:
                self._by_heading[path][_under(entry)].append(entry)
        near = self._by_heading[path][passage.under]
        found = [entry for entry in near if entry.fingerprint == passage.fingerprint and entry.id not in taken]
        if not found and by_quote and passage.quote:
            found = [entry for entry in near if quotes.stands(Passage(FileEntry(file, entry), passage.quote))]
            found = found if len(found) == 1 and not found[0].private else []
        live = sorted((entry for entry in found if not entry.retired), key=lambda entry: entry.id != passage.id)
        return FileEntry(file, live[0]) if live else None

    def _path(self, passage: StoredPassage) -> str:
        return passage.path if passage.path in self._files else self._follow(passage.path)


class Follower:
    """Keeps stored operations standing after a run has merged their entries, or `moved` those with these ids."""

    def __init__(self, snapshot: Snapshot, written: Iterable[Drafted], moved: Container[str] = ()) -> None:
        self._workspace, self._moved = snapshot.workspace, moved
        merges = (each for each in written if each.operation.op == "merge")
        self._merges = {place.entry.id: merge for merge in merges for place in merge.operation.places}
        self._files_of = cache(lambda root: Snapshot(self._workspace.only(filter(None, [root]))).files)

    def __call__(self, row: Waiting) -> Waiting | None:
        """None if a passage is gone, or its entries have become one."""
        passages = tuple(filter(None, (self._passage(each, row.op) for each in row.passages)))
        before, after = ({each.id for each in some} for some in (row.passages, passages))
        if len(passages) < len(row.passages) or len(after) < min(2, len(before)):
            return None
        return row._replace(passages=passages, sure=row.sure and before.isdisjoint(self._merges))

    def _passage(self, passage: StoredPassage, op: str) -> StoredPassage | None:
        fingerprint, files = passage.fingerprint, list[File]()
        if merge := self._merges.get(passage.id):
            file, survivor = merge.operation.places[0]
            fingerprint = (read_back(file.source.path, survivor, merge.preview.text) or survivor).fingerprint
            files = list(reread([file]))
        elif passage.id in self._moved:
            files = self._files_of(passage.project)
        else:
            return passage
        places = (FileEntry(file, entry) for file in files for entry in file.document.entries)
        if (place := next((each for each in places if each.entry.fingerprint == fingerprint), None)) is None:
            return None
        if quotes.stands(Passage(place, passage.quote)):
            return stored(Passage(place, passage.quote))
        return stored(Passage(place)) if op == "merge" else None


def file_digests(workspace: Workspace, known: Iterable[str]) -> dict[str, str]:
    """Of the config and of each file in reach. A survey lists no imported file, so those come from `known`."""
    surveyed = (source.path for source in workspace.survey(everything=True, afresh=True).sources if not source.archived)
    digests = {path: found for path in {*surveyed, *known} if (found := file_digest(path))}
    return digests | {workspace.folders.config_file: settings_digest(workspace)}


def file_digest(path: str) -> str | None:
    data = read_source(path)
    return digest(data.decode("latin-1"), length=16) if isinstance(data, bytes) else None


def settings_digest(workspace: Workspace) -> str:
    """To register or trust a project changes what a pass finds, just as a setting does."""
    projects = sorted((one.root, one.name, one.registered, one.trusted) for one in workspace.known)
    return digest(ascii((file_digest(workspace.folders.config_file), projects)), length=16)


def _under(entry: ParsedEntry) -> str:
    return digest(ascii(entry.headings))
