"""Small, careful operations on files."""

import errno
import os
import stat
import sys
import time
from contextlib import suppress
from typing import BinaryIO

from memsearch.errors import cause

_BINARY = getattr(os, "O_BINARY", 0)
_NO_LINKS = frozenset({errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP})
# Windows renames no file that is open, and virus scanners open each new one for a moment.
_RENAME_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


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
    # A read-only disk would refuse even to unlink a name that is not there.
    if os.path.lexists(path):
        os.unlink(path)


def rename(source: str, target: str) -> None:
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def link(source: str, target: str) -> bool:
    """False on a disk that has no hard links."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno in _NO_LINKS:
            return False
        raise
    return True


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


def mode_of(path: str) -> int | None:
    try:
        return stat.S_IMODE(os.stat(path).st_mode)
    except OSError:
        return None
