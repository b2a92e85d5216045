"""Credentials. A finding gives the line, and never any of its text."""

from collections.abc import Iterator

from memsearch.doctor.findings import Finding, finding
from memsearch.sync.library import File
from memsearch.text.credentials import MASK, mask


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
