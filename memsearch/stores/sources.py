"""Stores, the files that each holds right now, what those import, and what a file's place says about it."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from memsearch.config import Config, Folders, home_folder
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.paths import is_inside, names_in, portable_path, real_path, spellings
from memsearch.projects.identity import DEPENDENCY_FOLDERS, Project
from memsearch.stores import DOCUMENT_SUFFIXES, Layout

_KIND_BY_NAME = {
    "decisions": "decision",
    "lessons": "lesson",
    "pitfalls": "lesson",
    "patterns": "pattern",
    "context": "context",
    "identity": "context",
    "stack-preferences": "context",
}

# Names by which tools know the file that says the most.
_MAIN_FILES = frozenset({
    "memory.md", "context.md", "identity.yaml", "stack-preferences.md", "decisions.md", "lessons.md", "patterns.md",
    "notes.md", "rules.md", "qwen.md", "copilot-instructions.md",
    "agents.md", "claude.md", "claude.local.md", "gemini.md", "activecontext.md",
    "projectbrief.md", "productcontext.md", "systempatterns.md", "techcontext.md", "progress.md",
})  # fmt: skip
_ABOUT_THE_STORE = r"(?:readme|index|projects-index|(?:.*[/_.-])?template)\.\w+"
MAIN, ORDINARY, MARGINAL = range(3)
DEEPEST_IMPORT = 5

# An `@path` import: its line, the target as written, and whether that surely names a document.
Reference = tuple[int, str, bool]


class Store(NamedTuple):
    """One folder in one layout. With no `project` it is global memory."""

    layout: Layout
    folder: str
    project: Project | None = None
    agent: str | None = None
    in_home: bool = False
    """Kept outside any repository, so it is the user's own and may point anywhere."""
    kept_for: str | None = None
    """A subfolder, worktree or former root of the project, when its tool loads it only in that folder."""

    @property
    def archive_folder(self) -> str:
        return os.path.normpath(os.path.join(self.folder, self.layout.archive))


if TYPE_CHECKING:
    _Importer: TypeAlias = "Source | None"
else:
    # A quoted annotation in a NamedTuple is compiled on import, which would cost every hook a millisecond.
    _Importer = object


class Source(NamedTuple):
    """One file as one store holds it. Its role is worked out on demand, since a query needs it for a few files only."""

    path: str
    """Absolute, with symlinks resolved."""
    store: Store
    relative: str
    """From the store's folder, with `/`."""
    importer: _Importer = None
    archived: bool = False
    """In memsearch's archive of the store."""

    @property
    def project(self) -> Project | None:
        return self.store.project

    @property
    def is_main_index(self) -> bool:
        """Whether it is the MEMORY.md at the top of its store."""
        return self.relative.lower() == "memory.md"

    @property
    def is_link(self) -> bool:
        """Whether its name in the store is a symbolic link."""
        return os.path.islink(os.path.join(self.store.folder, self.relative))

    @property
    def address(self) -> str:
        """Names the file in every clone, after a move and on another machine. Checkouts of one project share it."""
        project, store = self.project, self.store
        if project and not project.unplaced:
            if not store.in_home and is_inside(self.path, project.root):
                return f"{project.identity}/{os.path.relpath(self.path, project.root).replace(os.sep, '/')}"
            if not self.importer and store.layout.sessions != "checkpoints":
                # The folder of a store in the home folder may be named after the project's path.
                return f"{project.identity}/~{store.layout.name}{'-archive' * self.archived}/{self.relative}"
        return portable_path(self.path, home_folder())

    def at(self, line: int, near: Project | None = None) -> "Source":
        """The file as it holds the entry on this line. Codex keeps notes on many projects in one file.

        An entry that is about several projects is given to `near`, if that is one of them.
        """
        if not self.store.layout.names_projects:
            return self
        project = self.store.layout.format.project_at_line(self.path, line, near)
        return self._replace(store=self.store._replace(project=project))

    def is_for(self, project: Project | None, line: int | None = None) -> bool:
        """Whether the file, or the entry on this line, is global, or of this project or one that holds it."""
        owner = (self if line is None else self.at(line, project)).project
        return owner is None or (project is not None and owner.key in (project.key, *project.superprojects))

    def is_injectable(self, project: Project | None, line: int | None = None) -> bool:
        """Whether an agent that works in the project may be shown it unasked. Give the line of an entry too."""
        is_held_back = self.store.layout.personal or self.is_withheld or self.is_provisional
        return not is_held_back and self.is_for(project, line)

    @property
    def is_withheld(self) -> bool:
        """Whether the user has told its own tool to keep it from agents."""
        return self.store.layout.switched_off or self.store.layout.format.hides(self.store.folder, self.relative)

    @property
    def is_read_only(self) -> bool:
        """Whether the user has told its own tool that agents may not change it."""
        return self.store.layout.format.protects(self.store.folder, self.relative)

    @property
    def is_provisional(self) -> bool:
        """Another tool's staged dream, unapproved draft or summary of one session, which its memory may yet take up."""
        return self.relative.lower().startswith(self.store.layout.provisional)

    @property
    def is_from_transcripts(self) -> bool:
        """Saved from a conversation, so it may hold whatever was typed there."""
        return self.store.layout.sessions == "checkpoints" or self.is_provisional

    @property
    def split(self) -> str:
        return "archive" if self.archived else "auto" if self.importer else self.store.layout.split

    @property
    def scope(self) -> str:
        if self.importer:
            return self.importer.scope
        layout = self.store.layout
        if layout.scope:
            return layout.scope
        if self.project is None:
            return "global"
        return "session" if self.is_session_file else "project"

    @property
    def is_session_file(self) -> bool:
        """A handoff, checkpoint, session note or daily log."""
        layout = self.store.layout
        if layout.sessions == "daily-logs":
            return bool(re.match(r"\d{4}-\d\d-\d\d", os.path.basename(self.relative)))
        if layout.scope == "session":
            return True
        # Among rules, a folder called `sessions` holds rules about sessions.
        return layout.kind != "rule" and self.relative.lower().startswith(("sessions/", "handoffs/"))

    @property
    def agent(self) -> str | None:
        if self.importer:
            return self.importer.agent
        stem = self.relative.rpartition(".")[0]
        named_for_agent = self.store.layout.per_file and "/" not in stem and stem.upper() not in ("MEMORY", "README")
        return stem if named_for_agent else self.store.agent

    @property
    def reader(self) -> str:
        """Equal for files that one agent reads together: `.jules/` and `.Jules/` twins, but not two agents' files."""
        parent, name = os.path.split(self.store.folder)
        reader = os.path.join(parent, name.lower() if self.store.layout.per_file else name)
        own_file = self.store.layout.per_file or not self.store.layout.suffixes
        return os.path.join(reader, self.relative.lower()) if own_file else reader

    @property
    def shelved(self) -> bool:
        """In an archive, memsearch's or another tool's. No pass reads these."""
        names = self.relative.lower().removesuffix(".md").split("/")
        return self.archived or any(name.removeprefix("_") in ("archive", "archived") for name in names)

    @property
    def editable(self) -> bool:
        """Whether its tool lets dream edit it. The document itself may still forbid that."""
        layout = self.store.layout
        if not layout.editable or self.relative.lower() in layout.read_only:
            return False
        return not (self.importer or self.shelved or self.is_session_file or self.is_read_only)

    @property
    def archive_path(self) -> str:
        """The file that takes the entries that leave this one."""
        relative = os.path.basename(self.path) if self.importer else self.relative
        return os.path.join(self.store.archive_folder, *f"{os.path.splitext(relative)[0]}.md".split("/"))

    def kind_of(self, declared: str | None) -> str:
        """The kind of an entry here whose own shape or fields declare this kind."""
        layout = self.store.layout
        if layout.kind == "rule":
            return "rule"
        if layout.sessions == "checkpoints":
            return "checkpoint" if re.match(r"checkpoint|tasks/.*/progress", self.relative) else "note"
        if self.is_session_file:
            return "note" if layout.sessions == "daily-logs" else "handoff"
        if layout.split == "file" and layout.kind != "note":
            return layout.kind
        if declared == "fact" or (declared and self.archived):
            return declared
        named = _KIND_BY_NAME.get(os.path.splitext(self.relative.partition("/")[0])[0].lower())
        return named or declared or layout.kind


class HomeSearch:
    """What a tool needs to find its stores outside repositories, and to tie each to one of `projects`.

    `enclosing` gives the project that holds any folder, and `problems` takes doubts about whose a store is.
    """

    def __init__(
        self,
        config: Config,
        projects: Sequence[Project],
        current: Project | None,
        enclosing: Callable[[str], Project | None],
        brain: str | None = None,
    ) -> None:
        self.config, self.projects, self.current = config, projects, current
        self.enclosing, self.brain = enclosing, brain
        self.problems: list[Problem] = []


class Tool:
    """One tool's memory: the layouts to look for in each project, and a function that finds its stores at `home`.

    Those need not exist. `variables` are the environment variables that move one or switch it off.
    """

    def __init__(
        self,
        *layouts: Layout,
        home: Callable[[HomeSearch], Iterable[Store]] = lambda search: (),
        variables: Sequence[str] = (),
    ) -> None:
        self.layouts, self.home, self.variables = layouts, home, variables


def home_store(layout: Layout, folder: str, *below: str) -> Store:
    """A store of global memory."""
    folder = os.path.join(folder, *below)
    return Store(as_on_disk(layout, names_in(folder)) if layout.names else layout, folder, in_home=True)


def as_on_disk(layout: Layout, present: Sequence[str]) -> Layout:
    """With its file names as the folder spells them."""
    named = tuple(spelt for name in layout.names for spelt in spellings(name, present) or [name])
    return layout if named == layout.names else layout._replace(names=named)


def standing(source: Source) -> int:
    """How much a file is likely to matter, by its name: `MAIN`, `ORDINARY` or `MARGINAL`."""
    name = source.relative.lower()
    if name in _MAIN_FILES:
        return MAIN
    return MARGINAL if re.fullmatch(_ABOUT_THE_STORE, name) else ORDINARY


def list_store(store: Store, problems: list[Problem]) -> Iterator[Source]:
    """Its files, then those of its archive."""
    layout = store.layout
    if layout.suffixes or layout.globs:
        matches = _glob_matcher(layout.globs) if layout.globs else None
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
            if relative.endswith(".md") and (layout.suffixes or spellings(relative, layout.names)):
                yield Source(path, store, relative, archived=True)


@lru_cache
def _glob_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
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
    matches = _glob_matcher(tuple(os.path.expanduser(pattern).replace(os.sep, "/") for pattern in patterns))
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
    skipped = store.layout.skipped
    for child in children:
        name = child.name
        if name[0] == "." or (skipped and prefix + name in skipped):
            continue
        if not child.is_symlink() and not child.is_dir():
            yield child.path, prefix + name
        elif os.path.isdir(child.path):
            if name not in DEPENDENCY_FOLDERS:
                yield from _walk(child.path, f"{prefix}{name}/", store, problems, seen)
        elif target := _resolved(child.path, store, problems):
            yield target, prefix + name


def resolve_import(source: Source, target: str) -> str | None:
    """The real path of the document that an import in this file names."""
    if "\0" in target or target.startswith(("//", "\\\\")):
        return None
    target = os.path.expanduser(target.replace("\\", "/"))
    if target.lower().endswith(DOCUMENT_SUFFIXES):
        names = [target]
    else:
        # README and NOTES are documents. Other bare names, such as id_rsa, are not.
        names = [f"{target}.md", *([target] if os.path.basename(target).isupper() else [])]
    folders = [os.path.dirname(source.path), *([source.project.root] if source.project else [])]
    for path in (os.path.join(folder, name) for folder in folders for name in names):
        if os.path.isfile(path):
            real = real_path(path)
            if real.lower().endswith(DOCUMENT_SUFFIXES) or os.path.basename(real) == os.path.basename(path):
                return real
    return None


def with_imports(
    sources: Iterable[Source],
    references_of: Callable[[Source], Iterable[Reference]],
    is_excluded: Callable[[Source], bool],
    problems: list[Problem],
) -> Iterator[Source]:
    """The sources, then what they import, nearest first. A file comes once for each project that reaches it."""
    pending = deque((source, 0) for source in sources)
    reached: set[tuple[str, str | None]] | None = None
    direct = [source for source, _ in pending]
    while pending:
        source, depth = pending.popleft()
        yield source
        for line, target, certain in references_of(source):
            if reached is None:
                reached = {(other.path, _owner(other)) for other in direct}
            path = resolve_import(source, target)
            if path is None:
                if certain:
                    problems.append(Problem("missing-import", source.path, f"@{target} was not found", line))
            elif (path, _owner(source)) in reached:
                continue
            elif not may_follow(path, source.store):
                problems.append(Problem("leaves-project", source.path, refusal(f"@{target}", source.store), line))
            elif depth == DEEPEST_IMPORT:
                message = f"@{target} is more than {DEEPEST_IMPORT} imports deep, so it was not followed"
                problems.append(Problem("import-depth", source.path, message, line))
            else:
                reached.add((path, _owner(source)))
                imported = Source(path, source.store, os.path.basename(path), importer=source)
                if not is_excluded(imported):
                    pending.append((imported, depth + 1))


def _owner(source: Source) -> str | None:
    return source.project.key if source.project else None
