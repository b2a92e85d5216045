"""Answer a query, and print entries for a person. Nothing here loads click, so the usual query can do without it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from memsearch.cli.output import (
    EXIT_NOTHING,
    first_few,
    location,
    note,
    print_json,
    say,
    short_path,
    styled,
    warn_briefly,
    with_progress,
)
from memsearch.search.engine import Hit
from memsearch.search.filters import NO_FILTERS, Filters
from memsearch.search.query import SearchReport, query
from memsearch.search.scoring import Evidence
from memsearch.search.ties import Tie
from memsearch.stores.workspace import Workspace
from memsearch.text.words import counted

_MOST_FOLDERS = 6
_MOST_COPIES = 3
_SNIPPET_WIDTH = 200


def answer_query(
    workspace: Workspace,
    phrasings: Sequence[str],
    filters: Filters = NO_FILTERS,
    *,
    explain: bool = False,
    as_json: bool = False,
    **options: Any,
) -> None:
    """`options` are those of `query`."""
    answer = query(workspace, phrasings, filters=filters, hints=True, progress=with_progress, **options)
    warn_briefly(answer.warnings)
    for written, meant in answer.corrections.items():
        note(f'Searched for "{meant}" in place of "{written}".')
    if as_json:
        results = [hit.as_json() | ({"explain": hit.evidence.as_json()} if explain else {}) for hit in answer.hits]
        print_json({"results": results, "corrections": answer.corrections})
    else:
        listed = {row.number for hit in answer.hits for _, row in [(hit.source, hit.row), *hit.copies]}
        print_blocks(_hit_lines(hit, listed, explain=explain) for hit in answer.hits)
    if not answer.hits:
        note(_where_it_looked(answer, workspace, filters))
    if not answer.hits and answer.entries:
        note('Add the keywords, identifiers and jargon that the note would use: --or "WORDS".')
    if hit := answer.archived:
        note(f"An archived entry matches: `memsearch show {hit.row.id}`, or add --archived.")
    if answer.has_more_elsewhere:
        note("Other projects have more on this: add --all.")
    if not answer.hits:
        raise SystemExit(EXIT_NOTHING)


def print_blocks(blocks: Iterable[Iterable[str]]) -> None:
    for place, lines in enumerate(blocks):
        say("\n" * bool(place) + "\n  ".join(lines))


def head_lines(entry: Mapping[str, Any]) -> Iterator[str]:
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
    place = location(entry["path"], entry["line"])
    yield f"{styled(place, fg='cyan')}  {styled(' · '.join(filter(None, labels)), dim=True)}"
    if entry["stale"]:
        yield styled(f"stale: {entry['stale']}", fg="red")


def summary_lines(
    entry: Mapping[str, Any], tie: Tie, found: Collection[str] = (), listed: Collection[int] = ()
) -> Iterator[str]:
    """With the `found` words highlighted. A counterpart is quoted too, unless it is `listed` as a result of its own."""
    from memsearch.search.snippets import excerpt, highlighted, lead_of

    def marked(text: str, **style: bool) -> str:
        pieces = ((piece, {"fg": "yellow", "bold": True} if hit else style) for piece, hit in highlighted(text, found))
        return "".join(styled(piece, **look) for piece, look in pieces if piece)

    yield from head_lines(entry)
    body = excerpt(tie.row, found, _SNIPPET_WIDTH)
    yield from filter(None, (marked(lead_of(tie.row, body), bold=True), marked(body)))
    for relation, others in (("replaced by", tie.replacements), ("disagrees with", tie.conflicts)):
        for source, row in others:
            yield styled(f"{relation} {location(source.path, row.line)}  {row.id}", fg="red")
            if row.number not in listed:
                yield styled(f"  {excerpt(row, (), _SNIPPET_WIDTH)}")


def _hit_lines(hit: Hit, listed: Collection[int], *, explain: bool) -> Iterator[str]:
    yield from summary_lines(hit.as_json(), hit.tie, hit.found_words, listed)
    if places := [location(source.path, row.line) for source, row in hit.copies]:
        yield styled(f"also in {first_few(places, _MOST_COPIES)}", dim=True)
    if explain:
        yield from (styled(line, dim=True) for line in _explanation(hit.evidence))


def _explanation(evidence: Evidence) -> Iterator[str]:
    for match in evidence.matches:
        form = "" if match.found_as == match.word else f" as {match.found_as}"
        yield f"+ {match.score:5.2f}  {match.word.replace('·', 'date ')}{form}, in the {match.place}"
    yield from (f"+ {value:5.2f}  {name}" for name, value in evidence.bonuses.items())
    yield from (f"× {value:5.2f}  {name}" for name, value in evidence.factors.items())
    if evidence.meaning:
        yield f"+ {evidence.meaning:5.2f}  near in meaning"
    yield f"= {evidence.score:5.2f}"


def _where_it_looked(answer: SearchReport, workspace: Workspace, filters: Filters) -> str:
    if not answer.sources and filters.project:
        return f"No memory to search in the project {filters.project}."
    if not answer.sources and (filters.scope or filters.agent):
        return "No memory passes these filters."
    if not answer.sources:
        current = [workspace.current.root] if workspace.current else []
        places = ", ".join(map(short_path, workspace.roots)) or " and ".join([*current, "the agents' home folders"])
        return f"No memory to search in {places}. `memsearch scan DIR` finds and registers your projects."
    folders = [short_path(folder) for folder in dict.fromkeys(source.store.folder for source in answer.sources)]
    searched = f"{counted(answer.entries, 'entry', 'entries')} of {counted(len(answer.sources), 'file')}"
    return f"No match among {searched}, in: {first_few(folders, _MOST_FOLDERS)}"
