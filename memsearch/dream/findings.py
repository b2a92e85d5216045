"""A group of entries that share one outcome, with its id and its reason."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from memsearch.dream.memos import Memo
from memsearch.parsing.entry import digest
from memsearch.reports import Group

ReportList = Literal["merged", "review", "conflicts", "archived", "retained"]


class Finding(NamedTuple):
    """`outcome` names the list of the report that it belongs in."""

    outcome: ReportList
    id: str
    reason: str
    memos: tuple[Memo, ...]
    rank: float = 1.0
    former_ids: tuple[str, ...] = ()
    """What release 5d24cd6 called it."""

    @property
    def is_open(self) -> bool:
        return self.outcome in ("review", "conflicts")

    @property
    def is_report_only(self) -> bool:
        return all(memo.locked for memo in self.memos)

    @property
    def is_from_sessions(self) -> bool:
        return self.memos[0].source.is_session_file

    @property
    def originals(self) -> list[Memo]:
        return [original for memo in self.memos for original in memo.originals]

    def group(self) -> Group:
        """An entry that the same run merges is shown as the entries that it was made from."""
        return Group(id=self.id, reason=self.reason, entries=tuple(memo.located.public() for memo in self.originals))


def group_id(keys: Iterable[str]) -> str:
    return f"m{digest(*sorted(keys), length=11)}"


def former_id(place: str, keys: Iterable[str]) -> str:
    """`place` is the path of the store, or the key of the project."""
    return f"m{digest(place, length=3)}{digest(*sorted(keys), length=8)}"


def former_ids(memos: Sequence[Memo], *more_keys: str) -> tuple[str, ...]:
    by_place = zip(*(memo.former_keys() for memo in memos), strict=False)
    return tuple(former_id(named[0][0], [*(key for _, key in named), *more_keys]) for named in by_place)


def best_first(findings: Iterable[Finding]) -> list[Finding]:
    """The closest first. Those that a person would have to mend by hand come last."""
    return sorted(findings, key=lambda found: (found.is_report_only, -found.rank, found.id))
