"""Turn a parsed entry into the public one that reports show."""

from memsearch.layouts.stores import Source
from memsearch.model import Entry
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.credentials import mask


def masked_fields(entry: ParsedEntry) -> tuple[tuple[str, str], ...]:
    # The name is masked along with the value, because `password: ...` is recognised by its name.
    return tuple((mask(name), mask(f"{name}: {value}").removeprefix(f"{mask(name)}: ")) for name, value in entry.fields)


def public_entry(source: Source, entry: ParsedEntry) -> Entry:
    return Entry(
        id=entry.id,
        path=source.path,
        line=entry.line,
        end_line=entry.end_line,
        title=mask(entry.title),
        text=mask(entry.text),
        kind=source.kind_of(entry.kind),
        scope=source.scope,
        project=source.project.name if source.project else None,
        date=entry.date,
        headings=tuple(map(mask, entry.headings)),
        fields=masked_fields(entry),
        tags=tuple(map(mask, entry.tags)),
        status=entry.status,
        agent=source.agent,
        seen=entry.seen,
        archived=source.archived,
    )
