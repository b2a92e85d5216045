"""A person's answers to dream's open items. `review` calls these, and holds the writer's lock."""

from collections.abc import Sequence

from memsearch import pending
from memsearch.dream import records
from memsearch.dream.composing import compose, reworded, with_bookkeeping
from memsearch.dream.coverage import Coverage
from memsearch.dream.findings import Finding, ReportList, group_id
from memsearch.dream.memos import Memo, rewritten
from memsearch.dream.steps import Merge, draft_merges, merge_of
from memsearch.edits import Draft, Outcome, apply, decline
from memsearch.errors import MemsearchError
from memsearch.formats.base import NewEntry
from memsearch.formats.places import Destination
from memsearch.formats.writer import Writer
from memsearch.library import FileEntry
from memsearch.search.redirects import remember_redirects
from memsearch.text.credentials import has_credential
from memsearch.workspace import Workspace


def refresh(workspace: Workspace, last: pending.Pass | None) -> None:
    """Find the open items again. This writes no memory file, and asks the judge nothing."""
    from memsearch.dream.run import list_again

    list_again(workspace, last)


def preview(
    workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice
) -> pending.Preview:
    coverage, finding = _reopened(workspace, item, entries)
    if finding.is_from_sessions:
        writer = Writer(Draft("review"))
        place, entry = _copy(finding, coverage, writer, choice)
        return pending.Preview(place.path, writer.render(place, entry))
    merge = _merge(finding, choice)
    return pending.Preview(merge.survivor.source.path, merge.text)


def accept(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice) -> Outcome:
    coverage, finding = _reopened(workspace, item, entries)
    return (_accept_copy if finding.is_from_sessions else _accept_merge)(coverage, finding, choice)


def reject(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry]) -> None:
    if item.kind != "promotion":
        _, finding = _reopened(workspace, item, entries)
        records.remember_members(workspace.folders, {item.id: finding.memos})
    decline(workspace.folders, [item.id])


def _reopened(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry]) -> tuple[Coverage, Finding]:
    files = {found.source.path: found.file for found in entries}
    # Other files matter only where they may link to a fact, or take a note from a session.
    stands_alone = item.kind != "promotion" and all(found.entry.shape != "fact" for found in entries)
    coverage = Coverage(workspace, [entries[0].source], only=list(files.values()) if stands_alone else ())
    if item.kind == "promotion":
        from memsearch.dream.retaining import notes_in

        # A note may be one bullet of an entry, so the item names the notes too.
        notes = list(notes_in(list(files.values())))
        memos = tuple(note for wanted in item.data["notes"] for note in notes if note.entry.fingerprint == wanted)
    else:
        by_place = {(path, memo.entry.line): memo for path, file in files.items() for memo in coverage.memos_in(file)}
        memos = tuple(by_place[found.source.path, found.entry.line] for found in entries)
    outcome: ReportList = "conflicts" if item.kind == "conflict" else "review"
    return coverage, Finding(outcome, item.id, f"accepted in review: {item.reason}", memos)


def _accept_merge(coverage: Coverage, finding: Finding, choice: pending.Choice) -> Outcome:
    folders, draft, merge = coverage.workspace.folders, Draft("review"), _merge(finding, choice)
    redirects = draft_merges(draft, [merge], coverage.links)
    # An undone merge keeps its entries apart. An undone settling leaves a conflict, which has to be listed again.
    if finding.outcome != "conflicts":
        records.remember_members(folders, {finding.id: finding.memos})
    outcome = apply(folders, draft.plan())
    outcome.raise_if_skipped()
    remember_redirects(folders, redirects[finding.id])
    _pass_on_choices(coverage.workspace, finding, merge)
    return outcome


def _accept_copy(coverage: Coverage, finding: Finding, choice: pending.Choice) -> Outcome:
    from memsearch.dream.retaining import retention_keys

    folders, draft = coverage.workspace.folders, Draft("review")
    writer = Writer(draft)
    writer.append(draft.step(finding.id, finding.reason), *_copy(finding, coverage, writer, choice))
    outcome = apply(folders, draft.plan())
    outcome.raise_if_skipped()
    records.remember_retained(folders, [key for memo in finding.memos for key in retention_keys(memo)])
    return outcome


def _copy(finding: Finding, coverage: Coverage, writer: Writer, choice: pending.Choice) -> tuple[Destination, NewEntry]:
    from memsearch.dream.retaining import copy_of

    first = finding.memos[0] if choice.keep is None else _chosen(finding, choice.keep)
    ordered = finding._replace(memos=(first, *(memo for memo in finding.memos if memo is not first)))
    place, entry = copy_of(ordered, coverage, None if choice.text is None else _checked(choice.text))
    if obstacle := coverage.lock_on_place(place.source()) or writer.obstacle(place, entry):
        raise MemsearchError(f"{place.path}: not written: {obstacle}")
    return place, entry


def _merge(item: Finding, choice: pending.Choice) -> Merge:
    """With `keep`, that entry stands and takes nothing from the others. With `text`, the survivor says that instead."""
    keep, text = choice.keep, choice.text
    if item.outcome == "conflicts" and keep is None and text is None:
        choices = " or ".join(memo.entry.id for memo in item.memos)
        raise MemsearchError(f"{item.id} is a conflict: say which entry stands, with --keep {choices}; or give --text")
    loaded_first = sorted(item.memos, key=lambda memo: (not memo.locked, not memo.is_always_loaded))
    survivor = loaded_first[0] if keep is None else _chosen(item, keep)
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
    # A sentence that is carried out of a private span would no longer be private.
    if text is None and new_text != survivor.entry.text and any(entry.private for entry in absorbed):
        raise MemsearchError(f"{item.id}: the merge could copy private text; give --text or --keep")
    if survivor.locked and new_text != survivor.entry.text:
        raise _refusal(item, survivor, survivor.locked)
    if item.outcome != "conflicts" and not survivor.locked:
        new_text = with_bookkeeping(new_text, survivor.entry, absorbed)
    return merge_of(item._replace(memos=(survivor, *others)), new_text)


def _pass_on_choices(workspace: Workspace, item: Finding, merge: Merge) -> None:
    """What the user kept apart from one of the entries stays apart from the entry that now stands for it."""
    apart = records.read_choices(workspace.folders).apart_among(item.memos)
    survivor = next(memo for memo in item.memos if memo.entry is merge.survivor.entry)
    others = {key for memo in item.memos for key in apart.get(memo.key, ())}
    if others and (result := rewritten(survivor, merge.text, [])):
        records.keep_apart(workspace.folders, {group_id((result.key, key)): (result.key, key) for key in others})


def _chosen(item: Finding, entry_id: str) -> Memo:
    for memo in item.memos:
        if memo.entry.id == entry_id:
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
