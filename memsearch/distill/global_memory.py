"""What global memory already holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memsearch.distill.votes import Vote, lasting_id, lasting_names
from memsearch.formats.places import RECORD_FILES, Destination
from memsearch.formats.target import Target
from memsearch.library import File
from memsearch.parsing.document import Document
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.markup import listed_in


@dataclass(frozen=True, eq=False)
class GlobalEntry:
    destination: Destination
    document: Document
    entry: ParsedEntry

    @property
    def sources(self) -> list[str]:
        """The fingerprints of the entries that it was promoted from. There are none if distill did not write it."""
        return listed_in(self.entry.marks, "of") if "promoted" in self.entry.marks else []

    @property
    def is_candidate(self) -> bool:
        return bool(self.sources) and self.entry.status == "candidate"

    def uncredited(self, votes: Sequence[Vote]) -> list[Vote]:
        """Those of projects that it does not list. Either a project's name or its id may have changed since."""
        ids = set(listed_in(self.entry.marks, "from"))
        names = (self.entry.field("projects") or "").replace("\\", "").split(", ")
        credited = (
            vote
            for vote, name in zip(votes, lasting_names(votes), strict=True)
            if name in names or ids & {lasting_id(vote.project), vote.project.id}
        )
        heard = {voter for vote in credited for voter in vote.voters}
        return [vote for vote in votes if heard.isdisjoint(vote.voters)]


def global_entries(target: Target, files: Iterable[File] = ()) -> list[GlobalEntry]:
    """Those of the target, read afresh, and those of any global files among `files` that other projects may see."""
    places = {
        document.path: (Destination(source.store, source.relative), document)
        for source, document in files
        if source.scope == "global" and not source.store.layout.personal and source.path not in target.files
    }
    destinations = {target.file_for(kind): target.destination(kind) for kind in RECORD_FILES}
    places |= {document.path: (destinations[document.path], document) for document in target.documents()}
    return [
        GlobalEntry(destination, document, entry)
        for destination, document in places.values()
        for entry in document.entries
        if not entry.link and (not entry.private or "promoted" in entry.marks)
    ]
