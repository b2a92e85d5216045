"""Make text leave for good: from its files, and from every run in the journal."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from memsearch.config import Folders
from memsearch.edits.applying import apply
from memsearch.edits.diffing import decoded_pieces
from memsearch.edits.disk import content_of
from memsearch.edits.journal import Journal, Run
from memsearch.edits.lines import Codec, text_lines
from memsearch.edits.lock import writer_lock
from memsearch.edits.plan import Change, Outcome, Piece, Plan
from memsearch.edits.pruning import removed_text_path
from memsearch.errors import MemsearchError, cause
from memsearch.text.decoding import decode
from memsearch.text.markup import LIST_MARKER, MARK, plain

_PURGED = "[purged]"
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])")
_LABEL = re.compile(r"^(?:#+ |[\w -]{1,30}: )")


class Purge(NamedTuple):
    """`spoiled` are the earlier runs that wrote or removed the text, and so can no longer be undone."""

    outcome: Outcome
    spoiled: tuple[str, ...]


def purge(folders: Folders, plan: Plan, texts: Iterable[str]) -> Purge:
    """Apply a plan that removes these texts, keep no record of its content, and scrub them from all earlier runs.

    The journal goes first: if the process dies, the text is still in its file and can be purged again.
    """
    texts = list(texts)
    journal, phrases = Journal(folders), _phrases(texts, plan)
    with writer_lock(folders):
        if plan.refused:
            return Purge(Outcome(None, plan.refused), ())
        try:
            spoiled = _scrub_journal(journal, phrases) if phrases else []
        except OSError as error:
            raise MemsearchError(f"{journal.folder}: cannot scrub the journal: {cause(error)}") from error
        return Purge(apply(folders, replace(plan, purged=True)), tuple(spoiled))


def _words(line: str) -> str:
    return plain(LIST_MARKER.sub("", MARK.sub("", line), count=1))


def _pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(f"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, phrases))})(?![A-Za-z0-9])", re.IGNORECASE)


def _phrases(texts: list[str], plan: Plan) -> re.Pattern[str] | None:
    """The texts' sentences, since a merge moves those one by one, less any that other entries of the files share."""
    staying = "\n".join(_words(line) for change in plan.changes for line in decode(change.after).lines)
    lines = (_LABEL.sub("", _words(line)) for text in texts for line in text_lines(text) if not line.startswith("```"))
    sentences = {sentence.strip(" .!?;:。！？") for line in lines for sentence in _SENTENCE_END.split(line)}
    own = [
        sentence for sentence in sentences if re.search(r"\w", sentence) and not _pattern([sentence]).search(staying)
    ]
    return _pattern(own) if own else None


def _scrub_journal(journal: Journal, phrases: re.Pattern[str]) -> list[str]:
    spoiled = []
    journal.tidy()
    for run_id in journal.ids():
        run = journal.read(run_id)
        scrubbed = _scrubbed_run(run, phrases)
        if scrubbed != run:
            journal.save(scrubbed)
        if scrubbed.plan.purged and not run.plan.purged:
            spoiled.append(run_id)
    if removed := content_of(removed_text_path(journal)):
        lines = (_PURGED if phrases.search(_words(line)) else line for line in decode(removed).lines)
        journal.put(removed_text_path(journal), "".join(f"{line}\n" for line in lines).encode())
    return spoiled


def _scrubbed_run(run: Run, phrases: re.Pattern[str]) -> Run:
    plan = run.plan
    changes = tuple(replace(change, pieces=tuple(_scrubbed_pieces(change, phrases))) for change in plan.changes)
    pairs = (pair for a, b in zip(plan.changes, changes, strict=True) for pair in zip(a.pieces, b.pieces, strict=True))
    touched = {piece.key for piece, scrubbed in pairs if piece.key and piece != scrubbed}
    # A reason may quote any part of the text that its step handled.
    steps = tuple(
        step._replace(reason=_PURGED) if step.key in touched or phrases.search(plain(step.reason)) else step
        for step in plan.steps
    )
    return replace(run, plan=replace(plan, steps=steps, changes=changes, purged=plan.purged or bool(touched)))


def _scrubbed_pieces(change: Change, phrases: re.Pattern[str]) -> Iterator[Piece]:
    codec = Codec.of(change.before or change.after)

    def scrubbed(data: bytes, lines: list[str]) -> bytes:
        bom = codec.bom if data.startswith(codec.bom) else b""
        return bom + b"".join(
            _PURGED.encode(codec.encoding) + codec.ending(raw) if phrases.search(_words(line)) else raw
            for raw, line in zip(codec.lines(data), lines, strict=False)
        )

    for piece, (old, new, key) in zip(change.pieces, decoded_pieces(change), strict=True):
        cleaned = scrubbed(piece.old, old)
        yield Piece(cleaned, scrubbed(piece.new, new) if key else cleaned, key)
