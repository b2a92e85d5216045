"""What git knows about a checkout.

What a query needs is read from git's own files, since starting git would double its time. The rest goes through `git`,
which runs no program that a repository names.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from memsearch.config import find_program, folder_from_environment, home_folder
from memsearch.paths import is_inside, lineage, names_in, read_small_file, written_at

_MOST_INCLUDED_FILES = 20

# The section's name in lower case, its subsection, the key in lower case, and the value.
Setting = tuple[str, str, str, str]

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


def is_repository(folder: str) -> bool:
    """An empty `.git` does not count: Codex's sandbox mounts one wherever it works."""
    marker = os.path.join(folder, ".git")
    if os.path.isdir(marker):
        return os.path.exists(os.path.join(marker, "HEAD")) or bool(names_in(marker))
    return bool(read_small_file(marker))


def repository_root(path: str) -> str | None:
    """The nearest checkout at or above a path, which need not exist."""
    return next(filter(is_repository, lineage(path)), None)


def own_git_folder(root: str) -> str | None:
    """`.git`, or the folder that a worktree's or submodule's `.git` file points to."""
    marker = os.path.join(root, ".git")
    if os.path.isdir(marker):
        return marker if is_repository(root) else None
    return _resolved(root, read_small_file(marker).partition("gitdir:")[2])


def shared_git_folder(root: str) -> str | None:
    """The one that all worktrees of a repository share."""
    folder = own_git_folder(root)
    return folder and (_resolved(folder, read_small_file(os.path.join(folder, "commondir"))) or folder)


def worktrees(git_folder: str) -> dict[str, str]:
    """Each linked worktree's root with its own git folder, also where the root was deleted by hand."""
    parent = os.path.join(git_folder, "worktrees")
    folders = (os.path.join(parent, name) for name in names_in(parent))
    markers = {folder: _resolved(folder, read_small_file(os.path.join(folder, "gitdir"))) for folder in folders}
    return {os.path.dirname(marker): folder for folder, marker in markers.items() if marker}


def main_checkout(git_folder: str, settings: Sequence[Setting]) -> str | None:
    """The folder that holds the repository. For a bare one that no folder holds, the worktree of its main branch."""
    parent, name = os.path.split(git_folder)
    if name == ".git" or own_git_folder(parent) == git_folder:
        return parent
    if named := _resolved(git_folder, core_setting(settings, "worktree")):
        return named
    head = read_small_file(os.path.join(git_folder, "HEAD"))
    trees = worktrees(git_folder).items()
    on_main_branch = (root for root, own in trees if read_small_file(os.path.join(own, "HEAD")) == head)
    return next(filter(os.path.isdir, on_main_branch), None)


def submodules(root: str) -> list[str]:
    """The roots of those that are checked out. The list comes with a clone, so it may not lead out of it."""
    listed = _settings_in(os.path.join(root, ".gitmodules"))
    paths = (_resolved(root, value) for section, _, key, value in listed if (section, key) == ("submodule", "path"))
    return [path for path in paths if path and path != root and is_inside(path, root) and is_repository(path)]


def superprojects(root: str) -> list[str]:
    """The checkout of which this one is a submodule, then the one above that, and so on."""
    above = repository_root(os.path.dirname(root))
    return [above, *superprojects(above)] if above and root in submodules(above) else []


def repository_settings(git_folder: str) -> list[Setting]:
    return list(_with_includes(os.path.join(git_folder, "config"), set()))


def user_settings() -> list[Setting]:
    usual = (
        os.path.join(folder_from_environment("XDG_CONFIG_HOME", ".config"), "git", "config"),
        os.path.join(home_folder(), ".gitconfig"),
    )
    paths = [chosen] if (chosen := os.environ.get("GIT_CONFIG_GLOBAL")) else usual
    return [setting for path in paths for setting in _with_includes(path, set())]


def core_setting(settings: Sequence[Setting], name: str) -> str:
    return next((value for section, _, key, value in reversed(settings) if (section, key) == ("core", name)), "")


def remote_url(settings: Sequence[Setting]) -> str | None:
    """That of `origin`, or else of the first remote, as it is written."""
    urls: dict[str, str] = {}
    for section, name, key, value in settings:
        if (section, key) == ("remote", "url") and value:
            urls.setdefault(name, value)
    return urls.get("origin") or next(iter(urls.values()), None)


def rewritten(url: str, settings: Sequence[Setting]) -> str:
    """The URL after the longest `insteadOf` that fits it."""
    rules = ((value, base) for section, base, key, value in settings if (section, key) == ("url", "insteadof"))
    fitting = (rule for rule in rules if url.startswith(rule[0]))
    start, base = max(fitting, key=lambda rule: len(rule[0]), default=("", ""))
    return base + url[len(start) :]


class GitResult:
    """`returncode` is -1 when git is missing or took too long. `error` is the first line of its complaint."""

    def __init__(self, returncode: int, stdout: bytes, error: str) -> None:
        self.returncode, self.stdout, self.error = returncode, stdout, error

    @property
    def ok(self) -> bool:
        return self.returncode == 0

    @property
    def text(self) -> str:
        """What it printed, stripped, or "" if it failed. Paths in it are spelt as `os.listdir` spells them."""
        return self.stdout.decode("utf-8", "surrogateescape").strip() if self.ok else ""


def git(folder: str, command: str, *arguments: str, stdin: bytes = b"", timeout: float = 60) -> GitResult:
    """Run one command in a folder, with no hook, filter, diff program, monitor or network. Never raises."""
    import subprocess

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
    folder = own_git_folder(root)
    return _first_commit(root, written_at(folder)) if folder else ""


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


def _with_includes(path: str, seen: set[str]) -> Iterator[Setting]:
    """The condition of an `includeIf` is taken to hold: only remotes and their aliases are wanted from it."""
    if path in seen or len(seen) == _MOST_INCLUDED_FILES:
        return
    seen.add(path)
    for setting in _settings_in(path):
        section, _, key, value = setting
        if section not in ("include", "includeif") or key != "path":
            yield setting
        elif included := _resolved(os.path.dirname(path), os.path.expanduser(value)):
            yield from _with_includes(included, seen)


def _settings_in(path: str) -> Iterator[Setting]:
    section = subsection = ""
    for line in map(str.strip, read_small_file(path).replace("\r\n", "\n").replace("\\\n", "").split("\n")):
        if line.startswith("["):
            header, _, line = line[1:].partition('"]' if '"]' in line else "]")
            section, _, subsection = header.partition('"' if '"' in header else ".")
            section, subsection = section.strip().lower(), subsection.replace("\\\\", "\\")
        key, equals, value = line.partition("=")
        if equals and "\0" not in line:
            yield section, subsection, key.strip().lower(), _unquoted(value)


def _unquoted(value: str) -> str:
    """Without its quotes, its escapes and any comment after it."""
    kept, is_quoted, characters = [], False, iter(value)
    for character in characters:
        if character == '"':
            is_quoted = not is_quoted
        elif character in "#;" and not is_quoted:
            break
        else:
            kept.append(next(characters, "") if character == "\\" else character)
    return "".join(kept).strip()


def _resolved(folder: str, pointer: str) -> str | None:
    pointer = pointer.strip()
    return os.path.realpath(os.path.join(folder, pointer)) if pointer and "\0" not in pointer else None
