"""A progress bar for long work."""

import sys
from collections.abc import Iterable, Sequence

from memsearch.progress import T

_WORTH_A_BAR = 20
_WORTH_A_LINE = 5000


def with_progress(items: Sequence[T], label: str = "Indexing") -> Iterable[T]:
    """On a terminal, a bar that shows once the work has taken a moment. In a log, one line before long work."""
    if not sys.stderr.isatty():
        if len(items) >= _WORTH_A_LINE:
            print(f"{label}: {len(items):,} to do", file=sys.stderr)
        return items
    if len(items) < _WORTH_A_BAR:
        return items

    from tqdm import tqdm

    return tqdm(items, desc=label, unit="", delay=0.5, leave=False)
