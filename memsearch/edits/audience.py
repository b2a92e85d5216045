"""The one gate for where text may go. `Draft.plan` puts every step through it.

From narrow to wide, text is private, on this machine only, in a repository, or in every project. A step declares the
entries that it quotes. The words that it writes are also looked for in all that its planner read, so a planner that
forgets to declare a source is caught too.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from memsearch.edits.checkouts import by_repository
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside
from memsearch.projects.identity import Project, is_users_own
from memsearch.projects.repository import git_refusal, ignored_among, unfinished_operation
from memsearch.stores.library import File, FileEntry
from memsearch.stores.sources import Source
from memsearch.text.credentials import without_private
from memsearch.text.markup import MARK

Phrase = tuple[str, ...]
# Fewer words in a row are often shared by chance.
_PHRASE_WORDS = 5
_SOMEONE_ELSES = "the repository is someone else's (run this inside it, or: memsearch projects trust)"


class Gate:
    """`files` are those that a planner has read. git is asked once about each path."""

    def __init__(self, files: Iterable[File]) -> None:
        self.files = {file.source.path: file for file in sorted(files, key=lambda file: not file.source.importer)}
        self._repositories: dict[str, str | None] = {}
        self._unknown: set[str] = set()

    def obstacle(
        self,
        origin: FileEntry,
        destination: Source | str,
        *,
        attended: bool = False,
        promotes: bool = False,
        moves: bool = False,
    ) -> str | None:
        """Why the entry's words may not be written there. With `moves`, the entry also leaves its place."""
        source, is_private = origin.source, origin.entry.private
        path = os.path.realpath(destination if isinstance(destination, str) else destination.path)
        if path == source.path and (attended or not is_private):
            return None
        leaves = self._leaves_project(source, destination if isinstance(destination, Source) else path)
        if is_private and (leaves or not (attended or path == os.path.realpath(source.archive_path))):
            return f"private text would be copied into {path}"
        if attended and not is_private:
            return None
        if leaves and source.project and not promotes:
            return f"text of {source.project.name} would leave that project, for {path}"
        self.ask_git([source.path, path])
        was, will_be = self._repositories[source.path], self._repositories[path]
        if will_be and source.path in self._unknown and path != os.path.realpath(source.archive_path):
            return f"git is missing or refuses {was}, so it is not known whether it commits {source.path}"
        if will_be and (was is None or (source.store.in_home and was != will_be)):
            return f"git does not commit {source.path}, but would commit its text in {path}"
        return self.lost_from_git(source, path) if moves and not attended else None

    def lost_from_git(self, source: Source, path: str) -> str | None:
        """Says so, if text that moved from the one file to the other would be missing from every new clone."""
        self.ask_git([source.path, path])
        if self._repositories[source.path] and not self._repositories[path]:
            return f"git commits {source.path}, but would no longer commit its text in {path}"
        return None

    def ask_git(self, paths: Iterable[str]) -> None:
        """Learn which repository would commit each file. Many paths at once cost no more than one."""
        new = set(paths) - self._repositories.keys()
        self._repositories |= dict.fromkeys(new)
        for root, inside in by_repository(new).items():
            ignored = ignored_among(root, inside)
            self._unknown.update(inside if ignored is None else ())
            self._repositories |= dict.fromkeys(set(inside).difference(ignored or ()), root)

    def holders(self, phrases: set[Phrase]) -> dict[Phrase, list[FileEntry]]:
        """The entries in which each of the phrases stands."""
        found = defaultdict[Phrase, list[FileEntry]](list)
        for file in self.files.values() if phrases else ():
            for entry in file.document.entries:
                for phrase in phrases.intersection(phrases_in(entry.text)):
                    found[phrase].append(FileEntry(file, entry))
        return found

    def _leaves_project(self, source: Source, destination: Source | str) -> bool:
        project = source.project
        if isinstance(destination, str):
            if destination not in self.files:
                folders = (source.store.folder, source.store.archive_folder, *([project.root] if project else []))
                return not any(is_inside(destination, os.path.realpath(folder)) for folder in folders)
            destination = self.files[destination].source
        return (project and project.key) != (destination.project and destination.project.key)


class Repositories:
    """Which repositories may be edited unasked. git is asked once for each. The `current` one may be anyone's."""

    def __init__(self, current: Project | None) -> None:
        self._current_root = current.root if current else None
        self.operation_in = cache(unfinished_operation)
        self._is_own, self._refusal = cache(is_users_own), cache(git_refusal)

    def obstacle(self, source: Source, *, is_named: bool = False) -> str | None:
        """Why the file's repository is not to be edited. A user who names a file vouches for its repository."""
        project = source.project
        if project is None or source.store.in_home:
            return None
        if operation := self.operation_in(project.root):
            return f"its repository is in the middle of a {operation}"
        if is_named or project.root == self._current_root or self._is_own(project):
            return None
        return self._refusal(project.root) or _SOMEONE_ELSES


def words_in(text: str) -> list[str]:
    """Every word as it is spelt, in lower case, without memsearch's own marks."""
    return re.findall(r"\w+", MARK.sub("", text).lower())


def phrases_in(text: str) -> Iterator[Phrase]:
    """Numbers are left out, since a date would make most of a phrase."""
    words = [word for word in words_in(text) if not word.isdecimal()]
    return zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False)


def open_words(entries: Iterable[ParsedEntry]) -> Counter[str]:
    """The words that are not private. An entry that is private with no tags of its own is private as a whole."""
    texts = ((entry, without_private(entry.text)) for entry in entries)
    return Counter(chain.from_iterable(words_in(text) for e, text in texts if not e.private or text != e.text))
