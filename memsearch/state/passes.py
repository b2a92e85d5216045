"""The state that only passes and edits need: what was read, written and refused, and how the last dream went."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, NamedTuple, Self

from memsearch.config import Folders
from memsearch.errors import MemsearchError, Problem
from memsearch.state import STALE_NOTES, WAITING, StoredPassage, Waiting
from memsearch.state.database import Table, damaged, database_path, transaction, vacuum
from memsearch.state.shapes import ShapeError, from_json, to_json
from memsearch.text.english import FUNCTION_WORDS
from memsearch.text.words import words

PURGED = "[purged]"
How = Literal["undone", "rejected"]


class Declined(NamedTuple):
    """The key of a step that the user refused."""

    key: str
    how: How


class Redirect(NamedTuple):
    id: str
    survivor: str


class PassRun(NamedTuple):
    """The latest run of a pass over one set of roots, with the options that decide what it finds."""

    task: str
    roots: tuple[str, ...]
    time: str
    target: str | None = None
    min_projects: int | None = None
    digests: dict[str, str] = {}  # noqa: RUF012
    """Of each file in reach when it ended."""


class Members(NamedTuple):
    """The keys of an operation's entries. An undo knows only its id, and they must stay apart in any later group."""

    operation: str
    by_path: bool
    """Keys by path still hold when a project's identity changes, as it does at its first commit."""
    keys: tuple[str, ...]


class WrittenOnce(NamedTuple):
    """A copy or a note that dream wrote. If it is gone, the user removed it."""

    key: str


class Promoted(NamedTuple):
    """An entry that was at some time promoted to this global file."""

    target: str
    fingerprint: str


class RejectedLesson(NamedTuple):
    """The entries of a rejected promotion, since a later run may group them in another way."""

    operation: str
    fingerprints: tuple[str, ...]


class Read(NamedTuple):
    """The entries that a model has read. `project` is a project's key, or empty for global memory."""

    task: str
    project: str
    fingerprints: tuple[str, ...]


class SheetRow(NamedTuple):
    """A sheet that was handed out to be answered later. `project` is the key of the one in which that was."""

    id: str
    task: str
    roots: tuple[str, ...]
    project: str
    entries: tuple[StoredPassage, ...]
    unread: tuple[str, ...] = ()
    """The fingerprints that its answer marks as read."""
    is_partial: bool = False


class JudgeCheck(NamedTuple):
    """What a judge got wrong on the built-in sheets."""

    judge: str
    mistakes: tuple[str, ...]


class NamedValue(NamedTuple):
    name: str
    value: Any


SINGLE_ROWS = Table("single_rows", NamedValue, "name")
DECLINED = Table("declined", Declined, "key")
REDIRECTS = Table("redirects", Redirect, "id")
PASSES = Table("passes", PassRun, "task", "roots")
MEMBERS = Table("members", Members, "operation", "by_path")
WRITTEN_ONCE = Table("written_once", WrittenOnce, "key")
PROMOTED = Table("promoted", Promoted, "target", "fingerprint")
REJECTED_LESSONS = Table("rejected_lessons", RejectedLesson, "operation")
READ = Table("read", Read, "task", "project")
SHEETS = Table("sheets", SheetRow, "id")
JUDGE_CHECKS = Table("judge_checks", JudgeCheck, "judge")


class SingleRow:
    """The base of a dataclass of which one instance is kept. Each of its fields needs a default."""

    _name: ClassVar[str]

    def __init_subclass__(cls, *, name: str) -> None:
        cls._name = name

    @classmethod
    def read(cls, folders: Folders) -> Self:
        stored: object = next((row.value for row in SINGLE_ROWS.rows(folders, name=cls._name)), {})
        try:
            return from_json(cls, stored)
        except ShapeError as error:
            raise damaged(database_path(folders), f"in {cls._name}, {error}") from error

    @classmethod
    @contextmanager
    def update(cls, folders: Folders) -> Iterator[Self]:
        """Yield the instance to change in place, and store it."""
        with transaction(folders):
            yield (instance := cls.read(folders))
            SINGLE_ROWS.put(folders, [NamedValue(cls._name, to_json(instance))])


@dataclass
class LastDream(SingleRow, name="dream"):
    """How the latest real dream went, since cron throws its output away. Times are ISO 8601, in UTC."""

    last_attempt: str | None = None
    last_success: str | None = None
    last_error: str | None = None
    run: str | None = None
    """The journalled run, or None if it changed nothing."""
    merged: int = 0
    outdated: int = 0
    archived: int = 0
    retained: int = 0
    moved: int = 0
    """Sections that left a MEMORY.md which was too long to load."""
    problems: tuple[Problem, ...] = ()
    """Every failure, such as a judge that is missing or a file that was refused."""


@dataclass
class Schedule(SingleRow, name="schedule"):
    """When `setup cron` scheduled the nightly run."""

    installed: str | None = None
    caught_up: str | None = None
    """When the end of a session last started a run that was missed."""


def remember_redirects(folders: Folders, redirects: Mapping[str, str]) -> None:
    """Where the id of each merged or moved entry leads, for `show` to follow."""
    REDIRECTS.put(folders, map(Redirect._make, redirects.items()))


def erase(folders: Folders, fingerprints: Collection[str], texts: Iterable[str], ids: Collection[str] = ()) -> None:
    """Drop each row that is about one of these entries or holds one of these texts, and leave no trace in the file.

    Call it outside any transaction. Refusals stay, since they hold digests only.
    """
    purged = [folded for folded in map(_folded, texts) if folded]

    def must_go(passages: Iterable[StoredPassage], *written: str | None) -> bool:
        quotes = [_folded(passage.quote) for passage in passages if passage.quote.strip()]
        held = [*quotes, *(_folded(text) for text in written if text)]
        is_about = any(passage.fingerprint in fingerprints or passage.id in ids for passage in passages)
        quotes_a_part = any(quote in text for quote in quotes for text in purged)
        return is_about or quotes_a_part or any(text in holder for text in purged for holder in held)

    def blanked(item: Waiting) -> Waiting:
        quotes = (passage.quote for passage in item.passages)
        if item.author != "rules" and may_retell(f"{item.reason} {item.title} {item.text}", purged, quotes):
            return item._replace(reason=PURGED, title="", text="")
        return item

    with transaction(folders):
        items = (i for i in WAITING.rows(folders) if not must_go(i.passages, i.reason, i.title, i.text, i.note))
        WAITING.replace(folders, list(map(blanked, items)))
        SHEETS.delete(folders, [sheet.id for sheet in SHEETS.rows(folders) if must_go(sheet.entries)])
        notes = STALE_NOTES.rows(folders)
        STALE_NOTES.delete(folders, [note.id for note in notes if note.id in ids or must_go((), note.text)])
    vacuum(folders)


def may_retell(written: str, purged: Iterable[str], own: Iterable[str]) -> bool:
    """Whether a model's wording has a word of the purged texts that the passages which it is about do not have.

    A model reads a whole sheet, so what it says of one entry may draw on any other.
    """
    shared = set(words(written)).intersection(words(" ".join(purged))) - FUNCTION_WORDS
    telling = {word for word in shared if len(word.encode()) >= 4}
    return bool(telling and telling.difference(words(" ".join(own))))


@contextmanager
def attempt(folders: Folders) -> Iterator[LastDream]:
    """Record a pass, which fills in what it did. It failed if it raises, or sets `last_error`."""
    with LastDream.update(folders) as record:
        began = LastDream(last_attempt=_now(), last_success=record.last_success)
        vars(record).update(vars(began), last_error="it did not finish")
    try:
        yield began
    except MemsearchError as error:
        # The disk that failed the pass may fail this too, and the first error is the one to show.
        with suppress(MemsearchError), LastDream.update(folders) as record:
            record.last_error = str(error)
        raise
    with LastDream.update(folders) as record:
        vars(record).update(vars(began), last_success=began.last_success if began.last_error else _now())


def declined(folders: Folders) -> dict[str, How]:
    """The steps that the user undid or rejected, by key. A pass leaves them out, so nobody has to say no twice."""
    return dict(DECLINED.rows(folders))


def decline(folders: Folders, keys: Iterable[str], how: How = "rejected") -> None:
    DECLINED.put(folders, (Declined(key, how) for key in keys))


def allow(folders: Folders, keys: Iterable[str]) -> None:
    DECLINED.delete(folders, keys)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
