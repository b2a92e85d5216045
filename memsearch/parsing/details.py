"""Read an entry's title, date, status, tags and the like from its lines. Text that a template wrote makes no entry."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from urllib.parse import unquote

from memsearch.parsing.blocks import VACATED, Outline, without_code
from memsearch.parsing.entry import ParsedEntry, digest, entry_id, fingerprint
from memsearch.parsing.fields import RECORD_LABELS, Field, leading_label, read_fields, role
from memsearch.parsing.front_matter import FrontMatter
from memsearch.parsing.segments import Heading, Segment, restore_breaks
from memsearch.text.credentials import announced_secrets, mask, private_lines, without_private
from memsearch.text.dates import find_date, locate_date
from memsearch.text.markup import CODE_SPAN, LINK, LIST_MARKER, plain, read_marks
from memsearch.text.outdated import without_notes
from memsearch.text.words import shortened

_DATE_NAMES = ("date", "logged", "created", "written-at", "modified", "updated", "last_updated", "last_verified")
_KIND_BY_FIELD = {
    "decision": "decision",
    "lesson": "lesson",
    "learning": "lesson",
    "action": "lesson",
    "prevention": "lesson",
    "shape": "pattern",
}
_PIN = re.compile(
    r"📌|\[pinned\]|\(pinned\)|(?<!\S)#pinned\b|<!--\s*(?:memsearch:\s*)?pin(?:ned)?\s*-->", re.IGNORECASE
)
_SWUST_INDEX_LINE = re.compile(r"(?>\*\*.+?\*\* \[\w+\]:).*\(([^()/]+\.md)\)")
_LONGEST_TITLE = 80
# Shared by every entry without marks, so never change an entry's marks in place.
_NO_MARKS: dict[str, str] = {}


_Fields = tuple[Field, ...]
_Values = Mapping[str, str]


# `Avoid moment.js (deprecated)` is live advice about a dead thing, so what counts is where one of these stands.
_RETIRED = "archived|superseded|superceded|deprecated|obsolete|outdated|retracted"
_SAME_AS = {"superceded": "superseded", "outdated": "obsolete", "retracted": "obsolete", "replaced": "superseded"}
_TAG = re.compile(rf"[\[(]({_RETIRED})\b([^\[\]()]*)[\])](?!\()", re.IGNORECASE)
# Such as `**SUPERSEDED 2026-03-01:**` or `> Superseded by ...`, but not `Outdated npm` or `Superseded rows stay`.
_NOTICE = re.compile(
    rf"(?:[^\w`\"'\[|]|_){{0,12}}({_RETIRED})[*_]{{0,2}}(?=[:.,!：]|$| [-–—(]| (?:by|on|in|since|as of) | \d{{4}}-)",
    re.IGNORECASE,
)
_STATUS_LINE = re.compile(r"[*_]*status\b", re.IGNORECASE)
_BAN = r"(?i)(?:^[-#* ]{0,9}|[.:;!—] )(?:do not|don['’]t|never|avoid|stop|no new)\b|\b(?:must|should) not\b"
_STRUCK = re.compile(r"~~(?:[^~]|~(?!~))++~~")
_SUCCESSOR_KEYS = ("superseded_by", "superseded-by", "supersededby", "replaced_by", "replaced-by")
_RETIRING_KEYS = frozenset({*_SUCCESSOR_KEYS, *_RETIRED.split("|")})
_UNSET = frozenset({"", "-", "—", "~", "[]", "n/a", "none", "null", "false", "no"})
# In the body, `Expires:` is more often said of a certificate than of the note.
_HEADER_EXPIRY_KEYS = ("valid_until", "valid-until", "validuntil", "expires", "expires_at", "expires_on", "expiry")
_EXPIRY_TAG = re.compile(r"(?:[\[(]valid[ _-]until|\[expires)\b([^\[\]()]{1,40})[\])](?!\()", re.IGNORECASE)


# Digests of known template text (BMAD+, Claude Code), so that other projects' wording is not shipped here.
# Each covers the nearest heading too: the same words under a heading of the user's are the user's.
_STOCK_DIGESTS = frozenset({
    "04a8bae7acd6", "2c7916c1ed3b", "2dad7b03d9d3", "32ad70d1b144", "450bab77bef0", "51f2b0279d00", "670854c18389",
    "68d766280e38", "8d7d43ecfe3a", "96a4e444d7e8", "b205a023b425", "bc99015f333d", "d00ab2eb5263",
    # The headers that `stores.templates` writes.
    "078103207401", "9e4188ee6699", "dc6da2d77dba", "592cdfc77e20", "c4fbaefac8ea", "7472767a29f8",
})  # fmt: skip
# SWUST Code puts one line of advice, in italics, under each of these.
_SWUST_HEADINGS = frozenset(
    {"architecture decisions", "discovered durable knowledge", "gotchas", "patterns", "project context", "rules"}
)
_TEMPLATE_HEADINGS = _SWUST_HEADINGS | {
    "architecture notes", "current focus", "decisions", "decisions made", "files modified", "known issues",
    "learnings", "lessons", "next steps", "notes", "open questions", "project identity", "purpose", "recent changes",
    "what changed",
}  # fmt: skip
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>@/]*>|\{\{[^{}]*\}\}|\(to be [^)]*\)|(?i:</private>)")
# Content that kept the template's brackets: it has code, a number, a full stop, or is a list of single words.
_FILLED_IN = re.compile(r"[`\d]|\w[.。]\]$|^\[[^\s,]+(?:, ?[^\s,]+)+\]$")
_NOTHING_YET = re.compile(r"[(_*]*(?:none|none yet|n/a|tbd)\.?[)_*]*", re.IGNORECASE)
_FILL_IN = re.compile(r"YYYY-MM-DD|<[a-z][\w ]+>|\[[A-Za-z][\w /]+\](?!\()|\{\{")


class EntryReader:
    """Makes the entries of one file, in order."""

    def __init__(self, path: str, lines: list[str], header: FrontMatter, page: Outline, *, of_facts: bool) -> None:
        self._of_facts = of_facts
        self._path, self._lines, self._header, self._page = path, lines, header.values, page
        self._name = os.path.basename(path)
        self._file_date = find_date(self._name) or _date_among(header.values, ("date", "written-at"))
        self._occurrences: dict[str, int] = {}
        # Entries share equal values, since a pass holds all of them at once.
        self._heading_paths: dict[tuple[str, ...], tuple[str, ...]] = {}
        everything = "\n".join(lines)
        self._may_pin = "📌" in everything or "pin" in everything.lower()
        self._private_lines = private_lines(everything) if "<" in everything else set()

    def read(self, segment: Segment) -> ParsedEntry | None:
        """None for template text and placeholders."""
        whole_file = segment.shape in ("fact", "header")
        body_lines = self._body_lines(segment, self._page.visible)
        body = self._joined((line for line, _ in body_lines), segment)
        starts = self._page.code_blocks.keys() & range(segment.body_start, segment.end) if self._page.code else ()
        code_blocks = tuple(self._page.code_blocks[start] for start in sorted(starts))
        prose = self._joined(_prose_lines(body_lines), segment) if code_blocks else body
        fields = read_fields(body_lines)
        path = [heading.text for heading in (*segment.parents, segment.heading) if heading]
        if not self._is_named(segment) and is_stock("".join(path[-1:]), body, prose, () if whole_file else fields):
            return None

        if whole_file:
            fields = (*map(Field._make, self._header.items()), *fields)
        values = dict(reversed(fields))
        # A fact may be marked in its description, its heading or its first line of text.
        openings = (body, *_first_lines(body_lines)) if whole_file else (body,)
        end = self._end_with_marks(segment.end)
        text = "\n".join(self._lines[segment.start : end])
        marks = self._marks(segment.start, end) if "<!--" in text else _NO_MARKS
        title = self._own_title(segment, values)
        said = fingerprint(body)
        key = "" if whole_file else digest(*path, said)
        occurrence = self._occurrences[key] = self._occurrences.get(key, 0) + 1
        is_private = self._is_private(segment)
        # A heading in a <private> block does not reach past the block. It still counts for the id, which is a digest.
        parents = [each for each in segment.parents if is_private or each.line not in self._private_lines]
        headings = tuple(heading.text for heading in parents)
        noted_lines = self._page.with_notes and self._body_lines(segment, self._page.with_notes)
        return ParsedEntry(
            id=entry_id(self._path, key, occurrence),
            key=key,
            # A fact's name is a file name, and two facts that say the same are copies whatever they are called.
            fingerprint=said if (whole_file and body) or not title else fingerprint(f"{title}\n{body}"),
            line=segment.start + 1,
            end_line=end,
            shape=segment.shape,
            title=title or _opening_words(_statement(segment, fields), prose, *(each.code for each in code_blocks)),
            has_title=bool(title),
            headings=self._heading_paths.setdefault(headings, headings),
            text=text,
            body=self._joined((line for line, _ in noted_lines), segment) if noted_lines else body,
            prose=prose,
            code_blocks=code_blocks,
            fields=fields,
            tags=_tags(values["tags"]) if "tags" in values else (),
            status=_status(segment, openings, values, self._header),
            valid_until=_valid_until(segment, body, values, self._header),
            date=self._date(segment, parents, fields, marks),
            kind="fact" if self._of_facts else next(filter(None, map(_KIND_BY_FIELD.get, values)), None),
            marks=marks,
            link=self._index_link(body) if segment.shape == "bullet" else None,
            pinned=self._may_pin and self._is_pinned(segment, values),
            private=is_private,
            secrets=announced_secrets([*path, title] if whole_file else path, body),
            conflicted=not self._page.conflicts.isdisjoint(range(segment.start - 1, end + 1)),
        )

    def _date(self, segment: Segment, parents: list[Heading], fields: _Fields, marks: dict[str, str]) -> str | None:
        """Its own, else that of the nearest heading, else the file's. A newer entry that was merged into it counts."""
        own = segment.heading.date if segment.heading else _opening_date(segment, fields)
        above = (heading.date for heading in reversed(parents) if heading.date)
        date = own or _date_among(dict(reversed(fields)), _DATE_NAMES) or next(above, self._file_date)
        return sys.intern(max(date or "", find_date(marks.get("last", "")) or "")) or None

    def _body_lines(self, segment: Segment, visible: list[str]) -> list[tuple[str, bool]]:
        lines = [(line, False) for line in segment.heading.overflow] if segment.heading else []
        for number in range(segment.body_start, segment.end):
            if (line := visible[number]) == VACATED:
                continue
            if number in self._page.code:
                lines.append((line, True))
            elif line or not self._lines[number]:
                lines += [(piece, False) for piece in restore_breaks(line)]
        return lines

    def _joined(self, lines: Iterable[str], segment: Segment) -> str:
        """A bullet loses its marker, and a fact gains its description."""
        body = "\n".join(lines).strip()
        if segment.shape == "bullet":
            return LIST_MARKER.sub("", body, count=1)
        if segment.shape not in ("fact", "header"):
            return body
        description = self._header.get("description", "")
        if segment.shape == "header":
            return description or "\n".join(f"{key}: {value}" for key, value in self._header.items())
        return body if not description or plain(description) in plain(body) else f"{description}\n{body}".strip()

    def _is_named(self, segment: Segment) -> bool:
        """A fact's name, or a title after a real date, is content whatever stands below it."""
        if segment.heading:
            return bool(segment.heading.date and segment.heading.title)
        return segment.shape == "fact" and bool(self._header.get("title") or self._header.get("name"))

    def _own_title(self, segment: Segment, values: dict[str, str]) -> str:
        if segment.shape in ("fact", "header"):
            return self._header.get("title") or self._header.get("name") or ""
        if segment.heading is None:
            return ""
        if segment.heading.has_id and values.get("summary"):
            return plain(values["summary"].split("\n")[0])
        return segment.heading.title or ("" if segment.end > segment.body_start else segment.heading.text)

    def _end_with_marks(self, end: int) -> int:
        """A mark on a line of its own belongs to the entry right above it."""
        while end < len(self._lines) and not self._page.visible[end].strip() and read_marks(self._lines[end]):
            end += 1
        return end

    def _marks(self, start: int, end: int) -> dict[str, str]:
        commented = (n for n in range(start, end) if self._lines[n] != self._page.visible[n])
        return read_marks("\n".join(self._lines[number] for number in commented))

    def _index_link(self, body: str) -> str | None:
        if self._name.lower() != "memory.md":
            return None
        if listed := _SWUST_INDEX_LINE.fullmatch(body):
            return f"facts/{listed[1]}"
        link = LINK.match(body.lstrip("*"))
        target = unquote(link["target"].strip("<>").partition("#")[0]) if link else ""
        return target if target.lower().endswith(".md") and "://" not in target and "\0" not in target else None

    def _is_private(self, segment: Segment) -> bool:
        if self._header.get("private", "").lower() in ("true", "yes"):
            return True
        if not self._private_lines:
            return False
        under_private_heading = any(without_private(parent.text) != parent.text for parent in segment.parents)
        return under_private_heading or not self._private_lines.isdisjoint(range(segment.start, segment.end))

    def _is_pinned(self, segment: Segment, values: dict[str, str]) -> bool:
        flag = values.get("pinned") or self._header.get("pinned", "")
        if flag.lower().startswith(("true", "yes")) or re.search(r"(?i)\bpinned\b", values.get("tags", "")):
            return True
        if any(_PIN.search(parent.text) or parent.text.lower() == "pinned" for parent in segment.parents):
            return True
        # A pin comment between two entries could mean either, so it protects both.
        start, end = segment.start, segment.end
        while start > 0 and not self._page.visible[start - 1].strip() and start > segment.start - 2:
            start -= 1
        if end < len(self._lines) and not self._page.visible[end].strip():
            end += 1
        prose = "\n".join(self._lines[number] for number in range(start, end) if number not in self._page.code)
        return values.get("status", "").lower().startswith("pinned") or bool(
            _PIN.search(CODE_SPAN.sub("", without_notes(prose)))
        )


def is_stock(heading: str, body: str, prose: str, fields: _Fields) -> bool:
    """Whether a template wrote it. `heading` is the entry's own or the nearest above it."""
    name = heading.lower()
    if not body:
        return name in _TEMPLATE_HEADINGS or not name or bool(re.fullmatch(r"session [\d:]+|§\d+ .*", name))
    if _is_placeholder(body) or _NOTHING_YET.fullmatch(body) or (fields and _only_unfilled_fields(body, fields)):
        return True
    if re.fullmatch(r"(?:entry )?(?:format|template)", name) and not prose:
        return bool(_FILL_IN.search(body))
    if re.fullmatch(r"([_*])[^_*\n]+\1", body) and (name.startswith("§") or name in _SWUST_HEADINGS):
        return True
    return len(body) < 400 and digest(f"{heading}\n{plain(body)}".lower()) in _STOCK_DIGESTS


def _first_lines(lines: list[tuple[str, bool]]) -> Iterator[str]:
    """Up to the first that is no heading."""
    for line, _ in lines:
        if line.startswith("#"):
            yield line.lstrip("# ")
        elif line:
            yield line
            return


def _date_among(values: dict[str, str], names: tuple[str, ...]) -> str | None:
    return next(filter(None, (find_date(values[name][:60]) for name in names if name in values)), None)


def _opening_date(segment: Segment, fields: _Fields) -> str | None:
    """A record with no heading of its own may open with its date."""
    found = locate_date(fields[0].value[:40]) if fields and segment.shape == "section" else None
    return found[0] if found and not any(map(str.isalnum, fields[0].value[: found[1]])) else None


def _prose_lines(lines: list[tuple[str, bool]]) -> Iterator[str]:
    """With one empty line in place of each code block."""
    for is_code, run in groupby(lines, key=lambda pair: pair[1]):
        yield from [""] if is_code else (line for line, _ in run)


def _tags(listed: str) -> tuple[str, ...]:
    return tuple(filter(None, (word.strip("[]#`'\" ") for word in listed.partition("\n")[0].split(","))))


def _statement(segment: Segment, fields: _Fields) -> str:
    """The first field of a record. Any other label is part of what its line says."""
    is_record = segment.shape in ("section", "topic") and fields and fields[0].name in RECORD_LABELS
    return without_code(fields[0].value) if is_record else ""


def _opening_words(*texts: str) -> str:
    lines = (line[:1000] for text in texts for line in text.split("\n"))
    line = next(filter(None, (plain(line).lstrip("#> ").removeprefix("- ").removeprefix("* ") for line in lines)), "")
    # Masked before the cut, because half a credential is no longer recognised as one.
    return line if len(line) <= _LONGEST_TITLE else shortened(mask(line), _LONGEST_TITLE - 1)


def _status(segment: Segment, openings: Sequence[str], fields: _Values, header: _Values) -> str | None:
    """One word in lower case, which need not be a retired one. What the header says holds for the whole file.

    `openings` are the entry's body, and any other text at whose start a mark may stand.
    """
    status = (
        next(filter(None, (_status_in_text(segment.heading, text) for text in dict.fromkeys(openings))), None)
        or _status_by_successor(fields, header)
        or _status_in_field(segment, openings[0], fields, header)
        or next(filter(None, (_status_of_section(parent.text) for parent in segment.parents)), None)
    )
    return status and _SAME_AS.get(status, status)


def _valid_until(segment: Segment, body: str, fields: _Values, header: _Values) -> str | None:
    """The last day on which it holds."""
    tag = _EXPIRY_TAG.search(_opening(segment.heading.text if segment.heading else body))
    written = [tag and tag[1], fields.get("valid until"), fields.get("valid_until")]
    written += map(header.get, _HEADER_EXPIRY_KEYS)
    return next(filter(None, (find_date(value[:60]) for value in written if value)), None) if any(written) else None


def _opening(text: str) -> str:
    line = text[:500].partition("\n")[0]
    return CODE_SPAN.sub("code", line) if "`" in line else line


def _status_in_text(heading: Heading | None, body: str) -> str | None:
    words = heading.title if heading else body
    if _STRUCK.fullmatch(words):
        return "superseded"
    label = heading.text if heading else body.partition("\n")[0]
    for tag in _TAG.finditer(_opening(label)):
        opens = tag[0].strip("[]") == words or words.lstrip("*_").startswith(tag[0])
        closes_heading = heading and not tag[2] and label.endswith(tag[0])
        if _is_about_itself(tag[1], tag[0].startswith("[")) or opens or closes_heading:
            return tag[1].lower()
    notices = (_NOTICE.match(text) for text in ((words, body) if heading else (body,)))
    return next((notice[1].lower() for notice in notices if notice and _is_about_itself(notice[1], True)), None)


def _is_about_itself(word: str, stands_out: bool) -> bool:
    """Only notes get superseded. The other words also describe code, unless they are shouted."""
    return word.lower() in ("superseded", "superceded") or (stands_out and word.isupper())


@lru_cache(maxsize=32)
def _status_of_section(heading: str) -> str | None:
    tags = _TAG.finditer(_opening(heading))
    return next((tag[1].lower() for tag in tags if _is_about_itself(tag[1], tag[0].startswith("["))), None)


def _status_by_successor(fields: _Values, header: _Values) -> str | None:
    if "superseded by" not in fields and _RETIRING_KEYS.isdisjoint(header):
        return None
    successor = fields.get("superseded by") or next(filter(None, map(header.get, _SUCCESSOR_KEYS)), "")
    if successor.partition("\n")[0].strip(" .()*_").lower() not in _UNSET:
        return "superseded"
    return next((word for word in _RETIRED.split("|") if header.get(word, "").lower() in ("true", "yes")), None)


def _status_in_field(segment: Segment, body: str, fields: _Values, header: _Values) -> str | None:
    # A line that opens with `Status:` tells of its subject, or of its neighbours, and not of itself.
    is_status_line = segment.shape in ("bullet", "paragraph") and _STATUS_LINE.match(body)
    written = (not is_status_line and fields.get("status")) or header.get("status", "")
    word = written and re.search(r"rolled[ -]back|[^\W\d]+(?:-\w+)?", _STRUCK.sub("", written).lower())
    if not word or (word[0] == "deprecated" and _is_a_ban(segment, body, header)):
        return None
    return word[0].replace(" ", "-")


def _is_a_ban(segment: Segment, body: str, header: _Values) -> bool:
    """Then it is the banned thing that is deprecated."""
    labelled = ((plain(line), leading_label(line)) for line in body[:2000].split("\n"))
    lines = (line for line, label in labelled if line and not (label and role(label[0]) == "bookkeeping"))
    statements = (segment.heading.title if segment.heading else header.get("title", ""), next(lines, ""))
    return any(re.search(_BAN, statement) for statement in statements)


def _is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text)) and len(text) <= 80 and not _FILLED_IN.search(text)


def _only_unfilled_fields(body: str, fields: _Fields) -> bool:
    filled = [field.value for field in fields if field.value]
    opens_with_label = plain(body).lstrip("- ").lower().startswith(fields[0].name)
    return opens_with_label and bool(filled) and all(map(_is_placeholder, filled))
