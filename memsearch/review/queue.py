"""The items in reach, in the order in which to ask them, and when to look for new ones."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain, islice, zip_longest

from memsearch import __version__, pending
from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.edits.history import undone_by
from memsearch.edits.journal import Journal
from memsearch.errors import MemsearchError
from memsearch.model import Entry
from memsearch.parsing.entry import digest
from memsearch.pending import Item, Pass, PassName
from memsearch.projects.identity import Project, find_project
from memsearch.review.items import MemberFinder, ReviewItem, Waiting, answers_of, not_open
from memsearch.state import from_json, to_json
from memsearch.workspace import Workspace

# Both passes get through this much memory in a fraction of a second, so there is no need to rely on kept items.
_SMALL_MEMORY_BYTES = 100_000


class Queue:
    """The items in a workspace's reach. Without roots of its own, it also covers those of each pass's latest run."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._finders = {tuple(workspace.roots): MemberFinder(workspace)}
        self._passes = pending.passes(workspace.folders)

    def waiting(self, project: Project | None = None) -> list[Waiting]:
        """Conflicts, then the best of each pass in turn, then the conflicts that only an edit by hand can settle.

        With a `project`, only its items and those that lie wholly in global memory.
        """
        by_pass = self._open(self._kept_in_reach())
        in_turn = (one for one in chain.from_iterable(zip_longest(*by_pass)) if one and one.item.is_for_review)
        ranked = sorted(self._one_of_each(in_turn), key=lambda one: (one.item.by_hand, one.item.kind != "conflict"))
        if project is None:
            return ranked
        checkouts = {project.root, *(known.root for known in self.projects if known.key == project.key)}
        return [one for one in ranked if one.is_about(checkouts) or not any(m.project for m in one.item.members)]

    def everything(self) -> tuple[ReviewItem, ...]:
        """All that is open as the files stand now.

        To parse the files of every item takes far longer than all else here, so their entries are cached by the files'
        digests, which the refresh has just compared with the disk.
        """
        self.refresh()
        folders = self.workspace.folders
        digests = {(kept.name, kept.roots): kept.digests for kept in self._kept_in_reach()}
        cached, entries, items = _cached_entries(folders), dict[str, tuple[Entry, ...]](), []
        for one in self.waiting():
            members, by_path = one.item.members, digests[one.pass_name, tuple(one.finder.workspace.roots)]
            paths = (folders.config_file, *(member.path for member in members))
            key = digest(__version__, repr([members, *map(by_path.get, paths)]), length=20)
            if item := one.shown_with(cached[key]) if key in cached else one.read():
                entries[key] = item.entries
                items.append(item)
        if entries.keys() - cached.keys():
            _cache_entries(folders, entries)
        return tuple(items)

    def project_named(self, name: str) -> Project:
        return find_project(name, self.projects)

    @property
    def projects(self) -> list[Project]:
        workspaces = (self._finder(roots).workspace for _, roots in self._in_reach())
        return [project for workspace in dict.fromkeys(workspaces) for project in workspace.known]

    @property
    def is_small(self) -> bool:
        """Whether the files that the passes last read are now so small that a pass takes no time. True if none ran."""
        size = 0
        for path in {path for kept in self._kept_in_reach() for path in kept.digests}:
            with suppress(OSError):
                size += os.path.getsize(path)
            if size > _SMALL_MEMORY_BYTES:
                return False
        return True

    def needs_refresh(self) -> bool:
        """Kept items are shown at once, unless to look again is quick, none is left, or the config has changed."""
        is_outdated = any(map(self._is_under_another_config, self._kept_in_reach()))
        return is_outdated or self.is_small or not checked(self.waiting(), 1)

    def refresh(self) -> None:
        """Run again, without writing, each pass that has not run yet or whose files have changed since."""
        self._refresh(self._in_reach())

    def find(self, item_id: str) -> Waiting:
        """An id that any recent pass printed needs no roots to be found."""
        having = (kept for kept in self._passes if any(item.answers_to(item_id) for item in kept.items))
        if outdated := [kept for kept in having if self._is_under_another_config(kept)]:
            self._refresh({(kept.name, kept.roots): kept for kept in outdated})
        if (found := self._kept(item_id)) is None:
            self.refresh()
            found = self._kept(item_id)
        if found is None:
            raise not_open(item_id)
        return found

    def _refresh(self, passes: Mapping[tuple[PassName, tuple[str, ...]], Pass | None]) -> None:
        for (name, roots), last in passes.items():
            workspace = self._finder(roots).workspace
            if last is None or pending.changed_files(workspace, last):
                # A pass may carry over the items of files that have not changed, so it gets only those still open.
                still_open = last and last._replace(items=tuple(one.item for one in self._open([last])[0]))
                answers_of(name).refresh(workspace, still_open)
                pending.backdate(workspace, name, last.time if last else "")
                self._finders[roots], self._passes = MemberFinder(workspace), pending.passes(workspace.folders)

    def _kept(self, item_id: str) -> Waiting | None:
        passes = (kept for kept in self._passes if tuple(self.workspace.roots) in ((), kept.roots))
        found = (one for one in chain.from_iterable(self._open(passes)) if one.item.answers_to(item_id))
        return next(iter(self._one_of_each(one for one in found if one.finder.entries(one.item.members))), None)

    def _one_of_each(self, waiting: Iterable[Waiting]) -> Iterable[Waiting]:
        """Passes over different roots can find the same item, and so can clones. The user's own checkout wins."""
        here = {self.workspace.current.root} if self.workspace.current else set()
        by_id: dict[str, Waiting] = {}
        for one in waiting:
            if one.item.id not in by_id or (one.is_about(here) and not by_id[one.item.id].is_about(here)):
                by_id[one.item.id] = one
        return by_id.values()

    def _in_reach(self) -> dict[tuple[PassName, tuple[str, ...]], Pass | None]:
        return pending.in_reach(self._passes, tuple(self.workspace.roots))

    def _kept_in_reach(self) -> list[Pass]:
        return [kept for kept in self._in_reach().values() if kept]

    def _is_under_another_config(self, kept: Pass) -> bool:
        """Then its items may be ones that the user has ruled out since, by `opt_out` or `exclude`."""
        return kept.config != pending.config_digest(self.workspace.folders)

    def _finder(self, roots: tuple[str, ...]) -> MemberFinder:
        if roots not in self._finders:
            self._finders[roots] = MemberFinder(Workspace(roots, self.workspace.folder))
        return self._finders[roots]

    def _open(self, passes: Iterable[Pass]) -> list[list[Waiting]]:
        """To undo a merge or a promotion is to refuse it, but a conflict whose settling was undone is open again."""
        runs = pending.answers(self.workspace.folders)

        @cache
        def undone() -> set[str]:
            return set(undone_by(Journal(self.workspace.folders).summaries()[0]))

        def is_open(item: Item) -> bool:
            return item.id not in runs or (item.kind == "conflict" and runs[item.id] in undone())

        return [
            [Waiting(item, kept.name, self._finder(kept.roots)) for item in kept.items if is_open(item)]
            for kept in passes
        ]


def _cached_entries(folders: Folders) -> dict[str, tuple[Entry, ...]]:
    try:
        with open(pending.listing_path(folders), "rb") as file:
            return from_json(dict[str, tuple[Entry, ...]], json.load(file))
    except (OSError, ValueError):
        return {}


def _cache_entries(folders: Folders, entries: dict[str, tuple[Entry, ...]]) -> None:
    """A file that is missing or half written costs only time."""
    with suppress(OSError, MemsearchError):
        make_private_folder(folders.cache)
        with open(pending.listing_path(folders), "wb", opener=private_opener) as file:
            file.write(json.dumps(to_json(entries)).encode())


def checked(waiting: Iterable[Waiting], limit: int | None = None) -> tuple[ReviewItem, ...]:
    """The first so many that are still open."""
    return tuple(islice(filter(None, map(Waiting.read, waiting)), limit))
