"""Who learned what on their own: the files that speak for a project, less copies, and the votes that they cast."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from memsearch.compare.contradiction import is_negated
from memsearch.compare.junk import gives_advice, is_fit, is_junk, is_passing_topic, is_step
from memsearch.compare.profiles import Profile, profile, text_profile
from memsearch.consolidate.operations import Passage, Refused
from memsearch.consolidate.snapshot import Snapshot
from memsearch.errors import Problem
from memsearch.parallel import on_every_core
from memsearch.parsing.blocks import split_code, without_code
from memsearch.parsing.entry import ParsedEntry, fingerprint
from memsearch.parsing.fields import KNOWN_LABELS, leading_label
from memsearch.paths import is_inside, names_in
from memsearch.projects.identity import Project, is_users_own
from memsearch.projects.repository import first_commits, git_refusal
from memsearch.stores.claude import slug
from memsearch.stores.library import File, FileEntry
from memsearch.stores.swust import is_catch_all
from memsearch.stores.visibility import opt_out_test
from memsearch.text.markup import LIST_MARKER, MARK
from memsearch.text.outdated import notes_in
from memsearch.text.terms import terms

# A fingerprint and a date. The same words on another date were written down again, not copied.
CopyKey = tuple[str, str | None]

LONGEST_LESSON = 2500
_LEARNED_KINDS = ("lesson", "pattern", "decision", "fact")
_HOLDERS_COMPARED = 8
_SHORTEST_COPIED_RUN = 3
_FEWEST_ENTRIES_OF_A_COPIED_PROJECT = 10
_SECONDS_PER_ENTRY = 0.0005
_HEADING = re.compile(r"(?m)^#{1,6} +(.*)\n?")
# When a project learned something is no part of the lesson.
_OPENING_DATE = re.compile(
    r"\A[\[(*]*\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+Z?)?(?:[\])*]+ *[:—–-]?| *[:—–-](?:\*\*)?|(?= \*\*)) +(?!\d)"
)
_LONGEST_BAN = 30


@dataclass(frozen=True, slots=True, eq=False)
class Vote:
    """One lesson of one project: an entry, or a paragraph of a long note."""

    passage: Passage
    project: Project
    key: str
    """The fingerprint of the entry or the paragraph. Marks and refusals name a lesson by it."""
    profile: Profile
    voters: frozenset[str]
    """Its own project, and any that holds a copy of it."""
    advises: bool
    kind: str

    @property
    def entry(self) -> ParsedEntry:
        return self.passage.place.entry

    @property
    def keys(self) -> set[str]:
        """Its own, and those of what it overlaps: a paragraph's note, or a note's paragraphs."""
        parts = () if self.passage.quote else map(_paragraph_key, _paragraphs(self.entry))
        return {self.key, self.entry.fingerprint, *parts}

    @property
    def is_step(self) -> bool:
        return is_step(self.passage.quote or self.entry.text)

    @property
    def is_learned(self) -> bool:
        """Whether it is a lesson of the project's own, unlike an instruction file's rule or a description."""
        return self.kind != "rule" and (self.advises or (self.kind in _LEARNED_KINDS and not self.passage.quote))


class ProjectFile(NamedTuple):
    """A file, and the project that it speaks for. Checkouts and forks of one project are one `voter`."""

    file: File
    project: Project
    voter: str


class Voters:
    """The files that may be drawn on. Session files are among them, since a procedure may recur there."""

    def __init__(self, snapshot: Snapshot, global_paths: Container[str]) -> None:
        self._problems = snapshot.problems
        files = [one for one in _project_files(snapshot) if one.file.source.path not in global_paths]
        self._copies = list(_copied_files(files))
        merged = families(_copied_projects(files, self._copies))
        self.files = {one.file.source.path: one._replace(voter=merged.get(one.voter, one.voter)) for one in files}
        self.began_as = defaultdict[str, set[str]](set)
        """For a path, the files of other projects that began as the same file."""
        self._holders = defaultdict[CopyKey, set[str]](set)
        for one, other, shared in self._copies:
            self.began_as[one].add(other)
            self.began_as[other].add(one)
            for key in shared:
                self._holders[key] |= {one, other}

    def admit(self, place: FileEntry) -> ProjectFile:
        """Raises `Refused` unless the entry's words may leave their project."""
        if not (project_file := self.files.get(place.source.path)):
            raise Refused("an entry is global already, or its project casts no vote")
        if not is_fit(place.entry):
            raise Refused("an entry is private, retired or a copy, or holds a credential or a merge conflict")
        return project_file

    def vote_of(self, passage: Passage) -> Vote:
        """Raises `Refused` if it can cast none."""
        self.admit(passage.place)
        if passage.place.source.scope == "session":
            raise Refused("a session's note is no lesson until its project keeps it")
        if notes_in(_paragraph_around(passage) or passage.place.entry.text):
            raise Refused("a passage is marked as outdated")
        return self._vote(passage, _compared_as(passage.place.entry, passage.quote))

    @cached_property
    def votes(self) -> list[Vote]:
        """In the order of their keys, which depends on no folder's name and mixes the projects evenly."""
        files = [one.file for one in self.files.values() if one.file.source.scope != "session"]
        places = [FileEntry(file, entry) for file in files for entry in file.document.entries]
        calls = [(place.entry, place.source.kind_of(place.entry.kind)) for place in places]
        votes: dict[tuple[str, frozenset[str]], Vote] = {}
        for place, lessons in zip(places, on_every_core(_lessons_in, calls, _SECONDS_PER_ENTRY), strict=True):
            for vote in (self._vote(Passage(place, quote), said) for quote, said in lessons):
                earlier = votes.setdefault((vote.key, vote.voters), vote)
                if earlier.kind == "rule" and vote.kind != "rule":
                    votes[vote.key, vote.voters] = vote
        self._problems += self._copied_lessons(votes.values())
        return sorted(votes.values(), key=lambda vote: (vote.key, vote.passage.place.source.address, vote.entry.line))

    def _vote(self, passage: Passage, said: Profile) -> Vote:
        source, entry = passage.place.source, passage.place.entry
        holders = self._holders.get(_copy_key(entry), set())
        voters = frozenset(self.files[path].voter for path in (holders if source.path in holders else [source.path]))
        paragraph = _paragraph_around(passage)
        key = _paragraph_key(paragraph) if paragraph else entry.fingerprint
        project = self.files[source.path].project
        return Vote(passage, project, key, said, voters, gives_advice(said), source.kind_of(entry.kind))

    def _copied_lessons(self, votes: Iterable[Vote]) -> Iterable[Problem]:
        """Once for each two projects, since whoever sees a lesson in both will wonder why it is not promoted."""
        learned = {_copy_key(vote.entry) for vote in votes if vote.is_learned}
        said: dict[frozenset[str], Problem] = {}
        for one, other, shared in self._copies:
            if shared & learned:
                message = f"counts as a copy of {one}: the {len(shared)} entries that they share have one vote, not two"
                projects = frozenset(self.files[path].project.key for path in (one, other))
                said.setdefault(projects, Problem("copied-file", other, message))
        return said.values()


def independent(votes: Iterable[Vote]) -> list[Vote]:
    """One vote for each project, earlier ones first. A copied entry uses up every project that holds it."""
    counted: list[Vote] = []
    heard: set[str] = set()
    for vote in votes:
        if heard.isdisjoint(vote.voters):
            counted.append(vote)
            heard |= vote.voters
    return counted


def may_be_one_project(first: Vote, second: Vote) -> bool:
    """A store in the home folder whose repository is not known may belong to the other vote's project."""
    is_one_tool = len({vote.passage.place.source.store.layout.format for vote in (first, second)}) == 1
    if first.project.unplaced and second.project.unplaced:
        return not is_one_tool
    return is_one_tool and any(_may_be_renamed(a.project, b.project) for a, b in ((first, second), (second, first)))


def lasting_name(project: Project, parts: int = 1) -> str:
    """The name that it has in every clone: the last parts of its remote's address."""
    if not project.remote:
        return project.name
    return "/".join(re.split(r"[/\\]", project.key.removesuffix(".git").rstrip("/\\"))[-parts:])


def families(ties: Iterable[Iterable[str]]) -> dict[str, str]:
    """For each name, the least of all the names that it is tied to, however indirectly."""
    above: dict[str, str] = {}

    def head(name: str) -> str:
        while above.setdefault(name, name) != name:
            above[name] = above[above[name]]
            name = above[name]
        return name

    for tie in ties:
        heads = set(map(head, tie))
        above.update(dict.fromkeys(heads, min(heads)))
    return {name: head(name) for name in list(above)}


def lesson_profile(entry: ParsedEntry, quote: str, heading: str = "") -> Profile:
    """The lesson without its markers, or the date when it was learned."""
    body = entry.body
    if quote:
        parts = split_code(MARK.sub("", quote))
        body = "\n".join(part.text if part.is_code else _HEADING.sub("", part.text) for part in parts).strip()
        body = re.sub(r"\A(?:description: +)?", "", LIST_MARKER.sub("", body, count=1))
    body = _OPENING_DATE.sub("", body)
    if heading:
        said = text_profile(f"{heading.rstrip(':： ')}: {body}")
    else:
        said = text_profile(body) if quote else profile(replace(entry, body=body))
    # A fenced sample travels with its lesson, but two entries that quote one sample are not one lesson for that.
    cause, action = without_code(said.cause), without_code(said.action)
    if (cause, action) == (said.cause, said.action):
        return said
    return replace(said, cause_terms=tuple(terms(cause)), action_terms=tuple(terms(action)))


def _lessons_in(entry: ParsedEntry, kind: str) -> list[tuple[str, Profile]]:
    """What the entry may teach, as a whole and in each paragraph, with the quote for each."""
    if kind == "context" or not is_fit(entry):
        return []
    found = []
    for quote in ("", *_paragraphs(entry)):
        said = _compared_as(entry, quote)
        may_teach = said.terms and (kind != "rule" or gives_advice(said)) and not notes_in(quote or entry.text)
        if may_teach and not is_junk(replace(entry, prose=without_code(said.body)) if quote else entry, said):
            found.append((quote, said))
    return found


def _compared_as(entry: ParsedEntry, quote: str) -> Profile:
    """A heading such as "Never:" counts as a part of the lesson, so that the same words elsewhere conflict with it."""
    headings = [*entry.headings, *_HEADING.findall(entry.text.partition(quote)[0])[-1:]] if quote else entry.headings
    bans = (heading for heading in headings if len(heading) <= _LONGEST_BAN and is_negated(heading))
    return lesson_profile(entry, quote, next(bans, "") if quote or entry.shape == "bullet" else "")


def _paragraphs(entry: ParsedEntry) -> list[str]:
    """The paragraphs and list items of a note that has several, as its file has them."""
    return [] if entry.shape in ("bullet", "paragraph") else _split_note(entry.text)


@lru_cache(maxsize=1 << 10)
def _split_note(note: str) -> list[str]:
    """Each paragraph comes with what depends on it: labelled fields, code, and the list that it introduces."""
    lines = [(line, part.is_code) for part in split_code(note) for line in part.text.split("\n")]
    blocks: list[list[str]] = []
    block: list[str] = []
    is_open = is_passing = False
    for line, is_code in lines:
        if not is_code and (heading := _HEADING.match(line)):
            block, is_open, is_passing = [], False, is_passing_topic(heading[1])
            continue
        is_item, label = LIST_MARKER.match(line), leading_label(line)
        depends = is_code or line[:1] in " \t" or (label and label[0] in KNOWN_LABELS) or (is_item and is_open)
        if not depends and (is_item or not block or not block[-1].strip()):
            blocks += [] if is_passing else [block := []]
            is_open = False
        if not is_passing:
            block.append(line)
        is_open = is_open or (not is_item and line.rstrip("* ").endswith(":"))
    found = [text for block in blocks if (text := "\n".join(block).strip()) and not text.startswith(("---", "<!--"))]
    return found if len(found) > 1 else []


def _paragraph_around(passage: Passage) -> str | None:
    """None for a whole entry, and for a quote that one of memsearch's notes interrupts."""
    text, quote = passage.place.entry.text, passage.quote
    start = text.find(quote)
    paragraphs = _paragraphs(passage.place.entry) if quote and start >= 0 else ()
    return next((one for one in paragraphs if start - len(one) < text.find(one) < start + len(quote)), None)


def _paragraph_key(paragraph: str) -> str:
    return fingerprint(LIST_MARKER.sub("", paragraph, count=1))


def _project_files(snapshot: Snapshot) -> list[ProjectFile]:
    library, config = snapshot.library, snapshot.workspace.config
    owned = [(file, file.source.project) for file in library.files if file.source.project]
    projects = list(dict.fromkeys([*library.projects, *(project for _, project in owned)]))
    voter_of, has_opted_out = _voters(projects), opt_out_test(config)
    silent = {voter_of[project.key] for project in projects if has_opted_out(project)}
    heard = {project for _, project in owned if voter_of[project.key] not in silent}
    strangers = _strangers(heard, snapshot.problems)
    ambiguous = {problem.path for problem in library.problems if problem.code == "ambiguous-store"}
    readers = defaultdict[str, set[str | None]](set)
    for source, _ in library.files:
        readers[source.path].add(voter_of[source.project.key] if source.project else None)
    return [
        ProjectFile(file, project, voter_of[project.key])
        for file, project in owned
        if voter_of[project.key] not in silent
        and project.key not in strangers
        and file.source.store.folder not in ambiguous
        and len(readers[file.source.path]) == 1
        and _is_projects_own_writing(file, project)
    ]


def _voters(projects: Sequence[Project]) -> dict[str, str]:
    ties = [[project.key, *first_commits(project.root)] for project in projects]
    # Claude Code may keep another store for a subfolder or a worktree, known only by the slug of its path.
    places = [(f"{slug(project.main_root)}-", project.key) for project in projects if project.git_folder]
    places += [(f"{project.name}--", project.key) for project in projects if project.unplaced]
    for store in (project for project in projects if project.unplaced):
        ties += [[store.key, key] for start, key in places if store.name.startswith(start)]
    return families(ties)


def _may_be_renamed(old: Project, new: Project) -> bool:
    """Whether `old` is a Claude Code store of a folder that stood beside `new` and is gone."""
    parent = os.path.dirname(new.root)
    if not (old.unplaced and old.name.startswith(f"{slug(parent)}-")):
        return False
    return not any(f"{old.name}-".startswith(f"{slug(os.path.join(parent, name))}-") for name in names_in(parent))


def _strangers(projects: set[Project], problems: list[Problem]) -> set[str]:
    own = {project.key for project in projects if is_users_own(project)}
    others = {project.key: project for project in sorted(projects, key=lambda p: p.root) if project.key not in own}
    for project in others.values():
        remedy = f"it has no commit of yours; if it is yours, run: memsearch projects trust {project.root}"
        problems.append(Problem("not-own", project.root, f"casts no vote, as {git_refusal(project.root) or remedy}"))
    return set(others)


def _is_projects_own_writing(file: File, project: Project) -> bool:
    source = file.source
    is_borrowed = source.importer and not any(is_inside(source.path, f) for f in (project.root, source.store.folder))
    is_shared = is_borrowed or source.scope == "global" or is_catch_all(source.store)
    return not (is_shared or file.document.generated or source.is_withheld or source.is_provisional)


def _copy_key(entry: ParsedEntry) -> CopyKey:
    return entry.fingerprint, entry.date


def _copied_files(files: Sequence[ProjectFile]) -> Iterator[tuple[str, str, set[CopyKey]]]:
    """The paths of two projects' files that share most of their entries, or three in a row, and those entries."""
    contents = [list(map(_copy_key, one.file.document.entries)) for one in files]
    sizes = [len(set(content)) for content in contents]
    first_holders = defaultdict[CopyKey, list[int]](list)
    for position, content in enumerate(contents):
        shared = defaultdict[int, set[CopyKey]](set)
        for key in dict.fromkeys(content):
            for earlier in first_holders[key]:
                shared[earlier].add(key)
            if len(first_holders[key]) < _HOLDERS_COMPARED:
                first_holders[key].append(position)
        for earlier, keys in shared.items():
            if files[earlier].voter == files[position].voter:
                continue
            smaller, larger = sorted((sizes[earlier], sizes[position]))
            is_mostly_shared = len(keys) == larger or (len(keys) > 1 and 2 * len(keys) > smaller)
            if is_mostly_shared or (len(keys) >= _SHORTEST_COPIED_RUN and _runs(content) & _runs(contents[earlier])):
                yield files[earlier].file.source.path, files[position].file.source.path, keys


def _runs(content: list[CopyKey]) -> set[tuple[CopyKey, ...]]:
    return set(zip(*(content[start:] for start in range(_SHORTEST_COPIED_RUN)), strict=False))


def _copied_projects(
    files: Sequence[ProjectFile], copies: Iterable[tuple[str, str, set[CopyKey]]]
) -> Iterator[frozenset[str]]:
    """The voters of forks that lost their history. Instruction files do not count, since people pass those around."""
    learned = {one.file.source.path: one for one in files if one.file.source.kind_of(None) != "rule"}
    sizes = Counter[str]()
    for one in learned.values():
        sizes[one.voter] += len(one.file.document.entries)
    shared = defaultdict[frozenset[str], set[CopyKey]](set)
    for first, second, keys in copies:
        if first in learned and second in learned:
            shared[frozenset((learned[first].voter, learned[second].voter))] |= keys
    for voters, keys in shared.items():
        if len(keys) >= _FEWEST_ENTRIES_OF_A_COPIED_PROJECT and 2 * len(keys) > min(map(sizes.__getitem__, voters)):
            yield voters
