"""The memory that a host puts in the conversation by itself, which a hook must not repeat."""

import os
import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from memsearch.agents.events import Event
from memsearch.agents.hosts import Host
from memsearch.layouts.stores import Source
from memsearch.paths import lineage, read_small_file

if TYPE_CHECKING:
    from memsearch.index.rows import Row
    from memsearch.index.view import View


class Loaded:
    def __init__(self, host: Host, event: Event, view: "View") -> None:
        self._host, self._event, self._view = host, event, view

    def holds(self, source: Source, row: "Row") -> bool:
        return source.path in self._paths and row.end_line < _first_unloaded_line(source, os.path.getmtime(source.path))

    @cached_property
    def _paths(self) -> set[str]:
        host, event, view = self._host, self._event, self._view
        folders = lineage(view.workspace.folder)
        if host.loads_subfolders:
            folders += (folder for file in event.files for folder in lineage(os.path.dirname(file)))
        names = host.renamed_instructions() or host.instructions
        # Its own folder may be one of those above, but the files there say nothing about the project's.
        own = _existing([host.folder()], names)
        found = _existing(folders, names) - own or _existing(folders, host.fallback_instructions)
        agent = event.agent if event.agent and _has_memory(event.agent, [*folders, host.folder()]) else None
        sources = [
            s for s in view.sources if s.path in own or s.path in found or _is_loaded_store(host, s, agent, folders[0])
        ]
        importers = [source for source in sources if host.follows_imports and source.store.layout.kind == "rule"]
        return {source.path for source in sources} | view.imported_paths(importers)


def _existing(folders: Iterable[str], names: Iterable[str]) -> set[str]:
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return {os.path.realpath(path) for path in paths if os.path.exists(path)}


def _is_loaded_store(host: Host, source: Source, agent: str | None, folder: str) -> bool:
    layout, store = source.store.layout, source.store
    is_its_own = store.agent == agent if store.agent else layout.loaded_by == host.name
    if source.importer or not is_its_own or (store.kept_for and store.kept_for != folder):
        return False
    return layout.kind == "rule" or source.relative == (layout.summary or "MEMORY.md")


def _has_memory(agent: str, folders: Iterable[str]) -> bool:
    """Claude Code loads a subagent's MEMORY.md if the subagent's definition asks for that."""
    paths = (os.path.join(folder, inner, "agents", f"{agent}.md") for folder in folders for inner in ("", ".claude"))
    return any(re.search("(?m)^memory:", read_small_file(path)) for path in paths)


@cache
def _first_unloaded_line(source: Source, modified: float) -> float:
    from memsearch.formats.catalog import load_limit

    limit = load_limit(source)
    lines = read_small_file(source.path).split("\n") if limit else []
    # Leaving out comments takes the parser, so that is done only for a file that may be too long.
    if limit and limit._replace(skips_comments=False).unloaded(lines):
        return min(limit.unloaded(lines), default=float("inf"))
    return float("inf")
