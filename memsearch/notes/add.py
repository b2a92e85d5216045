"""`add`: remember one thing, unless memory says it already."""

import heapq
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from memsearch import edits
from memsearch.compare import ADD, compare
from memsearch.compare.profiles import Weights, cosine, profile
from memsearch.compare.wording import wording
from memsearch.edits.sections import find_section
from memsearch.edits.writer import Destination, Writer
from memsearch.errors import MemsearchError
from memsearch.index.arrivals import record_added
from memsearch.index.view import open_view
from memsearch.notes import KINDS, EntryReport, checked_name, checked_text, refuse_credential, routing
from memsearch.parsing.details import is_stock
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.projects.identity import Project
from memsearch.projects.registry import register
from memsearch.search.query import hits_among
from memsearch.stores import templates
from memsearch.stores.claude import loading_hint
from memsearch.stores.layouts import AGENT_MEMORY, load_limit
from memsearch.stores.library import File, FileEntry, load_library, public_entry
from memsearch.stores.sources import MAIN, Source, resolve_import, standing
from memsearch.stores.templates import FACT_TYPES, MAIN_FIELD, NewEntry
from memsearch.stores.workspace import Survey, Workspace
from memsearch.text.decoding import decode
from memsearch.text.escaping import inert

# As much as is parsed in about a tenth of a second.
_BYTES_READ_QUICKLY = 100_000
_BYTES_A_FILE_COSTS = 500
_MOST_MATCHES = 40
_NEW_PROJECT = (
    "{root} was in no project, so it was made one and registered; if you meant global memory, run `memsearch undo`"
    " and `memsearch projects remove .`, then add with --scope global"
)
# Apart from the advice, these are the fields in which a format puts the text that `add` was given.
_SUMMING_UP = frozenset({"pattern", "learning", "summary", "details"})
_MOST_COMPARED = 10
_MOST_WARNINGS = 3
_INSTEAD = {
    "handoff": "memsearch handoff TOPIC",
    "checkpoint": "memsearch checkpoint --session ID",
    "session": "memsearch checkpoint --session ID --note",
}
_FIELD_NAME = re.compile(r"[^\W\d_](?:[^\W_]|[ _-](?=[^\W_])){0,39}")
# In `.agent-memory/`, files of these names are no agent's.
_NOT_AGENTS = ("memory", "readme", "archive", "archived")


class _Request(NamedTuple):
    """What `add` was asked, once checked. A `title` that was not given is empty, and such a `scope` is None."""

    text: str
    kind: str
    scope: str | None
    agent: str | None
    title: str
    fields: dict[str, str]
    fact_type: str = FACT_TYPES[0]


def add(
    workspace: Workspace,
    text: str,
    *,
    kind: str | None = None,
    scope: str | None = None,
    agent: str | None = None,
    title: str | None = None,
    fields: Mapping[str, str] | Iterable[tuple[str, str]] = (),
) -> EntryReport:
    """Remember one thing. By default it is a note of the current project, or a global one in the home folder.

    If memory says it already, nothing is written, and the report has the entry that does.
    """
    request = _checked_request(
        text, kind, scope, agent, title, fields.items() if isinstance(fields, Mapping) else fields
    )
    is_global = request.scope == "global" or (request.scope is None and routing.project_here(workspace) is None)
    project = None if is_global else routing.required_project(workspace, ", or add to global memory")
    with edits.writer_lock(workspace.folders):
        notices = []
        if project and not project.registered:
            if workspace.current is None:
                notices.append(_NEW_PROJECT.format(root=project.root))
            register(workspace.folders, [project])
            workspace = Workspace(folder=workspace.folder)
            project = routing.required_project(workspace)
        survey = workspace.survey()
        files = _files_to_compare(workspace, survey, project, request)
        destination = _destination(workspace, survey, project, files, request)
        known = [] if request.kind == "context" else _known_entries(files)
        if repeat := _find_repeat(request, (each for each in known if _is_read_with(each.source, request))):
            return EntryReport(None, repeat.public())
        draft = edits.Draft("add", ())
        writer, now = Writer(draft), datetime.now().astimezone()
        step = draft.step(f"add-{now:%Y%m%d%H%M%S%f}", f"add a {request.kind}", quoting=())
        new = NewEntry(request.text, request.kind, request.title, request.fields, now, fact_type=request.fact_type)
        path = writer.append(step, destination, new)
        plan = draft.plan()
        plan.raise_if_refused()
        entry = _new_entry(plan, path, draft.read(path), request)
        outcome = edits.run_whole(workspace, plan)
        if entry.date is None:
            record_added(workspace.folders, project, [entry.fingerprint])
    notices += _unloaded(plan, writer)
    if hint := loading_hint(destination.store, _imported(files)):
        notices.append(hint)
    warnings = (*map(str, outcome.warnings), *notices, *_look_alikes(entry, known), *_remarks(entry, request))
    return EntryReport(outcome.run, public_entry(destination.source(path), entry), warnings)


def _checked_request(
    text: str,
    kind: str | None,
    scope: str | None,
    agent: str | None,
    title: str | None,
    fields: Iterable[tuple[str, str]],
) -> _Request:
    kind = kind or ("note" if agent is None else "lesson")
    for what, value, known in (("kind", kind, KINDS), ("scope", scope or "project", ("project", "global"))):
        if value in _INSTEAD:
            raise MemsearchError(f"`add` does not write the {what} {value}; use `{_INSTEAD[value]}`")
        if value not in known:
            raise MemsearchError(f"unknown {what} {value!r}; choose from {', '.join(known)}")
    title = " ".join(checked_text(title, "the title").split()) if title else ""
    request = _Request(checked_text(text, "the text"), kind, scope, agent, title, _checked_fields(fields))
    if is_stock("", written := inert(request.text), written, ()):
        raise MemsearchError(f"{request.text!r} is a placeholder and not memory, so nothing was written")
    refuse_credential(f"{title}: {request.text}", "the entry")
    if agent is not None:
        return _for_agent(request, agent)
    if kind == "fact":
        return _as_fact(request)
    if kind == "context" and not title:
        raise MemsearchError('say which section of context.md to update, as in --title "Current Focus"')
    return _as_record(request) if kind in MAIN_FIELD else request


def _checked_fields(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    checked: dict[str, str] = {}
    for written, value in fields:
        refuse_credential(f"{written}: {value}", "a field")
        name = written.strip().capitalize() if written.islower() else written.strip()
        if not _FIELD_NAME.fullmatch(name):
            raise MemsearchError(f"{written[:80]!r} cannot name a field; use a word or two, such as Rationale")
        if name.lower() in map(str.lower, checked):
            raise MemsearchError(f"the field {name} was given twice")
        if value.strip():
            checked[name] = checked_text(value, f"the field {name}")
    return checked


def _for_agent(request: _Request, agent: str) -> _Request:
    if checked_name(agent, "an agent's name").lower() in _NOT_AGENTS:
        raise MemsearchError(f"{agent!r} cannot be an agent's name: that file has another meaning")
    if request.scope == "global" or request.kind not in ("lesson", "pattern", "note"):
        raise MemsearchError("an agent's file holds what it learned in one project; leave out --kind and --scope")
    if _taken(request.fields, "Pattern"):
        raise MemsearchError("the text is the Pattern, so it cannot be a field too")
    titled = {"Title": request.title} if request.title else {}
    return request._replace(kind="lesson", scope="project", title="", fields=request.fields | titled)


def _as_fact(request: _Request) -> _Request:
    if re.fullmatch(r"(?:[A-Za-z]:|~)?[/\\]\S*", request.title) or ".." in re.split(r"[/\\]", request.title):
        raise MemsearchError(f"{request.title!r} cannot be a fact's title: it names a file, so it cannot be a path")
    fact_type = (_taken(request.fields, "type") or request.fact_type).lower()
    if fact_type not in FACT_TYPES:
        raise MemsearchError(f"unknown type of fact {fact_type!r}; choose from {', '.join(FACT_TYPES)}")
    return request._replace(fact_type=fact_type)


def _as_record(request: _Request) -> _Request:
    """The text is the Decision, Lesson or Shape. When a field gives that, the text is the title."""
    name = MAIN_FIELD[request.kind]
    main = _taken(request.fields, name)
    if main is None or main == request.text:
        return request
    if request.title and request.title != request.text:
        raise MemsearchError(f"the text is the {name} or else the title, but both were given too; leave one out")
    return request._replace(text=main, title=" ".join(request.text.split()))


def _taken(fields: dict[str, str], name: str) -> str | None:
    """Remove the field, however it was spelt, and return its value."""
    return next((fields.pop(given) for given in list(fields) if given.lower() == name.lower()), None)


def _destination(
    workspace: Workspace, survey: Survey, project: Project | None, files: list[File], request: _Request
) -> Destination:
    if project is None:
        return routing.global_destination(workspace, request.kind)

    def in_checkout(checkout: Project, survey: Survey) -> Destination:
        if request.agent is not None:
            return routing.agent_destination(checkout, request.agent)
        return routing.project_destination(survey, checkout, files, request.kind)

    destination = in_checkout(project, survey)
    lasting = routing.lasting_checkout(workspace, project, destination.path)
    return destination if lasting is project else in_checkout(lasting, Workspace(folder=lasting.root).survey())


def _files_to_compare(workspace: Workspace, survey: Survey, project: Project | None, request: _Request) -> list[File]:
    """Parsing a large memory takes seconds, so there the index picks out the files with the likest entries."""
    key = project.key if project else None
    near: set[str] | None = None
    paths = [source.path for source in survey.sources if _is_memory_of(source, key)]
    if len(_read_quickly(paths)) < len(paths):
        with open_view(workspace) as view:
            sources = (source for source in view.sources if _is_memory_of(source, key))
            matches = (hit.result for hit in hits_among(view, sources, request.text, _MOST_MATCHES))
            best_first = dict.fromkeys(entry.path for match in matches for entry in (match, *match.copies))
            near = {*_read_quickly(best_first), *view.reconciler.behind}

    def is_wanted(source: Source) -> bool:
        is_near = near is None or source.path in near or standing(source) == MAIN
        is_agents = request.agent is not None and _is_read_with(source, request)
        return (is_near or is_agents) and _is_memory_of(source, key)

    return load_library(workspace, everything=False, wanted=is_wanted).files


def _read_quickly(paths: Iterable[str]) -> list[str]:
    """The first few files, and always one."""
    chosen: list[str] = []
    room = _BYTES_READ_QUICKLY
    for path in paths:
        with suppress(OSError):
            room -= os.path.getsize(path) + _BYTES_A_FILE_COSTS
        if chosen and room < 0:
            break
        chosen.append(path)
    return chosen


def _is_memory_of(source: Source, project_key: str | None) -> bool:
    """Lasting memory, of this project or global."""
    in_reach = source.project is None or source.project.key == project_key
    return in_reach and not source.shelved and not source.is_session_file


def _is_read_with(source: Source, request: _Request) -> bool:
    """Whether whoever is to read the new entry reads this file too."""
    if request.agent is None:
        return source.agent is None
    return source.store.layout is AGENT_MEMORY and (source.agent or "").casefold() == request.agent.casefold()


def _new_entry(plan: edits.Plan, path: str, before: Document | None, request: _Request) -> ParsedEntry:
    """The entry as it will read back. A section of context.md may hold several, and gives its first."""
    path = os.path.realpath(path)
    after = next((parse(path, change.after) for change in plan.changes if change.path == path), before)
    entries = list(after.entries) if after else []
    if request.kind == "context":
        section = find_section(after, request.title, below_title=True) if after else None
        new = [entry for entry in entries if section and section.heading < entry.end_line <= section.end][:1]
    else:
        old = {entry.id for entry in before.entries} if before else set()
        new = [entry for entry in entries if entry.id not in old and entry.body]
    if not new:
        raise MemsearchError("the text reads as a placeholder and not as memory, so nothing was written")
    if len(new) > 1:
        raise MemsearchError(f"{path}: not edited: the text would not read back as one entry")
    return new[0]


def _unloaded(plan: edits.Plan, writer: Writer) -> Iterator[str]:
    """A warning for each file that now runs on past what its agent loads."""
    for change in plan.changes:
        file = writer.files.get(change.path)
        limit = load_limit(file.destination.source()) if file else None
        if limit and (lost := limit.unloaded(lines := decode(change.after).lines)):
            is_new_lost = not set(decode(change.before).lines).issuperset(lines[number - 1] for number in lost)
            what = "this entry" if is_new_lost else f"{len(lost)} line{'s' * (len(lost) > 1)} at its end"
            remedy = "run `memsearch dream`" if file and file.destination.is_index else "shorten the file"
            yield f"{change.path}: {limit}, so it will not see {what}; to make room, {remedy}"


def _imported(files: Iterable[File]) -> set[str]:
    targets = ((source, reference.target) for source, document in files for reference in document.imports)
    return set(filter(None, starmap(resolve_import, targets)))


def _remarks(entry: ParsedEntry, request: _Request) -> Iterator[str]:
    if entry.retired and "status" not in map(str.lower, request.fields):
        yield f"it reads as {entry.status}, so `context` will leave it out; reword it if it still holds"
    if request.agent is not None and not entry.advice:
        yield "it has no Action, so it does not say what to do next time"


def _known_entries(files: Iterable[File]) -> list[FileEntry]:
    """Those that still hold. An index line only restates its fact."""
    return [
        FileEntry(file, entry)
        for file in files
        for entry in file.document.entries
        if not (entry.retired or entry.link or entry.shape == "header")
    ]


def _look_alikes(new: ParsedEntry, known: Sequence[FileEntry]) -> list[str]:
    """A warning for each entry that the new one may contradict, and then for each that it may repeat."""
    own, others = profile(new), [profile(each.entry) for each in known]
    weights = Weights([own, *others])
    vector = weights.whole_vector(own)
    scores = [cosine(vector, weights.whole_vector(other)) for other in others]
    conflicts, repeats = [], []
    for number in heapq.nlargest(_MOST_COMPARED, range(len(known)), key=scores.__getitem__):
        verdict, other = compare(own, others[number], ADD, weights), known[number]
        place = f"{other.source.path}:{other.entry.line} ({other.entry.id})"
        if verdict.outcome == "conflict":
            conflicts.append(f"it may contradict {place}: {verdict.reason}")
        elif verdict.outcome != "unrelated":
            repeats.append(f"it may be a duplicate of {place}")
    return [*conflicts, *repeats][:_MOST_WARNINGS]


def _find_repeat(request: _Request, known: Iterable[FileEntry]) -> FileEntry | None:
    """An entry to which the request would add no word."""
    said = _words(request.text)
    return next((each for each in known if _says(each.entry, said) and _has_the_rest(each.entry, request)), None)


def _says(entry: ParsedEntry, words: tuple[str, ...]) -> bool:
    # Below a lead-in such as "Never:", the same words mean something else.
    if entry.headings and entry.headings[-1].endswith((":", "：")):
        return False
    statements = [entry.body, entry.advice, *(value for name, value in entry.fields if name in _SUMMING_UP)]
    if entry.shape == "fact":
        own_text = entry.text.partition("\n---\n")[2]
        statements += [own_text, re.split(r"\n\n\*\*[^*\n]+:\*\*", own_text)[0]]
    elif entry.shape == "bullet":
        statements.append(re.sub(r"^\*\*.+?\*\* —", "", entry.body.partition("\n  - **")[0]))
    return any(_words(statement) == words for statement in statements)


def _has_the_rest(entry: ParsedEntry, request: _Request) -> bool:
    if request.title and f" {' '.join(_words(request.title))}" not in f" {' '.join(_words(entry.text))}":
        return False
    fields = {(name, _words(value)) for name, value in entry.fields}
    return all((name.lower(), _words(value)) in fields for name, value in request.fields.items())


def _words(text: str) -> tuple[str, ...]:
    """The same for a text and its escaped form. Bare punctuation has no wording, so it is compared as it stands."""
    # A list item indents all lines but its first.
    opening, _, rest = text.strip().partition("\n")
    escaped = inert(f"{opening}\n{textwrap.dedent(rest)}", templates.LABELS)
    return wording(escaped) or tuple(escaped.split())
