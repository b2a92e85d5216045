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


@dataclass(frozen=True, kw_only=True)
class Group:
    """Entries that share one outcome, located as the files stood before the run. In a merge the survivor is first."""

    id: str
    reason: str
    entries: tuple[Entry, ...]


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    """Totals of the memory in reach, and how many files this sync added, updated and removed."""

    files: int
    entries: int
    added: int
    updated: int
    removed: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class JudgeSummary:
    """How many entries the judge read in this run, and how many wait. `may_act` is False if it failed its check."""

    name: str
    asked: int
    remaining: int
    may_act: bool

    def __str__(self) -> str:
        return f"Judge {self.name}: {self.asked:,} entries read, {self.remaining:,} remaining."


@dataclass(frozen=True, kw_only=True)
class DreamReport:
    """`run` names the journalled run, and is None when nothing was written."""

    run: str | None
    merged: tuple[Group, ...] = ()
    outdated: tuple[Group, ...] = ()
    review: tuple[Group, ...] = ()
    conflicts: tuple[Group, ...] = ()
    archived: tuple[Group, ...] = ()
    retained: tuple[Group, ...] = ()
    moved: tuple[Group, ...] = ()
    warnings: tuple[str, ...] = ()
    judge: JudgeSummary | None = None


@dataclass(frozen=True, kw_only=True)
class DistillReport:
    """`run` names the journalled run, and is None when nothing was written. `review` is ordered best first."""

    run: str | None
    target: str
    promoted: tuple[Group, ...] = ()
    review: tuple[Group, ...] = ()
    conflicts: tuple[Group, ...] = ()
    skills: tuple[Group, ...] = ()
    warnings: tuple[str, ...] = ()
    judge: JudgeSummary | None = None
