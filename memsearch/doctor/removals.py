"""What git says about one checkout: what it still has, when something left it, and when a line was written."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from memsearch.paths import read_small_file
from memsearch.projects.repository import git, is_ignored
from memsearch.text.decoding import decode

# Bounds the work in a very large repository.
_MOST_COMMITS = "--max-count=3000"
_MOST_RENAMES = 5
_COMMIT_FORMAT = "--format=%x01%H %ct %cs"


class Commit(NamedTuple):
    hash: str
    time: int
    day: str = ""


class Removal(NamedTuple):
    commit: Commit
    now_at: str | None = None
    """Where a renamed file or folder is today, from the root."""


def _make_targets(text: str) -> set[str]:
    return {name for rule in re.findall(r"(?m)^(\w[^\n:=#]{0,200}|%):(?!=)", text) for name in rule.split()}


def _package_scripts(text: str) -> set[str]:
    try:
        return set(json.loads(text)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return set()


class _Runner(NamedTuple):
    files: tuple[str, ...]
    names_in: Callable[[str], set[str]]


_RUNNERS = {
    "make target": _Runner(("*[Mm]akefile", "*.mk"), _make_targets),
    "script": _Runner(("*package.json",), _package_scripts),
}


class Checkout:
    """Each question is put to git once, and only when it is needed. Where git fails, nothing was removed."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._renames: dict[str, dict[str, str]] = {}
        self._blames: dict[str, dict[str, Commit]] = {}
        self._commands: dict[tuple[str, str], Removal | None] = {}

    @cached_property
    def has_history(self) -> bool:
        return git(self.root, "rev-parse", "--is-shallow-repository").text == "false" and bool(self._files)

    def removal_of_path(self, path: str) -> Removal | None:
        """`path` may be the end of a longer one. None if the checkout has any such path, or never had one."""
        path = path.rstrip("/")
        if self._matches(self._present, path) or os.path.lexists(os.path.join(self.root, path)):
            return None
        removed = self._matches(self._removed_by_name, path)
        if not removed or any(is_ignored(self.root, old) for old in (path, f"{path}/", removed[0])):
            return None
        return Removal(self._removed[removed[0]], self._moved_to(removed[0]) if len(removed) == 1 else None)

    def removal_of_command(self, kind: str, name: str) -> Removal | None:
        if (kind, name) not in self._commands:
            self._commands[kind, name] = self._find_command_removal(_RUNNERS[kind], name)
        return self._commands[kind, name]

    def is_tracked(self, path: str) -> bool:
        return bool(self._blame(path))

    def was_written_before(self, path: str, line: str, removal: Commit) -> bool:
        """A line that is not committed yet is newer than every commit."""
        written = self._blame(path).get(line.strip())
        if written is None or written.hash == removal.hash:
            return False
        if written.time != removal.time:
            return written.time < removal.time
        return git(self.root, "merge-base", "--is-ancestor", written.hash, removal.hash).ok

    @cached_property
    def _files(self) -> list[str]:
        listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
        return list(filter(None, os.fsdecode(listed).split("\0")))

    @cached_property
    def _present(self) -> dict[str, list[str]]:
        return _by_name(dict.fromkeys(path for file in self._files for path in _with_folders(file)))

    @cached_property
    def _removed(self) -> dict[str, Commit]:
        """Each file that was ever deleted, and each folder above it, with the latest such commit. Latest first."""
        removed: dict[str, Commit] = {}
        for commit, files in self._log("--diff-filter=D", _MOST_COMMITS, "HEAD", "--"):
            for file in files:
                for path in _with_folders(file):
                    removed.setdefault(path, commit)
        return removed

    @cached_property
    def _removed_by_name(self) -> dict[str, list[str]]:
        return _by_name(self._removed)

    @staticmethod
    def _matches(by_name: dict[str, list[str]], path: str) -> list[str]:
        return [whole for whole in by_name.get(posixpath.basename(path), ()) if f"/{whole}".endswith(f"/{path}")]

    def _log(self, *arguments: str) -> Iterator[tuple[Commit, list[str]]]:
        output = git(self.root, "log", "-z", "--name-only", "--no-renames", "--relative", _COMMIT_FORMAT, *arguments)
        for record in os.fsdecode(output.stdout).split("\x01")[1:] if output.ok else ():
            if header := re.match(r"(\w+) (\d+) (\S{10})[\0\n]*", record):
                files = record[header.end() :].split("\0")
                yield Commit(header[1], int(header[2]), header[3]), list(filter(None, files))

    def _moved_to(self, path: str) -> str | None:
        for _ in range(_MOST_RENAMES):
            renames = self._renames_in(self._removed[path])
            inside = {old.removeprefix(path): new for old, new in renames.items() if old.startswith(f"{path}/")}
            # A folder has moved if all that left it went to one place, under the same names.
            folders = {new.removesuffix(rest) if new.endswith(rest) else "" for rest, new in inside.items()}
            path = renames.get(path) or (folders.pop() if len(folders) == 1 else "")
            if path and os.path.exists(os.path.join(self.root, path)):
                return path
            if path not in self._removed:
                break
        return None

    def _renames_in(self, commit: Commit) -> dict[str, str]:
        if commit.hash not in self._renames:
            options = ("-z", "-r", "-M", "--relative", "--no-commit-id", "--name-status", "--diff-filter=R")
            words = os.fsdecode(git(self.root, "diff-tree", *options, commit.hash).stdout).split("\0")
            self._renames[commit.hash] = dict(zip(words[1::3], words[2::3], strict=False))
        return self._renames[commit.hash]

    def _find_command_removal(self, runner: _Runner, name: str) -> Removal | None:
        paths = [file for file in self._files if any(fnmatchcase(file, pattern) for pattern in runner.files)]
        for text in map(self._read, paths):
            # A dependency of that name can be run the same way, and so can a pattern rule.
            if f'"{name}"' in text or any(fnmatchcase(name, n.replace("%", "*")) for n in runner.names_in(text)):
                return None
        for commit, files in self._log(f"-S{name}", "--max-count=5", "HEAD", "--", *runner.files):
            for file in files:
                before = git(self.root, "cat-file", "blob", f"{commit.hash}^:./{file}").stdout
                if name in runner.names_in("\n".join(decode(before).lines)):
                    return Removal(commit)
        return None

    def _read(self, file: str) -> str:
        return read_small_file(os.path.join(self.root, file))

    def _blame(self, path: str) -> dict[str, Commit]:
        """The latest commit that wrote each line, by the line's text, since the file may have changed since."""
        if path not in self._blames:
            report = git(self.root, "blame", "--line-porcelain", "-w", "HEAD", "--", path).stdout
            self._blames[path] = {
                text: commit for commit, text in sorted(_blamed(report), key=lambda pair: pair[0].time)
            }
        return self._blames[path]


def _blamed(report: bytes) -> Iterator[tuple[Commit, str]]:
    """Each line of the file follows its own header, which opens with its commit."""
    commit, time = "", 0
    for line in report.decode("utf-8", "replace").split("\n"):
        if line.startswith("\t"):
            yield Commit(commit, time), line.strip().removeprefix("\ufeff")
            commit = ""
        elif not commit:
            commit = line.partition(" ")[0]
        elif line.startswith("committer-time "):
            time = int(line.split()[1])


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    return by_name
