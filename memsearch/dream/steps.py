"""Turn merges into edits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsearch.consolidate.links import Links
from memsearch.dream.findings import Finding
from memsearch.edits import Address, Draft, StepDraft
from memsearch.library import File, FileEntry
from memsearch.parsing.document import parse
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.markup import MARK


class Merge(NamedTuple):
    """The survivor gets this text, and the absorbed entries leave."""

    id: str
    reason: str
    survivor: FileEntry
    text: str
    absorbed: Sequence[FileEntry]


def merge_of(finding: Finding, text: str) -> Merge:
    """The finding's first entry survives."""
    survivor, *absorbed = (memo.located for memo in finding.originals)
    return Merge(finding.id, finding.reason, survivor, text, absorbed)


def draft_merges(draft: Draft, merges: Sequence[Merge], links: Links) -> dict[str, dict[str, str]]:
    """Add a step for each merge. Gives, by merge, the ids that it ends with no archive copy, and where each leads."""
    moves = {
        file.source.path: merge.survivor.file
        for merge in merges
        for file, entry in merge.absorbed
        if entry.shape == "fact"
    }
    merges = [merge._replace(text=links.relinked(merge.survivor.file, merge.text, moves)) for merge in merges]
    reread = dict(_reread_survivors(merges))
    # Two checkouts of one project may make the same merge, under the same id.
    redirects = defaultdict[str, dict[str, str]](dict)
    for merge in merges:
        survivor = reread.get(merge.survivor.entry.id, merge.survivor.entry)
        ended = _draft_merge(draft.step(merge.id, merge.reason), merge, Address(merge.survivor.source.path, survivor))
        for absorbed in merge.absorbed:
            draft.delete_if_emptied(absorbed.source)
        redirects[merge.id] |= {old: survivor.id for old in ended if old != survivor.id}
    _draft_relinking(draft, merges, links, moves)
    _draft_emptied_headings(draft, merges)
    return dict(redirects)


def _draft_merge(step: StepDraft, merge: Merge, into: Address) -> Iterator[str]:
    file, survivor = merge.survivor
    if merge.text != survivor.text:
        step.replace(file.document, survivor, merge.text)
    new_words = _bare(merge.text)
    intact = all(_bare(line) in new_words for line in survivor.text.split("\n"))
    for other, entry in merge.absorbed:
        if intact and (_lines(entry), entry.headings) == (_lines(survivor), survivor.headings):
            step.remove(other.document, entry)
            yield entry.id
        else:
            step.archive(other.source, other.document, entry, into=into)
    if not intact:
        # Its own sentences were changed, so the wording that the agent wrote goes to the archive too.
        step.archive_wording(merge.absorbed[0].source, survivor.text, into=into)
    yield survivor.id


def _reread_survivors(merges: Sequence[Merge]) -> Iterator[tuple[str, ParsedEntry]]:
    """By its old id, each survivor with new words. An id follows the words, so it takes the parser to tell."""
    by_path = defaultdict[str, list[Merge]](list)
    for merge in merges:
        if merge.survivor.entry.shape != "fact" and _bare(merge.text) != _bare(merge.survivor.entry.text):
            by_path[merge.survivor.source.path].append(merge)
    for in_file in by_path.values():
        document = in_file[0].survivor.document
        lines, starts, position = list[str](), dict[int, str](), 0
        for merge in sorted(in_file, key=lambda merge: merge.survivor.entry.line):
            lines += document.text.lines[position : merge.survivor.entry.line - 1]
            starts[len(lines) + 1] = merge.survivor.entry.id
            lines += merge.text.split("\n")
            position = merge.survivor.entry.end_line
        data = "\n".join(lines + document.text.lines[position:]).encode(errors="replace")
        entries = parse(document.path, data, document.split).entries
        yield from ((starts[entry.line], entry) for entry in entries if entry.line in starts)


def _draft_relinking(draft: Draft, merges: Sequence[Merge], links: Links, moves: dict[str, File]) -> None:
    """An index lists the survivor once. Each other line is edited by the first merge that needs it, for all of them."""
    settled = {
        (file.source.path, line)
        for merge in merges
        for file, entry in (merge.survivor, *merge.absorbed)
        for line in (range(entry.line, entry.end_line + 1) if moves else ())
    }
    for merge in merges:
        step = draft.step(merge.id, merge.reason)
        listed_in = {file.source.path for file, _, entry in links.mentions(merge.survivor.file) if entry and entry.link}
        # An index that holds the survivor itself needs no line for it.
        listed_in.add(merge.survivor.source.path)
        for file, line, entry in (found for fact, *_ in merge.absorbed for found in links.mentions(fact)):
            path = file.source.path
            if (path, line) in settled:
                continue
            is_listing = entry and entry.link and links.relinked(file, entry.link, moves) != entry.link
            if entry and is_listing and path in listed_in and entry.line == entry.end_line:
                step.archive(file.source, file.document, entry)
            else:
                text = links.relinked(file, file.document.text.lines[line - 1], moves)
                step.replace_lines(file.document, line, line, text)
                listed_in.update([path] if is_listing else [])
            settled.add((path, line))


def _draft_emptied_headings(draft: Draft, merges: Sequence[Merge]) -> None:
    """A heading goes with the last bullet under it."""
    leaving = defaultdict[str, dict[int, tuple[Merge, FileEntry]]](dict)
    for merge in merges:
        for absorbed in merge.absorbed:
            if absorbed.entry.shape == "bullet" and absorbed.entry.headings:
                leaving[absorbed.file.source.path][absorbed.entry.line] = merge, absorbed
    for by_line in leaving.values():
        for merge, (file, entry) in by_line.values():
            lines = file.document.text.lines
            above = next((n for n in range(entry.line - 1, 0, -1) if lines[n - 1].strip()), 0)
            level = _level(lines[above - 1]) if above else 0
            below = entry.line
            while level > 1 and below <= len(lines) and (below in by_line or not lines[below - 1].strip()):
                below = (by_line[below][1].entry.end_line if below in by_line else below) + 1
            if level > 1 and (below > len(lines) or 0 < _level(lines[below - 1]) <= level):
                draft.step(merge.id, merge.reason).remove_heading(file.document, above)


def _level(line: str) -> int:
    return len(heading[1]) if (heading := re.match(r"(#{1,6}) ", line)) else 0


def _lines(entry: ParsedEntry) -> list[str]:
    """With their spaces, which in code may be the whole difference."""
    return [line.rstrip() for line in MARK.sub("", entry.text).split("\n") if line.strip()]


def _bare(text: str) -> str:
    return " ".join(MARK.sub("", text).split())
