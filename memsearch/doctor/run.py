"""`doctor`: run every check on the files that it suits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memsearch.consolidate.staleness import stale_references
from memsearch.doctor.entries import missing_fields, repeats, too_many_entries, vague_entries
from memsearch.doctor.files import (
    case_twins,
    credentials,
    import_cycles,
    import_graph,
    loads,
    mixed_encodings,
    unclosed_fences,
    unclosed_private,
)
from memsearch.doctor.findings import Finding, reading_findings, stale_finding
from memsearch.doctor.indexes import editable_stores, index_findings
from memsearch.doctor.schedule import failures, recent_runs
from memsearch.library import Library, load_library
from memsearch.state import WAITING, Waiting
from memsearch.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class DoctorReport:
    """Errors come first, and then each file's findings in order."""

    files: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]


def doctor(workspace: Workspace, *, everything: bool = False) -> DoctorReport:
    folders = workspace.folders
    # With roots, the result is the same on every machine.
    of_the_night = () if workspace.has_roots else failures(folders, recent_runs(folders))
    return checked(workspace, load_library(workspace, everything=everything), of_the_night)


def checked(workspace: Workspace, library: Library, of_the_night: Iterable[Finding]) -> DoctorReport:
    findings = {
        *_check_library(library, WAITING.rows(workspace.folders, op="merge", by_hand=True, run=None)),
        *map(stale_finding, stale_references(library.files)),
        *of_the_night,
    }
    errors = sum(finding.severity == "error" for finding in findings)
    return DoctorReport(
        files=len({file.source.path for file in library.files}),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(sorted(findings, key=lambda f: (f.severity != "error", f.path, f.line, f.code, f.message))),
    )


def _check_library(library: Library, left_by_dream: Iterable[Waiting]) -> Iterator[Finding]:
    """The checks that need no git. A file that two projects reach may give the same finding twice."""
    yield from reading_findings(library.problems)
    yield from import_cycles(import_graph(library.files))
    yield from case_twins(library.files)
    yield from repeats(library.files, left_by_dream)
    for load in loads(library.files):
        yield from load.findings()
    for store in editable_stores(library.files):
        yield from index_findings(store)
    for file in library.files:
        yield from credentials(file)
        # Archives are history, and a program's output is not the user's to mend.
        if file.source.shelved or file.document.generated:
            continue
        yield from unclosed_fences(file)
        yield from unclosed_private(file)
        yield from mixed_encodings(file)
        if file.source.editable:
            for check in (too_many_entries, missing_fields, vague_entries):
                yield from check(file)
