"""All that dream finds in the stores that it covers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from memsearch.compare import MERGE
from memsearch.compare.candidates import judged_pairs
from memsearch.compare.profiles import Weights, shared_words
from memsearch.compare.wording import is_repeat, read
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, former_ids, group_id
from memsearch.dream.grouping import Question, Sorter
from memsearch.dream.memos import Memo, standing_alone
from memsearch.dream.records import Choices
from memsearch.dream.retaining import retentions
from memsearch.dream.verdicts import Referee
from memsearch.formats.catalog import format_of
from memsearch.library import File
from memsearch.parallel import spread
from memsearch.parsing.entry import ParsedEntry
from memsearch.progress import Progress

_SECONDS_PER_ENTRY = 0.0004


class Examination:
    """Compares each store once. What the judge says afterwards only sorts the pairs again."""

    def __init__(self, coverage: Coverage, choices: Choices, referee: Referee, progress: Progress) -> None:
        self._coverage, self._choices, self._referee = coverage, choices, referee
        self._memos = {reader: coverage.memos(reader) for reader in coverage.stores}
        self._sorters = {reader: Sorter(referee, choices.apart_among(memos)) for reader, memos in self._memos.items()}
        self._compare_on_every_core(progress)

    def findings(self) -> list[Finding]:
        askers = [*self._memos, *self._coverage.projects]
        found = {asker: list(self._of(asker)) for asker in askers}
        while answered := self._referee.consult():
            found |= {asker: list(self._of(asker)) for asker in askers if asker in answered}
        return [finding for findings in found.values() for finding in findings]

    def _compare_on_every_core(self, progress: Progress) -> None:
        sorters = list(self._sorters.values())
        stores = [
            s.compared_first(standing_alone(memos)) for s, memos in zip(sorters, self._memos.values(), strict=True)
        ]
        verdicts = spread(
            partial(judged_pairs, policy=MERGE), stores, seconds=_SECONDS_PER_ENTRY * sum(map(len, stores))
        )
        for sorter, profiles, found in zip(progress(sorters, "Comparing"), stores, verdicts, strict=True):
            sorter.verdicts[profiles] = found

    def _of(self, asker: str) -> Iterator[Finding]:
        """For a store's reader, or a project's key."""
        if asker in self._memos:
            yield from self._of_store(self._memos[asker], self._sorters[asker])
        if asker in self._coverage.projects:
            yield from retentions(self._coverage.projects[asker], self._choices, self._referee)

    def _of_store(self, memos: list[Memo], sorter: Sorter) -> Iterator[Finding]:
        declined, compared = self._choices.declined, standing_alone(memos)
        sorting = sorter.sort(compared)
        left = [*sorting.memos, *set(memos).difference(compared)]
        # An entry that the user took back stays above the limit. No other goes in its place.
        excess = map(_archived, over_the_limit(sorted(left, key=lambda memo: (memo.source.path, memo.entry.line))))
        archived = [found for found in excess if declined.keys().isdisjoint((found.id, *found.former_ids))]
        if gone := {finding.memos[0] for finding in archived}:
            sorting = sorter.sort([memo for memo in sorting.memos if memo not in gone])
        if merged := [memo for memo in sorting.memos if memo.merged_from]:
            weights = Weights(memo.profile for memo in memos)
            yield from (_merged(memo, weights) for memo in merged)
        yield from archived
        for finding in {(found := _question(question)).id: found for question in sorting.questions}.values():
            # To undo the settling of a conflict is to have it back.
            if declined.get(finding.id) in ((None, "undone") if finding.outcome == "conflicts" else (None,)):
                yield finding


def _merged(memo: Memo, weights: Weights) -> Finding:
    profiles = [original.profile for original in memo.originals]
    if _are_in_the_same_words(memo.originals):
        reason = f"the same words, {len(profiles)} times"
    else:
        reason = f"one lesson, told {len(profiles)} times ({', '.join(shared_words(profiles, weights))})"
    if memo.entry.body != memo.originals[0].entry.body:
        reason += "; details were carried into the one that stays"
    reason = "; ".join(filter(None, (reason, memo.decided_by)))
    return Finding("merged", group_id(original.key for original in memo.originals), reason, (memo,))


def _are_in_the_same_words(memos: Sequence[Memo]) -> bool:
    first, *others = dict.fromkeys(memo.profile.body for memo in memos)
    return all(is_repeat(read(first), read(other)) for other in others)


def _archived(memo: Memo) -> Finding:
    why = f"is {memo.entry.status}" if memo.entry.retired else "is among the oldest and least seen"
    reason = f"its file is over the limit of {format_of(memo.source.store).most_entries} entries, and it {why}"
    key = group_id((memo.key, memo.entry.key))
    return Finding("archived", key, reason, (memo,), former_ids=former_ids([memo], memo.entry.id))


def _question(question: Question) -> Finding:
    memos, call = question
    key = group_id(memo.key for memo in memos)
    return Finding(
        "conflicts" if call.outcome == "conflict" else "review", key, call.reason, memos, call.rank, former_ids(memos)
    )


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
