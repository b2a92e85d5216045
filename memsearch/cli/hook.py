"""`hook`, for its help. `__main__` runs a hook without loading click."""

import click

from memsearch.agents import hooks
from memsearch.agents.hosts import HOSTS

_EVENTS = "\n".join(f"{host.name}: {', '.join(host.events)}" for host in HOSTS.values())


@click.command("hook", epilog=f"\b\n{_EVENTS}")
@click.argument("event")
@click.option(
    "--host", type=click.Choice(list(HOSTS)), default="claude", show_default=True, help="The agent that calls."
)
def hook_command(event: str, host: str) -> None:
    """Answer an agent's hook, given its JSON on stdin.

    `memsearch setup` installs the hooks. They only add context, and the exit status is always 0. Each host has its own
    names for EVENT, and also takes Claude Code's.
    """
    hooks.run([event, "--host", host])
