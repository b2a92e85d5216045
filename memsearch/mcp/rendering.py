"""Results as compact text, within a budget."""

import os
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memsearch.context.run import CHARACTERS_PER_TOKEN
from memsearch.index.view import indexed_entry
from memsearch.model import Entry
from memsearch.search.engine import Hit
from memsearch.search.snippets import excerpt, passage
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.review import ReviewItem

_PASSAGE_LENGTH = 500
_REVIEWED_LENGTH = 1500
_MOST_WARNINGS = 3
_CUT = "… (cut: raise `budget`)"


def fitted(
    blocks: Sequence[str], budget: int, closing: Sequence[str], more: Callable[[int], str] = lambda shown: ""
) -> str:
    """As many whole blocks as fit, and at least the start of one. `more` says how to get those after the ones shown."""
    room = budget * CHARACTERS_PER_TOKEN
    ending = "\n".join(closing)[: room // 2]
    for shown in range(len(blocks), 0, -1):
        tail = "".join(f"\n\n{line}" for line in (more(shown) if shown < len(blocks) else "", ending) if line)
        if len(body := "\n\n".join(blocks[:shown])) + len(tail) <= room:
            return body + tail
        if shown == 1:
            return body[: room - len(tail) - len(_CUT)] + _CUT + tail
    return ending


def source(entry: Entry, workspace: Workspace) -> str:
    """A path below the server's folder is given from there, as the agent would write it."""
    path = " ".join(entry.path.removeprefix(workspace.folder + os.sep).splitlines())
    is_ours = workspace.current is not None and entry.project == workspace.current.name
    place = None if is_ours else entry.project or entry.scope
    labels = (place, entry.kind, entry.date, entry.status, "archived" if entry.archived else None)
    return f"[{entry.id}] {path}:{entry.line} ({', '.join(dict.fromkeys(filter(None, labels)))})"


def hits(found: Sequence[Hit], workspace: Workspace) -> list[str]:
    """A block for each. It holds the entries that replace or dispute it, where those are not among the hits."""
    listed, blocks = {hit.row.id for hit in found}, []
    for hit in found:
        lines = [*_heading(hit.result, workspace), passage(hit, _PASSAGE_LENGTH)]
        for place, row in hit.tie.counterparts:
            if row.id not in listed:
                lines += [source(indexed_entry(place, row), workspace), excerpt(row, (), _PASSAGE_LENGTH)]
        blocks.append("\n".join(lines))
    return blocks


def whole(entry: Entry, workspace: Workspace) -> str:
    return "\n".join(filter(None, (*_heading(entry, workspace), " > ".join(entry.headings), entry.text)))


def _heading(entry: Entry, workspace: Workspace) -> list[str]:
    """Doubts go above the text, which may be cut."""
    doubts = {
        "stale": entry.stale,
        "outdated in part, see" if entry.outdated else "disputed, see": " ".join(entry.see_also),
    }
    return [source(entry, workspace), *(f"{name}: {' '.join(text.split())}" for name, text in doubts.items() if text)]


def item(group: "ReviewItem", workspace: Workspace) -> str:
    lines = [f"{group.kind.capitalize()} {group.id}: {group.reason}"]
    for entry in group.entries:
        cut = "… (cut: `show` has the rest)" if len(entry.text) > _REVIEWED_LENGTH else ""
        lines += [source(entry, workspace), textwrap.indent(entry.text[:_REVIEWED_LENGTH] + cut, "  ")]
    return "\n".join(lines)


def done(what: str, run: str | None, warnings: Sequence[str]) -> str:
    return "\n".join([what, *([f"To undo it: memsearch undo {run}"] if run else []), *warned(warnings)])


def warned(warnings: Sequence[str]) -> list[str]:
    more = [f"{len(warnings) - _MOST_WARNINGS} more"] if len(warnings) > _MOST_WARNINGS else []
    return [f"warning: {warning}" for warning in (*warnings[:_MOST_WARNINGS], *more)]
