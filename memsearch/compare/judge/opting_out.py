"""Which projects the user keeps to themselves: they cast no vote, and no judge sees their entries."""

import os
from collections.abc import Sequence

from memsearch.layouts.claude import slug
from memsearch.paths import is_inside
from memsearch.projects.identity import Project


def has_opted_out(project: Project, opt_out: Sequence[str]) -> bool:
    for reference in opt_out:
        folder = os.path.expanduser(reference)
        if project.answers_to(reference):
            return True
        if os.path.isabs(folder) and is_inside(project.root, os.path.realpath(folder)):
            return True
        # An unplaced store is known only by the slug of its path.
        wanted = slug(os.path.realpath(folder)) if os.path.isabs(folder) else f"-{slug(reference)}"
        if project.unplaced and f"{wanted}-" in f"{project.name}-":
            return True
    return False
