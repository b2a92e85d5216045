"""The nightly run: its line in the user's crontab, and catching up on a night that cron missed."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from memsearch.agents.launch import program, start_in_background, steering_environment
from memsearch.config import Folders, find_program, home_folder, make_private_folder
from memsearch.errors import MemsearchError, cause
from memsearch.state.passes import LastDream, Schedule
from memsearch.text.dates import read_time

_NIGHTLY = "17 3 * * *"
_EVERY_DAY = re.compile(r"(?P<minute>[0-5]?\d)\s+(?P<hour>[01]?\d|2[0-3])(\s+\*){3}\s|@daily|@midnight")
_TAG = "# added by memsearch setup cron"
_OWN_LINE = re.compile(rf"^[ \t]*(?P<when>@\w+|[\d*]\S*(?:[ \t]+\S+){{4}})[ \t].*{_TAG}[ \t\r]*(?:\n|\Z)", re.M)
# Vixie cron and its heirs cut or refuse a command past this length.
_LONGEST_COMMAND = 998
_NO_CRONTAB_YET = re.compile(r"(?i)no crontab|can't open .{0,300}no such file")
_WAIT_SECONDS = 60
_HOOK_WAIT_SECONDS = 1


def catch_up(folders: Folders) -> None:
    """Start the nightly run in the background, if the user asked for one and none has worked since it was due.

    One that failed is tried once more, since cron lacks what a session has: on macOS, the judge's login.
    """
    schedule = Schedule.read(folders)
    if not schedule.installed or (due := _last_due()) is None:
        return
    last = LastDream.read(folders)
    worked = None if any(problem.code == "judge" for problem in last.problems) else last.last_success
    times = map(read_time, (schedule.installed, schedule.caught_up, worked))
    if any(time and time >= due for time in times):
        return
    with Schedule.update(folders) as schedule:
        schedule.caught_up = datetime.now(UTC).isoformat(timespec="seconds")
    # dream edits the repository that it starts in, even a stranger's.
    start_in_background(["dream", "--nightly"], home_folder())


@contextmanager
def nightly_lock(folders: Folders) -> Iterator[bool]:
    """Gives False at once if another nightly run is under way. The system frees the lock of one that was killed."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            make_private_folder(folders.state)
            lock = held.enter_context(FileLock(os.path.join(folders.state, "nightly.lock"), timeout=0, mode=0o600))
        except Timeout:
            lock = None
        except OSError as error:
            raise MemsearchError(f"{folders.state}: {cause(error)}") from error
        yield lock is not None


def has_cron() -> bool:
    return find_program("crontab") is not None


def own_line(table: str) -> str:
    found = _OWN_LINE.search(table)
    return found[0].strip() if found else ""


def without_dream(table: str) -> str:
    return _OWN_LINE.sub("", table)


def with_dream(table: str, judge_folders: Sequence[str] = ()) -> str:
    """The table with one line of ours. An earlier one keeps its place, and the time that the user gave it."""
    command = _command(judge_folders)
    if earlier := _OWN_LINE.search(table):
        return f"{table[: earlier.start()]}{earlier['when']} {command}\n{without_dream(table[earlier.end() :])}"
    gap = "\n" if table and not table.endswith("\n") else ""
    return f"{table}{gap}{_NIGHTLY} {command}\n"


def crontab(table: str | None = None, seconds: int = _WAIT_SECONDS) -> str:
    """Read the user's table, or replace it with `table`.

    Only a plain "there is none" counts as empty: after any other failure, a write would wipe the user's lines.
    """
    words, english = [find_program("crontab") or "", "-l" if table is None else "-"], os.environ | {"LC_ALL": "C"}
    try:
        done = subprocess.run(words, input=os.fsencode(table or ""), capture_output=True, env=english, timeout=seconds)
    except OSError as error:
        raise MemsearchError(f"cannot run crontab: {cause(error)}") from error
    except subprocess.TimeoutExpired as error:
        raise MemsearchError(f"`crontab {words[1]}` did not finish in {seconds} s") from error
    reason = os.fsdecode(done.stderr).strip() or f"exit status {done.returncode}"
    if done.returncode and not (table is None and not done.stdout and _NO_CRONTAB_YET.search(reason)):
        raise MemsearchError(f"`{' '.join(words)}` failed, so the crontab was left as it is: {reason}")
    return os.fsdecode(done.stdout)


def _command(judge_folders: Sequence[str]) -> str:
    git = find_program("git")
    folders = [os.path.dirname(git)] if git else []
    path = ":".join(dict.fromkeys([*judge_folders, *folders, "/usr/bin", "/bin"]))
    variables = {"HOME": home_folder(), "PATH": path, **steering_environment()}
    if judge_folders and (user := os.environ.get("USER")):
        # On macOS, Claude Code finds its login in the keychain by this name.
        variables["USER"] = user
    words = [*(f"{name}={_quoted(value)}" for name, value in variables.items()), *map(_quoted, program())]
    command = f"cd {_quoted(home_folder())} && {' '.join(words)} dream --nightly >/dev/null {_TAG}"
    if len(os.fsencode(command)) > _LONGEST_COMMAND:
        raise MemsearchError(f"too long for cron; put it in a script and schedule that: {command}")
    return command


def _quoted(word: str) -> str:
    r"""Quote for cron, then for the shell.

    Cron ends a command at `%`. Some crons strip the backslash from `\%` and some do not, so it goes outside the
    shell's quotes, where both read the same. Quotes also close after a backslash, which cron pairs with what follows.
    """
    if "\n" in word:
        raise MemsearchError(f"{word!r}: cron cannot use a path with a line break in it")
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in re.findall(r"%|[^%\\]*\\|[^%\\]+", word))


def _last_due() -> datetime | None:
    """None if the user has taken our line out of the crontab, or no longer has it run once a day."""
    line = own_line(crontab(seconds=_HOOK_WAIT_SECONDS)) if has_cron() else f"{_NIGHTLY} "
    if not (when := _EVERY_DAY.match(line)):
        return None
    now = datetime.now()
    today = now.replace(hour=int(when["hour"] or 0), minute=int(when["minute"] or 0), second=0, microsecond=0)
    return (today if today <= now else today - timedelta(days=1)).astimezone()
