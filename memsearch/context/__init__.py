"""`context`: what an agent should know now. `briefing` gathers the entries, and `page` fits them into the budget.

It runs at the start of every session, so over unchanged files it loads no more than `query`.
"""

import os
from collections.abc import Callable, Collection
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from memsearch.context.briefing import PARTS, SESSION_CHECKPOINT, TASKS, Briefing, BriefingPart, Recipient, gather
from memsearch.context.page import Page, Ranking, Shown, written
from memsearch.errors import MemsearchError
from memsearch.index.rows import Row
from memsearch.index.view import View, indexed_entry, open_view
from memsearch.state import stale_notes
from memsearch.stores.sources import Source, Store
from memsearch.stores.workspace import LATEST, Workspace, find_session, owner_of

if TYPE_CHECKING:
    from memsearch.model import Entry

DEFAULT_BUDGET = 2000
CHARACTERS_PER_TOKEN = 4
_MOST_AGENTS = 8
_FEW_ENTRIES = 10
_HOW_TO_ASK = 'memsearch query "QUESTION" --or "KEYWORDS that the note would use"'


class Context(NamedTuple):
    """`text` is empty when there is no memory. It holds the `shown` entries, and leaves out `omitted` more."""

    text: str
    shown: list[Shown]
    omitted: int
    session: str | None
    """The id of the session that was resumed, if one was found."""
    warnings: tuple[str, ...]

    @property
    def entries(self) -> tuple["Entry", ...]:
        return tuple(indexed_entry(each.item.source, each.item.row) for each in self.shown)


def build_context(
    workspace: Workspace,
    *,
    budget: int = DEFAULT_BUDGET,
    session: str | None = None,
    agent: str | None = None,
    task: str | None = None,
    timeout: float | None = None,
    measure: Callable[[Context], int] = lambda found: len(found.text),
    known: Callable[[View], Callable[[Source, Row], bool]] | None = None,
    parts: Collection[BriefingPart] = PARTS,
    with_ids: bool = False,
    follows_session: bool = True,
) -> Context:
    """What an agent should know now, in at most `budget` tokens, favouring what bears on `task`.

    `session` is an id or "latest". For `timeout`, see `open_view`. A caller that wraps the text gives a `measure` of
    all that it will print, in characters. `known` gives a test for the entries that the agent has already.
    With `follows_session`, a session that is resumed outside any project brings its own.
    """
    if budget < 1:
        raise MemsearchError("the budget must be 1 token or more")
    limit = room = budget * CHARACTERS_PER_TOKEN
    workspace, resumed, notes = _resumed(workspace, session, follows_session)
    # A session that was begun in an unregistered checkout, or in none, is not among the project's stores.
    everything = bool(resumed and resumed.project and resumed.project.unplaced)
    with open_view(workspace, everything=everything, for_agent=True, timeout=timeout) as view:
        folder, knows = resumed.folder if resumed else None, known(view) if known else None
        recipient = Recipient(workspace.current, agent, folder, (task or "").strip(), knows, parts)
        briefing = gather(view, recipient, room)
        warnings = (*notes, *view.warnings)
    ranking = Ranking(briefing, room, workspace.folder)
    new_page = partial(Page, project=recipient.project, stale=stale_notes(workspace.folders), with_ids=with_ids)
    while True:
        text, shown, omitted = _composed(briefing, ranking, recipient, room, new_page)
        found = Context(text, shown, omitted, os.path.basename(folder) if folder else None, warnings)
        if not text or (size := measure(found)) <= limit:
            return found
        room = len(text) * limit // size


def _composed(
    briefing: Briefing, ranking: Ranking, recipient: Recipient, room: int, new_page: Callable[[int], Page]
) -> tuple[str, list[Shown], int]:
    items = (each for item in chain.from_iterable(briefing.parts.values()) for each in (item, *item.followers))
    order = {item.row.number: place for place, item in enumerate(items)}
    total = len(order) + briefing.unread
    work = [item for part in (SESSION_CHECKPOINT, TASKS) for item in briefing.parts.get(part, ())]
    title = f"# Memory of {' '.join(recipient.project.name.split())}\n" if recipient.project else "# Global memory\n"

    def closing(omitted: int, is_session_cut: bool) -> str:
        hints = [f"The rest of the session is in {recipient.session}"] if is_session_cut else []
        if names := ", ".join(briefing.other_agents[:_MOST_AGENTS]):
            hints.append(f"Agents with learnings of their own (--agent NAME): {names}")
        return _closing(omitted, bool(briefing.unread), hints, room)

    def filled(omitted: int) -> Page:
        page = new_page(room - len(title) - len(closing(omitted, bool(omitted and work))))
        ranking.fill(page)
        return page

    page = filled(total)
    # The room that was kept for saying how many are cut may be all that the last few need.
    if 0 < total - len(page) <= _FEW_ENTRIES and len(whole := filled(0)) == total:
        page = whole
    shown, omitted = page.entries(order), total - len(page)
    text = (title + written(shown) if shown else "") + closing(omitted, not all(item in page for item in work))
    return text.lstrip("\n"), shown, omitted


def _resumed(workspace: Workspace, session: str | None, may_follow: bool) -> tuple[Workspace, Store | None, list[str]]:
    """The workspace to read, the session's store, and warnings. Another project's session stays out."""
    found = find_session(workspace, session) if session is not None else None
    if found is None:
        return workspace, None, [] if session in (None, LATEST) else [f"no session has the id {session}"]
    owner = owner_of(workspace, found)
    if owner and workspace.current is None and may_follow:
        workspace = Workspace(folder=owner.root)
        return workspace, find_session(workspace, os.path.basename(found.folder)), []
    if owner and (workspace.current is None or owner.key != workspace.current.key):
        return workspace, None, [f"session {session} belongs to another project; resume it in {owner.root}"]
    return workspace, found, []


def _closing(omitted: int, is_estimate: bool, hints: list[str], room: int) -> str:
    count = f"{'About ' if is_estimate else ''}{omitted} {'entry' if omitted == 1 else 'entries'} cut"
    lines = [f"{count} to fit the budget. To find more: {_HOW_TO_ASK}"] if omitted else []
    lines += (" ".join(hint.split()) for hint in hints)
    while lines and sum(len(line) + 2 for line in lines) > room // 3:
        lines.pop()
    if lines:
        return "\n" + "\n".join(reversed(lines)) + "\n"
    return next((short for short in (f"\n{count}\n", f"{omitted} cut\n") if omitted and len(short) <= room), "")
