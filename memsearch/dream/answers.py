"""A person's answers to dream's open items. `review` calls these, and holds the writer's lock."""

from collections.abc import Sequence

from memsearch import pending
from memsearch.dream import records
from memsearch.dream.composing import compose, reworded, with_marks
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, group_id
from memsearch.dream.memos import Memo, rewritten
from memsearch.dream.steps import Merge, draft_merges, merge_of
from memsearch.edits import Draft, Outcome, apply, decline
from memsearch.errors import MemsearchError
from memsearch.library import FileEntry
from memsearch.text.credentials import has_credential
from memsearch.workspace import Workspace


def refresh(workspace: Workspace, last: pending.Pass | None) -> None:
    """Find the open items again, and write no memory file."""
    from memsearch.dream.run import dream

    dream(workspace, dry_run=True)


def preview(
    workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice
) -> pending.Preview:
    merge = accepted(
        _finding(Coverage(workspace, around=entries[0].source), item, entries), text=choice.text, keep=choice.keep
    )
    return pending.Preview(merge.survivor.file.source.path, merge.text)


def accept(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice) -> Outcome:
    folders, coverage, draft = workspace.folders, Coverage(workspace, around=entries[0].source), Draft("review")
    finding = _finding(coverage, item, entries)
    merge = accepted(finding, text=choice.text, keep=choice.keep)
    redirects = draft_merges(draft, [merge], coverage.links)
    records.remember_members(folders, {item.id: finding.original_keys})
    outcome = apply(folders, draft.plan())
    outcome.raise_if_skipped()
    records.remember_redirects(folders, redirects[item.id])
    _pass_on_choices(workspace, finding, merge)
    return outcome


def reject(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry]) -> None:
    finding = _finding(Coverage(workspace, around=entries[0].source), item, entries)
    records.remember_members(workspace.folders, {item.id: finding.original_keys})
    decline(workspace.folders, [item.id])


def _finding(coverage: Coverage, item: pending.Item, entries: Sequence[FileEntry]) -> Finding:
    files = {found.source.path: found.file for found in entries}
    memos = {(path, memo.entry.line): memo for path, file in files.items() for memo in coverage.memos_in(file)}
    members = tuple(memos[found.source.path, found.entry.line] for found in entries)
    return Finding("conflicts" if item.kind == "conflict" else "review", item.id, item.reason, members)


def _pass_on_choices(workspace: Workspace, item: Finding, merge: Merge) -> None:
    """What the user kept apart from one of the entries stays apart from the entry that now stands for it."""
    apart = records.read_choices(workspace.folders).apart
    survivor = next(memo for memo in item.memos if memo.originals[0] is merge.survivor)
    others = {key for memo in item.memos for key in apart.get(memo.key, ())}
    if others and (result := rewritten(survivor, merge.text, [])):
        pairs = {group_id(result.source.reader, (result.key, key)): (result.key, key) for key in others}
        records.remember_members(workspace.folders, pairs)
        decline(workspace.folders, pairs)


def accepted(item: Finding, *, text: str | None, keep: str | None) -> Merge:
    """With `keep`, that entry stands and takes nothing from the others. With `text`, the survivor says that instead."""
    if item.outcome == "conflicts" and keep is None and text is None:
        choices = " or ".join(memo.entry.id for memo in item.memos)
        raise MemsearchError(f"{item.id} is a conflict: say which entry stands, with --keep {choices}; or give --text")
    survivor = item.memos[0] if keep is None else _chosen(item, keep)
    others = [memo for memo in item.memos if memo is not survivor]
    for memo in others:
        if obstacle := memo.locked or memo.anchored:
            raise _refusal(item, memo, obstacle)
    absorbed = [memo.entry for memo in others]
    if text is not None:
        new_text = reworded(survivor.entry, _checked(text))
    else:
        new_text = survivor.entry.text if keep else compose(survivor.entry, absorbed).text
    if has_credential(new_text) and not has_credential(survivor.entry.text):
        raise MemsearchError(f"{item.id}: the merge would copy a credential; give --text or --keep")
    if survivor.locked and new_text != survivor.entry.text:
        raise _refusal(item, survivor, survivor.locked)
    if item.outcome != "conflicts" and not survivor.locked:
        new_text = with_marks(new_text, survivor.entry, absorbed)
    return merge_of(item._replace(memos=(survivor, *others), reason=f"accepted in review: {item.reason}"), new_text)


def _chosen(item: Finding, entry_id: str) -> Memo:
    for memo in item.memos:
        if any(original.entry.id == entry_id for original in memo.originals):
            return memo
    choices = ", ".join(memo.entry.id for memo in item.memos)
    raise MemsearchError(f"{item.id} has no entry {entry_id}; its entries are {choices}")


def _checked(text: str) -> str:
    if not any(map(str.isalnum, text)):
        raise MemsearchError("the text is empty")
    if has_credential(text):
        raise MemsearchError("the text holds what looks like a credential, so it was not written")
    return text


def _refusal(item: Finding, memo: Memo, obstacle: str) -> MemsearchError:
    place = f"{memo.source.path}:{memo.entry.line}"
    return MemsearchError(f"{place}: not changed, because {obstacle}; edit it by hand, or reject {item.id}")
