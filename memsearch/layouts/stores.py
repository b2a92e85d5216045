"""Stores and their files, and what a file's place says about it."""

import os
import re
from typing import NamedTuple

from memsearch.layouts.catalog import BMAD, BRAIN, DAILY_LOG, SWUST_SESSION, Layout
from memsearch.projects.identity import Project

_KIND_BY_NAME = {
    "decisions": "decision",
    "lessons": "lesson",
    "pitfalls": "lesson",
    "patterns": "pattern",
    "context": "context",
    "identity": "context",
    "stack-preferences": "context",
}


class Store(NamedTuple):
    """One folder in one layout. With no `project` it is global memory."""

    layout: Layout
    folder: str
    project: Project | None = None
    agent: str | None = None
    in_home: bool = False
    """Kept outside any repository, so it is the user's own and may point anywhere."""

    @property
    def archive_folder(self) -> str:
        return os.path.normpath(os.path.join(self.folder, self.layout.archive))


class Source(NamedTuple):
    """One file as one store holds it. Its role is worked out on demand, since a query needs it for a few files only."""

    path: str
    """Absolute, with symlinks resolved."""
    store: Store
    relative: str
    """From the store's folder, with `/`."""
    importer: "Source | None" = None
    archived: bool = False
    """In memsearch's archive of the store."""

    @property
    def project(self) -> Project | None:
        return self.store.project

    @property
    def split(self) -> str:
        return "archive" if self.archived else "auto" if self.importer else self.store.layout.split

    @property
    def scope(self) -> str:
        if self.importer:
            return self.importer.scope
        layout = self.store.layout
        if layout.scope:
            return layout.scope
        if self.project is None:
            return "global"
        return "session" if self.is_session_file else "project"

    @property
    def is_session_file(self) -> bool:
        """A handoff, checkpoint, session note or daily log."""
        layout = self.store.layout
        if layout.name == DAILY_LOG.name:
            return bool(re.match(r"\d{4}-\d\d-\d\d", os.path.basename(self.relative)))
        return layout.scope == "session" or self.relative.startswith(("sessions/", "handoffs/"))

    @property
    def agent(self) -> str | None:
        if self.importer:
            return self.importer.agent
        stem = self.relative.rpartition(".")[0]
        named_for_agent = self.store.layout.per_file and "/" not in stem and stem.upper() not in ("MEMORY", "README")
        return stem if named_for_agent else self.store.agent

    @property
    def reader(self) -> str:
        """Equal for files that one agent reads together: `.jules/` and `.Jules/` twins, but not two agents' files."""
        parent, name = os.path.split(self.store.folder)
        reader = os.path.join(parent, name.lower() if self.store.layout.per_file else name)
        own_file = self.store.layout.per_file or not self.store.layout.suffixes
        return os.path.join(reader, self.relative.lower()) if own_file else reader

    @property
    def shelved(self) -> bool:
        """In an archive, memsearch's or another tool's. No pass reads these."""
        return self.archived or bool(re.search(r"(?i)(?:^|/)_?archived?(?:/|\.md$)", self.relative))

    @property
    def editable(self) -> bool:
        """Whether its layout lets dream edit it. The document itself may still forbid that."""
        layout = self.store.layout
        if not layout.editable or self.importer or self.shelved or self.is_session_file:
            return False
        bmad_keeps = self.relative in ("context.md", "projects-index.md") or self.relative.endswith(".yaml")
        return not (bmad_keeps and layout.name in (BMAD.name, BRAIN.name))

    @property
    def archive_path(self) -> str:
        """The file that takes the entries that leave this one."""
        relative = os.path.basename(self.path) if self.importer else self.relative
        return os.path.join(self.store.archive_folder, *f"{os.path.splitext(relative)[0]}.md".split("/"))

    def kind_of(self, declared: str | None) -> str:
        """The kind of an entry here whose own shape or fields declare this kind."""
        layout = self.store.layout
        if layout.kind == "rule":
            return "rule"
        if layout.name == SWUST_SESSION.name:
            return "checkpoint" if re.match(r"checkpoint|tasks/.*/progress", self.relative) else "note"
        if self.is_session_file:
            return "note" if layout.name == DAILY_LOG.name else "handoff"
        if layout.split == "file" and layout.kind != "note":
            return layout.kind
        if declared == "fact" or (declared and self.archived):
            return declared
        named = _KIND_BY_NAME.get(os.path.splitext(self.relative.partition("/")[0])[0].lower())
        return named or declared or layout.kind
