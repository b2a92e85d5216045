"""How near in meaning each entry is to a query, from a cache of vectors."""

import json
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from itertools import islice

import numpy as np

from memsearch.config import Config, Folders
from memsearch.index.database import VECTORS_FILE, is_damage, writing
from memsearch.index.rows import Row, all_fingerprints, count_rows, rows_of_files
from memsearch.progress import Progress, silently
from memsearch.search.filters import SearchedFiles
from memsearch.search.semantic.model import Encoder, Vectors, load_encoder
from memsearch.search.snippets import prose

# Raise it with any change to the table, or to the text that stands for an entry.
_VERSION = 1
_LOCK_WAIT_SECONDS = 2

_SAVED_EVERY = 64
_COMPARED_AT_ONCE = 4096


class VectorCache:
    """No answer depends on it. When it cannot be used, entries are embedded each time."""

    def __init__(self, folders: Folders, model: str) -> None:
        self._path, self._model = os.path.join(folders.cache, VECTORS_FILE), f"{_VERSION}:{model}"
        self._connection = self._open() or self._open() or _with_table(sqlite3.connect(":memory:"))

    def close(self) -> None:
        self._connection.close()

    def read(self, keys: Collection[str]) -> dict[str, bytes]:
        try:
            return dict(
                self._connection.execute(
                    "SELECT value, vector FROM json_each(?) CROSS JOIN vectors ON model = ? AND vectors.key = value",
                    (json.dumps(list(keys)), self._model),
                )
            )
        except sqlite3.Error as error:
            self._give_up(error)
            return {}

    def write(self, vectors: Mapping[str, bytes]) -> None:
        with suppress(sqlite3.Error), writing(self._connection, _LOCK_WAIT_SECONDS):
            rows = ((self._model, key, vector) for key, vector in vectors.items())
            self._connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def prune(self, entry_count: int, fingerprints: Iterable[str]) -> None:
        """Once most vectors are of entries that are gone, drop those. A key starts with its entry's fingerprint."""
        with suppress(sqlite3.Error), writing(self._connection, _LOCK_WAIT_SECONDS):
            if self._connection.execute("SELECT count(*) FROM vectors").fetchone()[0] > 2 * entry_count:
                self._connection.execute(
                    "DELETE FROM vectors WHERE model != ?"
                    " OR substr(key, 1, instr(key, ':') - 1) NOT IN (SELECT value FROM json_each(?))",
                    (self._model, json.dumps(list(fingerprints))),
                )

    def _open(self) -> sqlite3.Connection | None:
        try:
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)
        except (OSError, sqlite3.Error):
            return None
        try:
            return _with_table(self._connection)
        except sqlite3.Error as error:
            self._give_up(error)
            return None

    def _give_up(self, error: sqlite3.Error) -> None:
        self.close()
        if is_damage(error):
            with suppress(OSError):
                os.remove(self._path)


def packed(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpacked(vectors: list[bytes]) -> Vectors:
    return np.frombuffer(b"".join(vectors), dtype="<f2").reshape(len(vectors), -1).astype(np.float32)


def _with_table(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.isolation_level = None
    connection.execute("CREATE TABLE IF NOT EXISTS vectors (model, key, vector, PRIMARY KEY (model, key))")
    return connection


def similarities(
    searched: SearchedFiles, query: str, config: Config, progress: Progress = silently
) -> dict[int, float]:
    """By row number: 0 for unrelated text, 1 for the same. They count for as much of the query as the model knows."""
    encoder = load_encoder(config)
    familiarity = encoder.familiarity(query)
    if not familiarity:
        return {}
    rows = searched.admitted(rows_of_files(searched.connection, searched.sources))
    keys = [_key(row) for row in rows]
    with closing(VectorCache(config.folders, encoder.key)) as cache:
        vectors = cache.read(set(keys))
        if missing := {key: _passage(row) for key, row in zip(keys, rows, strict=True) if key not in vectors}:
            vectors |= _embed(encoder, missing, cache, progress)
            cache.prune(count_rows(searched.connection), all_fingerprints(searched.connection))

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
