"""Write one change to its file, while agents that know nothing of our lock may be appending to it.

A rewritten file is swapped in by a rename. The old one keeps a hidden second name until the run ends, so that bytes
which an agent appends to it at the last moment can be carried over, even after a crash.
"""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from memsearch.edits.lines import Codec
from memsearch.edits.plan import Change, Piece
from memsearch.errors import Problem
from memsearch.parsing.entry import digest

_BINARY = getattr(os, "O_BINARY", 0)
_PATIENCE_SECONDS = 1.0


class ChangedError(Exception):
    """Someone else is at the file, so it was left alone."""


def hidden_name(path: str, role: str) -> str:
    """Beside the file, and in no form that an agent loads."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".memsearch-{digest(name)}.{role}")


def content_of(path: str) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ChangedError("it is no longer a regular file")
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def discard(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def sync_folder(folder: str) -> None:
    """Make a rename outlast a power cut, on the systems that allow it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_new(path: str, data: bytes, mode: int) -> None:
    """A file that did not exist, whole and on disk, or else no file."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
    try:
        with open(descriptor, "wb", buffering=0) as file:
            _write_all(file, data)
            os.fsync(descriptor)
    except OSError:
        discard(path)
        raise


def append(path: str, data: bytes) -> int:
    """Returns where the data landed. If the disk fills up, half a line is not left behind."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | _BINARY)
    with open(descriptor, "wb", buffering=0) as file:
        written = os.write(descriptor, data)
        start = file.tell() - written
        try:
            _write_all(file, data[written:])
            os.fsync(descriptor)
        except OSError:
            if os.fstat(descriptor).st_size == file.tell() <= start + len(data):
                os.ftruncate(descriptor, start)
            raise
    return start


def _write_all(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[os.write(file.fileno(), data) :]


def write_change(change: Change) -> Change:
    """Returns the change as it was made, which differs only when an append landed after someone else's."""
    path, before = change.path, change.before
    if change.creates:
        _create(change)
    elif change.only_adds:
        addition = change.after[len(before) :]
        start = append(path, addition)
        if start != len(before):
            return Change(path, (Piece.kept((content_of(path) or b"")[:start]), *_added_pieces(change)))
        return change
    elif change.deletes:
        _expect(path, before)
        os.replace(path, hidden_name(path, "old"))
    elif os.stat(path).st_nlink > 1 or not _swap(change):
        _overwrite(change)
    sync_folder(os.path.dirname(path))
    return change


def _added_pieces(change: Change) -> Iterator[Piece]:
    return (Piece(b"", piece.new[len(piece.old) :], piece.key) for piece in change.pieces if piece.key)


def _expect(path: str, content: bytes) -> None:
    if not _await_writers(path):
        raise ChangedError("another program has it open for writing")
    if content_of(path) != content:
        raise ChangedError("it changed since it was read")


def _create(change: Change) -> None:
    path, staged = change.path, hidden_name(change.path, "new")
    mode = 0o666 if change.mode is None else change.mode
    os.makedirs(os.path.dirname(path), exist_ok=True)
    discard(staged)
    write_new(staged, change.after, mode)
    try:
        if change.mode is not None:
            with suppress(OSError):
                os.chmod(staged, mode)
        try:
            # Unlike a rename, a link never replaces a file that has appeared meanwhile.
            os.link(staged, path)
        except OSError:
            write_new(path, change.after, mode)
    except FileExistsError as error:
        raise ChangedError("someone else has just created it") from error
    finally:
        discard(staged)


def _swap(change: Change) -> bool:
    """False if a new file cannot stand in for this one: it has another owner, or the folder allows no links."""
    path, staged, old = change.path, hidden_name(change.path, "new"), hidden_name(change.path, "old")
    discard(staged)
    try:
        try:
            write_new(staged, change.after, 0o600)
            _copy_attributes(path, staged)
        except PermissionError:
            return False
        try:
            os.link(path, old)
        except FileExistsError:
            raise
        except OSError:
            return False
        try:
            _expect(path, change.before)
            os.replace(staged, path)
        except (OSError, ChangedError):
            discard(old)
            raise
    finally:
        discard(staged)
    return True


def _copy_attributes(source: str, copy: str) -> None:
    wanted, given = os.stat(source), os.stat(copy)
    if sys.platform != "win32" and (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        os.chown(copy, wanted.st_uid, wanted.st_gid)
    shutil.copystat(source, copy)
    os.utime(copy)


def _overwrite(change: Change) -> None:
    """In place, so that the file's other names see the edit. `recovery` mends a write that a crash cut short."""
    before, after = change.before, change.after
    with open(change.path, "r+b", buffering=0) as file, _alone_with(file) as alone:
        if not alone:
            raise ChangedError("another program has it open")
        if file.read() != before:
            raise ChangedError("it changed since it was read")
        try:
            # Growing first means that a full disk stops the edit before any text is overwritten.
            _write_all(file, after[len(before) :])
        except OSError:
            os.ftruncate(file.fileno(), len(before))
            raise
        file.seek(0)
        _write_all(file, after[: len(before)])
        file.seek(max(len(before), len(after)))
        late = file.read()
        if len(after) < len(before):
            file.seek(len(after))
            _write_all(file, late)
            os.ftruncate(file.fileno(), len(after) + len(late))
        os.fsync(file.fileno())


@contextmanager
def _alone_with(file: BinaryIO) -> Iterator[bool]:
    """Whether other writers have closed the file. On Linux a lease tells, and holds new ones back meanwhile.

    Where there is no way to know, the answer is yes.
    """
    if sys.platform != "linux":
        yield True
        return
    import fcntl
    import signal

    deadline = time.monotonic() + _PATIENCE_SECONDS
    alone = True
    while True:
        try:
            # The holder of a lease is signalled when another program opens the file, and the default signal kills.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK if file.writable() else fcntl.F_RDLCK)
        except BlockingIOError:
            if alone := time.monotonic() < deadline:
                time.sleep(0.002)
                continue
        except OSError:
            pass
        break
    yield alone


def _await_writers(path: str) -> bool:
    with open(path, "rb") as file, _alone_with(file) as alone:
        return alone


@dataclass
class Replaced:
    """The old version of a file that was swapped or deleted. `known` is as much of it as is accounted for."""

    path: str
    known: bytes
    deleted: bool = False

    def carry(self) -> None:
        """Bring over what was appended to the old version since the last call."""
        old = content_of(hidden_name(self.path, "old"))
        if old is None or old == self.known or not old.startswith(self.known):
            return
        current = content_of(self.path)
        late = old if self.deleted else old[len(self.known) :]
        if current is None:
            write_new(self.path, late, stat.S_IMODE(os.stat(hidden_name(self.path, "old")).st_mode))
        else:
            codec = Codec.of(current or old)
            glued = codec.ending(self.known) and codec.ended(current) != current
            append(self.path, codec.newline + late if glued else late)
        self.known, self.deleted = old, False

    def release(self) -> Problem | None:
        """Carry the last bytes over and drop the old version, unless it holds something that cannot be carried."""
        old = hidden_name(self.path, "old")
        if not os.path.lexists(old):
            return None
        closed = _await_writers(old)
        self.carry()
        if closed and (content_of(old) or b"").startswith(self.known):
            discard(old)
            return None
        saved = f"{self.path}.{time.strftime('%Y%m%d-%H%M%S')}.conflict"
        os.replace(old, saved)
        return Problem("conflict", self.path, f"another program wrote to it during the edit; its version is {saved}")
