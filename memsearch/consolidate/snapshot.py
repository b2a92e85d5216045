"""The memory that one run works on. It is parsed once, and every operation of the run is checked against it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from memsearch.edits.audience import Repositories
from memsearch.errors import Problem
from memsearch.parsing.document import parse
from memsearch.paths import read_source
from memsearch.stores.claude import busy_with
from memsearch.stores.library import File, FileEntry, Library, load_pass_library
from memsearch.stores.sources import Source, matches_globs
from memsearch.stores.workspace import Workspace


class Snapshot:
    """`files` has each file once. `library.files` has a file twice if two projects reach it."""

    def __init__(self, workspace: Workspace, library: Library | None = None) -> None:
        self.workspace = workspace
        self.library: Library = library or load_pass_library(workspace)
        self.problems: list[Problem] = list(self.library.problems)
        self._repositories = Repositories(workspace.current)
        self._locks: dict[str, str | None] = {}
        operations = (
            (project.root, self._repositories.operation_in(project.root)) for project in self.library.projects
        )
        self._busy = {root: operation for root, operation in operations if operation}

    def refreshed(self) -> "Snapshot":
        """The memory as it is now. Only files whose bytes have changed are parsed again."""
        return Snapshot(self.workspace, load_pass_library(self.workspace, known=self.library.files))

    @cached_property
    def files(self) -> list[File]:
        """A file that is reached twice has the role of its real place, rather than that of a link or an import."""

        def is_indirect(file: File) -> tuple[bool, bool]:
            source = file.source
            return bool(source.importer), source.path != os.path.join(source.store.folder, *source.relative.split("/"))

        chosen: dict[str, File] = {}
        for file in sorted(self.library.files, key=is_indirect):
            chosen.setdefault(file.source.path, file)
        return [chosen[path] for path in sorted(chosen)]

    @cached_property
    def by_project(self) -> dict[str, list[File]]:
        """By `Project.key`, with global memory under "". A repository in the middle of a merge is left out."""
        self.problems += (Problem("busy", root, f"skipped: in the middle of a {op}") for root, op in self._busy.items())
        by_key = defaultdict[str, list[File]](list)
        for file in self.files:
            project = file.source.project
            if not (project and not file.source.store.in_home and project.root in self._busy):
                by_key[project.key if project else ""].append(file)
        return dict(by_key)

    def lock_on_entry(self, place: FileEntry) -> str | None:
        if place.entry.pinned or place.entry.conflicted:
            return "it is pinned" if place.entry.pinned else "it touches merge-conflict markers"
        return self.lock_on(place.file)

    def lock_on(self, file: File) -> str | None:
        """Why a pass may not edit the file."""
        if (path := file.source.path) not in self._locks:
            generated = file.document.generated
            self._locks[path] = "a program generates its file" if generated else self.lock_on_place(file.source)
        return self._locks[path]

    def lock_on_place(self, source: Source) -> str | None:
        if not source.editable:
            return "dream only reports on this kind of file"
        if matches_globs(source.path, self.workspace.config.report_only, source.store):
            return "the config makes its store report-only"
        return busy_with(source.store) or self._repositories.obstacle(source)


def reread(files: Iterable[File]) -> Iterator[File]:
    """Those that are still there, as they are now. One at a time, so that memory never holds two versions of all."""
    for source, document in files:
        if isinstance(data := read_source(source.path), bytes):
            yield File(source, document if data == document.data else parse(source.path, data, document.split))
