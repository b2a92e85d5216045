"""List the files that a store holds right now."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

from memsearch.config import Folders
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.layouts.catalog import DOCUMENT_SUFFIXES
from memsearch.layouts.stores import Source, Store
from memsearch.paths import is_inside

DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "__pycache__", "venv", "Pods"})


def list_store(store: Store, problems: list[Problem]) -> Iterator[Source]:
    """Its files, then those of its archive."""
    layout = store.layout
    if layout.suffixes or layout.globs:
        matches = glob_matcher(layout.globs) if layout.globs else None
        for path, relative in _walk(store.folder, "", store, problems, set()):
            if matches(relative) if matches else relative.lower().endswith(layout.suffixes) or relative in layout.names:
                # Every query does this for every file in reach, and `Source(...)` takes three times as long.
                yield tuple.__new__(Source, (path, store, relative, None, False))
    else:
        for name in layout.names:
            if named := _named_file(os.path.join(store.folder, name), store, problems):
                yield Source(named, store, name)
    if layout.editable:
        for path, relative in _walk(store.archive_folder, "", store, problems, set()):
            if relative.endswith(".md") and (layout.suffixes or relative in layout.names):
                yield Source(path, store, relative, archived=True)


@lru_cache
def glob_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test for paths, by the rules of `.gitignore`."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise MemsearchError(f"{Folders.from_environment().config_file}: not a valid pattern: {error}") from error


def matches_globs(path: str, patterns: Sequence[str], store: Store) -> bool:
    """Whether a user's patterns name this file, by its full path or by its path from the project's root."""
    if not patterns:
        return False
    matches = glob_matcher(tuple(os.path.expanduser(pattern).replace(os.sep, "/") for pattern in patterns))
    if store.project and not store.in_home and is_inside(path, store.project.root):
        # Folders above the project are not the user's to worry about, unless a pattern spells them out.
        absolute = [pattern for pattern in patterns if os.path.isabs(os.path.expanduser(pattern))]
        return matches(os.path.relpath(path, store.project.root)) or matches_globs(
            path, absolute, store._replace(in_home=True)
        )
    return matches(path)


def may_follow(target: str, store: Store) -> bool:
    """A stranger's clone must not lead to anything else on the disk."""
    project = store.project
    return store.in_home or project is None or project.trusted or is_inside(target, project.root)


def refusal(what: str, store: Store) -> str:
    import shlex

    root = shlex.quote(store.project.root if store.project else store.folder)
    return f"{what} leaves the project, so it was not followed; to allow that, run: memsearch projects trust {root}"


def _named_file(path: str, store: Store, problems: list[Problem]) -> str | None:
    try:
        os.lstat(path)
    except PermissionError:
        # The reconciler reports it, and keeps what the index has.
        return path
    except OSError:
        return None
    real = _resolved(path, store, problems)
    return real if real and not os.path.isdir(real) else None


def _resolved(path: str, store: Store, problems: list[Problem]) -> str | None:
    real = os.path.realpath(path)
    # A link that points to itself resolves to itself.
    if real == path and not os.path.islink(path):
        return path
    if not may_follow(real, store):
        problems.append(Problem("leaves-project", path, refusal("this link", store)))
    elif not os.path.exists(real):
        problems.append(Problem("broken-link", path, "this link points to nothing"))
    elif os.path.isdir(real) or real.lower().endswith((*DOCUMENT_SUFFIXES, os.path.basename(path).lower())):
        return real
    return None


def _walk(folder: str, prefix: str, store: Store, problems: list[Problem], seen: set[str]) -> Iterator[tuple[str, str]]:
    """Each file's real path, and its path from the top folder."""
    try:
        os.lstat(folder)
        real = _resolved(folder, store, problems)
        if real is None or real in seen:
            return
        seen.add(real)
        with os.scandir(real) as listing:
            children = sorted(listing, key=attrgetter("name"))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problems.append(Problem("unreadable-folder", folder, f"cannot be read ({cause(error)}); kept as last indexed"))
        return
    for child in children:
        name = child.name
        if name[0] == ".":
            continue
        if not child.is_symlink() and not child.is_dir():
            yield child.path, prefix + name
        elif os.path.isdir(child.path):
            if name not in DEPENDENCY_FOLDERS:
                yield from _walk(child.path, f"{prefix}{name}/", store, problems, seen)
        elif target := _resolved(child.path, store, problems):
            yield target, prefix + name
