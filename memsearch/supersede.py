"""`supersede` and `pin`: say that an entry no longer holds, or that no pass may touch it."""

from collections.abc import Sequence
from typing import NamedTuple

from memsearch import edits
from memsearch.errors import MemsearchError
from memsearch.formats.lookup import index_lines, is_alone, locate, pointer_without, refuse_unless_ours
from memsearch.formats.retiring import pinned_text, retired_index_line, retired_text, unpinned_text
from memsearch.library import File, FileEntry, public_entry
from memsearch.model import Entry
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.state.passes import remember_redirects
from memsearch.workspace import Workspace


class Marked(NamedTuple):
    """`entry` is as it stands now. `run` is None when it was so already."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


def supersede(workspace: Workspace, entry_id: str, *, by: str | None = None) -> Marked | None:
    """The entry stays in its file, ranks last and is no longer injected. None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files, found = _live_entry(workspace, entry_id)
        if found is None:
            return None
        successor = _successor(workspace, found, by) if by is not None else None
        if found.entry.retired:
            return Marked(None, found.public())
        draft = edits.Draft("supersede", files)
        step = draft.step(f"supersede-{entry_id}", f"supersede {entry_id}{f' by {by}' if by else ''}", quoting=())
        draft_supersession(step, files, found, successor)
        obstacle = successor and draft.gate.obstacle(successor, found.source)
        warnings = [f"the mark does not name {by}, because {obstacle}"] if obstacle else []
        plan = draft.plan()
        return _applied(workspace, plan, found, as_planned(plan, found), warnings)


def draft_supersession(
    step: edits.StepDraft, files: Sequence[File], old: FileEntry, successor: FileEntry | None
) -> str:
    """Returns the entry's new text. It names the successor only if that one's words may go into its file."""
    _refuse_unless_markable(old)
    if old.entry.pinned:
        raise MemsearchError(f"{old.entry.id} is pinned; first run: memsearch pin {old.entry.id} --remove")
    named = [successor] if successor and not step.gate.obstacle(successor, old.source) else []
    step.quoting += named
    text = retired_text(old.entry, *(each.entry for each in named))
    step.replace(old.document, old.entry, text)
    for file, line in index_lines(files, old):
        first, *rest = line.text.split("\n")
        retired = "\n".join([retired_index_line(first), *rest])
        step.replace(file.document, line, retired if is_alone(old) else pointer_without(line, old))
    return text


def pin(workspace: Workspace, entry_id: str, *, remove: bool = False) -> Marked | None:
    """None if no entry has the id."""
    with edits.writer_lock(workspace.folders):
        files, found = _live_entry(workspace, entry_id)
        if found is None or found.entry.pinned != remove:
            return found and Marked(None, found.public())
        draft = edits.Draft("pin", files)
        step = draft.step(f"pin-{entry_id}", f"{'unpin' if remove else 'pin'} {entry_id}", quoting=())
        step.replace(found.document, found.entry, unpinned_text(found.entry) if remove else pinned_text(found.entry))
        plan = draft.plan()
        changed = as_planned(plan, found)
        if remove and changed.pinned:
            place = f"{found.source.path}:{found.entry.line}"
            raise MemsearchError(f"{place}: its heading, tags or file pin it, so remove that pin by hand")
        return _applied(workspace, plan, found, changed)


def _live_entry(workspace: Workspace, entry_id: str) -> tuple[Sequence[File], FileEntry | None]:
    files, found = locate(workspace, entry_id)
    if found:
        _refuse_unless_markable(found)
    return files, found


def _refuse_unless_markable(found: FileEntry) -> None:
    refuse_unless_ours(found)
    place = f"{found.source.path}:{found.entry.line}"
    if found.source.archived:
        raise MemsearchError(f"{found.entry.id} is in an archive, at {place}")
    if found.entry.shape == "header" or not found.source.path.lower().endswith((".md", ".markdown", ".txt")):
        raise MemsearchError(f"{place}: a setting has no status; edit it there")


def _successor(workspace: Workspace, old: FileEntry, entry_id: str) -> FileEntry:
    _, found = locate(workspace, entry_id.partition(".")[0])
    if found is None:
        raise MemsearchError(f"no entry has the id {entry_id}, so nothing was changed; `memsearch query` shows ids")
    if found.entry.id == old.entry.id:
        raise MemsearchError("an entry cannot supersede itself")
    if found.entry.retired or found.source.archived:
        raise MemsearchError(f"{entry_id} no longer holds either, so it cannot take the place of {old.entry.id}")
    return found


def as_planned(plan: edits.Plan, found: FileEntry) -> ParsedEntry:
    """The entry as the plan leaves it. A mark may give it another id."""
    plan.raise_if_refused()
    document = found.document
    data = next((change.after for change in plan.changes if change.path == document.path), document.data)
    return next(e for e in parse(document.path, data, document.split).entries if e.end_line >= found.entry.line)


def _applied(
    workspace: Workspace, plan: edits.Plan, found: FileEntry, changed: ParsedEntry, warnings: Sequence[str] = ()
) -> Marked:
    outcome = edits.run_whole(workspace, plan)
    if changed.id != found.entry.id:
        remember_redirects(workspace.folders, {found.entry.id: changed.id})
    return Marked(outcome.run, public_entry(found.source, changed), (*map(str, outcome.warnings), *warnings))
