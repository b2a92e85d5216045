"""The kinds of finding. An error means that memory is being lost or leaked, and fails the check."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from memsearch.consolidate.staleness import StaleReference
from memsearch.errors import Problem
from memsearch.text.credentials import mask

ERRORS = frozenset({"broken-link", "conflict-markers", "credential", "dead-link", "missing-import", "unreadable"})

_MOST_LISTED = 8
_FIXES = {
    "ambiguous-store": "rename one of the folders, or set autoMemoryDirectory in its .claude/settings.local.json",
    "broken-link": "restore its target, or delete the link",
    "conflict-markers": "finish the merge: keep what is right from each side, and delete the markers",
    "front-matter": "put quotes around values that hold a colon or start with a symbol",
    "import-depth": "import it from a file nearer the top",
    "missing-import": "correct the path, or put it in backticks if it is not meant as an import",
    "skipped": "split the file, or name it under `exclude` in the config",
    "unreadable": "check its permissions",
    "unreadable-folder": "check its permissions, and that its disk is mounted",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Make one with `finding`, which masks credentials."""

    code: str
    severity: str
    path: str
    line: int
    message: str
    fix: str


def finding(code: str, path: str, line: int, message: str, fix: str, *, is_doubtful: bool = False) -> Finding:
    """A doubtful finding is only a warning, whatever its code."""
    severity = "error" if code in ERRORS and not is_doubtful else "warning"
    return Finding(code=code, severity=severity, path=path, line=line, message=mask(message), fix=mask(fix))


def listed(things: Sequence[object]) -> str:
    """The first few, for a finding that stands for many."""
    return ", ".join(map(str, things[:_MOST_LISTED])) + ", …" * (len(things) > _MOST_LISTED)


def stale_finding(found: StaleReference) -> Finding:
    fix = f"write {found.correction}" if found.correction else "correct the entry, or delete what no longer holds"
    return finding("stale-reference", found.file.source.path, found.reference.line, found.message, fix)


def reading_findings(problems: Iterable[Problem]) -> Iterator[Finding]:
    for problem in problems:
        code, message, is_cursor_rule = problem.code, problem.message, problem.path.endswith(".mdc")
        if code == "front-matter":
            # Cursor writes `globs: *.ts` itself, and does not read its headers as YAML.
            if is_cursor_rule:
                continue
            # The parser's own words may quote a value, and that may be a password.
            message = "front matter is not valid YAML, so other tools may ignore it"
        # In Cursor an `@name` is also a way to mention a file, wherever it is.
        is_doubtful = is_cursor_rule and code == "missing-import"
        fix = problem.remedy or _FIXES.get(code, "")
        yield finding(code, problem.path, problem.line or 1, message, fix, is_doubtful=is_doubtful)
