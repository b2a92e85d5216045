"""Keep a file within the number of entries that its template allows."""

import re
from collections.abc import Container, Iterator, Sequence

from memsearch.compare.profiles import EVERYDAY_TERMS
from memsearch.consolidate.dream.statements import Statement, group_id, group_id_by_path, statements_in
from memsearch.edits import Draft
from memsearch.model import Group
from memsearch.parsing.entry import ParsedEntry
from memsearch.stores.library import File
from memsearch.text.terms import identifiers, numbers

_URGENT = re.compile(
    r"\b(?:CRITICAL|IMPORTANT|URGENT|WARNING|NEVER|ALWAYS|MUST|P0)\b|[⚠🚨❗]|(?i:[\[(*:#] *(?:critical|urgent)\b)"
)
_MOST_TERMS_OF_VAGUE_ADVICE = 2


def draft_archiving(
    draft: Draft, file: File, *, absorbed: Container[str], in_use: Container[str], declined: Container[str]
) -> Iterator[Group]:
    """Archive what is retired, then what is vague, then the least seen and the oldest. What is urgent goes last.

    `absorbed` has the ids of the entries that this run merges away, and `in_use` those that it edits or cites.
    """
    most = file.source.store.layout.format.most_entries
    if not most or not _follows_template(file):
        return
    learnings = [one for one in statements_in(file) if _is_learning(one.entry) and one.entry.id not in absorbed]
    moments = dict(_moments(learnings))
    free = [one for one in learnings if not (one.entry.pinned or one.entry.conflicted or one.entry.id in in_use)]
    free.sort(
        key=lambda one: (not one.entry.retired, _is_urgent(one), one.entry.seen, not _is_vague(one), moments[one])
    )
    for one in free[: max(0, len(learnings) - most)]:
        key = group_id((one.key, one.entry.key))
        by_path = (group_id_by_path(store, (own, one.entry.id)) for store, own in one.keys_by_path())
        # An entry that the user took back stays above the limit. No other goes in its place.
        if not any(each in declined for each in (key, *by_path)):
            why = "vague" if _is_vague(one) else "among the oldest and least seen"
            why = str(one.entry.status) if one.entry.retired else why
            reason = f"its file is over the limit of {most} entries, and it is {why}"
            draft.step(key, reason, quoting=()).archive(file.source, file.document, one.entry)
            yield Group(id=key, reason=reason, entries=(one.place.public(),))


def _is_urgent(learning: Statement) -> bool:
    return bool(_URGENT.search(learning.entry.text))


def _is_vague(learning: Statement) -> bool:
    """Its advice has hardly a telling word, and nothing in it names a thing or a value."""
    said = learning.profile
    is_bare = len(set(said.action_terms or said.cause_terms) - EVERYDAY_TERMS) <= _MOST_TERMS_OF_VAGUE_ADVICE
    return is_bare and not identifiers(said.body) and not numbers(said.body)


def _follows_template(file: File) -> bool:
    """Other tools use the same folder name, and have no such limit."""
    title = next((line for line in file.document.text.lines[file.document.header.length :] if line[:1] == "#"), "")
    return bool(re.match(r"(?i)#\s+Agent Memory\s*:", title))


def _is_learning(entry: ParsedEntry) -> bool:
    return entry.shape == "section" or any(heading.lower() == "learnings" for heading in entry.headings)


def _moments(learnings: Sequence[Statement]) -> Iterator[tuple[Statement, str]]:
    """New entries go at the end, so one without a date is as old as the one above it."""
    moment = ""
    for learning in learnings:
        if learning.entry.date:
            time = re.match(r"#.*?[T ](\d\d:\d\d(?::\d\d)?)", learning.entry.text)
            moment = f"{learning.entry.date} {time[1] if time else ''}"
        yield learning, moment
