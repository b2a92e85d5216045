"""Read an entry's title, date, status, tags and the like from the lines that segmentation gave it."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import unquote

from memsearch.parsing.blocks import VACATED, Outline, without_code
from memsearch.parsing.entry import ParsedEntry, digest, entry_id, fingerprint
from memsearch.parsing.fields import RECORD_LABELS, Field, read_fields
from memsearch.parsing.front_matter import FrontMatter
from memsearch.parsing.headings import restore_breaks
from memsearch.parsing.retirement import status_of, valid_until
from memsearch.parsing.segments import Segment
from memsearch.parsing.stock import is_stock
from memsearch.text.credentials import announced_secrets, mask, private_spans, without_private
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


class EntryReader:
    """Makes the entries of one file, in order."""

    def __init__(self, path: str, lines: list[str], header: FrontMatter, page: Outline, *, of_facts: bool) -> None:
        self._of_facts = of_facts
        self._path, self._lines, self._header, self._page = path, lines, header.values, page
        self._name = os.path.basename(path)
        self._file_date = find_date(self._name) or _date_among(header.values, ("date", "written-at"))
        self._occurrences: dict[str, int] = {}
        everything = "\n".join(lines)
        self._may_pin = "📌" in everything or "pin" in everything.lower()
        self._private_lines = set(_private_lines(everything) if "<" in everything else ())

    def read(self, segment: Segment) -> ParsedEntry | None:
        """None for template text and placeholders."""
        whole_file = segment.shape in ("fact", "header")
        body_lines = self._body_lines(segment, self._page.visible)
        body = prose = self._joined((line for line, _ in body_lines), segment)
        starts = self._page.code_blocks.keys() & range(segment.body_start, segment.end) if self._page.code else ()
        if code_blocks := tuple(self._page.code_blocks[start] for start in sorted(starts)):
            runs = groupby(body_lines, key=lambda pair: pair[1])
            prose = self._joined(
                ("" if is_code else "\n".join(line for line, _ in run) for is_code, run in runs), segment
            )
        fields = read_fields(body_lines)
        if whole_file:
            fields = (*(Field(*pair) for pair in self._header.items()), *fields)
        path = (*segment.parents, segment.heading) if segment.heading else segment.parents
        if not self._is_named(segment) and is_stock(
            path[-1].text if path else "", body, prose, () if whole_file else fields
        ):
            return None

        values = dict(reversed(fields))
        # A fact may be marked in its description, its heading or its first line of text.
        openings = (body, *_first_lines(body_lines)) if whole_file else (body,)
        end = self._end_with_marks(segment.end)
        text = "\n".join(self._lines[segment.start : end])
        own_title = self._own_title(segment, values)
        # A fact's name is a file name, and two facts that say the same are copies whatever they are called.
        said = fingerprint(body)
        content = said if (whole_file and body) or not own_title else fingerprint(f"{own_title}\n{body}")
        dates = (heading.date for heading in reversed(path))
        own_date = segment.heading.date if segment.heading else _stamp(segment, fields)
        date = own_date or _date_among(values, _DATE_NAMES) or next(filter(None, dates), None) or self._file_date
        marks = self._marks(segment.start, end) if "<!--" in text else {}
        if "last" in marks and (newest_merged := find_date(marks["last"])):
            date = max(date or "", newest_merged)
        key = "" if whole_file else digest(*(heading.text for heading in path), said)
        if self._page.with_notes:
            body = self._joined((line for line, _ in self._body_lines(segment, self._page.with_notes)), segment)
        return ParsedEntry(
            id=self._id(key),
            key=key,
            fingerprint=content,
            line=segment.start + 1,
            end_line=end,
            shape=segment.shape,
            title=own_title
            or _opening_words(
                without_code(_first_statement(fields)) if segment.shape in ("section", "topic") else "",
                prose,
                *(block.code for block in code_blocks),
            ),
            has_title=bool(own_title),
            headings=tuple(heading.text for heading in segment.parents),
            text=text,
            body=body,
            prose=prose,
            code_blocks=code_blocks,
            fields=fields,
            tags=tuple(
                tag for word in values.get("tags", "").split("\n")[0].split(",") if (tag := word.strip("[]#`'\" "))
            ),
            status=status_of(segment, openings, values, self._header),
            valid_until=valid_until(segment, openings, values, self._header),
            date=date,
            kind="fact" if self._of_facts else next(filter(None, map(_KIND_BY_FIELD.get, values)), None),
            marks=marks,
            link=self._index_link(without_notes(body)) if segment.shape == "bullet" else None,
            pinned=self._may_pin and self._is_pinned(segment, values),
            private=self._is_private(segment),
            secrets=announced_secrets([*(each.text for each in path), *[own_title] * whole_file], body),
            conflicted=not self._page.conflicts.isdisjoint(range(segment.start - 1, end + 1)),
        )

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

    def _id(self, key: str) -> str:
        self._occurrences[key] = self._occurrences.get(key, 0) + 1
        return entry_id(self._path, key, self._occurrences[key])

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


def _private_lines(text: str) -> Iterator[int]:
    line = position = 0
    for start, end in private_spans(text):
        first = line + text.count("\n", position, start)
        line, position = first + text.count("\n", start, end), end
        yield from range(first, line + 1)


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


def _stamp(segment: Segment, fields: tuple[Field, ...]) -> str | None:
    """A record with no heading of its own may open with its date."""
    found = locate_date(fields[0].value[:40]) if fields and segment.shape == "section" else None
    return found[0] if found and not any(map(str.isalnum, fields[0].value[: found[1]])) else None


def _first_statement(fields: tuple[Field, ...]) -> str:
    """Any other label is part of what its line says."""
    return fields[0].value if fields and fields[0].name in RECORD_LABELS else ""


def _opening_words(*texts: str) -> str:
    lines = (line[:1000] for text in texts for line in text.split("\n"))
    line = next(filter(None, (plain(line).lstrip("#> ").removeprefix("- ").removeprefix("* ") for line in lines)), "")
    # Masked before the cut, because half a credential is no longer recognised as one.
    return line if len(line) <= _LONGEST_TITLE else shortened(mask(line), _LONGEST_TITLE - 1)
