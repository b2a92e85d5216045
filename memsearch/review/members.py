"""Find an item's entries in the files as they stand now."""

from collections.abc import Iterable

from memsearch.errors import Problem
from memsearch.layouts.stores import Source
from memsearch.library import File, FileEntry, load_library
from memsearch.parsing.document import Document, parse
from memsearch.paths import read_source
from memsearch.pending import Member
from memsearch.workspace import Workspace


class MemberFinder:
    """A file is parsed again only if its bytes have changed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._parsed: dict[str, tuple[bytes, Document]] = {}
        self._sources: dict[tuple[str, str | None], Source] = {}

    def entries(self, members: Iterable[Member]) -> list[FileEntry] | None:
        """None if one is gone, reworded, retired or under another heading."""
        files: dict[str, File | None] = {}
        found: list[FileEntry] = []
        for member in members:
            if member.path not in files:
                files[member.path] = self._file(member)
            if (file := files[member.path]) is None:
                return None
            taken = {other.entry.id for other in found}
            free = [entry for entry in file.document.entries if member.is_like(entry) and entry.id not in taken]
            if not free:
                return None
            found.append(FileEntry(file, next((entry for entry in free if entry.id == member.id), free[0])))
        return found

    def around(self, members: Iterable[Member]) -> Workspace:
        """No other project has to be surveyed to answer an item."""
        return self.workspace.only(member.project for member in members if member.project)

    def _file(self, member: Member) -> File | None:
        data = read_source(member.path)
        if isinstance(data, Problem) or (source := self._source(member)) is None:
            return None
        if member.path not in self._parsed or self._parsed[member.path][0] != data:
            self._parsed[member.path] = data, parse(member.path, data, source.split)
        return File(source, self._parsed[member.path][1])

    def _source(self, member: Member) -> Source | None:
        place = member.path, member.project
        if place not in self._sources:
            self._learn(self.around([member]).survey(everything=True).sources)
        if place not in self._sources:
            # Only parsing a file tells what it imports.
            self._learn(file.source for file in load_library(self.around([member])).files)
        return self._sources.get(place)

    def _learn(self, sources: Iterable[Source]) -> None:
        self._sources |= {(source.path, source.project.root if source.project else None): source for source in sources}
