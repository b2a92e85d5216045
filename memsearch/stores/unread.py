"""Files that look like agent memory, by their names, and that no layout reads. `status` lists them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memsearch.stores.in_project import folders_of
from memsearch.stores.layouts import OWN_STORE
from memsearch.stores.sources import Store, matches_globs
from memsearch.stores.workspace import Workspace

_WHO = r"(?:(?:ai|agents?|claude|codex|copilot|cursor|gemini|project|session|team|shared)[-_ ]?)"
# These names mean memory anywhere.
_ANYWHERE = re.compile(
    rf"[._]?{_WHO}?(?:lessons?[-_ ]?learn(?:ed|t)|learnings|gotchas|pitfalls|handoffs?|memory[-_ ]?bank)"
    rf"|(?:[._]?{_WHO}|[._])(?:memory|memories|lessons)"
)
# These are also the subjects of ordinary code and documents, so they count only in a folder that is kept for agents.
_FOR_AGENTS = re.compile(
    rf"{_WHO}?(?:memor(?:y|ies)|lessons|decisions|patterns|knowledge|rules|steering|instructions|guidelines|context"
    r"|notes|notepads|journals?|scratchpad|mistakes|insights)"
)
_NOT_FOR_AGENTS = frozenset({".changeset", ".devcontainer", ".docs", ".gitlab", ".idea", ".obsidian", ".vitepress"})
# Their files are prompts, named for what they do.
_PROMPT_FOLDERS = frozenset({"agents", "commands", "prompts", "templates", "workflows"})
# Instruction files of tools that have no layout.
_INSTRUCTION_FILES = frozenset({"AGENT.md", "CODEX.md", "CRUSH.md", "IFLOW.md", "WARP.md", "replit.md"})


class UnreadFiles(NamedTuple):
    """One file, or the files of one folder."""

    path: str
    files: tuple[str, ...]
    config_line: str
    """The line of `config.toml` that would read them, with all that it includes already."""


def unread_files(workspace: Workspace, read: Collection[str] = (), *, everything: bool = False) -> list[UnreadFiles]:
    """What looks like agent memory in the projects in reach, but is in no store, nor among the paths in `read`."""
    survey, config, found = workspace.survey(everything=everything), workspace.config, []
    read = {*read, *(source.path for source in survey.sources)}
    for project in {project.key: project for project in reversed(survey.projects)}.values():
        groups = defaultdict[str, list[str]](list)
        for place, path in _likely_memory(project.root):
            is_excluded = matches_globs(path, config.exclude, Store(OWN_STORE, project.root, project))
            if os.path.realpath(path) not in read and not is_excluded and not os.path.islink(path):
                groups[place].append(path)
        for place, paths in groups.items():
            # A pattern has no way to say `[` itself, but `?` stands for it.
            pattern = re.sub(r"[*\[]", "?", os.path.relpath(place, project.root).replace(os.sep, "/"))
            line = f"include = {json.dumps([*config.include, pattern], ensure_ascii=False)}"
            found.append(UnreadFiles(place, tuple(paths), line))
    return sorted(found)


def _likely_memory(root: str) -> Iterator[tuple[str, str]]:
    """The file or folder whose name is the sign, and each file."""
    for folder, names in folders_of(root):
        parts = folder[len(root) :].split(os.sep)[1:]
        telling = next((depth for depth in range(len(parts), 0, -1) if _is_telling(parts[:depth])), 0)
        # A store does not enter hidden folders, so one of those needs a line of its own.
        is_hidden_below = any(part.startswith(".") for part in parts[telling:])
        place = folder if is_hidden_below else os.path.join(root, *parts[:telling])
        for name in names:
            stem, suffix = os.path.splitext(name)
            if suffix.lower() == ".md" and stem.lower() != "readme" and not name.startswith("."):
                if telling:
                    yield place, os.path.join(folder, name)
                elif name in _INSTRUCTION_FILES or stem.lower() == "lessons" or _is_telling([*parts, stem]):
                    yield os.path.join(folder, name), os.path.join(folder, name)


def _is_telling(parts: Sequence[str]) -> bool:
    """Whether the last name of a path, given the folders above it, means memory."""
    *above, name = (part.lower() for part in parts)
    if not _PROMPT_FOLDERS.isdisjoint(above):
        return False
    if _ANYWHERE.fullmatch(name):
        return True
    is_for_agents = any(part[0] == "." and part not in _NOT_FOR_AGENTS for part in above[-2:])
    return is_for_agents and bool(_FOR_AGENTS.fullmatch(name))
