"""Generate seeded stores, and print what each command costs: `python -m benchmarks.speed [SUITE]...`."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from benchmarks import deja
from benchmarks.stores import COMMON_QUERY, ORDINARY_QUERY, Writer, source_tree
from fixtures.demo import isolated_environment

TIMES = 15
MEMSEARCH = (sys.executable, "-m", "memsearch")
_UNIT = (sys.executable, "-c", "import click, sqlite3")
_STOPWATCH = Path(__file__).with_name("stopwatch.py")


class Cost(NamedTuple):
    units: float
    megabytes: float
    """Peak resident memory, or 0 on Windows."""
    seconds: float


Rows = Iterator[tuple[str, Cost]]


class Bench:
    """Times whole processes under a throwaway home."""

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
        ratios, peaks, durations = [], [], []
        for _ in range(times):
            before()
            unit = median(self._run(_UNIT, "")[0] for _ in range(3))
            seconds, peak = self._run(command, stdin)
            ratios.append(seconds / unit)
            peaks.append(peak)
            durations.append(seconds)
        return Cost(median(ratios), max(peaks), median(durations))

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


def query(bench: Bench, *options: str, text: str = ORDINARY_QUERY, **settings) -> Cost:
    return bench.memsearch("query", text, "--json", *options, **{"times": TIMES} | settings)


def hook(bench: Bench, event: str, **payload: object) -> Cost:
    """With no session, nothing is held back as already given, so every run does the same work."""
    return bench.memsearch("hook", event, stdin=json.dumps({"cwd": str(bench.folder), **payload}), times=TIMES)


def commands(bench: Bench) -> Rows:
    """What an agent waits for."""
    yield "memsearch query", query(bench)
    yield "memsearch context", bench.memsearch("context", times=TIMES)
    yield "memsearch prompt hook", hook(bench, "UserPromptSubmit", prompt=f"Fix {ORDINARY_QUERY}")
    command = {"command": f"pytest tests/test_{ORDINARY_QUERY.replace(' ', '_')}.py -x"}
    yield "memsearch tool hook", hook(bench, "PreToolUse", tool_name="Bash", tool_input=command)


def small() -> Rows:
    """100 fact files."""
    with throwaway_bench() as bench:
        bench.folder = Writer().facts(bench.home / "project", 100)
        bench.memsearch("sync")
        yield from commands(bench)
        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
        yield "memsearch MCP start-up, to exit", bench.memsearch("mcp", stdin=f"{request}\n", times=5)


def facts() -> Rows:
    """2,500 fact files, beside the peers that are on PATH."""
    with throwaway_bench() as bench:
        bench.folder = Writer().facts(bench.home / "project", 2500)
        store = bench.folder / ".claude/memory"

        def first_index(*command: object) -> Cost:
            def forget() -> None:
                for name in (".cache", ".config"):
                    shutil.rmtree(bench.home / name, ignore_errors=True)

            return bench.cost(*command, times=3, before=forget)

        yield "memsearch first index", first_index(*MEMSEARCH, "sync")
        yield from commands(bench)
        if ripgrep := shutil.which("rg"):
            yield "ripgrep query", bench.cost(ripgrep, "-i", ORDINARY_QUERY.replace(" ", "|"), store, times=TIMES)
        if qmd := shutil.which("qmd"):
            yield "qmd first index", first_index(qmd, "collection", "add", store, "--name", "all")
            yield "qmd query", bench.cost(qmd, "search", ORDINARY_QUERY, "--json", times=TIMES)
        if program := deja.program():
            for path in store.iterdir():
                deja.write_transcript(bench.home, path.stem, "2026-01-01", [path.read_text()])
            yield "deja-vu first index", first_index(program, "index")
            yield "deja-vu query", bench.cost(program, "search", "--json", ORDINARY_QUERY, times=TIMES)


def projects() -> Rows:
    """100,000 entries in 100 projects."""
    with throwaway_bench() as bench:
        bench.memsearch("scan", Writer().projects(bench.home / "src", 100, 100_000), "--yes")
        yield "first index", bench.memsearch("sync")
        bench.folder = bench.home / "src/project-50"
        yield "query in one project", query(bench)
        yield "context in one project", bench.memsearch("context", times=TIMES)
        edits, changed = count(), bench.folder / ".agents/memory/notes.md"
        yield "query after one file changed", query(bench, before=lambda: changed.write_text(f"- Note {next(edits)}\n"))
        yield "query --all", query(bench, "--all")
        yield "query --all, five very common words", query(bench, "--all", text=COMMON_QUERY, times=3)


def growth() -> Rows:
    """The first index, from 10,000 to 1,000,000 entries in 100 projects."""
    for entries in (10_000, 100_000, 1_000_000):
        with throwaway_bench() as bench:
            cost = bench.memsearch("sync", "--root", Writer().projects(bench.home / "src", 100, entries))
            yield f"{entries:,} entries, index of {bench.index_megabytes():,.0f} MB", cost


def passes() -> Rows:
    """dream and distill, at 10,000 and 100,000 entries."""
    for command, stores in (("dream", 1), ("dream", 100), ("distill", 100)):
        for entries in (10_000, 100_000):
            with throwaway_bench() as bench:
                root = Writer().projects(bench.home / "src", stores, entries)
                yield f"{command}, {entries:,} entries in {stores} store(s)", bench.memsearch(command, "--root", root)


def shapes() -> Rows:
    """The worst shapes."""
    builders: dict[str, Callable[[Path], object]] = {
        "one 10 MB file": lambda project: Writer().journals(project, 37_000, per_file=37_000),
        "50,000 tiny files": lambda project: Writer().facts(project, 50_000),
        "200,000 source files": lambda project: source_tree(Writer().journals(project, 1000), 200_000),
    }
    for name, build in builders.items():
        with throwaway_bench() as bench:
            bench.folder = bench.home / "project"
            build(bench.folder)
            yield f"{name}: first index", bench.memsearch("sync")
            yield f"{name}: query", query(bench, times=5)


SUITES = {suite.__name__: suite for suite in (small, facts, projects, growth, passes, shapes)}
PANELS = {
    "query": "One search of 2,500 facts, in Python start-ups (less is better)",
    "first index": "The first index of those facts",
}


def draw(units: dict[str, float]) -> str:
    """An SVG bar chart for each of the `PANELS`, fastest first."""
    lines, top = [], 0
    for job, title in PANELS.items():
        lines.append(f'<text x="10" y="{top + 26}" font-size="15" font-weight="bold">{title}</text>')
        top += 40
        bars = sorted((value, label.removesuffix(f" {job}")) for label, value in units.items() if label.endswith(job))
        for value, tool in bars:
            length = max(1, round(330 * value / bars[-1][0]))
            colour = "#1f6feb" if tool == "memsearch" else "#afb8c1"
            lines += [
                f'<text x="92" y="{top + 15}" font-size="14" text-anchor="end">{tool}</text>',
                f'<rect x="100" y="{top}" width="{length}" height="20" fill="{colour}"/>',
                f'<text x="{length + 106}" y="{top + 15}" font-size="14">{value:.1f}</text>',
            ]
            top += 28
    size = f'width="600" height="{top + 10}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">\n<rect {size} fill="white"/>'
    return "\n".join([start, *lines, "</svg>\n"])


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Draw the facts suite to this SVG file.")
def main(suites: tuple[str, ...], chart: Path | None) -> None:
    """Run the suites, or all of them. One unit is `python -c "import click, sqlite3"`."""
    for name in suites or SUITES:
        click.echo(f"\n{name}: {SUITES[name].__doc__}")
        units = {}
        for label, cost in SUITES[name]():
            memory = f"{cost.megabytes:7,.0f} MB" if cost.megabytes else ""
            click.echo(f"  {label:46}{cost.units:10,.2f} units{cost.seconds:10,.3f} s{memory}")
            units[label] = cost.units
        if name == "facts":
            if absent := [peer for peer in ("ripgrep", "qmd", "deja-vu") if f"{peer} query" not in units]:
                click.echo(f"  not on PATH, so not run: {', '.join(absent)}")
            if chart:
                chart.write_text(draw(units))


if __name__ == "__main__":
    main()
