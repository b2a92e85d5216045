"""Check the memory in reach."""

from dataclasses import dataclass

from memsearch.doctor.checkup import check_library
from memsearch.doctor.findings import Finding
from memsearch.doctor.schedule import stalled_dream
from memsearch.sync.library import load_library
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
    findings = {*check_library(library), *(() if workspace.roots else stalled_dream(workspace.folders))}
    errors = sum(finding.severity == "error" for finding in findings)
    return DoctorReport(
        files=len({file.source.path for file in library.files}),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(sorted(findings, key=lambda f: (f.severity != "error", f.path, f.line, f.code, f.message))),
    )
