"""`doctor`: run every check on the files that it suits."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple
from urllib.parse import unquote

from memsearch.consolidate.staleness import stale_references
from memsearch.health.findings import Finding, failures, finding, listed, reading_findings, recent_runs, stale_finding
from memsearch.parsing.blocks import outline
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside, lineage
from memsearch.state import WAITING, Waiting
from memsearch.stores.format import LoadLimit, Usage
from memsearch.stores.formats import format_of, load_limit
from memsearch.stores.library import File, Library, load_library
from memsearch.stores.sources import resolve_import
from memsearch.stores.templates import AGENT_FIELDS, BMAD_FIELDS
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import private_spans, secrets
from memsearch.text.markup import CODE_SPAN, LINK


@dataclass(frozen=True, kw_only=True)
class DoctorReport:
    """Errors come first, and then each file's findings in order."""

    files: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]


def doctor(workspace: Workspace, *, everything: bool = False) -> DoctorReport:
    folders = workspace.folders
    # With roots, the result is the same on every machine.
    of_the_night = () if workspace.has_roots else failures(folders, recent_runs(folders))
    return checked(workspace, load_library(workspace, everything=everything), of_the_night)


def checked(workspace: Workspace, library: Library, of_the_night: Iterable[Finding]) -> DoctorReport:
    findings = {
        *_check_library(library, WAITING.rows(workspace.folders, op="merge", by_hand=True, run=None)),
        *map(stale_finding, stale_references(library.files)),
        *of_the_night,
    }
    errors = sum(finding.severity == "error" for finding in findings)
    return DoctorReport(
        files=len({file.source.path for file in library.files}),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(sorted(findings, key=lambda f: (f.severity != "error", f.path, f.line, f.code, f.message))),
    )


def _check_library(library: Library, left_by_dream: Iterable[Waiting]) -> Iterator[Finding]:
    """The checks that need no git. A file that two projects reach may give the same finding twice."""
    yield from reading_findings(library.problems)
    yield from import_cycles(import_graph(library.files))
    yield from case_twins(library.files)
    yield from repeats(library.files, left_by_dream)
    for load in loads(library.files):
        yield from load.findings()
    for store in editable_stores(library.files):
        yield from index_findings(store)
    for file in library.files:
        yield from credentials(file)
        # Archives are history, and a program's output is not the user's to mend.
        if file.source.shelved or file.document.generated:
            continue
        yield from unclosed_fences(file)
        yield from unclosed_private(file)
        yield from mixed_encodings(file)
        if file.source.editable:
            for check in (too_many_entries, missing_fields, vague_entries):
                yield from check(file)


# FOLDED The entries themselves: too many, short of their template's fields, said twice, or too vague to act on.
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


# FOLDED Checks that suit any file: load limits, import cycles, credentials, damage, and names that differ only in case.
# For each file, the files that it imports and the line that does so.
Graph = dict[str, dict[str, int]]


class Load(NamedTuple):
    """A file of which an agent loads only so much. `earlier` is what other files have used of the same limit."""

    file: File
    limit: LoadLimit
    earlier: int = 0

    @property
    def usage(self) -> Usage:
        usage = self.limit.usage(self.file.document.text.lines)
        return usage._replace(used=usage.used + self.earlier)

    def findings(self) -> Iterator[Finding]:
        """Reported at the first line that the agent does not load."""
        limit = self.limit
        if unloaded := limit._replace(size=limit.size - self.earlier).unloaded(self.file.document.text.lines):
            shared = f", of which the files before this one take {self.earlier:,}" if self.earlier else ""
            message = f"{limit}{shared}, so it never sees the lines from here on"
            fix = "move details into other files, and keep one short line here for each"
            yield finding("load-limit", self.file.source.path, unloaded[0], message, fix)


def loads(files: Iterable[File]) -> Iterator[Load]:
    """Codex has one limit for its global file and the AGENTS.md of each folder from the project's root down."""
    by_folder: dict[str, Load] = {}
    for file in files:
        source = file.source
        limit = load_limit(source)
        if limit and limit.agent == "Codex":
            folder = source.store.folder if source.project else ""
            # An override hides the AGENTS.md beside it.
            if folder not in by_folder or "override" in source.relative.lower():
                by_folder[folder] = Load(file, limit)
        elif limit:
            yield Load(file, limit)
    sizes = {folder: load.usage.used for folder, load in by_folder.items()}
    for folder, load in by_folder.items():
        project = load.file.source.project
        before = ["", *(above for above in lineage(folder)[1:] if is_inside(above, project.root))] if project else []
        yield load._replace(earlier=sum(sizes.get(above, 0) for above in before))


def import_graph(files: Sequence[File]) -> Graph:
    graph: Graph = {}
    for source, document in files:
        for line, target, _ in document.imports:
            if path := resolve_import(source, target):
                graph.setdefault(source.path, {}).setdefault(path, line)
    return graph


def import_cycles(graph: Graph) -> Iterator[Finding]:
    """Each cycle is reported once, at the import that closes it."""
    visited: set[str] = set()
    for start in graph:
        trail = {} if start in visited else {start: iter(graph[start].items())}
        visited.add(start)
        while trail:
            importer = next(reversed(trail))
            target, line = next(trail[importer], (None, 0))
            if target is None:
                del trail[importer]
            elif target in trail:
                paths = [*trail, target]
                cycle = " -> ".join(map(os.path.basename, paths[paths.index(target) :]))
                yield finding("import-cycle", importer, line, f"imports form a cycle: {cycle}", "remove this import")
            elif target not in visited:
                visited.add(target)
                trail[target] = iter(graph.get(target, {}).items())


def credentials(file: File) -> Iterator[Finding]:
    """One finding for each line on which a secret starts."""
    lines = file.document.text.lines
    text, line_starts = "\n".join(lines), list(accumulate((len(line) + 1 for line in lines), initial=0))
    looks_live: dict[int, bool] = {}
    for secret in secrets(text):
        number = bisect_right(line_starts, secret.end - len(text[secret.start : secret.end].lstrip()))
        looks_live[number] = looks_live.get(number, False) or secret.looks_live
    entries = file.document.entries
    for number, is_live in looks_live.items():
        entry = entries[bisect_right(entries, number, key=lambda entry: entry.line) - 1] if entries else None
        may_purge = entry and entry.line <= number <= entry.end_line and file.source.store.layout.editable
        purge = f", or run: memsearch forget {entry.id} --purge" if entry and may_purge else ""
        if is_live:
            message, fix = "looks like a live credential", f"revoke it, then delete it from this line{purge}"
        else:
            message, fix = "may be a credential, so results mask it", f"if it is real, delete it from this line{purge}"
        yield finding("credential", file.source.path, number, message, fix, is_doubtful=not is_live)


def unclosed_fences(file: File) -> Iterator[Finding]:
    for index in file.document.unclosed_fences:
        message = "this code fence is never closed, so an agent may read what follows as code"
        yield finding("unclosed-fence", file.source.path, index + 1, message, "close it where the code ends")


def unclosed_private(file: File) -> Iterator[Finding]:
    lines = file.document.text.lines
    # A closed span never reaches the added line.
    text = "\n".join([*lines, ""])
    for start, end in private_spans(text):
        if end == len(text):
            message = "this <private> tag is never closed, so the rest of the file is kept from agents"
            yield finding(
                "unclosed-private", file.source.path, text.count("\n", 0, start) + 1, message, "add </private>"
            )


def mixed_encodings(file: File) -> Iterator[Finding]:
    """A file is read in one encoding, so what another tool appended in another comes out garbled."""
    text, data = file.document.text, file.document.data
    if text.encoding.startswith("utf-") and not any("\ufffd" in line for line in text.lines):
        return
    is_utf8 = {n: _is_utf8(line) for n, line in enumerate(data.splitlines(), 1) if not line.isascii()}
    if any(is_utf8.values()) and not all(is_utf8.values()) and not text.encoding.startswith(("utf-16", "utf-32")):
        number = next(number for number, is_valid in is_utf8.items() if not is_valid)
        message = "this line is not in UTF-8 and others are, so some of the text is misread"
        yield finding(
            "mixed-encodings", file.source.path, number, message, "open the file as UTF-8, and retype this line"
        )


def _is_utf8(line: bytes) -> bool:
    return line.decode("utf-8", "ignore").encode() == line


def case_twins(files: Sequence[File]) -> Iterator[Finding]:
    """Twin folders are reported once, not again for each pair of files in them."""
    spellings: dict[tuple[str, str], dict[str, str]] = {}
    for source, _ in files:
        top = source.project.root if source.project and not source.store.in_home else source.store.folder
        for path in lineage(source.path):
            if path == top or not is_inside(path, top):
                break
            folder, name = os.path.split(path)
            spellings.setdefault((folder, name.lower()), {}).setdefault(name, source.path)
    for (folder, _), first_files in spellings.items():
        *others, kept = sorted(first_files)
        for name in others:
            if not _is_one_file(os.path.join(folder, name), os.path.join(folder, kept)):
                message = f"{name} and {kept} differ only in case, so they collide on macOS and Windows"
                fix = f"move what {name} holds into {kept}, then remove {name}"
                yield finding("case-twins", first_files[name], 1, message, fix)


def _is_one_file(first: str, second: str) -> bool:
    """On a disk that ignores case, an import may spell a name either way."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


# FOLDED MEMORY.md files: links that lead nowhere, and facts that nothing leads to.
_NOT_LOCAL = re.compile(r"^(?:[A-Za-z][\w+.-]+:|//|\\\\)|\0")
_NAME_START = re.compile(r"(?<![\w.-])\S")


def is_index(file: File) -> bool:
    return os.path.basename(file.source.relative).lower() == "memory.md"


def editable_stores(files: Iterable[File]) -> list[list[File]]:
    """The live files of each store that keeps an index which memsearch understands."""
    stores = defaultdict[tuple[str, str], dict[str, File]](dict)
    for file in files:
        source = file.source
        if source.store.layout.editable and not (source.importer or source.shelved or file.document.generated):
            stores[source.store.layout.name, source.store.folder][source.path] = file
    return [list(store.values()) for store in stores.values()]


def index_findings(store: Sequence[File]) -> Iterator[Finding]:
    for index in filter(is_index, store):
        for line, target in dead_links(index):
            fix = "correct the link, or delete the line"
            yield finding("dead-link", index.source.path, line, f"links to {target}, which does not exist", fix)
    if unlisted := unlisted_facts(store):
        first, *others = (fact.source for fact in unlisted)
        more = f", nor {len(others)} more: {listed([source.relative for source in others])}" if others else ""
        message = f"MEMORY.md does not list this fact{more}"
        yield finding("unlisted-fact", first.path, 1, message, "link to each from MEMORY.md, or delete its file")


def dead_links(index: File) -> Iterator[tuple[int, str]]:
    """The line and the target of each."""
    source = index.source
    folders = [os.path.dirname(source.path), source.store.folder, *([source.project.root] if source.project else [])]
    for line, target in _links(index):
        if not any(os.path.exists(os.path.join(folder, os.path.expanduser(target))) for folder in folders):
            yield line, target


def main_index(store: Sequence[File]) -> File | None:
    return next((file for file in store if file.source.is_main_index), None)


def unlisted_facts(store: Sequence[File]) -> list[File]:
    """Claude Code finds a fact only through the index. Other tools may keep none, or use it for something else."""
    index, facts = main_index(store), list(filter(_is_fact, store))
    out_of_reach = _out_of_reach(index, store) if index else {fact.source.path for fact in facts}
    unlisted = [fact for fact in facts if fact.source.path in out_of_reach]
    return unlisted if format_of(store[0].source.store).needs_index or len(unlisted) < len(facts) else []


def _is_fact(file: File) -> bool:
    is_fact = any(entry.kind == "fact" and not entry.retired for entry in file.document.entries)
    return is_fact and not file.source.is_session_file


def _out_of_reach(index: File, files: Sequence[File]) -> set[str]:
    """The files that the index does not name, directly or through other files that are not facts."""
    by_name = defaultdict[str, list[File]](list)
    for file in files:
        name = os.path.basename(file.source.relative)
        by_name[name].append(file)
        by_name[os.path.splitext(name)[0]].append(file)
    lengths, reached, unread = set(map(len, by_name)), {index.source.path}, [index]
    while unread:
        text = unquote("\n".join(unread.pop().document.text.lines)).replace("\\ ", " ")
        # A name may hold spaces, so every length is tried wherever one could start.
        for start in (place.start() for place in _NAME_START.finditer(text)):
            for end in (start + length for length in lengths if text[start : start + length] in by_name):
                for file in by_name[text[start:end]]:
                    if file.source.path not in reached and _names_file(text, start, end, file):
                        reached.add(file.source.path)
                        unread += [] if _is_fact(file) else [file]
    return {file.source.path for file in files} - reached


def _names_file(text: str, start: int, end: int, file: File) -> bool:
    """Without its extension, a name counts only as `[[name]]`, `@name` or the end of a path."""
    is_whole = text[start:end] == os.path.basename(file.source.relative)
    return is_whole or (text[start - 1 : start] in ("[", "@", "/") and text[end : end + 1].strip() in ("", "]"))


def _links(index: File) -> Iterator[tuple[int, str]]:
    """Each link to a local Markdown file, outside code and comments, with its line."""
    document = index.document
    page = outline(document.text.lines, document.header.length)
    indexed = {entry.line: entry.link for entry in document.entries if entry.link}
    for number, line in enumerate(page.visible):
        links = () if number in page.code else LINK.finditer(CODE_SPAN.sub("", line))
        targets = [unquote(link["target"].strip("<>").partition("#")[0]) for link in links]
        for target in dict.fromkeys([indexed.get(number + 1, ""), *targets]):
            if target.lower().endswith(".md") and not _NOT_LOCAL.search(target):
                yield number + 1, target
