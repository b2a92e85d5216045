"""How another program starts this memsearch, with none of the user's shell set-up to help it."""

import os
import sys
from collections.abc import Sequence

from memsearch.stores.layouts import STORE_VARIABLES

# Each moves a memory store, memsearch's own files, the user's git identity or the semantic model.
_STEERING_VARIABLES = (
    *STORE_VARIABLES,
    "MEMSEARCH_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "GIT_CONFIG_GLOBAL",
    "HF_HOME",
    "HF_HUB_CACHE",
)
# They tell Claude Code, which may be the judge, that it is running inside one of its own sessions.
_SESSION_VARIABLES = ("CLAUDECODE", "CLAUDE_PROJECT_DIR")


def program() -> list[str]:
    """The script keeps the path that it was called by, since a link such as pipx's outlives an upgrade."""
    script = os.path.abspath(sys.argv[0])
    if is_our_script(script) and os.path.isfile(script) and os.access(script, os.X_OK):
        return [script]
    # Without -P, a `click.py` in whichever repository the agent has open would run in place of ours.
    return [sys.executable, "-P", "-m", "memsearch"]


def start_in_background(arguments: Sequence[str], folder: str) -> None:
    """From a hook. A host waits for whatever holds its pipes, and ends its hooks' process group."""
    import subprocess

    variables = {name: value for name, value in os.environ.items() if name not in _SESSION_VARIABLES}
    subprocess.Popen(
        [*program(), *arguments],
        cwd=folder,
        env=variables | steering_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def steering_environment() -> dict[str, str]:
    """The variables that another process needs in order to see the same memory as this one."""
    variables = {name: os.environ[name] for name in _STEERING_VARIABLES if os.environ.get(name)}
    if "MEMSEARCH_HOME" in variables:
        variables["MEMSEARCH_HOME"] = os.path.abspath(os.path.expanduser(variables["MEMSEARCH_HOME"]))
    return variables


def is_our_script(path: str) -> bool:
    return os.path.basename(path).lower() in ("memsearch", "memsearch.exe")
