"""Turn a model's reply into operations. Only what points at real words of the sheet's entries gets through."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from memsearch.consolidate import protocol, quotes
from memsearch.consolidate.lifting import as_evidence
from memsearch.consolidate.operations import Author, Op, Operation, Passage, Refused, Task
from memsearch.stores.library import FileEntry
from memsearch.text.credentials import has_credential, mask, without_private
from memsearch.text.escaping import clean

_LONGEST_REASON = 300
_LONGEST_WORDING = 20_000
_MOST_OPERATIONS = 500
_MOST_PASSAGES = 100
# What a model points at comes before what the rules merely find alike.
_RANK = 0.95
_PASSAGE_COUNTS: dict[Op, int] = {"outdated": 2, "conflict": 2, "keep": 1}


class Refusal(NamedTuple):
    """`number` is the operation's place in its reply, from 1."""

    number: int
    why: str

    def __str__(self) -> str:
        return f"operation {self.number} was refused: {self.why}"


def checked_reply(
    reply: object,
    task: Task,
    places: Sequence[FileEntry | None],
    author: Author,
    id_of: Callable[[Operation], str],
) -> tuple[list[Operation], list[Refusal]]:
    """The operations that pass, and why each other does not. `places` has None for an entry that changed since."""
    values = protocol.operations_in(reply)
    if len(values) > _MOST_OPERATIONS:
        raise protocol.BadReply(f"the reply has over {_MOST_OPERATIONS} operations")
    by_id = {str(number): place for number, place in enumerate(places, 1)}
    passed, refused = [], []
    for number, value in enumerate(values, 1):
        try:
            operation = _operation(protocol.read_operation(value, task), by_id, author)
            passed.append(replace(operation, id=id_of(operation), number=number))
        except (Refused, protocol.BadReply) as error:
            refused.append(Refusal(number, str(error)))
    return passed, refused


def check_wording(title: str, text: str) -> None:
    """For words that someone wrote themselves, and that are to go into memory."""
    both = f"{title}\n{text}"
    if len(both) > _LONGEST_WORDING:
        raise Refused(f"the text is over {_LONGEST_WORDING:,} characters long")
    if has_credential(both) or without_private(both) != both:
        raise Refused("the text holds a private span, or what looks like a credential")
    if text and not any(map(str.isalnum, text)):
        raise Refused("the text is empty")


def _operation(proposed: protocol.Proposed, by_id: dict[str, FileEntry | None], author: Author) -> Operation:
    op, count = proposed.op, len(proposed.passages)
    if (wanted := _PASSAGE_COUNTS.get(op)) and count != wanted:
        raise Refused(f'"{op}" takes exactly {wanted} of "passages", and it has {count}')
    if not wanted and not 2 <= count <= _MOST_PASSAGES:
        raise Refused(f'"{op}" takes from 2 to {_MOST_PASSAGES} "passages", and it has {count}')
    title, text = ("", "") if op in ("outdated", "conflict") else (proposed.title.strip(), proposed.text.strip())
    check_wording(title, text)
    passages = tuple(_passage(op, position, pointer, by_id) for position, pointer in enumerate(proposed.passages))
    if op == "conflict" and passages[0] == passages[1]:
        raise Refused("its two passages are the same")
    if op == "outdated" and any(each.setting == "code" for each in quotes.find(*passages[1])):
        # No note can quote a code block, but the two can still be listed, and recalled together.
        op = "conflict"
    reason = mask(" ".join(clean(proposed.reason[:4096]).split()))[:_LONGEST_REASON] or "no reason was given"
    return Operation(
        op=op, passages=passages, reason=reason, author=author, sure=proposed.sure, rank=_RANK, title=title, text=text
    )


def _passage(op: Op, position: int, pointer: protocol.Pointer, by_id: dict[str, FileEntry | None]) -> Passage:
    if pointer.id not in by_id:
        raise Refused(f"passage {position + 1} names no entry of the sheet")
    if (place := by_id[pointer.id]) is None:
        raise Refused(f"entry {pointer.id} has changed since the sheet was made")
    if not pointer.quote.strip():
        if op in ("merge", "skill"):
            return Passage(place)
        raise Refused(f"entry {pointer.id} needs a quote")
    try:
        passage = quotes.widened(place, pointer.quote)
        if (op, position) == ("outdated", 0):
            # A note behind a later sentence would seem to doubt that one, which may well be true.
            passage = quotes.first_sentence(passage)
        elif op in ("outdated", "conflict"):
            passage = as_evidence(passage)
        quotes.find(*passage)
    except Refused as error:
        raise Refused(f"in entry {pointer.id}, {error}") from error
    if place.entry.masked(passage.quote) != passage.quote:
        raise Refused(f"in entry {pointer.id}, the quoted sentence holds a secret")
    return passage
