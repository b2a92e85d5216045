"""Resolve `@path` imports, and follow them from a store's files."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from memsearch.errors import Problem
from memsearch.layouts.catalog import DOCUMENT_SUFFIXES
from memsearch.layouts.stores import Source, may_follow, refusal
from memsearch.paths import real_path

DEEPEST_IMPORT = 5

# The line, the target as written, and whether it surely names a document: see `parsing.imports.Import`.
Reference = tuple[int, str, bool]


def resolve_import(source: Source, target: str) -> str | None:
    """The real path of the document that an import in this file names."""
    if "\0" in target or target.startswith(("//", "\\\\")):
        return None
    target = os.path.expanduser(target.replace("\\", "/"))
    if target.lower().endswith(DOCUMENT_SUFFIXES):
        spellings = [target]
    else:
        # README and NOTES are documents. Other bare names, such as id_rsa, are not.
        spellings = [f"{target}.md", *([target] if os.path.basename(target).isupper() else [])]
    folders = [os.path.dirname(source.path), *([source.project.root] if source.project else [])]
    for path in (os.path.join(folder, spelling) for folder in folders for spelling in spellings):
        if os.path.isfile(path):
            real = real_path(path)
            if real.lower().endswith(DOCUMENT_SUFFIXES) or os.path.basename(real) == os.path.basename(path):
                return real
    return None


def with_imports(
    sources: Iterable[Source],
    references_of: Callable[[Source], Iterable[Reference]],
    is_excluded: Callable[[Source], bool],
    problems: list[Problem],
) -> Iterator[Source]:
    """The sources, then what they import, nearest first. A file comes once for each project that reaches it."""
    pending = deque((source, 0) for source in sources)
    reached: set[tuple[str, str | None]] | None = None
    direct = [source for source, _ in pending]
    while pending:
        source, depth = pending.popleft()
        yield source
        for line, target, certain in references_of(source):
            if reached is None:
                reached = {(other.path, _owner(other)) for other in direct}
            path = resolve_import(source, target)
            if path is None:
                if certain:
                    problems.append(Problem("missing-import", source.path, f"@{target} was not found", line))
            elif (path, _owner(source)) in reached:
                continue
            elif not may_follow(path, source.store):
                problems.append(Problem("leaves-project", source.path, refusal(f"@{target}", source.store), line))
            elif depth == DEEPEST_IMPORT:
                message = f"@{target} is more than {DEEPEST_IMPORT} imports deep, so it was not followed"
                problems.append(Problem("import-depth", source.path, message, line))
            else:
                reached.add((path, _owner(source)))
                imported = Source(path, source.store, os.path.basename(path), importer=source)
                if not is_excluded(imported):
                    pending.append((imported, depth + 1))


def _owner(source: Source) -> str | None:
    return source.project.key if source.project else None
