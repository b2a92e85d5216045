"""Plan an undo, in the light of all that has happened since the run.

An undo must not remove the last copy of a text, add a second one, or write onto a branch that never had it. Where one
of those may happen, a check gives a doubt: a reason to refuse, which the user can overrule.
"""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import groupby, pairwise

from rapidfuzz.distance import Indel

from memsearch.compare.wording import wording
from memsearch.edits import checkouts
from memsearch.edits.disk import ChangedError, content_of, explained, mode_of, modified_at
from memsearch.edits.journal import Run
from memsearch.edits.plan import Change, Codec, Piece, Plan, Step
from memsearch.edits.reverting import ClashError, reverse
from memsearch.errors import MemsearchError
from memsearch.parsing.blocks import outline
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import lineage, names_in, read_source
from memsearch.projects.repository import unfinished_operation
from memsearch.stores import ARCHIVE_FOLDER
from memsearch.stores.sources import Source
from memsearch.stores.workspace import Workspace

# How much of its text an edited entry keeps. New entries arrive at the end of a file, so more is asked there.
_EDIT_LIKENESS, _EDIT_LIKENESS_AT_END = 0.7, 0.9
_SHORTEST_QUOTE = 20


def reversals_of(workspace: Workspace, run: Run, later: list[Run], *, force: bool) -> list[Change]:
    """The changes that take the run back. `later` are the runs that still stand after it. `force` overrules doubts."""

    def refusal(reason: str) -> MemsearchError:
        return MemsearchError(f"run {run.id} was not undone: {reason}")

    def refuse_any(doubts: Iterator[str]) -> None:
        if not force and (doubt := next(doubts, None)):
            raise refusal(f"{doubt}. To undo it all the same, run: memsearch undo {run.id} --force")

    refuse_any(_folder_doubts(run))
    files = {}
    for change in run.plan.changes:
        try:
            files[change.path] = _FileSince(change)
        except (OSError, ChangedError) as error:
            raise refusal(explained(error, change.path)) from error
    for root, paths in checkouts.by_repository(files).items():
        refuse_any(_repository_doubts(run, root, [files[path] for path in paths]))
    reversals = []
    for path, file in files.items():
        try:
            # A file that kept its age through the run keeps it through the undo.
            modified = file.change.modified and (modified_at(path) or file.change.modified)
            reversals += [replace(file.reversal, modified=modified)] if file.reversal else []
        except ClashError as error:
            advice = next((f"undo run {each.id} first, or " for each in later if path in each.plan.paths), "")
            raise refusal(f"{path}: {error}; {advice}see its text with: memsearch log {run.id}") from error
    refuse_any(_text_doubts(workspace, run, files))
    return reversals


def undo_plan(run: Run, reversals: list[Change], undone: list[Run], read: Callable[[str], Run]) -> Plan:
    """A file or folder that an `undone` run made, and that stayed only for this run's sake, goes too."""
    staying = {reversal.path for reversal in reversals if not reversal.deletes}
    made = (change for maker in undone if staying & maker.plan.paths for change in read(maker.id).plan.changes)
    headers = {change.path: change.after[: change.header].strip() for change in made if change.creates}
    added_to = {change.path for change in run.plan.changes if change.only_adds and not run.plan.undoes}
    key = f"undo-{run.id}"
    changes = tuple(
        Change(change.path, (Piece(change.before, b"", key),), deletes=True, mode=change.mode)
        if change.path in added_to and change.after.strip() == headers.get(change.path)
        else change
        for change in reversals
    )
    above = {folder for change in changes if change.deletes for folder in lineage(os.path.dirname(change.path))}
    spare = {*run.folders, *(folder for maker in undone for folder in maker.folders if folder in above)}
    step = Step(key, f"undo run {run.id} ({run.plan.command})", tuple(change.path for change in changes))
    return Plan("undo", (step,), changes, undoes=run.id, spare_folders=tuple(spare))


class _FileSince:
    """One change of a run, and its file as it is now. `current` is None if there is no file."""

    def __init__(self, change: Change) -> None:
        self.change, self.current, self._mode = change, content_of(change.path), mode_of(change.path)
        self._codec = Codec.of(change.after or change.before)
        self._is_archive = ARCHIVE_FOLDER in change.path.split(os.sep)
        self._versions = (change.before, change.after, self.current)
        self._entries = cache(self._parsed)

    @cached_property
    def reversal(self) -> Change | None:
        """Text that is back already, as when an agent saves a copy from before the run, does not come back twice."""
        if self.is_as_before:
            return None
        if (remaining := self._not_yet_back) != self.change:
            reversal = self._reverse(remaining)
            # The same lines under another heading are not that entry.
            versions = (self.change.before, self.change.after, reversal.after if reversal else self.current)
            before, after, result = (Counter(entry.key for entry in self._entries(data)) for data in versions)
            if all(result[key] > after[key] for key in before - after):
                return reversal
        return self._reverse(self.change)

    @cached_property
    def is_intact(self) -> bool:
        """Whether all that the run did to the file still stands."""
        if self.current is None or self.change.deletes:
            return self.current is None and self.change.deletes
        if self._not_yet_back != self.change:
            return False
        written = (line for piece in self.change.edited for line in self._filled(piece.new))
        return self.current == self.change.after or self._shortfall.keys().isdisjoint(written)

    @property
    def is_as_before(self) -> bool:
        """Whether something has put back, to the byte, a file that the run took text from."""
        return not self.change.only_adds and self.current == self.change.before

    def doubts(self) -> Iterator[str]:
        if (reversal := self.reversal) and self.current and self.current != self.change.after and not self._is_archive:
            doubts = (*self._absorbers(reversal), *self._second_copies(reversal), *self._misplaced(reversal))
            yield from (f"{self.change.path}:{entry.line}: {doubt}" for entry, doubt in doubts)

    def returning(self) -> list[ParsedEntry]:
        """The entries that the undo would bring back."""
        now = {entry.fingerprint for entry in self._entries(self.current)}
        restored = self._entries(self.reversal.after) if self.reversal else ()
        return [entry for entry in restored if entry.fingerprint not in now]

    def moved_to(self, paths_of_run: Container[str]) -> str | None:
        """The file beside this one that has taken an entry which the run added here, as after a rename."""
        if self.is_intact or self._is_archive:
            return None
        before, after, now = ({entry.fingerprint for entry in self._entries(data)} for data in self._versions)
        folder, vanished = os.path.dirname(self.change.path), after - before - now
        for path in (os.path.join(folder, name) for name in names_in(folder) if vanished and name.endswith(".md")):
            data = None if path in paths_of_run else read_source(path)
            if isinstance(data, bytes) and any(entry.fingerprint in vanished for entry in self._entries(data)):
                return path
        return None

    def _reverse(self, change: Change) -> Change | None:
        """Where the plain way would misplace lines that were added since, another way may not."""
        plain = reverse(change, self.current, self._mode)
        if self.current and self._misplaced(plain):
            for each in (change, self._less_headings_in_use(change)):
                for below in (False, True):
                    with suppress(ClashError):
                        if not self._misplaced(other := reverse(each, self.current, self._mode, below=below)):
                            return other
        return plain

    def _misplaced(self, reversal: Change | None) -> list[tuple[ParsedEntry, str]]:
        """The entries that the reversal would make, and that the file had neither before the run nor now."""
        if reversal is None or self.current == self.change.after or self._is_archive:
            return []
        known = [*self._entries(self.change.before), *self._entries(reversal.before)]
        readings, bodies, reworded = set(map(_reading, known)), {entry.body for entry in known}, self._reworded_lines()
        moved = "an entry would land here, under another heading or outside its private span"
        parted = "lines that were added here since would be parted from their entry"
        return [
            (entry, moved if entry.body in bodies else parted)
            for entry in self._entries(reversal.after)
            # An entry that both the run and someone else edited is rightly new.
            if _reading(entry) not in readings and reworded.isdisjoint(entry.text.split("\n"))
        ]

    def _reworded_lines(self) -> set[str]:
        """The lines of the entries that the run edited, as opposed to those that it removed or left alone."""
        codec, removed, position = Codec.of(self.change.before), set[int](), 1
        for piece in self.change.pieces:
            count = len(codec.lines(piece.old))
            removed.update(() if piece.new else range(position, position + count))
            position += count
        left = {entry.text for entry in self._entries(self.change.after)}
        gone = (entry for entry in self._entries(self.change.before) if entry.text not in left)
        edited = (entry for entry in gone if not removed.issuperset((entry.line, entry.end_line)))
        return {line for entry in edited for line in entry.text.split("\n") if line.strip()}

    def _less_headings_in_use(self, change: Change) -> Change:
        """The change without the headings that it added and that later entries stand under, so that those stay."""
        written = {entry.fingerprint for entry in self._entries(change.after)}
        later = [entry for entry in self._entries(self.current) if entry.fingerprint not in written]
        in_use = {title for entry in later for title in (*entry.headings, _reading(entry)[0])}
        document = parse(change.path, change.after)
        lines, codec = document.text.lines, Codec.of(document.text)
        staying = set[int]()
        for block in outline(lines, document.header.length).blocks:
            if block.kind == "heading" and lines[block.start].strip("# ") in in_use:
                blank = (number for number in (block.start - 1, block.end) if not "".join(lines[number : number + 1]))
                staying.update(range(block.start, block.end), blank)
        pieces, position = list[Piece](), 0
        for piece in change.pieces:
            numbered = list(enumerate(codec.lines(piece.new), position))
            position += len(numbered)
            if piece.old or (change.header and not pieces):
                pieces.append(piece)
                continue
            for stays, run in groupby(numbered, lambda each: each[0] in staying):
                pieces.append(Piece(b"", b"".join(line for _, line in run), None if stays else piece.key))
        return replace(change, pieces=tuple(pieces))

    def _absorbers(self, reversal: Change) -> Iterator[tuple[ParsedEntry, str]]:
        """dream keeps no archive copy of an exact repeat, so the entry that absorbed it is the only one."""
        by_count = sorted(self._entries(self.change.after), key=lambda entry: entry.seen)
        written = {_opening(entry): entry.seen for entry in by_count}
        left = {entry.text for entry in self._entries(reversal.after)}
        for entry in self._entries(self.current):
            if entry.seen > written.get(_opening(entry), entry.seen) and entry.text not in left:
                yield entry, "this entry has absorbed others since, and their words would go with it"

    def _second_copies(self, reversal: Change) -> Iterator[tuple[ParsedEntry, str]]:
        versions = (*self._versions, reversal.after)
        words = {entry.body: wording(entry.body) for version in versions for entry in self._entries(version)}
        before, after, now, result = (Counter(words[e.body] for e in self._entries(v)) for v in versions)
        returning = (before - after).keys() & (result - now).keys()
        for entry in self._entries(self.current):
            if words[entry.body] in returning and before[words[entry.body]] == 1:
                yield entry, "an entry that the run removed is back here, and would be in the file twice"
        # A save from before the run would have taken with it the lines that the run wrote.
        if self.is_intact and any(self._filled(piece.new) for piece in self.change.edited):
            return
        known = before | after
        fresh = {entry.body: entry for entry in self._entries(self.current) if words[entry.body] not in known}
        last = [entry.body for entry in self._entries(self.change.before)[-1:]]
        for old, new in (each for pair in pairwise(self._entries(reversal.after)) for each in (pair, pair[::-1])):
            is_beside = words[old.body] in returning and new.body in fresh
            if is_beside and _is_edit(old, new, at_end=old.body in last):
                yield fresh[new.body], "this looks like an edit of the entry that the run removed"

    @cached_property
    def _not_yet_back(self) -> Change:
        """The change less the pieces whose old lines are in the file again."""
        change = self.change
        if change.creates or change.deletes or self.current in (None, change.after):
            return change
        surplus, pieces = self._lines(self.current) - self._lines(change.after), list(change.pieces)
        before = self._lines(change.before)
        edited = [piece for piece in change.edited if self._filled(piece.new)]
        standing = {piece.key for piece in edited if self._shortfall.keys().isdisjoint(self._filled(piece.new))}
        for number, (old, new, key) in enumerate(change.pieces):
            lines = Counter(self._filled(old) if key else ())
            if not lines or not lines <= surplus or (self._filled(new) and key in standing):
                continue
            # While the merge of two copies stands, a third is a new telling.
            if key not in standing or any(before[line] == times for line, times in lines.items()):
                surplus -= lines
                pieces[number] = Piece.kept(old)
        return replace(change, pieces=tuple(pieces))

    @cached_property
    def _shortfall(self) -> Counter[bytes]:
        """The lines that the file had after the run, and has no longer."""
        return self._lines(self.change.after) - self._lines(self.current)

    def _filled(self, data: bytes | None) -> list[bytes]:
        return list(filter(None, map(self._codec.bare, self._codec.lines(data or b""))))

    def _lines(self, data: bytes | None) -> Counter[bytes]:
        return Counter(self._filled(data))

    def _parsed(self, data: bytes | None) -> list[ParsedEntry]:
        entries = parse(self.change.path, data or b"", "archive" if self._is_archive else "auto").entries
        return [entry for entry in entries if entry.body]


def _folder_doubts(run: Run) -> Iterator[str]:
    """Top down, the folders that were there before the run and are gone."""
    above = {folder for path in run.plan.paths for folder in lineage(os.path.dirname(path))}.difference(run.folders)
    for folder in sorted(above, key=len):
        if not os.path.isdir(folder):
            yield f"{folder} is gone; if its project has moved, undo from inside the new folder"


def _repository_doubts(run: Run, root: str, files: list[_FileSince]) -> Iterator[str]:
    if operation := unfinished_operation(root):
        yield f"{root} is in the middle of a {operation}; finish that first"
    altered = [file.change.path for file in files if not file.is_intact]
    if altered and (stash := checkouts.stash_holding(root, altered, run.began)):
        yield f"{stash} in {root} holds changes to {altered[0]}; run `git stash pop` first"

    then, now = run.checkouts.get(root), checkouts.head_of(root)
    if then and then.branch == now.branch and checkouts.descends_from(root, then.commit):
        return
    remedy = f"switch back to {then.branch} first" if then and then.branch not in (None, now.branch) else None
    remedy = remedy or "check out the commit that has the run's changes"
    if then and altered:
        yield f"{root} has another checkout than the run had, and {altered[0]} lacks the run's changes; {remedy}"
    # git carries uncommitted changes from one branch to another, so a new name for the same commit is no switch.
    if then and then.commit == now.commit:
        return
    paths = [file.change.path for file in files]
    here, anywhere = (checkouts.committed_lines(root, revisions, paths) for revisions in ("HEAD", "--all"))
    for file in files:
        # The first release did not record the checkout. Its runs are judged by the text that other branches have.
        texts = (piece.old if then or file.is_intact else piece.old + b"\n" + piece.new for piece in file.change.edited)
        foreign = checkouts.bare_lines(b"\n".join(texts)) - checkouts.bare_lines(file.current or b"") - here
        if (foreign and anywhere) if then else (foreign & anywhere):
            yield f"{file.change.path} never held this text on {now.branch or 'this commit'}; {remedy}"


def _text_doubts(workspace: Workspace, run: Run, by_path: dict[str, _FileSince]) -> Iterator[str]:
    files = by_path.values()
    for step in run.plan.steps:
        tied = [by_path[path] for path in step.paths if path in by_path]
        put_back = [file.change.path for file in tied if file.is_as_before]
        standing = [file.change.path for file in tied if file.reversal]
        if put_back and standing:
            yield (
                f"{put_back[0]} is as it was before the run, but {standing[0]} is not. If that change was only set"
                " aside, undoing the rest could lose text when it comes back"
            )
    for file in files:
        yield from file.doubts()
        if place := file.moved_to(by_path):
            yield f"an entry that the run added to {file.change.path} is now in {place}, where it would stay"
    returning = {wording(e.body) for file in files for e in file.returning() if e.fingerprint in run.plan.last_copies}
    for source in _other_memory(workspace, run) if returning else ():
        data = read_source(source.path)
        for entry in parse(source.path, data, source.split).entries if isinstance(data, bytes) else ():
            if wording(entry.body) in returning and not entry.retired:
                yield f"{source.path}:{entry.line}: an entry that the run removed is here now, and would be there twice"


def _other_memory(workspace: Workspace, run: Run) -> list[Source]:
    """The other live files of the projects that the run wrote in, or of global memory, that were edited since."""
    sources, paths = workspace.survey(everything=True).sources, run.plan.paths
    folders = set(map(os.path.dirname, paths))
    owners = {s.project and s.project.key for s in sources if os.path.dirname(s.path) in folders}
    return [
        source
        for source in sources
        if (source.project and source.project.key) in owners
        and not (source.path in paths or source.shelved or source.is_session_file)
        and (modified_at(source.path) or 0) >= run.began * 1e9
    ]


def _opening(entry: ParsedEntry) -> str:
    return entry.text.partition("\n")[0]


def _is_edit(old: ParsedEntry, new: ParsedEntry, *, at_end: bool) -> bool:
    if old.has_title and _opening(old) == _opening(new):
        return True
    if len(old.body) >= _SHORTEST_QUOTE and old.body.rstrip(".。") in new.body:
        return True
    return Indel.normalized_similarity(old.body, new.body) >= (_EDIT_LIKENESS_AT_END if at_end else _EDIT_LIKENESS)


def _reading(entry: ParsedEntry) -> tuple[str, str, bool]:
    """All that its meaning depends on: the heading above it, its words, and whether it is private."""
    return entry.title if entry.shape == "topic" else "".join(entry.headings[-1:]), entry.body, entry.private
