"""The projects that the user registered, where each one is now, and the files that `distill --to` made global."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from memsearch.config import Folders
from memsearch.paths import is_inside, lineage, names_in
from memsearch.projects.identity import FOLDER_IDENTITY, Project, identify, is_users_own
from memsearch.state import REGISTRY, Checkout, Place
from memsearch.state.database import transaction

_MOST_SEEN = 200
_TRACED_FILES = 6


class RegistryRecord:
    """The registry as it is stored.

    `seen` projects are not registered, but were written to, so their journal, sessions and review decisions must follow
    a move. `removed` roots are kept so that a BMAD+ card does not bring them back.
    """

    def __init__(self, folders: Folders) -> None:
        roles: dict[str, dict[str, Checkout]] = {"project": {}, "seen": {}, "target": {}, "removed": {}}
        for place in REGISTRY.rows(folders):
            roles[place.role][place.path] = place.checkout
        self.projects, self.seen = roles["project"], roles["seen"]
        self.targets, self.removed = sorted(roles["target"]), sorted(roles["removed"])


class Registry:
    """The stored record, compared with the disk. Moves are noticed here, and saved by the next command that writes."""

    def __init__(self, folders: Folders) -> None:
        self._folders, self.record = folders, RegistryRecord(folders)
        self._recorded = self.record.seen | self.record.projects
        self._projects: dict[str, Project] = {}
        is_real = cache(lambda folder: os.path.realpath(folder) == folder)
        self._gone = {
            root: checkout
            for root, checkout in self._recorded.items()
            if not (_is_plain_folder(root) and is_real(os.path.dirname(root)))
        }
        self.moves = {root: checkout.moved_to for root, checkout in self._gone.items() if checkout.moved_to}
        """From each former root to the next, as far as is known. `project_at` may find more."""
        for root in (self._gone.keys() & self.record.projects.keys()) - self.moves.keys():
            if found := _renamed(root, self._gone[root]):
                self.moves[root] = found

    @property
    def roots(self) -> list[str]:
        """Where the registered projects are now. Worktrees come and go, so a removed one is not missed."""
        roots = set(map(self.follow, self.record.projects))
        return sorted(root for root in roots if not (root in self._gone and self._gone[root].is_worktree))

    def follow(self, path: str) -> str:
        passed: set[str] = set()
        while holders := [root for root in self.moves.keys() - passed if is_inside(path, root)]:
            passed.add(root := max(holders, key=len))
            path = self.moves[root] + path[len(root) :]
        return path

    def project_at(self, root: str) -> Project:
        if root not in self._projects:
            self._projects[root] = self._recognised(root)
        return self._projects[root]

    def _recognised(self, root: str) -> Project:
        project = identify(root)
        if root not in self._gone:
            self._notice_moves_to(project)
        history = self._history(root)
        keys = {project.key, *history}
        removed_checkouts = (old for old, was in self._gone.items() if was.key in keys and old not in self.moves)
        project = project._replace(
            former_roots=() if root in self._gone else tuple(sorted({*history, *removed_checkouts} - {root})),
            first_place=next((c.identity for c in history.values() if c.identity.startswith(FOLDER_IDENTITY)), ""),
        )
        if (place := next(filter(self.record.projects.__contains__, history), None)) is None:
            return project
        checkout = history[place]
        # Trust was given to a repository, not to whatever is cloned into its folder later.
        trusted = checkout.trusted and checkout.key in keys
        return project._replace(name=checkout.edits.get("name") or project.name, registered=True, trusted=trusted)

    def possible_checkouts_of(self, projects: Sequence[Project], roots: Sequence[str]) -> list[str]:
        """Those of the roots that may be checkouts of these projects, or share a name with one.

        A query inside one project needs no others, and reading each one's git files would take most of a hook's time.
        """
        sure = {root: c for root in roots if (c := self._recorded.get(root)) and c.git_config == _git_config(root)}
        seeds = [*projects, *(self.project_at(root) for root in roots if root not in sure)]
        keys = {p.key for p in seeds} | {self._recorded[p.root].key for p in seeds if p.root in self._recorded}
        names = {root: checkout.edits.get("name") or os.path.basename(root) for root, checkout in sure.items()}
        used = {project.name for project in seeds} | {names[root] for root in sure if sure[root].key in keys}
        keys |= {sure[root].key for root in sure if names[root] in used}
        return [root for root in roots if root not in sure or sure[root].key in keys or root in self._gone]

    def edits(self, root: str) -> dict[str, str]:
        return next((checkout.edits for checkout in self._history(root).values() if checkout.edits), {})

    def checkout(self, project: Project) -> Checkout:
        """What to record of the project now."""
        return Checkout(
            key=project.key,
            trusted=project.trusted,
            edits=self.edits(project.root),
            identity=project.identity,
            inode=_inode(project.root),
            traces=_traces(project.root, self._recorded.get(project.root, Checkout()).traces),
            git_config=_git_config(project.root),
            is_worktree=project.root != project.main_root,
        )

    @contextmanager
    def updated(self) -> Iterator[RegistryRecord]:
        """The stored record with the moves so far, read again under a lock. Change `projects` and `seen` in place."""
        with transaction(folders := self._folders):
            record = RegistryRecord(folders)
            for table in (record.projects, record.seen):
                for root in self.moves.keys() & table.keys():
                    table[root] = table[root]._replace(moved_to=self.moves[root])
            yield record
            REGISTRY.replace(folders, (Place("project", *item) for item in record.projects.items()), role="project")
            REGISTRY.replace(folders, [Place("seen", *item) for item in record.seen.items()][-_MOST_SEEN:], role="seen")

    def _history(self, root: str) -> dict[str, Checkout]:
        """The records of this folder: under its own root, then under those that it had before."""
        roots = [root, *(old for old in self.moves if self.follow(old) == root)]
        return {place: self._recorded[place] for place in roots if place in self._recorded}

    def _notice_moves_to(self, project: Project) -> None:
        """A worktree, or a clone that was known before, is another checkout and not the missing one."""
        is_new = project.root not in self._recorded and project.root == project.main_root
        for root, checkout in self._gone.items():
            if root not in self.moves and (
                _is_same_folder(checkout, project.root)
                or (is_new and (checkout.key == project.key or project.has_identity(checkout.identity)))
            ):
                self.moves[root] = project.root


def _is_plain_folder(path: str) -> bool:
    with suppress(OSError, ValueError):
        return stat.S_ISDIR(os.lstat(path).st_mode)
    return False


def _renamed(root: str, checkout: Checkout) -> str | None:
    """Where a missing folder is, if it or one folder above it was renamed, or was moved and left a link behind."""
    if os.path.isdir(root):
        return os.path.realpath(root)
    missing = [folder for folder in lineage(root) if not os.path.isdir(folder)][-1]
    parent = os.path.dirname(missing)
    candidates = (os.path.join(parent, name) + root[len(missing) :] for name in names_in(parent))
    return next((os.path.realpath(folder) for folder in candidates if _is_same_folder(checkout, folder)), None)


def _is_same_folder(checkout: Checkout, folder: str) -> bool:
    if not checkout.inode or checkout.inode != _inode(folder):
        return False
    return any(_trace(os.path.join(folder, name)) == trace for name, trace in checkout.traces.items())


def _inode(folder: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(folder).st_ino
    return 0


def _trace(path: str) -> str:
    with suppress(OSError, ValueError):
        status = os.lstat(path)
        return f"{status.st_mtime_ns:020}:{status.st_ino}"
    return ""


def _git_config(root: str) -> str:
    return _trace(f"{root}/.git/config")


def _traces(root: str, recorded: dict[str, str]) -> dict[str, str]:
    """Files by which to know the folder after a move: the oldest, as they are the least likely to change.

    Git writes `description` only once. The recorded ones stay while most of them hold, so that an edit seldom
    costs a write to the registry.
    """
    if 2 * sum(_trace(os.path.join(root, name)) == trace for name, trace in recorded.items()) > len(recorded):
        return recorded
    names = [*names_in(root), ".git/description"]
    traces = sorted((trace, name) for name in names if (trace := _trace(os.path.join(root, name))))
    return {name: trace for trace, name in traces[:_TRACED_FILES]}


def register(
    folders: Folders,
    projects: Iterable[Project],
    *,
    trust: bool = False,
    edits: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Record the projects, and whether each is the user's own. `edits` add to those that are recorded.

    A worktree brings its main checkout along, so that the project is still known when the worktree is removed.
    """
    registry = Registry(folders)
    checkouts = {}
    given = [registry.project_at(project.root) for project in projects]
    lasting = (registry.project_at(project.lasting_root) for project in given if not project.is_bare)
    for project in dict.fromkeys([*given, *(main for main in lasting if not main.registered)]):
        checkout = registry.checkout(project)
        edited = {**checkout.edits, **(edits or {}).get(project.root, {})}
        checkouts[project.root] = checkout._replace(trusted=trust or is_users_own(project), edits=edited)
    with registry.updated() as record:
        record.projects.update(checkouts)
        for root in checkouts:
            record.seen.pop(root, None)


def remember(folders: Folders, roots: Iterable[str]) -> None:
    """Record how to know these projects again after a move, and save the moves so far. It registers nothing new."""
    registry = Registry(folders)
    projects = [registry.project_at(root) for root in roots if os.path.isdir(root)]
    checkouts = {project: registry.checkout(project) for project in projects}
    with registry.updated() as record:
        for project, checkout in checkouts.items():
            if (before := record.projects.get(project.root)) is not None:
                # A new key would hand the user's trust to another repository in the same folder.
                if before.trusted == project.trusted:
                    record.projects[project.root] = checkout._replace(edits=before.edits)
            elif not project.registered:
                record.seen[project.root] = checkout
            elif not record.projects.keys().isdisjoint(project.former_roots):
                record.projects[project.root] = checkout


def unregister(folders: Folders, projects: Iterable[Project]) -> None:
    roots = [root for project in projects for root in (project.root, *project.former_roots)]
    with transaction(folders):
        REGISTRY.delete(folders, [(role, root) for role in ("project", "seen") for root in roots])
        REGISTRY.put(folders, [Place("removed", root) for root in roots])


def remember_target(folders: Folders, path: str) -> None:
    """Make a file part of global memory from now on."""
    REGISTRY.put(folders, [Place("target", path)])
