"""Which repositories memsearch may edit unasked."""

from memsearch.layouts.stores import Source
from memsearch.projects.identity import Project
from memsearch.projects.repository import git_refusal, is_users_own, unfinished_operation

_SOMEONE_ELSES = "the repository is someone else's (run this inside it, or: memsearch projects trust)"


class Repositories:
    """Asks git once for each. The `current` project may be edited whoever's it is."""

    def __init__(self, current: Project | None) -> None:
        self._is_own = {current.root: True} if current else {}
        self._operations: dict[str, str | None] = {}
        self._refusals: dict[str, str | None] = {}

    def operation_in(self, project: Project) -> str | None:
        """The merge or rebase that it is in the middle of."""
        if project.root not in self._operations:
            self._operations[project.root] = unfinished_operation(project)
        return self._operations[project.root]

    def obstacle(self, source: Source, *, is_named: bool = False) -> str | None:
        """Why the file's repository is not to be edited. A user who names a file vouches for its repository."""
        project = source.project
        if project is None or source.store.in_home:
            return None
        if operation := self.operation_in(project):
            return f"its repository is in the middle of a {operation}"
        if project.root not in self._is_own:
            self._is_own[project.root] = is_users_own(project)
        if is_named or self._is_own[project.root]:
            return None
        if project.root not in self._refusals:
            self._refusals[project.root] = git_refusal(project)
        return self._refusals[project.root] or _SOMEONE_ELSES
