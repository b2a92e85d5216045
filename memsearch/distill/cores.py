"""Spread many small calls over every core."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, starmap
from typing import TypeVar

from memsearch.parallel import spread

A = TypeVar("A")
B = TypeVar("B")
R = TypeVar("R")

_SECONDS_PER_BATCH = 0.15


def on_every_core(function: Callable[[A, B], R], calls: Sequence[tuple[A, B]], seconds_each: float) -> Iterator[R]:
    size = max(1, round(_SECONDS_PER_BATCH / seconds_each))
    batches = (calls[start : start + size] for start in range(0, len(calls), size))
    return chain.from_iterable(spread(partial(_call_each, function), batches, seconds=seconds_each * len(calls)))


def _call_each(function: Callable[[A, B], R], calls: Sequence[tuple[A, B]]) -> list[R]:
    return list(starmap(function, calls))
