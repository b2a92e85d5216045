"""Imports that lead back to where they started."""

import os
from collections.abc import Iterator, Sequence

from memsearch.doctor.findings import Finding, finding
from memsearch.layouts.imports import resolve_import
from memsearch.sync.library import File

# For each file, the files that it imports and the line that does so.
Graph = dict[str, dict[str, int]]


def import_graph(files: Sequence[File]) -> Graph:
    graph: Graph = {}
    for source, document in files:
        for line, target, _ in document.imports:
            if path := resolve_import(source, target):
                graph.setdefault(source.path, {}).setdefault(path, line)
    return graph


def import_cycles(graph: Graph) -> Iterator[Finding]:
    """Each cycle is reported once, at the import that closes it."""
    visited: set[str] = set()
    for start in graph:
        trail = {} if start in visited else {start: iter(graph[start].items())}
        visited.add(start)
        while trail:
            importer = next(reversed(trail))
            target, line = next(trail[importer], (None, 0))
            if target is None:
                del trail[importer]
            elif target in trail:
                paths = [*trail, target]
                cycle = " -> ".join(map(os.path.basename, paths[paths.index(target) :]))
                yield finding("import-cycle", importer, line, f"imports form a cycle: {cycle}", "remove this import")
            elif target not in visited:
                visited.add(target)
                trail[target] = iter(graph.get(target, {}).items())
