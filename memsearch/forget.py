"""`forget`: archive or erase an entry, with whatever else would bring it back."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from memsearch import edits, pending
from memsearch.compare.judge.record import erase_words
from memsearch.edits import StepDraft
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from memsearch.formats.lookup import entries_of, find_entry, index_lines, locate, refuse_unless_ours
from memsearch.index.database import erase
from memsearch.layouts.catalog import OWN_STORE
from memsearch.layouts.stores import Source, Store
from memsearch.library import File, FileEntry
from memsearch.model import Entry
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.markup import LINK, listed_in
from memsearch.workspace import Workspace


class Forgotten(NamedTuple):
    """`run` is None when the entry was in an archive already. `entry` is as it stood before."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


def forget(workspace: Workspace, entry_id: str, *, purge: bool = False) -> Forgotten | None:
    """Move an entry to its store's archive, or with `purge` erase it for good. None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files, present = locate(workspace, entry_id, everything=purge)
        found = present or (_find_in_journal(workspace, files, entry_id) if purge else None)
        if purge and found is None:
            # An entry that was deleted by hand lingers in the index's free pages, where no id can find it.
            _erase_caches(workspace, ())
        if found is None:
            return None
        entry = found.public()
        draft = edits.Draft("forget")
        step = draft.step(f"forget-{entry.id}", f"{'purge' if purge else 'forget'} {entry.id}")
        warnings = [
            f"{file.source.path}:{copy.line} still says this; its id is {copy.id}"
            for file, copy in _live_copies(files, found)
        ]
        if entry.archived and not purge:
            return Forgotten(None, entry, tuple(warnings))
        if purge:
            purged = _plan_purge(step, files, found, is_present=bool(present))
            outcome, spoiled = edits.purge(workspace.folders, draft.plan(), dict.fromkeys(e.text for e in purged))
            _erase_caches(workspace, purged)
            warnings += [f"these runs held it, and can no longer be undone: {', '.join(spoiled)}"] if spoiled else []
        else:
            _plan_archiving(step, files, found)
            outcome = edits.apply(workspace.folders, draft.plan())
        outcome.raise_if_skipped()
        workspace.remember_projects()
    return Forgotten(outcome.run, entry, (*map(str, outcome.warnings), *warnings))


def _erase_caches(workspace: Workspace, purged: Iterable[ParsedEntry]) -> None:
    """Whatever else of memsearch's may quote an entry: the index, review items, a judge's reasons and the report."""
    folders = workspace.folders
    erase(folders)
    pending.erase(folders, {entry.fingerprint for entry in purged})
    erase_words(folders)
    with suppress(FileNotFoundError):
        os.remove(folders.report_file)


def _find_in_journal(workspace: Workspace, files: Sequence[File], entry_id: str) -> FileEntry | None:
    """An entry that has left its file by hand or by an undo, as the latest run that saw it has it."""
    journal, sources = Journal(workspace.folders), {file.source.path: file.source for file in files}
    for run_id in reversed(journal.ids()):
        for change in journal.read(run_id).plan.changes:
            folder, name = os.path.split(change.path)
            source = sources.get(change.path) or Source(change.path, Store(OWN_STORE, folder), name)
            versions = [File(source, parse(change.path, data, source.split)) for data in (change.after, change.before)]
            if found := find_entry(versions[:1], entry_id) or find_entry(versions[1:], entry_id):
                return found
    return None


def _plan_archiving(step: StepDraft, files: Sequence[File], found: FileEntry) -> None:
    (source, document), entry = found
    refuse_unless_ours(found)
    if not source.store.layout.editable:
        place = f"{source.path}:{entry.line}"
        raise MemsearchError(f"{place}: this store has no archive; edit the file, or erase the entry with --purge")
    step.archive(source, document, entry)
    for file, line in index_lines(files, found):
        if len(LINK.findall(line.text)) > 1:
            continue  # It leads to other files too. `doctor` names its dead link.
        if line.end_line > line.line:
            step.archive(file.source, file.document, line, into=edits.Address(source.path, entry))
        else:
            step.remove(file.document, line)


def _plan_purge(step: StepDraft, files: Sequence[File], found: FileEntry, *, is_present: bool) -> list[ParsedEntry]:
    """Remove the entry, its index lines, and its copies and earlier wordings in archives. Returns them all."""
    if is_present:
        refuse_unless_ours(found)
    doomed = {
        (f.source.path, entry.line): FileEntry(f, entry) for f, entry in [found] * is_present + _traces(files, found)
    }
    for file in {file.source.path: file for file, _ in doomed.values()}.values():
        entries = [entry for entry in file.document.entries if (file.source.path, entry.line) in doomed]
        # The archive of a fact is named after it, so an empty one would still tell.
        if file.source.archived and len(entries) == len(file.document.entries):
            step.delete(file.document)
        else:
            for entry in entries:
                step.remove(file.document, entry)
    return [entry for _, entry in (found, *doomed.values())]


def _live_copies(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    """Other entries that say the same, or that a pass made from it. Each has its own reader, so they stay."""
    own = found.entry
    return [
        FileEntry(file, entry)
        for file, entry in entries_of(files)
        if not file.source.archived
        and entry.id != own.id
        and (own.fingerprint in (entry.fingerprint, *listed_in(entry.marks, "of")) or entry.id == own.marks.get("into"))
    ]


def _traces(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    own, traces = found.entry, index_lines(files, found)
    archived = [FileEntry(file, entry) for file, entry in entries_of(files) if file.source.archived]
    ids = {own.id}
    while absorbed := {entry.id for _, entry in archived if entry.marks.get("into") in ids} - ids:
        ids |= absorbed
    return traces + [
        FileEntry(file, entry) for file, entry in archived if entry.id in ids or entry.fingerprint == own.fingerprint
    ]
