"""How near in meaning each entry is to a query."""

import json
import zlib
from collections.abc import Mapping
from contextlib import closing
from itertools import islice

from memsearch.config import Config
from memsearch.index.rows import Row, all_fingerprints, count_rows, rows_of_files
from memsearch.progress import Progress, silently
from memsearch.search.reach import Reach
from memsearch.search.snippets import prose
from memsearch.semantic.encoder import Encoder, load_encoder
from memsearch.semantic.vectors import VectorCache, packed, unpacked

_SAVED_EVERY = 64
_COMPARED_AT_ONCE = 4096


def similarities(reach: Reach, query: str, config: Config, progress: Progress = silently) -> dict[int, float]:
    """By row number: 0 for unrelated text, 1 for the same. They count for as much of the query as the model knows."""
    encoder = load_encoder(config)
    familiarity = encoder.familiarity(query)
    if not familiarity:
        return {}
    rows = reach.admitted(rows_of_files(reach.connection, reach.sources))
    keys = [_key(row) for row in rows]
    with closing(VectorCache(config.folders, encoder.key)) as cache:
        vectors = cache.read(set(keys))
        if missing := {key: _passage(row) for key, row in zip(keys, rows, strict=True) if key not in vectors}:
            vectors |= _embed(encoder, missing, cache, progress)
            cache.prune(count_rows(reach.connection), all_fingerprints(reach.connection))

    asked = encoder.encode_query(query)
    found: list[float] = []
    for start in range(0, len(keys), _COMPARED_AT_ONCE):
        cosines = unpacked([vectors[key] for key in keys[start : start + _COMPARED_AT_ONCE]]) @ asked
        found += (familiarity * ((cosines - encoder.chance) / (1 - encoder.chance)).clip(0, 1)).tolist()
    return {row.number: similarity for row, similarity in zip(rows, found, strict=True)}


def _embed(encoder: Encoder, passages: Mapping[str, str], cache: VectorCache, progress: Progress) -> dict[str, bytes]:
    """Saved as it goes, so that an interrupted first run is not wasted."""
    vectors: dict[str, bytes] = {}
    waiting = iter(progress(sorted(passages, key=lambda key: -len(passages[key])), "Embedding"))
    while batch := list(islice(waiting, _SAVED_EVERY)):
        new = dict(zip(batch, map(packed, encoder.encode([passages[key] for key in batch])), strict=True))
        cache.write(new)
        vectors |= new
    return vectors


def _key(row: Row) -> str:
    return f"{row.fingerprint}:{zlib.crc32(_topic(row).encode('utf-8', 'replace')):x}"


def _topic(row: Row) -> str:
    """A bullet often makes sense only under its headings, and a fact file's description sums it up."""
    details = json.loads(row.details)
    summary = [value for name, value in details.get("fields", ()) if name == "description"]
    return " > ".join([*details.get("headings", ())[-2:], *summary])


def _passage(row: Row) -> str:
    return ": ".join(filter(None, (_topic(row), prose(row.text))))
