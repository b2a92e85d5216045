"""Copy the decisions and findings that recur in a project's sessions into its memory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memsearch.compare import RETAIN, compare
from memsearch.compare.advice import is_fit, is_placeholder
from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.novelty import says_all_of
from memsearch.compare.profiles import Weights
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, group_id
from memsearch.dream.grouping import precedence
from memsearch.dream.memos import Memo, is_statement, memos_of
from memsearch.dream.records import Choices
from memsearch.edits import Draft
from memsearch.formats.base import NewEntry
from memsearch.formats.catalog import BMAD, format_of
from memsearch.formats.places import Destination
from memsearch.formats.routing import bmad_store, project_destination
from memsearch.formats.writer import Writer
from memsearch.layouts.stores import Source
from memsearch.library import File
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.paths import is_inside
from memsearch.text.credentials import mask
from memsearch.text.escaping import one_line

_LASTING_HEADING = re.compile(
    r"(?i)d[eé]cisi|decided|discover|finding|learn|lesson|gotcha|pitfall|insight|root cause|and fixes|knowledge"
    r"|决定|决策|发现|教训|決定|学び|결정|교훈"
)
_PASSING_HEADING = re.compile(
    r"(?i)\bnext\b|to-?do|\bopen\b|pending|follow-?up|question|blocker|\bfiles\b|this session|task tree|live resources"
)
_LASTING_WORDS = re.compile(
    r"(?i)\b(?:decided|decision|chose|agreed|settled on|going with|switched to|learn(?:ed|t|ing)|lesson|gotcha|finding"
    r"|discovered|found that|turn(?:s|ed) out|root cause|caused by|because|always|never|must|requires|instead of"
    r"|prefer|avoid|needs(?! to)|rejects|cannot|can['’]t|do(?:es)?(?: not|n['’]t) (?:support|use|work)|^use"
    r"|only works|(?:fails|breaks|hangs|crashes) (?:if|when|unless|without))\b|决定|发现|必须|決定|결정"
)
_DECIDING = re.compile(r"(?i)d[eé]cisi|decided|\b(?:chose|agreed|settled on|going with)\b|决定|决策|決定|결정")
_UNSETTLED = re.compile(r"(?i)^\W*(?:\[[ x]\]|to-?do\b)|\b(?:maybe|perhaps|not sure|unverified|today|tomorrow)\b|\?$")
_FEWEST_TERMS = 2
_LONGEST = 20

# SWUST Code's own heading for this.
_HEADING = "Discovered durable knowledge"
_SOURCES_NAMED = 5


def retentions(project_key: str, files: Sequence[File], choices: Choices) -> Iterator[Finding]:
    """For the files of one project. The first memo of each finding has the wording to copy."""
    # The same file in a second checkout is still one session.
    sessions = {(_place(file), file.document.data): file for file in files if file.source.is_session_file}
    if len(sessions) > 1:
        lasting = [file for file in files if not file.source.is_session_file]
        for memos in _recurring(sorted(sessions.values(), key=lambda file: file.source.path), lasting, choices):
            reason = f"it recurs in {len({memo.source.path for memo in memos})} session files"
            yield Finding("retained", group_id(project_key, ["retained", memos[0].entry.fingerprint]), reason, memos)


def retention_key(memo: Memo) -> str:
    """What `Choices.retained` holds. Another project may still retain the same words."""
    return digest(memo.source.project.key if memo.source.project else "", memo.entry.fingerprint)


def is_decision(memo: Memo) -> bool:
    entry = memo.entry
    return entry.kind == "decision" or bool(_DECIDING.search(f"{_nearest_heading(entry)}\n{entry.body}"))


def _place(file: File) -> tuple[str, str]:
    return os.path.basename(file.source.store.folder), file.source.relative


def _recurring(sessions: Sequence[File], lasting: Sequence[File], choices: Choices) -> Iterator[tuple[Memo, ...]]:
    noted, known = list(_statements(sessions)), list(_statements(lasting))
    # Each wording is compared once, however many sessions repeat it.
    copies = defaultdict[str, list[Memo]](list)
    for memo in noted:
        copies[memo.entry.fingerprint].append(memo)
    distinct = [memos[0] for memos in copies.values()]
    durable = {memos[0] for memos in copies.values() if any(_is_durable(memo) for memo in memos)}
    stood_for = {part for memo in known for part in memo.entry.marks.get("of", "").split(",")}
    settled = stood_for | {memo.entry.fingerprint for memo in known}
    matches, barred = _compared(distinct, known, durable)
    barred.update(
        memo for memo in distinct if memo.entry.fingerprint in settled or retention_key(memo) in choices.retained
    )
    taken: set[Memo] = set()
    for memo in sorted((memo for memo in distinct if memo in durable), key=precedence):
        group = [memo, *matches[memo]]
        members = tuple(copy for member in group for copy in copies[member.entry.fingerprint])
        if barred.isdisjoint(group) and taken.isdisjoint(group) and len({m.source.path for m in members}) > 1:
            taken.update(group)
            yield members


def _compared(noted: list[Memo], known: list[Memo], durable: set[Memo]) -> tuple[dict[Memo, list[Memo]], set[Memo]]:
    """Each noted entry's repeats, and the noted entries that memory holds already or that something contradicts."""
    memos = noted + known
    weights = Weights(memo.profile for memo in memos)
    matches, barred = defaultdict[Memo, list[Memo]](list), set[Memo]()
    for one, other in candidate_pairs([memo.profile for memo in memos]) if durable else ():
        first, second = memos[one], memos[other]
        if first not in durable and second not in durable:
            continue
        outcome = compare(first.profile, second.profile, RETAIN, weights).outcome
        if outcome == "conflict":
            barred.update((first, second))
        elif other >= len(noted):
            barred.update(
                [first] if outcome != "unrelated" or says_all_of(second.profile.text, first.entry.body) else []
            )
        elif outcome == "same":
            matches[first].append(second)
            matches[second].append(first)
    return matches, barred


def _statements(files: Sequence[File]) -> Iterator[Memo]:
    for file in files:
        if file.source.is_session_file:
            entries = tuple(part for entry in file.document.entries for part in _bullets_of(entry, file))
            file = file._replace(document=replace(file.document, entries=entries))
        # What memory marks as superseded must not come back from an old session.
        keeps_retired = not file.source.is_session_file
        yield from (memo for memo in memos_of(file) if is_statement(memo) or (keeps_retired and memo.entry.retired))


def _bullets_of(entry: ParsedEntry, file: File) -> Sequence[ParsedEntry]:
    """A log's "## 09:30" is read as one entry, but each bullet under it is a statement of its own."""
    if entry.shape != "section" or entry.fields:
        return [entry]
    # The blank lines keep the line numbers.
    below = "\n" * entry.line + entry.text.partition("\n")[2]
    found = parse(file.source.path, below.encode(errors="replace")).entries
    if not any(part.shape == "bullet" for part in found):
        return [entry]
    above = (*entry.headings, entry.title)
    return [replace(part, id=entry.id, headings=above + part.headings, conflicted=entry.conflicted) for part in found]


def _is_durable(memo: Memo) -> bool:
    entry = memo.entry
    if len(set(memo.profile.terms)) < _FEWEST_TERMS or entry.text.count("\n") >= _LONGEST:
        return False
    if not is_fit(entry) or is_placeholder(entry.body) or _UNSETTLED.search(entry.body):
        return False
    heading = _nearest_heading(entry)
    if _PASSING_HEADING.search(heading):
        return False
    return bool(entry.kind or _LASTING_HEADING.search(heading) or _LASTING_WORDS.search(entry.body))


def _nearest_heading(entry: ParsedEntry) -> str:
    return entry.title if entry.shape == "topic" else "".join(entry.headings[-1:])


def draft_copies(writer: Writer, draft: Draft, coverage: Coverage, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Add a step for each finding that may be written, and give those."""
    for finding in findings:
        place, entry = copy_of(finding, coverage)
        if not coverage.lock_on_place(place.source()) and not writer.obstacle(place, entry):
            writer.append(draft.step(finding.id, finding.reason), place, entry)
            yield finding


def copy_of(finding: Finding, coverage: Coverage) -> tuple[Destination, NewEntry]:
    """Where `add` would put a note, unless that is outside the roots of this pass, and what to write there."""
    first, workspace = finding.memos[0], coverage.workspace
    project = first.source.project
    assert project
    place = project_destination(coverage.survey, project, coverage.projects[project.key], "note")
    if workspace.has_roots and not any(is_inside(place.path, root) for root in workspace.roots):
        place = Destination(bmad_store(project), place.name)
    kind, section = "decision" if any(map(is_decision, finding.memos)) else "lesson", None
    if format_of(place.store) is BMAD:
        place = BMAD.destination(place.store, kind)
    else:
        section = _HEADING
    marks = {"retained": "", "seen": len({memo.source.path for memo in finding.memos}), "of": first.entry.fingerprint}
    fields = {"Sources": _sources(finding)}
    return place, NewEntry(first.entry.body, kind, _own_title(first), fields, marks=marks, section=section)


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
