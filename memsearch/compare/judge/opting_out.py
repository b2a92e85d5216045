"""Which projects the user keeps to themselves: they cast no vote, and no judge sees their entries."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from memsearch.config import Config
from memsearch.layouts.claude import slug
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.projects.registry import Registry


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


def opt_out_test(config: Config) -> Callable[[Project], bool]:
    """A test that also holds for another clone of a registered project that has opted out."""
    registry = Registry(config.folders)
    registered = map(registry.project_at, registry.roots if config.opt_out else ())
    keys = {project.key for project in registered if has_opted_out(project, config.opt_out)}
    return cache(lambda project: project.key in keys or has_opted_out(project, config.opt_out))
