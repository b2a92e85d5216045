"""Search some of the files in reach, for `context --for` and for what `add` may be repeating."""

from collections.abc import Iterable
from copy import copy

from memsearch.layouts.stores import Source
from memsearch.model import Result
from memsearch.search.engine import Search
from memsearch.search.filters import Filters
from memsearch.search.question import LONGEST_QUERY, read_question
from memsearch.search.reach import Reach
from memsearch.sync.view import View


def best_matches(view: View, sources: Iterable[Source], text: str, limit: int) -> list[Result]:
    """`text` is prose of any length, in which quotes ask for no phrase."""
    wanted = list(sources)
    question = read_question(text[:LONGEST_QUERY].translate(dict.fromkeys(map(ord, '"“”'), " ")))

    def read() -> list[Result]:
        narrowed = copy(view)
        narrowed.sources = wanted
        return [hit.result for hit in Search(Reach(narrowed, Filters()), question, correct_spelling=False).hits(limit)]

    return view.attempt(read) if wanted else []
