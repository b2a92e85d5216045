"""A typed JSON file in the state folder, as the pair passes keep."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from memsearch.config import Folders, make_private_folder, private_opener
from memsearch.errors import MemsearchError, cause
from memsearch.paths import rename
from memsearch.state.shapes import ShapeError, from_json, to_json

STATE_VERSION = 1
_LOCK_WAIT_SECONDS = 30


class Record:
    """The base of a class that is one state file. Each of its own fields needs a default."""

    _file_name: ClassVar[str]

    def __init_subclass__(cls, *, name: str) -> None:
        cls._file_name = f"{name}.json"

    @classmethod
    def path(cls, folders: Folders) -> str:
        return os.path.join(folders.state, cls._file_name)

    @classmethod
    def read(cls, folders: Folders) -> Self:
        """The record, or an empty one. A damaged or newer file is an error, so that it is never written over."""
        return cls._checked(cls.path(folders), _load(cls.path(folders)))

    @classmethod
    @contextmanager
    def update(cls, folders: Folders) -> Iterator[Self]:
        """Yield the record to change in place, under a lock, and save it atomically if it changed."""
        path = cls.path(folders)
        with _locked(folders, path):
            before = _load(path)
            record = cls._checked(path, before)
            yield record
            if (after := to_json(record, before)) != before:
                # A mistake of ours must fail here, and not leave a file that no later command can read.
                from_json(cls, after)
                _save(path, {"version": STATE_VERSION, **after})

    @classmethod
    def _checked(cls, path: str, stored: dict[str, Any]) -> Self:
        try:
            return from_json(cls, stored)
        except ShapeError as error:
            raise MemsearchError(f"{path}: {error}; repair the file or move it away") from error


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except (ValueError, RecursionError) as error:
        raise MemsearchError(f"{path}: not valid JSON ({error}); repair it or move it away") from error
    if not isinstance(stored, dict) or type(stored.get("version")) is not int:
        raise MemsearchError(f"{path}: not a memsearch record; repair it or move it away")
    if stored.pop("version") > STATE_VERSION:
        raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
    return stored


@contextmanager
def _locked(folders: Folders, path: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    make_private_folder(folders.state)
    try:
        lock = FileLock(f"{path}.lock", timeout=_LOCK_WAIT_SECONDS, mode=0o600).acquire()
    except Timeout as error:
        raise MemsearchError(f"{path}: another memsearch is busy with it; try again") from error
    except OSError as error:
        raise MemsearchError(f"{path}: cannot take its lock: {cause(error)}") from error
    with lock:
        yield


def _save(path: str, record: dict[str, Any]) -> None:
    draft = f"{path}.new"
    try:
        with open(draft, "w", encoding="utf-8", opener=private_opener) as file:
            json.dump(record, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        rename(draft, path)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot save: {cause(error)}") from error
