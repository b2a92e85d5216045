"""Serena: `.serena/memories/`, and global memories. Its settings name those that agents may not change or see."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from memsearch.config import folder_from_environment
from memsearch.paths import small_bytes
from memsearch.stores import ARCHIVE_FOLDER, Format, Layout
from memsearch.stores.sources import HomeSearch, Store, Tool, home_store


class _SerenaFormat(Format):
    def hides(self, folder: str, relative: str) -> bool:
        return _is_named_by("ignored_memory_patterns", folder, relative)

    def protects(self, folder: str, relative: str) -> bool:
        return _is_named_by("read_only_memory_patterns", folder, relative) or self.hides(folder, relative)


SERENA_FORMAT = _SerenaFormat(any=6, fact=4)
# Serena lists all that is below `memories/`, so the archive goes beside it.
_MEMORIES = Layout("serena", ".serena/memories", format=SERENA_FORMAT, editable=True, archive=f"../{ARCHIVE_FOLDER}")


def _home_stores(search: HomeSearch) -> Iterator[Store]:
    yield home_store(_MEMORIES._replace(archive=f"../../{ARCHIVE_FOLDER}"), _serena_folder(), "memories", "global")


TOOL = Tool(_MEMORIES, home=_home_stores, variables=["SERENA_HOME"])


def _serena_folder() -> str:
    return folder_from_environment("SERENA_HOME", ".serena")


def _is_named_by(setting: str, store_folder: str, relative: str) -> bool:
    """Whether the user's patterns or the project's match this memory. One that cannot be tried matches them all."""
    name = relative.removesuffix(".md")
    files = [os.path.join(_serena_folder(), "serena_config.yml")]
    if os.path.basename(store_folder) == "global":
        name = f"global/{name}"
    else:
        files += (os.path.join(os.path.dirname(store_folder), each) for each in ("project.yml", "project.local.yml"))
    try:
        return any(_may_be_slow(each) or re.fullmatch(each, name) for each in _patterns(setting, files))
    except (re.error, RecursionError):
        return True


def _may_be_slow(pattern: str) -> bool:
    """A repeated group, or many repeats, can take for ever to match, and a stranger's clone may hold such a pattern."""
    repeats, choices = (sum(map(pattern.count, signs)) for signs in ("*+{", "?|"))
    return repeats >= 4 or choices >= 16 or bool(re.search(r"\)[*+{]", pattern))


def _patterns(setting: str, files: list[str]) -> Iterator[str]:
    for path in filter(os.path.isfile, files):
        yield from _listed(setting, path, os.stat(path).st_mtime_ns)


@lru_cache(maxsize=64)
def _listed(setting: str, path: str, _modified: int) -> list[str]:
    # Nearly every file has the empty list that Serena wrote, and then a hook need not load a YAML parser.
    found = re.search(rf"(?m)^{setting}:(?! *\[\]).*(?:\n(?:[-\s#\]].*)?)*+".encode(), small_bytes(path))
    if not found:
        return []
    import yaml

    try:
        listed = yaml.load(found[0], yaml.BaseLoader)[setting]
    except (yaml.YAMLError, TypeError):
        return [".*"]
    return list(map(str, listed if isinstance(listed, list) else [listed]))
