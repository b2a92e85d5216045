"""The `keep` operation: copy a lasting decision or lesson from a session note into the project's memory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from memsearch.compare import RETAIN, compare
from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.junk import is_fit, is_placeholder
from memsearch.compare.novelty import says_all_of
from memsearch.compare.profiles import Weights, parts
from memsearch.consolidate import lifting
from memsearch.consolidate.dream.repeats import precedence
from memsearch.consolidate.dream.statements import RefusedEdits, Statement, group_id, group_id_by_path, statements_in
from memsearch.consolidate.operations import MustWait, Operation, Passage, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft
from memsearch.edits.writer import Destination, Writer, destination_for
from memsearch.notes.amend import copy_keys
from memsearch.notes.routing import bmad_store, project_destination
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry, fingerprint
from memsearch.parsing.fields import role
from memsearch.paths import is_inside, read_source
from memsearch.projects.identity import Project
from memsearch.stores.bmad import BMAD_FORMAT
from memsearch.stores.library import File, FileEntry
from memsearch.stores.sources import Source
from memsearch.stores.templates import NewEntry
from memsearch.stores.workspace import Survey
from memsearch.text.credentials import mask
from memsearch.text.escaping import one_line
from memsearch.text.markup import LIST_MARKER, listed_in

_DECISION = r"d[eé]cisi(?:ons?|ones|ões)|decided|entscheidung(?:en)?|决定|决策|決定(?:事項)?|결정"
_LESSON = r"lessons?|learn(?:ings?|ed|t)|gotchas?|pitfalls?|discovered (?:durable )?knowledge|教训|学び|교훈"
# The whole heading, or a label. "Machine learning" is a topic, and "Decisions to make" are none yet.
_MARKED = re.compile(
    rf"(?i)[\W\d]*(?:(?:key|main|important|technical|design|architecture|what (?:we|I)|今日|关键|重要|经验) ?)?"
    rf"(?:(?P<decision>{_DECISION})|{_LESSON})(?: (?:made|taken|learn(?:ed|t)))?(?:\W*$|\**[:：])"
)
# Signs of something lasting in a note that is not marked as such. They only bring it up for review.
_MAY_LAST = re.compile(
    r"(?i)\b(?:decided|chose|agreed|settled on|learn(?:ed|t)|findings?|discovered|turn(?:s|ed) out|root cause|because"
    r"|always|never)\b|决定|发现|決定|결정"
)
_DECIDING = re.compile(r"(?i)\b(?:decided|chose|agreed|settled on)\b")
_PASSING_HEADING = re.compile(
    r"(?i)\bnext\b|to-?do|\bopen\b|pending|follow-?up|question|blocker|\bfiles\b|this session|task tree|live resources"
)
# Another tool's own shortlist for its memory, which is that tool's to promote.
_STAGED = re.compile(r"(?im)^\W*(?:candidate:|status: *staged\b)")
_UNSETTLED = re.compile(r"(?i)^\W*(?:\[[ x]\]|to-?do\b)|\b(?:maybe|perhaps|not sure|unverified|today|tomorrow)\b|\?$")
_FEWEST_TERMS = 2
_LONGEST = 20
_LONGEST_MARK = 80
# Among the items for review, these follow the likely repeats.
_RANK = 0.3

# SWUST Code's own heading for this.
_HEADING = "Discovered durable knowledge"
_SOURCES_NAMED = 5


class Keeper:
    """Checks and drafts the copies of one run."""

    def __init__(self, snapshot: Snapshot, refusals: RefusedEdits) -> None:
        self._snapshot, self._refusals = snapshot, refusals
        self._writer: Writer | None = None
        self._archives = cache(self._read_archives)
        self._held: dict[str, set[str]] = {}

    def id_of(self, operation: Operation) -> str:
        note = _note_at(operation.passages[0])
        return group_id([_project(note).identity, "retained", note.entry.fingerprint])

    def keys(self, operation: Operation) -> list[str]:
        """Those under which its notes are remembered as copied. Another project may still copy the same words."""
        return [key for note in map(_note_at, operation.passages) for key in copy_keys(_project(note), note.entry)]

    def check(self, draft: Draft, operation: Operation) -> Operation:
        """Its `exposure` says where the copy would go, if more people could read it there."""
        notes = list(map(_note_at, operation.passages))
        project, first = _project(notes[0]), notes[0].entry
        if any(note.entry.private or note.entry.masked(note.entry.text) != note.entry.text for note in notes):
            raise Refused("it holds private text or a credential")
        ids = self.id_of(operation), group_id_by_path(project.key, ["retained", first.fingerprint])
        if operation.author != "person":
            keys, archived = set(self.keys(operation)), self._archives(project)
            if any(key in self._refusals.declined for key in ids) or any(map(self._refusals.bars, keys)):
                raise Refused("it was copied or refused before")
            if any(keys.intersection(copy_keys(project, e)) for file in archived for e in file.document.entries):
                raise Refused("it was in the project's memory before, and is now in its archive")
        if any(note.entry.fingerprint in self._held_by(project) for note in notes):
            raise Refused("the project's memory has it already")
        place, _ = self._copy(operation)
        if lock := self._snapshot.lock_on_place(place.source()):
            raise Refused(f"{place.path} cannot be edited, because {lock}")
        exposure = draft.gate.obstacle(operation.passages[0].place, place.source()) or ""
        return replace(operation, exposure=exposure, sure=operation.sure and not exposure)

    def add(self, draft: Draft, operation: Operation) -> Preview:
        if operation.author != "person" and lifting.loses_a_ban(operation.passages):
            raise MustWait("one session notes it under a warning, and another does not")
        if operation.author != "person" and lifting.may_be_forbidden(operation.passages[0]):
            raise MustWait("it may be forbidden by a warning that the copy would leave behind")
        self._writer = self._writer or Writer(draft)
        place, entry = self._copy(operation)
        if operation.author in ("judge", "agent") and not os.path.isdir(place.store.folder):
            raise MustWait(f"it would start a new store, {place.store.folder}, which the project's agent may not read")
        if obstacle := self._writer.obstacle(place, entry):
            raise MustWait(f"{place.path} cannot take it: {obstacle}")
        text, note = self._writer.render(place, entry), _note_at(operation.passages[0])
        step = draft.step(
            operation.id, operation.reason, quoting=operation.places, attended=operation.author == "person"
        )
        self._writer.append(step, place, entry)
        self._held_by(_project(note)).add(note.entry.fingerprint)
        return Preview(place.path, text)

    @cached_property
    def _survey(self) -> Survey:
        return self._snapshot.workspace.survey(everything=True)

    def _read_archives(self, project: Project) -> list[File]:
        """A pass reads no archives otherwise. What the user forgot must not come back from an old session."""
        own = (
            each for each in self._survey.sources if each.archived and each.project and each.project.key == project.key
        )
        contents = ((source, read_source(source.path)) for source in own)
        return [File(each, parse(each.path, data, each.split)) for each, data in contents if isinstance(data, bytes)]

    def _held_by(self, project: Project) -> set[str]:
        """The fingerprints of its memory, and of the notes that were copied into it."""
        if project.key not in self._held:
            files = (file for file in self._snapshot.by_project.get(project.key, ()) if not file.source.is_session_file)
            entries = (entry for file in files for entry in file.document.entries)
            self._held[project.key] = {part for e in entries for part in (e.fingerprint, *listed_in(e.marks, "of"))}
        return self._held[project.key]

    def _copy(self, operation: Operation) -> tuple[Destination, NewEntry]:
        """Where `add` would put the note, unless that is outside the roots of this pass, and what to write there."""
        notes, workspace = list(map(_note_at, operation.passages)), self._snapshot.workspace
        first, project = notes[0], _project(notes[0])
        place = project_destination(self._survey, project, self._snapshot.by_project.get(project.key, []), "note")
        if workspace.has_roots and not any(is_inside(place.path, root) for root in workspace.roots):
            place = Destination(bmad_store(project), place.name)
        guessed = "decision" if _DECIDING.search(first.entry.body) else "lesson"
        kind, section = next(filter(None, map(_marked_kind, notes)), guessed), None
        if place.store.layout.format is BMAD_FORMAT:
            place = destination_for(place.store, kind)
        else:
            section = _HEADING
        marks = {"retained": "", "seen": len({note.source.path for note in notes}), "of": first.entry.fingerprint}
        title, text = (operation.title, operation.text) if operation.is_attended else ("", "")
        said, fields = (text, {}) if text else _text_and_fields(first.entry, kind)
        if not text:
            context = [words for words in lifting.context_of(operation.passages[0]) if words != _own_title(first)]
            said = lifting.with_context(context, lifting.rebased(said, first.source.path, place.path))
            fields = {name: lifting.rebased(value, first.source.path, place.path) for name, value in fields.items()}
        fields |= {"Sources": _sources(notes)}
        return place, NewEntry(said, kind, title or _own_title(first), fields, marks=marks, section=section)

    def by_rules(self, files: Sequence[File]) -> Iterator[Operation]:
        """For the files of one project: what two sessions noted, memory lacks and nothing contradicts."""
        # The same file in a second checkout is still one session.
        sessions = {(_session_key(file), file.document.data): file for file in files if file.source.is_session_file}
        if len(sessions) < 2 or (project := files[0].source.project) is None:
            return
        noted = [note for key in sorted(sessions) for note in _notes_in(sessions[key]) if note.says_something]
        memory = [*(file for file in files if not file.source.is_session_file), *self._archives(project)]
        # What memory marks as superseded must not come back either.
        known = [one for file in memory for one in statements_in(file) if one.says_something or one.entry.retired]
        for notes, is_same in _recurring(noted, known):
            doubt = "" if is_same else ", in other words"
            doubt = doubt if any(map(_marked_kind, notes)) else ", but is not marked as a decision or a lesson"
            reason = f"it recurs in {len({note.source.path for note in notes})} session files{doubt}"
            yield Operation(op="keep", passages=tuple(map(_passage, notes)), reason=reason, sure=not doubt, rank=_RANK)


def _passage(note: Statement) -> Passage:
    holder = next(entry for entry in note.file.document.entries if entry.id == note.entry.id)
    return Passage(FileEntry(note.file, holder), "" if holder is note.entry else note.entry.text)


def _note_at(passage: Passage) -> Statement:
    """The passage as an entry of its own."""
    (file, holder), quote = passage
    if not file.source.is_session_file:
        raise Refused("only a passage of a session note can be kept")
    for part in _bullets_of(holder, file) if quote else ():
        if LIST_MARKER.sub("", quote, count=1) in (part.body, LIST_MARKER.sub("", part.text, count=1)):
            return Statement(file, part, ())
    if not quote or quote.split() == holder.body.split():
        return Statement(file, holder, ())
    above = (*holder.headings, holder.title) if holder.has_title else holder.headings
    words = lifting.lifted(passage)
    part = replace(holder, text=words, body=words, prose=words, fingerprint=fingerprint(quote), fields=())
    return Statement(file, replace(part, shape="paragraph", headings=above, kind=None), ())


def _project(note: Statement) -> Project:
    if note.source.project is None:
        raise Refused("that session belongs to no project")
    return note.source.project


def _session_key(file: File) -> tuple[str, str]:
    return os.path.basename(file.source.store.folder), file.source.relative


def _recurring(noted: list[Statement], known: list[Statement]) -> Iterator[tuple[list[Statement], bool]]:
    """Each group of notes, with the wording to copy first, and whether they are surely the same."""
    # Each wording is compared once, however many sessions repeat it.
    copies = defaultdict[str, list[Statement]](list)
    for note in noted:
        copies[note.entry.fingerprint].append(note)
    distinct = [notes[0] for notes in copies.values()]
    lasting = {notes[0] for notes in copies.values() if any(map(_may_last, notes))}
    matches, barred = _compared(distinct, known, lasting)
    for note in sorted((note for note in distinct if note in lasting), key=precedence):
        sure = [other for other, is_sure in matches[note].items() if is_sure]
        for group in ([note, *sure], [note, *matches[note]]):
            members = [copy for member in group for copy in copies[member.entry.fingerprint]]
            if len({member.source.path for member in members}) > 1 and barred.isdisjoint(group):
                barred.update([note, *matches[note]])
                yield members, len(group) == 1 + len(sure)


def _compared(
    noted: list[Statement], known: list[Statement], lasting: set[Statement]
) -> tuple[dict[Statement, dict[Statement, bool]], set[Statement]]:
    """Each note's repeats, with whether each is sure, and the notes that memory holds or that something contradicts."""
    both = noted + known
    weights = Weights(one.profile for one in both)
    matches, barred = defaultdict[Statement, dict[Statement, bool]](dict), set[Statement]()
    for one, other in candidate_pairs([each.profile for each in both]) if lasting else ():
        first, second = both[one], both[other]
        if first not in lasting and second not in lasting:
            continue
        # Every note is dated, so here another value is no next item of a series, and disputes the first.
        verdict = compare(replace(first.profile, date=None), second.profile, RETAIN, weights)
        if verdict.outcome == "conflict":
            barred.update((first, second))
        elif other >= len(noted):
            is_held = verdict.outcome != "unrelated" or says_all_of(second.profile.text, first.entry.body)
            barred.update([first] if is_held else [])
        elif verdict.outcome == "same" or (
            verdict.outcome == "unsure" and _marked_kind(first) and _marked_kind(second)
        ):
            matches[first][second] = matches[second][first] = verdict.outcome == "same"
    return matches, barred


def _notes_in(file: File) -> Iterator[Statement]:
    return statements_in(file, [part for entry in file.document.entries for part in _bullets_of(entry, file)])


def _bullets_of(entry: ParsedEntry, file: File) -> Sequence[ParsedEntry]:
    """A log's "## 09:30" is read as one entry, but each bullet under it is a statement of its own."""
    if entry.shape != "section":
        return [entry]
    # The blank lines keep the line numbers.
    below = "\n" * entry.line + entry.text.partition("\n")[2]
    found = parse(file.source.path, below.encode(errors="replace")).entries
    # The fields of one record stay together.
    if not any(part.shape == "bullet" and not part.fields for part in found) or (
        entry.fields and found[0].shape != "bullet"
    ):
        return [entry]
    above = (*entry.headings, entry.title)
    return [
        replace(part, id=entry.id, headings=above + part.headings, conflicted=entry.conflicted, private=entry.private)
        for part in found
    ]


def _may_last(note: Statement) -> bool:
    entry, heading = note.entry, _nearest_heading(note.entry)
    if not (_marked_kind(note) or _MAY_LAST.search(f"{heading}\n{entry.body}")) or _PASSING_HEADING.search(heading):
        return False
    if len(set(note.profile.terms)) < _FEWEST_TERMS or entry.text.count("\n") >= _LONGEST:
        return False
    is_unsettled = is_placeholder(entry.body) or _UNSETTLED.search(entry.body) or _STAGED.search(entry.body)
    return is_fit(entry) and not is_unsettled and not entry.private


def _marked_kind(note: Statement) -> str | None:
    """A decision or a lesson, if its writer said so, with a field, a label or a heading."""
    entry = note.entry
    if entry.kind in ("decision", "lesson"):
        return entry.kind
    marked = _MARKED.match(entry.body[:_LONGEST_MARK]) or _MARKED.match(_nearest_heading(entry)[:_LONGEST_MARK])
    return marked and ("decision" if marked["decision"] else "lesson")


def _nearest_heading(entry: ParsedEntry) -> str:
    return entry.title if entry.shape == "topic" else "".join(entry.headings[-1:])


def _text_and_fields(entry: ParsedEntry, kind: str) -> tuple[str, dict[str, str]]:
    """A format escapes the labels within a text, so they are handed to it as fields."""
    label = _MARKED.match(entry.body[:_LONGEST_MARK])
    fields = dict(parts(entry.body))
    if "" in fields or len(fields) < len(parts(entry.body)):
        return entry.body[label.end() if label and not lifting.warns(label[0]) else 0 :].lstrip("* ") or entry.body, {}
    main = next((name for name in (kind, "learning", "summary") if fields.get(name)), next(filter(fields.get, fields)))
    return lifting.with_context(lifting.telling_label(main), fields.pop(main)), {
        name.capitalize(): value for name, value in fields.items() if value and role(name) != "bookkeeping"
    }


def _own_title(note: Statement) -> str:
    """A note's heading may only say when it was written."""
    entry = note.entry
    is_named = entry.shape == "section" and entry.has_title and not re.match(r"\W*turn \d", entry.title)
    return entry.title if is_named else ""


def _sources(notes: Sequence[Statement]) -> str:
    names = sorted({_name(note.source) for note in notes})
    more = f" and {len(names) - _SOURCES_NAMED} more" if len(names) > _SOURCES_NAMED else ""
    return ", ".join(one_line(mask(name)) for name in names[:_SOURCES_NAMED]) + more


def _name(source: Source) -> str:
    """With its folder, and nothing that is true on this machine only."""
    return source.relative if "/" in source.relative else f"{os.path.basename(source.store.folder)}/{source.relative}"
