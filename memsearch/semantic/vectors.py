"""The cache of vectors. It is a file of its own, so that rebuilding the index embeds nothing again."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

import numpy as np

from memsearch.config import Folders
from memsearch.index.database import VECTORS_FILE, is_damage, writing
from memsearch.semantic.encoder import Vectors

# Raise it with any change to the table, or to the text that stands for an entry.
_VERSION = 1
_LOCK_WAIT_SECONDS = 2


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
