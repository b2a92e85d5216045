"""Keep an agent's memory file within the number of entries that its template allows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memsearch.dream.memos import Memo
from memsearch.formats.catalog import format_of
from memsearch.library import File
from memsearch.parsing.entry import ParsedEntry


def over_the_limit(memos: Sequence[Memo]) -> Iterator[Memo]:
    """The entries that have to go: retired ones first, then the least seen, and among those the oldest."""
    by_file = defaultdict[str, list[Memo]](list)
    for memo in memos:
        if format_of(memo.source.store).most_entries and _is_learning(memo.entry):
            by_file[memo.source.path].append(memo)
    for learnings in by_file.values():
        excess = len(learnings) - (format_of(learnings[0].source.store).most_entries or 0)
        if excess > 0 and _follows_template(learnings[0].file):
            moments = dict(_moments(learnings))
            # One that was merged just now was seen just now.
            free = [memo for memo in learnings if not memo.locked and len(memo.originals) == 1]
            free.sort(key=lambda memo: (not memo.entry.retired, memo.entry.seen, moments[memo]))
            yield from free[:excess]


def _follows_template(file: File) -> bool:
    """Other tools use the same folder name, and have no such limit."""
    title = next((line for line in file.document.text.lines[file.document.header.length :] if line[:1] == "#"), "")
    return bool(re.match(r"(?i)#\s+Agent Memory\s*:", title))


def _is_learning(entry: ParsedEntry) -> bool:
    return entry.shape == "section" or any(heading.lower() == "learnings" for heading in entry.headings)


def _moments(learnings: list[Memo]) -> Iterator[tuple[Memo, str]]:
    """New entries go at the end, so one without a date is as old as the one above it."""
    moment = ""
    for memo in learnings:
        if memo.entry.date:
            time = re.match(r"#.*?[T ](\d\d:\d\d(?::\d\d)?)", memo.entry.text)
            moment = f"{memo.entry.date} {time[1] if time else ''}"
        yield memo, moment
