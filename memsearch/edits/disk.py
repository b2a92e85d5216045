"""Small, careful operations on files, and whether another program has one open for writing."""

import errno
import os
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import BinaryIO

from memsearch.config import find_program
from memsearch.errors import cause
from memsearch.paths import read_small_file

_BINARY = getattr(os, "O_BINARY", 0)
_NO_LINKS = frozenset({errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP})

HELD_OPEN = "another program has it open for writing"

_PATIENCE_SECONDS = 1.0
_LSOF_SECONDS = 20
_LSOF_PATHS = 500
# Some of these deny a lease even on a file that nobody has open.
_SHARED_DISKS = frozenset({"nfs", "nfs4", "cifs", "smb3", "9p"})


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


def modified_at(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


@contextmanager
def alone_with(file: BinaryIO) -> Iterator[bool]:
    """Wait briefly for other writers to close the file, and hold new ones back until it is closed.

    Yields False only when a lease shows that one is still there.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_lease_denied(file):
        if time.monotonic() > deadline:
            yield False
            return
        time.sleep(0.002)
    yield True


def await_writers(path: str) -> bool:
    with open(path, "rb") as file, alone_with(file) as alone:
        return alone


def held_open(paths: Sequence[str]) -> set[str]:
    """Those that `lsof` shows to have a writer, among the files for which no lease can tell."""
    inodes = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            if not _has_leases(status.st_dev):
                inodes[path] = status.st_ino
    asked = list(inodes)
    batches = (asked[start : start + _LSOF_PATHS] for start in range(0, len(asked), _LSOF_PATHS))
    written = {inode for batch in batches for inode in _written_inodes(batch)}
    return {path for path, inode in inodes.items() if inode in written}


def _is_lease_denied(file: BinaryIO) -> bool:
    if sys.platform == "linux" and _has_leases(os.fstat(file.fileno()).st_dev):
        import fcntl
        import signal

        try:
            # The holder of a lease is signalled when another program opens the file, and the default signal kills.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK if file.writable() else fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


@cache
def _has_leases(device: int) -> bool:
    if sys.platform == "linux":
        number = f"{os.major(device)}:{os.minor(device)}"
        mounts = (line.split(" ") for line in read_small_file("/proc/self/mountinfo").split("\n"))
        return _SHARED_DISKS.isdisjoint(row[row.index("-") + 1] for row in mounts if row[2:3] == [number])
    return False


def _written_inodes(paths: Sequence[str]) -> Iterator[int]:
    # On macOS, cron's PATH leaves out the folder that holds lsof.
    program = find_program("lsof") or find_program("/usr/sbin/lsof")
    if program is None:
        return
    try:
        command = [program, "-nPw", "-Fai", "--", *paths]
        listing = subprocess.run(command, capture_output=True, timeout=_LSOF_SECONDS, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return
    writes = False
    for field in listing.splitlines():
        if field.startswith(b"a"):
            writes = field in (b"aw", b"au")
        elif writes and field.startswith(b"i") and field[1:].isdigit():
            yield int(field[1:])
