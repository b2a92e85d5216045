"""Where promoted lessons go."""

import os
from typing import NamedTuple

from memsearch.errors import MemsearchError, Problem
from memsearch.formats.limits import load_limit
from memsearch.layouts.catalog import CLAUDE_MEMORY, DOCUMENT_SUFFIXES, SWUST
from memsearch.layouts.stores import Source, Store
from memsearch.layouts.swust import swust_root
from memsearch.library import File
from memsearch.parsing.document import Document, parse
from memsearch.paths import names_a_folder, read_source
from memsearch.workspace import Workspace

_FILE_OF_KIND = {"pattern": "patterns.md", "lesson": "lessons.md", "decision": "decisions.md"}
_CODEX_FILES = ("agents.md", "agents.override.md")
_CODEX_BYTES = 32 * 1024


class Target(NamedTuple):
    """One file that takes everything, or a folder with a file for each kind."""

    path: str
    is_folder: bool

    def file_for(self, kind: str) -> str:
        name = _FILE_OF_KIND.get(kind, _FILE_OF_KIND["pattern"])
        return os.path.realpath(os.path.join(self.path, name)) if self.is_folder else self.path

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(map(self.file_for, _FILE_OF_KIND)))

    def documents(self) -> list[Document]:
        """Those that exist. One that cannot be read is an error, since it may hold any lesson already."""
        documents = []
        for path in self.files:
            if os.path.exists(path):
                if isinstance(data := read_source(path), Problem):
                    raise MemsearchError(str(data))
                documents.append(parse(path, data))
        return documents


def choose_target(workspace: Workspace, to: str | None) -> Target:
    if chosen := to or workspace.config.target:
        path = os.path.realpath(os.path.join(workspace.folder, os.path.expanduser(chosen)))
        is_folder = names_a_folder(path)
        if not is_folder and not path.lower().endswith(DOCUMENT_SUFFIXES):
            raise MemsearchError(f"{path}: the target must be a Markdown file or a folder")
        return Target(path, is_folder)
    if workspace.brain:
        return Target(workspace.brain, is_folder=True)
    # Its root is no sign that it is in use, since `checkpoint` makes that.
    if os.path.isdir(swust := os.path.join(swust_root(), "global")):
        # Of its global files, SWUST Code loads only this one.
        return Target(os.path.realpath(os.path.join(swust, "MEMORY.md")), is_folder=False)
    return Target(os.path.realpath(workspace.folders.own_store), is_folder=True)


def record_kind(path: str) -> str | None:
    """The kind of BMAD+ record that a file of this name holds. Any other file takes bullets."""
    return next((kind for kind, name in _FILE_OF_KIND.items() if os.path.basename(path).lower() == name), None)


def passed_load_limit(path: str, text: str) -> str | None:
    """The limit of the agent that loads this file, if a file with this text would pass it."""
    folder, name = os.path.split(path)
    if name.lower() in _CODEX_FILES and len(text.encode(errors="replace")) > _CODEX_BYTES:
        return "Codex loads 32 KiB"
    if name.lower() != "memory.md":
        return None
    store = Store(SWUST if os.path.basename(folder) == "global" else CLAUDE_MEMORY, folder)
    document = parse(path, text.encode(errors="replace"))
    limit, unloaded = load_limit(File(Source(path, store, name), document))
    return limit if any(document.text.lines[number - 1].strip() for number in unloaded) else None
