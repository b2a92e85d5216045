"""Results as compact text, within a budget."""

import os
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from memsearch.context.run import CHARACTERS_PER_TOKEN
from memsearch.index.view import indexed_entry
from memsearch.model import Entry
from memsearch.search.engine import Hit
from memsearch.search.snippets import excerpt, passage
from memsearch.text.words import shortened
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.consolidate.operations import Preview
    from memsearch.consolidate.review import ReviewItem

_PASSAGE_LENGTH = 500
_SHORTEST_REVIEWED, _LONGEST_REVIEWED = 120, 1500
_USUAL_SHARE = 0.6
_ALL_WRITTEN = 8000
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
    is_ours = workspace.current is not None and entry.project == workspace.current.name
    place = None if is_ours else entry.project or entry.scope
    labels = (place, entry.kind, entry.date, entry.status, "archived" if entry.archived else None)
    return (
        f"[{entry.id}] {_path(entry.path, workspace)}:{entry.line} ({', '.join(dict.fromkeys(filter(None, labels)))})"
    )


def _path(path: str, workspace: Workspace) -> str:
    """One below the server's folder is given from there, as the agent would write it."""
    return " ".join(path.removeprefix(workspace.folder + os.sep).splitlines())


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


def items(queue: Sequence["ReviewItem"], workspace: Workspace, budget: int) -> list[str]:
    """A block for each, with texts as long as lets the whole queue fit, with room to spare. Hosts count bytes."""
    length, room = _LONGEST_REVIEWED, _USUAL_SHARE * budget * CHARACTERS_PER_TOKEN
    while True:
        blocks = [_item(one, workspace, length) for one in queue]
        if len("".join(blocks).encode(errors="replace")) <= room or length <= _SHORTEST_REVIEWED:
            return blocks
        length = length * 4 // 5


def _item(item: "ReviewItem", workspace: Workspace, length: int) -> str:
    lines = [f"{item.kind.capitalize()} {item.id}: {' '.join(item.reason.split())}"]
    labels = ("outdated: ", "evidence: ") if item.kind == "outdated" else ()
    # Both passages may be in one entry.
    for entry, quote, label in zip_longest(item.entries, item.quotes, labels):
        lines += [source(entry, workspace)] if entry else []
        lines.append(f"  {label or ''}{shortened(' '.join((quote or getattr(entry, 'text', '')).split()), length)}")
    if wording := " ".join(f"{item.title} {item.text}".split()):
        lines.append(f"proposed: {shortened(wording, 2 * length)}")
    if item.by_hand:
        lines.append("memsearch may not edit these files: tell the user.")
    elif item.needs_choice:
        lines.append("To accept it takes `keep` or `text`.")
    return "\n".join(lines)


def written(preview: "Preview", workspace: Workspace, count: int) -> str:
    """One of `count`. Of a long entry, the places where an operation writes: after a sentence, or at the end."""
    from memsearch.text.outdated import NOTE

    text, half = " ".join(preview.text.split()), min(_LONGEST_REVIEWED, _ALL_WRITTEN // count) // 2
    if len(text) > 2 * half:
        noted = [text[max(0, note.start() - half // 2) : note.end()] for note in NOTE.finditer(text)]
        text = " … ".join(noted or (text[:half], text[-half:]))
    return f"{_path(preview.path, workspace)} now has: {text}"


def changed(result: tuple[str | None, Entry, Sequence[str]], workspace: Workspace, did: str, needless: str) -> str:
    """The result of a change to one entry. It has no run if nothing had to change."""
    run, entry, warnings = result
    return done(f"{did if run else f'{needless}:'} {source(entry, workspace)}", run, warnings)


def done(what: str, run: str | None, warnings: Sequence[str]) -> str:
    return "\n".join([what, *([f"To undo it: memsearch undo {run}"] if run else []), *warned(warnings)])


def warned(warnings: Sequence[str]) -> list[str]:
    more = [f"{len(warnings) - _MOST_WARNINGS} more"] if len(warnings) > _MOST_WARNINGS else []
    return [f"warning: {warning}" for warning in (*warnings[:_MOST_WARNINGS], *more)]
