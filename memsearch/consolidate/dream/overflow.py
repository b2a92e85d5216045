"""Bring a MEMORY.md back within what its agent loads, by moving text into topic files beside it.

Whole sections go first, starting with those that the agent does not fully load today. Only when those are not enough,
as in a file that is one long list, do the older bullets of a section follow. Lines move as they are, and each topic
file gets a pointer. Short sections share one file, since a pointer for each would take the room that they leave.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from memsearch.edits import Draft, StepDraft
from memsearch.edits.plan import decoded_pieces
from memsearch.edits.sections import Section, sections_of
from memsearch.edits.writer import topic_file
from memsearch.errors import Problem
from memsearch.model import Group
from memsearch.parsing.document import Document, parse
from memsearch.parsing.entry import ParsedEntry, digest
from memsearch.stores import LoadLimit
from memsearch.stores.layouts import load_limit
from memsearch.stores.library import File, FileEntry, public_entry
from memsearch.text.credentials import mask, private_lines
from memsearch.text.markup import LINK_DEFINITION, plain
from memsearch.text.words import counted

_POINTERS_HEADING = "Topic files"
_OLDER = "older entries"
_SHARED_TITLE = "More notes"
# Some room is left, or the next day's first note would be past the limit again.
_FILLED_SHARE = 0.9
_NEWEST_KEPT = 5
_LINES_WORTH_A_FILE = 10
_SIZE_WORTH_A_FILE = 1_500
_MOST_OWN_FILES = 12
# A pointer is seldom longer.
_POINTER_SIZE = 320
_OPENINGS_IN_A_POINTER = 3
_LONGEST_OPENING = 48
_LONGEST_SUMMARY = 160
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
    is_shared: bool = False
    """Whether it goes into the one file for short sections."""

    @property
    def lines(self) -> Sequence[int]:
        if self.is_whole:
            return range(self.section.start, self.section.last + 1)
        return _lines_of(self.entries)


class _Room:
    """What a file takes up of its limit."""

    def __init__(self, limit: LoadLimit, lines: Sequence[str], edited_lines: Sequence[str]) -> None:
        self._limit, self._sizes, now = limit, limit.sizes(lines), limit.sizes(edited_lines)
        self._first_unloaded = limit.unloaded(lines)[0]
        # The heading over the pointers takes up to four lines, and the shared file's pointer one more.
        self._size, self._count = sum(now.values()) + len(_POINTERS_HEADING) + 6 + _POINTER_SIZE, len(now) + 5

    def is_loaded(self, move: _Move) -> bool:
        """Whether the agent reads all of its section today."""
        return move.section.end < self._first_unloaded

    def fits(self, moves: Sequence[_Move], share: float = _FILLED_SHARE) -> bool:
        """Whether it would, after these moves. A pointer in the middle of a list takes up to three lines."""
        freed = [self._sizes[number] for move in moves for number in move.lines if number in self._sizes]
        pointers = [1 if move.is_whole else 3 for move in moves if not move.is_shared]
        size, count = self._size - sum(freed) + _POINTER_SIZE * len(pointers), self._count - len(freed) + sum(pointers)
        return size <= share * self._limit.size and (self._limit.lines is None or count <= share * self._limit.lines)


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
        staying = _staying_lines(file, sections, draft.gate.files) | _edited_lines(pieces)
        moves, fits = _chosen(file.document, sections, _Room(limit, file.document.text.lines, after), staying)
        if moves:
            topics = [[move] for move in moves if not move.is_shared]
            topics += filter(None, [[move for move in moves if move.is_shared]])
            reason = f"{limit}, so text moved into {counted(len(topics), 'topic file')}"
            step = draft.step(key, reason, quoting=())
            result.redirects[key], pointers = _draft(draft, step, file, topics)
            if pointers:
                _add_pointers(step, file.document, sections, pointers, fits=fits)
            entries = tuple(public_entry(file.source, entry) for move in moves for entry in move.entries)
            result.moved.append(Group(id=key, reason=reason, entries=entries))
        if not fits:
            message = "what has to stay (pins, rules, private and new entries) is more; shorten it by hand"
            result.problems.append(Problem("load-limit", file.source.path, f"{limit}, and {message}"))
    return result


def _edited_lines(pieces: Sequence[tuple[list[str], list[str], str | None]]) -> set[int]:
    """With the lines on either side, since a removal takes the blank ones around it."""
    edited, number = set[int](), 1
    for old, _, key in pieces:
        edited.update(range(number - 1, number + len(old) + 1) if key else ())
        number += len(old)
    return edited


def _chosen(document: Document, sections: list[Section], room: _Room, staying: set[int]) -> tuple[list[_Move], bool]:
    """The moves in the file's order, and whether they are enough."""
    moves, whole = list[_Move](), _whole_sections(document, sections, staying)
    for move in sorted(whole, key=lambda move: (room.is_loaded(move), _moving_order(move))):
        if room.fits(moves):
            break
        own_files = sum(not each.is_shared for each in moves)
        moves.append(move._replace(is_shared=_is_short(move) or own_files == _MOST_OWN_FILES))
    # One long section may have made the moves before it needless.
    for move in moves[-2::-1] if room.fits(moves) else ():
        if room.fits(others := [each for each in moves if each is not move]):
            moves = others
    staying = staying.union(*(move.lines for move in moves))
    lists = () if room.fits(moves, 1) else _older_bullets(document, sections, staying)
    for move in sorted(lists, key=lambda move: (room.is_loaded(move), -len(move.entries))):
        if not room.fits(moves):
            moves.append(_just_enough(move, moves, room))
    return sorted(moves, key=lambda move: move.lines[0]), room.fits(moves, 1)


def _just_enough(bullets: _Move, earlier: Sequence[_Move], room: _Room) -> _Move:
    def is_enough(count: int) -> bool:
        return room.fits([*earlier, bullets._replace(entries=bullets.entries[:count])])

    needed = bullets.entries[: bisect_left(range(len(bullets.entries)), True, key=is_enough)]
    return bullets._replace(entries=sorted(needed, key=lambda entry: entry.line))


def _lines_of(entries: Iterable[ParsedEntry]) -> list[int]:
    return [number for entry in entries for number in range(entry.line, entry.end_line + 1)]


def _is_short(move: _Move) -> bool:
    has_few_lines = move.section.last - move.section.start < _LINES_WORTH_A_FILE
    return has_few_lines and sum(len(entry.text) for entry in move.entries) < _SIZE_WORTH_A_FILE


def _staying_lines(file: File, sections: list[Section], by_path: Mapping[str, File]) -> set[int]:
    document = file.document
    entries = [entry for entry in document.entries if not _is_pointer(entry)]
    dated = sorted((entry for entry in entries if entry.date), key=lambda entry: entry.date or "")
    # Agents append, so an entry without a date is as new as its place in the file.
    undated_end = takewhile(lambda entry: not entry.date, reversed(entries[-_NEWEST_KEPT:]))
    newest = [*dated[len(dated) // 2 :][-_NEWEST_KEPT:], *undated_end]

    def stays(entry: ParsedEntry) -> bool:
        listed = entry.link and by_path.get(os.path.realpath(os.path.join(file.source.store.folder, entry.link)))
        facts = [each for each in listed.document.entries if each.shape == "fact"] if listed else []
        # In another file, a private entry would be outside its tags.
        is_tied = entry.private or entry.conflicted or _is_pointer(entry)
        return is_tied or any(each.pinned or _is_rule(each) for each in (entry, *facts))

    lines = set(_lines_of([*newest, *filter(stays, document.entries)]))
    lines |= {reference.line for reference in document.imports if reference.certain}
    # A tag or a heading may be in no entry. A move would copy the headings above it, so all below a private one stays.
    private = {number + 1 for number in private_lines("\n".join(document.text.lines))}
    lines = lines.union(private, *(range(each.start, each.last + 1) for each in sections if each.start in private))
    for label, number in _definitions(document).items():
        own = next(section for section in reversed(sections) if section.start <= number)
        if label in "\n".join([*document.text.lines[: own.start - 1], *document.text.lines[own.own_end :]]).lower():
            lines.add(number)
    return lines


def _definitions(document: Document) -> dict[str, int]:
    """The line of each `[label]: URL`, by its label in brackets and in lower case."""
    private = set(_lines_of(entry for entry in document.entries if entry.private))
    found = ((LINK_DEFINITION.fullmatch(line), number) for number, line in enumerate(document.text.lines, 1))
    return {m["label"].lower(): n for m, n in found if m and n not in private and n - 1 not in document.code_lines}


def _is_rule(entry: ParsedEntry) -> bool:
    # The first heading may be the file's title, which says nothing of one entry.
    headings = [*entry.headings[1:], *entry.headings[-1:], entry.title if entry.shape == "topic" else ""]
    is_feedback = entry.shape == "fact" and (entry.field("type") or "").lower() == "feedback"
    return not entry.retired and bool(
        is_feedback or any(map(_RULES_HEADING.search, headings)) or _RULE.search(entry.prose)
    )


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


def _moving_order(move: _Move) -> tuple[bool, bool, int, bool, bool, str, int]:
    """Least needed first: what is retired, then dated history from the oldest, then the longest sections.

    Short sections wait for longer ones of their kind, since they save little. A list of links comes last, since each of
    its lines stands for a whole file.
    """
    entries = move.entries
    return (
        not all(entry.retired for entry in entries),
        any(entry.link for entry in entries),
        max(entry.seen for entry in entries),
        not all(entry.date for entry in entries),
        _is_short(move),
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


def _draft(draft: Draft, step: StepDraft, file: File, topics: list[list[_Move]]) -> tuple[dict[str, str], list[str]]:
    """Gives the new id of each entry, and the pointers that are yet to be placed."""
    source, document = file
    redirects, pointers, taken = dict[str, str](), list[str](), set[str]()
    definitions = _definitions(document)
    for moves in topics:
        move, entries = moves[0], [entry for move in moves for entry in move.entries]
        earlier = None if move.is_whole else _earlier_file(file, move.section)
        if earlier and (present := draft.read(earlier)):
            path, pointer, before = earlier, "", "\n".join([*present.text.lines, ""])
            text = _with_definitions(_text_of(document, move), before, document, definitions)
            step.append(path, text, store=source.store)
        else:
            path, pointer = topic_file(_title(moves), _summary(moves), source, frozenset(taken))
            before, text = "", _with_definitions(_under_headings(document, moves), "", document, definitions)
            step.create(path, text, store=source.store)
            taken.add(os.path.basename(path))
        # The whole text is declared too, since headings and definitions have to keep their bytes as well.
        step.quoting += (FileEntry(file, entry) for entry in (*entries, replace(entries[0], text=text)))
        arrived = parse(os.path.realpath(path), (before + text).encode(errors="replace")).entries
        new_ids = {entry.text: entry.id for entry in arrived}
        redirects |= {entry.id: new_ids[entry.text] for entry in entries if entry.text in new_ids}
        if move.is_whole:
            for section in (move.section for move in moves):
                step.replace_lines(document, section.start, section.last, "")
            pointers.append(pointer)
            continue
        first, *rest = entries if pointer else [None, *entries]
        if first:
            # An import right under a bullet would become a part of it.
            step.replace_lines(
                document, first.line, first.end_line, pointer if pointer[0] == "-" else f"\n{pointer}\n\n"
            )
        for entry in filter(None, rest):
            step.remove(document, entry)
    return redirects, pointers


def _text_of(document: Document, move: _Move) -> str:
    return "\n".join(document.text.lines[number - 1] for number in move.lines).rstrip()


def _under_headings(document: Document, moves: list[_Move]) -> str:
    """The text that moves, with each heading that stood above it."""
    parts, written = list[str](), set[Section]()
    for move in moves:
        above = [*move.section.parents, *([] if move.is_whole or not move.section.level else [move.section])]
        parts += ("\n".join(document.text.lines[s.start - 1 : s.heading]) for s in above if s not in written)
        parts.append(_text_of(document, move))
        written.update(above)
    return "\n\n".join(parts)


def _with_definitions(text: str, before: str, document: Document, definitions: Mapping[str, int]) -> str:
    """A link such as `[guide][1]` works only in a file that defines it. `before` is what that file has already."""
    lowered = text.lower()
    used = (document.text.lines[number - 1] for label, number in definitions.items() if label in lowered)
    missing = [line for line in used if line.rstrip() not in text and line.rstrip() not in before]
    return "\n".join([text, "", *missing]) if missing else text


def _earlier_file(file: File, section: Section) -> str | None:
    """The file that took this section's older entries in an earlier run."""
    own = (entry for entry in file.document.entries if section.start <= entry.line <= section.own_end)
    link = next((entry.link for entry in own if entry.link and _is_pointer(entry)), None)
    return os.path.join(file.source.store.folder, link) if link and os.path.basename(link) == link else None


def _title(moves: list[_Move]) -> str:
    title = mask(moves[0].section.title)
    if len(moves) > 1:
        return _SHARED_TITLE
    return title if moves[0].is_whole else f"{title or 'Memory'}: {_OLDER}"


def _summary(moves: list[_Move]) -> str:
    """The pointer is all that the agent sees, so it names the headings behind it, or else a few short entries."""
    known = {parent.title for move in moves for parent in move.section.parents}
    known |= {moves[0].section.title} if len(moves) == 1 else set()
    entries = [entry for move in moves for entry in move.entries if not (entry.has_credential or entry.retired)]
    own_titles = {move.section.start: move.section.title for move in moves}
    paths = ((*each.headings, own_titles.get(each.line, each.title * each.has_title)) for each in entries)
    headings = (next((title for title in path if title not in known), "") for path in paths)
    openings = (plain(entry.body).rstrip(".") for entry in entries if "\n" not in entry.body)
    # A title has lost its date, and with it the end of any brackets around that.
    headings = (re.sub(r"\([^()]*$", "", title).rstrip() for title in headings)
    names = [title for title in dict.fromkeys(headings) if title and not title.endswith((":", "："))]
    names = names or [said for said in openings if 0 < len(said) <= _LONGEST_OPENING][:_OPENINGS_IN_A_POINTER]
    fitting = (text for text in accumulate(names, "{}; {}".format) if len(text) <= _LONGEST_SUMMARY)
    return max(fitting, key=len, default="moved here from MEMORY.md")


def _add_pointers(
    step: StepDraft, document: Document, sections: list[Section], pointers: list[str], *, fits: bool
) -> None:
    """Above the first section. In a file that stays too long they go last, where they push no rule out of reach."""
    listed = "\n".join(pointers)
    if own := next((section for section in sections if section.title == _POINTERS_HEADING), None):
        step.insert_lines(document, own.own_end, listed)
        return
    first = next(section for section in sections if not section.is_whole_file)
    after = first.start - 1 if fits else len(document.text.lines)
    gap = "\n" if after and document.text.lines[after - 1].strip() else ""
    step.insert_lines(document, after, f"{gap}{'#' * first.level} {_POINTERS_HEADING}\n\n{listed}" + "\n\n" * fits)
