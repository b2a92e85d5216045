"""`hook`: answer an event of Claude Code's. It exits 0 whatever happens, since 2 would erase the user's prompt."""

import sys
from contextlib import suppress

import click

from memsearch.cli.output import note
from memsearch.errors import MemsearchError


class _Unparsed(click.Command):
    """Takes any arguments, so that click has no usage error to exit on."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args in (["-h"], ["--help"]):
            return super().parse_args(ctx, args)
        ctx.args = args
        return args


@click.command("hook", cls=_Unparsed, options_metavar="EVENT")
@click.pass_context
def hook_command(ctx: click.Context) -> None:
    """Answer a Claude Code hook, given its JSON on stdin.

    EVENT is SessionStart, UserPromptSubmit or PreCompact. The exit status is always 0.
    """
    try:
        from memsearch.agents.hooks import find_hook, read_payload

        hook = find_hook(next((word for word in ctx.args if not word.startswith("-")), ""))
        if text := hook(read_payload(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())):
            # A stream of its own, since a failed flush of `sys.stdout` at exit would set the status.
            with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
                output.write(f"{text}\n")
    except Exception as error:
        with suppress(OSError):
            note(f"memsearch: {error}" if isinstance(error, MemsearchError) else f"memsearch: hook failed: {error!r}")
