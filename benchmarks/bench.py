"""Time whole processes under a throwaway home, as multiples of starting Python with click and sqlite3."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import deja
from fixtures.demo import isolated_environment

MEMSEARCH = (sys.executable, "-m", "memsearch")
_UNIT = (sys.executable, "-c", "import click, sqlite3")
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Cost(NamedTuple):
    units: float
    megabytes: float
    """Peak resident memory, or 0 on Windows."""


class Bench:
    def __init__(self, home: Path) -> None:
        self.home = self.folder = home
        self._environment = deja.offline(isolated_environment(home))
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
        return Cost(median(ratios), max(peaks))

    def index_megabytes(self) -> float:
        return sum(path.stat().st_size for path in self.home.glob(".cache/memsearch/index.db*")) / 1e6

    def _run(self, command: tuple[object, ...], stdin: str) -> tuple[float, float]:
        timed = [sys.executable, "-S", str(_STOPWATCH), *map(str, command)]
        done = subprocess.run(
            timed, input=stdin, cwd=self.folder, env=self._environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command} failed: {done.stderr[-500:]}")
        seconds, peak = map(float, done.stdout.split())
        return seconds, peak


@contextmanager
def throwaway_bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as home:
        yield Bench(Path(home).resolve())
