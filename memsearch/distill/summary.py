"""A run in Markdown, for a pull request. It names projects and titles, and no path of this machine."""

import os
import re
from collections.abc import Iterator, Sequence

from memsearch.reports import DistillReport, Group
from memsearch.text.escaping import clean

TITLE = "# Shared lessons"
_MOST_LISTED = 20


def markdown_summary(report: DistillReport) -> str:
    is_due = report.run is None
    sections = {
        "To promote" if is_due else "Promoted": report.promoted,
        "For review": report.review,
        "Conflicts": report.conflicts,
        "Skills to write" if is_due else "Skills": report.skills,
    }
    counts = ", ".join(f"{heading.lower()}: {len(groups)}" for heading, groups in sections.items())
    lines = [TITLE, "", f"{counts.capitalize()}. Target: {_literal(os.path.basename(report.target))}."]
    for heading, groups in sections.items():
        if groups:
            lines += ["", f"## {heading}", "", *_items(groups)]
    return "\n".join(lines) + "\n"


def _items(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups[:_MOST_LISTED]:
        yield f"- **{_literal(group.entries[0].title)}** (`{group.id}`): {_literal(group.reason)}"
    if len(groups) > _MOST_LISTED:
        yield f"- and {len(groups) - _MOST_LISTED} more"


def _literal(text: str) -> str:
    """On a forge even `@name` and `#12` act, and a backslash does not stop them, so a joiner follows each."""
    escaped = re.sub(r"[\\`*_\[\]<>&|~]", r"\\\g<0>", " ".join(clean(text).split()))
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8288;", escaped)
