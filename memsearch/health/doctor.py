"""`doctor`: the checks that find what is wrong with memory.

To add one, write a function that takes an `Inspected` and yields `finding`s, name it in `CHECKS`, and give its code a
row in the manual. It is a warning unless its code is in `ERRORS`.
"""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple
from urllib.parse import unquote

from memsearch.config import Folders
from memsearch.consolidate.staleness import stale_references
from memsearch.errors import Problem
from memsearch.health.status import Morning
from memsearch.parsing.blocks import outline
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside, lineage
from memsearch.state import WAITING
from memsearch.stores import LoadLimit
from memsearch.stores.bmad import BMAD_FORMAT
from memsearch.stores.layouts import AGENT_MEMORY, load_limit
from memsearch.stores.library import File, Library, load_library
from memsearch.stores.sources import resolve_import
from memsearch.stores.templates import AGENT_FIELDS, BMAD_FIELDS
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask, private_spans, secrets
from memsearch.text.markup import CODE_SPAN, LINK

# An error means that memory is being lost or leaked, and makes `doctor` exit with 1.
ERRORS = frozenset({"broken-link", "conflict-markers", "credential", "dead-link", "missing-import", "unreadable"})

_MOST_LISTED = 8
_LONGEST_CYCLE = 200
_NOT_LOCAL = re.compile(r"^(?:[A-Za-z][\w+.-]+:|//|\\\\)|\0")
_NAME_START = re.compile(r"(?<![\w.-])\S")
_FIXES = {
    "ambiguous-store": "rename one of the folders, or set autoMemoryDirectory in its .claude/settings.local.json",
    "broken-link": "restore its target, or delete the link",
    "conflict-markers": "finish the merge: keep what is right from each side, and delete the markers",
    "front-matter": "put quotes around values that hold a colon or start with a symbol",
    "import-depth": "import it from a file nearer the top",
    "missing-import": "correct the path, or put it in backticks if it is not meant as an import",
    "skipped": "split the file, or name it under `exclude` in the config",
    "unreadable": "check its permissions",
    "unreadable-folder": "check its permissions, and that its disk is mounted",
}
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


@dataclass(frozen=True)
class Finding:
    """Make one with `finding`, which masks credentials."""

    code: str
    severity: str
    path: str
    line: int
    message: str
    fix: str


@dataclass(frozen=True)
class DoctorReport:
    """Errors come first, and then each file's findings in order."""

    files: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]


class Inspected(NamedTuple):
    """What a check is given. A file that two projects reach comes twice, and equal findings are reported once."""

    files: list[File]
    live: list[File]
    """Without archives, which are history, and generated files, which are not the user's to mend."""
    editable: list[File]
    """The live files that dream may edit."""
    problems: list[Problem]
    """Met while reading the files, or by last night's run."""
    folders: Folders


def doctor(workspace: Workspace, *, everything: bool = False) -> DoctorReport:
    # With roots, the result is the same on every machine.
    failures = [] if workspace.has_roots else Morning(workspace.folders).failures
    return run_checks(workspace.folders, load_library(workspace, everything=everything), failures)


def run_checks(folders: Folders, library: Library, failures: Iterable[Problem]) -> DoctorReport:
    live = [file for file in library.files if not (file.source.shelved or file.document.generated)]
    editable = [file for file in live if file.source.editable]
    memory = Inspected(library.files, live, editable, [*library.problems, *failures], folders)
    found = {each for check in CHECKS for each in check(memory)}
    findings = sorted(found, key=lambda f: (f.severity != "error", f.path, f.line, f.code, f.message))
    errors = sum(each.severity == "error" for each in findings)
    return DoctorReport(len({file.source.path for file in library.files}), errors, len(found) - errors, tuple(findings))


def finding(code: str, path: str, line: int, message: str, fix: str, *, is_doubtful: bool = False) -> Finding:
    """A doubtful finding is only a warning, whatever its code."""
    severity = "error" if code in ERRORS and not is_doubtful else "warning"
    return Finding(code, severity, path, line, mask(message), mask(fix))


def known_problems(memory: Inspected) -> Iterator[Finding]:
    for problem in memory.problems:
        code, message, is_cursor_rule = problem.code, problem.message, problem.path.endswith(".mdc")
        if code == "front-matter":
            # Cursor writes `globs: *.ts` itself, and does not read its headers as YAML.
            if is_cursor_rule:
                continue
            # The parser's own words may quote a value, and that may be a password.
            message = "front matter is not valid YAML, so other tools may ignore it"
        # In Cursor an `@name` is also a way to mention a file, wherever it is.
        is_doubtful = is_cursor_rule and code == "missing-import"
        fix = problem.remedy or _FIXES.get(code, "")
        yield finding(code, problem.path, problem.line or 1, message, fix, is_doubtful=is_doubtful)


def stale_entries(memory: Inspected) -> Iterator[Finding]:
    for found in stale_references(memory.files):
        fix = f"write {found.correction}" if found.correction else "correct the entry, or delete what no longer holds"
        yield finding("stale-reference", found.file.source.path, found.reference.line, found.message, fix)


def too_many_entries(memory: Inspected) -> Iterator[Finding]:
    """Reported at the first entry past the limit."""
    for source, document in memory.editable:
        entries = [entry for entry in document.entries if entry.shape in ("section", "bullet")]
        most = source.store.layout.format.most_entries
        if most and len(entries) > most:
            message = f"holds {len(entries)} entries, and an agent is meant to read no more than {most}"
            fix = "run `memsearch dream` to merge repeats, and `memsearch forget ID` for what no longer holds"
            yield finding("too-many-entries", source.path, entries[most].line, message, fix)


def missing_fields(memory: Inspected) -> Iterator[Finding]:
    """Only entries that use their template are held to it, and only if they leave out its main field."""
    lacking: dict[tuple[str, tuple[str, ...]], set[int]] = defaultdict(set)
    for file in memory.editable:
        for entry in file.document.entries:
            missing = tuple(name for name in _template(file, entry) if not entry.field(name.lower()))
            # `add` writes only the main field unless it is given more, and any advice is enough to act on.
            if missing and not entry.advice and {field.name for field in entry.fields} != {"pattern"}:
                lacking[file.source.path, missing].add(entry.line)
    for (path, missing), lines in lacking.items():
        is_habit = len(lines) >= _HABIT
        subject = f"this entry and {len(lines) - 1} more lack" if is_habit else "this entry lacks"
        fix = "add " + ", ".join(f"`- **{name}**: ...`" for name in missing)
        for line in [min(lines)] if is_habit else lines:
            yield finding("missing-fields", path, line, f"{subject} {', '.join(missing)}", fix)


def repeats(memory: Inspected) -> Iterator[Finding]:
    """One finding for each file that only people edit. Copies are found here, and rewordings come from dream."""
    places: dict[tuple[str, str, str], tuple[str, int]] = {}
    earlier: dict[tuple[str, int], tuple[str, int]] = {}
    for source, document in memory.files:
        is_checked = not (source.editable or source.shelved or source.is_session_file or document.generated)
        first_lines: dict[tuple[str, str], int] = {}
        for entry in document.entries:
            places[source.path, entry.id, entry.fingerprint] = source.path, entry.line
            first = first_lines.setdefault((entry.key, entry.fingerprint), entry.line)
            if is_checked and first != entry.line and _is_statement(entry):
                earlier[source.path, entry.line] = source.path, first
    for item in WAITING.rows(memory.folders, op="merge", by_hand=True, run=None):
        found = [places.get((passage.path, passage.id, passage.fingerprint)) for passage in item.passages]
        if all(found):
            original, *copies = sorted(set(filter(None, found)))
            earlier = dict.fromkeys(copies, original) | earlier
    for path, places_in_file in groupby(sorted(earlier), key=lambda place: place[0]):
        line, *more = (line for _, line in places_in_file)
        other_path, other_line = earlier[path, line]
        other = f"line {other_line}" if other_path == path else f"{os.path.basename(other_path)}:{other_line}"
        message = f"seems to repeat {other}" + (f"; more repeats are at lines {_listed(more)}" if more else "")
        yield finding("repeat", path, line, message, "keep one of each; memsearch does not edit this file")


def vague_entries(memory: Inspected) -> Iterator[Finding]:
    for source, document in memory.editable:
        for entry in document.entries:
            if source.kind_of(entry.kind) == "lesson" and not entry.retired and _is_vague(entry):
                fix = f"say what to do differently next time, or run: memsearch forget {entry.id}"
                yield finding("vague-entry", source.path, entry.line, "gives no action that could be followed", fix)


def past_load_limits(memory: Inspected) -> Iterator[Finding]:
    """Reported at the first line that the agent does not load."""
    for file, limit, earlier in loads(memory.files):
        if unloaded := limit.unloaded(file.document.text.lines, earlier):
            shared = f", of which the files before this one take {earlier:,}" if earlier else ""
            message = f"{limit}{shared}, so it never sees the lines from here on"
            fix = "move details into other files, and keep one short line here for each"
            yield finding("load-limit", file.source.path, unloaded[0], message, fix)


def import_cycles(memory: Inspected) -> Iterator[Finding]:
    """Each cycle is reported once, at the import that closes it."""
    graph: dict[str, dict[str, int]] = {}
    for source, document in memory.files:
        for line, target, _ in document.imports:
            if path := resolve_import(source, target):
                graph.setdefault(source.path, {}).setdefault(path, line)
    visited: set[str] = set()

    def follow(trail: list[str]) -> Iterator[Finding]:
        visited.add(trail[-1])
        for target, line in graph.get(trail[-1], {}).items():
            if target in trail:
                cycle = " -> ".join(map(os.path.basename, [*trail[trail.index(target) :], target]))
                yield finding("import-cycle", trail[-1], line, f"imports form a cycle: {cycle}", "remove this import")
            elif target not in visited and len(trail) < _LONGEST_CYCLE:
                yield from follow([*trail, target])

    return (found for start in graph if start not in visited for found in follow([start]))


def credentials(memory: Inspected) -> Iterator[Finding]:
    """One finding for each line on which a secret starts."""
    for source, document in memory.files:
        text, entries = "\n".join(document.text.lines), document.entries
        line_starts = list(accumulate((len(line) + 1 for line in document.text.lines), initial=0))
        looks_live: dict[int, bool] = {}
        for secret in secrets(text):
            number = bisect_right(line_starts, secret.end - len(text[secret.start : secret.end].lstrip()))
            looks_live[number] = looks_live.get(number, False) or secret.looks_live
        for number, is_live in looks_live.items():
            entry = entries[bisect_right(entries, number, key=lambda entry: entry.line) - 1] if entries else None
            message = "looks like a live credential" if is_live else "may be a credential, so results mask it"
            fix = f"{'revoke it, then' if is_live else 'if it is real,'} delete it from this line"
            if entry and entry.line <= number <= entry.end_line and source.store.layout.editable:
                fix += f", or run: memsearch forget {entry.id} --purge"
            yield finding("credential", source.path, number, message, fix, is_doubtful=not is_live)


def unclosed_fences(memory: Inspected) -> Iterator[Finding]:
    message = "this code fence is never closed, so an agent may read what follows as code"
    for source, document in memory.live:
        for index in document.unclosed_fences:
            yield finding("unclosed-fence", source.path, index + 1, message, "close it where the code ends")


def unclosed_private(memory: Inspected) -> Iterator[Finding]:
    message = "this <private> tag is never closed, so the rest of the file is kept from agents"
    for source, document in memory.live:
        # A closed span never reaches the added line.
        text = "\n".join([*document.text.lines, ""])
        for start, end in private_spans(text):
            if end == len(text):
                yield finding(
                    "unclosed-private", source.path, text.count("\n", 0, start) + 1, message, "add </private>"
                )


def mixed_encodings(memory: Inspected) -> Iterator[Finding]:
    """A file is read in one encoding, so what another tool appended in another comes out garbled."""
    message = "this line is not in UTF-8 and others are, so some of the text is misread"
    for source, document in memory.live:
        lines = {number: line for number, line in enumerate(document.data.splitlines(), 1) if not line.isascii()}
        invalid = [number for number, line in lines.items() if line.decode("utf-8", "ignore").encode() != line]
        if 0 < len(invalid) < len(lines) and not document.text.encoding.startswith(("utf-16", "utf-32")):
            fix = "open the file as UTF-8, and retype this line"
            yield finding("mixed-encodings", source.path, invalid[0], message, fix)


def case_twins(memory: Inspected) -> Iterator[Finding]:
    """Twin folders are reported once, not again for each pair of files in them."""
    spellings: dict[tuple[str, str], dict[str, str]] = {}
    for source, _ in memory.files:
        top = source.project.root if source.project and not source.store.in_home else source.store.folder
        for path in lineage(source.path):
            if path == top or not is_inside(path, top):
                break
            folder, name = os.path.split(path)
            spellings.setdefault((folder, name.lower()), {}).setdefault(name, source.path)
    for (folder, _), first_files in spellings.items():
        *others, kept = sorted(first_files)
        for name in others:
            with suppress(OSError):
                # On a disk that ignores case, an import may spell a name either way.
                if os.path.samefile(os.path.join(folder, name), os.path.join(folder, kept)):
                    continue
            message = f"{name} and {kept} differ only in case, so they collide on macOS and Windows"
            fix = f"move what {name} holds into {kept}, then remove {name}"
            yield finding("case-twins", first_files[name], 1, message, fix)


def faulty_indexes(memory: Inspected) -> Iterator[Finding]:
    """Links in a MEMORY.md that lead nowhere, and facts that nothing leads to."""
    for store in editable_stores(memory.files):
        for index in filter(is_index, store):
            for line, target in dead_links(index):
                fix = "correct the link, or delete the line"
                yield finding("dead-link", index.source.path, line, f"links to {target}, which does not exist", fix)
        if unlisted := unlisted_facts(store):
            first, *others = (fact.source for fact in unlisted)
            more = f", nor {len(others)} more: {_listed([source.relative for source in others])}" if others else ""
            message = f"MEMORY.md does not list this fact{more}"
            yield finding("unlisted-fact", first.path, 1, message, "link to each from MEMORY.md, or delete its file")


CHECKS = (
    known_problems,
    stale_entries,
    too_many_entries,
    missing_fields,
    repeats,
    vague_entries,
    past_load_limits,
    import_cycles,
    credentials,
    unclosed_fences,
    unclosed_private,
    mixed_encodings,
    case_twins,
    faulty_indexes,
)


class Usage(NamedTuple):
    used: int
    most: int
    unit: str


class Load(NamedTuple):
    """A file of which an agent loads only so much. `earlier` is what other files have used of the same limit."""

    file: File
    limit: LoadLimit
    earlier: int = 0

    @property
    def usage(self) -> Usage:
        """Of the limits on size and on lines, the one that the file is nearer to."""
        limit, sizes = self.limit, self.limit.sizes(self.file.document.text.lines)
        usages = [Usage(self.earlier + sum(sizes.values()), limit.size, limit.unit)]
        usages += [Usage(len(sizes), limit.lines, "lines")] if limit.lines else []
        return max(usages, key=lambda usage: usage.used / usage.most)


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


def dead_links(index: File) -> Iterator[tuple[int, str]]:
    """The line and the target of each."""
    source = index.source
    folders = [os.path.dirname(source.path), source.store.folder, *([source.project.root] if source.project else [])]
    for line, target in _links(index):
        if not any(os.path.exists(os.path.join(folder, os.path.expanduser(target))) for folder in folders):
            yield line, target


def unlisted_facts(store: Sequence[File]) -> list[File]:
    """Claude Code finds a fact only through the index. Other tools may keep none, or use it for something else."""
    index = next((file for file in store if file.source.is_main_index), None)
    facts = list(filter(_is_fact, store))
    out_of_reach = _out_of_reach(index, store) if index else {fact.source.path for fact in facts}
    unlisted = [fact for fact in facts if fact.source.path in out_of_reach]
    return unlisted if store[0].source.store.layout.format.needs_index or len(unlisted) < len(facts) else []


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


def _is_statement(entry: ParsedEntry) -> bool:
    """A short bullet, a step or a lead-in may well come twice under one heading."""
    is_step = entry.text[:1].isdigit() or entry.prose.endswith(":")
    return len(entry.prose.encode(errors="replace")) >= _SHORTEST_REPEAT and not is_step and not entry.retired


def _template(file: File, entry: ParsedEntry) -> tuple[str, ...]:
    source, names = file.source, {field.name for field in entry.fields}
    if entry.shape not in ("section", "topic") or entry.retired or entry.marks.keys() & {"promoted", "retained"}:
        return ()
    if source.store.layout is AGENT_MEMORY:
        is_stamped = re.match(r"#+ \d{4}-\d\d-\d\dT\d\d:\d\d\S*\s*$", entry.text.partition("\n")[0])
        return AGENT_FIELDS if is_stamped or "pattern" in names else ()
    if source.store.layout.format is BMAD_FORMAT:
        template = BMAD_FIELDS.get(source.kind_of(None), ())
        # Any kind of note may have a context or a status, so those do not show that the template is in use.
        return template if (names - {"context", "status"}) & set(map(str.lower, template)) else ()
    return ()


def _is_vague(lesson: ParsedEntry) -> bool:
    is_plain = lesson.shape == "bullet" and not lesson.fields
    advice = lesson.body if is_plain else " ".join(filter(None, (lesson.advice, lesson.field("learning"))))
    return bool(advice) and _EMPTY_WORDS.issuperset(re.findall(r"n/a|[\w']+|`", advice.lower().replace("’", "'")))


def _listed(things: Sequence[object]) -> str:
    """The first few, for a finding that stands for many."""
    return ", ".join(map(str, things[:_MOST_LISTED])) + ", …" * (len(things) > _MOST_LISTED)
