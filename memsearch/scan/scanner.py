"""Find the projects below a folder, and describe each one."""

import datetime
import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from memsearch.layouts.in_project import SKIPPED_FOLDERS, is_boundary
from memsearch.paths import names_in
from memsearch.projects.git_files import is_repository, own_git_folder
from memsearch.projects.identity import Project, markers_among
from memsearch.projects.repository import git_refusal, is_users_own
from memsearch.scan.stacks import detect_stack
from memsearch.text.credentials import mask
from memsearch.workspace import Workspace

EDITABLE = ("name", "stack", "status", "notes")

STATUSES = ("active", "paused", "archived", "unknown")
_ACTIVE_DAYS = 30
_PAUSED_DAYS = 180
_MOST_FILES = 5000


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
    refusal: str | None
    """Why git will not read it, and so cannot say whose it is."""
    former_paths: tuple[str, ...]

    def edited(self, edits: Mapping[str, str]) -> "Description":
        """With the user's own words in place of what was detected."""
        name, stack, status, notes = (edits.get(field, getattr(self, field)) for field in EDITABLE)
        return replace(self, name=name, stack=stack, status=status, notes=notes and mask(notes))


def find_projects(workspace: Workspace, folder: str) -> list[Project]:
    """A folder inside a repository or a registered project stands for all of it, so that it is never split in two."""
    roots = list(workspace.finder.project_roots(folder, thorough=True))
    around = workspace.enclosing_project(folder)
    if around and (around.git_folder or around.registered):
        roots = [root if is_repository(root) else around.root for root in roots or [folder]]
    return [workspace.project_at(root) for root in dict.fromkeys(roots)]


def describe(project: Project, card: Mapping[str, str]) -> Description:
    """What the disk shows now. The project's BMAD+ card, which may be empty, fills the gaps."""
    names = names_in(project.root)
    stack = detect_stack(project.root, names)
    modified = last_modified(project.root)
    own = is_users_own(project)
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
        own=own,
        registered=project.registered,
        missing=not os.path.isdir(project.root),
        refusal=None if own else git_refusal(project),
        former_paths=project.former_roots,
    )


def last_modified(root: str) -> datetime.date | None:
    """The newest of its files and its last commit or checkout.

    Hidden files do not count, or a new stub or a night's dream would make every project look active.
    """
    paths = list(islice(_visible_files(root), _MOST_FILES))
    if git_folder := own_git_folder(root):
        paths.append(os.path.join(git_folder, "logs", "HEAD"))
    return max(filter(None, map(_modified_on, paths)), default=None) or _modified_on(root)


def status_of(modified: datetime.date | None) -> str:
    if modified is None:
        return "unknown"
    idle = (datetime.date.today() - modified).days
    return "active" if idle < _ACTIVE_DAYS else "paused" if idle < _PAUSED_DAYS else "archived"


def _visible_files(root: str) -> Iterator[str]:
    """Those nearest the root first."""
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        with suppress(OSError):
            children = list(os.scandir(folder))
            if folder != root and is_boundary(folder, [child.name for child in children]):
                continue
            for child in children:
                if child.name.startswith(".") or child.name in SKIPPED_FOLDERS:
                    continue
                if child.is_dir(follow_symlinks=False):
                    pending.append(child.path)
                else:
                    yield child.path


def _modified_on(path: str) -> datetime.date | None:
    try:
        return datetime.date.fromtimestamp(os.lstat(path).st_mtime)
    except (OSError, OverflowError, ValueError):
        return None
