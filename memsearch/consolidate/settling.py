"""Carry out a person's answer to one review item, through the same checks and drafts as any other operation."""

from contextlib import suppress
from dataclasses import replace

from memsearch import edits
from memsearch.consolidate import quotes
from memsearch.consolidate.distill.sharing import Sharing
from memsearch.consolidate.dream.marking import NoteWaits, note_for
from memsearch.consolidate.dream.merged_text import additions
from memsearch.consolidate.dream.tidying import Tidying
from memsearch.consolidate.operations import Drafted, MustWait, Operation, Passage, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.consolidate.waiting import Follower, row_of
from memsearch.errors import MemsearchError
from memsearch.notes.amend import as_planned, draft_supersession
from memsearch.state import WAITING, Waiting
from memsearch.state.passes import decline, remember_redirects
from memsearch.stores.library import FileEntry


class Settling:
    """`draft` and then `apply`, or else `reject`. An agent may not send words to a wider audience."""

    def __init__(self, row: Waiting, snapshot: Snapshot, *, for_agent: bool) -> None:
        self._row, self._snapshot, self._for_agent = row, snapshot, for_agent
        self._folders, self._draft = snapshot.workspace.folders, edits.Draft("review", snapshot.files)
        self._side = Tidying(snapshot, self._draft) if row.task == "dream" else Sharing(snapshot, to=row.target)
        self._drafted: Drafted | None = None
        self._unwritten_note: Operation | None = None
        self._superseded: FileEntry | None = None
        self.warnings: tuple[str, ...] = ()

    def reject(self, operation: Operation) -> None:
        self._side.reject(operation)
        decline(self._folders, [self._row.id])

    def draft(self, operation: Operation, supersede: bool) -> Preview:
        if supersede and (self._row.task != "dream" or operation.op == "keep" or len(operation.places) != 2):
            raise MemsearchError(f"{self._row.id} is not two entries of one project; see: memsearch supersede")
        reason = f"accepted in review: {operation.full_reason}"
        if self._row.task == "dream":
            if supersede and (preview := self._supersession(operation, reason)):
                return preview
            operation = self._as_meant(operation, supersede)
        operation = replace(operation, author="person", sure=True, reason=reason, id=self._side.id_of(operation))
        exposure = self._side.check(operation).exposure
        if exposure and (self._for_agent or exposure not in (operation.exposure, operation.obstacle)):
            advice = "only the user can allow that, with `memsearch review`" if self._for_agent else "edit it by hand"
            raise MemsearchError(f"not written, because {exposure}; {advice}")
        try:
            self._drafted = Drafted(operation, self._side.draft(self._draft, operation))
        except NoteWaits as error:
            self._unwritten_note = replace(operation, note=str(note_for(operation)), obstacle=str(error))
            self.warnings = (f"the file stays as it is, because {error}; searches and hooks show the note",)
            place, quote = operation.passages[0]
            return Preview(place.source.path, quote + self._unwritten_note.note)
        except MustWait as error:
            raise MemsearchError(f"{error}; edit it by hand, or reject {self._row.id}") from error
        return self._drafted.preview

    def apply(self) -> edits.Outcome:
        side = self._side
        if isinstance(side, Tidying):
            side.finish()
            side.prepare()
        outcome = edits.run(self._folders, plan := self._draft.plan())
        outcome.raise_if_skipped()
        if (old := self._superseded) and (new_id := as_planned(plan, old).id) != old.entry.id:
            remember_redirects(self._folders, {old.entry.id: new_id})
        side.remember([self._drafted.operation] if self._drafted else [])
        if isinstance(side, Tidying):
            side.remember_moves(outcome.written)
        self.warnings += tuple(map(str, outcome.warnings))
        return outcome

    def store_what_follows(self) -> None:
        """A note that cannot be written stays stored. Other items about a merged entry now mean its survivor."""
        if self._unwritten_note:
            WAITING.put(
                self._folders, [row_of(self._unwritten_note, "dream", self._row.roots)._replace(id=self._row.id)]
            )
        if self._drafted:
            follow = Follower(self._snapshot, [self._drafted])
            WAITING.put(self._folders, filter(None, map(follow, WAITING.rows(self._folders, task="dream", run=None))))

    def _supersession(self, operation: Operation, reason: str) -> Preview | None:
        """None where a note has to do instead: on a part of an entry, or in a file that may not be edited."""
        successor, old = operation.places
        if self._snapshot.lock_on_entry(old) or (operation.op != "merge" and _is_a_part(operation.passages[1])):
            return None
        # To undo this is to refuse it, unless it settled a conflict.
        step = self._draft.step(self._row.id, reason, quoting=())
        self._superseded = old
        return Preview(old.source.path, draft_supersession(step, self._snapshot.files, old, successor))

    def _as_meant(self, operation: Operation, supersede: bool) -> Operation:
        places, is_picked = operation.places, operation.is_picked and len(operation.places) > 1
        loses_a_part = operation.op == "conflict" and not operation.text and _is_a_part(operation.passages[1])
        if operation.op == "outdated" and operation.text:
            raise MemsearchError(f"{self._row.id} takes no text: its note quotes the evidence")
        if supersede or loses_a_part or (operation.op == "outdated" and is_picked):
            holds, false = map(Passage, places) if operation.op == "merge" else operation.passages
            return replace(operation, op="outdated", passages=(_quoted(false), _quoted(holds)), text="")
        if operation.op != "merge":
            return operation
        if is_picked:
            return replace(operation, passages=tuple(map(Passage, places)))
        places.sort(key=lambda place: not self._snapshot.lock_on_entry(place))
        is_guess = operation.author == "rules" or places != operation.places
        return replace(operation, passages=additions(places)) if is_guess else operation


def _is_a_part(passage: Passage) -> bool:
    """Whether its entry has other sentences, which may still be true."""
    if not passage.quote:
        return False
    quoted = quotes.find(*passage)
    return any(each.setting == "prose" and each not in quoted for each in quotes.sentences_of(passage.place))


def _quoted(passage: Passage) -> Passage:
    """A whole entry as a quote: from its first sentence to its last."""
    if passage.quote:
        return passage
    place = passage.place
    prose = [sentence for sentence in quotes.sentences_of(place) if sentence.setting == "prose"]
    with suppress(IndexError):
        return Passage(place, quotes.words_at(place, prose[0]._replace(end=prose[-1].end)))
    raise Refused(f"{place.source.path}:{place.entry.line} has no sentence to quote")
