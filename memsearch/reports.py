"""What `sync`, `dream` and `distill` give back."""

from dataclasses import dataclass

from memsearch.model import Entry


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
