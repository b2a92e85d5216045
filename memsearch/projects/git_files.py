"""What git's own files say about a checkout. They are read directly: starting git would double the time of a query."""

import os
from collections.abc import Iterator, Sequence

from memsearch.config import folder_from_environment, home_folder
from memsearch.paths import is_inside, lineage, names_in, read_small_file

_MOST_INCLUDED_FILES = 20

# The section's name in lower case, its subsection, the key in lower case, and the value.
Setting = tuple[str, str, str, str]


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
