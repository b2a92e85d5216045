"""Guards on the wording that a judge offers. Memory steers agents, so a judge may rearrange it and never add to it."""

import re
from collections.abc import Iterable, Sequence

from memsearch.compare.judge.protocol import Purpose
from memsearch.compare.profiles import Weights, text_profile
from memsearch.compare.verdicts import MERGE, compare
from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.parsing.fields import read_fields, role
from memsearch.text.credentials import MASK, has_credential
from memsearch.text.markup import CODE_SPAN, LIST_MARKER, MARK
from memsearch.text.sentences import sentences
from memsearch.text.terms import identifiers, numbers, terms

_HEADING = re.compile(r"\A#{1,6} .*\n+")
_PUNCTUATION = "\"'“”‘’«»()[],.;:!?*_…—–"
_TOKEN = re.compile(r"[^\s`，。、；：！？（）「」—–]+")
# Anything else, such as a path, an address, a flag, an import, a pipe or a tag, has to be in an entry as it stands.
_ORDINARY_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*|e\.g|i\.e|and/or|[-+•]|\d+(?:\.\d+)*")
# In prose a command is only words. It shows by what comes before it, or by the program that it names.
_COMMAND = re.compile(
    r"(?i)\b(?:run|execute|invoke|install|launch) +([a-z][\w-]*)"
    r"|\b(sudo|curl|wget|rm|chmod|ssh|scp|nc|eval|bash|sh|zsh|powershell|git|npm|npx|pnpm|yarn|pip|docker|kubectl)\b"
)
_MOST_NEW_TERMS = 0.4
_MOST_NEW_TERMS_IN_A_SENTENCE = 0.6
_TERMS_OF_A_LINKING_SENTENCE = 2
_SPARE_CHARACTERS = 80


def checked_wording(offered: str | None, entries: Sequence[ParsedEntry], purpose: Purpose) -> str | None:
    """The wording as an entry's body, or None if it may not stand for these entries. It has yet to be escaped."""
    body = _as_body(offered or "")
    known = "\n".join(MARK.sub("", entry.text) for entry in entries)
    if not terms(body) or len(body) > len(known) + _SPARE_CHARACTERS or MASK in body or has_credential(body):
        return None
    if _adds_a_literal(body, known) or _adds_a_statement(body, known) or _contradicts(body, entries):
        return None
    if purpose == "merge" and not all(_keeps_details(body, entry) for entry in entries):
        return None
    return body


def _as_body(text: str) -> str:
    """Models copy the heading or the bullet, whatever they are told."""
    first, *rest = _HEADING.sub("", MARK.sub("", text).strip()).split("\n")
    if LIST_MARKER.match(first) and not any(line[:1].strip() for line in rest):
        first, rest = LIST_MARKER.sub("", first), [line.removeprefix("  ") for line in rest]
    return "\n".join([first, *rest]).strip()


def _adds_a_literal(body: str, known: str) -> bool:
    """Whether it has code, a number, a command, a URL, a path or an import that no entry has."""
    flat, known_terms = " ".join(known.split()), set(terms(known))
    odd = {token for token in _tokens(body) if not _ORDINARY_WORD.fullmatch(token)}
    # Scripts without spaces run names and words together, so there the whole token cannot be looked up.
    odd_parts = {part.strip(_PUNCTUATION) for token in odd - _tokens(known) for part in re.findall(r"[!-~]+", token)}
    known_parts = {part.strip(_PUNCTUATION) for token in _tokens(known) for part in re.findall(r"[!-~]+", token)}
    return bool(
        odd_parts - known_parts - {""}
        or numbers(body) - numbers(known)
        or _lowered(identifiers(body)) - _lowered(identifiers(known)) - _lowered(_tokens(known))
        or any(code not in flat for code in _code(body))
        or any(not known_terms.issuperset(terms(named[1] or named[2])) for named in _COMMAND.finditer(body))
    )


def _adds_a_statement(body: str, known: str) -> bool:
    known_terms = set(terms(known))

    def new_share(said: list[str]) -> float:
        return sum(term not in known_terms for term in said) / len(said)

    told = (said for said in map(terms, sentences(body)) if len(said) > _TERMS_OF_A_LINKING_SENTENCE)
    return new_share(terms(body)) > _MOST_NEW_TERMS or any(
        new_share(said) > _MOST_NEW_TERMS_IN_A_SENTENCE for said in told
    )


def _contradicts(body: str, entries: Sequence[ParsedEntry]) -> bool:
    said = text_profile(body)
    return any(compare(said, text_profile(entry.body), MERGE, Weights(())).outcome == "conflict" for entry in entries)


def _keeps_details(body: str, entry: ParsedEntry) -> bool:
    """Dates, tags and the like are kept by memsearch itself."""
    said = MARK.sub("", entry.body)
    for field in read_fields([(line, False) for line in said.split("\n")]):
        if role(field.name) == "bookkeeping":
            said = said.replace(field.value, "")
    flat = " ".join(body.split())
    return (
        identifiers(said) <= identifiers(body) | _tokens(body)
        and numbers(said) <= numbers(body)
        and all(code in flat for code in _code(said))
    )


def _tokens(text: str) -> set[str]:
    """A leading dot belongs to a path, so only what closes a token is taken off in full."""
    return {token.rstrip(_PUNCTUATION).lstrip(_PUNCTUATION.replace(".", "")) for token in _TOKEN.findall(text)} - {""}


def _code(text: str) -> set[str]:
    """Each code span, and each line of each code block."""
    found: list[str] = []
    for passage in split_code(text):
        found += passage.code.split("\n") if passage.is_code else [span[2] for span in CODE_SPAN.finditer(passage.text)]
    return {" ".join(code.split()) for code in found}


def _lowered(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}
