"""Print entries for a person."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from memsearch.cli.output import say, short_path, styled
from memsearch.index.rows import Row
from memsearch.search.engine import Hit
from memsearch.search.scoring import Evidence
from memsearch.search.snippets import excerpt, highlighted, lead_of
from memsearch.search.ties import Tie

if TYPE_CHECKING:
    from memsearch.model import Entry
    from memsearch.search.query import Listed

_SNIPPET_WIDTH = 200
_MOST_COPIES = 3


def print_hits(hits: Sequence[Hit], *, explain: bool) -> None:
    listed = {row.number for hit in hits for _, row in [(hit.source, hit.row), *hit.copies]}
    _print_blocks(
        [
            *_summary(hit.as_json(), hit.tie.row, hit.found_words),
            *_counterparts(hit.tie, listed),
            *_copies(hit),
            *(_explanation(hit.evidence) if explain else ()),
        ]
        for hit in hits
    )


def print_listed(entries: Iterable["Listed"]) -> None:
    _print_blocks([*_summary(each.as_json(), each.tie.row, ()), *_counterparts(each.tie, ())] for each in entries)


def print_entry(entry: "Entry") -> None:
    for line in _head(vars(entry)):
        say(line)
    if entry.headings:
        say(styled(" > ".join(entry.headings), dim=True))
    if entry.outdated:
        say(styled(entry.outdated, fg="red"))
    say(f"\n{styled(entry.text)}")


def _print_blocks(blocks: Iterable[Iterable[str]]) -> None:
    for place, lines in enumerate(blocks):
        say("\n" * bool(place) + "\n  ".join(lines))


def _head(entry: Mapping[str, Any]) -> Iterator[str]:
    """Where the entry is and what it is, then any reason to doubt it."""
    labels = (
        entry["project"] or entry["scope"],
        entry["kind"],
        f"added {entry['arrived'][:10]}" if entry.get("arrived") else entry["date"],
        entry["status"],
        entry["seen"] > 1 and f"seen {entry['seen']} times",
        entry["archived"] and "archived",
        entry["id"],
    )
    place = _place(entry["path"], entry["line"])
    yield f"{styled(place, fg='cyan')}  {styled(' · '.join(filter(None, labels)), dim=True)}"
    if entry["stale"]:
        yield styled(f"stale: {entry['stale']}", fg="red")


def _place(path: str, line: int) -> str:
    return f"{short_path(path)}:{line}".replace("\n", "\ufffd")


def _summary(entry: Mapping[str, Any], row: Row, found: Collection[str]) -> Iterator[str]:
    yield from _head(entry)
    body = excerpt(row, found, _SNIPPET_WIDTH)
    if lead := lead_of(row, body):
        yield _highlighted(lead, found, bold=True)
    if body:
        yield _highlighted(body, found)


def _counterparts(tie: Tie, listed: Collection[int]) -> Iterator[str]:
    """One that is not `listed` as a result of its own is quoted."""
    for relation, others in (("replaced by", tie.replacements), ("disagrees with", tie.conflicts)):
        for source, row in others:
            yield styled(f"{relation} {_place(source.path, row.line)}  {row.id}", fg="red")
            if row.number not in listed:
                yield styled(f"  {excerpt(row, (), _SNIPPET_WIDTH)}")


def _copies(hit: Hit) -> Iterator[str]:
    if places := [_place(source.path, row.line) for source, row in hit.copies[:_MOST_COPIES]]:
        more = len(hit.copies) - len(places)
        yield styled(f"also in {', '.join(places)}{f' and {more} more' if more else ''}", dim=True)


def _highlighted(text: str, found: Collection[str], **style: bool) -> str:
    pieces = highlighted(text, found)
    return "".join(
        styled(piece, fg="yellow", bold=True) if hit else styled(piece, **style) for piece, hit in pieces if piece
    )


def _explanation(evidence: Evidence) -> Iterator[str]:
    for match in evidence.matches:
        form = "" if match.found_as == match.word else f" as {match.found_as}"
        yield styled(f"+ {match.score:5.2f}  {match.word.replace('·', 'date ')}{form}, in the {match.place}", dim=True)
    yield from (styled(f"+ {value:5.2f}  {name}", dim=True) for name, value in evidence.bonuses.items())
    yield from (styled(f"× {value:5.2f}  {name}", dim=True) for name, value in evidence.factors.items())
    if evidence.meaning:
        yield styled(f"+ {evidence.meaning:5.2f}  near in meaning", dim=True)
    yield styled(f"= {evidence.score:5.2f}", dim=True)
