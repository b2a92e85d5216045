"""Entries as callers see them: located, labelled, and with credentials masked."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The smallest piece of memory that stands alone. `text` is lines `line` to `end_line` of `path`, from 1."""

    id: str
    path: str
    line: int
    end_line: int
    title: str
    text: str
    kind: str
    scope: str
    project: str | None
    date: str | None
    headings: tuple[str, ...] = ()
    fields: tuple[tuple[str, str], ...] = ()
    tags: tuple[str, ...] = ()
    status: str | None = None
    agent: str | None = None
    seen: int = 1
    archived: bool = False
    stale: str | None = None
    """What the last dream found out of date in it. Only a search, a list and `show` fill it in."""
    outdated: str | None = None
    """The note on a passage of it that is no longer true, whether or not its file could be edited to hold that."""
    see_also: tuple[str, ...] = ()
    """The ids of the entries that replace it or disagree with it. A search shows them with it."""


@dataclass(frozen=True, kw_only=True)
class Result(Entry):
    """An entry that answers a query. Scores compare within one query only."""

    score: float
    copies: tuple[Entry, ...] = ()
