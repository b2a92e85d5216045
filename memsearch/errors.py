"""What the library tells a front end while it works: failures, warnings and progress.

A message is in words for the user: the file, the cause and the next step.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

# Given items and a label for the work, it gives the items back one at a time.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]


class MemsearchError(Exception):
    """A failure that the user can act on. Any other exception is a bug, and keeps its traceback."""


class Problem(NamedTuple):
    """Trouble with one file or folder that does not stop the rest."""

    code: str
    path: str
    message: str
    line: int | None = None
    remedy: str = ""

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: " * bool(place) + self.message + (f"; {self.remedy}" if self.remedy else "")


class FileError(MemsearchError):
    """A problem that ends the command, unless its caller can do without that file."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def cause(error: OSError) -> str:
    return error.strerror or str(error)


def silently(items: Sequence[Any], label: str) -> Iterable[Any]:
    return items
