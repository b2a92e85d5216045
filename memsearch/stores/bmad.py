"""BMAD+: `.agents/memory/` in a project, and a global brain that also has a card for each project.

Each kind of entry has a file of its own. A project with no store yet gets this one, and memsearch's own is like it.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from memsearch.config import folder_from_environment, home_folder
from memsearch.paths import lineage, names_in, read_setting, read_small_file, small_bytes
from memsearch.projects.identity import Project
from memsearch.stores import Format, Layout
from memsearch.stores.sources import HomeSearch, Store, Tool

BMAD_FORMAT = Format(any=1, fact=3)
BMAD = Layout(
    "bmad", ".agents/memory", format=BMAD_FORMAT, editable=True, read_only=("context.md", "projects-index.md")
)
BRAIN = BMAD._replace(
    name="bmad-brain", folder="", names=("identity.yaml",), read_only=(*BMAD.read_only, "identity.yaml")
)


def _home_stores(search: HomeSearch) -> list[Store]:
    return [Store(BRAIN, search.brain, in_home=True)] if search.brain else []


TOOL = Tool(BMAD, home=_home_stores, variables=["BMAD_PLUS_BRAIN"])


def default_brain() -> str:
    """Where a new brain goes."""
    return folder_from_environment("BMAD_PLUS_BRAIN", ".bmad-plus", "brain")


def find_brain(project: Project | None) -> str | None:
    """The folder that holds the brain's entries, searched for in BMAD+'s own order."""
    named = [default_brain()] if os.environ.get("BMAD_PLUS_BRAIN") else []
    for folder in (*named, *_portfolios(project), _home_brain()):
        if os.path.isdir(folder):
            entries = os.path.join(folder, "memory")
            return os.path.realpath(entries if os.path.isdir(entries) else folder)
    return _claude_memory() if names_in(_claude_memory()) else None


def is_borrowed(brain: str) -> bool:
    """With no brain of its own, BMAD+ reads Claude Code's global memory. Stubs and cards do not belong there."""
    return brain == _claude_memory()


def card_folders(brain: str) -> list[str]:
    """Where project cards may be, the place for a new one first. BMAD+'s scanner uses the home brain from anywhere."""
    brains = (default_brain(), _home_brain(), *([] if is_borrowed(brain) else [brain]))
    return list(dict.fromkeys(os.path.realpath(os.path.join(b, "projects")) for b in brains if os.path.isdir(b)))


def card_files(brain: str) -> Iterator[tuple[str, str]]:
    """Each card's path, with the folder that it names, where that exists on this machine."""
    for folder in card_folders(brain):
        for path in (os.path.join(folder, name) for name in names_in(folder) if name.endswith(".yaml")):
            # Every query reads the cards, and only one that is not plain UTF-8 is worth loading a decoder for.
            lines = read_small_file(path).splitlines()
            lines = lines if "".join(lines).replace("\t", "").isprintable() else card_lines(path)
            root = next((_scalar(line[5:].strip()) for line in lines if line.startswith("path:")), "")
            if os.path.isabs(root) and os.path.isdir(root):
                yield path, os.path.realpath(root)


def card_lines(path: str) -> list[str]:
    """Empty when there is no card to read."""
    from memsearch.text.decoding import decode

    return decode(small_bytes(path)).lines


def card_roots(brain: str) -> Iterator[str]:
    """BMAD+ may have a card for the home folder, which is never a project here."""
    above_projects = lineage(home_folder())
    return (root for _, root in card_files(brain) if root not in above_projects)


def _home_brain() -> str:
    return os.path.join(home_folder(), ".bmad-plus", "brain")


def _claude_memory() -> str:
    return os.path.realpath(os.path.join(home_folder(), ".claude", "memory"))


def _portfolios(project: Project | None) -> Iterator[str]:
    if project is None:
        return
    # A stranger's clone does not get to say where global memory is.
    link = os.path.join(project.root, ".agents", "memory", ".brain-link")
    if project.trusted and isinstance(linked := read_setting(link, "linked_brain"), str) and os.path.isabs(linked):
        yield linked
    yield from (os.path.join(folder, "_brain") for folder in lineage(project.root)[0 if project.trusted else 1 :])


def _scalar(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return str(json.JSONDecoder().raw_decode(value)[0])
    if value.startswith("'"):
        return value[1 : value.rfind("'")].replace("''", "'")
    return value.partition(" #")[0].strip('" ')
