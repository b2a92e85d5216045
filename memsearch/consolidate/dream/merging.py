"""The `merge` operation: one entry stays, takes what the others add, and they go to the archive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from memsearch.compare import MERGE, compare
from memsearch.compare.profiles import Weights
from memsearch.consolidate import lifting
from memsearch.consolidate.dream.links import Links
from memsearch.consolidate.dream.merged_text import merged_text
from memsearch.consolidate.dream.statements import RefusedEdits, Statement, statements_in
from memsearch.consolidate.operations import MustWait, Operation, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft, StepDraft
from memsearch.edits.sections import sections_of
from memsearch.parsing.document import Address, parse, read_back
from memsearch.parsing.entry import ParsedEntry
from memsearch.stores.library import File, FileEntry
from memsearch.text.markup import MARK


class Merge(NamedTuple):
    """The survivor gets this text, and the absorbed entries leave."""

    operation: Operation
    survivor: FileEntry
    text: str
    absorbed: Sequence[FileEntry]


class Merger:
    """Collects the merges of one run. They are drafted together, since they share indexes and headings."""

    def __init__(self, snapshot: Snapshot, refusals: RefusedEdits) -> None:
        self._snapshot, self._refusals = snapshot, refusals
        self._by_path: dict[str, dict[int, Statement]] = {}
        self._merges: dict[str, Merge] = {}
        self._taken_ids: set[str] = set()

    def statement(self, place: FileEntry) -> Statement:
        if (path := place.source.path) not in self._by_path:
            self._by_path[path] = {statement.entry.line: statement for statement in statements_in(place.file)}
        return self._by_path[path][place.entry.line]

    def is_by_hand(self, places: Sequence[FileEntry]) -> bool:
        return all(map(self._snapshot.lock_on_entry, places))

    def order_of_copies(self, copy: Statement) -> tuple[bool, bool, bool, int]:
        """Sorts the survivor first: a file that is linked to, or else the shorter name, which is not a sync tool's."""
        is_fact = copy.entry.shape == "fact"
        is_listed = is_fact and bool(self._links.mentions(copy.file))
        return not copy.entry.pinned, not self._anchor(copy), not is_listed, len(copy.source.relative) * is_fact

    def check(self, operation: Operation) -> None:
        members = list(map(self.statement, operation.places))
        if len(members) < 2:
            raise Refused("a merge needs two or more entries")
        if len({member.source.reader for member in members}) > 1:
            raise Refused("its entries are in different stores, each with its own reader, so all of them stay")
        if any(member.entry.link or member.source.is_session_file for member in members):
            raise Refused("index lines and session notes are never merged")
        if operation.author != "person" and any(self._refusals.are_apart(*pair) for pair in combinations(members, 2)):
            raise Refused("the user chose to keep these entries apart")

    def add(self, draft: Draft, operation: Operation) -> Preview:
        """A `conflict` that a person has settled is a merge in which the survivor takes nothing from the other."""
        survivor, *absorbed = members = list(map(self.statement, operation.places))
        if not self._taken_ids.isdisjoint(member.entry.id for member in members):
            raise MustWait("one of its entries is in another merge")
        for member in absorbed:
            if obstacle := self._snapshot.lock_on_entry(member.place) or self._anchor(member):
                raise MustWait(f"{member.source.path}:{member.entry.line} cannot be removed, because {obstacle}")
        if operation.author != "person" and (doubt := _doubt(operation, members)):
            raise MustWait(doubt)
        text = merged_text(operation, self._snapshot.lock_on_entry(survivor.place))
        merge = Merge(operation, survivor.place, text, operation.places[1:])
        for place in merge.absorbed:
            if obstacle := draft.gate.obstacle(
                place, survivor.source, attended=operation.author == "person", moves=True
            ):
                raise MustWait(obstacle)
        # Two checkouts of one project may make the same merge, under the same id.
        self._merges[survivor.entry.id] = merge
        self._taken_ids.update(member.entry.id for member in members)
        return Preview(survivor.source.path, text)

    def finish(self, draft: Draft) -> dict[str, dict[str, str]]:
        """Gives, by merge, the ids that it ends and where each leads."""
        return _draft_merges(draft, list(self._merges.values()), self._links) if self._merges else {}

    def note_members(self) -> None:
        """An undone merge keeps its entries apart. An undone settling leaves a conflict, to be listed again."""
        merges = (merge.operation for merge in self._merges.values() if merge.operation.op == "merge")
        self._refusals.note_members({each.id: list(map(self.statement, each.places)) for each in merges})

    def pass_on_refusals(self, operation: Operation) -> None:
        first, *_ = members = list(map(self.statement, operation.places))
        if any(map(self._refusals.apart_from, members)):
            entry = read_back(first.source.path, first.entry, self._merges[first.entry.id].text)
            self._refusals.pass_on(members, replace(first, entry=entry or first.entry))

    @cached_property
    def _links(self) -> Links:
        return Links([file for file in self._snapshot.files if not file.source.is_session_file], self._snapshot.lock_on)

    def _anchor(self, statement: Statement) -> str | None:
        """Why it may be edited, but not removed."""
        if statement.leads_a_list:
            return "a list hangs on it"
        is_alone = all(e.line == statement.entry.line or e.is_bare_heading for e in statement.file.document.entries)
        return self._links.anchor(statement.file) if is_alone else None


def _doubt(operation: Operation, members: Sequence[Statement]) -> str | None:
    """Why only a person may decide on this merge, however sure its author is."""
    survivor, *absorbed = members
    if any(member.is_step or member.is_file_row for member in absorbed):
        return "a step of a procedure, or a row of a list of files, is needed where it stands"
    if any(member.entry.status != survivor.entry.status for member in absorbed):
        return "their statuses differ"
    if any(member.entry.has_credential for member in members):
        return "it holds a credential, which a merge could copy"
    if not survivor.is_always_loaded and any(member.is_always_loaded for member in absorbed):
        return "the agent always loads an entry that would go, and not the one that would stay"
    if lifting.loses_a_ban(operation.passages):
        return "an entry that would go stands under a warning, and the one that would stay does not"
    # The rules have compared what they merge, with the whole memory at hand.
    pairs = combinations((member.profile for member in members), 2) if operation.author != "rules" else ()
    if any(compare(*pair, MERGE, Weights(pair)).outcome == "conflict" for pair in pairs):
        return "two of its entries may disagree"
    return None


def _draft_merges(draft: Draft, merges: Sequence[Merge], links: Links) -> dict[str, dict[str, str]]:
    leaving = {entry.id for merge in merges for _, entry in merge.absorbed}
    # Links follow the text of a file that has nothing left to say.
    moves = {
        file.source.path: merge.survivor.file
        for merge in merges
        for file, _ in merge.absorbed
        if all(entry.id in leaving or entry.is_bare_heading for entry in file.document.entries)
        if not links.anchor(file)
    }
    merges = [merge._replace(text=links.relinked(merge.survivor.file, merge.text, moves)) for merge in merges]
    reread = dict(_reread_survivors(merges))
    redirects = defaultdict[str, dict[str, str]](dict)
    for merge in merges:
        survivor = reread.get(merge.survivor.entry.id, merge.survivor.entry)
        ended = _draft_merge(_step(draft, merge), merge, Address(merge.survivor.source.path, survivor))
        for absorbed in merge.absorbed:
            if absorbed.source.path in moves:
                draft.delete_if_emptied(absorbed.source)
        redirects[merge.operation.id] |= {old: survivor.id for old in ended if old != survivor.id}
    _draft_relinking(draft, merges, links, moves)
    _draft_emptied_headings(draft, merges)
    return dict(redirects)


def _step(draft: Draft, merge: Merge) -> StepDraft:
    operation, quoting = merge.operation, [place for place in merge.absorbed if not place.entry.private]
    return draft.step(operation.id, operation.reason, quoting=quoting, attended=operation.author == "person")


def _draft_merge(step: StepDraft, merge: Merge, into: Address) -> Iterator[str]:
    file, survivor = merge.survivor
    if merge.text != survivor.text:
        step.replace(file.document, survivor, merge.text)
    new_words = _bare(merge.text)
    intact = all(_bare(line) in new_words for line in survivor.text.split("\n"))
    for other, entry in merge.absorbed:
        if intact and (_lines(entry), entry.headings) == (_lines(survivor), survivor.headings):
            step.remove(other.document, entry)
            yield entry.id
        else:
            step.archive(other.source, other.document, entry, into=into)
    if not intact:
        # Its own sentences were changed, so the wording that the agent wrote goes to the archive too.
        step.archive_wording(merge.absorbed[0].source, survivor.text, into=into)
    yield survivor.id


def _reread_survivors(merges: Sequence[Merge]) -> Iterator[tuple[str, ParsedEntry]]:
    """By its old id, each survivor with new words. An id follows the words, so it takes the parser to tell."""
    by_path = defaultdict[str, list[Merge]](list)
    for merge in merges:
        if merge.survivor.entry.shape != "fact" and _bare(merge.text) != _bare(merge.survivor.entry.text):
            by_path[merge.survivor.source.path].append(merge)
    for in_file in by_path.values():
        document = in_file[0].survivor.document
        lines, starts, position = list[str](), dict[int, str](), 0
        for merge in sorted(in_file, key=lambda merge: merge.survivor.entry.line):
            lines += document.text.lines[position : merge.survivor.entry.line - 1]
            starts[len(lines) + 1] = merge.survivor.entry.id
            lines += merge.text.split("\n")
            position = merge.survivor.entry.end_line
        data = "\n".join(lines + document.text.lines[position:]).encode(errors="replace")
        entries = parse(document.path, data, document.split).entries
        yield from ((starts[entry.line], entry) for entry in entries if entry.line in starts)


def _draft_relinking(draft: Draft, merges: Sequence[Merge], links: Links, moves: dict[str, File]) -> None:
    """An index lists the survivor once. Each other line is edited by the first merge that needs it, for all of them."""
    settled = {
        (file.source.path, line)
        for merge in merges
        for file, entry in (merge.survivor, *merge.absorbed)
        for line in (range(entry.line, entry.end_line + 1) if moves else ())
    }
    for merge in merges:
        step = _step(draft, merge)
        listed_in = {file.source.path for file, _, entry in links.mentions(merge.survivor.file) if entry and entry.link}
        # An index that holds the survivor itself needs no line for it.
        listed_in.add(merge.survivor.source.path)
        emptied = [place.file for place in merge.absorbed if place.source.path in moves]
        for file, line, entry in (found for old in emptied for found in links.mentions(old)):
            path = file.source.path
            if (path, line) in settled:
                continue
            is_listing = entry and entry.link and links.relinked(file, entry.link, moves) != entry.link
            if entry and is_listing and path in listed_in and entry.line == entry.end_line:
                step.archive(file.source, file.document, entry)
            else:
                text = file.document.text.lines[line - 1]
                step.replace_lines(file.document, line, line, links.relinked(file, text, moves))
                # A wiki link's name is part of its sentence.
                if entry and "[[" in text:
                    step.archive_wording(file.source, text, into=Address(path, entry))
                listed_in.update([path] if is_listing else [])
            settled.add((path, line))


def _draft_emptied_headings(draft: Draft, merges: Sequence[Merge]) -> None:
    """A heading goes with the last bullet under it."""
    bullets = [(merge, place) for merge in merges for place in merge.absorbed if place.entry.shape == "bullet"]
    leaving = {(at.source.path, n): merge for merge, at in bullets for n in range(at.entry.line, at.entry.end_line + 1)}
    for path, document in {place.source.path: place.document for _, place in bullets}.items():
        for section in sections_of(document):
            filled = [
                (path, n) for n in range(section.start + 1, section.last + 1) if document.text.lines[n - 1].strip()
            ]
            if section.level > 1 and filled and all(line in leaving for line in filled):
                _step(draft, leaving[filled[0]]).remove_heading(document, section.start)


def _lines(entry: ParsedEntry) -> list[str]:
    """With their spaces, which in code may be the whole difference."""
    return [line.rstrip() for line in MARK.sub("", entry.text).split("\n") if line.strip()]


def _bare(text: str) -> str:
    return " ".join(MARK.sub("", text).split())
