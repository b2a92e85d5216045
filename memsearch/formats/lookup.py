"""Find the entry that a command names, and the index lines that go with it."""

import os
from collections.abc import Sequence
from urllib.parse import unquote

from memsearch.edits.audience import words_in
from memsearch.errors import MemsearchError
from memsearch.library import File, FileEntry, load_library, present_id
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.markup import LINK
from memsearch.workspace import Workspace


def locate(workspace: Workspace, entry_id: str, *, everything: bool = False) -> tuple[list[File], FileEntry | None]:
    """The files that were read, and the entry among them. Other projects are read only if this one lacks it."""
    files = load_library(workspace, everything=everything).files
    if not find_entry(files, entry_id) and workspace.is_inside_project and not everything:
        files = load_library(workspace).files
    found = find_entry(files, entry_id)
    # It may now be only one part of what the user had in mind, so they get to look first.
    if found is None and (now := present_id((file.source for file in files), entry_id)):
        raise MemsearchError(f"{entry_id} is an earlier id, so nothing was changed; see: memsearch show {now}")
    return files, found


def find_entry(files: Sequence[File], entry_id: str) -> FileEntry | None:
    """In its store, or else in an archive."""
    whole_id, is_part, _ = entry_id.partition(".")
    found = [each for each in entries_of(files) if each.entry.id == whole_id]
    if found and is_part:
        raise MemsearchError(f"{entry_id} is one part of a long entry; for all of it, give {whole_id}")
    return min(found, key=lambda each: each.source.archived, default=None)


def entries_of(files: Sequence[File]) -> list[FileEntry]:
    """Each once, though two projects may reach its file."""
    distinct = {file.source.path: file for file in reversed(files)}
    return [FileEntry(file, entry) for file in reversed(distinct.values()) for entry in file.document.entries]


def index_lines(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    """The bullets that lead to the entry's file: in MEMORY.md, or in a topic file of its store that took them over."""
    if found.source.archived:
        return []
    return [
        FileEntry(file, entry)
        for file, entry in entries_of(files)
        if (link := entry.link or (file.source.store == found.source.store and _opening_link(entry)))
        and file.source.editable
        and not file.document.generated
        and file.source.path != found.source.path
        and os.path.realpath(os.path.join(os.path.dirname(file.source.path), link)) == found.source.path
    ]


def is_alone(found: FileEntry) -> bool:
    """Whether its file says nothing else that holds, so that a line which leads there stands for this entry."""
    others = (entry for entry in found.document.entries if entry.line != found.entry.line)
    return all(entry.retired or entry.is_bare_heading or entry.shape == "header" for entry in others)


def pointer_without(pointer: ParsedEntry, found: FileEntry) -> str:
    """The line that leads to a topic file, less those parts of its summary that only this entry says."""
    lead, dash, summary = pointer.text.partition(") — ")
    said = {entry.line: " ".join(words_in(entry.text)) for entry in found.document.entries if not entry.retired}
    own = said.pop(found.entry.line, " ".join(words_in(found.entry.text)))

    def stays(part: str) -> bool:
        words = " ".join(words_in(part))
        return not words or words not in own or any(words in other for other in said.values())

    rest = "; ".join(filter(stays, summary.split("; ")))
    return f"{lead}{dash if rest else dash[:1]}{rest}"


def refuse_unless_ours(found: FileEntry) -> None:
    (source, document), entry = found
    if source.store.layout.kind == "rule":
        raise MemsearchError(f"{source.path}:{entry.line}: memsearch never edits instructions; change it there")
    if document.generated and entry.shape != "fact" and not source.archived:
        raise MemsearchError(f"{source.path}:{entry.line}: not edited, because it says that a program generates it")


def _opening_link(entry: ParsedEntry) -> str | None:
    link = LINK.match(entry.body) if entry.shape == "bullet" and entry.line == entry.end_line else None
    return unquote(link["target"]).replace("\0", "") if link else None
