"""Match by meaning, with a local embedding model. The `semantic` extra is needed only once a model is loaded."""

import math
import os
import time
import zlib
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from memsearch.config import Config
from memsearch.errors import MemsearchError, Progress, silently
from memsearch.index.database import VECTORS_FILE
from memsearch.index.rows import Row, all_fingerprints, rows_of_files
from memsearch.index.view import open_view
from memsearch.search.filters import SearchedFiles
from memsearch.search.snippets import prose
from memsearch.stores.workspace import Workspace

if TYPE_CHECKING:
    from memsearch.search.embedding import Encoder

# Raise it with any change to the text that stands for an entry, or to how vectors are stored.
_VERSION = 2
_SAVED_EVERY = 128
# A night's work on a very large memory. The next night goes on from there.
_MOST_SECONDS_AHEAD = 1800


def load_model(config: Config, *, may_download: bool = True) -> "Encoder":
    try:
        from memsearch.search.embedding import load_encoder
    except ImportError as error:
        install = 'in a clone of memsearch, run: pip install ".[semantic]"'
        raise MemsearchError(f"semantic search needs the `semantic` extra ({error}); {install}") from error
    return load_encoder(config, may_download=may_download)


def similarities(
    searched: SearchedFiles, queries: Sequence[str], model: "Encoder", progress: Progress, timeout: float | None
) -> tuple[list[dict[int, float]], list[str]]:
    """For each query, how near each row is in meaning, by row number; and any warnings."""
    if not any(map(model.familiarity, queries)):
        return [{} for _ in queries], []
    vectors, warnings = _vectors(searched, model, progress, timeout)
    found = model.similarities(queries, list(vectors.values()))
    return [dict(zip(vectors, each, strict=True)) for each in found], warnings


def embed_ahead(workspace: Workspace, progress: Progress = silently) -> list[str]:
    """For someone who searches by meaning, embed the entries that have no vector yet. Returns warnings."""
    config = workspace.config
    if not (config.semantic or os.path.exists(os.path.join(config.folders.cache, VECTORS_FILE))):
        return []
    try:
        # One `--semantic` long ago is no reason to reach the network tonight.
        model = load_model(config, may_download=config.semantic)
        with open_view(workspace, everything=True, progress=progress) as view:
            return view.attempt(lambda: _vectors(SearchedFiles(view), model, progress, _MOST_SECONDS_AHEAD)[1])
    except MemsearchError as error:
        return [f"nothing was embedded ahead: {error}"] if config.semantic else []


def _vectors(
    searched: SearchedFiles, model: "Encoder", progress: Progress, timeout: float | None
) -> tuple[dict[int, bytes], list[str]]:
    """By row number. New ones are saved as they come, so that a run that ends early is not wasted."""
    from memsearch.index.vectors import VectorCache

    deadline = math.inf if timeout is None else time.monotonic() + timeout
    rows = searched.admitted(rows_of_files(searched.connection, searched.sources))
    keys = [_key(row) for row in rows]
    with closing(VectorCache(searched.view.workspace.folders, f"{_VERSION}:{model.key}")) as cache:
        vectors = cache.read(set(keys))
        # In the order of the files, so the current project comes first.
        if missing := {key: row for key, row in zip(keys, rows, strict=True) if key not in vectors}:
            waiting = iter(progress(list(missing), "Embedding"))
            while time.monotonic() < deadline and (batch := list(islice(waiting, _SAVED_EVERY))):
                new = dict(zip(batch, model.to_bytes([_passage(missing[key]) for key in batch]), strict=True))
                cache.write(new)
                vectors |= new
            cache.prune(all_fingerprints(searched.connection))
    found = {row.number: vectors[key] for row, key in zip(rows, keys, strict=True) if key in vectors}
    late = f"{len(rows) - len(found):,} of {len(rows):,} entries are not embedded yet, and match by words alone"
    return found, [f"{late}; the next search by meaning, or dream, embeds more"] if len(found) < len(rows) else []


def _key(row: Row) -> str:
    return f"{row.fingerprint}:{zlib.crc32(_topic(row).encode('utf-8', 'replace')):x}"


def _topic(row: Row) -> str:
    """A bullet often makes sense only under its headings, and a fact file's description sums it up."""
    summary = [value for name, value in row.fields if name == "description"] if row.shape == "fact" else []
    return " > ".join([*row.headings[-2:], *summary])


def _passage(row: Row) -> str:
    return ": ".join(filter(None, (_topic(row), prose(row.text))))
