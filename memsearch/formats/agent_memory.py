"""`.agent-memory/<agent>.md`: one agent's log of patterns and actions, each under the time when it was learned."""

from typing import TYPE_CHECKING

from memsearch.formats import templates
from memsearch.formats.base import Format, NewEntry, Opener
from memsearch.formats.places import Destination
from memsearch.text.escaping import one_line

if TYPE_CHECKING:
    from memsearch.edits import StepDraft
    from memsearch.formats.sections import OpenFile

# `parsing.stock` knows this by its digest, so that it is never taken for memory.
_PURPOSE = "What this agent has learned in this project."


class AgentMemoryFormat(Format):
    def render(self, file: "OpenFile", entry: NewEntry) -> str:
        heading = templates.timestamp(entry.moment) if entry.moment else one_line(entry.shown_title)
        fields = templates.in_order({"Pattern": entry.text, **entry.fields}, templates.AGENT_FIELDS)
        return templates.record(heading, fields)

    def append(self, open_file: Opener, step: "StepDraft", destination: Destination, entry: NewEntry) -> str:
        file, agent = open_file(destination), one_line(destination.name.rpartition(".")[0])
        header = f"# Agent Memory: {agent}\n\n## Purpose\n\n{_PURPOSE}\n\n## Learnings\n"
        file.append(step, self.render(file, entry), header=header)
        return destination.path


AGENT_MEMORY = AgentMemoryFormat(most_entries=50)
