"""Make text leave for good: from its files, their set-aside versions, and every run in the journal."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import takewhile

from memsearch.config import Folders
from memsearch.edits import applying
from memsearch.edits.disk import ChangedError, content_of, discard, replace_file, set_aside_in
from memsearch.edits.journal import Journal, Run
from memsearch.edits.plan import Change, Codec, Outcome, Piece, Plan, Step, decoded_pieces, text_lines
from memsearch.errors import MemsearchError, Problem, cause
from memsearch.parsing.document import is_archive_mark
from memsearch.state.passes import PURGED, may_retell
from memsearch.text.decoding import decode
from memsearch.text.markup import LIST_MARKER, MARK, plain
from memsearch.text.terms import sentences

# The runs whose reasons a model may have written.
_JUDGED_COMMANDS = ("dream", "distill", "review")
_LABEL = re.compile(r"^(?:#+ |[\w -]{1,30}: )")
_TELLING_WEIGHT = 16
_CUT_SHORT = 30


def purge(folders: Folders, plan: Plan, texts: Iterable[str]) -> tuple[Outcome, list[str]]:
    """Apply a plan that removes these texts, keep no record of its content, and scrub them from all earlier runs.

    Also returns the runs that wrote or removed the text, which can no longer be undone.
    The journal goes first: if the process dies, the text is still in its file and can be purged again.
    """
    journal = Journal(folders)
    scrubber = _Scrubber(list(texts), "\n".join(line for change in plan.changes for line in decode(change.after).lines))
    plan.raise_if_refused()
    with applying.writer_lock(folders):
        try:
            spoiled = _scrub_journal(journal, scrubber)
            warnings = _scrub_set_aside([plan, *(run.plan for run in journal.summaries()[0])], scrubber)
            outcome = applying.run(folders, replace(plan, purged=True))
            _scrub_names(journal)
        except OSError as error:
            raise MemsearchError(f"{journal.folder}: cannot scrub the journal: {cause(error)}") from error
        return outcome._replace(warnings=(*outcome.warnings, *warnings)), spoiled


def places_holding(folders: Folders, paths: Iterable[str], texts: list[str]) -> dict[str, str]:
    """Each of these files, of any size, and of memsearch's own, that still holds a sentence of the texts, and where."""
    scrubber, places = _Scrubber(texts, ""), {}
    own = [os.path.join(top, n) for f in (folders.state, folders.cache) for top, _, ns in os.walk(f) for n in ns]
    for group in (paths, own):
        for path in group:
            try:
                data = content_of(path) or b""
            except (OSError, ChangedError):
                places[path] = f"{path} (perhaps: it cannot be read)"
                continue
            lines = data.decode("utf-8", "replace").split("\n") if group is own else decode(data).lines
            # An editor may have wrapped a sentence over several lines.
            if scrubber.tells(" ".join(map(_words, lines))):
                number = next((number for number, line in enumerate(lines, 1) if scrubber.finds(line)), None)
                places[path] = f"{path}:{number}" if number and group is not own else path
        # The journal holds whole files, so it may well have what those still say.
        if places:
            break
    return places


class _Scrubber:
    """Blanks the lines that hold the texts. It goes by sentences, because a merge moves those one by one.

    A short line such as `Status: active` is in many entries, so it goes only where it adjoins a telling sentence.
    """

    def __init__(self, texts: list[str], staying: str) -> None:
        self.texts = texts
        self._telling: set[str] = set()
        self._short: set[str] = set()
        # Each run holds whole files, so most lines come up again and again.
        self.finds = cache(self._finds)
        self._lines = {"", *(_words(line) for text in texts for line in text_lines(text))}
        self._whole = "\n".join(" ".join(map(_words, text_lines(text))) for text in texts)
        staying_lines = dict.fromkeys(staying.split("\n"))
        self._staying = staying_text = "\n".join(map(_words, staying_lines))
        for text in texts:
            clauses = [clause for line in text_lines(text) for clause in _clauses(line)]
            telling = {c for c in clauses if _weight(c) >= _TELLING_WEIGHT and c not in staying_text}
            self._telling |= telling
            if not telling and (own := set(clauses).difference(*map(_clauses, staying_lines))):
                self._short.add(max(sorted(own), key=_weight))

    def _finds(self, line: str) -> bool:
        words = _words(line)
        return self.tells(words) or any(clause in words and clause in _clauses(line) for clause in self._short)

    def tells(self, words: str) -> bool:
        """Whether they hold a telling sentence, or the start of one that a title or a pointer has cut short."""
        cut = (words[max(0, dots.start() - _CUT_SHORT) : dots.start()] for dots in re.finditer("…", words))
        starts = (each for each in cut if _weight(each) >= _TELLING_WEIGHT and each not in self._staying)
        return any(clause in words for clause in self._telling) or any(start in self._whole for start in starts)

    def scrub(self, text: str) -> str:
        lines = text.split("\n")
        for hit in [number for number, line in enumerate(lines) if self.finds(line)]:
            lines[hit] = PURGED
            for direction in (range(hit - 1, -1, -1), range(hit + 1, len(lines))):
                for number in takewhile(lambda number: _words(lines[number]) in self._lines, direction):
                    # The mark above an archived fact names its file, and so may tell what it said.
                    is_own_mark = number < hit and is_archive_mark(lines[number])
                    lines[number] = PURGED if is_own_mark or _words(lines[number]) else lines[number]
        return "\n".join(lines)


def _bare(line: str) -> str:
    return plain(LIST_MARKER.sub("", MARK.sub("", line), count=1))


def _words(line: str) -> str:
    return _bare(line).lower()


def _clauses(line: str) -> list[str]:
    """Its sentences, cut again at semicolons, in the spelling of `_words`."""
    parts = (part for sentence in sentences(_LABEL.sub("", _bare(line))) for part in sentence.lower().split("; "))
    return [clause for part in parts if re.search(r"\w", clause := part.strip(" .!?;:。！？"))]


def _weight(sentence: str) -> int:
    """Digits do not count, so that a date is never telling. Bytes do, so that a few CJK characters are."""
    return len("".join(filter(str.isalpha, sentence)).encode())


def _scrub_journal(journal: Journal, scrubber: _Scrubber) -> list[str]:
    spoiled = []
    discard(journal.staged)
    for run_id in journal.ids():
        run = journal.read(run_id)
        scrubbed = _scrubbed_run(run, scrubber)
        if scrubbed != run:
            journal.save(scrubbed)
        if scrubbed.plan.purged and not run.plan.purged:
            spoiled.append(run_id)
    if removed := content_of(journal.removed_text):
        journal.put(journal.removed_text, scrubber.scrub(removed.decode("utf-8", "replace")).encode())
    return spoiled


def _scrub_set_aside(plans: list[Plan], scrubber: _Scrubber) -> list[Problem]:
    folders = {os.path.dirname(path) for plan in plans for path in plan.paths}
    warnings = []
    for path in (path for folder in sorted(folders) for path in set_aside_in(os.path.realpath(folder))):
        try:
            data = content_of(path) or b""
            [scrubbed] = _scrubbed_pieces(Change(path, (Piece.kept(data),)), scrubber)
            if scrubbed.new != data:
                warnings += replace_file(path, data, scrubbed.new)
        except (OSError, ChangedError) as error:
            reason = cause(error) if isinstance(error, OSError) else error
            warnings.append(Problem("failed", path, f"it may still hold the text: {reason}"))
    return warnings


def _scrub_names(journal: Journal) -> None:
    """A fact's file is named after its text, so a purged run does not name files that are gone."""

    def name(path: str) -> str:
        return path if os.path.lexists(path) else os.path.join(os.path.dirname(path), PURGED)

    for run in (journal.read(each) for each in journal.ids() if journal.read(each, changes=False).plan.purged):
        steps = tuple(step._replace(paths=tuple(map(name, step.paths))) for step in run.plan.steps)
        changes = tuple(replace(change, path=name(change.path)) for change in run.plan.changes)
        journal.save(replace(run, plan=replace(run.plan, steps=steps, changes=changes)))


def _scrubbed_run(run: Run, scrubber: _Scrubber) -> Run:
    plan = run.plan
    changes = tuple(replace(change, pieces=tuple(_scrubbed_pieces(change, scrubber))) for change in plan.changes)
    pairs = (pair for a, b in zip(plan.changes, changes, strict=True) for pair in zip(a.pieces, b.pieces, strict=True))
    touched = {piece.key for piece, scrubbed in pairs if piece.key and piece != scrubbed}

    def may_tell(step: Step) -> bool:
        pieces = (piece for change in plan.changes for piece in change.pieces if piece.key == step.key)
        own = (data.decode(errors="replace") for piece in pieces for data in (piece.old, piece.new))
        is_retold = plan.command in _JUDGED_COMMANDS and may_retell(step.reason, scrubber.texts, own)
        return step.key in touched or scrubber.finds(step.reason) or is_retold

    steps = tuple(step._replace(reason=PURGED) if may_tell(step) else step for step in plan.steps)
    return replace(run, plan=replace(plan, steps=steps, changes=changes, purged=plan.purged or bool(touched)))


def _scrubbed_pieces(change: Change, scrubber: _Scrubber) -> Iterator[Piece]:
    codec = Codec.of(change.before or change.after)

    def scrubbed(data: bytes, lines: list[str]) -> bytes:
        bom = codec.bom if data.startswith(codec.bom) else b""
        return bom + b"".join(
            PURGED.encode(codec.encoding) + codec.ending(raw) if line == PURGED else raw
            for raw, line in zip(codec.lines(data), lines, strict=False)
        )

    for piece, (old, new, key) in zip(change.pieces, decoded_pieces(change, scrubber.scrub), strict=True):
        cleaned = scrubbed(piece.old, old)
        yield Piece(cleaned, scrubbed(piece.new, new) if key else cleaned, key)
