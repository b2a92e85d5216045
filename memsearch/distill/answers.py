"""Settle one of distill's items for `review`. Only the item's own files and the target are read."""

from collections.abc import Sequence
from typing import NamedTuple

from memsearch import pending
from memsearch.distill.global_memory import GlobalEntry, global_entries
from memsearch.distill.promotion import Promoter, Proposal
from memsearch.distill.record import DistillRecord, remember_promotions
from memsearch.distill.votes import Vote, fingerprints_of
from memsearch.edits import Draft, Outcome, apply, decline
from memsearch.errors import MemsearchError
from memsearch.formats.target import Target, global_target
from memsearch.library import FileEntry
from memsearch.state import ShapeError, from_json, to_json
from memsearch.text.credentials import has_credential, mask, without_private
from memsearch.workspace import Workspace


class _Details(NamedTuple):
    """What an item keeps besides its members."""

    voters: list[list[int]]
    """For each member, a number for each project that it speaks for."""
    to: str | None = None
    extends: tuple[str, str] | None = None
    """The file of the global entry that it would join, and one of that entry's sources."""


def as_item(proposal: Proposal, kind: pending.ItemKind, to: str | None) -> pending.Item:
    names = sorted({voter for vote in proposal.votes for voter in vote.voters})
    held = proposal.extends
    details = _Details(
        [sorted(map(names.index, vote.voters)) for vote in proposal.votes],
        to,
        (held.document.path, held.sources[0]) if held else None,
    )
    members = tuple(pending.Member.of(vote.source, vote.entry) for vote in proposal.votes)
    return pending.Item(proposal.key, kind, mask(proposal.reason), members, to_json(details))


def refresh(workspace: Workspace, last: pending.Pass | None) -> None:
    """Find the open items again. It writes no memory, and asks a judge nothing new."""
    from memsearch.distill.run import distill

    options = last.options if last else {}
    distill(workspace, dry_run=True, to=options.get("to"), min_projects=options.get("min_projects"), judge="cached")


def preview(
    workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice
) -> pending.Preview:
    target, proposal = _as_chosen(workspace, item, entries, choice)
    _drafted(target, proposal, choice)
    text = Promoter(Draft("review"), target).text(proposal, validate=True, text=choice.text)
    return pending.Preview(proposal.path(target), text)


def accept(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice) -> Outcome:
    """Make the item's lesson global and validated."""
    target, proposal = _as_chosen(workspace, item, entries, choice)
    outcome = apply(workspace.folders, _drafted(target, proposal, choice).plan())
    outcome.raise_if_skipped()
    remember_promotions(workspace.folders, target, [proposal], is_named=bool(item.data.get("to")))
    return outcome


def reject(workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry]) -> None:
    _, proposal = _as_chosen(workspace, item._replace(kind="promotion"), entries, pending.Choice())
    # A lesson that is global already stays free to be validated, and to be joined by other projects.
    if not proposal.extends:
        with DistillRecord.update(workspace.folders) as record:
            record.rejected[item.id] = fingerprints_of(proposal.votes)
    decline(workspace.folders, [item.id])


def _drafted(target: Target, proposal: Proposal, choice: pending.Choice) -> Draft:
    draft = Draft("review")
    if problem := Promoter(draft, target).add(proposal, validate=True, text=choice.text):
        raise MemsearchError(mask(str(problem)))
    return draft


def _as_chosen(
    workspace: Workspace, item: pending.Item, entries: Sequence[FileEntry], choice: pending.Choice
) -> tuple[Target, Proposal]:
    text = choice.text
    if text is not None and (not text.strip() or has_credential(text) or without_private(text) != text):
        raise MemsearchError("the new wording is empty, or holds a credential or a private span")
    if item.kind == "conflict" and choice.keep is None and text is None:
        raise MemsearchError(f"{item.id} is a conflict: choose an entry with --keep, or give --text")
    try:
        details = from_json(_Details, item.data)
    except ShapeError as error:
        raise MemsearchError(f"{item.id} is damaged ({error}); run: memsearch distill --dry-run") from error
    votes = [
        Vote.of(member.source, member.entry, frozenset(map(str, voters)))
        for member, voters in zip(entries, details.voters, strict=True)
    ]
    target = global_target(workspace, details.to)
    path, source = details.extends or (target.files[0], "")
    # Global memory is read afresh: the entry may have been written, edited or removed since the item was found.
    held = [*global_entries(target), *(() if path in target.files else global_entries(global_target(workspace, path)))]
    kept = [vote for vote in votes if vote.entry.id == choice.keep]
    if kept and item.kind == "conflict":
        winner, loser = (_promoted_from(fingerprints_of(side), held) for side in (kept, set(votes).difference(kept)))
        overruled = loser if loser and loser is not winner and loser.is_candidate else None
        return target, Proposal(item.id, item.reason, kept, winner, overrules=overruled)
    extended = _promoted_from({source, *fingerprints_of(votes)}, held)
    return target, Proposal(item.id, item.reason, list(dict.fromkeys([*kept, *votes])), extended)


def _promoted_from(sources: set[str], held: Sequence[GlobalEntry]) -> GlobalEntry | None:
    return next((entry for entry in held if not sources.isdisjoint(entry.sources)), None)
