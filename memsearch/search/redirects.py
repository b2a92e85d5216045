"""Where the id of a merged entry leads."""

from memsearch.state import Record


class Redirects(Record, name="redirects"):
    """dream writes it, and `show` follows it."""

    ids: dict[str, str] = {}  # noqa: RUF012
