"""`doctor`: run every check on the files that it suits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from memsearch.doctor.files import case_twins, credentials, import_cycles, import_graph
from memsearch.doctor.findings import Finding, reading_findings
from memsearch.doctor.indexes import dead_links, is_index, overflow, unlisted_facts
from memsearch.doctor.journals import missing_fields, too_many_entries, vague_entries
from memsearch.doctor.schedule import stalled_dream
from memsearch.library import File, Library, load_library
from memsearch.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class DoctorReport:
    """Errors come first, and then each file's findings in order."""

    files: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]


def doctor(workspace: Workspace, *, everything: bool = False) -> DoctorReport:
    library = load_library(workspace, everything=everything)
    findings = {*check_library(library), *(() if workspace.has_roots else stalled_dream(workspace.folders))}
    errors = sum(finding.severity == "error" for finding in findings)
    return DoctorReport(
        files=len({file.source.path for file in library.files}),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(sorted(findings, key=lambda f: (f.severity != "error", f.path, f.line, f.code, f.message))),
    )


def check_library(library: Library) -> Iterator[Finding]:
    """A file that two projects reach may give the same finding twice."""
    yield from reading_findings(library.problems)
    yield from import_cycles(import_graph(library.files))
    yield from case_twins(library.files)
    stores: dict[tuple[str, str], list[File]] = defaultdict(list)
    for file in library.files:
        yield from credentials(file)
        source = file.source
        # Archives are history, and a program's output is not the user's to mend.
        if source.shelved or file.document.generated:
            continue
        if source.store.layout.editable and not source.importer:
            stores[source.store.layout.name, source.store.folder].append(file)
            if is_index(file):
                yield from dead_links(file)
                yield from overflow(file)
        if source.editable:
            for check in (too_many_entries, missing_fields, vague_entries):
                yield from check(file)
    for files in stores.values():
        yield from unlisted_facts(files)
