"""The public Python interface."""

import os
from collections.abc import Iterable, Sequence

from memsearch.model import DistillReport, DreamReport, Result, SyncReport
from memsearch.stores.workspace import Workspace

PathName = str | os.PathLike[str]


class Memory:
    """The memory in reach from the current folder, or else all that is under `roots`. An empty list holds none.

    It holds nothing open, and every call sees the files as they are then. A failure raises `MemsearchError`.
    """

    def __init__(self, roots: Iterable[PathName] | PathName | None = None) -> None:
        named = [roots] if isinstance(roots, str | os.PathLike) else roots
        self._roots = None if named is None else [os.path.abspath(os.path.expanduser(root)) for root in named]

    def query(
        self,
        text: str | Sequence[str],
        limit: int = 10,
        semantic: bool | None = None,
        *,
        all_projects: bool = False,
        project: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        agent: str | None = None,
        since: str | None = None,
        archived: bool = False,
    ) -> list[Result]:
        """The entries that best answer the text, best first. `semantic` is off unless it or the config says so.

        Give a list of up to eight phrasings of one question to get their results as one list.
        """
        from memsearch.search.filters import Filters
        from memsearch.search.query import query

        filters = Filters(project, scope, kind, agent, since, archived)
        return query(self._workspace(), text, limit, filters, everything=all_projects, semantic=semantic).results

    def sync(self, rebuild: bool = False) -> SyncReport:
        """Bring the index up to date, and look for stores in new subfolders. A query does the first by itself."""
        from memsearch.index.view import sync

        return sync(self._workspace(), rebuild=rebuild)

    def dream(self, dry_run: bool = False) -> DreamReport:
        """Merge repeated entries and, with a judge, mark what is no longer true."""
        from memsearch.consolidate.run import dream

        return dream(self._workspace(), dry_run=dry_run).report

    def distill(self, dry_run: bool = False) -> DistillReport:
        """Promote what two or more projects learned to global memory."""
        from memsearch.consolidate.run import distill

        return distill(self._workspace(), dry_run=dry_run).report

    def _workspace(self) -> Workspace:
        return Workspace() if self._roots is None else Workspace.under(self._roots)
