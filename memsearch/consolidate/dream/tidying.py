"""dream's side of the engine: which entries meet, and what its operations do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memsearch.consolidate.dream import repeats
from memsearch.consolidate.dream.capping import draft_archiving
from memsearch.consolidate.dream.keeping import Keeper
from memsearch.consolidate.dream.marking import Marker, sentence_keys
from memsearch.consolidate.dream.merged_text import additions, has_united_fields
from memsearch.consolidate.dream.merging import Merger
from memsearch.consolidate.dream.overflow import draft_moves
from memsearch.consolidate.dream.statements import RefusedEdits, group_id
from memsearch.consolidate.operations import MustWait, Operation, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft
from memsearch.model import Group
from memsearch.state.passes import WRITTEN_ONCE, WrittenOnce, decline, remember_redirects
from memsearch.stores.library import File, FileEntry

_RECENT_SESSIONS = 6


class Tidying:
    """One of these serves one draft."""

    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._snapshot, self._draft, self._folders = snapshot, draft, snapshot.workspace.folders
        self._refusals = RefusedEdits(self._folders)
        self._merger, self._marker = Merger(snapshot, self._refusals), Marker(snapshot, self._refusals)
        self._keeper = Keeper(snapshot, self._refusals)
        self._disputed: set[frozenset[str]] = set()
        self._drafted: list[Operation] = []
        self._redirects: dict[str, dict[str, str]] = {}
        """By the key of each step, the ids that it ends and where each leads."""

    def by_rules(self) -> Iterator[Operation]:
        for files in self._snapshot.by_project.values():
            checkouts = defaultdict[str | None, list[File]](list)
            for file in files:
                checkouts[file.source.project.root if file.source.project else None].append(file)
            for own in checkouts.values():
                yield from repeats.by_rules(own, self._merger, self._refusals)
            yield from self._keeper.by_rules(files)

    def id_of(self, operation: Operation) -> str:
        if operation.op == "keep":
            return self._keeper.id_of(operation)
        if operation.op == "outdated":
            return group_id(sentence_keys(operation.passages[0])[::2])
        return group_id(self._merger.statement(place).key for place in operation.places)

    def combine(self, operations: Sequence[Operation]) -> list[Operation]:
        """The rules give way where a model sees a disagreement, or has proposed to keep the same note."""
        disputes = [each for each in operations if each.op in ("outdated", "conflict")]
        self._disputed = set(map(_ids_of, disputes))
        disputed = {_ids_of(each) for each in disputes if each.author != "rules"}
        kept = {each.places[0].entry.id for each in operations if each.author != "rules" and each.op == "keep"}

        def gives_way(operation: Operation) -> bool:
            is_second_item = operation.op == "keep" and not operation.sure and not kept.isdisjoint(_ids_of(operation))
            return operation.author == "rules" and (is_second_item or _has_a_pair_of(operation, disputed))

        return _with_repeats_joined([each for each in operations if not gives_way(each)])

    def check(self, operation: Operation) -> Operation:
        """Raises `Refused`. Gives the operation as it is to be applied or listed."""
        if operation.op == "keep":
            return self._keeper.check(self._draft, operation)
        if operation.op == "outdated":
            self._marker.check(operation)
        elif operation.op == "merge":
            self._merger.check(operation)
        if operation.author != "person" and self._was_refused(operation):
            raise Refused("the user refused or removed this before")
        is_found_by_rules = operation.op == "conflict" and operation.author == "rules"
        if is_found_by_rules and all(map(self._marker.touches, operation.places)):
            raise Refused("a note settles it")
        return replace(operation, exposure=self._exposure(operation))

    def _exposure(self, operation: Operation) -> str:
        """Says so, if more people could read its words once it is applied, or fewer."""
        first, *others = operation.places
        if operation.op == "conflict" and not operation.text:
            return ""
        if operation.op == "merge" and operation.sure and not operation.text:
            others = [place for place, quote in operation.passages if quote or has_united_fields(place.entry)]
        gate, moves = self._draft.gate, operation.op == "merge"
        obstacles = (gate.obstacle(place, first.source, moves=moves) for place in others if not place.entry.private)
        return next(filter(None, obstacles), "")

    def draft(self, draft: Draft, operation: Operation) -> Preview:
        """Raises `Refused` or `MustWait`. Notes have to come before merges."""
        if operation.author != "person" and operation.op != "keep" and (doubt := self._doubt(operation)):
            raise MustWait(doubt)
        drafter = (
            self._keeper if operation.op == "keep" else self._marker if operation.op == "outdated" else self._merger
        )
        preview = drafter.add(draft, operation)
        self._drafted.append(operation)
        return preview

    def _doubt(self, operation: Operation) -> str | None:
        """Why a note or a merge has to wait, given the run's other operations and the user's earlier answers."""
        places = operation.places
        if operation.op == "merge" and any(map(self._marker.touches, places)):
            return "one of its entries is marked as outdated, or is the evidence for such a note"
        if operation.op == "merge" and _has_a_pair_of(operation, self._disputed):
            return "two of its entries may disagree"
        if any(map(self._marker.was_upheld, places)):
            return "you refused a note on one of its entries before"
        if len(places) == 2 and self._refusals.are_apart(*map(self._merger.statement, places)):
            return "you chose to keep both of these entries before"
        return None

    def finish(self) -> dict[str, str]:
        """Draft the notes and merges. Gives the key of its step, for each operation that shares one with another."""
        steps = self._marker.finish(self._draft)
        self._redirects |= self._merger.finish(self._draft)
        return steps

    def keep_within_limits(self) -> tuple[list[Group], list[Group]]:
        """Call this last. Gives what is archived, and what moves into topic files."""
        snapshot, declined = self._snapshot, self._refusals.declined
        files = [file for files in snapshot.by_project.values() for file in files if not snapshot.lock_on(file)]
        absorbed = {place.entry.id for each in self._drafted if each.op == "merge" for place in each.places[1:]}
        in_use = {place.entry.id for operation in self._drafted for place in operation.places}
        archived = [
            group
            for file in files
            for group in draft_archiving(self._draft, file, absorbed=absorbed, in_use=in_use, declined=declined)
        ]
        overflow = draft_moves(self._draft, files, declined)
        snapshot.problems += overflow.problems
        self._redirects |= overflow.redirects
        return archived, overflow.moved

    def prepare(self) -> None:
        """Call this just before the plan is applied, so that even a run that is cut short can be refused by an undo."""
        self._merger.note_members()

    def remember_moves(self, steps: Iterable[str]) -> None:
        """So that old ids still lead somewhere. `steps` has the keys of all the steps that were done."""
        remember_redirects(self._folders, {a: b for key in steps for a, b in self._redirects.get(key, {}).items()})

    def remember(self, written: Sequence[Operation]) -> None:
        once = list[str]()
        for operation in written:
            if operation.op == "merge":
                self._merger.pass_on_refusals(operation)
            once += self._keeper.keys(operation) if operation.op == "keep" else ()
            once += sentence_keys(operation.passages[0]) if operation.op == "outdated" else ()
        WRITTEN_ONCE.put(self._folders, map(WrittenOnce, once))

    def reject(self, operation: Operation) -> None:
        key = self.id_of(operation)
        if operation.op == "outdated":
            self._refusals.note_keys(key, sentence_keys(operation.passages[0]))
        elif operation.op == "keep":
            self._refusals.note_keys(key, self._keeper.keys(operation))
        else:
            self._refusals.note_members({key: list(map(self._merger.statement, operation.places))})
        decline(self._folders, [key])

    def _was_refused(self, operation: Operation) -> bool:
        how = self._refusals.declined.get(self.id_of(operation))
        if operation.op == "outdated":
            return bool(how) or any(map(self._refusals.bars, sentence_keys(operation.passages[0])))
        # To undo the settling of a conflict is to have it back.
        return how == "rejected" or (how == "undone" and operation.op != "conflict")


def readable(snapshot: Snapshot, project: str) -> list[FileEntry]:
    """What a model may be shown of one project, or of global memory: each file once, and the latest session notes."""
    workspace, by_address = snapshot.workspace, dict[str, File]()
    here = workspace.current.root if workspace.current else None
    files = snapshot.by_project.get(project, ())
    for file in sorted(files, key=lambda file: not (file.source.project and file.source.project.root == here)):
        source = file.source
        is_personal = source.store.layout.personal and not workspace.config.personal
        if not (is_personal or source.is_withheld or source.is_provisional or source.is_from_transcripts):
            by_address.setdefault(source.address, file)
    sessions = sorted((file for file in by_address.values() if file.source.is_session_file), key=_recency)
    left_out = {file.source.path for file in sessions[:-_RECENT_SESSIONS]}
    return [
        FileEntry(file, entry)
        for file in by_address.values()
        if file.source.path not in left_out
        for entry in file.document.entries
        if not (entry.private or entry.retired or entry.conflicted or entry.is_bare_heading)
        if not file.source.store.layout.names_projects or file.source.is_for(None, entry.line)
    ]


def _with_repeats_joined(operations: Sequence[Operation]) -> list[Operation]:
    """A sure merge of the rules joins that of a model with which it shares an entry."""
    combined = list(operations)
    by_entry = {
        place.entry.id: at
        for at, operation in enumerate(operations)
        if operation.op == "merge" and operation.is_due and operation.author != "rules"
        for place in operation.places
    }
    joined = set()
    for position, operation in enumerate(operations if by_entry else ()):
        hosts = {by_entry[place.entry.id] for place in operation.places if place.entry.id in by_entry}
        if operation.op == "merge" and operation.sure and operation.author == "rules" and len(hosts) == 1:
            host = combined[at := hosts.pop()]
            new = [place for place in operation.places if place.entry.id not in by_entry]
            combined[at] = replace(host, passages=host.passages + additions([host.places[0], *new])[1:])
            by_entry |= {place.entry.id: at for place in new}
            joined.add(position)
    return [operation for position, operation in enumerate(combined) if position not in joined]


def _ids_of(operation: Operation) -> frozenset[str]:
    return frozenset(place.entry.id for place in operation.places)


def _has_a_pair_of(operation: Operation, pairs: Iterable[frozenset[str]]) -> bool:
    ids = _ids_of(operation)
    return any(len(pair) == 2 and pair <= ids for pair in pairs)


def _recency(file: File) -> tuple[str, str]:
    return max((entry.date or "" for entry in file.document.entries), default=""), file.source.relative
