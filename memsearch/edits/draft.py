"""Collect a planner's steps, and turn those that are safe into a plan."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from memsearch.edits.audience import Gate, Phrase, open_words, phrases_in, words_in
from memsearch.edits.disk import ChangedError, mode_of, modified_at
from memsearch.edits.plan import Change, Piece, Plan, Skip, Step, text_lines
from memsearch.edits.splicing import Splice, UnsafeError, checked_pieces
from memsearch.errors import FileError, Problem
from memsearch.parsing.document import ARCHIVE_HEADER, Address, Document, archive_lines, archive_spans, parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside, read_source
from memsearch.stores import DOCUMENT_SUFFIXES
from memsearch.stores.claude import CLAUDE_FORMAT, busy_with
from memsearch.stores.library import File, FileEntry
from memsearch.stores.sources import Source, Store, may_follow, refusal
from memsearch.text.decoding import decode

# Which step damaged a file is a guess, so each one that was blamed is tried again. That costs a parse, hence the limit.
_MOST_RETRIALS = 20
_MOST_ROUNDS = 20


class Draft:
    """Nothing here writes. `log` lists the run under `command`. `files` are all that the planner has read."""

    def __init__(self, command: str, files: Iterable[File]) -> None:
        self.gate = Gate(files)
        self._command = command
        self._steps: dict[str, StepDraft] = {}
        self._targets: dict[str, _FileDraft] = {}

    def step(
        self,
        key: str,
        reason: str,
        *,
        quoting: Iterable[FileEntry],
        attended: bool = False,
        promotes: bool = False,
    ) -> "StepDraft":
        """The step with this key, new or already begun. `quoting` are the entries whose words it writes anywhere.

        It is `attended` if someone chose this very step, and was told where the words go. It `promotes` if it is
        meant to take them out of their project.
        """
        step = self._steps.setdefault(key, StepDraft(key, reason, attended, promotes, self.gate, self._targets))
        step.quoting += quoting
        return step

    def read(self, path: str, split: str = "auto") -> Document | None:
        """The file as this draft will edit it, or None if it is missing. A later change to it skips the edit."""
        real = os.path.realpath(path)
        target = self._targets.setdefault(real, _FileDraft(real, split))
        document = target.load()
        if isinstance(document, Problem):
            raise FileError(document)
        return document if target.exists else None

    def delete_if_emptied(self, source: Source) -> None:
        """Delete the file if the steps leave nothing in it, unless the store reaches it through a link."""
        if not source.is_link:
            self._targets.setdefault(source.path, _FileDraft(source.path, source.split)).goes_if_emptied = True

    def plan(self) -> Plan:
        """A step that is refused in one file is left out of all its files."""
        refused = {key: step.problem for key, step in self._steps.items() if step.problem}
        refused = self._closed_to_steps() | refused
        refused |= self._stopped_at_gate([step for key, step in self._steps.items() if key not in refused])
        changes: dict[str, Change | None] = {}
        waiting = dict.fromkeys(self._targets)
        # By rounds, so that an index which a thousand refused steps share is planned again only once.
        while waiting:
            paths, waiting = waiting, {}
            for path in paths:
                waiting.pop(path, None)
                target = self._targets[path]
                changes[path], reasons = target.safe_change([s for s in target.splices if s.key not in refused])
                for key, reason in reasons.items():
                    refused[key] = _not_edited(path, reason)
                    waiting.update((other, None) for other in self._steps[key].paths if other != path)
        real = {path: c for path, c in sorted(changes.items()) if c and (c.creates or c.deletes or c.before != c.after)}
        acting = {piece.key for change in real.values() for piece in change.edited}
        empty_files = {path for path, change in real.items() if not change.pieces}
        steps = (
            Step(key, step.reason, tuple(path for path in step.paths if path in real))
            for key, step in self._steps.items()
            if key not in refused and (key in acting or not empty_files.isdisjoint(step.paths))
        )
        skips = (Skip(key, refused[key]) for key in self._steps if key in refused)
        aged = tuple(map(self._aged, real.values()))
        return Plan(self._command, tuple(steps), aged, tuple(skips), last_copies=self._last_copies())

    def _last_copies(self) -> tuple[str, ...]:
        """An undo must tell a copy that was there all along from one that was typed since."""
        leaving = [each for step in self._steps.values() for each, into in step.archived if into is None]
        files = (file for file in self.gate.files.values() if leaving and not file.source.shelved)
        copies = Counter((file.source.project, entry.fingerprint) for file in files for entry in file.document.entries)
        return tuple(e.entry.fingerprint for e in leaving if copies[e.source.project, e.entry.fingerprint] == 1)

    def _source(self, target: "_FileDraft") -> Source | None:
        if file := self.gate.files.get(target.path):
            return file.source
        if (store := target.store) is None:
            return None
        relative = os.path.relpath(target.path, os.path.realpath(store.folder)).replace(os.sep, "/")
        return Source(target.path, store, relative, archived=target.split == "archive")

    def _aged(self, change: Change) -> Change:
        """Claude Code warns of old memory by its file's time, and only `add` makes what a file says any newer."""
        target = self._targets[change.path]
        source = self._source(target)
        if self._command == "add" or not source or source.archived or source.store.layout.format is not CLAUDE_FORMAT:
            return change
        return replace(change, modified=modified_at(change.path if target.exists else target.origin or change.path))

    def _closed_to_steps(self) -> dict[str, Problem]:
        """The steps that would edit a file which its own tool is busy with, or keeps from being edited."""
        problems, why_busy = dict[str, Problem](), cache(busy_with)
        for target in self._targets.values():
            if target.splices and (source := self._source(target)) and not source.archived:
                locked = "its tool's settings make it read-only" if source.is_read_only else None
                if reason := why_busy(source.store) or locked:
                    problems |= {splice.key: _not_edited(target.path, reason) for splice in target.splices}
        return problems

    def _stopped_at_gate(self, steps: Sequence["StepDraft"]) -> dict[str, Problem]:
        for step in steps:
            step.quoting = step.quoting or step.moved_entries()
        quoting = [step for step in steps if step.quoting or step.archived]
        self.gate.ask_git(path for step in quoting for path in (*step.paths, *(e.source.path for e in step.quoting)))
        writings = [
            _Writing(step, target, self._source(target) or path)
            for step in steps
            for path, splices in step.paths.items()
            if any(splice.lines for splice in splices) and (target := self._targets[path])
        ]
        holders = self.gate.holders({phrase for writing in writings for phrase in writing.undeclared})
        problems: dict[str, Problem] = {}
        for writing in writings:
            if problem := next(writing.objections(holders), None):
                problems.setdefault(writing.step.key, problem)
        return problems


@dataclass
class StepDraft:
    """The operations of one step. None of them raises: a step that is not safe ends up in `Plan.refused`.

    Text may end its lines in any way, and gets the file's endings. `store` is the store that a path belongs to, so that
    no link leads out of an untrusted project; it is None for a path that the user chose or that is in their home.
    """

    key: str
    reason: str
    attended: bool
    promotes: bool
    gate: Gate
    _targets: "dict[str, _FileDraft]"
    quoting: list[FileEntry] = field(default_factory=list)
    archived: list[tuple[FileEntry, Address | None]] = field(default_factory=list)
    paths: dict[str, list[Splice]] = field(default_factory=dict)
    problem: Problem | None = None

    def replace(self, document: Document, entry: ParsedEntry, text: str) -> None:
        """`text` takes the place of `entry.text`, and must read back as one entry."""
        self._edit(document, Splice(self.key, "entry", entry.line - 1, entry.end_line, text_lines(text)))

    def remove(self, document: Document, entry: ParsedEntry) -> None:
        """A fact takes its file with it, and an archived entry its mark."""
        if document.split == "archive":
            span = next(span for span in archive_spans(document.text.lines) if span[1] >= entry.end_line)
            self._edit(document, Splice(self.key, "removal", *span))
        elif entry.shape == "fact":
            self.delete(document)
        else:
            self._edit(document, Splice(self.key, "removal", entry.line - 1, entry.end_line))

    def remove_heading(self, document: Document, line: int) -> None:
        """For a heading that this step leaves with nothing under it."""
        self._edit(document, Splice(self.key, "removal", line - 1, line))

    def archive(self, source: Source, document: Document, entry: ParsedEntry, *, into: Address | None = None) -> None:
        """Move the entry to the store's archive. `into` is the entry that stands for it, as the run will leave it."""
        if entry.shape == "fact" and source.is_link:
            self._refuse(source.path, "a link in the store points to it, and would be left dangling")
        self.archived.append((FileEntry(File(source, document), entry), into))
        was = Address(source.path, entry)
        kind, private = source.kind_of(entry.kind), "yes" if entry.private else None
        self._archive(source, entry.text, was=was, into=into, kind=kind, date=entry.date, private=private)
        self.remove(document, entry)

    def archive_wording(self, source: Source, text: str, *, into: Address) -> None:
        """Keep in the source's archive the earlier text of an entry that this step rewords."""
        if not isinstance(document := self._target(source.path, source.split).load(), Problem):
            self.archived.append((FileEntry(File(source, document), replace(into.entry, text=text)), into))
            self._archive(source, text, into=into, private="yes" if into.entry.private else None)

    def append(self, path: str, text: str, *, store: Store | None, split: str = "auto", header: str = "") -> None:
        """Add entries at the end, whatever else is appended meanwhile. A missing file is created, under `header`."""
        target = self._place(path, store, split)
        target.header = target.header or header
        self._add(target, Splice(self.key, "appended", lines=text_lines(text)))

    def replace_lines(self, document: Document, line: int, end_line: int, text: str) -> None:
        """Lines `line` to `end_line`, from 1 and inclusive. Empty text removes them."""
        self._edit(document, Splice(self.key, "lines", line - 1, end_line, text_lines(text)))

    def insert_lines(self, document: Document, after: int, text: str) -> None:
        """Below line `after`, or at the top for 0."""
        self._edit(document, Splice(self.key, "lines", after, after, text_lines(text)))

    def create(self, path: str, text: str, *, store: Store | None) -> None:
        """A file that must not exist."""
        if os.path.lexists(path):
            self._refuse(path, "it already exists")
        target = self._place(path, store)
        self._add(target, Splice(self.key, "file", lines=text_lines(text)))
        if not self.problem:
            target.document, target.exists = parse(target.path, b""), False

    def keep_private(self, path: str) -> None:
        """If this step creates the file, only the user will be able to read it."""
        self._target(path, "auto").mode = 0o600

    def rewrite(self, path: str, text: str, *, store: Store | None) -> None:
        """A whole file, which is created if it is missing."""
        self._add(self._place(path, store), Splice(self.key, "file", lines=text_lines(text)))

    def delete(self, document: Document) -> None:
        self._edit(document, Splice(self.key, "deletion"))

    def _archive(self, source: Source, text: str, **noted: Address | str | None) -> None:
        store = source.store
        target = self._place(source.archive_path, store, "archive")
        target.header = ARCHIVE_HEADER
        in_project = store.project and not store.in_home and is_inside(source.path, store.project.root)
        top = store.project.root if store.project and in_project else os.path.dirname(os.path.realpath(store.folder))
        spelt = {name: it.spelt(target.path, top) if isinstance(it, Address) else it for name, it in noted.items()}
        self._add(target, Splice(self.key, "appended", lines=archive_lines(text, **spelt)))

    def moved_entries(self) -> list[FileEntry]:
        """Those that it takes from one file and writes into another, however few their words."""
        if self.archived or len(self.paths) < 2:
            return []
        written = {line for splices in self.paths.values() for splice in splices for line in splice.lines}
        files = filter(None, map(self.gate.files.get, self.paths))
        entries = (FileEntry(file, entry) for file in files for entry in file.document.entries)
        return [each for each in entries if written.issuperset(text_lines(each.entry.text)) and self.removes(each)]

    def removes(self, origin: FileEntry) -> bool:
        first, last = origin.entry.line, origin.entry.end_line
        splices = self.paths.get(origin.source.path, ())
        return any(s.kind == "deletion" or (s.kind != "entry" and s.start < last and s.end >= first) for s in splices)

    def _add(self, target: "_FileDraft", splice: Splice) -> None:
        target.splices.append(splice)
        self.paths[target.path].append(splice)

    def _edit(self, document: Document, splice: Splice) -> None:
        target = self._target(document.path, document.split)
        target.document = target.document or document
        if target.document.data != document.data:
            self.problem = _not_edited(target.path, "it changed while it was being read", "changed")
        if not 0 <= splice.start <= splice.end <= len(document.text.lines):
            self._refuse(target.path, f"it has no lines {splice.start + 1} to {splice.end}")
        self._add(target, splice)

    def _place(self, path: str, store: Store | None, split: str = "auto") -> "_FileDraft":
        target = self._target(path, split)
        target.store = target.store or store
        if store and not may_follow(target.path, store):
            self._refuse(path, refusal("a link on the way to it", store))
        elif store and not target.path.lower().endswith((*DOCUMENT_SUFFIXES, os.path.basename(path).lower())):
            self._refuse(path, "it is a link to a file that is not a document")
        return target

    def _target(self, path: str, split: str) -> "_FileDraft":
        real = path if path in self._targets else os.path.realpath(path)
        self.paths.setdefault(real, [])
        return self._targets.setdefault(real, _FileDraft(real, split))

    def _refuse(self, path: str, reason: str) -> None:
        self.problem = self.problem or _not_edited(path, reason)


@dataclass
class _FileDraft:
    """One file, and what the steps want done to it. A missing file is an empty document."""

    path: str
    split: str = "auto"
    document: Document | None = None
    exists: bool = True
    header: str = ""
    mode: int | None = None
    goes_if_emptied: bool = False
    splices: list[Splice] = field(default_factory=list)
    store: Store | None = None
    origin: str | None = None
    """A file whose text it receives."""

    def load(self) -> Document | Problem:
        if self.document is None:
            self.exists = os.path.lexists(self.path)
            data = read_source(self.path) if self.exists else b""
            if isinstance(data, Problem):
                return data
            self.document = parse(self.path, data, self.split)
        return self.document

    def safe_change(self, splices: list[Splice]) -> tuple[Change | None, dict[str, str]]:
        """The change that the safe steps make, and the reason against each of the others."""
        change, reasons = None, dict[str, str]()
        for _ in range(_MOST_ROUNDS):
            trusted = [splice for splice in splices if splice.key not in reasons]
            try:
                change = self.change(trusted) if trusted else None
                break
            except UnsafeError as error:
                reasons |= error.reasons
        else:
            return None, {s.key: "too many edits of this run would damage the file" for s in splices} | reasons
        for suspect in list(reasons)[:_MOST_RETRIALS]:
            with suppress(UnsafeError):
                change = self.change([s for s in splices if s.key == suspect or s.key not in reasons])
                del reasons[suspect]
        return change, reasons

    def change(self, splices: Sequence[Splice]) -> Change:
        document = self.load()
        if isinstance(document, Problem):
            raise UnsafeError({splice.key: document.message for splice in splices})
        appends = all(splice.kind == "appended" for splice in splices)
        header = text_lines(self.header) if appends and not self.exists else []
        opening = [Splice(splices[0].key, "lines", lines=header)] if header else []
        deletes = splices[0].kind == "deletion"
        pieces = checked_pieces(document, [*opening, *splices])
        if self.goes_if_emptied and self.exists and not "".join(decode(b"".join(p.new for p in pieces)).lines).strip():
            deletes, pieces = True, tuple(Piece(piece.old, b"", piece.key or splices[0].key) for piece in pieces)
        return Change(
            self.path,
            pieces,
            creates=not self.exists,
            deletes=deletes,
            mode=mode_of(self.path) if deletes else self.mode,
            header=len(pieces[0].new) if pieces and (header or self._is_new_stub(pieces)) else 0,
            rebase=partial(self._rebased, splices) if appends else None,
        )

    def receive(self, origin: FileEntry) -> str | None:
        """Make ready for the entry's text, so that it keeps its readers and its bytes. Or say why that cannot be."""
        path, encoding, text = origin.source.path, origin.document.text.encoding, origin.entry.text
        if path == self.path or isinstance(document := self.load(), Problem):
            return None
        self.origin = path
        if (mode := mode_of(path)) is not None:
            self.mode = mode if self.mode is None else mode & self.mode
        if "\ufffd" in text and "\ufffd".encode() not in origin.document.data:
            return f"some bytes of {path} cannot be read as text; save it as UTF-8"
        theirs = document.text.encoding
        if text.isascii() or encoding == theirs or (encoding.startswith("utf") and theirs.startswith("utf")):
            return None
        # Any encoding but Unicode's is a guess. Written back in the same one, even misread text has its bytes again.
        if encoding.startswith("utf") or theirs != "utf-8" or not document.data.isascii():
            return f"its encoding is not that of {path}, so text could be garbled; save both as UTF-8"
        self.document = replace(document, encoding=encoding)
        return None

    def _is_new_stub(self, pieces: Sequence[Piece]) -> bool:
        """A new file with only front matter and headings is all header: later entries need it."""
        if self.exists:
            return False
        entries = parse(self.path, b"".join(piece.new for piece in pieces), self.split).entries
        return all(entry.is_bare_heading or entry.shape == "header" for entry in entries)

    def _rebased(self, splices: Sequence[Splice]) -> Change:
        try:
            return _FileDraft(self.path, self.split, header=self.header, mode=self.mode).change(splices)
        except UnsafeError as error:
            raise ChangedError(f"it changed since it was read, and now {error}") from error


class _Writing:
    """The words that one step adds to one file, as the gate sees them."""

    def __init__(self, step: StepDraft, target: _FileDraft, place: Source | str) -> None:
        self.step, self._target, self._place, self._splices = step, target, place, step.paths[target.path]
        archived = [each for each, _ in step.archived if os.path.realpath(each.source.archive_path) == target.path]
        sources, lines = archived or step.quoting, target.document.text.lines if target.document else []
        old = "\n".join(line for splice in self._splices for line in lines[splice.start : splice.end])
        new = ["\n".join(splice.lines) for splice in self._splices]
        gained = Counter(words_in("\n".join(new))) - Counter(words_in(old))
        self._origins = [each for each in sources if not gained.keys().isdisjoint(words_in(each.entry.text))]
        declared = (phrases_in(text) for text in (old, *(each.entry.text for each in sources)))
        self.undeclared = {phrase for text in new for phrase in phrases_in(text)}.difference(*declared)

    def objections(self, holders: dict[Phrase, list[FileEntry]]) -> Iterator[Problem]:
        for origin in self._origins:
            if reason := self._obstacle(origin):
                yield _not_edited(self._target.path, reason, "audience")
            elif reason := self._target.receive(origin):
                yield _not_edited(self._target.path, reason)
        for phrase in sorted(self.undeclared & holders.keys()):
            # Words that may also be had from a wider place are no secret.
            if all(reasons := list(map(self._obstacle, holders[phrase]))):
                yield _not_edited(self._target.path, str(reasons[0]), "audience")

    def _obstacle(self, origin: FileEntry) -> str | None:
        step, gate, place = self.step, self.step.gate, self._place
        if self._target.split != "archive":
            moves = step.removes(origin)
            reason = gate.obstacle(origin, place, attended=step.attended, promotes=step.promotes, moves=moves)
            return reason or ("private text would lose its tags" if self._reveals(origin) else None)
        # Nobody is told where an archive is, so being attended does not let text into a commit.
        if reason := gate.obstacle(origin, place):
            return f"{reason}; have git ignore that file too"
        into = next((into for entry, into in step.archived if entry is origin), None)
        successor = os.path.realpath(into.path if into else origin.source.archive_path)
        return None if step.attended else gate.lost_from_git(origin.source, successor)

    def _reveals(self, origin: FileEntry) -> bool:
        """Whether the file would hold more of the entry's private words in the open than it does now."""
        if not origin.entry.private or isinstance(before := self._target.load(), Problem):
            return False
        try:
            after = parse(before.path, self._target.change(self._splices).after, before.split)
        except UnsafeError:
            return False  # The step is refused for that instead.
        private = set(words_in(origin.entry.text)) - open_words([origin.entry]).keys()
        return not private.isdisjoint(open_words(after.entries) - open_words(before.entries))


def _not_edited(path: str, reason: str, code: str = "refused") -> Problem:
    return Problem(code, path, f"not edited: {reason}")
