"""Find steps that several projects or sessions wrote down, and package them as Agent Skills."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from memsearch.compare.candidates import candidate_pairs
from memsearch.compare.contradiction import is_negated
from memsearch.compare.junk import directs, is_fit, is_passing_topic, is_placeholder, is_set_aside
from memsearch.compare.profiles import text_profile
from memsearch.consolidate.distill.lessons import by_the_rules
from memsearch.consolidate.distill.promoting import ID_PREFIX, portable
from memsearch.consolidate.distill.voters import ProjectFile, Voters, families, lasting_name
from memsearch.consolidate.lifting import context_of, warns
from memsearch.consolidate.operations import MustWait, Operation, Passage, Preview, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.edits import Draft
from memsearch.errors import Problem
from memsearch.parsing.blocks import split_code, without_code
from memsearch.parsing.entry import ParsedEntry, digest, fingerprint
from memsearch.paths import is_inside, names_in, read_small_file
from memsearch.stores.layouts import skill_folders
from memsearch.stores.library import FileEntry
from memsearch.stores.templates import front_matter, slug, title_of
from memsearch.text.escaping import inert, one_line
from memsearch.text.markup import CODE_SPAN, MARK, listed_in, plain, read_marks, write_marks
from memsearch.text.outdated import notes_in
from memsearch.text.terms import terms

_NUMBERED = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<number>\d{1,2})[.)][ \t]+(?P<step>.+(?:\n+(?P=indent)[ \t]+.+)*)")
_SHELLS = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "ps1", "fish"})
# A list of what can be run is a menu: nobody runs it from top to bottom.
_MENU = re.compile(r"(?i)\b(?:commands?|scripts|usage|reference|cheat ?sheet|options|examples?)\b")
# A heading of only these words belongs to a form, such as a handoff's, and names no task.
_FORM_WORDS = frozenset(
    terms("""
    accomplished actions changed changes checkpoint completed done handoff lessons log memory notes performed procedure
    session steps summary taken task today work
""")
)
# `setup` installs skills of these names.
_OUR_NAMES = ("memsearch", "dream", "distill", "memsearch-dream", "memsearch-distill")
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
    entries: tuple[ParsedEntry, ...]
    """The items of a list are separate entries, unless the list stands inside a record."""
    heading: str
    """The one over the steps, if that is inside their entry, as in a long note."""
    steps: tuple[str, ...]
    language: str | None = None
    """Set when the steps are the lines of a shell block."""

    @property
    def places(self) -> list[FileEntry]:
        return [FileEntry(self.project_file.file, entry) for entry in self.entries]

    @cached_property
    def step_terms(self) -> list[set[str]]:
        return [set(terms(step.partition(" # ")[0])) for step in self.steps]

    @property
    def markdown(self) -> str:
        if self.language:
            return "\n".join(["Run these in order:", "", f"```{self.language}", *self.steps, "```"])
        project = lasting_name(self.project_file.project)
        items = (textwrap.indent(portable(step, project), "    ").lstrip() for step in self.steps)
        return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


class Skills:
    """With a `folder`, the skills that rules find are written there. Any other waits, and goes where agents load it."""

    def __init__(
        self, snapshot: Snapshot, voters: Voters, folder: str | None, bar: int, refused: Container[str]
    ) -> None:
        self._voters, self._bar, self._problems, self._is_asked_for = voters, bar, snapshot.problems, bool(folder)
        named = folder and os.path.join(snapshot.workspace.folder, os.path.expanduser(folder))
        self._folders = [named] if named else skill_folders()
        self._taken, self._refused = set(_OUR_NAMES), refused

    @cached_property
    def procedures(self) -> list[Procedure]:
        return [procedure for project_file in self._voters.files.values() for procedure in _procedures(project_file)]

    def by_rules(self) -> Iterator[Operation]:
        """One for each procedure that enough projects or sessions tell. The latest telling is first."""
        found = self.procedures
        pairs = candidate_pairs([text_profile("\n".join(procedure.steps)) for procedure in found])
        ties = ((str(one), str(other)) for one, other in pairs if _are_alike(found[one], found[other]))
        groups: dict[str, list[Procedure]] = {}
        for position, family in families(ties).items():
            groups.setdefault(family, []).append(found[int(position)])
        for tellings in map(self._without_copies, groups.values()):
            places = [telling.places[0] for telling in tellings]
            count, noun = self._times_told(places)
            title = _task(places, [telling.heading for telling in tellings]) or title_of(tellings[0].steps[0])
            yield Operation(
                op="skill",
                passages=tuple(map(Passage, places)),
                reason=f"{title}: {len(tellings[0].steps)} steps that recur in {count} {noun}",
                sure=self._is_asked_for,
                rank=1 - 1 / (count + 1),
                title=title,
                text=tellings[0].markdown,
            )

    def ids_of(self, operation: Operation) -> list[str]:
        """The first is its id. A refusal under any of them holds, since tellings come and go."""
        return [ID_PREFIX + digest("skill", mark, length=10) for mark in self._marks(operation)]

    def check(self, operation: Operation) -> str:
        """Returns the skill's name. Raises `Refused`."""
        if operation.author != "person" and any(key in self._refused for key in self.ids_of(operation)):
            raise Refused("the user refused this skill before")
        for place in operation.places:
            self._voters.admit(place)
        is_counted = self._times_told(operation.places)[0] >= self._bar
        if not (is_counted or (operation.author != "rules" and len(operation.passages) > 1)):
            raise Refused("a skill needs a passage from each of two or more times that it was done")
        if not self._packaged.isdisjoint(self._marks(operation)):
            raise Refused("a skill was made from these steps already")
        letters = unicodedata.normalize("NFKD", self._title(operation)).encode("ascii", "ignore").decode()
        name, key = slug(re.sub(r"^[\d\W]+", "", letters)), self.ids_of(operation)[0]
        if not name or name in self._taken:
            name = f"{name[: _LONGEST_NAME - len(key) - 1].rstrip('-') or 'procedure'}-{key}"
        for folder in self._folders:
            if name in map(str.lower, names_in(folder)):
                problem = Problem("skill-exists", os.path.join(folder, name), "left alone: another skill has this name")
                self._problems += [problem] if operation.sure else []
                raise Refused(str(problem))
        return name

    def paths(self, name: str) -> list[str]:
        return [os.path.join(folder, name, "SKILL.md") for folder in self._folders]

    def draft(self, draft: Draft, operation: Operation) -> Preview:
        name = self.check(operation)
        if not (operation.is_attended or (operation.author == "rules" and self._is_asked_for)):
            raise MustWait("a skill is written once you accept it")
        if not operation.is_attended and any(warns(words) for each in operation.passages for words in context_of(each)):
            raise MustWait("the steps stand under a warning, which the skill would lose")
        procedure = self._procedure_at(operation.passages[0].place)
        quoted = [*operation.places, *(procedure.places if procedure else ())]
        is_told, paths = operation.author == "person", self.paths(name)
        obstacles = (
            draft.gate.obstacle(one, path, attended=is_told, promotes=True) for one in quoted for path in paths
        )
        if obstacle := next(filter(None, obstacles), None):
            raise MustWait(obstacle)
        first = operation.passages[0]
        steps = operation.text or (procedure.markdown if procedure else first.quote or first.place.entry.body)
        text = self._skill_text(name, operation, steps)
        if text.count("\n") >= _MOST_LINES:
            raise Refused(f"a skill may have at most {_MOST_LINES} lines")
        step = draft.step(self.ids_of(operation)[0], operation.reason, quoting=quoted, attended=is_told, promotes=True)
        for path in paths:
            step.create(path, text, store=None)
        self._taken.add(name)
        self._packaged.update(self._marks(operation))
        return Preview(paths[0], text)

    @cached_property
    def _packaged(self) -> set[str]:
        """The marks of the procedures that a skill was made from, whatever that skill is now called."""
        paths = (os.path.join(folder, name, "SKILL.md") for folder in self._folders for name in names_in(folder))
        return {mark for path in paths for mark in listed_in(read_marks(read_small_file(path)), "of")}

    @cached_property
    def _by_place(self) -> dict[tuple[str, int], Procedure]:
        return {(at.source.path, at.entry.line): one for one in reversed(self.procedures) for at in one.places}

    def _procedure_at(self, place: FileEntry) -> Procedure | None:
        return self._by_place.get((place.source.path, place.entry.line))

    def _marks(self, operation: Operation) -> list[str]:
        found = ((self._procedure_at(place), quote or place.entry.body) for place, quote in operation.passages)
        return sorted({fingerprint("\n".join(procedure.steps) if procedure else text) for procedure, text in found})

    def _times_told(self, places: Sequence[FileEntry]) -> tuple[int, str]:
        """How many projects tell it, or how many sessions if those are more."""
        files = [(self._voters.admit(place), _session(place)) for place in places]
        projects = {one.voter for one, session in files if not (session and one.project.unplaced)}
        sessions = {session for _, session in files if session}
        return (len(projects), "projects") if len(projects) >= len(sessions) else (len(sessions), "sessions")

    def _without_copies(self, tellings: list[Procedure]) -> list[Procedure]:
        kept: dict[tuple[str, str], Procedure] = {}
        earlier: dict[str, Procedure] = {}
        tellings.sort(key=lambda telling: (-len(telling.steps), telling.project_file.file.source.address))
        for telling in sorted(tellings, key=_age, reverse=True):
            path = telling.project_file.file.source.path
            related = (earlier[other] for other in self._voters.began_as.get(path, ()) if other in earlier)
            if not any(_have_same_surroundings(telling, other) for other in related):
                # Two checkouts hold the same session under the same name.
                kept.setdefault((telling.project_file.voter, os.path.basename(_session(telling.places[0]))), telling)
            earlier[path] = telling
        return list(kept.values())

    def _title(self, operation: Operation) -> str:
        return title_of(operation.title or _task(operation.places) or operation.places[0].entry.title)

    def _skill_text(self, name: str, operation: Operation, steps: str) -> str:
        title = self._title(operation)
        outline = "; ".join(title_of(plain(line)) for line in steps.split("\n") if re.match(r"(?!```)\S", line))
        # Skill loaders refuse a description that holds a tag.
        description = re.sub(r"[<>]", "", f"{title}. Use when the task calls for these steps: {outline}.")
        sections = [
            front_matter({"name": name, "description": textwrap.shorten(description, _LONGEST_DESCRIPTION)}).rstrip(),
            f"# {one_line(title)}",
            inert(steps),
            "## Sources",
            "\n".join(f"- {self._source(place)}" for place in operation.places[:_MOST_SOURCES_LISTED]),
            write_marks({"promoted": "", "of": ",".join(self._marks(operation))}),
        ]
        # Claude Code runs the command in !`...` or in a ```! block as it loads a skill.
        return re.sub(r"(?<=!)(?=`)|(?<=```)(?=!)", " ", "\n\n".join(sections)) + "\n"

    def _source(self, place: FileEntry) -> str:
        source, project = place.source, self._voters.admit(place).project
        path = os.path.relpath(source.path, project.root) if is_inside(source.path, project.root) else source.relative
        return one_line(f"{lasting_name(project)}: `{path.replace(os.sep, '/')}`, line {place.entry.line}")


def _session(place: FileEntry) -> str:
    source = place.source
    if source.scope != "session":
        return ""
    return source.store.folder if source.store.layout.scope == "session" else source.path


def _age(telling: Procedure) -> tuple[str, float]:
    """Later is greater. A checkout resets the times of a repository's files, so only those of sessions count."""
    place = telling.places[0]
    return place.entry.date or "", os.path.getmtime(place.source.path) if _session(place) else 0


def _task(places: Sequence[FileEntry], inner_headings: Sequence[str] = ()) -> str | None:
    """The nearest heading that names a task, or else a session's topic."""
    headings = [*inner_headings, *(heading for place in places for heading in _headings(place.entry)[:1])]
    for place in places:
        values = place.document.header.values
        headings += (*_headings(place.entry)[1:], values.get("topic", ""), values.get("title", ""))
        if _session(place) == place.source.path:
            headings.append(os.path.splitext(os.path.basename(place.source.path))[0].replace("-", " "))
    for heading in headings:
        words = [word for word in heading.split() if re.search(r"[^\W\d]", word)]
        if set(terms(" ".join(words))) - _FORM_WORDS:
            return title_of(re.sub(r"(?i)^(?:(?:session|handoff|checkpoint):? )+", "", " ".join(words)))
    return None


def _headings(entry: ParsedEntry) -> list[str]:
    """The nearest first."""
    return [heading.rstrip(":： ") for heading in (entry.title * entry.has_title, *entry.headings[::-1]) if heading]


def _have_same_surroundings(first: Procedure, second: Procedure) -> bool:
    """Equal steps make two files look like copies. They are, only if the rest of them is much the same as well."""
    ours, theirs = (
        {*_headings(side.entries[0])[:1], *(e.fingerprint for e in side.project_file.file.document.entries)}
        - {entry.fingerprint for entry in side.entries}
        for side in (first, second)
    )
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _procedures(project_file: ProjectFile) -> Iterator[Procedure]:
    everything = project_file.file.document.entries
    for _, run in groupby(everything, key=lambda entry: entry.headings if entry.shape == "bullet" else entry.id):
        entries = tuple(run)
        title = next(iter(_headings(entries[0])), "")
        text = MARK.sub("", "\n".join(entry.text for entry in entries))
        if not re.search(r"1[.)]\s|```|~~~", text) or is_passing_topic(title) or is_set_aside(entries[0]):
            continue
        if notes_in(text) or not all(map(is_fit, entries)):
            continue
        for steps, language in _sequences(text):
            above = without_code(text.partition(steps[0].partition("\n")[0])[0])
            heading = ["", *re.findall(r"\n#{1,6} +(.+)", above)][-1]
            if not (is_passing_topic(heading) or (language and _MENU.search(heading or title))):
                yield Procedure(project_file, entries, heading, steps, language)


def _sequences(text: str) -> Iterator[tuple[tuple[str, ...], str | None]]:
    """Each numbered list of things to do, and the commands of each shell block with its language."""
    outside_code = "\n".join(part.text for part in split_code(text) if not part.is_code or part.text[0] in " \t")
    for steps in _numbered_lists(outside_code):
        if 3 * sum(bool(CODE_SPAN.search(step)) or directs(plain(step)) for step in steps) >= 2 * len(steps):
            yield steps, None
    for block in split_code(text):
        if block.language.lower() in _SHELLS and _FEWEST_STEPS <= len(commands := _commands(block.code)) <= _MOST_STEPS:
            yield commands, block.language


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
    ours, theirs = first.step_terms, second.step_terms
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
