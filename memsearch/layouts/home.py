"""Every store outside a repository: global memory, and what agents keep for a project in the home folder."""

import os
from collections.abc import Iterator, Sequence

from memsearch.config import Config, folder_from_environment, home_folder
from memsearch.errors import Problem
from memsearch.layouts.catalog import (
    ARCHIVE_FOLDER,
    BRAIN,
    CODEX_MEMORIES,
    DAILY_LOG,
    GEMINI_MEMORY,
    OWN_STORE,
    SERENA,
    Layout,
    configured_layouts,
    files,
)
from memsearch.layouts.claude import claude_stores
from memsearch.layouts.stores import Store
from memsearch.layouts.swust import swust_root, swust_stores
from memsearch.paths import is_inside, lineage, names_a_folder, names_in, read_setting
from memsearch.projects.identity import Project, unplaced_project


def codex_folder() -> str:
    return folder_from_environment("CODEX_HOME", ".codex")


def gemini_folder() -> str:
    return os.path.join(folder_from_environment("GEMINI_CLI_HOME"), ".gemini")


def gemini_instructions() -> Layout:
    """Gemini CLI lets the user rename its instruction files."""
    chosen = read_setting(os.path.join(gemini_folder(), "settings.json"), "context", "fileName")
    names = [name for name in (chosen if isinstance(chosen, list) else [chosen]) if isinstance(name, str)]
    return files("instructions", "", *(name for name in names if name == os.path.basename(name)))


def home_stores(
    config: Config,
    projects: Sequence[Project],
    current: Project | None,
    brain: str | None,
    targets: Sequence[str],
    problems: list[Problem],
) -> Iterator[Store]:
    """Their folders need not exist. A store that belongs to none of `projects` comes with an unplaced project."""
    if brain:
        yield Store(BRAIN, brain, in_home=True)
    yield from swust_stores(swust_root(), projects)
    yield from claude_stores(projects, current, problems)
    yield from _gemini_project_stores(projects)
    for layout, folder in (*_fixed_places(config), *_chosen_places(config, targets), *_above(current)):
        yield Store(layout, os.path.normpath(folder), in_home=True)


def _fixed_places(config: Config) -> Iterator[tuple[Layout, str]]:
    yield OWN_STORE, config.folders.own_store
    yield files("instructions", "", "AGENTS.md", "AGENTS.override.md"), codex_folder()
    yield CODEX_MEMORIES, os.path.join(codex_folder(), "memories")
    yield files("instructions", "", "GEMINI.md", *gemini_instructions().names), gemini_folder()
    serena = os.path.join(folder_from_environment("SERENA_HOME", ".serena"), "memories", "global")
    yield SERENA._replace(archive=f"../../{ARCHIVE_FOLDER}"), serena
    openclaw = os.path.join(folder_from_environment("OPENCLAW_STATE_DIR", ".openclaw"), "workspace")
    yield Layout("openclaw", names=("MEMORY.md",), suffixes=()), openclaw
    yield DAILY_LOG, os.path.join(openclaw, "memory")


def _chosen_places(config: Config, targets: Sequence[str]) -> Iterator[tuple[Layout, str]]:
    yield from ((layout, layout.folder) for layout in configured_layouts(config) if os.path.isabs(layout.folder))
    for target in filter(None, (config.target, *targets)):
        if names_a_folder(target):
            yield OWN_STORE, target
        else:
            yield OWN_STORE._replace(names=(os.path.basename(target),), suffixes=()), os.path.dirname(target)


def _above(project: Project | None) -> Iterator[tuple[Layout, str]]:
    """Claude Code also loads the instructions of the folders above a project."""
    home = home_folder()
    for folder in lineage(project.root)[1:] if project else [home]:
        if is_inside(folder, home) and (folder == home or not os.path.lexists(os.path.join(folder, ".git"))):
            yield files("instructions", "", "CLAUDE.md", "CLAUDE.local.md"), folder


def _gemini_project_stores(projects: Sequence[Project]) -> Iterator[Store]:
    ids = read_setting(os.path.join(gemini_folder(), "projects.json"), "projects")
    owners = {str(ids.get(project.root)): project for project in projects} if isinstance(ids, dict) else {}
    for name in names_in(os.path.join(gemini_folder(), "tmp")):
        folder = os.path.join(gemini_folder(), "tmp", name, "memory")
        yield Store(GEMINI_MEMORY, folder, owners.get(name) or unplaced_project(folder, name), in_home=True)
