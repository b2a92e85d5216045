"""`context`. It runs at the start of every session, so over unchanged files it loads no more than `query`."""

import os
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.layouts.stores import Store
from memsearch.model import Entry
from memsearch.protocol.briefing import Audience, gather
from memsearch.protocol.choosing import fill
from memsearch.protocol.page import Page, written
from memsearch.protocol.session_files import LATEST, find_session, owner_of
from memsearch.sync.view import View, indexed_entry, open_view
from memsearch.workspace import Workspace

DEFAULT_BUDGET = 2000
CHARACTERS_PER_TOKEN = 4
_MOST_RELEVANT = 40
_WEAKEST_MATCH = 0.3
_MOST_AGENTS = 8


class Context(NamedTuple):
    """`text` is empty when there is no memory. It holds `entries`, in order, and leaves out `omitted` more."""

    text: str
    entries: tuple[Entry, ...]
    omitted: int
    session: str | None
    """The id of the session that was resumed, if one was found."""
    warnings: tuple[str, ...]


def context(
    workspace: Workspace,
    *,
    budget: int = DEFAULT_BUDGET,
    session: str | None = None,
    agent: str | None = None,
    task: str | None = None,
    patience: float | None = None,
) -> Context:
    """What an agent should know now, in at most `budget` tokens, favouring what bears on `task`.

    `session` is an id or "latest". For `patience`, see `open_view`.
    """
    if budget < 1:
        raise MemsearchError("the budget must be 1 token or more")
    workspace, resumed, notes = _resumed(workspace, session)
    audience = Audience(workspace.current, agent, resumed.folder if resumed else None)
    # A session that was begun in an unregistered checkout, or in none, is not among the project's stores.
    everything = bool(resumed and resumed.project and resumed.project.homeless)
    with open_view(workspace, everything=everything, patience=patience) as view:
        briefing = gather(view, audience)
        relevant = view.attempt(lambda: _relevant_ids(view, task)) if task and task.strip() else []
        warnings = (*notes, *view.warnings)

    order = {item.row.number: place for place, item in enumerate(i for items in briefing.parts.values() for i in items)}
    room = budget * CHARACTERS_PER_TOKEN
    title = f"# Memory of {' '.join(audience.project.name.split())}\n" if audience.project else "# Global memory\n"
    for omitted in (0, len(order)):
        # The closing lines are longest when everything is left out.
        page = Page(room - len(title) - len(_closing(omitted, briefing.other_agents, room)), audience.project)
        fill(page, briefing.parts, relevant, workspace.folder)
        if len(page) == len(order):
            break
    shown, omitted = page.entries(order), len(order) - len(page)
    text = (title + written(shown) if shown else "") + _closing(omitted, briefing.other_agents, room)
    entries = tuple(indexed_entry(item.source, item.row) for item, _, _ in shown)
    return Context(text.lstrip("\n"), entries, omitted, os.path.basename(resumed.folder) if resumed else None, warnings)


def _resumed(workspace: Workspace, session: str | None) -> tuple[Workspace, Store | None, list[str]]:
    """Outside a project, a session brings its own. Inside one, another project's session stays out."""
    found = find_session(workspace, session) if session is not None else None
    if found is None:
        return workspace, None, [] if session in (None, LATEST) else [f"no session has the id {session}"]
    owner = owner_of(workspace, found)
    if owner and workspace.current is None:
        workspace = Workspace(folder=owner.root)
        return workspace, find_session(workspace, os.path.basename(found.folder)), []
    if owner and workspace.current and owner.key != workspace.current.key:
        return workspace, None, [f"session {session} belongs to another project; resume it in {owner.root}"]
    return workspace, found, []


def _relevant_ids(view: View, task: str) -> list[str]:
    from memsearch.search.engine import Search
    from memsearch.search.filters import Filters
    from memsearch.search.question import read_question
    from memsearch.search.reach import Reach

    search = Search(Reach(view, Filters()), read_question(task.replace('"', " ")), correct_spelling=False)
    results = [hit.result for hit in search.hits(_MOST_RELEVANT)]
    strong = (result for result in results if result.score >= _WEAKEST_MATCH * results[0].score)
    return list(dict.fromkeys(entry.id.partition(".")[0] for result in strong for entry in (result, *result.copies)))


def _closing(omitted: int, other_agents: list[str], room: int) -> str:
    """What is not shown, and how to get it, in as many words as the budget can spare."""
    count = f"{omitted} {'entry' if omitted == 1 else 'entries'} cut"
    agents = f"\nAgents with learnings of their own (--agent NAME): {', '.join(other_agents[:_MOST_AGENTS])}\n"
    full = f"\n{count} to fit the budget. To find more: memsearch query TEXT\n" if omitted else ""
    for closing in (full + agents if other_agents else full, full):
        if len(closing) <= room // 4:
            return closing
    return f"\n{count}\n" if len(count) + 2 <= room else ""
