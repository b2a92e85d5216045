"""Which repositories memsearch may edit unasked."""

from functools import cache

from memsearch.layouts.stores import Source
from memsearch.projects.identity import Project, is_users_own
from memsearch.projects.repository import git_refusal, unfinished_operation

_SOMEONE_ELSES = "the repository is someone else's (run this inside it, or: memsearch projects trust)"


class Repositories:
    """Asks git once for each. The `current` project may be edited whoever's it is."""

    def __init__(self, current: Project | None) -> None:
        self._current_root = current.root if current else None
        self.operation_in = cache(unfinished_operation)
        self._is_own, self._refusal = cache(is_users_own), cache(git_refusal)

    def obstacle(self, source: Source, *, is_named: bool = False) -> str | None:
        """Why the file's repository is not to be edited. A user who names a file vouches for its repository."""
        project = source.project
        if project is None or source.store.in_home:
            return None
        if operation := self.operation_in(project.root):
            return f"its repository is in the middle of a {operation}"
        if is_named or project.root == self._current_root or self._is_own(project):
            return None
        return self._refusal(project.root) or _SOMEONE_ELSES
