"""Bound the journal. Text of which a dropped run held the only copy gets a second stay, in a plain file."""

import os
import time
from collections.abc import Iterator

from memsearch.edits.diffing import decoded_pieces
from memsearch.edits.disk import append, content_of, discard
from memsearch.edits.journal import Journal, Run
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.text.decoding import decode

FEWEST_RUNS = 20
MOST_RUNS = 1000
MOST_BYTES = 100 * 1024 * 1024
MOST_DAYS = 90
MOST_REMOVED_BYTES = 20 * 1024 * 1024


def removed_text_path(journal: Journal) -> str:
    return os.path.join(journal.folder, "removed.txt")


def prune(journal: Journal) -> list[Problem]:
    """Drop the oldest runs while there are too many, or they are too large or too old. The newest always stay."""
    ids, problems = journal.ids(), []
    try:
        statuses = [os.stat(journal.path(run_id)) for run_id in ids]
        size = sum(status.st_size for status in statuses)
        for index, (run_id, status) in enumerate(zip(ids[:-FEWEST_RUNS], statuses, strict=False)):
            is_old = time.time() - status.st_mtime > MOST_DAYS * 24 * 3600
            if not (is_old or size > MOST_BYTES or len(ids) - index > MOST_RUNS):
                break
            try:
                _drop(journal, journal.read(run_id))
            except MemsearchError as error:
                problems.append(Problem("journal", journal.folder, f"an old run was not dropped: {error}"))
            size -= status.st_size
    except OSError as error:
        problems.append(Problem("journal", journal.folder, f"old runs were not dropped: {cause(error)}"))
    return problems


def _drop(journal: Journal, run: Run) -> None:
    if text := "".join(f"{line}\n" for line in _removed_lines(run)).encode("utf-8", "backslashreplace"):
        path = removed_text_path(journal)
        if not os.path.exists(path):
            journal.put(path, text)
        elif append(path, text) + len(text) > MOST_REMOVED_BYTES:
            newer_half = (content_of(path) or b"")[-MOST_REMOVED_BYTES // 2 :]
            journal.put(path, newer_half.partition(b"\n")[2])
    discard(journal.path(run.id))


def _removed_lines(run: Run) -> Iterator[str]:
    """Each stretch of text that the run took out, unless the files that it wrote still held every line of it."""
    remaining = {"", *(line for change in run.plan.changes for line in decode(change.after).lines)}
    for change in run.plan.changes:
        for old, _, key in decoded_pieces(change):
            if key and not remaining.issuperset(old):
                yield from (f"=== {run.time} {run.plan.command} {change.path}", *old, "")
