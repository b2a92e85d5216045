"""What hooks have shown in one conversation, so that nothing arrives twice.

Hooks of parallel tool calls run at the same time. So each appends its claim to the conversation's file, and then
reads who was first. A line is `CLAIMANT ID...`, or `= NAME NUMBER` for a mark, or `-` when the entries were forgotten.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from memsearch.config import Folders, make_private_folder
from memsearch.errors import MemsearchError
from memsearch.paths import names_in, read_small_file

MOST_CONVERSATIONS = 200


class Ledger:
    """Without a session's id, or a folder to write in, it remembers nothing."""

    def __init__(self, folders: Folders, session: str, subagent: str = "") -> None:
        self._cache, self._folder = folders.cache, os.path.join(folders.cache, "given")
        name = re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}", f"{session} {subagent}".strip())
        self._path = os.path.join(self._folder, f"{name[-160:]}.log") if session else ""

    @property
    def marks(self) -> dict[str, int]:
        lines = (words for words in self._lines() if len(words) == 3 and words[0] == "=")
        return {name: int(number) for _, name, number in lines if number.isdecimal()}

    @property
    def shown(self) -> Collection[str]:
        return self._claimants().keys()

    def mark(self, name: str, number: int) -> None:
        self._append(f"= {name} {number}")

    def forget_entries(self) -> None:
        """The conversation has lost them, so they may be shown again."""
        if self._claimants():
            self._append("-")

    def claim(self, entries: Iterable[Sequence[str]]) -> list[bool]:
        """Each entry is given by the ids of all its copies. Returns, for each, whether it is this caller's to show."""
        wanted, me, before = list(entries), os.urandom(6).hex(), self._claimants()

        def is_mine(ids: Sequence[str], claimants: dict[str, str]) -> bool:
            # A long entry that was shown whole covers its parts, `ID.1`, `ID.2` and so on.
            return all(claimants.get(key, me) == me for each in ids for key in (each, each.partition(".")[0]))

        if free := [each for ids in wanted if is_mine(ids, before) for each in ids]:
            self._append(" ".join([me, *free]))
        after = self._claimants() if free else before
        return [is_mine(ids, after) for ids in wanted]

    def _claimants(self) -> dict[str, str]:
        first: dict[str, str] = {}
        for claimant, *ids in self._lines():
            if claimant == "-":
                first.clear()
            elif claimant != "=":
                first.update((each, claimant) for each in ids if each not in first)
        return first

    def _lines(self) -> list[list[str]]:
        return list(filter(None, map(str.split, read_small_file(self._path).split("\n"))))

    def _append(self, line: str) -> None:
        if not self._path:
            return
        with suppress(OSError, MemsearchError):
            if not os.path.exists(self._path):
                make_private_folder(self._cache)
                make_private_folder(self._folder)
                self._drop_old_conversations()
            with open(self._path, "ab") as file:
                file.write(f"{line}\n".encode())

    def _drop_old_conversations(self) -> None:
        paths = [os.path.join(self._folder, name) for name in names_in(self._folder)]
        if len(paths) >= MOST_CONVERSATIONS:
            # Another hook may be doing the same.
            with suppress(FileNotFoundError):
                for path in sorted(paths, key=os.path.getmtime)[: -MOST_CONVERSATIONS // 2]:
                    os.unlink(path)
