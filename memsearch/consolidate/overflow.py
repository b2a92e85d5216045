"""Bring a MEMORY.md back within what its agent loads, by moving text into topic files beside it.

Whole sections go first. Only when those are not enough, as in a file that is one long list, do the older bullets of a
section follow. Lines move as they are, and each move leaves a pointer.
"""

import os
import re
import textwrap
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memsearch.edits import Draft, StepDraft
from memsearch.edits.diffing import decoded_pieces
from memsearch.errors import Problem
from memsearch.formats.catalog import format_of, load_limit
from memsearch.formats.limits import LoadLimit
from memsearch.formats.sections import Section, sections_of
from memsearch.formats.templates import title_of
from memsearch.library import File, public_entry
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.reports import Group
from memsearch.text.counting import counted
from memsearch.text.credentials import has_credential, mask, without_private

_POINTERS_HEADING = "Topic files"
_OLDER = "older entries"
# Some room is left, or the next day's first note would be past the limit again.
_FILLED_SHARE = 0.9
_NEWEST_KEPT = 5
_LINES_WORTH_A_FILE = 10
_NAMES_IN_A_POINTER = 3
_LONGEST_NAME = 48
_RULES_HEADING = re.compile(
    r"(?i)\b(?:rules?|always|never|must|do not|don['’]ts?|critical|important|preferences?|instructions?|guardrails?"
    r"|règles?|regeln|regras|reglas)\b|规则|必须|禁止|ルール|규칙"
)
_RULE = re.compile(r"\A\W*(?:Always|Never|Do not|Don['’]t|Rule)\b|\b(?:ALWAYS|NEVER|MUST|CRITICAL|IMPORTANT)\b")


class Overflow(NamedTuple):
    """Each group's id is the key of its step. `redirects` gives, by group, the new id of each entry that moves."""

    moved: list[Group]
    redirects: dict[str, dict[str, str]]
    problems: list[Problem]


class _Move(NamedTuple):
    """`entries` leave `section`: all of it, with its heading, if `is_whole`."""

    section: Section
    entries: list[ParsedEntry]
    is_whole: bool

    @property
    def spans(self) -> list[tuple[int, int]]:
        if self.is_whole:
            return [(self.section.start, self.section.last)]
        return [(entry.line, entry.end_line) for entry in self.entries]


def draft_moves(draft: Draft, files: Iterable[File], declined: Container[str]) -> Overflow:
    """Call this last, with the files that dream may edit. Lines that other steps of the draft change stay."""
    result, plan = Overflow([], {}, []), None
    for file in files:
        limit = load_limit(file.source) if file.source.is_main_index else None
        if limit is None or not limit.unloaded(file.document.text.lines):
            continue
        plan = plan or draft.plan()
        change = next((change for change in plan.changes if change.path == file.source.path), None)
        pieces = list(decoded_pieces(change)) if change else [(file.document.text.lines,) * 2 + (None,)]
        after = [line for _, new, _ in pieces for line in new]
        sections = sections_of(file.document)
        # Whoever undoes the move is not asked again until the file has other sections.
        key = "o" + digest(file.source.address, *(section.title for section in sections), length=11)
        if not limit.unloaded(after) or key in declined:
            continue
        moves, fits = _chosen(file.document, sections, limit, after, _edited_lines(pieces))
        if moves:
            reason = f"{limit}, so text moved into {counted(len(moves), 'topic file')}"
            result.redirects[key] = _draft(draft, draft.step(key, reason, quoting=()), file, sections, moves)
            entries = tuple(public_entry(file.source, entry) for move in moves for entry in move.entries)
            result.moved.append(Group(id=key, reason=reason, entries=entries))
        if not fits:
            message = (
                f"{limit}, and what has to stay (pins, rules, private and new entries) is more; shorten it by hand"
            )
            result.problems.append(Problem("load-limit", file.source.path, message))
    return result


def _edited_lines(pieces: Sequence[tuple[list[str], list[str], str | None]]) -> set[int]:
    """With the lines on either side, since a removal takes the blank ones around it."""
    edited, number = set[int](), 1
    for old, _, key in pieces:
        edited.update(range(number - 1, number + len(old) + 1) if key else ())
        number += len(old)
    return edited


def _chosen(
    document: Document, sections: list[Section], limit: LoadLimit, after: list[str], edited: set[int]
) -> tuple[list[_Move], bool]:
    """The moves, and whether they are enough."""
    sizes, now = limit.sizes(document.text.lines), limit.sizes(after)
    # The heading over the pointers takes up to four lines, and a pointer is seldom longer than this.
    size, count, pointer_size = sum(now.values()) + len(_POINTERS_HEADING) + 6, len(now) + 4, 320

    def fits(share: float) -> bool:
        return size <= share * limit.size and (limit.lines is None or count <= share * limit.lines)

    def take(first: int, last: int) -> None:
        nonlocal size, count
        freed = [sizes[number] for number in range(first, last + 1) if number in sizes]
        size, count = size - sum(freed), count - len(freed)

    staying = _staying_lines(document) | edited
    moves: list[_Move] = []
    for move in sorted(_whole_sections(document, sections, staying), key=_need):
        if not fits(_FILLED_SHARE):
            moves.append(move)
            take(move.section.start, move.section.last)
            size, count = size + pointer_size, count + 1
            staying.update(range(move.section.start, move.section.last + 1))
    if fits(1):
        return moves, True
    for move in sorted(_older_bullets(document, sections, staying), key=lambda move: -len(move.entries)):
        if not fits(_FILLED_SHARE):
            size, count, taken = size + pointer_size, count + 3, []
            for entry in move.entries:
                if not fits(_FILLED_SHARE):
                    taken.append(entry)
                    take(entry.line, entry.end_line)
            moves.append(move._replace(entries=sorted(taken, key=lambda entry: entry.line)))
    return moves, fits(1)


def _staying_lines(document: Document) -> set[int]:
    entries = [entry for entry in document.entries if not _is_pointer(entry)]
    dated = sorted((entry for entry in entries if entry.date), key=lambda entry: entry.date or "")
    # Agents append, so an entry without a date is as new as its place in the file.
    undated_end = takewhile(lambda entry: not entry.date, reversed(entries[-_NEWEST_KEPT:]))
    newest = [*dated[len(dated) // 2 :][-_NEWEST_KEPT:], *undated_end]
    kept = [*newest, *(e for e in document.entries if e.pinned or e.conflicted or _is_rule(e) or _is_pointer(e))]
    lines = {number for entry in kept for number in range(entry.line, entry.end_line + 1)}
    lines |= {reference.line for reference in document.imports if reference.certain}
    # In another file they would be outside their tags. A tag on a line of its own is in no entry.
    lines.update(number for e in document.entries if e.private for number in range(e.line, e.end_line + 1))
    return lines | {number for number, line in enumerate(document.text.lines, 1) if without_private(line) != line}


def _is_rule(entry: ParsedEntry) -> bool:
    # The first heading may be the file's title, which says nothing of one entry.
    headings = [*entry.headings[1:], *entry.headings[-1:], entry.title if entry.shape == "topic" else ""]
    return not entry.retired and bool(any(map(_RULES_HEADING.search, headings)) or _RULE.search(entry.prose))


def _is_pointer(entry: ParsedEntry) -> bool:
    return _POINTERS_HEADING in entry.headings or bool(entry.link and f"{_OLDER}](" in entry.body)


def _whole_sections(document: Document, sections: list[Section], staying: set[int]) -> Iterator[_Move]:
    """The largest sections that hold nothing which must stay, and that are not a part of some entry."""
    taken_to = 0
    for section in sections:
        if section.start <= taken_to or section.is_whole_file or section.title == _POINTERS_HEADING:
            continue
        entries = [e for e in document.entries if e.end_line >= section.start and e.line <= section.last]
        is_free = staying.isdisjoint(range(section.start, section.last + 1))
        if is_free and any(entry.body for entry in entries) and entries[0].line >= section.start:
            taken_to = section.last
            yield _Move(section, entries, is_whole=True)


def _need(move: _Move) -> tuple[bool, bool, int, bool, str, int]:
    """Least needed first: what is retired, then dated history from the oldest, then the longest sections.

    Short sections wait, since their pointers would save little. A list of links comes last, since each of its lines
    stands for a whole file.
    """
    entries = move.entries
    return (
        not all(entry.retired for entry in entries),
        any(entry.link for entry in entries),
        max(entry.seen for entry in entries),
        move.section.last - move.section.start < _LINES_WORTH_A_FILE,
        max(entry.date or "undated" for entry in entries),
        move.section.start - move.section.last,
    )


def _older_bullets(document: Document, sections: list[Section], staying: set[int]) -> Iterator[_Move]:
    """For each section, the bullets that make sense without their neighbours, least needed first."""
    by_section: dict[Section, list[ParsedEntry]] = {}
    for entry in document.entries:
        section = next(section for section in reversed(sections) if section.start <= entry.line)
        stands_alone = entry.shape == "bullet" and not entry.text.lstrip()[0].isdigit()
        # A lead-in such as "Never:" is one more heading, and its list has to stay with it.
        has_lead_in = len(entry.headings) > len(section.parents) + bool(section.level)
        if stands_alone and not has_lead_in and staying.isdisjoint(range(entry.line, entry.end_line + 1)):
            by_section.setdefault(section, []).append(entry)
    for section, entries in by_section.items():
        if len(entries) > _NEWEST_KEPT:
            entries.sort(key=lambda entry: (not entry.retired, entry.seen, entry.date or "", entry.line))
            yield _Move(section, entries, is_whole=False)


def _draft(draft: Draft, step: StepDraft, file: File, sections: list[Section], moves: list[_Move]) -> dict[str, str]:
    source, document = file
    redirects, pointers, taken = dict[str, str](), list[str](), set[str]()
    for move in sorted(moves, key=lambda move: move.spans[0]):
        section, lines = move.section, document.text.lines
        moved = "\n".join(line for first, last in move.spans for line in lines[first - 1 : last]).rstrip()
        earlier = None if move.is_whole else _earlier_file(file, section)
        if earlier and (present := draft.read(earlier)):
            path, pointer, text = earlier, "", "\n".join([*present.text.lines, moved])
            step.append(path, moved, store=source.store)
        else:
            title = section.title if move.is_whole else f"{section.title or 'Memory'}: {_OLDER}"
            path, pointer = format_of(source.store).topic_file(mask(title), _summary(move), source, frozenset(taken))
            above = [*section.parents, *([] if move.is_whole or not section.level else [section])]
            text = "\n\n".join([*("\n".join(lines[each.start - 1 : each.heading]) for each in above), moved])
            step.create(path, text, store=source.store, origin=source.path)
            taken.add(os.path.basename(path))
        new_ids = {
            entry.text: entry.id for entry in parse(os.path.realpath(path), text.encode(errors="replace")).entries
        }
        redirects |= {entry.id: new_ids[entry.text] for entry in move.entries if entry.text in new_ids}
        if move.is_whole:
            step.replace_lines(document, section.start, section.last, "")
            pointers.append(pointer)
            continue
        first, *rest = move.entries if pointer else [None, *move.entries]
        if first:
            # An import right under a bullet would become a part of it.
            step.replace_lines(
                document, first.line, first.end_line, pointer if pointer[0] == "-" else f"\n{pointer}\n\n"
            )
        for entry in filter(None, rest):
            step.remove(document, entry)
    if pointers:
        _add_pointers(step, document, sections, pointers)
    return redirects


def _earlier_file(file: File, section: Section) -> str | None:
    """The file that took this section's older entries on another night."""
    own = (entry for entry in file.document.entries if section.start <= entry.line <= section.own_end)
    link = next((entry.link for entry in own if entry.link and _is_pointer(entry)), None)
    return os.path.join(file.source.store.folder, link) if link and os.path.basename(link) == link else None


def _summary(move: _Move) -> str:
    """The pointer is all that the agent sees, so it names what is behind it."""
    known = {move.section.title, *(parent.title for parent in move.section.parents)}

    def name(entry: ParsedEntry) -> str:
        own = title_of(entry.advice or entry.body) if entry.line == move.section.start else entry.title
        return next((heading for heading in entry.headings if heading not in known), own)

    quotable = (entry for entry in move.entries if not has_credential("\n".join([*entry.headings, entry.text])))
    openings = (textwrap.shorten(name(entry).rstrip(":…."), _LONGEST_NAME, placeholder="…") for entry in quotable)
    return "; ".join(list(dict.fromkeys(openings))[:_NAMES_IN_A_POINTER]) or "moved here from MEMORY.md"


def _add_pointers(step: StepDraft, document: Document, sections: list[Section], pointers: list[str]) -> None:
    """Above the first section, where the agent always reads them."""
    listed = "\n".join(pointers)
    if own := next((section for section in sections if section.title == _POINTERS_HEADING), None):
        step.insert_lines(document, own.own_end, listed)
        return
    first = next(section for section in sections if not section.is_whole_file)
    gap = "\n" if first.start > 1 and document.text.lines[first.start - 2].strip() else ""
    step.insert_lines(document, first.start - 1, f"{gap}{'#' * first.level} {_POINTERS_HEADING}\n\n{listed}\n\n")
