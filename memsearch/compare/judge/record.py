"""What judges have said. It is state and not cache, because the user paid for it. No key depends on a path."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memsearch.compare.judge.protocol import Pair, Purpose, Ruling
from memsearch.config import Folders
from memsearch.parsing.entry import digest
from memsearch.state import Record
from memsearch.text.markup import MARK

_MOST_KEPT = 20_000


@dataclass
class JudgeRecord(Record, name="judge"):
    rulings: dict[str, Ruling] = field(default_factory=dict)
    """By `ruling_key`, the oldest first."""
    previewed: set[str] = field(default_factory=set)
    """The keys that a preview paid for, and that no real run has used yet."""
    mistakes: dict[str, list[str]] = field(default_factory=dict)
    """For each judge that took the exam, why it failed. Empty if it passed."""

    def add(self, rulings: Mapping[str, Ruling], *, is_preview: bool) -> None:
        self.rulings = dict([*self.rulings.items(), *rulings.items()][-_MOST_KEPT:])
        self.previewed = self.previewed.union(rulings if is_preview else ()).intersection(self.rulings)


def ruling_key(judge: str, purpose: Purpose, pair: Pair) -> str:
    """The same in either order, and whatever the wrapping or memsearch's own marks."""
    sides = sorted(digest(under, *MARK.sub("", text).split(), length=16) for text, under in pair)
    return digest(judge, purpose, *sides, length=24)


def erase_words(folders: Folders) -> None:
    """Keep each verdict, and drop all reasons and wordings: any of them may quote an entry that is being purged."""
    if JudgeRecord.read(folders).rulings:
        with JudgeRecord.update(folders) as record:
            record.rulings = {key: Ruling(ruling.verdict, ruling.sure) for key, ruling in record.rulings.items()}
