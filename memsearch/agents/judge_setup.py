"""What `memsearch setup judge` and the cron line need to know. The caller writes the files."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from memsearch.config import AGENT_JUDGES, Config, Folders, find_program, is_url, judge_config
from memsearch.consolidate.judge import JudgeError, judge_for
from memsearch.errors import MemsearchError

Table = dict[str, Any]
_OF_ONE_JUDGE = ("use", "model", "arguments", "key_variable", "key_file", "sheet")


class CheckResult(NamedTuple):
    name: str
    mistakes: tuple[str, ...]

    def __str__(self) -> str:
        if self.mistakes:
            return (
                f"{self.name} failed the check, so all that it finds will wait for review: {'; '.join(self.mistakes)}"
            )
        return f"{self.name} passed the check on built-in sheets"


class CronNeeds(NamedTuple):
    folders: tuple[str, ...] = ()
    """To put on PATH."""
    warnings: tuple[str, ...] = ()


def judge_table(present: Table, words: Sequence[str] = (), **options: str | None) -> Table:
    """The config's `[judge]` table with this judge in it. `options` are settings such as `model`.

    `words` are an agent's name, a URL or a command. With none, the present judge stays, or the first agent on PATH
    is taken.
    """
    if not words and "use" not in present:
        words = [name for name in AGENT_JUDGES if find_program(name)][:1]
        if not words:
            raise MemsearchError(f"none of {', '.join(AGENT_JUDGES)} is on PATH; name a URL or a command as the judge")
    use = _use(words) if words else present["use"]
    kept = {key: value for key, value in present.items() if use == present.get("use") or key not in _OF_ONE_JUDGE}
    return {"use": use} | kept | {key: value for key, value in options.items() if value}


def try_out(folders: Folders, table: Table) -> CheckResult:
    """Set the check, even if this judge has taken it before. One that cannot be reached is an error."""
    try:
        judge = judge_for(judge_config(table, folders), folders)
    except ValueError as error:
        raise MemsearchError(str(error)) from error
    try:
        return CheckResult(judge.name, tuple(judge.mistakes(afresh=True)))
    except JudgeError as error:
        raise MemsearchError(f"the judge {judge.name} {error}") from error


def cron_needs(config: Config) -> CronNeeds:
    """A key is never among them, since other users can read a command line."""
    if config.judge is None:
        return CronNeeds()
    program = judge_for(config.judge, config.folders).program
    found = find_program(program) if program else None
    warnings = [f"the judge {program} is not on PATH"] if program and not found else []
    if config.judge.key_variable and not config.judge.key_file:
        warnings.append(
            f"cron will not have ${config.judge.key_variable}; put the key in a file, and set judge.key_file"
        )
    paths = filter(None, (found, _interpreter(found) if found else None))
    return CronNeeds(tuple(dict.fromkeys(os.path.dirname(os.path.abspath(path)) for path in paths)), tuple(warnings))


def _use(words: Sequence[str]) -> str | list[str]:
    if len(words) == 1 and (words[0] in AGENT_JUDGES or is_url(words[0])):
        return words[0]
    # The command will run in the config's folder, and the user named its files from this one.
    program, *arguments = words
    return [
        os.path.abspath(program) if os.path.dirname(program) and os.path.isfile(program) else program,
        *(os.path.abspath(word) if os.path.isfile(word) else word for word in arguments),
    ]


def _interpreter(script: str) -> str | None:
    """What a first line such as `#!/usr/bin/env node` will look for on PATH."""
    try:
        with open(script, "rb") as file:
            first, *rest = os.fsdecode(file.readline(200)).split() or [""]
    except OSError:
        return None
    names = (word for word in rest if not word.startswith("-"))
    return find_program(next(names, "")) if first.startswith("#!") and first.endswith("/env") else None
