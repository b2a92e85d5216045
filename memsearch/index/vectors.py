"""The vectors of entries, in a file of their own, so that they outlast a rebuild of the index."""

import json
import os
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import suppress

from sqlite_utils import Database

from memsearch.config import Folders
from memsearch.index.database import VECTORS_FILE, is_damage, open_private

_LISTED = "(SELECT value FROM json_each(?))"


class VectorCache:
    """One model's vectors. No answer depends on it: when it cannot be used, entries are embedded each time."""

    def __init__(self, folders: Folders, model: str) -> None:
        self._folders, self._model = folders, model
        # A second try, because the first removes a damaged file.
        self._database = self._open() or self._open() or Database(memory=True, execute_plugins=False)
        self._table = self._database.table("vectors")

    def close(self) -> None:
        self._database.close()

    def read(self, keys: Collection[str]) -> dict[str, bytes]:
        try:
            rows = self._table.rows_where(f"model = ? AND key IN {_LISTED}", (self._model, json.dumps(list(keys))))
            return {row["key"]: row["vector"] for row in rows}
        except sqlite3.Error as error:
            self._give_up(self._database, error)
            return {}

    def write(self, vectors: Mapping[str, bytes]) -> None:
        rows = ({"model": self._model, "key": key, "vector": vector} for key, vector in vectors.items())
        with suppress(sqlite3.Error):
            self._table.insert_all(rows, pk=("model", "key"), replace=True)

    def prune(self, fingerprints: list[str]) -> None:
        """Once most vectors are of other models or of entries that are gone, drop those. Keys are `fingerprint:...`."""
        with suppress(sqlite3.Error):
            if self._table.count > 2 * len(fingerprints):
                unused = f"model != ? OR substr(key, 1, instr(key, ':') - 1) NOT IN {_LISTED}"
                self._table.delete_where(unused, (self._model, json.dumps(fingerprints)))

    def _open(self) -> Database | None:
        database = None
        try:
            database = Database(open_private(self._folders, VECTORS_FILE), execute_plugins=False)
            database.table_names()
        except (OSError, sqlite3.Error) as error:
            self._give_up(database, error)
            return None
        return database

    def _give_up(self, database: Database | None, error: Exception) -> None:
        if database:
            database.close()
        if is_damage(error):
            with suppress(OSError):
                os.remove(os.path.join(self._folders.cache, VECTORS_FILE))
