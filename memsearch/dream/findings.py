"""All that dream finds in one store, as groups with ids and reasons."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from memsearch import pending
from memsearch.compare.profiles import Weights, profile, shared_words
from memsearch.compare.statements import wording
from memsearch.dream.coverage import Coverage
from memsearch.dream.grouping import Question, sort_store
from memsearch.dream.memos import Memo, statements
from memsearch.dream.records import Choices
from memsearch.formats.catalog import format_of
from memsearch.library import File, public_entry
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.reports import Group

ReportList = Literal["merged", "review", "conflicts", "archived", "retained"]


class Finding(NamedTuple):
    """`outcome` names the list of the report that it belongs in."""

    outcome: ReportList
    id: str
    reason: str
    memos: tuple[Memo, ...]
    likeness: float = 1.0

    @property
    def is_open(self) -> bool:
        return self.outcome in ("review", "conflicts")

    @property
    def is_report_only(self) -> bool:
        return all(memo.locked for memo in self.memos)

    @property
    def original_keys(self) -> list[str]:
        return [original.key for memo in self.memos for original in memo.originals]

    def item(self, *, as_merged: bool) -> pending.Item:
        """For the review queue. `as_merged` says whether the run's merges were written."""
        members = (
            pending.Member.of(file.source, memo.entry if as_merged else entry)
            for memo in self.memos
            for file, entry, _ in memo.originals[: 1 if as_merged else None]
        )
        kind: pending.ItemKind = "conflict" if self.outcome == "conflicts" else "repeat"
        return pending.Item(self.id, kind, self.reason, tuple(members), {}, self.is_report_only)

    def group(self) -> Group:
        """An entry that the same run merges is shown as the entries that it was made from."""
        entries = (public_entry(file.source, entry) for memo in self.memos for file, entry, _ in memo.originals)
        return Group(id=self.id, reason=self.reason, entries=tuple(entries))


def id_prefix(reader: str) -> str:
    """An id opens with a digest of its store, so that answering one item does not mean comparing every store."""
    return f"m{digest(reader, length=3)}"


def group_id(reader: str, keys: Iterable[str]) -> str:
    return id_prefix(reader) + digest(*sorted(keys), length=8)


def examine(coverage: Coverage, reader: str, choices: Choices) -> Iterator[Finding]:
    memos = coverage.memos(reader)
    compared = statements(memos)
    others = set(memos).difference(compared)
    sorting = sort_store(compared, choices.apart)
    # An entry that the user took back stays above the limit. No other goes in its place.
    by_line = sorted([*sorting.memos, *others], key=lambda memo: (memo.source.path, memo.entry.line))
    archived = [found for memo in overflow(by_line) if (found := _archived(reader, memo)).id not in choices.declined]
    if archived:
        gone = {finding.memos[0] for finding in archived}
        sorting = sort_store([memo for memo in sorting.memos if memo not in gone], choices.apart)
    if merged := [memo for memo in sorting.memos if len(memo.originals) > 1]:
        weights = Weights(memo.profile for memo in memos)
        yield from (_merged(reader, memo, weights) for memo in merged)
    yield from archived
    questions = {(finding := _question(reader, question)).id: finding for question in sorting.questions}
    yield from (finding for finding in questions.values() if finding.id not in choices.declined)


def best_first(findings: Iterable[Finding]) -> list[Finding]:
    """The closest first. Those that a person would have to mend by hand come last."""
    return sorted(findings, key=lambda found: (found.is_report_only, -found.likeness, found.id))


def _merged(reader: str, memo: Memo, weights: Weights) -> Finding:
    entries = [original.entry for original in memo.originals]
    if len({wording(entry.body) for entry in entries}) == 1:
        reason = f"the same words, {len(entries)} times"
    else:
        shared = ", ".join(shared_words(list(map(profile, entries)), weights))
        reason = f"one lesson, told {len(entries)} times ({shared})"
        if memo.entry.body != entries[0].body:
            reason += "; details were carried into the one that stays"
    return Finding("merged", group_id(reader, (original.key for original in memo.originals)), reason, (memo,))


def _archived(reader: str, memo: Memo) -> Finding:
    why = f"is {memo.entry.status}" if memo.entry.retired else "is among the oldest and least seen"
    reason = f"its file is over the limit of {format_of(memo.source.store).most_entries} entries, and it {why}"
    return Finding("archived", group_id(reader, (memo.key, memo.entry.id)), reason, (memo,))


def _question(reader: str, question: Question) -> Finding:
    memos, verdict = question
    outcome: ReportList = "conflicts" if verdict.outcome == "conflict" else "review"
    return Finding(outcome, group_id(reader, (memo.key for memo in memos)), verdict.reason, memos, verdict.likeness)


def overflow(memos: Sequence[Memo]) -> Iterator[Memo]:
    """The entries that have to go: retired ones first, then the least seen, and among those the oldest."""
    by_file = defaultdict[str, list[Memo]](list)
    for memo in memos:
        if format_of(memo.source.store).most_entries and _is_learning(memo.entry):
            by_file[memo.source.path].append(memo)
    for learnings in by_file.values():
        excess = len(learnings) - (format_of(learnings[0].source.store).most_entries or 0)
        if excess > 0 and _follows_template(learnings[0].originals[0].file):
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
