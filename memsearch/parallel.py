"""Spread work over every core.

Workers are forked. A new interpreter would take a third of a second to start, and would look for its modules in the
current folder, which may be a stranger's clone. Forking is not safe beside other threads, and Windows lacks it: there
one core does the work.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, starmap
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_PER_WORKER = 0.25
# The parent takes in every result, and cannot keep up with more.
_MOST_WORKERS = 8
_TASKS_AHEAD_PER_WORKER = 2
_SECONDS_PER_BATCH = 0.1


def spread(function: Callable[[T], R], tasks: Iterable[T], *, seconds: float) -> Iterator[R]:
    """`map(function, tasks)`, lazily and in order, in a process for each core when the work repays starting them.

    `seconds` is a rough guess at the time that one core would take. Tasks and results are pickled, so make the tasks
    with `batches`, and keep `function` free of side effects.
    """
    workers = min(os.cpu_count() or 1, _MOST_WORKERS, int(seconds / _SECONDS_PER_WORKER))
    if workers < 2 or sys.platform == "win32":
        return map(function, tasks)
    import multiprocessing
    import threading

    # A worker of someone else's pool may have no children.
    may_fork = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return _in_workers(function, iter(tasks), workers) if may_fork else map(function, tasks)


def batches(costs: Iterable[tuple[T, float]]) -> Iterator[list[T]]:
    """Items, each given with the seconds that it may take, in lists of about a tenth of a second."""
    batch, seconds = [], 0.0
    for item, cost in costs:
        batch.append(item)
        if (seconds := seconds + cost) >= _SECONDS_PER_BATCH:
            yield batch
            batch, seconds = [], 0.0
    yield batch


def on_every_core(function: Callable[..., R], calls: Sequence[tuple[object, ...]], seconds_each: float) -> Iterator[R]:
    """`spread`, for many small calls."""
    tasks = batches((call, seconds_each) for call in calls)
    return chain.from_iterable(spread(partial(_call_each, function), tasks, seconds=seconds_each * len(calls)))


def _call_each(function: Callable[..., R], calls: Sequence[tuple[object, ...]]) -> list[R]:
    return list(starmap(function, calls))


def _in_workers(function: Callable[[T], R], tasks: Iterator[T], workers: int) -> Iterator[R]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    waiting: deque[T] = deque()
    try:
        with ProcessPoolExecutor(workers, get_context("fork"), _prepare_worker) as pool:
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
    except (OSError, NotImplementedError, BrokenExecutor):
        yield from map(function, waiting)
        yield from map(function, tasks)


def _prepare_worker() -> None:
    import gc
    import signal
    import threading

    # Ctrl-C reaches every process of the terminal, and the parent alone should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Looking for garbage among the parent's objects would copy all of its memory.
    gc.freeze()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
