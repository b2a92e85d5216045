"""Check a promotion against global memory and the user's refusals, and write it in words that hold anywhere.

The bytes depend on no folder and no day, so two machines that promote one lesson into a shared file agree.
"""

import heapq
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations, starmap

from memsearch.compare.profiles import Profile, overlap, profile, said_fields
from memsearch.config import Folders
from memsearch.consolidate import lifting
from memsearch.consolidate.distill.voters import Vote, independent, lasting_name, lesson_profile
from memsearch.consolidate.operations import MustWait
from memsearch.edits.writer import RECORD_FILES, Destination
from memsearch.notes.routing import Target
from memsearch.parsing.blocks import split_code
from memsearch.parsing.entry import digest
from memsearch.state.passes import PROMOTED, REJECTED_LESSONS, declined
from memsearch.stores import templates
from memsearch.stores.library import File, FileEntry
from memsearch.stores.templates import NewEntry
from memsearch.text.escaping import one_line
from memsearch.text.markup import CODE_SPAN, LINK, MARK, listed_in, read_marks, write_marks

ID_PREFIX = "p"
# Bullets get a section of their own, since the user's last heading might be "Never" or "Deprecated".
_SECTION = "Learned in several projects"
_NEAREST_COMPARED = 3
_CAUSE_FIELD = {"decision": "Context", "lesson": "Context", "pattern": "Problem"}
_POINTER = re.compile(
    # A code span comes first, so that what is in one matches nothing else.
    rf"{CODE_SPAN.pattern}|\[\[(?P<wiki>[^\[\]\n]+)\]\]|!?{LINK.pattern}|(?<![\w\])])\[(?P<cited>[^\[\]\n]+)\]\[[^\[\]\n]*\]"
    r"|(?<![^\s(*])@(?P<imported>[\w.~/\\-]+\.(?:md|mdc|markdown|txt))\b"
)
_BLOCK = re.compile(r"(?m)^[ \t]*(?:[-*+] |\d+[.)] |[>|]|```|~~~)|\n\n(?: {4}|\t)")
_WEB_ADDRESS = re.compile(r"(?i)<?(?:https?://|mailto:)")
_PROJECTS_LINE = re.compile(r"(?m)^[ \t]*[-*+] \*\*Projects\*\*:(?:[ \t]*+(?!<!--)\S)*")
_CANDIDATE = re.compile(r"(?m)^([ \t]*[-*+] \*\*Status\*\*: `?)candidate\b")


class NoRoom(MustWait):
    """The target is closed to the lesson, or its agent would no longer load all of it."""


@dataclass(frozen=True, eq=False)
class GlobalEntry:
    place: FileEntry
    profile: Profile

    @property
    def destination(self) -> Destination:
        return Destination(self.place.source.store, self.place.source.relative)

    @property
    def sources(self) -> list[str]:
        """The keys of the votes that it was promoted from. There are none if distill did not write it."""
        marks = self.place.entry.marks
        return listed_in(marks, "of") if "promoted" in marks else []

    @property
    def is_candidate(self) -> bool:
        return bool(self.sources) and self.place.entry.status == "candidate"

    def uncredited(self, votes: Sequence[Vote]) -> list[Vote]:
        """Those of projects that it does not list. Either a project's name or its id may have changed since."""
        ids = set(listed_in(self.place.entry.marks, "from"))
        names = (self.place.entry.field("projects") or "").replace("\\", "").split(", ")
        credited = (
            vote
            for vote, name in zip(votes, _lasting_names(votes), strict=True)
            if name in names or ids & {_lasting_id(vote), vote.project.id}
        )
        heard = {voter for vote in credited for voter in vote.voters}
        return [vote for vote in votes if heard.isdisjoint(vote.voters)]


class GlobalMemory:
    """The target's entries, read afresh, and those of any other global file that all projects may see."""

    def __init__(self, target: Target, files: Iterable[File]) -> None:
        shared = [f for f in files if f.source.scope == "global" and not f.source.store.layout.personal]
        by_path = {file.source.path: file for file in shared}
        sources = {target.file_for(kind): target.destination(kind).source() for kind in RECORD_FILES}
        by_path |= {document.path: File(sources[document.path], document) for document in target.documents()}
        self.entries = [
            GlobalEntry(FileEntry(file, entry), profile(entry))
            for file in by_path.values()
            for entry in file.document.entries
            if not entry.link and (not entry.private or "promoted" in entry.marks)
        ]
        self._by_key = {one.place.entry.fingerprint: one for one in self.entries}
        self._by_key |= {source: one for one in self.entries for source in one.sources}

    def holding(self, votes: Iterable[Vote]) -> GlobalEntry | None:
        """The entry that has the very words of one of these, or was promoted from one."""
        keys = (key for vote in votes for key in sorted(vote.keys))
        return next(filter(None, map(self._by_key.get, keys)), None)

    def near(self, said: Profile) -> list[GlobalEntry]:
        terms = set(said.terms)
        sharing = [one for one in self.entries if 5 * len(terms.intersection(one.profile.terms)) >= len(terms)]
        return heapq.nlargest(_NEAREST_COMPARED, sharing, key=lambda one: overlap(terms, one.profile.terms))


class RefusedLessons:
    """What the user rejected, undid, or took out of global memory."""

    def __init__(self, folders: Folders, target: Target, held: Iterable[GlobalEntry], *, is_named: bool) -> None:
        self.ids = declined(folders)
        pairs = defaultdict[str, set[str]](set)
        for key, how in self.ids.items():
            pairs[how].add(key[:9])
        for row in REJECTED_LESSONS.rows(folders):
            if self.ids.get(row.operation) == "rejected":
                pairs["rejected"].update(starmap(_pair_id, combinations(row.fingerprints, 2)))
        written = PROMOTED.rows(folders)
        # Whoever undoes a run and then names a new target had the wrong target, not the wrong lessons.
        is_new_target = is_named and not any(row.target in target.files for row in written)
        self._forgiven = pairs.pop("undone", set()) if is_new_target else set()
        self.ids = {key: how for key, how in self.ids.items() if key[:9] not in self._forgiven}
        self._rejected, self._refused = pairs["rejected"], pairs["rejected"] | pairs["undone"]
        # Another target that is gone was only a trial.
        lasting = {path for path in {row.target for row in written} if path in target.files or os.path.exists(path)}
        self._withdrawn = {row.fingerprint for row in written if row.target in lasting}
        self._withdrawn.difference_update(*(one.sources for one in held))

    def were_rejected(self, votes: Sequence[Vote]) -> bool:
        return _are_paired(votes, votes, self._rejected)

    def bars(self, votes: Sequence[Vote], *, among: Sequence[Vote]) -> bool:
        """Whether one of the votes was removed from global memory, or refused along with another of its lesson."""
        is_withdrawn = any(not vote.keys.isdisjoint(self._withdrawn) for vote in votes)
        if is_withdrawn and not _are_paired(among, among, self._forgiven):
            return True
        return _are_paired(votes, among, self._refused)


def promotion_id(votes: Sequence[Vote]) -> str:
    """It starts with parts of two keys, so that a refusal still holds when more projects join the lesson."""
    first, *rest = sorted(votes, key=lambda vote: vote.key)
    second = next((vote for vote in rest if vote.voters != first.voters), first)
    pair = _pair_id(first.key, second.key)
    return pair + (second.key[8:10] if len(rest) == 1 else digest(*(vote.key for vote in rest), length=2))


def new_entry(votes: Sequence[Vote], destination: Destination, *, status: str, title: str, text: str) -> NewEntry:
    """A BMAD+ record in a file that takes those, or else a bullet. Without `text`, the first vote gives the words."""
    advice, cause = (text, "") if text else _advice_and_cause(votes)
    fields = {"Status": status, "Projects": ", ".join(sorted(_lasting_names(independent(votes))))}
    marks = _with_sources({}, votes)
    if (kind := destination.record_kind) is None:
        return NewEntry(advice, title=title, fields={"Why": cause} | fields, marks=marks, section=_SECTION)
    # It is dated by when the last project learned it, which is the same wherever and whenever it is written.
    day = max(vote.entry.date or "" for vote in votes)[:10]
    moment = datetime.fromisoformat(day) if day else None
    return NewEntry(advice, kind, title, {_CAUSE_FIELD[kind]: cause} | fields, moment, marks)


def credited(held: GlobalEntry, votes: Sequence[Vote], *, validate: bool, text: str = "") -> str:
    """The entry with more sources. Whatever else the user made of it stays as it is, unless `text` rewords it."""
    names = "".join(f", {one_line(name)}" for name in sorted(_lasting_names(independent(held.uncredited(votes)))))

    def with_sources(mark: re.Match[str]) -> str:
        marks = read_marks(mark[0])
        return write_marks(_with_sources(marks, votes)) if "promoted" in marks else mark[0]

    entry = _reworded(held, text) if text else held.place.entry.text
    entry = MARK.sub(with_sources, _PROJECTS_LINE.sub(lambda line: line[0] + names, entry, count=1))
    return with_status(entry, "validated") if validate else entry


def with_status(candidate: str, status: str) -> str:
    return _CANDIDATE.sub(rf"\1{status}", candidate)


def portable(text: str, project: str) -> str:
    """Links and imports that lead somewhere only from inside the project become plain mentions."""

    def mention(pointer: re.Match[str]) -> str:
        if pointer[1] or (pointer["target"] and _WEB_ADDRESS.match(pointer["target"])):
            return pointer[0]
        if name := pointer["wiki"] or pointer["cited"]:
            return name
        path = (pointer["imported"] or pointer["target"]).strip("<>").removeprefix("mdc:").partition("#")[0]
        label = pointer["label"] or ""
        if not path:
            return label
        place = f"`{path.replace('`', '')}` in {project}"
        return place if label.strip("`") in ("", path, os.path.basename(path)) else f"{label} ({place})"

    return "\n".join(part.text if part.is_code else _POINTER.sub(mention, part.text) for part in split_code(text))


def _pair_id(first: str, second: str) -> str:
    """Join the first part of one key to the second part of the other, because the two may be equal."""
    return ID_PREFIX + first[:5] + second[5:8]


def _are_paired(votes: Sequence[Vote], among: Sequence[Vote], pairs: set[str]) -> bool:
    own, others = ({key for vote in side for key in vote.keys} if pairs else set() for side in (votes, among))
    return any(_pair_id(one, other) in pairs or _pair_id(other, one) in pairs for one in own for other in others)


def _reworded(held: GlobalEntry, text: str) -> str:
    old = held.place.entry
    fields = {"Status": "candidate", "Projects": old.field("projects") or ""}
    if kind := held.destination.record_kind:
        day = datetime.fromisoformat(old.date[:10]).date() if old.date else None
        fields = {templates.MAIN_FIELD[kind]: text} | fields
        level = 2 if old.text.startswith("## ") else 3
        entry = templates.bmad_entry(kind, templates.title_of(text), fields, day, level=level)
    else:
        entry = templates.bullet(text, fields)
    return f"{entry} {write_marks(old.marks)}"


def _advice_and_cause(votes: Sequence[Vote]) -> tuple[str, str]:
    """The first entry's own sentences, after what governs them, and without the names of its fields."""
    first = votes[0]
    quoted = [vote for vote in votes if vote.passage.place is first.passage.place and vote.passage.quote]
    advice, causes, named = list[str](), list[str](), list[str]()
    # Where only the heading says what to do, it has to come along as a sentence.
    if first.profile.title and not first.advises and first.entry.shape != "fact":
        advice.append(first.profile.title)
    for vote in quoted if first.passage.quote else [first]:
        said = lesson_profile(vote.entry, vote.passage.quote and lifting.lifted(vote.passage))
        # What stands before the first label is the rule itself, as in a fact with "Why:" and "How to apply:".
        opening = _opening(first, said)
        told, cause = "\n\n".join(filter(None, (opening, said.action))), said.cause.removeprefix(opening).strip()
        context = [words for words in lifting.context_of(vote.passage) if words not in advice]
        if not said.action and (fields := said_fields(vote.passage.quote or vote.entry.body)):
            context += lifting.telling_label(fields[0].name)
        told, cause = (told, cause) if told or advice else (cause, "")
        advice.append(lifting.with_context(context if context != named and told else (), lifting.without_label(told)))
        causes.append(cause)
        named = context
    told, cause = (portable(_as_one_paragraph(part), lasting_name(first.project)) for part in (advice, causes))
    return told, cause


def _opening(vote: Vote, said: Profile) -> str:
    text = vote.passage.quote or vote.entry.body
    if vote.entry.shape == "fact" and said.title:
        text = text.removeprefix(f"{said.title}\n")
    fields = said_fields(text.strip())
    if not said.action and not any(field.name == "why" for field in fields):
        return said.cause
    is_unlabelled = fields and fields[0].name == "summary"
    return said.cause.partition("\n\n")[0] if is_unlabelled and fields[0].value else ""


def _as_one_paragraph(parts: Iterable[str]) -> str:
    """Prose becomes one line, or its title would end where the file was wrapped. Lists and code stay as they are."""
    text = "\n\n".join(filter(None, parts))
    if _BLOCK.search(text):
        return text
    paragraphs = [" ".join(map(str.strip, paragraph.strip().split("\n"))) for paragraph in text.split("\n\n")]
    return " ".join([*(f"{said}." if said[-1:].isalnum() else said for said in paragraphs[:-1]), paragraphs[-1]])


def _with_sources(marks: dict[str, str], votes: Sequence[Vote]) -> dict[str, str]:
    def joined(name: str, values: Iterable[str]) -> str:
        return ",".join(sorted({*values, *listed_in(marks, name)}))

    keys, ids = (vote.key for vote in votes), map(_lasting_id, votes)
    return marks | {"promoted": "", "of": joined("of", keys), "from": joined("from", ids)}


def _lasting_id(vote: Vote) -> str:
    return digest(vote.project.identity, length=8)


def _lasting_names(votes: Sequence[Vote]) -> list[str]:
    """Two projects of one name are told apart by their owners."""
    uses = Counter({vote.project.key: lasting_name(vote.project) for vote in votes}.values())
    return [lasting_name(vote.project, 1 if uses[lasting_name(vote.project)] == 1 else 2) for vote in votes]
