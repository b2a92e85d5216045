"""The group of all commands. Each one's module loads only when it runs."""

import sys
from importlib import import_module
from typing import Any

import click

from memsearch import __version__
from memsearch.cli.output import errors_reported

# The commands under each heading of `--help`, each with the module that defines `<name>_command`.
TASKS = {
    "Find": {"query": "query", "list": "query", "show": "query", "context": "context"},
    "Remember": dict.fromkeys(("add", "forget", "supersede", "pin", "checkpoint", "handoff"), "notes"),
    "Tidy and share": {"dream": "passes", "distill": "passes", "review": "review", "log": "history", "undo": "history"},
    "Check": {"status": "health", "doctor": "health", "report": "health"},
    "Set up": {"scan": "projects", "init": "projects", "projects": "projects", "sync": "query", "setup": "setup"},
}
_CALLED_BY_PROGRAMS = dict.fromkeys(("mcp", "hook", "merge-driver"), "programs")
COMMANDS = {name: module for names in (*TASKS.values(), _CALLED_BY_PROGRAMS) for name, module in names.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command with its whole first sentence, where click would cut that to one line."""
        width = max(len(name) for names in TASKS.values() for name in names)
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), _load(name).get_short_help_str(sys.maxsize)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        with errors_reported():
            return super().invoke(ctx)


def _load(name: str) -> click.Command:
    module = import_module(f"memsearch.cli.{COMMANDS[name]}")
    command: click.Command = getattr(module, f"{name.replace('-', '_')}_command")
    return command


@click.group(
    cls=_LazyGroup,
    epilog="`memsearch COMMAND --help` explains a command and its options.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memsearch", message="%(prog)s %(version)s")
def cli() -> None:
    """Search, merge and share the Markdown memory that coding agents write."""
