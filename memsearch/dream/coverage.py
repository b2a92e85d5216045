"""The stores that dream compares within, and what it may edit in them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from memsearch.consolidate.links import Links
from memsearch.dream.memos import Memo, memos_of
from memsearch.edits.permission import Repositories
from memsearch.errors import Problem
from memsearch.layouts.stores import Source, matches_globs
from memsearch.library import File, Library, load_library, load_pass_library
from memsearch.workspace import Survey, Workspace


class Coverage:
    """`stores` holds the files that one agent reads together, by `Source.reader`. Session files are in no store."""

    def __init__(
        self, workspace: Workspace, around: Sequence[Source] | None = None, *, only: Sequence[File] = ()
    ) -> None:
        """With `around`, it covers only the stores and projects of these files, and reads no others.

        With `only`, it covers just those files, which are parsed already.
        """
        if only:
            library = Library([file.source.project for file in only if file.source.project], list(only), [])
        elif around is None:
            library = load_pass_library(workspace)
        else:
            near = {name for source in around for name in _neighbourhood(source)}
            library = load_library(workspace, wanted=lambda s: not (s.shelved or near.isdisjoint(_neighbourhood(s))))
        self.workspace, self.files, self.problems = workspace, library.files, library.problems
        self._repositories = Repositories(workspace.current)
        self._busy = {p.root: operation for p in library.projects if (operation := self._repositories.operation_in(p))}
        self.problems += (
            Problem("busy", root, f"skipped: in the middle of a {operation}") for root, operation in self._busy.items()
        )
        self.stores = defaultdict[str, list[File]](list)
        for file in self._distinct_files:
            if not (file.source.is_session_file or file.document.generated or self._is_busy(file.source)):
                self.stores[file.source.reader].append(file)

    def memos(self, reader: str) -> list[Memo]:
        return [memo for file in self.stores[reader] for memo in self.memos_in(file)]

    def memos_in(self, file: File) -> list[Memo]:
        locked = self.lock_on(file)
        if locked or not any(entry.shape == "fact" for entry in file.document.entries):
            return list(memos_of(file, locked=locked))
        return list(memos_of(file, anchored=self.links.anchor(file), is_listed=bool(self.links.mentions(file))))

    @cached_property
    def projects(self) -> dict[str, list[File]]:
        """Each project's files, its session files too, by `Project.key`."""
        by_key = defaultdict[str, dict[str, File]](dict)
        for file in self.files:
            if file.source.project and not self._is_busy(file.source):
                by_key[file.source.project.key].setdefault(file.source.path, file)
        return {key: list(files.values()) for key, files in by_key.items()}

    @cached_property
    def survey(self) -> Survey:
        return self.workspace.survey(everything=True)

    @cached_property
    def links(self) -> Links:
        return Links([file for file in self._distinct_files if not file.source.is_session_file], self.lock_on)

    def lock_on(self, file: File) -> str | None:
        """Why dream may not edit the file."""
        return "a program generates its file" if file.document.generated else self.lock_on_place(file.source)

    def lock_on_place(self, source: Source) -> str | None:
        if not source.editable:
            return "dream only reports on this kind of file"
        if matches_globs(source.path, self.workspace.config.report_only, source.store):
            return "the config makes its store report-only"
        return self._repositories.obstacle(source)

    @cached_property
    def _distinct_files(self) -> list[File]:
        """A file that is reached twice has the role of its real place, rather than that of a link or an import."""

        def is_indirect(file: File) -> tuple[bool, bool]:
            source = file.source
            return bool(source.importer), source.path != os.path.join(source.store.folder, *source.relative.split("/"))

        chosen: dict[str, File] = {}
        for file in sorted(self.files, key=is_indirect):
            chosen.setdefault(file.source.path, file)
        return [chosen[path] for path in sorted(chosen)]

    def _is_busy(self, source: Source) -> bool:
        return bool(source.project and not source.store.in_home and source.project.root in self._busy)


def _neighbourhood(source: Source) -> list[str]:
    return [source.reader, source.project.key] if source.project else [source.reader]
