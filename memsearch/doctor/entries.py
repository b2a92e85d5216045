"""The entries themselves: too many, short of their template's fields, said twice, or too vague to act on."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from memsearch.doctor.findings import Finding, finding, listed
from memsearch.formats.catalog import format_of
from memsearch.formats.templates import AGENT_FIELDS, BMAD_FIELDS
from memsearch.library import File
from memsearch.parsing.entry import ParsedEntry
from memsearch.state import Waiting

# This many entries that lack the same fields show a habit, which one finding covers.
_HABIT = 3
_SHORTEST_REPEAT = 15
# Advice made only of these words names nothing to do, and nothing to do it to.
_EMPTY_WORDS = frozenset(
    """
    a about again all always an and anything at attention avoid aware bad be being better bit bug bugs care careful
    carefully cautious check close closely closer correctly diligent do doing don't double ensure error errors
    everything extra fix for future going good happen harder if improve in is issue issues it just keep less let make
    mind mindful mistake mistakes more much n/a need needed never next none not of on out pay please problem problems
    properly really remember repeat right should so something sometimes somewhere stuff sure take tbd that the thing
    things think this thorough thoroughly time to todo try twice unclear very vigilant was watch we well went when
    with work wrong
    """.split()  # noqa: SIM905
)


def too_many_entries(file: File) -> Iterator[Finding]:
    """Reported at the first entry past the limit."""
    entries = [entry for entry in file.document.entries if entry.shape in ("section", "bullet")]
    most = format_of(file.source.store).most_entries
    if most and len(entries) > most:
        message = f"holds {len(entries)} entries, and an agent is meant to read no more than {most}"
        fix = "run `memsearch dream` to merge repeats, and `memsearch forget ID` for what no longer holds"
        yield finding("too-many-entries", file.source.path, entries[most].line, message, fix)


def missing_fields(file: File) -> Iterator[Finding]:
    """Only entries that use their template are held to it, and only if they leave out the point of it."""
    lacking: dict[tuple[str, ...], list[ParsedEntry]] = defaultdict(list)
    for entry in file.document.entries:
        template = _template(file, entry)
        missing = tuple(name for name in template if not entry.field(name.lower()))
        # `add` writes only the main field unless it is given more, and any advice is enough to act on.
        if missing and not entry.advice and {field.name for field in entry.fields} != {"pattern"}:
            lacking[missing].append(entry)
    for missing, entries in lacking.items():
        is_habit = len(entries) >= _HABIT
        subject = f"this entry and {len(entries) - 1} more lack" if is_habit else "this entry lacks"
        fix = "add " + ", ".join(f"`- **{name}**: ...`" for name in missing)
        for entry in entries[:1] if is_habit else entries:
            yield finding("missing-fields", file.source.path, entry.line, f"{subject} {', '.join(missing)}", fix)


def repeats(files: Sequence[File], left_by_dream: Iterable[Waiting]) -> Iterator[Finding]:
    """One finding for each file that only people edit. Copies are found here, and rewordings come from dream."""
    places: dict[tuple[str, str, str], tuple[str, int]] = {}
    earlier: dict[tuple[str, int], tuple[str, int]] = {}
    for source, document in files:
        is_checked = not (source.editable or source.shelved or source.is_session_file or document.generated)
        first_lines: dict[tuple[str, str], int] = {}
        for entry in document.entries:
            places[source.path, entry.id, entry.fingerprint] = source.path, entry.line
            first = first_lines.setdefault((entry.key, entry.fingerprint), entry.line)
            if is_checked and first != entry.line and _is_statement(entry):
                earlier[source.path, entry.line] = source.path, first
    for item in left_by_dream:
        found = [places.get((passage.path, passage.id, passage.fingerprint)) for passage in item.passages]
        if all(found):
            original, *copies = sorted(set(filter(None, found)))
            earlier = dict.fromkeys(copies, original) | earlier
    for path, places_in_file in groupby(sorted(earlier), key=lambda place: place[0]):
        line, *more = (line for _, line in places_in_file)
        other_path, other_line = earlier[path, line]
        other = f"line {other_line}" if other_path == path else f"{os.path.basename(other_path)}:{other_line}"
        message = f"seems to repeat {other}" + (f"; more repeats are at lines {listed(more)}" if more else "")
        yield finding("repeat", path, line, message, "keep one of each; memsearch does not edit this file")


def _is_statement(entry: ParsedEntry) -> bool:
    """A short bullet, a step or a lead-in may well come twice under one heading."""
    is_step = entry.text[:1].isdigit() or entry.prose.endswith(":")
    return len(entry.prose.encode(errors="replace")) >= _SHORTEST_REPEAT and not is_step and not entry.retired


def vague_entries(file: File) -> Iterator[Finding]:
    for entry in file.document.entries:
        advice = _advice(entry) if file.source.kind_of(entry.kind) == "lesson" and not entry.retired else []
        if advice and all(map(_says_nothing, advice)):
            fix = f"say what to do differently next time, or run: memsearch forget {entry.id}"
            yield finding("vague-entry", file.source.path, entry.line, "gives no action that could be followed", fix)


def _advice(entry: ParsedEntry) -> list[str]:
    """The parts of a lesson that should say what to do."""
    if entry.shape == "bullet" and not entry.fields:
        return [entry.body]
    return list(filter(None, (entry.advice, entry.field("learning"))))


def _says_nothing(advice: str) -> bool:
    words = re.findall(r"n/a|[\w']+|`", advice.lower().replace("’", "'"))
    return _EMPTY_WORDS.issuperset(words)


def _template(file: File, entry: ParsedEntry) -> tuple[str, ...]:
    source, names = file.source, {field.name for field in entry.fields}
    if entry.shape not in ("section", "topic") or entry.retired or entry.marks.keys() & {"promoted", "retained"}:
        return ()
    if source.store.layout.format == "agent-memory":
        is_stamped = re.match(r"#+ \d{4}-\d\d-\d\dT\d\d:\d\d\S*\s*$", entry.text.partition("\n")[0])
        return AGENT_FIELDS if is_stamped or "pattern" in names else ()
    if source.store.layout.format == "bmad":
        template = BMAD_FIELDS.get(source.kind_of(None), ())
        # Any kind of note may have a context or a status, so those do not show that the template is in use.
        return template if (names - {"context", "status"}) & set(map(str.lower, template)) else ()
    return ()
