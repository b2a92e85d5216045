"""The options that commands share, and how a user's text is read from the command line or stdin."""

import os
import re
import sys
from typing import Any

import click

from memsearch.cli.output import note
from memsearch.errors import MemsearchError

STDIN = "-"
COUNT = click.IntRange(min=1)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
all_option = click.option("--all", "everything", is_flag=True, help="Cover every known project, not only this one.")
root_option = click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Use only the projects and stores under DIR. Repeatable.",
)


class FreeTextCommand(click.Command):
    """What is not exactly one of its options is text. Left to click, `-fno-rtti` would be read as `-f -n o-rtti`.

    Commands that write use the stricter `TextCommand`, so that a mistyped option is never stored.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        takes_value = {
            name: not option.is_flag for option in options for name in (*option.opts, *option.secondary_opts)
        }
        # click tries a short name as a long one first, and loads difflib for an error that it then discards.
        long_names = {name: max(option.opts, key=len) for option in options for name in option.opts}
        given: list[str] = []
        text: list[str] = []
        remaining = iter(args)
        for argument in remaining:
            joined = re.fullmatch(r"(--[\w-]+)=.*|(-\w)\d+", argument, re.DOTALL)
            if argument == "--":
                text += remaining
            elif argument in takes_value:
                given.append(long_names.get(argument, argument))
                if takes_value[argument]:
                    if (value := next(remaining, None)) is None:
                        return super().parse_args(ctx, given)
                    given.append(value)
            elif joined and takes_value.get(joined[1] or joined[2]):
                given.append(argument)
            else:
                text.append(argument)
        return super().parse_args(ctx, [*given, "--", *text] if text and not ctx.resilient_parsing else args)


class TextCommand(click.Command):
    """Reads an argument such as "--force is unsafe" or "- one" as text, since no option has a space in its name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click looks only at the first character, and the blank is trimmed from any text.
        words = map(_decoded, args)
        return super().parse_args(ctx, [f" {word}" if re.match(r"-[^=\s]*\s", word) else word for word in words])


def given_to_parent(option: str) -> Any:
    """`review --json accept ID` means what `review accept ID --json` does."""
    parent = click.get_current_context().parent
    return parent.params.get(option) if parent else None


def text_from(argument: str) -> str:
    """Stdin may come in any encoding, as from PowerShell."""
    if argument != STDIN:
        return argument
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        note(f"Type the text, then {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'}.")
    text = _text_of(sys.stdin.buffer.read())
    if "\0" in text:
        raise MemsearchError("stdin is binary data, not text, so nothing was written")
    return text


def _decoded(argument: str) -> str:
    """Bytes that the locale's encoding could not read, as under `LC_ALL=C`, are read as a file's would be."""
    return _text_of(os.fsencode(argument)) if re.search("[\udc80-\udcff]", argument) else argument


def _text_of(data: bytes) -> str:
    from memsearch.text.decoding import decode

    return "\n".join(decode(data).lines)
