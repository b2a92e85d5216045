"""The index's tables. There are no migrations: an index of another version is rebuilt."""

import sqlite3

from sqlite_utils import Database

from memsearch.index.rows import STANDING_OUT


def create_tables(connection: sqlite3.Connection) -> None:
    database = Database(connection, execute_plugins=False)
    # AUTOINCREMENT, so that a reader never takes a new file's rows for those of a file that was just removed.
    database.execute(
        """CREATE TABLE files (
            id INTEGER PRIMARY KEY AUTOINCREMENT, folder BLOB NOT NULL, path BLOB NOT NULL UNIQUE, stamp INTEGER,
            split TEXT, entries INTEGER, words INTEGER, imports TEXT, problems TEXT, digest BLOB
        )"""
    )
    database.table("files").create_index(["folder"])

    texts = (
        "id",
        "fingerprint",
        "kind",
        "date",
        "status",
        "title",
        "text",
        "advice",
        "shape",
        "heading_lines",
        "details",
    )
    numbers = ("number", "line", "end_line", "seen", "pinned")
    columns = dict.fromkeys(numbers, int) | {"link": bytes} | dict.fromkeys(texts, str)
    entries = database.table("entries").create(columns, pk="number")
    entries.create_index(["id"])
    entries.create_index(["fingerprint"])
    database.execute("CREATE INDEX entries_by_link ON entries (link) WHERE link IS NOT NULL")
    database.execute(f"CREATE INDEX standing_out ON entries (seen) WHERE {STANDING_OUT}")

    folds = database.table("folds").create({"number": int, "fingerprint": str}, pk=("number", "fingerprint"))
    folds.create_index(["fingerprint"])

    database.execute("CREATE TABLE vocabulary (word TEXT PRIMARY KEY, stem TEXT) WITHOUT ROWID")
    database.table("vocabulary").create_index(["stem"])

    # The columns hold the output of `text.words`, which the ascii tokenizer only splits at spaces.
    database.execute(
        "CREATE VIRTUAL TABLE postings USING fts5(title, context, body, tokenize=ascii, detail=column, columnsize=0)"
    )
