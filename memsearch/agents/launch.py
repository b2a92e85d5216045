"""How another program starts this memsearch, with none of the user's shell set-up to help it, and how a user does."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from itertools import pairwise

from memsearch.agents.hosts import Host
from memsearch.paths import read_small_file
from memsearch.stores.layouts import STORE_VARIABLES

COMMANDS = ("dream", "distill")
# As a shell's line, or as a program and its `args`.
_OWN_HOOK = re.compile(r"""memsearch(\.exe)?\W+(args\W+)?hook\W+SessionStart""", re.I)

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
    if _is_script(script) and os.path.isfile(script) and os.access(script, os.X_OK):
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


def shell_line(words: Sequence[str], *, powershell: bool = os.name == "nt") -> str:
    """For the shell in which hosts run a hook: `sh`, or PowerShell on Windows."""
    if not powershell:
        return shlex.join(words)
    words = [word.replace("\\", "/") for word in words]
    if all(re.fullmatch(r"[\w./:-]+", word) for word in words):
        # This form also suits cmd.exe and Git Bash.
        return " ".join(words)
    # A quoted program needs `&`, and curly quotes count as quotes.
    return " ".join(["&", *("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in words)])


def steering_environment() -> dict[str, str]:
    """The variables that another process needs in order to see the same memory as this one."""
    variables = {name: os.environ[name] for name in _STEERING_VARIABLES if os.environ.get(name)}
    if "MEMSEARCH_HOME" in variables:
        variables["MEMSEARCH_HOME"] = os.path.abspath(os.path.expanduser(variables["MEMSEARCH_HOME"]))
    return variables


def arguments_of(words: Sequence[str], command: str) -> list[str] | None:
    """What follows `memsearch COMMAND`, wherever memsearch is installed. None if the words run something else."""
    for position, (word, following) in enumerate(pairwise(words)):
        if _is_script(word) and following == command:
            return list(words[position + 2 :])
    return None


def has_hooks(host: Host) -> bool:
    """Whether set-up's hooks are in its settings. It reads no JSON, since a hook may ask."""
    return bool(_OWN_HOOK.search(read_small_file(os.path.join(host.folder(), host.hooks_file))))


def skill_file(host: Host, name: str) -> str:
    return os.path.join(host.skills_folder(), name, "SKILL.md")


def command_file(host: Host, name: str) -> str:
    return os.path.join(host.commands_folder(), f"{name}.toml") if host.commands_folder else skill_file(host, name)


def spare_name(name: str) -> str:
    """For a command whose own name the user has given to another."""
    return f"memsearch-{name}"


def typed_command(host: Host, name: str) -> str:
    """What the user types in this host, such as `/dream`."""
    return host.command_sign + (spare_name(name) if os.path.exists(command_file(host, spare_name(name))) else name)


def unexpanded_command(host: Host, prompt: str) -> str:
    """The text of our command, if the prompt is still its name. Otherwise "".

    Without a terminal, Gemini CLI puts the briefing in front of the prompt, and then sees no command in it.
    """
    typed = "".join(prompt.split()[:1])
    if not host.commands_folder or typed not in (typed_command(host, name) for name in COMMANDS):
        return ""
    import tomllib

    try:
        return str(tomllib.loads(read_small_file(command_file(host, typed[1:]))).get("prompt", ""))
    except ValueError:
        return ""


def _is_script(path: str) -> bool:
    return os.path.basename(path).lower() in ("memsearch", "memsearch.exe")
