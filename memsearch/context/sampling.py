"""Read only part of a large memory, so that its size does not slow the start of a session."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memsearch.formats.sessions import written_at
from memsearch.index.rows import (
    FILE_SHIFT,
    Row,
    numbers_at_ends,
    numbers_of_index_lines,
    numbers_standing_out,
    path_key,
    rows_linking_to,
    rows_numbered,
    rows_with_id,
    whole_entries,
)
from memsearch.index.view import View
from memsearch.layouts.stores import MAIN, Source, standing

# Past the point at which everything is read, a smaller sample serves as well.
_SAMPLED_SHARE = 0.5
_FEWEST_OF_A_FILE = 30
# A fact is a whole file, and needs its index line too.
_LEAST_COST_OF_A_FILE = 3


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

    numbers = in_order(numbers_standing_out(connection))[-most:]
    for file_id, count in _allowances(by_id, sizes, most):
        numbers += numbers_at_ends(connection, file_id, count)
    rows = rows_numbered(connection, numbers)
    long_entries = {row.entry_id for row in rows if row.id != row.entry_id}
    rows += (row for entry_id in long_entries.union(ids) for row in rows_with_id(connection, entry_id))
    facts = {by_id[row.file_id].path for row in rows if row.kind == "fact" and row.file_id in by_id}
    rows += (line for path in facts for line in rows_linking_to(connection, path_key(path)))

    read = {row.number: row for row in rows}
    chosen = [(by_id[number >> FILE_SHIFT], read[number]) for number in in_order(read)]
    index_lines = numbers_of_index_lines(connection)
    unread_lines = sum(number >> FILE_SHIFT in by_id and number not in read for number in index_lines)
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


def _whole(rows: list[tuple[Source, Row]]) -> list[tuple[Source, Row]]:
    sources = {row.file_id: source for source, row in rows}
    return [(sources[row.file_id], row) for row in whole_entries(row for _, row in rows)]
