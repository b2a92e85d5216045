"""What a user or an agent asks to have written: `add`, `amend`, `sessions` and `scan`. `routing` chooses the file.

Here is what those share: the checks of a name or a text that was typed, and the report of one entry.
"""

import re
from typing import NamedTuple

from memsearch.errors import MemsearchError
from memsearch.model import Entry
from memsearch.text.credentials import has_credential
from memsearch.text.escaping import clean

KINDS = ("note", "decision", "lesson", "pattern", "fact", "rule", "context")
_NAME = re.compile(r"\w(?:[\w .@+-]*[\w-])?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200
_LONGEST_TEXT = 1_000_000


class EntryReport(NamedTuple):
    """The entry that a command was about. `run` is None when there was nothing to change."""

    run: str | None
    entry: Entry
    warnings: tuple[str, ...] = ()


def checked_name(name: str, what: str) -> str:
    """A name that is one file or folder on every system."""
    refuse_credential(name, what)
    if not _NAME.fullmatch(name) or _WINDOWS_DEVICE.match(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise MemsearchError(f"{name[:80]!r} cannot be {what}: it names a file, so use letters, digits, - and _")
    return name


def checked_text(text: str, what: str) -> str:
    """The text, cleaned."""
    if len(text) > _LONGEST_TEXT:
        raise MemsearchError(f"{what} is over {_LONGEST_TEXT:,} characters long; keep it in a file, and note its path")
    cleaned = clean(text)
    if not cleaned:
        raise MemsearchError(f"{what} is empty, so nothing was written")
    refuse_credential(cleaned, what)
    return cleaned


def refuse_credential(text: str, what: str) -> None:
    if has_credential(text):
        raise MemsearchError(f"{what} holds a credential, so nothing was written; say where it is kept instead")
