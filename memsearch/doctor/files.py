"""Checks that suit any file: import cycles, credentials, and names that differ only in case."""

import os
from collections.abc import Iterator, Sequence

from memsearch.doctor.findings import Finding, finding
from memsearch.layouts.imports import resolve_import
from memsearch.library import File
from memsearch.paths import is_inside, lineage
from memsearch.text.credentials import MASK, mask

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


def credentials(file: File) -> Iterator[Finding]:
    lines = file.document.text.lines
    masked = mask("\n".join(lines)).split("\n")
    changed = {number for number, (line, safe) in enumerate(zip(lines, masked, strict=False), 1) if line != safe}
    owners = {
        n: entry for entry in file.document.entries for n in range(entry.line, entry.end_line + 1) if n in changed
    }
    for number in sorted(changed):
        if number - 1 in changed and _is_key_material(masked[number - 1]):
            continue
        entry = owners.get(number)
        purge = f", or run: memsearch forget {entry.id} --purge" if entry and file.source.store.layout.editable else ""
        fix = f"revoke it, then delete it from this line{purge}"
        yield finding("credential", file.source.path, number, "looks like a credential", fix)


def _is_key_material(masked_line: str) -> bool:
    """The lines of one private key make one finding."""
    return masked_line.strip(" \t>") == MASK


def case_twins(files: Sequence[File]) -> Iterator[Finding]:
    """Twin folders are reported once, not again for each pair of files in them."""
    spellings: dict[tuple[str, str], dict[str, str]] = {}
    for source, _ in files:
        top = source.project.root if source.project and not source.store.in_home else source.store.folder
        for path in lineage(source.path):
            if path == top or not is_inside(path, top):
                break
            folder, name = os.path.split(path)
            spellings.setdefault((folder, name.lower()), {}).setdefault(name, source.path)
    for (folder, _), first_files in spellings.items():
        *others, kept = sorted(first_files)
        for name in others:
            if not _is_one_file(os.path.join(folder, name), os.path.join(folder, kept)):
                message = f"{name} and {kept} differ only in case, so they collide on macOS and Windows"
                fix = f"move what {name} holds into {kept}, then remove {name}"
                yield finding("case-twins", first_files[name], 1, message, fix)


def _is_one_file(first: str, second: str) -> bool:
    """On a disk that ignores case, an import may spell a name either way."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False
