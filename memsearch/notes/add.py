"""`add`: remember one thing, unless memory says it already."""

import heapq
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import starmap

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
    named = _checked_fields(fields.items() if isinstance(fields, Mapping) else fields)
    new = _checked(NewEntry(text, kind or ("note" if agent is None else "lesson"), title or "", named), scope, agent)
    is_global = scope == "global" or (scope is None and agent is None and routing.project_here(workspace) is None)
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
        files = _files_to_compare(workspace, survey, project, new.text, agent)
        destination = _destination(workspace, survey, project, files, new.kind, agent)
        known = [] if new.kind == "context" else _known_entries(files)
        if repeat := _find_repeat(new, (each for each in known if _is_read_with(each.source, agent))):
            return EntryReport(None, repeat.public())
        draft = edits.Draft("add", ())
        writer, now = Writer(draft), datetime.now().astimezone()
        step = draft.step(f"add-{now:%Y%m%d%H%M%S%f}", f"add a {new.kind}", quoting=())
        path = writer.append(step, destination, new._replace(moment=now))
        plan = draft.plan()
        plan.raise_if_refused()
        entry = _as_written(plan, path, draft.read(path), new)
        outcome = edits.run_whole(workspace, plan)
        if entry.date is None:
            record_added(workspace.folders, project, [entry.fingerprint])
    notices += _unloaded(plan, writer)
    if hint := loading_hint(destination.store, _imported(files)):
        notices.append(hint)
    warnings = (*map(str, outcome.warnings), *notices, *_look_alikes(entry, known), *_remarks(entry, new, agent))
    return EntryReport(outcome.run, public_entry(destination.source(path), entry), warnings)


def _checked(new: NewEntry, scope: str | None, agent: str | None) -> NewEntry:
    """The entry cleaned, with its text and fields where its kind has them. Raises if it should not be written."""
    for what, value, known in (("kind", new.kind, KINDS), ("scope", scope or "project", ("project", "global"))):
        if value in _INSTEAD:
            raise MemsearchError(f"`add` does not write the {what} {value}; use `{_INSTEAD[value]}`")
        if value not in known:
            raise MemsearchError(f"unknown {what} {value!r}; choose from {', '.join(known)}")
    title = new.title and " ".join(checked_text(new.title, "the title").split())
    new = new._replace(text=checked_text(new.text, "the text"), title=title)
    if is_stock("", written := inert(new.text), written, ()):
        raise MemsearchError(f"{new.text!r} is a placeholder and not memory, so nothing was written")
    refuse_credential(f"{title}: {new.text}", "the entry")
    if agent is not None:
        return _for_agent(new, agent, scope)
    if new.kind == "fact":
        return _as_fact(new)
    if new.kind == "context" and not title:
        raise MemsearchError('say which section of context.md to update, as in --title "Current Focus"')
    return _as_record(new) if new.kind in MAIN_FIELD else new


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


def _for_agent(new: NewEntry, agent: str, scope: str | None) -> NewEntry:
    if checked_name(agent, "an agent's name").lower() in _NOT_AGENTS:
        raise MemsearchError(f"{agent!r} cannot be an agent's name: that file has another meaning")
    if scope == "global" or new.kind not in ("lesson", "pattern", "note"):
        raise MemsearchError("an agent's file holds what it learned in one project; leave out --kind and --scope")
    if _without_field(new, "Pattern")[1]:
        raise MemsearchError("the text is the Pattern, so it cannot be a field too")
    titled = {"Title": new.title} if new.title else {}
    return new._replace(kind="lesson", title="", fields={**new.fields, **titled})


def _as_fact(new: NewEntry) -> NewEntry:
    if re.fullmatch(r"(?:[A-Za-z]:|~)?[/\\]\S*", new.title) or ".." in re.split(r"[/\\]", new.title):
        raise MemsearchError(f"{new.title!r} cannot be a fact's title: it names a file, so it cannot be a path")
    new, given = _without_field(new, "type")
    if (fact_type := (given or new.fact_type).lower()) not in FACT_TYPES:
        raise MemsearchError(f"unknown type of fact {fact_type!r}; choose from {', '.join(FACT_TYPES)}")
    return new._replace(fact_type=fact_type)


def _as_record(new: NewEntry) -> NewEntry:
    """The text is the Decision, Lesson or Shape. When a field gives that, the text is the title."""
    name = MAIN_FIELD[new.kind]
    new, main = _without_field(new, name)
    if main is None or main == new.text:
        return new
    if new.title and new.title != new.text:
        raise MemsearchError(f"the text is the {name} or else the title, but both were given too; leave one out")
    return new._replace(text=main, title=" ".join(new.text.split()))


def _without_field(new: NewEntry, name: str) -> tuple[NewEntry, str | None]:
    """The entry without the field, however that was spelt, and the field's value."""
    rest, given = dict(new.fields), {each.lower(): each for each in new.fields}
    value = rest.pop(given.get(name.lower(), name), None)
    return new._replace(fields=rest), value


def _destination(
    workspace: Workspace, survey: Survey, project: Project | None, files: list[File], kind: str, agent: str | None
) -> Destination:
    if project is None:
        return routing.global_destination(workspace, kind)

    def in_checkout(checkout: Project, survey: Survey) -> Destination:
        if agent is not None:
            return routing.agent_destination(checkout, agent)
        return routing.project_destination(survey, checkout, files, kind)

    destination = in_checkout(project, survey)
    lasting = routing.lasting_checkout(workspace, project, destination.path)
    return destination if lasting is project else in_checkout(lasting, Workspace(folder=lasting.root).survey())


def _files_to_compare(
    workspace: Workspace, survey: Survey, project: Project | None, text: str, agent: str | None
) -> list[File]:
    """Parsing a large memory takes seconds, so there the index picks out the files with the likest entries."""
    key = project.key if project else None
    near: set[str] | None = None
    paths = [source.path for source in survey.sources if _is_memory_of(source, key)]
    if len(_read_quickly(paths)) < len(paths):
        with open_view(workspace) as view:
            sources = (source for source in view.sources if _is_memory_of(source, key))
            matches = (hit.result for hit in hits_among(view, sources, text, _MOST_MATCHES))
            best_first = dict.fromkeys(entry.path for match in matches for entry in (match, *match.copies))
            near = {*_read_quickly(best_first), *view.reconciler.behind}

    def is_wanted(source: Source) -> bool:
        is_near = near is None or source.path in near or standing(source) == MAIN
        is_agents = agent is not None and _is_read_with(source, agent)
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


def _is_read_with(source: Source, agent: str | None) -> bool:
    """Whether whoever is to read the new entry reads this file too."""
    if agent is None:
        return source.agent is None
    return source.store.layout is AGENT_MEMORY and (source.agent or "").casefold() == agent.casefold()


def _as_written(plan: edits.Plan, path: str, before: Document | None, new: NewEntry) -> ParsedEntry:
    """The entry as it will read back. A section of context.md may hold several, and gives its first."""
    path = os.path.realpath(path)
    after = next((parse(path, change.after) for change in plan.changes if change.path == path), before)
    entries = list(after.entries) if after else []
    if new.kind == "context":
        section = find_section(after, new.title, below_title=True) if after else None
        found = [entry for entry in entries if section and section.heading < entry.end_line <= section.end][:1]
    else:
        old = {entry.id for entry in before.entries} if before else set()
        found = [entry for entry in entries if entry.id not in old and entry.body]
    if not found:
        raise MemsearchError("the text reads as a placeholder and not as memory, so nothing was written")
    if len(found) > 1:
        raise MemsearchError(f"{path}: not edited: the text would not read back as one entry")
    return found[0]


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


def _remarks(entry: ParsedEntry, new: NewEntry, agent: str | None) -> Iterator[str]:
    if entry.retired and "status" not in map(str.lower, new.fields):
        yield f"it reads as {entry.status}, so `context` will leave it out; reword it if it still holds"
    if agent is not None and not entry.advice:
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


def _find_repeat(new: NewEntry, known: Iterable[FileEntry]) -> FileEntry | None:
    """An entry to which the new one would add no word."""
    said = _words(new.text)
    return next((each for each in known if _says(each.entry, said) and _has_the_rest(each.entry, new)), None)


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


def _has_the_rest(entry: ParsedEntry, new: NewEntry) -> bool:
    if new.title and f" {' '.join(_words(new.title))}" not in f" {' '.join(_words(entry.text))}":
        return False
    fields = {(name, _words(value)) for name, value in entry.fields}
    return all((name.lower(), _words(value)) in fields for name, value in new.fields.items())


def _words(text: str) -> tuple[str, ...]:
    """The same for a text and its escaped form. Bare punctuation has no wording, so it is compared as it stands."""
    # A list item indents all lines but its first.
    opening, _, rest = text.strip().partition("\n")
    escaped = inert(f"{opening}\n{textwrap.dedent(rest)}", templates.LABELS)
    return wording(escaped) or tuple(escaped.split())
