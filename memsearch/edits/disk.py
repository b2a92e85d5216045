"""Write one change to its file, while agents that know nothing of our lock may be appending to it.

A rewritten file is swapped in by a rename. The old one keeps a hidden second name until the run ends, so that bytes
which an agent appends to it at the last moment can be carried over, even after a crash.
"""

import errno
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

from memsearch.config import find_program
from memsearch.edits.plan import Change, Codec, Piece
from memsearch.errors import Problem, cause
from memsearch.parsing.entry import digest
from memsearch.paths import names_in, read_small_file, rename
from memsearch.projects.repository import ignored_among, repository_root

_BINARY = getattr(os, "O_BINARY", 0)
_NO_LINKS = frozenset({errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP})

HELD_OPEN = "another program has it open for writing"

# An agent that had begun to open a file when it was swapped needs a moment to write and close it.
_GRACE_SECONDS = 0.05
# A file that keeps its age still moves on by the tick of the coarsest disks, so that programs notice the edit.
_TICK_NANOSECONDS = 2_000_000_000
_SET_ASIDE = ".conflict"
_PATIENCE_SECONDS = 1.0
_LSOF_SECONDS = 20
_LSOF_PATHS = 500
# Some of these deny a lease even on a file that nobody has open.
_SHARED_DISKS = frozenset({"nfs", "nfs4", "cifs", "smb3", "9p"})


class ChangedError(Exception):
    """Someone else is at the file, so it was left alone."""

    def __init__(self, reason: str = "it changed since it was read") -> None:
        super().__init__(reason)


def write_change(change: Change) -> Change:
    """Returns the change as it was made, which differs only when an append landed after someone else's.

    After a `ChangedError` the file is untouched. After an `OSError` it may be in any state that a crash could leave.
    """
    path, made = change.path, change
    _set_aside(path)
    try:
        if change.creates:
            _create(change)
        elif change.rebase:
            made = _append(change)
        elif change.deletes:
            _make_shelter(path)
            if _settled_content(path) != change.before:
                raise ChangedError
            rename(path, hidden_name(path, "old"))
        elif os.stat(path).st_nlink > 1 or not _swap(change):
            _overwrite(change)
    finally:
        drop_shelter(path)
    if made.modified is not None and not made.deletes:
        with suppress(OSError):
            os.utime(path, ns=(time.time_ns(), min(made.modified + _TICK_NANOSECONDS, time.time_ns())))
    sync_folder(os.path.dirname(path))
    return made


def mend(change: Change) -> None:
    """If the change was cut short in the middle of a write, make the file one whole version again."""
    before, after, current = change.before, change.after, content_of(change.path)
    if current is None or change.creates or change.deletes:
        return
    longer, shorter = (after, before) if len(after) > len(before) else (before, after)
    if change.only_adds and len(before) < len(current) < len(after) and after.startswith(current):
        os.truncate(change.path, len(before))
    elif len(current) >= len(longer) and not current.startswith(longer):
        versions = zip(current, longer, shorter.ljust(len(longer), b"\0"), strict=False)
        if all(byte in (one, other) for byte, one, other in versions):
            # No byte moves, so lines appended since are safe, and this can be cut short and done again.
            with open(change.path, "r+b", buffering=0) as file:
                write_all(file, longer)
                os.fsync(file.fileno())


@dataclass
class Replaced:
    """The old version of a file that was swapped or deleted. `known` is as much of it as is accounted for."""

    path: str
    known: bytes
    deleted: bool = False
    revived: bool = False

    def carry(self) -> None:
        """Bring over what was appended to the old version since the last call."""
        old = content_of(hidden_name(self.path, "old"))
        if old is None or old == self.known or not old.startswith(self.known):
            return
        current = content_of(self.path)
        late = old if self.deleted and not self.revived else old[len(self.known) :]
        if current is None:
            write_new(self.path, late, stat.S_IMODE(os.stat(hidden_name(self.path, "old")).st_mode))
        else:
            codec = Codec.of(current or old)
            glued = codec.ending(self.known) and codec.ended(current) != current
            append(self.path, codec.newline + late if glued else late)
        self.known, self.revived = old, self.deleted

    def release(self) -> Problem | None:
        """Carry the last bytes over and drop the old version, unless it holds something that cannot be carried."""
        old = hidden_name(self.path, "old")
        if not os.path.lexists(old):
            return None
        closed = _await_writers(old)
        self.carry()
        if not closed or not (content_of(old) or b"").startswith(self.known):
            message = f"another program wrote to it during the edit; its version is {_set_aside(self.path)}"
            return Problem("conflict", self.path, message)
        discard(old)
        drop_shelter(self.path)
        if self.revived:
            return Problem("changed", self.path, "kept after all, because text was appended while it was being deleted")
        return None


def release_all(replaced: Sequence[Replaced]) -> list[Problem]:
    if any(os.path.lexists(hidden_name(old.path, "old")) for old in replaced):
        time.sleep(_GRACE_SECONDS)
    return [problem for old in replaced if (problem := old.release())]


def replace_file(path: str, before: bytes | None, after: bytes | None, *, mode: int | None = None) -> list[Problem]:
    """For settings, and other files that stay out of the journal. None stands for no file."""
    change = Change(path, (Piece(before or b"", after or b""),), before is None, after is None, mode)
    tidy_beside(path)
    write_change(change)
    return release_all([Replaced(path, change.before, change.deletes)])


def tidy_beside(path: str) -> None:
    """Clear away what a killed `replace_file` left. The file itself is whole, or was meant to go."""
    path = os.path.realpath(path)
    discard(hidden_name(path, "new"))
    discard(hidden_name(path, "old"))
    drop_shelter(path)


def hidden_name(path: str, role: str) -> str:
    """Beside the file or in its shelter, and in no form that an agent loads."""
    stem = _hidden_stem(path)
    return os.path.join(stem, role) if _is_real_folder(stem) else f"{stem}.{role}"


def drop_shelter(path: str) -> None:
    """Remove the file's shelter, if it holds no version of the file."""
    if _is_real_folder(shelter := _hidden_stem(path)) and names_in(shelter) in ([], [".gitignore"]):
        discard(os.path.join(shelter, ".gitignore"))
        os.rmdir(shelter)


def _make_shelter(path: str) -> None:
    """A folder that ignores itself, for hidden versions that git would otherwise commit."""
    if _would_expose(path, hidden_name(path, "old"), hidden_name(path, "new")):
        drop_shelter(path)
        if os.path.lexists(shelter := _hidden_stem(path)):
            raise ChangedError(f"{shelter} is in the way")
        _make_ignored_folder(shelter)


def _would_expose(path: str, *copies: str) -> bool:
    """Whether git ignores the file but not these copies of it. So too if git cannot say."""
    if not (root := repository_root(os.path.dirname(path))):
        return False
    ignored = ignored_among(root, [path, *copies])
    return ignored is None or (path in ignored and not ignored.issuperset(copies))


def _make_ignored_folder(folder: str) -> None:
    os.mkdir(folder, 0o700)
    write_new(os.path.join(folder, ".gitignore"), b"*\n", 0o600)


def _hidden_stem(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".memsearch-{digest(name)}")


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def set_aside_in(folder: str) -> list[str]:
    """The old versions that were moved into view in this folder."""
    pattern = re.compile(rf"\.[0-9]{{19}}{re.escape(_SET_ASIDE)}\Z")
    paths = (os.path.join(folder, name) for name in names_in(folder) if pattern.search(name))
    copies = (os.path.join(path, os.path.basename(path)) if os.path.isdir(path) else path for path in paths)
    return [path for path in copies if os.path.realpath(path) == path]


def _set_aside(path: str) -> str | None:
    """Move an old version that nothing accounts for into view. One that is the file itself is just dropped."""
    old = hidden_name(path, "old")
    if not os.path.lexists(old):
        return None
    if os.path.exists(path) and os.path.samestat(os.lstat(old), os.stat(path)):
        discard(old)
        return None
    saved = f"{path}.{time.time_ns()}{_SET_ASIDE}"
    if _would_expose(path, saved):
        _make_ignored_folder(saved)
        saved = os.path.join(saved, os.path.basename(saved))
    rename(old, saved)
    drop_shelter(path)
    return saved


def _settled_content(path: str) -> bytes:
    if not _await_writers(path):
        raise ChangedError(HELD_OPEN)
    return content_of(path) or b""


def _append(change: Change) -> Change:
    path, before = change.path, change.before
    added = [Piece(b"", piece.new[len(piece.old) :], piece.key) for piece in change.edited]
    current = content_of(path)
    if current is None:
        raise ChangedError("it no longer exists")
    if current != before:
        codec = Codec.of(current)
        if codec.endings != Codec.of(change.after).endings:
            raise ChangedError
        added[0] = added[0]._replace(new=codec.ended(current)[len(current) :] + codec.newline + added[0].new)
    start = append(path, b"".join(piece.new for piece in added))
    if current == before and start == len(before):
        return change
    above, codec = (content_of(path) or b"")[:start], Codec.of(change.after)
    unended = b"" if codec.ended(above) == above else codec.lines(above)[-1]
    added[0] = added[0]._replace(old=unended, new=unended + added[0].new)
    return Change(path, (Piece.kept(above.removesuffix(unended)), *added))


def _create(change: Change) -> None:
    path, mode = change.path, 0o666 if change.mode is None else change.mode
    os.makedirs(os.path.dirname(path), exist_ok=True)
    discard(hidden_name(path, "new"))
    _make_shelter(path)
    staged = hidden_name(path, "new")
    write_new(staged, change.after, mode)
    try:
        if change.mode is not None:
            with suppress(OSError):
                os.chmod(staged, mode)
        # Unlike a rename, a link never replaces a file that has appeared meanwhile.
        if not _link(staged, path):
            if os.path.lexists(path):
                raise FileExistsError
            os.rename(staged, path)
    except FileExistsError as error:
        raise ChangedError("someone else has just created it") from error
    finally:
        discard(staged)


def _swap(change: Change) -> bool:
    """False if a new file cannot stand in for this one: it has another owner, or the folder allows no links."""
    path = change.path
    discard(hidden_name(path, "new"))
    try:
        _make_shelter(path)
    except PermissionError:
        return False
    staged, old = hidden_name(path, "new"), hidden_name(path, "old")
    try:
        try:
            write_new(staged, change.after, 0o600)
            _copy_attributes(path, staged)
        except PermissionError:
            return False
        if not _link(path, old):
            return False
        try:
            # What was appended since the plan was checked is carried over with the other late bytes.
            if not _settled_content(path).startswith(change.before) or not os.path.samefile(path, old):
                raise ChangedError
            rename(staged, path)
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
    """In place, so that the file's other names see the edit.

    Until it is done, the file is as long as the longer version. That is how `mend` tells it from later lines.
    """
    before, after = change.before, change.after
    with open(change.path, "r+b", buffering=0) as file:
        if not _is_alone_with(file):
            raise ChangedError("another program has it open")
        if file.read() != before:
            raise ChangedError
        if len(after) > len(before):
            # Growing first means that a full disk stops the edit before any text is overwritten.
            os.ftruncate(file.fileno(), len(after))
            try:
                write_all(file, after[len(before) :])
            except OSError:
                os.ftruncate(file.fileno(), len(before))
                raise
        file.seek(0)
        write_all(file, after[: len(before)])
        file.seek(max(len(before), len(after)))
        late = file.read()
        if len(after) < len(before):
            file.seek(len(after))
            write_all(file, late)
            os.ftruncate(file.fileno(), len(after) + len(late))
        os.fsync(file.fileno())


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


def _link(source: str, target: str) -> bool:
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


def _is_alone_with(file: BinaryIO) -> bool:
    """Wait briefly for other writers to close the file, and hold new ones back until it is closed.

    Returns False only when a lease shows that one is still there.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_lease_denied(file):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def _await_writers(path: str) -> bool:
    with open(path, "rb") as file:
        return _is_alone_with(file)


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
