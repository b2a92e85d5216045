"""What a caller may give as a name or as text."""

import re

from memsearch.errors import MemsearchError
from memsearch.text.credentials import has_credential
from memsearch.text.escaping import clean

_NAME = re.compile(r"\w(?:[\w .@+-]*[\w-])?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200
_LONGEST_TEXT = 1_000_000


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
