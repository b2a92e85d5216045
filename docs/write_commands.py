"""Write docs/commands.md from each command's `--help`: `python docs/write_commands.py`."""

from collections.abc import Iterator
from pathlib import Path

import click

from memsearch.cli.commands import cli

PAGE = Path(__file__).resolve().with_name("commands.md")
_OPENING = """\
# Commands

<!-- To update this page, run: python docs/write_commands.py -->

`memsearch COMMAND --help` says more about each. Options follow the command. Results go to stdout, and warnings to
stderr. The exit status is 0 on success, 1 for no match or a failed check, and 2 for an error. Without a terminal,
nothing prompts.

Many commands share these options:

```text
--json      Print one JSON object, which has "version": 1.
--root DIR  Use only the projects and stores under DIR. Repeatable.
```
"""
_SHARED = ("--root DIR", "--json")


def reference() -> str:
    return "\n".join([_OPENING, *_sections(click.Context(cli, info_name="memsearch", **cli.context_settings))])


def _sections(parent: click.Context) -> Iterator[str]:
    for name in parent.command.list_commands(parent) if isinstance(parent.command, click.Group) else ():
        context = click.Context(parent.command.get_command(parent, name), info_name=name, parent=parent)
        summary = context.command.get_short_help_str(limit=200)
        yield f"## {context.command_path.removeprefix('memsearch ')}\n\n{summary}\n\n```text\n{_usage(context)}```\n"
        yield from _sections(context)


def _usage(context: click.Context) -> str:
    """The command's line, and a row for each option that the opening does not explain."""
    command = context.command
    records = (option.get_help_record(context) for option in command.params if isinstance(option, click.Option))
    options = dict(filter(None, records))
    shared = [f"[{name}]" for name in _SHARED if options.pop(name, None)]
    pieces = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    formatter = click.HelpFormatter(width=110)
    formatter.write(" ".join([context.command_path, *pieces, *shared]) + "\n")
    if options:
        with formatter.indentation():
            formatter.write_dl(list(options.items()))
    return formatter.getvalue()


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
