"""Find the index lines, links and imports that name a memory file, and point them at another one."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.stores.library import File
from memsearch.stores.serena import SERENA_FORMAT

_NAMING = re.compile(
    r"\[\[(?P<wiki>[^\[\]|#\n]{1,200})"
    r"|\bmem:(?P<serena>[\w/.-]{0,200}\w)"
    r"|\]\(<?(?P<link>[^()<>#\n]{1,500}\.md)\b"
    r"|(?<![\w./~-])(?P<path>[\w./~-]{1,500}\.md)\b"
    r"|(?<!\S)@(?P<bare>[\w/~-]{1,500}|\.{1,2}/[\w/~-]{1,500})(?![\w/~-]|\.\w)"
)


class Mention(NamedTuple):
    """A line, from 1, that names another file. `entry` holds that line."""

    file: File
    line: int
    entry: ParsedEntry | None


class Links:
    def __init__(self, files: Sequence[File], lock_on: Callable[[File], str | None]) -> None:
        self._lock_on = lock_on
        self._named = {file.source.path: file for file in files}
        self._by_name = {
            (file.source.reader, name.lower()): file for name_of in (_name, _stem) for file in files
            if (name := name_of(file))
        }  # fmt: skip
        in_serena = (file for file in files if file.source.store.layout.format is SERENA_FORMAT)
        self._in_serena = {(file.source.project, _serena_name(file)): file for file in in_serena}
        self._mentions = defaultdict[str, list[Mention]](list)
        for file in files:
            for target, mention in self._mentions_in(file):
                self._mentions[target.source.path].append(mention)

    def mentions(self, target: File) -> list[Mention]:
        return self._mentions.get(target.source.path, [])

    def anchor(self, target: File) -> str | None:
        """Why the file has to stay where it is."""
        if target.source.is_link:
            return "its file is a symbolic link"
        for file, line, entry in self.mentions(target):
            if self._lock_on(file) or (entry and (entry.pinned or entry.conflicted)):
                return f"{os.path.basename(file.source.path)}:{line} names its file, and may not be edited"
        return None

    def relinked(self, file: File, text: str, moves: Mapping[str, File]) -> str:
        """Text from the file, with the files whose paths are in `moves` replaced by their survivors."""

        def follow(match: re.Match[str]) -> str:
            old = self._target(file, match)
            if old is None or old.source.path not in moves:
                return match[0]
            form = match.lastgroup or ""
            lead = match[0][: match.start(form) - match.start()]
            return lead + _spelling(form, match[form], file, old, moves[old.source.path])

        if not moves:
            return text
        return "\n".join(part.text if part.is_code else _NAMING.sub(follow, part.text) for part in split_code(text))

    def _mentions_in(self, file: File) -> Iterator[tuple[File, Mention]]:
        entries = iter(file.document.entries)
        entry = next(entries, None)
        for number, line in enumerate(file.document.text.lines, 1):
            if not any(sign in line for sign in (".md", "[[", "@", "mem:")) or number - 1 in file.document.code_lines:
                continue
            while entry and entry.end_line < number:
                entry = next(entries, None)
            found = {target.source.path: target for m in _NAMING.finditer(line) if (target := self._target(file, m))}
            mention = Mention(file, number, entry if entry and entry.line <= number else None)
            yield from ((target, mention) for target in found.values() if target is not file)

    def _target(self, file: File, match: re.Match[str]) -> File | None:
        source = file.source
        if match["wiki"]:
            return self._by_name.get((source.reader, match["wiki"].strip().lower().removesuffix(".md")))
        if match["serena"]:
            name = match["serena"].removesuffix(".md")
            return self._in_serena.get((None if name.startswith("global/") else source.project, name))
        written = os.path.expanduser(unquote(match["link"] or match["path"] or f"{match['bare']}.md"))
        here = os.path.dirname(source.path)
        # SWUST's index gives only the file's name, though the file is in facts/.
        folders = [here, os.path.join(here, "facts"), *([source.project.root] if source.project else [])]
        paths = (os.path.normpath(os.path.join(folder, written)) for folder in folders)
        return next((self._named[path] for path in paths if path in self._named), None)


def _spelling(form: str, written: str, file: File, old: File, new: File) -> str:
    """How to name the new file, in the manner in which the old one was named."""
    if form == "serena":
        return _serena_name(new) + ".md" * written.endswith(".md")
    if form == "wiki":
        by_name = written.strip().lower() == _name(old).lower()
        return (by_name and _name(new)) or _stem(new) + ".md" * written.endswith(".md")
    if os.path.dirname(old.source.path) == os.path.dirname(new.source.path):
        path = written[: written.rfind("/") + 1] + os.path.basename(new.source.path)
    else:
        path = os.path.relpath(new.source.path, os.path.dirname(file.source.path)).replace(os.sep, "/")
    if form == "link":
        return re.sub(r"[ ()]", lambda character: quote(character[0]), path)
    return path.removesuffix(".md") if form == "bare" else path


def _name(target: File) -> str:
    return target.document.header.values.get("name", "")


def _serena_name(file: File) -> str:
    return ("" if file.source.project else "global/") + file.source.relative.removesuffix(".md")


def _stem(target: File) -> str:
    return os.path.splitext(os.path.basename(target.source.path))[0]
