"""Where BMAD+ keeps its global brain, and the projects on its cards."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from memsearch.config import folder_from_environment, home_folder
from memsearch.paths import lineage, names_in, read_setting, read_small_file
from memsearch.projects.identity import Project


def default_brain() -> str:
    """Where a new brain goes."""
    return folder_from_environment("BMAD_PLUS_BRAIN", ".bmad-plus", "brain")


def find_brain(project: Project | None) -> str | None:
    """The folder that holds the brain's entries, searched for in BMAD+'s own order."""
    named = [default_brain()] if os.environ.get("BMAD_PLUS_BRAIN") else []
    for folder in (*named, *_portfolios(project), os.path.join(home_folder(), ".bmad-plus", "brain")):
        if os.path.isdir(folder):
            entries = os.path.join(folder, "memory")
            return os.path.realpath(entries if os.path.isdir(entries) else folder)
    claude = os.path.join(home_folder(), ".claude", "memory")
    return os.path.realpath(claude) if names_in(claude) else None


def _portfolios(project: Project | None) -> Iterator[str]:
    if project is None:
        return
    # A stranger's clone does not get to say where global memory is.
    link = os.path.join(project.root, ".agents", "memory", ".brain-link")
    if project.trusted and isinstance(linked := read_setting(link, "linked_brain"), str) and os.path.isabs(linked):
        yield linked
    yield from (os.path.join(folder, "_brain") for folder in lineage(project.root)[0 if project.trusted else 1 :])


def card_roots(brain: str) -> Iterator[str]:
    """The folders that the brain's project cards name, where they exist on this machine."""
    cards = os.path.join(brain, "projects")
    for name in names_in(cards):
        lines = read_small_file(os.path.join(cards, name)).splitlines() if name.endswith(".yaml") else []
        root = next((_scalar(line[5:].strip()) for line in lines if line.startswith("path:")), "")
        if os.path.isabs(root) and os.path.isdir(root):
            yield os.path.realpath(root)


def _scalar(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return str(json.JSONDecoder().raw_decode(value)[0])
    if value.startswith("'"):
        return value[1 : value.rfind("'")].replace("''", "'")
    return value.partition(" #")[0].strip('" ')
