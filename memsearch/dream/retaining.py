"""Copy the decisions and lessons that recur in a project's sessions into its memory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memsearch.compare import RETAIN, compare
from memsearch.compare.advice import is_fit, is_placeholder
from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.novelty import says_all_of
from memsearch.compare.profiles import Weights, parts
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, former_id, group_id
from memsearch.dream.grouping import precedence
from memsearch.dream.memos import Memo, is_statement, memos_of
from memsearch.dream.records import Choices
from memsearch.dream.verdicts import Referee
from memsearch.formats.base import NewEntry
from memsearch.formats.catalog import BMAD, format_of
from memsearch.formats.places import Destination
from memsearch.formats.routing import bmad_store, project_destination
from memsearch.layouts.stores import Source
from memsearch.library import File
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.parsing.fields import role
from memsearch.paths import is_inside
from memsearch.text.credentials import mask
from memsearch.text.escaping import one_line
from memsearch.text.markup import listed_in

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


def retentions(files: Sequence[File], choices: Choices, referee: Referee) -> Iterator[Finding]:
    """For the files of one project. The first memo of each finding has the wording to copy."""
    # The same file in a second checkout is still one session.
    sessions = {(_place(file), file.document.data): file for file in files if file.source.is_session_file}
    project = files[0].source.project
    if len(sessions) < 2 or project is None:
        return
    noted = list(notes_in([sessions[place] for place in sorted(sessions)]))
    known = list(notes_in([file for file in files if not file.source.is_session_file]))
    for memos, is_sure in _recurring(noted, known, choices, referee):
        keys = ["retained", memos[0].entry.fingerprint]
        key, former = group_id([project.identity, *keys]), former_id(project.key, keys)
        if key in choices.declined or former in choices.declined:
            continue
        reason = f"it recurs in {len({memo.source.path for memo in memos})} session files"
        if not any(map(_marked_kind, memos)):
            yield Finding("review", key, f"{reason}, but is not marked as a decision or a lesson", memos, _RANK)
        elif is_sure:
            yield Finding("retained", key, reason, memos)
        else:
            yield Finding("review", key, f"{reason}, in other words", memos, _RANK)


def retention_keys(memo: Memo) -> list[str]:
    """What `Choices.retained` holds, and held in release 5d24cd6. Another project may still retain the same words."""
    project = memo.source.project
    names = (project.identity, project.key, *project.former_roots) if project else ("",)
    return [digest(name, memo.entry.fingerprint) for name in names]


def _place(file: File) -> tuple[str, str]:
    return os.path.basename(file.source.store.folder), file.source.relative


def _recurring(
    noted: list[Memo], known: list[Memo], choices: Choices, referee: Referee
) -> Iterator[tuple[tuple[Memo, ...], bool]]:
    """Each group of notes that memory lacks and nothing contradicts, and whether they are surely the same."""
    # Each wording is compared once, however many sessions repeat it.
    copies = defaultdict[str, list[Memo]](list)
    for memo in noted:
        copies[memo.entry.fingerprint].append(memo)
    distinct = [memos[0] for memos in copies.values()]
    lasting = {memos[0] for memos in copies.values() if any(map(_may_last, memos))}
    settled = {part for memo in known for part in (memo.entry.fingerprint, *listed_in(memo.entry.marks, "of"))}
    matches, barred = _compared(distinct, known, lasting, referee)
    for memo in sorted((memo for memo in distinct if memo in lasting), key=precedence):
        sure = [other for other, is_sure in matches[memo].items() if is_sure]
        for group in ([memo, *sure], [memo, *matches[memo]]):
            members = tuple(copy for member in group for copy in copies[member.entry.fingerprint])
            if len({member.source.path for member in members}) > 1 and barred.isdisjoint(group):
                barred.update([memo, *matches[memo]])
                keys = {key for member in group for key in (member.entry.fingerprint, *retention_keys(member))}
                if keys.isdisjoint(settled) and keys.isdisjoint(choices.retained):
                    yield members, len(group) == 1 + len(sure)


def _compared(
    noted: list[Memo], known: list[Memo], lasting: set[Memo], referee: Referee
) -> tuple[dict[Memo, dict[Memo, bool]], set[Memo]]:
    """Each note's repeats, with whether each is sure, and the notes that memory holds or that something contradicts."""
    memos = noted + known
    weights = Weights(memo.profile for memo in memos)
    matches, barred = defaultdict[Memo, dict[Memo, bool]](dict), set[Memo]()
    for one, other in candidate_pairs([memo.profile for memo in memos]) if lasting else ():
        first, second = memos[one], memos[other]
        if first not in lasting and second not in lasting:
            continue
        # Every note is dated, so here another value is no next item of a series, and disputes the first.
        verdict = compare(replace(first.profile, date=None), second.profile, RETAIN, weights)
        if verdict.outcome == "conflict":
            barred.update((first, second))
        elif other >= len(noted):
            is_held = verdict.outcome != "unrelated" or says_all_of(second.profile.text, first.entry.body)
            barred.update([first] if is_held else [])
        elif verdict.outcome == "same":
            matches[first][second] = matches[second][first] = True
        elif verdict.outcome == "unsure" and _marked_kind(first) and _marked_kind(second) and first.source.project:
            ruling = referee.ruling(first, second, verdict.likeness, first.source.project.key)
            if ruling and ruling.is_conflict:
                barred.update((first, second))
            elif not (ruling and ruling.is_apart):
                matches[first][second] = matches[second][first] = bool(ruling and ruling.is_same)
    return matches, barred


def notes_in(files: Sequence[File]) -> Iterator[Memo]:
    for file in files:
        if file.source.is_session_file:
            entries = tuple(part for entry in file.document.entries for part in _bullets_of(entry, file))
            notes = memos_of(file._replace(document=replace(file.document, entries=entries)))
            yield from (replace(note, file=file) for note in notes if is_statement(note))
        else:
            # What memory marks as superseded must not come back from an old session.
            yield from (memo for memo in memos_of(file) if is_statement(memo) or memo.entry.retired)


def holder_of(note: Memo) -> ParsedEntry:
    """The entry that the note is, or is one bullet of."""
    return next(entry for entry in note.file.document.entries if entry.id == note.entry.id)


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


def _may_last(memo: Memo) -> bool:
    entry, heading = memo.entry, _nearest_heading(memo.entry)
    if not (_marked_kind(memo) or _MAY_LAST.search(f"{heading}\n{entry.body}")) or _PASSING_HEADING.search(heading):
        return False
    if len(set(memo.profile.terms)) < _FEWEST_TERMS or entry.text.count("\n") >= _LONGEST:
        return False
    is_unsettled = is_placeholder(entry.body) or _UNSETTLED.search(entry.body) or _STAGED.search(entry.body)
    return is_fit(entry) and not is_unsettled and not entry.private


def _marked_kind(memo: Memo) -> str | None:
    """A decision or a lesson, if its writer said so, with a field, a label or a heading."""
    entry = memo.entry
    if entry.kind in ("decision", "lesson"):
        return entry.kind
    marked = _MARKED.match(entry.body[:_LONGEST_MARK]) or _MARKED.match(_nearest_heading(entry)[:_LONGEST_MARK])
    return marked and ("decision" if marked["decision"] else "lesson")


def _nearest_heading(entry: ParsedEntry) -> str:
    return entry.title if entry.shape == "topic" else "".join(entry.headings[-1:])


def copy_of(finding: Finding, coverage: Coverage, text: str | None = None) -> tuple[Destination, NewEntry]:
    """Where `add` would put a note, unless that is outside the roots of this pass, and what to write there."""
    first, workspace = finding.memos[0], coverage.workspace
    project = first.source.project
    assert project, "only a project's sessions are compared"
    place = project_destination(coverage.survey, project, coverage.projects[project.key], "note")
    if workspace.has_roots and not any(is_inside(place.path, root) for root in workspace.roots):
        place = Destination(bmad_store(project), place.name)
    guessed = "decision" if _DECIDING.search(first.entry.body) else "lesson"
    kind, section = next(filter(None, map(_marked_kind, finding.memos)), guessed), None
    if format_of(place.store) is BMAD:
        place = BMAD.destination(place.store, kind)
    else:
        section = _HEADING
    marks = {"retained": "", "seen": len({memo.source.path for memo in finding.memos}), "of": first.entry.fingerprint}
    said, fields = (text, {}) if text else _text_and_fields(first.entry, kind)
    return place, NewEntry(
        said, kind, _own_title(first), fields | {"Sources": _sources(finding)}, marks=marks, section=section
    )


def _text_and_fields(entry: ParsedEntry, kind: str) -> tuple[str, dict[str, str]]:
    """A format escapes the labels within a text, so they are handed to it as fields."""
    label = _MARKED.match(entry.body[:_LONGEST_MARK])
    fields = dict(parts(entry.body))
    if "" in fields or len(fields) < len(parts(entry.body)):
        return entry.body[label.end() if label else 0 :].lstrip("* ") or entry.body, {}
    main = next((name for name in (kind, "learning", "summary") if fields.get(name)), next(filter(fields.get, fields)))
    return fields.pop(main), {
        name.capitalize(): value for name, value in fields.items() if value and role(name) != "bookkeeping"
    }


def _own_title(memo: Memo) -> str:
    """A note's heading may only say when it was written."""
    entry = memo.entry
    return (
        entry.title if entry.shape == "section" and entry.has_title and not re.match(r"\W*turn \d", entry.title) else ""
    )


def _sources(finding: Finding) -> str:
    names = sorted({_name(memo.source) for memo in finding.memos})
    more = f" and {len(names) - _SOURCES_NAMED} more" if len(names) > _SOURCES_NAMED else ""
    return ", ".join(one_line(mask(name)) for name in names[:_SOURCES_NAMED]) + more


def _name(source: Source) -> str:
    """With its folder, and nothing that is true on this machine only."""
    return source.relative if "/" in source.relative else f"{os.path.basename(source.store.folder)}/{source.relative}"
