"""The command line: parse, call, render. Each command's module loads only when that command runs."""

import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from memsearch import __version__
from memsearch.cli.output import EXIT_ERROR, printable
from memsearch.errors import MemsearchError, cause

# Each command, in the order of `--help`, and the module that defines `<name>_command`.
COMMANDS = {
    "query": "query",
    "list": "query",
    "show": "query",
    "context": "context",
    "add": "add",
    "forget": "add",
    "supersede": "add",
    "pin": "add",
    "checkpoint": "sessions",
    "handoff": "sessions",
    "dream": "dream",
    "distill": "distill",
    "review": "review",
    "report": "report",
    "log": "history",
    "undo": "history",
    "sync": "sync",
    "status": "status",
    "doctor": "doctor",
    "init": "projects",
    "scan": "projects",
    "projects": "projects",
    "setup": "setup",
    "mcp": "mcp",
    "hook": "hook",
    "merge-driver": "merge_driver",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"memsearch.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MemsearchError as error:
            click.echo(f"memsearch: {printable(str(error))}", err=True)
            ctx.exit(EXIT_ERROR)
        except BrokenPipeError:
            # click ends quietly on this one.
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            click.echo(f"memsearch: {printable(place + cause(error))}", err=True)
            ctx.exit(EXIT_ERROR)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="memsearch", message="%(prog)s %(version)s")
def cli() -> None:
    """Search, merge and share the Markdown memory that coding agents write."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Cron and Windows pipes come with narrow encodings, and memory is written in every script.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Few objects here form cycles, and looking for them, on the way and at exit, took a tenth of a query's time.
    gc.set_threshold(100_000)
    try:
        cli(prog_name="memsearch", windows_expand_args=False)
    finally:
        gc.freeze()
