"""`merge-driver`, which git runs."""

import click

from memsearch.cli.output import EXIT_NOTHING, note

_version = click.Path(exists=True, dir_okay=False)


@click.command("merge-driver")
@click.argument("base", type=_version)
@click.argument("ours", type=_version)
@click.argument("theirs", type=_version)
@click.argument("path", required=False)
@click.argument("marker_size", type=click.IntRange(1, 1000), default=7)
@click.pass_context
def merge_driver_command(
    ctx: click.Context, base: str, ours: str, theirs: str, path: str | None, marker_size: int
) -> None:
    """Merge three versions of the memory file PATH by entry, into OURS. git runs this after `memsearch setup git`.

    The arguments are git's %O %A %B %P %L. Exits 1 if a conflict remains.
    """
    # Loaded late, since git first runs `--help` to see whether memsearch is still installed.
    from memsearch.merging.driver import merge_files

    result = merge_files(base, ours, theirs, path or ours, marker_size)
    for line in result.notes:
        note(f"memsearch: {line}")
    if not result.is_clean:
        ctx.exit(EXIT_NOTHING)
