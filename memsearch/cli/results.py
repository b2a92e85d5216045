"""Print search results for a person."""

from collections.abc import Iterable, Iterator

from memsearch.cli.output import say, short_path, styled
from memsearch.model import Entry
from memsearch.search.engine import Hit
from memsearch.search.scoring import Evidence
from memsearch.search.snippets import excerpt, highlighted, lead_of

_SNIPPET_WIDTH = 200
_MOST_COPIES = 3


def print_hits(hits: Iterable[Hit], *, explain: bool) -> None:
    for place, hit in enumerate(hits):
        lines = [*_hit_lines(hit), *(_explanation(hit.evidence) if explain else ())]
        say("\n" * bool(place) + "\n  ".join([source_line(hit.result), *lines]))


def source_line(entry: Entry) -> str:
    seen = f"seen {entry.seen} times" if entry.seen > 1 else None
    labels = (
        entry.project or entry.scope,
        entry.kind,
        entry.date,
        entry.status,
        seen,
        entry.archived and "archived",
        entry.id,
    )
    return f"{styled(_place(entry), fg='cyan')}  {styled(' · '.join(label for label in labels if label), dim=True)}"


def _place(entry: Entry) -> str:
    return f"{short_path(entry.path)}:{entry.line}".replace("\n", "\ufffd")


def _hit_lines(hit: Hit) -> Iterator[str]:
    result, found = hit.result, hit.found_words
    body = excerpt(hit.row, found, _SNIPPET_WIDTH)
    if lead := lead_of(hit.row, body):
        yield _highlighted(lead, found, bold=True)
    if body:
        yield _highlighted(body, found)
    if result.copies:
        places = [_place(copy) for copy in result.copies[:_MOST_COPIES]]
        more = len(result.copies) - len(places)
        yield styled(f"also in {', '.join(places)}{f' and {more} more' if more else ''}", dim=True)


def _highlighted(text: str, found: set[str], **style: bool) -> str:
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
