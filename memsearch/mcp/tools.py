"""The tools. Their signatures and docstrings become schemas that every session pays for, so each word counts.

No tool takes a path, and none reaches an entry that a reader in this project may not see. Hosts approve a tool by its
name, so one tool fetches a sheet and another applies the answer. What only a writer or a pass needs is imported at the
call, since a host does not wait long for the list of tools.
"""

import os
from typing import TYPE_CHECKING, Annotated

from memsearch.context import run as briefing
from memsearch.errors import MemsearchError
from memsearch.formats.request import KINDS as WRITABLE_KINDS
from memsearch.kinds import KINDS, SCOPES
from memsearch.mcp import rendering
from memsearch.mcp.schemas import Tool, about
from memsearch.search import query as search
from memsearch.search.filters import Filters
from memsearch.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.model import Entry

# Claude Code refuses a result of over 25,000 tokens.
Budget = Annotated[int, about("Most tokens", minimum=100, maximum=20_000)]
# For indexing and for embedding, each. Hosts give up on a call after about a minute.
_QUERY_SECONDS = 20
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
    blocks = rendering.hits(answer.hits, workspace)
    closing = [*remarks, *rendering.warned(answer.warnings)]
    return rendering.fitted(blocks, budget, closing, lambda shown: f"{len(blocks) - shown} more: raise `budget`.")


def show(id: str, budget: Budget = 4000) -> str:
    """Give one entry whole, with its source."""
    workspace = _workspace()
    entry = _entry(workspace, id)
    merged = [] if entry.id in id else [f"{id} was merged or moved, and is now this entry."]
    return rendering.fitted([rendering.whole(entry, workspace)], budget, merged)


def context(
    task: Annotated[str | None, about("Favour what bears on it")] = None,
    session: Annotated[str | None, about('Add its checkpoint. Or "latest"')] = None,
    agent: Annotated[str | None, about("Add its learnings")] = None,
    budget: Budget = briefing.DEFAULT_BUDGET,
) -> str:
    """Give this project's state, decisions, lessons and latest handoff, and the user's preferences. Call it once, at
    the start, unless recalled notes are here already.
    """
    found = briefing.context(
        _workspace(), budget=budget, session=session, agent=agent, task=task, follows_session=False
    )
    return rendering.fitted([found.text.rstrip() or "No memory yet."], budget, rendering.warned(found.warnings))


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
    from memsearch import add as adding

    workspace = _workspace()
    added = adding.add(workspace, text, kind=kind, scope=scope, agent=agent, title=title, fields=fields or {})
    source = rendering.source(added.entry, workspace)
    return rendering.done(f"Added {source}" if added.run else f"Already there: {source}", added.run, added.warnings)


def forget(id: str) -> str:
    """Archive an entry that is wrong, or that the user wants gone."""
    from memsearch import forget as forgetting

    workspace = _workspace()
    gone = forgetting.forget(workspace, _checked_id(workspace, id))
    if gone is None:
        raise _no_entry(id)
    source = rendering.source(gone.entry, workspace)
    return rendering.done(f"Archived {source}" if gone.run else f"Already archived: {source}", gone.run, gone.warnings)


def supersede(id: str, by: Annotated[str | None, about("Id of the entry that replaces it")] = None) -> str:
    """Mark an entry as no longer true. It stays in its file as history, and is not recalled again."""
    from memsearch import supersede as superseding

    workspace = _workspace()
    marked = superseding.supersede(workspace, _checked_id(workspace, id), by=by and _checked_id(workspace, by))
    if marked is None:
        raise _no_entry(id)
    source = rendering.source(marked.entry, workspace)
    return rendering.done(
        f"Marked {source}" if marked.run else f"Already retired: {source}", marked.run, marked.warnings
    )


def checkpoint(
    session: Annotated[str, about("The id given at its start, or a name")],
    text: Annotated[str, about("The goal, what is done, the next step, the files")],
    note: Annotated[bool, about("Append to its notes instead")] = False,
) -> str:
    """Replace this session's checkpoint. `context` gives it back after a compaction or a resume."""
    from memsearch import sessions

    saved = sessions.checkpoint(_workspace(), session, text, note=note)
    return rendering.done(f"Saved {saved.path}", saved.run, saved.warnings)


def handoff(topic: str, text: str) -> str:
    """Leave the next session, of any agent, the state of unfinished work and its next steps."""
    from memsearch import sessions

    saved = sessions.handoff(_workspace(), topic, text)
    return rendering.done(f"Saved {saved.path}", saved.run, saved.warnings)


def review(offset: Annotated[int, about("Items to skip", minimum=0)] = 0, budget: Budget = 3000) -> str:
    """List the conflicts, repeats to merge and promotions to global memory that wait for a judgement, best first."""
    from memsearch import review as reviewing

    workspace = _workspace()
    items = reviewing.open_items(workspace)
    blocks = [rendering.item(item, workspace) for item in items[offset:]]
    count = f"Open items: {len(items)}." if items else "Nothing to review."
    return rendering.fitted(blocks, budget, [count], lambda shown: f"For more, set `offset` to {offset + shown}.")


def resolve(
    id: Annotated[str, about("From review")],
    action: Annotated[str, about(enum=("accept", "reject"))],
    text: Annotated[str | None, about("Better wording. Lose no detail, add none")] = None,
    keep: Annotated[str | None, about("Id of the entry that stands; a conflict needs it")] = None,
) -> str:
    """Settle a review item. Accept a repeat only if its entries teach the same, and a promotion only if it holds in
    any project. Reject leaves them as they are, for good.
    """
    from memsearch import review as reviewing

    if action == "accept":
        answer = reviewing.accept(_workspace(), id, text=text, keep=keep and _bare(keep))
    elif action != "reject":
        raise MemsearchError("action: the value should be 'accept' or 'reject'")
    elif text or keep:
        raise MemsearchError("`text` and `keep` go with accept; nothing was changed")
    else:
        [answer] = reviewing.reject(_workspace(), id)
    return rendering.done(f"{action.capitalize()}ed {answer.id}", answer.run, answer.warnings)


READERS = tuple(Tool(function, "reads") for function in (query, show, context, review))
TOOLS = (
    *READERS,
    *(Tool(function, "adds") for function in (add, handoff)),
    *(Tool(function, "replaces") for function in (checkpoint, supersede, forget, resolve)),
)


def _bare(entry_id: str) -> str:
    """Results give an id in brackets, and models copy those too."""
    return entry_id.strip("[] ")


def _entry(workspace: Workspace, entry_id: str) -> "Entry":
    """One that is hidden from this project is like one that does not exist."""
    entry = search.show(workspace, _bare(entry_id), for_agent=True)
    if entry is None:
        raise _no_entry(entry_id)
    return entry


def _checked_id(workspace: Workspace, entry_id: str) -> str:
    _entry(workspace, entry_id)
    return _bare(entry_id)


def _no_entry(entry_id: str) -> MemsearchError:
    return MemsearchError(f"no entry has the id {entry_id!r}; an id ends when its entry is reworded, so query again")


def _workspace() -> Workspace:
    """A new one for each call, so that changed settings and new projects count at once."""
    named = os.environ.get("CLAUDE_PROJECT_DIR", "")
    return Workspace(folder=named if os.path.isdir(named) else None)
