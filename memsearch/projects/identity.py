"""Tell projects apart. Git's files are read directly, because starting git would double the time of a query."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.paths import read_small_file

_LONGEST_CLONE_CHAIN = 5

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

    @property
    def id(self) -> str:
        import hashlib

        return hashlib.sha256(os.fsencode(self.key)).hexdigest()[:8]

    @property
    def main_root(self) -> str:
        """The main checkout, when this is a worktree."""
        if self.git_folder and os.path.basename(self.git_folder) == ".git":
            return os.path.dirname(self.git_folder)
        return self.root

    def answers_to(self, reference: str) -> bool:
        """Whether a user who typed this name, id or path meant this project."""
        if reference in (self.name, os.path.basename(self.root), self.id):
            return True
        return os.path.realpath(os.path.expanduser(reference)) == self.root


def identify(root: str) -> Project:
    git_folder = _shared_git_folder(root)
    project = Project(root, os.path.basename(root) or root, root, git_folder)
    if git_folder is None:
        return project
    remote = _remote(git_folder)
    return project._replace(key=_origin(git_folder, remote), remote=remote and _without_login(remote))


def unplaced_project(folder: str, name: str) -> Project:
    return Project(folder, name, folder, unplaced=True)


def with_distinct_names(projects: Sequence[Project]) -> list[Project]:
    """Checkouts of one project take the first one's name. Two projects with one name become `red/api`, `blue/api`."""
    first = {project.key: project for project in reversed(projects)}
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
    if not matches:
        raise MemsearchError(f"no known project is called {reference!r}; `memsearch projects` lists them")
    if len({project.key for project in matches}) > 1:
        places = ", ".join(project.root for project in matches)
        raise MemsearchError(f"{reference!r} could mean {places}; give the path")
    return matches[0]


def own_git_folder(root: str) -> str | None:
    """`.git`, or the folder that a worktree's or submodule's `.git` file points to."""
    marker = os.path.join(root, ".git")
    if os.path.isdir(marker):
        return marker
    pointer = read_small_file(marker).partition("gitdir:")[2].strip()
    return os.path.realpath(os.path.join(root, pointer)) if pointer and "\0" not in pointer else None


def _shared_git_folder(root: str) -> str | None:
    folder = own_git_folder(root)
    if folder and (shared := read_small_file(os.path.join(folder, "commondir")).strip()) and "\0" not in shared:
        return os.path.realpath(os.path.join(folder, shared))
    return folder


def _remote(git_folder: str) -> str | None:
    urls: dict[str, str] = {}
    section = ""
    for line in read_small_file(os.path.join(git_folder, "config")).splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        if key.startswith("["):
            section = key
        elif key.lower() == "url" and section.startswith("[remote ") and "\0" not in value:
            urls.setdefault(section, value.strip('"').replace("\\\\", "\\"))
    return urls.get('[remote "origin"]') or next(iter(urls.values()), None)


def _origin(git_folder: str, remote: str | None) -> str:
    """Where the history came from, spelt the same for ssh and https, and followed through local clones."""
    for _ in range(_LONGEST_CLONE_CHAIN):
        root = git_folder.removesuffix(os.sep + ".git")
        if remote is None:
            break
        local = remote.removeprefix("file://")
        if ":" in local and not os.path.isabs(local):
            return _address(remote)
        root = os.path.realpath(os.path.join(root, local))
        git_folder = _shared_git_folder(root) or root
        remote = _remote(git_folder)
    return root


def _address(url: str) -> str:
    scheme, _, address = _without_login(url).rpartition("://")
    # Only a URL has a port: in `host:2024/repo` the digits are an owner's name.
    address = re.sub(r":\d+/" if scheme else r":/?", "/", address, count=1)
    return address.rstrip("/").removesuffix(".git").lower()


def _without_login(url: str) -> str:
    scheme, separator, rest = url.rpartition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path


def marker_of(name: str) -> str | None:
    if name.endswith(_ENDINGS):
        return "*" + name[name.rindex(".") :]
    return name if name in MARKERS else None


def markers_among(names: Iterable[str]) -> list[str]:
    """The markers that a folder with these names holds, strongest first."""
    present = set(map(marker_of, names))
    return [marker for marker in MARKERS if marker in present]
