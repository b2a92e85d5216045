"""MEMORY.md files: links that lead nowhere, facts that nothing leads to, and a tail that is never loaded."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from memsearch.doctor.findings import Finding, finding
from memsearch.formats.catalog import format_of, load_limit
from memsearch.library import File
from memsearch.parsing.blocks import outline
from memsearch.text.markup import CODE_SPAN, LINK

_NOT_LOCAL = re.compile(r"^(?:[A-Za-z][\w+.-]+:|//|\\\\)|\0")


def is_index(file: File) -> bool:
    return os.path.basename(file.source.relative).lower() == "memory.md"


def dead_links(index: File) -> Iterator[Finding]:
    source = index.source
    folders = [os.path.dirname(source.path), source.store.folder, *([source.project.root] if source.project else [])]
    for line, target in _links(index):
        if not any(os.path.exists(os.path.join(folder, os.path.expanduser(target))) for folder in folders):
            fix = "correct the link, or delete the line"
            yield finding("dead-link", source.path, line, f"links to {target}, which does not exist", fix)


def overflow(index: File) -> Iterator[Finding]:
    """Reported at the first line that the agent does not load."""
    limit = load_limit(index.source)
    if unloaded := limit.unloaded(index.document.text.lines) if limit else []:
        message = f"{limit}, so it never sees the lines from here on"
        fix = "move details into fact files, and keep one short line here for each"
        yield finding("load-limit", index.source.path, unloaded[0], message, fix)


def unlisted_facts(files: Sequence[File]) -> Iterator[Finding]:
    """`files` are those of one store. Claude Code finds a fact only through the index; other tools may not keep one."""
    index = next((file for file in files if file.source.relative.lower() == "memory.md"), None)
    facts = [file for file in files if _is_fact(file)]
    needs_index = format_of(files[0].source.store).needs_index
    if index is None:
        if facts and needs_index:
            fix = "create MEMORY.md beside it, with a line that links to each fact"
            yield finding("unlisted-fact", facts[0].source.path, 1, "this store has facts but no MEMORY.md", fix)
        return
    unlisted = _out_of_reach(index, files)
    if needs_index or any(fact.source.path not in unlisted for fact in facts):
        for source in (fact.source for fact in facts if fact.source.path in unlisted):
            fix = f"add a line to MEMORY.md that links to {source.relative}, or delete the file"
            yield finding("unlisted-fact", source.path, 1, "MEMORY.md does not list this fact", fix)


def _is_fact(file: File) -> bool:
    is_fact = any(entry.shape == "fact" and not entry.retired for entry in file.document.entries)
    return is_fact and not file.source.importer and not file.source.is_session_file


def _out_of_reach(index: File, files: Sequence[File]) -> set[str]:
    """The files that the index does not name, directly or through other files that are not facts."""
    waiting = {file.source.path: file for file in files}
    pending = [waiting.pop(index.source.path)]
    while pending:
        text = unquote("\n".join(pending.pop().document.text.lines)).replace("\\ ", " ")
        for file in [file for file in waiting.values() if _is_named(file, text)]:
            del waiting[file.source.path]
            if not _is_fact(file):
                pending.append(file)
    return set(waiting)


def _is_named(file: File, text: str) -> bool:
    name = os.path.basename(file.source.relative)
    stem = os.path.splitext(name)[0]
    return stem in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}|[\[@/]{re.escape(stem)}(?:\]|\s|$)", text))


def _links(index: File) -> Iterator[tuple[int, str]]:
    """Each link to a local Markdown file, outside code and comments, with its line."""
    document = index.document
    page = outline(document.text.lines, document.header.length)
    listed = {entry.line: entry.link for entry in document.entries if entry.link}
    for number, line in enumerate(page.visible):
        links = () if number in page.code else LINK.finditer(CODE_SPAN.sub("", line))
        targets = [unquote(link["target"].strip("<>").partition("#")[0]) for link in links]
        for target in dict.fromkeys([listed.get(number + 1, ""), *targets]):
            if target.lower().endswith(".md") and not _NOT_LOCAL.search(target):
                yield number + 1, target
