"""The projects that the user registered, and the files that `distill --to` made global memory."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.projects.identity import Project, identify
from memsearch.state import Record


class Registration(NamedTuple):
    key: str = ""
    trusted: bool = False
    edits: dict[str, str] = {}  # noqa: RUF012


class RegistryRecord(Record, name="registry"):
    projects: dict[str, Registration] = {}  # noqa: RUF012
    targets: list[str] = []  # noqa: RUF012
    removed: list[str] = []  # noqa: RUF012


class Registry(NamedTuple):
    projects: list[Project]
    targets: list[str]
    removed: list[str]
    """Roots that the user removed, so that a BMAD+ card does not bring them back."""
    edits: dict[str, dict[str, str]]
    """By root, what the user said of a project in `scan`: its name, stack, status or notes."""


def load_registry(folders: Folders) -> Registry:
    record = RegistryRecord.read(folders)
    projects, edits = [], {}
    for root, facts in sorted(record.projects.items()):
        project = identify(root)
        # Trust was given to a repository, not to whatever is cloned into its folder later.
        trusted = facts.trusted and facts.key in (project.key, root)
        edits[root] = facts.edits
        projects.append(
            project._replace(name=edits[root].get("name") or project.name, registered=True, trusted=trusted)
        )
    return Registry(projects, record.targets, record.removed, edits)


def register(
    folders: Folders,
    projects: Iterable[Project],
    *,
    trust: bool = False,
    edits: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Record the projects and whether each is the user's own. `edits` add to `Registry.edits`."""
    from memsearch.projects.repository import is_users_own

    judged = [(project, trust or is_users_own(project)) for project in projects]
    with RegistryRecord.update(folders) as record:
        for project, trusted in judged:
            before = record.projects.get(project.root, Registration())
            trusted_before = before.trusted and before.key == project.key
            edited = {**before.edits, **(edits or {}).get(project.root, {})}
            record.projects[project.root] = Registration(project.key, trusted or trusted_before, edited)


def unregister(folders: Folders, projects: Iterable[Project]) -> None:
    with RegistryRecord.update(folders) as record:
        for project in projects:
            record.projects.pop(project.root, None)
            record.removed = sorted({*record.removed, project.root})


def remember_target(folders: Folders, path: str) -> None:
    """Make a file part of global memory from now on."""
    with RegistryRecord.update(folders) as record:
        record.targets = sorted({*record.targets, path})
