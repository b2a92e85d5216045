"""Find the projects below a folder, and describe each one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

from memsearch.paths import names_in
from memsearch.projects.identity import Project
from memsearch.projects.markers import markers_among
from memsearch.projects.repository import is_users_own
from memsearch.scanning.activity import last_modified, status_of
from memsearch.scanning.stacks import detect_stack
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace

EDITABLE = ("name", "stack", "status", "notes")


@dataclass(frozen=True, kw_only=True)
class Description:
    """One checkout. Worktrees and clones of a project share its `id`."""

    id: str
    name: str
    path: str
    markers: tuple[str, ...]
    stack: str | None
    framework: str | None
    database: str | None
    status: str
    last_modified: str | None
    notes: str | None
    own: bool
    """The user's own, or trusted by them."""
    registered: bool
    missing: bool

    def edited(self, edits: Mapping[str, str]) -> "Description":
        """With the user's own words in place of what was detected."""
        name, stack, status, notes = (edits.get(field, getattr(self, field)) for field in EDITABLE)
        return replace(self, name=name, stack=stack, status=status, notes=notes and mask(notes))


def find_projects(workspace: Workspace, folder: str) -> list[Project]:
    """A folder inside a repository or a registered project stands for all of it, so that it is never split in two."""
    roots = list(workspace.finder.project_roots(folder, thorough=True))
    around = workspace.enclosing_project(folder)
    if around and (around.git_folder or around.registered):
        roots = [root if os.path.lexists(os.path.join(root, ".git")) else around.root for root in roots or [folder]]
    return [workspace.project_at(root) for root in dict.fromkeys(roots)]


def describe(project: Project, card: Mapping[str, str]) -> Description:
    """What the disk shows now. The project's BMAD+ card, which may be empty, fills the gaps."""
    names = names_in(project.root)
    stack = detect_stack(project.root, names)
    modified = last_modified(project.root)
    return Description(
        id=project.id,
        name=project.name,
        path=project.root,
        markers=tuple(markers_among(names)),
        stack=stack.primary or card.get("stack"),
        framework=stack.framework or card.get("framework"),
        database=stack.database or card.get("database"),
        status=status_of(modified),
        last_modified=modified.isoformat() if modified else None,
        notes=mask(card.get("notes", "")) or None,
        own=is_users_own(project),
        registered=project.registered,
        missing=not os.path.isdir(project.root),
    )
