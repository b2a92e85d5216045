"""`.learnings/LEARNINGS.md`: numbered records, whose fields are subsections."""

import re
from datetime import UTC
from typing import TYPE_CHECKING

from memsearch.formats import templates
from memsearch.formats.base import Format, NewEntry, Opener
from memsearch.formats.places import Destination
from memsearch.text.escaping import inert, one_line

if TYPE_CHECKING:
    from memsearch.edits import StepDraft
    from memsearch.formats.sections import OpenFile


class LearningsFormat(Format):
    def file_name(self, kind: str) -> str:
        return "LEARNINGS.md"

    def render(self, file: "OpenFile", entry: NewEntry) -> str:
        if entry.moment is None:
            # A record's id is made of its date.
            return super().render(file, entry)
        day = f"{entry.moment.astimezone(UTC):%Y%m%d}"
        numbers = (int(found[1]) for line in file.lines if (found := re.match(rf"## \[LRN-{day}-(\d{{1,6}})\]", line)))
        labels = {"Logged": templates.timestamp(entry.moment), "Priority": "medium", "Status": "pending", "Area": ""}
        given = templates.in_order(entry.fields, tuple(labels))
        labels = {name: given.pop(name) or default for name, default in labels.items()}
        title = entry.shown_title
        sections = {"Summary": title, "Details": entry.text if entry.text != title else "", **given}
        return "\n\n".join(
            [
                f"## [LRN-{day}-{max(numbers, default=0) + 1:03}] best_practice",
                "\n".join(f"**{name}**: {one_line(value)}" for name, value in labels.items() if value),
                *(f"### {one_line(name)}\n{inert(text, templates.LABELS)}" for name, text in sections.items() if text),
            ]
        )

    def append(self, open_file: Opener, step: "StepDraft", destination: Destination, entry: NewEntry) -> str:
        file = open_file(destination)
        file.append(step, self.render(file, entry), header="# Learnings")
        return destination.path


LEARNINGS = LearningsFormat(ranks={"lesson": 3})
