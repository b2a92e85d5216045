"""Write docs/commands.md from each command's `--help`: `python docs/write_commands.py`."""

from collections.abc import Iterator
from pathlib import Path

import click

from memsearch.cli.commands import cli

PAGE = Path(__file__).resolve().with_name("commands.md")
_OPENING = """\
# Commands

This is what `memsearch COMMAND --help` prints. To update the page, run `python docs/write_commands.py`.

Options follow the command. Results go to stdout, and progress and warnings to stderr. The exit status is 0 on success,
1 for no match or a failed check, and 2 for an error. With `--json`, a command prints one object that has
`"version": 1`. Without a terminal, nothing prompts.
"""


def reference() -> str:
    top = click.Context(cli, info_name="memsearch", terminal_width=100, **cli.context_settings)
    return "\n".join([_OPENING, *_sections(top)])


def _sections(parent: click.Context) -> Iterator[str]:
    for name in parent.command.list_commands(parent) if isinstance(parent.command, click.Group) else ():
        command = parent.command.get_command(parent, name)
        if not command.hidden:
            context = click.Context(command, info_name=name, parent=parent)
            yield f"## {context.command_path.removeprefix('memsearch ')}\n\n```text\n{command.get_help(context)}\n```\n"
            yield from _sections(context)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
