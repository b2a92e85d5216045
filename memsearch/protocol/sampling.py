"""Read the entries that have a chance of a place on the page.

Most projects are read whole. Of a large one, far more is read than can be shown but far less than there is, so the
time that `context` takes does not grow with the number of entries.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memsearch.index.files import path_key
from memsearch.index.rows import FILE_SHIFT, Row, number_range, rows_linking_to, rows_numbered, rows_with_id
from memsearch.layouts.stores import Source
from memsearch.protocol.parts import MAIN, standing
from memsearch.protocol.session_files import written_at
from memsearch.sync.view import View

# Past the point at which everything is read, a smaller sample serves as well.
_SAMPLED_SHARE = 0.5
_FEWEST_OF_A_FILE = 30
# A fact is a whole file, and needs its index line too.
_LEAST_COST_OF_A_FILE = 3
# Worded as the partial index in `index.schema` is, or SQLite would scan the table.
_STANDING_OUT = """SELECT number FROM entries WHERE seen > 1 OR instr(details, '"pinned":')"""


class Sample(NamedTuple):
    """`rows` are whole entries in reading order. `unread` is an estimate: repeats among those are not known."""

    rows: list[tuple[Source, Row]]
    unread: int = 0


def sample(view: View, sources: Sequence[Source], most: int, ids: Iterable[str] = ()) -> Sample:
    """Everything, or past `most` rows: both ends of the likeliest files, what is pinned or seen often, and `ids`."""
    if sum(view.files[source.path].entries for source in sources) <= most:
        return Sample(_whole(view.rows(sources)))
    return view.attempt(lambda: _sampled(view, sources, int(most * _SAMPLED_SHARE), ids))


def _sampled(view: View, sources: Sequence[Source], most: int, ids: Iterable[str]) -> Sample:
    connection, by_id = view.connection, view.by_file_id(sources)
    sizes = {file_id: view.files[source.path].entries for file_id, source in by_id.items()}
    order = {file_id: place for place, file_id in enumerate(by_id)}

    def in_order(numbers: Iterable[int]) -> list[int]:
        return sorted((n for n in numbers if n >> FILE_SHIFT in order), key=lambda n: (order[n >> FILE_SHIFT], n))

    numbers = in_order(number for (number,) in connection.execute(_STANDING_OUT))[-most:]
    for file_id, count in _allowances(by_id, sizes, most):
        numbers += _ends(connection, file_id, count, sizes[file_id])
    rows = rows_numbered(connection, numbers)
    long_entries = {row.id.partition(".")[0] for row in rows if "." in row.id}
    rows += (row for entry_id in long_entries.union(ids) for row in rows_with_id(connection, entry_id))
    facts = {by_id[row.file_id].path for row in rows if row.kind == "fact" and row.file_id in by_id}
    rows += (line for path in facts for line in rows_linking_to(connection, path_key(path)))

    read = {row.number: row for row in rows}
    chosen = [(by_id[number >> FILE_SHIFT], read[number]) for number in in_order(read)]
    index_lines = connection.execute("SELECT number FROM entries WHERE link IS NOT NULL")
    unread_lines = sum(number >> FILE_SHIFT in by_id and number not in read for (number,) in index_lines)
    return Sample(_whole(chosen), sum(sizes.values()) - len(chosen) - unread_lines)


def _allowances(files: Mapping[int, Source], sizes: Mapping[int, int], most: int) -> Iterator[tuple[int, int]]:
    """How many rows to read of each file. A main file gets as many as all of its store's others, the newest first."""
    groups: dict[tuple[str, int], list[int]] = defaultdict(list)
    for file_id, source in files.items():
        rank = standing(source)
        groups[source.path if rank == MAIN else source.store.folder, rank].append(file_id)
    left = most
    for place, group in enumerate(sorted(groups.values(), key=lambda group: sum(map(sizes.__getitem__, group)))):
        share = max(_FEWEST_OF_A_FILE, left // (len(groups) - place))
        count = max(_FEWEST_OF_A_FILE, share // len(group))
        for file_id in sorted(group, key=lambda file_id: -written_at(files[file_id].path)):
            yield file_id, count
            cost = max(_LEAST_COST_OF_A_FILE, min(count, sizes[file_id]))
            share, left = share - cost, left - cost
            if share <= 0:
                break


def _ends(connection: sqlite3.Connection, file_id: int, count: int, size: int) -> Iterator[int]:
    """A document starts with what matters most, and a log may have its newest entries at either end."""
    for direction, limit in [("ASC", size)] if size <= count else [("ASC", count // 2), ("DESC", count // 2)]:
        query = f"SELECT number FROM entries WHERE number BETWEEN ? AND ? ORDER BY number {direction} LIMIT ?"
        yield from (number for (number,) in connection.execute(query, (*number_range(file_id, file_id), limit)))


def _whole(rows: list[tuple[Source, Row]]) -> list[tuple[Source, Row]]:
    """The index holds a long entry in parts, with the ids `ID.1`, `ID.2` and so on."""
    whole: list[tuple[Source, Row]] = []
    for source, row in rows:
        entry_id, _, number = row.id.partition(".")
        if number not in ("", "1"):
            start = whole.pop()[1]
            text = f"{start.text}\n{row.text}"
            row = start._replace(end_line=row.end_line, text=text, fingerprint=start.fingerprint + row.fingerprint)
        whole.append((source, row._replace(id=entry_id) if number else row))
    return whole
