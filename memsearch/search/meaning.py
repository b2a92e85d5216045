"""How near in meaning each entry is to a query."""

import math
import time
import zlib
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from memsearch.config import Config
from memsearch.errors import Progress
from memsearch.index.rows import Row, all_fingerprints, count_rows, rows_of_files
from memsearch.index.vectors import VectorCache
from memsearch.index.view import open_view
from memsearch.search.embedding import load_encoder
from memsearch.search.filters import Filters, SearchedFiles
from memsearch.search.snippets import prose
from memsearch.stores.workspace import Workspace

# Raise it with any change to the text that stands for an entry, or to how vectors are stored.
_VERSION = 2
_STORED_TYPE = "<f2"
_SAVED_EVERY = 128
_COMPARED_AT_ONCE = 4096


def similarities(
    searched: SearchedFiles, queries: Sequence[str], config: Config, progress: Progress, timeout: float | None
) -> tuple[list[dict[int, float]], list[str]]:
    """For each query, by row number, from 0 for unrelated text to 1 for the same; and any warnings.

    The model only knows English, so a similarity falls with the share of other words in the query.
    """
    encoder = load_encoder(config)
    familiarity = np.array([encoder.familiarity(query) for query in queries])
    if not familiarity.any():
        return [{} for _ in queries], []
    vectors, warnings = _vectors(searched, config, progress, timeout)
    asked = np.array([encoder.encode_query(query) for query in queries])
    found, stored = [np.empty((0, len(queries)))], list(vectors.values())
    for start in range(0, len(stored), _COMPARED_AT_ONCE):
        block = np.frombuffer(b"".join(stored[start : start + _COMPARED_AT_ONCE]), dtype=_STORED_TYPE)
        cosines = block.reshape(-1, asked.shape[1]).astype(np.float32) @ asked.T
        found.append(familiarity * ((cosines - encoder.chance) / (1 - encoder.chance)).clip(0, 1))
    return [dict(zip(vectors, each, strict=True)) for each in np.vstack(found).T.tolist()], warnings


def embed_all(workspace: Workspace, progress: Progress, timeout: float) -> list[str]:
    with open_view(workspace, everything=True, progress=progress) as view:
        return view.attempt(lambda: _vectors(SearchedFiles(view, Filters()), workspace.config, progress, timeout)[1])


def _vectors(
    searched: SearchedFiles, config: Config, progress: Progress, timeout: float | None
) -> tuple[dict[int, bytes], list[str]]:
    """By row number. New ones are saved as they come, so that a run that ends early is not wasted."""
    encoder, deadline = load_encoder(config), math.inf if timeout is None else time.monotonic() + timeout
    rows = searched.admitted(rows_of_files(searched.connection, searched.sources))
    keys = [_key(row) for row in rows]
    with closing(VectorCache(config.folders, f"{_VERSION}:{encoder.key}")) as cache:
        vectors = cache.read(set(keys))
        # In the order of the files, so the current project comes first.
        if missing := {key: row for key, row in zip(keys, rows, strict=True) if key not in vectors}:
            waiting = iter(progress(list(missing), "Embedding"))
            while time.monotonic() < deadline and (batch := list(islice(waiting, _SAVED_EVERY))):
                encoded = encoder.encode([_passage(missing[key]) for key in batch]).astype(_STORED_TYPE)
                cache.write(new := {key: vector.tobytes() for key, vector in zip(batch, encoded, strict=True)})
                vectors |= new
            cache.prune(count_rows(searched.connection), all_fingerprints(searched.connection))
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
