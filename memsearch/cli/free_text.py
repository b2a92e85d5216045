"""A command whose argument is any text, even one that starts with a dash."""

import re

import click


class FreeTextCommand(click.Command):
    """What is not exactly one of its options is text. Left to click, `-fno-rtti` would be read as `-f -n o-rtti`.

    Commands that write use the stricter `text_input.TextCommand`, so that a mistyped option is never stored.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        takes_value = {
            name: not option.is_flag for option in options for name in (*option.opts, *option.secondary_opts)
        }
        given: list[str] = []
        text: list[str] = []
        remaining = iter(args)
        for argument in remaining:
            joined = re.fullmatch(r"(--[\w-]+)=.*|(-\w)\d+", argument, re.DOTALL)
            if argument == "--":
                text += remaining
            elif argument in takes_value:
                given.append(argument)
                if takes_value[argument]:
                    if (value := next(remaining, None)) is None:
                        return super().parse_args(ctx, given)
                    given.append(value)
            elif joined and takes_value.get(joined[1] or joined[2]):
                given.append(argument)
            else:
                text.append(argument)
        return super().parse_args(ctx, [*given, "--", *text] if text and not ctx.resilient_parsing else args)
