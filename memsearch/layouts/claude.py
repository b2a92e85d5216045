"""Claude Code's stores in the home folder, and how each is tied to its repository."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from memsearch.config import folder_from_environment
from memsearch.errors import Problem
from memsearch.layouts.catalog import CLAUDE_AGENT_MEMORY, CLAUDE_AUTO_MEMORY, CLAUDE_MEMORY, CLAUDE_RULES, files
from memsearch.layouts.stores import Store, may_follow, refusal
from memsearch.paths import lineage, names_in, read_setting
from memsearch.projects.identity import Project, unplaced_project

# Past this length Claude Code cuts a slug and adds a hash.
_LONGEST_SLUG = 200


def claude_folder() -> str:
    return folder_from_environment("CLAUDE_CONFIG_DIR", ".claude")


def slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def claude_stores(projects: Sequence[Project], current: Project | None, problems: list[Problem]) -> Iterator[Store]:
    home = claude_folder()
    for folder in (home, "/etc/claude-code"):
        yield Store(files("instructions", "", "CLAUDE.md"), folder, in_home=True)
    yield Store(CLAUDE_RULES, os.path.join(home, "rules"), in_home=True)
    yield Store(CLAUDE_MEMORY, os.path.join(home, "memory"), in_home=True)
    for agent in names_in(os.path.join(home, "agent-memory")):
        yield Store(CLAUDE_AGENT_MEMORY, os.path.join(home, "agent-memory", agent), agent=agent, in_home=True)
    if shared := _chosen_folder(os.path.join(home, "settings.json")):
        yield Store(CLAUDE_AUTO_MEMORY, shared, in_home=True)
    for project in projects:
        settings = os.path.join(project.root, ".claude", "settings.local.json")
        if chosen := _chosen_folder(settings):
            store = Store(CLAUDE_AUTO_MEMORY, chosen, project)
            if may_follow(os.path.realpath(chosen), store):
                yield store
            else:
                problems.append(Problem("leaves-project", settings, refusal("autoMemoryDirectory", store)))
    yield from _auto_memory(os.path.join(home, "projects"), projects, current, problems)


def _chosen_folder(settings: str) -> str | None:
    folder = os.path.expanduser(str(read_setting(settings, "autoMemoryDirectory")))
    return os.path.normpath(folder) if os.path.isabs(folder) and "\0" not in folder else None


def _auto_memory(
    parent: str, projects: Sequence[Project], current: Project | None, problems: list[Problem]
) -> Iterator[Store]:
    """A slug cannot be turned back into a path, so a store is tied only to a known project that alone fits it."""
    names = names_in(parent)
    if not names:
        return
    by_slug = {slug(root)[:_LONGEST_SLUG]: (root, p) for p in reversed(projects) for root in (p.main_root, p.root)}
    own_name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") if os.environ.get("CLAUDE_CONFIG_DIR") else None
    listing = cache(names_in)
    for name in names:
        folder = os.path.join(parent, name, "memory")
        root, project = by_slug.get(name[:_LONGEST_SLUG], ("", None))
        if name == own_name and current:
            project = current
        elif project and os.path.isdir(folder):
            rivals = list(_folders_with_slug(lineage(root)[-1], slug(root), listing))
            if len(rivals) > 1:
                message = f"ambiguous: it could belong to {' or '.join(rivals)}, so it is searched only with --all"
                problems.append(Problem("ambiguous-store", folder, message))
                project = None
        yield Store(CLAUDE_AUTO_MEMORY, folder, project or unplaced_project(folder, name), in_home=True)


def _folders_with_slug(folder: str, wanted: str, listing: Callable[[str], list[str]]) -> Iterator[str]:
    start = len(os.path.join(folder, ""))
    for name in listing(folder):
        end = start + len(name)
        if wanted[end : end + 1] in ("", "-") and slug(name) == wanted[start:end]:
            child = os.path.join(folder, name)
            if end < len(wanted):
                yield from _folders_with_slug(child, wanted, listing)
            elif os.path.isdir(child) and os.path.realpath(child) == child:
                yield child
