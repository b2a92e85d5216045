"""What git can tell about a run: where it was made, where its changes have gone since, and which await a commit."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memsearch.projects.repository import git, repository_root

_MOST_PATHSPECS = 100


class Head(NamedTuple):
    """What a repository has checked out. `branch` is None for a detached HEAD, and `commit` before the first one."""

    branch: str | None
    commit: str | None


def by_repository(paths: Iterable[str]) -> dict[str, list[str]]:
    """Those that lie in a repository, by its root."""
    roots, found = dict[str, str | None](), defaultdict[str, list[str]](list)
    for path in paths:
        if (folder := os.path.dirname(path)) not in roots:
            roots[folder] = repository_root(folder)
        if root := roots[folder]:
            found[root].append(path)
    return found


def head_of(root: str) -> Head:
    commit, _, name = git(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").text.partition("\n")
    if not commit:
        name = git(root, "symbolic-ref", "HEAD").text
    return Head(name.removeprefix("refs/heads/") if name.startswith("refs/") else None, commit or None)


def descends_from(root: str, commit: str | None) -> bool:
    return commit is None or git(root, "merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD").ok


def committed_lines(root: str, revisions: str, paths: list[str]) -> set[bytes]:
    """Each line that these commits ever wrote to the files, as `bare_lines` spells it."""
    commits = ("--full-history", "--root", "--no-follow", revisions)
    plain = ("--format=", "--patch", "--unified=0", "--text", "--no-color", "--no-renames")
    patches = git(root, "log", *plain, *commits, *_pathspecs(root, paths)).stdout
    return bare_lines(b"\n".join(line[1:] for line in patches.split(b"\n") if line.startswith(b"+")))


def bare_lines(data: bytes) -> set[bytes]:
    """Cut as git cuts them. A checkout may change line endings, so those do not count."""
    return {line.strip(b"\0\r \t") for line in data.split(b"\n")} - {b""}


def stash_holding(root: str, paths: list[str], since: float) -> str | None:
    """The name of a stash that was made since that time, and took changes to one of these files."""
    for line in git(root, "log", "--walk-reflogs", "--format=%gd %H %ct", "refs/stash", "--").text.splitlines():
        name, commit, time = line.rsplit(" ", 2)
        if int(time) >= since:
            # A stash keeps untracked files in its third parent.
            untracked = _listed(root, paths, "ls-tree", "-r", "--name-only", f"{commit}^3")
            if untracked or _changed_between(root, f"{commit}^1", commit, paths):
                return name
    return None


def uncommitted(heads: Mapping[str, Mapping[str, Head]]) -> list[str]:
    """The repositories in which a file awaits a commit. `heads` has the checkouts of the run that wrote each file."""
    found = []
    for root, paths in sorted(by_repository(heads).items()):
        waiting = _listed(root, paths, "status", "--porcelain", "--untracked-files=all", "--no-renames", skip=3)
        by_commit = defaultdict[str, list[str]](list)
        for path in waiting:
            if (then := heads[path].get(root)) and then.commit:
                by_commit[then.commit].append(path)
        for commit, written in by_commit.items():
            waiting -= _changed_between(root, commit, "HEAD", written)
        if waiting:
            found.append(root)
    return found


def _changed_between(root: str, first: str, last: str, paths: list[str]) -> set[str]:
    return _listed(root, paths, "diff-tree", "-r", "--name-only", "--no-renames", "--end-of-options", first, last)


def _listed(root: str, paths: list[str], command: str, *arguments: str, skip: int = 0) -> set[str]:
    """Those of the paths that the command lists. Each item that it prints has `skip` bytes before the name."""
    names = git(root, command, "-z", *arguments, *_pathspecs(root, paths)).stdout.split(b"\0")
    return {os.path.normpath(os.path.join(root, os.fsdecode(name[skip:]))) for name in names}.intersection(paths)


def _pathspecs(root: str, paths: list[str]) -> list[str]:
    """A command line has only so much room, so many files are named by their folders."""
    named = sorted(set(paths if len(paths) <= _MOST_PATHSPECS else map(os.path.dirname, paths)))
    return ["--", *(f":(literal){os.path.relpath(path, root).replace(os.sep, '/')}" for path in named)]
