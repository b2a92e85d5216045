"""Cues from what an agent does: the file that it edits, the command that it runs, and the error that it meets.

A file or a command is a name, so an entry must name it. Sharing a few words with it is not enough.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import filterfalse, islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from memsearch.agents.events import Event
from memsearch.agents.recall import ERROR_BAR, Cue, is_lesson, is_topic, text_cue
from memsearch.paths import is_inside
from memsearch.text.english import SOFTWARE_WORDS, word_set
from memsearch.text.words import runs, stem, words, words_of_run

if TYPE_CHECKING:
    from memsearch.search.engine import Hit
    from memsearch.workspace import Workspace

_MOST_CUES = 4
_LONGEST_COMMAND = 2000
_ERROR_LINES, _ERROR_LINE_LENGTH, _OUTPUT_READ = 3, 200, 20_000

# How exactly an entry names a file. Each is enough for the entry to be shown.
_BY_PATH, _BY_NAME, _BY_MODULE, _BY_SUBJECT = 2.0, 1.8, 1.4, 1.0
# Any folder may hold a file of such a name, so the name alone does not say which is meant.
_USUAL_FILES = word_set("common helpers index init layout lib main mod models readme route types util utils")
# These only look around, so there is nothing to get wrong.
_LOOKING = word_set("""
    awk cat cd cut date df diff dir du echo file find grep head less ls mkdir nl printf pwd rg sleep sort stat tail test
    touch tr tree true type uniq wc which
""")
_LOOKING_VERBS = word_set(
    "blame diff grep help images info list log logs ls ls-files ps rev-parse show status version view"
)
# These run the program that follows them.
_RUNNERS = (
    r"(?:\w+=\S*|sudo|time|env|nohup|timeout \S+|npx|bunx|uvx|(?:uv|poetry|pipenv|pdm) run|(?:bundle|pnpm|npm) exec"
    r"|python[\d.]*(?: -m)?|node|(?:ba)?sh)"
)
_PACKAGE_VERBS = word_set("add get i install remove require uninstall")
_REDIRECTION = r"\d?>>?&? ?[^\s;|&]*"
_QUOTED = r""""[^"]*"|'[^']*'"""
_WARNING = r"(?i)\b(?:never|do not|don't|avoid|always|must|instead|before|fails?|breaks?)\b"
_ERROR = r"(?i)error|exception|fail|fatal|panic|denied|refused|not found|no such|cannot|can't|unable|timed out|invalid"


def edit_cues(files: Sequence[str], workspace: "Workspace") -> Iterator[Cue]:
    root = workspace.current.root if workspace.current else workspace.folder
    for file in filter(str.isprintable, files[:_MOST_CUES]):
        path = os.path.realpath(os.path.join(workspace.folder, file))
        parts = (os.path.relpath(path, root) if is_inside(path, root) else path).split(os.sep)
        if module := parts[-1].lstrip(".").partition(".")[0]:
            names = [*parts[-2:], "".join(runs(module))]
            yield Cue(" ".join(names), partial(_edit_strength, parts, module))


def _edit_strength(parts: list[str], module: str, hit: "Hit", entries: int) -> float:
    """By how exactly the entry names the file. Among equals, lessons and the better ranked come first."""
    strength = _naming(parts, module, hit)
    return strength and strength + 0.5 * is_lesson(hit) + _rank(hit)


def _naming(parts: list[str], module: str, hit: "Hit") -> float:
    text, name = hit.row.text, parts[-1]
    module_words = words(module)
    is_usual = module.lower().strip("_") in _USUAL_FILES and len(parts) > 1
    paths = (
        path.rstrip(".").split("/") for path in re.findall(r"[\w.+@\[\]/-]+", text.replace("\\", "/")) if name in path
    )
    named = [[part for part in path if part.strip(".")] for path in paths if path[-1].strip("[]") == name]
    # The entry's path may be longer or shorter than ours, but must not lead to another folder.
    depths = [min(len(path), len(parts)) for path in named if all(map(str.__eq__, path[-2::-1], parts[-2::-1]))]
    if depths:
        return _BY_PATH if max(depths) > 1 or len(parts) == 1 else 0.0 if is_usual else _BY_NAME
    if named or is_usual:
        return 0.0
    if len(module_words) > 1:
        # `use-chat.ts` holds `useChat`, and `execute_trade.rb` holds `ExecuteTrade`.
        joined = "".join(word for run in runs(module) for word in words_of_run(run)[:1])
        is_named = any(words_of_run(run.replace("-", "_"))[:1] == (joined,) for run in runs(text, joined_by="-"))
        return _BY_MODULE if is_named else 0.0
    # A module of one word is named in code, or is the subject of a lesson.
    word = module.lower()
    dotted = f"{parts[-2]}.{module}" if len(parts) > 1 else None
    if dotted and re.search(rf"\b{re.escape(dotted)}\b", text):
        return _BY_MODULE
    heading = hit.row.title if text.startswith(("#", "---")) else ""
    is_subject = is_lesson(hit) and (word in words(heading) or f"`{module}`" in text)
    return _BY_SUBJECT if is_subject and _is_name(word) else 0.0


class _Command(NamedTuple):
    program: str
    subcommands: list[str]
    options: list[str]
    operands: list[str]
    """Files by their names alone, and packages less their versions."""

    @property
    def topic(self) -> str:
        """The word for what it does, as the title of a lesson would have it."""
        verb = self.subcommands[0] if self.subcommands else self.program
        return "dependencies" if verb in _PACKAGE_VERBS and self.operands and self.program != "git" else verb


def command_cues(line: str) -> Iterator[Cue]:
    for command in islice(filterfalse(_only_looks, _commands(line[:_LONGEST_COMMAND])), _MOST_CUES):
        names = [command.program, *command.subcommands, command.topic, *command.options, *command.operands]
        yield Cue(" ".join(names), partial(_command_strength, command))


def _commands(line: str) -> Iterator[_Command]:
    """Read loosely, since it is only searched for. A message in quotes and a here-document are left out."""
    line = line.replace("\\\n", " ").partition("<<")[0]
    line = re.sub(_QUOTED, lambda quoted: "" if " " in quoted[0] else re.sub("[;|&()<>].*", "", quoted[0][1:-1]), line)
    for piece in re.split(r"[;|&\n()]+", re.sub(_REDIRECTION, "", line)):
        program, *rest = re.sub(rf"^(?:{_RUNNERS} (?!-))*", "", " ".join(piece.split())).split() or [""]
        subcommands = list(takewhile(re.compile(r"[a-z][a-zA-Z:-]*").fullmatch, rest[:2]))
        if subcommands and subcommands[0] in _PACKAGE_VERBS:
            del subcommands[1:]
        arguments = [argument for argument in rest[len(subcommands) :] if runs(argument)]
        options = [argument.partition("=")[0] for argument in arguments if argument.startswith("-")]
        operands = [_operand(argument) for argument in arguments if not argument.startswith("-")]
        if runs(program):
            yield _Command(os.path.basename(program), subcommands, options, operands)


def _operand(argument: str) -> str:
    name = argument.rstrip("/") if argument.startswith("@") else os.path.basename(argument.rstrip("/"))
    return re.split(r"(?<=\w)[@<>=~^]", name)[0]


def _only_looks(command: _Command) -> bool:
    if command.program == "sed":
        return not any(option.startswith(("-i", "--in-place")) for option in command.options)
    if command.program == "git" and command.subcommands[:1] == ["branch"]:
        return {"-d", "-D", "-m"}.isdisjoint(command.options)
    verbs = command.subcommands or [option.lstrip("-") for option in command.options[:1]]
    return command.program in _LOOKING or not _LOOKING_VERBS.isdisjoint(verbs)


def _command_strength(command: _Command, hit: "Hit", entries: int) -> float:
    """A list of commands names them all and teaches nothing. So an entry needs two signs, or one and advice."""
    text, title = " ".join(hit.row.text.split()), set(map(stem, words(hit.row.title)))
    # `npm run` alone says nothing.
    action = [command.program, *command.subcommands[: 2 if command.subcommands[:1] == ["run"] else 1]]
    is_named = _holds(text, " ".join(action)) and command.program not in ("cp", "mv")
    operands = sum(_holds(text.lower(), operand.lower()) for operand in command.operands if _is_name(operand))
    signs = (
        is_named,
        (is_named or command.topic != command.program)
        and _is_name(command.topic)
        and title.issuperset(map(stem, words(command.topic))),
        min(operands, 2),
        # A script of the project's own is named for a reason.
        is_named and "." in command.program.strip("."),
        is_named and any(_holds(text, option) for option in command.options),
    )
    teaches = is_lesson(hit) or bool(re.search(_WARNING, text))
    return (sum(signs) + teaches) / 2 + 0.1 * is_lesson(hit) + _rank(hit)


def _is_name(text: str) -> bool:
    """Whether it is more than a word that any note on software may hold."""
    found = [word for word in words(text) if len(word) > 1]
    is_general = (not is_topic(word) or stem(word) in SOFTWARE_WORDS or word in SOFTWARE_WORDS for word in found)
    return not all(is_general)


def _holds(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))


def _rank(hit: "Hit") -> float:
    """Too small to lift an entry over the bar. It keeps the ranking's order among equals."""
    return 0.09 * hit.evidence.score / (hit.evidence.score + 5)


def error_of(event: Event) -> str:
    """What a failed command printed, or "" if it did not fail."""
    if not event.command or event.error:
        return event.error if event.command else ""
    output = event.output[-_OUTPUT_READ:]
    if stated := re.findall(r"(?im)^(?:exit code:?|process exited with code) (-?\d+)$", output):
        return output if stated[-1] != "0" else ""
    from memsearch.agents.transcript import exit_code

    code = exit_code(event.transcript, event.call_id) if event.call_id else None
    # Gemini CLI states every exit code but 0.
    has_failed = code if code is not None else "Process Group PGID" not in output and re.search(_ERROR, output)
    return output if has_failed else ""


def error_cues(output: str) -> list[Cue]:
    """The last lines that read as errors, or else the last lines."""
    lines = (re.sub(r"\x1b\[[\d;]*m|^Output: ", "", line).strip() for line in output[-_OUTPUT_READ:].split("\n"))
    wrapping = r"(?i)</?untrusted_context>|exit code|process (?:group|exited)|wall time"
    said = [line[:_ERROR_LINE_LENGTH] for line in dict.fromkeys(lines) if line and not re.match(wrapping, line)]
    errors = [line for line in said if re.search(_ERROR, line)] or said
    chosen = errors if len(errors) <= _ERROR_LINES else [errors[0], *errors[1 - _ERROR_LINES :]]
    return [
        text_cue(line, ERROR_BAR)
        for line in chosen
        if any(is_topic(w) and not re.search(_ERROR, w) for w in words(line))
    ]
