"""What must be shown with an entry: its notes, the entry that replaces it, and those that disagree with it."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from memsearch.index.rows import Row, rows_with_id, rows_with_words
from memsearch.index.view import View
from memsearch.state import WAITING, StoredPassage, Waiting, stale_notes
from memsearch.stores.sources import Source
from memsearch.text.words import words

Located = tuple[Source, Row]

NOTE_OPENING = "[Outdated?"
_PRIVATE_NOTE = f'{NOTE_OPENING} "…" (a private entry)]'


class Tie(NamedTuple):
    row: Row
    """The entry as it should be shown: with the notes that could not be written into its file."""
    stale: str | None = None
    outdated: str | None = None
    replacements: tuple[Located, ...] = ()
    conflicts: tuple[Located, ...] = ()

    @property
    def counterparts(self) -> tuple[Located, ...]:
        return (*self.replacements, *self.conflicts)

    def fields(self) -> dict[str, Any]:
        """Those that it gives to an `Entry`."""
        see_also = tuple(dict.fromkeys(row.id for _, row in self.counterparts))
        return {"stale": self.stale, "outdated": self.outdated, "see_also": see_also}


class Ties:
    """A note in a file is followed by its quote, so it works in any clone. The rest waits in the state database."""

    def __init__(self, view: View) -> None:
        self._view = view

    def of(self, source: Source, row: Row) -> Tie:
        text, replacements, conflicts = row.text, list[Located](), list[Located]()
        for waiting in self._waiting.get(row.entry_id, ()):
            found = [self._find(passage) for passage in waiting.passages]
            sides = [side for side in found if side]
            own = [place for place, (_, side) in enumerate(sides) if side.number == row.number]
            if len(sides) < len(found) or not own:
                continue
            others = [side for side in sides if side[1].number != row.number]
            if waiting.op == "conflict":
                conflicts += others
            elif own[0] == 0:
                is_private = not row.private and any(other.private for _, other in others)
                text = _with_note(text, waiting.passages[0].quote, _PRIVATE_NOTE if is_private else waiting.note)
                replacements += others
        outdated = None
        if NOTE_OPENING in text:
            from memsearch.text.outdated import notes_in

            outdated = "".join(map(str, notes_in(text))).strip() or None
            replacements += (found for note in notes_in(row.text) for found in self._saying(note.evidence, source, row))
        return Tie(
            row._replace(text=text), self._stale.get(row.entry_id), outdated, _once(replacements), _once(conflicts)
        )

    def count_conflicts(self) -> int:
        """Those whose sides are all in the view, and still say what they did."""
        conflicts = {each.id: each for rows in self._waiting.values() for each in rows if each.op == "conflict"}
        return sum(all(map(self._find, each.passages)) for each in conflicts.values())

    def may_be_tied(self, row: Row) -> bool:
        return NOTE_OPENING in row.text or row.entry_id in self._waiting

    @cached_property
    def _stale(self) -> dict[str, str]:
        return stale_notes(self._view.workspace.folders)

    @cached_property
    def _waiting(self) -> dict[str, list[Waiting]]:
        """By the id of each entry that it names."""
        folders, by_id = self._view.workspace.folders, dict[str, list[Waiting]]()
        marks = (waiting for waiting in WAITING.rows(folders, op="outdated", run=None) if waiting.note)
        for waiting in (*marks, *WAITING.rows(folders, op="conflict", run=None)):
            for entry_id in {passage.id for passage in waiting.passages}:
                by_id.setdefault(entry_id, []).append(waiting)
        return by_id

    def _find(self, passage: StoredPassage) -> Located | None:
        """None once the entry has lost the quote, or has left its store."""
        found = self._view.located(lambda connection: rows_with_id(connection, passage.id))
        live = [(source, row) for source, row in found if not source.archived and not row.retired]
        quote = passage.quote
        if quote and not any(_holds(row, quote) for _, row in live):
            from memsearch.text.credentials import mask

            quote = mask(quote)
        return next(((source, row) for source, row in live if _holds(row, quote)), None)

    def _saying(self, evidence: str, source: Source, marked: Row) -> Iterator[Located]:
        """The entry that the evidence is quoted from, unless that is the marked one: in its project, or else global."""
        quote = evidence.rpartition(" ")[0] if evidence.endswith("…") else evidence
        if _holds(marked, quote):
            return
        project = source.at(marked.line).project
        found = [
            (other, row)
            for other, row in self._view.located(lambda connection: rows_with_words(connection, words(quote)))
            if not other.archived and (project is None or other.is_for(project, row.line)) and _holds(row, quote)
        ]

        def distance(located: Located) -> tuple[bool, ...]:
            other, row = located
            is_global = other.at(row.line).project is None
            return (
                is_global != (project is None),
                row.retired,
                other.is_provisional,
                other.path != source.path,
                bool(row.link),
            )

        yield from sorted(found, key=distance)[:1]


def _holds(row: Row, quote: str) -> bool:
    """By its words, so that wrapping or emphasis changes nothing. A quote inside a note does not count."""
    from memsearch.text.outdated import without_notes

    return not quote or f" {' '.join(words(quote))} " in f" {' '.join(words(without_notes(row.text)))} "


def _with_note(text: str, quote: str, note: str) -> str:
    from memsearch.text.credentials import mask

    note = mask(note.strip())
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text) if quote else None
    end = found.end() if found else len(text)
    return text if text[end:].lstrip().startswith(note) else f"{text[:end]} {note}{text[end:]}"


def _once(found: list[Located]) -> tuple[Located, ...]:
    return tuple({row.number: (source, row) for source, row in found}.values())
