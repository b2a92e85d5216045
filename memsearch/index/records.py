"""Turn a parsed file into what the index stores. Everything is masked here, so no credential reaches the index."""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from memsearch.index.rows import EntryRecord, Row, path_key
from memsearch.parsing.document import Document
from memsearch.parsing.entry import ParsedEntry, fingerprint
from memsearch.text.credentials import mask
from memsearch.text.dates import MONTHS
from memsearch.text.markup import COMMENT
from memsearch.text.outdated import without_notes
from memsearch.text.words import date_words, joined_words, words

Fields = tuple[tuple[str, str], ...]

LONGEST_ENTRY = 80
_SHORTEST_PART = 20
_compact_json = json.JSONEncoder(separators=(",", ":")).encode
_COMMENT = re.compile(COMMENT)
_SURROGATE = re.compile("[\ud800-\udfff]")


def contents(document: Document) -> tuple[list[EntryRecord], str | None, str | None]:
    """Its entries, then its imports and its problems, each as JSON if it has any."""
    imports = [(line, mask(target), certain) for line, target, certain in document.imports]
    problems = [(problem.code, mask(problem.message), problem.line) for problem in document.problems]
    name = words(os.path.splitext(os.path.basename(document.path))[0])
    entries: list[EntryRecord] = []
    for _, section in groupby(document.entries, key=_section_of):
        records = [record for entry in section for record in _entry_records(document, entry, name)]
        start, size = len(entries), len(records)
        if (start, size) != (0, 1):
            records = [
                (row._replace(section_start=start, section_size=size), columns, n) for row, columns, n in records
            ]
        entries += records
    return entries, json.dumps(imports) if imports else None, json.dumps(problems) if problems else None


def _section_of(entry: ParsedEntry) -> object:
    return entry.headings if entry.shape in ("bullet", "paragraph") else entry.line


def _entry_records(document: Document, entry: ParsedEntry, file_name: list[str]) -> Iterator[EntryRecord]:
    fields = entry.masked_fields
    row = _row(document, entry, fields)
    title = words(row.title) if entry.has_title else []
    context = list(dict.fromkeys([*_context_words(document, entry, fields, title), *file_name]))
    # The nearest heading is all the title that a bullet has, so its words count twice.
    context += [] if title else words("".join(row.headings[-1:]))
    whole = entry.end_line - entry.line < LONGEST_ENTRY
    for part, body in [(row, entry.masked(entry.body))] if whole else _parts(row):
        body = without_notes(body)
        found = words(body)
        spelt_as_one = joined_words(f"{row.title}\n{body}" if title else body)
        columns = " ".join(title), " ".join([*context, *spelt_as_one]), " ".join(found)
        yield part, columns, len(title) + len(found)


def _row(document: Document, entry: ParsedEntry, fields: Fields) -> Row:
    details = {
        "fields": fields,
        "tags": [mask(tag) for tag in entry.tags],
        "marks": entry.marks,
        "code": [(block.start, block.end) for block in entry.code_blocks],
    }
    link = os.path.normpath(os.path.join(os.path.dirname(document.path), entry.link)) if entry.link else None
    return Row(
        number=0,
        id=entry.id,
        fingerprint=entry.fingerprint,
        line=entry.line,
        end_line=entry.end_line,
        kind=entry.kind,
        date=entry.date,
        status=entry.status,
        seen=entry.seen,
        link=path_key(link) if link else None,
        # A YAML escape can spell half a character, which SQLite refuses.
        title=_SURROGATE.sub("\ufffd", entry.masked(entry.title)),
        text=entry.masked(entry.text),
        advice=_SURROGATE.sub("\ufffd", entry.masked(entry.advice)),
        shape=entry.shape,
        pinned=entry.pinned,
        private=entry.private,
        valid_until=entry.valid_until,
        section_start=0,
        section_size=1,
        heading_lines="\n".join(map(mask, entry.headings)),
        details=_compact_json({name: value for name, value in details.items() if value}),
    )


def _context_words(document: Document, entry: ParsedEntry, fields: Fields, title: list[str]) -> Iterator[str]:
    labels = [*entry.headings, *entry.tags]
    if entry.shape in ("fact", "header"):
        count = len(document.header.values)
        labels += [value for name, value in fields[:count] if name != "description"]
    elif entry.shape in ("section", "topic"):
        # The title is the heading less its date or ticket number, and those can be searched for too.
        labels.append(_COMMENT.sub("", entry.text.partition("\n")[0]))
    yield from (word for word in words(mask("\n".join(labels))) if word not in title)
    if entry.date:
        yield from (entry.date[:4], MONTHS[int(entry.date[5:7]) - 1], *date_words(entry.date))


def _parts(row: Row) -> Iterator[tuple[Row, str]]:
    """Each part with its searchable text. Together they hold every line of the entry."""
    lines = row.text.split("\n")
    visible = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), row.text).split("\n")
    cuts = [0]
    while len(lines) - cuts[-1] > LONGEST_ENTRY:
        choices = range(cuts[-1] + _SHORTEST_PART, cuts[-1] + LONGEST_ENTRY + 1)
        cuts.append(max(choices, key=lambda cut: (_break_strength(lines[cut - 1], lines[cut]), cut)))
    # Fields are left out of the parts, since each would repeat the whole entry's.
    details = _compact_json({name: value for name, value in json.loads(row.details).items() if name != "fields"})
    for count, (start, end) in enumerate(pairwise([*cuts, len(lines)]), 1):
        text = "\n".join(lines[start:end])
        part = row._replace(
            id=f"{row.id}.{count}", fingerprint=fingerprint(without_notes(text)), text=text, details=details
        )
        part = part if count == 1 else part._replace(advice="")
        yield part._replace(line=row.line + start, end_line=row.line + end - 1), "\n".join(visible[start:end])


def _break_strength(before: str, after: str) -> int:
    if not after.strip():
        return 0
    return (not before.strip()) * (1 + after.startswith("#")) + (not after[0].isspace())
