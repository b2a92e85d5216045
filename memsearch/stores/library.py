"""The files in reach, freshly parsed. Passes and `doctor` work from these, never from the index."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from memsearch.errors import Problem
from memsearch.model import Entry
from memsearch.parallel import on_every_core
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry, entry_id
from memsearch.paths import LARGEST_FILE, is_inside, read_source
from memsearch.projects.identity import Project
from memsearch.stores.sources import Reference, Source, with_imports
from memsearch.stores.workspace import Workspace

# The codes of problems that `doctor` reports, and that a nightly pass need not repeat.
HARMLESS_TO_A_PASS = frozenset({"front-matter", "missing-import", "import-depth"})
_BYTES_A_SECOND = 1_000_000


class File(NamedTuple):
    source: Source
    document: Document


class FileEntry(NamedTuple):
    """An entry with the file that holds it."""

    file: File
    entry: ParsedEntry

    @property
    def source(self) -> Source:
        return self.file.source

    @property
    def document(self) -> Document:
        return self.file.document

    def public(self) -> Entry:
        return public_entry(self.source, self.entry)


class Library(NamedTuple):
    """A file that two projects reach comes twice, with one document."""

    projects: list[Project]
    files: list[File]
    problems: list[Problem]


def load_library(
    workspace: Workspace,
    *,
    everything: bool = True,
    wanted: Callable[[Source], bool] = lambda source: True,
    known: Iterable[File] = (),
) -> Library:
    """Only `wanted` files are read, and have their imports followed. A `known` one is parsed only if changed."""
    survey = workspace.survey(everything=everything, afresh=True)
    problems = survey.problems
    direct = list(filter(wanted, survey.sources))
    documents = {file.source.path: file.document for file in known}
    parsed = _parsed_on_every_core({s.path: s.split for s in reversed(direct) if s.path not in documents})

    def document_of(source: Source) -> Document | None:
        if (path := source.path) not in parsed:
            is_unchanged = path in documents and read_source(path) == documents[path].data
            parsed[path] = documents[path] if is_unchanged else _parsed(path, source.split)
        document = parsed[source.path]
        problems.extend([document] if isinstance(document, Problem) else document.problems)
        return None if isinstance(document, Problem) else document

    def references_of(source: Source) -> tuple[Reference, ...]:
        document = document_of(source)
        return document.imports if document else ()

    def is_left_out(source: Source) -> bool:
        return workspace.is_excluded(source) or not wanted(source)

    sources = with_imports(direct, references_of, is_left_out, problems)
    files = [File(source, document) for source in sources if (document := document_of(source))]
    return Library(survey.projects, files, list(dict.fromkeys(problems)))


def _parsed(path: str, split: str) -> Document | Problem:
    return data if isinstance(data := read_source(path), Problem) else parse(path, data, split)


def _parsed_on_every_core(splits: Mapping[str, str]) -> dict[str, Document | Problem]:
    """`splits` says, by path, how each file is cut into entries."""
    size = 1
    for path in splits:
        with suppress(OSError):
            size += min(os.path.getsize(path), LARGEST_FILE)
    seconds_each = size / _BYTES_A_SECOND / max(len(splits), 1)
    return dict(zip(splits, on_every_core(_parsed, list(splits.items()), seconds_each), strict=True))


def load_pass_library(workspace: Workspace, known: Iterable[File] = ()) -> Library:
    """What `dream` and `distill` cover: registered projects, the current one and the home folder, less all archives.

    With roots, they cover all that is under them instead.
    """
    current = workspace.current.root if workspace.current else None

    def is_covered(source: Source) -> bool:
        project = source.project
        if source.shelved:
            return False
        if workspace.has_roots or project is None or source.store.in_home:
            return True
        return project.registered or project.root == current

    return load_library(workspace, wanted=is_covered, known=known)


def present_id(sources: Iterable[Source], former_id: str) -> str | None:
    """An id hashes a path, so it changes when its project moves. That of a whole file leads to its first entry."""
    for source in sources:
        project, path = source.project, source.path
        is_carried = project and is_inside(path, project.root)
        former = [root + path[len(project.root) :] for root in project.former_roots] if project and is_carried else []
        is_whole_file = any(entry_id(each, "", 1) == former_id for each in (path, *former))
        if not (former or is_whole_file) or isinstance(data := read_source(path), Problem):
            continue
        entries = parse(path, data, source.split).entries
        if is_whole_file and entries:
            return entries[0].id
        for each in former:
            for then, now in zip(parse(each, data, source.split).entries, entries, strict=False):
                if then.id == former_id:
                    return now.id
    return None


def public_entry(source: Source, entry: ParsedEntry) -> Entry:
    return Entry(
        id=entry.id,
        path=source.path,
        line=entry.line,
        end_line=entry.end_line,
        title=entry.masked(entry.title),
        text=entry.masked(entry.text),
        kind=source.kind_of(entry.kind),
        scope=source.scope,
        project=source.project.name if source.project else None,
        date=entry.date,
        headings=tuple(map(entry.masked, entry.headings)),
        fields=entry.masked_fields,
        tags=tuple(map(entry.masked, entry.tags)),
        status=entry.status,
        agent=source.agent,
        seen=entry.seen,
        archived=source.archived,
    )
