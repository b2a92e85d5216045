"""Package recurring procedures as Agent Skills."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsearch.distill.keys import PREFIX
from memsearch.distill.procedures import Procedure, witnesses
from memsearch.distill.wording import portable
from memsearch.errors import Problem
from memsearch.parsing.entry import digest, fingerprint
from memsearch.paths import is_inside, names_in, read_small_file
from memsearch.protocol.formats import front_matter, slug, title_of
from memsearch.reports import Group
from memsearch.sync.entries import public_entry
from memsearch.text.escaping import clean, inert, one_line
from memsearch.text.markup import plain, read_marks, write_marks

_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_MOST_LINES = 500
_MOST_SOURCES_LISTED = 20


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
            entries = tuple(public_entry(telling.ballot.file.source, telling.entry) for telling in tellings)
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
    outline = "; ".join(title_of(plain(portable(step, procedure.ballot.project.name))) for step in procedure.steps)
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
        text = inert(portable(step, procedure.ballot.project.name))
        items.append(marker + textwrap.indent(text, " " * len(marker)).lstrip())
    return "\n".join(items)


def _source(procedure: Procedure) -> str:
    source, project = procedure.ballot.file.source, procedure.ballot.project
    path = os.path.relpath(source.path, project.root) if is_inside(source.path, project.root) else source.relative
    return one_line(f"{project.name}: `{path.replace(os.sep, '/')}`, line {procedure.entry.line}")
