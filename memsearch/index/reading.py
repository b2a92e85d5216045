"""Read the files whose stamps changed. Nothing here touches the index, so other processes can share the work."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from memsearch.errors import Problem, cause
from memsearch.index.rows import stamp_of
from memsearch.paths import read_source

if TYPE_CHECKING:
    from memsearch.index.records import EntryRecord

_BYTES_PARSED_PER_SECOND = 400_000
_SECONDS_PER_FILE = 0.0003
# A second edit within one tick of the file system's clock would leave the stamp as it is.
_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2_000_000_000


class FileRecord(NamedTuple):
    path: str
    split: str
    digest: bytes
    stamp: int | None = None
    changed_ns: int = 0
    entries: Sequence["EntryRecord"] = ()
    imports: str | None = None
    problems: str | None = None


class Batch(NamedTuple):
    known: list[FileRecord]
    """Each file's path and split, with the digest that the index has for those."""
    deadline: float


class Reading(NamedTuple):
    """What became of each file of a batch."""

    changed: list[FileRecord]
    unchanged: list[FileRecord]
    gone: list[str]
    late: list[str]
    problems: list[Problem]


def parsing_seconds(size: int) -> float:
    """A rough guess, for one file."""
    return _SECONDS_PER_FILE + size / _BYTES_PARSED_PER_SECOND


def read_batch(batch: Batch) -> Reading:
    """Each step is done for all the files before the next, which is a quarter faster than a file at a time."""
    reading = Reading([], [], [], [], [])
    to_parse, seconds_left = [], batch.deadline - time.process_time()
    for record, data in _changed(batch.known, reading):
        if (seconds := parsing_seconds(len(data))) > seconds_left:
            reading.late.append(record.path)
        else:
            seconds_left -= seconds
            to_parse.append((record, data))
    if to_parse:
        from memsearch.index.records import contents
        from memsearch.parsing.document import parse

        documents = [parse(record.path, data, record.split) for record, data in to_parse]
        for (record, _), (entries, imports, problems) in zip(to_parse, map(contents, documents), strict=True):
            reading.changed.append(record._replace(entries=entries, imports=imports, problems=problems))
    return reading


def _changed(files: Iterable[FileRecord], reading: Reading) -> Iterator[tuple[FileRecord, bytes]]:
    """Those that need parsing, with their bytes. The others go straight into `reading`."""
    for known in files:
        try:
            # Before the read, so that an edit made during it shows in the next stamp.
            status = os.stat(known.path)
        except (FileNotFoundError, NotADirectoryError):
            reading.gone.append(known.path)
            continue
        except OSError as error:
            reading.problems.append(Problem("unreadable", known.path, f"cannot be read: {cause(error)}"))
            continue
        stamp = None if _is_too_new(status) else stamp_of(status)
        data = read_source(known.path)
        digest = b"skipped" if isinstance(data, Problem) else sha256(data).digest()[:16]
        record = FileRecord(known.path, known.split, digest, stamp, max(status.st_mtime_ns, status.st_ctime_ns))
        if isinstance(data, Problem):
            if data.code == "unreadable":
                reading.problems.append(data)
            else:
                reading.changed.append(record._replace(problems=json.dumps([(data.code, data.message, None)])))
        elif digest == known.digest:
            reading.unchanged.append(record)
        else:
            yield record, data


def _is_too_new(status: os.stat_result) -> bool:
    times = (status.st_mtime_ns, status.st_ctime_ns)
    # FAT counts modification times in two seconds, and creation times, which are Windows's `st_ctime`, in hundredths.
    tick = _COARSE_TICK_NS if all(each % 10_000_000 == 0 for each in times) else _TICK_NS
    return any(abs(time.time_ns() - each) < tick for each in times)
