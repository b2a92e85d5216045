"""List, preview and settle what dream and distill left to a person."""

from memsearch.edits import writer_lock
from memsearch.errors import MemsearchError
from memsearch.pending import Choice
from memsearch.review.items import Answer, AnswerNames, ReviewItem, Waiting, answer_names
from memsearch.review.queue import Queue, checked
from memsearch.workspace import Workspace

__all__ = [
    "Answer",
    "AnswerNames",
    "Queue",
    "ReviewItem",
    "Waiting",
    "accept",
    "answer_names",
    "checked",
    "open_items",
    "reject",
]


def open_items(workspace: Workspace) -> tuple[ReviewItem, ...]:
    """Everything that is open as the files stand now, whether or not a pass has run."""
    return Queue(workspace).everything()


def accept(
    workspace: Workspace, item_id: str, *, text: str | None = None, keep: str | None = None, supersede: bool = False
) -> Answer:
    """`text` is better wording for the result. `keep` is the id of the entry that stands, which a conflict needs."""
    if supersede and (keep is None or text is not None):
        raise MemsearchError("--supersede goes with --keep, and not with --text")
    with writer_lock(workspace.folders):
        found = Queue(workspace).find(item_id)
        return found.supersede(keep) if supersede and keep else found.accept(Choice(keep, text))


def reject(workspace: Workspace, *item_ids: str) -> list[Answer]:
    """All of them, or none if one is not open."""
    with writer_lock(workspace.folders):
        found = list(map(Queue(workspace).find, dict.fromkeys(item_ids)))
        return [one.reject() for one in found]
