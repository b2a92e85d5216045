"""What one call can see: the projects, stores and files in reach from a folder, or under the given roots."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse, takewhile

from memsearch.config import home_folder, load_config
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.paths import is_inside, lineage, names_in, real_path, written_at
from memsearch.projects.identity import Project, with_distinct_names
from memsearch.projects.registry import Registry, remember
from memsearch.projects.repository import is_repository, submodules, superprojects
from memsearch.stores import DOCUMENT_SUFFIXES
from memsearch.stores.bmad import card_roots, find_brain
from memsearch.stores.in_project import StoreFinder, holds_no_memory
from memsearch.stores.layouts import PROJECT_LAYOUTS, TOOL_FOLDERS, configured_layouts, gemini_instructions, home_stores
from memsearch.stores.sources import HomeSearch, Source, Store, list_store, matches_globs
from memsearch.stores.swust import looks_like_swust_root, swust_root, swust_stores

LATEST = "latest"


class Survey:
    """The files that the stores hold, before imports are followed. Some stores may be empty or absent."""

    def __init__(
        self, projects: list[Project], stores: list[Store], sources: list[Source], problems: list[Problem]
    ) -> None:
        self.projects, self.stores, self.sources, self.problems = projects, stores, sources, problems


class Workspace:
    """Settings and projects are read once, so make a new workspace for each call."""

    def __init__(self, roots: Iterable[str | os.PathLike[str]] | None = None, folder: str | None = None) -> None:
        self.config = load_config()
        self.folders = self.config.folders
        self.roots = [real_path(root) for root in roots or ()]
        self.has_roots = bool(self.roots)
        try:
            self.folder = real_path(folder) if folder else os.path.realpath(os.getcwd())
        except OSError as error:
            raise MemsearchError(f"cannot find the current folder: {cause(error)}") from error
        for root in self.roots:
            if not os.path.isdir(root):
                raise MemsearchError(f"{root}: not a folder")
        self.registry = Registry(self.folders)
        self._only: frozenset[str] | None = None
        configured = [layout for layout in configured_layouts(self.config) if not os.path.isabs(layout.folder)]
        self.finder = StoreFinder([*configured, *PROJECT_LAYOUTS, gemini_instructions()], self.folders.cache)

    @classmethod
    def under(cls, roots: Iterable[str | os.PathLike[str]]) -> "Workspace":
        """What is under the roots and nothing else, so that no roots cover nothing."""
        workspace = cls(roots)
        workspace.has_roots = True
        return workspace

    def only(self, roots: Iterable[str]) -> "Workspace":
        """The same workspace, whose surveys cover just global memory and the projects with these roots."""
        from copy import copy

        known, narrowed = self.known, copy(self)
        narrowed.known, narrowed._only = known, frozenset(roots)
        return narrowed

    def _covers(self, project: Project | None) -> bool:
        return self._only is None or project is None or project.root in self._only

    @cached_property
    def current(self) -> Project | None:
        """The project that holds the current folder. The home folder is never one."""
        if self._here is None:
            return None
        projects = self.known if self.has_roots else self._nearby
        return next((project for project in projects if project.root == self._here.root), self._here)

    @cached_property
    def brain(self) -> str | None:
        return find_brain(self._here)

    @cached_property
    def known(self) -> list[Project]:
        """Those under the roots; or else the current one, the registered ones and those on BMAD+ cards."""
        if self.has_roots:
            return self._named([found for root in self.roots for found in self._project_roots_under(root)])
        return self._named([*self._listed_roots, *self._roots_here])

    @cached_property
    def _nearby(self) -> list[Project]:
        """The known projects that a read inside the current one covers: its checkouts and its relatives."""
        here = [self.project_at(root) for root in self._roots_here]
        projects = self._named([*self.registry.possible_checkouts_of(here, self._listed_roots), *self._roots_here])
        return [project for project in projects if project.key == here[0].key or project.root in self._roots_here]

    @cached_property
    def _listed_roots(self) -> list[str]:
        on_cards = card_roots(self.brain) if self.brain else ()
        return [*self.registry.roots, *(root for root in on_cards if root not in self.registry.record.removed)]

    @property
    def _roots_here(self) -> list[str]:
        return [self._here.main_root, self._here.root, *self._superprojects, *self._submodules] if self._here else []

    def _named(self, roots: Iterable[str]) -> list[Project]:
        """With distinct names, the current one first, and none at a root that it has left."""
        projects = [self.project_at(root) for root in dict.fromkeys(roots)]
        if self._here and self._superprojects:
            keys = tuple(self.project_at(root).key for root in self._superprojects)
            projects = [p._replace(superprojects=keys) if p.root == self._here.root else p for p in projects]
        former = {root for project in projects for root in project.former_roots}
        projects = with_distinct_names([project for project in projects if project.root not in former])
        return sorted(projects, key=lambda project: self._here is None or project.root != self._here.root)

    @property
    def is_inside_project(self) -> bool:
        """Whether reads are narrowed to the current project and global memory, unless they ask for everything."""
        return not self.has_roots and self.current is not None

    def narrowed_to(self, *, everything: bool) -> Project | None:
        """The one project that a read covers, or None if it covers all."""
        return self.current if self.is_inside_project and not everything else None

    def project_at(self, root: str) -> Project:
        return self.registry.project_at(root)

    def follow(self, path: str) -> str:
        """Where a file of a project is now: the same path, unless the project is known to have moved."""
        # Looking at a project is what notices that it has moved.
        _ = self.current, self.known
        return self.registry.follow(path)

    def remember_projects(self) -> None:
        """Call this in every command that writes, so that what it records can follow its project through a move."""
        here = (self._here.main_root, self._here.root) if self._here else ()
        others = (p.root for p in filter(self._covers, self.known) if p.registered or self.has_roots)
        remember(self.folders, {*here, *others})

    def survey(
        self,
        *,
        everything: bool = False,
        afresh: bool = False,
        deadline: float = math.inf,
        beyond: Survey | None = None,
    ) -> Survey:
        """`afresh` walks each project for stores in new subfolders, which is too slow for a query.

        The stores that the survey `beyond` has are left out.
        """
        narrowed_to = self.narrowed_to(everything=everything)
        owners = self._nearby if narrowed_to else self.known
        projects = list(filter(self._covers, owners))
        keys = {project.key for project in projects}
        problems: list[Problem] = []
        stores = [store for project in projects for store in self._project_stores(project, afresh, deadline, problems)]
        stores += [
            store
            for store in self._home_stores(owners, problems)
            if self._covers(store.project)
            and (narrowed_to is None or store.project is None or store.project.key in keys)
        ]
        if beyond:
            seen = {(store.layout.name, store.folder) for store in beyond.stores}
            stores = [store for store in stores if (store.layout.name, store.folder) not in seen]
        sources = [source for store in stores for source in list_store(store, problems)]
        if self.has_roots:
            sources = [source for source in sources if self.is_under_roots(source.store.folder)]
        if self.config.exclude:
            sources = [source for source in sources if not self.is_excluded(source)]
        if narrowed_to and len(projects) > 1:
            sources = _without_other_versions(sources, narrowed_to)
        return Survey(projects, stores, _one_role_each(sources), problems)

    def is_under_roots(self, path: str) -> bool:
        """True of any path in a call without `--root`."""
        return not self.has_roots or any(is_inside(path, root) for root in self.roots)

    def is_excluded(self, source: Source) -> bool:
        return matches_globs(source.path, self.config.exclude, source.store)

    @cached_property
    def _here(self) -> Project | None:
        return self.enclosing_project(self.folder)

    @cached_property
    def _superprojects(self) -> list[str]:
        """A home folder that is kept in git may have submodules too, but it is never a project."""
        found = superprojects(self._here.root) if self._here and self._here.git_folder else []
        return [root for root in found if not is_inside(home_folder(), root)]

    @cached_property
    def _submodules(self) -> list[str]:
        return submodules(self._here.root) if self._here else []

    def enclosing_project(self, start: str) -> Project | None:
        above_projects = lineage(home_folder())
        folders = [folder for folder in lineage(start)[:-1] if folder not in above_projects]
        registered = self.registry.roots
        for folder in folders:
            if folder in registered or is_repository(folder):
                return self.project_at(folder)
        for folder in filterfalse(_is_tool_folder, folders):
            if self.finder.is_marked(folder, names_in(folder)):
                return self.project_at(folder)
        return None

    def find_projects(self, folder: str) -> list[Project]:
        """For `scan`. A folder inside a repository or a registered project stands for all of it."""
        roots = list(self.finder.project_roots(folder, thorough=True))
        around = self.enclosing_project(folder)
        if around and (around.git_folder or around.registered):
            roots = [root if is_repository(root) else around.root for root in roots or [folder]]
        return [self.project_at(root) for root in dict.fromkeys(roots)]

    def _project_roots_under(self, root: str) -> list[str]:
        if looks_like_swust_root(root):
            return []
        if _is_tool_folder(root) and (enclosing := self.enclosing_project(root)):
            return [enclosing.root]
        return list(self.finder.project_roots(root))

    def _project_stores(
        self, project: Project, afresh: bool, deadline: float, problems: list[Problem]
    ) -> Iterator[Store]:
        try:
            names = sorted(os.listdir(project.root))
        except OSError as error:
            remedy = f"if it is gone for good, run: memsearch projects remove {project.root}"
            problems.append(Problem("missing-project", project.root, f"{cause(error)}; {remedy}"))
            return
        yield from self.finder.stores_at(project.root, project, names)
        if ".gemini" in names:
            renamed = gemini_instructions(os.path.join(project.root, ".gemini"))
            documents = tuple(name for name in renamed.names if name.lower().endswith(DOCUMENT_SUFFIXES))
            yield Store(renamed._replace(names=documents), project.root, project)
        if not (project.registered or self.has_roots) and project.root in self._submodules:
            # A project may have a hundred submodules, mostly of other people's code.
            return
        subfolders = set(self.finder.subfolders(project, afresh=afresh, deadline=deadline))
        if self._here and project.root == self._here.root:
            way_down = [f for f in reversed(lineage(self.folder)) if is_inside(f, project.root) and f != project.root]
            subfolders.update(takewhile(lambda folder: not holds_no_memory(folder, names_in(folder)), way_down))
        for folder in sorted(subfolders):
            yield from self.finder.stores_at(folder, project)

    def _home_stores(self, projects: Sequence[Project], problems: list[Problem]) -> list[Store]:
        search = HomeSearch(self.config, projects, self.current, self.enclosing_project, self.brain)
        stores = list(home_stores(search, self.registry.record.targets))
        problems += search.problems
        for root in filter(looks_like_swust_root, self.roots):
            stores += swust_stores(root, projects)
        return [store for store in stores if self.is_under_roots(store.folder)]


def find_session(workspace: Workspace, session: str) -> Store | None:
    """`latest` is the one that was last written to: of the current project, or outside a project of any."""
    stores = [s for s in swust_stores(swust_root(), workspace.known) if s.layout.sessions == "checkpoints"]
    if session != LATEST:
        return next((store for store in stores if os.path.basename(store.folder) == session), None)
    current = workspace.current
    ours = (s for s in stores if current is None or ((owner := owner_of(workspace, s)) and owner.key == current.key))
    times = {store: max((written_at(source.path) for source in list_store(store, [])), default=0) for store in ours}
    return max(filter(times.get, times), key=times.__getitem__, default=None)


def owner_of(workspace: Workspace, session: Store) -> Project | None:
    """The project that a session worked on, registered or not. None if it had none, or it is not on this disk."""
    project = session.project
    if project is None or not project.unplaced:
        return project
    is_folder_of_memory = project.root.startswith(os.path.realpath(swust_root()) + os.sep)
    root = workspace.follow(project.root)
    return workspace.project_at(root) if os.path.isdir(root) and not is_folder_of_memory else None


def _is_tool_folder(folder: str) -> bool:
    """Whether this is a store's own folder, such as `.claude/memory`, whose MEMORY.md makes it look like a project."""
    return not TOOL_FOLDERS.isdisjoint(folder.lower().split(os.sep)[-3:])


def _without_other_versions(sources: list[Source], checkout: Project) -> list[Source]:
    """Other checkouts add only the files that this one lacks, such as git-ignored memory, never older versions."""

    def is_other_version(source: Source) -> bool:
        project = source.project
        if project is None or source.store.in_home or project.key != checkout.key or project.root == checkout.root:
            return False
        if project.is_bare and project.git_folder and is_inside(project.git_folder, project.root):
            # The folder that holds a bare repository is no checkout, so its files are no versions of a worktree's.
            return False
        return os.path.lexists(os.path.join(checkout.root, os.path.relpath(source.path, project.root)))

    return [source for source in sources if not is_other_version(source)]


def _one_role_each(sources: list[Source]) -> list[Source]:
    """A file that one project reaches twice, by a link or by two layouts, keeps the role of its real place."""
    if len({source.path for source in sources}) == len(sources):
        return sources
    chosen: dict[tuple[str, str | None], Source] = {}
    for source in sources:
        key = source.path, source.project.key if source.project else None
        if key not in chosen or (_is_link(chosen[key]) and not _is_link(source)):
            chosen[key] = source
    return list(chosen.values())


def _is_link(source: Source) -> bool:
    return not source.archived and source.path != os.path.join(source.store.folder, *source.relative.split("/"))
