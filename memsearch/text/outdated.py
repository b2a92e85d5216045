"""The visible note that follows a sentence which is no longer true.

The cart is kept in localStorage. [Outdated? "The cart now lives on the server." (Checkout, decisions.md)]
"""

import re
from typing import NamedTuple

_OPENING = ' [Outdated? "'
LONGEST_EVIDENCE = 1000
# An editor may wrap a note like any other text.
NOTE = re.compile(
    rf'\s\[Outdated\?\s+"(?P<evidence>.{{1,{2 * LONGEST_EVIDENCE}}}?)"\s+\((?P<where>[^()\[\]]{{1,400}})\)\]', re.DOTALL
)


class OutdatedNote(NamedTuple):
    """`evidence` is a quote from the entry that replaces the sentence. `where` names its heading, or its file."""

    evidence: str
    where: str

    def __str__(self) -> str:
        """With the space that parts it from its sentence."""
        where = re.sub(r"(?<! ) +,", ",", re.sub(r"[^\w .,'/-]+", " ", self.where))
        return f'{_OPENING}{" ".join(self.evidence.split())}" ({" ".join(where.split())[:200].strip(" ,") or "here"})]'


def notes_in(text: str) -> list[OutdatedNote]:
    return [OutdatedNote(*(" ".join(part.split()) for part in note.groups())) for note in NOTE.finditer(text)]


def marked_sentences(text: str) -> list[tuple[str, OutdatedNote]]:
    """Each note, after the sentence that it marks."""
    from memsearch.text.terms import sentences

    above = (without_notes(text[: note.start()]).rpartition("\n\n")[2] for note in NOTE.finditer(text))
    return [("".join(sentences(words)[-1:]), note) for words, note in zip(above, notes_in(text), strict=True)]


def without_notes(text: str) -> str:
    return NOTE.sub("", text) if "[Outdated?" in text else text
