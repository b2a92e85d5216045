"""Every word that was ever indexed, with its stem. A word that has since left the files matches nothing."""

import json
import sqlite3
from collections.abc import Collection


def add_words(connection: sqlite3.Connection, words: Collection[str]) -> None:
    unknown = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM vocabulary)"
    new = [word for (word,) in connection.execute(unknown, (json.dumps(sorted(filter(str.isalpha, words))),))]
    connection.executemany("INSERT INTO vocabulary VALUES (?, ?)", zip(new, _stems(connection, new), strict=True))


def same_stem(connection: sqlite3.Connection, word: str) -> list[str]:
    known = connection.execute("SELECT stem FROM vocabulary WHERE word = ?", (word,)).fetchone()
    (stem,) = known or _stems(connection, [word])
    return [other for (other,) in connection.execute("SELECT word FROM vocabulary WHERE stem = ?", (stem,))]


def words_like(connection: sqlite3.Connection, word: str, edits: int) -> list[str]:
    """Those of about its length that start with either of its first two letters, or end as it does."""
    rows = connection.execute(
        "SELECT word FROM vocabulary WHERE length(word) BETWEEN ? AND ?"
        " AND (substr(word, 1, 1) IN (?, ?) OR substr(word, -3) = ?)",
        (len(word) - edits, len(word) + edits, word[0], word[1], word[-3:]),
    )
    return [other for (other,) in rows]


def _stems(connection: sqlite3.Connection, words: list[str]) -> list[str]:
    """By SQLite's own Porter stemmer, which costs nothing to import."""
    connection.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.stemmer USING fts5(a, tokenize='porter ascii', content='')"
    )
    connection.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.stems USING fts5vocab(temp, stemmer, instance)")
    connection.execute("INSERT INTO stemmer (rowid, a) VALUES (1, ?)", (" ".join(filter(str.isascii, words)),))
    stems = iter(connection.execute("SELECT term FROM stems ORDER BY offset").fetchall())
    connection.execute("INSERT INTO stemmer (stemmer) VALUES ('delete-all')")
    return [next(stems)[0] if word.isascii() else word for word in words]
