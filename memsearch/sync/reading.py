"""Read a memory file's bytes, within the limits."""

import os
import stat

from memsearch.errors import Problem, cause

LARGEST_FILE = 10 * 1024 * 1024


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
