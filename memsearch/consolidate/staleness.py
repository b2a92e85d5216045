"""Entries that name a file, folder, script or make target which the code no longer has.

Most references that lead nowhere are fine: they are samples, build output, or paths in another repository. So one is
stale only if git shows its removal, and the entry did not know of that. Code symbols are left out: of those that git
showed removed, fewer than half made their entry wrong.
"""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Literal, NamedTuple

from memsearch.config import Folders
from memsearch.consolidate.snapshot import reread
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside, read_small_file
from memsearch.projects.repository import git, is_ignored
from memsearch.state import StaleNote, file_time, record_stale_notes
from memsearch.stores.library import File
from memsearch.text.credentials import mask
from memsearch.text.dates import find_date
from memsearch.text.decoding import decode
from memsearch.text.markup import CODE_SPAN, LIST_MARKER

ReferenceKind = Literal["path", "make target", "script"]

_WORD = re.compile(r"(?:[\w./+@~$%=\\{}<>-]|\*(?=[./])|(?<=/)\*|(?<=\w):(?=//))+", re.ASCII)
_PATH = re.compile(r"(?!\.?\.?/?$)(?:\.\.?/)*\.?\w[\w./+-]{1,200}", re.ASCII)
_FILE_NAME = re.compile(r"\w\.[A-Za-z]\w{0,9}$|^[A-Z][a-z]+file$")
_COMMAND = re.compile(
    r"(?:^|(?<=[$;&] ))(?:(?P<make>make)|npm run|(?:pnpm|yarn|bun)(?: run)?) (?P<name>[A-Za-z][\w:.-]{0,60})(?![^\s;&])"
)
_SHELLS = frozenset({"", "bash", "console", "powershell", "sh", "shell", "zsh"})

# A record of what happened stays true when the code moves on.
_RECORD_WORDS = (
    r"audits?|changelog|changes|completed|done|findings|fixed|handoff|history|log|migration|plans?|postmortem|progress"
    r"|reports?|resolved|retro|reviews?|roadmap|sessions?|todos?"
)
_RECORD_FILE = re.compile(rf"(?i)(?:^|[/_ -])(?:{_RECORD_WORDS})(?:/|\.\w+$|[_ -]\d)")
_RECORD_HEADING = re.compile(rf"(?i)\b(?:{_RECORD_WORDS})(?:$|\s?[(:–—-]|\s\d)|^\W*(?:completed|done|fixed|resolved)\b")
_TASK = re.compile(r"\W{0,8}(?:\[[ xX]\]|✅|✓|~~)")
_PAST = re.compile(r"(?i)\b(?:was|were|had|[a-z]{2,20}[^e\W]ed)\b")
# The writer knows that it is gone, or wants it gone.
_ABSENCE = re.compile(
    r"(?i)\b(?:(?:remov|delet|renam|replac|migrat|deprecat|retir|supersed)(?:e|ed|ing|al|ion)|moved|dropped|merged into"
    r"|split into|no longer|any ?more|former(?:ly)?|previous(?:ly)?|originally|used to|legacy|old|dead|gone|obsolete"
    r"|unused|stale|instead of|there (?:is|are) no|(?:not|n['’]t) exist"
    r"|(?:never|not|n['’]t) (?:re-?)?(?:create|add|commit))\b"
    r"|\b(?:no|not|was|e\.g\.) \W{0,2}code\b|code ?(?:→|->) ?code"
    r"|删|移除|废弃|重命名|旧|削除|廃止|삭제|제거|entfernt|gelöscht"
    r"|supprim|eliminad|removid|удал"
)
# The path is one of another revision or another machine, as in `git show v1.0:src/fire.py`.
_AT_A_REVISION = r"(?<=[\w^~}]):(?:\./)?"
_READS_HISTORY = re.compile(r"\bgit (?:-\S+ ){0,4}(?:show|log|diff|checkout|restore|blame|cat-file|ls-tree|archive)\b")
_UPSTREAM = re.compile(r"(?i)\bupstream(?:['’]s\b|:? (?:at |in )?\W{0,2}code\b)|\bcode (?:\w+ ){0,2}upstream\b")
# The writer may mean another project or version. That is still worth a look, but has no one right answer.
_ELSEWHERE = re.compile(
    r"(?i)\b(?:upstream|forks?|forked|vendored|theirs?|(?:port|copi|adapt|taken?)(?:ed)? from|original|repo|repository"
    r"|branch|tag|commit|revision|release|version|v\d+(?:\.\d+)*|(?=[a-f]*\d)[0-9a-f]{7,40})\b|\w['’]s code\b"
    r"|上游|上流|分支|仓库"
)

# Bounds the work in a very large repository.
_MOST_COMMITS = "--max-count=3000"
_MOST_RENAMES = 5
_BLAME_FIELDS = (r"(?m)^([0-9a-f]{40,64}) ", r"(?m)^committer-time (\d+)", r"(?m)^\t(.*)")
_COMMIT_FORMAT = "--format=%x01%H %ct %cs"


class CodeReference(NamedTuple):
    entry: ParsedEntry
    line: int
    kind: ReferenceKind
    written: str
    """As it stands in the line, such as `src/kiln.py` or `make glaze`."""
    name: str
    may_be_elsewhere: bool


class Commit(NamedTuple):
    hash: str
    time: int
    day: str = ""


class Removal(NamedTuple):
    commit: Commit
    now_at: str | None = None
    """Where a renamed file or folder is today, from the root."""


class StaleReference(NamedTuple):
    file: File
    reference: CodeReference
    removal: Removal
    correction: str | None
    """What to write in its place."""

    @property
    def message(self) -> str:
        commit, now_at = self.removal
        what_happened = f"was renamed to {now_at}" if now_at else "was removed"
        return f"{self.reference.written} {what_happened} in {commit.hash[:7]} ({commit.day})"


def stale_references(files: Iterable[File]) -> list[StaleReference]:
    by_root = defaultdict[str, dict[str, File]](dict)
    for file in files:
        if (project := file.source.project) and not project.unplaced:
            by_root[project.root].setdefault(file.source.path, file)
    return [found for root, own in by_root.items() for found in _stale_in(_GitHistory(root), own.values())]


def record_stale(folders: Folders, files: Sequence[File]) -> int:
    """Check the files, and save notes for `stale_notes`. Returns how many entries have one."""
    by_entry = defaultdict[str, list[StaleReference]](list)
    for each in stale_references(files):
        by_entry[each.reference.entry.id].append(each)
    notes = []
    for entry_id, (first, *others) in by_entry.items():
        path, more = first.file.source.path, f", and {len(others)} more" if others else ""
        is_whole_file = first.reference.entry.shape in ("fact", "header")
        notes.append(StaleNote(entry_id, path, mask(first.message) + more, file_time(path) if is_whole_file else None))
    record_stale_notes(folders, notes, {file.source.path for file in files})
    return len(notes)


def _references(file: File) -> Iterator[CodeReference]:
    source, document = file
    if source.shelved or source.is_session_file or document.generated:
        return
    if _RECORD_FILE.search(source.relative) or find_date(os.path.basename(source.relative)):
        return
    for entry in document.entries:
        headings = (*entry.headings[-2:], *([entry.title] if entry.has_title and entry.shape != "fact" else []))
        if not (entry.retired or any(map(_is_about_the_past, headings))):
            yield from _in_entry(entry, document.text.lines)


def _is_about_the_past(heading: str) -> bool:
    return bool(_RECORD_HEADING.search(heading) or _ABSENCE.search(heading))


def _in_entry(entry: ParsedEntry, lines: list[str]) -> Iterator[CodeReference]:
    languages = {n: block.language.lower() for block in entry.code_blocks for n in range(block.start, block.end)}
    is_in_the_past = False
    about = (*entry.headings[-2:], entry.title if entry.has_title else "")
    for number in range(entry.line - 1, entry.end_line):
        line = lines[number][:2000]
        if number in languages:
            found = _in_code(line.strip(), bare_names=False) if languages[number] in _SHELLS else ()
        else:
            if line.startswith("#"):
                is_in_the_past = _is_about_the_past(line.lstrip("# "))
            found = _in_prose(line)
        for kind, written, name in () if is_in_the_past else dict.fromkeys(found):
            statement = _statement(lines, number, entry)
            words = _with_code_blanked(statement)
            is_at_a_revision = re.search(_AT_A_REVISION + re.escape(written), line)
            is_of_history = is_at_a_revision or _READS_HISTORY.search(line) or _UPSTREAM.search(words)
            # A line that is not in the body is in a comment or in front matter.
            if written in entry.body and not (is_of_history or _is_past(entry, written, statement, words)):
                may_be_elsewhere = "://" in statement or any(map(_ELSEWHERE.search, (words, *about)))
                yield CodeReference(entry, number + 1, kind, written, name, may_be_elsewhere)


def _in_prose(line: str) -> Iterator[tuple[ReferenceKind, str, str]]:
    for span in CODE_SPAN.finditer(line):
        yield from _in_code(span[2].strip(), bare_names=True)
    # Outside code, `and/or` and `Node.js` are words, so a path needs both a folder and an extension.
    paths = _paths(CODE_SPAN.sub(" ", line)) if "/" in line else ()
    yield from (("path", path, path) for path in paths if "/" in path and _FILE_NAME.search(path))


def _in_code(code: str, *, bare_names: bool) -> Iterator[tuple[ReferenceKind, str, str]]:
    for command in _COMMAND.finditer(code):
        yield "make target" if command["make"] else "script", command[0], command["name"]
    for path in _paths(code):
        if "/" in path or (bare_names and _FILE_NAME.search(path)):
            yield "path", path, path


def _paths(text: str) -> Iterator[str]:
    """A word with a wildcard, a variable or a scheme is no path in this repository."""
    return filter(_PATH.fullmatch, (word.rstrip(".") for word in _WORD.findall(text)))


def _statement(lines: list[str], number: int, entry: ParsedEntry) -> str:
    """The line, with the neighbours into which its sentence may have wrapped."""

    def continues(later: int) -> bool:
        is_inside = entry.line <= later < entry.end_line and lines[later].strip() and lines[later - 1].strip()
        return bool(is_inside) and not (LIST_MARKER.match(lines[later]) or lines[later].startswith(("|", "**")))

    return " ".join(line[:2000] for line in lines[number - continues(number) : number + 1 + continues(number + 1)])


def _with_code_blanked(statement: str) -> str:
    """With the word "code" in place of each code span and path."""
    blanked = _WORD.sub(lambda word: "code" if "/" in word[0] else word[0], CODE_SPAN.sub("code", statement))
    return " ".join(blanked.split())


def _is_past(entry: ParsedEntry, written: str, statement: str, words: str) -> bool:
    if _TASK.match(statement) or _TASK.match(entry.body) or _ABSENCE.search(words):
        return True
    if entry.shape == "section" and entry.advice:
        # The rest of a lesson tells how it was learned.
        return written not in entry.advice
    return bool((find_date(words) or (entry.date and entry.shape != "fact")) and _PAST.search(words))


def _make_targets(text: str) -> set[str]:
    return {name for rule in re.findall(r"(?m)^(\w[^\n:=#]{0,200}|%):(?!=)", text) for name in rule.split()}


def _package_scripts(text: str) -> set[str]:
    try:
        return set(json.loads(text)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return set()


# For each kind of command, the files that define it and how to find its names in one.
_RUNNERS = {"make target": (("*[Mm]akefile", "*.mk"), _make_targets), "script": (("*package.json",), _package_scripts)}


class _GitHistory:
    """What git says about one checkout: what it still has, when something left it, and when a line was written.

    Each question is put to git once, and only when it is needed. Where git fails, nothing was removed.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.removal_of_command = cache(self._removal_of_command)
        self._renames_in, self.blame = cache(self._renames), cache(self._blame)

    @cached_property
    def is_complete(self) -> bool:
        return git(self.root, "rev-parse", "--is-shallow-repository").text == "false" and bool(self._files)

    def removal_of_path(self, path: str) -> Removal | None:
        """`path` may be the end of a longer one. None if the checkout has any such path, or never had one."""
        path = path.rstrip("/")
        if self._matches(self._present, path) or os.path.lexists(os.path.join(self.root, path)):
            return None
        removed = self._matches(self._removed_by_name, path)
        if not removed or any(is_ignored(self.root, old) for old in (path, f"{path}/", removed[0])):
            return None
        return Removal(self._removed[removed[0]], self._moved_to(removed[0]) if len(removed) == 1 else None)

    def was_written_before(self, path: str, line: str, removal: Commit) -> bool:
        """A line that is not committed yet is newer than every commit."""
        written = self.blame(path).get(line.strip())
        if written is None or written.hash == removal.hash:
            return False
        if written.time != removal.time:
            return written.time < removal.time
        return git(self.root, "merge-base", "--is-ancestor", written.hash, removal.hash).ok

    @cached_property
    def _files(self) -> list[str]:
        listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
        return list(filter(None, os.fsdecode(listed).split("\0")))

    @cached_property
    def _present(self) -> dict[str, list[str]]:
        return _by_name(dict.fromkeys(path for file in self._files for path in _with_folders(file)))

    @cached_property
    def _removed(self) -> dict[str, Commit]:
        """Each file that was ever deleted, and each folder above it, with the latest such commit. Latest first."""
        removed: dict[str, Commit] = {}
        for commit, files in self._log("--diff-filter=D", _MOST_COMMITS, "HEAD", "--"):
            for file in files:
                for path in _with_folders(file):
                    removed.setdefault(path, commit)
        return removed

    @cached_property
    def _removed_by_name(self) -> dict[str, list[str]]:
        return _by_name(self._removed)

    @staticmethod
    def _matches(by_name: dict[str, list[str]], path: str) -> list[str]:
        return [whole for whole in by_name.get(posixpath.basename(path), ()) if f"/{whole}".endswith(f"/{path}")]

    def _log(self, *arguments: str) -> Iterator[tuple[Commit, list[str]]]:
        output = git(self.root, "log", "-z", "--name-only", "--no-renames", "--relative", _COMMIT_FORMAT, *arguments)
        for record in os.fsdecode(output.stdout).split("\x01")[1:] if output.ok else ():
            if header := re.match(r"(\w+) (\d+) (\S{10})[\0\n]*", record):
                files = record[header.end() :].split("\0")
                yield Commit(header[1], int(header[2]), header[3]), list(filter(None, files))

    def _moved_to(self, path: str) -> str | None:
        for _ in range(_MOST_RENAMES):
            renames = self._renames_in(self._removed[path])
            inside = {old.removeprefix(path): new for old, new in renames.items() if old.startswith(f"{path}/")}
            # A folder has moved if all that left it went to one place, under the same names.
            folders = {new.removesuffix(rest) if new.endswith(rest) else "" for rest, new in inside.items()}
            path = renames.get(path) or (folders.pop() if len(folders) == 1 else "")
            if path and os.path.exists(os.path.join(self.root, path)):
                return path
            if path not in self._removed:
                break
        return None

    def _renames(self, commit: Commit) -> dict[str, str]:
        options = ("-z", "-r", "-M", "--relative", "--no-commit-id", "--name-status", "--diff-filter=R")
        words = os.fsdecode(git(self.root, "diff-tree", *options, commit.hash).stdout).split("\0")
        return dict(zip(words[1::3], words[2::3], strict=False))

    def _removal_of_command(self, kind: str, name: str) -> Removal | None:
        patterns, names_in = _RUNNERS[kind]
        for file in (file for file in self._files if any(fnmatchcase(file, pattern) for pattern in patterns)):
            text = read_small_file(os.path.join(self.root, file))
            # A dependency of that name can be run the same way, and so can a pattern rule.
            if f'"{name}"' in text or any(fnmatchcase(name, n.replace("%", "*")) for n in names_in(text)):
                return None
        for commit, files in self._log(f"-S{name}", "--max-count=5", "HEAD", "--", *patterns):
            for file in files:
                before = git(self.root, "cat-file", "blob", f"{commit.hash}^:./{file}").stdout
                if name in names_in("\n".join(decode(before).lines)):
                    return Removal(commit)
        return None

    def _blame(self, path: str) -> dict[str, Commit]:
        """The latest commit that wrote each line, by the line's text, since the file may have changed since."""
        report = git(self.root, "blame", "--line-porcelain", "-w", "HEAD", "--", path).stdout.decode(errors="replace")
        hashes, times, lines = (re.findall(pattern, report) for pattern in _BLAME_FIELDS)
        blamed = sorted(zip(map(int, times), hashes, lines, strict=False), key=lambda each: each[0])
        return {line.strip().removeprefix("\ufeff"): Commit(commit, time) for time, commit, line in blamed}


def _stale_in(history: _GitHistory, files: Iterable[File]) -> Iterator[StaleReference]:
    # A run may have edited the files since they were parsed. Only those that name code are worth parsing again.
    for file in reread(file for file in files if any(_references(file)) and history.is_complete):
        for reference in _references(file):
            if reference.kind == "path":
                removal, correction = _removal_of_path(history, file, reference.name)
            else:
                removal, correction = history.removal_of_command(reference.kind, reference.name), None
            if removal and _is_older(history, file, reference, removal):
                yield StaleReference(file, reference, removal, None if reference.may_be_elsewhere else correction)


def _removal_of_path(history: _GitHistory, file: File, written: str) -> tuple[Removal | None, str | None]:
    """Also the new path, spelt as the old one was: from the memory file, from the root, or as a bare name."""
    folder = os.path.dirname(file.source.path)
    beside = os.path.normpath(os.path.join(folder, written))
    is_relative = written.startswith("../")
    if os.path.lexists(beside) or (is_relative and not is_inside(beside, history.root)):
        return None, None
    path = os.path.relpath(beside, history.root).replace(os.sep, "/") if is_relative else posixpath.normpath(written)
    removal = history.removal_of_path(path)
    if removal is None or removal.now_at is None:
        return removal, None
    if is_relative:
        new = os.path.relpath(os.path.join(history.root, removal.now_at), folder).replace(os.sep, "/")
    else:
        new = "./" * written.startswith("./") + removal.now_at if "/" in written else posixpath.basename(removal.now_at)
    return removal, new + "/" * written.endswith("/")


def _is_older(history: _GitHistory, file: File, reference: CodeReference, removal: Removal) -> bool:
    path = file.source.path
    if is_inside(path, history.root) and history.blame(path):
        return history.was_written_before(path, file.document.text.lines[reference.line - 1], removal.commit)
    # Memory outside git has only its dates, and `_references` has already looked at its wording.
    return reference.entry.date is None or reference.entry.date <= removal.commit.day


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    return by_name
