"""Cheap questions about the disk, on plain strings."""

import json
import os
import stat
import sys
import time
from contextlib import suppress

from memsearch.errors import Problem, cause

LARGEST_FILE = 10 * 1024 * 1024
# Windows renames no file that is open, and virus scanners open each new one for a moment.
_RENAME_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


def is_inside(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies below it. Neither is resolved."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def lineage(folder: str) -> list[str]:
    """The folder, then each folder above it."""
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def names_a_folder(path: str) -> bool:
    """One that exists, or one yet to be made, known by its lack of a suffix."""
    return os.path.isdir(path) or not (os.path.splitext(path)[1] or os.path.exists(path))


def names_in(folder: str) -> list[str]:
    """Sorted, and empty when the folder is missing or unreadable."""
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def read_small_file(path: str) -> str:
    """A file of names and paths, such as git's own. Bytes that are not UTF-8 stay, as they do in a file's name."""
    return small_bytes(path).decode("utf-8-sig", "surrogateescape")


def small_bytes(path: str) -> bytes:
    """The start of another tool's file, or nothing when there is none to read."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(1 << 20)
    except OSError:
        return b""


def read_setting(path: str, *keys: str) -> object:
    """One value from another tool's JSON file, or None when the file or the value is not there."""
    try:
        value = json.loads(small_bytes(path) or "{}")
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def read_source(path: str) -> bytes | Problem:
    try:
        status = os.stat(path)
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            return Problem("skipped", path, "skipped: not a regular file")
        if status.st_size > LARGEST_FILE:
            return Problem("skipped", path, "skipped: larger than the limit of 10 MB")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        return Problem("unreadable", path, f"cannot be read: {cause(error)}")


def rename(source: str, target: str) -> None:
    """`os.replace`, tried again on Windows while another program has either file open."""
    for pause in _RENAME_PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)
