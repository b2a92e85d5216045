"""What every command shares: its exit codes, and printing that keeps users' text harmless.

It loads click only for colours.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from memsearch.config import home_folder
from memsearch.errors import MemsearchError, cause
from memsearch.text.words import counted

EXIT_NOTHING = 1
EXIT_ERROR = 2
JSON_VERSION = 1
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_MOST_WARNINGS = 3
_WORTH_A_BAR = 20
_WORTH_A_LINE = 5000


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Tabs and line feeds stay."""
    return text if text.isprintable() else re.sub(_CONTROLS, "\ufffd", text)


def styled(text: str, **style: Any) -> str:
    """The only way that users' text should reach `say`: cleaned first, then coloured."""
    if not style or not _has_colours():
        return printable(text)
    import click

    return click.style(printable(text), **style)


def say(line: str = "") -> None:
    """Print a line made of `styled` pieces. Colours are dropped in a pipe and under NO_COLOR."""
    if _has_colours():
        import click

        click.echo(line, color=False if os.environ.get("NO_COLOR") else None)
    else:
        print(line, flush=True)


def say_first(lines: Sequence[str], most: int, rest: str = "… and {:,} more") -> None:
    """Print the first few, then `rest` with the number of those left out."""
    for line in lines[:most]:
        say(line)
    if len(lines) > most:
        say(styled(rest.format(len(lines) - most), dim=True))


def note(message: object) -> None:
    print(printable(str(message)), file=sys.stderr, flush=True)


@contextmanager
def errors_reported() -> Iterator[None]:
    """Turn a failure that the user can act on into a message, and exit 2."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (MemsearchError, OSError) as error:
        place = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        note(f"memsearch: {place}{cause(error) if isinstance(error, OSError) else error}")
        raise SystemExit(EXIT_ERROR) from error


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def warn_briefly(warnings: Sequence[str]) -> None:
    warn(warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        note(f"warning: {len(warnings) - _MOST_WARNINGS} more; `memsearch status` lists them")


def print_json(report: Mapping[str, Any]) -> None:
    """Dataclasses anywhere in the report become objects."""
    print(json.dumps({"version": JSON_VERSION, **report}, default=vars), flush=True)


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def short_path(path: str) -> str:
    """The path from the current folder or from home, whichever holds it."""
    for folder, prefix in ((os.getcwd(), ""), (home_folder(), "~" + os.sep)):
        if path.startswith(folder + os.sep):
            return prefix + path[len(folder) + 1 :]
    return path


def location(path: str, line: int) -> str:
    """On one line, whatever the file's name holds."""
    return f"{short_path(path)}:{line}".replace("\n", "\ufffd")


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def size_of(entries: int, files: int) -> str:
    return f"{counted(entries, 'entry', 'entries')} in {counted(files, 'file')}"


def with_progress(items: Sequence[Any], label: str = "Indexing") -> Iterable[Any]:
    """On a terminal, a bar that shows once the work has taken a moment. In a log, one line before long work."""
    if not sys.stderr.isatty():
        if len(items) >= _WORTH_A_LINE:
            print(f"{label}: {len(items):,} to do", file=sys.stderr)
        return items
    if len(items) < _WORTH_A_BAR:
        return items

    from tqdm import tqdm

    # Its monitor is a thread, and beside one no work is spread over cores.
    tqdm.monitor_interval = 0
    return tqdm(items, desc=label, unit="", delay=0.5, leave=False)


def _has_colours() -> bool:
    """Where click is loaded, it decides. Where it is not, a pipe is known to get none."""
    return "click" in sys.modules or (sys.stdout is not None and sys.stdout.isatty())
