"""The projects that the user registered, and the files that `distill --to` made global memory."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.projects.identity import Project, identify
from memsearch.state import read_state, update_state

_RECORD = "registry"


class Registry(NamedTuple):
    projects: list[Project]
    targets: list[str]
    removed: list[str]
    """Roots that the user removed, so that a BMAD+ card does not bring them back."""
    edits: dict[str, dict[str, str]]
    """By root, what the user said of a project in `scan`: its name, stack, status or notes."""


def load_registry(folders: Folders) -> Registry:
    record = read_state(folders, _RECORD)
    projects, edits = [], {}
    for root, facts in sorted(record.get("projects", {}).items()):
        project = identify(root)
        # Trust was given to a repository, not to whatever is cloned into its folder later.
        trusted = bool(facts.get("trusted")) and facts.get("key") in (project.key, root)
        edits[root] = facts.get("edits", {})
        projects.append(
            project._replace(name=edits[root].get("name") or project.name, registered=True, trusted=trusted)
        )
    return Registry(projects, record.get("targets", []), record.get("removed", []), edits)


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
    with update_state(folders, _RECORD) as record:
        for project, trusted in judged:
            facts = record.setdefault("projects", {}).setdefault(project.root, {})
            trusted_before = facts.get("trusted", False) and facts.get("key") == project.key
            facts.update(key=project.key, trusted=trusted or trusted_before)
            if edits and edits.get(project.root):
                facts.setdefault("edits", {}).update(edits[project.root])


def unregister(folders: Folders, projects: Iterable[Project]) -> None:
    with update_state(folders, _RECORD) as record:
        for project in projects:
            record.get("projects", {}).pop(project.root, None)
            record["removed"] = sorted({*record.get("removed", []), project.root})


def remember_target(folders: Folders, path: str) -> None:
    """Make a file part of global memory from now on."""
    with update_state(folders, _RECORD) as record:
        record["targets"] = sorted({*record.get("targets", []), path})
