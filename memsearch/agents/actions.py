"""Cues from what an agent does: the file that it edits, the command that it runs, and the error that it meets.

A file or a command is a name, so an entry must name it. Sharing a few words with it is not enough.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from memsearch.agents.hosts import Event
from memsearch.agents.recall import ERROR_BAR, Cue, is_common_word, is_lesson, is_topic, text_cue
from memsearch.paths import is_inside
from memsearch.text.english import STOP_WORDS, word_set
from memsearch.text.words import runs, stem, words, words_of_run

if TYPE_CHECKING:
    from memsearch.search.engine import Hit
    from memsearch.stores.workspace import Workspace

_MOST_CUES = 4
_LONGEST_COMMAND = 2000
_ERROR_LINES, _ERROR_LINE_LENGTH, _OUTPUT_READ = 3, 200, 20_000

# How exactly an entry names a file. Each is enough for the entry to be shown.
_BY_PATH, _BY_NAME, _BY_MODULE = 2.0, 1.8, 1.4
# Any folder may hold a file of such a name, so the name alone does not say which is meant.
_USUAL_FILES = word_set("common helpers index init layout lib main mod models readme route types util utils")
# These only look around, so a lesson matters only if it forbids them.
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
_PACKAGE_VERBS = word_set("add get i install remove require uninstall update upgrade")
# Every project runs these all day, and many a lesson mentions them in passing.
_ROUTINE = word_set("build check dev format install lint run start test")
# These do so many things that a heading which names one says nothing about the command.
_TOOLCHAINS = word_set("bun cargo deno dotnet gh git go gradlew mvn npm pip pnpm uv yarn")
_PATH = r"[\w.+@\[\]/-]+"
_REDIRECTION = r"\d?>>?&? ?[^\s;|&]*"
_QUOTED = r""""[^"]*"|'[^']*'"""
_CAUTION = r"(?i)\b(?:never|not|don't|avoid|instead|fails?|breaks?)\b"
_WARNING = rf"{_CAUTION}|\b(?:always|must|before)\b"
# What stands just before a name, or just after it, when a sentence forbids it or puts another in its place.
_BAN_BEFORE = (
    r"(?i)(?:\b(?:never|not|avoid|instead of|rather than|replaces|prefer \S+ (?:over|to))|n['’]t|❌)[\s*_:]*+"
    r"(?:(?:ever|use|using|run|running|call|do|pass|with|an?|the|bare|plain|raw)[\s*_:]++){0,8}"
    r"(?:(?:`[^`]+`|[\w-]{1,40}+)(?:,? or |, |/| / )){0,12}[`\"']?(?:\./)?$"
    r"|\b(?:never|do not|don't|avoid) (?:(?!forget|without|before|until|unless|instead|use )[\w-]+ ){1,8}`$"
)
_BAN_AFTER = (
    r"(?i)[`\"'*_]* (?:(?:is|are|was|has been) (?:\w+ )?"
    r"(?:forbidden|banned|prohibited|blocked|broken|deprecated|replaced|not allowed)|(?:must|should) (?:never|not) be)"
)
# A rule may name an action in plain words: "before pushing", "never force-push".
_OCCASION = r"\bbefore((?: \w+){1,3})|(?:\bnever|\bavoid|\bdo not|\bdon['’]t) ([\w-]+)"
_OBJECT = r" (?:an?|any|the|this|it|them|your)\b"
_PREFERRED = r"(?i)[`\"'*_]{0,8}[\s,;(—–*-]+(?:not|never|instead of|rather than)[\s*]+`"
_ON_PACKAGES = (
    r"\b(?:add\w*|new|no|zero|pin\w*)\W+(?:\w+\W+){0,2}dep(?:endenc\w+|s)\b|\bdependenc\w+\W+(?:\w+\W+){0,3}pin"
)
_SENTENCE_END = r"[.!?]\s|\n\s*(?:[-*|\n]\s)"
_NEAR = 120
_BANNED = 3.0
_SHORT_ENTRY = 800
_ERROR = r"(?i)error|exception|fail|fatal|panic|denied|refused|not found|no such|cannot|can't|unable|timed out|invalid"


def tool_cues(event: Event, workspace: "Workspace") -> list[Cue]:
    """From the files that a tool is about to edit, or the commands that it is about to run."""
    cues = list(_edit_cues(event.files, workspace))
    for command in sorted(_commands(event.command[:_LONGEST_COMMAND]), key=_only_looks)[:_MOST_CUES]:
        names = [command.program, *command.subcommands, *command.topics, *command.options, *command.operands]
        cues.append(Cue(" ".join(names), partial(_command_strength, command)))
    return cues


def error_cues(event: Event) -> list[Cue]:
    """From a failed command: the first and last lines that read as errors, or of all lines if none does."""
    output = _failed_output(event)[-_OUTPUT_READ:]
    lines = (re.sub(r"\x1b\[[\d;]*m|^Output: ", "", line).strip() for line in output.split("\n"))
    wrapping = r"(?i)</?untrusted_context>|exit code|process (?:group|exited)|wall time"
    said = [line[:_ERROR_LINE_LENGTH] for line in dict.fromkeys(lines) if line and not re.match(wrapping, line)]
    errors = [line for line in said if re.search(_ERROR, line)] or said
    chosen = errors if len(errors) <= _ERROR_LINES else [errors[0], *errors[1 - _ERROR_LINES :]]
    return [
        text_cue(line, ERROR_BAR)
        for line in chosen
        if any(is_topic(w) and not re.search(_ERROR, w) for w in words(line))
    ]


def _failed_output(event: Event) -> str:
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


def _edit_cues(files: Sequence[str], workspace: "Workspace") -> Iterator[Cue]:
    root = workspace.current.root if workspace.current else workspace.folder
    for file in filter(str.isprintable, files[:_MOST_CUES]):
        path = os.path.realpath(os.path.join(workspace.folder, file))
        parts = (os.path.relpath(path, root) if is_inside(path, root) else path).split(os.sep)
        if module := parts[-1].lstrip(".").partition(".")[0]:
            names = [*parts[-2:], "".join(runs(module))]
            yield Cue(" ".join(names), partial(_edit_strength, parts, module))


def _edit_strength(parts: list[str], module: str, hit: "Hit", entries: int) -> float:
    """Among entries that name the file equally well, lessons and the better ranked come first."""
    strength = _how_exactly_named(parts, module, hit)
    return strength and strength + 0.5 * is_lesson(hit) + _tie_breaker(hit)


def _how_exactly_named(parts: list[str], module: str, hit: "Hit") -> float:
    text, name = hit.row.text, parts[-1]
    is_usual = module.lower().strip("_") in _USUAL_FILES and len(parts) > 1
    paths = (found.rstrip(".").split("/") for found in re.findall(_PATH, text.replace("\\", "/")) if name in found)
    named = [[part for part in path if part.strip(".")] for path in paths if path[-1].strip("[]") == name]
    # The entry's path may be longer or shorter than ours, but must not lead to another folder.
    depths = [min(len(path), len(parts)) for path in named if all(map(str.__eq__, path[-2::-1], parts[-2::-1]))]
    if depths:
        return _BY_PATH if max(depths) > 1 or len(parts) == 1 else 0.0 if is_usual else _BY_NAME
    if named or is_usual:
        return 0.0
    if len(words(module)) > 1:
        # `use-chat.ts` holds `useChat`, and `execute_trade.rb` holds `ExecuteTrade`.
        joined = "".join(word for run in runs(module) for word in words_of_run(run)[:1])
        is_named = any(words_of_run(run.replace("-", "_"))[:1] == (joined,) for run in runs(text, joined_by="-"))
        return _BY_MODULE if is_named else 0.0
    # A module of one word could be any word, unless it follows its package.
    is_dotted = len(parts) > 1 and re.search(rf"\b{re.escape(f'{parts[-2]}.{module}')}\b", text)
    return _BY_MODULE if is_dotted else 0.0


class _ShellCommand(NamedTuple):
    program: str
    subcommands: list[str]
    options: list[str]
    operands: list[str]
    """Files without their folders, and packages without their versions."""

    @property
    def verb(self) -> str:
        return self.action.rpartition(" ")[2]

    @property
    def installs(self) -> bool:
        """Whether it adds or removes packages."""
        return self.verb in _PACKAGE_VERBS and bool(self.operands) and self.program != "git"

    @property
    def topics(self) -> list[str]:
        """The words for what it does, as the heading of a lesson would have them."""
        names = [name for name in (self.verb, self.program) if _is_name(name) and name not in _TOOLCHAINS]
        return ["dependencies"] if self.installs else names

    @property
    def action(self) -> str:
        """The program and what it is told to do. `npm run` alone says nothing."""
        return " ".join([self.program, *self.subcommands[: 2 if self.subcommands[:1] == ["run"] else 1]])

    def has_option(self, option: str) -> bool:
        """`-f` is taken for `--force`."""
        return any(own in (option, option[1:3]) or own[1:3] == option for own in self.options)


class _Mention(NamedTuple):
    """A place where an entry names a command, or a part of one."""

    before: str
    arguments: list[str]
    """The rest of the command as the entry gives it."""
    after: str
    is_code: bool

    @property
    def options(self) -> list[str]:
        return [argument.partition("=")[0] for argument in self.arguments if re.match(r"--?\w", argument)]

    @property
    def is_ban(self) -> bool:
        return bool(re.search(_BAN_BEFORE, self.before) or re.match(_BAN_AFTER, self.after))

    @property
    def stands_alone(self) -> bool:
        """Whether it is the whole command: not `npm` in "`npm audit`", nor "make" in "make a copy"."""
        following = re.match(r" ([a-z]+)", self.after)
        return (
            not self.arguments and (not following or following[1] in STOP_WORDS) and not re.match(_OBJECT, self.after)
        )


def _commands(line: str) -> Iterator[_ShellCommand]:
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
            yield _ShellCommand(os.path.basename(program), subcommands, options, operands)


def _operand(argument: str) -> str:
    name = argument.rstrip("/") if argument.startswith("@") else os.path.basename(argument.rstrip("/"))
    return re.split(r"(?<=\w)[@<>=~^]", name)[0]


def _only_looks(command: _ShellCommand) -> bool:
    if command.program == "sed":
        return not any(option.startswith(("-i", "--in-place")) for option in command.options)
    if command.program == "git" and command.subcommands[:1] == ["branch"]:
        return {"-d", "-D", "-m"}.isdisjoint(command.options)
    verbs = command.subcommands or [option.lstrip("-") for option in command.options[:1]]
    return command.program in _LOOKING or not _LOOKING_VERBS.isdisjoint(verbs)


def _command_strength(command: _ShellCommand, hit: "Hit", entries: int) -> float:
    """A ban comes first. Naming the command is not enough, since a list of commands names all and teaches nothing."""
    text = re.sub(r"[ \t]+", " ", hit.row.text)
    mentions = [
        mention
        for mention in _mentions(command.action, text)
        if (mention.is_code or command.subcommands or mention.stands_alone) and not re.match(_PREFERRED, mention.after)
    ]
    if any(m.is_ban and all(map(command.has_option, m.options)) for m in mentions) or _bans_a_part(command, text):
        return _BANNED + _tie_breaker(hit)
    # Any other ban is about options that were not given.
    mentions = [mention for mention in mentions if not mention.is_ban]
    signs = _signs_in_mentions(command, mentions, hit)
    if _only_looks(command):
        return 1 + _tie_breaker(hit) if signs > 2 else 0.0
    signs += _signs_in_subject(command, hit)
    return 1 + signs / 10 + 0.1 * is_lesson(hit) + _tie_breaker(hit) if signs else 0.0


def _signs_in_mentions(command: _ShellCommand, mentions: list[_Mention], hit: "Hit") -> int:
    """How many reasons the best mention gives to think that the entry has something to say about this very command."""
    is_routine, is_central = command.verb in _ROUTINE, command.action in _gist(hit)
    # A script of the project's own is named for a reason.
    is_script = "." in command.program.strip(".")

    def signs(mention: _Mention) -> int:
        given = set(map(_operand, mention.arguments)).intersection(command.operands)
        is_exact = any(map(command.has_option, mention.options)) or any(map(_is_name, given))
        adds_an_option = not all(map(command.has_option, mention.options))
        warns = bool(re.search(_CAUTION if is_routine else _WARNING, mention.before + mention.after))
        teaches = is_lesson(hit) and (is_central or is_exact or adds_an_option or not is_routine)
        reasons = warns + teaches + is_script
        return reasons and reasons + is_exact + adds_an_option

    return max(map(signs, mentions), default=0) if command.program not in ("cp", "mv") else 0


def _signs_in_subject(command: _ShellCommand, hit: "Hit") -> int:
    """Whether it is about what the command does, and how many of the command's files or packages it is about."""
    row, gist = hit.row, _gist(hit).lower()
    is_on_packages = command.installs and bool(re.search(_ON_PACKAGES, gist))
    if not (is_lesson(hit) or re.search(_WARNING, row.text)):
        return is_on_packages
    heading = f"{row.title} {dict(row.fields).get('description', '')}" if row.is_titled else "".join(row.headings[-1:])
    topics = [topic for topic in command.topics if re.search(rf"(?i)(?<![a-z]){re.escape(topic)}s?(?![a-z])", heading)]
    is_on_topic = bool(topics)
    if set(topics) == {command.program} and is_common_word(command.program):
        is_on_topic = any(mention.is_code for mention in _mentions(command.program, row.text))
    is_on_topic |= _is_occasion(command, gist)
    names = [name.lower() for name in command.operands if _is_name(name)]
    if command.installs:
        return is_on_packages + min(2, sum(_holds(row.text.lower(), name) for name in names))
    # A plain word may be anything, unless it is marked as code.
    return is_on_topic + min(2, sum(_holds(gist, f"`{name}`" if name.isalpha() else name) for name in names))


def _is_occasion(command: _ShellCommand, gist: str) -> bool:
    """Whether a rule names the action in plain words, as "before pushing" names `git push`."""
    if not command.subcommands or command.verb in _PACKAGE_VERBS or command.verb not in command.topics:
        return False
    named = {stem(word) for found in re.finditer(_OCCASION, gist) for word in words(found[1] or found[2])}
    verb, options = stem(command.verb), (stem(option.lstrip("-")) for option in command.options)
    return verb in named or (not named.isdisjoint(options) and verb in map(stem, words(gist)))


def _gist(hit: "Hit") -> str:
    """A long entry mentions much in passing, so only its title and its advice say what it is about."""
    row = hit.row
    return row.text if len(row.text) <= _SHORT_ENTRY else f"{row.title}\n{row.advice}"


def _mentions(name: str, text: str) -> Iterator[_Mention]:
    for found in re.finditer(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)", text):
        is_code = text.count("`", 0, found.start()) % 2 == 1
        rest = text[found.end() : found.end() + 2 * _NEAR]
        arguments = re.split(r"[`\n|;&#]" if is_code else r"[^ \w-]| (?!-)", rest, maxsplit=1)[0]
        before = re.split(_SENTENCE_END, text[max(0, found.start() - _NEAR) : found.start()])[-1]
        after = re.split(_SENTENCE_END, rest[len(arguments) :][:_NEAR])[0]
        yield _Mention(" ".join(f"{before}.".split())[:-1], arguments.split(), after, is_code)


def _bans_a_part(command: _ShellCommand, text: str) -> bool:
    """Whether the text forbids the program as a whole, or one of the command's long options."""
    parts = [command.program, *(option for option in command.options if option.startswith("--"))]
    return any(mention.stands_alone and mention.is_ban for part in parts for mention in _mentions(part, text))


def _is_name(text: str) -> bool:
    return any(len(word) > 1 and is_topic(word) and word not in _ROUTINE for word in words(text))


def _holds(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))


def _tie_breaker(hit: "Hit") -> float:
    """A tie-breaker from the search score, too small to decide whether an entry is shown."""
    return 0.09 * hit.evidence.score / (hit.evidence.score + 5)
