"""Generate seeded stores, and print what each command costs: `python -m benchmarks.speed [SUITE]...`."""

import json
import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import click

from benchmarks.bench import Bench, Cost, throwaway_bench
from benchmarks.chart import bar_chart
from benchmarks.stores import COMMON_QUERY, ORDINARY_QUERY, Writer, source_tree

Rows = Iterator[tuple[str, Cost]]
TIMES = 15


def query(bench: Bench, *options: str, text: str = ORDINARY_QUERY, **settings) -> Cost:
    return bench.memsearch("query", text, "--json", *options, **{"times": TIMES} | settings)


def facts() -> Rows:
    """2,500 fact files, beside the peers that are on PATH."""
    with throwaway_bench() as bench:
        bench.folder = Writer().facts(bench.home / "project", 2500)
        store = bench.folder / ".claude/memory"

        def forget() -> None:
            for name in (".cache", ".config"):
                shutil.rmtree(bench.home / name, ignore_errors=True)

        yield "memsearch first index", bench.memsearch("sync", times=3, before=forget)
        yield "memsearch query", query(bench)
        yield "memsearch context", bench.memsearch("context", times=TIMES)
        # With no session, nothing is held back as already given, so every run does the same work.
        prompt = json.dumps({"cwd": str(bench.folder), "prompt": f"Fix {ORDINARY_QUERY}"})
        yield "memsearch prompt hook", bench.memsearch("hook", "UserPromptSubmit", stdin=prompt, times=TIMES)
        if ripgrep := shutil.which("rg"):
            yield "ripgrep query", bench.cost(ripgrep, "-i", ORDINARY_QUERY.replace(" ", "|"), store, times=TIMES)
        if qmd := shutil.which("qmd"):
            yield (
                "qmd first index",
                bench.cost(qmd, "collection", "add", store, "--name", "all", times=3, before=forget),
            )
            yield "qmd query", bench.cost(qmd, "search", ORDINARY_QUERY, "--json", times=TIMES)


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


SUITES = {suite.__name__: suite for suite in (facts, projects, growth, passes, shapes)}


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
            click.echo(f"  {label:46}{cost.units:10,.2f} units{memory}")
            units[label] = cost.units
        if chart and name == "facts":
            queries = {
                label.removesuffix(" query"): value for label, value in units.items() if label.endswith(" query")
            }
            chart.write_text(bar_chart("One search of 2,500 fact files, in Python start-ups", queries, "memsearch"))


if __name__ == "__main__":
    main()
