"""`doctor --fix`: mend what has one right answer. That is a renamed path, a dead index line, and an unlisted fact."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from memsearch import edits
from memsearch.consolidate.staleness import record_stale, stale_references
from memsearch.edits.audience import Repositories
from memsearch.edits.writer import Writer, destination_in
from memsearch.errors import MemsearchError, Problem
from memsearch.health.doctor import dead_links, editable_stores, is_index, unlisted_facts
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.stores import INDEX
from memsearch.stores.claude import busy_with
from memsearch.stores.library import File, FileEntry, load_library
from memsearch.stores.sources import Source, matches_globs
from memsearch.stores.templates import link_line
from memsearch.stores.workspace import Workspace
from memsearch.text.credentials import mask
from memsearch.text.markup import LINK


class Fix(NamedTuple):
    """`code` is that of the finding which it mends."""

    code: str
    path: str
    line: int
    message: str


class Fixed(NamedTuple):
    run: str | None
    fixes: list[Fix]
    plan: edits.Plan
    warnings: list[Problem]


def fix(workspace: Workspace, named: Collection[str] = (), *, everything: bool = False, dry_run: bool = False) -> Fixed:
    """With `named` files it mends only those, and they may be ones that memsearch otherwise leaves to people."""
    with edits.writer_lock(workspace.folders, dry_run=dry_run):
        files = load_library(workspace, everything=everything).files
        paths = {os.path.realpath(path): path for path in named}
        if unknown := paths.keys() - {file.source.path for file in files}:
            raise MemsearchError(f"{paths[min(unknown)]}: not a memory file in reach; `memsearch status` lists those")
        planner = _Planner(workspace, files, paths.keys())
        planner.correct_renamed_paths(files)
        for store in editable_stores(files):
            planner.mend_index(store)
        plan = planner.draft.plan()
        outcome = edits.run(workspace.folders, plan, dry_run=dry_run)
    if outcome.run:
        record_stale(workspace.folders, load_library(workspace, everything=everything).files)
    fixes = [each for key, each in planner.fixes.items() if key in outcome.written]
    warnings = (*planner.left, *(skip.problem for skip in outcome.skipped), *outcome.warnings)
    return Fixed(outcome.run, fixes, plan, list(dict.fromkeys(warnings)))


class _Planner:
    def __init__(self, workspace: Workspace, files: Sequence[File], named: Collection[str]) -> None:
        self.draft, self.fixes, self.left = edits.Draft("doctor", files), dict[str, Fix](), list[Problem]()
        self._workspace, self._named, self._writer = workspace, named, Writer(self.draft)
        self._edited_lines: set[tuple[str, int]] = set()
        self._relinked: set[str] = set()
        self._repositories = Repositories(workspace.current)

    def correct_renamed_paths(self, files: Iterable[File]) -> None:
        by_line = defaultdict[tuple[str, int], dict[str, str]](dict)
        holders = {}
        for file, reference, removal, correction in stale_references(files):
            if correction:
                if is_index(file) and file.source.project and removal.now_at:
                    self._relinked.add(os.path.normpath(os.path.join(file.source.project.root, removal.now_at)))
                by_line[file.source.path, reference.line][reference.written] = correction
                holders[file.source.path, reference.line] = file, reference.entry
        for place, corrections in by_line.items():
            self._rewrite("stale-reference", *holders[place], place[1], corrections)

    def mend_index(self, store: Sequence[File]) -> None:
        by_name = defaultdict[str, list[File]](list)
        for file in store:
            by_name[os.path.basename(file.source.path).lower()].append(file)
        for index in filter(is_index, store):
            listed = {entry.line: entry for entry in index.document.entries if entry.link}
            for line, target in dead_links(index):
                entry, same_name = listed.get(line), by_name[os.path.basename(target).lower()]
                if entry is None or entry.link != target or (index.source.path, line) in self._edited_lines:
                    continue
                if len(same_name) == 1 and LINK.search(entry.text):
                    moved = os.path.relpath(same_name[0].source.path, os.path.dirname(index.source.path))
                    spellings = dict.fromkeys((target, quote(target)), quote(moved.replace(os.sep, "/")))
                    self._rewrite("dead-link", index, entry, line, spellings)
                    self._relinked.add(same_name[0].source.path)
                elif not same_name and entry.end_line == line and len(LINK.findall(entry.text)) <= 1:
                    message = f"archive the line for {target}, which does not exist"
                    if step := self._step("dead-link", index.source, line, message, entry):
                        step.archive(index.source, index.document, entry)
        for fact in unlisted_facts(store):
            if fact.source.path not in self._relinked and not self._list(fact):
                break

    def _list(self, fact: File) -> bool:
        """Returns whether the index can take more."""
        source, entry = fact.source, fact.document.entries[0]
        destination = destination_in(source.store, INDEX)
        # The index is loaded into every session, so it gets no private words and no credentials.
        title = source.relative if entry.private else fact.document.header.values.get("name") or entry.title
        summary = "" if entry.private else entry.masked(entry.field("description") or entry.prose)
        line = link_line(entry.masked(title), summary or "private", source.relative)
        try:
            index = self._writer.open(destination)
        except MemsearchError as error:
            self.left.append(Problem("refused", source.path, f"not listed: {error}"))
            return False
        if limit := index.passed_limit(line):
            self.left.append(Problem("refused", destination.path, f"no room to list more facts: {limit}"))
            return False
        # Of a private fact only the file's name is copied, and that may go wherever an open fact's could.
        copied, target = FileEntry(fact, replace(entry, private=False)), destination.source()
        if obstacle := self.draft.gate.obstacle(copied, target):
            self.left.append(Problem("audience", source.path, f"not listed: {obstacle}"))
        elif step := self._step("unlisted-fact", target, len(index.lines) + 1, f"list {source.relative}", None, copied):
            index.add_index_line(step, line)
        return True

    def _rewrite(self, code: str, file: File, entry: ParsedEntry, line: int, corrections: dict[str, str]) -> None:
        old = file.document.text.lines[line - 1]
        whole_path = rf"(?<![\w./-])(?:{'|'.join(map(re.escape, corrections))})(?![\w/-]|\.\w)"
        new = re.sub(whole_path, lambda path: corrections[path[0]], old, flags=re.ASCII)
        message = ", ".join(f"{was} is now {now}" for was, now in corrections.items() if was in old)
        self._edited_lines.add((file.source.path, line))
        if new != old and (step := self._step(code, file.source, line, message, entry)):
            step.replace_lines(file.document, line, line, new)

    def _step(
        self, code: str, source: Source, line: int, message: str, entry: ParsedEntry | None, *quoting: FileEntry
    ) -> edits.StepDraft | None:
        """None if the file or the entry is not ours to edit."""
        if self._named and source.path not in self._named:
            return None
        if entry and (entry.pinned or entry.conflicted):
            self.left.append(Problem("refused", source.path, "not mended: it is pinned, or in a merge conflict", line))
            return None
        if reason := self._lock_on(source):
            self.left.append(Problem("refused", source.path, f"not mended: {reason}"))
            return None
        key = f"fix-{digest(source.path, str(line), message)}"
        self.fixes[key] = Fix(code, source.path, line, mask(message))
        return self.draft.step(key, mask(message), quoting=quoting)

    def _lock_on(self, source: Source) -> str | None:
        is_report_only = matches_globs(source.path, self._workspace.config.report_only, source.store)
        if not self._named and (is_report_only or not source.editable):
            return "memsearch edits this file only if you name it: memsearch doctor --fix FILE"
        return busy_with(source.store) or self._repositories.obstacle(source, is_named=bool(self._named))
