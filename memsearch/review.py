"""List, accept and reject what dream and distill left to a person. Dream's ids start with "m", distill's with "p"."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from memsearch.distill import run as distill
from memsearch.dream import records
from memsearch.dream.answers import accepted
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, best_first, examine, group_id, id_prefix
from memsearch.dream.memos import rewritten
from memsearch.dream.steps import Merge, draft_merges
from memsearch.edits import Draft, apply, decline, writer_lock
from memsearch.errors import MemsearchError
from memsearch.reports import Group
from memsearch.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class ReviewItem(Group):
    """To accept a conflict, say which of its entries stands."""

    conflict: bool


@dataclass(frozen=True, kw_only=True)
class Answer:
    """`run` names the journalled run, and is None when no memory file changed."""

    id: str
    run: str | None = None
    warnings: tuple[str, ...] = ()


def open_items(workspace: Workspace) -> tuple[ReviewItem, ...]:
    """Conflicts, then the best of each pass in turn, then what only an edit by hand can settle.

    Without roots of its own, the workspace also covers those of the latest dream.
    """
    choices = records.read_choices(workspace.folders)
    coverages = map(Coverage, _workspaces(workspace, passes=1))
    found = (
        finding
        for coverage in coverages
        for reader in coverage.stores
        for finding in examine(coverage, reader, choices)
    )
    findings = best_first({finding.id: finding for finding in found if finding.is_open}.values())
    ours = [_item(f.group(), f.outcome == "conflicts") for f in findings if not f.is_report_only]
    theirs = distill.open_items(workspace)
    in_turn = zip_longest((item for item in ours if not item.conflict), (_item(g, False) for g in theirs.review))
    return (
        *(item for item in ours if item.conflict),
        *(_item(group, True) for group in theirs.conflicts),
        *filter(None, chain.from_iterable(in_turn)),
        *(_item(f.group(), f.outcome == "conflicts") for f in findings if f.is_report_only),
    )


def accept(workspace: Workspace, item_id: str, *, text: str | None = None, keep: str | None = None) -> Answer:
    """`text` is better wording for the result. `keep` is the id of the entry that stands, which a conflict needs."""
    folders = workspace.folders
    with writer_lock(folders):
        if item_id.startswith("p"):
            outcome = distill.accept(workspace, item_id, text=text, keep=keep)
        else:
            coverage, item = _find(workspace, item_id)
            merge, draft = accepted(item, text=text, keep=keep), Draft("review")
            redirects = draft_merges(draft, [merge], coverage.links)
            records.remember_members(folders, {item.id: item.original_keys})
            outcome = apply(folders, draft.plan())
            outcome.raise_if_skipped()
            records.remember_redirects(folders, redirects[item.id])
            _pass_on_choices(workspace, item, merge)
    return Answer(id=item_id, run=outcome.run, warnings=tuple(map(str, outcome.warnings)))


def reject(workspace: Workspace, item_id: str) -> Answer:
    """The entries stay as they are, and are not proposed again."""
    if item_id.startswith("p"):
        if all(group.id != item_id for group in chain(*distill.open_items(workspace))):
            raise _not_open(item_id)
    else:
        _, item = _find(workspace, item_id)
        records.remember_members(workspace.folders, {item.id: [memo.key for memo in item.memos]})
    decline(workspace.folders, [item_id])
    return Answer(id=item_id)


def _find(workspace: Workspace, item_id: str) -> tuple[Coverage, Finding]:
    """The item as the files stand now. Its id covers its entries' words, so a stale one is not found."""
    choices = records.read_choices(workspace.folders)
    for coverage in map(Coverage, _workspaces(workspace)):
        for reader in (reader for reader in coverage.stores if item_id.startswith(id_prefix(reader))):
            if item := next((f for f in examine(coverage, reader, choices) if f.id == item_id and f.is_open), None):
                return coverage, item
    raise _not_open(item_id)


def _pass_on_choices(workspace: Workspace, item: Finding, merge: Merge) -> None:
    """What the user kept apart from one of the entries stays apart from the entry that now stands for it."""
    apart = records.read_choices(workspace.folders).apart
    survivor = next(memo for memo in item.memos if memo.originals[0] is merge.survivor)
    others = {key for memo in item.memos for key in apart.get(memo.key, ())}
    if others and (result := rewritten(survivor, merge.text, [])):
        pairs = {group_id(result.source.reader, (result.key, key)): (result.key, key) for key in others}
        records.remember_members(workspace.folders, pairs)
        decline(workspace.folders, pairs)


def _workspaces(workspace: Workspace, passes: int | None = None) -> Iterator[Workspace]:
    yield workspace
    earlier: Iterable[list[str]] = () if workspace.roots else records.recent_roots(workspace.folders)[:passes]
    for roots in earlier:
        if present := list(filter(os.path.isdir, roots)):
            yield Workspace(present, workspace.folder)


def _item(group: Group, conflict: bool) -> ReviewItem:
    return ReviewItem(id=group.id, reason=group.reason, entries=group.entries, conflict=conflict)


def _not_open(item_id: str) -> MemsearchError:
    return MemsearchError(f"{item_id} is not open: it was settled, or its entries changed; run: memsearch review")
