"""Where the id of a merged entry leads."""

from collections.abc import Mapping

from memsearch.config import Folders
from memsearch.state import Record


class Redirects(Record, name="redirects"):
    """dream and `supersede` write it, and `show` follows it."""

    ids: dict[str, str] = {}  # noqa: RUF012


def remember_redirects(folders: Folders, redirects: Mapping[str, str]) -> None:
    if redirects:
        with Redirects.update(folders) as record:
            record.ids.update(redirects)
