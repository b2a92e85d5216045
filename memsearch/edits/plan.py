"""What a run will write, or wrote: steps for people, and exact bytes for the disk."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memsearch.errors import FileError, Problem
from memsearch.text.decoding import LINE_ENDING, DecodedText, decode

# The command of the runs that hooks make unasked. A bare `undo` passes over them.
AUTOMATIC_CHECKPOINT = "auto-checkpoint"


class Step(NamedTuple):
    """One all-or-nothing edit. `key` is the same whenever the same edit is planned again."""

    key: str
    reason: str
    paths: tuple[str, ...]


class Skip(NamedTuple):
    """A step left undone.

    The problem's code is "audience" (see that module), "refused" (not safe), "changed" (by someone else) or "failed".
    """

    key: str
    problem: Problem


class Piece(NamedTuple):
    """Whole lines of a file, before and after. `key` names the step that changes them, and is None if none does."""

    old: bytes
    new: bytes
    key: str | None = None

    @classmethod
    def kept(cls, data: bytes) -> "Piece":
        return cls(data, data)


@dataclass(frozen=True)
class Change:
    """All that a run does to one file. `path` has its symlinks resolved."""

    path: str
    pieces: tuple[Piece, ...]
    creates: bool = False
    deletes: bool = False
    mode: int | None = None
    """The permissions of a file that is created or deleted."""
    header: int = 0
    """How many bytes of a created file are its header, which an undo leaves above lines added since."""
    modified: int | None = None
    """The time to give the file, in nanoseconds, if it is not to look new."""
    rebase: "Callable[[], Change] | None" = field(default=None, compare=False, repr=False)
    """For a change that only appends: plan it again for the file as it is now, or raise `ChangedError`."""

    @property
    def before(self) -> bytes:
        return b"".join(piece.old for piece in self.pieces)

    @property
    def after(self) -> bytes:
        return b"".join(piece.new for piece in self.pieces)

    @property
    def only_adds(self) -> bool:
        return not self.deletes and self.after.startswith(self.before)

    @property
    def edited(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.key]


@dataclass(frozen=True)
class Plan:
    command: str
    steps: tuple[Step, ...] = ()
    changes: tuple[Change, ...] = ()
    refused: tuple[Skip, ...] = ()
    undoes: str | None = None
    """The run that this plan reverses."""
    purged: bool = False
    """Whether text is withheld from its record in the journal, so that it cannot be undone."""
    spare_folders: tuple[str, ...] = ()
    """Folders that go if it leaves them empty."""
    last_copies: tuple[str, ...] = ()
    """The fingerprints of the entries that it archives, and whose words no other file has."""

    @property
    def paths(self) -> set[str]:
        return {path for step in self.steps for path in step.paths}

    def raise_if_refused(self) -> None:
        if self.refused:
            raise FileError(self.refused[0].problem)

    def tied_changes(self) -> list[list[Change]]:
        """The groups of changes that steps tie together, in the order of writing: text arrives before it leaves."""
        groups = {change.path: [change] for change in self.changes}
        for step in self.steps:
            tied = {id(groups[path]): groups[path] for path in step.paths if path in groups}
            largest, *others = sorted(tied.values(), key=len, reverse=True) or [[]]
            for group in others:
                largest += group
                groups.update((change.path, largest) for change in group)
        distinct = {id(group): group for group in groups.values()}
        return [
            sorted(group, key=lambda c: (not c.only_adds, c.deletes, len(c.before) - len(c.after), c.path))
            for group in distinct.values()
        ]


class Outcome(NamedTuple):
    """`run` is None when nothing was written. `skipped` includes the steps that the plan had already refused."""

    run: str | None
    skipped: tuple[Skip, ...] = ()
    warnings: tuple[Problem, ...] = ()
    written: frozenset[str] = frozenset()
    """The keys of the steps that were done, or in a dry run would be."""

    def raise_if_skipped(self) -> None:
        if self.skipped:
            raise FileError(self.skipped[0].problem)


class Codec(NamedTuple):
    """A file's encoding, which cuts its bytes into the lines that `decode` gives. `newline` ends new lines."""

    encoding: str
    bom: bytes
    newline: bytes

    @classmethod
    def of(cls, content: DecodedText | bytes) -> "Codec":
        text = decode(content) if isinstance(content, bytes) else content
        return cls(text.encoding, text.bom, text.newline.encode(text.encoding))

    @property
    def endings(self) -> tuple[bytes, ...]:
        return tuple(ending.encode(self.encoding) for ending in ("\r\n", "\r", "\n"))

    def split(self, data: bytes) -> list[bytes]:
        """Lines with their endings. `data` starts at the start of a line, after any byte order mark."""
        endings = self.endings
        width = len(endings[-1])
        if width == 1:
            return data.splitlines(keepends=True)
        return re.findall(b"(?s)(?:.{%d})*?(?:%b)|.+" % (width, b"|".join(endings)), data)

    def lines(self, content: bytes) -> list[bytes]:
        """The lines of a whole file."""
        return self.split(content.removeprefix(self.bom))

    def ending(self, line: bytes) -> bytes:
        return next((ending for ending in self.endings if line.endswith(ending)), b"")

    def bare(self, line: bytes) -> bytes:
        return line.removesuffix(self.ending(line))

    def ended(self, data: bytes) -> bytes:
        """The data with its last line ended, so that more can follow."""
        return data if data in (b"", self.bom) or self.ending(data) else data + self.newline


def text_lines(text: str) -> list[str]:
    lines = LINE_ENDING.split(text)
    return lines if lines[-1] else lines[:-1]


def decoded_pieces(
    change: Change, convert: Callable[[str], str] = str
) -> Iterator[tuple[list[str], list[str], str | None]]:
    """Each piece's old and new lines. `convert` sees the whole file, and must keep its line breaks."""

    def side(parts: list[bytes]) -> Iterator[list[str]]:
        text = decode(b"".join(parts))
        codec, lines, position = Codec.of(text), convert("\n".join(text.lines)).split("\n"), 0
        for part in parts:
            count = len(codec.split(part) if position else codec.lines(part))
            yield lines[position : position + count]
            position += count

    olds, news = side([piece.old for piece in change.pieces]), side([piece.new for piece in change.pieces])
    return zip(olds, news, (piece.key for piece in change.pieces), strict=True)
