"""The kinds of finding. An error means that memory is being lost or leaked, and fails the check."""

from dataclasses import dataclass

from memsearch.text.credentials import mask

ERRORS = frozenset({"broken-link", "conflict-markers", "credential", "dead-link", "missing-import", "unreadable"})


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Make one with `finding`, which masks credentials."""

    code: str
    severity: str
    path: str
    line: int
    message: str
    fix: str


def finding(code: str, path: str, line: int, message: str, fix: str) -> Finding:
    severity = "error" if code in ERRORS else "warning"
    return Finding(code=code, severity=severity, path=path, line=line, message=mask(message), fix=mask(fix))
