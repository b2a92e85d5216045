"""`forget`, `supersede` and `pin`: remove one entry or mark it, together with the index lines that lead to it.

A mark is written in the words that the entry's own format has for it.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from memsearch import edits
from memsearch.compare.profiles import said_fields, statements
from memsearch.edits import StepDraft
from memsearch.edits.audience import words_in
from memsearch.edits.journal import Journal
from memsearch.edits.purging import places_holding
from memsearch.errors import MemsearchError
from memsearch.index.database import erase
from memsearch.notes import EntryReport
from memsearch.parsing.blocks import split_code
from memsearch.parsing.document import Address, parse, read_back
from memsearch.parsing.entry import ParsedEntry, digest, fingerprint
from memsearch.parsing.fields import leading_label
from memsearch.parsing.front_matter import read_front_matter
from memsearch.projects.identity import Project
from memsearch.state import passes
from memsearch.state.passes import WRITTEN_ONCE, WrittenOnce, remember_redirects
from memsearch.stores.claude import busy_with
from memsearch.stores.layouts import OWN_STORE
from memsearch.stores.library import File, FileEntry, load_library, present_id, public_entry
from memsearch.stores.sources import Source, Store
from memsearch.stores.workspace import Workspace
from memsearch.text.escaping import one_line, yaml_scalar
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER, MARK, listed_in, plain
from memsearch.text.outdated import NOTE, without_notes
from memsearch.text.terms import terms

_PIN = "<!-- pinned -->"
_PINS = re.compile(
    rf"{CODE_SPAN.pattern}|(?P<pin> ?(?:📌|\[pinned\]|\(pinned\)|(?<!\S)#pinned\b"
    r"|<!-- ?(?:memsearch: )?pin(?:ned)? ?-->))",
    re.IGNORECASE,
)
_PINNED_LINE = re.compile(r"[-*+ \t]*pinned[*: \t]+(?:true|yes)\W*", re.IGNORECASE)
# A BMAD+ pattern is a candidate, then validated, and in the end deprecated.
_PATTERN_STATUSES = ("candidate", "validated")
_PLAIN_STATUSES = ("", "active", "accepted", "current", *_PATTERN_STATUSES)


def forget(workspace: Workspace, entry_id: str, *, purge: bool = False) -> EntryReport | None:
    """Move an entry to its store's archive, or with `purge` erase it for good. None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        if purge:
            return _purge(workspace, entry_id)
        files, found = _locate(workspace, entry_id)
        if found is None:
            return None
        entry, copies = found.public(), _live_copies(files, found)
        warnings = [f"{file.source.path}:{copy.line} still says this; its id is {copy.id}" for file, copy in copies]
        if entry.archived:
            return EntryReport(None, entry, tuple(warnings))
        draft = edits.Draft("forget", files)
        _plan_archiving(draft.step(f"forget-{entry.id}", f"forget {entry.id}", quoting=(), attended=True), files, found)
        outcome = edits.run_whole(workspace, draft.plan())
    return EntryReport(outcome.run, entry, (*map(str, outcome.warnings), *warnings))


def supersede(workspace: Workspace, entry_id: str, *, by: str | None = None) -> EntryReport | None:
    """The entry stays in its file, ranks last and is no longer injected. None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files, found = _locate(workspace, entry_id)
        if found is None:
            return None
        _refuse_unless_markable(found)
        successor = _successor(workspace, found, by) if by is not None else None
        if found.entry.retired:
            return EntryReport(None, found.public())
        draft = edits.Draft("supersede", files)
        step = draft.step(f"supersede-{entry_id}", f"supersede {entry_id}{f' by {by}' if by else ''}", quoting=())
        draft_supersession(step, files, found, successor)
        obstacle = successor and draft.gate.obstacle(successor, found.source)
        warnings = [f"the mark does not name {by}, because {obstacle}"] if obstacle else []
        plan = draft.plan()
        return _applied(workspace, plan, found, as_planned(plan, found), warnings)


def pin(workspace: Workspace, entry_id: str, *, remove: bool = False) -> EntryReport | None:
    """None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files, found = _locate(workspace, entry_id)
        if found is None:
            return None
        _refuse_unless_markable(found)
        if found.entry.pinned != remove:
            return EntryReport(None, found.public())
        draft = edits.Draft("pin", files)
        step = draft.step(f"pin-{entry_id}", f"{'unpin' if remove else 'pin'} {entry_id}", quoting=())
        step.replace(found.document, found.entry, _unpinned_text(found.entry) if remove else _pinned_text(found.entry))
        plan = draft.plan()
        changed = as_planned(plan, found)
        if remove and changed.pinned:
            place = f"{found.source.path}:{found.entry.line}"
            raise MemsearchError(f"{place}: its heading, tags or file pin it, so remove that pin by hand")
        return _applied(workspace, plan, found, changed)


def copy_keys(project: Project, entry: ParsedEntry) -> list[str]:
    """Digests by which dream knows the entry, or any sentence of it, again. Each holds in this project only."""
    sentences = (each for _, value in said_fields(entry.body) for each in statements(value))
    own = [fingerprint(sentence) for sentence in sentences if len(terms(sentence)) > 2]
    names = (project.identity, project.key, *project.former_roots)
    return [digest(name, each) for name in names for each in {entry.fingerprint, *listed_in(entry.marks, "of"), *own}]


def draft_supersession(
    step: edits.StepDraft, files: Sequence[File], old: FileEntry, successor: FileEntry | None
) -> str:
    """Returns the entry's new text. It names the successor only if that one's words may go into its file."""
    _refuse_unless_markable(old)
    if old.entry.pinned:
        raise MemsearchError(f"{old.entry.id} is pinned; first run: memsearch pin {old.entry.id} --remove")
    named = [successor] if successor and not step.gate.obstacle(successor, old.source) else []
    step.quoting += named
    text = _retired_text(old.entry, *(each.entry for each in named))
    step.replace(old.document, old.entry, text)
    for file, line in _index_lines(files, old):
        first, *rest = line.text.split("\n")
        retired = "\n".join([_retired_index_line(first), *rest])
        step.replace(file.document, line, retired if _is_alone(old) else _pointer_without(line, old))
    return text


def as_planned(plan: edits.Plan, found: FileEntry) -> ParsedEntry:
    """The entry as the plan leaves it. A mark may give it another id."""
    plan.raise_if_refused()
    document = found.document
    data = next((change.after for change in plan.changes if change.path == document.path), document.data)
    return next(e for e in parse(document.path, data, document.split).entries if e.end_line >= found.entry.line)


def _locate(workspace: Workspace, entry_id: str, *, everything: bool = False) -> tuple[list[File], FileEntry | None]:
    """The files that were read, and the entry among them. Other projects are read only if this one lacks it."""
    files = load_library(workspace, everything=everything).files
    if not _find_entry(files, entry_id) and workspace.is_inside_project and not everything:
        files = load_library(workspace).files
    found = _find_entry(files, entry_id)
    # It may now be only one part of what the user had in mind, so they get to look first.
    if found is None and (now := present_id((file.source for file in files), entry_id)):
        raise MemsearchError(f"{entry_id} is an earlier id, so nothing was changed; see: memsearch show {now}")
    return files, found


def _find_entry(files: Sequence[File], entry_id: str) -> FileEntry | None:
    """In its store, or else in an archive."""
    whole_id, is_part, _ = entry_id.partition(".")
    found = [each for each in _entries_of(files) if each.entry.id == whole_id]
    if found and is_part:
        raise MemsearchError(f"{entry_id} is one part of a long entry; for all of it, give {whole_id}")
    return min(found, key=lambda each: each.source.archived, default=None)


def _entries_of(files: Sequence[File]) -> list[FileEntry]:
    """Each once, though two projects may reach its file."""
    distinct = {file.source.path: file for file in reversed(files)}
    return [FileEntry(file, entry) for file in reversed(distinct.values()) for entry in file.document.entries]


def _successor(workspace: Workspace, old: FileEntry, entry_id: str) -> FileEntry:
    _, found = _locate(workspace, entry_id.partition(".")[0])
    if found is None:
        raise MemsearchError(f"no entry has the id {entry_id}, so nothing was changed; `memsearch query` shows ids")
    if found.entry.id == old.entry.id:
        raise MemsearchError("an entry cannot supersede itself")
    if found.entry.retired or found.source.archived:
        raise MemsearchError(f"{entry_id} no longer holds either, so it cannot take the place of {old.entry.id}")
    return found


def _refuse_unless_ours(found: FileEntry) -> None:
    (source, document), entry = found
    if source.store.layout.kind == "rule":
        raise MemsearchError(f"{source.path}:{entry.line}: memsearch never edits instructions; change it there")
    if document.generated and entry.shape != "fact" and not source.archived:
        raise MemsearchError(f"{source.path}:{entry.line}: not edited, because it says that a program generates it")


def _refuse_unless_markable(found: FileEntry) -> None:
    _refuse_unless_ours(found)
    place = f"{found.source.path}:{found.entry.line}"
    if found.source.archived:
        raise MemsearchError(f"{found.entry.id} is in an archive, at {place}")
    if found.entry.shape == "header" or not found.source.path.lower().endswith((".md", ".markdown", ".txt")):
        raise MemsearchError(f"{place}: a setting has no status; edit it there")


def _index_lines(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    """The bullets that lead to the entry's file: in MEMORY.md, or in a topic file of its store that took them over."""
    if found.source.archived:
        return []
    return [
        FileEntry(file, entry)
        for file, entry in _entries_of(files)
        if (link := entry.link or (file.source.store == found.source.store and _opening_link(entry)))
        and file.source.editable
        and not file.document.generated
        and file.source.path != found.source.path
        and os.path.realpath(os.path.join(os.path.dirname(file.source.path), link)) == found.source.path
    ]


def _opening_link(entry: ParsedEntry) -> str | None:
    link = LINK.match(entry.body) if entry.shape == "bullet" and entry.line == entry.end_line else None
    return unquote(link["target"]).replace("\0", "") if link else None


def _is_alone(found: FileEntry) -> bool:
    """Whether its file says nothing else that holds, so that a line which leads there stands for this entry."""
    others = (entry for entry in found.document.entries if entry.line != found.entry.line)
    return all(entry.retired or entry.is_bare_heading or entry.shape == "header" for entry in others)


def _pointer_without(pointer: ParsedEntry, found: FileEntry) -> str:
    """The line that leads to a topic file, less those parts of its summary that only this entry says."""
    lead, dash, summary = pointer.text.partition(") — ")
    said = {entry.line: " ".join(words_in(entry.text)) for entry in found.document.entries if not entry.retired}
    own = said.pop(found.entry.line, " ".join(words_in(found.entry.text)))

    def stays(part: str) -> bool:
        words = " ".join(words_in(part))
        return not words or words not in own or any(words in other for other in said.values())

    rest = "; ".join(filter(stays, summary.split("; ")))
    return f"{lead}{dash if rest else dash[:1]}{rest}"


def _plan_archiving(step: StepDraft, files: Sequence[File], found: FileEntry) -> None:
    (source, document), entry = found
    _refuse_unless_ours(found)
    if not source.store.layout.editable:
        place = f"{source.path}:{entry.line}"
        raise MemsearchError(f"{place}: this store has no archive; edit the file, or erase the entry with --purge")
    step.archive(source, document, entry)
    for file, line in _index_lines(files, found):
        if entry.shape != "fact" and not (_is_alone(found) and line.end_line == line.line):
            step.replace(file.document, line, _pointer_without(line, found))
        elif len(LINK.findall(line.text)) > 1:
            continue  # It leads to other files too. `doctor` names its dead link.
        elif line.end_line > line.line:
            step.archive(file.source, file.document, line, into=Address(source.path, entry))
        else:
            step.remove(file.document, line)


def _live_copies(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    """Other entries that say the same, or that a pass made from it. Each has its own reader, so they stay."""
    own = found.entry
    return [
        FileEntry(file, entry)
        for file, entry in _entries_of(files)
        if not file.source.archived
        and entry.id != own.id
        and (own.fingerprint in (entry.fingerprint, *listed_in(entry.marks, "of")) or entry.id == own.marks.get("into"))
    ]


def _purge(workspace: Workspace, entry_id: str) -> EntryReport | None:
    """Erase the text, and then look for it everywhere. Raises if any is left."""
    files, present = _locate(workspace, entry_id, everything=True)
    found = present or _find_in_journal(workspace, files, entry_id)
    if found is None:
        # An entry that was deleted by hand lingers in the index's free pages, where no id can find it.
        _erase_caches(workspace, ())
        return None
    if project := found.source.project:
        # No archive will tell dream that the user removed this, if an old session still says it.
        WRITTEN_ONCE.put(workspace.folders, map(WrittenOnce, copy_keys(project, found.entry)))
    entry, draft = found.public(), edits.Draft("forget", files)
    step = draft.step(f"forget-{entry.id}", f"purge {entry.id}", quoting=(), attended=True)
    purged, texts = _plan_purge(step, files, found, is_present=bool(present))
    paths = {file.source.path for file in files} | {each.path for each in workspace.survey(everything=True).sources}
    outcome, spoiled = edits.purge(workspace.folders, draft.plan(), texts)
    _erase_caches(workspace, purged)
    outcome.raise_if_skipped()
    workspace.remember_projects()
    warnings = list(map(str, outcome.warnings))
    warnings += [f"these runs held it, and can no longer be undone: {', '.join(spoiled)}"] if spoiled else []
    left = places_holding(workspace.folders, paths, [each.text for each in purged])
    left |= {file.source.path: f"{file.source.path} (id {copy.id})" for file, copy in _live_copies(files, found)}
    if left:
        places = ", ".join(left[path] for path in sorted(left))
        raise MemsearchError("; ".join([f"{entry.id} was purged, but its text is still in {places}", *warnings]))
    return EntryReport(outcome.run, entry, tuple(warnings))


def _plan_purge(
    step: StepDraft, files: Sequence[File], found: FileEntry, *, is_present: bool
) -> tuple[list[ParsedEntry], list[str]]:
    """Remove the entry, its copies and earlier wordings in archives, and what memsearch has quoted of it.

    Returns the entries that go, and every text that does, the quotes included.
    """
    if is_present:
        _refuse_unless_ours(found)
    pointers, takes_file = _index_lines(files, found), found.entry.shape == "fact" or _is_alone(found)
    going = [found] * is_present + pointers * takes_file + _archived_traces(files, found)
    doomed = {(each.source.path, each.entry.line): each for each in going}
    for file in {file.source.path: file for file, _ in doomed.values()}.values():
        entries = [entry for entry in file.document.entries if (file.source.path, entry.line) in doomed]
        # A topic file, and the archive of a fact, are named after their text, so an empty one would still tell.
        is_named_after_it = file.source.archived or (pointers and file.source.path == found.source.path)
        if is_named_after_it and len(entries) == len(file.document.entries):
            step.delete(file.document)
        else:
            for entry in entries:
                step.remove(file.document, entry)
    purged = [entry for _, entry in (found, *doomed.values())]
    texts = [text for entry in purged for text in (entry.text, entry.title)]
    for each in _entries_of(files):
        (source, document), entry = each
        if (source.path, entry.line) in doomed or source.store.layout.kind == "rule" or busy_with(source.store):
            continue
        text = _pointer_without(entry, found) if each in pointers else entry.text
        quotes = [quote for gone in purged for quote in _quotes_of(gone, text)]
        for quote in quotes:
            text = text.replace(quote, "")
        if text != entry.text:
            step.replace_lines(document, entry.line, entry.end_line, text)
            summary = re.split(r"; |\) — ", entry.text) if each in pointers else []
            texts += [*quotes, *(part for part in summary if part not in text)]
    return purged, list(dict.fromkeys(texts))


def _archived_traces(files: Sequence[File], found: FileEntry) -> list[FileEntry]:
    own = found.entry
    archived = [FileEntry(file, entry) for file, entry in _entries_of(files) if file.source.archived]
    ids = {own.id}
    while absorbed := {entry.id for _, entry in archived if entry.marks.get("into") in ids} - ids:
        ids |= absorbed
    return [
        FileEntry(file, entry) for file, entry in archived if entry.id in ids or entry.fingerprint == own.fingerprint
    ]


def _find_in_journal(workspace: Workspace, files: Sequence[File], entry_id: str) -> FileEntry | None:
    """An entry that has left its file by hand or by an undo, as the latest run that saw it has it."""
    journal, sources = Journal(workspace.folders), {file.source.path: file.source for file in files}
    for run_id in reversed(journal.ids()):
        for change in journal.read(run_id).plan.changes:
            folder, name = os.path.split(change.path)
            source = sources.get(change.path) or Source(change.path, Store(OWN_STORE, folder), name)
            versions = [File(source, parse(change.path, data, source.split)) for data in (change.after, change.before)]
            if found := _find_entry(versions[:1], entry_id) or _find_entry(versions[1:], entry_id):
                return found
    return None


def _erase_caches(workspace: Workspace, purged: Sequence[ParsedEntry]) -> None:
    """Whatever else of memsearch's may quote an entry: the index, review items, a judge's reasons and the report."""
    folders = workspace.folders
    erase(folders)
    passes.erase(folders, {e.fingerprint for e in purged}, [e.body for e in purged], {e.id for e in purged})
    with suppress(FileNotFoundError):
        os.remove(folders.report_file)


def _quotes_of(entry: ParsedEntry, text: str) -> list[str]:
    """Where memsearch has quoted the entry in this other text: as its successor, or as evidence against it."""
    quotes = []
    if "superseded" in text.lower():
        inline, key = (re.escape(spell(_quoted_title(entry))) for spell in (one_line, yaml_scalar))
        quotes += re.findall(rf'(?im)(?<=superseded) by "{inline}"|\n *superseded_by: {key}$', text)
    said = plain(without_notes(entry.text)).replace("> ", "")
    return quotes + [note[0] for note in NOTE.finditer(text) if plain(note["evidence"]).replace("> ", "") in said]


def _applied(
    workspace: Workspace, plan: edits.Plan, found: FileEntry, changed: ParsedEntry, warnings: Sequence[str] = ()
) -> EntryReport:
    """Run the plan that gives the entry its mark. Its old id still finds it."""
    outcome = edits.run_whole(workspace, plan)
    if changed.id != found.entry.id:
        remember_redirects(workspace.folders, {found.entry.id: changed.id})
    return EntryReport(outcome.run, public_entry(found.source, changed), (*map(str, outcome.warnings), *warnings))


def _retired_text(entry: ParsedEntry, by: ParsedEntry | None = None) -> str:
    """The entry's text, saying that it no longer holds. `by` is named by its title, which every clone shares."""
    for text in _retired_texts(entry, _quoted_title(by) if by else ""):
        if (read := read_back("", entry, text)) and read.retired:
            return text
    raise MemsearchError(f"{entry.id} has no place for a status; edit it by hand, or run: memsearch forget {entry.id}")


def _quoted_title(entry: ParsedEntry) -> str:
    return " ".join(re.sub(r"[\[\]()`]", " ", entry.masked(entry.title)).split())


def _retired_index_line(line: str) -> str:
    """An agent loads the index and not the fact, so the index has to say it too. The link stays where readers look."""
    listed = re.search(r" \([^()/]+\.md\)$", line)
    cut = listed.start() if listed else len(line)
    return f"{line[:cut]} (superseded){line[cut:]}"


def _pinned_text(entry: ParsedEntry) -> str:
    """Where it can, the pin is a comment, which changes neither what the entry says nor its id."""
    lines, marker = entry.text.split("\n"), LIST_MARKER.match(entry.text)
    indent = " " * marker.end() if marker else ""
    texts = ["\n".join([f"{lines[0].rstrip()} {_PIN}", *lines[1:]]), f"{entry.text}\n{indent}{_PIN}"]
    if entry.shape == "fact":
        texts = [_with_keys(lines, {"pinned": "true"})]
    for text in texts:
        if (read := read_back("", entry, text)) and read.pinned and read.fingerprint == entry.fingerprint:
            return text
    raise MemsearchError(f"{entry.id} has no place for a pin; add 📌 to it by hand")


def _unpinned_text(entry: ParsedEntry) -> str:
    def unpinned(prose: str) -> Iterator[str]:
        lines = (line for line in prose.split("\n") if not _PINNED_LINE.fullmatch(line) and line.strip() != _PIN)
        return (_PINS.sub(lambda found: "" if found["pin"] else found[0], line) for line in lines)

    parts = ([part.text] if part.is_code else unpinned(part.text) for part in split_code(entry.text))
    text = "\n".join(line for part in parts for line in part)
    # Front matter that held only the pin goes with it.
    return text.removeprefix("---\n---\n\n")


def _retired_texts(entry: ParsedEntry, title: str) -> Iterator[str]:
    """The most fitting way first: a status that it has already, a new one, and then a tag."""
    lines = entry.text.split("\n")
    if entry.shape == "fact":
        yield _with_keys(lines, {"status": "superseded", **({"superseded_by": yaml_scalar(title)} if title else {})})
    by = f' by "{one_line(title)}"' if title else ""
    status = f"deprecated{by and ', superseded'}{by}" if entry.status in _PATTERN_STATUSES else f"superseded{by}"
    for number, line in enumerate(lines):
        if (label := leading_label(line)) and label[0] == "status":
            old, comment, marks = line[label[1] :].partition("<!--")
            remark = f" (was: {old.strip()})" if _is_worth_keeping(old) else ""
            new = f"{line[: label[1]].rstrip()} {status}{remark}{comment and ' '}{comment}{marks}"
            yield "\n".join([*lines[:number], new, *lines[number + 1 :]])
    if entry.shape == "section":
        end = max(number for number, line in enumerate(lines, 1) if not MARK.fullmatch(line))
        has_bullets = any(line.startswith("- **") for line in lines)
        gap = [] if leading_label(lines[end - 1]) else [""]
        field = f"- **Status**: {status}" if has_bullets else f"**Status:** {status}"
        yield "\n".join([*lines[:end], *gap, field, *lines[end:]])
    tag = f"[SUPERSEDED{by}]"
    if entry.shape in ("section", "topic"):
        yield "\n".join([f"{lines[0].rstrip()} {tag}", *lines[1:]])
    else:
        opening = re.match(rf"(?:{LIST_MARKER.pattern})?(?:\[[ xX]\] )?(?:> )?", entry.text)
        cut = opening.end() if opening else 0
        yield f"{entry.text[:cut]}{tag} {entry.text[cut:]}"


def _is_worth_keeping(status: str) -> bool:
    """It may be a finding, as in `Status: 413`, and nothing archives it."""
    return status.strip(" `*.").lower() not in _PLAIN_STATUSES


def _with_keys(lines: list[str], values: dict[str, str]) -> str:
    """Front matter is edited line by line, so that its comments and its spelling stay."""
    length = read_front_matter(lines).length
    header, body = (lines[:length], lines[length:]) if length else (["---", "---"], ["", *lines])
    for key, value in values.items():
        place = next((n for n, line in enumerate(header) if line.lstrip().lower().startswith(f"{key}:")), None)
        if place is None:
            header.insert(-1, f"{key}: {value}")
        else:
            label, _, old = header[place].partition(":")
            header[place] = f"{label}: {value}" + (f"  # was: {old.strip()}" if _is_worth_keeping(old) else "")
    return "\n".join([*header, *body])
