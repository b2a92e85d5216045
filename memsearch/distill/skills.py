"""Find steps that several projects or sessions wrote down, and package them as Agent Skills."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from memsearch.compare.advice import directs, is_fit, is_passing_topic, is_placeholder, is_set_aside
from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.contradiction import is_negated
from memsearch.compare.profiles import text_profile
from memsearch.distill.links import by_the_rules
from memsearch.distill.promotion import portable
from memsearch.distill.record import PREFIX
from memsearch.distill.voters import Copies, ProjectFile, families
from memsearch.distill.votes import lasting_name
from memsearch.errors import Problem
from memsearch.formats.templates import front_matter, slug, title_of
from memsearch.library import public_entry
from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import ParsedEntry, digest, fingerprint
from memsearch.paths import is_inside, names_in, read_small_file
from memsearch.reports import Group
from memsearch.text.escaping import clean, inert, one_line
from memsearch.text.markup import CODE_SPAN, MARK, plain, read_marks, write_marks
from memsearch.text.terms import terms

_NUMBERED = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<number>\d{1,2})[.)][ \t]+(?P<step>.+(?:\n+(?P=indent)[ \t]+.+)*)")
_SHELLS = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "ps1", "fish"})
# A list of what can be run is a menu: nobody runs it from top to bottom.
_MENU = re.compile(r"(?i)\b(?:commands?|scripts|usage|reference|cheat ?sheet|options|examples?)\b")
_FEWEST_STEPS = 3
_SAME_STEP = 0.6
_SAME_COMMAND = 0.8
_STEPS_IN_COMMON = 0.75
_MOST_STEPS = 40

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_MOST_LINES = 500
_MOST_SOURCES_LISTED = 20


@dataclass(frozen=True, eq=False)
class Procedure:
    project_file: ProjectFile
    entry: ParsedEntry
    """The entry in which it starts."""
    title: str
    steps: tuple[str, ...]
    language: str | None = None
    """Set when the steps are the lines of a shell block."""

    @property
    def session(self) -> str | None:
        source = self.project_file.file.source
        if source.scope != "session":
            return None
        return source.store.folder if source.store.layout.scope == "session" else source.path


def recurring_procedures(copies: Copies, bar: int) -> list[list[Procedure]]:
    """Each list is one procedure, told by `bar` or more projects or sessions. The fullest telling is first."""
    found = [procedure for project_file in copies.project_files for procedure in _procedures(project_file)]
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
    placed = [t.project_file for t in tellings if not (t.session and t.project_file.project.unplaced)]
    return {project_file.voter for project_file in placed}, {telling.session for telling in tellings if telling.session}


def _without_copies(tellings: list[Procedure], copies: Copies) -> list[Procedure]:
    kept: dict[tuple[str, str | None], Procedure] = {}
    earlier: dict[str, Procedure] = {}
    for telling in sorted(tellings, key=lambda t: (-len(t.steps), t.project_file.file.source.address, t.entry.line)):
        source = telling.project_file.file.source
        # Two checkouts hold the same session under the same name.
        session = telling.session and os.path.basename(telling.session)
        kin = (earlier[path] for path in copies.kin.get(source.path, ()) if path in earlier)
        if not any(_have_same_surroundings(telling, other) for other in kin):
            kept.setdefault((telling.project_file.voter, session), telling)
        earlier[source.path] = telling
    return list(kept.values())


def _have_same_surroundings(first: Procedure, second: Procedure) -> bool:
    """Equal steps make two files look like copies. They are, only if the rest of them is much the same as well."""
    ours, theirs = (
        {
            side.title,
            *(e.fingerprint for e in side.project_file.file.document.entries if _list_of(e) != _list_of(side.entry)),
        }
        for side in (first, second)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _procedures(project_file: ProjectFile) -> Iterator[Procedure]:
    for _, run in groupby(project_file.file.document.entries, key=_list_of):
        entries = list(run)
        first = entries[0]
        titles = [title for title in (*first.headings, first.title if first.has_title else "") if title]
        title = titles[-1].rstrip(":： ") if titles else ""
        text = MARK.sub("", "\n".join(entry.text for entry in entries))
        if (
            not ("1" in text or any(entry.code_blocks for entry in entries))
            or is_passing_topic(title)
            or is_set_aside(first)
        ):
            continue
        if not all(is_fit(entry) and not entry.private for entry in entries):
            continue
        for steps in _numbered_lists(_without_top_level_code(text)):
            if 3 * sum(bool(CODE_SPAN.search(step)) or directs(plain(step)) for step in steps) >= 2 * len(steps):
                yield Procedure(project_file, first, title, steps)
        for block in () if _MENU.search(title) else split_code(text):
            commands = _commands(block.code) if block.language.lower() in _SHELLS else ()
            if _FEWEST_STEPS <= len(commands) <= _MOST_STEPS:
                yield Procedure(project_file, first, title, commands, block.language)


def _list_of(entry: ParsedEntry) -> object:
    """Equal for the items of one list, which are separate entries unless the list stands inside a record."""
    return entry.headings if entry.shape == "bullet" else entry.id


def _without_top_level_code(text: str) -> str:
    return "\n".join(part.text for part in split_code(text) if not part.is_code or part.text[0] in " \t")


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
                if _disagree(step, second.steps[later]):
                    return False
                matched, position = matched + 1, later + 1
                break
    return matched >= max(_FEWEST_STEPS, _STEPS_IN_COMMON * max(len(ours), len(theirs)))


def _disagree(first: str, second: str) -> bool:
    verdict = by_the_rules(text_profile(first), text_profile(second))
    return is_negated(first) != is_negated(second) or verdict.outcome == "conflict"


class Skill(NamedTuple):
    path: str
    text: str
    group: Group


def new_skills(recurring: Sequence[list[Procedure]], folder: str, problems: list[Problem]) -> Iterator[Skill]:
    """A procedure that a skill in the folder was made from is passed over, whatever that skill is now called."""
    existing = names_in(folder)
    packaged = {
        mark
        for name in existing
        for mark in read_marks(read_small_file(os.path.join(folder, name, "SKILL.md"))).get("of", "").split(",")
    }
    taken = set[str]()
    for tellings in recurring:
        marks = sorted({fingerprint("\n".join(telling.steps)) for telling in tellings})
        key = PREFIX + digest("skill", marks[0], length=10)
        if not packaged.isdisjoint(marks):
            continue
        name = _name(tellings[0]) or f"procedure-{key}"
        name = f"{name[: _LONGEST_NAME - len(key) - 1].rstrip('-')}-{key}" if name in taken else name
        path, text = os.path.join(folder, name, "SKILL.md"), _skill_text(name, tellings, marks)
        if name in map(str.lower, existing):
            problems.append(Problem("skill-exists", path, "left alone: another skill has this name"))
        elif text.count("\n") < _MOST_LINES:
            taken.add(name)
            entries = tuple(public_entry(telling.project_file.file.source, telling.entry) for telling in tellings)
            yield Skill(path, text, Group(id=key, reason=f"{name}: {_recurrence(tellings)}", entries=entries))


def _title(procedure: Procedure) -> str:
    is_bare = not re.search(r"[^\W\d]{2}", procedure.title) or procedure.title.lower() in ("steps", "procedure")
    return title_of(procedure.steps[0] if is_bare else procedure.title)


def _name(procedure: Procedure) -> str:
    letters = unicodedata.normalize("NFKD", _title(procedure)).encode("ascii", "ignore").decode()
    return slug(re.sub(r"^[\d\W]+", "", letters))


def _recurrence(tellings: list[Procedure]) -> str:
    projects, sessions = map(len, witnesses(tellings))
    where = f"{projects} projects" if projects >= sessions else f"{sessions} sessions"
    return f"{len(tellings[0].steps)} steps that recur in {where}"


def _skill_text(name: str, tellings: list[Procedure], marks: list[str]) -> str:
    procedure = tellings[0]
    title = _title(procedure)
    outline = "; ".join(
        title_of(plain(portable(step, lasting_name(procedure.project_file.project)))) for step in procedure.steps
    )
    # Skill loaders refuse a description that holds a tag.
    description = re.sub(r"[<>]", "", f"{title}. Use when the task calls for these steps: {outline}.")
    sections = [
        front_matter({"name": name, "description": textwrap.shorten(description, _LONGEST_DESCRIPTION)}).rstrip(),
        f"# {one_line(title)}",
        _steps(procedure),
        "## Sources",
        "\n".join(f"- {_source(telling)}" for telling in tellings[:_MOST_SOURCES_LISTED]),
        write_marks({"promoted": "", "of": ",".join(marks)}),
    ]
    return "\n\n".join(sections) + "\n"


def _steps(procedure: Procedure) -> str:
    if procedure.language:
        return f"Run these in order:\n\n```{procedure.language}\n{clean(chr(10).join(procedure.steps))}\n```"
    items = []
    for number, step in enumerate(procedure.steps, 1):
        marker = f"{number}. "
        text = inert(portable(step, lasting_name(procedure.project_file.project)))
        items.append(marker + textwrap.indent(text, " " * len(marker)).lstrip())
    return "\n".join(items)


def _source(procedure: Procedure) -> str:
    source, project = procedure.project_file.file.source, procedure.project_file.project
    path = os.path.relpath(source.path, project.root) if is_inside(source.path, project.root) else source.relative
    return one_line(f"{lasting_name(project)}: `{path.replace(os.sep, '/')}`, line {procedure.entry.line}")
