"""git's merge driver: what git runs for a memory file that both sides changed, and how a clone is set up for it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsearch.config import load_config
from memsearch.edits.disk import ChangedError, content_of, explained, replace_file
from memsearch.edits.merge import ArchivedEditError, merge
from memsearch.edits.merge_parts import DoubtError
from memsearch.errors import MemsearchError
from memsearch.paths import is_inside, read_small_file, read_source
from memsearch.projects.repository import git, repository_root
from memsearch.stores import ARCHIVE_FOLDER, DOCUMENT_SUFFIXES, Layout
from memsearch.stores.layouts import PROJECT_LAYOUTS, configured_layouts
from memsearch.stores.workspace import Workspace

_LINE_MERGE = ("merge-file", "-L", "ours", "-L", "base", "-L", "theirs")
_SECTION = "merge.memsearch"
_ATTRIBUTE = b" merge=memsearch"
_RESTATED = b" memsearch-restated"
_MERGE_RULE = re.compile(
    r"""(?m)^[ \t]*(?![#!]|\[attr\])(?:"(?P<quoted>[^"\n]+)"|(?P<pattern>\S+))(?=[ \t]).*[ \t]"""
    r"(?P<how>binary|[-!]?merge|merge=\S+)(?!\S)"
)
_DATED = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.md"


class DriverResult(NamedTuple):
    is_clean: bool
    notes: list[str]


class GitChange(NamedTuple):
    """`detail` holds only memsearch's own lines."""

    part: str
    path: str
    detail: str


def merge_files(base: str, ours: str, theirs: str, path: str, marker_size: int) -> DriverResult:
    """The first three are git's temporary copies of the file at `path`. The result takes the place of `ours`."""
    try:
        versions = [_content(name) for name in (base, ours, theirs)]
        diff3 = git(os.getcwd(), "config", "merge.conflictStyle").text.endswith("diff3")
        merged = merge(os.path.abspath(path), _split_of(path), *versions, marker_size=marker_size, diff3=diff3)
    # Even after a bug of ours, git must get a merge: it would take an untouched `ours` for the result.
    except Exception as error:
        if isinstance(error, ArchivedEditError):
            # With nothing in common to start from, whatever differs is a conflict.
            os.truncate(base, 0)
        done = git(os.getcwd(), *_LINE_MERGE, f"--marker-size={marker_size}", "--", ours, base, theirs)
        reason = error if isinstance(error, DoubtError | MemsearchError) else repr(error)
        notes = [f"{path}: merged by line and not by entry, because {reason}"]
        return DriverResult(done.ok, [*notes, done.error] if done.error else notes)
    with open(ours, "wb") as file:
        file.write(merged.data)
    notes = [f"{path}: kept an entry that one side edited and the other removed: {line}" for line in merged.kept]
    return DriverResult(not merged.conflicts, notes)


def setup_git(
    workspace: Workspace, program: Sequence[str], *, remove: bool = False, dry_run: bool = False
) -> list[GitChange]:
    """For the clone around the current folder, whose working tree stays as it is. `program` starts this memsearch."""
    root = repository_root(workspace.folder)
    if root is None:
        raise MemsearchError(f"{workspace.folder} is not in a git repository; run this inside the one to set up")
    config, attributes = (_git_path(root, name) for name in ("config", "info/attributes"))
    changes = []

    driver = "" if remove else _driver_line(program)
    if git(root, "config", "--local", f"{_SECTION}.driver").text != driver:
        changes.append(GitChange("merge driver", config, driver))
        if not dry_run:
            setting = ("--remove-section", _SECTION) if remove else (f"{_SECTION}.driver", driver)
            _ask(root, "config", "--local", *setting)

    ours = () if remove else (*(_quoted(each) + _ATTRIBUTE for each in _patterns(workspace, root)), *_restated(root))
    own = b"".join(line + b"\n" for line in ours)
    try:
        before = content_of(attributes)
        # The user's own lines come last, where they overrule ours.
        lines = (before or b"").splitlines(keepends=True)
        after = own + b"".join(line for line in lines if not line.rstrip().endswith((_ATTRIBUTE, _RESTATED)))
        if after != (before or b""):
            changes.append(GitChange("memory files", attributes, os.fsdecode(own).rstrip()))
            if not dry_run:
                replace_file(attributes, before, after or None)
    except (OSError, ChangedError) as error:
        raise MemsearchError(explained(error, attributes)) from error
    return changes


def _content(name: str) -> bytes:
    data = read_source(name)
    if not isinstance(data, bytes):
        raise DoubtError(f"a version of it was {data.message}")
    return data


def _split_of(path: str) -> str:
    """By the path alone, since the file may be in no checkout yet."""
    whole = os.path.abspath(path).replace(os.sep, "/").lower()
    if f"/{ARCHIVE_FOLDER}/" in whole:
        return "archive"
    layouts = (*configured_layouts(load_config()), *PROJECT_LAYOUTS)
    return next((each.split for each in layouts if f"/{each.folder.lower().strip('/')}/" in whole), "auto")


def _driver_line(program: Sequence[str]) -> str:
    """git takes a driver that cannot start for a conflict, and leaves no markers. So without memsearch, git merges."""
    command = shlex.join([*program, "merge-driver"]).replace("%", "%%")
    by_entry, by_line = f"{command} -- %O %A %B %P %L", f"git {shlex.join(_LINE_MERGE)} --marker-size=%L %A %O %B"
    return f"if {command} --help >/dev/null 2>&1; then {by_entry}; else {by_line}; fi"


def _patterns(workspace: Workspace, root: str) -> list[str]:
    """Each layout that agents write, at any depth, and the global memory that this repository holds."""
    patterns: list[str] = []
    for layout in (*PROJECT_LAYOUTS, *configured_layouts(workspace.config)):
        if layout.kind != "rule" and not os.path.isabs(layout.folder):
            start = f"{'' if layout.root_only else '**'}/{layout.folder}".rstrip("/")
            patterns += (_any_capitals(f"{start}/{name}") for name in _files(layout))
    for store in workspace.survey(everything=True).stores:
        real = os.path.realpath(store.folder)
        if (store.in_home or store.project is None) and is_inside(real, root) and store.layout.kind != "rule":
            folder = "" if real == root else os.path.relpath(real, root).replace(os.sep, "/") + "/"
            patterns += (f"/{_literal(folder)}{name}" for name in _files(store.layout))
    return list(dict.fromkeys([*patterns, f"**/{ARCHIVE_FOLDER}/**/*.md"]))


def _restated(root: str) -> Iterator[bytes]:
    """The repository's own rules for merging documents. Ours stand where they would overrule those."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":(glob)**/.gitattributes").text
    for name in sorted(filter(None, listed.split("\0")), key=lambda name: name.count("/")):
        folder = _literal(name.removesuffix(".gitattributes"))
        for rule in _MERGE_RULE.finditer(read_small_file(os.path.join(root, name))):
            pattern, how = rule["quoted"] or rule["pattern"], "-merge" if rule["how"] == "binary" else rule["how"]
            if pattern.lower().endswith(("*", "]", "?", *DOCUMENT_SUFFIXES)):
                below = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
                yield _quoted(f"/{folder}{below}") + os.fsencode(f" {how}") + _RESTATED


def _files(layout: Layout) -> Iterator[str]:
    if layout.sessions == "daily-logs":
        yield _DATED
    elif layout.globs:
        yield from (glob.lstrip("/") if "/" in glob else f"**/{glob}" for glob in layout.globs if glob[:1] != "!")
    else:
        yield from (f"**/*{suffix}" for suffix in layout.suffixes)
        yield from (_literal(name) for name in layout.names if name.lower().endswith(".md"))


def _any_capitals(pattern: str) -> str:
    """`.jules` is as often `.Jules`."""
    return re.sub(r"(/\.?)([a-z])", lambda found: f"{found[1]}[{found[2]}{found[2].upper()}]", pattern)


def _literal(name: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", name)


def _quoted(pattern: str) -> bytes:
    """In C's style, where the pattern has a space or a quote."""
    raw = os.fsencode(pattern)
    if not re.search(rb'[\0- "]', raw):
        return raw
    return b'"' + re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], raw) + b'"'


def _git_path(root: str, name: str) -> str:
    return os.path.realpath(os.path.join(root, _ask(root, "rev-parse", "--git-path", name)))


def _ask(root: str, *arguments: str) -> str:
    done = git(root, *arguments)
    if not done.ok:
        raise MemsearchError(f"{root}: git failed: {done.error}")
    return done.text
