"""The files, folders, scripts and make targets that a memory file names as if they exist today.

Code symbols are left out: of those that git showed removed, fewer than half made their entry wrong.
"""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memsearch.library import File
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.dates import find_date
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


class Reference(NamedTuple):
    entry: ParsedEntry
    line: int
    kind: ReferenceKind
    written: str
    """As it stands in the line, such as `src/kiln.py` or `make glaze`."""
    name: str


def references(file: File) -> Iterator[Reference]:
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


def _in_entry(entry: ParsedEntry, lines: list[str]) -> Iterator[Reference]:
    languages = {n: block.language.lower() for block in entry.code_blocks for n in range(block.start, block.end)}
    is_in_the_past = False
    for number in range(entry.line - 1, entry.end_line):
        line = lines[number][:2000]
        if number in languages:
            found = _in_code(line.strip(), bare_names=False) if languages[number] in _SHELLS else ()
        else:
            if line.startswith("#"):
                is_in_the_past = _is_about_the_past(line.lstrip("# "))
            found = _in_prose(line)
        for kind, written, name in () if is_in_the_past else dict.fromkeys(found):
            # A line that is not in the body is in a comment or in front matter.
            if written in entry.body and not _is_history(entry, written, _statement(lines, number, entry)):
                yield Reference(entry, number + 1, kind, written, name)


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


def _is_history(entry: ParsedEntry, written: str, statement: str) -> bool:
    words = " ".join(
        _WORD.sub(lambda word: "code" if "/" in word[0] else word[0], CODE_SPAN.sub("code", statement)).split()
    )
    if _TASK.match(statement) or _TASK.match(entry.body) or _ABSENCE.search(words):
        return True
    if entry.shape == "section" and entry.advice:
        # The rest of a lesson tells how it was learned.
        return written not in entry.advice
    return bool((find_date(words) or (entry.date and entry.shape != "fact")) and _PAST.search(words))
