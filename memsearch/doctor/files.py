"""Checks that suit any file: load limits, import cycles, credentials, damage, and names that differ only in case."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from memsearch.doctor.findings import Finding, finding
from memsearch.formats.catalog import load_limit
from memsearch.formats.limits import LoadLimit, Usage
from memsearch.layouts.imports import resolve_import
from memsearch.library import File
from memsearch.paths import is_inside, lineage
from memsearch.text.credentials import private_spans, secrets

# For each file, the files that it imports and the line that does so.
Graph = dict[str, dict[str, int]]


class Load(NamedTuple):
    """A file of which an agent loads only so much. `earlier` is what other files have used of the same limit."""

    file: File
    limit: LoadLimit
    earlier: int = 0

    @property
    def usage(self) -> Usage:
        usage = self.limit.usage(self.file.document.text.lines)
        return usage._replace(used=usage.used + self.earlier)

    def findings(self) -> Iterator[Finding]:
        """Reported at the first line that the agent does not load."""
        limit = self.limit
        if unloaded := limit._replace(size=limit.size - self.earlier).unloaded(self.file.document.text.lines):
            shared = f", of which the files before this one take {self.earlier:,}" if self.earlier else ""
            message = f"{limit}{shared}, so it never sees the lines from here on"
            fix = "move details into other files, and keep one short line here for each"
            yield finding("load-limit", self.file.source.path, unloaded[0], message, fix)


def loads(files: Iterable[File]) -> Iterator[Load]:
    """Codex has one limit for its global file and the AGENTS.md of each folder from the project's root down."""
    by_folder: dict[str, Load] = {}
    for file in files:
        source = file.source
        limit = load_limit(source)
        if limit and limit.agent == "Codex":
            folder = source.store.folder if source.project else ""
            # An override hides the AGENTS.md beside it.
            if folder not in by_folder or "override" in source.relative.lower():
                by_folder[folder] = Load(file, limit)
        elif limit:
            yield Load(file, limit)
    sizes = {folder: load.usage.used for folder, load in by_folder.items()}
    for folder, load in by_folder.items():
        project = load.file.source.project
        before = ["", *(above for above in lineage(folder)[1:] if is_inside(above, project.root))] if project else []
        yield load._replace(earlier=sum(sizes.get(above, 0) for above in before))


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
    """One finding for each line on which a secret starts."""
    lines = file.document.text.lines
    text, line_starts = "\n".join(lines), list(accumulate((len(line) + 1 for line in lines), initial=0))
    looks_live: dict[int, bool] = {}
    for secret in secrets(text):
        number = bisect_right(line_starts, secret.end - len(text[secret.start : secret.end].lstrip()))
        looks_live[number] = looks_live.get(number, False) or secret.looks_live
    entries = file.document.entries
    for number, is_live in looks_live.items():
        entry = entries[bisect_right(entries, number, key=lambda entry: entry.line) - 1] if entries else None
        may_purge = entry and entry.line <= number <= entry.end_line and file.source.store.layout.editable
        purge = f", or run: memsearch forget {entry.id} --purge" if entry and may_purge else ""
        if is_live:
            message, fix = "looks like a live credential", f"revoke it, then delete it from this line{purge}"
        else:
            message, fix = "may be a credential, so results mask it", f"if it is real, delete it from this line{purge}"
        yield finding("credential", file.source.path, number, message, fix, is_doubtful=not is_live)


def unclosed_fences(file: File) -> Iterator[Finding]:
    for index in file.document.unclosed_fences:
        message = "this code fence is never closed, so an agent may read what follows as code"
        yield finding("unclosed-fence", file.source.path, index + 1, message, "close it where the code ends")


def unclosed_private(file: File) -> Iterator[Finding]:
    lines = file.document.text.lines
    # A closed span never reaches the added line.
    text = "\n".join([*lines, ""])
    for start, end in private_spans(text):
        if end == len(text):
            message = "this <private> tag is never closed, so the rest of the file is kept from agents"
            yield finding(
                "unclosed-private", file.source.path, text.count("\n", 0, start) + 1, message, "add </private>"
            )


def mixed_encodings(file: File) -> Iterator[Finding]:
    """A file is read in one encoding, so what another tool appended in another comes out garbled."""
    text, data = file.document.text, file.document.data
    if text.encoding.startswith("utf-") and not any("\ufffd" in line for line in text.lines):
        return
    is_utf8 = {n: _is_utf8(line) for n, line in enumerate(data.splitlines(), 1) if not line.isascii()}
    if any(is_utf8.values()) and not all(is_utf8.values()) and not text.encoding.startswith(("utf-16", "utf-32")):
        number = next(number for number, is_valid in is_utf8.items() if not is_valid)
        message = "this line is not in UTF-8 and others are, so some of the text is misread"
        yield finding(
            "mixed-encodings", file.source.path, number, message, "open the file as UTF-8, and retype this line"
        )


def _is_utf8(line: bytes) -> bool:
    return line.decode("utf-8", "ignore").encode() == line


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
