"""The index's tables. There are no migrations: an index of another version is rebuilt.

This is plain SQL because a query or a hook may be the first to need an index, and importing sqlite-utils takes as
long as four whole queries.
"""

import sqlite3

from memsearch.index.rows import STANDING_OUT, Row

_SCHEMA = f"""
-- With AUTOINCREMENT, a reader never takes a new file's rows for those of a file that was just removed.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, folder BLOB NOT NULL, path BLOB NOT NULL UNIQUE, stamp INTEGER,
    split TEXT, entries INTEGER, words INTEGER, imports TEXT, problems TEXT, digest BLOB
);
CREATE INDEX files_by_folder ON files (folder);
CREATE TABLE listings (summary INTEGER PRIMARY KEY, files TEXT);

CREATE TABLE entries (number INTEGER PRIMARY KEY, {", ".join(Row._fields[1:])});
CREATE INDEX entries_by_link ON entries (link) WHERE link IS NOT NULL;
CREATE INDEX private_entries ON entries (private) WHERE private;
CREATE INDEX standing_out ON entries (seen) WHERE {STANDING_OUT};

-- The columns hold `text.words` and `Row.lookup_words`, which the ascii tokenizer only splits at spaces.
CREATE VIRTUAL TABLE postings USING fts5(title, context, body, keys, tokenize=ascii, detail=column, columnsize=0);

CREATE TABLE vocabulary (word TEXT PRIMARY KEY, stem TEXT) WITHOUT ROWID;
CREATE INDEX vocabulary_by_stem ON vocabulary (stem);

CREATE TABLE watched (place TEXT PRIMARY KEY, since INTEGER) WITHOUT ROWID
"""


def create_tables(connection: sqlite3.Connection) -> None:
    # `executescript` would commit the caller's transaction.
    for statement in _SCHEMA.split(";"):
        connection.execute(statement)
