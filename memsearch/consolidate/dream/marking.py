"""The `outdated` operation: put a note behind a sentence that is no longer true. Nothing is removed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from memsearch.consolidate import quotes
from memsearch.consolidate.dream.statements import RefusedEdits
from memsearch.consolidate.lifting import context_of, lifted, warns
from memsearch.consolidate.operations import MustWait, Operation, Passage, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft
from memsearch.parsing.document import read_back
from memsearch.parsing.entry import digest
from memsearch.parsing.fields import leading_label, role
from memsearch.parsing.segments import read_heading
from memsearch.stores.library import FileEntry
from memsearch.text.escaping import one_line
from memsearch.text.outdated import LONGEST_EVIDENCE, NOTE, OutdatedNote, notes_in, without_notes
from memsearch.text.words import shortened

_LONGEST_UNREAD_EVIDENCE = 400
_LONGEST_HEADING = 60


class NoteWaits(MustWait):
    """The passage is surely outdated, but its note cannot be written. Recall shows the note all the same."""


class _Insertion(NamedTuple):
    operation: Operation
    column: int
    note: str


def note_for(operation: Operation) -> OutdatedNote:
    """It quotes the evidence, less a key, outer bars or a label such as `Action:`, and says where that stands."""
    false, evidence = operation.passages
    entry, source, words = evidence.place.entry, evidence.place.source, quotes.said(evidence)
    context = context_of(evidence)
    if "\n" not in words:
        *above, row = lifted(evidence).split("\n")
        # One row says little without a header such as "Never | Instead".
        words, context = row.strip("| ") if row[:1] == "|" else row, [*context, *filter(warns, above[:1])]
    if (label := leading_label(words)) and role(label[0]) == "advice":
        words = words[label[1] :]
    heading = entry.title if entry.has_title and entry.shape != "fact" else "".join(entry.headings[-1:])
    is_elsewhere = source.path != false.place.source.path
    is_namesake = os.path.basename(source.path) == os.path.basename(false.place.source.path)
    file = "/".join(source.path.split(os.sep)[-1 - (is_namesake and is_elsewhere) :])
    # The context has the heading too, but without its date.
    undated = read_heading(heading := entry.masked(heading)).title.rstrip(":： ")
    names = [name.rstrip(":： ") for name in (*(each for each in context if each != undated), heading) if name]
    where = ", ".join([*(shortened(name, _LONGEST_HEADING) for name in names), *[file] * (is_elsewhere or not heading)])
    return OutdatedNote(one_line(words), where)


def sentence_keys(passage: Passage) -> list[str]:
    """They name each of its sentences whatever else in the entry changes: by the file's address, and by its path."""
    return _keys_of(passage.place, quotes.find(*passage))


class Marker:
    """Collects the notes of one run. They are drafted together, since two may fall on one line."""

    def __init__(self, snapshot: Snapshot, refusals: RefusedEdits) -> None:
        self._snapshot, self._refusals = snapshot, refusals
        self._by_line = defaultdict[tuple[str, int], list[_Insertion]](list)
        self._marked = defaultdict[str, set[quotes.Span]](set)
        self._cited = defaultdict[str, set[quotes.Span]](set)
        self._quoted_by_project: dict[str, list[str]] = {}

    def touches(self, place: FileEntry) -> bool:
        """Whether the entry has a note, or is the evidence of one."""
        if place.entry.id in self._marked or place.entry.id in self._cited or notes_in(place.entry.text):
            return True
        return self._is_quoted(place, place.entry.text, whole=True)

    def was_upheld(self, place: FileEntry) -> bool:
        """Whether the user rejected, undid or removed a note on one of the entry's sentences."""
        unmarked = [sentence for sentence in quotes.sentences_of(place) if not self._has_note(place, [sentence])]
        return any(map(self._refusals.bars, _keys_of(place, unmarked)))

    def check(self, operation: Operation) -> None:
        false, evidence = operation.passages
        sentences, shown_by = quotes.find(*false), quotes.find(*evidence)
        if false.place.entry.id == evidence.place.entry.id and not set(sentences).isdisjoint(shown_by):
            raise Refused("its two passages overlap")
        if self._has_note(false.place, sentences) or false.place.entry.retired:
            raise Refused("that passage is marked already")
        if evidence.place.entry.retired:
            raise Refused("its evidence is itself marked as no longer true")
        if evidence.place.entry.masked(evidence.quote) != evidence.quote:
            raise Refused("its evidence holds a secret")
        if any(each.setting == "code" for each in shown_by):
            raise Refused("a note cannot quote a code block; edit the entry by hand")

    def add(self, draft: Draft, operation: Operation) -> Preview:
        false, evidence = operation.passages
        sentences, shown_by = quotes.find(*false), quotes.find(*evidence)
        is_chain = self._has_note(evidence.place, shown_by) or self._is_evidence(false, sentences)
        if is_chain and operation.author != "person":
            raise MustWait("one of its passages is part of another note, so the last word may be elsewhere")
        note, entry, last = note_for(operation), false.place.entry, sentences[-1]
        if operation.author != "person" and len(note.evidence) > _LONGEST_UNREAD_EVIDENCE:
            raise MustWait("its evidence is so long that the note would bury the sentence; quote less")
        self._marked[false.place.entry.id].update(sentences)
        self._cited[evidence.place.entry.id].update(shown_by)
        if obstacle := self._obstacle(false.place, last, note) or draft.gate.obstacle(
            evidence.place, false.place.source, attended=operation.author == "person"
        ):
            raise NoteWaits(obstacle)
        above = entry.text[: last.end]
        column = len(above.rpartition("\n")[2])
        self._by_line[false.place.source.path, entry.line + above.count("\n")].append(
            _Insertion(operation, column, str(note))
        )
        return Preview(false.place.source.path, above + str(note) + entry.text[last.end :])

    def _obstacle(self, place: FileEntry, last: quotes.Span, note: OutdatedNote) -> str | None:
        """Why the note cannot stand in the file, behind the sentence `last`."""
        if lock := self._snapshot.lock_on_entry(place):
            return lock
        if last.setting != "prose":
            return f"a note cannot stand in {last.setting}"
        if len(note.evidence) > LONGEST_EVIDENCE:
            return "its evidence is too long for a note"
        text = place.entry.text
        marked = text[: last.end] + str(note) + text[last.end :]
        was, now = (read_back(place.source.path, place.entry, each) for each in (text, marked))
        has_same_words = (was and was.fingerprint) == (now and now.fingerprint)
        is_intact = has_same_words and without_notes(marked) == without_notes(text)
        return None if is_intact else "a note there would change how the entry reads"

    def finish(self, draft: Draft) -> dict[str, str]:
        """Gives, by the key of each note, that of the step which writes it."""
        steps = {}
        for (_, number), insertions in self._by_line.items():
            operations = [insertion.operation for insertion in insertions]
            document = operations[0].passages[0].place.document
            line = document.text.lines[number - 1]
            for insertion in sorted(insertions, key=lambda insertion: -insertion.column):
                line = line[: insertion.column] + insertion.note + line[insertion.column :]
                steps[insertion.operation.id] = operations[0].id
            draft.step(
                operations[0].id,
                "; ".join(f"outdated: {operation.reason}" for operation in operations),
                quoting=[operation.passages[1].place for operation in operations],
                attended=all(operation.author == "person" for operation in operations),
            ).replace_lines(document, number, number, line)
        return steps

    def _has_note(self, place: FileEntry, sentences: Sequence[quotes.Span]) -> bool:
        notes = [note.start() for note in NOTE.finditer(place.entry.text)]
        is_written = any(sentence.start <= start <= sentence.end for sentence in sentences for start in notes)
        return is_written or not self._marked.get(place.entry.id, set()).isdisjoint(sentences)

    def _is_evidence(self, passage: Passage, sentences: Sequence[quotes.Span]) -> bool:
        is_cited = not self._cited.get(passage.place.entry.id, set()).isdisjoint(sentences)
        return is_cited or self._is_quoted(passage.place, passage.quote, whole=False)

    def _is_quoted(self, place: FileEntry, text: str, *, whole: bool) -> bool:
        """Whether a note in the project's files quotes some of the text or, unless it is a whole entry, all of it."""
        key = place.source.project.key if place.source.project else ""
        if key not in self._quoted_by_project:
            entries = (entry for file in self._snapshot.by_project.get(key, ()) for entry in file.document.entries)
            self._quoted_by_project[key] = [_unescaped(note.evidence) for e in entries for note in notes_in(e.text)]
        if not (quoted := self._quoted_by_project[key]):
            return False
        words = _unescaped(without_notes(text))
        return any(evidence in words or (not whole and words in evidence) for evidence in quoted)


def _keys_of(place: FileEntry, sentences: Sequence[quotes.Span]) -> list[str]:
    source, entry = place.source, place.entry
    words = [quotes.words_at(place, sentence).split() for sentence in sentences]
    title = entry.title if entry.has_title else ""
    return [digest(file, *entry.headings, title, *each) for each in words for file in (source.address, source.path)]


def _unescaped(text: str) -> str:
    return " ".join(text.replace("\\", "").replace(">", "").split())
