"""Which entries each session's agent has been given, so that none is given twice.

These files are a cache, since losing one costs only a repeat. They take no lock: a session's hooks run one at a time.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError
from memsearch.paths import names_in, read_small_file

MOST_ENTRIES = 2000
MOST_SESSIONS = 100


class Given:
    def __init__(self, folders: Folders, session: str) -> None:
        self._cache = folders.cache
        self._folder = os.path.join(folders.cache, "given")
        name = re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", session)[-120:]
        self._path = os.path.join(self._folder, f"{name}.ids") if session else None
        self.ids = read_small_file(self._path).split() if self._path else []

    def __contains__(self, entry_id: object) -> bool:
        """A long entry that was given whole covers its parts, `ID.1`, `ID.2` and so on."""
        return entry_id in self.ids or str(entry_id).partition(".")[0] in self.ids

    def add(self, ids: Iterable[str]) -> None:
        earlier, self.ids = self.ids, list(dict.fromkeys([*self.ids, *ids]))[-MOST_ENTRIES:]
        if self._path is None or self.ids == earlier:
            return
        with suppress(OSError, MemsearchError):
            make_private_folder(self._cache)
            make_private_folder(self._folder)
            with open(self._path, "w", encoding="utf-8") as file:
                file.write("\n".join(self.ids))
            if not earlier:
                self._forget_old_sessions()

    def _forget_old_sessions(self) -> None:
        paths = [os.path.join(self._folder, name) for name in names_in(self._folder)]
        for path in sorted(paths, key=os.path.getmtime)[:-MOST_SESSIONS]:
            os.unlink(path)
