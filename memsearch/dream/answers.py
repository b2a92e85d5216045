"""Turn a person's yes to an open item into a merge."""

from memsearch.dream.composing import compose, reworded, with_marks
from memsearch.dream.findings import Finding
from memsearch.dream.memos import Memo
from memsearch.dream.steps import Merge, merge_of
from memsearch.errors import MemsearchError
from memsearch.text.credentials import has_credential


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
