"""`forget`: archive or erase an entry, with whatever else would bring it back."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memsearch import edits
from memsearch.edits import StepDraft
from memsearch.edits.journal import Journal
from memsearch.edits.purging import places_holding
from memsearch.errors import MemsearchError
from memsearch.formats.lookup import (
    entries_of,
    find_entry,
    index_lines,
    is_alone,
    locate,
    pointer_without,
    refuse_unless_ours,
)
from memsearch.formats.retiring import quotes_of
from memsearch.index.database import erase
from memsearch.layouts.catalog import OWN_STORE
from memsearch.layouts.stores import Source, Store
from memsearch.library import File, FileEntry
from memsearch.model import Entry
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.state import passes
from memsearch.text.markup import LINK, listed_in
from memsearch.workspace import Workspace


class Forgotten(NamedTuple):
    """`run` is None when the entry was in an archive already. `entry` is as it stood before."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


class _Doomed(NamedTuple):
    """What a purge removes: whole entries, and the `texts` of those and of the quotes that other entries had."""

    entries: list[ParsedEntry]
    texts: list[str]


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
        draft, copies = edits.Draft("forget", files), _live_copies(files, found)
        reason = f"{'purge' if purge else 'forget'} {entry.id}"
        step = draft.step(f"forget-{entry.id}", reason, quoting=(), attended=True)
        if purge:
            purged = _plan_purge(step, files, found, is_present=bool(present))
            return _purged(workspace, files, draft.plan(), purged, entry, copies)
        warnings = [f"{file.source.path}:{copy.line} still says this; its id is {copy.id}" for file, copy in copies]
        if entry.archived:
            return Forgotten(None, entry, tuple(warnings))
        _plan_archiving(step, files, found)
        outcome = edits.run_whole(workspace, draft.plan())
    return Forgotten(outcome.run, entry, (*map(str, outcome.warnings), *warnings))


def _purged(
    workspace: Workspace,
    files: Sequence[File],
    plan: edits.Plan,
    purged: _Doomed,
    entry: Entry,
    copies: list[FileEntry],
) -> Forgotten:
    """Erase the text, and then look for it everywhere. Raises if any is left."""
    paths = {file.source.path for file in files} | {each.path for each in workspace.survey(everything=True).sources}
    outcome, spoiled = edits.purge(workspace.folders, plan, purged.texts)
    _erase_caches(workspace, purged.entries)
    outcome.raise_if_skipped()
    workspace.remember_projects()
    warnings = list(map(str, outcome.warnings))
    warnings += [f"these runs held it, and can no longer be undone: {', '.join(spoiled)}"] if spoiled else []
    left = places_holding(workspace.folders, paths, [each.text for each in purged.entries])
    left |= {file.source.path: f"{file.source.path} (id {copy.id})" for file, copy in copies}
    if left:
        places = ", ".join(left[path] for path in sorted(left))
        raise MemsearchError("; ".join([f"{entry.id} was purged, but its text is still in {places}", *warnings]))
    return Forgotten(outcome.run, entry, tuple(warnings))


def _erase_caches(workspace: Workspace, purged: Sequence[ParsedEntry]) -> None:
    """Whatever else of memsearch's may quote an entry: the index, review items, a judge's reasons and the report."""
    folders = workspace.folders
    erase(folders)
    passes.erase(folders, {e.fingerprint for e in purged}, [e.body for e in purged], {e.id for e in purged})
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
        if entry.shape != "fact" and not (is_alone(found) and line.end_line == line.line):
            step.replace(file.document, line, pointer_without(line, found))
        elif len(LINK.findall(line.text)) > 1:
            continue  # It leads to other files too. `doctor` names its dead link.
        elif line.end_line > line.line:
            step.archive(file.source, file.document, line, into=edits.Address(source.path, entry))
        else:
            step.remove(file.document, line)


def _plan_purge(step: StepDraft, files: Sequence[File], found: FileEntry, *, is_present: bool) -> _Doomed:
    """Remove the entry, its copies and earlier wordings in archives, and what memsearch has quoted of it."""
    if is_present:
        refuse_unless_ours(found)
    pointers, takes_file = index_lines(files, found), found.entry.shape == "fact" or is_alone(found)
    going = [found] * is_present + pointers * takes_file + _archived_traces(files, found)
    doomed = {(each.source.path, each.entry.line): each for each in going}
    for file in {file.source.path: file for file, _ in doomed.values()}.values():
        entries = [entry for entry in file.document.entries if (file.source.path, entry.line) in doomed]
        # A topic file, and the archive of a fact, are named after their text, so an empty one would still tell.
        is_named_after_it = file.source.archived or (pointers and file.source.path == found.source.path)
        if is_named_after_it and len(entries) == len(file.document.entries):
            step.delete(file.document)
        else:
            for entry in entries:
                step.remove(file.document, entry)
    purged = [entry for _, entry in (found, *doomed.values())]
    texts = [text for entry in purged for text in (entry.text, entry.title)]
    for each in entries_of(files):
        (source, document), entry = each
        if (source.path, entry.line) in doomed or source.store.layout.kind == "rule" or source.busy_with:
            continue
        text = pointer_without(entry, found) if each in pointers else entry.text
        quotes = [quote for gone in purged for quote in quotes_of(gone, text)]
        for quote in quotes:
            text = text.replace(quote, "")
        if text != entry.text:
            step.replace_lines(document, entry.line, entry.end_line, text)
            texts += [
                *quotes,
                *(part for part in re.split(r"; |\) — ", entry.text) if each in pointers and part not in text),
            ]
    return _Doomed(purged, list(dict.fromkeys(texts)))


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


def _archived_traces(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    own = found.entry
    archived = [FileEntry(file, entry) for file, entry in entries_of(files) if file.source.archived]
    ids = {own.id}
    while absorbed := {entry.id for _, entry in archived if entry.marks.get("into") in ids} - ids:
        ids |= absorbed
    return [
        FileEntry(file, entry) for file, entry in archived if entry.id in ids or entry.fingerprint == own.fingerprint
    ]
