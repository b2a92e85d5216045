"""How long work tells a front end how far it has come."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Sequence[T], label: str) -> Iterable[T]:
        """Give the items back one at a time."""


def silently(items: Sequence[T], label: str) -> Iterable[T]:
    return items
