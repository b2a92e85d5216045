"""What the agent has already: the files that its host loads, and the entries that hooks have shown it.

Hooks of parallel tool calls run at the same time. So each appends its claim to the conversation's file, and then
reads who was first. A line is `CLAIMANT ID...`, or `= NAME NUMBER` for a mark, or `-` when the entries were forgotten.
"""

import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from memsearch.agents.hosts import Event, Host
from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside, lineage, names_in, read_small_file
from memsearch.stores.layouts import load_limit
from memsearch.stores.sources import Source

if TYPE_CHECKING:
    from memsearch.index.rows import Row
    from memsearch.index.view import View

MOST_CONVERSATIONS = 200


class Ledger:
    """What one conversation was shown. Without a session's id, or a folder to write in, it remembers nothing."""

    def __init__(self, folders: Folders, session: str, subagent: str = "") -> None:
        self._cache, self._folder = folders.cache, os.path.join(folders.cache, "given")
        letters = f"{session} {subagent}".strip()
        name = "".join(c if c == "-" or (c.isascii() and c.isalnum()) else f"_{ord(c):x}" for c in letters)
        self._path = os.path.join(self._folder, f"{name[-160:]}.log") if session else ""

    @property
    def marks(self) -> dict[str, int]:
        lines = (words for words in self._lines() if len(words) == 3 and words[0] == "=")
        return {name: int(number) for _, name, number in lines if number.isdecimal()}

    @property
    def shown(self) -> Collection[str]:
        return self._claimants().keys()

    def mark(self, name: str, number: int) -> None:
        self._append(f"= {name} {number}")

    def forget_entries(self) -> None:
        """The conversation has lost them, so they may be shown again."""
        if self._claimants():
            self._append("-")

    def claim(self, entries: Iterable[Sequence[str]]) -> list[bool]:
        """Each entry is given by the ids of all its copies. Returns, for each, whether it is this caller's to show."""
        wanted, me, before = list(entries), os.urandom(6).hex(), self._claimants()

        def is_mine(ids: Sequence[str], claimants: dict[str, str]) -> bool:
            # A long entry that was shown whole covers its parts, `ID.1`, `ID.2` and so on.
            return all(claimants.get(key, me) == me for each in ids for key in (each, each.partition(".")[0]))

        if free := [each for ids in wanted if is_mine(ids, before) for each in ids]:
            self._append(" ".join([me, *free]))
        after = self._claimants() if free else before
        return [is_mine(ids, after) for ids in wanted]

    def _claimants(self) -> dict[str, str]:
        first: dict[str, str] = {}
        for claimant, *ids in self._lines():
            if claimant == "-":
                first.clear()
            elif claimant != "=":
                first.update((each, claimant) for each in ids if each not in first)
        return first

    def _lines(self) -> list[list[str]]:
        return list(filter(None, map(str.split, read_small_file(self._path).split("\n"))))

    def _append(self, line: str) -> None:
        if not self._path:
            return
        with suppress(OSError, MemsearchError):
            if not os.path.exists(self._path):
                make_private_folder(self._cache)
                make_private_folder(self._folder)
                self._drop_old_conversations()
            with open(self._path, "ab") as file:
                file.write(f"{line}\n".encode())

    def _drop_old_conversations(self) -> None:
        paths = [os.path.join(self._folder, name) for name in names_in(self._folder)]
        if len(paths) >= MOST_CONVERSATIONS:
            # Another hook may be doing the same.
            with suppress(FileNotFoundError):
                for path in sorted(paths, key=os.path.getmtime)[: -MOST_CONVERSATIONS // 2]:
                    os.unlink(path)


class LoadedByHost:
    """The entries that the host puts before its model by itself. In doubt, an entry counts as not loaded."""

    def __init__(self, host: Host, event: Event, view: "View") -> None:
        self._host, self._event, self._view = host, event, view
        self._ends: dict[str, float] = {}

    def holds(self, source: Source, row: "Row") -> bool:
        if source.path not in self._paths:
            return False
        if source.path not in self._ends:
            self._ends[source.path] = self._first_unloaded_line(source)
        return row.end_line < self._ends[source.path]

    @cached_property
    def _folders(self) -> list[str]:
        """The folders whose instruction files the host reads, the nearest first."""
        workspace = self._view.workspace
        folders = lineage(workspace.folder)
        if self._host.chains_instructions:
            root = workspace.current.root if workspace.current else workspace.folder
            return [folder for folder in folders if is_inside(folder, root)]
        if self._host.loads_subfolders:
            folders += (folder for file in self._event.files for folder in lineage(os.path.dirname(file)))
        return folders

    @cached_property
    def _instructions(self) -> list[str]:
        """The instruction files that the host reads, in its order."""
        host, folders = self._host, self._folders[::-1]
        names = host.renamed_instructions() or host.instructions
        if host.chains_instructions:
            return [path for folder in (host.folder(), *folders) for path in _existing([folder], names)[:1]]
        # Its own folder may be one of those above, but the files there say nothing about the project's.
        own = _existing([host.folder()], names)
        found = [path for path in _existing(folders, names) if path not in own]
        return own + (found or _existing(folders, host.fallback_instructions))

    @cached_property
    def _paths(self) -> set[str]:
        host, agent, view = self._host, self._event.agent, self._view
        remembering = agent if agent and _has_memory(agent, [*self._folders, host.folder()]) else None
        sources = [s for s in view.sources if s.path in self._instructions or self._is_loaded_store(s, remembering)]
        importers = [source for source in sources if host.follows_imports and source.store.layout.kind == "rule"]
        return {source.path for source in sources} | (view.imported_paths(importers) if importers else set())

    def _is_loaded_store(self, source: Source, agent: str | None) -> bool:
        layout, store = source.store.layout, source.store
        is_its_own = store.agent == agent if store.agent else layout.loaded_by == self._host.name
        if source.importer or not is_its_own or (store.kept_for and store.kept_for != self._folders[0]):
            return False
        if layout.kind != "rule":
            return source.relative == (layout.summary or "MEMORY.md")
        is_for_here = store.in_home or any(
            store.folder == os.path.join(f, *layout.folder.split("/")) for f in self._folders
        )
        return is_for_here and _always_applies(source)

    def _first_unloaded_line(self, source: Source) -> float:
        is_chained = self._host.chains_instructions and source.path in self._instructions
        # The limit on an instruction file is that of the host which chains them.
        limit = load_limit(source) if is_chained or source.store.layout.kind != "rule" else None
        if limit is None:
            return math.inf
        earlier = self._instructions[: self._instructions.index(source.path)] if is_chained else []
        lines = read_small_file(source.path).split("\n")
        return min(limit.unloaded(lines, sum(map(os.path.getsize, earlier))), default=math.inf)


def _existing(folders: Iterable[str], names: Iterable[str]) -> list[str]:
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _always_applies(rule: Source) -> bool:
    """Claude Code loads a rule unless its header names `paths`. Cursor loads one only if its header says so."""
    text = read_small_file(rule.path)
    header = text[3:].partition("\n---")[0] if text.startswith("---") else ""
    if rule.store.layout.loaded_by == "cursor":
        return bool(re.search(r"(?mi)^alwaysApply: *true\b", header))
    return not re.search(r"(?m)^paths *:", header)


def _has_memory(agent: str, folders: Iterable[str]) -> bool:
    """Claude Code loads a subagent's MEMORY.md if the subagent's definition asks for that."""
    paths = (os.path.join(folder, inner, "agents", f"{agent}.md") for folder in folders for inner in ("", ".claude"))
    return any(re.search("(?m)^memory:", read_small_file(path)) for path in paths)
