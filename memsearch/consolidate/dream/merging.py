"""The `merge` operation: one entry stays, takes what the others add, and they go to the archive."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from memsearch.compare import MERGE, compare
from memsearch.compare.novelty import adds_advice, adds_something
from memsearch.compare.profiles import Weights, said_fields, statements
from memsearch.compare.wording import wording
from memsearch.consolidate import lifting, quotes
from memsearch.consolidate.dream.links import Links
from memsearch.consolidate.dream.merged_text import has_bookkeeping_of, reworded, with_also, with_bookkeeping
from memsearch.consolidate.dream.statements import Refusals, Statement, statements_in
from memsearch.consolidate.operations import MustWait, Operation, Passage, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft, StepDraft
from memsearch.parsing.document import Address, parse, read_back
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import role
from memsearch.stores.library import File, FileEntry
from memsearch.text.markup import MARK

# Such a sentence would be false of the survivor.
_ABOUT_ITSELF = re.compile(r"(?i)\bthis (?:note|entry|lesson|memory|record|section|page|document)\b")
_POINTS_BACK = re.compile(r"(?:This|That|These|Those|It|They|Instead)\b")


class Merge(NamedTuple):
    """The survivor gets this text, and the absorbed entries leave."""

    id: str
    reason: str
    survivor: FileEntry
    text: str
    absorbed: Sequence[FileEntry]
    attended: bool


def additions(places: Sequence[FileEntry]) -> tuple[Passage, ...]:
    """The passages of a merge into the first entry, with the sentences of the others that add something to it."""
    survivor, *others = places
    fields = _said_fields(survivor.entry)
    # Without a field for the advice, any sentence may be advice.
    has_advice = any(role(name) == "advice" for name, _ in fields)
    advice = [old for name, value in fields if role(name) == "advice" or not has_advice for old in statements(value)]
    known, passages = survivor.entry.text, [Passage(survivor)]
    for other in others:
        passages.append(Passage(other))
        if wording(other.entry.body) == wording(survivor.entry.body):
            continue
        for name, value in _said_fields(other.entry):
            is_advice, previous = role(name) == "advice" or not has_advice, ""
            for sentence in statements(value):
                if adds_advice(advice, known, sentence) if is_advice else adds_something(known, sentence):
                    wanted = [previous, sentence] if previous and _POINTS_BACK.match(sentence) else [sentence]
                    passages += (_passage(other, each) for each in wanted)
                    known += f"\n{sentence}"
                previous = sentence
    return tuple(passages)


def _said_fields(entry: ParsedEntry) -> Sequence[tuple[str, str]]:
    # A fact's description only repeats its text.
    description = (entry.field("description") or "") if entry.shape == "fact" else ""
    return said_fields(entry.body.removeprefix(f"{description}\n"))


def _passage(place: FileEntry, sentence: str) -> Passage:
    """The sentence as it stands, if it is not found whole and once in the entry's own spelling."""
    try:
        return quotes.widened(place, sentence)
    except Refused:
        return Passage(place, sentence)


class Merger:
    """Collects the merges of one run. They are drafted together, since they share indexes and headings."""

    def __init__(self, snapshot: Snapshot, refusals: Refusals) -> None:
        self._snapshot, self._refusals = snapshot, refusals
        self._by_path: dict[str, dict[int, Statement]] = {}
        self._merges: dict[str, Merge] = {}
        self.taken: set[str] = set()
        """The ids of the entries in its merges."""

    def statement(self, place: FileEntry) -> Statement:
        if (path := place.source.path) not in self._by_path:
            self._by_path[path] = {statement.entry.line: statement for statement in statements_in(place.file)}
        return self._by_path[path][place.entry.line]

    def is_by_hand(self, places: Sequence[FileEntry]) -> bool:
        return all(map(self._snapshot.lock_on_entry, places))

    def claim_to_stay(self, copy: Statement) -> tuple[bool, bool, bool, int]:
        """Of two fact files, the one that is linked to, or else the shorter name: a sync tool lengthens its copy's."""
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

    def add(self, draft: Draft, key: str, operation: Operation) -> Preview:
        """A `conflict` that a person has settled is a merge in which the survivor takes nothing from the other."""
        survivor, *absorbed = members = list(map(self.statement, operation.places))
        if not self.taken.isdisjoint(member.entry.id for member in members):
            raise MustWait("one of its entries is in another merge")
        for member in absorbed:
            if obstacle := self._snapshot.lock_on_entry(member.place) or self._anchor(member):
                raise MustWait(f"{member.source.path}:{member.entry.line} cannot be removed, because {obstacle}")
        if operation.author != "person" and (doubt := _doubt(operation, members)):
            raise MustWait(doubt)
        text = self._text(operation, survivor.place, [member.entry for member in absorbed])
        places = [member.place for member in absorbed]
        merge = Merge(key, operation.reason, survivor.place, text, places, operation.author == "person")
        for place in places:
            if obstacle := draft.gate.obstacle(place, survivor.source, attended=merge.attended, moves=True):
                raise MustWait(obstacle)
        # Two checkouts of one project may make the same merge, under the same id.
        self._merges[survivor.entry.id] = merge
        self.taken.update(member.entry.id for member in members)
        return Preview(survivor.source.path, text)

    def draft(self, draft: Draft) -> dict[str, dict[str, str]]:
        """Gives, by merge, the ids that it ends and where each leads."""
        return _draft_merges(draft, list(self._merges.values()), self._links) if self._merges else {}

    def note_members(self, operations: dict[str, Operation]) -> None:
        self._refusals.note_members({key: list(map(self.statement, op.places)) for key, op in operations.items()})

    def pass_on_refusals(self, operation: Operation) -> None:
        members = list(map(self.statement, operation.places))
        if any(map(self._refusals.apart_from, members)):
            first = members[0]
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

    def _text(self, operation: Operation, survivor: FileEntry, absorbed: Sequence[ParsedEntry]) -> str:
        entry, lock = survivor.entry, self._snapshot.lock_on_entry(survivor)
        if operation.text and operation.is_attended:
            text = reworded(entry, operation.text)
        else:
            carried = _carried(operation)
            text = with_also(entry, carried) if carried else entry.text
        if lock and (text != entry.text or operation.author != "person"):
            raise MustWait(f"{survivor.source.path}:{entry.line} cannot be edited, because {lock}")
        if operation.op == "merge" and not lock:
            text = with_bookkeeping(text, entry, absorbed)
        if (result := read_back(survivor.source.path, entry, text)) is None and text != entry.text:
            raise MustWait("what the others add does not fit into the first entry's text")
        if result and operation.author != "person" and not has_bookkeeping_of(result, [entry, *absorbed]):
            raise MustWait("their tags or priorities could not be united")
        return text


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


def _carried(operation: Operation) -> list[str]:
    """Each sentence once, after what governs it, and none that the survivor has."""
    survivor = operation.passages[0].place
    known, headings = " ".join(survivor.entry.text.split()), lifting.headings_over(survivor)
    # What nothing governs comes first, or it would read as more of the sentences before it.
    by_context = defaultdict[tuple[str, ...], list[str]](list, {(): []})
    for passage in operation.passages if operation.op == "merge" else ():
        place, quote = passage
        if not quote or place.entry is survivor.entry or " ".join(quote.split()) in known:
            continue
        if place.entry.private or place.entry.masked(quote) != quote:
            raise MustWait("the merge would copy private text or a credential")
        if _ABOUT_ITSELF.search(quote):
            continue
        context = tuple(lifting.context_of(passage, besides=headings))
        new = set(headings).difference(lifting.headings_over(place))
        if operation.author != "person" and new and (not context or any(map(lifting.warns, new))):
            raise MustWait("what it carries would come under another heading, which may change its meaning")
        words = lifting.without_label(lifting.lifted(passage))
        by_context[context].append(lifting.rebased(words, place.source.path, survivor.source.path))
        known += f" {' '.join(quote.split())}"
    leads, carried = {lead for context in by_context for lead in context}, list[str]()
    for context, texts in by_context.items():
        if texts := [text for text in texts if text.replace("**", "").rstrip(":：") not in leads]:
            carried += [lifting.with_context(context, texts[0]), *texts[1:]]
    return carried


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
        redirects[merge.id] |= {old: survivor.id for old in ended if old != survivor.id}
    _draft_relinking(draft, merges, links, moves)
    _draft_emptied_headings(draft, merges)
    return dict(redirects)


def _step(draft: Draft, merge: Merge) -> StepDraft:
    quoting = [place for place in merge.absorbed if not place.entry.private]
    return draft.step(merge.id, merge.reason, quoting=quoting, attended=merge.attended)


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
    leaving = defaultdict[str, dict[int, tuple[Merge, FileEntry]]](dict)
    for merge in merges:
        for absorbed in merge.absorbed:
            if absorbed.entry.shape == "bullet" and absorbed.entry.headings:
                leaving[absorbed.file.source.path][absorbed.entry.line] = merge, absorbed
    for by_line in leaving.values():
        for merge, (file, entry) in by_line.values():
            lines = file.document.text.lines
            above = next((n for n in range(entry.line - 1, 0, -1) if lines[n - 1].strip()), 0)
            level = _level(lines[above - 1]) if above else 0
            below = entry.line
            while level > 1 and below <= len(lines) and (below in by_line or not lines[below - 1].strip()):
                below = (by_line[below][1].entry.end_line if below in by_line else below) + 1
            if level > 1 and (below > len(lines) or 0 < _level(lines[below - 1]) <= level):
                _step(draft, merge).remove_heading(file.document, above)


def _level(line: str) -> int:
    return len(heading[1]) if (heading := re.match(r"(#{1,6}) ", line)) else 0


def _lines(entry: ParsedEntry) -> list[str]:
    """With their spaces, which in code may be the whole difference."""
    return [line.rstrip() for line in MARK.sub("", entry.text).split("\n") if line.strip()]


def _bare(text: str) -> str:
    return " ".join(MARK.sub("", text).split())
