"""Show once what is said in several places: identical copies, a fact and its index line, a lesson and its sources."""

import os
from collections.abc import Iterable, Iterator

from memsearch.index.files import key_path, path_key
from memsearch.index.rows import (
    Row,
    rows_folded_under,
    rows_linking_to,
    rows_of_files,
    rows_standing_for,
    rows_with_fingerprint,
)
from memsearch.model import RETIRED_STATUSES
from memsearch.search.reach import Reach


def folded(reach: Reach, ranked: Iterable[Row]) -> Iterator[tuple[Row, Row, list[Row]]]:
    """For each result, best first: the row that earned its rank, the row to show, and the rows folded under that."""
    shown: set[int] = set()
    for row in ranked:
        if row.number in shown:
            continue
        lead = _listed_fact(reach, row) or row
        lead = next(iter(reach.admitted(rows_standing_for(reach.connection, lead.fingerprint))), lead)
        if lead.number in shown:
            continue
        twins = reach.admitted(rows_with_fingerprint(reach.connection, lead.fingerprint))
        lead = min(
            [lead, *twins], key=lambda twin: (reach.sources[twin.file_id].archived, twin.status in RETIRED_STATUSES)
        )
        same = [*twins, *reach.admitted(rows_folded_under(reach.connection, lead))]
        others = [*same, *(line for member in same for line in _index_lines(reach, member)), row]
        shown.add(lead.number)
        copies = list({other.number: other for other in others if other.number not in shown}.values())
        shown.update(copy.number for copy in copies)
        yield row, lead, copies


def _listed_fact(reach: Reach, line: Row) -> Row | None:
    """The fact that a line of MEMORY.md links to. A file of several entries is a topic, and the line stands alone."""
    if line.link is None:
        return None
    path = key_path(line.link)
    file = reach.file_at(path) or reach.file_at(os.path.realpath(path))
    if file is None or file.entries != 1:
        return None
    return next(iter(reach.admitted(rows_of_files(reach.connection, [file.id]))), None)


def _index_lines(reach: Reach, fact: Row) -> list[Row]:
    if reach.sizes[fact.file_id] != 1:
        return []
    return reach.admitted(rows_linking_to(reach.connection, path_key(reach.sources[fact.file_id].path)))
