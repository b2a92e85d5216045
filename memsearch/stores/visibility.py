"""What an agent that works in one project may be shown of the others. The user's own terminal sees everything."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from memsearch.config import Config
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.projects.registry import Registry
from memsearch.stores.claude import slug
from memsearch.stores.sources import Source


def visible_to(config: Config, reader: Project | None) -> Callable[[Source, bool, int | None], bool]:
    """A test of an entry, given its file, whether it is private, and its line. `reader` is None outside a project."""
    is_opted_out = opt_out_test(config)

    def is_visible(source: Source, private: bool, line: int | None = None) -> bool:
        if source.is_withheld:
            return False
        owner = (source if line is None else source.at(line, reader)).project
        if owner is None or source.is_for(reader, line):
            return True
        if source.is_from_transcripts:
            # A session that ran outside any project is its own owner.
            return reader is None and owner.root == source.store.folder
        return not private and not is_opted_out(owner)

    return is_visible


def opt_out_test(config: Config) -> Callable[[Project], bool]:
    """A test that also holds for another clone of a registered project that has opted out."""
    if not config.opt_out:
        return lambda project: False
    registry = Registry(config.folders)
    keys = {each.key for each in map(registry.project_at, registry.roots) if has_opted_out(each, config.opt_out)}
    return cache(lambda project: project.key in keys or has_opted_out(project, config.opt_out))


def has_opted_out(project: Project, opt_out: Sequence[str]) -> bool:
    roots = (project.root, project.main_root, *project.former_roots)
    for reference in opt_out:
        folder = os.path.expanduser(reference)
        if project.answers_to(reference):
            return True
        if os.path.isabs(folder) and any(is_inside(root, os.path.realpath(folder)) for root in roots):
            return True
        # An unplaced store is known only by the slug of its path.
        wanted = slug(os.path.realpath(folder)) if os.path.isabs(folder) else f"-{slug(reference)}"
        if project.unplaced and f"{wanted}-" in f"{project.name}-":
            return True
    return False
