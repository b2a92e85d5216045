"""Tie Claude Code's auto memory to projects. Each store is named by a slug of the folder in which Claude ran.

A slug cannot be turned back into a path, so a store is tied only when all the folders that fit it are one project's.
Qwen Code names its stores in the same way.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache

from memsearch.errors import Problem
from memsearch.paths import lineage, names_in
from memsearch.projects.git_files import worktrees
from memsearch.projects.identity import Project, unplaced_project
from memsearch.stores.layouts import Layout
from memsearch.stores.sources import Owners, Store

# Past this length Claude Code cuts a slug and adds a hash.
_LONGEST_SLUG = 200
_SLUG_BYTES = bytes(byte if bytes([byte]).isalnum() else ord("-") for byte in range(256))


def slug(path: str) -> str:
    """A hyphen for each UTF-16 unit that is no ASCII letter or digit, and so two for an emoji."""
    return _in_utf16_units(path).encode("ascii", "replace").translate(_SLUG_BYTES).decode()


def _in_utf16_units(path: str) -> str:
    return path if path.isascii() else "".join("--" if character > "\uffff" else character for character in path)


def slug_stores(layout: Layout, parent: str, owners: Owners, current_name: str | None = None) -> list[Store]:
    """Those that are loaded for a whole project come first. `current_name` is known to be the current project's."""
    matcher, stores = _SlugMatcher(owners), []
    for name in names_in(parent):
        folder = os.path.join(parent, name, "memory")
        if name == current_name and owners.current:
            stores.append(Store(layout, folder, owners.current, in_home=True))
        elif tie := matcher.tie(name, folder):
            place, project = tie
            kept_for = None if place in (project.main_root, project.git_folder) else place
            stores.append(Store(layout, folder, project, in_home=True, kept_for=kept_for))
        else:
            stores.append(Store(layout, folder, unplaced_project(folder, name), in_home=True))
    return sorted(stores, key=lambda store: store.kept_for is not None)


class _SlugMatcher:
    def __init__(self, owners: Owners) -> None:
        self._owners = owners
        self._by_key = {project.key: project for project in reversed(owners.projects)}
        self._places = {place: project for project in reversed(owners.projects) for place in _places_of(project)}
        self._slugs = {place: _comparable(place)[:_LONGEST_SLUG] for place in self._places}
        self._starts = tuple(self._slugs.values())
        self._listing: Callable[[str], list[str]] = cache(names_in)

    def tie(self, name: str, store: str) -> tuple[str, Project] | None:
        """The folder for which the store was kept, and its project."""
        wanted = _comparable(name)
        if not wanted.startswith(self._starts) or not os.path.isdir(store):
            return None
        near = [place for place, start in self._slugs.items() if wanted.startswith(start)]
        exact = [place for place in near if self._slugs[place] == wanted[:_LONGEST_SLUG] and _may_keep(name, place)]
        whole_name = slug(exact[0]) if exact and len(name) > _LONGEST_SLUG else name
        top = lineage(near[0])[-1]
        fitting = {folder: self._owner(folder) for folder in self._fitting(top, whole_name[len(top) :])}
        if len({project.key if project else folder for folder, project in fitting.items()}) > 1:
            if exact:
                message = f"ambiguous: it could belong to {' or '.join(fitting)}, so it is searched only with --all"
                self._owners.problems.append(Problem("ambiguous-store", store, message))
            return None
        if fitting:
            folder = next((folder for folder in fitting if folder in exact), min(fitting))
            return (folder, project) if (project := fitting[folder]) else None
        if exact:
            return (exact[0], self._places[exact[0]]) if len({self._places[p].key for p in exact}) == 1 else None
        return next(filter(None, (self._gone_subfolder(place, name) for place in near)), None)

    def _owner(self, folder: str) -> Project | None:
        if folder in self._places:
            return self._places[folder]
        project = self._owners.enclosing(folder)
        return self._by_key.get(project.key) if project else None

    def _gone_subfolder(self, place: str, name: str) -> tuple[str, Project] | None:
        """A removed worktree in a folder such as `.claude/worktrees`, or a subfolder that moved with its project."""
        project, rest = self._places[place], name[len(slug(place)) :]
        is_worktree = rest.startswith("--") and "worktrees-" in rest
        has_moved = (
            place in project.former_roots and rest.startswith("-") and any(self._fitting(project.root, rest[1:]))
        )
        return (os.path.join(place, rest[1:]), project) if is_worktree or has_moved else None

    def _fitting(self, folder: str, wanted: str) -> Iterator[str]:
        """The folders below this one whose paths from it have that slug."""
        for name in self._listing(folder):
            if name[0] != wanted[:1] and wanted[:1] != "-":
                continue
            length = len(spelt := slug(name))
            if wanted[length : length + 1] in ("", "-") and spelt == slug(part := wanted[:length]):
                child = os.path.join(folder, name)
                if not _may_keep(part, name):
                    continue
                if length < len(wanted):
                    yield from self._fitting(child, wanted[length + 1 :])
                elif os.path.isdir(child) and os.path.realpath(child) == child:
                    yield child


def _places_of(project: Project) -> Iterator[str]:
    yield from project.former_roots
    if project.git_folder:
        yield from worktrees(project.git_folder)
        if project.is_bare:
            yield project.git_folder
    yield from (project.main_root, project.root)


def _comparable(path_or_slug: str) -> str:
    """Windows spells a drive's letter in either case."""
    spelt = slug(path_or_slug)
    return spelt[:1].lower() + spelt[1:]


def _may_keep(store_name: str, path: str) -> bool:
    """Some releases left `_` in a slug. Such a name fits only a folder that has one there too."""
    return all(kept != "_" or own == "_" for kept, own in zip(store_name, _in_utf16_units(path), strict=False))
