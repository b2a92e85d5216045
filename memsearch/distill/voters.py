"""Which files speak for a project, and which projects are really one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memsearch.errors import Problem
from memsearch.layouts.claude import slug
from memsearch.layouts.swust import is_catch_all
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.projects.repository import first_commits, is_users_own
from memsearch.sync.library import File, Library


class Ballot(NamedTuple):
    """A file, and the project that it speaks for. Checkouts and forks of one project are one `voter`."""

    file: File
    project: Project
    voter: str


def ballots(library: Library, opt_out: Sequence[str], problems: list[Problem]) -> list[Ballot]:
    """Session files are among them, since a procedure may recur there."""
    owned = [(file, file.source.project) for file in library.files if file.source.project]
    projects = list(dict.fromkeys([*library.projects, *(project for _, project in owned)]))
    voter_of = _voters(projects)
    silent = {voter_of[project.key] for project in projects if _has_opted_out(project, opt_out)}
    strangers = _strangers({project for _, project in owned if voter_of[project.key] not in silent}, problems)
    ambiguous = {problem.path for problem in library.problems if problem.code == "ambiguous-store"}
    readers = defaultdict[str, set[str | None]](set)
    for source, _ in library.files:
        readers[source.path].add(voter_of[source.project.key] if source.project else None)
    return [
        Ballot(file, project, voter_of[project.key])
        for file, project in owned
        if voter_of[project.key] not in silent
        and project.key not in strangers
        and file.source.store.folder not in ambiguous
        and len(readers[file.source.path]) == 1
        and _is_projects_own_writing(file, project)
    ]


def unmatched_opt_outs(projects: Sequence[Project], opt_out: Sequence[str]) -> list[str]:
    """A misspelt name would let a client's lessons out unnoticed."""
    return [
        reference
        for reference in opt_out
        if not any(project.answers_to(reference) for project in projects)
        and not os.path.isdir(os.path.expanduser(reference))
    ]


def families(ties: Iterable[Iterable[str]]) -> dict[str, str]:
    """For each name, the least of all the names that it is tied to, however indirectly."""
    above: dict[str, str] = {}

    def head(name: str) -> str:
        while above.setdefault(name, name) != name:
            above[name] = above[above[name]]
            name = above[name]
        return name

    for tie in ties:
        heads = set(map(head, tie))
        above.update(dict.fromkeys(heads, min(heads)))
    return {name: head(name) for name in list(above)}


def _voters(projects: Sequence[Project]) -> dict[str, str]:
    ties = [[project.key, *first_commits(project)] for project in projects]
    # Claude Code may keep another store for a subfolder or a worktree, known only by the slug of its path.
    places = [(f"{slug(project.main_root)}-", project.key) for project in projects if project.git_folder]
    places += [(f"{project.name}--", project.key) for project in projects if project.homeless]
    for store in (project for project in projects if project.homeless):
        ties += [[store.key, key] for start, key in places if store.name.startswith(start)]
    return families(ties)


def _has_opted_out(project: Project, opt_out: Sequence[str]) -> bool:
    for reference in opt_out:
        folder = os.path.expanduser(reference)
        if project.answers_to(reference):
            return True
        if os.path.isabs(folder) and is_inside(project.root, os.path.realpath(folder)):
            return True
        # An unplaced store is known only by the slug of its path.
        wanted = slug(os.path.realpath(folder)) if os.path.isabs(folder) else f"-{slug(reference)}"
        if project.homeless and f"{wanted}-" in f"{project.name}-":
            return True
    return False


def _strangers(projects: set[Project], problems: list[Problem]) -> set[str]:
    own = {project.key for project in projects if is_users_own(project)}
    others = {project.key: project.root for project in sorted(projects, key=lambda p: p.root) if project.key not in own}
    message = "casts no vote, as it has no commit of yours; if it is yours, run: memsearch projects trust"
    problems += [Problem("not-own", root, f"{message} {root}") for root in others.values()]
    return set(others)


def _is_projects_own_writing(file: File, project: Project) -> bool:
    source = file.source
    is_borrowed = source.importer and not any(is_inside(source.path, f) for f in (project.root, source.store.folder))
    return not (is_borrowed or source.scope == "global" or is_catch_all(source.store) or file.document.generated)
