"""The rows that one search may return."""

from collections.abc import Iterable
from itertools import count

from memsearch.index.files import IndexedFile
from memsearch.index.rows import FILE_SHIFT, Row, place_of
from memsearch.layouts.stores import Source
from memsearch.search.filters import Filters
from memsearch.sync.view import View


class Reach:
    """The files of a view that pass the filters."""

    def __init__(self, view: View, filters: Filters) -> None:
        self.connection = view.connection
        self.sources: dict[int, Source] = view.by_file_id(filters.sources(view.sources))
        self._view, self._filters = view, filters
        current = view.workspace.current
        has_others = current and any(project.key != current.key for project in view.survey.projects)
        self._favoured = current.key if current and has_others else None
        self._order = dict(zip(self.sources, count(), strict=False))
        files = [view.files[source.path] for source in self.sources.values()]
        self.sizes = {file.id: file.entries for file in files}
        self.total_rows = sum(self.sizes.values())
        self.mean_length = sum(file.words for file in files) / max(1, self.total_rows)

    def file_at(self, path: str) -> IndexedFile | None:
        return self._view.files.get(path)

    def is_current(self, row: Row) -> bool:
        """Whether the row is of the project that the user is in, and other projects are searched too."""
        project = self.sources[row.file_id].project
        return project is not None and project.key == self._favoured

    def admitted(self, rows: Iterable[Row]) -> list[Row]:
        """Those in reach, in the order of `position`."""
        sources, admits = self.sources, self._filters.admits
        kept = [row for row in rows if row.file_id in sources and admits(sources[row.file_id], row)]
        return sorted(kept, key=lambda row: self.position(row.number))

    def position(self, number: int) -> tuple[int, int]:
        """Breaks ties by the order of the files, current project first. Row numbers would change with a rebuild."""
        return self._order[number >> FILE_SHIFT], place_of(number)
