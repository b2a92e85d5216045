"""Names that differ only in case, which macOS and Windows take for one."""

import os
from collections.abc import Iterator, Sequence

from memsearch.doctor.findings import Finding, finding
from memsearch.paths import is_inside, lineage
from memsearch.sync.library import File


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
