"""Codex: its global instructions, and its memories, which keep notes on all projects in the same few files."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from memsearch.config import folder_from_environment, home_folder
from memsearch.paths import is_inside, read_source, real_path
from memsearch.projects.identity import Project, identify
from memsearch.projects.repository import repository_root
from memsearch.stores import Format, Layout, LoadLimit, instructions
from memsearch.stores.sources import HomeSearch, Store, Tool, home_store

# Codex knows these files by their names, wherever they are.
INSTRUCTION_FILES = ("agents.md", "agents.override.md")
INSTRUCTION_LIMIT = LoadLimit("Codex", 32 * 1024, unit="bytes")

# `applies_to: cwd=/a and cwd=/b; reuse_rule=...` in MEMORY.md, `cwd: /a` in the notes on one session, and a heading
# that is a path in the summary.
_SCOPE = r"(?:[-*] )?\**(?:applies_to|cwd)\**:\**([^;]*)|#{1,6} (?:cwd[=:] ?)?(`?(?:[/~]|[A-Za-z]:[\\/]).*)"
_BETWEEN_FOLDERS = r"cwd=|[,`]| \(| (?:and|or|plus) "
_ABSOLUTE = r"[/~]|[A-Za-z]:[\\/]"


class _CodexFormat(Format):
    def project_at_line(self, path: str, line: int, near: Project | None) -> Project | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        scopes = _scopes(path, status.st_mtime_ns, status.st_size)
        folders = next((folders for lines, folders in reversed(scopes) if line in lines), [])
        if not folders or any(is_inside(home_folder(), folder) for folder in folders):
            return None
        if near and any(_is_about(folder, near) for folder in folders):
            return near
        return _project_holding(folders[0])


_MEMORIES = Layout(
    "codex-memories",
    format=_CodexFormat(),
    summary="memory_summary.md",
    loaded_by="codex",
    names_projects=True,
    skipped=("skills",),
    provisional=("rollout_summaries/", "raw_memories.md", "phase2_"),
)


def _home_stores(search: HomeSearch) -> Iterator[Store]:
    yield home_store(instructions("", "AGENTS.md", "AGENTS.override.md"), codex_folder())
    yield home_store(_MEMORIES, codex_folder(), "memories")


TOOL = Tool(home=_home_stores, variables=["CODEX_HOME"])


def codex_folder() -> str:
    return folder_from_environment("CODEX_HOME", ".codex")


def _is_about(folder: str, project: Project) -> bool:
    if any(is_inside(folder, root) for root in (project.root, project.main_root, *project.former_roots)):
        return True
    return _project_holding(folder).key == project.key


def _project_holding(folder: str) -> Project:
    root = repository_root(folder) if os.path.isabs(folder) else None
    return identify(root if root and not is_inside(home_folder(), root) else folder)


@lru_cache(maxsize=64)
def _scopes(path: str, _modified: int, _size: int) -> list[tuple[range, list[str]]]:
    """The lines of each section that names folders, with those folders. The index holds no line between entries."""
    data = read_source(path)
    # Codex writes UTF-8, and a hook has no time to guess at encodings.
    lines = [line.decode("utf-8-sig", "replace") for line in data.splitlines()] if isinstance(data, bytes) else []
    starts = [(1, 0)]
    ends: dict[tuple[int, int], int] = {}
    open_sections: list[tuple[int, int]] = []
    named: dict[tuple[int, int], list[str]] = {}
    for number, text in enumerate(lines, 1):
        if heading := re.match(r"(#{1,6}) ", text):
            # A comment in a code block looks like a heading, but seldom follows an empty line.
            is_sure = number == 1 or not lines[number - 2].strip()
            while is_sure and open_sections and open_sections[-1][1] >= len(heading[1]):
                ends[open_sections.pop()] = number
            starts.append((number, len(heading[1])))
            open_sections.append(starts[-1])
        if scope := re.match(_SCOPE, text):
            named.setdefault(starts[-1], _folders(scope[1] or scope[2] or ""))
    return [(range(start[0], ends.get(start, len(lines) + 1)), folders) for start, folders in named.items()]


def _folders(text: str) -> list[str]:
    # The whole text comes last, for a folder whose own name holds a comma or "and".
    parts = (*re.split(_BETWEEN_FOLDERS, text), text.strip().removeprefix("cwd="))
    paths = (part.strip(" \"'").removeprefix("\\\\?\\") for part in parts if "\0" not in part)
    return [real_path(p) if os.path.isabs(os.path.expanduser(p)) else p for p in paths if re.match(_ABSOLUTE, p)]
