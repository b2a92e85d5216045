"""Time whole processes under a throwaway home, as multiples of starting Python with click and sqlite3."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fixtures.demo import isolated_environment

MEMSEARCH = (sys.executable, "-m", "memsearch")
_UNIT = (sys.executable, "-c", "import click, sqlite3")
_TIME_CAP_SECONDS = 1800
_MEMORY_CAP_BYTES = 2 << 30


class Cost(NamedTuple):
    units: float
    megabytes: float | None
    """Peak resident memory, where the system reports it."""


class Bench:
    def __init__(self, home: Path) -> None:
        self.home = self.folder = home
        self._environment = isolated_environment(home)
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def memsearch(self, *arguments: object, **options) -> Cost:
        return self.cost(*MEMSEARCH, *arguments, **options)

    def cost(
        self, *command: object, times: int = 1, before: Callable[[], object] = lambda: None, stdin: str = ""
    ) -> Cost:
        """The median of `times` runs in `folder`. Each is paired with runs of the unit, so that drift cancels out."""
        ratios, peaks = [], []
        for _ in range(times):
            before()
            unit = median(self._run(_UNIT, "")[0] for _ in range(3))
            seconds, peak = self._run(command, stdin)
            ratios.append(seconds / unit)
            peaks.append(peak)
        return Cost(median(ratios), None if None in peaks else max(peaks))

    def index_megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.home.glob(".cache/memsearch/index.db*")) / 1e6

    def _run(self, command: tuple[object, ...], stdin: str) -> tuple[float, float | None]:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(stdin.encode())
            given.seek(0)
            streams = {"stdin": given, "stdout": subprocess.DEVNULL, "stderr": errors}
            start = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self._environment, **streams)
            peak = _wait(process, is_capped=command[0] == sys.executable)
            seconds = time.perf_counter() - start
            if process.returncode:
                errors.seek(0)
                sys.exit(f"{command} exited {process.returncode}: {errors.read().decode(errors='replace')[-500:]}")
        return seconds, peak


def _wait(process: subprocess.Popen, *, is_capped: bool) -> float | None:
    """Returns the peak memory in MB. Node reserves more address space than the cap allows, so peers go without."""
    watchdog = threading.Timer(_TIME_CAP_SECONDS, process.kill)
    watchdog.start()
    try:
        if sys.platform == "win32":
            process.wait()
            return None
        if sys.platform == "linux" and is_capped:
            import resource

            resource.prlimit(process.pid, resource.RLIMIT_AS, (_MEMORY_CAP_BYTES, _MEMORY_CAP_BYTES))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    finally:
        watchdog.cancel()


@contextmanager
def throwaway_bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as home:
        yield Bench(Path(home).resolve())
