"""Small durable records, such as the project registry: versioned JSON files in the state folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError, cause

STATE_VERSION = 1
_LOCK_WAIT_SECONDS = 30


def state_path(folders: Folders, name: str) -> str:
    return os.path.join(folders.state, f"{name}.json")


def read_state(folders: Folders, name: str) -> dict[str, Any]:
    """The record, or an empty one. A damaged or newer record is an error, so that it is never written over."""
    path = state_path(folders, name)
    try:
        with open(path, "rb") as file:
            record = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise MemsearchError(f"{path}: {cause(error)}") from error
    except ValueError as error:
        raise MemsearchError(f"{path}: not valid JSON ({error}); repair it or move it away") from error
    if not isinstance(record, dict) or not isinstance(record.get("version"), int):
        raise MemsearchError(f"{path}: not a memsearch record; repair it or move it away")
    if record.pop("version") > STATE_VERSION:
        raise MemsearchError(f"{path}: written by a newer memsearch; upgrade to read it")
    return record


@contextmanager
def update_state(folders: Folders, name: str) -> Iterator[dict[str, Any]]:
    """Yield the record to change in place, under a lock, and save it atomically."""
    from filelock import FileLock, Timeout

    path = state_path(folders, name)
    make_private_folder(folders.state)
    try:
        with FileLock(f"{path}.lock", timeout=_LOCK_WAIT_SECONDS, mode=0o600):
            record = read_state(folders, name)
            yield record
            _save(path, {"version": STATE_VERSION, **record})
    except Timeout as error:
        raise MemsearchError(f"{path}: another memsearch is busy with it; try again") from error


def _save(path: str, record: dict[str, Any]) -> None:
    draft = f"{path}.new"
    try:
        with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            json.dump(record, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise MemsearchError(f"{path}: cannot save: {cause(error)}") from error
