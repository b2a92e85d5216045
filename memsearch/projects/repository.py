"""Run git, without running any program that a repository names, and the questions that need it."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from memsearch.config import find_program
from memsearch.projects.git_files import own_git_folder

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
_MAIN_BRANCHES = ("main", "master", "trunk", "develop")
# Inside a git hook these point at the hook's repository, and would override -C.
_HOOK_VARIABLES = frozenset({
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
})  # fmt: skip
# A partial clone fetches what it lacks, through a program of its choice, unless no protocol is allowed.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    "gpg.program": "",
    "gpg.ssh.program": "",
    "gpg.x509.program": "",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# A submodule has settings of its own, so git must not look inside one.
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=all")
_OPTIONS = {
    **dict.fromkeys(("diff", "diff-files", "diff-index", "diff-tree", "log", "show"), _PLAIN_DIFF),
    "blame": ("--no-textconv",),
    "status": ("--ignore-submodules=all",),
}
# These use no filter or merge driver, so there is no need to ask git first which ones the repository names.
_WITHOUT_DRIVERS = frozenset({"check-ignore", "config", "ls-tree", "merge-base", "merge-file", "rev-list", "rev-parse"})


class GitResult(NamedTuple):
    """`returncode` is -1 when git is missing or took too long."""

    returncode: int
    stdout: bytes
    error: str
    """The first line of its complaint."""

    @property
    def ok(self) -> bool:
        return self.returncode == 0

    @property
    def text(self) -> str:
        """What it printed, stripped, or "" if it failed. Paths in it are spelt as `os.listdir` spells them."""
        return self.stdout.decode("utf-8", "surrogateescape").strip() if self.ok else ""


def git(folder: str, command: str, *arguments: str, stdin: bytes = b"", timeout: float = 60) -> GitResult:
    """Run one command in a folder, with no hook, filter, diff program, monitor or network. Never raises."""
    settings = dict(_SETTINGS)
    if command not in _WITHOUT_DRIVERS:
        settings |= dict.fromkeys(_driver_settings(folder), "")
    if (program := find_program("git")) is None:
        return GitResult(-1, b"", "git is not installed")
    words = [program, "--no-pager", "-C", folder, command, *_OPTIONS.get(command, ()), *arguments]
    try:
        done = subprocess.run(words, input=stdin, capture_output=True, env=_environment(settings), timeout=timeout)
    except subprocess.TimeoutExpired:
        return GitResult(-1, b"", f"git {command} took more than {timeout:g} seconds")
    except (OSError, ValueError) as error:
        return GitResult(-1, b"", f"git cannot be run: {error}")
    complaint = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
    return GitResult(done.returncode, done.stdout, complaint.removeprefix("fatal: "))


def _driver_settings(folder: str) -> Iterator[str]:
    """The repository's own filters and merge drivers. Those of the user, such as Git LFS, stay."""
    pattern = r"^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver)$"
    words = git(folder, "config", "--null", "--show-scope", "--name-only", "--get-regexp", pattern).text.split("\0")
    return (name for scope, name in zip(words[::2], words[1::2], strict=False) if scope in ("local", "worktree"))


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Settings go here and not after `-c`, which would cut a name that holds `=`."""
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES} | _VARIABLES
    given = environment.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    for number, (name, value) in enumerate(settings.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def has_users_commit(root: str) -> bool:
    """Whether the user began the repository, or has a commit on its main branch."""
    email, name = (git(root, "config", f"user.{setting}").text for setting in ("email", "name"))
    author = f"<{email}>" if email else f"{name} <" if name else None
    if author is None:
        return False
    theirs = ("rev-list", "-1", "--ignore-missing", "--fixed-strings", "-i", f"--author={author}")
    if git(root, *theirs, "--max-parents=0", "HEAD", "--").text:
        return True
    branches = git(root, "rev-parse", "--symbolic-full-name", "--remotes", "--branches").text.split("\n")
    remotes = [name for name in branches if name.startswith("refs/remotes/")]
    # A commit that waits on a branch of its own, or that was never pushed, is only a proposal.
    main = [name for name in remotes or branches if name.rpartition("/")[2] in _MAIN_BRANCHES]
    return bool(git(root, *theirs, "--remotes=*/HEAD", *main, "--").text)


def git_refusal(root: str) -> str | None:
    """Why git will not read the repository, as when `safe.directory` forbids it. Then no one can say whose it is."""
    if own_git_folder(root) is None or (answer := git(root, "rev-parse", "--git-dir")).ok:
        return None
    remedy = " (see safe.directory in `git help config`)" if "dubious ownership" in answer.error else ""
    return f"git refuses it: {answer.error}{remedy}"


def first_commits(root: str) -> frozenset[str]:
    """The commits that have no parent. Forks share them, whatever their remotes."""
    found = git(root, "rev-list", "--max-parents=0", "HEAD", "--").text if own_git_folder(root) else ""
    return frozenset(found.split())


def first_commit(root: str) -> str:
    """Where the checked-out branch began, or "". Merging another history in does not change it."""
    with suppress(OSError):
        if folder := own_git_folder(root):
            return _first_commit(root, os.stat(folder).st_mtime_ns)
    return ""


@lru_cache(maxsize=1024)
def _first_commit(root: str, _changed: int) -> str:
    """Every commit touches git's folder, so with that folder's time in the key a long-lived server is never stale."""
    return git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").text


def is_ignored(root: str, path: str) -> bool:
    """Whether git would leave a file of this checkout out of every commit. The file need not exist."""
    return bool(ignored_among(root, [path]))


def ignored_among(root: str, paths: Iterable[str]) -> set[str] | None:
    """None if the repository has rules for that, and git is missing or will not read it."""
    done = git(root, "check-ignore", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, paths)))
    if done.returncode not in (0, 1) and os.path.exists(os.path.join(root, ".gitignore")):
        return None
    return set(map(os.fsdecode, done.stdout.split(b"\0")[:-1]))


def unfinished_operation(root: str) -> str | None:
    """The merge, rebase or the like that this checkout is in the middle of."""
    folder = own_git_folder(root)
    if folder is None:
        return None
    markers = _UNFINISHED
    if os.path.isdir(os.path.join(folder, "reftable")):
        # There CHERRY_PICK_HEAD and REVERT_HEAD are no files, but the waiting commit message still is one.
        markers = {**markers, "MERGE_MSG": "cherry-pick or revert"}
    return next((name for marker, name in markers.items() if os.path.exists(os.path.join(folder, marker))), None)
