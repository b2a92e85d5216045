"""Cheap questions about the disk, on plain strings."""

import json
import os
import re
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from memsearch.errors import Problem, cause

LARGEST_FILE = 10 * 1024 * 1024
_JSON_TOKEN = r"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//[^\n]*|/\*.*?(?:\*/|\Z)|[\w$.+-]+|\S"""
# Windows renames no file that is open, and virus scanners open each new one for a moment.
_RENAME_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()


def is_inside(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies below it. Neither is resolved."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def real_path(path: "str | os.PathLike[str]") -> str:
    """The one spelling of a path that a user typed: absolute, with links resolved, and in the disk's letter case."""
    real = os.path.realpath(os.path.expanduser(path))
    folder, name = os.path.split(real)
    ignores_case = os.path.lexists(os.path.join(folder, name.swapcase()))
    return in_disk_case(real) if ignores_case else real


def in_disk_case(path: str) -> str:
    """macOS opens `~/Src` as `~/src`, and `realpath` leaves it so. One project would then have two roots."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = in_disk_case(folder)
    present = names_in(folder)
    return os.path.join(folder, name if name in present else next(iter(spellings(name, present)), name))


def spellings(name: str, present: Iterable[str]) -> list[str]:
    """Those of the names that are this one, in any letter case."""
    wanted = name.casefold()
    return [other for other in present if other.casefold() == wanted]


def portable_path(path: str, home: str) -> str:
    """As it would be spelt on another machine of the same user."""
    return ("~" + path[len(home) :] if is_inside(path, home) else path).replace(os.sep, "/")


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
    return small_bytes(path).decode("utf-8", "surrogateescape").removeprefix("\ufeff")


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
    if not (data := small_bytes(path)):
        return None
    try:
        value = _loose_json(data)
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def _loose_json(data: bytes) -> Any:
    """Gemini CLI allows comments in its settings, and OpenClaw also bare keys, single quotes and trailing commas."""
    text = data.decode(json.detect_encoding(data), "replace")
    with suppress(ValueError):
        return json.loads(text)
    tokens = [token for token in re.findall(_JSON_TOKEN, text) if not token.startswith(("//", "/*"))]
    strict = []
    for token, following in pairwise([*tokens, ""]):
        if token[0] == "'":
            token = json.dumps(re.sub(r"\\(.)", r"\1", token[1:-1]))
        elif following == ":" and token[0] != '"':
            token = json.dumps(token)
        if token != "," or following not in ("}", "]"):
            strict.append(token)
    return json.loads(" ".join(strict))


def read_source(path: str) -> bytes | Problem:
    try:
        status = os.stat(path)
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            return Problem("skipped", path, "skipped: not a regular file")
        if status.st_size > LARGEST_FILE:
            return Problem("skipped", path, "skipped: larger than the limit of 10 MB")
        with open(path, "rb", buffering=0) as file:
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


def written_at(path: str) -> int:
    """In nanoseconds, or 0 for a file that is not there."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
