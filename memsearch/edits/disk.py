"""Small, careful operations on files."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from memsearch.errors import cause

_BINARY = getattr(os, "O_BINARY", 0)
_PATIENCE_SECONDS = 1.0


class ChangedError(Exception):
    """Someone else is at the file, so it was left alone."""

    def __init__(self, reason: str = "it changed since it was read") -> None:
        super().__init__(reason)


def explained(error: OSError | ChangedError, path: str) -> str:
    """The file and the cause. `path` stands in for an error that names no file."""
    return f"{error.filename or path}: {cause(error)}" if isinstance(error, OSError) else f"{path}: {error}"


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
            write_all(file, data)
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
            write_all(file, data[written:])
            os.fsync(descriptor)
        except OSError:
            if os.fstat(descriptor).st_size == file.tell() <= start + len(data):
                os.ftruncate(descriptor, start)
            raise
    return start


def write_all(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[os.write(file.fileno(), data) :]


@contextmanager
def alone_with(file: BinaryIO) -> Iterator[bool]:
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


def await_writers(path: str) -> bool:
    with open(path, "rb") as file, alone_with(file) as alone:
        return alone


def mode_of(path: str) -> int | None:
    try:
        return stat.S_IMODE(os.stat(path).st_mode)
    except OSError:
        return None
