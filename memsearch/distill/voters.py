"""Who learned what on their own: the files that speak for a project, less copies, and the votes that they cast."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memsearch.compare.advice import gives_advice, is_fit, is_junk
from memsearch.compare.judge.asking import has_opted_out
from memsearch.compare.profiles import Profile
from memsearch.distill.votes import Vote, lesson_profile
from memsearch.errors import Problem
from memsearch.layouts.claude import slug
from memsearch.layouts.stores import Source
from memsearch.layouts.swust import is_catch_all
from memsearch.library import File, Library
from memsearch.parallel import on_every_core
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside
from memsearch.projects.identity import Project
from memsearch.projects.repository import first_commits, git_refusal, is_users_own

# The same words on another date were written down again, not copied.
Imprint = tuple[str, str | None]

_HOLDERS_COMPARED = 8
_SHORTEST_COPIED_RUN = 3
_FEWEST_ENTRIES_OF_A_COPIED_PROJECT = 10
_SECONDS_PER_ENTRY = 0.0004


class ProjectFile(NamedTuple):
    """A file, and the project that it speaks for. Checkouts and forks of one project are one `voter`."""

    file: File
    project: Project
    voter: str


def project_files(library: Library, opt_out: Sequence[str], problems: list[Problem]) -> list[ProjectFile]:
    """Session files are among them, since a procedure may recur there."""
    owned = [(file, file.source.project) for file in library.files if file.source.project]
    projects = list(dict.fromkeys([*library.projects, *(project for _, project in owned)]))
    voter_of = _voters(projects)
    silent = {voter_of[project.key] for project in projects if has_opted_out(project, opt_out)}
    strangers = _strangers({project for _, project in owned if voter_of[project.key] not in silent}, problems)
    ambiguous = {problem.path for problem in library.problems if problem.code == "ambiguous-store"}
    readers = defaultdict[str, set[str | None]](set)
    for source, _ in library.files:
        readers[source.path].add(voter_of[source.project.key] if source.project else None)
    return [
        ProjectFile(file, project, voter_of[project.key])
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
    places += [(f"{project.name}--", project.key) for project in projects if project.unplaced]
    for store in (project for project in projects if project.unplaced):
        ties += [[store.key, key] for start, key in places if store.name.startswith(start)]
    return families(ties)


def _strangers(projects: set[Project], problems: list[Problem]) -> set[str]:
    own = {project.key for project in projects if is_users_own(project)}
    others = {project.key: project for project in sorted(projects, key=lambda p: p.root) if project.key not in own}
    for project in others.values():
        remedy = f"it has no commit of yours; if it is yours, run: memsearch projects trust {project.root}"
        problems.append(Problem("not-own", project.root, f"casts no vote, as {git_refusal(project) or remedy}"))
    return set(others)


def _is_projects_own_writing(file: File, project: Project) -> bool:
    source = file.source
    is_borrowed = source.importer and not any(is_inside(source.path, f) for f in (project.root, source.store.folder))
    return not (is_borrowed or source.scope == "global" or is_catch_all(source.store) or file.document.generated)


class Copies(NamedTuple):
    project_files: list[ProjectFile]
    """Projects whose memory is mostly the same now have one voter."""
    holders: dict[tuple[str, Imprint], frozenset[str]]
    """For a copied entry, by its path and imprint, every voter that holds a copy."""
    kin: dict[str, set[str]]
    """For a path, the files of other projects that began as the same file."""


def imprint(entry: ParsedEntry) -> Imprint:
    return entry.fingerprint, entry.date


def find_copies(project_files: Sequence[ProjectFile]) -> Copies:
    pairs = list(_copied_files(project_files))
    merged = families([project_file.voter] for project_file in project_files) | families(
        _copied_projects(project_files, pairs)
    )
    paths, voters = defaultdict[Imprint, set[str]](set), defaultdict[Imprint, set[str]](set)
    kin = defaultdict[str, set[str]](set)
    for one, other, shared in pairs:
        for project_file, partner in ((one, other), (other, one)):
            kin[project_file.file.source.path].add(partner.file.source.path)
            for mark in shared:
                paths[mark].add(project_file.file.source.path)
                voters[mark].add(merged[project_file.voter])
    frozen = {mark: frozenset(names) for mark, names in voters.items()}
    holders = {(path, mark): frozen[mark] for mark in paths for path in paths[mark]}
    return Copies(
        [project_file._replace(voter=merged[project_file.voter]) for project_file in project_files], holders, dict(kin)
    )


def _copied_files(project_files: Sequence[ProjectFile]) -> Iterator[tuple[ProjectFile, ProjectFile, set[Imprint]]]:
    contents = [list(map(imprint, project_file.file.document.entries)) for project_file in project_files]
    sizes = [len(set(content)) for content in contents]
    first_holders = defaultdict[Imprint, list[int]](list)
    for position, content in enumerate(contents):
        shared = defaultdict[int, set[Imprint]](set)
        for mark in dict.fromkeys(content):
            for earlier in first_holders[mark]:
                shared[earlier].add(mark)
            if len(first_holders[mark]) < _HOLDERS_COMPARED:
                first_holders[mark].append(position)
        for earlier, marks in shared.items():
            if project_files[earlier].voter == project_files[position].voter:
                continue
            smaller, larger = sorted((sizes[earlier], sizes[position]))
            is_mostly_shared = len(marks) == larger or (len(marks) > 1 and 2 * len(marks) > smaller)
            if is_mostly_shared or (len(marks) >= _SHORTEST_COPIED_RUN and _runs(content) & _runs(contents[earlier])):
                yield project_files[earlier], project_files[position], marks


def _runs(content: list[Imprint]) -> set[tuple[Imprint, ...]]:
    return set(zip(*(content[start:] for start in range(_SHORTEST_COPIED_RUN)), strict=False))


def _copied_projects(
    project_files: Sequence[ProjectFile], pairs: list[tuple[ProjectFile, ProjectFile, set[Imprint]]]
) -> Iterator[tuple[str, str]]:
    """Forks that lost their history. Instruction files do not count, since people pass those around."""
    sizes = Counter[str]()
    for project_file in filter(_is_learned, project_files):
        sizes[project_file.voter] += len(project_file.file.document.entries)
    shared = defaultdict[tuple[str, str], set[Imprint]](set)
    for one, other, marks in pairs:
        if _is_learned(one) and _is_learned(other):
            shared[min(one.voter, other.voter), max(one.voter, other.voter)] |= marks
    for voters, marks in shared.items():
        if len(marks) >= _FEWEST_ENTRIES_OF_A_COPIED_PROJECT and 2 * len(marks) > min(map(sizes.__getitem__, voters)):
            yield voters


def _is_learned(project_file: ProjectFile) -> bool:
    return project_file.file.source.kind_of(None) != "rule"


def cast_votes(copies: Copies) -> list[Vote]:
    """In the order of their fingerprints, which depends on no folder's name and mixes the projects evenly."""
    files = [one for one in copies.project_files if one.file.source.scope != "session"]
    places = [(one.file.source, entry) for one in files for entry in one.file.document.entries]
    voter_of = {one.file.source.path: frozenset({one.voter}) for one in files}
    kin_of = {path: frozenset(copies.kin.get(path, ())) for path in voter_of}
    votes: dict[tuple[str, frozenset[str]], Vote] = {}
    for (source, entry), said in zip(places, on_every_core(_lesson_in, places, _SECONDS_PER_ENTRY), strict=True):
        if said is None:
            continue
        voters = copies.holders.get((source.path, imprint(entry)), voter_of[source.path])
        vote = Vote.of(source, entry, voters, kin_of[source.path], said)
        earlier = votes.get((entry.fingerprint, voters))
        if earlier is None or (earlier.kind == "rule" and vote.kind != "rule"):
            votes[entry.fingerprint, voters] = vote
        elif earlier.project == vote.project and vote.kind != "rule":
            earlier.repeats.append((source, entry))
    return sorted(votes.values(), key=lambda vote: (vote.entry.fingerprint, vote.source.address, vote.entry.line))


def _lesson_in(source: Source, entry: ParsedEntry) -> Profile | None:
    """What the entry teaches, if it may teach anything."""
    kind = source.kind_of(entry.kind)
    if kind == "context" or entry.private or not is_fit(entry):
        return None
    said = lesson_profile(entry)
    may_teach = said.terms and (kind != "rule" or gives_advice(said))
    return said if may_teach and not is_junk(entry, said) else None
