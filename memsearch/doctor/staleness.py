"""Entries that name something which the code no longer has.

Most references that lead nowhere are fine: they are samples, build output, or paths in another repository. So one is
stale only if git shows its removal, and the entry did not know of that.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memsearch import stale
from memsearch.config import Folders
from memsearch.doctor.findings import Finding, finding
from memsearch.doctor.references import Reference, references
from memsearch.doctor.removals import Checkout, Removal
from memsearch.library import File
from memsearch.paths import is_inside
from memsearch.text.credentials import mask


class StaleReference(NamedTuple):
    file: File
    reference: Reference
    removal: Removal
    correction: str | None
    """What to write in its place."""

    @property
    def message(self) -> str:
        commit, now_at = self.removal
        what_happened = f"was renamed to {now_at}" if now_at else "was removed"
        return f"{self.reference.written} {what_happened} in {commit.hash[:7]} ({commit.day})"

    def finding(self) -> Finding:
        fix = f"write {self.correction}" if self.correction else "correct the entry, or delete what no longer holds"
        return finding("stale-reference", self.file.source.path, self.reference.line, self.message, fix)


def stale_references(files: Iterable[File]) -> list[StaleReference]:
    by_root = defaultdict[str, dict[str, File]](dict)
    for file in files:
        if (project := file.source.project) and not project.unplaced:
            by_root[project.root].setdefault(file.source.path, file)
    return [found for root, own in by_root.items() for found in _in_checkout(Checkout(root), own.values())]


def record_stale(folders: Folders, files: Sequence[File]) -> int:
    """Check the files, and save notes for `stale.notes`. Returns how many entries have one."""
    by_entry = defaultdict[str, list[StaleReference]](list)
    for each in stale_references(files):
        by_entry[each.reference.entry.id].append(each)
    notes = {}
    for entry_id, (first, *others) in by_entry.items():
        path, more = first.file.source.path, f", and {len(others)} more" if others else ""
        is_whole_file = first.reference.entry.shape in ("fact", "header")
        notes[entry_id] = stale.Note(path, mask(first.message) + more, stale.modified(path) if is_whole_file else None)
    stale.record(folders, notes, {file.source.path for file in files})
    return len(notes)


def _in_checkout(checkout: Checkout, files: Iterable[File]) -> Iterator[StaleReference]:
    for file in files:
        for reference in references(file):
            if not checkout.has_history:
                return
            if reference.kind == "path":
                removal, correction = _removal_of_path(checkout, file, reference.name)
            else:
                removal, correction = checkout.removal_of_command(reference.kind, reference.name), None
            if removal and _is_older(checkout, file, reference, removal):
                yield StaleReference(file, reference, removal, correction)


def _removal_of_path(checkout: Checkout, file: File, written: str) -> tuple[Removal | None, str | None]:
    """Also the new path, spelt as the old one was: from the memory file, from the root, or as a bare name."""
    folder = os.path.dirname(file.source.path)
    beside = os.path.normpath(os.path.join(folder, written))
    is_relative = written.startswith("../")
    if os.path.lexists(beside) or (is_relative and not is_inside(beside, checkout.root)):
        return None, None
    path = os.path.relpath(beside, checkout.root).replace(os.sep, "/") if is_relative else posixpath.normpath(written)
    removal = checkout.removal_of_path(path)
    if removal is None or removal.now_at is None:
        return removal, None
    if is_relative:
        new = os.path.relpath(os.path.join(checkout.root, removal.now_at), folder).replace(os.sep, "/")
    else:
        new = "./" * written.startswith("./") + removal.now_at if "/" in written else posixpath.basename(removal.now_at)
    return removal, new + "/" * written.endswith("/")


def _is_older(checkout: Checkout, file: File, reference: Reference, removal: Removal) -> bool:
    path = file.source.path
    if is_inside(path, checkout.root) and checkout.is_tracked(path):
        return checkout.was_written_before(path, file.document.text.lines[reference.line - 1], removal.commit)
    # Memory outside git has only its dates, and `references` has already looked at its wording.
    return reference.entry.date is None or reference.entry.date <= removal.commit.day
