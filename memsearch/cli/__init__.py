"""The command line: parse, call, render."""

import gc
import io
import os
import sys
from typing import NoReturn


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Cron and Windows pipes come with narrow encodings, and memory is written in every script.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Few objects here form cycles, and looking for them, on the way and at exit, took a tenth of a query's time.
    gc.set_threshold(100_000)
    command, *arguments = sys.argv[1:] or [""]
    words = [argument for argument in arguments if argument != "--json"]
    try:
        # Loading click takes a third of a query's time, and bare words leave it nothing to parse.
        if command == "query" and words and not any(word.startswith("-") for word in words):
            _query_words(" ".join(words), as_json=words != arguments)
        else:
            from memsearch.cli.commands import cli

            cli(prog_name="memsearch", windows_expand_args=False)
    finally:
        gc.freeze()


def _query_words(text: str, *, as_json: bool) -> NoReturn:
    from memsearch.cli.answer import answer_query
    from memsearch.cli.output import errors_reported
    from memsearch.stores.workspace import Workspace

    try:
        with errors_reported():
            answer_query(Workspace(), [text], as_json=as_json)
    except (BrokenPipeError, KeyboardInterrupt):
        # End quietly, as click does. An ordinary exit would try the closed pipe once more.
        os._exit(1)
    raise SystemExit(0)
