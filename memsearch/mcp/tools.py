"""The tools. Their signatures and docstrings become schemas that every session pays for, so each word counts.

No tool takes a path to read or write: what they reach is what the command line reaches from the project's folder.
"""

import os
from typing import Annotated, Literal

from pydantic import Field

from memsearch import add as adding
from memsearch import review as reviewing
from memsearch import sessions
from memsearch.context import run as briefing
from memsearch.errors import MemsearchError
from memsearch.formats.request import KINDS as WRITABLE_KINDS
from memsearch.mcp import rendering
from memsearch.model import KINDS, SCOPES
from memsearch.search import query as search
from memsearch.search.filters import Filters
from memsearch.workspace import Workspace

# Claude Code refuses a result of over 25,000 tokens.
Budget = Annotated[int, Field(ge=100, le=20_000, description="Most tokens to return")]


def _one_of(choices: tuple[str, ...], description: str | None = None) -> object:
    """The operation checks the value, and its error names the choices."""
    return Field(description=description, json_schema_extra={"enum": [*choices]})


def query(
    text: Annotated[str, Field(description='Words, identifiers or an error message. "Quotes" mark a phrase')],
    limit: Annotated[int, Field(ge=1, le=50)] = 8,
    all: Annotated[bool, Field(description="Search the user's other projects too")] = False,
    project: Annotated[str | None, Field(description="Only this project, by name")] = None,
    scope: Annotated[str | None, _one_of(SCOPES)] = None,
    kind: Annotated[str | None, _one_of(KINDS)] = None,
    agent: Annotated[str | None, Field(description="Only this agent's learnings")] = None,
    since: Annotated[str | None, Field(description="A date or a span: 2026-03-01, 7d, 2w, 6m")] = None,
    archived: Annotated[bool, Field(description="Search archived entries too")] = False,
    semantic: Annotated[bool | None, Field(description="Also match by meaning. Default: the user's setting")] = None,
    budget: Budget = 1500,
) -> str:
    """Search what agents have noted about this project, and the user's global memory: decisions, lessons, facts and
    rules. Gives the best entries first, each with its id, its source and the passage that matched.
    """
    workspace, filters = _workspace(), Filters(project, scope, kind, agent, since, archived)
    answer = search.query(workspace, text, limit, filters, everything=all, semantic=semantic)
    remarks = [f'Searched for "{meant}" in place of "{written}".' for written, meant in answer.corrections.items()]
    if not answer.hits:
        remarks.append(f"No match. Entries searched: {answer.entries:,}.")
    if not all and search.has_more_elsewhere(workspace, text, limit, filters, answer):
        remarks.append("Other projects have more on this: set `all`.")
    blocks = [rendering.hit(hit, workspace) for hit in answer.hits]
    closing = [*remarks, *rendering.warned(answer.warnings)]
    return rendering.fitted(blocks, budget, closing, lambda shown: f"{len(blocks) - shown} more: raise `budget`.")


def show(id: Annotated[str, Field(description="An entry's id")], budget: Budget = 4000) -> str:
    """Give one entry whole, with its source."""
    workspace = _workspace()
    entry = search.show(workspace, id.strip("[] "))
    if entry is None:
        raise MemsearchError(f"no entry has the id {id!r}; an id ends when its entry is reworded, so query again")
    merged = [] if entry.id in id else [f"{id} was merged into this entry."]
    return rendering.fitted([rendering.whole(entry, workspace)], budget, merged)


def context(
    task: Annotated[str | None, Field(description="Favour what bears on this task")] = None,
    session: Annotated[str | None, Field(description='Add the checkpoint of this session, or the "latest"')] = None,
    agent: Annotated[str | None, Field(description="Add this agent's learnings")] = None,
    budget: Budget = briefing.DEFAULT_BUDGET,
) -> str:
    """Give what an agent should know before it works on this project: its state, decisions, lessons and latest handoff,
    and the user's preferences. Call it once, at the start, unless recalled notes are in the conversation already.
    """
    found = briefing.context(_workspace(), budget=budget, session=session, agent=agent, task=task)
    return rendering.fitted([found.text.rstrip() or "No memory yet."], budget, rendering.warned(found.warnings))


def add(
    text: Annotated[str, Field(description="One point, which makes sense without this conversation")],
    kind: Annotated[str | None, _one_of(WRITABLE_KINDS, "Default: note")] = None,
    scope: Annotated[str | None, _one_of(("project", "global"), "global only if it holds in any project")] = None,
    title: str | None = None,
    fields: Annotated[dict[str, str] | None, Field(description='Such as {"Rationale": "..."}')] = None,
    agent: Annotated[str | None, Field(description="Keep it in this agent's own file")] = None,
) -> str:
    """Remember something that a later session would have to find out again: a correction, a decision and its reason, a
    lasting fact. Not for progress reports or guesses. A repeat is not written twice, and a credential is refused.
    """
    workspace = _workspace()
    added = adding.add(workspace, text, kind=kind, scope=scope, agent=agent, title=title, fields=fields or {})
    source = rendering.source(added.entry, workspace)
    return rendering.done(f"Added {source}" if added.run else f"Already there: {source}", added.run, added.warnings)


def checkpoint(
    session: Annotated[str, Field(description="The id given at the start of the session, or else a name of your own")],
    text: Annotated[str, Field(description="Markdown: the goal, what is done, the next step, the files involved")],
    note: Annotated[bool, Field(description="Append to the session's notes, and keep its checkpoint")] = False,
) -> str:
    """Save where this session has got to, in place of its last checkpoint. `context` gives it back after a compaction
    or a resume.
    """
    saved = sessions.checkpoint(_workspace(), session, text, note=note)
    return rendering.done(f"Saved {saved.path}", saved.run, saved.warnings)


def review(
    offset: Annotated[int, Field(ge=0, description="Skip this many items, such as those that you left open")] = 0,
    budget: Budget = 3000,
) -> str:
    """List what memsearch was not sure of, best first: entries to merge (item ids start with m), lessons to promote to
    global memory (p), and conflicts.
    """
    workspace = _workspace()
    items = reviewing.open_items(workspace)
    blocks = [rendering.item(item, workspace) for item in items[offset:]]
    count = f"Open items: {len(items)}." if items else "Nothing to review."
    return rendering.fitted(blocks, budget, [count], lambda shown: f"For more, set `offset` to {offset + shown}.")


def resolve(
    id: Annotated[str, Field(description="An item's id, from review")],
    action: Literal["accept", "reject"],
    text: Annotated[str | None, Field(description="Better wording for the result. Lose no detail, add none")] = None,
    keep: Annotated[str | None, Field(description="The id of the entry that stands. A conflict needs this")] = None,
) -> str:
    """Settle one review item. Accept a merge only if the entries teach the same thing, and a promotion only if it holds
    in any project. A rejected item is not offered again. Replaced text is archived, and the user can undo the edit.
    """
    if action == "accept":
        answer = reviewing.accept(_workspace(), id, text=text, keep=keep)
    elif text or keep:
        raise MemsearchError("`text` and `keep` go with accept; nothing was changed")
    else:
        answer = reviewing.reject(_workspace(), id)
    return rendering.done(f"{action.capitalize()}ed {answer.id}", answer.run, answer.warnings)


def _workspace() -> Workspace:
    """A new one for each call, so that changed settings and new projects count at once."""
    named = os.environ.get("CLAUDE_PROJECT_DIR", "")
    return Workspace(folder=named if os.path.isdir(named) else None)
