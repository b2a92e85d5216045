"""Find out whether another program has a file open for writing, as its later lines would miss a replaced file.

Linux tells through a lease, and other Unix systems through `lsof`. Windows refuses to replace an open file.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import BinaryIO

from memsearch.paths import read_small_file

HELD_OPEN = "another program has it open for writing"

_PATIENCE_SECONDS = 1.0
_LSOF_SECONDS = 20
_LSOF_PATHS = 500
# Some of these deny a lease even on a file that nobody has open.
_SHARED_DISKS = frozenset({"nfs", "nfs4", "cifs", "smb3", "9p"})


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
    program = shutil.which("lsof") or shutil.which("/usr/sbin/lsof")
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
