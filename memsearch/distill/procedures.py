"""Find ordered steps or commands that several projects, or several sessions, wrote down."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from memsearch.distill.copies import Copies
from memsearch.distill.voters import Ballot, families
from memsearch.parsing.entry import ParsedEntry
from memsearch.similarity.candidates import candidate_pairs
from memsearch.similarity.profiles import text_profile
from memsearch.similarity.statements import contradiction, has_negation
from memsearch.similarity.terms import terms
from memsearch.similarity.worth import directs, is_fit, is_passing_topic, is_placeholder, is_set_aside
from memsearch.text.markup import CODE_SPAN, MARK, plain

_NUMBERED = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<number>\d{1,2})[.)][ \t]+(?P<step>.+(?:\n+(?P=indent)[ \t]+.+)*)")
_FENCED = re.compile(r"(?ms)^[ \t]*```+(?P<language>[\w-]*)[^\n]*\n(?P<code>.*?)^[ \t]*```")
_SHELLS = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "ps1", "fish"})
# A list of what can be run is a menu: nobody runs it from top to bottom.
_MENU = re.compile(r"(?i)\b(?:commands?|scripts|usage|reference|cheat ?sheet|options|examples?)\b")
_FEWEST_STEPS = 3
_SAME_STEP = 0.6
_SAME_COMMAND = 0.8
_STEPS_IN_COMMON = 0.75
_MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Procedure:
    ballot: Ballot
    entry: ParsedEntry
    """The entry in which it starts."""
    title: str
    steps: tuple[str, ...]
    language: str | None = None
    """Set when the steps are the lines of a shell block."""

    @property
    def session(self) -> str | None:
        source = self.ballot.file.source
        if source.scope != "session":
            return None
        return source.store.folder if source.store.layout.scope == "session" else source.path


def recurring_procedures(copies: Copies, bar: int) -> list[list[Procedure]]:
    """Each list is one procedure, told by `bar` or more projects or sessions. The fullest telling is first."""
    found = [procedure for ballot in copies.ballots for procedure in _procedures(ballot)]
    ties = []
    for one, other in candidate_pairs([text_profile("\n".join(procedure.steps)) for procedure in found]):
        if _are_alike(found[one], found[other]):
            ties.append((str(one), str(other)))
    tellings: dict[str, list[Procedure]] = {}
    for position, family in families(ties).items():
        tellings.setdefault(family, []).append(found[int(position)])
    recurring = [_without_copies(group, copies) for group in tellings.values()]
    return [group for group in recurring if max(map(len, witnesses(group))) >= bar]


def witnesses(tellings: Sequence[Procedure]) -> tuple[set[str], set[str]]:
    """The projects and the sessions that tell it."""
    placed = [t.ballot for t in tellings if not (t.session and t.ballot.project.homeless)]
    return {ballot.voter for ballot in placed}, {telling.session for telling in tellings if telling.session}


def _without_copies(tellings: list[Procedure], copies: Copies) -> list[Procedure]:
    kept: dict[tuple[str, str | None], Procedure] = {}
    earlier: dict[str, Procedure] = {}
    for telling in sorted(tellings, key=lambda t: (-len(t.steps), t.ballot.file.source.path, t.entry.line)):
        source = telling.ballot.file.source
        # Two checkouts hold the same session under the same name.
        session = telling.session and os.path.basename(telling.session)
        kin = (earlier[path] for path in copies.kin.get(source.path, ()) if path in earlier)
        if not any(_have_same_surroundings(telling, other) for other in kin):
            kept.setdefault((telling.ballot.voter, session), telling)
        earlier[source.path] = telling
    return list(kept.values())


def _have_same_surroundings(first: Procedure, second: Procedure) -> bool:
    """Equal steps make two files look like copies. They are, only if the rest of them is much the same as well."""
    ours, theirs = (
        {side.title, *(e.fingerprint for e in side.ballot.file.document.entries if _list_of(e) != _list_of(side.entry))}
        for side in (first, second)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _procedures(ballot: Ballot) -> Iterator[Procedure]:
    for _, run in groupby(ballot.file.document.entries, key=_list_of):
        entries = list(run)
        first = entries[0]
        titles = [title for title in (*first.headings, first.title if first.has_title else "") if title]
        title = titles[-1].rstrip(":： ") if titles else ""
        text = MARK.sub("", "\n".join(entry.text for entry in entries))
        if ("```" not in text and "1" not in text) or is_passing_topic(title) or is_set_aside(first):
            continue
        if not all(map(is_fit, entries)):
            continue
        for steps in _numbered_lists(_without_top_level_code(text)):
            if 3 * sum(bool(CODE_SPAN.search(step)) or directs(plain(step)) for step in steps) >= 2 * len(steps):
                yield Procedure(ballot, first, title, steps)
        for block in () if _MENU.search(title) else _FENCED.finditer(text):
            commands = _commands(block["code"]) if block["language"].lower() in _SHELLS else ()
            if _FEWEST_STEPS <= len(commands) <= _MOST_STEPS:
                yield Procedure(ballot, first, title, commands, block["language"])


def _list_of(entry: ParsedEntry) -> object:
    """Equal for the items of one list, which are separate entries unless the list stands inside a record."""
    return entry.headings if entry.shape == "bullet" else entry.id


def _without_top_level_code(text: str) -> str:
    return _FENCED.sub(lambda block: block[0] if block[0][0] in " \t" else "", text)


def _numbered_lists(text: str) -> Iterator[tuple[str, ...]]:
    lists: list[list[str]] = [[]]
    previous = "1"
    for item in _NUMBERED.finditer(text):
        # Markdown lets every item be numbered 1.
        if item["number"] == "1" and previous != "1":
            lists.append([])
        previous = item["number"]
        first, _, rest = item["step"].partition("\n")
        lists[-1].append(f"{first}\n{textwrap.dedent(rest)}".strip())
    for steps in lists:
        if _FEWEST_STEPS <= len(steps) <= _MOST_STEPS and not any(map(is_placeholder, steps)):
            yield tuple(steps)


def _commands(code: str) -> tuple[str, ...]:
    lines = re.split(r"(?<!\\)\n", textwrap.dedent(code))
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return tuple(line for line in lines if line.strip() and not line.lstrip().startswith("#"))


def _are_alike(first: Procedure, second: Procedure) -> bool:
    """Whether most steps of each are in the other, in the same order."""
    needed = _SAME_COMMAND if first.language and second.language else _SAME_STEP
    ours, theirs = ([set(terms(step.partition(" # ")[0])) for step in side.steps] for side in (first, second))
    matched = position = 0
    for step, words in zip(first.steps, ours, strict=True):
        for later, other in enumerate(theirs[position:], position):
            if words and 2 * len(words & other) >= needed * (len(words) + len(other)):
                if has_negation(step) != has_negation(second.steps[later]) or contradiction(step, second.steps[later]):
                    return False
                matched, position = matched + 1, later + 1
                break
    return matched >= max(_FEWEST_STEPS, _STEPS_IN_COMMON * max(len(ours), len(theirs)))
