"""The group of all commands. Each one's module loads only when it runs."""

from importlib import import_module
from typing import Any

import click

from memsearch import __version__
from memsearch.cli.output import errors_reported

# Each command, in the order of `--help`, and the module that defines `<name>_command`.
COMMANDS = {
    "query": "query",
    "list": "query",
    "show": "query",
    "context": "agents",
    "add": "notes",
    "forget": "notes",
    "supersede": "notes",
    "pin": "notes",
    "checkpoint": "notes",
    "handoff": "notes",
    "dream": "passes",
    "distill": "passes",
    "review": "review",
    "report": "health",
    "log": "history",
    "undo": "history",
    "sync": "health",
    "status": "health",
    "doctor": "health",
    "init": "projects",
    "scan": "projects",
    "projects": "projects",
    "setup": "agents",
    "mcp": "agents",
    "hook": "agents",
    "merge-driver": "agents",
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
        with errors_reported():
            return super().invoke(ctx)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="memsearch", message="%(prog)s %(version)s")
def cli() -> None:
    """Search, merge and share the Markdown memory that coding agents write."""
