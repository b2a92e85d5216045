"""The MCP tools. Their signatures and docstrings become schemas that every session pays for, so each word counts.

No tool takes a path, and none reaches an entry that a reader in this project may not see. Hosts approve a tool by its
name, so one tool fetches a sheet and another applies the answer. What only a writer or a pass needs is imported at the
call, since a host does not wait long for the list of tools.
"""

import json
import os
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, NoReturn

from memsearch.context import CHARACTERS_PER_TOKEN, DEFAULT_BUDGET, build_context
from memsearch.errors import MemsearchError
from memsearch.index.view import indexed_entry
from memsearch.mcp.server import McpTool, about
from memsearch.model import Entry
from memsearch.notes import KINDS as WRITABLE_KINDS
from memsearch.parsing import KINDS, SCOPES
from memsearch.search import query as search
from memsearch.search.engine import Hit
from memsearch.search.filters import Filters
from memsearch.search.snippets import excerpt, passage
from memsearch.stores.workspace import Workspace
from memsearch.text.words import shortened

if TYPE_CHECKING:
    from memsearch.consolidate.operations import Preview, Task
    from memsearch.consolidate.review import Answer, ReviewItem

# Claude Code refuses a result of over 25,000 tokens.
Budget = Annotated[int, about("Most tokens", minimum=100, maximum=20_000)]
# Codex and Gemini CLI cut a result at 40,000 bytes, and Codex escapes it as JSON first.
_SHEET_BYTES = 32_000
_REPLY_TOKENS = 8000
# For indexing and for embedding, each. Hosts give up on a call after about a minute.
_QUERY_SECONDS = 20
_PASSAGE_LENGTH = 500
_SHORTEST_REVIEWED, _LONGEST_REVIEWED = 120, 1500
_USUAL_SHARE = 0.6
_ALL_WRITTEN = 8000
_MOST_WARNINGS = 3
_CUT = "… (cut: raise `budget`)"
_KEYWORDS = "the keywords, identifiers and jargon that the note would use"


def query(
    text: Annotated[str, about('A question, or an error message. "Quotes" mark a phrase')],
    keywords: Annotated[str | None, about(_KEYWORDS.capitalize())] = None,
    also: Annotated[list[str] | None, about("More phrasings")] = None,
    limit: Annotated[int, about(minimum=1, maximum=50)] = 8,
    all: Annotated[bool, about("Other projects too")] = False,
    project: Annotated[str | None, about("Only this one, by name")] = None,
    scope: Annotated[str | None, about(enum=SCOPES)] = None,
    kind: Annotated[str | None, about(enum=KINDS)] = None,
    agent: str | None = None,
    since: Annotated[str | None, about("2026-03-01, 7d, 2w or 6m")] = None,
    archived: bool = False,
    semantic: Annotated[bool | None, about("Also match by meaning")] = None,
    budget: Budget = 1500,
) -> str:
    """Search the decisions, lessons, facts and rules that agents noted for this project or globally. It matches words,
    so always give `keywords` as well as `text`: guess them.
    """
    workspace, filters = _workspace(), Filters(project, scope, kind, agent, since, archived)
    phrasings = list(dict.fromkeys([text, *filter(str.strip, [keywords or "", *(also or ())])]))
    answer = search.query(
        workspace,
        phrasings,
        limit,
        filters,
        everything=all,
        semantic=semantic,
        timeout=_QUERY_SECONDS,
        for_agent=True,
        hints=True,
    )
    remarks = [f'Searched for "{meant}" in place of "{written}".' for written, meant in answer.corrections.items()]
    if not answer.hits:
        remarks.append(f"No match. Entries searched: {answer.entries:,}.")
    if answer.is_weak and len(phrasings) == 1:
        remarks.append(f"The note may be in other words. Query again with `keywords`: {_KEYWORDS}.")
    if answer.archived:
        remarks.append("An archived entry matches: set `archived`.")
    if answer.has_more_elsewhere:
        remarks.append("Other projects have more on this: set `all`.")
    blocks = _hit_blocks(answer.hits, workspace)
    closing = [*remarks, *_warning_lines(answer.warnings)]
    return _fitted(blocks, budget, closing, lambda shown: f"{len(blocks) - shown} more: raise `budget`.")


def show(id: str, budget: Budget = 4000) -> str:
    """Give one entry whole, with its source."""
    workspace = _workspace()
    entry = _entry(workspace, id)
    merged = [] if entry.id in id else [f"{id} was merged or moved, and is now this entry."]
    lines = (*_heading(entry, workspace), " > ".join(entry.headings), entry.text)
    return _fitted(["\n".join(filter(None, lines))], budget, merged)


def context(
    task: Annotated[str | None, about("Favour what bears on it")] = None,
    session: Annotated[str | None, about('Add its checkpoint. Or "latest"')] = None,
    agent: Annotated[str | None, about("Add its learnings")] = None,
    budget: Budget = DEFAULT_BUDGET,
) -> str:
    """Give this project's state, decisions, lessons and latest handoff, and the user's preferences. Call it once, at
    the start, unless recalled notes are here already.
    """
    found = build_context(_workspace(), budget=budget, session=session, agent=agent, task=task, follows_session=False)
    return _fitted([found.text.rstrip() or "No memory yet."], budget, _warning_lines(found.warnings))


def add(
    text: Annotated[str, about("One point, clear without this conversation")],
    kind: Annotated[str | None, about(enum=WRITABLE_KINDS)] = None,
    scope: Annotated[str | None, about("global only if true of any project", enum=("project", "global"))] = None,
    title: str | None = None,
    fields: Annotated[dict[str, str] | None, about("Such as Rationale")] = None,
    agent: Annotated[str | None, about("Keep it in this agent's own file")] = None,
) -> str:
    """Remember what a later session would have to find out again: a correction, a decision and its reason, a lasting
    fact. Not for progress, guesses or credentials.
    """
    from memsearch.notes import add as adding

    workspace = _workspace()
    added = adding.add(workspace, text, kind=kind, scope=scope, agent=agent, title=title, fields=fields or {})
    return _changed(added, workspace, "Added", "Already there")


def forget(id: str) -> str:
    """Archive an entry that is wrong, or that the user wants gone."""
    from memsearch.notes import amend

    workspace = _workspace()
    gone = amend.forget(workspace, _checked_id(workspace, id))
    return _changed(gone or _no_entry(id), workspace, "Archived", "Already archived")


def supersede(id: str, by: Annotated[str | None, about("Id of the entry that replaces it")] = None) -> str:
    """Mark an entry as no longer true. It stays in its file as history, and is not recalled again."""
    from memsearch.notes import amend

    workspace = _workspace()
    marked = amend.supersede(workspace, _checked_id(workspace, id), by=by and _checked_id(workspace, by))
    return _changed(marked or _no_entry(id), workspace, "Marked", "Already retired")


def checkpoint(
    session: Annotated[str, about("The id given at its start, or a name")],
    text: Annotated[str, about("The goal, what is done, the next step, the files")],
    note: Annotated[bool, about("Append to its notes instead")] = False,
) -> str:
    """Replace this session's checkpoint. `context` gives it back after a compaction or a resume."""
    from memsearch.notes import sessions

    saved = sessions.checkpoint(_workspace(), session, text, note=note)
    return _done(f"Saved {saved.path}", saved.run, saved.warnings)


def handoff(topic: str, text: str) -> str:
    """Leave the next session, of any agent, the state of unfinished work and its next steps."""
    from memsearch.notes import sessions

    saved = sessions.handoff(_workspace(), topic, text)
    return _done(f"Saved {saved.path}", saved.run, saved.warnings)


def review(offset: Annotated[int, about(minimum=0)] = 0, budget: Budget = _REPLY_TOKENS) -> str:
    """List what waits for a judgement in this project and global memory, best first."""
    from memsearch.consolidate.review import Queue

    workspace = _workspace()
    queue = Queue(workspace, for_agent=True)
    if queue.needs_refresh():
        queue.refresh()
    items = queue.items()
    blocks = _item_blocks(items[offset:], workspace, budget)
    count = f"Open items: {len(items)}. `show` gives an entry whole." if items else "Nothing to review."
    return _fitted(blocks, budget, [count], lambda shown: f"For more, set `offset` to {offset + shown}.")


_Action = Annotated[str, about(enum=("accept", "reject"))]


def _answer(
    id: str, action: _Action, text: str | None = None, keep: str | None = None, supersede: bool = False
) -> "Answer":
    from memsearch.consolidate.review import Answer

    if action not in ("accept", "reject"):
        raise MemsearchError("action: the value should be 'accept' or 'reject'")
    if action == "reject" and (text or keep or supersede):
        raise MemsearchError("`text`, `keep` and `supersede` go with accept; nothing was changed")
    return Answer(id, action == "accept", keep and _bare(keep), text, supersede)


_ANSWER = McpTool(_answer, "replaces", "an answer")


def resolve(
    answers: Annotated[list[object] | None, about(items=_ANSWER.schema)] = None,
    id: Annotated[str | None, about("For a single answer")] = None,
    action: str | None = None,
    text: str | None = None,
    keep: str | None = None,
) -> str:
    """Settle review items. Accept merges a repeat (only if its entries teach the same), marks what is outdated, or
    writes a promotion or skill. `keep`: the id of the entry that stands, which a conflict needs. With `supersede`, the
    other is marked as replaced by it. `text`: better wording that loses and adds nothing. Reject is for good.
    """
    from memsearch.consolidate.review import Queue

    single = {"id": id, "action": action, "text": text, "keep": keep}
    given = [*(answers or ()), *([single] if any(single.values()) or not answers else ())]
    wanted = [_ANSWER.call(one) for one in given]
    workspace = _workspace()
    results, blocks = Queue(workspace, for_agent=True).settle(wanted), []
    for answer, result in zip(wanted, results, strict=True):
        said = f"{'Accepted' if answer.accept else 'Rejected'} {answer.id}"
        lines = [f"{answer.id} is not settled: {result.error}" if result.error else said]
        lines += [_written(result.written, workspace, len(results))] if result.written else []
        blocks.append(_done("\n".join(lines), result.run, result.warnings))
    if len(results) == 1 and results[0].error:
        raise MemsearchError(results[0].error)
    return "\n\n".join(blocks)


def dream() -> str:
    """Give the next sheet of this project's memory, to check for what is outdated or repeated. Answer with `apply`."""
    return _sheet("dream")


def distill() -> str:
    """Give the next sheet of several projects' notes, to find shared lessons and procedures. Answer with `apply`."""
    return _sheet("distill")


def _sheet(task: "Task") -> str:
    from memsearch.consolidate.run import next_sheet

    due = next_sheet(_workspace(), task, size=_SHEET_BYTES)
    if due is None:
        scan = " If other projects are missing, the user adds them with `memsearch scan DIR`." * (task == "distill")
        return f"No sheet is due. `review` lists what waits.{scan}"
    sheet = json.dumps(due.request, ensure_ascii=False, separators=(",", ":"))
    again = " This is the second look: send again each `outdated` that these entries bear out." * due.is_second_look
    return f"{sheet}\n\nGive your reply as the arguments of `apply`.{again} Entries left after these: {due.remaining}."


_TEXT = {"type": "string"}
_PASSAGES = {"type": "array", "items": {"type": "object", "properties": {"id": _TEXT, "quote": _TEXT}}}
_OPERATION = {
    "op": _TEXT,
    "passages": _PASSAGES,
    "reason": _TEXT,
    "sure": {"type": "boolean"},
    "title": _TEXT,
    "text": _TEXT,
}


def apply(
    sheet: str, operations: Annotated[list[object], about(items={"type": "object", "properties": _OPERATION})]
) -> str:
    """Answer a sheet. Sure operations are written, and others wait in `review`. An empty list marks it as read."""
    from memsearch.consolidate.run import answer

    workspace = _workspace()
    result = answer(workspace, None, {"sheet": sheet, "operations": operations}, author="agent")
    counts = f"Written: {len(result.written)}. Waiting: {len(result.waiting)}. Refused: {len(result.refused)}."
    mend = " Send those that you can mend again, for the same sheet." * bool(result.refused)
    closing = _done(counts + mend, result.report.run, [str(trouble) for trouble in result.troubles])
    changes = (_written(preview, workspace, len(result.written)) for preview in result.written)
    return _fitted([*map(str, result.refused), *result.waiting, *changes], _REPLY_TOKENS, [closing], lambda _: "…")


READERS = tuple(McpTool(function, "reads") for function in (query, show, context, review))
TOOLS = (
    *READERS,
    *(McpTool(function, "reads") for function in (dream, distill)),
    *(McpTool(function, "adds") for function in (add, handoff)),
    *(McpTool(function, "replaces") for function in (checkpoint, supersede, forget, resolve, apply)),
)


def _bare(entry_id: str) -> str:
    """Results give an id in brackets, and models copy those too."""
    return entry_id.strip("[] ")


def _entry(workspace: Workspace, entry_id: str) -> Entry:
    """One that is hidden from this project is like one that does not exist."""
    return search.show(workspace, _bare(entry_id), for_agent=True) or _no_entry(entry_id)


def _checked_id(workspace: Workspace, entry_id: str) -> str:
    _entry(workspace, entry_id)
    return _bare(entry_id)


def _no_entry(entry_id: str) -> NoReturn:
    raise MemsearchError(f"no entry has the id {entry_id!r}; an id ends when its entry is reworded, so query again")


def _workspace() -> Workspace:
    """A new one for each call, so that changed settings and new projects count at once."""
    named = os.environ.get("CLAUDE_PROJECT_DIR", "")
    return Workspace(folder=named if os.path.isdir(named) else None)


def _fitted(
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


def _label(entry: Entry, workspace: Workspace) -> str:
    is_ours = workspace.current is not None and entry.project == workspace.current.name
    place = None if is_ours else entry.project or entry.scope
    labels = (place, entry.kind, entry.date, entry.status, "archived" if entry.archived else None)
    return (
        f"[{entry.id}] {_path(entry.path, workspace)}:{entry.line} ({', '.join(dict.fromkeys(filter(None, labels)))})"
    )


def _path(path: str, workspace: Workspace) -> str:
    """One below the server's folder is given from there, as the agent would write it."""
    return " ".join(path.removeprefix(workspace.folder + os.sep).splitlines())


def _hit_blocks(found: Sequence[Hit], workspace: Workspace) -> list[str]:
    """A block for each. It holds the entries that replace or dispute it, where those are not among the hits."""
    listed, blocks = {hit.row.id for hit in found}, []
    for hit in found:
        lines = [*_heading(hit.result, workspace), passage(hit, _PASSAGE_LENGTH)]
        for place, row in hit.tie.counterparts:
            if row.id not in listed:
                lines += [_label(indexed_entry(place, row), workspace), excerpt(row, (), _PASSAGE_LENGTH)]
        blocks.append("\n".join(lines))
    return blocks


def _heading(entry: Entry, workspace: Workspace) -> list[str]:
    """Doubts go above the text, which may be cut."""
    doubts = {
        "stale": entry.stale,
        "outdated in part, see" if entry.outdated else "disputed, see": " ".join(entry.see_also),
    }
    return [_label(entry, workspace), *(f"{name}: {' '.join(text.split())}" for name, text in doubts.items() if text)]


def _item_blocks(queue: Sequence["ReviewItem"], workspace: Workspace, budget: int) -> list[str]:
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
        lines += [_label(entry, workspace)] if entry else []
        lines.append(f"  {label or ''}{shortened(' '.join((quote or getattr(entry, 'text', '')).split()), length)}")
    if wording := " ".join(f"{item.title} {item.text}".split()):
        lines.append(f"proposed: {shortened(wording, 2 * length)}")
    if item.by_hand:
        lines.append("memsearch may not edit these files: tell the user.")
    elif item.needs_choice:
        lines.append("To accept it takes `keep` or `text`.")
    return "\n".join(lines)


def _written(preview: "Preview", workspace: Workspace, count: int) -> str:
    """One of `count`. Of a long entry, the places where an operation writes: after a sentence, or at the end."""
    from memsearch.text.outdated import NOTE

    text, half = " ".join(preview.text.split()), min(_LONGEST_REVIEWED, _ALL_WRITTEN // count) // 2
    if len(text) > 2 * half:
        noted = [text[max(0, note.start() - half // 2) : note.end()] for note in NOTE.finditer(text)]
        text = " … ".join(noted or (text[:half], text[-half:]))
    return f"{_path(preview.path, workspace)} now has: {text}"


def _changed(result: tuple[str | None, Entry, Sequence[str]], workspace: Workspace, did: str, needless: str) -> str:
    """The result of a change to one entry. It has no run if nothing had to change."""
    run, entry, warnings = result
    return _done(f"{did if run else f'{needless}:'} {_label(entry, workspace)}", run, warnings)


def _done(what: str, run: str | None, warnings: Sequence[str]) -> str:
    return "\n".join([what, *([f"To undo it: memsearch undo {run}"] if run else []), *_warning_lines(warnings)])


def _warning_lines(warnings: Sequence[str]) -> list[str]:
    more = [f"{len(warnings) - _MOST_WARNINGS} more"] if len(warnings) > _MOST_WARNINGS else []
    return [f"warning: {warning}" for warning in (*warnings[:_MOST_WARNINGS], *more)]
