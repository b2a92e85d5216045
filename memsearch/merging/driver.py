"""What git runs for each memory file that both sides of a merge changed."""

import os
from typing import NamedTuple

from memsearch.config import load_config
from memsearch.errors import MemsearchError
from memsearch.layouts.catalog import ARCHIVE_FOLDER, PROJECT_LAYOUTS, configured_layouts
from memsearch.merging.merge import ArchivedEditError, merge
from memsearch.merging.parts import DoubtError
from memsearch.paths import read_source
from memsearch.projects.repository import git

LINE_MERGE = ("merge-file", "-L", "ours", "-L", "base", "-L", "theirs")


class DriverResult(NamedTuple):
    is_clean: bool
    notes: list[str]


def merge_files(base: str, ours: str, theirs: str, path: str, marker_size: int) -> DriverResult:
    """The first three are git's temporary copies of the file at `path`. The result takes the place of `ours`."""
    try:
        versions = [_content(name) for name in (base, ours, theirs)]
        diff3 = git(os.getcwd(), "config", "merge.conflictStyle").text.endswith("diff3")
        merged = merge(os.path.abspath(path), _split_of(path), *versions, marker_size=marker_size, diff3=diff3)
    # Even after a bug of ours, git must get a merge: it would take an untouched `ours` for the result.
    except Exception as error:
        if isinstance(error, ArchivedEditError):
            # With nothing in common to start from, whatever differs is a conflict.
            os.truncate(base, 0)
        done = git(os.getcwd(), *LINE_MERGE, f"--marker-size={marker_size}", "--", ours, base, theirs)
        reason = error if isinstance(error, DoubtError | MemsearchError) else repr(error)
        notes = [f"{path}: merged by line and not by entry, because {reason}"]
        return DriverResult(done.ok, [*notes, done.error] if done.error else notes)
    with open(ours, "wb") as file:
        file.write(merged.data)
    notes = [f"{path}: kept an entry that one side edited and the other removed: {line}" for line in merged.kept]
    return DriverResult(not merged.conflicts, notes)


def _content(name: str) -> bytes:
    data = read_source(name)
    if not isinstance(data, bytes):
        raise DoubtError(f"a version of it was {data.message}")
    return data


def _split_of(path: str) -> str:
    """By the path alone, since the file may be in no checkout yet."""
    whole = os.path.abspath(path).replace(os.sep, "/").lower()
    if f"/{ARCHIVE_FOLDER}/" in whole:
        return "archive"
    layouts = (*configured_layouts(load_config()), *PROJECT_LAYOUTS)
    return next((each.split for each in layouts if f"/{each.folder.lower().strip('/')}/" in whole), "auto")
