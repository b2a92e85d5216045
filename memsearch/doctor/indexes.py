"""MEMORY.md files: links that lead nowhere, and facts that nothing leads to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

from memsearch.doctor.findings import Finding, finding, listed
from memsearch.formats.catalog import format_of
from memsearch.library import File
from memsearch.parsing.blocks import outline
from memsearch.text.markup import CODE_SPAN, LINK

_NOT_LOCAL = re.compile(r"^(?:[A-Za-z][\w+.-]+:|//|\\\\)|\0")
_NAME_START = re.compile(r"(?<![\w.-])\S")


def is_index(file: File) -> bool:
    return os.path.basename(file.source.relative).lower() == "memory.md"


def editable_stores(files: Iterable[File]) -> list[list[File]]:
    """The live files of each store that keeps an index which memsearch understands."""
    stores = defaultdict[tuple[str, str], dict[str, File]](dict)
    for file in files:
        source = file.source
        if source.store.layout.editable and not (source.importer or source.shelved or file.document.generated):
            stores[source.store.layout.name, source.store.folder][source.path] = file
    return [list(store.values()) for store in stores.values()]


def index_findings(store: Sequence[File]) -> Iterator[Finding]:
    for index in filter(is_index, store):
        for line, target in dead_links(index):
            fix = "correct the link, or delete the line"
            yield finding("dead-link", index.source.path, line, f"links to {target}, which does not exist", fix)
    if unlisted := unlisted_facts(store):
        first, *others = (fact.source for fact in unlisted)
        more = f", nor {len(others)} more: {listed([source.relative for source in others])}" if others else ""
        message = f"MEMORY.md does not list this fact{more}"
        yield finding("unlisted-fact", first.path, 1, message, "link to each from MEMORY.md, or delete its file")


def dead_links(index: File) -> Iterator[tuple[int, str]]:
    """The line and the target of each."""
    source = index.source
    folders = [os.path.dirname(source.path), source.store.folder, *([source.project.root] if source.project else [])]
    for line, target in _links(index):
        if not any(os.path.exists(os.path.join(folder, os.path.expanduser(target))) for folder in folders):
            yield line, target


def main_index(store: Sequence[File]) -> File | None:
    return next((file for file in store if file.source.is_main_index), None)


def unlisted_facts(store: Sequence[File]) -> list[File]:
    """Claude Code finds a fact only through the index. Other tools may keep none, or use it for something else."""
    index, facts = main_index(store), list(filter(_is_fact, store))
    out_of_reach = _out_of_reach(index, store) if index else {fact.source.path for fact in facts}
    unlisted = [fact for fact in facts if fact.source.path in out_of_reach]
    return unlisted if format_of(store[0].source.store).needs_index or len(unlisted) < len(facts) else []


def _is_fact(file: File) -> bool:
    is_fact = any(entry.kind == "fact" and not entry.retired for entry in file.document.entries)
    return is_fact and not file.source.is_session_file


def _out_of_reach(index: File, files: Sequence[File]) -> set[str]:
    """The files that the index does not name, directly or through other files that are not facts."""
    by_name = defaultdict[str, list[File]](list)
    for file in files:
        name = os.path.basename(file.source.relative)
        by_name[name].append(file)
        by_name[os.path.splitext(name)[0]].append(file)
    lengths, reached, unread = set(map(len, by_name)), {index.source.path}, [index]
    while unread:
        text = unquote("\n".join(unread.pop().document.text.lines)).replace("\\ ", " ")
        # A name may hold spaces, so every length is tried wherever one could start.
        for start in (place.start() for place in _NAME_START.finditer(text)):
            for end in (start + length for length in lengths if text[start : start + length] in by_name):
                for file in by_name[text[start:end]]:
                    if file.source.path not in reached and _names_file(text, start, end, file):
                        reached.add(file.source.path)
                        unread += [] if _is_fact(file) else [file]
    return {file.source.path for file in files} - reached


def _names_file(text: str, start: int, end: int, file: File) -> bool:
    """Without its extension, a name counts only as `[[name]]`, `@name` or the end of a path."""
    is_whole = text[start:end] == os.path.basename(file.source.relative)
    return is_whole or (text[start - 1 : start] in ("[", "@", "/") and text[end : end + 1].strip() in ("", "]"))


def _links(index: File) -> Iterator[tuple[int, str]]:
    """Each link to a local Markdown file, outside code and comments, with its line."""
    document = index.document
    page = outline(document.text.lines, document.header.length)
    indexed = {entry.line: entry.link for entry in document.entries if entry.link}
    for number, line in enumerate(page.visible):
        links = () if number in page.code else LINK.finditer(CODE_SPAN.sub("", line))
        targets = [unquote(link["target"].strip("<>").partition("#")[0]) for link in links]
        for target in dict.fromkeys([indexed.get(number + 1, ""), *targets]):
            if target.lower().endswith(".md") and not _NOT_LOCAL.search(target):
                yield number + 1, target
