"""Where the program starts, as `memsearch` and as `python -m memsearch`."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Beautiful Soup only decodes files here. Its optional CSS library would be a third of a query after an edit.
    sys.modules.setdefault("soupsieve", None)  # type: ignore[arg-type]
    # Hosts set this variable for hooks. One that ignores a hook's `args` would take our usage error for "block this".
    has_lost_arguments = not arguments and "CLAUDE_PROJECT_DIR" in os.environ and not sys.stdin.isatty()
    if has_lost_arguments or (arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments)):
        # A hook runs at every tool call, and would spend half of its time importing click and collecting garbage.
        gc.disable()
        from memsearch.agents import hooks

        hooks.run(arguments[1:])
        # Its files are closed and its output is flushed, so there is no need to take the interpreter apart.
        os._exit(0)
    else:
        from memsearch import cli

        try:
            cli.main()
        except SystemExit as end:
            # The same holds for a query, where taking the interpreter apart is a twentieth of the time.
            if arguments[:1] == ["query"] and isinstance(end.code, int):
                os._exit(end.code)
            raise


if __name__ == "__main__":
    # `python -m` puts the current folder first among the places to import from, and that may be a stranger's clone.
    if not sys.flags.safe_path:
        del sys.path[0]
    main()
