"""What memsearch remembers between runs, besides the journal: one SQLite database in the state folder.

    WAITING.rows(folders, op="outdated")
    with transaction(folders):
        WAITING.put(folders, rows)

The tables that queries and hooks read are here. Those that only the passes need are in `state.passes`.
"""

from memsearch.state.database import Table, database_path, transaction
from memsearch.state.shapes import ShapeError, from_json, to_json
from memsearch.state.tables import (
    REGISTRY,
    STALE_NOTES,
    WAITING,
    Checkout,
    Place,
    SingleRow,
    StaleNote,
    StoredPassage,
    Waiting,
)

__all__ = [
    "REGISTRY",
    "STALE_NOTES",
    "WAITING",
    "Checkout",
    "Place",
    "ShapeError",
    "SingleRow",
    "StaleNote",
    "StoredPassage",
    "Table",
    "Waiting",
    "database_path",
    "from_json",
    "to_json",
    "transaction",
]
