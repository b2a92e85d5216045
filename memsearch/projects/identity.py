"""What a project is: what marks its folder, where it ends, and how it is told from others.

A `key` tells projects apart on this machine now, and an `identity` anywhere and at any time.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memsearch.config import home_folder
from memsearch.errors import MemsearchError
from memsearch.paths import portable_path, real_path
from memsearch.projects.repository import (
    Setting,
    core_setting,
    first_commit,
    has_users_commit,
    is_repository,
    main_checkout,
    remote_url,
    repository_settings,
    rewritten,
    shared_git_folder,
    user_settings,
)

_LONGEST_CLONE_CHAIN = 5
_COMMIT_IDENTITY = "commit:"
FOLDER_IDENTITY = "folder:"

# Each marker and the stack that it shows. `*` stands for any name with that ending.
MARKERS = {
    "package.json": "Node.js",
    "Cargo.toml": "Rust",
    "requirements.txt": "Python",
    "pyproject.toml": "Python",
    "go.mod": "Go",
    "composer.json": "PHP",
    "Gemfile": "Ruby",
    "*.sln": ".NET",
    "*.csproj": ".NET",
    "pom.xml": "Java",
    "build.gradle": "Java/Kotlin",
    "build.gradle.kts": "Java/Kotlin",
    ".git": None,
    "AGENTS.md": None,
    ".agents": None,
}
_ENDINGS = tuple(marker[1:] for marker in MARKERS if marker.startswith("*"))
DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "__pycache__", "venv", "Pods"})
SKIPPED_FOLDERS = DEPENDENCY_FOLDERS | {
    "build", "coverage", "dist", "target", "vendor",
    "$RECYCLE.BIN", "AppData", "Program Files", "Program Files (x86)", "ProgramData", "System Volume Information",
    ".cache", ".git", ".hg", ".next", ".nox", ".svn", ".terraform", ".tox", ".venv", ".yarn",
}  # fmt: skip


class Project(NamedTuple):
    """One checkout of a project. Worktrees and clones share a `key`."""

    key: str
    name: str
    root: str
    git_folder: str | None = None
    """The `.git` folder that its worktrees share."""
    remote: str | None = None
    registered: bool = False
    trusted: bool = False
    """Registered, and the user's own or trusted by them. Only then may imports and links leave it."""
    unplaced: bool = False
    """A store in the home folder whose repository is not known. `root` is then the store's folder."""
    main_checkout: str | None = None
    is_bare: bool = False
    """Its repository has only worktrees, so what lies in `main_root` may be in no branch."""
    former_roots: tuple[str, ...] = ()
    """Where it was before a move, and where its deleted worktrees and clones were."""
    first_place: str = ""
    """The identity that it got from the folder in which it was first recorded."""
    superprojects: tuple[str, ...] = ()
    """The keys of the projects that hold it as a submodule. Known for the current project only."""

    @property
    def id(self) -> str:
        import hashlib

        return hashlib.sha256(os.fsencode(self.key)).hexdigest()[:8]

    @property
    def main_root(self) -> str:
        """The main checkout, when this is a worktree."""
        return self.main_checkout or self.root

    @property
    def lasting_root(self) -> str:
        """Where a file that git does not carry outlives this worktree."""
        return self.main_root if os.path.isdir(self.main_root) else self.root

    @property
    def identity(self) -> str:
        """The same in every clone, after a move and on another machine.

        It is the remote's address, or else the first commit, which takes one run of git, or else the first folder.
        """
        if not os.path.isabs(self.key):
            return self.key
        if self.git_folder and (commit := first_commit(self.root)):
            return _COMMIT_IDENTITY + commit
        return self.first_place or FOLDER_IDENTITY + portable_path(self.key, home_folder())

    def has_identity(self, identity: str) -> bool:
        """Runs git only when the answer depends on it."""
        if identity.startswith(FOLDER_IDENTITY):
            return identity == FOLDER_IDENTITY + portable_path(self.key, home_folder())
        return identity == (self.identity if identity.startswith(_COMMIT_IDENTITY) else self.key)

    def answers_to(self, reference: str) -> bool:
        """Whether a user who typed this name, id or path meant this project, as it is now or before a move."""
        roots = (self.root, *self.former_roots)
        if reference in (self.name, self.id, *map(os.path.basename, roots)):
            return True
        return real_path(reference) in roots


def identify(root: str) -> Project:
    git_folder = shared_git_folder(root)
    project = Project(root, os.path.basename(root) or root, root, git_folder)
    if git_folder is None:
        return project
    settings = repository_settings(git_folder)
    remote = _remote(settings)
    return project._replace(
        key=_origin(git_folder, remote),
        remote=remote and _without_login(remote),
        main_checkout=main_checkout(git_folder, settings),
        is_bare=core_setting(settings, "bare").lower() == "true",
    )


def is_users_own(project: Project) -> bool:
    """A repository with a remote is someone else's, until the user trusts it or has a commit in it."""
    return project.trusted or project.remote is None or has_users_commit(project.root)


def unplaced_project(folder: str, name: str) -> Project:
    return Project(folder, name, folder, unplaced=True)


def with_distinct_names(projects: Sequence[Project]) -> list[Project]:
    """Checkouts of one project take the first one's name. Two projects with one name become `red/api`, `blue/api`."""
    # A worktree is named after its branch or task, so it comes last.
    in_order = sorted(projects, key=lambda project: project.root != project.main_root)
    first = {project.key: project for project in reversed(in_order)}
    uses = Counter(project.name for project in first.values())
    names = {
        key: project.name
        if uses[project.name] == 1
        else f"{os.path.basename(os.path.dirname(project.root))}/{project.name}"
        for key, project in first.items()
    }
    uses = Counter(names.values())
    names = {key: name if uses[name] == 1 else first[key].root for key, name in names.items()}
    return [project._replace(name=names[project.key]) for project in projects]


def find_project(reference: str, projects: Iterable[Project]) -> Project:
    matches = [project for project in projects if project.answers_to(reference)]
    # A name that one project has now outranks the name that another had.
    matches = [project for project in matches if project._replace(former_roots=()).answers_to(reference)] or matches
    if not matches:
        raise MemsearchError(f"no known project is called {reference!r}; `memsearch projects` lists them")
    if len({project.key for project in matches}) > 1:
        places = ", ".join(project.root for project in matches)
        raise MemsearchError(f"{reference!r} could mean {places}; give the path")
    return matches[0]


def marker_of(name: str) -> str | None:
    if name.endswith(_ENDINGS):
        return "*" + name[name.rindex(".") :]
    return name if name in MARKERS else None


def is_boundary(folder: str, names: Collection[str]) -> bool:
    """Whether it is a repository of its own, a virtual environment, or a tool's cache."""
    return "pyvenv.cfg" in names or "CACHEDIR.TAG" in names or (".git" in names and is_repository(folder))


def list_folder(folder: str) -> tuple[list[str], list[str]]:
    """All names in the folder, and the paths of the subfolders worth entering."""
    try:
        with os.scandir(folder) as listing:
            children = list(listing)
        entered = (c.path for c in children if c.is_dir(follow_symlinks=False) and c.name not in SKIPPED_FOLDERS)
        return sorted(child.name for child in children), sorted(entered)
    except OSError:
        return [], []


def _remote(settings: Sequence[Setting]) -> str | None:
    if (written := remote_url(settings)) is None:
        return None
    url = rewritten(written, [*user_settings(), *settings])
    # A rewrite to an ssh alias or a local mirror holds on this machine only, so the host that was written says more.
    return written if _has_domain(written) and not _has_domain(url) else url


def _origin(git_folder: str, remote: str | None) -> str:
    """Where the history came from, spelt the same for ssh and https, and followed through local clones."""
    for _ in range(_LONGEST_CLONE_CHAIN):
        root = git_folder.removesuffix(os.sep + ".git")
        if remote is None:
            break
        if not _is_local(remote):
            return _address(remote)
        root = os.path.realpath(os.path.join(root, remote.removeprefix("file://")))
        git_folder = shared_git_folder(root) or root
        remote = _remote(repository_settings(git_folder))
    return root


def _is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url or os.path.isabs(url)


def _has_domain(url: str) -> bool:
    return not _is_local(url) and "." in _address(url).partition("/")[0]


def _address(url: str) -> str:
    scheme, _, address = _without_login(url).rpartition("://")
    host, colon, path = address.partition(":")
    if colon:
        port, slash, rest = path.partition("/")
        # Only a URL has a port: in `host:2024/repo` the digits are an owner's name.
        if not scheme:
            address = f"{host}/{path.removeprefix('/')}"
        elif slash and port.isdecimal():
            address = f"{host}/{rest}"
    return address.rstrip("/").removesuffix(".git").lower()


def _without_login(url: str) -> str:
    scheme, separator, rest = url.rpartition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path
