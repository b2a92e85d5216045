"""Turn items into steps that write the global target."""

from datetime import date

from memsearch.distill.target import Target, passed_load_limit, record_kind
from memsearch.distill.verdicts import Item
from memsearch.distill.wording import credited, new_entry
from memsearch.edits import Draft
from memsearch.errors import Problem
from memsearch.protocol.formats import bmad_header


def destination(item: Item, target: Target) -> str:
    return item.shelved.document.path if item.shelved else target.file_for(item.votes[0].kind)


class Promoter:
    """Adds a step to the draft for each item, as long as the agent would still load all of the file."""

    def __init__(self, draft: Draft, target: Target) -> None:
        self._draft, self._target = draft, target
        self._texts = {document.path: "\n".join(document.text.lines) for document in target.documents()}

    def add(self, item: Item, *, validate: bool = False, text: str | None = None) -> Problem | None:
        """Returns why the item was left out, if it was. `text` replaces the wording."""
        status = "validated" if validate else "candidate"
        path = destination(item, self._target)
        kind = record_kind(path)
        before = self._texts.get(path, "")
        if item.shelved:
            entry = credited(item.shelved, item.votes, validate=validate, text=text)
            after = before.replace(item.shelved.entry.text, entry)
        else:
            entry = new_entry(item.votes, kind, status, text)
            after = f"{before.rstrip()}\n\n{entry}\n"
        if (limit := passed_load_limit(path, after)) and (not item.shelved or not passed_load_limit(path, before)):
            return Problem("load-limit", path, f"left out {item.key} ({item.votes[0].entry.title}): {limit}")
        self._texts[path] = after
        step = self._draft.step(item.key, item.reason)
        if item.shelved:
            step.replace(item.shelved.document, item.shelved.entry, entry)
        else:
            step.append(path, entry, store=None, header=bmad_header(kind, None, date.today()) if kind else "")
        return None
