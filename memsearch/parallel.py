"""Spread work over every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, starmap
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
A = TypeVar("A")
B = TypeVar("B")

# Each worker starts Python and imports its code, which takes about a third of a second.
_SECONDS_WORTH_WORKERS = 1.5
_SECONDS_PER_WORKER = 0.5
_IDLE_SECONDS = 3
_TASKS_AHEAD_PER_WORKER = 2
_SECONDS_PER_BATCH = 0.15


def spread(function: Callable[[T], R], tasks: Iterable[T], *, seconds: float) -> Iterator[R]:
    """`map(function, tasks)`, lazily and in order, in a process for each core when the work repays starting them.

    `seconds` is a rough guess at the time that one core would take. Tasks and results are pickled, so make each task
    a batch of about a tenth of a second or more, and keep `function` free of side effects.

    loky starts its workers afresh on every system, and never imports `__main__` in them. So, unlike `multiprocessing`,
    it is safe in a program that has threads or no main guard.
    """
    if seconds < _SECONDS_WORTH_WORKERS:
        return map(function, tasks)
    from loky import cpu_count  # type: ignore[import-untyped]

    workers = min(cpu_count(), int(seconds / _SECONDS_PER_WORKER))
    return _in_workers(function, iter(tasks), workers) if workers > 1 else map(function, tasks)


def _in_workers(function: Callable[[T], R], tasks: Iterator[T], workers: int) -> Iterator[R]:
    from concurrent.futures import Future

    from loky import BrokenProcessPool, ProcessPoolExecutor

    waiting: deque[T] = deque()
    try:
        # The timeout ends the workers if this process is killed.
        with ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_prepare_worker) as pool:
            futures: deque[Future[R]] = deque()
            while True:
                for task in islice(tasks, workers * _TASKS_AHEAD_PER_WORKER - len(waiting)):
                    waiting.append(task)
                    futures.append(pool.submit(function, task))
                if not waiting:
                    return
                result = futures.popleft().result()
                waiting.popleft()
                yield result
    # A sandbox may forbid semaphores or processes, and a worker may be killed for its memory.
    except (OSError, NotImplementedError, BrokenProcessPool):
        yield from map(function, waiting)
        yield from map(function, tasks)


def _prepare_worker() -> None:
    import gc
    import signal

    # Ctrl-C reaches every process of the terminal, and the parent alone should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)


def on_every_core(function: Callable[[A, B], R], calls: Sequence[tuple[A, B]], seconds_each: float) -> Iterator[R]:
    """`spread`, for many small calls."""
    size = max(1, round(_SECONDS_PER_BATCH / seconds_each))
    batches = (calls[start : start + size] for start in range(0, len(calls), size))
    return chain.from_iterable(spread(partial(_call_each, function), batches, seconds=seconds_each * len(calls)))


def _call_each(function: Callable[[A, B], R], calls: Sequence[tuple[A, B]]) -> list[R]:
    return list(starmap(function, calls))
